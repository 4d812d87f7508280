//! Memory and variables that outlive a launch.

use ptxmath_exec::{
    Address, Argument, Control, Device, Error, Launch, LoadedModule, Memory, Module,
};

use crate::module_text;

/// The first variable is for neither kernel that shares the second, so it must not move that.
const ITEMS: &str = ".global .u32 first = 1; .global .u32 second = 2; .const .u32 factor = 10;
    .global .u64 saved;
    .entry save() { .reg .u64 a; red.global.add.u32 [first], 1; cvta.global.u64 a, second; st.global.u64 [saved], a; }
    .entry scale() { .reg .u64 a; .reg .u32 x, k; ld.global.u64 a, [saved]; ld.u32 x, [a];
        ld.const.u32 k, [factor]; mul.lo.u32 x, x, k; st.u32 [a], x; }
    .entry follow(.param .u64 table) { .reg .u64 a; ld.param.u64 a, [table]; ld.global.u64 a, [a]; st.global.u32 [a+4], 7; }
    .func (.reg .u32 y) add_second(.reg .u32 x) { ld.global.u32 y, [second]; add.u32 y, y, x; }";

fn module() -> Module {
    module_text(ITEMS).parse().unwrap()
}

fn run(
    device: &mut Device,
    module: &LoadedModule,
    name: &str,
    with: &[Argument],
) -> Result<(), Error> {
    device.launch(module, name, Launch::linear(1, 1), with, Control::new())
}

fn value(device: &Device, module: &LoadedModule, name: &str) -> u32 {
    device.read(device.variable(module, name).unwrap().0, 1).unwrap()[0]
}

#[test]
fn variables_keep_their_addresses_and_values_between_kernels() {
    let mut device = Device::new();
    let [one, other] = [(); 2].map(|()| device.load(&module()).unwrap());
    for name in ["save", "scale", "scale"] {
        run(&mut device, &one, name, &[]).unwrap();
    }
    let (factor, bytes) = device.variable(&one, "factor").unwrap();
    device.write(factor, &[3u32]).unwrap();
    run(&mut device, &one, "scale", &[]).unwrap();
    assert_eq!(
        (bytes, value(&device, &one, "second"), value(&device, &other, "second")),
        (4, 600, 2)
    );

    let mut sum = [0; 4];
    device
        .call(&one, "add_second", &[&5u32.to_le_bytes()], &mut [&mut sum], Control::new())
        .unwrap();
    assert_eq!(u32::from_le_bytes(sum), 605);
}

#[test]
fn a_stored_address_holds_in_borrowed_memory_too() {
    let (module, mut saved, mut second) = (module(), [0u64], [2u32]);
    let mut memory = Memory::new();
    memory.bind("saved", &mut saved);
    memory.bind("second", &mut second);
    for name in ["save", "scale"] {
        let kernel = module.kernel(name).unwrap();
        kernel.launch(Launch::linear(1, 1), &[], &mut memory, Control::new()).unwrap();
    }
    assert_eq!(second, [20]);
}

#[test]
fn pointers_in_memory_find_buffers_at_chosen_addresses() {
    let place = Address::from_bits(0x7f12_3456_7000);
    let mut device = Device::new();
    let loaded = device.load(&module()).unwrap();
    // Its neighbours touch it.
    for (offset, words) in [(0, [1u32, 2]), (-8, [3, 4]), (8, [5, 6])] {
        device.map_at(place.offset(offset), words.to_vec()).unwrap();
    }
    let table = device.map(vec![place.bits()]).unwrap();
    run(&mut device, &loaded, "follow", &[table.into()]).unwrap();
    assert_eq!(device.read::<u32>(place, 2).unwrap(), [1, 7]);

    let (mut words, pointers, mut memory) = ([1u32, 2], [place.bits()], Memory::new());
    memory.map_mut_at(place, &mut words);
    let table = memory.map(&pointers).into();
    let kernel = module().kernel("follow").unwrap();
    kernel.launch(Launch::linear(1, 1), &[table], &mut memory, Control::new()).unwrap();
    assert_eq!(words, [1, 7]);
}

#[test]
fn misuse_is_an_error() {
    let mut device = Device::new();
    let loaded = device.load(&module()).unwrap();
    let buffer = device.allocate(8).unwrap();
    let table = device.map(vec![buffer.bits()]).unwrap();
    let says = |error: Error, text| assert!(error.to_string().contains(text), "{error}");
    says(device.map_at(buffer.offset(7), vec![0u8]).unwrap_err(), "overlaps");
    says(device.map_at(buffer.offset(-1), vec![0u16]).unwrap_err(), "overlaps");
    says(device.map_at(Address::NULL, vec![0u8]).unwrap_err(), "between");
    says(device.map_at(Address::from_bits(u64::MAX), vec![0u32]).unwrap_err(), "between");
    says(device.allocate(usize::MAX).unwrap_err(), "the host has no");
    says(device.read::<u32>(buffer.offset(4), 2).unwrap_err(), "no buffer");
    says(device.free(buffer.offset(4)).unwrap_err(), "no buffer starts");
    says(device.variable(&loaded, "third").unwrap_err(), "no variable `third`");

    device.free(buffer).unwrap();
    assert_ne!(device.allocate(8).unwrap(), buffer);
    says(run(&mut device, &loaded, "follow", &[table.into()]).unwrap_err(), "in no buffer");
    says(run(&mut Device::new(), &loaded, "save", &[]).unwrap_err(), "not loaded");
    device.unload(&loaded).unwrap();
    says(run(&mut device, &loaded, "save", &[]).unwrap_err(), "not loaded");
}
