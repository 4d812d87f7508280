//! The instruction that a mistyped name most likely means.

use core::fmt;

use super::Instruction;

/// No word of a name is longer, so more of a typed word need not be compared.
const LONGEST_WORD: usize = 16;

/// Displays as a question to end an error with, or as nothing if no instruction is close.
pub(crate) struct DidYouMean<'a>(pub(crate) &'a str);

impl fmt::Display for DidYouMean<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        nearest(self.0).map_or(Ok(()), |nearest| write!(f, "; did you mean {nearest}?"))
    }
}

/// Each typed word is charged its distance to the closest word of a candidate, so modifiers may
/// be missing or out of order. Other types, or types in another order, cost more than a stray word.
/// Of equals, an exact instruction wins, and then the one with the fewest other words.
fn nearest(name: &str) -> Option<Instruction> {
    let typed = || name.split(['.', '_', ' ']).filter(|word| !word.is_empty());
    let opcode = typed().next()?;
    let candidates = Instruction::all().filter_map(|candidate| {
        let opcode_distance = distance(opcode, candidate.opcode());
        if opcode_distance > opcode.len().min(6) / 3 {
            return None;
        }
        // A word that is far from all of them is one too many, at a fixed price.
        let closest = |word| candidate.words().map(|own| distance(word, own)).fold(3, usize::min);
        let mistakes = 2 * opcode_distance + typed().skip(1).map(closest).sum::<usize>();
        let own_types = candidate.words().filter(is_type).flat_map(str::bytes);
        let typed_types =
            typed().filter(is_type).flat_map(str::bytes).map(|byte| byte.to_ascii_lowercase());
        let other_types = typed().any(|word| is_type(&word)) && !own_types.eq(typed_types);
        let cost = mistakes + 4 * usize::from(other_types);
        let unasked_approximation = candidate.is_approximate() && typed().count() > 1;
        Some(((cost, unasked_approximation, candidate.words().count()), candidate))
    });
    candidates.min_by_key(|&(cost, _)| cost).map(|(_, candidate)| candidate)
}

fn is_type(word: &&str) -> bool {
    crate::Type::ALL.iter().any(|ty| ty.name().eq_ignore_ascii_case(word))
}

/// Edits that turn one word into the other, where swapping neighbours is one and case is none.
fn distance(typed: &str, word: &str) -> usize {
    let typed = &typed.as_bytes()[..typed.len().min(LONGEST_WORD)];
    let word = &word.as_bytes()[..word.len().min(LONGEST_WORD)];
    let same = |i: usize, j: usize| typed[i - 1].eq_ignore_ascii_case(&word[j - 1]);
    let mut edits = [[0u8; LONGEST_WORD + 1]; LONGEST_WORD + 1];
    for i in 0..=typed.len() {
        for j in 0..=word.len() {
            edits[i][j] = if i == 0 || j == 0 {
                (i + j) as u8
            } else if same(i, j) {
                edits[i - 1][j - 1]
            } else {
                let swapped = i > 1 && j > 1 && same(i, j - 1) && same(i - 1, j);
                let replaced = if swapped { edits[i - 2][j - 2] } else { edits[i - 1][j - 1] };
                1 + replaced.min(edits[i - 1][j]).min(edits[i][j - 1])
            };
        }
    }
    edits[typed.len()][word.len()].into()
}

#[cfg(test)]
mod tests {
    use super::nearest;

    #[test]
    fn slips_lead_to_the_instruction_that_was_meant() {
        for (typed, meant) in [
            ("ex2.aprox.f32", "ex2.approx.f32"),
            ("EXP2", "ex2.approx.f32"),
            ("log2.ftz.f32", "lg2.approx.ftz.f32"),
            ("rsqtr_approx_f64", "rsqrt.approx.f64"),
            ("tanh.approx.ftz.f32", "tanh.approx.f32"),
            ("fma.f32", "fma.rn.f32"),
            ("div.f32", "div.rn.f32"),
            ("cvt.f16.f32", "cvt.rn.f16.f32"),
            ("cvt.rn.f32.f16", "cvt.f32.f16"),
            ("ex2.approx.bf16", "ex2.approx.ftz.bf16"),
        ] {
            assert_eq!(nearest(typed), Some(meant.parse().unwrap()), "{typed}");
        }
        for typed in ["", "...", "wgmma.mma_async", "ld.global.f32", "é"] {
            assert_eq!(nearest(typed), None, "{typed}");
        }
    }
}
