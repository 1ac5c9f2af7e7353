# What holds for every language, unless its own file replaces the entry.
#
# In a template, | separates readings and / single words. The first is the usual one. `word?` may
# be left out, and `?word` usually is. <n> is a field; a reading whose field is missing is skipped.
# The pattern (?!) matches nothing.

# Numbers. CLDR spells them.
regions: []  # Further locales whose spellings count.
number_variants: []  # A pattern and its replacement, which give further spellings.
minus: ""  # Empty: as CLDR has it.
point: ""
zero_before_point: needed
after_point: <digits>|<number>
digits: {}  # Further names of single digits.
repeats: {}  # A run of one digit <d>, by its length.
digits_in_pairs: possible  # 340 as three and forty.
hundreds: ""  # 1500 as <n> hundreds.
hundreds_and_rest: ""
halves: ""  # 1963 as <first> and <last>.
counted: (?!)  # What follows a number that counts things, and so is not read digit by digit.
year: (?!)  # What follows a year that is read digit by digit.
scales: (?!)
short_scales: {}
scale_to_unit: ""
ordinal: (?!)  # The ending of an ordinal in digits.
surely_ordinal: (?!)  # Where a dot before this place is such an ending and no full stop.
decade: (?!)  # What follows the digits of a decade, and what follows its words.
decade_ending: s
one_before_unit: ""
roman: <n>/<ordinal>
fraction: ""
before_fraction: " "
denominators: {}  # After one, and after more.
denominator_endings: ["", s]  # Added to the ordinal.
to: ""
dash: ""
ratio: ""

# Times and dates.
time_mark: (?!)  # What stands between hours and minutes, besides a colon.
after_time: (?!)
time: <h> <mm>
times: {"00": "<h> ?<mm>"}  # By their minutes.
time_with_seconds: <h> <mm> <s>
date: ""
short_months: {}  # Besides CLDR's.
month_first: never
month_and_day: ""
day_after_month: <day>
day_before_month: <day>|<ordinal>

# Signs, money and units.
signs: {}
names: {}  # Of units and currencies, besides CLDR's.
per: ""
money: ""
bare_money: <whole> <cents>
cents_only: ""
cent: {}
# The currency, then one that shares its everyday name.
currency_codes: {
  $: USD CAD, US$: USD, USD: USD CAD, A$: AUD, C$: CAD, HK$: HKD, R$: BRL, €: EUR, EUR: EUR,
  £: GBP EGP, GBP: GBP EGP, ¥: JPY, JPY: JPY, CNY: CNY, RMB: CNY, ₹: INR PKR, INR: INR PKR,
  ₩: KRW KPW, ₽: RUB BYN, CHF: CHF DJF, ₺: TRY, ₴: UAH, ₪: ILS, ฿: THB, ₫: VND, ₱: PHP MXN, ₦: NGN,
  Rs: INR PKR, Rs.: INR PKR, CAD: CAD, AUD: AUD}
cldr_units: {
  "%": concentr-percent, ‰: concentr-permille, °: angle-degree, °C: temperature-celsius,
  ° C: temperature-celsius, °F: temperature-fahrenheit, ° F: temperature-fahrenheit,
  km: length-kilometer, m: length-meter, cm: length-centimeter, mm: length-millimeter,
  μm: length-micrometer, nm: length-nanometer, yd: length-yard, ft: length-foot,
  km^2: area-square-kilometer, m^2: area-square-meter, cm^2: area-square-centimeter,
  km2: area-square-kilometer, m2: area-square-meter, m^3: volume-cubic-meter,
  cm^3: volume-cubic-centimeter, l: volume-liter, L: volume-liter, ml: volume-milliliter,
  cl: volume-centiliter, dl: volume-deciliter, t: mass-tonne, kg: mass-kilogram, g: mass-gram,
  mg: mass-milligram, μg: mass-microgram, lb: mass-pound, lbs: mass-pound, oz: mass-ounce,
  h: duration-hour, min: duration-minute, s: duration-second, ms: duration-millisecond,
  km/h: speed-kilometer-per-hour, m/s: speed-meter-per-second, mph: speed-mile-per-hour,
  Hz: frequency-hertz, kHz: frequency-kilohertz, MHz: frequency-megahertz, GHz: frequency-gigahertz,
  W: power-watt, kW: power-kilowatt, MW: power-megawatt, mW: power-milliwatt, GW: power-gigawatt,
  kWh: energy-kilowatt-hour, kcal: energy-kilocalorie, kJ: energy-kilojoule, V: electric-volt,
  mA: electric-milliampere, Ω: electric-ohm, hPa: pressure-hectopascal, kPa: pressure-kilopascal,
  KB: digital-kilobyte, MB: digital-megabyte, Mb: digital-megabit, GB: digital-gigabyte,
  Gb: digital-gigabit, TB: digital-terabyte}

# Words.
abbreviations: {}  # A key in lower case matches any case, and one with a dot needs the dot.
in_context: {}  # A pattern and its template.
needs_context: (?!)  # A word without which no such pattern matches, unless the text has digits.
fillers: []
contractions: {}
never_possessive: []
other_words: []  # What a contraction would spell without its apostrophe, and does not sound like.
