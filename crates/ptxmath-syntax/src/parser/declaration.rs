//! Variables, parameters and initialisers.

use super::constant::Constant;
use super::{Parser, Result};
use crate::lexer::Kind;
use crate::{Initial, Linkage, Space, Span, Type, Value, Variable};

impl Parser<'_> {
    pub(super) fn linkage(&mut self) -> Linkage {
        let linkage = match self.next.text {
            ".visible" => Linkage::Visible,
            ".extern" => Linkage::Extern,
            ".weak" => Linkage::Weak,
            ".common" => Linkage::Common,
            _ => return Linkage::Internal,
        };
        self.advance();
        linkage
    }

    fn next_space(&self) -> Option<Space> {
        Space::from_keyword(self.next.text.split("::").next()?)
    }

    pub(super) fn at_space(&self) -> bool {
        self.next_space().is_some()
    }

    /// `.reg .b32 a, b;`
    pub(super) fn declaration(&mut self, start: Span, linkage: Linkage) -> Result<Vec<Variable>> {
        let unnamed = self.specifiers(linkage)?;
        let mut variables = self.separated(|parser| parser.declarator(unnamed.clone()))?;
        self.expect(";")?;
        for variable in &mut variables {
            variable.span = self.since(start);
        }
        Ok(variables)
    }

    /// `(.param .b32 a, .param .b32 b)`, or nothing.
    pub(super) fn parameters(&mut self) -> Result<Vec<Variable>> {
        if !self.eat("(") {
            return Ok(Vec::new());
        }
        self.until(")", |parser| {
            let start = parser.next.span;
            let unnamed = parser.specifiers(Linkage::Internal)?;
            let parameter = parser.declarator(unnamed)?;
            Ok(Variable { span: parser.since(start), ..parameter })
        })
    }

    /// Everything before the first name.
    fn specifiers(&mut self, linkage: Linkage) -> Result<Variable> {
        let space = self.next_space().ok_or_else(|| self.unexpected("a space such as `.param`"))?;
        self.advance();
        let (mut ty, mut lanes, mut align) = (None, 1, None);
        loop {
            if self.eat(".align") {
                align = Some(self.alignment()?);
            } else if self.eat(".attribute") {
                self.skip_brackets("(", ")")?;
            } else if self.eat(".ptr") {
                if self.at_space() {
                    self.advance();
                }
                if self.eat(".align") {
                    self.alignment()?;
                }
            } else if let Some(log2) = [".v1", ".v2", ".v4", ".v8"].iter().position(|v| self.at(v))
            {
                self.advance();
                lanes = 1 << log2;
            } else if let (None, Some(next)) = (ty, Type::from_keyword(self.next.text)) {
                self.advance();
                ty = Some(next);
            } else {
                break;
            }
        }
        let ty: Type = ty.ok_or_else(|| self.unexpected("a type such as `.b32`"))?;
        Ok(Variable {
            name: String::new(),
            count: None,
            linkage,
            space,
            ty,
            lanes,
            align: align.unwrap_or(ty.bytes() * lanes),
            dimensions: Vec::new(),
            initializer: Vec::new(),
            span: Span::default(),
        })
    }

    fn alignment(&mut self) -> Result<u32> {
        Some(self.literal::<u32>()?)
            .filter(|bytes| bytes.is_power_of_two())
            .ok_or_else(|| self.invalid("an alignment must be a power of two"))
    }

    /// `%r<8>` or `table[2][3] = {...}`
    fn declarator(&mut self, mut variable: Variable) -> Result<Variable> {
        variable.name = self.name()?;
        if self.eat("<") {
            variable.count = Some(self.literal()?);
            self.expect(">")?;
        }
        while self.eat("[") {
            self.count_node()?;
            let length = if self.at("]") { 0 } else { self.integer()? };
            let length = u64::try_from(length).map_err(|_| self.invalid("a negative length"))?;
            variable.dimensions.push(length);
            self.expect("]")?;
        }
        if self.eat("=") {
            self.initializer(&mut variable)?;
        }
        if variable.bytes() > i64::MAX.cast_unsigned() {
            return Err(self.invalid("the array is larger than the address space"));
        }
        Ok(variable)
    }

    fn initializer(&mut self, variable: &mut Variable) -> Result<()> {
        if matches!(variable.ty, Type::TexRef | Type::SamplerRef | Type::SurfRef) {
            return self.skip_brackets("{", "}");
        }
        let mut shape = variable.dimensions.clone();
        let open_ended = shape.first() == Some(&0);
        if open_ended {
            shape[0] = u64::MAX;
        }
        if variable.lanes > 1 {
            shape.push(variable.lanes.into());
        }
        let rows = self.fill(&shape, 0, &mut variable.initializer)?;
        if open_ended {
            variable.dimensions[0] = rows;
        }
        let lanes = u64::from(variable.lanes);
        let is_whole = |vector: &[Initial]| vector.len() as u64 == lanes;
        if !variable.initializer.chunk_by(|a, b| a.index / lanes == b.index / lanes).all(is_whole) {
            self.tolerate("a vector with too few initial values")?;
        }
        Ok(())
    }

    /// Reads sub-array number `index` among those of this `shape`, and returns its rows.
    fn fill(&mut self, shape: &[u64], index: u64, values: &mut Vec<Initial>) -> Result<u64> {
        let Some((&length, inner)) = shape.split_first() else {
            values.push(Initial { index, value: self.value()? });
            return Ok(1);
        };
        self.expect("{")?;
        let mut rows = 0;
        self.until("}", |parser| {
            if rows == length {
                return Err(parser.unexpected("no more values than the array holds"));
            }
            // Saturation means an array too large to address, which the caller refuses.
            let row = index.saturating_mul(length).saturating_add(rows);
            rows += 1;
            parser.nested(|parser| parser.fill(inner, row, values)).map(drop)
        })?;
        Ok(rows)
    }

    fn value(&mut self) -> Result<Value> {
        if self.at_name() {
            return self.address(None);
        }
        let literal = self.next.kind == Kind::Number;
        match self.constant()? {
            Constant::Integer { bits: mask, .. } if literal && self.eat("(") => self.masked(mask),
            Constant::Integer { bits, .. } => Ok(Value::Integer(bits)),
            Constant::F32(bits) => Ok(Value::F32(bits)),
            Constant::F64(value) => Ok(Value::F64(value.to_bits())),
        }
    }

    /// What follows `0xFF00(`.
    fn masked(&mut self, mask: i64) -> Result<Value> {
        let byte = (0..8_u8)
            .find(|byte| mask == 0xff << (8 * byte))
            .ok_or_else(|| self.invalid("a mask must pick one whole byte"))?;
        let value = if self.at_name() {
            self.address(Some(byte))?
        } else {
            Value::Integer((self.integer()? >> (8 * byte)) & 0xff)
        };
        self.expect(")")?;
        Ok(value)
    }

    fn address(&mut self, byte: Option<u8>) -> Result<Value> {
        let mut name = self.name()?;
        let generic = name == "generic" && self.eat("(");
        if generic {
            name = self.name()?;
            self.expect(")")?;
        }
        Ok(Value::Address { name, offset: self.offset()?, generic, byte })
    }
}
