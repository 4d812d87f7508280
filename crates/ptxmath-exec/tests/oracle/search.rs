//! Runs a check on many seeds, on every core, and keeps what fails.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Mutex;
use std::{env, fs, thread};

/// `usual`, unless `PTXMATH_SEEDS` has a range or a number.
pub(crate) fn seeds(usual: Range<usize>) -> Range<usize> {
    let Ok(text) = env::var("PTXMATH_SEEDS") else { return usual };
    let number = |text: &str| text.trim().parse().expect("PTXMATH_SEEDS is like 7 or 100..200");
    let seeds = match text.split_once("..") {
        Some((start, end)) => number(start)..number(end),
        None => number(&text)..number(&text) + 1,
    };
    assert!(!seeds.is_empty(), "PTXMATH_SEEDS names no seed");
    seeds
}

/// The results, in the order of the items.
pub(crate) fn on_all_cores<I: Send, R: Send>(
    items: impl Iterator<Item = I> + Send,
    work: impl Fn(I) -> R + Sync,
) -> Vec<R> {
    let (items, results) = (Mutex::new(items.enumerate()), Mutex::new(Vec::new()));
    let next = || items.lock().unwrap().next();
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| {
                while let Some((index, item)) = next() {
                    let result = work(item);
                    results.lock().unwrap().push((index, result));
                }
            });
        }
    });
    let mut results = results.into_inner().unwrap();
    results.sort_by_key(|result| result.0);
    results.into_iter().map(|result| result.1).collect()
}

/// A panic becomes an error, so that it is reported with its seed.
pub(crate) fn catching<T, E: ToString>(work: impl FnOnce() -> Result<T, E>) -> Result<T, String> {
    let result = catch_unwind(AssertUnwindSafe(work)).map_err(|_| "it panics")?;
    result.map_err(|error| error.to_string())
}

/// Writes a file to `PTXMATH_FAILURES`, or else to `target/tmp/oracle`.
pub(crate) fn save(name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
    let usual = concat!(env!("CARGO_TARGET_TMPDIR"), "/oracle");
    let folder = PathBuf::from(env::var_os("PTXMATH_FAILURES").unwrap_or(usual.into()));
    let path = folder.join(name.replace(' ', "-"));
    fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(&path, contents)).unwrap();
    path
}

/// Says where two sets of buffers first differ.
pub(crate) fn compare(got: &[Vec<u8>], want: &[Vec<u8>]) -> Result<(), String> {
    assert!(got.iter().map(Vec::len).eq(want.iter().map(Vec::len)));
    for (buffer, (got, want)) in got.iter().zip(want).enumerate() {
        let mut wrong = (0..want.len()).filter(|&at| got[at] != want[at]);
        if let Some(at) = wrong.next() {
            let (got, want, count) = (got[at], want[at], 1 + wrong.count());
            return Err(format!(
                "{count} bytes of buffer {buffer} differ; byte {at} is {got:#04x}, not {want:#04x}"
            ));
        }
    }
    Ok(())
}
