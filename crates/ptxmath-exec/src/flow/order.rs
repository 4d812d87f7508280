//! Puts blocks in the order in which divergent threads should run.
//!
//! The machine always runs the threads that are furthest back in the code. They reconverge where a
//! GPU's do if every block comes after all that lead to it, loops aside, and a loop's exits come
//! after its whole body. Compilers write blocks in neither order.

use super::Effort;
use crate::ir::{Body, Kind, Op};

pub(super) fn arrange(body: &mut Body, effort: &mut Effort) -> Result<(), String> {
    let blocks = &mut body.blocks;
    reorder(blocks, &reverse_postorder(blocks));
    join_chains(blocks);
    reorder(blocks, &reverse_postorder(blocks));
    let order = close_up_loops(&predecessors(blocks), effort)?;
    reorder(blocks, &order);
    Ok(())
}

fn successors(block: &[Op]) -> impl DoubleEndedIterator<Item = usize> {
    block.iter().flat_map(Op::targets).copied()
}

pub(super) fn predecessors(blocks: &[Vec<Op>]) -> Vec<Vec<usize>> {
    let mut predecessors = vec![Vec::new(); blocks.len()];
    for (index, block) in blocks.iter().enumerate() {
        successors(block).for_each(|successor| predecessors[successor].push(index));
    }
    predecessors
}

/// Keeps the blocks of `order`, which must include all their targets.
fn reorder(blocks: &mut Vec<Vec<Op>>, order: &[usize]) {
    let mut places = vec![0; blocks.len()];
    order.iter().enumerate().for_each(|(place, &block)| places[block] = place);
    *blocks = order.iter().map(|&block| std::mem::take(&mut blocks[block])).collect();
    for target in blocks.iter_mut().flatten().flat_map(Op::targets_mut) {
        *target = places[*target];
    }
}

/// Of the blocks that the entry reaches.
fn reverse_postorder(blocks: &[Vec<Op>]) -> Vec<usize> {
    let mut seen = vec![false; blocks.len()];
    let mut order = Vec::new();
    let mut path = vec![(0, successors(&blocks[0]))];
    seen[0] = true;
    while let Some((block, rest)) = path.last_mut() {
        if let Some(next) = rest.find(|&next| !seen[next]) {
            seen[next] = true;
            path.push((next, successors(&blocks[next])));
        } else {
            order.push(*block);
            path.pop();
        }
    }
    order.reverse();
    order
}

/// Joins each block that has one way in to a block that has one way out, as ptxas does before it
/// fuses. Nothing jumps to the entry.
fn join_chains(blocks: &mut [Vec<Op>]) {
    let predecessors = predecessors(blocks);
    for index in 0..blocks.len() {
        loop {
            let next = match blocks[index].as_slice() {
                [.., before, _] if !before.targets().is_empty() => break,
                &[.., Op { kind: Kind::Jump(next), .. }] if predecessors[next].len() == 1 => next,
                _ => break,
            };
            let ops = std::mem::take(&mut blocks[next]);
            blocks[index].pop();
            blocks[index].extend(ops);
        }
    }
}

/// Given blocks in reverse postorder, moves those that lie amid a loop, but outside it, behind it.
fn close_up_loops(predecessors: &[Vec<usize>], effort: &mut Effort) -> Result<Vec<usize>, String> {
    let mut order: Vec<usize> = (0..predecessors.len()).collect();
    let mut places = order.clone();
    let mut latest_loop = vec![usize::MAX; order.len()];
    for (header, entries) in predecessors.iter().enumerate() {
        let start = places[header];
        let mut pending: Vec<usize> =
            entries.iter().copied().filter(|&from| from > header).collect();
        let mut end = start;
        latest_loop[header] = header;
        while let Some(block) = pending.pop() {
            if places[block] > start && latest_loop[block] != header {
                latest_loop[block] = header;
                end = end.max(places[block]);
                effort.spend(predecessors[block].len())?;
                pending.extend(&predecessors[block]);
            }
        }
        effort.spend(end - start)?;
        order[start..=end].sort_by_key(|&block| latest_loop[block] != header);
        (start..=end).for_each(|place| places[order[place]] = place);
    }
    Ok(order)
}
