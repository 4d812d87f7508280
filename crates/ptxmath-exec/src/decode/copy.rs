//! `cp.async` in all its forms, and the instructions on tensor maps.

use ptxmath::Type;
use ptxmath::atomic::{Atomic, Operation};
use ptxmath_syntax::{self as syntax, Operand};

use super::atomic::OPERATIONS;
use super::{Decoded, Decoder, Modifiers};
use crate::Concern;
use crate::ir::{Access, Completion, CopyOp, Fence, Kind, Mark, Reg, Space, Special, Width};
use crate::tensor_map::{Field, MAP_BYTES};

pub(super) const ON_MBARRIER: &str = "mbarrier::complete_tx::bytes";

impl Decoder<'_> {
    pub(super) fn async_copy(&mut self, mut words: Modifiers) -> Decoded {
        words.require_all(&["async"])?;
        let is_bulk = words.flag("bulk");
        if let Some(action) = words.one_of(&["commit_group", "wait_group", "wait_all"]) {
            _ = is_bulk && action == "wait_group" && words.flag("read");
            return self.group(&words, action);
        }
        if !is_bulk && words.flag("mbarrier") {
            return self.arrive_after_copies(words);
        }
        let is_prefetch = is_bulk && words.flag("prefetch") && words.flag("L2");
        words.cache_hints();
        let spaces = [words.space(), words.space()];
        match (is_bulk, spaces) {
            (false, [Space::Shared, Space::Global]) => self.small_copy(words),
            (true, [Space::Global, Space::Generic]) if is_prefetch => {
                _ = words.flag("tensor")
                    && rank(&mut words).is_ok()
                    && words.one_of(&["tile", "im2col"]).is_some();
                words.finish().map(|_| self.hint())
            }
            (true, _) if !is_prefetch => self.bulk_copy(words, spaces),
            _ => Err(words.unsupported()),
        }
    }

    fn small_copy(&mut self, mut words: Modifiers) -> Decoded {
        let sizes = words
            .choice(&[("ca", &[4, 8, 16][..]), ("cg", &[16])])
            .ok_or_else(|| words.unsupported())?;
        let (to, from, size, limit) = match words.finish()? {
            [to, from, Operand::Integer(size), limit @ ..]
                if sizes.contains(size) && limit.len() <= 1 =>
            {
                (to, from, *size as u32, limit.first())
            }
            _ => return Err(words.wrong_operands()),
        };
        let whole = self.word(size);
        let read = match limit {
            None => whole,
            Some(limit) if matches!(limit, Operand::Not(_)) || self.is_predicate(limit)? => {
                let operands = [self.word(0), whole, self.source(limit, Type::Pred)?];
                self.compute("selp.b32", &operands)
            }
            Some(limit) => self.source(limit, Type::U32)?,
        };
        let operands =
            vec![self.pointer(to, Space::Shared)?, self.pointer(from, Space::Global)?, read];
        self.emit(Kind::Copy(CopyOp::Async(size as usize)), vec![], operands);
        Ok(())
    }

    fn is_predicate(&mut self, operand: &Operand) -> Decoded<bool> {
        Ok(self.named_register(operand)?.is_some_and(|(_, ty)| ty == syntax::Type::Pred))
    }

    fn bulk_copy(&mut self, mut words: Modifiers, [to, from]: [Space; 2]) -> Decoded {
        use Space::{Cluster, Global, Shared};
        let is_reduction = words.flag("reduce");
        let operation = is_reduction.then(|| words.choice(&OPERATIONS[..8])).flatten();
        let completion = match (words.one_of(&[ON_MBARRIER, "bulk_group"]), to, from) {
            _ if is_reduction != operation.is_some() => return Err(words.unsupported()),
            (Some("bulk_group"), Global, Shared) => Completion::Group,
            (Some(ON_MBARRIER), Cluster, Global)
                if !is_reduction && words.flag("multicast::cluster") =>
            {
                Completion::Multicast
            }
            (Some(ON_MBARRIER), Shared | Cluster, Global) if !is_reduction => Completion::Mbarrier,
            (Some(ON_MBARRIER), Cluster, Shared) => Completion::Mbarrier,
            _ => return Err(words.unsupported()),
        };
        let mut offsets = Vec::new();
        let (copy, mut operands, rest) = if words.flag("tensor") {
            let (rank, stores) = (rank(&mut words)?, completion == Completion::Group);
            let im2col = if stores { "im2col_no_offs" } else { "im2col" };
            let is_im2col = !words.flag("tile") && rank >= 3 && words.flag(im2col);
            let (tile, tensor, mut rest) = match words.finish()? {
                [tensor, tile, rest @ ..] if stores => (tile, tensor, rest),
                [tile, tensor, rest @ ..] if from == Global => (tile, tensor, rest),
                _ => return Err(words.wrong_operands()),
            };
            if is_im2col && stores {
                offsets = vec![self.word(0); rank - 2];
            } else if is_im2col {
                let (last, others) = rest.split_last().ok_or_else(|| words.wrong_operands())?;
                (offsets, rest) = (self.sources(last, rank - 2, Type::U16.into())?, others);
            }
            let space = if stores { from } else { to };
            let operands = [vec![self.pointer(tile, space)?], self.tensor(tensor, rank)?].concat();
            (
                CopyOp::Tensor { tile: space, rank, is_im2col, reduction: operation, completion },
                operands,
                rest,
            )
        } else {
            let reduction =
                operation.map(|operation| reduction(&mut words, operation, to)).transpose()?;
            let [destination, source, size, rest @ ..] = words.finish()? else {
                return Err(words.wrong_operands());
            };
            let operands = vec![
                self.pointer(destination, to)?,
                self.pointer(source, from)?,
                self.source(size, Type::U32)?,
            ];
            (CopyOp::Bulk { to, from, reduction, completion }, operands, rest)
        };
        match (completion, rest) {
            (Completion::Group, []) => {}
            (Completion::Mbarrier, [mbarrier]) => operands.push(self.pointer(mbarrier, to)?),
            (Completion::Multicast, [mbarrier, blocks]) => {
                operands.extend([self.pointer(mbarrier, to)?, self.source(blocks, Type::U16)?]);
            }
            _ => return Err(words.wrong_operands()),
        }
        operands.extend(offsets);
        let adds_integers =
            matches!(copy, CopyOp::Bulk { reduction: Some(atomic), .. } if !atomic.ty().is_float());
        if operation == Some(Operation::Add) && !adds_integers {
            let detail = format!("`{}` adds in block order here", words.instruction.opcode);
            self.notes.add(self.line, Concern::AtomicOrder, detail);
        }
        self.emit(Kind::Copy(copy), vec![], operands);
        Ok(())
    }

    /// The generic address of the map in `[map, {x, y}]`, and the coordinates.
    fn tensor(&mut self, operand: &Operand, rank: usize) -> Decoded<Vec<Reg>> {
        let Operand::Coordinates(parts) = operand else {
            return Err(
                "a tensor map and its coordinates are needed, as in `[map, {x, y}]`".to_owned()
            );
        };
        let [Operand::Name(map), coordinates] = &parts[..] else {
            return Err("a tensor map has no offset, and one vector of coordinates".to_owned());
        };
        let map = Operand::Address { base: Some(map.clone()), offset: 0 };
        let map = self.pointer(&map, Space::Generic)?;
        Ok([vec![map], self.sources(coordinates, rank, Type::S32.into())?].concat())
    }

    pub(super) fn tensor_map(&mut self, mut words: Modifiers) -> Decoded {
        if words.flag("cp_fenceproxy") {
            return self.publish_tensor_map(words);
        }
        words.require_all(&["replace", "tile", "b1024"])?;
        self.require_specific_target(&words)?;
        let (space, expect, name) = (words.space(), words.ty()?, words.require(Some)?);
        let (address, field, value) = match (name, words.finish()?) {
            ("global_address", [address, value]) => (address, Field::Address, value),
            ("rank", [address, value]) => (address, Field::Rank, value),
            ("elemtype", [address, value @ Operand::Integer(0..=12)]) => {
                (address, Field::Element, value)
            }
            ("interleave_layout", [address, value @ Operand::Integer(0..=2)]) => {
                (address, Field::Interleave, value)
            }
            ("swizzle_mode", [address, value @ Operand::Integer(0..=3)]) => {
                (address, Field::Swizzle, value)
            }
            ("fill_mode", [address, value @ Operand::Integer(0..=1)]) => {
                (address, Field::Fill, value)
            }
            (_, [address, Operand::Integer(axis @ 0..=4), value]) => match (name, *axis as usize) {
                ("global_dim", axis) => (address, Field::Size(axis), value),
                ("global_stride", axis @ 0..=3) => (address, Field::Stride(axis), value),
                ("box_dim", axis) => (address, Field::BoxSize(axis), value),
                ("element_stride", axis) => (address, Field::ElementStride(axis), value),
                _ => return Err(words.wrong_operands()),
            },
            _ => return Err(words.wrong_operands()),
        };
        let ty =
            if matches!(field, Field::Address | Field::Stride(_)) { Type::B64 } else { Type::B32 };
        if expect.ty != ty || !(space.is_wide() || space == Space::Shared) {
            return Err(words.unsupported());
        }
        let operands = vec![self.pointer(address, space)?, self.source(value, ty)?];
        self.emit(Kind::Copy(CopyOp::Replace(space, field)), vec![], operands);
        Ok(())
    }

    /// Each lane copies one word.
    fn publish_tensor_map(&mut self, mut words: Modifiers) -> Decoded {
        words.require_all(&[
            "global",
            "shared::cta",
            "tensormap::generic",
            "release",
            "sync",
            "aligned",
        ])?;
        words.scope().ok_or_else(|| words.unsupported())?;
        let [to, from, size] = words.operands()?;
        if *size != Operand::Integer(MAP_BYTES as i64) {
            return Err(words.wrong_operands());
        }
        let lane = self.temporary(Kind::Special(Special::Lane), Width::B32, vec![]);
        let (four, word) = (self.word(4), self.fresh(Width::B32));
        let mut own = |operand, space| {
            let (access, base) = self.address(operand, Access::weak(space, Type::B32))?;
            let base = self.resize(base, Width::B64);
            Decoded::Ok((access, self.compute("mad.wide.u32", &[lane, four, base])))
        };
        let (to, from) = (own(to, Space::Global)?, own(from, Space::Shared)?);
        self.mark(Mark::OrdersMemory);
        self.require_warp();
        self.emit(Kind::Load(from.0), vec![word], vec![from.1]);
        self.emit(Kind::Store(to.0), vec![], vec![to.1, word]);
        self.emit(Kind::Fence(Fence::TensorMapProxy), vec![], vec![]);
        Ok(())
    }
}

fn rank(words: &mut Modifiers) -> Decoded<usize> {
    words
        .choice(&[("1d", 1), ("2d", 2), ("3d", 3), ("4d", 4), ("5d", 5)])
        .ok_or_else(|| words.unsupported())
}

fn reduction(words: &mut Modifiers, operation: Operation, to: Space) -> Decoded<Atomic> {
    let (ty, keeps_subnormals) = (words.ty()?.ty, words.flag("noftz"));
    let is_half_sum = operation == Operation::Add && matches!(ty, Type::F16 | Type::Bf16);
    let exists = is_half_sum == keeps_subnormals
        && !matches!(ty, Type::F16x2 | Type::Bf16x2)
        && (to == Space::Global || !ty.is_float());
    Atomic::new(operation, ty).filter(|_| exists).ok_or_else(|| words.unsupported())
}
