//! `ptxmath completions`: tab completion for a shell.

use std::io::Write;

use clap::CommandFactory;
use clap::builder::PossibleValuesParser;
use clap_complete::Shell;
use ptxmath::{ArchId, Instruction};

use crate::output::Stdout;
use crate::{Answer, Cli};

/// Print a script that makes a shell complete commands, options and approximate instructions.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  ptxmath completions bash > ~/.local/share/bash-completion/completions/ptxmath
  ptxmath completions zsh > ~/.zfunc/_ptxmath
  ptxmath completions fish > ~/.config/fish/completions/ptxmath.fish")]
pub(crate) struct Args {
    /// The shell.
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Answer> {
    // The parsers take any spelling, so only this copy of the command gets lists of values.
    let approximate = || Instruction::all().filter(|instruction| instruction.is_approximate());
    let with_values = |argument: clap::Arg| {
        let values: Vec<String> = match argument.get_id().as_str() {
            "instruction" => approximate().map(|instruction| instruction.to_string()).collect(),
            "arch" => ArchId::known().map(|arch| arch.to_string()).collect(),
            _ => return argument,
        };
        argument.value_parser(PossibleValuesParser::new(values))
    };
    let mut command = Cli::command().mut_subcommands(|command| command.mut_args(with_values));
    // Into memory, because the generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "ptxmath", &mut script);
    Stdout.write_all(&script)?;
    Ok(Answer::Yes)
}
