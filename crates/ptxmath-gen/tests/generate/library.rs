use ptxmath_gen::{Error, Library, Toolkit};

use crate::functions;

const HEADER: &str = ".version 8.0\n.target sm_80\n.address_size 64\n";

/// The shape of NVRTC's output: `___sins` reaches a table through a helper.
const ITEMS: &str = "
.weak .func reduce();
.visible .global .b32 table[1] = {7};
.global .b32 unused;
.visible .func ___sins() { call reduce; /* reduce */ }
.visible .func ___coss() { call reduce; }
.visible .func ___abss() { ret; }
.weak .func reduce() { ld.global.b32 reduced, [table]; }
";

fn library() -> Library {
    format!("{HEADER}{ITEMS}").parse().unwrap()
}

#[test]
fn a_selection_has_just_what_it_reaches_under_names_of_its_own() {
    let definitions = library().select(&functions("___sins")).unwrap().definitions();
    assert_eq!(
        Vec::from_iter(definitions.split_terminator("\n\n")),
        [
            ".func ___sins$reduce();",
            ".global .b32 ___sins$table[1] = {7};",
            ".func ___sins() { call ___sins$reduce; /* reduce */ }",
            ".func ___sins$reduce() { ld.global.b32 reduced, [___sins$table]; }",
        ]
    );
    assert_eq!(
        library().select(&functions("___abss")).unwrap().definitions(),
        ".func ___abss() { ret; }\n\n"
    );
}

#[test]
fn selecting_from_a_saved_file_gives_the_same() {
    let saved = library().select(&functions("___sins ___coss")).unwrap().to_string();
    let cosine = functions("___coss");
    for text in [saved.replace('\n', "\r\n"), format!("\u{feff}{saved}"), saved] {
        let again = text.parse::<Library>().unwrap().select(&cosine).unwrap();
        assert_eq!(again.to_string(), library().select(&cosine).unwrap().to_string());
    }
}

#[test]
fn pasting_replaces_prototypes_and_raises_the_version() {
    let module = "// mine\n.version 7.8 .target sm_90, debug .address_size 64
.extern .func ___abss();
.func ___coss() { ret; }
.entry k() { call ___abss; call ___coss; call ___tans; } // ___sins";
    let pasted = library().paste_into(module).unwrap();
    assert_eq!(
        Vec::from_iter(pasted.lines().filter(|line| !line.is_empty())),
        [
            "// mine",
            ".version 8.0",
            ".target sm_90, debug",
            ".address_size 64",
            ".func ___abss() { ret; }",
            ".func ___coss() { ret; }",
            ".entry k() { call ___abss; call ___coss; call ___tans; } // ___sins",
        ]
    );
}

#[test]
fn refusals_name_their_cause() {
    let parsed = |text: String| text.parse::<Library>().unwrap_err();
    for (error, cause) in [
        (library().select(&functions("___tans")).unwrap_err(), "does not define ___tans"),
        (library().paste_into(&HEADER.replace("80", "75")).unwrap_err(), "this sm_75 module"),
        (parsed(format!("{HEADER}.extern .func htanh();")), "does not define htanh"),
        (parsed(format!("{HEADER}.file 1 \"a.cu\"")), "line information"),
        (parsed(format!("{HEADER}.global .b8 a, b;")), "several variables"),
        (parsed(HEADER.replace("64", "32")), "32-bit"),
        (parsed("{}".to_owned()), "line 1, column 1"),
    ] {
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn a_folder_without_a_working_nvrtc_is_an_error() {
    let folder = tempfile::tempdir().unwrap();
    assert!(matches!(Toolkit::at(&folder), Err(Error::MissingPart { .. })));
    let suffix = std::env::consts::DLL_SUFFIX;
    for (subfolder, name) in [("lib", "libnvrtc"), ("bin", "nvrtc64_130_0")] {
        std::fs::create_dir(folder.path().join(subfolder)).unwrap();
        std::fs::write(folder.path().join(format!("{subfolder}/{name}{suffix}")), "text").unwrap();
    }
    assert!(matches!(Toolkit::at(&folder), Err(Error::Load { .. })));
}
