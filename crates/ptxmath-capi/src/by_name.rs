//! Any instruction, by its name.

use std::ffi::{c_char, c_int, c_void};

use ptxmath::{ArchId, DEFAULT_ARCH, Instruction, Type};

use crate::arrays::ptxmath_evaluator;
use crate::status::{
    Failure, PTXMATH_UNAVAILABLE, PTXMATH_UNKNOWN_ARCH, PTXMATH_UNKNOWN_INSTRUCTION, boundary,
    read_text,
};

/// The type of an operand or a result.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct ptxmath_type {
    /// As PTX spells it, without the dot: "f32", "bf16x2", "pred".
    pub name: [c_char; 16],
    /// The size of one value in an array. A predicate has one byte, which is 0 or 1.
    pub bytes: usize,
}

/// What an instruction takes and gives.
#[repr(C)]
#[derive(Default)]
pub struct ptxmath_types {
    /// How many of `operands` are used.
    pub operand_count: usize,
    /// How many of `results` are used.
    pub result_count: usize,
    /// The source operands in PTX's order, then any carry-in.
    pub operands: [ptxmath_type; 8],
    /// The destination, then any carry-out or second predicate.
    pub results: [ptxmath_type; 4],
}

/// Fills `slots` from the start, and returns how many it used.
fn describe(types: &[Type], slots: &mut [ptxmath_type]) -> usize {
    for (ty, slot) in types.iter().zip(slots) {
        slot.bytes = ty.bytes();
        for (letter, byte) in slot.name[..15].iter_mut().zip(ty.to_string().bytes()) {
            *letter = byte as c_char;
        }
    }
    types.len()
}

fn parse_instruction(name: Option<String>) -> Result<Instruction, Failure> {
    let name = name.ok_or_else(|| Failure::null("the instruction"))?;
    name.parse().map_err(|error| Failure::new(PTXMATH_UNKNOWN_INSTRUCTION, error))
}

pub(crate) fn parse_arch(name: Option<String>) -> Result<ArchId, Failure> {
    (name.map_or(Ok(DEFAULT_ARCH), |name| name.parse()))
        .map_err(|error| Failure::new(PTXMATH_UNKNOWN_ARCH, error))
}

fn decode(name: Option<String>, arch: Option<String>) -> Result<ptxmath_evaluator, Failure> {
    let instruction = parse_instruction(name)?;
    let arch = parse_arch(arch)?;
    let evaluator =
        instruction.on(arch).map_err(|error| Failure::new(PTXMATH_UNAVAILABLE, error))?;
    Ok(ptxmath_evaluator { instruction, evaluator })
}

/// Evaluates an instruction `count` times, on the calling thread, and returns a status.
///
/// `instruction` is in PTX's spelling, such as "fma.rz.ftz.f32". `arch` is in any spelling, such
/// as "sm_61" or "12.0", or null for sm_90.
///
/// `operands[k]` is an array of `count` values of source operand k, each at its own width. An
/// immediate is an array like any other, and a carry-in comes last. Several results are
/// interleaved without padding: "add.cc.u32" writes 5 bytes for each evaluation.
///
/// Arrays need no alignment. `results` may start where an operand at least as wide does, but must
/// not overlap one otherwise. With a `count` of 0 the array pointers may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ptxmath_eval(
    instruction: *const c_char,
    arch: *const c_char,
    operands: *const *const c_void,
    results: *mut c_void,
    count: usize,
) -> c_int {
    // SAFETY: the pointers are as documented above.
    boundary(|| unsafe {
        decode(read_text(instruction), read_text(arch))?.run(operands, results, count)
    })
}

/// Writes the types of an instruction's operands and results, and returns a status.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ptxmath_signature(
    instruction: *const c_char,
    types: *mut ptxmath_types,
) -> c_int {
    boundary(|| {
        // SAFETY: the name is null or a C string.
        let instruction = parse_instruction(unsafe { read_text(instruction) })?;
        if types.is_null() {
            return Err(Failure::null("types"));
        }
        let mut found = ptxmath_types::default();
        found.operand_count = describe(&instruction.operands(), &mut found.operands);
        found.result_count = describe(&instruction.results(), &mut found.results);
        // SAFETY: the caller has room for the struct.
        unsafe { types.write(found) };
        Ok(())
    })
}

/// Decodes an instruction once, for many short calls, and returns a status.
///
/// On success, `*evaluator` is the caller's to pass to ptxmath_evaluator_free(). Otherwise it is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ptxmath_evaluator_new(
    instruction: *const c_char,
    arch: *const c_char,
    evaluator: *mut *mut ptxmath_evaluator,
) -> c_int {
    boundary(|| {
        if evaluator.is_null() {
            return Err(Failure::null("evaluator"));
        }
        // SAFETY: the names are null or C strings, and the caller has room for a pointer.
        unsafe {
            evaluator.write(std::ptr::null_mut());
            evaluator
                .write(Box::into_raw(Box::new(decode(read_text(instruction), read_text(arch))?)));
        }
        Ok(())
    })
}

/// As ptxmath_eval(), without reading the names again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ptxmath_evaluator_run(
    evaluator: *const ptxmath_evaluator,
    operands: *const *const c_void,
    results: *mut c_void,
    count: usize,
) -> c_int {
    // SAFETY: the evaluator is null or live, and the arrays are as for `ptxmath_eval`.
    boundary(|| unsafe {
        evaluator.as_ref().ok_or_else(|| Failure::null("evaluator"))?.run(operands, results, count)
    })
}

/// Frees an evaluator. Null is allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ptxmath_evaluator_free(evaluator: *mut ptxmath_evaluator) {
    if !evaluator.is_null() {
        // SAFETY: it came from `ptxmath_evaluator_new`, and is freed once.
        drop(unsafe { Box::from_raw(evaluator) });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_signature_fits_the_struct() {
        let room = ptxmath_types::default();
        for instruction in Instruction::all() {
            assert!(instruction.operands().len() <= room.operands.len(), "{instruction}");
            assert!(instruction.results().len() <= room.results.len(), "{instruction}");
        }
    }
}
