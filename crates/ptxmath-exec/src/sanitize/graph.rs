//! Walks over a routine's ops. `edges` lists, for each op, those that it leads to.

pub(super) fn reversed(edges: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let mut reversed = vec![Vec::new(); edges.len()];
    for (at, next) in edges.iter().enumerate() {
        next.iter().for_each(|&next| reversed[next].push(at));
    }
    reversed
}

pub(super) fn reachable(
    edges: &[Vec<usize>],
    starts: impl IntoIterator<Item = usize>,
) -> Vec<bool> {
    let (mut reached, mut pending) = (vec![false; edges.len()], Vec::from_iter(starts));
    while let Some(at) = pending.pop() {
        if !std::mem::replace(&mut reached[at], true) {
            pending.extend(&edges[at]);
        }
    }
    reached
}
