//! Tests against the driver in `mock.c`.

use std::path::Path;
use std::process::Command;
use std::{env, fs, thread};

use ptxmath_device::{Device, Error, devices};

/// A library's file name, what its `cuInit` returns, and whether its GPU is a MIG instance.
type Mock = (&'static str, u32, bool);

const WORKING: Mock = ("libcuda.so.1", 0, false);

/// Runs the calling test again with the mocks on the library path, which is read only at start-up.
fn with_drivers(mocks: &[Mock], test: impl FnOnce()) {
    const MARK: &str = "PTXMATH_MOCK_DRIVER";
    if env::var_os(MARK).is_some() {
        return test();
    }
    let name = thread::current().name().unwrap().to_owned();
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name.replace(':', "_"));
    fs::create_dir_all(&folder).unwrap();
    for &(file, status, is_mig) in mocks {
        let mut cc = Command::new("cc");
        cc.args(["-shared", "-fPIC", concat!(env!("CARGO_MANIFEST_DIR"), "/tests/device/mock.c")]);
        cc.args([format!("-DINIT_STATUS={status}"), format!("-DIS_MIG={}", u8::from(is_mig))]);
        assert!(cc.arg("-o").arg(folder.join(file)).status().unwrap().success());
    }
    let mut again = Command::new(env::current_exe().unwrap());
    again.args(["--exact", &name]).env(MARK, "").env("LD_LIBRARY_PATH", folder);
    let output = again.output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains(" 1 passed"), "{output:?}");
}

#[test]
fn a_stub_does_not_hide_the_driver() {
    with_drivers(&[WORKING, ("libcuda.so", 34, false)], || {
        assert_eq!(devices().unwrap()[0].uuid, "GPU-11111111-1111-1111-1111-111111111111");
    });
}

#[test]
fn a_status_that_nobody_knows_is_given_by_its_number() {
    with_drivers(&[("libcuda.so.1", 12345, false)], || {
        assert_eq!(devices().unwrap_err().to_string(), "cuInit failed: error 12345");
    });
}

#[test]
fn a_mig_instance_is_called_so() {
    with_drivers(&[("libcuda.so.1", 0, true)], || {
        assert_eq!(devices().unwrap()[0].uuid, "MIG-22222222-2222-2222-2222-222222222222");
    });
}

#[test]
fn memory_is_freed_only_after_the_work_on_it() {
    // The mock aborts otherwise.
    with_drivers(&[WORKING], || drop(Device::open(0).unwrap().zeroed(4).unwrap()));
}

#[test]
fn a_function_that_the_driver_lacks_is_an_error() {
    with_drivers(&[WORKING], || {
        let error = Device::open(0).unwrap().upload(&[1u8]).unwrap_err();
        assert!(matches!(error, Error::Driver { call: "cuMemcpyHtoD_v2", .. }), "{error}");
    });
}
