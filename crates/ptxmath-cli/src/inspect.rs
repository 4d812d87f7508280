//! `ptxmath inspect`: the architectures in a file.

use std::path::PathBuf;

use anyhow::Context;
use ptxmath_arch::Code;
use ptxmath_image::Image;
use serde_json::json;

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
    /// Mark the image that this device would use; exit with 1 if there is none.
    ///
    /// DEVICE is a compute capability in any spelling, or `native` for GPU 0. The images of a
    /// library with several fatbins are judged as one set.
    #[arg(long, value_name = "DEVICE")]
    runs_on: Option<String>,
    /// Print an array of objects, one for each image.
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Answer> {
    let name = args.file.display();
    let mut file = files::read(&args.file, MAX_FILE_BYTES)?;
    if let Some((encoding, _)) = encoding_rs::Encoding::for_bom(&file) {
        file = encoding.decode(&file).0.into_owned().into_bytes();
    }
    let images = ptxmath_image::inspect(&file).with_context(|| name.to_string())?;
    let device = args.runs_on.as_deref().map(arch::device).transpose()?;
    let chosen = device.and_then(|device| device.select_image(images.iter().map(|i| i.code)));

    if args.json {
        let objects = images.iter().map(|image| {
            let mut object = json!({
                "arch": image.code.arch(),
                "kind": kind(image.code),
                "ptx_version": image.ptx_version,
                "offset": image.bytes.start,
                "size": image.bytes.len(),
            });
            if let Some(device) = device {
                object["runs"] = image.code.runs_on(device).is_ok().into();
                object["selected"] = (Some(image.code) == chosen).into();
            }
            object
        });
        output::json(&objects.collect::<Vec<_>>())?;
    } else {
        let verdict = |code: Code| match device.map(|device| code.runs_on(device)) {
            None => String::new(),
            Some(_) if Some(code) == chosen => "selected".to_owned(),
            Some(Ok(())) => "would run".to_owned(),
            Some(Err(reason)) => format!("no: {reason}"),
        };
        let rows = grouped(&images).into_iter().map(|(image, count)| {
            let version =
                image.ptx_version.map(|version| format!(" {version}")).unwrap_or_default();
            let times = if count > 1 { format!(" ({count} images)") } else { String::new() };
            let form = format!("{}{version}{times}", kind(image.code));
            [image.code.arch().to_string(), form, verdict(image.code)]
        });
        output::table("", &rows.collect::<Vec<_>>())?;
    }
    Ok(if device.is_some() && chosen.is_none() { Answer::No } else { Answer::Yes })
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
fn grouped(images: &[Image]) -> Vec<(&Image, usize)> {
    let mut groups: Vec<(&Image, usize)> = Vec::new();
    for image in images {
        let key = |image: &Image| (image.code, image.ptx_version);
        match groups.iter_mut().find(|(first, _)| key(first) == key(image)) {
            Some((_, count)) => *count += 1,
            None => groups.push((image, 1)),
        }
    }
    groups
}
