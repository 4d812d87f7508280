use ptxmath_syntax::Operand::{self, *};
use ptxmath_syntax::{Guard, Instruction};

use crate::body;

fn instruction(text: &str) -> Instruction {
    body(text).unwrap().functions[0].instructions().next().unwrap().clone()
}

fn operand(text: &str) -> Operand {
    instruction(&format!("op {text};")).operands.remove(0)
}

fn name(text: &str) -> Operand {
    Name(text.into())
}

#[test]
fn reads_an_opcode_that_it_has_never_seen() {
    let parsed = instruction("@!p tcgen05.ld.16x64b.shared::cta .b32 {a}, [t];");
    assert_eq!(parsed.guard, Some(Guard { predicate: "p".into(), negated: true }));
    assert_eq!(parsed.mnemonic(), "tcgen05");
    assert!(parsed.modifiers().eq(["ld", "16x64b", "shared::cta", "b32"]));
}

#[test]
fn reads_each_form_of_operand() {
    let address = |base: &str, offset| Address { base: Some(base.into()), offset };
    for (text, expected) in [
        ("%tid.x", Component("%tid".into(), "x".into())),
        ("!%p1", Not("%p1".into())),
        ("-a", Negated(name("a").into())),
        ("%r74|%p12", Pair(name("%r74").into(), name("%p12").into())),
        ("{ %rs1, _ }", Vector(vec![name("%rs1"), Sink])),
        ("[ %rd10 + 0 ]", address("%rd10", 0)),
        ("[a+-4]", address("a", -4)),
        ("[a-4+1]", address("a", -3)),
        ("[a+4*8].unified", address("a", 32)),
        ("[240]", Address { base: None, offset: 240 }),
        ("table+8", Offset("table".into(), 8)),
        ("table[2]", Element("table".into(), Integer(2).into())),
        ("[t, {x}]", Coordinates(vec![name("t"), Vector(vec![name("x")])])),
    ] {
        assert_eq!(operand(text), expected, "{text}");
    }
    let call = instruction("call.uni (r), f, ();");
    assert_eq!(call.operands, [List(vec![name("r")]), name("f"), List(vec![])]);
}

#[test]
fn reads_literals() {
    for (text, expected) in [
        ("0X1F79U", Integer(0x1f79)),
        ("0x1e+1", Integer(0x1f)),
        ("017", Integer(15)),
        ("0b101", Integer(5)),
        ("18446744073709551615", Integer(-1)),
        ("-9223372036854775808", Integer(i64::MIN)),
        ("0F7fc00001", F32(0x7fc0_0001)),
        ("-0f00000000", F32(0x8000_0000)),
        ("0d7FF0000000000001", F64(0x7ff0_0000_0000_0001)),
        ("-1.5e-3", F64((-1.5e-3_f64).to_bits())),
        (".25", F64(0.25_f64.to_bits())),
        ("1.0/4.", F64(0.25_f64.to_bits())),
    ] {
        assert_eq!(operand(text), expected, "{text}");
    }
}

#[test]
fn evaluates_constant_expressions() {
    for (text, expected) in [
        ("(0xf0 & 0xcc) | 0xaa", 0xea),
        ("1 + 2 * 3 << 1", 14),
        ("10 - 3 - 2", 5),
        ("-WARP_SZ / 5", -6),
        ("-8 >> 1", -4),
        ("(.u64)-8 >> 60", 15),
        ("-1 < 1", 1),
        ("-1 < 1U", 0),
        ("~0 > 0 && !0", 1),
        ("-1 % 10", 5),
        ("1.0 > 2.0 ? 7 : 9", 9),
        ("(.s64)0x8000000000000000 / -1", i64::MIN),
    ] {
        assert_eq!(operand(text), Integer(expected), "{text}");
    }
}
