//! The executor beside its peers: `cargo xtask corpus`, then `cargo bench -p ptxmath-exec`.
//!
//! Each time is the least of several, in nanoseconds for an element, on one thread.

use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;
use std::{env, fs};

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use ptxmath_exec::{Address, Control, Kernel, Launch, Memory, Module};

const WIDTH: usize = 1000;

fn corpus() -> PathBuf {
    env::var_os("PTXMATH_CORPUS").expect("cargo sets PTXMATH_CORPUS").into()
}

/// Words after `cargo bench` choose the benchmarks whose names hold one of them.
fn is_chosen(name: &str) -> bool {
    let words: Vec<String> = env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    words.is_empty() || words.iter().any(|word| name.contains(word))
}

fn module(name: &str) -> Module {
    fs::read_to_string(corpus().join(name))
        .expect("run `cargo xtask corpus` first")
        .parse()
        .unwrap()
}

fn least_time(elements: usize, mut work: impl FnMut()) -> f64 {
    let once = |_| {
        let start = Instant::now();
        work();
        start.elapsed().as_secs_f64() * 1e9 / elements as f64
    };
    (0..(30_000_000 / elements).clamp(3, 200)).map(once).fold(f64::INFINITY, f64::min)
}

/// Scattered over `low..high`, so that neighbours take different branches.
fn inputs(count: usize, low: f32, high: f32) -> Vec<f32> {
    let fraction = |n: usize| {
        ((n as u64).pow(2).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40) as f32 / 16_777_216.0
    };
    (0..count).map(|n| low + (high - low) * fraction(n)).collect()
}

fn function<T: Pod>(module: &Module, name: &str, inputs: &[T], libm: impl Fn(T) -> T) {
    if !is_chosen(name) {
        return;
    }
    let (function, mut outputs) = (module.function(name).unwrap(), inputs.to_vec());
    let ours = least_time(inputs.len(), || {
        let results = &mut [cast_slice_mut(&mut outputs)];
        function
            .call(&[cast_slice(inputs)], results, &mut Memory::new(), Control::new().threads(1))
            .unwrap();
    });
    let peer = least_time(inputs.len(), || {
        black_box(&mut outputs).iter_mut().zip(inputs).for_each(|(y, &x)| *y = libm(x));
    });
    println!(
        "{name:<9} {ours:6.2} ns, the C library {peer:6.2} ns: {:.2} of its time",
        ours / peer
    );
}

fn softmax(kernel: &Kernel, rows: usize) -> f64 {
    let x = inputs(rows * WIDTH, -8.0, 8.0);
    let mut y = x.clone();
    let mut memory = Memory::new();
    let scratch = || Address::NULL.into();
    let arguments =
        [memory.map_mut(&mut y).into(), memory.map(&x).into(), WIDTH.into(), scratch(), scratch()];
    let launch = Launch::linear(rows as u32, 128).with_shared_bytes(16);
    least_time(x.len(), || {
        kernel.launch(launch, &arguments, &mut memory, Control::new().threads(1)).unwrap()
    })
}

fn interpreter() -> f64 {
    let manifest = env::var_os("CARGO_MANIFEST_DIR").expect("cargo sets CARGO_MANIFEST_DIR");
    let mut python = Command::new("python3");
    python.arg(Path::new(&manifest).join("benches/interpreter.py"));
    let output = python.env("PYTHONPATH", corpus().with_file_name("triton")).output().unwrap();
    let time = String::from_utf8_lossy(&output.stdout).trim().parse();
    time.unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)))
}

fn main() {
    // `cargo test --all-targets` runs this too, without the flag.
    if !env::args().any(|argument| argument == "--bench") {
        return;
    }
    let (functions, count) = (module("functions.ptx"), 1 << 18);
    function(&functions, "exp_f32", &inputs(count, -10.0, 10.0), f32::exp);
    function(&functions, "log_f32", &inputs(count, 0.001, 100.0), f32::ln);
    function(&functions, "tanh_f32", &inputs(count, -3.0, 3.0), f32::tanh);
    function(&functions, "sin_f32", &inputs(count, -10.0, 10.0), f32::sin);
    let doubles: Vec<f64> = inputs(count, -10.0, 10.0).into_iter().map(f64::from).collect();
    function(&functions, "exp_f64", &doubles, f64::exp);

    if !is_chosen("softmax") {
        return;
    }
    let kernel = module("softmax.ptx").kernel("softmax").unwrap();
    let peer = interpreter();
    for rows in [100, 1000, 10_000, 100_000] {
        let ours = softmax(&kernel, rows);
        println!(
            "softmax of {rows:>6} rows {ours:5.2} ns, Triton's interpreter {peer:.0} ns: {:.0} times as fast",
            peer / ours
        );
    }
}
