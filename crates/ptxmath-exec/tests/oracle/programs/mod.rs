//! Random C programs with no undefined behaviour, whose threads share nothing.
//!
//! Arithmetic that may wrap is unsigned, counts and indices are masked, and expressions have no
//! side effects. A function declares everything first, so that `goto` skips no initialiser.

mod expressions;
mod statements;

use std::fmt::Write;
use std::ops::Range;

use crate::random::Random;

pub(crate) const BLOCK_THREADS: u32 = 45;
/// The 32-bit words that each thread reads and overwrites.
pub(crate) const WORDS: usize = 8;

const TYPES: [&str; 10] = ["i8", "u8", "i16", "u16", "i32", "u32", "i32", "u32", "i64", "u64"];
/// A function's scalars are `v0` and so on. The first two are its parameters.
const SCALARS: usize = 6;

pub(crate) fn kernel_name(seed: usize) -> String {
    format!("program_{seed}")
}

/// One file with a kernel for each seed. Built for the host, it runs them all in turn.
pub(crate) fn source(seeds: Range<usize>) -> String {
    let mut text = format!("#define BLOCK_THREADS {BLOCK_THREADS}\n#define WORDS {WORDS}\n");
    text += include_str!("prelude.h");
    let mut main = String::new();
    for seed in seeds {
        let name = kernel_name(seed);
        let program = Generator::new(&name).program();
        writeln!(text, "\nnamespace p{seed} {{\n{program}}}\nKERNEL({name}, p{seed}::run)")
            .unwrap();
        writeln!(main, "on_host(p{seed}::run);").unwrap();
    }
    text + &format!("\n#ifndef __CUDACC__\nint main() {{\n{main}}}\n#endif\n")
}

struct Generator {
    random: Random,
    /// For each function so far, whether it returns a `Record` and not a `u64`.
    returns_record: Vec<bool>,
    body: Body,
}

/// What holds at the end of the function that is being written.
#[derive(Default)]
struct Body {
    /// How many loops are open. Each has a counter, `i0` or `i1`.
    loops: usize,
    /// The statements that leave an open construct.
    jumps: Vec<String>,
    labels: usize,
    statements_left: usize,
    calls_left: usize,
}

impl Generator {
    fn new(name: &str) -> Self {
        Self { random: Random::named(name), returns_record: Vec::new(), body: Body::default() }
    }

    fn program(&mut self) -> String {
        let mut text = String::new();
        for (space, name) in [("__constant__", "constants"), ("__device__", "table")] {
            let ty = self.random.pick(&TYPES);
            let values = [(); 8].map(|()| self.literal(ty)).join(", ");
            writeln!(text, "{space} {ty} {name}[8] = {{{values}}};").unwrap();
        }
        for _ in 0..1 + self.random.below(3) {
            text += &self.function();
        }
        let last = self.returns_record.len() - 1;
        let call =
            format!("f{last}(first, second, make_record(first * second), words + 4, scratch)");
        text + &format!(
            "__device__ void run(u32 *words, u32 *scratch) {{\n\
             u64 first = (u64)words[0] << 32 | words[1], second = (u64)words[2] << 32 | words[3];\n\
             for (int i = 0; i < 4; i++) scratch[i] = words[i];\n\
             u64 sum = {}(0, {call});\n\
             for (int i = 0; i < 4; i++) words[i] = scratch[i] + (u32)(sum >> 11 * i);\n}}\n",
            self.folder(last)
        )
    }

    /// What folds a function's result into a sum.
    fn folder(&self, function: usize) -> &'static str {
        if self.returns_record[function] { "fold_record" } else { "fold" }
    }

    /// `p` and `q` each point to four words, which may be the same ones.
    fn function(&mut self) -> String {
        let types = [(); SCALARS].map(|()| self.random.pick(&TYPES));
        let (element, returns_record) = (self.random.pick(&TYPES), self.random.one_in(3));
        let mut text = format!(
            "__device__ {} {} f{}({} v0, {} v1, Record r, u32 *p, u32 *q) {{\n\
             u64 sum = fold(r.wide, *p); i32 i0 = 0, i1 = 0; u32 own[4]; {element} array[8];\n\
             for (int i = 0; i < 8; i++) own[i & 3] = array[i] = sum = fold(sum, i);\n",
            self.random.pick(&["NOINLINE", "inline"]),
            if returns_record { "Record" } else { "u64" },
            self.returns_record.len(),
            types[0],
            types[1],
        );
        for (index, ty) in types.iter().enumerate().skip(2) {
            writeln!(text, "{ty} v{index} = sum >> {};", self.random.below(64)).unwrap();
        }
        let early = if returns_record { "return r;" } else { "return sum;" };
        self.body = Body {
            jumps: vec![early.into()],
            statements_left: self.random.pick(&[6, 12, 24]),
            calls_left: if self.returns_record.is_empty() { 0 } else { 2 },
            ..Body::default()
        };
        // No function goes unused.
        if let Some(previous) = self.returns_record.len().checked_sub(1) {
            text += &self.call(previous);
        }
        while self.body.statements_left > 0 {
            text += &self.statement(0);
        }
        for index in 0..SCALARS {
            writeln!(text, "sum = fold(sum, v{index});").unwrap();
        }
        text += "for (int i = 0; i < 8; i++) sum = fold(fold(sum, array[i]), own[i & 3]);\n";
        text +=
            if returns_record { "r.wide ^= sum; return r;" } else { "return fold_record(sum, r);" };
        self.returns_record.push(returns_record);
        text + "\n}\n"
    }
}
