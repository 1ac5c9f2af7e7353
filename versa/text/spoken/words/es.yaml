number_variants:
  - ['ientos(?!.* mill)', ientas]
  - ['^(vigésim|trigésim)[oa] ', '\1o']
  - ['^decimoprimer([oa]?)$', 'undécim\1']
  - ['^decimosegund', duodécim]
point: coma/punto/con
counted: ' [a-zñí]{3,}s\b'
scales: mil millones|millones|millón|billones|billón|mil
short_scales: {M: millones/millón, k: mil}
scale_to_unit: de?
ordinal: '\.?(?:[oa]s?|er|ro|ra|do|da|to|ta)'
fraction: <n> <parts>|<part>|<n> sobre/entre/de <d>
denominators: {"2": [medio/media, medios], "3": [tercio, tercios]}
before_fraction: y?
to: a/al
dash: menos/guion
ratio: a

after_time: ' ?(?:h|horas)\b'
time: <h> y/con? <m>/<mm> ?horas|<h> horas ?y <m> ?minutos|<next> menos <left>
times:
  "00": <h> ?horas|<h> en punto
  "15": <h> y cuarto
  "30": <h> y media
  "45": <next> menos cuarto
time_with_seconds: <h> horas/hora? <m> minutos/minuto? ?y <s> segundos/segundo?
date: <day>/<first> de <month> de/del <year>

signs: {"&": y/e, "@": arroba, "#": número/almohadilla/hashtag, +: más, ±: "más ?o menos", ×: por,
  ÷: entre|dividido por/entre, "=": "es? igual a?|es/son", "~": aproximadamente/unos/unas,
  "<": "es? menor que", ">": "es? mayor que", ^: elevado a, ^2: al cuadrado, ^3: al cubo, .: punto,
  /: barra/por, "-": guion}
names: {¥: yenes/yen/yuanes/yuan, $: dólares/dólar/pesos/peso, "%": porciento|por cien, kg: kilos/kilo,
  °C: grados/grado centígrados/centígrado, km/h: "kilómetros/kilómetro ?la hora"}
per: por/el/al <unit>
money: <amount> con/y? <cents> ?<cent>|<whole> con <cents> <unit>|<bare>
bare_money: <whole> ?con <cents>
cents_only: <cents> <cent>
cent: {any: céntimos/céntimo/centavos/centavo}

abbreviations: {
  sr: señor, sra: señora, srta: señorita, sres: señores, dr: doctor, dra: doctora, ud: usted,
  uds: ustedes, vd: usted, dña: doña, prof: profesor, lic: licenciado, ing: ingeniero, sta: santa,
  av: avenida, avda: avenida, etc: etcétera, pág: página, núm: número, aprox: aproximadamente,
  tel.: teléfono, eeuu: estados unidos, ok: okay, sólo: solo}
in_context:
  '\bEE\. ?UU\b': estados unidos
  '\bp\. ?ej\.': por ejemplo
  '\b[nN](?:\.?°|\.o)(?= ?\d)|\bNo\.?(?= ?\d)': número/no
  '(?<![\d.,])1(?= de (?:enero|febrero|marzo|abril|mayo|junio|julio|agosto|\w+bre)\b)': uno/primero
needs_context: '\bEE\.|^\(?p\.$'
