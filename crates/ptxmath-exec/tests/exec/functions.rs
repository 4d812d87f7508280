//! Mapping functions over arrays, and the conversion of arguments.

use ptxmath_exec::{
    ArchId, Argument, Control, Function, Kernel, Launch, Memory, Module, Options, Type,
};

use crate::module_text;

pub(crate) const FUNCTIONS: &str = "
.func (.param .b32 r) scale(.param .b32 x, .param .b64 k) {
    .reg .b32 a, b; .reg .b64 w;
    ld.param.b32 a, [x]; ld.param.b64 w, [k]; cvt.rn.f32.s64 b, w; mul.f32 a, a, b; st.param.b32 [r], a;
}
.func (.param .align 2 .b8 r[6]) turn(.param .align 2 .b8 x[6]) {
    .reg .b16 h<3>;
    ld.param.v2.b16 {h0, h1}, [x]; ld.param.b16 h2, [x+4]; st.param.v2.b16 [r], {h1, h2}; st.param.b16 [r+4], h0;
}
.func (.reg .u64 r) factorial(.reg .u64 n) {
    .reg .pred p; .reg .u64 m;
    setp.eq.u64 p, n, 0; mov.u64 r, 1; @p ret; sub.u64 m, n, 1; call (r), factorial, (m); mul.lo.u64 r, r, n;
}
.func (.reg .u32 r) look_up(.reg .u64 table, .reg .u32 i) { mad.wide.u32 table, i, 4, table; ld.u32 r, [table]; }
.global .u32 counter = 5;
.const .u32 stride = 1;
.func (.reg .u32 r) next(.reg .u32 unused) { ld.const.u32 r, [stride]; atom.global.add.u32 r, [counter], r; }
";

fn function(name: &str) -> Function {
    module_text(FUNCTIONS).parse::<Module>().unwrap().function(name).unwrap()
}

#[test]
fn modules_and_what_they_give_can_be_shared() {
    fn is_shareable<T: Send + Sync + 'static>(_: &T) {}
    is_shareable(&None::<(Module, Kernel, Function)>);
    assert_eq!(function("turn").name(), "turn");
}

#[test]
fn every_length_of_array_is_mapped() {
    let factorial = function("factorial");
    for count in [0, 1, 31, 1024, 1025, 40_000] {
        let inputs: Vec<u64> = (0..count).map(|n| n * 7 % 19).collect();
        let wanted: Vec<u64> = inputs.iter().map(|&n| (1..=n).product()).collect();
        assert!(factorial.map::<u64, u64>(&[&inputs]).unwrap() == wanted, "{count}");
    }
}

#[test]
fn structs_pass_by_value() {
    let turned: Vec<[u16; 3]> = function("turn").map(&[&[[1u16, 2, 3], [4, 5, 6]]]).unwrap();
    assert_eq!(turned, [[2, 3, 1], [5, 6, 4]]);
}

#[test]
fn types_come_from_use_and_numbers_are_converted_to_them() {
    let scale = function("scale");
    let types: Vec<_> = scale.parameters().iter().chain(scale.results()).map(|p| p.ty()).collect();
    assert_eq!(types, [Some(Type::F32), Some(Type::S64), Some(Type::F32)]);
    let [x, k] = scale.parameters() else { panic!() };
    assert_eq!(x.encode(&Argument::from(-3)).unwrap(), (-3f32).to_le_bytes());
    assert_eq!(x.encode(&0.1.into()).unwrap(), 0.1f32.to_le_bytes());
    assert_eq!(k.encode(&Argument::from(-3)).unwrap(), (-3i64).to_le_bytes());
}

#[test]
fn one_value_serves_every_element_and_other_lengths_are_refused() {
    let (inputs, mut outputs) = ([1.0f32, 2.0, 3.0], [0.0f32; 3]);
    let mut call = |factors: &[i64]| {
        let arguments = [bytemuck::cast_slice(&inputs), bytemuck::cast_slice(factors)];
        let results = &mut [bytemuck::cast_slice_mut(&mut outputs)];
        function("scale").call(&arguments, results, &mut Memory::new(), Control::new())
    };
    assert!(
        call(&[1, 2]).unwrap_err().to_string().ends_with("cannot take 16 bytes for 3 elements")
    );
    call(&[-2]).unwrap();
    assert_eq!(outputs, [-2.0, -4.0, -6.0]);
    assert!(function("scale").map::<f32, f32>(&[&inputs, &inputs]).is_err());
}

#[test]
fn a_fault_names_the_first_bad_element() {
    let table = [10u32, 20];
    let mut indices = vec![1u32; 100_000];
    (indices[70_001], indices[99_000]) = (2, 9);
    let (mut memory, mut results) = (Memory::new(), vec![0; 400_000]);
    let arguments = [&memory.map(&table).bits().to_le_bytes(), bytemuck::cast_slice(&indices)];
    let error = function("look_up").call(
        &arguments,
        &mut [&mut results],
        &mut memory,
        Control::new().threads(4),
    );
    assert!(error.unwrap_err().to_string().contains("element 70001: out of bounds"));
    assert_eq!(results[..4], 20u32.to_le_bytes());
}

#[test]
fn variables_start_afresh_unless_they_are_bound() {
    let next = function("next");
    for _ in 0..2 {
        assert!(next.map::<u32, u32>(&[&[0; 50_000]]).unwrap().into_iter().eq(5..50_005));
    }
    let (mut counter, mut stride, mut wide, mut results) = ([100u32], [3u32], [0u64], [0; 8]);
    let mut memory = Memory::new();
    memory.bind("counter", &mut counter);
    memory.bind("stride", &mut stride);
    for _ in 0..2 {
        next.call(&[&[0; 4]], &mut [&mut results], &mut memory, Control::new()).unwrap();
    }
    memory.bind("counter", &mut wide);
    let error =
        next.call(&[&[0; 4]], &mut [&mut results], &mut memory, Control::new()).unwrap_err();
    assert!(error.to_string().ends_with("`counter` has 4 bytes, not 8"));
    assert_eq!(counter, [112]);
}

#[test]
fn the_architecture_is_sm_90_if_that_runs_the_module() {
    let module = |target: &str, options| {
        Module::new(&format!(".version 8.7 .target {target} .entry k() {{}}"), options)
    };
    let arch = |target| module(target, Options::new()).unwrap().arch().to_string();
    assert_eq!(["sm_52", "sm_90a", "sm_100a"].map(arch), ["sm_90", "sm_90", "sm_100a"]);
    assert!(module("sm_90a", Options::new().arch(ArchId::plain(100))).is_err());
    let old = module("sm_52", Options::new().arch(ArchId::plain(52))).unwrap().kernel("k").unwrap();
    let launch = Launch::linear(1, 1).with_shared_bytes(100_000);
    assert!(old.launch(launch, &[], &mut Memory::new(), Control::new()).is_err());
}
