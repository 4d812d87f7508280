//! One thread, 4,096 varied values, and ratios to peers that are timed in the same run.
//!
//! Set `PTXMATH_PEER` to a shared library of bcarlet/ptx-math to include it. The host's own scalar
//! functions are always included.

#![allow(unsafe_code, missing_docs)]

use std::collections::HashMap;
use std::hint::black_box;
use std::time::{Duration, Instant};

use criterion::Criterion;
use ptxmath::approx::{self, Approx, Function};
use ptxmath::{Backend, Column, ColumnMut, DEFAULT_ARCH, Instruction};

const COUNT: usize = 4096;
/// Everything is timed this often, so that a busy spell cannot hit one side of a ratio alone.
const ROUNDS: usize = 4;

/// Aligned as PyTorch's tensors and the executor's registers are.
#[derive(Clone)]
#[repr(align(64))]
struct Values([f32; COUNT]);

/// Scattered over the range by the golden ratio, so that no branch or table row is favoured.
fn scattered(seed: usize, value: impl Fn(f32) -> f32) -> Box<Values> {
    let fraction = |index: usize| {
        (((index + seed) as u32).pow(2).wrapping_mul(0x9e37_79b9) >> 8) as f32 / 16_777_216.0
    };
    Box::new(Values(std::array::from_fn(|index| value(fraction(index)))))
}

type Plain = fn(f32) -> f32;

struct Case {
    name: &'static str,
    function: Function,
    scalar: Plain,
    host: Plain,
    input: Plain,
}

fn positive(fraction: f32) -> f32 {
    (40.0 * fraction - 20.0).exp2()
}

fn around_zero(fraction: f32) -> f32 {
    20.0 * fraction - 10.0
}

#[rustfmt::skip]
const SEVEN: [Case; 7] = [
    Case { name: "rcp", function: Function::Rcp, scalar: approx::rcp, host: f32::recip, input: positive },
    Case { name: "sqrt", function: Function::Sqrt, scalar: approx::sqrt, host: f32::sqrt, input: positive },
    Case { name: "rsqrt", function: Function::Rsqrt, scalar: approx::rsqrt, host: |x| x.sqrt().recip(), input: positive },
    Case { name: "sin", function: Function::Sin, scalar: approx::sin, host: f32::sin, input: around_zero },
    Case { name: "cos", function: Function::Cos, scalar: approx::cos, host: f32::cos, input: around_zero },
    Case { name: "lg2", function: Function::Lg2, scalar: approx::lg2, host: f32::log2, input: positive },
    Case { name: "ex2", function: Function::Ex2, scalar: approx::ex2, host: f32::exp2, input: around_zero },
];

const AWKWARD: [(&str, Plain); 4] = [
    ("NaNs", |_| f32::NAN),
    ("subnormals", |fraction| fraction * f32::MIN_POSITIVE),
    ("huge", |fraction| (0.5 + fraction / 2.0) * f32::MAX),
    ("underflowing", |fraction| -126.0 - 24.0 * fraction),
];

struct Bench {
    criterion: Criterion,
    results: Box<Values>,
    summary: String,
    round: usize,
    fastest: HashMap<String, f64>,
}

impl Bench {
    /// The fastest of criterion's samples so far in nanoseconds a value, or NaN if it was filtered out. On a
    /// shared machine, the others mostly measure the neighbours.
    fn time(&mut self, name: &str, mut work: impl FnMut(&mut [f32])) -> f64 {
        let mut samples = Vec::new();
        self.criterion.bench_function(&format!("{name} (round {})", self.round), |bencher| {
            bencher.iter_custom(|iterations| {
                let start = Instant::now();
                (0..iterations).for_each(|_| work(black_box(&mut self.results.0)));
                let elapsed = start.elapsed();
                samples.push(elapsed.as_secs_f64() * 1e9 / (iterations * COUNT as u64) as f64);
                elapsed
            });
        });
        let fastest = self.fastest.entry(name.to_owned()).or_insert(f64::NAN);
        *fastest = samples.into_iter().fold(*fastest, f64::min);
        *fastest
    }

    /// Through a pointer, as a peer is called, so that the loop is not vectorised.
    fn time_scalar(&mut self, name: &str, inputs: &Values, function: impl Fn(f32) -> f32) -> f64 {
        self.time(name, |results| {
            results.iter_mut().zip(&inputs.0).for_each(|(y, &x)| *y = function(x))
        })
    }

    fn time_slice(&mut self, label: &str, case: &Case, backend: Backend, inputs: &Values) -> f64 {
        let approx = Approx::new(case.function, false, DEFAULT_ARCH).unwrap().with_backend(backend);
        self.time(&format!("{}/{backend}{label}", case.name), |results| {
            approx.map(&inputs.0, results)
        })
    }

    fn time_instruction(&mut self, name: &str, inputs: &[&Values]) -> f64 {
        let evaluator = name.parse::<Instruction>().unwrap().on(DEFAULT_ARCH).unwrap();
        let operands: Vec<_> = inputs.iter().map(|values| Column::from(&values.0[..])).collect();
        self.time(name, |results| {
            evaluator.eval_slices(&operands, &mut [ColumnMut::from(results)]).unwrap()
        })
    }

    fn row(&mut self, label: &str, times: &[f64], peer: &[f64]) {
        let cells: String = times.iter().map(|time| format!("{time:8.2}")).collect();
        let ratios: Vec<_> = peer.iter().zip(times).map(|(peer, own)| peer / own).collect();
        self.summary += &format!("{label:24}{cells}");
        if !ratios.is_empty() {
            let mean = ratios.iter().product::<f64>().powf(1.0 / ratios.len() as f64);
            let least = ratios.iter().copied().fold(f64::INFINITY, f64::min);
            self.summary += &format!("   {mean:.1}x ptx-math (least {least:.1}x)");
        }
        self.summary += "\n";
    }

    fn seven(&mut self) {
        let inputs = SEVEN.each_ref().map(|case| scattered(0, case.input));
        let each = |bench: &mut Self, time: &dyn Fn(&mut Self, &Case, &Values) -> f64| {
            SEVEN
                .iter()
                .zip(&inputs)
                .map(|(case, inputs)| time(bench, case, inputs))
                .collect::<Vec<_>>()
        };
        let names: String = SEVEN.iter().map(|case| format!("{:>8}", case.name)).collect();
        self.summary += &format!("\n{:24}{names}\n", "ns a value");

        let mut peer = Vec::new();
        if let Some(path) = std::env::var_os("PTXMATH_PEER") {
            // SAFETY: the user vouches for the library that they name.
            let library = unsafe { libloading::Library::new(path) }
                .expect("PTXMATH_PEER is a shared library");
            peer = each(self, &|bench, case, inputs| {
                let find = |suffix| {
                    // SAFETY: this is the type of every function in the peer's header.
                    unsafe {
                        library.get::<extern "C" fn(f32) -> f32>(format!(
                            "ptxm_{}_{suffix}",
                            case.name
                        ))
                    }
                    .ok()
                };
                let function =
                    *["sm70", "sm6x", "sm5x"].into_iter().find_map(find).expect("it is ptx-math");
                bench.time_scalar(&format!("{}/ptx-math", case.name), inputs, |x| function(x))
            });
            self.row("ptx-math", &peer, &[]);
        }
        let host = each(self, &|bench, case, inputs| {
            bench.time_scalar(&format!("{}/host", case.name), inputs, black_box(case.host))
        });
        self.row("host scalar", &host, &[]);
        let scalar = each(self, &|bench, case, inputs| {
            bench.time_scalar(&format!("{}/scalar", case.name), inputs, black_box(case.scalar))
        });
        self.row("scalar", &scalar, &peer);
        for backend in Backend::available() {
            let times =
                each(self, &|bench, case, inputs| bench.time_slice("", case, backend, inputs));
            self.row(&format!("{backend} slices"), &times, &peer);
        }
        // As NumPy lays large arrays out: 16 bytes past a page.
        let mut memory = vec![0.0; 22 * COUNT];
        let start = memory.as_ptr().align_offset(4096) + 4;
        let (long, results) = memory[start..][..20 * COUNT].split_at_mut(10 * COUNT);
        let mut times = Vec::new();
        for (case, inputs) in SEVEN.iter().zip(&inputs) {
            long.chunks_mut(COUNT).for_each(|chunk| chunk.copy_from_slice(&inputs.0));
            let approx = Approx::new(case.function, false, DEFAULT_ARCH).unwrap();
            let name = format!("{}/ten times as many, misaligned", case.name);
            times.push(self.time(&name, |_| approx.map(long, black_box(results))) / 10.0);
        }
        self.row("10x, misaligned", &times, &[]);
        for (label, input) in AWKWARD {
            let (inputs, backend) = (scattered(0, input), Backend::best());
            let times = each(self, &|bench, case, _| {
                bench.time_slice(&format!("/{label}"), case, backend, &inputs)
            });
            self.row(&format!("{backend}, {label}"), &times, &[]);
        }
    }

    fn compare(&mut self, name: &str, inputs: &[&Values], (baseline, baseline_time): (&str, f64)) {
        let time = self.time_instruction(name, inputs);
        self.summary +=
            &format!("{name:24}{time:8.2}   {:.2}x the time of {baseline}\n", time / baseline_time);
    }

    /// A plain loop over the host's floats, compiled for the same back end.
    fn time_loop(
        &mut self,
        name: &str,
        [a, b, c]: [&Values; 3],
        operation: impl Fn(f32, f32, f32) -> f32,
    ) -> f64 {
        self.time(name, |results| {
            Backend::best().accelerate(
                #[inline(always)]
                || {
                    for (((result, &a), &b), &c) in results.iter_mut().zip(&a.0).zip(&b.0).zip(&c.0)
                    {
                        *result = operation(a, b, c);
                    }
                },
            );
        })
    }

    fn others(&mut self) {
        let (x, y, z) =
            (scattered(0, around_zero), scattered(7, positive), scattered(99, around_zero));
        let all = [&*x, &*y, &*z];
        self.summary += &format!("\nns a value, {}\n", Backend::best());
        let ex2 = ("ex2", self.time_instruction("ex2.approx.f32", &[&x]));
        self.compare("tanh.approx.f32", &[&x], ex2);
        let rcp = ("rcp", self.time_instruction("rcp.approx.f32", &[&y]));
        for name in ["div.approx.f32", "div.approx.ftz.f32", "div.full.f32", "div.full.ftz.f32"] {
            self.compare(name, &all[..2], rcp);
        }
        let plain = "a host loop";
        let add = self.time_loop("host add", all, |a, b, _| a + b);
        self.compare("add.rn.f32", &all[..2], (plain, add));
        let mul = self.time_loop("host mul", all, |a, b, _| a * b);
        self.compare("mul.rn.f32", &all[..2], (plain, mul));
        let div = self.time_loop("host div", all, |a, b, _| a / b);
        self.compare("div.rn.f32", &all[..2], (plain, div));
        let sqrt = self.time_loop("host sqrt", all, |_, b, _| b.sqrt());
        self.compare("sqrt.rn.f32", &[&y], (plain, sqrt));
        let fma = self.time_loop("host fma", all, f32::mul_add);
        for name in ["fma.rn.f32", "fma.rn.ftz.f32", "fma.rz.f32", "fma.rm.f32", "fma.rp.f32"] {
            self.compare(name, &all, (plain, fma));
        }
    }
}

/// The CPU's peak rate of vector operations, from which a kernel's floor follows.
#[cfg(target_arch = "x86_64")]
fn peak_rates(bench: &mut Bench) {
    macro_rules! independent_adds {
        ($backend:literal, $register:literal) => {
            if $backend.parse::<Backend>().is_ok() {
                let time = bench.time(concat!("peak/", $backend), |_| {
                    // SAFETY: the CPU has the back end, and every register that changes is declared.
                    unsafe {
                        std::arch::asm!(
                            "2:",
                            ".rept 4", ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
                            concat!("vpaddd ", $register, "\\n, ", $register, "8, ", $register, "9"),
                            ".endr", ".endr",
                            "dec eax", "jnz 2b", "vzeroupper",
                            inout("eax") COUNT as u32 / 32 => _,
                            clobber_abi("sysv64"),
                        );
                    }
                });
                bench.summary += &format!("{:24}{time:8.3} ns a vector operation at best\n", $backend);
            }
        };
    }
    bench.summary += "\n";
    independent_adds!("avx512", "zmm");
    independent_adds!("avx2", "ymm");
}

fn main() {
    let criterion = Criterion::default()
        .warm_up_time(Duration::from_millis(5))
        .measurement_time(Duration::from_millis(30))
        .sample_size(15)
        .nresamples(2000)
        .configure_from_args();
    let mut bench = Bench {
        criterion,
        results: scattered(0, |_| 0.0),
        summary: String::new(),
        round: 0,
        fastest: HashMap::new(),
    };
    for round in 1..=ROUNDS {
        (bench.round, bench.summary) = (round, String::new());
        bench.seven();
        bench.others();
        #[cfg(target_arch = "x86_64")]
        peak_rates(&mut bench);
    }
    print!("{}", bench.summary);
}
