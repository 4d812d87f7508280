//! How launches speed up with host threads: `cargo xtask corpus`, then
//! `cargo bench -p ptxmath-exec --bench scaling`.

use std::path::PathBuf;
use std::time::Instant;
use std::{env, fs, thread};

use ptxmath_exec::{Address, Argument, Control, Kernel, Launch, Memory, Module};

/// Each time is the least of so many.
const ROUNDS: usize = 5;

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

/// A launch with arrays of its own.
struct Prepared<'a> {
    work: &'a Work,
    kernel: Kernel,
    launch: Launch,
    arrays: Vec<Vec<u32>>,
}

impl<'a> Prepared<'a> {
    fn new(work: &'a Work) -> Self {
        let corpus =
            PathBuf::from(env::var_os("PTXMATH_CORPUS").expect("cargo sets PTXMATH_CORPUS"));
        let ptx = fs::read_to_string(corpus.join(work.name).with_extension("ptx"));
        let ptx = ptx.expect("run `cargo xtask corpus` first");
        let shared_bytes =
            ptx.lines().next().and_then(|line| line.rsplit(' ').next()?.parse().ok());
        let module: Module = ptx.parse().unwrap();
        let kernel = module.kernel(module.kernel_names().next().unwrap()).unwrap();
        let launch = Launch::new(work.grid, kernel.required_block().unwrap())
            .with_shared_bytes(shared_bytes.unwrap());
        Self {
            work,
            kernel,
            launch,
            arrays: work.arrays.iter().map(|&count| vec![0; count]).collect(),
        }
    }

    /// In seconds.
    fn time(&mut self, threads: usize) -> f64 {
        let pattern: [u32; 1021] = std::array::from_fn(|n| (n as f32 / 256.0 - 2.0).to_bits());
        for part in self.arrays.iter_mut().flat_map(|array| array.chunks_mut(pattern.len())) {
            part.copy_from_slice(&pattern[..part.len()]);
        }
        let mut memory = Memory::new();
        let arguments: Vec<Argument> =
            (self.arrays.iter_mut().map(|array| memory.map_mut(array).into()))
                .chain(self.work.values.iter().cloned())
                .chain([Address::NULL; 2].map(Argument::from))
                .collect();
        let (start, control) = (Instant::now(), Control::new().threads(threads));
        self.kernel.launch(self.launch, &arguments, &mut memory, control).unwrap();
        start.elapsed().as_secs_f64()
    }
}

/// The time for a launch when each thread runs its own, which is the least that the machine allows.
fn apart(launches: &mut [Prepared]) -> f64 {
    thread::scope(|scope| {
        let running: Vec<_> = launches.iter_mut().map(|own| scope.spawn(|| own.time(1))).collect();
        1.0 / running.into_iter().map(|thread| 1.0 / thread.join().unwrap()).sum::<f64>()
    })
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
        let mut launches: Vec<_> = (0..cores.clamp(2, 16)).map(|_| Prepared::new(&work)).collect();
        let counts: Vec<_> = [2].into_iter().chain((cores > 2).then_some(launches.len())).collect();
        // They take turns, so that a busy spell of the machine hits them all.
        let (mut alone, mut least) = (f64::INFINITY, vec![[f64::INFINITY; 2]; counts.len()]);
        for _ in 0..ROUNDS {
            alone = alone.min(launches[0].time(1));
            for (&threads, [shared, separate]) in counts.iter().zip(&mut least) {
                *shared = shared.min(launches[1].time(threads));
                assert!(launches[0].arrays == launches[1].arrays, "{} differs", work.name);
                *separate = separate.min(apart(&mut launches[..threads]));
            }
        }
        print!("{:<14} {:6.1} ms on 1 thread", work.name, alone * 1e3);
        for (threads, times) in counts.iter().zip(least) {
            let [shared, separate] = times.map(|time| alone / time);
            print!(", {shared:5.2} times as fast on {threads} ({separate:.2} apart)");
        }
        println!();
    }
}
