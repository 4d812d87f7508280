use std::collections::HashSet;

use ptxmath_gen::{Function, Group, Type};

use crate::{functions, prototype_signature};

#[test]
fn has_every_function_of_math_ptx_in_its_module_with_its_types() {
    let rows: Vec<_> = include_str!("math_ptx.tsv").lines().skip(2).collect();
    assert_eq!(rows.len(), 462);
    for row in rows {
        let function: Function = row.split('\t').nth(1).unwrap().parse().unwrap();
        assert_eq!(
            format!("{}\t{function}\t{}", function.group(), prototype_signature(function)),
            row
        );
    }
}

#[test]
fn symbols_are_unique_and_none_reads_as_a_name() {
    let mut seen = HashSet::new();
    for function in Function::all() {
        assert!(seen.insert(function.symbol()), "{function}");
        let bare = &function.symbol()[3..];
        assert!(Function::all().all(|other| other.name() != bare), "{function}");
    }
}

#[test]
fn functions_come_group_by_group() {
    let mut groups: Vec<_> = Function::all().map(Function::group).collect();
    groups.dedup();
    assert_eq!(groups, Vec::from_iter(Group::all()));
}

#[test]
fn finds_a_function_by_its_types() {
    assert_eq!(Function::find("pow", &[Type::C64, Type::F32]).unwrap().symbol(), "___powzs");
    assert_eq!(Function::find("sin", &[Type::F16]).unwrap().symbol(), "___sinH");
    let error = Function::find("hypot", &[Type::I32; 2]).unwrap_err().to_string();
    assert!(
        error.starts_with("there is no function `___hypotii`; there are ___hypotss, "),
        "{error}"
    );
}

#[test]
fn matches_what_people_type() {
    for text in ["___sinH", "sinH", " __sinH "] {
        assert_eq!(Function::matching(text).unwrap(), functions("___sinH"));
    }
    assert_eq!(Function::matching("sinh").unwrap()[0].symbol(), "___sinhs");
    assert_eq!(Function::matching("ISNAN").unwrap().len(), 4);
    for text in ["___sinh", "expf", "", "é"] {
        assert!(Function::matching(text).is_err(), "{text}");
    }
}

#[test]
fn declares_functions_in_nvvm_ir() {
    let lines: Vec<_> =
        functions("___ltjj ___absz ___mkHv").into_iter().map(Function::nvvm_declaration).collect();
    assert_eq!(lines[0], "declare zeroext i1 @___ltjj(i8 signext, i8 signext) nounwind readnone");
    assert_eq!(lines[1], "declare double @___absz(<2 x double>) nounwind readnone");
    assert_eq!(lines[2], "declare zeroext i16 @___mkHv(i8 zeroext) nounwind readnone");
}
