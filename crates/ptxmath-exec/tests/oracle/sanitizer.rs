//! The sanitizer on random kernels, which have no race until one is planted.

use std::ops::Range;

use ptxmath_exec::{Control, Error, HazardKind};

use crate::case::Case;
use crate::kernels::{Blocks, Kernel, generate};
use crate::random::Random;
use crate::reduce::listing;
use crate::search::{self, catching, on_all_cores};

const SANITIZE: Control = Control::new().sanitize(true);
const USE: &str = "st.global.u32 [planted_result], %planted;";
/// `$` is the state space. The second of a pair never stores what the first does.
const ACCESSES: [&str; 5] = [
    "st$.u32 [planted], %planted;",
    "st$.u8 [planted+3], %planted;",
    "red$.add.u32 [planted], 1;",
    "ld$.u32 %planted, [planted];",
    "ld$.u16 %planted, [planted+2];",
];

/// The lines before which a statement runs in every thread of the kernel.
fn places(kernel: &Kernel, lines: &[&str]) -> Vec<usize> {
    let entry = lines.iter().position(|line| line.contains(".entry")).unwrap();
    let is_outermost = |one: &&Range<usize>| {
        let holds = |other: &Range<usize>| other.start <= one.start && one.end <= other.end;
        one.start > entry && kernel.statements.iter().all(|other| other == *one || !holds(other))
    };
    let mut starts: Vec<_> =
        kernel.statements.iter().filter(is_outermost).map(|it| it.start).collect();
    starts.sort_unstable();
    let calls_may_exit = lines[..entry].iter().any(|line| line.contains("exit"));
    let leaves = |line: &&str| {
        line.contains("exit") || line.contains("ret;") || calls_may_exit && line.contains("call")
    };
    let end = starts[0] + lines[starts[0]..].iter().position(leaves).unwrap_or(lines.len());
    starts.retain(|&start| start <= end);
    starts
}

/// Has two threads access a new variable, and gives the PTX lines. A kernel of one thread has none.
fn plant(kernel: &Kernel) -> Option<(Case, [u32; 2])> {
    let (mut random, launch) = (Random::named(&kernel.case.name), kernel.case.steps[0].launch);
    let [blocks, threads] =
        [launch.grid, launch.block].map(|size| size.iter().product::<u32>() as usize);
    let is_across_blocks = blocks > 1 && (threads == 1 || random.one_in(3));
    let (count, key) = if is_across_blocks { (blocks, "%block") } else { (threads, "%thread") };
    let first = random.below(count);
    let second = (first + 1 + random.below(Some(count - 1).filter(|&others| others > 0)?)) % count;
    let space = if is_across_blocks || random.one_in(2) { ".global" } else { ".shared" };
    let store = random.below(2);
    let mut pair =
        [(ACCESSES[store], first, 0x0101_0101), (random.pick(&ACCESSES), second, 0x0202_0202)];
    pair.rotate_left(random.below(2));

    let mut lines: Vec<&str> = kernel.case.ptx.lines().collect();
    // Locks and cluster barriers can order two blocks, so those race before the first.
    let at = if is_across_blocks {
        lines.iter().position(|line| line.contains("[k_result]"))?
    } else {
        random.pick(&places(kernel, &lines))
    };
    let other_key = if is_across_blocks { "%thread" } else { "%block" };
    let planted = pair.map(|(access, who, value)| {
        let used = if access.starts_with("ld") { USE } else { "" };
        format!(
            "{{ .reg .b32 %planted; .reg .pred %is; mov.u32 %planted, {value}; setp.eq.u32 %is, {key}, {who}; \
             setp.eq.and.u32 %is, {other_key}, 0, %is; @!%is bra SKIP; {} {used} SKIP: }}",
            access.replace('$', space)
        )
    });
    let declarations = format!("{} {space} .u32 planted; .global .u32 planted_result;", lines[2]);
    lines[2] = &declarations;
    lines.splice(at..at, planted.iter().map(String::as_str));
    Some((
        Case { ptx: lines.join("\n"), ..kernel.case.clone() },
        [1, 2].map(|line| (at + line) as u32),
    ))
}

fn check(kernel: &Kernel) -> Result<(), (Box<Case>, String)> {
    let clean = catching(|| kernel.case.on_cpu(SANITIZE))
        .and_then(|got| search::compare(&got, &kernel.case.on_cpu(Control::new()).unwrap()));
    clean.map_err(|error| (kernel.case.clone().into(), error))?;
    let Some((case, lines)) = plant(kernel) else { return Ok(()) };
    let outcome = case.on_cpu(SANITIZE).map(drop);
    let is_found = matches!(&outcome, Err(Error::Hazards(report)) if report.hazards.iter().any(|hazard| {
        let own = hazard.first.as_ref().map(|first| [first.line, hazard.second.line]);
        hazard.kind == HazardKind::Race && own.is_some_and(|[a, b]| [a.min(b), a.max(b)] == lines)
    }));
    if is_found {
        Ok(())
    } else {
        Err((case.into(), format!("the race of lines {lines:?} gives {outcome:?}")))
    }
}

fn finds_the_planted_races_alone(seeds: Range<usize>) {
    for blocks in [Blocks::Independent, Blocks::Clustered] {
        let outcomes =
            on_all_cores(search::seeds(seeds.clone()), |seed| check(&generate(blocks, seed)));
        let describe = |(case, error): (Box<Case>, String)| {
            let path = search::save(&format!("{}.ptx", case.name), listing(&case));
            format!("{}: {error}", path.display())
        };
        let failures: Vec<_> = outcomes.into_iter().filter_map(Result::err).map(describe).collect();
        assert!(failures.is_empty(), "{} fail:\n{}", failures.len(), failures.join("\n"));
    }
}

#[test]
fn reports_a_race_only_where_one_is_planted() {
    finds_the_planted_races_alone(0..200);
}

#[test]
#[ignore = "slow"]
fn slow_reports_a_race_only_where_one_is_planted() {
    finds_the_planted_races_alone(0..5000);
}

/// Their blocks race on purpose, so most take the second run.
#[test]
fn keeps_the_bits_of_kernels_that_race() {
    on_all_cores(search::seeds(0..60), |seed| {
        let case = generate(Blocks::Communicating, seed).case;
        search::compare(&case.run(SANITIZE).0, &case.run(Control::new()).0).expect(&case.name);
    });
}
