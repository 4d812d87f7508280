//! The quick sample tells the rule from its neighbours.

use super::*;

#[test]
fn changing_any_parameter_by_one_fails_the_quick_sample() {
    let (recordings, validation) = (Recording::embedded(), MatrixValidation::new([]));
    let survivors = |mma: Mma| {
        let want = recordings.iter().find_map(|recording| recording.matrix(mma, Suite::Quick));
        let agrees = |core| validation.model_digest(core, mma, Suite::Quick).ok() == want;
        let core = mma.on(ptxmath::DEFAULT_ARCH).unwrap();
        assert!(agrees(core), "{mma}");
        let near_misses =
            core.near_misses().map(|(name, step, core)| (mma, name, step, agrees(core)));
        near_misses.collect::<Vec<_>>()
    };
    let tried: Vec<_> = Mma::all().flat_map(survivors).collect();
    assert!(tried.len() > 300, "{}", tried.len());
    let unnoticed: Vec<_> = tried.iter().filter(|(.., agrees)| *agrees).collect();
    assert!(unnoticed.is_empty(), "{unnoticed:#?}");
}
