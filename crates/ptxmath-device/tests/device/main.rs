//! Tests of `ptxmath-device`.

#[cfg(target_os = "linux")]
mod mock;
mod needs_gpu;

#[test]
#[ignore = "needs `cargo xtask toolkit`"]
fn needs_toolkit_the_constants_are_those_of_the_header() {
    let header = concat!(env!("PTXMATH_TOOLKITS"), "/13.0/nvidia/cu13/include/cuda.h");
    let header = std::fs::read_to_string(header).unwrap().replace(',', " ");
    let words: Vec<&str> = header.split_whitespace().collect();
    let constants = include_str!("../../src/sys/constants.rs").split("const ").skip(1);
    assert!(constants.clone().count() > 30);
    for constant in constants {
        let (name, value) = constant.trim().split_once(": c_uint = ").unwrap();
        let definition = [name, "=", value.split(';').next().unwrap()];
        assert!(words.windows(3).any(|three| three == definition), "{definition:?}");
    }
}
