use ptxmath::{ArchId, Instruction};

use super::{Bin, Error, Reference, Sweep};

fn instruction(name: &str) -> Instruction {
    name.parse().unwrap()
}

fn sweep(name: &str) -> Sweep {
    Sweep::new(instruction(name), ArchId::plain(90)).unwrap()
}

fn total(name: &str, low: f64, high: f64) -> Bin {
    sweep(name).within(low..=high).unwrap().run(|_| {}).unwrap().total
}

fn ulps(name: &str, operands: &[u64], result: u64) -> Vec<Option<f64>> {
    let deviations = Reference::of(instruction(name)).unwrap().deviations(operands, result);
    deviations.iter().map(|lane| lane.map(|lane| (lane.ulps * 1e4).round() / 1e4)).collect()
}

#[test]
fn errors_equal_those_worked_out_with_fractions() {
    let [one, two, three] = [1.0, 2.0, 3.0].map(f64::to_bits);
    // 1/3 is 0x3eaaaaaa and two thirds of an ulp in f32, and 0x3fd5555555555555 and one third in f64.
    assert_eq!(ulps("rcp.approx.f32", &[0x4040_0000], 0x3eaa_aaab), [Some(0.3333)]);
    assert_eq!(ulps("rcp.rn.f64", &[three], 0x3fd5_5555_5555_5555), [Some(-0.3333)]);
    assert_eq!(ulps("div.rn.f64", &[one, three], 0x3fd5_5555_5555_5556), [Some(0.6667)]);
    // The root of 2 is 0x1.6a09e667f3bcc908b...
    assert_eq!(ulps("sqrt.rn.f64", &[two], 0x3ff6_a09e_667f_3bcd), [Some(0.4354)]);
    assert_eq!(ulps("rsqrt.approx.f64", &[two], 0x3fe6_a09e_667f_3bcd), [Some(0.4354)]);
    // Lane 0 is 2^0 and one ulp off; lane 1 is 2^16, which overflows.
    assert_eq!(ulps("ex2.approx.f16x2", &[0x4c00_0000], 0x7c00_3c01), [Some(1.0), None]);
}

#[test]
fn correct_rounding_measures_as_such() {
    let nearest = total("sqrt.rn.f32", 1.0, 1.01).ulps.unwrap();
    assert!((0.499..=0.5).contains(&nearest.worst.error), "{nearest:?}");
    let down = total("rcp.rm.f64", -1.01, -1.0).ulps.unwrap();
    assert!((-1.0..-0.99).contains(&down.least) && down.most == 0.0, "{down:?}");
}

#[test]
fn a_range_holds_both_its_ends() {
    let bin = total("rcp.approx.f32", 1.0, 1.0 + 2f64.powi(-13));
    assert_eq!((bin.start, bin.inputs, bin.measured), (1.0, 1025, 1025));
    assert_eq!(sweep("tanh.approx.f16").input_count(), 65536 - 2046);
    assert_eq!(total("tanh.approx.f16", 0.0, 0.0).inputs, 2);
    assert!(matches!(sweep("tanh.approx.f16").within(1.0001..=1.0002), Err(Error::EmptyRange(..))));
}

#[test]
fn the_worst_input_is_that_of_a_plain_loop() {
    let tanh = instruction("tanh.approx.bf16").on(ArchId::plain(90)).unwrap();
    let value = |bits: u64| f64::from(f32::from_bits((bits as u32) << 16));
    let error = |bits| (value(tanh.eval(&[bits]).unwrap()[0]) - value(bits).tanh()).abs();
    let most = (0..0x7f80).map(error).fold(0.0, f64::max);
    let worst = total("tanh.approx.bf16", 0.0, f64::INFINITY).absolute.unwrap().worst;
    assert_eq!((worst.error, error(worst.input)), (most, most));
}

#[test]
fn flushing_is_no_error_but_a_lost_infinity_is() {
    let flushed = total("ex2.approx.ftz.f32", -127.0, -126.5);
    assert_eq!((flushed.measured, flushed.wrong_kind), (0, 0));
    let reference = Reference::of(instruction("ex2.approx.f32")).unwrap();
    assert!(matches!(reference.judge([200.0; 3], 0), super::reference::Judgement::WrongKind));
}

#[test]
fn only_one_operand_is_swept() {
    for name in ["add.f32", "popc.b32", "cvt.rni.f32.f32"] {
        let refusal = Sweep::new(instruction(name), ArchId::plain(90));
        assert!(matches!(refusal, Err(Error::Unsupported(_))), "{name}");
    }
}
