use ptxmath_syntax::{Linkage, Space, Statement, Type, Value, Variable};

use crate::{body, module};

fn variable(text: &str) -> Variable {
    module(text).unwrap().variables.remove(0)
}

fn values(text: &str) -> Vec<(u64, Value)> {
    variable(text).initializer.into_iter().map(|initial| (initial.index, initial.value)).collect()
}

#[test]
fn one_declaration_can_name_several_registers() {
    let statements = body(".reg.v2.b16 a, %rs<9>;").unwrap().functions.remove(0).body.unwrap();
    let [Statement::Variable(a), Statement::Variable(run)] = &statements[..] else {
        panic!("{statements:?}");
    };
    assert_eq!((a.space, a.ty, a.lanes, a.align, a.count), (Space::Reg, Type::B16, 2, 4, None));
    assert_eq!((&*run.name, run.count), ("%rs", Some(9)));
}

#[test]
fn short_rows_leave_gaps() {
    let indices: Vec<_> =
        values(".const .s32 x[3][4] = {{1}, {}, {2, 3}};").iter().map(|value| value.0).collect();
    assert_eq!(indices, [0, 8, 9]);
}

#[test]
fn an_open_length_comes_from_the_initialiser() {
    assert_eq!(variable(".global .v2 .f32 x[] = {{1.0, 2.0}, {3.0, 4.0}, {5.0}};").bytes(), 24);
    let dynamic = variable(".extern .shared .align 16 .b8 smem[];");
    assert_eq!((dynamic.linkage, dynamic.align, dynamic.bytes()), (Linkage::Extern, 16, 0));
}

#[test]
fn initialisers_hold_addresses() {
    let address =
        |offset, generic, byte| Value::Address { name: "t".into(), offset, generic, byte };
    assert_eq!(
        values(".global .u8 x[4] = {t, generic(t)+8, 0xFF00(generic(t)+4), 0xFF00(0x1234)};"),
        [
            (0, address(0, false, None)),
            (1, address(8, true, None)),
            (2, address(4, true, Some(1))),
            (3, Value::Integer(0x12)),
        ]
    );
}

#[test]
fn a_huge_array_costs_nothing_to_read() {
    let text = ".global .b8 x[2][1099511627776] = {{1}, {2}};";
    assert_eq!(values(text)[1], (1 << 40, Value::Integer(2)));
}
