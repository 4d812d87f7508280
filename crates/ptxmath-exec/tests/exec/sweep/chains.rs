//! Random chains of multiplies give the same bits whether their arithmetic is put off or not.
//!
//! Unoptimised, each is computed at once, as the other sweeps check against a GPU.

use ptxmath_exec::{Control, Launch};

use super::{case, copy_shared};
use crate::case::Case;
use crate::random::Random;

const THREADS: usize = 256;
const TILE_BYTES: usize = 16 << 10;
/// The registers `s0` and up hold sums, and `f0` and up factors.
const SUMS: usize = 32;
const FACTORS: usize = 24;

/// Each with its registers of D, A and B.
const WARP_FORMS: [(&str, [usize; 3]); 8] = [
    ("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32", [4, 4, 2]),
    ("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32", [4, 2, 1]),
    ("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32", [4, 4, 2]),
    ("mma.sync.aligned.m16n8k32.row.col.f32.e4m3.e5m2.f32", [4, 4, 2]),
    ("mma.sync.aligned.m16n8k32.row.col.satfinite.s32.s8.u8.s32", [4, 4, 2]),
    ("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32", [2, 1, 1]),
    ("wmma.mma.sync.aligned.row.col.m32n8k16.f32.bf16.bf16.f32", [8, 8, 2]),
    ("wmma.mma.sync.aligned.row.row.m16n16k16.f32.bf16.bf16.f32", [8, 4, 4]),
];

/// Each with its registers of D, and what follows `scale-d` when A is in registers and when not.
const WARPGROUP_FORMS: [(&str, usize, [&str; 2]); 6] = [
    ("m64n8k16.f32.bf16.bf16", 4, [", 1, 1, 0", ", 1, 1, 0, 0"]),
    ("m64n16k16.f32.bf16.bf16", 8, [", 1, -1, 1", ", 1, 1, 1, 1"]),
    ("m64n32k16.f32.f16.f16", 16, [", 1, 1, 1", ", -1, 1, 1, 0"]),
    ("m64n16k8.f32.tf32.tf32", 8, [", 1, 1"; 2]),
    ("m64n8k32.f32.e4m3.e4m3", 4, [", 1, 1"; 2]),
    ("m64n16k32.s32.s8.u8", 8, [""; 2]),
];

struct Writer {
    random: Random,
    /// The kernel's usual form, so that chains are long.
    form: usize,
    labels: usize,
}

impl Writer {
    /// Mostly aligned to their number, so that lists are the same or apart.
    fn registers(&mut self, name: &str, all: usize, count: usize) -> String {
        let first = match self.random.one_in(12) {
            true => self.random.below(all - count + 1),
            false => count * self.random.below(all / count),
        };
        let each: Vec<_> = (first..first + count).map(|at| format!("{name}{at}")).collect();
        format!("{{{}}}", each.join(", "))
    }

    fn factor(&mut self, count: usize) -> String {
        let name = if self.random.one_in(30) { "s" } else { "f" };
        self.registers(name, FACTORS, count)
    }

    /// `p1` is the same in a warpgroup, and `d0` to `d3` are descriptors.
    fn multiplies(&mut self) -> String {
        let forms = WARP_FORMS.len() + WARPGROUP_FORMS.len();
        let form = if self.random.one_in(8) { self.random.below(forms) } else { self.form };
        let links = self.random.pick(&[1, 1, 2, 4]);
        if let Some(&(opcode, [sums, a, b])) = WARP_FORMS.get(form) {
            let d = self.registers("s", SUMS, sums);
            let link = |_| {
                let c =
                    if self.random.one_in(6) { self.registers("s", SUMS, sums) } else { d.clone() };
                let guard = if self.random.one_in(20) { "@p1 " } else { "" };
                format!("{guard}{opcode} {d}, {}, {}, {c};\n", self.factor(a), self.factor(b))
            };
            return (0..links).map(link).collect();
        }
        let (name, sums, tails) = WARPGROUP_FORMS[form - WARP_FORMS.len()];
        let (d, is_shared) = (self.registers("s", SUMS, sums), self.random.one_in(2));
        let link = |_| {
            let a = if is_shared { format!("d{}", self.random.below(4)) } else { self.factor(4) };
            let (b, scale_d) =
                (self.random.below(4), self.random.pick(&["1", "1", "1", "0", "p1"]));
            let tail = tails[usize::from(is_shared)];
            format!("wgmma.mma_async.sync.aligned.{name} {d}, {a}, d{b}, {scale_d}{tail};\n")
        };
        (0..links).map(link).collect()
    }

    /// Any thread may take it. `r8` is a digest of what the thread has seen.
    fn plain(&mut self) -> String {
        let (sum, factor) = (self.random.below(SUMS), self.random.below(FACTORS));
        let guard = self.random.pick(&["", "", "@p1 ", "@p2 "]);
        match self.random.below(6) {
            0 | 1 => format!("{guard}mad.lo.u32 r8, r8, 33, s{sum};\n"),
            2 => format!("{guard}and.b32 s{sum}, r8, 0xbfffffff;\n"),
            3 => format!("{guard}mov.b32 s{sum}, s{};\n", self.random.below(SUMS)),
            4 => format!("xor.b32 f{factor}, f{factor}, 0x01010101;\n"),
            _ => format!("{guard}st.shared.b32 [r9], r8;\n"),
        }
    }

    fn statements(&mut self, depth: usize) -> String {
        let mut text = String::new();
        for _ in 0..2 + self.random.below(6) {
            self.labels += 1;
            let label = format!("label{}", self.labels);
            text += &match self.random.below(12) {
                0 | 1 => self.plain(),
                2 => format!("@p2 bra {label};\n{}{label}: bar.warp.sync -1;\n", self.plain()),
                3 if depth < 2 => {
                    let (count, turns) = (format!("r{}", 10 + depth), self.random.pick(&[2, 3, 9]));
                    format!(
                        "mov.u32 {count}, {turns}; {label}:\n{}sub.u32 {count}, {count}, 1; \
                         setp.ne.u32 p3, {count}, 0; @p3 bra {label};\n",
                        self.statements(depth + 1)
                    )
                }
                4 if depth < 2 => format!("@p1 bra {label};\n{}{label}:\n", self.statements(2)),
                5 if depth == 0 => "bar.sync 0;\n".to_owned(),
                _ => self.multiplies(),
            };
        }
        text
    }
}

fn kernel(seed: usize) -> Case {
    let mut random = Random::named(&format!("chains {seed}"));
    let mut body = format!(".reg .b32 s<{SUMS}>, f<{FACTORS}>;\n");
    body += &copy_shared("x", TILE_BYTES, true);
    body += "setp.lt.u32 p1, t, 128; and.b32 r0, t, 20; setp.eq.u32 p2, r0, 4; mov.u32 r8, t;
             mad.lo.u32 r9, t, 4, tile; bfe.u32 r0, tile, 4, 14; shr.u32 r1, t, 7;\n";
    for at in 0..4u64 {
        // Two are the same in both warpgroups.
        let layout = (random.below(4) as u64) << 62 | 64 << 32 | 8 << 16;
        body += &format!("mad.lo.u32 r2, r1, {}, r0; cvt.u64.u32 d{at}, r2; ", at % 2 * 64);
        body += &format!("add.u64 d{at}, d{at}, {};\n", layout + 128 * (at / 2));
    }
    // Warps share these in rows and in columns. With 3, all of a factor's lines are the same.
    let masks = random.pick(&[&[31, 63, 0x9f, 0xdf, 255][..], &[31], &[3], &[3, 3, 3, 31]]);
    let registers = (0..SUMS).map(|at| ("s", at)).chain((0..FACTORS).map(|at| ("f", at)));
    for (name, at) in registers {
        let offset = 1024 * random.below(if masks[0] == 3 { 1 } else { 8 });
        body += &format!("and.b32 r2, t, {}; mad.wide.u32 at, r2, 4, x; ", random.pick(masks));
        body += &format!("ld.global.b32 {name}{at}, [at+{offset}];\n");
    }
    let form = seed % (WARP_FORMS.len() + WARPGROUP_FORMS.len());
    let mut writer = Writer { random, form, labels: 0 };
    body += &(0..3).map(|_| writer.statements(0)).collect::<String>();
    // Some sums are never read.
    for sum in (0..SUMS).filter(|_| !writer.random.one_in(8)) {
        body += &format!("mad.lo.u32 r8, r8, 33, s{sum};\n");
    }
    body += "mov.u32 r0, %ctaid.x; mad.lo.u32 r0, r0, 256, t; mad.wide.u32 at, r0, 4, out;
             st.global.b32 [at], r8;";
    // As every type of factor, these are finite and neither huge nor tiny.
    let x = writer.random.bytes(TILE_BYTES).into_iter().map(|byte| byte & 0x83 | 0x3c).collect();
    let launch = Launch::linear(2, THREADS as u32).with_shared_bytes(TILE_BYTES as u32);
    case(&format!("chains {seed}"), launch, vec![("out", vec![0; 8 * THREADS]), ("x", x)], &body)
}

fn agree(seeds: std::ops::Range<usize>) {
    for case in seeds.map(kernel) {
        let on_cpu = |case: &Case| {
            let outcome = case.on_cpu(Control::new().threads(1));
            outcome.unwrap_or_else(|error| panic!("{error}\n{}", case.ptx))
        };
        let plain = Case { optimise: false, ..case.clone() };
        assert!(on_cpu(&case) == on_cpu(&plain), "{} differs:\n{}", case.name, case.ptx);
    }
}

#[test]
fn multiplies_that_are_put_off_give_the_same_bits() {
    agree(0..280);
}

#[test]
#[ignore = "slow"]
fn slow_multiplies_that_are_put_off_give_the_same_bits() {
    agree(280..20_000);
}
