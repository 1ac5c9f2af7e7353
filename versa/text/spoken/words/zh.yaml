# Cantonese uses this file too.
number_variants:
  - ['(?<![十第])二(?=[百千万萬亿億])', 两]
  - ['(?<![十第])二(?=[千万萬亿億])', 两]
  - ['(?<=[百千万萬])([一二三四五六七八九])[十百千]$', '\1']
  - ['(?<=[零〇])一十', 十]
minus: 负|零下|减
point: 点
after_point: <digits>
digits: {"1": 幺}
digits_in_pairs: never  # 三四十 is "thirty or forty".
counted: ' ?[个個元块塊人名位倍次件本张張只条條辆輛台家米斤吨噸天岁歲度多余]|公[里斤]|美元'
year: ' ?年|[-–~至到]\d{4}年'
scales: 万亿|千万|百万|[百千万萬亿億]
fraction: <d> 分之 <n>|<n> 除以 <d>
before_fraction: 又?
to: 到/至
dash: 杠/减/比
ratio: 比

time: <h> 点/时 <mm>/<m> ?分
times: {"00": "<h> 点/时 ?整/钟", "15": <h> 点一刻, "30": <h> 点半, "45": <h> 点三刻}
time_with_seconds: <h> 点/时/小时 <mm>/<m> 分 <s> 秒
date: <year> 年 <month_number> 月 <day> 日/号

signs: {"&": 和/与, "@": 艾特/at, +: 加/正, ±: 正负, ×: "乘 ?以", ÷: 除以, "=": 等于, ≈: 约等于, "~": "?大 约",
  "<": 小于, ">": 大于, ≤: 小于等于, ≥: 大于等于, ^2: "?的 平方", ^3: "?的 立方", .: 点, /: 斜杠/每, "-": 杠}
names:
  "%": 百分之 <n>
  ‰: 千分之 <n>
  ¥: 元|块 ?钱|?元 人民币
  RMB: ?元 人民币|元
  CNY: ?元 人民币|元
  $: 美元/美金
  °: 度
  °C: 摄氏度/度|摄氏 <n> 度
  °F: 华氏度|华氏 <n> 度
  km: 公里/千米
  kg: 公斤/千克
  cm: 厘米/公分
  km/h: 公里/千米 每小时|每小时 <n> 公里/千米
  m/s: 米每秒
  m^2: 平方米/平米
  h: ?个 小时
  s: 秒
  min: 分钟
in_context:
  # A 2 that names a place in an order is never 两.
  '(?<=第 ?)2(?![\d.:/~–-]|,\d| ?[十百千万萬亿億])|(?<![\d.])2(?= ?(?:[月号號楼樓]|年[级級]))': 二
  '(?<![\d.,])100%': 百分之 一? 百
per: 每 <unit>
money: <amount> <only_tens> 角/毛?|<amount> <tens> 角/毛? <ones> 分?
cents_only: <only_tens> 角/毛|<tens> 角/毛 <ones> 分?
