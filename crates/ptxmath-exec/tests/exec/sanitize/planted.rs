//! Kernels with one planted bug each, and their sound twins.

use ptxmath_exec::Launch;

use super::report;
use crate::case::Case;
use crate::kernel_text;
use crate::random::Random;

const ITEMS: &str = ".shared .align 1024 .b8 s[4096]; .shared .align 8 .b64 flag; \
    .extern .func (.param .b64 p) malloc(.param .b64 n); .extern .func free(.param .b64 p); \
    .func (.reg .b32 y) twice(.reg .b32 x) { add.u32 y, x, x; } \
    .func clear(.reg .b64 p) { st.u32 [p], 0; }";
/// `x` is the thread's number in its block, and `own` the address of its word of `s`.
const START: &str = ".reg .b32 x, first, own; \
    mov.u32 x, %tid.x; mov.u32 first, s; mad.lo.u32 own, x, 4, first;";
/// Fills a tile, and makes its descriptor.
const TILES: &str = "mad.lo.u32 r2, x, 16, first; st.shared.v4.u32 [r2], {x, x, x, x}; \
    fence.proxy.async; bar.sync 0; bfe.u32 r2, first, 4, 14; cvt.u64.u32 d1, r2; \
    or.b64 d1, d1, 0x1000080000";
const MULTIPLY: &str = "wgmma.fence.sync.aligned; \
    wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {r4, r5, r6, r7}, d1, d1, 0, 1, 1, 0, 0; \
    wgmma.commit_group.sync.aligned";

pub(super) struct Planted {
    pub(super) kind: &'static str,
    excerpt: &'static str,
    pub(super) bug: Case,
    pub(super) twin: Case,
}

pub(super) fn case(name: &str, body: &str, launch: Launch) -> Case {
    let body = body.replace("TILES", TILES).replace("MULTIPLY", MULTIPLY);
    let ptx = kernel_text(ITEMS, &format!("{START} {body}")).replace("sm_90", "sm_90a");
    let input = Random::named(name).bytes(64 * (launch.grid[0] * launch.block[0]) as usize);
    Case::simple(name, ptx, launch, input)
}

pub(super) fn all() -> Vec<Planted> {
    let planted = |section: &'static str| {
        let (heading, body) = section.split_once('\n').unwrap();
        let [name, kind, excerpt, shape] = heading.split(" | ").collect::<Vec<_>>()[..] else {
            panic!("{heading}")
        };
        let sizes: Vec<u32> = shape.split(' ').map(|size| size.parse().unwrap()).collect();
        let mut launch = Launch::linear(sizes[0], sizes[1]);
        launch.cluster = sizes.get(2).map(|&blocks| [blocks, 1, 1]);
        let version = |name: &str, own: &str, other: &str| {
            let lines = body.lines().filter(|line| !line.starts_with(other));
            let lines: Vec<_> = lines.map(|line| line.trim_start_matches(own)).collect();
            case(name, &lines.join("\n"), launch)
        };
        let (bug, twin) =
            (version(name, "- ", "+ "), version(&format!("{name}, mended"), "+ ", "- "));
        Planted { kind, excerpt, bug, twin }
    };
    include_str!("planted.txt").split("\n## ").skip(1).map(planted).collect()
}

#[test]
fn each_bug_is_reported_as_what_it_is_and_its_twin_is_clean() {
    let mut failures = Vec::new();
    for Planted { kind, excerpt, bug, twin } in all() {
        match report(&bug, false) {
            Some(report)
                if report.hazards.iter().all(|hazard| hazard.kind.name() == kind)
                    && report.fault.is_none()
                    && report.to_string().contains(excerpt) => {}
            Some(report) => failures.push(format!("{}: {report}", bug.name)),
            None => failures.push(format!("{} passes", bug.name)),
        }
        failures.extend(report(&twin, false).map(|report| format!("{}: {report}", twin.name)));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
