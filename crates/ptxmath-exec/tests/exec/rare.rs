//! Forms that the sweeps lack. Each kernel has the result that the manual, or the disassembly of
//! ptxas, calls for, and that a GPU gave.

use ptxmath::ArchId;
use ptxmath_arch::CudaVersion;
use ptxmath_exec::{Address, Control, Launch, TensorElement, TensorMap};
use ptxmath_gen::Toolkit;

use crate::case::{Case, Input};
use crate::features::with_words;
use crate::random::Random;
use crate::{HEADER, kernel_text, recording};

const THREADS: usize = 256;

fn case(name: &str, items: &str, body: &str) -> Case {
    let (ptx, input) =
        (kernel_text(items, &with_words(body)), Random::named(name).bytes(64 * THREADS));
    Case::simple(name, ptx, Launch::linear(1, THREADS as u32), input)
}

/// Each thread's `r0` to `r3` before the body, and `r4` to `r15` after it.
fn registers(case: &Case) -> Vec<[u32; 16]> {
    let buffers = case.on_cpu(Control::new()).unwrap();
    let [mut outputs, inputs] =
        [0, 1].map(|at| bytemuck::pod_collect_to_vec::<u8, [u32; 16]>(&buffers[at]));
    outputs
        .iter_mut()
        .zip(inputs)
        .for_each(|(output, input)| output[..4].copy_from_slice(&input[..4]));
    outputs
}

fn nth_bits() -> Case {
    let body = "and.b32 r4, r1, 31; shr.s32 r5, r2, 28; fns.b32 r6, r0, r4, r5; fns.b32 r7, r0, r4, 0;
        shr.s32 r8, r3, 25; fns.b32 r9, -1, r4, r8; fns.b32 r10, r0, 31, -1; fns.b32 r11, r0, r4, 1000;";
    case("nth_bits", "", body)
}

#[test]
fn fns_counts_bits_in_either_direction() {
    let fns = |mask: u32, base: u32, offset: i32| {
        let is_set = |&bit: &u32| mask >> bit & 1 == 1;
        let skipped = offset.unsigned_abs().saturating_sub(1) as usize;
        let found = match offset {
            0 => Some(base).filter(is_set),
            1.. => (base..32).filter(is_set).nth(skipped),
            _ => (0..=base).rev().filter(is_set).nth(skipped),
        };
        found.unwrap_or(u32::MAX)
    };
    for r in registers(&nth_bits()) {
        assert_eq!([r[6], r[7]], [fns(r[0], r[4], r[5] as i32), fns(r[0], r[4], 0)]);
        assert_eq!(r[9..12], [fns(u32::MAX, r[4], r[8] as i32), fns(r[0], 31, -1), u32::MAX]);
    }
}

fn wide_values() -> Case {
    let body = ".reg .b128 x, y; ld.global.cv.b128 x, [from]; mov.b128 {r7, r4, r5, r6}, x;
        ld.global.nc.ca.b128 y, [from];
        mov.b128 {r8, _, r9, r10}, y; setp.lt.s32 p0, r0, 0; @p0 mov.b128 y, {r3, 5, r1, r0};
        mov.b128 {r12, r13, r14, r15}, y;";
    case("wide_values", "", body)
}

#[test]
fn values_of_128_bits_split_into_words() {
    for [a, b, c, d, rest @ ..] in registers(&wide_values()) {
        assert_eq!(rest[..8], [b, c, d, a, a, c, d, 0]);
        assert_eq!(rest[8..], if (a as i32) < 0 { [d, 5, b, a] } else { [a, b, c, d] });
    }
}

/// This is not among the recorded kernels, since ptxas crashes on it up to CUDA 13.0.
#[test]
fn a_value_of_128_bits_passes_through_an_array_of_bytes() {
    let items = ".func (.param .align 16 .b8 y[16]) same(.param .align 16 .b8 x[16]) {
        .reg .b128 z; ld.param.b128 z, [x]; st.param.b128 [y], z; }";
    let body = ".reg .b128 x; .param .align 16 .b8 a[16], b[16]; ld.global.b128 x, [from];
        st.param.b128 [a], x; call (b), same, (a); ld.param.b128 x, [b]; mov.b128 {r4, r5, r6, r7}, x;";
    registers(&case("wide_call", items, body)).iter().for_each(|r| assert_eq!(r[4..8], r[..4]));
}

/// ptxas 13.0 passes one byte of such a register, and crashes on such a `.param`.
#[test]
fn a_parameter_of_128_bits_is_refused() {
    for space in ["reg", "param"] {
        let items = format!(".func take(.{space} .b128 x) {{ ret; }}");
        let case = case("refused", &items, ".reg .b128 x; call take, (x);");
        assert!(case.on_cpu(Control::new()).unwrap_err().to_string().contains("miscompiles"));
    }
}

/// What lies between a multiply and an add, and whether ptxas fuses the two. `p0` is false.
const BETWEEN: [(&str, bool); 12] = [
    ("barrier.cluster.arrive; barrier.cluster.wait;", true),
    ("barrier.cluster.arrive.aligned; barrier.cluster.wait.aligned;", true),
    ("@p0 barrier.cluster.wait;", false),
    ("fence.proxy.alias;", true),
    ("griddepcontrol.wait;", true),
    ("griddepcontrol.launch_dependents;", false),
    ("prefetch.global.L2 [from];", true),
    ("@p0 prefetch.global.L2 [from];", false),
    ("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {r6, r7}, {r2}, {r3}, {r2, r3};", true),
    ("mma.sync.aligned.m8n8k32.row.col.s32.s4.s4.s32 {r6, r7}, {r2}, {r3}, {r2, r3};", false),
    (
        "mma.sync.aligned.m8n8k128.row.col.s32.b1.b1.s32.xor.popc {r6, r7}, {r2}, {r3}, {r2, r3};",
        false,
    ),
    (
        "mma.sync.aligned.m8n8k4.row.col.f16.f16.f16.f16 {r6, r7, r8, r9}, {r2, r3}, {r3, r2}, {r0, r1, r2, r3};",
        false,
    ),
];

/// `r4` is the product's rounding error if it is fused, and zero if not. `r5` is that error.
fn fusions() -> Vec<Case> {
    let case = |(number, (between, _)): (usize, (&str, bool))| {
        let body = format!(
            "setp.eq.u32 p0, r3, 5; lop3.b32 r0, r0, 0x7fffff, 0x3f800000, 0xea; lop3.b32 r1, r1, 0x7fffff, 0x3f800000, 0xea;
             mul.rz.f32 r10, r0, r1; neg.f32 r10, r10; fma.rz.f32 r5, r0, r1, r10;
             mul.f32 r4, r0, r1; {between} add.f32 r4, r4, r10;"
        );
        case(&format!("fusion_{number}"), "", &body)
    };
    BETWEEN.into_iter().enumerate().map(case).collect()
}

#[test]
fn a_multiply_is_fused_across_only_some_instructions() {
    for (case, (between, fuses)) in fusions().iter().zip(BETWEEN) {
        assert_eq!(registers(case).iter().all(|r| r[4] == r[5]), fuses, "{between}");
    }
}

/// Stores a box of eight floats to a tensor of five, through a map in a global variable.
fn ragged_store() -> Case {
    let body = "ld.param.u64 d0, [tensor]; st.global.u64 [map], d0;
        WORDS fence.proxy.tensormap::generic.release.gpu; fence.proxy.tensormap::generic.acquire.gpu [map], 128;
        ld.global.v4.b32 {r0, r1, r2, r3}, [from]; st.shared.v4.b32 [tile], {r0, r1, r2, r3};
        st.shared.v4.b32 [tile+16], {r0, r1, r2, r3}; fence.proxy.async;
        cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [map, {0}], [tile];
        cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;";
    let words: String = (8..128)
        .step_by(8)
        .map(|at| format!("ld.param.u64 d0, [tensor+{at}]; st.global.u64 [map+{at}], d0; "))
        .collect();
    let items = ".global .align 128 .b8 map[128]; .shared .align 128 .b8 tile[32];";
    let ptx = kernel_text(items, &body.replace("WORDS", &words))
        .replace("k_in) {", "k_in, .param .align 64 .b8 tensor[128]) {");
    let mut case = Case::simple("ragged_store", ptx, Launch::linear(1, 1), (1..=16).collect());
    case.buffers[0].truncate(20);
    case.steps[0]
        .inputs
        .push(Input::map(&TensorMap::new(TensorElement::F32, Address::NULL, &[5], &[], &[8]), 0));
    case
}

#[test]
fn a_tensor_may_end_with_its_buffer_but_not_after_it() {
    let mut case = ragged_store();
    assert_eq!(case.on_cpu(Control::new()).unwrap()[0], (1..=16).chain(1..=4).collect::<Vec<u8>>());
    case.buffers[0].truncate(16);
    assert!(case.on_cpu(Control::new()).unwrap_err().to_string().contains("out of bounds"));
}

/// `r4` has the low bits of three pointers, and `r5` and `r6` what was stored through two.
fn aligned_allocations() -> Case {
    let items =
        ".extern .func (.param .b64 pointer) ALLOCATE(.param .b64 bytes, .param .b64 align);
        .extern .func free(.param .b64 pointer);";
    let body = "call (d0), ALLOCATE, (24, 256); call (d1), ALLOCATE, (300, 512); call free, (d0);
        call (d2), ALLOCATE, (8, 256); st.u32 [d1], r0; st.u32 [d2], r1; bar.sync 0; ld.u32 r5, [d1]; ld.u32 r6, [d2];
        shr.u64 d3, d1, 1; or.b64 d3, d3, d0; or.b64 d3, d3, d2; cvt.u32.u64 r4, d3; and.b32 r4, r4, 255;
        call free, (d1); call free, (d2);";
    let [items, body] =
        [items, body].map(|text| text.replace("ALLOCATE", "__cuda_syscall_aligned_malloc"));
    case("aligned_allocations", &items, &body)
}

#[test]
fn an_allocation_can_be_aligned() {
    let mut case = aligned_allocations();
    registers(&case).iter().for_each(|r| assert_eq!(r[4..7], [0, r[0], r[1]]));
    case.ptx = case.ptx.replace("(24, 256)", "(24, 0)");
    assert!(case.on_cpu(Control::new()).unwrap_err().to_string().contains("power of two, not 0"));
}

fn grid_of_clusters() -> Case {
    let body = "mov.u32 r4, %nctaid.x; mov.u32 r5, %ctaid.x; mov.u32 r6, %nclusterid.x; mov.u32 r7, %cluster_ctarank;";
    let mut case = case("grid_of_clusters", "", body);
    case.ptx = (case.ptx.replace(HEADER, ".version 9.0 .target sm_90")).replace(
        "k_in) {",
        "k_in) .blocksareclusters .reqntid 32, 1, 1 .reqnctapercluster 2, 1, 1 {",
    );
    case.steps[0].launch = Launch::linear(4, 32);
    case
}

#[test]
fn a_grid_can_count_clusters() {
    for (thread, r) in (0..).zip(registers(&grid_of_clusters())) {
        assert_eq!(r[4..8], [8, thread / 32, 4, thread / 32 % 2]);
    }
}

fn cases() -> Vec<Case> {
    [vec![nth_bits(), wide_values(), ragged_store(), aligned_allocations()], fusions()].concat()
}

#[test]
#[ignore = "needs `cargo xtask toolkit`"]
fn needs_toolkit_ptxas_takes_every_kernel() {
    let toolkit = Toolkit::release(CudaVersion::new(13, 0)).unwrap();
    [cases(), vec![grid_of_clusters()]]
        .concat()
        .iter()
        .for_each(|case| _ = toolkit.assemble(&case.ptx, ArchId::plain(90), &[]).unwrap());
}

#[test]
fn a_grid_of_clusters_gives_the_recorded_bits() {
    recording::replay(include_str!("../recordings/grid_of_clusters.tsv"), &[grid_of_clusters()]);
}

#[test]
fn every_kernel_gives_the_recorded_bits() {
    recording::replay(include_str!("../recordings/rare.tsv"), &cases());
}

#[test]
#[ignore = "needs an sm_90 GPU"]
fn needs_gpu_every_kernel_gives_its_bits() {
    recording::record("rare.tsv", &cases());
}

#[test]
#[ignore = "needs an sm_90 GPU, and the driver of CUDA 13"]
fn needs_gpu_a_grid_counts_clusters() {
    recording::record("grid_of_clusters.tsv", &[grid_of_clusters()]);
}
