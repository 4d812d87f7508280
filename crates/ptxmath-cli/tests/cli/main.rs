//! Runs the `ptxmath` binary as a user does. One module for each subcommand.

mod accuracy;
mod arch;
mod binaries;
mod check;
mod devices;
mod docs;
mod eval;
mod execute;
mod gen_ptx;
mod inspect;
mod list;
mod matmul;
mod replay;
mod sanitize;
mod shell;
mod validate;

use std::path::Path;

use assert_cmd::Command;

/// The binary with the arguments of a shell-quoted line, in the workspace's root.
fn ptxmath(line: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ptxmath"));
    command.args(shlex::split(line).unwrap()).current_dir(root());
    command
}

fn root() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))
}

/// What a command that ends with this exit status writes: stdout, or for status 2 stderr.
fn output(command: &mut Command, status: i32) -> String {
    let output = command.assert().code(status).get_output().clone();
    String::from_utf8(if status == 2 { output.stderr } else { output.stdout }).unwrap()
}

fn json(line: &str, status: i32) -> serde_json::Value {
    serde_json::from_str(&output(ptxmath(line).arg("--json"), status)).unwrap()
}

#[track_caller]
fn assert_error(line: &str, message: &str) {
    let error = output(&mut ptxmath(line), 2);
    assert!(error.contains(message), "{line}: {error}");
}
