use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use ptxmath::Type::{self, *};

use super::{format, hex, parse};

const TYPES: [Type; 15] =
    [Pred, B16, U8, U32, U64, S8, S64, S16x2, F16, Bf16x2, Tf32, F32, F64, E4m3x2, E5m2x2];

#[test]
fn every_spelling_gives_its_bits() {
    for (text, ty, bits) in [
        (" -1.5F\r\n", F32, 0xbfc0_0000),
        ("\u{2212}.5", F32, 0xbf00_0000),
        ("0x1.8p1", F32, 0x4040_0000),
        ("0X1.8", F32, 0x3fc0_0000),
        ("0x1p-149", F32, 1),
        ("0F3F800000", F32, 0x3f80_0000),
        ("-0f3f800000", F32, 0xbf80_0000),
        ("0x7fa0_0001", F32, 0x7fa0_0001),
        ("-Inf", F32, 0xff80_0000),
        ("NaN", F16, 0x7e00),
        ("-0", F64, 1 << 63),
        ("0d3ff0000000000000", B64, 0x3ff0 << 48),
        // Just above a tie, which a detour through f64 would round to even.
        ("1.000488281250000000001", F16, 0x3c01),
        ("1.5", Tf32, 0x3fc0_0000),
        ("{1, -2}", F16x2, 0xc000_3c00),
        ("448", E4m3x2, 0x7e7e),
        ("0x3c00", F16x2, 0x3c00),
        ("-1", U32, 0xffff_ffff),
        ("-0x80", S8, 0x80),
        ("0xffU", S8, 0xff),
        ("0b101", B32, 5),
        ("TRUE", Pred, 1),
    ] {
        assert_eq!(parse(text, ty).unwrap(), bits, "{text} as {ty}");
    }
}

#[test]
fn a_refusal_names_its_cause() {
    for (text, ty, cause) in [
        ("1,5", F32, "decimal point"),
        ("1e39", F32, "too large"),
        ("1e", F32, "not a number"),
        ("--1", F32, "not a number"),
        (&"1".repeat(3000), F64, "limit"),
        ("", F32, "not a number"),
        ("0f3f80", F32, "8 hex digits"),
        ("0f3f800000", F64, "for 32-bit types"),
        ("0x10000", F16, "more than 16 bits"),
        ("inf", E4m3x2, "no infinity"),
        ("128", S8, "outside -128..127"),
        ("1.5", B32, "not an integer"),
        ("2", Pred, "true, false"),
    ] {
        let error = format!("{:#}", parse(text, ty).unwrap_err());
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn values_print_short() {
    assert_eq!(format(0x3dcc_cccd, F32), "0.1");
    assert_eq!(format(0x7bff_2e66, F16x2), "0.09998,65504.0");
    assert_eq!(format(0x3a7e, E4m3x2), "448.0,1.25");
    assert_eq!(format(0xff80_0000, F32), "-inf");
    assert_eq!(format(0xfffe, S16), "-2");
    assert_eq!(hex(1, F32), "0x00000001");
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn printed_values_read_back(ty in prop::sample::select(&TYPES[..]), bits: u64) {
        let bits = match ty {
            Pred => bits & 1,
            Tf32 => bits & 0xffff_e000,
            _ => bits >> (64 - 8 * ty.bytes()),
        };
        prop_assert_eq!(parse(&hex(bits, ty), ty).unwrap(), bits);
        let text = format(bits, ty);
        prop_assert!(text.contains("nan") || parse(&text, ty).unwrap() == bits, "{}", text);
    }

    #[test]
    fn any_text_gives_an_error_or_bits_that_fit(
        ty in prop::sample::select(&TYPES[..]),
        text in "(0x|0f|0d|[-+.,epf]|[0-9]{1,22}|inf|\\PC){0,6}",
    ) {
        if let Ok(bits) = parse(&text, ty) {
            prop_assert_eq!(u128::from(bits) >> (8 * ty.bytes()), 0);
        }
    }
}
