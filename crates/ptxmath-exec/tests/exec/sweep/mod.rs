//! Every form, layout and swizzle of the tensor-core and copy instructions, against a GPU.

mod chains;
mod copies;
mod im2col;
mod tensors;
mod warp;
mod warpgroup;

use ptxmath::matrix::{Element, Mma};
use ptxmath_exec::Launch;

use crate::case::{Case, Input, Step};
use crate::random::Random;
use crate::recording;

/// A kernel `k` whose parameters are `leading` and then a pointer for each buffer, which it finds
/// in a register of the buffer's name. `t` is the thread's number in its block, and `tile` the
/// start of dynamic shared memory.
fn case(name: &str, launch: Launch, buffers: Vec<(&str, Vec<u8>)>, body: &str) -> Case {
    with_parameter(name, launch, None, buffers, body)
}

fn with_parameter(
    name: &str,
    launch: Launch,
    leading: Option<(&str, Input)>,
    buffers: Vec<(&str, Vec<u8>)>,
    body: &str,
) -> Case {
    let (names, buffers): (Vec<_>, Vec<_>) = buffers.into_iter().unzip();
    let pointers = names.iter().enumerate();
    let pointers = pointers.map(|(at, name)| (format!(".u64 k_{name}"), Input::Pointer(at, 0)));
    let leading = leading.map(|(declaration, input)| (declaration.to_owned(), input));
    let (parameters, inputs): (Vec<_>, Vec<_>) = leading.into_iter().chain(pointers).unzip();
    let load = |name| format!(".reg .b64 {name}; ld.param.u64 {name}, [k_{name}]; ");
    let ptx = format!(
        ".version 8.8\n.target sm_90a\n.address_size 64\n\
         .extern .shared .align 1024 .b8 dynamic[];\n\
         .entry k(.param {}) {{ .reg .b32 t, tile, r<16>; .reg .b64 at, d<8>; .reg .pred p<4>;\n\
         {}mov.u32 t, %tid.x; mov.u32 tile, dynamic;\n{body}\n}}",
        parameters.join(", .param "),
        names.iter().map(load).collect::<String>()
    );
    Case::new(name, ptx, buffers, vec![Step::new("k", launch, inputs)])
}

/// All of a block's threads copy `bytes` between a buffer and the start of shared memory.
fn copy_shared(buffer: &str, bytes: usize, is_inwards: bool) -> String {
    let (global, shared) = ("global.v4.b32", "shared.v4.b32");
    let moves = match is_inwards {
        true => {
            format!("ld.{global} {{w0, w1, w2, w3}}, [at]; st.{shared} [w5], {{w0, w1, w2, w3}};")
        }
        false => {
            format!("ld.{shared} {{w0, w1, w2, w3}}, [w5]; st.{global} [at], {{w0, w1, w2, w3}};")
        }
    };
    format!(
        "bar.sync 0; {{ .reg .b32 w<7>; .reg .pred more; mul.lo.u32 w4, t, 16; mov.u32 w6, %ntid.x;
         again: mad.wide.u32 at, w4, 1, {buffer}; add.u32 w5, tile, w4; {moves}
         mad.lo.u32 w4, w6, 16, w4; setp.lt.u32 more, w4, {bytes}; @more bra again; }}
         fence.proxy.async; bar.sync 0;\n"
    )
}

/// Waits for the first phase of an mbarrier, but not for ever. `p0` says whether it ended.
fn wait(mbarrier: &str) -> String {
    format!(
        "{{ .reg .b32 tries; .reg .pred more; mov.u32 tries, 0;
         again: mbarrier.test_wait.parity.shared.b64 p0, [{mbarrier}], 0; add.u32 tries, tries, 1;
         setp.lt.and.u32 more, tries, 100000, !p0; @more bra again; }}\n"
    )
}

/// `{x0, x1, ..}`
fn vector(name: &str, count: usize) -> String {
    format!("{{{}}}", (0..count).map(|at| format!("{name}{at}")).collect::<Vec<_>>().join(", "))
}

/// The registers `x0` and up, and their place in the buffer `x`, which each thread has its own of.
struct Registers {
    name: &'static str,
    count: usize,
    element: Element,
}

impl Registers {
    /// For so many elements in each thread.
    fn holding(name: &'static str, element: Element, elements: usize) -> Self {
        let bits = element.bits() as usize;
        Self { name, count: elements * bits / bits.max(32), element }
    }

    fn size(&self) -> usize {
        self.element.bytes().max(4)
    }

    fn declare(&self) -> String {
        format!(".reg .b{} {}<{}>;\n", 8 * self.size(), self.name, self.count)
    }

    /// `r15` is the thread's number in the grid.
    fn access(&self, buffer: &str, loads: bool) -> String {
        let (name, size, bits) = (self.name, self.size(), 8 * self.size());
        let access = |at: usize| match loads {
            true => format!("ld.global.b{bits} {name}{at}, [at+{}]; ", at * size),
            false => format!("st.global.b{bits} [at+{}], {name}{at}; ", at * size),
        };
        let accesses: String = (0..self.count).map(access).collect();
        format!("mad.wide.u32 at, r15, {}, {buffer}; {accesses}\n", self.count * size)
    }

    fn vector(&self) -> String {
        vector(self.name, self.count)
    }

    fn bytes(&self, threads: usize) -> usize {
        threads * self.count * self.size()
    }
}

const NUMBER_THREADS: &str =
    "mov.u32 r15, %ctaid.x; mov.u32 r14, %ntid.x; mad.lo.u32 r15, r15, r14, t;\n";

/// Finite and of like size, so that an element in the wrong place changes the result.
fn elements(random: &mut Random, element: Element, bytes: usize) -> Vec<u8> {
    let mut data = random.bytes(bytes);
    // The sign stays, and these exponent bits are set.
    let (kept, set) = match element {
        Element::E4m3 => (0x9f, 0x20),
        Element::E5m2 | Element::F16 => (0x8f, 0x30),
        Element::Bf16 | Element::Tf32 | Element::F32 => (0x81, 0x3e),
        Element::F64 => (0x80, 0x40),
        _ => return data,
    };
    for value in data.chunks_exact_mut(element.bytes()) {
        *value.last_mut().unwrap() = value.last().unwrap() & kept | set;
        if let [.., exponent, _] = &mut value[..]
            && element == Element::F64
        {
            *exponent &= 0x3f;
        }
    }
    data
}

/// A word of sparsity metadata for each thread.
fn metadata(random: &mut Random, mma: Mma, is_ordered: bool, threads: usize) -> Vec<u8> {
    let is_valid = |&bits: &u8| match mma.operands()[0] {
        Element::Tf32 => matches!(bits, 0b0100 | 0b1110),
        _ => bits & 3 < bits >> 2 || !is_ordered && bits & 3 != bits >> 2,
    };
    let valid: Vec<u8> = (0..16).filter(is_valid).collect();
    (0..4 * threads).map(|_| random.pick(&valid) << 4 | random.pick(&valid)).collect()
}

/// How many values a sparse instruction's selector can take.
fn selectors(mma: Mma) -> usize {
    let group = match mma.operands()[0].bits() {
        32 => 2,
        4 => 8,
        _ => 4,
    };
    16 * group / mma.shape()[2]
}

macro_rules! recorded {
    ($($family:ident),*) => {
        $(
            #[test]
            fn $family() {
                let recorded = include_str!(concat!("../../recordings/", stringify!($family), ".tsv"));
                recording::replay(recorded, &$family::cases());
            }
        )*

        mod needs_gpu {
            $(
                #[test]
                #[ignore = "needs an sm_90 GPU"]
                fn $family() {
                    crate::recording::record(concat!(stringify!($family), ".tsv"), &super::$family::cases());
                }
            )*
        }

        pub(crate) fn families() -> Vec<(&'static str, Vec<Case>)> {
            vec![$((stringify!($family), $family::cases())),*]
        }
    };
}

recorded!(warp, warpgroup, copies, tensors, im2col);
