//! What the sanitizer keeps for a launch, for each resident cluster and for each of its blocks.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::divergence::Waits;
use super::findings::Findings;
use super::history::{Action, Engine, History, MAX_SITES, MAX_TIME, Manner, Site, Stamp, Time};
use super::lifetimes::{Freed, Visits};
use super::multiplies::InFlight;
use super::order::{Barriers, ClusterBarriers, Depth, Fences, Flags, Groups, Order, can_acquire};
use super::races::{Conflict, Foresight, Guesses, Shadow};
use super::values::{Bytes, Cause, Columns, Detour, Exchanges, Locals, SharedVariables};
use super::{Located, Touch};
use crate::address::SHARED_START;
use crate::ir::Mark;
use crate::link::Program;
use crate::run::{Probe, WARP};
use crate::{Control, FaultKind, Launch};

pub(crate) struct Sanitizer {
    pub(super) program: Arc<Program>,
    pub(super) launch: Launch,
    pub(super) cluster_blocks: usize,
    /// The threads of a block, rounded up to whole warps.
    pub(super) lanes: usize,
    pub(super) shared_variables: SharedVariables,
    pub(super) is_strict: bool,
    pub(super) can_acquire: bool,
    pub(super) guesses: Guesses,
    limit: u64,

    pub(super) history: History,
    pub(super) findings: Findings,
    pub(super) foresight: Foresight,
    pub(super) global: Shadow,
    pub(super) flags: Flags,
    /// Of the latest release to the whole GPU.
    pub(super) latest_release: Time,
    pub(super) freed: Freed,

    /// The running block, which is taken out of its cluster meanwhile.
    pub(super) block: Box<BlockState>,
    pub(super) rank: usize,
    pub(super) cluster: Box<ClusterState>,
    /// The clusters that are suspended.
    pub(super) parked: FxHashMap<u64, Box<ClusterState>>,
    parked_bytes: usize,

    /// These are of the step at hand.
    pub(super) located: Located,
    pub(super) conflicts: Vec<Conflict>,
    pub(super) handovers: Vec<Conflict>,
    pub(super) touches: Vec<Touch>,
    /// Threads, with the tainted bits of an op's results.
    pub(super) computed: Vec<(usize, [u64; 2], Cause)>,
    /// By thread.
    pub(super) causes: Vec<Cause>,
}

#[derive(Default)]
pub(super) struct ClusterState {
    pub(super) index: u64,
    pub(super) started: Time,
    /// Of the shared memory of all its blocks. It is not cleared for the next cluster.
    pub(super) shadow: Shadow,
    /// By rank.
    pub(super) shared: Vec<Bytes>,
    pub(super) visits: Vec<Visits>,
    pub(super) flags: Flags,
    pub(super) barriers: ClusterBarriers,
    pub(super) running_blocks: usize,
    #[expect(clippy::vec_box, reason = "each is swapped out for its turns")]
    blocks: Vec<Box<BlockState>>,
}

#[derive(Default)]
pub(super) struct BlockState {
    pub(super) order: Order,
    pub(super) barriers: Barriers,
    pub(super) fences: Fences,
    pub(super) flags: Flags,
    /// By queue.
    pub(super) groups: [Groups; 4],
    /// When each thread last made a `fence.proxy.async`.
    pub(super) proxy_fences: Vec<Time>,
    /// By routine, and then by depth of recursion.
    pub(super) frames: Vec<Vec<Columns>>,
    pub(super) locals: Locals,
    pub(super) exchanges: Exchanges,
    pub(super) detours: Vec<Detour>,
    pub(super) waits: Waits,
    pub(super) in_flight: InFlight,
    /// A mark that describes the next op.
    pub(super) mark: Option<Mark>,
}

impl ClusterState {
    fn bytes(&self) -> usize {
        let blocks: usize = self.blocks.iter().map(|block| block.bytes()).sum();
        let shared: usize = self.shared.iter().map(Bytes::bytes).sum();
        self.shadow.bytes() + self.flags.bytes() + shared + blocks
    }
}

impl BlockState {
    fn bytes(&self) -> usize {
        let frames: usize = self.frames.iter().flatten().map(Columns::bytes).sum();
        self.flags.bytes() + self.locals.bytes() + frames
    }
}

impl Sanitizer {
    pub(super) fn new(program: Arc<Program>, launch: Launch, control: &Control) -> Self {
        let count = |size: [u32; 3]| size.iter().product::<u32>() as usize;
        Self {
            shared_variables: SharedVariables::new(&program, launch),
            can_acquire: can_acquire(&program),
            guesses: Guesses::new(&program),
            program,
            launch,
            cluster_blocks: launch.cluster.map_or(1, count),
            lanes: count(launch.block).next_multiple_of(WARP),
            is_strict: control.is_strict,
            limit: control.sanitizer_bytes,
            history: History::default(),
            findings: Findings::default(),
            foresight: Foresight::default(),
            global: Shadow::default(),
            flags: Flags::default(),
            latest_release: 0,
            freed: Freed::default(),
            block: Box::default(),
            rank: 0,
            cluster: Box::default(),
            parked: FxHashMap::default(),
            parked_bytes: 0,
            located: Located::default(),
            conflicts: Vec::new(),
            handovers: Vec::new(),
            touches: Vec::new(),
            computed: Vec::new(),
            causes: Vec::new(),
        }
    }

    /// For the second run.
    pub(super) fn with_foresight(mut self, control: &Control) -> Self {
        self.foresight.is_complete = true;
        let (history, foresight) = (self.history.rewound(), self.foresight);
        Self { history, foresight, ..Self::new(self.program, self.launch, control) }
    }

    /// A cluster that is neither running nor suspended is new.
    pub(crate) fn start_turn(&mut self, cluster: u64, rank: usize) {
        let is_running = self.cluster.running_blocks > 0;
        if is_running && (self.cluster.index, self.rank) == (cluster, rank) {
            return;
        }
        if let Some(place) = self.cluster.blocks.get_mut(self.rank) {
            std::mem::swap(place, &mut self.block);
        }
        self.history.start_turn(cluster * self.cluster_blocks as u64 + rank as u64);
        if !is_running || self.cluster.index != cluster {
            if is_running {
                self.parked_bytes += self.cluster.bytes();
                self.parked.insert(self.cluster.index, std::mem::take(&mut self.cluster));
            }
            match self.parked.remove(&cluster) {
                Some(parked) => {
                    (self.parked_bytes, self.cluster) = (self.parked_bytes - parked.bytes(), parked)
                }
                None => self.start_cluster(cluster),
            }
        }
        self.rank = rank;
        std::mem::swap(&mut self.cluster.blocks[rank], &mut self.block);
    }

    fn start_cluster(&mut self, index: u64) {
        let (cluster, blocks) = (&mut *self.cluster, self.cluster_blocks);
        let threads = self.launch.block.iter().product::<u32>() as usize;
        let depth = Depth::new(self.launch.grid.into_iter().map(u64::from).product());
        let shared_end =
            SHARED_START + self.program.shared.static_bytes as u32 + self.launch.shared_bytes;
        (cluster.index, cluster.started, cluster.running_blocks) =
            (index, self.history.now, blocks);
        (cluster.flags, cluster.barriers) =
            (Flags::default(), ClusterBarriers::new(blocks, threads));
        cluster.visits = (0..blocks).map(|_| Visits::default()).collect();
        cluster.shared.resize_with(blocks, Bytes::default);
        cluster.shared.iter_mut().for_each(|bytes| bytes.reset(shared_end.div_ceil(4) as usize));
        cluster.blocks.resize_with(blocks, Box::default);
        for (number, block) in (index * blocks as u64..).zip(&mut cluster.blocks) {
            block.order.reset(depth, number, threads);
            (block.barriers, block.fences, block.flags, block.groups) = Default::default();
            (block.in_flight, block.mark, block.detours) = Default::default();
            block.waits.reset();
            block.exchanges.reset(self.lanes);
            block.proxy_fences.resize(self.lanes, 0);
            block.frames.resize_with(self.program.routines.len(), Vec::new);
            block.frames.iter_mut().flatten().for_each(Columns::reset);
            block.locals.reset(self.lanes);
        }
    }

    pub(super) fn stamp(&mut self, probe: &Probe, manner: Manner) -> Stamp {
        self.history.stamp(Site { routine: probe.site.routine, line: probe.op.line, manner })
    }

    /// For something that is no access.
    pub(super) fn note(&mut self, probe: &Probe, word: &'static str) -> Stamp {
        self.stamp(probe, Manner::weak(Action::Other(word), Engine::Thread))
    }

    pub(super) fn check_limits(&self) -> Result<(), FaultKind> {
        let bytes = self.global.bytes()
            + self.history.bytes()
            + self.flags.bytes()
            + self.foresight.bytes()
            + self.parked_bytes
            + self.cluster.bytes()
            + self.block.bytes();
        let text = if bytes as u64 > self.limit {
            format!("it needs more than the limit of {} bytes of host memory", self.limit)
        } else if self.history.now > MAX_TIME {
            format!("it takes more than {MAX_TIME} steps that touch memory or other threads")
        } else if self.history.sites() > MAX_SITES {
            format!("it runs more than {MAX_SITES} lines that touch memory or other threads")
        } else {
            return Ok(());
        };
        Err(FaultKind::SanitizerLimit(text))
    }
}
