//! The one reader of a number with a multiplier or a unit, for payloads and keys alike: `4.2万`,
//! `96.4%`, `¥1,200`, `12 kW`. It takes the text apart, and its callers work out the number.

use std::borrow::Cow;

/// No number with its unit is longer.
const MAX_BYTES: usize = 64;
const MAX_UNIT_BYTES: usize = 16;
/// The longer ones come first.
const MULTIPLIERS: [(&str, f64); 7] = [
    ("万亿", 1e12),
    ("千万", 1e7),
    ("百万", 1e6),
    ("亿", 1e8),
    ("億", 1e8),
    ("万", 1e4),
    ("萬", 1e4),
];
/// These stand before the digits.
pub const CURRENCIES: [&str; 5] = ["¥", "￥", "$", "€", "£"];
/// Only these, since `3F`, `4G` and `5号楼` are names. A unit may also be one of them per anything.
const UNITS: &str = "v mv kv a ma w mw kw wh kwh mwh va kva var kvar kvarh ah mah hz khz mhz ω pa \
    hpa kpa mpa bar mbar psi mmhg ppm ppb lx lux db dba dbm rpm r/min mm cm m km l ml m3 m³ m2 m² ㎡ \
    mg ug µg μg kg ms s min h ntu us µs μs rh degc degf deg pcs 度 摄氏度 伏 安 瓦 千瓦 千瓦时 帕 米 \
    公里 升 吨 平方米 立方米 公斤 千克 分贝 转 秒 分钟 小时 天 元 美元 欧元 人 人次 次 个 件 台 单 笔 户 \
    家 条 箱 车 辆";
/// Only in capitals, since `1b` is a piece of hex and `5mb` may be a pressure.
const BYTE_UNITS: [&str; 4] = ["KB", "MB", "GB", "TB"];
/// These need a fraction or a space before them.
const DOUBTFUL_UNITS: &str = "c f k g t";

/// The parts of a number as it was written.
#[derive(Debug, PartialEq)]
pub struct Written<'a> {
    /// Its signs, digits and points in ASCII, without commas. They may still be no number.
    pub digits: Cow<'a, str>,
    /// How many commas set off its thousands.
    pub commas: usize,
    /// What a word such as 万 multiplies it by.
    pub multiplier: Option<f64>,
    /// Its unit or currency, or empty.
    pub unit: &'a str,
    /// Whether a space or a multiplier lies between the digits and the unit.
    pub is_spaced: bool,
}

impl<'a> Written<'a> {
    pub fn of(text: &'a str) -> Option<Self> {
        if text.len() > MAX_BYTES {
            return None;
        }
        let unsigned = text.strip_prefix('-').unwrap_or(text);
        let currency = CURRENCIES.into_iter().find(|sign| unsigned.starts_with(sign));
        // As in `-¥1,200`.
        let is_minus_first = currency.is_some() && unsigned.len() < text.len();
        let text = currency.map_or(text, |sign| &unsigned[sign.len()..]).trim_start();
        let end = text.find(|c| !matches!(in_ascii(c), '0'..='9' | '+' | '-' | '.' | ','));
        let (written, suffix) = text.split_at(end.unwrap_or(text.len()));
        if written.is_empty() {
            return None;
        }
        let digits = match written.is_ascii() && !written.contains(',') {
            true => Cow::Borrowed(written),
            false => without_commas(&String::from_iter(written.chars().map(in_ascii)))?.into(),
        };
        let digits = if is_minus_first { format!("-{digits}").into() } else { digits };
        let (multiplier, unit) = split_multiplier(suffix.trim_start());
        let is_spaced = unit.len() < suffix.len();
        (unit.is_empty() || is_unit(unit, is_spaced || digits.contains('.'))).then(|| Self {
            digits,
            commas: written.matches(',').count(),
            multiplier,
            unit: if unit.is_empty() { currency.unwrap_or_default() } else { unit },
            is_spaced,
        })
    }
}

/// Chinese keyboards and displays write digits at full width.
pub fn in_ascii(c: char) -> char {
    const WIDTH_OFFSET: u32 = '０' as u32 - '0' as u32;
    match c {
        '０'..='９' | '＋' | '－' | '．' => {
            char::from_u32(c as u32 - WIDTH_OFFSET).unwrap_or(c)
        }
        '−' => '-',
        _ => c,
    }
}

/// `None` unless any commas set off whole groups of three, since `1,5` may have a decimal comma.
pub fn without_commas(digits: &str) -> Option<String> {
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mut groups = whole.trim_start_matches(['+', '-']).split(',');
    let leads_well =
        groups.next().is_some_and(|first| (1..=3).contains(&first.len()) && first != "0");
    let is_grouped = leads_well && !fraction.contains(',') && groups.all(|group| group.len() == 3);
    (is_grouped || !digits.contains(',')).then(|| digits.replace(',', ""))
}

/// The factor of a word such as 万 at the start of `text`, and the rest.
pub fn split_multiplier(text: &str) -> (Option<f64>, &str) {
    let split =
        |(word, factor): (&str, f64)| Some((Some(factor), text.strip_prefix(word)?.trim_start()));
    MULTIPLIERS.into_iter().find_map(split).unwrap_or((None, text))
}

/// `is_set_off` says that the number before it has a fraction, or that a space lies between them.
fn is_unit(unit: &str, is_set_off: bool) -> bool {
    if unit.len() > MAX_UNIT_BYTES {
        return false;
    }
    let head = unit.split('/').next().unwrap_or_default();
    let lower_head = head.to_lowercase();
    let is_among =
        |units: &str| units.split_whitespace().any(|known| known == lower_head || known == unit);
    let is_symbol = unit.starts_with(['°', 'º', '℃', '℉', '%', '％', '‰'])
        && !unit.contains(|c: char| c.is_ascii_digit());
    is_symbol
        || is_among(UNITS)
        || BYTE_UNITS.contains(&head)
        || CURRENCIES.contains(&unit)
        || (is_set_off && is_among(DOUBTFUL_UNITS))
}
