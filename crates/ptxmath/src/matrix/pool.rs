//! Threads that outlive a product. Starting them and touching their buffers for the first time
//! takes as long as a tile does.

use std::sync::{Mutex, PoisonError};
use std::thread;

use rayon_core::{Scope, ThreadPool, ThreadPoolBuilder};

/// With the process that made it. A product has it to itself, so a long one holds up no other.
static IDLE: Mutex<Option<(u32, ThreadPool)>> = Mutex::new(None);

/// Runs `work` on this thread and on `count - 1` others, unless the system has none to give.
pub(super) fn on_threads(count: usize, work: &(impl Fn() + Sync)) {
    if count <= 1 {
        return work();
    }
    let (process, idle) =
        (std::process::id(), || IDLE.lock().unwrap_or_else(PoisonError::into_inner));
    let found = idle().take();
    let pool = match found {
        // A child of `fork` has its parent's pool without the threads, and must leave it alone.
        Some((maker, pool)) if maker != process => {
            std::mem::forget(pool);
            None
        }
        found => found.map(|(_, pool)| pool).filter(|pool| pool.current_num_threads() >= count - 1),
    };
    let builder = ThreadPoolBuilder::new().thread_name(|index| format!("ptxmath-{index}"));
    let Some(pool) = pool.or_else(|| builder.num_threads(count - 1).build().ok()) else {
        return work();
    };
    let run = || pool.in_place_scope(|scope| share(scope, count, work));
    match rayon_core::current_thread_index() {
        None => run(),
        // A thread of the caller's own pool would take on more of its jobs while it waited, each
        // deeper in the stack and with the caller's locks held. Joining a plain thread blocks it.
        Some(_) => thread::scope(|scope| {
            if thread::Builder::new().spawn_scoped(scope, run).is_err() {
                work();
            }
        }),
    }
    *idle() = Some((process, pool));
}

/// Each thread wakes half of the rest, so that the last need not wait for all before it.
fn share<'a>(scope: &Scope<'a>, count: usize, work: &'a (impl Fn() + Sync)) {
    if count <= 1 {
        return work();
    }
    scope.spawn(move |scope| share(scope, count / 2, work));
    share(scope, count - count / 2, work);
}
