//! `run --sanitize`.

use std::fs;

use serde_json::Value;

use crate::{output, ptxmath, root};

#[test]
fn a_hazard_gives_status_1_and_saves_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let racy = fs::read_to_string(root().join("docs/reverse.ptx")).unwrap();
    fs::write(folder.path().join("sound.ptx"), racy.replace(".loc 1 5 5", "bar.sync 0;")).unwrap();
    fs::write(folder.path().join("racy.ptx"), racy).unwrap();
    let run = |file: &str, flags: &str, status| {
        let line = format!("run {file} reverse --grid 2 --block 256 {flags} out:y.npy:u32:256");
        output(ptxmath(&line).current_dir(folder.path()), status)
    };
    let json = |file, flags, status| run(file, flags, status).parse::<Value>().unwrap();

    assert_eq!(json("racy.ptx", "--json --sanitize", 1)["hazards"][0]["count"], 512);
    assert!(run("sound.ptx", "--sanitize=strict", 1).contains("(`out:y.npy:u32:256`)"));
    assert!(run("sound.ptx", "--sanitize --sanitizer-bytes 9", 2).contains("limit of 9 bytes"));
    assert!(run("sound.ptx", "--json", 2).contains("--sanitize"));
    assert!(!folder.path().join("y.npy").exists());

    assert!(run("sound.ptx", "--sanitize", 0).starts_with("The sanitizer found no hazard"));
    assert_eq!(json("sound.ptx", "--sanitize --json", 0)["hazards"], Value::Array(vec![]));
    assert!(folder.path().join("y.npy").exists());
}
