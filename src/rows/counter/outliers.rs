//! How a counter treats the steps that do not fit its pace: glitches, resets and replaced meters.

use super::pace::Pace;
use super::step::Step;
use super::{
    Counter, CounterKind, CounterRules, FALL_SCORE_OF_NO_METER, MOST_OUTLIERS, SkipReason, Usage,
    to_digits_of,
};

const SCORE_OF_A_FALL: u32 = 4;
/// After this long, a counter that has moved on is not expected back at its old count.
const OUTLIER_LASTS_MS: i64 = 3 * 86_400_000;
/// A leap waits longer for one like it, since a machine may run once a week.
const LEAP_LASTS_MS: i64 = 8 * 86_400_000;
/// What was counted on another count for longer than this was real use, even if the old one returns.
const GLITCH_LASTS_MS: i64 = 3_600_000;

impl Counter {
    /// Counts a step of a meter that may glitch, be reset or be replaced.
    pub(super) fn count_meter_step(
        &mut self,
        mut step: Step,
        rules: CounterRules,
        emit: &mut impl FnMut(Usage),
    ) {
        let is_net = rules.kind == Some(CounterKind::Net);
        step.is_use = is_net || !step.is_fall();
        self.fall_score = match step.is_use {
            true => self.fall_score.saturating_sub(1),
            false => (self.fall_score + SCORE_OF_A_FALL).min(2 * FALL_SCORE_OF_NO_METER),
        };
        self.end_outliers(|outlier| {
            let lasts_ms = if outlier.is_refused_leap() { LEAP_LASTS_MS } else { OUTLIER_LASTS_MS };
            outlier.is_settled() && step.at - outlier.at > lasts_ms
        });
        if let Some(first) = self.outlier_undone_by(&step, rules) {
            step = self.go_back(first, step, rules, emit);
            step.is_use = is_net || !step.is_fall();
        }
        if step.from != step.to {
            self.add_step(step, rules, emit);
        }
        self.judge_outliers(rules, emit);
    }

    /// The outlier before which the count stood where `step` has now returned.
    fn outlier_undone_by(&self, step: &Step, rules: CounterRules) -> Option<usize> {
        let is_undone = |place: &usize| {
            self.outliers[*place].is_undone_by(step, &self.outliers[place + 1..], &self.pace, rules)
        };
        let distance = |place: &usize| (step.to - self.outliers[*place].from).abs();
        (0..self.outliers.len())
            .filter(is_undone)
            .min_by(|a, b| distance(a).total_cmp(&distance(b)))
    }

    /// Takes back what was counted for the outliers from `first` on. Returns `step` as if it had
    /// started from the reading before them.
    fn go_back(
        &mut self,
        first: usize,
        step: Step,
        rules: CounterRules,
        emit: &mut impl FnMut(Usage),
    ) -> Step {
        let undone = self.outliers.split_off(first);
        let origin = &undone[0];
        if !origin.is_corrected && !origin.is_wobble(step.size(), &self.pace, rules) {
            self.note(origin.as_skip(SkipReason::Glitch));
        }
        let mut resumed = origin.resumed_by(&step);
        let counted_since: f64 = undone.iter().map(|outlier| outlier.later_use).sum();
        let is_open = step.at - origin.at <= GLITCH_LASTS_MS && !origin.is_corrected;
        if is_open || counted_since == 0.0 {
            undone.iter().for_each(|outlier| emit(outlier.usage(-outlier.counted)));
            emit(step.usage(-counted_since).at_its_end());
        } else {
            // Those hours keep their use, and the old count adds only what it has beyond that.
            let counted: f64 = undone.iter().map(|outlier| outlier.counted).sum();
            resumed.from = (resumed.from + counted + counted_since).min(resumed.to);
        }
        resumed
    }

    /// Counts a usual step at once, and keeps any other as an outlier.
    fn add_step(&mut self, step: Step, rules: CounterRules, emit: &mut impl FnMut(Usage)) {
        if step.is_use {
            self.outliers.iter_mut().for_each(|outlier| outlier.count_later_step(&step));
        }
        let is_within_limit = rules.max_rise.is_none_or(|most| step.size() <= most);
        if !(step.is_use && is_within_limit && self.pace.is_usual(step.size())) {
            return self.outliers.push(step);
        }
        self.pace.learn(step.change().abs(), &step);
        emit(step.usage(step.change()));
        if let Some(last) = self.outliers.last_mut() {
            last.add_later_use(step.change(), step.size());
        }
    }

    /// Judges the open outliers again, and emits what that changes of their use.
    fn judge_outliers(&mut self, rules: CounterRules, emit: &mut impl FnMut(Usage)) {
        // Falls come second, since they are judged by the rises that are believed.
        for is_use in [true, false] {
            for place in 0..self.outliers.len() {
                let outlier = &self.outliers[place];
                if outlier.is_use != is_use || outlier.is_judged {
                    continue;
                }
                let credible_use = outlier.credible_use(&self.pace_around(place), rules);
                let outlier = &mut self.outliers[place];
                emit(outlier.usage(to_digits_of(credible_use - outlier.counted, outlier.to)));
                outlier.counted = credible_use;
                outlier.is_judged = outlier.is_settled();
                if outlier.is_judged && outlier.is_use && credible_use != 0.0 {
                    self.pace.learn(credible_use.abs(), outlier);
                }
            }
        }
        // In a sum, two leaps may be those of two meters.
        if rules.max_rise.is_none() && !rules.is_sum {
            self.count_similar_leaps(emit);
        }
        // A new count that has passed the old one can no longer be told from it.
        let level = self.outliers.last().map_or(self.level, |last| last.to + last.later_use);
        self.end_outliers(|outlier| {
            let is_over =
                if outlier.is_use { outlier.counted != 0.0 } else { level >= outlier.from };
            outlier.is_judged && is_over
        });
        let most = if self.fall_score < FALL_SCORE_OF_NO_METER { MOST_OUTLIERS } else { 2 };
        while self.outliers.len() > most {
            // The first one knows the count to return to, unless it has had its time.
            self.end_outlier(
                self.outliers.iter().position(|outlier| outlier.is_judged).unwrap_or(1),
            );
        }
    }

    /// A meter is seldom replaced twice by the same amount. Such leaps are a machine's short runs.
    fn count_similar_leaps(&mut self, emit: &mut impl FnMut(Usage)) {
        let leaps =
            || self.outliers.iter().enumerate().filter(|(_, outlier)| outlier.is_refused_leap());
        let corroborated = leaps().filter(|(place, leap)| {
            let others = leaps().filter(|(other, _)| other != place).map(|(_, other)| other);
            let last = self.last_leap.as_deref().filter(|last| leap.at - last.at <= LEAP_LASTS_MS);
            others.chain(last).any(|other| other.is_similar_to(leap))
        });
        for place in Vec::from_iter(corroborated.map(|(place, _)| place)) {
            let leap = &mut self.outliers[place];
            leap.counted = leap.change();
            emit(leap.usage(leap.counted));
            self.pace.admit(leap.size());
            self.last_leap = Some(leap.clone().into());
        }
    }

    /// The pace, widened by the other outliers that corroborate the one at `place`.
    fn pace_around(&self, place: usize) -> Pace {
        let judged = &self.outliers[place];
        let mut pace = self.pace;
        let others = self.outliers.iter().enumerate().filter(|(nth, _)| *nth != place);
        let corroborating =
            others.map(|(_, other)| other).filter(|other| other.corroborates(judged));
        // With no pace to go by, the quickest of them is one step, and no gap.
        let quickest_ms = corroborating.clone().map(|other| other.took_ms).min();
        let step_ms = quickest_ms.filter(|_| !pace.is_known()).unwrap_or(0);
        corroborating.for_each(|other| pace.widen(other, judged.took_ms.max(step_ms)));
        pace
    }

    pub(super) fn end_outliers(&mut self, is_over: impl Fn(&Step) -> bool) {
        while let Some(place) = self.outliers.iter().position(&is_over) {
            self.end_outlier(place);
        }
    }

    fn end_outlier(&mut self, place: usize) {
        let ended = self.outliers.remove(place);
        if let Some(skip) = ended.skip() {
            self.note(skip);
        }
        if let Some(before) = place.checked_sub(1).map(|before| &mut self.outliers[before]) {
            before.add_later_use(ended.counted + ended.later_use, ended.largest_counted_step());
        }
    }
}
