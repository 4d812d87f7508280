use crate::{assert_error, json};

const DATA: &str = "crates/ptxmath-image/tests/image/data";

#[test]
fn names_a_cubins_suffix() {
    let images = json(&format!("inspect {DATA}/cuda13-sm_100f.cubin"), 0);
    assert_eq!((&images[0]["arch"], &images[0]["kind"]), (&"sm_100f".into(), &"cubin".into()));
}

#[test]
fn says_which_image_a_device_uses() {
    let images = json(&format!("inspect {DATA}/cuda13.fatbin --runs-on 10.0"), 0);
    let chosen = images.as_array().unwrap().iter().find(|image| image["selected"] == true).unwrap();
    assert_eq!((&chosen["arch"], &chosen["kind"]), (&"sm_80".into(), &"ptx".into()));
    json(&format!("inspect {DATA}/cuda13.fatbin --runs-on 7.5"), 1);
}

#[test]
fn each_fatbin_of_a_library_has_its_own_choice() {
    let read = |name| std::fs::read(crate::root().join(DATA).join(name)).unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, [read("cuda12.fatbin"), read("cuda13.fatbin")].concat()).unwrap();
    let images = json(&format!("inspect '{}' --runs-on 10.3", file.path().display()), 0);
    let chosen = images.as_array().unwrap().iter().filter(|image| image["selected"] == true);
    assert_eq!(chosen.map(|image| &image["arch"]).collect::<Vec<_>>(), ["sm_100f", "sm_80"]);
}

#[test]
fn a_foreign_or_missing_file_is_named() {
    assert_error("inspect Cargo.toml", "Cargo.toml: not PTX");
    assert_error("inspect missing.cubin", "cannot read missing.cubin");
}

#[test]
fn the_start_of_a_file_is_enough_to_refuse_it() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let line = format!("inspect '{}'", file.path().display());
    let blank = vec![b' '; 1 << 20];
    let header = b".version 8.0 .target sm_90 ";
    // Only a reader that went on to the end would find this header.
    std::fs::write(&file, [&blank[..], header].concat()).unwrap();
    assert_error(&line, "not PTX");
    std::fs::write(&file, [&header[..], b"{", &blank, b"}"].concat()).unwrap();
    assert_eq!(json(&line, 0)[0]["arch"], "sm_90");
    std::fs::write(&file, "!<arch>\n").unwrap();
    assert_error(&line, "static library");
}
