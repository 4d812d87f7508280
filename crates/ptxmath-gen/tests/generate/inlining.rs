//! `paste_into` on callers as people write them. The executor shows that each still computes |x|.

use ptxmath_exec::Module;
use ptxmath_gen::Library;

const HEADER: &str = ".version 8.0 .target sm_80 .address_size 64\n";

/// Its register, label and parameter names are also the caller's.
const ABS: &str = "
.visible .func (.param .b32 out) ___absi(.param .b32 in) {
    .reg .b32 x; .reg .pred p;
    ld.param.b32 x, [in];
    st.param.b32 [out], x;
    setp.ge.s32 p, x, 0;
    @p ret;
    bra done;
done:
    neg.s32 x, x;
    st.param.b32 [out], x;
    ret;
}";

/// How many calls of `___absi` are left.
fn calls_left(statements: &str) -> usize {
    let caller = format!(
        "{HEADER}
        .func (.param .b32 y) same(.param .b32 x) {{ .reg .b32 r; ld.param.b32 r, [x]; st.param.b32 [y], r; }}
        .func (.reg .b32 y) caller(.reg .b32 x) {{
            .reg .pred p;
            {statements}
            bra done;
            trap;
        done:
            ret;
        }}"
    );
    let library: Library = format!("{HEADER}{ABS}").parse().unwrap();
    let pasted = library.paste_into(&caller).unwrap();
    let function = pasted.parse::<Module>().unwrap().function("caller").unwrap();
    assert_eq!(function.map::<i32, i32>(&[&[-3, 0, 5]]).unwrap(), [3, 0, 5], "{pasted}");
    pasted.matches(", ___absi,").count()
}

const SLOTS: &str = ".param .b32 in; .param .b32 out; st.param.b32 [in], x;";
const CALL: &str = "call (out), ___absi, (in); ld.param.b32 y, [out];";

#[test]
fn calls_are_inlined() {
    assert_eq!(calls_left(&format!("{{ {SLOTS} {CALL} }}")), 0);
    assert_eq!(calls_left(&format!("{SLOTS} {CALL} st.param::func.b32 [in], y; {CALL}")), 0);
    let swapped = "{ .param .b32 in; .param .b32 out; st.param.b32 [out], x;
        call.uni (in), ___absi, (out); ld.param.b32 y, [in]; }";
    assert_eq!(calls_left(swapped), 0);
}

#[test]
fn a_name_does_not_hide_the_same_name_with_a_number() {
    let statements = ".param .b32 in1; .param .b32 out; st.param.b32 [in1], 0;
        { .reg .b32 in; mov.b32 in, x; st.param.b32 [in1], in; }
        call (out), ___absi, (in1); ld.param.b32 y, [out];";
    assert_eq!(calls_left(statements), 0);
}

#[test]
fn a_guarded_call_stays_guarded() {
    let statements =
        format!("{SLOTS} {CALL} st.param.b32 [in], 9; setp.eq.s32 p, x, x; @!p {CALL}");
    assert_eq!(calls_left(&statements), 0);
}

#[test]
fn another_call_in_its_own_scope_is_no_obstacle() {
    let other = CALL.replace("___absi", "same");
    assert_eq!(calls_left(&format!("{SLOTS} {{ {SLOTS} {other} }} {CALL}")), 0);
}

#[test]
fn other_ways_to_pass_values_stay_calls() {
    let other = CALL.replace("___absi", "same");
    for statements in [
        format!("{SLOTS} {other} {CALL}"),
        format!(".param .b32 in, out; st.param.b32 [in], x; {CALL}"),
        format!("{SLOTS} call (in), ___absi, (in); ld.param.b32 y, [in];"),
        "call (y), ___absi, (x);".to_owned(),
    ] {
        assert_eq!(calls_left(&statements), 1, "{statements}");
    }
}

#[test]
fn a_module_does_not_grow_without_bound() {
    let padded = ABS.replace("done:", &format!("/*{}*/ done:", " ".repeat(1 << 20)));
    let library: Library = format!("{HEADER}{padded}").parse().unwrap();
    let caller = format!("{HEADER}.entry k() {{ .reg .b32 x, y; {SLOTS} {} }}", CALL.repeat(1000));
    assert_eq!(library.paste_into(&caller).unwrap().matches(", ___absi,").count(), 1000);
}
