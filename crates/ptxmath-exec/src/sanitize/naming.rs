//! Puts findings in the kernel's own terms.

use super::findings::{Finding, Subject};
use super::history::{Action, Engine, Manner, Stamp};
use super::location::Home;
use super::races::distance;
use super::{Event, Hazard, Location, Sanitizer};
use crate::ir::Scope;
use crate::memory::Regions;
use crate::run::coordinates;

impl Sanitizer {
    pub(super) fn hazards(mut self, regions: &Regions) -> Vec<Hazard> {
        self.findings.close();
        let hazard = |finding: &Finding| {
            let (subject, argument, offset) = match &finding.subject {
                Subject::Memory(at) => self.describe(*at, regions),
                Subject::Named(name, offset) => (name.clone(), None, *offset),
            };
            let missing = finding.missing.map(str::to_owned);
            Hazard {
                kind: finding.kind,
                subject,
                argument,
                offset,
                first: (!finding.first.is_none()).then(|| self.event(finding.first)),
                second: self.event(finding.second),
                reaches: (!finding.used.is_none()).then(|| self.event(finding.used)),
                missing: missing.unwrap_or_else(|| self.missing([finding.first, finding.second])),
                count: finding.count.max(1),
            }
        };
        self.findings.all.iter().filter(|finding| finding.is_confirmed).map(hazard).collect()
    }

    fn event(&self, stamp: Stamp) -> Event {
        let (site, number) = (self.history.site(stamp), self.history.block(stamp));
        let (size, blocks) = (self.launch.cluster.unwrap_or([1; 3]), self.cluster_blocks as u64);
        let clusters = [0, 1, 2].map(|axis| self.launch.grid[axis] / size[axis]);
        let (cluster, own) =
            (coordinates(number / blocks, clusters), coordinates(number % blocks, size));
        let routine = &self.program.routines[site.routine];
        let [origin, inlined_at] = self.program.source().origins(routine.index, site.line);
        Event {
            action: action(site.manner),
            block: [0, 1, 2].map(|axis| cluster[axis] * size[axis] + own[axis]),
            thread: coordinates(stamp.thread() as u64, self.launch.block),
            function: routine.name.clone(),
            line: site.line,
            origin,
            inlined_at,
        }
    }

    /// Its name, the parameter that points to it, and its offset.
    fn describe(&self, at: Location, regions: &Regions) -> (String, Option<usize>, Option<i64>) {
        let names = |routine: usize| &self.program.routines[routine].code.names;
        let (name, offset) = match at.home() {
            Home::Shared => match self.shared_variables.holding(at.offset()) {
                Some(variable) => (variable.name.clone(), Some(at.offset() - variable.start)),
                None => ("shared memory".to_owned(), Some(at.offset())),
            },
            Home::Stack => ("local memory".to_owned(), Some(at.offset())),
            Home::Allocas => ("the memory from alloca".to_owned(), Some(at.offset())),
            Home::Frame(routine, offset) => {
                let mut locals = names(routine).locals.iter();
                match locals.find(|(slot, _)| offset.wrapping_sub(slot.offset) < slot.bytes) {
                    Some((slot, name)) => {
                        (format!("local `{name}`"), Some((offset - slot.offset) as usize))
                    }
                    None => ("a parameter or result of a call".to_owned(), None),
                }
            }
            Home::Register(routine, reg) => match names(routine).registers.get(&reg) {
                Some(name) => (format!("register `{name}`"), None),
                None => ("the carry flag".to_owned(), None),
            },
            Home::AbsentLane => ("the result of a shuffle".to_owned(), None),
            Home::Region(index) => match self.argument(index, at.offset(), regions) {
                Some((argument, offset)) => {
                    let name = &self.program.entry().signature.parameters[argument].name;
                    return (
                        format!("argument {argument} (`{name}`)"),
                        Some(argument),
                        Some(offset),
                    );
                }
                None => (regions.name(index), Some(at.offset())),
            },
        };
        (name, None, offset.map(|offset| offset as i64))
    }

    /// The parameter with the nearest pointer into a region, best one below, and the offset from it.
    fn argument(&self, region: usize, offset: usize, regions: &Regions) -> Option<(usize, i64)> {
        let (region, bytes) = (&regions[region], regions[regions.parameters].bytes());
        let parameters = self.program.entry().signature.parameters.iter().enumerate();
        let pointers = parameters.flat_map(|(index, parameter)| {
            let words = bytes[parameter.offset as usize..][..parameter.bytes()].as_chunks().0;
            words
                .iter()
                .map(move |&word| (index, u64::from_le_bytes(word).wrapping_sub(region.start)))
        });
        (pointers.filter(|&(_, start)| start < region.len as u64))
            .map(|(index, start)| (index, offset as i64 - start as i64))
            .min_by_key(|&(_, offset)| (offset < 0, offset.abs()))
    }

    /// What would order two accesses.
    fn missing(&self, stamps: [Stamp; 2]) -> String {
        let [first, second] = stamps.map(|stamp| self.history.manner(stamp));
        let blocks = stamps.map(|stamp| self.history.block(stamp));
        let apart = distance(blocks, self.cluster_blocks as u64);
        let is_same_warp = stamps[0].warp() == stamps[1].warp();
        let between = match apart {
            Scope::Block if is_same_warp => "`bar.warp.sync` (`__syncwarp`) or a barrier",
            Scope::Block => {
                "a barrier (`__syncthreads`, `tl.debug_barrier`), or an `mbarrier` that both threads use"
            }
            Scope::Cluster => {
                "`barrier.cluster` (`cluster.sync`), or an `mbarrier` that both threads use"
            }
            Scope::Gpu | Scope::System => {
                "a release by the first block and an acquire by the second, at `.gpu` scope \
                 (a flag with `__threadfence` on both sides), or another launch"
            }
        };
        let wait = match first.engine {
            Engine::Thread if first.scope.is_some() && second.scope.is_some() => {
                let scope = if apart == Scope::Cluster { ".cluster" } else { ".gpu" };
                return format!("a scope of at least `{scope}` on both accesses");
            }
            Engine::Thread | Engine::Loads => return between.to_owned(),
            Engine::Copy => "`cp.async.wait_group` for the copy's group",
            Engine::BulkSource => "`cp.async.bulk.wait_group.read` for the copy's group",
            Engine::Bulk => "`cp.async.bulk.wait_group` for the copy's group",
            Engine::Wgmma => "`wgmma.wait_group` for the multiply's group",
            Engine::AsyncStore | Engine::Transfer => {
                return "a wait for the phase of the `mbarrier` in which the copy completes"
                    .to_owned();
            }
        };
        let is_same_thread = apart == Scope::Block && stamps[0].thread() == stamps[1].thread();
        if is_same_thread { wait.to_owned() } else { format!("{wait}, and after it {between}") }
    }
}

fn action(Manner { action, engine, .. }: Manner) -> &'static str {
    let [read, write, reduction] = match engine {
        Engine::Thread | Engine::Loads => ["read", "write", "atomic"],
        Engine::Copy => ["cp.async read", "cp.async write", ""],
        Engine::BulkSource | Engine::Bulk | Engine::Transfer => {
            ["bulk copy read", "bulk copy write", "bulk reduction"]
        }
        Engine::Wgmma => ["wgmma read", "wgmma write", ""],
        Engine::AsyncStore => ["", "st.async write", "red.async"],
    };
    match action {
        Action::Load | Action::Read => read,
        Action::Store => write,
        Action::Atomic | Action::CompareAndSwap | Action::Reduce => reduction,
        Action::Mbarrier => "mbarrier operation",
        Action::Free => "free",
        Action::Other(word) => word,
    }
}
