//! The C library. Doc comments on exported items are C's, as they become `include/ptxmath.h`.

// This crate is the foreign-call boundary to C.
#![allow(unsafe_code)]
// C finds an item by its symbol, and cbindgen by its `pub`.
#![allow(unreachable_pub, non_camel_case_types)]

mod argument;
mod arrays;
mod by_name;
#[cfg(test)]
mod header;
mod launch;
mod matrix;
mod module;
mod plain;
mod ptxm;
mod status;
