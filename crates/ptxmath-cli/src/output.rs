//! Tables and JSON on stdout.

use std::io::{self, Write};

use serde::{Serialize, Serializer};

/// Standard output, on which a reader such as `head` that has seen enough is no error. The command
/// goes on to its answer, so that a mismatch is never lost.
pub(crate) struct Stdout;

fn unless_closed<T>(result: io::Result<T>, otherwise: T) -> io::Result<T> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(otherwise),
        result => result,
    }
}

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        unless_closed(io::stdout().write(bytes), bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        unless_closed(io::stdout().flush(), ())
    }
}

/// As `eprintln!`, which panics when nobody reads.
macro_rules! note {
    ($($message:tt)*) => {{
        let _ = std::io::Write::write_fmt(&mut std::io::stderr(), format_args!("{}\n", format_args!($($message)*)));
    }};
}
pub(crate) use note;

pub(crate) fn json(value: &impl Serialize) -> anyhow::Result<()> {
    let text = serde_json::to_string_pretty(value)?;
    Ok(writeln!(Stdout, "{text}")?)
}

/// Writes what may be too long to hold in memory, and stops as soon as nobody reads it.
fn stream(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut out = io::BufWriter::with_capacity(1 << 16, io::stdout().lock());
    unless_closed(write(&mut out).and_then(|()| out.flush()), ())
}

/// As [`json`] of an array, with one item in memory at a time.
pub(crate) fn json_array(items: impl Iterator<Item: Serialize>) -> io::Result<()> {
    stream(|out| {
        serde_json::Serializer::pretty(&mut *out).collect_seq(items)?;
        writeln!(out)
    })
}

/// Writes rows with their columns aligned, each line after `indent`. A long table is written in
/// parts, so a column may widen further down.
pub(crate) fn table(
    indent: &str,
    rows: impl IntoIterator<Item: AsRef<[String]>>,
) -> io::Result<()> {
    const ROWS_IN_A_PART: usize = 1 << 13;
    let (mut rows, mut widths) = (rows.into_iter().peekable(), Vec::new());
    stream(|out| {
        while rows.peek().is_some() {
            let part: Vec<_> = rows.by_ref().take(ROWS_IN_A_PART).collect();
            for row in &part {
                widths.resize(widths.len().max(row.as_ref().len()), 0);
                for (width, cell) in widths.iter_mut().zip(row.as_ref()) {
                    *width = cell.chars().count().max(*width);
                }
            }
            for row in &part {
                let cells = row.as_ref().iter().zip(&widths);
                let line: String = cells.map(|(cell, &width)| format!("{cell:width$}  ")).collect();
                writeln!(out, "{indent}{}", line.trim_end())?;
            }
        }
        Ok(())
    })
}

/// The items, with commas between.
pub(crate) fn joined(items: impl IntoIterator<Item: ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// A fact that may be absent.
pub(crate) fn or_unknown(fact: Option<impl ToString>) -> String {
    fact.map_or_else(|| "unknown".to_owned(), |fact| fact.to_string())
}

/// Writes indented names and values.
pub(crate) fn facts(facts: Vec<(&str, String)>) -> io::Result<()> {
    table("  ", facts.into_iter().map(|(name, value)| [name.into(), value]))
}
