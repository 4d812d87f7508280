//! The PTX that runs tensor-core instructions on a GPU.

use ptxmath::ArchId;
use ptxmath::matrix::{Element, Mma};
use ptxmath_kernels::{DIGEST_TEMPLATE, MATRIX_TEMPLATE};

use super::cases::{Block, VARIANTS};
use super::fragments::Fragments;

/// A module with the kernels that [`MatrixValidation`](crate::MatrixValidation) runs for these
/// instructions. Its target is `target`, or sm_90a if one of them is a `wgmma`.
pub fn matrix_harness_ptx(instructions: &[Mma], target: ArchId) -> String {
    let wgmma = instructions.iter().find(|mma| mma.opcode() == "wgmma");
    let target = wgmma.map_or(target, |wgmma| wgmma.first_arch());
    // The oldest that will do, so that an old driver can take part.
    let version = |mma: &Mma| match (mma.operands()[0].bits(), mma.first_arch().number()) {
        (8, 89) => (8, 7),
        _ if mma.is_sparse() => (8, 5),
        (_, 90) => (8, 4),
        _ => (7, 1),
    };
    let least =
        target.min_ptx_version().map_or((8, 8), |version| (version.major(), version.minor()));
    let (major, minor) = instructions.iter().map(version).fold(least, Ord::max);
    let mut ptx = format!(".version {major}.{minor}\n.target {target}\n.address_size 64\n");
    for bits in [16, 32, 64] {
        if instructions.iter().any(|mma| mma.result().bits() == bits) {
            ptx += &DIGEST_TEMPLATE.replace("@BITS@", &bits.to_string());
        }
    }
    let mut names = std::collections::HashSet::new();
    for &mma in instructions {
        for number in 0..VARIANTS {
            let block = Block { mma: mma.listed(), side: 0, number };
            let fragments = Fragments::new(block.mma, number);
            if names.insert(kernel_name(&fragments)) {
                ptx += &kernel(&fragments, block.negations());
            }
        }
    }
    ptx
}

pub(super) fn kernel_name(fragments: &Fragments) -> String {
    format!("{}_{}", fragments.mma, fragments.selector).replace(['.', ':'], "_")
}

/// One operand's registers.
struct Registers {
    letter: char,
    count: usize,
    /// Of its tile in memory.
    bytes: usize,
}

impl Registers {
    fn list(&self) -> String {
        let names: Vec<_> =
            (0..self.count).map(|index| format!("%{}{index}", self.letter)).collect();
        format!("{{{}}}", names.join(", "))
    }

    fn each(&self, line: impl Fn(usize, usize) -> String) -> String {
        (0..self.count).map(|index| line(index, index * self.bytes / self.count) + "\n").collect()
    }
}

fn kernel(fragments: &Fragments, negations: [bool; 2]) -> String {
    let (mma, threads) = (fragments.mma, fragments.threads);
    let ([a_type, b_type, c_type], [m, n, k]) = (mma.operands(), mma.shape());
    let word = if a_type == Element::F64 { "b64" } else { "b32" };
    let word_bytes = a_type.bytes().max(4);
    let [a, b, c, d] = [
        ('a', &fragments.a, a_type),
        ('b', &fragments.b, b_type),
        ('c', &fragments.c, c_type),
        ('d', &fragments.d, mma.result()),
    ]
    .map(|(letter, places, ty)| {
        let bytes = places.len() * ty.bits() as usize / 8;
        let is_padded = mma.opcode() == "wmma" && a_type == Element::F16 && letter < 'c';
        Registers { letter, count: if is_padded { 8 } else { bytes / word_bytes / threads }, bytes }
    });
    let load = |operand: &Registers| {
        let letter = operand.letter;
        operand.each(|index, offset| {
            format!("ld.global.{word} %{letter}{index}, [%at_{letter}+{offset}];")
        })
    };
    let store = |letter| {
        d.each(|index, offset| format!("st.global.{word} [%at_d+{offset}], %{letter}{index};"))
    };
    let own_words: String = ['a', 'b', 'c', 'd']
        .map(|letter| format!("mad.wide.u32 %at_{letter}, %thread, {word_bytes}, %at_{letter};\n"))
        .concat();
    let (fetch_metadata, metadata) = match mma.is_sparse() {
        true => (
            "ld.global.b32 %metadata, [%at_metadata];\n",
            format!(", %metadata, {}", fragments.selector),
        ),
        false => ("", String::new()),
    };
    let chain = d.each(|index, _| format!("mov.{word} %c{index}, %d{index};"));
    let multiply =
        format!("{mma} {}, {}, {}, {}{metadata};\n{chain}", d.list(), a.list(), b.list(), c.list());

    let [start, step, finish] = match mma.opcode() {
        "mma" => {
            [own_words + &load(&c), load(&a) + &load(&b) + fetch_metadata + &multiply, store('d')]
        }
        "wmma" => {
            let name = mma.to_string();
            let layouts: Vec<_> =
                name.split('.').filter(|word| ["row", "col"].contains(word)).collect();
            let kind = |layout: &str, ty| format!("sync.aligned.{layout}.m{m}n{n}k{k}.global.{ty}");
            let load = |operand: &Registers, layout, ty| {
                format!(
                    "wmma.load.{0}.{1} {2}, [%at_{0}];\n",
                    operand.letter,
                    kind(layout, ty),
                    operand.list()
                )
            };
            [
                load(&c, "row", c_type),
                load(&a, layouts[0], a_type) + &load(&b, layouts[1], b_type) + &multiply,
                format!("wmma.store.d.{} [%at_d], {};\n", kind("row", mma.result()), d.list()),
            ]
        }
        _ => {
            // Core matrices are 128 bytes apart along K. Both distances are in units of 16 bytes.
            let distances = 8 << 16 | (b.bytes as u64 / n as u64 / 2) << 32;
            let descriptor = format!(
                "mov.u32 %slot, b_tile;\nbfe.u32 %x, %slot, 4, 14;\ncvt.u64.u32 %descriptor, %x;\n\
                 or.b64 %descriptor, %descriptor, {distances:#x};\nmad.lo.u32 %slot, %thread, 4, %slot;\n"
            );
            let copy: String = (0..b.bytes)
                .step_by(4 * threads)
                .map(|offset| {
                    format!(
                        "setp.lt.u32 %more, %thread, {};\n@%more ld.global.b32 %x, [%at_b+{offset}];\n\
                         @%more st.shared.b32 [%slot+{offset}], %x;\n",
                        (b.bytes - offset) / 4
                    )
                })
                .collect();
            let [scale_a, scale_b] = negations.map(|negated| if negated { -1 } else { 1 });
            let immediates = match (c_type, a_type.bits()) {
                (Element::S32, _) => String::new(),
                (_, 16) => format!(", {scale_a}, {scale_b}, 0"),
                _ => format!(", {scale_a}, {scale_b}"),
            };
            let step = format!(
                "{copy}{}{fetch_metadata}fence.proxy.async;\nbar.sync 0;\nwgmma.fence.sync.aligned;\n\
                 {mma} {}, {}, %descriptor{metadata}, %scale_d{immediates};\n\
                 wgmma.commit_group.sync.aligned;\nwgmma.wait_group.sync.aligned 0;\nbar.sync 0;\n",
                load(&a),
                c.list(),
                a.list()
            );
            [own_words + &descriptor + &load(&c), step, store('c')]
        }
    };
    let [c_down, c_across] = fragments.c_tiles();
    let numbers = [
        ("@A_BYTES@", a.bytes),
        ("@B_BYTES@", b.bytes),
        ("@C_BYTES@", c.bytes),
        ("@D_BYTES@", d.bytes),
        ("@C_DOWN@", c_down),
        ("@C_ACROSS@", c_across),
        ("@THREADS@", threads),
    ];
    let texts = [("@NAME@", kernel_name(fragments)), ("@WORD@", word.to_owned())];
    let code = [("@START@\n", start), ("@STEP@\n", step), ("@FINISH@\n", finish)]
        .map(|(slot, code)| (slot, code.lines().map(|line| format!("    {line}\n")).collect()));
    (numbers.map(|(slot, number)| (slot, number.to_string())).into_iter().chain(texts).chain(code))
        .fold(MATRIX_TEMPLATE.to_owned(), |ptx, (slot, text)| ptx.replace(slot, &text))
}
