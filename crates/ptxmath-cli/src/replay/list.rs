//! What a capture holds, as text.

use std::io::{self, BufWriter, Write};

use ptxmath_replay::{Capture, Listing, NamedTensor, StepSummary};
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
            let NamedTensor { name, dtype, shape, buffer, offset, strides, .. } = tensor;
            let place = place(shape, strides, *buffer, *offset);
            let time = tensor.before.map(|step| format!(", before step {step}"));
            writeln!(out, "{kind:10}{name}: {dtype} {place}{}", time.unwrap_or_default())?;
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
            let place = place(&tensor.shape, &tensor.strides, tensor.buffer, tensor.offset);
            write!(out, "  {label:7} {} {place}", tensor.dtype)?;
            if let Some(origin) = &tensor.origin {
                write!(out, " ({origin})")?;
            }
            writeln!(out, "{}", if tensor.written { ", written" } else { "" })?;
        }
    }
    out.flush()
}

/// Leaves out an offset of 0, and the strides of row-major order.
fn place(shape: &[usize], strides: &[usize], buffer: usize, offset: usize) -> String {
    let mut text = format!("{shape:?} in buffer {buffer}");
    if offset != 0 {
        text += &format!(" at {offset}");
    }
    let row_major = shape.iter().zip(strides).try_rfold(1usize, |inner, (&length, &stride)| {
        (length <= 1 || stride == inner).then(|| inner.saturating_mul(length))
    });
    if row_major.is_none() {
        text += &format!(" by strides {strides:?}");
    }
    text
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
