//! Collects hazards, one for each pair of lines.

use rustc_hash::{FxHashMap, FxHashSet};

use super::history::{Action, History, Stamp};
use super::location::Home;
use super::races::Conflict;
use super::values::Cause;
use super::{HazardKind, Location, Sanitizer};
use crate::run::Probe;

/// Of one pair of lines, the second run looks at so many races, and at ever fewer of the rest.
const FORESEEN_IN_FULL: u64 = 1 << 16;

/// The kind, and each routine and line, the lower first.
type Key = (HazardKind, [(usize, u32); 2]);

pub(super) enum Subject {
    Memory(Location),
    /// In words, with any offset.
    Named(String, Option<i64>),
}

pub(super) struct Finding {
    pub(super) kind: HazardKind,
    /// None for a hazard that takes only one action.
    pub(super) first: Stamp,
    pub(super) second: Stamp,
    /// For a race with a load, a use of the loaded value.
    pub(super) used: Stamp,
    pub(super) subject: Subject,
    /// For a race it follows from the two accesses.
    pub(super) missing: Option<&'static str>,
    pub(super) count: u64,
    /// A race with a load is not, until the loaded value is used.
    pub(super) is_confirmed: bool,
    /// So that an access counts once, however many bytes and threads it races with.
    latest: Stamp,
    has_earlier_load: bool,
}

#[derive(Default)]
pub(super) struct Findings {
    pub(super) all: Vec<Finding>,
    places: FxHashMap<Key, usize>,
    /// A value has one cause. These pairs of races met in one, which kept the first.
    merged: FxHashSet<[usize; 2]>,
}

impl Finding {
    pub(super) fn new(
        kind: HazardKind,
        [first, second]: [Stamp; 2],
        subject: Subject,
        missing: &'static str,
    ) -> Self {
        Self {
            kind,
            first,
            second,
            used: Stamp::default(),
            subject,
            missing: Some(missing),
            count: 0,
            is_confirmed: true,
            latest: Stamp::default(),
            has_earlier_load: false,
        }
    }
}

impl Findings {
    fn place(
        &mut self,
        kind: HazardKind,
        stamps: [Stamp; 2],
        history: &History,
        new: impl FnOnce() -> Finding,
    ) -> usize {
        let mut lines = stamps.map(|stamp| match stamp.is_none() {
            true => (0, 0),
            false => (history.site(stamp).routine, history.site(stamp).line),
        });
        lines.sort_unstable();
        *self.places.entry((kind, lines)).or_insert_with(|| {
            self.all.push(new());
            self.all.len() - 1
        })
    }

    fn count(&mut self, place: usize, stamp: Stamp) -> &mut Finding {
        let finding = &mut self.all[place];
        finding.count += u64::from(std::mem::replace(&mut finding.latest, stamp) != stamp);
        finding
    }

    fn race(&mut self, stamps: [Stamp; 2], at: Location, history: &History) -> usize {
        let kind = if stamps[0].is_async() { HazardKind::Async } else { HazardKind::Race };
        let new = || Finding {
            missing: None,
            is_confirmed: false,
            ..Finding::new(kind, stamps, Subject::Memory(at), "")
        };
        self.place(kind, stamps, history, new)
    }

    /// Makes this case the example, unless the race has one that matters already. One within a warp
    /// gives way to one between warps, which a warp's barrier would not mend.
    fn confirm(&mut self, stamps: [Stamp; 2], at: Location, used: Stamp, history: &History) {
        let apart =
            |[a, b]: [Stamp; 2]| history.block(a) != history.block(b) || a.warp() != b.warp();
        let place = self.race(stamps, at, history);
        let finding = &mut self.all[place];
        let was_confirmed = std::mem::replace(&mut finding.is_confirmed, true);
        if !was_confirmed || !apart([finding.first, finding.second]) && apart(stamps) {
            ([finding.first, finding.second], finding.subject) = (stamps, Subject::Memory(at));
            finding.used = used;
        }
    }

    /// The cause of a value that two causes have a part in. A race explains more.
    pub(super) fn merge(&mut self, causes: [Cause; 2], history: &History) -> Cause {
        let sites = causes.map(|cause| [cause.read, cause.write].map(Stamp::site_number));
        match causes.map(|cause| cause.is_race()) {
            [false, true] => return causes[1],
            [true, true] if sites[0] != sites[1] => {
                let places = causes.map(|cause| self.race(cause.in_order(), cause.at, history));
                self.merged.insert(places);
            }
            _ => {}
        }
        causes[0]
    }

    /// Confirms the races that met a confirmed one in some value.
    pub(super) fn close(&mut self) {
        let is_next = |all: &[Finding], [kept, lost]: [usize; 2]| {
            (all[kept].is_confirmed && !all[lost].is_confirmed).then_some(lost)
        };
        while let Some(lost) = self.merged.iter().find_map(|&pair| is_next(&self.all, pair)) {
            self.all[lost].is_confirmed = true;
        }
    }

    /// Whether a store came after a load that it races with, whose value may have been used, or
    /// may have been reported as uninitialised.
    pub(super) fn has_undecided_loads(&self) -> bool {
        let may_mislead = self.all.iter().any(|it| it.kind == HazardKind::Uninitialised);
        self.all.iter().any(|it| it.has_earlier_load && (may_mislead || !it.is_confirmed))
    }
}

impl Sanitizer {
    pub(super) fn report(
        &mut self,
        kind: HazardKind,
        stamps: [Stamp; 2],
        missing: &'static str,
        subject: impl FnOnce() -> Subject,
    ) {
        let new = || Finding::new(kind, stamps, subject(), missing);
        let place = self.findings.place(kind, stamps, &self.history, new);
        self.findings.count(place, stamps[1]);
    }

    /// Takes the conflicts of a step. It leaves those that should taint the values just loaded.
    pub(super) fn settle_conflicts(&mut self) {
        let mut conflicts = std::mem::take(&mut self.conflicts);
        conflicts.retain(|&conflict| {
            let Conflict { earlier, later, at, .. } = conflict;
            let place = self.findings.race([earlier, later], at, &self.history);
            let finding = self.findings.count(place, later);
            let is_load =
                |stamp| !self.is_strict && self.history.manner(stamp).action == Action::Load;
            if is_load(later) {
                return true;
            } else if !is_load(earlier) {
                self.findings.confirm([earlier, later], at, Stamp::default(), &self.history);
            } else if !self.foresight.is_complete {
                finding.has_earlier_load = true;
                if finding.count.is_multiple_of((finding.count / FORESEEN_IN_FULL + 1).pow(2) | 1) {
                    self.foresee(conflict);
                }
            }
            false
        });
        self.conflicts = conflicts;
    }

    /// Reports that a thread makes this use of a value that cannot be trusted.
    pub(super) fn report_use(
        &mut self,
        probe: &Probe,
        thread: usize,
        cause: Cause,
        how: &'static str,
    ) {
        let used = self.note(probe, how).by(thread);
        if cause.is_race() {
            return self.findings.confirm(cause.in_order(), cause.at, used, &self.history);
        }
        let (kind, missing) = match cause.at.home() {
            Home::AbsentLane => (HazardKind::Divergence, "the lane that the shuffle reads"),
            _ => (
                HazardKind::Uninitialised,
                "a write before the read, even if this is a struct's padding",
            ),
        };
        self.report(kind, [cause.read, used], missing, || Subject::Memory(cause.at));
    }
}
