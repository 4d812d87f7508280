//! What `ptxmath check` prints for a person.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::io::{self, Write};
use std::path::Path;

use ptxmath_exec::{Concern, Error, Finding, source_name};

use super::check::Report;

/// The rows of each section, unless all are asked for.
const SHOWN: usize = 12;
/// A template's full name can fill a screen.
const NAME_LETTERS: usize = 100;

pub(super) struct Style<'a> {
    pub(super) path: &'a Path,
    pub(super) numbers_modules: bool,
    pub(super) lists_all: bool,
}

impl Style<'_> {
    pub(super) fn write(&self, out: &mut impl Write, report: &Report) -> io::Result<()> {
        let refused: Vec<String> = (report.kernels.iter())
            .filter_map(|(module, name, why)| Some(self.refusal(*module, name, why.as_ref()?)))
            .collect();
        let (total, archs) = (report.kernels.len(), crate::output::joined(&report.archs));
        match total {
            0 => writeln!(out, "There are no kernels.")?,
            _ => {
                writeln!(out, "{} of {} can run.", total - refused.len(), counted(total, "kernel"))?
            }
        }
        let unreadable = report.unreadable.iter().map(|(at, why)| format!("module {at}: {why}"));
        self.section(out, "Modules that cannot be loaded", unreadable.collect())?;
        self.section(out, "Kernels that cannot run", refused)?;
        if self.lists_all {
            let same_function = |a: &(usize, Finding), b: &(usize, Finding)| {
                (a.0, &a.1.function) == (b.0, &b.1.function)
            };
            for group in report.findings.chunk_by(same_function) {
                let rows = group.iter().map(|(module, finding)| self.finding(*module, finding));
                self.section(out, &source_name(&group[0].1.function), rows.collect())?;
            }
        } else {
            self.groups(out, &report.findings)?;
        }
        let unsupported = report.unsupported();
        match report.findings.len() {
            0 if report.unreadable.is_empty() => {
                writeln!(out, "Everything can run on {archs}, and no line is in doubt.")?
            }
            count => writeln!(
                out,
                "\nOn {archs}: {unsupported} unsupported, {} in doubt.",
                count - unsupported
            )?,
        }
        writeln!(
            out,
            "Races and uninitialised values were not looked for: `run --sanitize` does that."
        )
    }

    /// A section for each concern, with the first of the findings that are alike, commonest first.
    fn groups(&self, out: &mut impl Write, findings: &[(usize, Finding)]) -> io::Result<()> {
        let mut concerns: BTreeMap<Concern, BTreeMap<String, Vec<_>>> = BTreeMap::new();
        for (module, finding) in findings {
            let alike =
                concerns.entry(finding.concern).or_default().entry(pattern(&finding.detail));
            alike.or_default().push((*module, finding));
        }
        for (concern, groups) in concerns {
            let mut groups: Vec<_> = groups.into_values().collect();
            groups.sort_by_key(|group| Reverse(group.len()));
            let title = format!("{concern}: {}", extent(&groups.concat()));
            let rows = groups.iter().map(|group| {
                let (module, Finding { line, detail, .. }) = group[0];
                let more = (group.len() > 1).then(|| format!(" ({})", extent(group)));
                format!("{}: {detail}{}", self.place(module, *line), more.unwrap_or_default())
            });
            self.section(out, &title, rows.collect())?;
        }
        Ok(())
    }

    fn section(&self, out: &mut impl Write, title: &str, rows: Vec<String>) -> io::Result<()> {
        let shown = if self.lists_all { rows.len() } else { SHOWN };
        if !rows.is_empty() {
            writeln!(out, "\n{title}")?;
        }
        rows.iter().take(shown).try_for_each(|row| writeln!(out, "  {row}"))?;
        if rows.len() > shown {
            writeln!(out, "  and {} more; --all lists them", rows.len() - shown)?;
        }
        Ok(())
    }

    fn refusal(&self, module: usize, symbol: &str, why: &Error) -> String {
        let name = source_name(symbol);
        let name = match name.char_indices().nth(NAME_LETTERS) {
            Some((end, _)) if !self.lists_all => format!("{}...", &name[..end]),
            _ => name.into_owned(),
        };
        match why {
            Error::Refused { line, reason, .. } => {
                format!("{name}: {}: {reason}", self.place(module, *line))
            }
            other => format!("{name}: {other}"),
        }
    }

    fn finding(&self, module: usize, Finding { line, concern, detail, .. }: &Finding) -> String {
        format!("{}: {concern}: {detail}", self.place(module, *line))
    }

    fn place(&self, module: usize, line: u32) -> String {
        let module = if self.numbers_modules { format!("[{module}]") } else { String::new() };
        format!("{}{module}:{line}", self.path.display())
    }
}

fn extent(findings: &[(usize, &Finding)]) -> String {
    let functions: HashSet<_> = findings.iter().map(|(module, f)| (module, &f.function)).collect();
    format!("{} in {}", counted(findings.len(), "finding"), counted(functions.len(), "function"))
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A detail without the numbers of its lines and registers. Those in an opcode stay.
fn pattern(detail: &str) -> String {
    let words = detail.split(' ').map(|word| {
        let is_numbered = word.starts_with("`%") || word.starts_with(|c: char| c.is_ascii_digit());
        word.replace(|letter: char| is_numbered && letter.is_ascii_digit(), "")
    });
    words.collect::<Vec<_>>().join(" ")
}
