//! Replaces calls of pasted functions by their bodies. ptxas inlines nothing, and a call can cost
//! as much as the arithmetic of `expf`.
//!
//! Each of a call's `.param` variables, its slots, becomes a run of 32-bit registers, and each load
//! or store of one, by the caller or the body, becomes a move. The body goes in a scope of its own,
//! so that its registers and labels hide the caller's.

mod moves;
mod scan;

use std::collections::{HashMap, HashSet};

use ptxmath_syntax::{Instruction, Module};
use scan::{Call, Scan};

use crate::edit::{self, Edit};

/// Calls stay calls in a module that inlining would lengthen by more bytes than this.
const MAX_GROWTH: u64 = 32 << 20;

/// `text`, which `module` was read from, with the calls of the functions in `names` inlined.
pub(crate) fn inline(text: &str, module: &Module, names: &HashSet<&str>) -> String {
    let defined = module.functions.iter().filter(|function| function.body.is_some());
    let (callees, callers): (Vec<_>, Vec<_>) = defined.partition(|f| names.contains(&*f.name));
    let none = HashMap::new();
    let callees: HashMap<&str, Scan<'_>> = (callees.into_iter())
        .map(|function| (&*function.name, Scan::of(text, function, &none)))
        .filter(|(_, scan)| scan.formals().iter().all(|slot| !slot.is_pinned))
        .collect();
    let callers: Vec<_> = callers.into_iter().map(|f| Scan::of(text, f, &callees)).collect();
    let calls = callers.iter().flat_map(|caller| &caller.calls);
    if calls.map(|call| call.callee.function.span.range().len() as u64).sum::<u64>() > MAX_GROWTH {
        return text.to_owned();
    }
    // Named after a callee, so that pasting another library later picks other names.
    let owner = names.iter().min().copied().unwrap_or_default();
    let edits = callers.iter().flat_map(|caller| edits(text, caller, owner));
    edit::apply(text, 0..text.len(), edits.collect())
}

/// Nothing, if one call must stay, because the others may share its slots.
fn edits(text: &str, caller: &Scan<'_>, owner: &str) -> Vec<Edit> {
    let used: HashSet<usize> = caller.calls.iter().flat_map(|call| &call.slots).copied().collect();
    if used.iter().any(|&index| caller.slots[index].is_pinned) {
        return Vec::new();
    }
    let mut edits = Vec::from_iter(caller.calls.iter().map(|call| expand(text, call, owner)));
    for index in used {
        let (slot, run) = (&caller.slots[index], registers(owner, index));
        let words = slot.variable.bytes().div_ceil(4);
        edits.push((slot.variable.span.range(), format!(".reg .b32 {run}<{words}>;")));
        edits.extend(slot.accesses.iter().map(|access| access.to_moves(&run)));
    }
    edits
}

/// The name of a slot's run of registers, which nothing in a body can hide.
fn registers(owner: &str, slot: usize) -> String {
    format!("{owner}$slot{slot}_")
}

fn expand(text: &str, call: &Call<'_>, owner: &str) -> Edit {
    let Call { instruction, callee, slots } = call;
    let function = callee.function;
    let returns = function.instructions().filter(|inner| inner.mnemonic() == "ret");
    let mut edits: Vec<Edit> =
        returns.map(|ret| (ret.span.range(), guard(ret, false) + "bra ___returned$;")).collect();
    for (formal, &slot) in callee.formals().iter().zip(slots) {
        edits.extend(formal.accesses.iter().map(|access| access.to_moves(&registers(owner, slot))));
    }
    let body = edit::apply(text, function.signature.range().end..function.span.range().end, edits);
    let skip = instruction.guard.as_ref().map(|_| guard(instruction, true) + "bra ___returned$;");
    let (name, skip) = (&function.name, skip.unwrap_or_default());
    (instruction.span.range(), format!("{{ // {name}, inlined\n{skip}{body}\n___returned$:\n}}"))
}

/// The text of an instruction's guard, or of its opposite.
fn guard(instruction: &Instruction, opposite: bool) -> String {
    instruction.guard.as_ref().map_or_else(String::new, |guard| {
        format!("@{}{} ", if guard.negated != opposite { "!" } else { "" }, guard.predicate)
    })
}
