//! What a capture holds, as text.

use std::io::{self, BufWriter, Write};

use ptxmath_replay::{Capture, Listing, StepSummary};
use serde::Serialize;

use crate::output::{self, Stdout};

pub(super) fn json(capture: &Capture) -> anyhow::Result<()> {
    #[derive(Serialize)]
    struct Everything {
        #[serde(flatten)]
        listing: Listing,
        steps: Vec<StepSummary>,
    }
    output::json(&Everything { listing: capture.listing(), steps: capture.steps().collect() })
}

pub(super) fn print(capture: &Capture) -> io::Result<()> {
    let listing = capture.listing();
    let mut out = BufWriter::new(Stdout);
    writeln!(out, "capture   {}, for {}", listing.capture, listing.arch)?;
    for (key, value) in &listing.environment {
        writeln!(out, "stated    {key}: {value}")?;
    }
    let named = [
        ("weight", &listing.weights),
        ("input", &listing.inputs),
        ("constant", &listing.constants),
        ("output", &listing.outputs),
    ];
    for (kind, tensors) in named {
        for tensor in tensors {
            writeln!(out, "{kind:10}{}: {} {:?}", tensor.name, tensor.dtype, tensor.shape)?;
        }
    }
    for (index, step) in capture.steps().enumerate() {
        let name = if step.name == step.kind { String::new() } else { format!(" {}", step.name) };
        writeln!(out, "step {index:<4} {}{name}", step.kind)?;
        if !step.detail.is_empty() {
            writeln!(out, "  {}", step.detail)?;
        }
        for (number, tensor) in step.tensors.iter().enumerate() {
            let label = format!("{index}:{number}");
            write!(
                out,
                "  {label:7} {} {:?} in buffer {}",
                tensor.dtype, tensor.shape, tensor.buffer
            )?;
            if tensor.offset != 0 {
                write!(out, " at {}", tensor.offset)?;
            }
            if let Some(origin) = &tensor.origin {
                write!(out, " ({origin})")?;
            }
            writeln!(out, "{}", if tensor.written { ", written" } else { "" })?;
        }
    }
    out.flush()
}

/// Anything that could hide a line from a reader at a terminal is escaped.
pub(super) fn ptx(text: &str) -> io::Result<()> {
    let mut out = BufWriter::new(Stdout);
    for line in text.lines() {
        for character in line.chars() {
            match character {
                '\t' | ' '..='~' => write!(out, "{character}")?,
                other => write!(out, "{}", other.escape_default())?,
            }
        }
        writeln!(out)?;
    }
    out.flush()
}
