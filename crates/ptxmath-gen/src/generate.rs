//! From catalogue entries to CUDA source, and from there to a checked [`Library`].

use ptxmath_arch::{ArchId, PtxVersion};
use ptxmath_kernels::math;

use crate::{Error, Function, Implementation, Library, Options, Toolkit, Type, half_rules};

impl Toolkit {
    /// How [`generate`](Self::generate) computes `function` on `arch`.
    pub fn implementation(&self, function: Function, arch: ArchId) -> Implementation {
        let cuda = self.header_version().map(|headers| headers.min(self.version()));
        half_rules::implementation(function, cuda, arch)
    }

    /// Compiles these functions, and no others, into one module. The same toolkit, functions and
    /// options give the same bytes, in whatever order the functions come.
    pub fn generate(&self, functions: &[Function], options: &Options) -> Result<Library, Error> {
        let arch = options.arch;
        self.supports(arch)?;
        let mut functions = functions.to_vec();
        functions.sort();
        functions.dedup();
        if let Some(&function) = functions.iter().find(|function| !function.is_available_on(arch)) {
            return Err(Error::Unavailable { function, arch });
        }

        let mut options = options.clone();
        // Without relocatable code, NVRTC drops every function that no kernel calls.
        options.extra_flags.extend(["-rdc=true", "-std=c++17"].map(String::from));
        let source = source(functions.iter().map(|&f| (f, self.implementation(f, arch))));
        self.compile("the math functions", &source, &options)?
            .parse::<Library>()?
            .select(&functions)
    }

    /// `library` with another `.version`, once ptxas has accepted it, so that older drivers load it.
    pub fn with_ptx_version(
        &self,
        library: &Library,
        version: PtxVersion,
    ) -> Result<Library, Error> {
        let relabelled = library.relabelled(version);
        // With no kernel to reach them from, ptxas checks the functions and compiles nothing.
        self.assemble(&relabelled.to_string(), library.target(), &[])?;
        Ok(relabelled)
    }

    /// The lowest `.version` with which ptxas accepts `library`.
    pub fn lowest_ptx_version(&self, library: &Library) -> Result<PtxVersion, Error> {
        let (lowest, current) = (library.target().min_ptx_version(), library.ptx_version());
        let released = (0..=current.major())
            .flat_map(|major| (0..10).map(move |minor| PtxVersion::new(major, minor)))
            .filter(|&v| {
                v.first_cuda_version().and_then(|cuda| cuda.newest_ptx_version()) == Some(v)
            });
        for version in released.filter(|&version| lowest <= Some(version) && version < current) {
            match self.with_ptx_version(library, version) {
                Err(Error::Assemble { .. }) => {}
                checked => return checked.map(|_| version),
            }
        }
        self.with_ptx_version(library, current).map(|_| current)
    }
}

fn source(functions: impl Iterator<Item = (Function, Implementation)> + Clone) -> String {
    let mut source = math::FUNCTIONS.to_owned();
    if functions.clone().any(|(_, how)| matches!(how, Implementation::Native(_))) {
        source += math::NATIVE_HALVES;
    }
    source += "#line 1 \"wrappers\"\n";
    source.extend(functions.map(|(function, how)| wrapper(function, how)));
    source
}

/// `extern "C" __device__ f32 ___exps(f32 x0) { return exp_(x0); }`
fn wrapper(function: Function, how: Implementation) -> String {
    let list = |item: &dyn Fn(usize, Type) -> String| {
        let types = function.parameters().iter().enumerate();
        types.map(|(index, &ty)| item(index, ty)).collect::<Vec<_>>().join(", ")
    };
    let arguments = |adapter: &str| list(&|index, _| format!("{adapter}(x{index})"));
    let (name, result) = (function.name(), function.result());
    let value = match how {
        Implementation::Direct => format!("{name}_({})", arguments("")),
        Implementation::Native(intrinsic) => {
            format!("from_native({intrinsic}({}))", arguments("to_native"))
        }
        Implementation::FloatFallback => {
            let rounding = if name == "fma" { "to_odd" } else { "" };
            format!("convert<{result}>({name}_{rounding}({}))", arguments("widen"))
        }
    };
    let parameters = list(&|index, ty| format!("{ty} x{index}"));
    format!("extern \"C\" __device__ {result} {function}({parameters}) {{ return {value}; }}\n")
}
