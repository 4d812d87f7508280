//! The summary of a validation, as a table and as JSON.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::ops::Range;

use indicatif::HumanCount;
use ptxmath::{ArchId, Backend};
use ptxmath_validate::Verdict;
use serde::Serialize;

use super::Against;
use super::finding::Finding;
use crate::output;
use crate::output::Stdout;

/// Past this many rows, exact instructions that agree share a row for each opcode.
const MAX_ROWS: usize = 60;

pub(super) struct Report {
    pub(super) against: Against,
    pub(super) arch: ArchId,
    pub(super) backend: Backend,
    pub(super) quick: bool,
    pub(super) seconds: f64,
    pub(super) outcomes: Vec<Finding>,
}

#[derive(Serialize)]
struct ReportJson<'a> {
    against: Against,
    sources: BTreeSet<&'a str>,
    arch: ArchId,
    backend: String,
    quick: bool,
    agrees: bool,
    inputs: u64,
    seconds: f64,
    results: Vec<ResultJson<'a>>,
}

#[derive(Serialize)]
struct ResultJson<'a> {
    instruction: &'a str,
    verdict: &'static str,
    coverage: &'static str,
    inputs: u64,
    source: Option<&'a str>,
    mismatches: Option<u64>,
    differing_blocks: &'a [Range<u64>],
    differences: Vec<DifferenceJson<'a>>,
}

#[derive(Serialize)]
struct DifferenceJson<'a> {
    operands: &'a [String],
    got: &'a [String],
    want: &'a [String],
}

fn verdict_name(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Pass => "pass",
        Verdict::Published => "published",
        Verdict::Assumed => "assumed",
        Verdict::Unrecorded => "unrecorded",
        _ => "mismatch",
    }
}

impl Report {
    pub(super) fn agrees(&self) -> bool {
        self.count(Verdict::Mismatch) == 0
    }

    fn count(&self, verdict: Verdict) -> usize {
        self.outcomes.iter().filter(|outcome| outcome.verdict == verdict).count()
    }

    fn inputs(&self) -> u64 {
        self.outcomes.iter().map(|outcome| outcome.inputs).sum()
    }

    fn sources(&self) -> BTreeSet<&str> {
        self.outcomes.iter().filter_map(|outcome| outcome.source.as_deref()).collect()
    }

    pub(super) fn to_json(&self) -> impl Serialize {
        let results = self.outcomes.iter().map(|outcome| ResultJson {
            instruction: &outcome.instruction,
            verdict: verdict_name(outcome.verdict),
            coverage: outcome.coverage,
            inputs: outcome.inputs,
            source: outcome.source.as_deref(),
            mismatches: outcome.mismatches,
            differing_blocks: &outcome.differing_blocks,
            differences: (outcome.differences.iter())
                .map(|[operands, got, want]| DifferenceJson { operands, got, want })
                .collect(),
        });
        ReportJson {
            against: self.against,
            sources: self.sources(),
            arch: self.arch,
            backend: self.backend.to_string(),
            quick: self.quick,
            agrees: self.agrees(),
            inputs: self.inputs(),
            seconds: self.seconds,
            results: results.collect(),
        }
    }

    pub(super) fn print(&self) -> io::Result<()> {
        let mut out = Stdout;
        writeln!(out, "Model: {}, on the {} back end", self.arch, self.backend)?;
        let kind = if self.against == Against::Gpu { "Live GPU" } else { "Recording" };
        for source in self.sources() {
            writeln!(out, "{kind}: {source}")?;
        }
        writeln!(out)?;
        output::table("", self.rows())?;
        writeln!(out)?;
        for outcome in self.outcomes.iter().filter(|outcome| outcome.verdict == Verdict::Mismatch) {
            print_mismatch(outcome)?;
        }
        self.print_summary()
    }

    fn rows(&self) -> Vec<[String; 5]> {
        let label = |outcome: &Finding| {
            let shares = self.outcomes.len() > MAX_ROWS && outcome.verdict != Verdict::Mismatch;
            let group = outcome.group.as_ref().filter(|_| shares);
            group.map_or_else(|| outcome.instruction.clone(), |opcode| format!("{opcode}.*"))
        };
        let mut groups: Vec<(_, Vec<&Finding>)> = Vec::new();
        for outcome in &self.outcomes {
            let key = (label(outcome), outcome.coverage, outcome.verdict);
            match groups.iter_mut().find(|(own, _)| *own == key) {
                Some((_, group)) => group.push(outcome),
                None => groups.push((key, vec![outcome])),
            }
        }
        let rows = groups.into_iter().map(|((label, coverage, verdict), group)| {
            let mismatches = match (group[0].mismatches, group[0].differing_blocks.len()) {
                (Some(count), _) => HumanCount(count).to_string(),
                (None, 0) => "-".to_owned(),
                (None, blocks) => format!("in {blocks} block(s)"),
            };
            [
                if label.ends_with('*') { format!("{label} ({})", group.len()) } else { label },
                coverage.to_owned(),
                format!(
                    "{:>15}",
                    HumanCount(group.iter().map(|outcome| outcome.inputs).sum()).to_string()
                ),
                mismatches,
                verdict_name(verdict).to_owned(),
            ]
        });
        let header = ["instruction", "coverage", "         inputs", "mismatches", "verdict"];
        [header.map(str::to_owned)].into_iter().chain(rows).collect()
    }

    fn print_summary(&self) -> io::Result<()> {
        let (mut out, arch) = (Stdout, self.arch);
        let meanings = [
            (Verdict::Pass, format!("equal to an {arch} GPU")),
            (
                Verdict::Published,
                format!("equal to another program, which its author checked on {arch}"),
            ),
            (
                Verdict::Assumed,
                format!("{arch} has no recording of its own; another card's is no pass on it"),
            ),
            (Verdict::Unrecorded, "no recording covers it, so it was not compared".to_owned()),
            (Verdict::Mismatch, "the model differs".to_owned()),
        ];
        for (verdict, meaning) in meanings.iter().filter(|(verdict, _)| self.count(*verdict) > 0) {
            writeln!(out, "{} {}: {meaning}.", self.count(*verdict), verdict_name(*verdict))?;
        }
        writeln!(out, "{} inputs checked in {:.1} s.", HumanCount(self.inputs()), self.seconds)?;
        if self.quick {
            writeln!(out, "This was only a sample (--quick).")?;
        }
        Ok(())
    }
}

fn print_mismatch(outcome: &Finding) -> io::Result<()> {
    let mut out = Stdout;
    writeln!(out, "MISMATCH in {}", outcome.instruction)?;
    for difference in &outcome.differences {
        let [operands, got, want] = difference.each_ref().map(|values| values.join(" "));
        writeln!(out, "  {operands}: got {got}, want {want}")?;
    }
    if let ([first, ..], None) = (&outcome.differing_blocks[..], outcome.mismatches) {
        writeln!(
            out,
            "  first among inputs {:#x}..{:#x}; a recording has digests only, so a GPU must say which",
            first.start, first.end
        )?;
    }
    writeln!(out)
}
