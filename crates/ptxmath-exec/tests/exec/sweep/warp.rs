//! `mma`, `wmma`, `ldmatrix`, `stmatrix` and `movmatrix`.

use ptxmath::ArchId;
use ptxmath::matrix::{Element, Mma};
use ptxmath_exec::{Control, Launch};

use super::{NUMBER_THREADS, Registers, case, copy_shared, elements, metadata, selectors, vector};
use crate::case::Case;
use crate::random::Random;

const THREADS: usize = 64;
const LAUNCH: Launch = Launch::linear(1, THREADS as u32);
const LAYOUTS: [[&str; 2]; 4] = [["row", "col"], ["row", "row"], ["col", "col"], ["col", "row"]];

/// Each spelling of a listed form.
fn spellings(mma: Mma) -> impl Iterator<Item = Mma> {
    let laid_out = LAYOUTS.map(|layouts| mma.to_string().replace("row.col", &layouts.join(".")));
    let ordered = mma.is_sparse().then(|| mma.to_string().replace(".sp", ".sp::ordered_metadata"));
    laid_out.into_iter().chain(ordered).filter_map(|text| text.parse().ok())
}

/// A, B, C and D.
fn fragments(mma: Mma) -> [Registers; 4] {
    let ([m, n, k], [a, b, c]) = (mma.shape(), mma.operands());
    let lanes = if a == Element::F16 && k == 4 { 8 } else { 32 };
    let is_padded = mma.opcode() == "wmma" && a == Element::F16;
    let factor = |elements| if is_padded { 16 } else { elements / lanes };
    [
        Registers::holding("a", a, factor((m * k) >> usize::from(mma.is_sparse()))),
        Registers::holding("b", b, factor(n * k)),
        Registers::holding("c", c, m * n / lanes),
        Registers::holding("e", mma.result(), m * n / lanes),
    ]
}

/// The fragments come straight from memory, so this shows which element each register holds.
fn product(mma: Mma, selector: usize) -> Case {
    let name = format!("{mma}/{selector}");
    let (mut random, [a, b, c, d]) = (Random::named(&name), fragments(mma));
    let mut buffers = vec![("out", vec![0; d.bytes(THREADS)])];
    let mut body = NUMBER_THREADS.to_owned() + &d.declare();
    for (buffer, registers) in [("in_a", &a), ("in_b", &b), ("in_c", &c)] {
        buffers.push((buffer, elements(&mut random, registers.element, registers.bytes(THREADS))));
        body += &(registers.declare() + &registers.access(buffer, true));
    }
    let mut operands = [&d, &a, &b, &c].map(Registers::vector).join(", ");
    if mma.is_sparse() {
        let is_ordered = name.contains("ordered");
        buffers.push(("sparsity", metadata(&mut random, mma, is_ordered, THREADS)));
        body += "mad.wide.u32 at, t, 4, sparsity; ld.global.b32 r0, [at];\n";
        operands += &format!(", r0, {selector}");
    }
    case(&name, LAUNCH, buffers, &format!("{body}{mma} {operands};\n{}", d.access("out", false)))
}

/// Loads or stores one of the four matrices of a `wmma`.
fn wmma_access(mma: Mma, role: usize, layout: &str, space: &str) -> Case {
    const BYTES: usize = 8192;
    let ([m, n, k], registers) = (mma.shape(), &fragments(mma)[role]);
    let (element, action) = (registers.element, ["load.a", "load.b", "load.c", "store.d"][role]);
    let name = format!("wmma.{action}.sync.aligned.{layout}.m{m}n{n}k{k}{space}.{element}");
    let mut random = Random::named(&name);
    // Shared memory goes with the stride that the instruction assumes.
    let (address, stride) = match space {
        ".shared" => ("add.u32 r0, r0, tile; cvt.u64.u32 d0, r0;", String::new()),
        _ => ("mad.wide.u32 d0, r0, 1, matrix;", format!(", {}", 160 * 8 / element.bits())),
    };
    let (fragment, is_load) = (registers.vector(), role < 3);
    let access = match is_load {
        true => format!("{name} {fragment}, [d0]{stride};\n{}", registers.access("lanes", false)),
        false => format!("{}{name} [d0], {fragment}{stride};\n", registers.access("lanes", true)),
    };
    let [before, after] = [true, false].map(|is_inwards| match space {
        ".shared" => copy_shared("matrix", 2 * BYTES, is_inwards),
        _ => String::new(),
    });
    let body = format!(
        "{NUMBER_THREADS}{}{before}shr.u32 r0, t, 5; mul.lo.u32 r0, r0, {BYTES}; {address}\n{access}{after}",
        registers.declare()
    );
    let buffers = vec![
        ("matrix", random.bytes(2 * BYTES)),
        ("lanes", random.bytes(registers.bytes(THREADS))),
    ];
    case(&name, LAUNCH.with_shared_bytes(2 * BYTES as u32), buffers, &body)
}

fn wmma_accesses() -> Vec<Case> {
    let mut cases = Vec::new();
    for mma in Mma::all().filter(|mma| mma.opcode() == "wmma") {
        for (role, layout) in (0..4).flat_map(|role| [(role, "row"), (role, "col")]) {
            if mma.operands()[0].bits() >= 8 || role > 1 || layout == LAYOUTS[0][role] {
                cases.extend(["", ".shared"].map(|space| wmma_access(mma, role, layout, space)));
            }
        }
    }
    cases.sort_by(|a, b| a.name.cmp(&b.name));
    cases.dedup_by(|a, b| a.name == b.name);
    cases
}

fn moves() -> Vec<Case> {
    let registers = Registers::holding("a", Element::S32, 4);
    let case = |opcode: String, operands: String| {
        let mut random = Random::named(&opcode);
        let body = [
            &registers.declare(),
            NUMBER_THREADS,
            &registers.access("lanes", true),
            &copy_shared("matrix", 1024, true),
            &format!(
                "mul.lo.u32 r0, t, 37; and.b32 r0, r0, 63; mad.lo.u32 r0, r0, 16, tile; {opcode} {operands};\n"
            ),
            &copy_shared("matrix", 1024, false),
            &registers.access("lanes", false),
        ];
        let buffers = vec![("matrix", random.bytes(1024)), ("lanes", random.bytes(1024))];
        case(&opcode, LAUNCH.with_shared_bytes(1024), buffers, &body.concat())
    };
    let mut cases = vec![case("movmatrix.sync.aligned.m8n8.trans.b16".into(), "a0, a1".into())];
    for (count, turn) in [1, 2, 4].into_iter().flat_map(|count| [(count, ""), (count, ".trans")]) {
        let (rest, fragment) =
            (format!("sync.aligned.m8n8.x{count}{turn}.shared.b16"), vector("a", count));
        cases.push(case(format!("ldmatrix.{rest}"), format!("{fragment}, [r0]")));
        cases.push(case(format!("stmatrix.{rest}"), format!("[r0], {fragment}")));
    }
    cases
}

pub(super) fn cases() -> Vec<Case> {
    let forms = Mma::all().filter(|mma| mma.opcode() != "wgmma").flat_map(spellings);
    let products = forms.flat_map(|mma| {
        (0..if mma.is_sparse() { selectors(mma) } else { 1 }).map(move |at| product(mma, at))
    });
    products.chain(wmma_accesses()).chain(moves()).collect()
}

/// Layouts are the same in each generation, and only floats are summed differently.
#[test]
fn an_older_gpu_has_its_own_sums_or_is_refused() {
    for arch in [70, 75, 80, 89].map(ArchId::plain) {
        let mut differences = 0;
        for mma in Mma::all().filter(|mma| mma.exists_on(arch)) {
            let mut case = product(mma, 0);
            case.ptx = case.ptx.replace("sm_90a", &format!("sm_{}", arch.number()));
            let on_hopper = case.on_cpu(Control::new()).unwrap();
            case.arch = Some(arch);
            let outcome = case.on_cpu(Control::new());
            assert_eq!(outcome.is_ok(), mma.on(arch).is_ok(), "{mma} on {arch}");
            if outcome.is_ok_and(|buffers| buffers != on_hopper) {
                assert!(!matches!(mma.result(), Element::S32 | Element::F64), "{mma} on {arch}");
                differences += 1;
            }
        }
        assert!(differences > 0, "{arch}");
    }
}
