//! Damaged modules give a module or an error, never a panic. `PROPTEST_CASES` runs more of them.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use ptxmath_syntax::Module;

use crate::SAMPLE;

const SPLINTERS: &str = r#"{ } [ ] ( ) < > , ; : :: . % @ ! | - ~ ? = " \ /* // << / _ é 0 0x 0f 1e
    1e+ -1 .5 0xFF( generic( [] [0] [1<<62] 9223372036854775808 4294967295 .v8 .align .ptr .loc"#;

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn damage_never_panics(edits in prop::collection::vec(
        (any::<Index>(), 0..6_usize, select(SPLINTERS.split_whitespace().collect::<Vec<_>>())),
        1..4,
    )) {
        let mut text = SAMPLE.to_owned();
        for (at, removed, splinter) in edits {
            let start = text.floor_char_boundary(at.index(text.len()));
            text.replace_range(start..text.floor_char_boundary(start + removed), splinter);
        }
        match text.parse::<Module>() {
            Err(error) => prop_assert!(text.get(error.span.range()).is_some()),
            Ok(module) => {
                for variable in &module.variables {
                    let scalars = variable.bytes() / u64::from(variable.ty.bytes());
                    prop_assert!(variable.initializer.iter().all(|initial| initial.index < scalars));
                }
                for instruction in module.functions.iter().flat_map(|f| f.instructions()) {
                    prop_assert!(text[instruction.span.range()].ends_with(';'));
                }
            }
        }
    }
}

#[test]
fn every_truncation_is_read_or_refused() {
    let read = (0..SAMPLE.len()).filter(|&end| SAMPLE[..end].parse::<Module>().is_ok()).count();
    assert!(read < SAMPLE.len() / 10, "{read} truncations passed for whole modules");
}
