//! Release and acquire patterns: fences, and the strong accesses that pair with them.

use rustc_hash::FxHashMap;

use super::{Clock, Sightings, only};
use crate::ir::{CopyOp, Fence, Kind, Order, Scope};
use crate::link::Program;
use crate::run::{Mask, Probe, WARP, ones};
use crate::sanitize::history::{Action, Engine, Manner, Time};
use crate::sanitize::{Location, Sanitizer};

/// One GPU is the whole system here.
const SCOPES: [Scope; 3] = [Scope::Block, Scope::Cluster, Scope::Gpu];
/// About what a release adds to the clocks that exist already.
const BYTES_OF_A_FLAG: usize = 512;

/// What has been released through each location, to one set of threads.
#[derive(Default)]
pub(in crate::sanitize) struct Flags(FxHashMap<Location, Clock>);

/// By thread and scope. Empty until a thread of the block needs it.
#[derive(Default)]
pub(in crate::sanitize) struct Fences {
    /// What the thread had learnt at its latest release fence, and the time of that.
    released: Vec<[(Clock, Time); SCOPES.len()]>,
    /// What its strong reads have seen, which an acquire fence makes known.
    observed: Vec<[Clock; SCOPES.len()]>,
    pub(in crate::sanitize) seen: Sightings,
    /// The release fences of the whole block and of each warp, by scope.
    of_block: [Lent; SCOPES.len()],
    of_warps: Vec<[Lent; SCOPES.len()]>,
}

/// Fences that also serve the threads which meet their makers afterwards. PTX does not promise that,
/// but `__threadfence(); __syncthreads();` and then one thread's atomic is how most kernels publish.
#[derive(Clone, Default)]
struct Lent {
    /// Those that were followed by a meeting before the latest was made.
    met: Clock,
    all: Clock,
    latest: Time,
}

impl Lent {
    /// `floor` is the time of the latest meeting.
    fn add(&mut self, clock: &Clock, floor: Time, now: Time) {
        self.met = self.usable(floor).clone();
        self.all.join(clock);
        self.latest = now;
    }

    fn usable(&self, floor: Time) -> &Clock {
        if self.latest <= floor { &self.all } else { &self.met }
    }
}

pub(super) fn releases(order: Order) -> bool {
    matches!(order, Order::Release | Order::AcquireRelease | Order::SequentiallyConsistent)
}

pub(super) fn acquires(order: Order) -> bool {
    matches!(order, Order::Acquire | Order::AcquireRelease | Order::SequentiallyConsistent)
}

/// If it cannot, no release needs to be kept. An atomic whose result is unused tells nothing.
pub(in crate::sanitize) fn can_acquire(program: &Program) -> bool {
    program.routines.iter().flat_map(|routine| &routine.code.ops).any(|op| match op.kind {
        Kind::Fence(Fence::Memory(..)) => true,
        Kind::Fence(Fence::Restricted(order)) => acquires(order),
        Kind::Load(access) | Kind::Atomic(access, _) => {
            acquires(access.order) && !op.results.is_empty()
        }
        Kind::Copy(CopyOp::Exchange(_)) => true,
        _ => false,
    })
}

impl Flags {
    pub(in crate::sanitize) fn bytes(&self) -> usize {
        self.0.len() * BYTES_OF_A_FLAG
    }
}

impl Sanitizer {
    /// Notes that a thread has seen a release, and has yet to acquire it.
    pub(super) fn observe(&mut self, probe: &Probe, thread: usize, scope: Scope, clock: &Clock) {
        // It counts as a load even if an atomic made it, so that a shuffle passes it on.
        let load = self.stamp(probe, Manner::weak(Action::Load, Engine::Thread)).by(thread);
        let Fences { observed, seen, .. } = &mut self.block.fences;
        observed.resize(observed.len().max(thread + 1), Default::default());
        observed[thread][scope as usize].join(clock);
        seen.add(load, clock, &self.block.order);
    }

    pub(in crate::sanitize) fn fence(&mut self, order: Order, scope: Scope, threads: &Mask) {
        let scopes = 0..SCOPES.len().min(scope as usize + 1);
        let (known, fences) = (&mut self.block.order, &mut self.block.fences);
        let observers = fences.observed.len();
        for thread in threads.lanes().take_while(|&thread| acquires(order) && thread < observers) {
            for clock in fences.observed[thread][scopes.clone()].iter_mut() {
                if !clock.is_empty() {
                    known.acquire(&one(thread), &std::mem::take(clock));
                }
            }
        }
        if !releases(order) {
            return;
        }
        let now = self.history.now;
        let lends = |to: &mut [Lent], threads: &Mask, floor| {
            let clock = known.release(threads, now);
            to[scopes.clone()].iter_mut().for_each(|lent| lent.add(&clock, floor, now));
        };
        lends(&mut fences.of_block, threads, known.floor);
        for (warp, &lanes) in threads.0.iter().enumerate().filter(|&(_, &lanes)| lanes != 0) {
            let needed = fences.released.len().max((warp + 1) * WARP);
            fences.released.resize(needed, Default::default());
            fences.of_warps.resize(needed / WARP, Default::default());
            lends(&mut fences.of_warps[warp], &only(warp, lanes), known.warps[warp].floor);
            let common = known.is_alike(warp).then(|| known.learnt(&only(warp, lanes)));
            for thread in ones(lanes).map(|lane| warp * WARP + lane) {
                let learnt = common.clone().unwrap_or_else(|| known.learnt(&one(thread)));
                fences.released[thread][scopes.clone()].fill((learnt, now));
            }
        }
    }

    /// What a relaxed write passes on, thanks to an earlier fence of at least this scope.
    pub(super) fn fenced(&mut self, thread: usize, scope: Scope) -> Clock {
        let (known, fences) = (&self.block.order, &mut self.block.fences);
        let lent = |lent: &[Lent], floor| match self.is_strict {
            true => Clock::default(),
            false => lent[scope as usize].usable(floor).clone(),
        };
        let mut all = lent(&fences.of_block, known.floor);
        if let Some(released) = fences.released.get_mut(thread) {
            let (clock, time) = &mut released[scope as usize];
            if *time > 0 {
                clock.join(&known.position(Engine::Thread, &one(thread), std::mem::take(time)));
            }
            all.join(clock);
            all.join(&lent(&fences.of_warps[thread / WARP], known.warps[thread / WARP].floor));
        }
        all
    }

    /// The flags of the threads that a scope adds, if it adds any that can reach the location.
    fn flags(&mut self, scope: Scope, location: Location) -> Option<&mut Flags> {
        match scope {
            Scope::Block => Some(&mut self.block.flags),
            Scope::Cluster => (self.cluster_blocks > 1).then_some(&mut self.cluster.flags),
            Scope::Gpu | Scope::System => location.rank().is_none().then_some(&mut self.flags),
        }
    }

    /// Whether strong accesses with this order could pass anything on.
    pub(in crate::sanitize) fn may_synchronise(&self, order: Order) -> bool {
        let flags = [&self.block.flags, &self.cluster.flags, &self.flags];
        self.can_acquire
            && (releases(order)
                || !self.block.fences.released.is_empty()
                || flags.iter().any(|flags| !flags.0.is_empty()))
    }

    pub(in crate::sanitize) fn strong_read(
        &mut self,
        probe: &Probe,
        thread: usize,
        location: Location,
        (order, own_scope): (Order, Scope),
    ) {
        for scope in SCOPES {
            let flags = self.flags(scope, location);
            match flags.and_then(|flags| flags.0.get(&location).cloned()) {
                Some(clock) if acquires(order) && scope <= own_scope => {
                    self.block.order.acquire(&one(thread), &clock);
                }
                Some(clock) => self.observe(probe, thread, scope, &clock),
                None => {}
            }
        }
    }

    pub(in crate::sanitize) fn strong_write(
        &mut self,
        thread: usize,
        location: Location,
        (order, own_scope): (Order, Scope),
    ) {
        let now = self.history.now;
        let released = releases(order).then(|| self.block.order.release(&one(thread), now));
        for scope in SCOPES {
            let clock = released.clone().filter(|_| scope <= own_scope);
            let clock = clock.unwrap_or_else(|| self.fenced(thread, scope));
            if let Some(flags) = self.flags(scope, location).filter(|_| !clock.is_empty()) {
                flags.0.entry(location).or_default().join(&clock);
                if scope == Scope::Gpu {
                    self.latest_release = now;
                }
            }
        }
    }
}

pub(in crate::sanitize) fn one(thread: usize) -> Mask {
    only(thread / WARP, 1 << (thread % WARP))
}
