//! The PTX that runs real instructions on a GPU.
//!
//! An approximate instruction has a kernel to itself. The thousands of others share kernels, with a
//! branch to choose among them, so that the driver compiles them in seconds.

use ptxmath::{ArchId, Instruction, Type};
use ptxmath_arch::PtxVersion;

use crate::model::ANY_NAN;
use crate::suite::{bits, group_by};
use crate::{Error, digest};

const INSTRUCTIONS_PER_KERNEL: usize = 64;

/// Instructions with the same operand types, in one kernel.
pub(crate) struct Harness {
    pub(crate) instructions: Vec<Instruction>,
}

/// The kernels that a validation of `instructions` runs for `target`, as one PTX module.
///
/// # Errors
/// If `target` lacks one of the instructions.
pub fn harness_ptx(instructions: &[Instruction], target: ArchId) -> Result<String, Error> {
    module(&Harness::divide(instructions), target)
}

pub(crate) fn module<'a>(
    harnesses: impl IntoIterator<Item = &'a Harness>,
    target: ArchId,
) -> Result<String, Error> {
    // As old as the instructions allow, so that older drivers load it.
    let mut version = target.min_ptx_version().unwrap_or(PtxVersion::new(9, 0));
    let mut kernels = String::new();
    for harness in harnesses {
        for instruction in &harness.instructions {
            instruction.on(target)?;
            let (major, minor) = if instruction.is_approximate() { (7, 8) } else { (8, 1) };
            version = version.max(PtxVersion::new(major, minor));
        }
        kernels += &harness.kernel();
    }
    Ok(format!(".version {version}\n.target {target}\n.address_size 64\n{kernels}"))
}

/// The type of the register that holds `ty`.
fn register(ty: Type) -> &'static str {
    match bits(ty) {
        1 => "pred",
        8 | 16 => "b16",
        32 => "b32",
        _ => "b64",
    }
}

fn indented(lines: Vec<String>) -> String {
    let indent = |line: String| if line.ends_with(':') { line } else { format!("    {line}") };
    lines.into_iter().map(indent).collect::<Vec<_>>().join("\n")
}

/// Branches on `register` to `cases`, each of which ends at `end`.
fn switch(name: &str, register: &str, cases: Vec<Vec<String>>, end: &str) -> Vec<String> {
    let labels: Vec<_> = (0..cases.len()).map(|number| format!("{name}_{number}")).collect();
    let mut lines = vec![
        format!("{name}: .branchtargets {};", labels.join(", ")),
        format!("brx.idx {register}, {name};"),
    ];
    for (label, case) in labels.iter().zip(cases) {
        lines.push(format!("{label}:"));
        lines.extend(case);
        lines.push(format!("bra {end};"));
    }
    lines
}

impl Harness {
    pub(crate) fn divide(instructions: &[Instruction]) -> Vec<Self> {
        let groups = group_by(instructions.iter().copied(), |&instruction| {
            (instruction.operands(), instruction.is_approximate().then_some(instruction))
        });
        let kernels = groups.iter().flat_map(|group| group.chunks(INSTRUCTIONS_PER_KERNEL));
        kernels.map(|instructions| Self { instructions: instructions.to_vec() }).collect()
    }

    /// Different for every list of instructions, so that a stale cubin is noticed.
    pub(crate) fn name(&self) -> String {
        let first = self.instructions[0].to_string().replace('.', "_");
        if self.instructions.len() == 1 {
            return first;
        }
        let names = format!("{:?}", self.instructions);
        format!("{first}_and_others_{:016x}", digest::of(0, names.as_bytes(), &[]))
    }

    fn kernel(&self) -> String {
        let mut cases: Vec<_> =
            self.instructions.iter().map(|&instruction| run(instruction)).collect();
        let instructions = match cases.len() {
            1 => cases.remove(0),
            _ => switch("instruction", "%selector", cases, "computed"),
        };
        ptxmath_kernels::SWEEP_TEMPLATE
            .replace("@NAME@", &self.name())
            .replace("@OPERANDS@", &indented(read_operands(&self.instructions[0].operands())))
            .replace("@INSTRUCTIONS@", &indented(instructions))
    }
}

/// Leaves operand `k` in `%ak`, from the index as the swept suites define it or from `%cases`.
fn read_operands(types: &[Type]) -> Vec<String> {
    let mut lines = vec![format!("mad.lo.u64 %at, %index, {}, %cases;", 8 * types.len())];
    let mut position = 0;
    for (k, &ty) in types.iter().enumerate() {
        lines.extend([
            format!(".reg .{} %a{k};", register(ty)),
            match bits(ty) {
                64 => format!("shl.b64 %operand{k}, %index, 32;"),
                bits => format!("bfe.u64 %operand{k}, %index, {position}, {bits};"),
            },
            format!("@%p0 ld.global.u64 %operand{k}, [%at+{}];", 8 * k),
            match register(ty) {
                "pred" => format!("setp.ne.u64 %a{k}, %operand{k}, 0;"),
                "b64" => format!("mov.b64 %a{k}, %operand{k};"),
                register => format!("cvt.u{}.u64 %a{k}, %operand{k};", &register[1..]),
            },
        ]);
        position += bits(ty);
    }
    lines
}

/// Runs `instruction` on the `%a` registers, and leaves its results in `%result` and `%flag`.
fn run(instruction: Instruction) -> Vec<String> {
    let (operands, results, opcode) =
        (instruction.operands(), instruction.results(), instruction.opcode());
    let sources = |count: usize| (0..count).map(|k| format!(", %a{k}")).collect::<String>();
    let destination = format!("%d{}", register(results[0]));
    let subtracts = opcode.starts_with("sub");

    let mut lines = match opcode {
        // The truth table must be an immediate, so there is an instruction for each.
        "lop3" => {
            let tables =
                (0..256).map(|table| vec![format!("{instruction} %db32{}, {table};", sources(3))]);
            let mut lines = vec!["and.b32 %t0, %a3, 255;".to_owned()];
            lines.extend(switch("table", "%t0", tables.collect(), "table_done"));
            lines.push("table_done:".to_owned());
            lines
        }
        "addc" | "subc" | "madc" => vec![
            format!("selp.u32 %t0, 1, 0, %a{};", operands.len() - 1),
            if subtracts { "sub.cc.u32 %t0, 0, %t0;" } else { "add.cc.u32 %t0, %t0, -1;" }
                .to_owned(),
            format!("{instruction} {destination}{};", sources(operands.len() - 1)),
        ],
        "setp" if results.len() == 2 => {
            vec![format!("{instruction} %dpred|%dflag{};", sources(operands.len()))]
        }
        _ => vec![format!("{instruction} {destination}{};", sources(operands.len()))],
    };
    if results.len() == 2 {
        if opcode != "setp" {
            lines.push(format!("{}.u32 %t0, 0, 0;", if subtracts { "subc" } else { "addc" }));
            lines.push("setp.ne.u32 %dflag, %t0, 0;".to_owned());
        }
        lines.push("selp.u64 %flag, 1, 0, %dflag;".to_owned());
    }
    if opcode == "set" {
        // ptxas 13.0 miscompiles a float `set` whose result is then zero-extended: true comes out
        // as the integer 1. It cannot see through volatile memory.
        let register = register(results[0]);
        lines.push(format!("st.volatile.shared.{register} [%scratch], {destination};"));
        lines.push(format!("ld.volatile.shared.{register} {destination}, [%scratch];"));
    }
    lines.push(match bits(results[0]) {
        1 => "selp.u64 %result, 1, 0, %dpred;".to_owned(),
        64 => "mov.b64 %result, %db64;".to_owned(),
        bits => format!("cvt.u64.u{bits} %result, {destination};"),
    });
    if instruction.nan_depends_on_operand_order() {
        lines.push("mov.u32 %t0, 0;".to_owned());
        for k in 0..operands.len() {
            lines.push(format!("testp.notanumber.f64 %p1, %a{k};"));
            lines.push("@%p1 add.u32 %t0, %t0, 1;".to_owned());
        }
        lines.push("testp.notanumber.f64 %p1, %db64;".to_owned());
        lines.push("setp.gt.and.u32 %p2, %t0, 1, %p1;".to_owned());
        lines.push(format!("@%p2 mov.u64 %result, {ANY_NAN:#x};"));
    }
    lines
}
