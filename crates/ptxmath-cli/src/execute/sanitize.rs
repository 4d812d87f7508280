//! `--sanitize`, and the options that go with it.

use ptxmath_exec::{Control, limits};

#[derive(clap::Args)]
pub(crate) struct Sanitizing {
    /// Look for races, uninitialised values and other hazards. The exit status is 1 if there are any.
    #[arg(long, value_name = "LEVEL", num_args = 0..=1, require_equals = true, ignore_case = true)]
    #[arg(default_missing_value = "default")]
    sanitize: Option<Level>,
    /// Stop if the sanitizer needs more host memory than this.
    #[arg(long, value_name = "BYTES", requires = "sanitize")]
    #[arg(default_value_t = limits::DEFAULT_SANITIZER_BYTES)]
    sanitizer_bytes: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Level {
    /// What can change a result on a GPU.
    Default,
    /// Also the races that cannot, such as stores of equal values.
    Strict,
}

impl Sanitizing {
    pub(crate) fn is_on(&self) -> bool {
        self.sanitize.is_some()
    }

    pub(crate) fn apply<'a>(&self, control: Control<'a>) -> Control<'a> {
        let control = control.sanitize(self.is_on()).sanitizer_bytes(self.sanitizer_bytes);
        control.sanitize_strictly(self.sanitize == Some(Level::Strict))
    }
}
