//! Runs `ptxmath gen-ptx`, after installing the toolkit if the machine lacks it.

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use ptxmath_gen::{CudaVersion, Error, Toolkit};
use xshell::Shell;

use crate::{cli, toolkit};

pub(crate) fn run(shell: &Shell, mut arguments: Vec<OsString>) -> anyhow::Result<ExitCode> {
    let words: Vec<_> = arguments.iter().map(|word| word.to_string_lossy()).collect();
    let words = words.iter().flat_map(|word| word.splitn(2, '='));
    let mut from_cuda = words.clone().skip_while(|&word| word != "--cuda");

    if words.clone().any(|word| matches!(word, "-h" | "--help" | "--list")) {
        // These need no toolkit.
    } else if from_cuda.next().is_some() {
        let release = from_cuda.next().filter(|cuda| !Path::new(cuda).is_dir());
        if let Some(Ok(release)) = release.map(str::parse::<CudaVersion>)
            && Toolkit::release(release).is_err()
        {
            toolkit::install(&release.to_string())?;
        }
    } else if let Err(Error::NoToolkit | Error::OldToolkit(_)) = Toolkit::find() {
        eprintln!("No CUDA toolkit from 11.8 on is installed, so the pinned one is used.");
        arguments.splice(..0, ["--cuda".into(), toolkit::install(toolkit::DEFAULT)?.into()]);
    }
    cli::run(shell, "gen-ptx", &arguments)
}
