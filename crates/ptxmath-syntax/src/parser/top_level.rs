//! The header, functions and the other directives outside functions.

use ptxmath_arch::ArchId;

use super::{Parser, Result, quote};
use crate::lexer::Kind;
use crate::{Alias, Directive, Function, FunctionKind, Module, SourceFile, Span};
use crate::{Linkage, Variable};

impl Parser<'_> {
    pub(super) fn module(&mut self) -> Result<Module> {
        let mut module = self.header()?;
        while self.next.kind != Kind::End {
            self.count_node()?;
            let start = self.next.span;
            if self.eat(".file") {
                module.files.push(self.file()?);
            } else if self.eat(".section") {
                self.advance();
                self.skip_brackets("{", "}")?;
            } else if self.eat(".pragma") {
                self.pragma()?;
            } else if self.eat(".alias") {
                let name = self.name()?;
                self.expect(",")?;
                module.aliases.push(Alias { name, target: self.name()? });
                self.expect(";")?;
            } else {
                let linkage = self.linkage();
                if self.at(".func") || self.at(".entry") {
                    module.functions.push(self.function(start, linkage)?);
                } else if self.at_space() {
                    module.variables.append(&mut self.declaration(start, linkage)?);
                } else {
                    return Err(self.unexpected("a function or a variable"));
                }
            }
        }
        module.nonstandard = std::mem::take(&mut self.nonstandard);
        Ok(module)
    }

    fn header(&mut self) -> Result<Module> {
        let start = self.next.span;
        if !self.eat(".version") {
            return Err(self.unexpected("`.version`, which starts every PTX module"));
        }
        let version = self.take(Kind::Number, "a version such as 8.0")?;
        let version = version
            .parse()
            .map_err(|_| self.invalid(format!("{} is not a PTX version", quote(version))))?;

        self.expect(".target")?;
        let (mut target, mut target_options) = self.target()?;
        // A later one may raise the first.
        while self.eat(".target") {
            let (next, options) = self.target()?;
            target = std::cmp::max_by_key(target, next, |arch| arch.number());
            target_options.extend(options);
        }

        let has_address_size = self.eat(".address_size");
        let address_size = if has_address_size { self.literal()? } else { 32 };
        if !matches!(address_size, 32 | 64) {
            return Err(self.invalid("`.address_size` must be 32 or 64"));
        }
        Ok(Module {
            version,
            target,
            target_options,
            address_size,
            has_address_size,
            header: self.since(start),
            variables: Vec::new(),
            functions: Vec::new(),
            aliases: Vec::new(),
            files: Vec::new(),
            nonstandard: Vec::new(),
        })
    }

    /// The architecture and the other words of a `.target`.
    fn target(&mut self) -> Result<(ArchId, Vec<String>)> {
        let (targets, options): (Vec<_>, _) = self
            .separated(Self::name)?
            .into_iter()
            .partition(|word| word.starts_with("sm_") || word.starts_with("compute_"));
        let [target] = &targets[..] else {
            return Err(self.invalid("`.target` must name one architecture, such as sm_90"));
        };
        let target = target
            .parse()
            .map_err(|_| self.invalid(format!("{} is not an architecture", quote(target))))?;
        Ok((target, options))
    }

    fn file(&mut self) -> Result<SourceFile> {
        let index = self.literal()?;
        let mut parts = vec![self.string()?];
        // LLVM can write the directory apart from the name.
        if self.next.kind == Kind::String {
            parts.push(self.string()?);
        }
        while self.eat(",") {
            self.take(Kind::Number, "a time stamp or a size")?;
        }
        Ok(SourceFile { index, path: parts.join("/") })
    }

    fn string(&mut self) -> Result<String> {
        let quoted = self.take(Kind::String, "a string")?;
        Ok(quoted[1..quoted.len() - 1].to_owned())
    }

    pub(super) fn pragma(&mut self) -> Result<()> {
        self.until(";", Self::string).map(drop)
    }

    fn function(&mut self, start: Span, linkage: Linkage) -> Result<Function> {
        let keyword = self.advance();
        let kind = if keyword.text == ".entry" { FunctionKind::Entry } else { FunctionKind::Func };
        if self.eat(".attribute") {
            self.skip_brackets("(", ")")?;
        }
        let (results, name, parameters) = self.signature()?;
        let signature = self.since(keyword.span);
        let directives = self.directives()?;
        self.locations = Default::default();
        // A prototype needs no semicolon.
        let body = if self.eat(";") || self.at_item() { None } else { Some(self.scope()?) };
        let span = self.since(start);
        Ok(Function { name, kind, linkage, results, parameters, directives, body, signature, span })
    }

    /// Whether the next of the module's declarations starts here.
    fn at_item(&self) -> bool {
        let words = [
            ".visible", ".extern", ".weak", ".common", ".func", ".entry", ".file", ".section",
            ".alias",
        ];
        self.at_space() || words.iter().any(|word| self.at(word))
    }

    /// `(results) name (parameters)`, either list optional.
    pub(super) fn signature(&mut self) -> Result<(Vec<Variable>, String, Vec<Variable>)> {
        Ok((self.parameters()?, self.name()?, self.parameters()?))
    }

    pub(super) fn directives(&mut self) -> Result<Vec<Directive>> {
        let mut directives = Vec::new();
        while self.next.kind == Kind::Dotted && !self.at_item() {
            self.count_node()?;
            let name = self.advance().text[1..].to_owned();
            match self.next.kind {
                _ if name == "pragma" => self.pragma()?,
                Kind::Number => {
                    directives.push(Directive { name, values: self.separated(Self::literal)? });
                }
                _ => directives.push(Directive { name, values: Vec::new() }),
            }
        }
        Ok(directives)
    }
}
