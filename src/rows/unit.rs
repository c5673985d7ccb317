//! The units that keywall knows, and how a number in one becomes a number in another.

/// Units that measure the same thing, each with its size. 度 is both a degree and a kilowatt-hour.
#[rustfmt::skip]
const FAMILIES: &[&[(&str, f64)]] = &[
    &[("%", 1.0), ("％", 1.0), ("%RH", 1.0), ("‰", 0.1)],
    &[("ppm", 1.0), ("ppb", 1e-3)],
    &[("%LEL", 1.0), ("%", 1.0), ("％", 1.0)],
    // Water is billed by the tonne, and metered by the cubic metre.
    &[("吨", 1.0), ("t", 1.0), ("m³", 1.0), ("m3", 1.0), ("立方米", 1.0)],
    &[("元", 1.0), ("¥", 1.0), ("￥", 1.0)],
    &[("美元", 1.0), ("$", 1.0)],
    &[("欧元", 1.0), ("€", 1.0)],
    &[("°C", 1.0), ("℃", 1.0), ("摄氏度", 1.0), ("度", 1.0), ("°F", 5.0 / 9.0), ("℉", 5.0 / 9.0)],
    &[("mW", 1e-3), ("W", 1.0), ("瓦", 1.0), ("kW", 1e3), ("千瓦", 1e3), ("MW", 1e6)],
    &[("mWh", 1e-3), ("Wh", 1.0), ("kWh", 1e3), ("千瓦时", 1e3), ("度", 1e3), ("MWh", 1e6)],
    &[("mV", 1e-3), ("V", 1.0), ("伏", 1.0), ("kV", 1e3)],
    &[("mA", 1e-3), ("A", 1.0), ("安", 1.0)],
    &[("Hz", 1.0), ("kHz", 1e3), ("MHz", 1e6)],
    &[
        ("Pa", 1.0), ("hPa", 1e2), ("mbar", 1e2), ("kPa", 1e3), ("psi", 6894.757), ("bar", 1e5),
        ("MPa", 1e6),
    ],
    &[("mm", 1e-3), ("cm", 1e-2), ("m", 1.0), ("米", 1.0), ("km", 1e3), ("公里", 1e3)],
    &[("mL", 1e-3), ("L", 1.0), ("升", 1.0), ("m³", 1e3), ("m3", 1e3), ("立方米", 1e3)],
    &[
        ("µg", 1e-6), ("μg", 1e-6), ("ug", 1e-6), ("mg", 1e-3), ("g", 1.0), ("kg", 1e3),
        ("公斤", 1e3), ("千克", 1e3), ("t", 1e6), ("吨", 1e6),
    ],
    &[
        ("ms", 1e-3), ("s", 1.0), ("秒", 1.0), ("min", 60.0), ("分钟", 60.0), ("h", 3600.0),
        ("小时", 3600.0), ("天", 86_400.0),
    ],
    &[("KB", 1.0), ("MB", 1024.0), ("GB", 1_048_576.0), ("TB", 1_073_741_824.0)],
];
/// The only units whose zero is not their family's.
const FAHRENHEIT: [&str; 2] = ["°F", "℉"];
const FAHRENHEIT_AT_ZERO_CELSIUS: f64 = 32.0;

/// What one unit is to another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Relation {
    Converts(Conversion),
    /// They measure different things.
    Differs,
    /// keywall does not know one of them, so it may be another name for the other.
    Unknown,
}

/// Turns a number in one unit into the same amount in another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Conversion {
    factor: f64,
    offset: f64,
}

/// A unit's place in `FAMILIES`.
#[derive(Clone, Copy)]
struct KnownUnit {
    family: usize,
    size: f64,
    /// What it reads at its family's zero.
    zero: f64,
}

impl Relation {
    /// A rate such as `kg/h` converts if both of its parts do.
    pub fn between(from: &str, to: &str) -> Self {
        let Some((from_rate, to_rate)) = from.split_once('/').zip(to.split_once('/')) else {
            return Self::between_simple(from, to);
        };
        let (from, from_per) = from_rate;
        let (to, to_per) = to_rate;
        match (Self::between_simple(from, to), Self::between_simple(from_per, to_per)) {
            (Self::Converts(amount), Self::Converts(per)) => {
                Self::Converts(Conversion { factor: amount.factor / per.factor, offset: 0.0 })
            }
            (Self::Differs, _) | (_, Self::Differs) => Self::Differs,
            _ => Self::Unknown,
        }
    }

    fn between_simple(from: &str, to: &str) -> Self {
        // Whoever writes `mwh` does not tell milli from mega.
        let is_careless = |unit: &str| !unit.contains(|c: char| c.is_ascii_uppercase());
        let is_spelt_alike =
            from.eq_ignore_ascii_case(to) && (is_careless(from) || is_careless(to));
        if is_spelt_alike || is_same_unit(from, to) {
            return Self::Converts(Conversion::NONE);
        }
        let in_family_of = |own: KnownUnit| {
            let other = known_as(to).find(|other| other.family == own.family)?;
            let factor = own.size / other.size;
            Some(Conversion { factor, offset: other.zero - own.zero * factor })
        };
        match known_as(from).find_map(in_family_of) {
            Some(conversion) => Self::Converts(conversion),
            None if is_known(from) && is_known(to) => Self::Differs,
            None => Self::Unknown,
        }
    }

    pub fn conversion(self) -> Option<Conversion> {
        if let Self::Converts(conversion) = self { Some(conversion) } else { None }
    }

    /// Whether they measure the same thing in steps of different sizes.
    pub fn changes_numbers(self) -> bool {
        self.conversion().is_some_and(|conversion| conversion != Conversion::NONE)
    }
}

impl Conversion {
    pub const NONE: Self = Self { factor: 1.0, offset: 0.0 };

    pub fn apply(self, number: f64) -> f64 {
        number * self.factor + self.offset
    }

    /// What it multiplies a difference or an amount by.
    pub fn factor(self) -> f64 {
        self.factor
    }

    /// Whether it only moves the decimal point, and so adds no digits.
    pub fn is_decimal(self) -> bool {
        let exponent = self.factor.log10();
        (exponent - exponent.round()).abs() < 1e-9
    }
}

fn is_known(unit: &str) -> bool {
    known_as(unit).next().is_some()
}

/// `mW` is not `MW`, but `KWH` is `kWh`.
fn is_same_unit(one: &str, other: &str) -> bool {
    one.eq_ignore_ascii_case(other) && one.starts_with('m') == other.starts_with('m')
}

fn known_as(unit: &str) -> impl Iterator<Item = KnownUnit> {
    FAMILIES.iter().enumerate().filter_map(move |(family, units)| {
        let (name, size) = units.iter().find(|(known, _)| is_same_unit(known, unit))?;
        let zero = if FAHRENHEIT.contains(name) { FAHRENHEIT_AT_ZERO_CELSIUS } else { 0.0 };
        Some(KnownUnit { family, size: *size, zero })
    })
}
