//! Divisions that share a reciprocal give the same bits as each does alone.

use ptxmath_exec::{Control, Launch};

use crate::case::Case;
use crate::kernel_text;
use crate::random::Random;

/// Any bits, but often near the ends of the range, where a division scales its operands.
fn operand(random: &mut Random) -> u32 {
    let any = random.bits() as u32;
    let exponent = random.pick(&[0, 0, 1, 2, 24, 126, 127, 252, 253, 254, 255, any >> 23 & 255]);
    any & 1 << 31 | exponent << 23 | random.pick(&[0, 1, 0x7f_ffff, any, any, any]) & 0x7f_ffff
}

#[test]
fn a_shared_reciprocal_changes_no_bit() {
    for form in ["full", "full.ftz", "approx", "approx.ftz"] {
        let body = format!(
            "ld.global.v4.b32 {{r2, r3, r4, r5}}, [from]; setp.lt.s32 p0, r3, 0; \
             @p0 div.{form}.f32 r3, r3, r2; div.{form}.f32 r4, r4, r2; div.{form}.f32 r5, r5, r2; \
             st.global.v4.b32 [to], {{r2, r3, r4, r5}};"
        );
        let (random, launch) = (&mut Random::named(form), Launch::linear(64, 1024));
        let input = (0..16 << 16).flat_map(|_| operand(random).to_le_bytes()).collect();
        let case = Case::simple(form, kernel_text("", &body), launch, input);
        let plain = Case { optimise: false, ..case.clone() };
        let [ours, plain] = [case, plain].map(|case| case.on_cpu(Control::new()).unwrap());
        assert!(ours == plain, "div.{form}.f32");
    }
}
