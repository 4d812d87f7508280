//! What a shell's user expects of every subcommand.

use std::io;
use std::process::Command;

use crate::{output, ptxmath};

#[test]
fn every_subcommand_has_examples_in_its_help() {
    let help = output(&mut ptxmath("--help"), 0);
    let lines = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let names: Vec<&str> = lines.map_while(|line| line.split_whitespace().next()).collect();
    assert!(names.contains(&"eval"));
    for name in names.into_iter().filter(|&name| name != "help") {
        let help = output(&mut ptxmath(&format!("{name} --help")), 0);
        assert!(help.contains(&format!("  ptxmath {name}")), "{help}");
    }
}

#[test]
fn a_closed_pipe_is_quiet() {
    for line in ["list", "list --json", "arch 90", "eval neg.f32 1", "completions zsh", "--help"] {
        let (reader, writer) = io::pipe().unwrap();
        drop(reader);
        let mut command = Command::new(env!("CARGO_BIN_EXE_ptxmath"));
        let output = command.args(line.split(' ')).stdout(writer).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{line}: {output:?}");
    }
}

#[test]
fn closed_pipes_leave_the_exit_status_as_it_is() {
    for (line, status) in
        [("arch 90a --runs-on 8.0", 1), ("eval foo", 2), ("eval neg.f32 1 --arch 120", 0)]
    {
        let (reader, writer) = io::pipe().unwrap();
        drop(reader);
        let mut command = Command::new(env!("CARGO_BIN_EXE_ptxmath"));
        command.args(line.split(' ')).stdout(writer.try_clone().unwrap()).stderr(writer);
        assert_eq!(command.status().unwrap().code(), Some(status), "{line}");
    }
}

#[test]
#[cfg(unix)]
fn bash_completes_instructions_and_architectures() {
    let script = output(&mut ptxmath("completions bash"), 0);
    for (words, completion) in
        [("eval tanh.approx.f3", "tanh.approx.f32"), ("list --arch sm_7", "sm_70 sm_72 sm_75")]
    {
        let press_tab = format!(
            "COMP_WORDS=(ptxmath {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _ptxmath ptxmath ${{COMP_WORDS[COMP_CWORD]}} ${{COMP_WORDS[COMP_CWORD - 1]}}; echo ${{COMPREPLY[@]}}"
        );
        let mut bash = assert_cmd::Command::new("bash");
        assert_eq!(
            output(bash.write_stdin(format!("{script}\n{press_tab}")), 0).trim(),
            completion
        );
    }
}
