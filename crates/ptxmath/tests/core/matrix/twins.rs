//! Every fast way to a product gives the bits of the plain one.

use ptxmath::matrix::{Element, Mma, TensorCore};
use ptxmath::{ArchId, Backend, DEFAULT_ARCH};

use super::{Case, Random};

/// Each form on each architecture that has a rule of its own, and Blackwell's `tcgen05.mma`.
fn cores() -> Vec<(Mma, TensorCore)> {
    let on =
        |number| Mma::all().filter_map(move |mma| Some((mma, mma.on(ArchId::plain(number)).ok()?)));
    let older =
        [70, 75, 89].into_iter().flat_map(on).filter(|(mma, _)| mma.result() != Element::S32);
    let is_fp8 = |mma: &Mma| mma.operands()[0].bits() == 8 && mma.result() != Element::S32;
    let tcgen05 = Mma::all().filter(|mma| is_fp8(mma) && mma.shape() == [16, 8, 32]).map(|mma| {
        let [a, b, c] = mma.operands();
        (mma, TensorCore::for_types([a, b], Some(c), ArchId::plain(100)).unwrap())
    });
    on(90).chain(older).chain(tcgen05).collect()
}

#[track_caller]
fn assert_same(got: &[u64], want: &[u64], what: std::fmt::Arguments<'_>) {
    assert_eq!(got.len(), want.len());
    if let Some(index) = (0..got.len()).find(|&index| got[index] != want[index]) {
        panic!("{what}, element {index}: got {:#x}, want {:#x}", got[index], want[index]);
    }
}

fn compare_back_ends(seeds: std::ops::Range<u64>) {
    for (number, (mma, core)) in (0..).zip(cores()) {
        for seed in seeds.clone() {
            let random = &mut Random(seed << 16 | number);
            let k = mma.shape()[2];
            let [m, n] = random.pick(&[[1, 70], [5, 33], [7, 16], [35, 3], [16, 8], [2, 32]]);
            let depth = [k, 2 * k, 1 + random.below(3 * k), 130 + random.below(200)];
            let shape = [m, n, random.pick(&depth)];
            let mut core = core.with_negation(random.below(2) == 0);
            if random.below(5) == 0 {
                core = core.with_split_k(k * (1 + random.below(3))).unwrap();
            }
            let case = Case::new(mma, shape, random);
            let want = case.matmul(core.with_backend(Backend::PORTABLE));
            for backend in Backend::available().filter(|&backend| backend != Backend::PORTABLE) {
                let got = case.matmul(core.with_backend(backend));
                assert_same(
                    &got,
                    &want,
                    format_args!("{core:?} on {backend}, seed {seed}, {shape:?}"),
                );
            }
        }
    }
}

#[test]
fn every_back_end_equals_the_definition() {
    compare_back_ends(0..12);
}

#[test]
#[ignore = "slow"]
fn slow_every_back_end_equals_the_definition_on_many_more_products() {
    compare_back_ends(12..1000);
}

#[test]
fn a_product_is_its_dot_products() {
    for (seed, (mma, core)) in (0..).zip(cores()) {
        let (random, k) = (&mut Random(seed), mma.shape()[2]);
        let [m, n] = random.pick(&[[3, 4], [5, 1]]);
        let case = Case::new(mma, [m, n, 2 * k + 3], random);
        for core in [core, core.with_split_k(k).unwrap()] {
            if let Some(want) = case.dots(core) {
                assert_same(&case.matmul(core), &want, format_args!("{core:?}"));
            }
        }
    }
}

#[test]
fn tiles_and_threads_change_no_bit() {
    let names = [
        "wgmma.m64n8k16.f32.bf16.bf16",
        "wgmma.m64n8k32.f16.e4m3.e5m2",
        "mma.m8n8k16.s32.s8.u8.s32",
    ];
    let shapes = [[390, 210, 70], [1, 2100, 1100], [2100, 2, 600]];
    for (seed, (name, shape)) in
        (0..).zip(names.into_iter().flat_map(|name| shapes.map(|shape| (name, shape))))
    {
        let mma: Mma = name.parse().unwrap();
        let (core, case) =
            (mma.on(DEFAULT_ARCH).unwrap(), Case::new(mma, shape, &mut Random(seed)));
        let want = case.matmul(core.with_backend(Backend::PORTABLE));
        for (backend, threads) in Backend::available().zip([3, 2, 4]).chain([(Backend::best(), 1)])
        {
            let got = case.matmul(core.with_backend(backend).with_threads(threads));
            assert_same(
                &got,
                &want,
                format_args!("{name}, {shape:?}, {threads} threads of {backend}"),
            );
        }
    }
}
