//! Digests of what a GPU left in the buffers of each case.
//!
//! The `needs_gpu` tests compare with a GPU directly. With `PTXMATH_RECORD` set to a folder, they
//! also write its digests there, for `tests/recordings`.

use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

use ptxmath_device::Device;
use ptxmath_exec::Control;

use crate::case::Case;
use crate::random;

const FORMAT: &str = "# ptxmath-exec recording, version 1";

pub(crate) fn digest(buffers: &[Vec<u8>]) -> u64 {
    random::digest(buffers.iter().map(Vec::as_slice))
}

/// The text after the name on a recording's line.
pub(crate) fn entry<'a>(recording: &'a str, name: &str) -> &'a str {
    assert_eq!(recording.lines().next(), Some(FORMAT));
    let mut entries = recording.lines().filter_map(|line| line.split_once('\t'));
    entries.find(|entry| entry.0 == name).unwrap_or_else(|| panic!("{name} was never recorded")).1
}

pub(crate) fn save(file: &str, device: &Device, entries: &[(String, String)]) {
    let Some(folder) = env::var_os("PTXMATH_RECORD") else { return };
    let info = device.info();
    let mut text =
        format!("{FORMAT}\n# Measured on an {}, CUDA {}\n", info.name, info.driver_cuda_version);
    entries.iter().for_each(|(name, value)| writeln!(text, "{name}\t{value}").unwrap());
    fs::write(Path::new(&folder).join(file), text).unwrap();
}

/// Each case must give its recorded digest, whatever the number of threads.
pub(crate) fn replay(recording: &str, cases: &[Case]) {
    let mut failures = Vec::new();
    for (case, threads) in cases.iter().flat_map(|case| [(case, 1), (case, 3)]) {
        match case.on_cpu(Control::new().threads(threads)) {
            Ok(buffers) if buffers == case.buffers => {
                failures.push(format!("{} did nothing", case.name))
            }
            Ok(buffers) if format!("{:016x}", digest(&buffers)) == entry(recording, &case.name) => {
            }
            Ok(_) => failures.push(format!("{} differs with {threads} threads", case.name)),
            Err(error) => failures.push(format!("{}: {error}", case.name)),
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
}

/// Says where the CPU's buffers first differ from the GPU's.
pub(crate) fn difference(case: &Case, on_gpu: &[Vec<u8>]) -> Option<String> {
    let on_cpu = match case.on_cpu(Control::new()) {
        Ok(buffers) => buffers,
        Err(error) => return Some(format!("{}: {error}", case.name)),
    };
    let words = |bytes: &[u8]| {
        bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect::<Vec<_>>()
    };
    let (buffer, (ours, theirs)) =
        on_cpu.iter().zip(on_gpu).enumerate().find(|(_, (a, b))| a != b)?;
    let pairs = words(ours).into_iter().zip(words(theirs)).enumerate();
    let wrong: Vec<_> = pairs
        .filter(|(_, (a, b))| a != b)
        .map(|(at, (a, b))| format!("[{at}] {a:08x} {b:08x}"))
        .collect();
    let shown = wrong[..wrong.len().min(6)].join(", ");
    Some(format!(
        "{}: {} words of buffer {buffer} differ (CPU, GPU): {shown}",
        case.name,
        wrong.len()
    ))
}

/// Compares each case with the GPU, whose driver compiles the PTX.
pub(crate) fn record(file: &str, cases: &[Case]) {
    let device = Device::open(0).unwrap();
    let (mut entries, mut failures) = (Vec::new(), Vec::new());
    for case in cases {
        let on_gpu = case.on_gpu(&device, &device.load_ptx(&case.ptx).unwrap());
        failures.extend(difference(case, &on_gpu));
        entries.push((case.name.clone(), format!("{:016x}", digest(&on_gpu))));
    }
    save(file, &device, &entries);
    assert!(failures.is_empty(), "{failures:#?}");
}
