//! The cases of the corpus that its compiler describes: Triton's products, CUTLASS and a Llama.

use std::fs;

use ptxmath_exec::{Address, Control, Launch, TensorElement, TensorMap};
use serde::Deserialize;

use crate::case::{Case, Input, Step};
use crate::corpus;
use crate::random::Random;

#[derive(Deserialize)]
struct Described {
    name: String,
    /// As the words of [`corpus::buffer`], or `scratch:BYTES`, `weights:COUNT` or `hex:BYTES`.
    buffers: Vec<String>,
    launches: Vec<DescribedLaunch>,
}

#[derive(Deserialize)]
struct DescribedLaunch {
    ptx: String,
    kernel: String,
    grid: [u32; 3],
    threads: u32,
    shared: u32,
    cluster: Option<[u32; 3]>,
    arguments: Vec<Argument>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Argument {
    Integer(i64),
    Real(f64),
    Struct { bytes: Vec<u8>, pointers: Vec<(usize, usize)>, maps: Vec<Map> },
}

/// A tensor map at an offset in a struct. Its type and swizzle have the driver's numbers.
#[derive(Deserialize)]
struct Map {
    at: usize,
    element: usize,
    sizes: Vec<u64>,
    strides: Vec<u64>,
    box_sizes: Vec<u32>,
    swizzle: usize,
}

fn input(argument: Argument) -> Input {
    match argument {
        Argument::Integer(value) => Input::Value(value.into()),
        Argument::Real(value) => Input::Value(value.into()),
        Argument::Struct { mut bytes, pointers, maps } => {
            for Map { at, element, sizes, strides, box_sizes, swizzle } in maps {
                let element = TensorElement::ALL[element];
                let mut map = TensorMap::new(element, Address::NULL, &sizes, &strides, &box_sizes);
                map.swizzle_bytes = [0, 32, 64, 128][swizzle];
                bytes[at..at + 128].copy_from_slice(&map.encode().unwrap());
            }
            Input::Struct(bytes, pointers)
        }
    }
}

fn step(described: DescribedLaunch) -> Step {
    let DescribedLaunch { ptx, kernel, grid, threads, shared, cluster, arguments } = described;
    let mut launch = Launch::new(grid, [threads, 1, 1]).with_shared_bytes(shared);
    launch.cluster = cluster;
    let inputs: Vec<_> = arguments.into_iter().map(input).collect();
    Step { ptx: Some(corpus::ptx(&ptx)), ..Step::new(&kernel, launch, inputs) }
}

/// As `weights` in `capture_llama.py`.
fn weights(seed: u64, count: u64) -> Vec<u8> {
    let weight =
        |at: u64| ((at + 1_000_003 * seed).pow(2) % 1_000_000_007) as u16 & 0x80ff | 0x3d00;
    (0..count).flat_map(|at| weight(at).to_le_bytes()).collect()
}

fn case(Described { name, buffers, launches }: Described) -> Case {
    let mut random = Random::named(&name);
    let buffer = |(index, word): (usize, &String)| match word.split_once(':').unwrap() {
        ("hex", digits) => (0..digits.len())
            .step_by(2)
            .map(|at| u8::from_str_radix(&digits[at..at + 2], 16).unwrap())
            .collect(),
        ("weights", count) => weights(index as u64, count.parse().unwrap()),
        ("scratch", count) => vec![0; count.parse().unwrap()],
        (kind, count) => corpus::buffer(&mut random, kind, count.parse().unwrap()),
    };
    let filled = buffers.iter().enumerate().map(buffer).collect();
    let mut steps: Vec<_> = launches.into_iter().map(step).collect();
    let ptx = steps[0].ptx.take().unwrap();
    let scratch = buffers.iter().position(|word| word.starts_with("scratch"));
    Case { scratch, ..Case::new(&name, ptx, filled, steps) }
}

fn descriptions() -> Vec<Described> {
    let text = fs::read(corpus::path("cases.json")).expect("run `cargo xtask corpus` first");
    serde_json::from_slice(&text).unwrap()
}

pub(crate) fn cases() -> Vec<Case> {
    descriptions().into_iter().map(case).collect()
}

fn named(name: &str) -> Case {
    case(descriptions().into_iter().find(|described| described.name == name).unwrap())
}

mod needs_toolkit {
    use sha2::{Digest, Sha256};

    use super::*;

    /// A recording of a launch that was set up wrongly would prove little.
    #[test]
    #[ignore = "needs `cargo xtask corpus`"]
    fn cutlass_computes_the_product() {
        const K: usize = 328;
        let widen: ptxmath::Instruction = "cvt.f32.f16".parse().unwrap();
        let widen = widen.on(ptxmath::DEFAULT_ARCH).unwrap();
        let real = |&bytes: &[u8; 2]| {
            f32::from_bits(widen.eval(&[u16::from_le_bytes(bytes).into()]).unwrap()[0] as u32)
        };
        for name in ["cutlass_ampere", "cutlass_hopper"] {
            let buffers = named(name).on_cpu(Control::new()).unwrap();
            let [a, b, c, d] = [0, 1, 2, 3]
                .map(|at| buffers[at].as_chunks().0.iter().map(real).collect::<Vec<_>>());
            for (at, columns) in (0..d.len()).step_by(13).map(|at| (at, b.len() / K)) {
                let (row, column) = (&a[at / columns * K..][..K], &b[at % columns * K..][..K]);
                let wanted =
                    1.5 * row.iter().zip(column).map(|(x, y)| x * y).sum::<f32>() + 0.5 * c[at];
                assert!(
                    (d[at] - wanted).abs() <= 0.01 + wanted.abs() / 1000.0,
                    "{name}: element {at}"
                );
            }
        }
    }

    #[test]
    #[ignore = "needs `cargo xtask corpus`"]
    fn the_llama_gives_the_logits_that_pytorch_got() {
        let capture: serde_json::Value =
            serde_json::from_str(include_str!("../corpus/llama.json")).unwrap();
        let (logits, buffers) =
            (&capture["logits"], named("llama").on_cpu(Control::new()).unwrap());
        let digest = Sha256::digest(&buffers[logits["buffer"].as_u64().unwrap() as usize]);
        assert_eq!(logits["sha256"], format!("{digest:x}"));
    }

    /// A compiler that chose other instructions would leave them untested.
    #[test]
    #[ignore = "needs `cargo xtask corpus`"]
    fn the_kernels_have_the_instructions_that_they_are_there_for() {
        for (file, words) in [
            ("triton_f16_nn_0", "wgmma cp.async.cg"),
            ("triton_for_ampere_0", "mma.sync ldmatrix"),
            ("triton_two_blocks_0", "reqnctapercluster"),
            ("triton_tma_0", "cp.async.bulk.tensor mbarrier"),
            ("triton_tma_specialised_0", "setmaxnreg"),
            ("triton_tma_own_descriptors_0", "tensormap.replace cp.reduce.async.bulk.tensor"),
            ("cutlass_hopper", "wgmma multicast::cluster setmaxnreg"),
            ("modern", "wmma.load cp.async.bulk mbarrier.try_wait mapa malloc %envreg"),
        ] {
            let ptx = corpus::ptx(file);
            assert!(words.split(' ').all(|word| ptx.contains(word)), "{file}");
        }
    }
}
