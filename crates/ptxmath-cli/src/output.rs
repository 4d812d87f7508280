//! Tables and JSON on stdout.

use std::io::{self, Write};

use serde::Serialize;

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

/// Writes rows with their columns aligned, each line after `indent`.
pub(crate) fn table<Row: AsRef<[String]>>(indent: &str, rows: &[Row]) -> io::Result<()> {
    let mut widths = Vec::new();
    for row in rows {
        widths.resize(widths.len().max(row.as_ref().len()), 0);
        for (width, cell) in widths.iter_mut().zip(row.as_ref()) {
            *width = cell.chars().count().max(*width);
        }
    }
    let mut out = io::BufWriter::new(Stdout);
    for row in rows {
        let cells = row.as_ref().iter().zip(&widths);
        let line: String = cells.map(|(cell, &width)| format!("{cell:width$}  ")).collect();
        writeln!(out, "{indent}{}", line.trim_end())?;
    }
    out.flush()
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
    table("  ", &facts.into_iter().map(|(name, value)| [name.into(), value]).collect::<Vec<_>>())
}
