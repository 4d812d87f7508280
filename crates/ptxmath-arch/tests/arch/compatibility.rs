use ptxmath_arch::{ArchList, Code, Incompatible};

use crate::{arch, device};

#[test]
fn a_refusal_gives_its_reason() {
    for (code, on, reason) in [
        (Code::Ptx(arch("90")), "8.9", "sm_90 needs compute capability 9.0 or later"),
        (Code::Ptx(arch("90a")), "10.0", "sm_90a is specific to compute capability 9.0"),
        (
            Code::Ptx(arch("100f")),
            "12.0",
            "sm_100f is specific to a family that 12.0 is not part of",
        ),
        (Code::Cubin(arch("89")), "9.0", "a cubin for sm_89 runs only on compute capability 8.x"),
        (Code::Cubin(arch("86")), "8.0", "sm_86 needs compute capability 8.6 or later"),
        (Code::Lto(arch("90")), "9.0", "LTO code for sm_90 must be linked before it can run"),
    ] {
        assert_eq!(code.runs_on(device(on)).unwrap_err().to_string(), reason);
    }
}

#[test]
fn cubins_run_within_their_major_number() {
    for (cubin, on) in
        [("80", "8.9"), ("100f", "10.3"), ("120", "12.1"), ("87", "8.7"), ("90a", "9.0")]
    {
        assert_eq!(arch(cubin).cubin_runs_on(device(on)), Ok(()), "{cubin} on {on}");
    }
    for (cubin, on) in [("80", "8.7"), ("87", "8.9"), ("100", "10.1")] {
        assert!(matches!(arch(cubin).cubin_runs_on(device(on)), Err(Incompatible::Tegra(..))));
    }
}

#[test]
fn a_known_family_takes_in_its_future_members() {
    for (code, on, runs) in [
        ("100f", "10.9", true),
        ("101f", "11.1", true),
        ("121f", "12.5", true),
        ("100f", "10.1", false),
        ("101f", "10.9", false),
        ("120f", "13.0", false),
    ] {
        assert_eq!(arch(code).ptx_runs_on(device(on)).is_ok(), runs, "{code} on {on}");
    }
}

#[test]
fn a_future_family_is_not_guessed() {
    assert_eq!(arch("130f").ptx_runs_on(device("13.0")), Ok(()));
    assert_eq!(arch("90").ptx_runs_on(device("13.0")), Ok(()));
    let unknown = arch("130f").ptx_runs_on(device("13.1"));
    assert!(matches!(unknown, Err(Incompatible::UnknownFamily(..))));
    let accepted: Vec<_> = device("13.0").accepted_arch_ids().collect();
    assert!(accepted.ends_with(&["121", "130", "130f", "130a"].map(arch)));
}

#[test]
fn a_device_prefers_the_closest_cubin_to_any_ptx() {
    let list: ArchList = "80;86-real;89-virtual;90-real;90a-real;100f-real".parse().unwrap();
    let chosen = |on| device(on).select_image(list.targets().flat_map(|target| target.codes()));
    for (on, image) in
        [("8.9", "sm_86"), ("9.0", "sm_90a"), ("10.3", "sm_100f"), ("12.0", "compute_89")]
    {
        assert_eq!(chosen(on).unwrap().to_string(), image);
    }
    assert_eq!(chosen("7.5"), None);
}

#[test]
fn a_tuning_for_the_old_name_of_sm_110_still_applies() {
    let best = |keys: &[&str]| device("11.0").select_tuning(keys.iter().map(|key| (arch(key), ())));
    assert_eq!(best(&["101a", "103"]).unwrap().0, arch("101a"));
    assert_eq!(best(&["110", "101a"]).unwrap().0, arch("110"));
}
