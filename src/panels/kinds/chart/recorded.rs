//! A chart with no `x`: what the recorder has sampled of its values.

use std::time::Duration;

use super::plot::{Axis, Line, Plot};
use super::sampling::{Point, Sampling};
use super::span::Span;
use crate::base::calendar::{Show, days_later};
use crate::history::{Bucket, Measure, Reach, Series, Tier, Uncounted, Window, tidy};
use crate::panels::View;
use crate::rows::Shown;

/// A steady value's line still grows, and another instance may have filled a gap.
const LONGEST_STILL_MS: i64 = 10_000;
/// A second that a busy machine missed is no outage.
const LEAST_GAP_MS: i64 = 2500;

/// Draws a chart's recorded series.
pub struct Recorded<'a> {
    pub sampling: Sampling<'a>,
    pub has_yesterday: bool,
}

impl Recorded<'_> {
    /// Each measure comes with how it shows now.
    pub async fn plot(&self, view: &mut View<'_>, values: Vec<(Measure, Shown)>) -> Plot {
        let Sampling { window, per, zone, now, .. } = self.sampling;
        let tier = self.tier();
        let mut plot = Plot::empty(Axis::Time);
        let Some(recording) = view.recording() else { return plot };
        let reach = self.sampling.reach(self.has_yesterday.into());
        let reach = reach.and(Reach::of(Tier::DAY, Window::Today.longest_ms()));
        let measures = values.iter().map(|(measure, _)| measure.clone()).collect();
        let all = recording.record(measures, reach).await;
        // Devices tell of their own counters.
        if self.sampling.show == Show::Increase
            && values.iter().all(|(measure, _)| !measure.is_daily)
        {
            let from = days_later(self.sampling.start(tier), -i64::from(self.has_yesterday), zone);
            let uncounted = values.iter().zip(&all).flat_map(|((measure, _), series)| {
                let named = |skip| Uncounted { name: measure.label.clone(), skip };
                series.skips(from).into_iter().map(named)
            });
            view.note_uncounted(uncounted.collect());
        }
        for ((measure, shown), series) in values.into_iter().zip(all) {
            let today = self.line(view, &measure, &series, Some(shown));
            let yesterday = self.has_yesterday.then(|| self.line(view, &measure, &series, None));
            let lines = Vec::from_iter([today].into_iter().chain(yesterday));
            if lines.iter().any(|line| !line.points.is_empty()) {
                plot.series.extend(lines);
            }
        }
        let next = tier.end(now, zone);
        view.redraw_in(Duration::from_millis((next - now).clamp(1, LONGEST_STILL_MS) as u64));
        plot.gap_ms = Some((self.sampling.step_ms(tier) * 3 / 2).max(LEAST_GAP_MS));
        plot.span = (window == Window::Today || per.is_some()).then(|| {
            let end = window.end(now, zone).max(next);
            Span::new(self.sampling.start(tier), end, per.map(|_| tier.step_ms()), zone)
        });
        plot
    }

    fn tier(&self) -> Tier {
        self.sampling.tier(self.has_yesterday.into())
    }

    /// With no `current` value, it is yesterday's.
    fn line(
        &self,
        view: &mut View,
        measure: &Measure,
        series: &Series,
        current: Option<Shown>,
    ) -> Line {
        let Sampling { window, per, show, zone, now, .. } = self.sampling;
        let tier = self.tier();
        let days_back = i64::from(current.is_none());
        let buckets = |tier, from| -> Vec<Bucket> {
            let buckets = series.buckets(tier, days_later(from, -days_back, zone));
            buckets.iter().map(|bucket| bucket.scaled(measure.scale)).collect()
        };
        let start = self.sampling.start(tier);
        let mut points = self.sampling.points(&buckets(tier, start), tier, days_back);
        let step_ms = self.sampling.step_ms(tier);
        let is_present = |point: &Point| {
            (point.at..tier.end(point.at + step_ms - tier.step_ms() / 2, zone)).contains(&now)
        };
        let present = points.iter().rposition(is_present);
        let cell = |value: Option<f64>| value.map(|value| tidy(value / measure.scale, 12)).into();
        let style = &view.query.style;
        let last = match (show, current) {
            (Show::Increase, current) => {
                // A day also has what was used during an outage within it, which no hour has.
                let total = match window {
                    Window::Today => {
                        (self.sampling.points(&buckets(Tier::DAY, start), Tier::DAY, days_back))
                            .first()
                            .map(|day| day.value)
                    }
                    Window::Last(_) => points.iter().map(|point| point.value).reduce(|a, b| a + b),
                };
                let column = current.map(|_| cell(present.map(|index| points[index].value)));
                let judged = column.map(|column| view.show(&measure.label, Some(&column), style));
                let verdict = judged.unwrap_or_default().verdict;
                Shown { verdict, ..style.show(&cell(total), view.decoder) }
            }
            (_, Some(shown)) => {
                // The line ends at the figure beside it.
                if let (Show::Mean, None, Some(index), Some(value)) =
                    (show, per, present, measure.value)
                {
                    points[index].value = value;
                }
                shown
            }
            (_, None) => {
                let then = present.map(|index| readable(points[index].value));
                style.show(&cell(then), view.decoder)
            }
        };
        Line {
            name: measure.label.clone(),
            partial: points.iter().filter(|point| point.is_partial).map(|point| point.at).collect(),
            points: points.iter().map(|point| (point.at.into(), Some(point.value))).collect(),
            yesterday: days_back > 0,
            last,
        }
    }
}

/// A mean has more digits than any of its readings had.
fn readable(mean: f64) -> f64 {
    if mean.abs() < 1000.0 { tidy(mean, 3) } else { mean.round() }
}
