//! Spellings, the architectures that have each form, and the default instructions.

use std::collections::HashSet;

use ptxmath::matrix::Element::{self, *};
use ptxmath::matrix::{Mma, TensorCore};
use ptxmath::{ArchId, Evidence};

const BF16: &str = "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32";

#[test]
fn every_form_has_one_name_that_reads_back() {
    let mut names = HashSet::new();
    for mma in Mma::all() {
        assert_eq!(mma.to_string().parse(), Ok(mma));
        assert_eq!(mma.listed(), mma);
        assert!(names.insert(mma.to_string()), "{mma}");
    }
}

#[test]
fn a_name_is_read_as_people_type_it() {
    for name in [
        "MMA.SYNC.ALIGNED.M16N8K16.ROW.COL.F32.BF16.BF16.F32",
        "\u{feff} mma.aligned.sync.row.col.m16n8k16.f32.bf16.bf16.f32;\r\n",
        "mma.m16n8k16.f32.bf16.bf16.f32",
    ] {
        assert_eq!(name.parse::<Mma>().unwrap().to_string(), BF16);
    }
    assert_eq!(" .E4M3\n".parse(), Ok(E4m3));
}

#[test]
fn a_name_that_ptx_lacks_is_refused_with_the_reason() {
    for (name, reason) in [
        ("", "does not start with mma"),
        ("mma.f32.f16.f16.f32", "needs a shape"),
        ("mma.m16n8k16.f32.f16", "types of D, A, B and C"),
        ("mma.m16n8k16.f32.f16.bf16.f32", "no form that multiplies these types"),
        ("mma.m16n8k8.f32.f32.f32.f32", "no form that multiplies these types"),
        ("mma.m16n8k32.f32.bf16.bf16.f32", "do not come in this shape"),
        ("mma.m16n8k16.f16.bf16.bf16.f16", "no such accumulator"),
        ("mma.m16n8k16.col.row.f32.f16.f16.f32", "no such layout"),
        ("mma.m16n8k16.satfinite.f32.f16.f16.f32", "does not go with these types"),
        ("mma.m16n8k256.s32.b1.b1.s32", "a modifier is missing"),
        ("mma.m16n8k32.kind::f8f6f4.f32.e2m1.e2m1.f32", "no computed form has"),
        ("wgmma.m64n12k16.f32.f16.f16", "do not come in this shape"),
        ("wgmma.m64n40k32.s32.s8.s8", "do not come in this shape"),
    ] {
        let error = name.parse::<Mma>().unwrap_err().to_string();
        assert!(error.contains(reason), "{name}: {error}");
    }
}

#[test]
fn each_architecture_has_evidence_or_is_refused() {
    let sparse = "mma.sp.m16n8k32.f32.f16.f16.f32";
    for (name, arch, evidence, refusal) in [
        (BF16, 90, Evidence::Measured, ""),
        (BF16, 80, Evidence::Published, ""),
        ("mma.m16n8k8.f32.f16.f16.f32", 75, Evidence::Paper, ""),
        (BF16, 75, Evidence::Unavailable, "it needs sm_80 or newer"),
        ("wgmma.m64n8k16.f32.f16.f16", 100, Evidence::Unavailable, "it needs sm_90a"),
        (BF16, 87, Evidence::Unknown, "no rule for tensor cores on sm_87; it has sm_70, sm_75"),
        (BF16, 120, Evidence::Unknown, "no rule for tensor cores on sm_120"),
        (sparse, 80, Evidence::Unknown, "nobody has measured or published"),
    ] {
        let (mma, arch) = (name.parse::<Mma>().unwrap(), ArchId::plain(arch));
        assert_eq!(mma.evidence(arch), evidence, "{name} on {arch}");
        match mma.on(arch) {
            Ok(core) => assert_eq!((core.evidence(), refusal), (evidence, "")),
            Err(error) => {
                assert!(!refusal.is_empty() && error.to_string().contains(refusal), "{error}");
            }
        }
    }
}

#[test]
fn types_choose_an_instruction_or_say_why_not() {
    let choice = |inputs: [Element; 2], accumulator, arch| {
        let core = TensorCore::for_types(inputs, accumulator, ArchId::plain(arch));
        core.map_or_else(|error| error.to_string(), |core| core.to_string())
    };
    for (inputs, accumulator, arch, text) in [
        ([F16; 2], None, 70, "mma.sync.aligned.m8n8k4.row.col.f32.f16.f16.f32"),
        ([Bf16; 2], None, 80, BF16),
        ([S8; 2], None, 80, "m16n8k32.row.col.satfinite.s32.s8.s8.s32"),
        ([E4m3, E5m2], Some(F16), 90, "wgmma.mma_async.sync.aligned.m64n128k32.f16.e4m3.e5m2"),
        ([F64; 2], None, 90, "m16n8k16.row.col.f64.f64.f64.f64"),
        ([E4m3; 2], None, 100, "tcgen05.mma.kind::f8f6f4"),
        ([E4m3; 2], None, 80, "sm_80 has no tensor-core instruction that multiplies e4m3 by e4m3"),
        ([F16, Bf16], None, 90, "multiplies f16 by bf16"),
        ([F32; 2], None, 90, "name a tf32 instruction"),
        ([B1; 2], None, 90, "`.and.popc` or `.xor.popc`"),
    ] {
        let found = choice(inputs, accumulator, arch);
        assert!(found.contains(text), "{found}");
    }
}
