//! Who did what, where and when, in eight bytes for each access.

use rustc_hash::FxHashMap;

use super::order::Agent;
use crate::ir::Scope;
use crate::run::WARP;

/// Counts the steps of the whole launch that touch memory or other threads, from 1.
pub(super) type Time = u64;

const THREAD_BITS: u32 = 10;
const SITE_BITS: u32 = 18;
const TIME_SHIFT: u32 = THREAD_BITS + SITE_BITS;
/// Above the time, so that no comparison of times takes an asynchronous access to be over.
const ASYNC: u64 = 1 << 62;
const STRONG: u64 = 1 << THREAD_BITS;
/// One step adds no more than the room that these leave.
pub(super) const MAX_TIME: Time = (ASYNC >> TIME_SHIFT) - (1 << 20);
pub(super) const MAX_SITES: usize = (1 << (SITE_BITS - 1)) - 16;

/// An action of one thread: its time, its site, and the thread's number in its block. 0 is none.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Stamp(pub(super) u64);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Action {
    /// A load into registers. It does harm only if its value is used.
    Load,
    /// Any other read.
    Read,
    Store,
    /// One whose result is used.
    Atomic,
    CompareAndSwap,
    Reduce,
    Mbarrier,
    Free,
    /// Something that is no access, by the word for it.
    Other(&'static str),
}

/// What makes an access: the thread itself, or something that works beside it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Engine {
    Thread,
    /// Only in clocks: the thread again, as far as its loads go.
    Loads,
    /// `cp.async`.
    Copy,
    /// The read of a bulk copy that completes in a group, and its write.
    BulkSource,
    Bulk,
    Wgmma,
    /// `st.async` and `red.async`.
    AsyncStore,
    /// A bulk copy that completes on an `mbarrier`.
    Transfer,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Manner {
    pub(super) action: Action,
    pub(super) engine: Engine,
    /// `None` for a weak access.
    pub(super) scope: Option<Scope>,
    /// Whether it is a weak load that a compare-and-swap may follow.
    pub(super) may_be_guess: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Site {
    pub(super) routine: usize,
    pub(super) line: u32,
    pub(super) manner: Manner,
}

#[derive(Default)]
pub(super) struct History {
    pub(super) now: Time,
    sites: Vec<Site>,
    numbers: FxHashMap<Site, usize>,
    /// When each turn started, and its block. Blocks are numbered cluster by cluster.
    turns: Vec<(Time, u64)>,
    /// When each transfer was made, and what stands for its `mbarrier` in clocks.
    transfers: Vec<(Time, Agent)>,
}

impl Manner {
    pub(super) const fn weak(action: Action, engine: Engine) -> Self {
        Self { action, engine, scope: None, may_be_guess: false }
    }

    pub(super) fn is_async_proxy(self) -> bool {
        matches!(self.engine, Engine::BulkSource | Engine::Bulk | Engine::Wgmma | Engine::Transfer)
    }
}

impl Stamp {
    /// Below every access from `time` on, and above every earlier one that a thread made itself.
    pub(super) fn at(time: Time) -> Self {
        Self(time << TIME_SHIFT)
    }

    pub(super) fn by(self, thread: usize) -> Self {
        Self(self.0 >> THREAD_BITS << THREAD_BITS | thread as u64)
    }

    pub(super) fn thread(self) -> usize {
        self.0 as usize % (1 << THREAD_BITS)
    }

    pub(super) fn warp(self) -> usize {
        self.thread() / WARP
    }

    pub(super) fn time(self) -> Time {
        (self.0 & !ASYNC) >> TIME_SHIFT
    }

    pub(super) fn site_number(self) -> usize {
        (self.0 as usize % (1 << TIME_SHIFT)) >> (THREAD_BITS + 1)
    }

    pub(super) fn is_async(self) -> bool {
        self.0 & ASYNC != 0
    }

    pub(super) fn is_strong(self) -> bool {
        self.0 & STRONG != 0
    }

    pub(super) fn is_none(self) -> bool {
        self.0 == 0
    }
}

impl History {
    /// For thread 0, now.
    pub(super) fn stamp(&mut self, site: Site) -> Stamp {
        let number = self.numbers.get(&site).copied().unwrap_or_else(|| {
            self.numbers.insert(site, self.sites.len());
            self.sites.push(site);
            self.sites.len() - 1
        });
        let is_async = if site.manner.engine == Engine::Thread { 0 } else { ASYNC };
        let is_strong = if site.manner.scope.is_some() { STRONG } else { 0 };
        Stamp(Stamp::at(self.now).0 | (number as u64) << (THREAD_BITS + 1) | is_async | is_strong)
    }

    pub(super) fn site(&self, stamp: Stamp) -> &Site {
        &self.sites[stamp.site_number()]
    }

    pub(super) fn manner(&self, stamp: Stamp) -> Manner {
        self.site(stamp).manner
    }

    pub(super) fn sites(&self) -> usize {
        self.sites.len()
    }

    pub(super) fn start_turn(&mut self, block: u64) {
        self.now += 1;
        self.turns.push((self.now, block));
    }

    pub(super) fn turn_start(&self) -> Time {
        self.turns.last().map_or(0, |turn| turn.0)
    }

    pub(super) fn block(&self, stamp: Stamp) -> u64 {
        latest(&self.turns, stamp.time())
    }

    pub(super) fn start_transfer(&mut self, mbarrier: Agent) {
        self.now += 1;
        self.transfers.push((self.now, mbarrier));
    }

    pub(super) fn agent(&self, stamp: Stamp) -> Agent {
        match if stamp.is_async() { self.manner(stamp).engine } else { Engine::Thread } {
            Engine::Transfer => latest(&self.transfers, stamp.time()),
            engine => Agent::new(self.block(stamp), engine, stamp.thread()),
        }
    }

    /// For a second run, whose stamps then equal the first's.
    pub(super) fn rewound(self) -> Self {
        Self { sites: self.sites, numbers: self.numbers, ..Self::default() }
    }

    pub(super) fn bytes(&self) -> usize {
        size_of_val(&self.turns[..]) + size_of_val(&self.transfers[..])
    }
}

fn latest<T: Copy>(events: &[(Time, T)], time: Time) -> T {
    match events {
        [.., last] if last.0 <= time => last.1,
        _ => events[events.partition_point(|event| event.0 <= time) - 1].1,
    }
}
