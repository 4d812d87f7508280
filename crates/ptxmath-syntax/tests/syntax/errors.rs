use ptxmath_syntax::{ErrorKind, MAX_BYTES, MAX_DEPTH, MAX_NODES, Module};

use crate::{body, module};

#[test]
fn a_message_gives_the_place_and_the_token() {
    let error = body("\n  mov.b32 a, b\n  ret;").unwrap_err();
    assert_eq!(error.to_string(), "line 4, column 3: expected `,` or `;`, found `ret`");
}

#[test]
fn a_message_names_the_cause() {
    for (result, cause) in [
        ("".parse(), "expected `.version`"),
        ("#include <cuda.h>".parse(), "preprocessor"),
        ("\u{7f}ELF".parse(), r"found `\u{7f}`"),
        (".version 8.0 .target debug".parse(), "one architecture"),
        (".version 8.0 .target sm_90 .address_size 48".parse(), "32 or 64"),
        (module(".entry k() {"), "the end of the text"),
        (module("/* "), "unclosed comment"),
        (module(".file 1 \"a\n"), "unclosed string"),
        (module(".global .b8 x[1] = {1, 2};"), "no more values"),
        (module(".global .b8 x[-1];"), "negative"),
        (module(".global .b64 x[1<<40][1<<40];"), "larger than the address space"),
        (module(".global .align 3 .b8 x;"), "power of two"),
        (body(".reg .f31 x;"), "a type such as"),
        (body(".reg .f32 %f<4294967296>;"), "too large"),
        (body("op 0f3F80;"), "not a 64-bit number"),
        (body("op 18446744073709551616;"), "not a 64-bit number"),
        (body("op 1/0;"), "division by zero"),
        (body("op [];"), "an address is"),
    ] {
        let result: Result<Module, _> = result;
        let message = result.unwrap_err().to_string();
        assert!(message.contains(cause), "{message:?} lacks {cause:?}");
    }
}

#[test]
fn every_kind_of_nesting_is_bounded() {
    for (before, unit) in [
        ("", "{"),
        ("op ", "{"),
        ("op ", "["),
        ("op ", "a["),
        ("op ", "("),
        ("op ", "-"),
        ("op ", "(.u64)"),
        ("op ", "1?1:"),
    ] {
        let error = body(&format!("{before}{}", unit.repeat(100_000))).unwrap_err();
        assert_eq!(error.kind, ErrorKind::TooDeep, "{unit}");
    }
    let array = format!(".global .b8 x{} = {}", "[1]".repeat(1000), "{".repeat(1000));
    assert_eq!(module(&array).unwrap_err().kind, ErrorKind::TooDeep);
    body(&("{".repeat(MAX_DEPTH - 1) + &"}".repeat(MAX_DEPTH - 1))).unwrap();
}

#[test]
fn size_is_bounded() {
    assert_eq!(" ".repeat(MAX_BYTES + 1).parse::<Module>().unwrap_err().kind, ErrorKind::TooLong);
    assert_eq!(body(&";".repeat(MAX_NODES)).unwrap_err().kind, ErrorKind::TooManyNodes);
}
