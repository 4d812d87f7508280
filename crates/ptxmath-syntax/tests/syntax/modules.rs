use ptxmath_syntax::{FunctionKind, Linkage, Module, Statement, identifiers};

use crate::{SAMPLE, module};

#[test]
fn reads_the_header_and_functions() {
    let module: Module = SAMPLE.parse().unwrap();
    assert_eq!(module.version.to_string(), "8.3");
    assert_eq!(module.target.to_string(), "sm_90a");
    assert_eq!(module.target_options, ["texmode_independent"]);
    assert!(SAMPLE[module.header.range()].ends_with(".address_size 64"));
    assert_eq!(module.files[0].path, r"C:\\kernels\\scale.cu");

    let twice = module.function("twice").unwrap();
    assert_eq!((twice.kind, twice.linkage), (FunctionKind::Func, Linkage::Weak));
    assert_eq!(twice.instructions().count(), 4, "the definition wins over the prototype");
    assert_eq!(
        &SAMPLE[twice.signature.range()],
        ".func (.param .b32 result) twice (.param .b32 x)"
    );

    let scale = module.function("scale").unwrap();
    assert_eq!(scale.kind, FunctionKind::Entry);
    assert_eq!(
        (&*scale.directives[0].name, &*scale.directives[0].values),
        ("reqntid", &[128, 1, 1][..])
    );
    let layout: Vec<_> = scale.parameters.iter().map(|p| (p.align, p.bytes())).collect();
    assert_eq!(layout, [(8, 8), (8, 24)], "a pointee's alignment is not the parameter's");
}

#[test]
fn keeps_scopes_and_labels() {
    let module: Module = SAMPLE.parse().unwrap();
    let outline: Vec<_> = (module.function("scale").unwrap().body.iter().flatten())
        .filter_map(|statement| match statement {
            Statement::Label(label) => Some(label.name.clone()),
            Statement::Scope(inner) => Some(format!("scope of {}", inner.len())),
            Statement::Targets { targets, .. } => Some(targets.join(" or ")),
            _ => None,
        })
        .collect();
    let targets = "$L__BB0_2 or $L__func_begin0";
    assert_eq!(outline, ["$L__func_begin0", "scope of 3", "scope of 5", targets, "$L__BB0_2"]);
}

#[test]
fn a_loc_lasts_until_the_next_or_the_end_of_the_function() {
    let module: Module = SAMPLE.parse().unwrap();
    let lines = |name| -> Vec<_> {
        let instructions = module.function(name).unwrap().instructions();
        instructions.take(4).map(|i| i.origin.map(|origin| origin.line)).collect()
    };
    assert_eq!(lines("twice"), [Some(4); 4]);
    assert_eq!(lines("scale"), [None, None, Some(20), Some(20)]);
}

#[test]
fn the_way_a_file_was_saved_changes_nothing() {
    let summary = |text: &str| -> Vec<_> {
        let module: Module = text.parse().unwrap();
        let instructions = module.functions.iter().flat_map(|function| function.instructions());
        instructions.map(|i| (i.opcode.clone(), i.operands.clone(), i.span.line)).collect()
    };
    for variant in [
        SAMPLE.replace('\n', "\r\n"),
        SAMPLE.replace('\n', "\r"),
        SAMPLE.replace('\t', "\u{a0}"),
        format!("\u{feff}{SAMPLE}"),
        format!("{SAMPLE}\0\0"),
        format!("{SAMPLE}// größer"),
    ] {
        assert_eq!(summary(&variant), summary(SAMPLE));
    }
}

#[test]
fn reads_aliases_and_bare_functions() {
    let module = module(".func stop .noreturn { trap; } .func halt; .alias halt, stop;").unwrap();
    assert_eq!(module.functions[0].directives[0].name, "noreturn");
    assert_eq!((&*module.aliases[0].name, &*module.aliases[0].target), ("halt", "stop"));
}

#[test]
fn identifiers_leave_out_comments_strings_and_modifiers() {
    let text = "mov.u64 %rd1, f; // f\n.pragma \"f\"; 0f00000000 f$1";
    let found: Vec<_> = identifiers(text).map(|(_, span)| &text[span.range()]).collect();
    assert_eq!(found, ["mov", "%rd1", "f", "f$1"]);
}

#[test]
fn a_prototype_needs_no_semicolon() {
    let module =
        module(".func f() .noreturn .global .u32 a; .func g() .visible .func f() {}").unwrap();
    let bodies: Vec<_> = module.functions.iter().map(|function| function.body.is_some()).collect();
    assert_eq!((bodies, module.variables.len()), (vec![false, false, true], 1));
}

#[test]
fn inlined_code_names_its_outermost_call() {
    let text = ".entry k() { .loc 1 5 1 a; .loc 2 7 1, function_name f, inlined_at 1 5 1
                .loc 3 9 1, function_name g, inlined_at 2 7 1 b; }";
    let module = module(text).unwrap();
    let lines = module.functions[0].instructions().map(|instruction| {
        (instruction.origin.unwrap().line, instruction.inlined_at.map(|call| call.line))
    });
    assert_eq!(lines.collect::<Vec<_>>(), [(5, None), (9, Some(5))]);
}

#[test]
fn spellings_that_ptxas_refuses_are_read_and_listed() {
    let module = module(".entry k() {\n ld a, [b-4];\n ld a, [b+-4];\n mov a, 5u;;\n}").unwrap();
    let lines: Vec<_> = module.nonstandard.iter().map(|spelling| spelling.span.line).collect();
    assert_eq!(lines, [3, 5, 5]);
}
