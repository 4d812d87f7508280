//! Looks a function up by its types, and pastes it into a module that a JIT compiler wrote.

use ptxmath_gen::{ArchId, Function, Options, Toolkit, Type};

fn main() -> anyhow::Result<()> {
    print!("{}", run(&Toolkit::find()?)?);
    Ok(())
}

pub(crate) fn run(toolkit: &Toolkit) -> anyhow::Result<String> {
    let sine = Function::find("sin", &[Type::F32])?;
    let library = toolkit.generate(&[sine], &Options::new(ArchId::plain(75)))?;
    let (version, definitions) = (library.ptx_version(), library.definitions());
    Ok(format!(
        ".version {version}
.target sm_75
.address_size 64

{definitions}
.visible .entry sine_in_place(.param .u64 pointer) {{
    .reg .u64 address;
    .reg .f32 value;
    .param .b32 argument;
    .param .b32 result;
    ld.param.u64 address, [pointer];
    ld.f32 value, [address];
    st.param.f32 [argument], value;
    call (result), {sine}, (argument);
    ld.param.f32 value, [result];
    st.f32 [address], value;
    ret;
}}
"
    ))
}
