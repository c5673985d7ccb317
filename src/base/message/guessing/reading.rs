//! Finds the templates that a finished message was made from.

use std::collections::HashMap;

use super::catalogue::{JOINTS, TEMPLATES};
use super::template::{Holds, Template};

/// A message may hold a stranger's text, made to be read in endless ways. Past either limit, the
/// rest stays in English.
const MOST_TRIES: usize = 4000;
const MAX_DEPTH: usize = 16;
/// Searching this much text counts as a try.
const BYTES_PER_TRY: usize = 64;

#[derive(Clone)]
pub struct Found {
    pub chinese: String,
    /// How many letters of the English the templates account for. The reading with the most wins.
    letters: usize,
}

#[derive(Default)]
pub struct Reading<'a> {
    known: HashMap<(&'a str, bool), Option<Found>>,
    tries: usize,
    depth: usize,
}

/// A blank's English, and its Chinese if it is a message.
type Filling<'a> = (&'a str, Option<Found>);

impl<'a> Reading<'a> {
    /// One message, or several that are joined.
    pub fn of(&mut self, text: &'a str) -> Option<Found> {
        self.read(text, true)
    }

    fn read(&mut self, text: &'a str, may_be_several: bool) -> Option<Found> {
        if let Some(known) = self.known.get(&(text, may_be_several)) {
            return known.clone();
        }
        if self.depth == MAX_DEPTH {
            return None;
        }
        self.depth += 1;
        self.tries += text.len() / BYTES_PER_TRY;
        let mut best = None;
        let joints = JOINTS.iter().filter(|_| may_be_several);
        for template in TEMPLATES.iter().chain(joints).filter(|one| one.english.may_fit(text)) {
            self.fill(template, &text[template.english.start.len()..], &mut Vec::new(), &mut best);
        }
        self.depth -= 1;
        self.known.insert((text, may_be_several), best.clone());
        best
    }

    /// Tries each place where the next blank could end.
    fn fill(
        &mut self,
        template: &Template,
        rest: &'a str,
        fillings: &mut Vec<Filling<'a>>,
        best: &mut Option<Found>,
    ) {
        let blanks = &template.english.blanks;
        let Some(blank) = blanks.get(fillings.len()) else {
            let found = rest.is_empty().then(|| found(template, fillings));
            let is_better =
                |found: &Found| found.letters > best.as_ref().map_or(0, |best| best.letters);
            *best = found.filter(is_better).or(best.take());
            return;
        };
        let ends = match fillings.len() + 1 == blanks.len() {
            true => Vec::from_iter(rest.strip_suffix(&blank.then).map(str::len)),
            false => rest.match_indices(&blank.then).map(|(end, _)| end).collect(),
        };
        for end in ends {
            self.tries += 1;
            if self.tries > MOST_TRIES {
                return;
            }
            if let Some(filling) = self.filling(blank.holds, &rest[..end]) {
                fillings.push(filling);
                self.fill(template, &rest[end + blank.then.len()..], fillings, best);
                fillings.pop();
            }
        }
    }

    fn filling(&mut self, holds: Holds, text: &'a str) -> Option<Filling<'a>> {
        match holds {
            Holds::Word if text.contains(' ') => None,
            Holds::Message if !text.is_empty() => Some((text, Some(self.read(text, false)?))),
            // A lone word, such as `value`, is more likely a user's name for something.
            Holds::Either if text.contains(' ') => Some((text, self.of(text))),
            _ => Some((text, None)),
        }
    }
}

fn found(template: &Template, fillings: &[Filling]) -> Found {
    let own = template.english.words().flat_map(str::bytes).filter(u8::is_ascii_alphabetic).count();
    let inner: usize =
        fillings.iter().flat_map(|(_, found)| found).map(|found| found.letters).sum();
    let texts = Vec::from_iter(fillings.iter().map(|(english, found)| {
        found.as_ref().map_or((*english, false), |found| (&found.chinese[..], true))
    }));
    Found { chinese: template.filled(&texts), letters: own + inner }
}
