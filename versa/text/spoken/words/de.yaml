# CLDR puts a soft hyphen between the pieces of a number.
number_variants:
  - ["^ein\xad(?=hundert|tausend)", ""]
  - ["tausend\xadein\xadhundert", "tausend\xadhundert"]
  - ["(hundert|tausend)\xad(?!.*(hundert|tausend))", "\\1\xadund\xad"]
  - ["tausend\xad", "tausend "]
  - ["hundert\xad", "hundert "]
  - ["\xad", " "]
  - [zwei$, zwo]
digits: {"2": zwo}
counted: ' (?:Euro|Menschen|Leute|Personen|Jahren?|Tagen?|Meter|Kilometer|Prozent)\b'
scales: tausend|million(?:en)?|milliarden?|billion(?:en)?
short_scales: {Mio: millionen/million, Mio.: millionen/million, Mrd: milliarden/milliarde,
  Mrd.: milliarden/milliarde, Tsd.: tausend}
ordinal: '(?<!\d{4})\.(?!\d)'
surely_ordinal: '(?= \p{Ll})|(?<=\b(?i:[ai]m|zu[mr]|vom|beim|de[rmns]|die|das|\w*(?:ein|ihr)e[mnrs]?) \d+\.)(?= \w)'
fraction: <n> <parts>|<part>|<n> ?geteilt durch <d>|<n> von <d>
denominators: {"2": [halb/halbe/halben/halber/halbes, halbe]}
denominator_endings: [l, l]
decade: er\b
decade_ending: er
before_fraction: ?und
to: bis
dash: minus/strich/zu
ratio: zu

time_mark: '\.(?=\d\d Uhr)'
after_time: ' (?i:uhr)\b'
time: <h> uhr? <m>/<mm>|<m> ?minuten nach <h>|<left> ?minuten vor <next>
times: {"00": <h> uhr, "15": viertel nach <h>, "30": halb <next>, "45": viertel vor <next>|dreiviertel <next>}
time_with_seconds: <h> uhr? <m> ?und <s> ?sekunden|<h> stunden/stunde <m> minuten/minute ?und <s> sekunden/sekunde
date: <ordinal> <month>/<month_ordinal> <year>

signs: {"&": und, "@": at/ät, "#": nummer/hashtag/raute, §: paragraf/paragraph, +: plus, ±: plus minus,
  ×: mal, ÷: "geteilt? durch", "=": "ist? gleich|ist", "~": etwa/circa/ungefähr, "<": "kleiner als?",
  ">": "größer als?", ^: hoch, ^2: "hoch zwei|?zum quadrat", ^3: hoch drei, .: punkt,
  /: schrägstrich/pro, "-": bindestrich/strich, _: unterstrich}
names: {¥: yen/yuan, ¢: cent, ha: hektar, kg: kilo, km: kilometern, m: metern, l: litern, °C: grad c,
  km/h: stundenkilometer/stundenkilometern/kmh|kilometern pro stunde|k m h, Std: stunden/stunde,
  Min: minuten/minute, Sek: sekunden/sekunde}
per: pro/je <unit>
money: <amount> <cents>|<amount> und? <cents> <cent>|<bare>
cents_only: <cents> <cent>
cent: {any: cent, £: pence, CHF: rappen}

abbreviations: {
  dr: doktor, prof: professor/professorin, hr.: herr/herrn, fr.: frau, nr: nummer, str: straße,
  st.: sankt, bzw: beziehungsweise, usw: und so weiter, etc: et cetera, ca: circa/zirka,
  zirka: circa, z.b: zum beispiel, d.h: das heißt, u.a: unter anderem, ggf: gegebenenfalls,
  evtl: eventuell, inkl: inklusive, vgl: vergleiche, bspw: beispielsweise, tel.: telefon,
  jh: jahrhundert/jahrhunderts, mio: millionen/million, mrd: milliarden/milliarde, abs.: absatz,
  ok: okay, o.k: okay}
in_context:
  '\b[zZ]\. B\.': zum beispiel|z b|zb
  '\b[dD]\. h\.': das heißt|d h|dh
  '\bu\. a\.': unter anderem|u a|ua
  '\bv\. ?Chr\.': vor christus
  '\bn\. ?Chr\.': nach christus
  '\bS\.(?= ?\d)': seite/s
  '(?<![\d.,])1 1/2(?!\d)': eineinhalb/anderthalb|ein ?und einhalb
needs_context: '^\(?(?i:[zduvn])\.(?:$|Chr)'
