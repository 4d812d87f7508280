//! Tables and JSON on stdout.

use std::io::{self, Write};

use serde::Serialize;

pub(crate) fn json(value: &impl Serialize) -> anyhow::Result<()> {
    // Rendered first, so that a closed pipe stays an `io::Error`.
    let text = serde_json::to_string_pretty(value)?;
    Ok(writeln!(io::stdout(), "{text}")?)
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
    let mut out = io::BufWriter::new(io::stdout().lock());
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
