number_variants:
  - ['^one (?=hundred|thousand|[mb]illion|trillion)', 'a ']
  - ['^one (?=(hundred|thousand|million)th)', '']
minus: minus|negative
point: point
zero_before_point: optional
digits: {"0": oh/o/nought/naught}
repeats:
  "2": double <d>
  "3": triple/treble <d>|double <d> <d>|<d> double <d>
  "4": double <d> double <d>
hundreds: <n> hundred
hundreds_and_rest: <n> hundred ?and <rest>
halves: <first> <last>
counted: ' (?:people|men|women|children|feet|percent|[a-z]{3,}s(?<!this|ss))\b'
scales: hundred|thousand|million|billion|trillion|lakh|crore
short_scales: {k: thousand, K: thousand, M: million, mn: million, B: billion, bn: billion}
ordinal: (?i:st|nd|rd|th)
decade: "'?[sS]\\b"
one_before_unit: a/an
roman: <n>|?the <ordinal>
fraction: <n> <parts>|?a/an <part>|<n> over <d>|<n> out of <d>|<n> divided by <d>
before_fraction: and?
denominators: {"2": [half, halves], "4": [quarter, quarters]}
to: to/through
dash: dash/hyphen/minus
ratio: to/colon?

time_mark: '\.(?=\d\d ?(?i:[ap]\.?m)\b)|(?<=\b(?:at|until|till) \d\d?)\.(?=\d\d(?! ?[%\w]))'
time: <h> <mm> ?<pm>|<m> ?minutes past/after <h>|<left> ?minutes to <next>
times:
  "00": <h> ?oclock ?<pm>|<h> o clock|<h> hundred ?hours
  "15": ?a quarter past/after <h>
  "30": half past <h>
  "45": ?a quarter to <next>
time_with_seconds: <h> <mm> <s>|<h> <mm> and <s> seconds/second|<h> hours/hour <m> minutes/minute ?and <s> seconds/second
date: <month> ?the <ordinal> <year>|<month> <day> <year>|?the <ordinal> ?of <month> <year>|<day> <month> <year>
short_months: {sept: 9}
month_first: possible
month_and_day: <month> ?the <ordinal>
day_after_month: ?the <ordinal>|<day>
day_before_month: ?the <ordinal> ?of|<day>

signs:
  "&": and
  "@": at
  "#": number/hash/hashtag/pound/sharp
  §: section/paragraph
  +: plus/positive
  ±: plus or? minus
  ×: times/by|multiplied by
  ÷: divided by
  "=": equals/equal|is? equal to
  ≈: is? approximately/about
  "~": about/approximately/around/roughly
  "<": is? less than|under
  ">": is? greater/more than|over
  ≤: is? less than or equal to
  ≥: is? greater than or equal to
  ^: to the power of|to the
  ^2: squared
  ^3: cubed
  .: dot
  /: ?forward slash
  "-": dash/hyphen
  _: underscore
names:
  ¥: yen/yuan
  JPY: yen
  CNY: yuan
  RMB: yuan/renminbi
  ¢: cents/cent
  ₺: lira
  ฿: baht
  R$: reais/real
  "%": per cent
  °C: degrees/degree centigrade/c|celsius
  °F: degrees/degree f|fahrenheit
  kg: kilos/kilo
  t: tons/ton/tonnes/tonne
  km/h: kilometers/kilometer an hour
  kph: kilometers/kilometer per/an hour
  mph: miles/mile an hour
  mi: miles/mile
  ha: hectares/hectare
  sq ft: square feet/foot
  sq km: square kilometers/kilometer
  fl oz: fluid ounces/ounce
  gal: gallons/gallon
  tsp: teaspoons/teaspoon
  tbsp: tablespoons/tablespoon
  hr: hours/hour
  hrs: hours
  mins: minutes
  sec: seconds/second
  secs: seconds
  yr: years/year
  yrs: years
  dB: decibels/decibel
  hp: horsepower
  rpm: revolutions per minute
  Mbps: megabits per second
  mAh: milliamp/milliampere hours/hour
  p: p/pence
per: per/a/an/slash <unit>
money: <amount> and? <cents> <cent>|<amount> <cents>|<bare>
cents_only: <cents> <cent>|<amount> and? <cents> <cent>
cent: {any: cents/cent, £: pence/penny/p, GBP: pence/penny/p, ₹: paise/paisa, ₽: kopecks/kopeck}

abbreviations: {
  mr: mister, mrs: missus/misses/missis, ms: ms/miz, messrs: messieurs, dr: doctor/drive,
  st: saint/street, prof: professor, capt: captain, lt: lieutenant, sgt: sergeant, cpl: corporal,
  jr: junior, sr: senior, esq: esquire, asst: assistant, assoc: associate, supt: superintendent,
  gov: governor, Gen: general, gen.: general, Sen: senator, sen.: senator, Rep: representative,
  rep.: representative, pres: president, Rev: reverend, rev.: reverend, hon.: honorable,
  Col: colonel, col.: colonel, maj: major, adm: admiral, fr.: father, ald: alderman,
  mt: mount/mountain, ft: fort/feet/foot, ave: avenue, rd: road, blvd: boulevard, ln: lane,
  hwy: highway, Apt.: apartment, sq: square, co.: company/county, corp: corporation/corp,
  inc: inc/incorporated, ltd: limited, bros: brothers, dept: department, govt: government,
  univ: university, etc: et cetera|etcetera, etcetera: et cetera, vs: versus, v.: v/versus,
  e.g: for example, i.e: that is, approx: approximately, misc: miscellaneous, tel.: telephone,
  phd: phd|p h d|ph d, ok: okay|o k, o.k: okay, alright: all right,
  percent: percent|per cent, Jan.: january, feb: february, Mar.: march, apr: april, aug: august,
  sep.: september, sept: september, oct: october, nov: november, dec.: december, Mon.: monday,
  tue: tuesday, tues: tuesday, Wed.: wednesday, thu: thursday, thur: thursday, thurs: thursday,
  fri: friday, Sat.: saturday,
  cannot: can not, can't: can not, won't: will not, shan't: shall not, ain't: aint, let's: let us,
  y'all: you all, gonna: going to, wanna: want to, gotta: got to, woulda: would have,
  coulda: could have, shoulda: should have}
in_context:
  '(?<!(?:\p{Lu}|\d)\w* )\bDr\b(?=\.? \p{Lu}\p{Ll})': doctor/dr
  '(?<!(?:\p{Lu}|\d)\w* )\bSt\b(?=\.? \p{Lu}\p{Ll})': saint/st
  '(?<=\b(?:War|Part|Chapter|Act|Volume) )I\b': i/one
  '(?i:(?<=(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|teen|ty|hundred)[ -])mm\b)': millimeters/millimeter|m m
  '\b(?:No|(?i:no)\.)(?= ?\d)': number/no
  '\b(?i:vol)\.?(?= ?\d)': volume/vol
  '\b(?i:fig)\.(?= ?\d)': figure/fig
  '\b(?i:ch)\.(?= ?\d)': chapter/ch
  '\b(?i:ext)\.?(?= ?\d)': extension/ext
  '\bpp\.(?= ?\d)': pages/pp
  '\bp\.(?= ?\d)': page/p
  '(?<=\d)in\b|(?<=\d )in(?=[.,]|$| (?:long|tall|wide|deep|thick|high|of|by|x)\b)': inches/inch/in
  '\bw/o\b': without
  '(?<=\b\d)[''′](?= ?\d\d?(?:"|′′|''''))': foot/feet?
  '(?<=\b\d[''′] ?\d\d?)(?:"|′′|'''')': ?inches/inch
  '(?=["′])(?<=\d)(?<!["′].{0,200})(?:"|′′)': inches/inch
  '(?=[''′] )(?<=\d)(?<![''′].{0,200}).': feet/foot
needs_context: '\b(?:Dr|St|War|Part|Chapter|Act|Volume|(?i:mm))\b'
fillers: [hmm, mm, mhm, mmm, uh, um]
contractions: {n't: not, "'re": are, "'ve": have, "'m": am, "'ll": will/shall, "'d": would/had, "'s": is/has}
never_possessive: [it, he, she, that, there, here, what, who, where, when, why, how]
other_words: [were, well, hell, shell, ill, id, wed, shed, whore, cant, wont]
