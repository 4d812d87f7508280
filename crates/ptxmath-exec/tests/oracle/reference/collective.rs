//! What threads do together: warp instructions and barriers.

use super::Result;
use super::execute::combine;
use super::statement::Operand;
use super::thread::{State, Thread};

/// Runs each warp instruction at which all the lanes of its mask wait, except those that have
/// exited. They may wait on different lines, if the opcode and the mask are the same.
pub(super) fn finish_warp_instructions(warp: &mut [Thread]) -> Result<()> {
    for first in 0..warp.len() {
        let State::WaitsForLanes(mask) = warp[first].state else { continue };
        if mask >> first & 1 == 0 {
            return Err(warp[first].blame("its own lane is not in the mask"));
        }
        let members = (0..warp.len())
            .filter(|&lane| mask >> lane & 1 == 1 && warp[lane].state != State::Exited);
        let is_there = |lane: usize| {
            warp[lane].state == warp[first].state
                && warp[lane].statement().source.opcode == warp[first].statement().source.opcode
        };
        if members.clone().all(is_there) {
            let members: Vec<usize> = members.collect();
            exchange(warp, &members).map_err(|error| warp[first].blame(&error))?;
            members.iter().for_each(|&lane| warp[lane].state = State::Running);
        }
    }
    Ok(())
}

fn exchange(warp: &mut [Thread], members: &[usize]) -> Result<()> {
    let statement = warp[members[0]].statement();
    if statement.mnemonic == "bar" {
        return Ok(());
    }
    // Every lane's operand is read before any result is written.
    let mut offers = [None; 32];
    for &lane in members {
        offers[lane] = Some(warp[lane].read(&warp[lane].statement().operands[1])?);
    }
    let lanes_with = |value| -> u64 {
        members.iter().filter(|&&lane| offers[lane] == value).map(|lane| 1 << lane).sum()
    };
    let everyone: u64 = members.iter().map(|lane| 1 << lane).sum();
    let (ballot, unanimous) = (lanes_with(Some(1)), lanes_with(offers[members[0]]) == everyone);
    for &lane in members {
        let (thread, single) = (&mut warp[lane], |value: u64| [Some(value), None]);
        let results = match statement.mnemonic {
            "shfl" => match shuffle_source(thread, lane)? {
                Some(source) => [offers[source], Some(1)],
                None => [offers[lane], Some(0)],
            },
            "vote" => single(match statement.which(&["all", "any", "uni", "ballot"])? {
                "all" => (ballot == everyone).into(),
                "any" => (ballot != 0).into(),
                "uni" => unanimous.into(),
                _ => ballot,
            }),
            "match" if statement.has("any") => single(lanes_with(offers[lane])),
            "match" => [Some(if unanimous { everyone } else { 0 }), Some(unanimous.into())],
            "redux" => {
                let operation = statement.which(&["add", "min", "max", "and", "or", "xor"])?;
                let scalar = statement.scalar()?;
                let values = offers.iter().flatten().map(|&value| scalar.extend(value));
                [values.reduce(|a, b| combine(operation, a, b, scalar.signed)), None]
            }
            // The manual promises only a fixed choice. A GPU takes the lowest lane.
            "elect" => [Some(members[0] as u64), Some((lane == members[0]).into())],
            other => unreachable!("{other} is no warp instruction"),
        };
        thread.write_pair(&thread.statement().operands[0], results)?;
    }
    Ok(())
}

/// The lane that a `shfl` reads, if it is in range.
fn shuffle_source(thread: &Thread, lane: usize) -> Result<Option<usize>> {
    let (statement, lane) = (thread.statement(), lane as i64);
    let b = thread.read(&statement.operands[2])? as i64 & 31;
    let c = thread.read(&statement.operands[3])? as i64;
    let (clamp, segment_mask) = (c & 31, c >> 8 & 31);
    let min_lane = lane & segment_mask;
    let max_lane = min_lane | clamp & !segment_mask;
    let source = match statement.which(&["up", "down", "bfly", "idx"])? {
        "up" => lane - b,
        "down" => lane + b,
        "bfly" => lane ^ b,
        _ => min_lane | b & !segment_mask,
    };
    let in_range = if statement.has("up") { source >= max_lane } else { source <= max_lane };
    Ok(in_range.then_some(source as usize))
}

/// A block's sixteen barriers.
#[derive(Default)]
pub(super) struct Barriers([Barrier; 16]);

#[derive(Default)]
struct Barrier {
    /// Barriers count in whole warps, however few threads those have.
    arrived_warps: usize,
    /// `None` stands for every warp that has not exited.
    expected_warps: Option<usize>,
    /// The operands of `bar.red`.
    predicates: Vec<u64>,
}

impl Barriers {
    /// Lets each warp arrive whose threads all wait at one barrier, and completes what it can.
    pub(super) fn advance(&mut self, threads: &mut [Thread]) -> Result<()> {
        let is_alive = |thread: &&Thread| thread.state != State::Exited;
        let live_warps =
            threads.chunks(32).filter(|warp| warp.iter().any(|t| is_alive(&t))).count();
        for start in (0..threads.len()).step_by(32) {
            let end = threads.len().min(start + 32);
            let warp = &mut threads[start..end];
            let mut states = warp.iter().filter(is_alive).map(|thread| thread.state);
            if let Some(first @ State::WaitsForWarp(id)) = states.next()
                && states.all(|state| state == first)
            {
                let barrier = self.0.get_mut(id).ok_or("there is no such barrier")?;
                barrier.arrived_warps += 1;
                for thread in warp.iter_mut().filter(|thread| thread.state == first) {
                    barrier.arrive(id, thread).map_err(|error| thread.blame(&error))?;
                }
            }
            for (id, barrier) in self.0.iter_mut().enumerate() {
                if barrier.arrived_warps == barrier.expected_warps.unwrap_or(live_warps) {
                    std::mem::take(barrier).release(id, threads)?;
                }
            }
        }
        Ok(())
    }
}

impl Barrier {
    fn arrive(&mut self, id: usize, thread: &mut Thread) -> Result<()> {
        let statement = thread.statement();
        let count: Option<&Operand> = match &statement.operands[..] {
            [_result, _id, count @ .., predicate] if statement.has("red") => {
                self.predicates.push(thread.read(predicate)?);
                count.first()
            }
            operands => operands.get(1),
        };
        let count = count.map(|count| thread.read(count)).transpose()?;
        self.expected_warps = count.map(|threads| threads as usize / 32);
        thread.state =
            if statement.has("arrive") { State::Running } else { State::WaitsForBarrier(id) };
        Ok(())
    }

    fn release(self, id: usize, threads: &mut [Thread]) -> Result<()> {
        for thread in threads.iter_mut().filter(|thread| thread.state == State::WaitsForBarrier(id))
        {
            let statement = thread.statement();
            if statement.has("red") {
                let operation = statement.which(&["popc", "and", "or"])?;
                let result =
                    self.predicates.iter().copied().reduce(|a, b| combine(operation, a, b, false));
                thread.write_or_undefine(&statement.operands[0], result)?;
            }
            thread.state = State::Running;
        }
        Ok(())
    }
}
