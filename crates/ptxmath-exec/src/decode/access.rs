//! Loads, stores, `alloca`, and hints to the caches.

use ptxmath::Type;
use ptxmath_syntax::{self as syntax, Operand};

use super::scope::Name;
use super::types::Expect;
use super::{Decoded, Decoder, Modifiers};
use crate::ir::{Access, Kind, Order, Reg, Scope, Space, Stack, Width};
use crate::limits::MAX_LOCAL_BYTES;

/// The most bytes that one thread moves at once in global memory, and elsewhere.
const WIDEST: [usize; 2] = [32, 16];

/// What the words of an `ld` or `st` say.
struct Shape {
    access: Access,
    length: usize,
    expect: Expect,
}

/// Where in the frame an access lies, if that is known already.
enum Fixed {
    Aligned(u32),
    /// In a packed struct that is passed by value.
    Misaligned(u32),
}

impl Decoder<'_> {
    pub(super) fn load(&mut self, mut words: Modifiers) -> Decoded {
        let caching = words.one_of(&["ca", "cg", "cs", "lu", "cv"]);
        let is_global_only = words.flag("nc") || words.instruction.mnemonic() == "ldu";
        let Shape { mut access, length, expect } = self.shape(&mut words, Order::Acquire)?;
        if is_global_only && (!access.space.is_wide() || access.is_strong()) {
            return Err(words.unsupported());
        }
        // It fetches again each time.
        if caching == Some("cv") {
            access.order = Order::Volatile;
        }
        let [to, from] = words.operands()?;
        self.check_float_width(&words, to, expect)?;
        let results = self.destinations(to, length, expect)?;
        let (size, ty) = (expect.ty.bytes(), expect.ty);
        match self.fixed_place(from, &mut access, length) {
            Some(Fixed::Aligned(start)) => {
                for (offset, result) in (start..).step_by(size).zip(results) {
                    self.emit(Kind::LoadFrame(offset, ty), vec![result], vec![]);
                }
            }
            Some(Fixed::Misaligned(start)) => {
                for (offset, result) in (start..).step_by(size).zip(results) {
                    let byte =
                        |at| self.temporary(Kind::LoadFrame(at, Type::U8), Width::B8, vec![]);
                    let bytes = (offset..).take(size).map(byte).collect();
                    let value = self.pack(bytes);
                    self.emit(Kind::Move, vec![result], vec![value]);
                }
            }
            None => {
                let (access, base) = self.address(from, access)?;
                self.emit(Kind::Load(access), results, vec![base]);
            }
        }
        Ok(())
    }

    pub(super) fn store(&mut self, mut words: Modifiers) -> Decoded {
        words.one_of(&["wb", "cg", "cs", "wt"]);
        let Shape { mut access, length, expect } = self.shape(&mut words, Order::Release)?;
        let [to, from] = words.operands()?;
        self.check_float_width(&words, from, expect)?;
        for element in self.elements(from) {
            let reg = self.named_register(&element)?.map(|(reg, _)| reg);
            if reg.is_some_and(|reg| self.width(reg) > expect.width() && self.floats.contains(&reg))
            {
                return Err(format!(
                    "{} from a wider register that holds a float: some versions of ptxas convert it",
                    words.unsupported()
                ));
            }
        }
        let mut values = self.sources(from, length, expect)?;
        let (start, ty) = match self.fixed_place(to, &mut access, length) {
            Some(Fixed::Aligned(start)) => (start, expect.ty),
            Some(Fixed::Misaligned(start)) => {
                values =
                    values.into_iter().flat_map(|value| self.unpack(value, Width::B8)).collect();
                (start, Type::U8)
            }
            None => {
                let (access, base) = self.address(to, access)?;
                if matches!(access.space, Space::Const | Space::Param) {
                    return Err("constants and a kernel's parameters cannot be written".to_owned());
                }
                values.insert(0, base);
                self.emit(Kind::Store(access), vec![], values);
                return Ok(());
            }
        };
        for (offset, value) in (start..).step_by(ty.bytes()).zip(values) {
            self.emit(Kind::StoreFrame(offset, ty), vec![], vec![value]);
        }
        Ok(())
    }

    /// `one_sided` is the order that only this direction has.
    fn shape(&self, words: &mut Modifiers, one_sided: Order) -> Decoded<Shape> {
        let is_entry = words.instruction.modifiers().any(|word| word == "param::entry");
        let space = match words.space() {
            // A function finds its parameters in local memory.
            Space::Param if !self.is_kernel() && !is_entry => Space::Local,
            space => space,
        };
        let order = words.order(&[Order::Weak, Order::Volatile, Order::Relaxed, one_sided]);
        let (order, scope) = (order.unwrap_or(Order::Weak), words.scope());
        if order == Order::Relaxed {
            words.flag("mmio");
        }
        words.cache_hints();
        let (length, expect) = match words.flag("b128") {
            true => (2, Type::B64.into()),
            false => (words.vector(), words.ty()?.or_wider()),
        };
        let is_movable = !expect.ty.is_float() || matches!(expect.ty, Type::F32 | Type::F64);
        let is_scoped = !matches!(order, Order::Weak | Order::Volatile);
        if !is_movable
            || matches!(expect.ty, Type::Pred | Type::U16x2 | Type::S16x2)
            || expect.ty.bytes() * length > WIDEST[usize::from(!space.is_wide())]
            || is_scoped != scope.is_some()
            || is_scoped && !(space.is_wide() || space.is_shared())
        {
            return Err(words.unsupported());
        }
        let scope = scope.unwrap_or(Scope::System);
        Ok(Shape {
            access: Access { order, scope, ..Access::weak(space, expect.ty) },
            length,
            expect,
        })
    }

    /// ptxas converts such a value, where the manual has it cut or padded.
    fn check_float_width(
        &mut self,
        words: &Modifiers,
        values: &Operand,
        expect: Expect,
    ) -> Decoded {
        for element in self.elements(values).iter().filter(|_| expect.ty.is_float()) {
            if self
                .named_register(element)?
                .is_some_and(|(reg, _)| self.width(reg) > expect.width())
            {
                return Err(format!("{} through a wider register", words.unsupported()));
            }
        }
        Ok(())
    }

    /// Also sends an access to a call's parameter, which a kernel calls `.param` too, to the frame.
    fn fixed_place(&self, operand: &Operand, access: &mut Access, length: usize) -> Option<Fixed> {
        let &Operand::Address { base: Some(ref name), offset } = operand else { return None };
        let Name::Frame(variable, slot) = self.lookup(name)? else { return None };
        let is_parameter = variable.space == syntax::Space::Param;
        match access.space {
            Space::Param if is_parameter => access.space = Space::Local,
            Space::Local | Space::Generic => {}
            _ => return None,
        }
        let size = access.ty.bytes() as u32;
        let last = slot.bytes.checked_sub(size * length as u32)?;
        let start = slot.offset + u32::try_from(offset).ok().filter(|&offset| offset <= last)?;
        match start.is_multiple_of(size) {
            true => Some(Fixed::Aligned(start)),
            false => is_parameter.then_some(Fixed::Misaligned(start)),
        }
    }

    pub(super) fn stack(&mut self, mut words: Modifiers) -> Decoded {
        let ty = words.choice(&[("u32", Type::U32), ("u64", Type::U64)]);
        let ty = ty.ok_or_else(|| words.unsupported())?;
        let (to, from, stack) = match (words.instruction.mnemonic(), words.finish()?) {
            ("alloca", [to, size]) => (Some(to), Some(size), Stack::Alloca { align: 8 }),
            ("alloca", [to, size, Operand::Integer(align)])
                if align.count_ones() == 1 && (1..=MAX_LOCAL_BYTES.into()).contains(align) =>
            {
                (Some(to), Some(size), Stack::Alloca { align: (*align as u32).max(8) })
            }
            ("stacksave", [to]) => (Some(to), None, Stack::Save),
            ("stackrestore", [from]) => (None, Some(from), Stack::Restore),
            _ => return Err(words.wrong_operands()),
        };
        let operand = from.map(|from| self.source(from, ty)).transpose()?;
        let operand = operand.map(|reg| self.resize(reg, Width::B32));
        let result: Option<Reg> = to.map(|_| self.fresh(Width::B32));
        self.emit(Kind::Stack(stack), result.into_iter().collect(), operand.into_iter().collect());
        to.zip(result).map_or(Ok(()), |(to, result)| {
            let address = self.resize(result, Width::of(ty));
            self.assign(to, ty, address)
        })
    }

    /// These only steer caches, so any policy will do, and a bad address does no harm.
    pub(super) fn cache_hint(&mut self, mut words: Modifiers) -> Decoded {
        // `createpolicy.cvt` is a mere move.
        if !words.has("cvt") {
            self.hint();
        }
        let is_hint = |word: &str| {
            let others = ["fractional", "range", "cvt", "b64", "tensormap", "L1", "L2"];
            (others.contains(&word) || word.starts_with("L2::evict_")).then_some(())
        };
        while words.take(is_hint).is_some() {}
        let space = words.space();
        match (words.instruction.mnemonic(), words.finish()?) {
            ("createpolicy", [to, ..]) => {
                let zero = self.literal(Width::B64, 0);
                self.assign(to, Type::B64, zero)
            }
            ("prefetch" | "prefetchu", [address]) | ("applypriority" | "discard", [address, _]) => {
                self.address(address, Access::weak(space, Type::U8)).map(drop)
            }
            _ => Err(words.wrong_operands()),
        }
    }
}
