//! `ptxmath inspect`: the architectures in a file.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::Context;
use ptxmath_arch::{ArchId, Code, PtxVersion};
use ptxmath_image::{Error, Image};
use serde::Serialize;

use crate::output::note;
use crate::{Answer, arch, files, output};

/// PyTorch's CUDA library, among the largest there are, has about a quarter of this.
const MAX_FILE_BYTES: usize = u32::MAX as usize;

/// Name the architectures in a PTX file, cubin, fatbin or ELF library.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  ptxmath inspect kernel.cubin
  ptxmath inspect libkernels.so --runs-on 12.0
  ptxmath inspect kernels.fatbin --json")]
pub(crate) struct Args {
    /// The file to read.
    file: PathBuf,
    /// Mark the image that this device would use of each fatbin; exit with 1 if there is none.
    ///
    /// DEVICE is a compute capability in any spelling, or `native` for GPU 0.
    #[arg(long, value_name = "DEVICE")]
    runs_on: Option<String>,
    /// Print an array of objects, one for each image.
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct ImageJson {
    arch: ArchId,
    kind: &'static str,
    ptx_version: Option<PtxVersion>,
    fatbin: usize,
    offset: usize,
    size: usize,
    #[serde(flatten)]
    verdict: Option<VerdictJson>,
}

#[derive(Serialize)]
struct VerdictJson {
    runs: bool,
    selected: bool,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Answer> {
    let name = args.file.display();
    let check_start = |start: &[u8]| match images_in(start) {
        Err(error @ (Error::Foreign | Error::StaticLibrary)) => {
            Err(error).context(name.to_string())
        }
        _ => Ok(()),
    };
    let file = files::read_checking_start(&args.file, MAX_FILE_BYTES, check_start)?;
    let images = images_in(&file).with_context(|| name.to_string())?;
    let device = args.runs_on.as_deref().map(arch::device).transpose()?;
    // Images come fatbin by fatbin.
    let fatbins = images.chunk_by(|a, b| a.fatbin == b.fatbin);
    let choices: HashMap<usize, Option<Code>> = fatbins
        .map(|all| {
            (
                all[0].fatbin,
                device.and_then(|device| device.select_image(all.iter().map(|i| i.code))),
            )
        })
        .collect();
    let is_selected = |image: &Image| choices[&image.fatbin] == Some(image.code);
    let unserved = choices.values().filter(|choice| choice.is_none()).count();

    if args.json {
        output::json_array(images.iter().map(|image| ImageJson {
            arch: image.code.arch(),
            kind: kind(image.code),
            ptx_version: image.ptx_version,
            fatbin: image.fatbin,
            offset: image.bytes.start,
            size: image.bytes.len(),
            verdict: device.map(|device| VerdictJson {
                runs: image.code.runs_on(device).is_ok(),
                selected: is_selected(image),
            }),
        }))?;
    } else {
        let rows = grouped(&images).into_iter().map(|group| {
            let Image { code, ptx_version, .. } = *group[0];
            let selected = group.iter().filter(|image| is_selected(image)).count();
            let verdict = match device.map(|device| code.runs_on(device)) {
                None => String::new(),
                Some(Err(reason)) => format!("no: {reason}"),
                Some(Ok(())) if selected == 0 => "would run".to_owned(),
                Some(Ok(())) if selected == group.len() => "selected".to_owned(),
                Some(Ok(())) => format!("{selected} selected"),
            };
            let version = ptx_version.map(|version| format!(" {version}")).unwrap_or_default();
            let times =
                if group.len() > 1 { format!(" ({} images)", group.len()) } else { String::new() };
            [code.arch().to_string(), format!("{}{version}{times}", kind(code)), verdict]
        });
        output::table("", rows)?;
    }
    match device {
        Some(_) if unserved == choices.len() => return Ok(Answer::No),
        Some(device) if unserved > 0 => {
            note!("note: {unserved} of the {} fatbins have no image for {device}", choices.len());
        }
        _ => {}
    }
    Ok(Answer::Yes)
}

fn images_in(file: &[u8]) -> Result<Vec<Image>, Error> {
    match encoding_rs::Encoding::for_bom(file) {
        Some((encoding, _)) => ptxmath_image::inspect(encoding.decode(file).0.as_bytes()),
        None => ptxmath_image::inspect(file),
    }
}

fn kind(code: Code) -> &'static str {
    match code {
        Code::Cubin(_) => "cubin",
        Code::Ptx(_) => "ptx",
        Code::Lto(_) => "lto",
        _ => "other",
    }
}

/// A library repeats the same few architectures once for each of its source files.
fn grouped(images: &[Image]) -> Vec<Vec<&Image>> {
    let key = |image: &Image| (image.code, image.ptx_version);
    let mut groups: Vec<Vec<&Image>> = Vec::new();
    for image in images {
        match groups.iter_mut().find(|group| key(group[0]) == key(image)) {
            Some(group) => group.push(image),
            None => groups.push(vec![image]),
        }
    }
    groups
}
