use serde_json::json;

use crate::{assert_error, json, output, ptxmath};

#[test]
fn json_has_an_object_for_each_entry() {
    let entries = json("arch '90a-real;10.0' sm_130", 0);
    let fields = |index: usize| {
        json!(["arch", "compute_capability", "min_ptx_version"].map(|key| &entries[index][key]))
    };
    assert_eq!(fields(0), json!(["sm_90a", "9.0", "8.0"]));
    assert_eq!(fields(1), json!(["sm_100", "10.0", "8.6"]));
    assert_eq!(fields(2), json!(["sm_130", "13.0", null]));
    assert_eq!(entries[2]["built_from"], "compute_130");
}

#[test]
fn nvcc_options_need_no_quotes() {
    let line = "arch -gencode arch=compute_80,code=sm_80 -arch=sm_90 --to CMake";
    assert_eq!(output(&mut ptxmath(line), 0), "80-real;90\n");
}

#[test]
fn reads_nvidia_smi_from_stdin() {
    let mut command = ptxmath("arch - --to torch");
    assert_eq!(output(command.write_stdin("compute_cap\r\n8.9\r\n8.9\r\n"), 0), "8.9\n");
    let utf16 = b"\xff\xfe9\0.\x000\0".to_vec();
    assert_eq!(output(command.write_stdin(utf16), 0), "9.0\n");
    assert!(output(command.write_stdin("90 ".repeat(30_000)), 2).contains("limit"));
}

#[test]
fn keywords_are_resolved_only_where_they_must_be() {
    assert_eq!(json("arch all-major --to cmake", 0), "all-major");
    assert_eq!(json("arch all-major --to torch --toolkit 11.8", 0), "3.5;5.0;6.0;7.0;8.0;9.0+PTX");
}

#[test]
fn runs_on_answers_by_exit_status() {
    assert_eq!(json("arch sm_80 --runs-on 12.0", 0)[0]["runs"], true);
    assert_eq!(json("arch sm_80 --runs-on 12.0 --as-built", 1)[0]["runs"], false);
    assert_eq!(json("arch '90a;80' --runs-on sm_120", 0)[0]["runs"], false);
    let reason = &json("arch sm_90a --runs-on 10.0", 1)[0]["reason"];
    assert_eq!(reason, "sm_90a is specific to compute capability 9.0");
}

#[test]
fn a_family_is_open_to_later_members() {
    assert!(output(&mut ptxmath("arch sm_103f"), 0).contains(" 10.3 and later 10.x\n"));
    assert_eq!(json("arch sm_100f --runs-on 10.9", 0)[0]["runs"], true);
}

#[test]
fn bad_input_is_named() {
    assert_error("arch '75;8.0a'", "`8.0a`: architecture-specific");
    assert_error("arch 90 --runs-on h100", "bad device for --runs-on: `h100`");
    assert_error("arch 90 --runs-on cuda:0", "`native` is GPU 0");
    assert_error("arch '100-real;100f-real' --to nvcc", "nvcc refuses to build sm_100 both");
    assert_error("arch 90.0", "did you mean 9.0?");
    assert_error("arch ''", "no architecture is named");
    assert_error("arch all --toolkit 99.0", "CUDA 99.0 are unknown");
}
