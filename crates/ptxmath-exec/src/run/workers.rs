//! Host threads that outlive a launch.

use std::sync::{Mutex, PoisonError};
use std::{panic, thread};

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::Job;
use super::cluster::Cluster;
use super::journal::Journal;

const MAX_IDLE_POOLS: usize = 4;
/// Of the journals that an idle pool keeps, since fresh memory is slow to touch.
const MAX_IDLE_JOURNAL_BYTES: usize = 2 << 20;

struct Pool {
    /// A child of `fork` has its parent's pools without their threads, and must leave them alone.
    process: u32,
    threads: ThreadPool,
    journals: Vec<Journal>,
}

/// A launch has a pool to itself, so that a long one cannot hold up another.
static IDLE: Mutex<Vec<Pool>> = Mutex::new(Vec::new());

/// Runs `work` where Rayon's iterators have so many threads. `None` if the system has none to give.
pub(super) fn with_pool<T: Send>(
    count: usize,
    work: impl FnOnce(&mut Vec<Journal>) -> T + Send,
) -> Option<T> {
    let (process, idle) =
        (std::process::id(), || IDLE.lock().unwrap_or_else(PoisonError::into_inner));
    let fits =
        |pool: &mut Pool| pool.process == process && pool.threads.current_num_threads() == count;
    let found = idle().extract_if(.., fits).next();
    let mut pool = found.or_else(|| {
        let builder = ThreadPoolBuilder::new().num_threads(count);
        let threads = builder.thread_name(|index| format!("ptxmath-{index}")).build().ok()?;
        Some(Pool { process, threads, journals: Vec::new() })
    })?;
    let run = || pool.threads.install(|| work(&mut pool.journals));
    let outcome = match rayon::current_thread_index() {
        None => run(),
        // A thread of the caller's own pool would take on more of its jobs while it waited, each
        // deeper in the stack and with the caller's locks held. Joining a plain thread blocks it.
        Some(_) => thread::scope(|scope| {
            let outcome = thread::Builder::new().spawn_scoped(scope, run).ok()?.join();
            Some(outcome.unwrap_or_else(|payload| panic::resume_unwind(payload)))
        })?,
    };
    pool.journals.retain(|journal| journal.capacity() <= MAX_IDLE_JOURNAL_BYTES);
    let mut idle = idle();
    idle.push(pool);
    if let Some(oldest) = idle.len().checked_sub(MAX_IDLE_POOLS + 1)
        && idle[oldest].process == process
    {
        idle.remove(oldest);
    }
    Some(outcome)
}

/// A cluster for each thread of the pool, made by that thread when it first has work.
pub(super) struct Workers<'a> {
    job: &'a Job<'a>,
    clusters: Vec<Mutex<Option<Cluster<'a>>>>,
}

impl<'a> Workers<'a> {
    pub(super) fn new(job: &'a Job<'a>) -> Self {
        Self {
            job,
            clusters: (0..rayon::current_num_threads()).map(|_| Mutex::default()).collect(),
        }
    }

    /// Hands out the tasks in order, until `work` says that one failed. Says whether none did.
    pub(super) fn share<T>(
        &self,
        tasks: impl ExactSizeIterator<Item = T> + Send,
        work: impl Fn(&mut Cluster<'a>, T) -> bool + Sync,
    ) -> bool {
        let workers = tasks.len().min(self.clusters.len());
        let tasks = Mutex::new(Some(tasks));
        (0..workers).into_par_iter().with_max_len(1).for_each(|_| {
            let own = &self.clusters[rayon::current_thread_index().unwrap_or_default()];
            let mut cluster = own.lock().unwrap_or_else(PoisonError::into_inner);
            let next = || tasks.lock().ok()?.as_mut()?.next();
            let run = |task| work(cluster.get_or_insert_with(|| Cluster::new(self.job)), task);
            if !std::iter::from_fn(next).all(run) {
                drop(tasks.lock().map(|mut tasks| tasks.take()));
            }
        });
        tasks.into_inner().is_ok_and(|tasks| tasks.is_some())
    }
}
