//! How launches speed up with host threads: `cargo xtask corpus`, then
//! `cargo bench -p ptxmath-exec --bench scaling`.

use std::path::PathBuf;
use std::time::Instant;
use std::{env, fs, thread};

use ptxmath_exec::{Address, Argument, Control, Launch, Memory, Module};

/// A Triton kernel of the corpus, whose blocks touch disjoint data.
struct Work {
    name: &'static str,
    grid: [u32; 3],
    /// The floats of each array. Its other arguments follow the arrays.
    arrays: Vec<usize>,
    values: Vec<Argument>,
}

fn works() -> [Work; 5] {
    let work = |name, [x, y]: [usize; 2], arrays: &[usize], values: &[Argument]| Work {
        name,
        grid: [x as u32, y as u32, 1],
        arrays: arrays.to_vec(),
        values: values.to_vec(),
    };
    let (rows, width, side) = (8192, 1000, 2560);
    let count = rows * width;
    [
        work("softmax", [rows, 1], &[count; 2], &[width.into()]),
        work("layer_norm", [rows, 1], &[count, count, width, width], &[width.into(), 1e-5.into()]),
        work("transpose_f32", [side / 32; 2], &[side * side; 2], &[side.into()]),
        work("rotary", [rows / 8, 1], &[rows * 128], &[]),
        work("adam", [count / 512, 1], &[count; 4], &[count.into(), 1e-3.into()]),
    ]
}

/// The least of several times, in seconds, and the arrays after one launch.
fn time(work: &Work, threads: usize) -> (f64, Vec<Vec<u32>>) {
    let corpus = PathBuf::from(env::var_os("PTXMATH_CORPUS").expect("cargo sets PTXMATH_CORPUS"));
    let ptx = fs::read_to_string(corpus.join(work.name).with_extension("ptx"));
    let ptx = ptx.expect("run `cargo xtask corpus` first");
    let shared_bytes = ptx.lines().next().and_then(|line| line.rsplit(' ').next()?.parse().ok());
    let module: Module = ptx.parse().unwrap();
    let kernel = module.kernel(module.kernel_names().next().unwrap()).unwrap();
    let launch = Launch::new(work.grid, kernel.required_block().unwrap())
        .with_shared_bytes(shared_bytes.unwrap());

    let pattern: [u32; 1021] = std::array::from_fn(|n| (n as f32 / 256.0 - 2.0).to_bits());
    let mut arrays: Vec<Vec<u32>> = work.arrays.iter().map(|&count| vec![0; count]).collect();
    let once = |_| {
        for part in arrays.iter_mut().flat_map(|array| array.chunks_mut(pattern.len())) {
            part.copy_from_slice(&pattern[..part.len()]);
        }
        let mut memory = Memory::new();
        let arguments: Vec<Argument> =
            (arrays.iter_mut().map(|array| memory.map_mut(array).into()))
                .chain(work.values.iter().cloned())
                .chain([Address::NULL; 2].map(Argument::from))
                .collect();
        let start = Instant::now();
        kernel.launch(launch, &arguments, &mut memory, Control::new().threads(threads)).unwrap();
        start.elapsed().as_secs_f64()
    };
    ((0..5).map(once).fold(f64::INFINITY, f64::min), arrays)
}

fn main() {
    // `cargo test --all-targets` runs this too, without the flag.
    if !env::args().any(|argument| argument == "--bench") {
        return;
    }
    let cores = thread::available_parallelism().unwrap().get();
    let words: Vec<String> = env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let is_chosen =
        |work: &Work| words.is_empty() || words.iter().any(|word| work.name.contains(word));
    for work in works().into_iter().filter(is_chosen) {
        let (alone, expected) = time(&work, 1);
        print!("{:<14} {:6.1} ms on 1 thread", work.name, alone * 1e3);
        for threads in [2].into_iter().chain((cores > 2).then_some(cores)) {
            let (shared, arrays) = time(&work, threads);
            assert!(arrays == expected, "{} differs on {threads} threads", work.name);
            print!(", {:5.2} times as fast on {threads}", alone / shared);
        }
        println!();
    }
}
