//! What a module's `.version` and `.target` allow, and the directives of a function.

use ptxmath_arch::PtxVersion;
use ptxmath_syntax::{self as syntax, FunctionKind};

use super::{Decoded, unsupported};

/// A pattern, and the first PTX version, times ten, and architecture that have what it matches.
///
/// Each word of a pattern must be a word of the opcode, or with `!` must not. `|` parts
/// alternatives. The core knows the architectures of its own instructions from sm_50 on.
#[rustfmt::skip]
const GATES: &[(&str, u8, u32)] = &[
    ("bfe|bfi|bfind|brev|clz|copysign|popc|prmt|testp|vadd|vshl|vshr", 20, 20),
    ("vabsdiff2|vabsdiff4", 30, 30),
    ("fma f32", 20, 20),
    ("mad rn|rz|rm|rp f32", 20, 20),
    ("div|rcp|sqrt rn|rz|rm|rp f32", 14, 20),
    ("div|rcp|sqrt rz|rm|rp f64", 14, 20),
    ("add|sub|mul rm|rp f32", 14, 20),
    ("rcp approx f64", 21, 20),
    ("mad cc", 30, 20),
    ("madc", 30, 20),
    ("shf", 31, 32),
    ("rsqrt ftz f64", 40, 20),
    ("cc|addc|subc|madc u64|s64", 43, 20),
    ("lop3", 43, 50),
    ("fns", 60, 30),
    ("neg f16|f16x2", 60, 53),
    ("abs f16|f16x2", 65, 53),
    ("set u16.f16|s16.f16|u32.f16|s32.f16", 65, 53),
    ("cvt pack", 65, 72),
    ("tanh", 70, 75),
    ("ex2 f16|f16x2", 70, 75),
    ("cvt f32 bf16 !rn !rz !rm !rp", 71, 80),
    ("xorsign", 72, 86),
    ("bmsk|szext", 76, 70),
    ("e4m3x2|e5m2x2", 78, 89),
    ("u16x2|s16x2", 80, 90),
    ("min|max relu", 80, 90),
    ("cvt satfinite !e4m3x2 !e5m2x2", 81, 0),
    ("oob", 81, 90),

    ("ld|st|atom|red !bar !barrier !async !global !shared !local !const !param", 20, 20),
    ("ldu", 20, 0),
    ("cvta|isspacep|prefetch|prefetchu", 20, 20),
    ("ld|st ca|cg|cs|lu|cv|wb|wt", 20, 20),
    ("cvta|isspacep const", 31, 20),
    ("cvta|isspacep param", 77, 70),
    ("nc", 31, 32),
    ("weak|relaxed|acquire|release|acq_rel", 60, 70),
    ("cluster", 78, 90),
    ("mmio", 82, 70),
    ("L1::evict_normal|L1::evict_unchanged|L1::evict_first|L1::evict_last|L1::no_allocate", 74, 70),
    ("L2::64B|L2::128B", 74, 75),
    ("L2::256B|L2::cache_hint|createpolicy|applypriority", 74, 80),
    ("ld|st v8 b32|u32|s32|f32", 88, 100),
    ("ld|st v4 b64|u64|s64|f64", 88, 100),
    ("shared::cta", 78, 0),
    ("param::entry|param::func", 83, 0),
    ("alloca|stacksave|stackrestore", 73, 52),
    ("ldmatrix", 65, 75),
    ("stmatrix", 78, 90),
    ("movmatrix", 78, 75),
    ("b128", 83, 70),
    ("atom b128", 83, 90),
    ("discard", 74, 80),

    ("wmma", 60, 70),
    ("wmma m8n32k16|m32n8k16", 61, 70),
    ("wmma aligned", 63, 70),
    ("wmma s8|u8|s32", 63, 72),
    ("wmma s4|u4|b1", 63, 75),
    ("wmma bf16|tf32|f64", 70, 80),
    ("mma !wmma", 64, 70),
    ("mma m16n8k8|s32 !wmma", 65, 75),
    ("mma m16n8k16|m16n8k32|m16n8k64|m16n8k128|m16n8k256|bf16|tf32|f64", 70, 80),
    ("mma m8n8k128 !wmma", 70, 75),
    ("mma sp|and", 71, 80),
    ("mma f64 !m8n8k4", 78, 90),
    ("mma e4m3|e5m2", 84, 89),
    ("sp::ordered_metadata", 85, 80),
    ("mma e4m3|e5m2 f16|m16n8k16", 87, 89),
    ("wgmma|setmaxnreg", 80, 90),
    ("wgmma sp", 82, 90),
    ("wgmma s8 u8", 84, 90),

    ("cp|mbarrier", 70, 80),
    ("parity|arrival_without_state", 71, 80),
    ("arrival_with_count", 78, 90),
    ("try_wait|shared::cluster|mapa|getctarank", 78, 90),
    ("bulk|expect_tx|complete_tx|mbarrier_init", 80, 90),
    ("mbarrier acquire|release|cta|cluster", 80, 80),
    ("barrier cluster acquire|release|relaxed", 80, 90),
    ("mbarrier relaxed !async !expect_tx !complete_tx", 86, 90),
    ("cp bulk shared::cta.global", 86, 90),
    ("st|red async", 81, 90),
    ("tensormap !prefetch", 83, 90),
    ("sync_restrict", 86, 90),

    ("atom|red add f32", 20, 20),
    ("atom|red add f64", 50, 60),
    ("atom|red cta|gpu|sys !bar !barrier", 50, 60),
    ("atom|red and|or|xor|min|max b64|u64|s64", 31, 32),
    ("atom|red b16|f16", 63, 70),
    ("atom|red f16x2", 62, 60),
    ("atom|red bf16|bf16x2", 78, 90),
    ("atom|red v2|v4|v8", 81, 90),

    ("bar arrive|red", 20, 20),
    ("bar|barrier cta", 78, 20),
    ("barrier|warp", 60, 30),
    ("shfl", 30, 30),
    ("vote ballot", 20, 20),
    ("shfl|vote sync", 60, 30),
    ("match|fence", 60, 70),
    ("activemask", 62, 30),
    ("redux", 70, 80),
    ("elect", 80, 90),
    ("membar sys", 20, 20),
    ("proxy alias", 75, 60),
    ("proxy async", 80, 90),
    ("nanosleep", 62, 70),
    ("griddepcontrol", 78, 90),
    ("pmevent mask", 30, 20),
    ("brx", 60, 30),

    ("%lanemask_lt|%lanemask_le|%lanemask_eq|%lanemask_ge|%lanemask_gt", 20, 20),
    ("%dynamic_smem_size|%total_smem_size", 41, 20),
    ("%aggr_smem_size", 81, 90),
    ("%reserved_smem_offset", 76, 80),
    ("%cluster|%nclusterid|%is_explicit_cluster|.reqnctapercluster|.explicitcluster", 78, 90),
    ("%globaltimer", 31, 30),
    (".reqntid", 21, 0),
    (".noreturn", 64, 30),
    (".maxclusterrank", 78, 90),
    (".blocksareclusters", 90, 90),
];

/// The gates that one module does not pass.
pub(super) struct Availability {
    closed: Vec<(&'static str, PtxVersion, u32)>,
}

impl Availability {
    pub(super) fn new(syntax: &syntax::Module) -> Self {
        let all = GATES.iter().map(|&(words, v, sm)| (words, PtxVersion::new(v / 10, v % 10), sm));
        let is_closed =
            |&(_, version, sm): &_| syntax.version < version || syntax.target.number() < sm;
        let mut closed: Vec<_> = all.filter(is_closed).collect();
        // sm_89 had these later than sm_90 did.
        if syntax.target.number() == 89 && syntax.version < PtxVersion::new(8, 1) {
            closed.push(("e4m3x2|e5m2x2", PtxVersion::new(8, 1), 89));
        }
        Self { closed }
    }

    pub(super) fn check_opcode(&self, opcode: &str) -> Decoded {
        // `shared::cta` counts as `shared` too.
        let is =
            |word: &str, wanted: &str| word == wanted || word.split("::").next() == Some(wanted);
        self.check(opcode, |wanted| match wanted.contains('.') {
            true => opcode.contains(wanted),
            false => opcode.split('.').any(|word| is(word, wanted)),
        })
    }

    /// For an instruction whose operands call for a later version than its opcode does.
    pub(super) fn check_operands(&self, opcode: &str, feature: &str) -> Decoded {
        self.check(opcode, |wanted| wanted == feature)
    }

    /// A special register or a directive.
    pub(super) fn check_name(&self, name: &str) -> Decoded {
        self.check(name, |wanted| wanted.starts_with(['%', '.']) && name.starts_with(wanted))
    }

    fn check(&self, name: &str, has: impl Fn(&str) -> bool) -> Decoded {
        let holds = |word: &str| match word.strip_prefix('!') {
            Some(word) => !has(word),
            None => word.split('|').any(&has),
        };
        match self.closed.iter().find(|(words, ..)| words.split(' ').all(holds)) {
            Some((_, version, 0)) => Err(format!("`{name}` needs `.version {version}` or later")),
            Some((_, version, sm)) => {
                Err(format!("`{name}` needs `.version {version}` and `.target sm_{sm}` or later"))
            }
            None => Ok(()),
        }
    }

    pub(super) fn check_directives(&self, function: &syntax::Function) -> Decoded {
        let is_kernel = function.kind == FunctionKind::Entry;
        for directive in &function.directives {
            let name = format!(".{}", directive.name);
            let (counts, is_for_kernels) = match directive.name.as_str() {
                "maxntid" | "reqntid" | "reqnctapercluster" => (1..=3, true),
                "explicitcluster" | "blocksareclusters" => (0..=0, true),
                // These only steer register allocation and scheduling.
                "maxnreg" | "minnctapersm" | "maxnctapersm" | "maxclusterrank" => (1..=1, true),
                "abi_preserve" | "abi_preserve_control" => (1..=1, false),
                "noreturn" => (0..=0, false),
                _ => return Err(unsupported(&name)),
            };
            let has_zero = *counts.end() == 3 && directive.values.contains(&0);
            if is_for_kernels != is_kernel || !counts.contains(&directive.values.len()) || has_zero
            {
                return Err(format!("`{name}` cannot stand here, or with these numbers"));
            }
            self.check_name(&name)?;
        }
        let has = |name| function.directives.iter().any(|directive| directive.name == name);
        if has("blocksareclusters") && !(has("reqntid") && has("reqnctapercluster")) {
            return Err("`.blocksareclusters` needs `.reqntid` and `.reqnctapercluster`".to_owned());
        }
        for [exact, most] in [["reqntid", "maxntid"], ["reqnctapercluster", "maxclusterrank"]] {
            if has(exact) && has(most) {
                return Err(format!("`.{exact}` and `.{most}` exclude each other"));
            }
        }
        Ok(())
    }
}

/// What ptxas or the driver would refuse the whole module for.
pub(super) fn check_header(syntax: &syntax::Module, kind: FunctionKind) -> Decoded {
    let (version, target) = (syntax.version, syntax.target);
    let is_known =
        |option: &str| ["debug", "texmode_unified", "texmode_independent"].contains(&option);
    if let Some(option) = syntax.target_options.iter().find(|option| !is_known(option)) {
        return Err(unsupported(&format!(".target {option}")));
    }
    match target.min_ptx_version() {
        _ if version < PtxVersion::new(1, 4) => Err(unsupported(&format!(".version {version}"))),
        Some(first) if version < first => {
            Err(format!("`.target {target}` needs `.version {first}` or later"))
        }
        _ if kind == FunctionKind::Entry
            && syntax.has_address_size
            && syntax.address_size != 64 =>
        {
            Err(unsupported(".address_size 32"))
        }
        _ => Ok(()),
    }
}
