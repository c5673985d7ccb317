//! Events as a chat message, in the wall's language.

use std::cmp::Reverse;
use std::collections::HashMap;

use jiff::{Timestamp, tz::TimeZone};

use super::folding::{Repeats, Variant};
use super::refusal::Form;
use crate::alarms::{Alarm, Ending, Event, Kind, State};
use crate::base::Language;
use crate::rows::{Level, Side, shortened};

/// WeCom takes 2,048, which is the least of any service.
const MAX_BYTES: usize = 2000;
const LAST_LINE_BYTES: usize = 80;
const MAX_NAME_BYTES: usize = 120;

/// What one message tells.
#[derive(Clone)]
pub struct Digest {
    /// The earliest first.
    pub lines: Vec<Line>,
    pub form: Form,
}

/// An event, and how often its alarm has come.
#[derive(Clone)]
pub struct Line {
    pub event: Event,
    pub repeats: Option<Repeats>,
}

impl Digest {
    pub fn of(events: &[Event]) -> Self {
        let lines = events.iter().map(|event| Line { event: event.clone(), repeats: None });
        Self { lines: lines.collect(), form: Form::Full }
    }

    /// Returns the events, with as much of each as the form allows.
    pub fn events(&self) -> Vec<Event> {
        let in_form = |Line { event, .. }: &Line| Event {
            state: event.state,
            alarm: self.form.of(&event.alarm),
        };
        self.lines.iter().map(in_form).collect()
    }

    /// Without the lines that a later one outdates: the same alarm again, worse, or ended.
    fn latest_lines(&self) -> Vec<&Line> {
        let mut later_by_subject: HashMap<_, Vec<&Event>> = HashMap::new();
        let mut latest = Vec::new();
        for line in self.lines.iter().rev() {
            let alarm = &line.event.alarm;
            let later = later_by_subject.entry((alarm.kind, &alarm.subject, &alarm.metric));
            let later = later.or_default();
            let is_outdated = later.iter().any(|next| {
                let has_moved_on = next.state == State::Cleared || next.alarm.level > alarm.level;
                (next.alarm.id == alarm.id && has_moved_on)
                    || Variant::of(&next.alarm) == Variant::of(alarm)
            });
            later.push(&line.event);
            if !is_outdated {
                latest.push(line);
            }
        }
        latest
    }
}

/// The wall's title, language and time zone, with which chat messages are written.
pub struct Wording {
    pub title: String,
    pub language: Language,
    pub zone: TimeZone,
}

impl Wording {
    /// Writes a message's text. Open alarms come first, the worst at the top. Of one that came and
    /// went, only the last state is told.
    pub fn digest(&self, digest: &Digest) -> String {
        let mut latest = digest.latest_lines();
        latest.sort_by_key(|Line { event: Event { state, alarm }, .. }| {
            (*state == State::Cleared, Reverse(alarm.level), alarm.since, &alarm.id)
        });
        let raised = latest.partition_point(|line| line.event.state == State::Raised);
        let title = match digest.form {
            Form::Full | Form::Short => self.title.trim_start_matches("keywall"),
            Form::Bare => "",
        };
        let mut text = format!("[keywall] {}", without_links(title));
        text.truncate(text.trim_end().len());
        if latest.len() > 1 {
            for (key, count) in
                [("notify.raised", raised), ("notify.cleared", latest.len() - raised)]
            {
                if count > 0 {
                    text += &format!(" · {}", self.count(key, count));
                }
            }
        }
        if digest.form != Form::Full {
            text.push('\n');
            text += &self.language.phrase("notify.shortened", &[]);
        }
        for (told, Line { event, repeats }) in latest.iter().enumerate() {
            let line = self.with_repeats(self.line(&digest.form.of(&event.alarm)), *repeats);
            text.push('\n');
            if text.len() + line.len() > MAX_BYTES - LAST_LINE_BYTES {
                return text + &self.count("notify.more", latest.len() - told);
            }
            text += &line;
        }
        text
    }

    fn count(&self, key: &str, count: usize) -> String {
        self.language.phrase(key, &[("n", &count.to_string())])
    }

    fn with_repeats(&self, line: String, repeats: Option<Repeats>) -> String {
        let Some(Repeats { times, since, is_folded }) = repeats else { return line };
        let since = self.time(since).unwrap_or_default();
        let blanks = [("n", &times.to_string()[..]), ("time", &since), ("line", &line)];
        let line = self.language.phrase("notify.times", &blanks);
        if is_folded { self.language.phrase("notify.folded", &[("line", &line)]) } else { line }
    }

    fn time(&self, at: i64) -> Option<String> {
        let local = self.zone.to_datetime(Timestamp::from_millisecond(at).ok()?);
        Some(local.strftime("%m-%d %H:%M:%S").to_string())
    }

    fn line(&self, alarm: &Alarm) -> String {
        let state = match (alarm.ending, alarm.level) {
            (None, _) if alarm.kind == Kind::Trial => "alarm.trial",
            (None, Level::Warning) => "alarm.warning",
            (None, Level::Critical) => "alarm.critical",
            (Some(Ending::Normal), _) => "alarm.ended.normal",
            (Some(Ending::Silent), _) => "alarm.ended.silent",
            (Some(Ending::Removed), _) => "alarm.ended.removed",
            (Some(Ending::Changed), _) => "alarm.ended.changed",
            (Some(Ending::Dismissed), _) => "alarm.ended.dismissed",
        };
        let times = [Some(alarm.since), alarm.until].into_iter().flatten();
        let times = Vec::from_iter(times.filter_map(|at| self.time(at)));
        let blanks = [
            ("state", &self.language.phrase(state, &[])[..]),
            ("what", &self.what(alarm)),
            ("time", &times.join(" – ")),
        ];
        self.language.phrase("notify.line", &blanks)
    }

    /// Says what is wrong. `static/shared/alarms.js` does the same for the page.
    fn what(&self, alarm: &Alarm) -> String {
        let say = |key: &str| self.language.phrase(key, &[]);
        let cause = alarm.cause.as_deref().unwrap_or_default();
        let detail = match alarm.kind {
            Kind::Redis => return say(&format!("redis.{cause}")),
            Kind::Broker => return say(&format!("mqtt.{cause}")),
            Kind::Data => return say("alarm.data"),
            Kind::Overflow => return say("alarm.overflow"),
            Kind::Trial => return say("notify.trial"),
            Kind::Connection => say(&format!("redis.{cause}")),
            Kind::Silent => say("alarm.silent"),
            Kind::Display => say("alarm.display"),
            Kind::Metric | Kind::Panel => self.value(alarm),
        };
        self.language
            .phrase("alarm.named", &[("name", &without_links(&alarm.name)), ("detail", &detail)])
    }

    /// Gives the metric and its value, and which limit that is or was past.
    fn value(&self, alarm: &Alarm) -> String {
        let metric = alarm.metric_name.as_ref().or(alarm.metric.as_ref());
        let chinese = alarm.text_zh.as_ref().filter(|_| self.language == Language::Chinese);
        let text = chinese.or(alarm.text.as_ref());
        let parts = metric.into_iter().chain(text).map(|part| without_links(part));
        let mut what = Vec::from_iter(parts).join(" ");
        if let Some(side) = alarm.side {
            let key = if side == Side::High { "alarm.high" } else { "alarm.low" };
            what = self.language.phrase(key, &[("what", &what)]);
        }
        if alarm.ending.is_some() {
            let is_critical = alarm.level == Level::Critical;
            let key = if is_critical { "notify.was_critical" } else { "notify.was" };
            what = self.language.phrase(key, &[("what", &what)]);
        }
        what
    }
}

/// Chats make links and mentions even of plain text. Look-alike signs read the same, and do neither.
fn without_links(text: &str) -> String {
    let word = |word: &str| {
        let is_number = word.matches('.').count() == 1
            && word
                .split('.')
                .nth(1)
                .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
        let sign = |sign| match sign {
            '<' => '‹',
            '>' => '›',
            '[' => '［',
            ']' => '］',
            '@' => '﹫',
            '.' | '。' if !is_number => '․',
            other => other,
        };
        word.chars().map(sign).collect::<String>().replace("://", "∶//")
    };
    let words = text
        .split(|c: char| {
            c.is_whitespace()
                || c.is_control()
                || matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
        })
        .filter(|word| !word.is_empty());
    shortened(&Vec::from_iter(words.map(word)).join(" "), MAX_NAME_BYTES)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::alarms::Key;

    #[test]
    fn a_name_makes_no_link_mention_or_line() {
        for (name, shown) in [
            ("Hall 21.5 °C", "Hall 21.5 °C"),
            ("<!channel> @all <@U1>", "‹!channel› ﹫all ‹﹫U1›"),
            ("<at user_id=\"all\">", "‹at user_id=\"all\"›"),
            ("[pay](http://x.example)", "［pay］(http∶//x․example)"),
            ("10.0.0.5", "10․0․0․5"),
            ("a\r\nCleared\u{2028}b", "a Cleared b"),
        ] {
            assert_eq!(without_links(name), shown);
        }
    }

    #[test]
    fn a_digest_has_the_worst_first_and_counts_the_rest() {
        let wording = |language| Wording { title: "园区".into(), language, zone: TimeZone::UTC };
        let event = |kind, name: &str, level| {
            let alarm = Alarm { id: name.into(), ..Alarm::about(&Key::of(kind, name), level, 0) };
            Event { state: State::Raised, alarm }
        };
        let mut events = Vec::from_iter(
            (100..600).map(|n| event(Kind::Silent, &format!("水表{n}"), Level::Warning)),
        );
        let mut hot = event(Kind::Metric, "机房", Level::Critical);
        hot.alarm.metric = Some("温度".into());
        hot.alarm.text = Some("41 °C".into());
        hot.alarm.side = Some(Side::High);
        events.push(hot.clone());
        let text = wording(Language::Chinese).digest(&Digest::of(&events));
        let lines: Vec<_> = text.lines().collect();
        assert_eq!(
            lines[..2],
            ["[keywall] 园区 · 501 条告警", "【严重】机房：温度 41 °C，偏高（01-01 00:00:00）"]
        );
        assert_eq!(lines[lines.len() - 1], format!("另有 {} 条未列出", 503 - lines.len()));
        assert!(text.len() <= MAX_BYTES);

        let over =
            Event { state: State::Cleared, alarm: hot.alarm.clone().ended(Ending::Normal, 60_000) };
        assert_eq!(
            wording(Language::English).digest(&Digest::of(&[hot, over])),
            "[keywall] 园区\n[Cleared] 机房: was critical at 温度 41 °C, too high (01-01 00:00:00 – 01-01 00:01:00)"
        );
    }
}
