//! Lists a PTX file's functions: `cargo run -p ptxmath-syntax --example outline FILE.ptx`.

use ptxmath_syntax::Module;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args_os().nth(1).ok_or("give the path of a PTX file")?;
    let module: Module = std::fs::read_to_string(path)?.parse().map_err(|e| format!("{e}"))?;
    println!("PTX {} for {}", module.version, module.target);
    for function in &module.functions {
        let instructions = function.instructions().count();
        println!("line {}: {}, {instructions} instructions", function.span.line, function.name);
    }
    Ok(())
}
