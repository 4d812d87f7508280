//! Integer expressions, with floats on the way.

use super::{Generator, SCALARS, TYPES};

impl Generator {
    pub(super) fn literal(&mut self, ty: &str) -> String {
        let (any, power) = (self.random.bits(), 1 << self.random.below(64));
        let value = self.random.pick(&[0, 1, u64::MAX, power, power - 1, any, any, any >> 58]);
        format!("({ty}){value:#x}ull")
    }

    /// Something that can be assigned to.
    pub(super) fn place(&mut self) -> String {
        match self.random.below(12) {
            0 => self.random.pick(&["r.byte", "r.low", "r.high", "r.wide"]).into(),
            1 => self.element("r.halves", 2),
            2 => self.element("array", 8),
            3 | 4 => {
                let words = self.random.pick(&["own", "p", "q"]);
                self.element(words, 4)
            }
            5 => {
                let bytes = self.random.pick(&["((u8 *)p)", "((u8 *)q)", "((u8 *)own)"]);
                self.element(bytes, 16)
            }
            _ => self.scalar(),
        }
    }

    fn scalar(&mut self) -> String {
        format!("v{}", self.random.below(SCALARS))
    }

    fn element(&mut self, array: &str, length: usize) -> String {
        if self.random.one_in(3) {
            return format!("{array}[{}]", self.random.below(length));
        }
        format!("{array}[{} & {}]", self.scalar(), length - 1)
    }

    /// It has the type `ty`, and nests at most `depth` operators.
    pub(super) fn expression(&mut self, ty: &str, depth: usize) -> String {
        if depth == 0 || self.random.one_in(5) {
            return format!("({ty}){}", self.leaf(ty));
        }
        let own = if self.random.one_in(3) { self.random.pick(&TYPES) } else { ty };
        let (unsigned, bits) = if own.ends_with("64") { ("u64", 64) } else { ("u32", 32) };
        let [a, b] = [(); 2].map(|()| self.expression(own, depth - 1));
        let text = match self.random.below(16) {
            0..4 => {
                format!("({unsigned}){a} {} ({unsigned}){b}", self.random.pick(&["+", "-", "*"]))
            }
            4..7 => format!("{a} {} {b}", self.random.pick(&["&", "|", "^", "^ ~"])),
            7 => format!("({unsigned}){a} << ({b} & {})", bits - 1),
            8 => format!("{a} >> ({b} & {})", bits - 1),
            9 => format!("{}({a}, {b})", self.random.pick(&["quotient", "modulo"])),
            10 => format!("{}({a}, {b})", self.random.pick(&["least", "greatest"])),
            11 => format!("{} ? {a} : {b}", self.condition(depth - 1)),
            12 => self.condition(depth - 1),
            13 => format!("(i64)(i32){a} * (i32){b} >> {}", self.random.pick(&[0, 7, 32])),
            14 => format!("{}((u64){a}) ^ {b}", self.random.pick(&["popcount", "leading_zeros"])),
            _ => {
                let real = self.random.pick(&["float", "double"]);
                let [first, second] = [(); 2].map(|()| self.random.pick(&["+", "-", "*", "/"]));
                let constant = self.random.real();
                format!("to_integer(({real}){a} {first} ({real}){b} {second} ({real}){constant:?})")
            }
        };
        format!("({ty})({own})({text})")
    }

    fn leaf(&mut self, ty: &str) -> String {
        match self.random.below(12) {
            0 | 1 => self.literal(ty),
            2 => self.random.pick(&["i0", "i1"]).into(),
            3 => "(sum >> 17)".into(),
            4 => {
                let table = self.random.pick(&["constants", "table"]);
                self.element(table, 8)
            }
            _ => self.place(),
        }
    }

    pub(super) fn condition(&mut self, depth: usize) -> String {
        let ty = self.random.pick(&TYPES);
        match self.random.below(6) {
            0 | 1 if depth > 0 => {
                let [a, b] = [(); 2].map(|()| self.condition(depth - 1));
                format!("({a} {} {b})", self.random.pick(&["&&", "||", "&& !", "!="]))
            }
            0..3 => format!("(({} & 3) == 0)", self.expression(ty, depth)),
            _ => {
                let [a, b] = [(); 2].map(|()| self.expression(ty, depth));
                format!("({a} {} {b})", self.random.pick(&["<", "<=", ">", ">=", "<", "!="]))
            }
        }
    }
}
