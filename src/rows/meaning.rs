//! Whether a number is an amount, whose thousands a page sets apart, or a name for something, such
//! as a year, a room or a phone. Where that is in doubt, the digits stay as they were written.

use super::{Format, Style};

/// A whole number this long is more often a phone, a card or an order than an amount.
const LEAST_DIGITS_OF_AN_ID: usize = 11;

/// The last words of names, in lower case. Chinese ones are endings.
#[rustfmt::skip]
const CODE_WORDS: &[&str] = &[
    "account", "badge", "barcode", "batch", "build", "bus", "card", "code", "date", "device",
    "error", "ext", "extension", "fault", "fax", "firmware", "flight", "floor", "gate", "hotline",
    "iccid", "id", "imei", "imsi", "invoice", "isbn", "key", "lot", "mobile", "model", "name", "no",
    "nr", "num", "number", "order", "phone", "pid", "pin", "plate", "port", "postcode", "room",
    "seat", "serial", "sku", "sn", "state", "status", "tel", "telephone", "text", "ticket", "train",
    "uid", "unit", "version", "zip", "zipcode", "号", "码", "电话", "手机", "热线", "分机", "传真",
    "邮编", "房间", "工单", "订单", "批次", "车次", "航班", "版本", "端口", "日期", "状态", "名称",
];
const YEAR_WORDS: &[&str] = &["year", "yr", "built", "founded", "年", "年份", "年度"];
#[rustfmt::skip]
const AMOUNT_WORDS: &[&str] = &[
    "amount", "bytes", "count", "price", "qty", "quantity", "score", "sum", "total", "数", "量",
    "额", "价", "计",
];

/// What the settings and the names around a number say that it is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Meaning {
    Amount,
    Code,
    /// A year, or a year's amount, as in `sales_this_year`.
    Year,
    /// Only its digits can tell.
    Unknown,
}

impl Meaning {
    /// `names` are what the number is called, such as its field and its heading. The first that
    /// says anything decides.
    pub fn of<'a>(style: &Style, names: impl IntoIterator<Item = &'a str>) -> Self {
        if let Some(format) = style.format {
            return match format {
                Format::Percent | Format::Compact | Format::Duration | Format::Bar => Self::Amount,
                _ => Self::Code,
            };
        }
        match style.unit.as_deref() {
            Some("年") => return Self::Year,
            Some("号" | "室") => return Self::Code,
            Some(_) => return Self::Amount,
            None => {}
        }
        let is_measured = style.decimals.is_some() || style.scale.is_some() || style.has_limits();
        match names.into_iter().find_map(Self::of_name) {
            Some(Self::Year) => Self::Year,
            _ if is_measured => Self::Amount,
            named => named.unwrap_or(Self::Unknown),
        }
    }

    fn of_name(name: &str) -> Option<Self> {
        let last = last_word(name);
        let is_last =
            |word: &str| if word.is_ascii() { last == word } else { last.ends_with(word) };
        let lists =
            [(YEAR_WORDS, Self::Year), (AMOUNT_WORDS, Self::Amount), (CODE_WORDS, Self::Code)];
        let found = lists.into_iter().find(|(words, _)| words.iter().copied().any(is_last));
        found.map(|(_, meaning)| meaning)
    }

    /// Where nothing else tells, one code makes a column of codes, and so do years or dates alone.
    pub fn or_by_column(self, texts: &[impl AsRef<str>]) -> Self {
        let mut texts = texts.iter().map(AsRef::as_ref).filter(|text| !text.is_empty());
        let holds_codes = texts.clone().any(looks_like_a_code)
            || texts.all(|text| looks_like_a_year(text) || looks_like_a_date(text));
        if self == Self::Unknown && holds_codes { Self::Code } else { self }
    }

    /// Whether `text` is a number whose thousands are to be set apart.
    pub fn groups(self, text: &str) -> bool {
        has_thousands(text)
            && match self {
                Self::Amount => true,
                Self::Code => false,
                Self::Year => !looks_like_a_year(text),
                Self::Unknown => !looks_like_a_code(text),
            }
    }

    /// Whether `text` is a number with thousands that must stay as it is.
    pub fn keeps_verbatim(self, text: &str) -> bool {
        has_thousands(text) && !self.groups(text)
    }
}

/// In lower case: `no` of `roomNo`, `ROOM_NO` or `Room No.`, and `id` of `订单ID`.
fn last_word(name: &str) -> String {
    let name = name.split(['(', '（']).next().unwrap_or(name);
    let letters: Vec<char> = name.trim_end_matches(|c: char| !c.is_alphabetic()).chars().collect();
    let starts_a_word = |at: &usize| {
        let before = letters[at - 1];
        let letter = letters[*at];
        !before.is_alphabetic()
            || (before.is_lowercase() && letter.is_uppercase())
            || before.is_ascii() != letter.is_ascii()
    };
    let start = (1..letters.len()).rfind(starts_a_word).unwrap_or(0);
    String::from_iter(&letters[start..]).to_lowercase()
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

fn has_thousands(text: &str) -> bool {
    let unsigned = text.trim_start_matches(['+', '-']).trim_end_matches('%');
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    whole.len() > 3 && !whole.starts_with('0') && is_digits(whole) && is_digits(fraction)
}

fn looks_like_a_code(text: &str) -> bool {
    let digits = text.trim_start_matches('+');
    let is_padded = digits.len() > 1 && digits.starts_with('0');
    is_digits(digits) && (is_padded || digits.len() >= LEAST_DIGITS_OF_AN_ID)
}

fn looks_like_a_year(text: &str) -> bool {
    matches!(text.parse::<u32>(), Ok(1800..=2100))
}

/// As `20270131`.
fn looks_like_a_date(text: &str) -> bool {
    text.len() == 8
        && text.get(..4).is_some_and(looks_like_a_year)
        && jiff::civil::Date::strptime("%Y%m%d", text).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_amounts_are_grouped() {
        for (settings, name, text, is_grouped) in [
            ("", "value", "12846", true),
            ("", "value", "-1234.5", true),
            ("", "value", "2027", true),
            ("", "value", "999", false),
            ("", "value", "0123", false),
            ("", "value", "2027-01-31", false),
            ("", "value", "13800138000", false),
            ("", "value", "+8613800138000", false),
            ("", "total_bytes", "13800138000", true),
            ("unit = 'Wh'", "value", "13800138000", true),
            ("", "year", "2027", false),
            ("decimals = 0", "Year", "2027", false),
            ("unit = '年'", "value", "2027", false),
            ("", "sales_this_year", "4820", true),
            ("", "roomNo", "1203", false),
            ("", "Room No.", "1203", false),
            ("", "room_area", "1203", true),
            ("", "FAULT_CODE", "40312", false),
            ("", "phone2", "88886666", false),
            ("", "订单ID", "100234", false),
            ("", "工号（内部）", "100234", false),
            ("", "订单数", "100234", true),
            ("", "paid", "100234", true),
            ("decimals = 0", "num", "100234", true),
            ("format = 'percent'", "value", "1250%", true),
            ("format = 'time'", "value", "1250", false),
        ] {
            let style: Style = toml::from_str(settings).unwrap();
            assert_eq!(Meaning::of(&style, [name]).groups(text), is_grouped, "{name} {text}");
        }
    }

    #[test]
    fn a_column_with_no_telling_name_is_judged_by_its_cells() {
        for (texts, meaning) in [
            (["4820", "2027"], Meaning::Unknown),
            (["0.5", "0"], Meaning::Unknown),
            (["1998", "2027"], Meaning::Code),
            (["20270131", ""], Meaning::Code),
            (["0801", "1203"], Meaning::Code),
            (["13800138000", "88886666"], Meaning::Code),
        ] {
            assert_eq!(Meaning::Unknown.or_by_column(&texts), meaning, "{texts:?}");
            assert_eq!(Meaning::Amount.or_by_column(&texts), Meaning::Amount);
        }
    }
}
