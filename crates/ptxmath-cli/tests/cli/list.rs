use crate::{assert_error, json};

#[test]
fn lists_the_whole_registry() {
    let count = ptxmath::Instruction::all().count() + ptxmath::matrix::Mma::all().count();
    assert_eq!(json("list", 0).as_array().unwrap().len(), count);
}

#[test]
fn tensor_cores_are_listed_with_their_evidence() {
    for (arch, evidence) in
        [("90", "measured"), ("80", "published"), ("120", "unknown"), ("75", "unavailable")]
    {
        let entry = &json(&format!("list mma.m16n8k16.f32.bf16.bf16.f32 --arch {arch}"), 0)[0];
        assert_eq!((&entry["evidence"], &entry["tensor_core"]), (&evidence.into(), &true.into()));
    }
}

#[test]
fn evidence_depends_on_the_architecture() {
    for (arch, evidence) in
        [("90a", "measured"), ("8.9", "published"), ("80", "assumed"), ("70", "unavailable")]
    {
        assert_eq!(json(&format!("list TANH.f32 --arch {arch}"), 0)[0]["evidence"], evidence);
    }
}

#[test]
fn no_match_suggests_the_nearest() {
    assert_error("list tanh.f64", "did you mean tanh.approx.f");
}

#[test]
fn names_are_separated_as_for_validate() {
    for names in ["tanh.f16 ex2.f16", "'tanh.f16 ex2.f16'", "tanh.f16,ex2.f16,tanh.f16"] {
        let listed = json(&format!("list {names}"), 0);
        let mut listed: Vec<_> =
            listed.as_array().unwrap().iter().map(|one| one["instruction"].as_str()).collect();
        listed.sort();
        assert_eq!(listed, ["ex2.approx.f16", "tanh.approx.f16"].map(Some));
    }
}
