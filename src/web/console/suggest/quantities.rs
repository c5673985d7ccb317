//! What a number measures, going by its name and its unit. That decides how several are combined.

use super::names::words;
use crate::rows::Relation;

/// A word in English, or any part of a name in Chinese.
struct Vocabulary {
    words: &'static [&'static str],
    parts: &'static [&'static str],
}

#[rustfmt::skip]
const LEVELS: Vocabulary = Vocabulary {
    words: &[
        "rate", "ratio", "percent", "pct", "factor", "avg", "average", "mean", "price", "level",
        "temp", "temperature", "humidity", "pressure", "voltage", "speed", "battery", "score",
    ],
    parts: &["率", "因数", "平均", "单价", "温度", "湿度", "压力", "电压", "水位", "电池"],
};
const READINGS: Vocabulary = Vocabulary {
    words: &["wh", "kwh", "mwh", "kvarh", "energy", "odometer", "cumulative"],
    parts: &["电能", "电度", "累计", "读数", "示数"],
};
/// With one of these, a meter's unit is that of the use in some time.
const PERIODS: Vocabulary = Vocabulary {
    words: &["today", "daily", "day", "yesterday", "hourly", "week", "month", "monthly", "year"],
    parts: &["今日", "当日", "昨日", "本周", "本月", "本年"],
};
const RATES: Vocabulary = Vocabulary {
    words: &["kw", "mw", "kva", "kvar", "watt", "power", "flow"],
    parts: &["功率", "负荷", "流量"],
};
#[rustfmt::skip]
const AMOUNTS: Vocabulary = Vocabulary {
    words: &[
        "count", "total", "amount", "qty", "quantity", "output", "sale", "revenue", "order",
        "visitor", "visit", "people", "car", "stock", "free", "occupied", "good", "scrap",
    ],
    parts: &["数量", "人数", "产量", "用电", "用水", "金额", "销量", "库存"],
};

/// What the numbers of several rows are to each other.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Quantity {
    /// Such as parts or people, whose sum means something, and whose rise may.
    Amount,
    /// Such as kW, whose sum means something, but whose rise is no use.
    Rate,
    /// A meter's reading, of which only the rise means something.
    Reading,
    /// Such as a temperature, whose sum and rise mean nothing.
    Level,
    Unknown,
}

impl Vocabulary {
    fn is_in(&self, name: &str) -> bool {
        let is_known = |word: &str| self.words.contains(&word);
        let own = words(name);
        // `kWh` is parted at its capital.
        let mut pairs = own.windows(2).map(<[String]>::concat);
        own.iter().any(|word| is_known(word) || word.strip_suffix('s').is_some_and(is_known))
            || pairs.any(|pair| is_known(&pair))
            || self.parts.iter().any(|part| name.contains(part))
    }
}

impl Quantity {
    /// `unit` is empty if none is stated.
    pub fn of(name: &str, unit: &str) -> Self {
        // 度 is a degree as well as a kilowatt-hour.
        let is_in = |known| unit != "度" && Relation::between(unit, known).conversion().is_some();
        let is_metered =
            is_in("kWh") || ["m³", "m3", "立方米"].contains(&unit) || READINGS.is_in(name);
        // 功率 is power, although it ends like a ratio.
        let is_level = LEVELS.is_in(&name.replace("功率", ""));
        match () {
            () if is_in("kW") => Self::Rate,
            () if is_in("%") || is_level => Self::Level,
            () if is_metered && !PERIODS.is_in(name) => Self::Reading,
            () if !is_metered && RATES.is_in(name) => Self::Rate,
            () if is_metered || AMOUNTS.is_in(name) => Self::Amount,
            () => Self::Unknown,
        }
    }

    pub fn is_known_to_add_up(self) -> bool {
        matches!(self, Self::Amount | Self::Rate | Self::Reading)
    }
}

#[cfg(test)]
mod tests {
    use super::Quantity::{self, Amount, Level, Rate, Reading, Unknown};

    #[test]
    fn a_name_or_a_unit_tells_what_a_number_measures() {
        for (name, unit, quantity) in [
            ("kW", "", Rate),
            ("activePower", "", Rate),
            ("p", "W", Rate),
            ("有功功率", "", Rate),
            ("visitors", "", Amount),
            ("kWh", "", Reading),
            ("total_kwh", "", Reading),
            ("ep", "kWh", Reading),
            ("water", "m³", Reading),
            ("正向有功电能", "度", Reading),
            ("todayKwh", "", Amount),
            ("power_factor", "", Level),
            ("功率因数", "", Level),
            ("power", "%", Level),
            ("t", "度", Unknown),
            ("temperature", "°C", Level),
            ("weight", "t", Unknown),
            ("x", "", Unknown),
        ] {
            assert_eq!(Quantity::of(name, unit), quantity, "{name} in {unit}");
        }
    }
}
