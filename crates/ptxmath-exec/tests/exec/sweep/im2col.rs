//! Tensor copies in im2col mode, and an element stride in the first dimension.

use ptxmath_exec::{Control, TensorElement, TensorMap};

use super::tensors::{copy, layout, load, store};
use crate::case::Case;
use crate::random::Random;

/// A map of images, and a start within its bounding box. `padding` is how far that may reach
/// outside an image.
fn images(
    random: &mut Random,
    element: TensorElement,
    rank: usize,
    swizzle: u32,
    padding: usize,
) -> (TensorMap, Vec<i32>) {
    let (mut map, mut start) = layout(random, element, rank, swizzle);
    let [mut lower, mut upper] = [Vec::new(), Vec::new()];
    for (at, &size) in start[1..].iter_mut().zip(&map.sizes[1..rank - 1]) {
        let inset = usize::from(size > 2);
        let [low, high] = [(); 2].map(|()| inset as i32 - random.below(inset + padding + 1) as i32);
        *at = low + random.below((size as i32 - high - low) as usize) as i32;
        lower.push(low);
        upper.push(-high);
    }
    map.box_sizes = vec![map.box_sizes[0], 1 + random.below(128) as u32];
    map.corners = Some([lower, upper]);
    (map, start)
}

fn load_pixels(offsets: &[usize]) -> String {
    let list: Vec<String> = offsets.iter().map(usize::to_string).collect();
    let offsets = format!("{{{}}}", list.join(", "));
    (load(list.len() + 2).replace(".global.mbarrier", ".global.im2col.mbarrier"))
        .replace("}], [r7];", &format!("}}], [r7], {offsets};"))
        .replace("L2.global", "L2.global.im2col")
        .replace("}];", &format!("}}], {offsets};"))
}

fn store_pixels(rank: usize, reduction: &str) -> String {
    store(rank, reduction).replace(".tile", ".im2col_no_offs")
}

pub(super) fn cases() -> Vec<Case> {
    let (mut cases, mut random) = (Vec::new(), Random::named("im2col"));
    let from_zero = |start: Vec<i32>| start.into_iter().map(|at| at.max(0)).collect::<Vec<_>>();
    for (element, rank) in
        TensorElement::ALL.into_iter().flat_map(|element| (3..=5).map(move |rank| (element, rank)))
    {
        for swizzle in [0, 32, 64, 128] {
            let name = |action| format!("{action}/{element:?}/{rank}d/{swizzle}");
            let (map, start) = images(&mut random, element, rank, swizzle, 2);
            let offsets: Vec<usize> = (2..rank).map(|_| random.below(3)).collect();
            cases.push(copy(&name("load"), &map, &start, &load_pixels(&offsets)));

            let adds = matches!(element, TensorElement::U32 | TensorElement::F16) && swizzle > 32;
            let body = store_pixels(rank, if adds { ".add" } else { "" });
            let (map, start) = images(&mut random, element, rank, swizzle, 0);
            cases.push(copy(&name("store"), &map, &from_zero(start), &body));
        }
        let (mut map, start) = layout(&mut random, element, rank - 2, 0);
        map.element_strides[0] = 2;
        let name = |action| format!("inner stride/{action}/{element:?}/{}d", rank - 2);
        cases.push(copy(&name("load"), &map, &start, &load(rank - 2)));
        cases.push(copy(&name("store"), &map, &from_zero(start), &store(rank - 2, "")));
    }
    cases
}

/// An H200 stops at each of these but the offset, whose excess spills into its neighbour.
#[test]
fn a_copy_that_does_not_suit_its_map_is_a_fault() {
    let (mut map, _) = images(&mut Random::named("faults"), TensorElement::F16, 4, 0, 0);
    map.corners = Some([vec![-1, 0], vec![0, 0]]);
    for (width, body, complaint) in [
        (-2, load_pixels(&[0, 0]), "the coordinate -2 is outside its bounding box"),
        (0, load_pixels(&[256, 0]), "the offset 256 has more than 8 bits"),
        (0, load(4), "only one of them is in im2col mode"),
        (0, store_pixels(4, ""), "a bounding box that reaches outside it"),
    ] {
        let error =
            copy("fault", &map, &[0, width, 0, 0], &body).on_cpu(Control::new()).unwrap_err();
        assert!(error.to_string().contains(complaint), "{error}");
    }
}
