//! Finds the instances on this Redis whose settings differ, and settles each one's scope.
//!
//! Each set of settings has one record in Redis. While there are several, every instance changes
//! its own at each look, which shows that it is alive. So an instance that is alone writes once.
//! This file is pure; `comparison` reads and writes the records.

pub mod comparison;
pub mod digests;
pub mod scope;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use super::{Scope, SettingsDigests};

/// One change could come from an instance that has since read the same saved file.
const CHANGES_OF_A_LIVE_RECORD: u32 = 2;
const STILL_LOOKS_OF_A_DEAD_RECORD: u32 = 5;
/// About an hour.
const LOOKS_ALONE_BEFORE_LAST: u32 = 2500;

/// What the instances with one set of settings say of themselves.
#[derive(Clone, Serialize, Deserialize)]
pub struct SettingsRecord {
    /// The one that wrote last.
    pub instance: String,
    pub digests: SettingsDigests,
    /// The name of their scope, once that is settled.
    scope: Option<String>,
    /// A random number that changes at each write.
    beat: u32,
}

/// What one instance has seen of the others.
#[derive(Default)]
pub struct Instances {
    /// `None` until it knows whether an instance that has the main scope is alive.
    scope: Option<String>,
    liveness: HashMap<String, Liveness>,
    main_receivers: BTreeSet<String>,
    looks_alone: u32,
    /// The field of its own record.
    field: Option<String>,
}

/// How another record has changed from look to look.
struct Liveness {
    beat: u32,
    changes: u32,
    still_looks: u32,
}

/// What follows from one look at the records.
pub struct Step {
    pub scope: Option<Scope>,
    /// The record of one live instance whose settings differ.
    pub different: Option<SettingsRecord>,
    /// This instance's record, if that is to be written.
    pub to_write: Option<SettingsRecord>,
    pub to_remove: Vec<String>,
}

/// What this instance says of itself.
pub struct OwnInstance<'a> {
    pub name: &'a str,
    pub digests: &'a SettingsDigests,
    /// One that is alone and only watches leaves no key.
    pub has_written: bool,
}

impl Instances {
    pub fn compare(
        &mut self,
        own: &OwnInstance,
        mut records: BTreeMap<String, SettingsRecord>,
    ) -> Step {
        let field = own.digests.whole();
        let stored = records.remove(&field);
        // Any instance that still has its former settings writes them again.
        let former = self.field.replace(field.clone());
        let mut to_remove =
            Vec::from_iter(former.filter(|former| records.remove(former).is_some()));
        self.liveness.retain(|field, _| records.contains_key(field));
        records.retain(|field, record| {
            let is_dead =
                self.observe(field, record.beat).still_looks >= STILL_LOOKS_OF_A_DEAD_RECORD;
            to_remove.extend(is_dead.then(|| field.clone()));
            !is_dead
        });
        self.scope = self.next_scope(own, &field, stored.as_ref(), &records);
        self.looks_alone = if records.is_empty() { self.looks_alone.saturating_add(1) } else { 0 };
        if let Some(main) = records.values().find(|record| record.scope.as_deref() == Some("")) {
            self.main_receivers.clone_from(&main.digests.receivers);
        }

        let is_stored = stored.is_some_and(|stored| stored.scope == self.scope);
        let is_worth_telling = own.has_written || own.digests.has_alarms;
        let to_write = (!records.is_empty() || (!is_stored && is_worth_telling)).then(|| {
            let instance = own.name.to_owned();
            let digests = own.digests.clone();
            SettingsRecord { instance, digests, scope: self.scope.clone(), beat: fastrand::u32(..) }
        });
        let scope = self.scope.clone().map(|name| {
            let names = records.values().filter_map(|record| record.scope.clone());
            Scope {
                other_names: names.filter(|other| *other != name).collect(),
                main_receivers: self.main_receivers.clone(),
                is_last: self.looks_alone >= LOOKS_ALONE_BEFORE_LAST,
                name,
            }
        });
        let different = records.into_iter().find(|(field, _)| self.is_live(field));
        Step { scope, different: different.map(|(_, record)| record), to_write, to_remove }
    }

    fn observe(&mut self, field: &str, beat: u32) -> &Liveness {
        let first = Liveness { beat, changes: 0, still_looks: 0 };
        let liveness = self.liveness.entry(field.into()).or_insert(first);
        if std::mem::replace(&mut liveness.beat, beat) == beat {
            liveness.still_looks = liveness.still_looks.saturating_add(1);
        } else {
            liveness.changes = liveness.changes.saturating_add(1);
            liveness.still_looks = 0;
        }
        liveness
    }

    fn is_live(&self, field: &str) -> bool {
        self.liveness.get(field).is_some_and(|seen| seen.changes >= CHANGES_OF_A_LIVE_RECORD)
    }

    /// A scope outlasts an edit of the settings. It is left only for one whose settings are alike,
    /// or because an instance in it has other settings.
    fn next_scope(
        &self,
        own: &OwnInstance,
        field: &str,
        stored: Option<&SettingsRecord>,
        others: &BTreeMap<String, SettingsRecord>,
    ) -> Option<String> {
        let is_alike = |record: &SettingsRecord| record.digests.alarms == own.digests.alarms;
        let conflicts_in = |scope: &str| {
            let is_conflict = |record: &SettingsRecord| {
                !is_alike(record) && record.scope.as_deref() == Some(scope)
            };
            Vec::from_iter(
                others.iter().filter(|(_, record)| is_conflict(record)).map(|(field, _)| field),
            )
        };
        // A scope that is contested is not joined, or one that has just left it would come back.
        let alike = others.values().chain(stored).filter(|record| is_alike(record));
        let to_join = alike.filter_map(|record| record.scope.as_ref());
        let to_join = to_join.filter(|scope| conflicts_in(scope).is_empty());
        let to_keep = self.scope.iter().filter(|scope| conflicts_in(scope).is_empty());
        let present = to_join.chain(to_keep).min().or(self.scope.as_ref());
        let conflicts = conflicts_in(present.map_or("", String::as_str));
        // Of two in one scope, both see the same one give way.
        let prevails =
            |other: &&String| self.is_live(other) && (present.is_none() || other.as_str() < field);
        if conflicts.iter().any(prevails) {
            let mut names = (0..).map(|n| format!("{}-{n}", own.digests.alarms));
            if present.is_some() {
                return names.find(|name| Some(name) != present && conflicts_in(name).is_empty());
            }
            // A record in the way may be this instance's own, from before a restart. Passing it
            // over would raise that scope's alarms again, so it must first prove alive or dead.
            let is_taken = |name: &str| conflicts_in(name).iter().any(|other| self.is_live(other));
            return names.find(|name| !is_taken(name)).filter(|name| conflicts_in(name).is_empty());
        }
        present.cloned().or_else(|| conflicts.is_empty().then(String::new))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A step such as `a1*3` has instance `a`, with the limits `1`, look three times, in turn with
    /// the others in its step. Returns each one's scope at the end, and how many records are left.
    fn scopes_after(steps: &str) -> (Vec<String>, usize) {
        let mut records = BTreeMap::new();
        let mut all = BTreeMap::<String, Instances>::new();
        for (instances, looks) in steps.split(' ').filter_map(|step| step.split_once('*')) {
            for _ in 0..looks.parse().unwrap() {
                for (name, limits) in instances.split(',').map(|instance| instance.split_at(1)) {
                    let digests = SettingsDigests { alarms: limits.into(), ..Default::default() };
                    let own = OwnInstance { name, digests: &digests, has_written: true };
                    let step = all.entry(name.into()).or_default().compare(&own, records.clone());
                    records.retain(|field, _| !step.to_remove.contains(field));
                    records.extend(step.to_write.map(|record| (record.digests.whole(), record)));
                }
            }
        }
        let name = |instance: &Instances| match instance.scope.as_deref() {
            None => "undecided".to_owned(),
            Some("") => "main".into(),
            Some(name) => name.into(),
        };
        (all.values().map(name).collect(), records.len())
    }

    #[test]
    fn only_an_instance_whose_settings_go_on_differing_gets_a_scope_of_its_own() {
        for (case, steps, scopes, records) in [
            ("the same settings", "a1,b1*9", "main main", 1),
            ("a newcomer waits", "a1*1 b2*1", "main undecided", 2),
            ("and then separates", "a1*1 b2,a1*3", "main 2-0", 2),
            ("its edit keeps its scope", "a1*1 b2,a1*4 b3,a1*9", "main 2-0", 2),
            ("a restart with other settings", "a1*3 b2*5", "main main", 1),
            ("a file that both read", "a1,b1*3 a2,b1*1 a2,b2*9", "main main", 1),
            ("the difference is mended", "a1*1 b2,a1*4 b1,a1*1", "main main", 1),
            ("from the other side", "a1*1 b2,a1*4 a2,b2*3", "main main", 1),
            ("killed during an edit", "a1*1 b2,a1*4 b3,a1*1 c2,a1*9", "main 2-0 2-0", 2),
            ("the first is away", "a1*1 b2,a1*4 b2*99 c1,b2*4", "main 2-0 main", 2),
            ("both restart, the second first", "a1*1 b2,a1*4 c2*9 d1,c2*3", "main 2-0 2-0 main", 2),
        ] {
            let (found, left) = scopes_after(steps);
            assert_eq!((&found.join(" ")[..], left), (scopes, records), "{case}");
        }
    }

    #[test]
    fn after_any_edits_two_instances_share_a_scope_just_if_their_limits_are_alike() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..2000 {
            let mut limits = [0; 3];
            let mut steps = Vec::new();
            for looks in [random.u8(1..5), random.u8(1..5), random.u8(1..5), 20] {
                limits = [(); 3].map(|()| random.u8(1..4));
                steps.push(format!("a{},b{},c{}*{looks}", limits[0], limits[1], limits[2]));
            }
            let (scopes, _) = scopes_after(&steps.join(" "));
            for (one, other) in [(0, 1), (0, 2), (1, 2)] {
                assert_eq!(scopes[one] == scopes[other], limits[one] == limits[other], "{steps:?}");
            }
        }
    }
}
