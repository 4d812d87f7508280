use crate::{assert_error, json};

#[test]
fn lists_the_whole_registry() {
    assert_eq!(json("list", 0).as_array().unwrap().len(), ptxmath::Instruction::all().count());
}

#[test]
fn evidence_depends_on_the_architecture() {
    for (arch, evidence) in
        [("90a", "measured"), ("8.9", "published"), ("80", "assumed"), ("70", "unavailable")]
    {
        assert_eq!(json(&format!("list TANH f32 --arch {arch}"), 0)[0]["evidence"], evidence);
    }
}

#[test]
fn no_match_suggests_the_nearest() {
    assert_error("list tanh.f64", "did you mean tanh.approx.f");
}
