number_variants: [['(?<![一二三四五六七八九])千', 一千]]
minus: マイナス
point: 点
digits: {"0": ゼロ}
year: 年
scales: '[百千万億兆]'
fraction: <d> 分の <n>
to: から
ratio: 対
time: <h> 時 <m> 分
times: {"00": <h> 時, "30": <h> 時半}
signs: {+: プラス, "&": アンド/と}
names: {¥: 円, $: ドル, "%": パーセント, °C: 度, km: キロ, kg: キロ, cm: センチ, mm: ミリ}
digits_in_pairs: never  # 三四十 is "thirty or forty".
