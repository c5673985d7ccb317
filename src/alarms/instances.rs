//! Finds the instances on this Redis whose settings differ, and settles each one's scope. Pure.
//!
//! Each set of settings has one record in Redis. While there are several, every instance changes
//! its own at each look, which shows that it is alive. So an instance that is alone writes once.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

use super::{Scope, SettingsDigests};

/// One change could come from an instance that has since read the same saved file.
const CHANGES_OF_A_LIVE_RECORD: u32 = 2;
const STILL_LOOKS_OF_A_DEAD_RECORD: u32 = 5;
/// Lets the instance with the main scope restart, and find its alarms as they were.
const LOOKS_BEFORE_TAKING_MAIN: u32 = 30;

/// What the instances with one set of settings say of themselves.
#[derive(Clone, Serialize, Deserialize)]
pub struct Record {
    /// The one that wrote last.
    pub instance: String,
    pub digests: SettingsDigests,
    has_main_scope: bool,
    beat: u32,
}

/// Whose alarms an instance judges.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Role {
    /// It does not judge, until it knows whether the instance with the main scope is alive.
    #[default]
    Undecided,
    Main,
    Separate,
}

/// What one instance has seen of the others.
#[derive(Default)]
pub struct Instances {
    pub role: Role,
    sightings: HashMap<String, Sighting>,
    looks_with_no_main: u32,
    /// The field of its own record.
    field: Option<String>,
}

/// How another record has changed from look to look.
struct Sighting {
    beat: u32,
    changes: u32,
    still_looks: u32,
}

/// What follows from one look at the records.
pub struct Look {
    pub scope: Scope,
    /// Of one live instance whose settings differ.
    pub different: Option<Record>,
    /// Its own, with its field, if that is to be written.
    pub to_write: Option<(String, Record)>,
    pub to_remove: Vec<String>,
}

/// This instance.
pub struct Own<'a> {
    pub name: &'a str,
    pub digests: &'a SettingsDigests,
    /// One that is alone and only watches leaves no key.
    pub has_written: bool,
}

impl Instances {
    pub fn look(&mut self, own: &Own, mut records: BTreeMap<String, Record>) -> Look {
        let field = own.digests.whole();
        let stored = records.remove(&field);
        // Any instance that still has its former settings writes them again.
        let former = self.field.replace(field.clone());
        let mut to_remove =
            Vec::from_iter(former.filter(|former| records.remove(former).is_some()));
        self.sightings.retain(|field, _| records.contains_key(field));
        records.retain(|field, record| {
            let is_dead =
                self.sight(field, record.beat).still_looks >= STILL_LOOKS_OF_A_DEAD_RECORD;
            to_remove.extend(is_dead.then(|| field.clone()));
            !is_dead
        });
        let is_main_already = stored.as_ref().is_some_and(|stored| stored.has_main_scope);
        self.role = self.next_role(own, &field, &records, is_main_already);

        let has_main_scope = self.role == Role::Main;
        let is_stored = stored.is_some_and(|stored| stored.has_main_scope == has_main_scope);
        let to_write = (!records.is_empty() || (!is_stored && own.has_written)).then(|| {
            let (instance, digests) = (own.name.to_owned(), own.digests.clone());
            (field, Record { instance, digests, has_main_scope, beat: fastrand::u32(..) })
        });
        let other_names = records.values().map(|record| record.digests.alarms.clone());
        let scope = Scope {
            name: if self.role == Role::Separate {
                own.digests.alarms.clone()
            } else {
                String::new()
            },
            other_names: other_names.filter(|name| *name != own.digests.alarms).collect(),
        };
        let different = records.into_iter().find(|(field, _)| self.is_live(field));
        Look { scope, different: different.map(|(_, record)| record), to_write, to_remove }
    }

    fn sight(&mut self, field: &str, beat: u32) -> &Sighting {
        let first = Sighting { beat, changes: 0, still_looks: 0 };
        let sighting = self.sightings.entry(field.into()).or_insert(first);
        if std::mem::replace(&mut sighting.beat, beat) == beat {
            sighting.still_looks = sighting.still_looks.saturating_add(1);
        } else {
            sighting.changes = sighting.changes.saturating_add(1);
            sighting.still_looks = 0;
        }
        sighting
    }

    fn is_live(&self, field: &str) -> bool {
        self.sightings.get(field).is_some_and(|seen| seen.changes >= CHANGES_OF_A_LIVE_RECORD)
    }

    /// With `is_main_already`, an instance with the very same settings has the main scope.
    fn next_role(
        &mut self,
        own: &Own,
        field: &str,
        others: &BTreeMap<String, Record>,
        is_main_already: bool,
    ) -> Role {
        let (alike, rivals): (Vec<_>, Vec<_>) = others
            .iter()
            .filter(|(_, record)| record.has_main_scope)
            .partition(|(_, record)| record.digests.alarms == own.digests.alarms);
        let has_no_main = !is_main_already && alike.is_empty() && rivals.is_empty();
        self.looks_with_no_main =
            if has_no_main { self.looks_with_no_main.saturating_add(1) } else { 0 };
        let mut live_rivals =
            rivals.iter().map(|(field, _)| field).filter(|field| self.is_live(field));
        match self.role {
            // Of two that both have the main scope, each gives way to the same one.
            Role::Main if live_rivals.any(|rival| rival.as_str() < field) => Role::Separate,
            Role::Main => Role::Main,
            Role::Separate if has_no_main && self.looks_with_no_main < LOOKS_BEFORE_TAKING_MAIN => {
                Role::Separate
            }
            _ if rivals.is_empty() => Role::Main,
            _ if live_rivals.next().is_some() => Role::Separate,
            role => role,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A step such as `a1*3` has instance `a`, with the limits `1`, look three times, in turn with
    /// the others in its step. Returns each one's role at the end, and how many records are left.
    fn roles_after(steps: &str) -> (String, usize) {
        let (mut records, mut all) = (BTreeMap::new(), BTreeMap::<String, Instances>::new());
        for (instances, looks) in steps.split(' ').filter_map(|step| step.split_once('*')) {
            for _ in 0..looks.parse().unwrap() {
                for (name, limits) in instances.split(',').map(|instance| instance.split_at(1)) {
                    let digests = SettingsDigests { alarms: limits.into(), ..Default::default() };
                    let own = Own { name, digests: &digests, has_written: true };
                    let look = all.entry(name.into()).or_default().look(&own, records.clone());
                    records.retain(|field, _| !look.to_remove.contains(field));
                    records.extend(look.to_write);
                }
            }
        }
        let roles = all.values().map(|instance| format!("{:?}", instance.role));
        (Vec::from_iter(roles).join(" "), records.len())
    }

    #[test]
    fn only_an_instance_whose_settings_go_on_differing_gets_a_scope_of_its_own() {
        for (case, steps, roles, records) in [
            ("the same settings", "a1,b1*9", "Main Main", 1),
            ("a newcomer waits", "a1*1 b2*1", "Main Undecided", 2),
            ("and then separates", "a1*1 b2,a1*3", "Main Separate", 2),
            ("a restart with other settings", "a1*3 b2*5", "Main Main", 1),
            ("a file that both read", "a1,b1*3 a2,b1*1 a2,b2*9", "Main Main", 1),
            ("the difference is mended", "a1*1 b2,a1*4 b1,a1*1", "Main Main", 1),
            ("the first restarts", "a1*1 b2,a1*4 b2*10 c1,b2*4", "Main Separate Main", 2),
            ("the first is gone", "a1*1 b2,a1*4 b2*40", "Main Main", 1),
        ] {
            assert_eq!(roles_after(steps), (roles.into(), records), "{case}");
        }
        let (roles, _) = roles_after("a1,b1*3 a2,b1*9");
        assert!(roles == "Main Separate" || roles == "Separate Main", "{roles}");
    }
}
