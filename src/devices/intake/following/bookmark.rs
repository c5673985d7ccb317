//! Which items of a capped list are new. Items have no ids, so that is found by lining up the list
//! with how it looked last time. Pure.

use prost::Message;

/// How many of the newest items a bookmark remembers.
pub const REMEMBERED: usize = 32;

/// How the list looked when it was last read. The tags are the stored format.
#[derive(Clone, PartialEq, Message)]
pub struct Bookmark {
    /// Of its newest items, newest first. They stay while the list is empty.
    #[prost(fixed64, repeated, tag = "1")]
    digests: Vec<u64>,
    #[prost(uint64, tag = "2")]
    length: u64,
    /// When its last new items were found, in epoch ms.
    #[prost(int64, tag = "3")]
    pub arrival: i64,
    /// Those items, oldest first, until their devices' records are known to hold them.
    #[prost(bytes = "vec", repeated, tag = "4")]
    pub unmerged: Vec<Vec<u8>>,
    /// They came while nobody was looking.
    #[prost(bool, tag = "5")]
    pub late: bool,
}

/// One read of the list's newest end.
pub struct ListSnapshot {
    /// Newest first.
    pub items: Vec<Vec<u8>>,
    /// Of the whole list.
    pub length: u64,
    digests: Vec<u64>,
}

/// The items of a snapshot that have come since the bookmark.
#[derive(Debug, Default, PartialEq)]
pub struct NewItems {
    /// The places of its new items, newest first.
    pub places: Vec<usize>,
    /// The old items follow the new ones unchanged, so the list was only pushed to and trimmed.
    pub lines_up: bool,
    /// Nothing is left of the list as it was, so more may have come and gone.
    pub may_lack_some: bool,
}

impl ListSnapshot {
    pub fn of(items: Vec<Vec<u8>>, length: u64) -> Self {
        const SUM: crc::Crc<u64> = crc::Crc::<u64>::new(&crc::CRC_64_XZ);
        let digests = items.iter().map(|item| SUM.checksum(item)).collect();
        Self { items, length, digests }
    }
}

impl Bookmark {
    /// This bookmark, moved to the newest item of `snapshot`.
    pub fn moved_to(&self, snapshot: &ListSnapshot) -> Self {
        let digests = if snapshot.digests.is_empty() { &self.digests } else { &snapshot.digests };
        let digests = digests.iter().take(REMEMBERED).copied().collect();
        Self { digests, length: snapshot.length, ..self.clone() }
    }

    /// This bookmark, once the devices' records hold its items.
    pub fn merged(&self) -> Self {
        Self { digests: self.digests.clone(), unmerged: Vec::new(), ..*self }
    }

    /// With `was_written`, a write is known to have come since the bookmark. Only that shows a new
    /// item in a full list of items that repeat.
    pub fn new_items_in(&self, snapshot: &ListSnapshot, was_written: bool) -> NewItems {
        let old = &self.digests;
        let new = &snapshot.digests;
        let overlap = |count: usize| old.len().min(new.len() - count);
        let lines_up = |count: &usize| new[*count..].iter().zip(old).all(|(new, old)| new == old);
        let mut counts = (0..new.len()).filter(|count| overlap(*count) > 0).filter(lines_up);
        let certain =
            |count| NewItems { places: (0..count).collect(), lines_up: true, may_lack_some: false };
        if self.length == 0 {
            // A list that is written anew holds old items. One that is consumed holds none.
            return certain(counts.find(|count| overlap(*count) > 1).unwrap_or(new.len()));
        }
        if self.length == 1 && snapshot.length == 1 {
            return certain(usize::from(old != new || was_written));
        }
        let growth = snapshot.length.saturating_sub(self.length) as usize;
        match counts.clone().find(|count| *count >= growth).or(counts.clone().next()) {
            Some(0) if was_written && snapshot.length == self.length => {
                certain(counts.find(|count| (1..=overlap(*count)).contains(count)).unwrap_or(0))
            }
            Some(count) => certain(count),
            None => self.new_items_after_edit(snapshot),
        }
    }

    /// For a list that does not line up. Either items were removed or replaced, or it was overrun.
    fn new_items_after_edit(&self, snapshot: &ListSnapshot) -> NewItems {
        let new = &snapshot.digests;
        let times = |all: &[u64], digest: &u64| all.iter().filter(|one| *one == digest).count();
        let is_known = |digest: &u64| self.digests.contains(digest);
        // Items that repeat are no sign that the old ones are still there.
        let has_repeats = snapshot.length >= self.length
            && self.digests.iter().any(|digest| times(new, digest) > times(&self.digests, digest));
        let Some(last_known) = new.iter().rposition(is_known).filter(|_| !has_repeats) else {
            let places = Vec::from_iter(0..new.len());
            return NewItems { may_lack_some: !places.is_empty(), lines_up: false, places };
        };
        // Past the items that it remembers, an unknown one is most likely old.
        let remembers_all = self.length <= self.digests.len() as u64;
        let end = if remembers_all { new.len() } else { last_known };
        let places = (0..end).filter(|place| !is_known(&new[*place])).collect();
        NewItems { places, lines_up: false, may_lack_some: false }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A letter is an item, and the newest is first.
    fn snapshot(list: &str) -> ListSnapshot {
        ListSnapshot::of(list.bytes().map(|letter| vec![letter]).collect(), list.len() as u64)
    }

    #[test]
    fn new_items_are_found_by_lining_up_the_list() {
        for (case, earlier, list, was_written, count, may_lack_some) in [
            ("unchanged", &["cba"][..], "cba", false, 0, false),
            ("a hint that came late", &["cba"], "cba", true, 0, false),
            ("growing", &["ba"], "dcba", true, 2, false),
            ("full", &["cba"], "edc", true, 2, false),
            ("trimmed after the push", &["dcba"], "dcb", false, 0, false),
            ("overrun", &["cba"], "fed", true, 3, true),
            ("its first items", &[""], "ba", true, 2, false),
            ("the same item again, growing", &["aa"], "aaa", false, 1, false),
            ("the same item again, full", &["aaa"], "aaa", true, 1, false),
            ("two that take turns", &["baba"], "baba", true, 2, false),
            ("repeating, and not written", &["aaa"], "aaa", false, 0, false),
            ("a list of one", &["a"], "b", true, 1, false),
            ("the newest was taken", &["cba"], "ba", true, 0, false),
            ("two were taken, and one added", &["dcba"], "eca", true, 1, false),
            ("emptied", &["cba"], "", true, 0, false),
            ("written anew", &["cba", ""], "dcb", true, 1, false),
            ("consumed", &["a", ""], "a", true, 1, false),
        ] {
            let moved = |bookmark: Bookmark, list: &&str| bookmark.moved_to(&snapshot(list));
            let bookmark = earlier.iter().fold(Bookmark::default(), moved);
            let new_items = bookmark.new_items_in(&snapshot(list), was_written);
            assert_eq!(new_items.places, Vec::from_iter(0..count), "{case}");
            assert_eq!(new_items.may_lack_some, may_lack_some, "{case}");
        }
    }

    #[test]
    fn in_an_edited_list_only_unknown_items_are_new() {
        for (case, earlier, list, new) in [
            ("one was removed, and pushed anew", "dcba", "Cdba", "C"),
            ("the newest was replaced", "dcba", "Dcba", "D"),
            ("one in the middle was replaced", "dcba", "dcBa", "B"),
            ("the oldest was replaced", "dcba", "dcbA", "A"),
            ("replaced, and one added", "dcba", "edCba", "eC"),
            ("overrun by items that repeat", "cba", "axa", "axa"),
        ] {
            let new_items = Bookmark::default()
                .moved_to(&snapshot(earlier))
                .new_items_in(&snapshot(list), true);
            let letters = new_items.places.iter().map(|place| &list[*place..=*place]);
            assert_eq!(String::from_iter(letters), new, "{case}");
        }
    }

    #[test]
    fn each_distinct_item_is_new_once_or_its_loss_is_told() {
        let mut random = fastrand::Rng::with_seed(24);
        for cap in [2, 10, 50] {
            let mut bookmark = Bookmark::default().moved_to(&ListSnapshot::of(vec![vec![0; 4]], 1));
            let mut total = 1_u32;
            for _ in 0..200 {
                let pushed = random.u32(0..cap + 3);
                total += pushed;
                let kept = (0..total).rev().take(cap as usize);
                let items = Vec::from_iter(kept.map(|n| n.to_le_bytes().to_vec()));
                let snapshot = ListSnapshot::of(items, total.min(cap).into());
                let new_items = bookmark.new_items_in(&snapshot, random.bool());
                assert_eq!(new_items.places, Vec::from_iter(0..pushed.min(cap) as usize));
                assert_eq!(new_items.may_lack_some, pushed >= cap);
                bookmark = bookmark.moved_to(&snapshot);
            }
        }
    }
}
