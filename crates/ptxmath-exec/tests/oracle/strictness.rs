//! The reference refuses what has no defined result, which is how kernels are known to be sound.

use ptxmath_exec::Launch;

use crate::case::Case;
use crate::kernels::Blocks;
use crate::reduce::only_result;

/// Two blocks of 40 threads. Each has its number in `t`, and `p` holds in the first of a block.
fn outcome(body: &str) -> Result<Vec<Vec<u8>>, String> {
    let ptx = format!(
        ".version 8.3\n.target sm_90\n.address_size 64
         .entry k(.param .u64 k_out, .param .u64 k_in) {{
         .reg .b64 out; .reg .b32 t, r; .reg .pred p; .shared .b32 s; .local .b32 l[2], m;
         ld.param.u64 out, [k_out]; mov.u32 t, %tid.x; setp.eq.u32 p, t, 0; {body} }}"
    );
    only_result(&Case::simple("", ptx, Launch::linear(2, 40), vec![0; 4]), Blocks::Independent)
}

#[test]
fn a_sound_kernel_runs() {
    let buffers = outcome("redux.sync.add.u32 r, t, -1; @p red.global.add.u32 [out], r;").unwrap();
    assert_eq!(buffers[0][..4], (2 * (0..32).sum::<u32>()).to_le_bytes());
}

#[test]
fn an_unsound_kernel_is_refused() {
    for (body, reason) in [
        ("@p mov.u32 r, 1; add.u32 r, r, 1;", "register is uninitialised"),
        ("addc.u32 r, t, t;", "carry is uninitialised"),
        ("shfl.sync.down.b32 r, t, 1, 31, -1; add.u32 r, r, 1;", "register is uninitialised"),
        ("st.local.u16 [l], t; ld.local.u32 r, [l];", "is uninitialised"),
        ("ld.shared.u32 r, [s];", "is uninitialised"),
        ("st.local.u32 [l+8], t;", "out of bounds"),
        ("st.global.u32 [out+2], t;", "misaligned"),
        ("@p bar.sync 1; @!p bar.sync 2;", "deadlock"),
        ("vote.sync.any.pred p, p, 1;", "not in the mask"),
        ("L: bra L;", "does not end"),
        ("activemask.b32 r;", "does not know"),
        ("st.global.u32 [out], t;", "two results"),
        ("mov.u32 r, %ctaid.x; @p st.global.u32 [out], r;", "two results"),
        ("st.global.u64 [out], out;", "two results"),
    ] {
        let error = outcome(body).expect_err(body);
        assert!(error.contains(reason), "{body}: {error}");
    }
}
