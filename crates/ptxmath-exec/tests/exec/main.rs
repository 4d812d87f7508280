//! The executor as its users meet it, and against what a GPU computed.

mod availability;
mod binaries;
mod case;
mod collisions;
mod cooperation;
mod corpus;
mod described;
mod device;
mod expressions;
mod faults;
mod features;
mod forms;
mod functions;
mod fuzz;
mod generator;
mod names;
mod printf;
mod ptxas;
mod quotients;
mod random;
mod rare;
mod recording;
mod sanitize;
mod spelling;
mod sweep;
mod tensor_map;
mod threads;
mod waiting;

const HEADER: &str = ".version 8.3\n.target sm_90";

/// A module for sm_90.
fn module_text(items: &str) -> String {
    format!("{HEADER}\n.address_size 64\n{items}\n")
}

/// A kernel `k(out, in)`, with `items` before it. Its body starts on line 6 if `items` is one line.
/// It finds the thread's number in `t`, and pointers to the thread's 64 bytes in `to` and `from`.
fn kernel_text(items: &str, body: &str) -> String {
    module_text(&format!(
        "{items}\n.entry k(.param .u64 k_out, .param .u64 k_in) {{ \
         .reg .b64 out, in, to, from, d<8>; .reg .b32 t, r<16>; .reg .b16 h<8>; .reg .pred p<8>; \
         ld.param.u64 out, [k_out]; ld.param.u64 in, [k_in]; \
         mov.u32 r0, %ctaid.x; mov.u32 r1, %ntid.x; mov.u32 t, %tid.x; mad.lo.u32 t, r0, r1, t; \
         mad.wide.u32 to, t, 64, out; mad.wide.u32 from, t, 64, in;\n{body}\n}}"
    ))
}
