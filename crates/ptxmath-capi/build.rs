//! Names the shared library, so that a program records that name and not the path it was linked by.

use std::env;

fn main() {
    let variable = |name| env::var(name).unwrap_or_default();
    if variable("CARGO_CFG_TARGET_VENDOR") == "apple" {
        println!("cargo::rustc-link-arg-cdylib=-Wl,-install_name,@rpath/libptxmath.dylib");
    } else if variable("CARGO_CFG_TARGET_FAMILY") == "unix" {
        println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libptxmath.so");
    }
    // The tests ask the `cc` crate for this target's compiler.
    println!("cargo::rustc-env=TARGET={}", variable("TARGET"));
    println!("cargo::rerun-if-changed=build.rs");
}
