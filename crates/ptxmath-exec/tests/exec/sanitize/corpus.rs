//! Real kernels are clean, and give the same bits as without the sanitizer.

mod needs_toolkit {
    use ptxmath_exec::{Control, Error, HazardKind};

    use crate::{corpus, recording};

    #[test]
    #[ignore = "needs `cargo xtask corpus`"]
    fn the_corpus_is_clean_and_keeps_its_bits() {
        let mut failures = Vec::new();
        for case in corpus::cases() {
            let recorded =
                recording::entry(include_str!("../../recordings/corpus.tsv"), &case.name);
            match case.on_cpu(Control::new().sanitize(true)) {
                Ok(buffers) if format!("{:016x}", recording::digest(&buffers)) == recorded => {}
                Ok(_) => failures.push(format!("{} differs", case.name)),
                // Triton 3.6 refills a buffer of `d_out` while a `wgmma` may still be reading it.
                Err(Error::Hazards(report)) if case.name == "triton_attention_f16" => {
                    for hazard in report.hazards {
                        let actions = (hazard.first.unwrap().action, hazard.second.action);
                        assert_eq!(hazard.kind, HazardKind::Async);
                        assert_eq!(actions, ("wgmma read", "cp.async write"));
                    }
                }
                Err(error) => failures.push(format!("{}: {error}", case.name)),
            }
        }
        assert!(failures.is_empty(), "{}", failures.join("\n"));
    }
}
