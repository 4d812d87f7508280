//! Takes one function out of the embedded module.

use ptxmath_gen::{Error, Function, Library, Type};

fn main() -> Result<(), Error> {
    let trig: Library = include_str!(concat!(env!("OUT_DIR"), "/trig.ptx")).parse()?;
    print!("{}", trig.select(&[Function::find("cos", &[Type::F64])?])?);
    Ok(())
}
