//! The `states` setting, which gives names and levels to values such as `open` or `2`.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value as Json;

use super::limits::StateLevel;
use super::{Level, Quantity, Style, text_of};

/// Words that say that all is well, also where `states` does not list them.
const NORMAL_WORDS: &[&str] = &["normal", "ok", "clear", "正常", "恢复", "恢复正常"];
/// Words that stand for no value, or for a sensor that cannot be reached.
#[rustfmt::skip]
const NO_VALUE_WORDS: &[&str] = &[
    "n/a", "na", "nan", "null", "nil", "undefined", "unknown", "unavailable", "offline",
    "disconnected", "timeout", "err", "error", "-", "--", "---", "?", "离线", "掉线", "失联", "未知",
    "无数据", "超时",
];

/// What each of a metric's or a field's values means, by the value.
pub type States = BTreeMap<String, State>;
/// What one value means: a name to show in its place, and a level.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = "a state such as { name = \"Open\", level = \"warning\" }"
)]
pub struct State {
    pub name: Option<String>,
    level: Option<StateLevel>,
}

impl State {
    pub fn alarm_level(&self) -> Option<Level> {
        match self.level? {
            StateLevel::Warning => Some(Level::Warning),
            StateLevel::Critical => Some(Level::Critical),
            StateLevel::Normal => None,
        }
    }
}

impl Style {
    /// Its own states and the general ones. A state that both have takes each setting as `or` does.
    pub(super) fn states_over(&self, general: &Self) -> Option<States> {
        let Some((own, inherited)) = self.states.as_ref().zip(general.states.as_ref()) else {
            return self.states.clone().or_else(|| general.states.clone());
        };
        let mut merged = inherited.clone();
        merged.retain(|value, _| self.state(&value[..].into()).is_none());
        for (value, state) in own {
            let shared = general.state(&value[..].into()).unwrap_or(state);
            let name = state.name.clone().or_else(|| shared.name.clone());
            merged.insert(value.clone(), State { name, level: state.level.or(shared.level) });
        }
        Some(merged)
    }

    /// Its states, as names alone.
    pub fn state_names(&self) -> Option<States> {
        let named = |(value, state): (&String, &State)| {
            (value.clone(), State { level: None, ..state.clone() })
        };
        self.states.as_ref().map(|states| states.iter().map(named).collect())
    }

    /// The state that the cell's text or number names.
    pub fn state(&self, cell: &Json) -> Option<&State> {
        let states = self.states.as_ref()?;
        let text = text_of(cell);
        let number = Quantity::of(cell);
        let is_same = |name: &String| {
            let number = number.filter(|number| !number.may_be_a_code());
            let order = || number?.compare(&Quantity::of(&name[..].into())?);
            is_same_word(name, &text) || order() == Some(Ordering::Equal)
        };
        states
            .get(&*text)
            .or_else(|| states.iter().find(|(name, _)| is_same(name)).map(|(_, state)| state))
    }

    /// Whether the cell says if all is well. A missing value does not, nor text under limits on
    /// numbers, nor a word that the states leave open.
    pub fn can_judge(&self, cell: &Json) -> bool {
        if cell.is_null() {
            return false;
        }
        if self.has_limits() {
            return self.judged_number(cell).is_some() || self.state(cell).is_some();
        }
        if !self.can_mark() || self.state(cell).is_some() {
            return true;
        }
        let is_among = |words: &[&str]| words.iter().any(|word| is_same_word(word, &text_of(cell)));
        let lists_normal =
            self.states.iter().flatten().any(|(_, state)| state.alarm_level().is_none());
        if lists_normal { is_among(NORMAL_WORDS) } else { !is_among(NO_VALUE_WORDS) }
    }
}

/// Compares in any letter case, and ignores punctuation at the end. A sign such as the one in `A+`
/// is part of a word.
fn is_same_word(a: &str, b: &str) -> bool {
    fn bare(word: &str) -> &str {
        let rest =
            word.trim_end_matches(|c: char| c.is_whitespace() || ".,;:!。，；：！\0".contains(c));
        if rest.is_empty() { word.trim() } else { rest.trim_start() }
    }
    bare(a).eq_ignore_ascii_case(bare(b))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_value_that_tells_how_things_stand_is_judged() {
        let fire = "states.'火警'.level = 'critical'";
        let with_normal = format!("{fire}\nstates.idle = {{}}");
        for (settings, judged, unjudged) in [
            ("critical_above = 80", "99|20 °C|>100", "ERR|OL|正常|>ERR"),
            (fire, "火警|火警！|无|0|", "N/A|离线|Offline.|--"),
            (&with_normal, "火警 |idle.|正常|OK", "自检|1|N/A|"),
        ] {
            let style: Style = toml::from_str(settings).unwrap();
            for (values, can_judge) in [(judged, true), (unjudged, false)] {
                for value in values.split('|') {
                    assert_eq!(style.can_judge(&value.into()), can_judge, "{settings}: {value}");
                }
            }
        }
    }
}
