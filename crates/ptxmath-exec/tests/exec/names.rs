//! C++ kernels by the names of their source. The symbols are nvcc's.

use ptxmath_exec::{Error, Module, source_name};

use crate::{corpus, module_text};

/// Each symbol, with names that must mean it when all are in one module.
const KERNELS: &[(&str, &[&str])] = &[
    (
        "_Z9vectorAddPKfS0_Pfi",
        &["vectorAdd", " ::vectorAdd ", "vectorAdd(const float *, const float *, float *, int)"],
    ),
    (
        "_Z6reduceIfLj256ELb1EEvPT_",
        &[
            "reduce<float, 256>",
            "reduce < float,256u,true >",
            "void reduce<float, (unsigned int)256, (bool)1>",
        ],
    ),
    ("_Z6reduceIfLj128ELb0EEvPT_", &["reduce<float, 128, false>"]),
    ("_Z6reduceI6__halfLj2ELb1EEvPT_", &["reduce<half>", "reduce<__half>"]),
    ("_Z6reduceIlLj2ELb1EEvPT_", &["reduce<std::int64_t>", "reduce<long int>"]),
    ("_Z6reduceIxLj2ELb1EEvPT_", &["reduce<long long>"]),
    ("_Z2enIL2Op1EL4Mode1ELin3ELc97EEvPi", &["en", "en<1, 1, -3>"]),
    ("_ZN4blas5scaleEPfm", &["scale(float*, size_t)"]),
    ("_ZN4blas5scaleEPdm", &["blas::scale(double*, unsigned long)"]),
    ("_ZN4blas38_GLOBAL__N__5c1d3b6a_6_app_cu_1a2b3c4d3hidEPi", &["hid", "blas::hid"]),
    ("_Z4packIJifEEvDpT_", &["pack<int, float>"]),
    ("_Z4copyv", &["copy", "copy()", "copy(void)"]),
    ("_ZN4blas4copyEv", &["blas::copy"]),
    ("fill", &["fill"]),
    ("_Z4fillIiEvv", &["fill<int>"]),
];

fn module<'a>(symbols: impl IntoIterator<Item = &'a str>) -> Module {
    let kernels: Vec<_> = symbols.into_iter().map(|name| format!(".entry {name}() {{}}")).collect();
    module_text(&kernels.join("\n")).parse().unwrap()
}

fn all() -> Module {
    module(KERNELS.iter().map(|(symbol, _)| *symbol))
}

#[track_caller]
fn assert_means(module: &Module, name: &str, symbol: &str) {
    let found = module.kernel(name).map(|kernel| kernel.name().to_owned());
    assert_eq!(found, Ok(symbol.to_owned()), "{name}");
}

#[test]
fn a_name_needs_only_what_tells_it_from_the_others() {
    let module = all();
    for (symbol, names) in KERNELS {
        for name in names.iter().chain([symbol, &&*source_name(symbol)]) {
            assert_means(&module, name, symbol);
        }
    }
}

#[test]
fn an_ambiguous_name_lists_what_it_could_mean() {
    assert_eq!(
        all().kernel("scale").unwrap_err().to_string(),
        "`scale` is ambiguous; it could mean\n  blas::scale(float*, unsigned long)\n  \
         blas::scale(double*, unsigned long)"
    );
    for (name, count) in [("reduce", 5), ("reduce<float>", 2)] {
        let Err(Error::Ambiguous { candidates, .. }) = all().kernel(name) else { panic!("{name}") };
        assert_eq!(candidates.len(), count);
    }
}

#[test]
fn a_near_miss_is_no_match() {
    let module = all();
    for name in [
        "vector",
        "Add",
        "vectorAdd<int>",
        "vectorAdd(float*, float*, float*, int)",
        "reduce<double>",
        "reduce<float, 25>",
        "reduce<float, 256, false>",
        "reduce<unsigned long>",
        "reduce<float",
        "en<1, 1, 3>",
        "las::scale",
        "",
        ">é(",
    ] {
        assert!(matches!(module.kernel(name), Err(Error::NotFound { .. })), "{name}");
    }
}

#[test]
fn deep_templates_are_spelled_out_and_endless_ones_are_not() {
    let deep = format!("_Z1kI{}i{}Evv", "N1n1bI".repeat(30), "EE".repeat(30));
    assert_eq!(source_name(&deep).matches("n::b<").count(), 30);
    for (start, level) in [("", "P"), ("", "I1a"), ("", "PF"), ("IX", "ng")] {
        let symbol = format!("_Z1k{start}{}", level.repeat(50_000));
        assert_eq!(source_name(&symbol), symbol);
    }
}

#[test]
#[ignore = "needs `cargo xtask corpus`"]
fn needs_toolkit_each_of_cubs_kernels_is_found_by_its_printed_name() {
    let cub: Module = corpus::ptx("cub").parse().unwrap();
    let mangled: Vec<_> = cub.kernel_names().filter(|name| name.starts_with("_Z")).collect();
    assert!(mangled.len() > 3);
    let module = module(mangled.iter().copied());
    for symbol in mangled {
        assert_ne!(source_name(symbol), symbol);
        assert_means(&module, &source_name(symbol), symbol);
    }
}
