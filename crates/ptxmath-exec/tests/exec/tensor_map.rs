//! `TensorMap` accepts what `cuTensorMapEncodeTiled` and `cuTensorMapEncodeIm2col` do, and gives their
//! bytes.

use ptxmath_exec::{Address, TensorElement, TensorMap};

use crate::random::{self, Random};
use crate::recording;

const GROUPS: usize = 20;
const MAPS_IN_A_GROUP: usize = 250;

fn mostly<T: Clone>(random: &mut Random, usual: &[T], rare: &[T]) -> T {
    let choices = if random.one_in(50) { rare } else { usual };
    random.pick(choices)
}

/// About half are valid, and the others are mostly one step from it.
fn tiled(random: &mut Random) -> TensorMap {
    let (element, rank) = (random.pick(&TensorElement::ALL), 1 + random.below(5));
    let address = 0x7f00_0000_0000 + mostly(random, &[0, 32, 4096], &[8, 16, 1 << 57]);
    let mut map = TensorMap::new(element, Address::from_bits(address), &[], &[], &[]);
    for axis in 0..rank {
        map.sizes.push(mostly(random, &[1, 7, 100, 4096, 1 << 32], &[0, (1 << 32) + 1]));
        map.box_sizes.push(match axis {
            0 => mostly(random, &[16, 32, 48, 64, 128], &[8, 24, 4096]) / element.bytes() as u32,
            _ => mostly(random, &[1, 2, 3, 8, 57], &[0, 256, 257]),
        });
        map.element_strides.push(mostly(random, &[1, 1, 1, 2, 8], &[0, 9]));
    }
    map.strides = (1..rank)
        .map(|_| mostly(random, &[32, 4096, (1 << 40) - 32], &[0, 8, 16, 1 << 40]))
        .collect();
    map.interleave_bytes = random.pick(&[0, 0, 0, 0, 0, 0, 16, 32]);
    map.swizzle_bytes = random.pick(&[0, 0, 32, 64, 128, 128]);
    map.l2_promotion_bytes = random.pick(&[0, 64, 128, 256]);
    map.fills_with_nan = random.one_in(6);
    map
}

fn im2col(random: &mut Random) -> TensorMap {
    let mut map = std::iter::repeat_with(|| tiled(random)).find(|map| map.sizes.len() > 1).unwrap();
    let rare = [-32769, -32768, -129, -128, -17, -16, -7, 15, 16, 127, 128, 32767, 32768];
    let mut corner =
        |()| (2..map.sizes.len()).map(|_| mostly(random, &[-2, -1, 0, 0, 1], &rare)).collect();
    map.corners = Some([(); 2].map(&mut corner));
    map.box_sizes = vec![map.box_sizes[0], mostly(random, &[1, 7, 300, 1024], &[0, 1025])];
    map
}

/// The tiled maps, and then as many in im2col mode.
fn maps() -> Vec<TensorMap> {
    let (mut random, count) = (Random::named("tensor maps"), GROUPS * MAPS_IN_A_GROUP);
    (0..2 * count)
        .map(|at| if at < count { tiled(&mut random) } else { im2col(&mut random) })
        .collect()
}

/// For each group of maps: how many are valid, and a digest of their bytes.
fn entries(encode: impl Fn(&TensorMap) -> Option<[u8; 128]>) -> Vec<(String, String)> {
    let entry = |(group, maps): (usize, &[TensorMap])| {
        let maps: Vec<_> = maps.iter().map(&encode).collect();
        let digest =
            random::digest(maps.iter().map(|map| map.as_ref().map_or(&[0][..], |bytes| bytes)));
        (group.to_string(), format!("{} valid, {digest:016x}", maps.iter().flatten().count()))
    };
    maps().chunks(MAPS_IN_A_GROUP).enumerate().map(entry).collect()
}

#[test]
fn random_maps_give_the_recorded_bytes_and_refusals() {
    for (group, ours) in entries(|map| map.encode().ok()) {
        assert_eq!(ours, recording::entry(include_str!("../recordings/tensor_maps.tsv"), &group));
    }
}

#[test]
fn a_refusal_names_its_rule() {
    let map =
        TensorMap::new(TensorElement::F16, Address::of_buffer(0), &[100, 100], &[200], &[64, 8]);
    assert!(map.encode().unwrap_err().to_string().contains("strides are multiples of 16 bytes"));
}

#[allow(unsafe_code, reason = "it calls the driver")]
fn by_the_driver(map: &TensorMap) -> Option<[u8; 128]> {
    #[repr(C, align(128))]
    struct Bytes([u8; 128]);
    // The two functions differ only in how they take the box.
    macro_rules! encoder {
        ($($box:ty),*) => {
            unsafe extern "C" fn(
                &mut Bytes, u32, u32, u64, *const u64, *const u64, $($box,)* *const u32, u32, u32, u32, u32,
            ) -> u32
        };
    }
    let code = |value, choices: [u32; 4]| {
        choices.iter().position(|&choice| choice == value).unwrap() as u32
    };
    // The driver wants each list even when it is empty.
    let (mut bytes, strides) = (Bytes([0; 128]), [&map.strides[..], &[0]].concat());
    macro_rules! encode {
        ($name:literal, $($ty:ty: $value:expr),*) => {
            // SAFETY: the driver is loaded already, this is the function's type, and each list has
            // the length that the rank calls for.
            unsafe {
                let driver = libloading::Library::new("libcuda.so.1").unwrap();
                driver.get::<encoder!($($ty),*)>($name).unwrap()(
                    &mut bytes,
                    map.element as u32,
                    map.sizes.len() as u32,
                    map.address.bits(),
                    map.sizes.as_ptr(),
                    strides.as_ptr(),
                    $($value,)*
                    map.element_strides.as_ptr(),
                    map.interleave_bytes / 16,
                    code(map.swizzle_bytes, [0, 32, 64, 128]),
                    code(map.l2_promotion_bytes, [0, 64, 128, 256]),
                    map.fills_with_nan.into(),
                )
            }
        };
    }
    let corners = map.corners.clone().map(|both| both.map(|corner| [corner, vec![0]].concat()));
    let status = match &corners {
        None => encode!("cuTensorMapEncodeTiled", *const u32: map.box_sizes.as_ptr()),
        Some([lower, upper]) => encode!(
            "cuTensorMapEncodeIm2col",
            *const i32: lower.as_ptr(),
            *const i32: upper.as_ptr(),
            u32: map.box_sizes[0],
            u32: map.box_sizes[1]
        ),
    };
    (status == 0).then_some(bytes.0)
}

#[test]
#[ignore = "needs an sm_90 GPU"]
fn needs_gpu_random_maps_are_the_drivers() {
    let device = ptxmath_device::Device::open(0).unwrap();
    let compare = || {
        recording::save("tensor_maps.tsv", &device, &entries(by_the_driver));
        for map in maps() {
            assert_eq!(map.encode().ok(), by_the_driver(&map), "{map:?}");
        }
        Ok(())
    };
    // The driver wants a current context, which `time` gives it.
    device.time(compare).unwrap();
}
