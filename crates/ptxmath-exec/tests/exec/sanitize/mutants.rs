//! Mutants of the corpus: each barrier, wait and fence in turn is removed, or moved past an access.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use ptxmath_exec::{Control, Error, Module};

use crate::case::{Case, Step};
use crate::corpus;

/// Far more than any of the kernels needs.
const STEP_BUDGET: u64 = 1 << 20;
const SYNCHRONISATION: [&str; 11] = [
    "bar.",
    "barrier.",
    "fence.",
    "membar.",
    "mbarrier.try_wait",
    "mbarrier.test_wait",
    "wgmma.fence",
    "wgmma.wait_group",
    "cp.async.wait",
    "cp.async.bulk.wait",
    "cp.async.commit",
];
const ACCESSES: [&str; 11] = [
    "ld.shared",
    "st.shared",
    "atom.",
    "red.",
    "ldmatrix",
    "stmatrix",
    "cp.async.c",
    "cp.async.bulk.t",
    "wgmma.mma",
    "wmma.load",
    "wmma.store",
];
/// With any of these, a thread can wait for another in a way that a mutant may never end.
const MAY_HANG: [&str; 9] = [
    "mbarrier.",
    ".volatile",
    "atom.",
    ".acquire",
    ".relaxed",
    "barrier.cluster",
    "bar.arrive",
    "call",
    "merge_sort",
];

/// One launch of the corpus, with few blocks, and with its kernel alone in its module.
pub(super) struct Original {
    pub(super) case: Case,
    pub(super) is_safe_on_gpu: bool,
    /// Its own findings, by whether checking is strict.
    known: [OnceLock<Findings>; 2],
}

/// Kinds of hazard with their pairs of lines, and the kind of any fault.
type Findings = BTreeSet<(&'static str, [u32; 2])>;

pub(super) struct Mutant<'o> {
    pub(super) original: &'o Original,
    /// From 0.
    line: usize,
    /// The access that it is moved past.
    past: Option<usize>,
}

/// The opcode of the one instruction on a line, if it has one.
fn opcode(line: &str) -> Option<&str> {
    let mut words = line.split(|c: char| c.is_whitespace() || c == ';' || c == '{');
    words
        .find(|word| !word.is_empty() && !word.starts_with('@'))
        .filter(|word| !word.starts_with("//"))
}

fn is_among(line: &str, starts: &[&str]) -> bool {
    opcode(line).is_some_and(|opcode| starts.iter().any(|start| opcode.starts_with(start)))
}

/// Blanks the other kernels and the debugging information, so that line numbers stay.
fn alone(ptx: &str, kernel: &str) -> String {
    let (code, mut is_dropped) = (ptx.split("\t.section").next().unwrap(), false);
    let mut depth = 0;
    let lines = code.lines().map(|line| {
        is_dropped |= line.contains(".entry ") && !line.contains(&format!(" {kernel}("));
        let kept =
            if is_dropped || matches!(opcode(line), Some(".loc" | ".file")) { "" } else { line };
        let code = line.split("//").next().unwrap();
        depth += code.matches('{').count() as isize - code.matches('}').count() as isize;
        is_dropped &= depth > 0 || !code.contains('}');
        kept
    });
    lines.collect::<Vec<_>>().join("\n") + "\n"
}

pub(super) fn originals() -> Vec<Original> {
    let (mut originals, mut seen) = (Vec::new(), BTreeSet::new());
    // With `-G`, all the synchronisation is in a few functions that every kernel shares.
    for case in corpus::cases().into_iter().filter(|case| !case.name.contains("_debug")) {
        let (mut buffers, mut done) = (case.buffers.clone(), 0);
        for (index, step) in case.steps.iter().enumerate() {
            let whole = step.ptx.as_ref().unwrap_or(&case.ptx);
            let module: Module = whole.parse().unwrap();
            let kernel = module
                .kernel_names()
                .find(|name| name.starts_with("_Z") && name.contains(&step.kernel));
            let kernel = kernel.unwrap_or(&step.kernel);
            let ptx = alone(whole, kernel);
            if !ptx.lines().any(|line| is_among(line, &SYNCHRONISATION))
                || !seen.insert(ptx.clone())
            {
                continue;
            }
            let earlier = Case {
                buffers,
                steps: case.steps[done..index].to_vec(),
                scratch: None,
                ..case.clone()
            };
            (buffers, done) = (earlier.on_cpu(Control::new()).unwrap(), index);
            let mut launch = step.launch;
            let cluster = launch.cluster.or(module.kernel(kernel).unwrap().required_cluster());
            launch.grid =
                cluster.filter(|&size| size != [1; 3]).unwrap_or([launch.grid[0].min(2), 1, 1]);
            let name = if case.steps.len() > 1 {
                format!("{}#{index}", case.name)
            } else {
                case.name.clone()
            };
            let counts_threads =
                |line: &str| is_among(line, &["bar.sync", "barrier.sync"]) && line.contains(',');
            let may_hang = |line: &str| {
                !line.trim_start().starts_with("//")
                    && MAY_HANG.iter().any(|word| line.contains(word))
                    || counts_threads(line)
            };
            let is_safe_on_gpu = !ptx.lines().any(may_hang);
            let step = Step { kernel: kernel.to_owned(), ptx: None, launch, ..step.clone() };
            originals.push(Original {
                case: Case::new(&name, ptx, buffers.clone(), vec![step]),
                is_safe_on_gpu,
                known: Default::default(),
            });
        }
    }
    originals
}

impl Original {
    pub(super) fn mutants(&self) -> Vec<Mutant<'_>> {
        let lines: Vec<&str> = self.case.ptx.lines().collect();
        let mut mutants = Vec::new();
        for line in (0..lines.len()).filter(|&line| is_among(lines[line], &SYNCHRONISATION)) {
            mutants.push(Mutant { original: self, line, past: None });
            // One with registers, such as the test in a waiting loop, stays where it is.
            if lines[line].contains('%') || lines[line].contains("mbarrier.") {
                continue;
            }
            let is_straight = |&at: &usize| {
                let text = lines[at].trim();
                !is_among(text, &["bra", "ret", "exit", "call"])
                    && !opcode(text).is_some_and(|word| word.ends_with(':'))
                    && lines[at] != "}"
                    && lines[at] != "{"
            };
            let is_access = |&at: &usize| {
                is_among(lines[at], &ACCESSES)
                    && !is_among(lines[at], &SYNCHRONISATION)
                    && lines[at].contains(';')
            };
            let before = (0..line).rev().take_while(is_straight).find(is_access);
            let after = (line + 1..lines.len()).take_while(is_straight).find(is_access);
            mutants.extend([before, after].into_iter().flatten().map(|past| Mutant {
                original: self,
                line,
                past: Some(past),
            }));
        }
        mutants
    }
}

fn findings(case: &Case, is_strict: bool) -> Findings {
    let control =
        Control::new().sanitize(true).sanitize_strictly(is_strict).step_budget(STEP_BUDGET);
    let (hazards, fault) = match case.on_cpu(control) {
        Ok(_) => (Vec::new(), None),
        Err(Error::Hazards(report)) => (report.hazards, report.fault),
        Err(Error::Fault(fault)) => (Vec::new(), Some(*fault)),
        Err(error) => panic!("{}: {error}", case.name),
    };
    let lines = |hazard: ptxmath_exec::Hazard| {
        (hazard.kind.name(), [hazard.first.map_or(0, |first| first.line), hazard.second.line])
    };
    hazards.into_iter().map(lines).chain(fault.map(|fault| (fault.kind.name(), [0; 2]))).collect()
}

impl Mutant<'_> {
    fn text(&self) -> &str {
        self.original.case.ptx.lines().nth(self.line).unwrap()
    }

    pub(super) fn opcode(&self) -> &str {
        opcode(self.text()).unwrap()
    }

    pub(super) fn name(&self) -> String {
        let change = self.past.map_or("removed".to_owned(), |past| format!("past {}", past + 1));
        format!("{}:{} {change}", self.original.case.name, self.line + 1)
    }

    /// The instruction, and the line with something else in its place.
    fn replace(&self, other: &str) -> (&str, String) {
        let (text, start) = (self.text(), self.text().find(self.opcode()).unwrap());
        let end = start + text[start..].find(';').unwrap();
        (&text[start..=end], format!("{}{other}{}", &text[..start], &text[end + 1..]))
    }

    fn with(&self, edit: impl FnOnce(&mut [String])) -> Case {
        let mut lines: Vec<String> = self.original.case.ptx.lines().map(str::to_owned).collect();
        edit(&mut lines);
        Case { name: self.name(), ptx: lines.join("\n") + "\n", ..self.original.case.clone() }
    }

    pub(super) fn case(&self) -> Case {
        let result =
            self.replace("").0.split([' ', '\t', ',']).filter(|word| !word.is_empty()).nth(1);
        let stand_in = match self.opcode() {
            opcode if opcode.starts_with("mbarrier.") => {
                format!("mov.pred {}, 1;", result.unwrap())
            }
            opcode if opcode.contains(".red.") => {
                format!("mov.{} {}, 1;", opcode.rsplit('.').next().unwrap(), result.unwrap())
            }
            // A guard needs an instruction.
            _ if self.text().contains('@') => "pmevent 0;".to_owned(),
            _ => String::new(),
        };
        let (instruction, rest) = self.replace(&stand_in);
        self.with(|lines| {
            lines[self.line] = rest;
            match self.past {
                Some(past) if past < self.line => {
                    lines[past] = format!("{instruction} {}", lines[past])
                }
                Some(past) => {
                    lines[past] = lines[past].replacen(';', &format!("; {instruction}"), 1)
                }
                None => {}
            }
        })
    }

    /// What the sanitizer says, beyond what it says of the original. If nothing, the reason follows.
    pub(super) fn verdict(&self) -> String {
        let added = |case: &Case, is_strict| {
            let all = findings(case, is_strict);
            let known = self.original.known[usize::from(is_strict)]
                .get_or_init(|| findings(&self.original.case, is_strict));
            all.difference(known).map(|finding| finding.0).collect::<BTreeSet<_>>()
        };
        let kinds = added(&self.case(), false);
        if !kinds.is_empty() {
            return Vec::from_iter(kinds).join(" ");
        }
        let is_unjudged = ["wgmma.fence", "fence.proxy.tensormap"]
            .iter()
            .any(|start| self.opcode().starts_with(start));
        let reason = if is_unjudged {
            "not judged"
        } else if !added(&self.case(), true).is_empty() {
            "harmless"
        } else if added(&self.with(|lines| lines[self.line] = self.replace("trap;").1), false)
            .is_empty()
        {
            "not reached"
        } else {
            "still ordered"
        };
        format!("passes: {reason}")
    }
}
