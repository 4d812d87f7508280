//! Random programs, valid and not. The `slow` tests go on to many more seeds.

use std::fmt::Write;
use std::ops::Range;
use std::panic::catch_unwind;

use ptxmath_exec::{Control, Error, Launch, Memory, Module};

use crate::case::{Case, Input};
use crate::random::Random;
use crate::{cooperation, features, generator, kernel_text, sweep};

/// Integer code in which threads never interact, with jumps to anywhere, guards and calls.
fn tangled_body(random: &mut Random, calls: bool) -> String {
    let length = 4 + random.below(30);
    let mut text = String::from(".local .align 4 .b8 l[16]; mov.u32 r15, 12;\n");
    for place in 0..length {
        let [a, b, c] = [(); 3].map(|()| format!("r{}", random.below(7)));
        let guard = random.pick(&["", "", "", "@p0 ", "@!p1 ", "@p2 "]);
        let (offset, predicate, target) =
            (4 * random.below(4), random.below(3), random.below(length + 1));
        let statement = match random.below(15) {
            0..3 => format!(
                "{guard}{} {a}, {b}, {c};",
                random.pick(&["add.u32", "xor.b32", "mul.lo.u32"])
            ),
            3 => format!("{guard}mov.u32 {a}, {b};"),
            4 => format!("{guard}mov.u32 {a}, {};", random.bits() as u32),
            5 | 6 => format!("{guard}setp.lt.s32 p{predicate}, {b}, {c};"),
            7 => format!("{guard}selp.b32 {a}, {b}, {c}, p{predicate};"),
            8 => format!("mov.b64 d0, {{{a}, {b}}}; {guard}mov.b64 {{{b}, {c}}}, d0;"),
            9 => format!("{guard}st.local.u32 [l+{offset}], {a};"),
            10 => format!(
                "and.b32 r8, {b}, 15; mov.u32 r9, l; add.u32 r8, r8, r9; {guard}ld.local.s8 {a}, [r8];"
            ),
            11 if calls => format!("{guard}call ({a}), f, ({b}, {c});"),
            12 => format!("{guard}add.cc.u32 {a}, {b}, {c}; addc.u32 {b}, {c}, 1;"),
            // Each thread has fuel for so many jumps.
            _ => format!(
                "sub.s32 r15, r15, 1; setp.gt.and.s32 p7, r15, 0, p{predicate}; @p7 bra L{target};"
            ),
        };
        writeln!(text, "L{place}: {statement}").unwrap();
    }
    text + &format!("L{length}:\n")
}

/// Threads give together what each gives alone with the pass for ptxas off.
fn divergence_changes_nothing(seeds: Range<usize>) {
    for seed in seeds {
        let mut random = Random::named(&format!("tangle {seed}"));
        let function = format!(
            ".func (.reg .b32 y) f(.reg .b32 a, .reg .b32 b) {{ .reg .b32 r<16>; .reg .b64 d0; .reg .pred p<8>;
             mov.b32 r0, a; mov.b32 r1, b; {} xor.b32 y, r0, r2; }}",
            tangled_body(&mut random, false)
        );
        let body = format!(
            "ld.v4.u32 {{r0, r1, r2, r3}}, [from]; ld.v2.u32 {{r4, r5}}, [from+16];
             setp.lt.s32 p0, r0, r1; setp.lt.s32 p1, r2, r3; {} st.v4.u32 [to], {{r0, r1, r2, r6}};",
            tangled_body(&mut random, true)
        );
        let (ptx, input) = (kernel_text(&function, &body), random.bytes(64 * 70));
        let run = |ptx, launch| {
            Case::simple("", ptx, launch, input.clone()).on_cpu(Control::new()).unwrap()
        };
        let alone = run(ptx.replace("sm_90", "sm_90, debug"), Launch::linear(70, 1));
        assert!(run(ptx.clone(), Launch::linear(1, 70)) == alone, "seed {seed}:\n{ptx}");
    }
}

fn tokens(text: &str) -> Vec<&str> {
    let is_word = |c: char| c.is_alphanumeric() || "_%".contains(c);
    let cuts = text.char_indices().filter(|&(at, c)| !is_word(c) || !text[..at].ends_with(is_word));
    let cuts: Vec<usize> = cuts.map(|(at, _)| at).chain([text.len()]).collect();
    cuts.windows(2).map(|cut| &text[cut[0]..cut[1]]).collect()
}

/// Mostly swaps a word for another of its kind, so that the text still parses.
fn mutate(random: &mut Random, text: &str, donor: &str) -> String {
    const NUMBERS: [&str; 9] =
        ["0", "1", "3", "31", "33", "65536", "4294967295", "0x7fffffffffffffff", "-1"];
    const WORDS: [&str; 22] = [
        "b8", "s16", "u64", "f16", "f16x2", "bf16", "f64", "pred", "b128", "v2", "v4", "v8",
        "local", "param", "const", "shared", "reg", "ret", "exit", "_", "min", "ftz",
    ];
    let (mut words, donors) = (tokens(text), tokens(donor));
    let kind = |words: &[&str], at: usize| {
        let first = words[at].chars().next().unwrap_or(' ');
        (first.is_ascii_digit(), first.is_alphabetic(), at > 0 && words[at - 1] == ".")
    };
    for _ in 0..1 + random.below(3) {
        let at =
            (0..4).map(|_| random.below(words.len())).find(|&at| words[at] != " ").unwrap_or(0);
        let wanted = kind(&words, at);
        let alike =
            (0..50).map(|_| random.below(donors.len())).find(|&from| kind(&donors, from) == wanted);
        words[at] = match (random.below(8), wanted) {
            (0, _) => "",
            (1..4, (true, ..)) => random.pick(&NUMBERS),
            (1..4, (_, true, _)) => random.pick(&WORDS),
            _ => donors[alike.unwrap_or(0)],
        };
    }
    words.concat()
}

fn exercise(ptx: &str) -> bool {
    let Ok(module) = ptx.parse::<Module>() else { return false };
    let control = Control::new().step_budget(20_000);
    module.check();
    for function in module.function_names().filter_map(|name| module.function(name).ok()) {
        let values = |list: &[ptxmath_exec::Parameter]| {
            list.iter().map(|p| vec![3; 2 * p.bytes()]).collect::<Vec<_>>()
        };
        let (arguments, mut results) = (values(function.parameters()), values(function.results()));
        let arguments: Vec<&[u8]> = arguments.iter().map(|bytes| &bytes[..]).collect();
        let mut results: Vec<&mut [u8]> = results.iter_mut().map(|bytes| &mut bytes[..]).collect();
        _ = function.call(&arguments, &mut results, &mut Memory::new(), control);
    }
    let input = Random::named("input").bytes(64 * 96);
    _ = Case::simple("", ptx.to_owned(), Launch::linear(1, 96), input).on_cpu(control);
    module.kernel("k").is_ok()
}

fn damaged_programs_never_panic(seeds: Range<usize>) {
    let mut texts: Vec<String> = features::cases().into_iter().map(|case| case.ptx).collect();
    texts.extend(generator::Family::ALL.map(|family| generator::case(family, 3).ptx));
    texts.push(kernel_text(
        crate::functions::FUNCTIONS,
        "call (d0), factorial, (3); call (r0), next, (t);",
    ));
    let mut started = 0;
    for seed in seeds.clone() {
        let mut random = Random::named(&format!("damage {seed}"));
        let (text, other) = (random.pick(&texts), random.pick(&texts));
        let donor = if random.one_in(2) { &text } else { &other };
        let ptx = mutate(&mut random, &text, donor);
        started += usize::from(
            catch_unwind(|| exercise(&ptx)).unwrap_or_else(|_| panic!("seed {seed}:\n{ptx}")),
        );
    }
    assert!(started * 20 > seeds.len(), "only {started} got past the checks");
}

/// These keep their buffers and launch, and some of their data is damaged too.
fn damaged_sweeps_never_panic(seeds: Range<usize>) {
    let mut families: Vec<_> = sweep::families().into_iter().map(|family| family.1).collect();
    families.push(cooperation::cases());
    let mut started = 0;
    for seed in seeds.clone() {
        let mut random = Random::named(&format!("damaged sweep {seed}"));
        let family = &families[seed % families.len()];
        let (mut case, donor) = (random.pick(family), &family[random.below(family.len())].ptx);
        let maps = case.steps[0].inputs.iter_mut().filter_map(|input| match input {
            Input::Struct(bytes, _) => Some(&mut bytes[8..64]),
            _ => None,
        });
        for bytes in case.buffers.iter_mut().map(Vec::as_mut_slice).chain(maps) {
            bytes[random.below(bytes.len())] ^= 1 << random.below(8);
        }
        if !random.one_in(4) {
            case.ptx = mutate(&mut random, &case.ptx, donor);
        }
        let outcome = catch_unwind(|| case.on_cpu(Control::new().step_budget(200_000)));
        let outcome = outcome.unwrap_or_else(|_| panic!("seed {seed}:\n{}", case.ptx));
        started += usize::from(matches!(outcome, Ok(_) | Err(Error::Fault(_))));
    }
    assert!(started * 5 > seeds.len(), "only {started} got past the checks");
}

#[test]
fn divergence() {
    divergence_changes_nothing(0..300);
}

#[test]
fn damage() {
    damaged_programs_never_panic(0..3000);
    damaged_sweeps_never_panic(0..1500);
}

#[test]
#[ignore = "slow"]
fn slow_divergence() {
    divergence_changes_nothing(300..8000);
}

#[test]
#[ignore = "slow"]
fn slow_damage() {
    damaged_programs_never_panic(3000..60_000);
    damaged_sweeps_never_panic(1500..40_000);
}
