//! How `check` sums up a file with many findings.

use std::fs;

use crate::{output, ptxmath};

/// 30 kernels that fuse twice, and 20 that each have an unknown instruction of their own.
fn check(flags: &str) -> String {
    let fusing = (0..30).map(|n| {
        format!(
            ".entry k{n}(.param .u64 p) {{ .reg .b64 a; .reg .f32 x, y; ld.param.u64 a, [p];
            ld.f32 x, [a]; mul.f32 y, x, x; add.f32 x, y, x;
            mul.f32 y, x, x; add.f32 x, y, x; st.f32 [a], x; }}\n"
        )
    });
    let refused = (0..20).map(|n| format!(".entry bad{n}() {{ frob{n}; }}\n"));
    let kernels: String = fusing.chain(refused).collect();
    let folder = tempfile::tempdir().unwrap();
    let ptx = format!(".version 8.0 .target sm_90 .address_size 64\n{kernels}");
    fs::write(folder.path().join("many.ptx"), ptx).unwrap();
    output(ptxmath(&format!("check many.ptx {flags}")).current_dir(folder.path()), 1)
}

#[test]
fn findings_that_are_alike_take_one_line() {
    let printed = check("");
    assert!(printed.starts_with("30 of 50 kernels can run.\n"), "{printed}");
    assert_eq!(printed.matches("fuses").count(), 1, "{printed}");
    assert!(printed.contains("into this (60 findings in 30 functions)\n"), "{printed}");
    assert!(printed.contains("\n  bad0: many.ptx:92: "), "{printed}");
    assert!(printed.contains("and 8 more; --all lists them"), "{printed}");
    assert!(
        printed.contains("On sm_90: 20 unsupported, 60 in doubt.\nRaces and uninit"),
        "{printed}"
    );
}

#[test]
fn all_and_json_leave_nothing_out() {
    let printed = check("--all");
    assert_eq!(printed.matches(": ptxas: ").count(), 60);
    assert_eq!(printed.matches(": unsupported: ").count(), 20);

    let report: serde_json::Value = serde_json::from_str(&check("--json")).unwrap();
    assert_eq!(report["findings"].as_array().unwrap().len(), 80);
    let (first, last) = (&report["findings"][0], &report["kernels"][49]);
    assert_eq!((&first["line"], &first["function"]), (&3.into(), &"k0".into()));
    assert_eq!((&last["name"], &last["runs"]), (&"bad19".into(), &false.into()));
    assert!(last["reason"].as_str().unwrap().contains("frob19"));
}
