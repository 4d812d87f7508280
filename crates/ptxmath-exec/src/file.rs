//! Files that hold PTX: as text, or inside a compiler's binary.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use ptxmath_image::EmbeddedPtx;

use crate::names::Name;
use crate::{Candidate, Error, Module, Options};

/// PyTorch's CUDA library, among the largest there are, has about a quarter of this.
const MAX_BINARY_BYTES: u64 = 4 << 30;

/// The modules in PTX text, a fatbin, a cubin with line information, or an ELF object, program or
/// library. A binary has one for each source file, numbered from 0 and unpacked on demand.
///
/// ```no_run
/// use ptxmath_exec::{ModuleFile, Options};
///
/// let bytes = ModuleFile::read("libkernels.so".as_ref())?;
/// let file = ModuleFile::new(&bytes, Options::new())?;
/// let kernel = file.module(file.find("reduce<float>")?)?.kernel("reduce<float>")?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct ModuleFile<'a> {
    contents: Contents<'a>,
    options: Options,
}

#[derive(Debug)]
enum Contents<'a> {
    Text(Cow<'a, str>),
    Binary(Vec<EmbeddedPtx<'a>>),
}

impl<'a> ModuleFile<'a> {
    /// A file's bytes, for [`new`](Self::new). Text may have 64 MiB, and a binary 4 GiB.
    pub fn read(path: &Path) -> io::Result<Vec<u8>> {
        let (mut file, mut bytes) = (File::open(path)?, Vec::new());
        (&mut file).take(8).read_to_end(&mut bytes)?;
        let is_binary = ptxmath_image::is_binary(&bytes);
        let limit = if is_binary { MAX_BINARY_BYTES } else { ptxmath_syntax::MAX_BYTES as u64 };
        let stated = file.metadata()?.len();
        if stated <= limit {
            file.take(limit).read_to_end(&mut bytes)?;
        }
        if stated.max(bytes.len() as u64) > limit {
            let reason = format!("it is longer than the limit of {} MiB", limit >> 20);
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, reason));
        }
        Ok(bytes)
    }

    /// Finds the modules. Of one that was compiled for several architectures, it takes the closest
    /// version that runs on that of `options`, or else the oldest.
    pub fn new(bytes: &'a [u8], options: Options) -> Result<Self, Error> {
        let contents = if ptxmath_image::is_binary(bytes) {
            let device = options.arch.unwrap_or(ptxmath::DEFAULT_ARCH).compute_capability();
            Contents::Binary(ptxmath_image::find_ptx(bytes, device)?)
        } else {
            // This also reads the UTF-16 that a byte order mark announces.
            Contents::Text(encoding_rs::UTF_8.decode(bytes).0)
        };
        Ok(Self { contents, options })
    }

    /// How many modules it has: at least one.
    pub fn module_count(&self) -> usize {
        match &self.contents {
            Contents::Text(_) => 1,
            Contents::Binary(modules) => modules.len(),
        }
    }

    /// The PTX of a module, to which line numbers refer.
    pub fn text(&self, index: usize) -> Result<Cow<'_, str>, Error> {
        match &self.contents {
            Contents::Text(text) if index == 0 => Ok(text.as_ref().into()),
            Contents::Binary(all) if index < all.len() => Ok(all[index].text()?.into()),
            _ => Err(Error::NoSuchModule { index, count: self.module_count() }),
        }
    }

    /// Whether a module's multiplies are fused: not if the options say so, nor if the binary
    /// records that it was built with `--fmad=false` or `-Xptxas -O0`.
    pub fn fmad(&self, index: usize) -> bool {
        self.options.fmad
            && match &self.contents {
                Contents::Text(_) => true,
                Contents::Binary(modules) => modules.get(index).is_none_or(EmbeddedPtx::fmad),
            }
    }

    /// Unpacks and reads a module.
    pub fn module(&self, index: usize) -> Result<Module, Error> {
        Module::new(&self.text(index)?, self.options.fmad(self.fmad(index)))
    }

    /// Which module defines a kernel or function, named as for [`Module::kernel`]. A file's only
    /// module is not searched.
    pub fn find(&self, name: &str) -> Result<usize, Error> {
        if self.module_count() == 1 {
            return Ok(0);
        }
        let wanted = Name::new(name);
        let defined = self.definitions(wanted.identifier())?;
        let candidates = wanted.select(defined, |candidate| &candidate.symbol);
        if candidates.is_empty() {
            let all = self.definitions("")?;
            let symbols = all.iter().map(|candidate| candidate.symbol.as_str());
            return Err(Error::not_found("kernel or function", name, symbols));
        }
        sole_module(&candidates).ok_or(Error::Ambiguous { name: name.to_owned(), candidates })
    }

    /// The one module that defines anything. Fails if there are several.
    pub fn only(&self) -> Result<usize, Error> {
        if self.module_count() == 1 {
            return Ok(0);
        }
        let mut defined = self.definitions("")?;
        defined.dedup_by_key(|candidate| candidate.module);
        if defined.len() > 1 {
            return Err(Error::SeveralModules(defined));
        }
        Ok(sole_module(&defined).unwrap_or(0))
    }

    /// What the modules whose text holds `word` define. One that cannot be read is an error, since
    /// it may hold a namesake.
    fn definitions(&self, word: &str) -> Result<Vec<Candidate>, Error> {
        let mut defined = Vec::new();
        for index in 0..self.module_count() {
            let unreadable = |reason| Error::UnreadableModule { index, reason: Box::new(reason) };
            let text = self.text(index).map_err(unreadable)?;
            if text.contains(word) {
                // The default options suit every target.
                let module = Module::new(&text, Options::new()).map_err(unreadable)?;
                let symbols = module.kernel_names().chain(module.function_names());
                defined.extend(
                    symbols.map(|symbol| Candidate { symbol: symbol.into(), module: Some(index) }),
                );
            }
        }
        Ok(defined)
    }
}

fn sole_module(candidates: &[Candidate]) -> Option<usize> {
    let first = candidates.first()?.module;
    first.filter(|_| candidates.iter().all(|candidate| candidate.module == first))
}
