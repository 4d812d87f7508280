//! Matrix products, as ratios to peers that are timed in turn with them.
//!
//! It needs `python3` with NumPy, and includes `mmasim` if that is installed too. Arguments select
//! the lines whose names contain one of them.

#![allow(missing_docs)]

use std::f64::consts::TAU;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::time::Instant;

use ptxmath::matrix::{Element, Matrix, Mma, TensorCore};
use ptxmath::{ArchId, Backend, Column, ColumnMut, DEFAULT_ARCH, Instruction};

/// Each side of a ratio is its fastest sample from this many turns.
const ROUNDS: usize = 5;
const CUBE: [usize; 3] = [768; 3];

/// `peers.py`, on one thread.
struct Peers(Child);

impl Peers {
    fn start(backend: Backend) -> Self {
        let mut python = Command::new("python3");
        python.args(["-c", include_str!("peers.py")]).env("OPENBLAS_NUM_THREADS", "1");
        if backend.to_string() == "avx2" {
            python.env("OPENBLAS_CORETYPE", "Haswell");
        }
        Self(python.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("python3"))
    }

    fn time(&mut self, request: &str) -> f64 {
        writeln!(self.0.stdin.as_mut().unwrap(), "{request}").unwrap();
        let mut reply = String::new();
        BufReader::new(self.0.stdout.as_mut().unwrap()).read_line(&mut reply).unwrap();
        reply.trim().parse().expect("the peers need NumPy")
    }
}

impl Drop for Peers {
    fn drop(&mut self) {
        // This closes its input first, which ends it.
        let _ = self.0.wait();
    }
}

/// Uniform in (0, 1), by SplitMix64.
fn uniform(index: u64) -> f64 {
    let x = index.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let x = (x ^ x >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ x >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    ((x >> 12) as f64 + 0.5) / (1u64 << 52) as f64
}

/// The bytes of `count` normally distributed values, with the bits of each passed through `spoil`.
fn values(ty: Element, count: usize, spoil: Spoil) -> Vec<u64> {
    let narrow = match ty {
        Element::F16 | Element::Bf16 | Element::Tf32 => format!("cvt.rn.{ty}.f32"),
        Element::E4m3 | Element::E5m2 => format!("cvt.rn.satfinite.{ty}x2.f32"),
        Element::F64 => "cvt.f64.f32".into(),
        _ => "cvt.rni.s8.f32".into(),
    };
    let narrow = narrow.parse::<Instruction>().unwrap().on(DEFAULT_ARCH).unwrap();
    let normal = |index: u64| {
        let value = (-2.0 * uniform(2 * index).ln()).sqrt() * (TAU * uniform(2 * index + 1)).cos();
        let operands = [u64::from((value as f32).to_bits()); 2];
        let bits = narrow.eval(&operands[..narrow.instruction().operands().len()]).unwrap();
        spoil(bits[0], ty).to_le_bytes()
    };
    // A prime, so that no two lines are alike.
    let period: Vec<_> = (0..65_521).map(normal).collect();
    let mut words = vec![0; (count * ty.bytes()).div_ceil(8)];
    let elements = bytemuck::cast_slice_mut::<_, u8>(&mut words).chunks_exact_mut(ty.bytes());
    for (element, bytes) in elements.zip(period.iter().cycle()) {
        element.copy_from_slice(&bytes[..ty.bytes()]);
    }
    words
}

type Spoil = fn(u64, Element) -> u64;
const ORDINARY: Spoil = |bits, _| bits;
const AWKWARD: [(&str, Spoil); 3] = [
    ("zeros", |_, _| 0),
    ("subnormals", |bits, ty| bits & (1 << (ty.bits() - 1) | 3) | 1),
    ("NaNs", |bits, ty| bits | ((1 << (ty.bits() - 1)) - 1)),
];

struct Product {
    core: TensorCore,
    /// M, N and K.
    shape: [usize; 3],
    /// NumPy's letter for B's: `C` if its rows are contiguous, and `F` if its columns are.
    layout: char,
    spoil: Spoil,
    operands: Option<[Vec<u64>; 2]>,
    result: Vec<u64>,
}

impl Product {
    fn new(core: TensorCore, shape: [usize; 3], layout: char, spoil: Spoil) -> Self {
        Self { core, shape, layout, spoil, operands: None, result: vec![0; shape[0] * shape[1]] }
    }

    fn time(&mut self, threads: usize) -> f64 {
        let ([m, n, k], core) = (self.shape, self.core.with_threads(threads));
        let types = core.operands();
        let make = || [values(types[0], m * k, self.spoil), values(types[1], k * n, self.spoil)];
        let operands = self.operands.get_or_insert_with(make);
        let [a, b] = [0, 1].map(|which| {
            Column::from_bytes(bytemuck::cast_slice(&operands[which]), types[which].bytes())
                .unwrap()
        });
        let a = Matrix::strided(a, [m, k], [k, 1]).unwrap();
        let b = Matrix::strided(b, [k, n], if self.layout == 'C' { [n, 1] } else { [1, k] });
        let (b, width) = (b.unwrap(), core.result().bytes());
        let d = &mut bytemuck::cast_slice_mut(&mut self.result)[..m * n * width];
        let once = |_| {
            let start = Instant::now();
            core.matmul(a, b, None, ColumnMut::from_bytes(d, width).unwrap()).unwrap();
            start.elapsed().as_secs_f64()
        };
        (0..2).map(once).fold(f64::INFINITY, f64::min)
    }
}

fn is_selected(name: &str) -> bool {
    let parts: Vec<_> = std::env::args().skip(1).filter(|part| !part.starts_with("--")).collect();
    parts.is_empty() || parts.iter().any(|part| name.contains(part))
}

/// Prints our time over another's. `times` gives one sample of each.
fn compare(name: &str, shape: [usize; 3], other: &str, mut times: impl FnMut() -> [f64; 2]) {
    if !is_selected(name) {
        return;
    }
    let fastest = |best: [f64; 2], next: [f64; 2]| [0, 1].map(|side| best[side].min(next[side]));
    let [ours, theirs] = (0..ROUNDS).map(|_| times()).reduce(fastest).unwrap();
    let rate = shape.iter().product::<usize>() as f64 / ours / 1e9;
    let ratio = if ours < theirs / 3.0 {
        format!("1/{:.1}", theirs / ours)
    } else {
        format!("{:.2}", ours / theirs)
    };
    println!("{name:48}{:10.3}{rate:11.2}{ratio:>9}x  {other}, {:.3} ms", ours * 1e3, theirs * 1e3);
}

fn default_core(ty: Element, arch: u32) -> TensorCore {
    TensorCore::for_types([ty; 2], None, ArchId::plain(arch)).unwrap()
}

fn against_numpy(backend: Backend) {
    use Element::*;
    let named = |name: &str| name.parse::<Mma>().unwrap().on(DEFAULT_ARCH).unwrap();
    let mut cases = Vec::new();
    for ty in [Bf16, F16, E4m3, S8, F64] {
        cases.push((format!("{ty}"), default_core(ty, 90), CUBE, 'C'));
    }
    cases.extend([
        ("bf16 on sm_80".into(), default_core(Bf16, 80), CUBE, 'C'),
        ("tf32".into(), named("wgmma.m64n8k8.f32.tf32.tf32"), CUBE, 'C'),
        ("f16 into f16".into(), named("wgmma.m64n8k16.f16.f16.f16"), CUBE, 'C'),
        ("e4m3 by mma".into(), named("mma.m16n8k32.f32.e4m3.e4m3.f32"), CUBE, 'C'),
    ]);
    for ty in [Bf16, F16, E4m3] {
        for (name, layout) in [("B", 'C'), ("transposed B", 'F')] {
            let name = format!("one row of {ty} by {name}");
            cases.push((name, default_core(ty, 90), [1, 4096, 4096], layout));
        }
    }
    let mut peers = Peers::start(backend);
    for (name, core, shape @ [m, n, k], layout) in cases {
        let mut product = Product::new(core.with_backend(backend), shape, layout, ORDINARY);
        let request = format!("numpy {m} {n} {k} {layout}");
        let times = || [product.time(1), peers.time(&request)];
        compare(&format!("{backend}: {name}"), shape, "NumPy's f32", times);
    }
}

fn against_ordinary_values(backend: Backend) {
    for ty in [Element::Bf16, Element::E4m3] {
        let core = default_core(ty, 90).with_backend(backend);
        for (size, shape) in [("cube", CUBE), ("row", [1, 4096, 4096])] {
            let mut usual = Product::new(core, shape, 'C', ORDINARY);
            for (name, spoil) in AWKWARD {
                let mut awkward = Product::new(core, shape, 'C', spoil);
                let name = format!("{backend}: a {size} of {ty} {name}");
                compare(&name, shape, "ordinary values", || [awkward.time(1), usual.time(1)]);
            }
        }
    }
}

fn against_one_thread() {
    let threads = std::thread::available_parallelism().unwrap().get();
    let cube = |side| Product::new(default_core(Element::Bf16, 90), [side; 3], 'C', ORDINARY);
    for side in [768, 1536] {
        let mut product = cube(side);
        let name = format!("{threads} threads, side {side}");
        compare(&name, [side; 3], "one thread", || [product.time(threads), product.time(1)]);
    }
    // The most that this machine's cores allow: they share nothing, and each times itself.
    let mut products: Vec<_> = (0..threads).map(|_| cube(CUBE[0])).collect();
    compare(&format!("{threads} threads, each with its own"), CUBE, "one thread", || {
        let together = std::thread::scope(|scope| {
            let start = |product| scope.spawn(move || Product::time(product, 1));
            let running: Vec<_> = products.iter_mut().map(start).collect();
            1.0 / running.into_iter().map(|thread| 1.0 / thread.join().unwrap()).sum::<f64>()
        });
        [together, products[0].time(1)]
    });
}

/// It computes one instruction at a call, so its time is scaled up from one.
fn against_mmasim() {
    let mut peers = Peers::start(Backend::best());
    if !is_selected("bf16 and mmasim") || peers.time("mmasim").is_nan() {
        return;
    }
    let calls = (CUBE.iter().product::<usize>() / (64 * 256 * 16)) as f64;
    let mut product = Product::new(default_core(Element::Bf16, 90), CUBE, 'C', ORDINARY);
    compare("bf16 and mmasim", CUBE, "mmasim", || [product.time(1), calls * peers.time("mmasim")]);
}

fn main() {
    println!("{:48}{:>10}{:>11}{:>10}", "", "ms", "10^9/s", "time over");
    for backend in Backend::available().filter(|&backend| backend != Backend::PORTABLE) {
        against_numpy(backend);
        against_ordinary_values(backend);
    }
    against_one_thread();
    against_mmasim();
}
