regions: [fr_BE, fr_CH]
number_variants:
  - ['(?<=cent)s|(?<=vingt)s', '']
  - ['^mille(?= .+ cent)', mil]
  - ['^deuxième$', second]
  - ['^second$', seconde]
  - ['(?<=vingt)-et(?=-unième)', '']
hundreds: <n> cents/cent
counted: ' [a-zé]{3,}s\b(?<!dans|vous|nous|mais|sans|puis)'
scales: mille|millions?|milliards?
short_scales: {k: mille, M: millions/million, Md: milliards/milliard, Mds: milliards}
scale_to_unit: ?de/d
ordinal: (?:er|[eè]?re|i?[eè]me|e|nde?)s?
fraction: <n> <parts>|<part>|<n> sur <d>
denominators: {"2": [demi/demie, demis], "3": [tiers, tiers], "4": [quart, quarts]}
before_fraction: et?
to: à/au
dash: moins/tiret
ratio: à/contre/pour

time_mark: ' ?[hH] ?'
time: <h> heures/heure <m>/<mm> ?minutes|<next> heures/heure moins <left>
times:
  "00": <h> heures/heure
  "15": <h> heures/heure et quart
  "30": <h> heures/heure et demie
  "45": <next> heures/heure moins le? quart
time_with_seconds: <h> heures/heure <m> minutes/minute? ?et <s> secondes/seconde?
date: <first>/<day> <month> <year>
day_before_month: <first>/<day>

signs: {"&": et, "@": arobase, "#": numéro/dièse/hashtag, §: paragraphe, +: plus, ±: plus ou moins,
  ×: fois/par/sur|multiplié par, ÷: divisé par, "=": égale/égal/font|est égal à, "~": environ,
  "<": "est? inférieur à", ">": "est? supérieur à", ^: puissance, ^2: au carré, ^3: au cube, .: point,
  /: slash/sur/par, "-": tiret}
names: {¥: yens/yen/yuans/yuan, "%": pourcent/pourcents, kg: kilos/kilo, ha: hectares/hectare,
  km/h: kilomètres/kilomètre heure|kilomètres/kilomètre à l'heure, Go: gigaoctets/gigaoctet/gigas,
  Mo: mégaoctets/mégaoctet, Ko: kilooctets/kilooctet}
per: par/le/l <unit>
money: <amount> <cents>|<amount> et? <cents> <cent>|<bare>
cents_only: <cents> <cent>
cent: {any: centimes/centime/cents/cent}

abbreviations: {
  M.: monsieur, MM.: messieurs, mr: monsieur, mme: madame, mmes: mesdames, mlle: mademoiselle,
  dr: docteur, pr: professeur, st: saint, ste: sainte, av.: avenue/avant, bd: boulevard,
  etc: et cetera|etcetera, env.: environ, tél: téléphone, ok: okay,
  pourcent: pour cent}
in_context:
  '\b[nN][°o](?= ?\d)': numéro/no
  '\bp\.(?= ?\d)': page/p
  '\bp\. ex\.': par exemple
  '\bc\.-à-d\b': c'est à dire
needs_context: '^\(?p\.$|c\.-à'
