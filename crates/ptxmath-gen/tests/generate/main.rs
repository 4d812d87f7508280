//! Tests of the library through its public interface. `tests/proof` checks what the functions compute.

mod catalogue;
mod examples;
mod inlining;
mod library;
mod needs_toolkit;

use ptxmath_gen::Function;

fn functions(symbols: &str) -> Vec<Function> {
    symbols.split(' ').map(|symbol| symbol.parse().unwrap()).collect()
}

/// A PTX function's result and parameters, in the notation of `math_ptx.tsv`.
fn ptx_signature(function: &ptxmath_syntax::Function) -> String {
    let list = |variables: &[ptxmath_syntax::Variable]| {
        let types = variables.iter().map(|v| match v.dimensions[..] {
            [] => v.ty.to_string(),
            _ => format!(".align {} {}{:?}", v.align, v.ty, v.dimensions),
        });
        types.collect::<Vec<_>>().join(", ")
    };
    format!("{}\t{}", list(&function.results), list(&function.parameters))
}

fn prototype_signature(function: Function) -> String {
    let text = format!(".version 7.0 .target sm_80 {}", function.ptx_prototype());
    ptx_signature(&text.parse::<ptxmath_syntax::Module>().unwrap().functions[0])
}
