//! Arguments that begin with a hyphen and are not our options.
//!
//! clap takes `-inf` for three flags, and its `allow_hyphen_values` swallows every later option
//! too. A leading space gets such an argument through, and the parsers of values trim it.

use std::ffi::OsString;

/// Puts a space before each negative number and each of nvcc's options, up to a `--`.
pub(crate) fn shield(arguments: impl Iterator<Item = OsString>) -> impl Iterator<Item = OsString> {
    let mut options_ended = false;
    arguments.map(move |argument| {
        options_ended |= argument == "--";
        match argument.to_str() {
            Some(text) if !options_ended && is_value(text) => format!(" {text}").into(),
            _ => argument,
        }
    })
}

fn is_value(argument: &str) -> bool {
    const STARTS: [&str; 11] = [
        ".",
        "inf",
        "nan",
        "pi",
        "π",
        "gencode",
        "arch",
        "code",
        "-generate-code",
        "-gpu-arch",
        "-gpu-code",
    ];
    argument.to_ascii_lowercase().strip_prefix('-').is_some_and(|rest| {
        rest.starts_with(|c: char| c.is_ascii_digit())
            || rest.starts_with("dcmake_cuda")
            || STARTS.iter().any(|start| rest.starts_with(start))
    })
}
