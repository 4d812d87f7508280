//! Each `console` block of these pages shows what its commands really print.

use crate::{ptxmath, root};

const PAGES: &[&str] = &[
    // One line for each page.
    "crates/ptxmath-cli/README.md",
    "README.md",
    "docs/accuracy.md",
    "docs/architectures.md",
    "docs/gen-ptx.md",
    "docs/math-functions.md",
    "docs/eval.md",
    "docs/instructions.md",
    "docs/refusals.md",
    "docs/matmul.md",
    "docs/running-ptx.md",
    "docs/ptxas.md",
    "docs/replay.md",
    "docs/sanitize.md",
];

#[test]
fn console_blocks_are_true() {
    for page in PAGES {
        let text = std::fs::read_to_string(root().join(page)).unwrap();
        let blocks = text.split("```console").skip(1).map(|rest| rest.split("```").next().unwrap());
        let examples: Vec<&str> =
            blocks.flat_map(|block| block.split("\n$ ptxmath ").skip(1)).collect();
        assert!(!examples.is_empty(), "{page}");
        for example in examples {
            let (line, shown) = example.split_once('\n').unwrap_or((example, ""));
            let output = ptxmath(line).output().unwrap();
            let printed = String::from_utf8([output.stderr, output.stdout].concat()).unwrap();
            assert_eq!(printed.trim_end(), shown.trim_end(), "{page}: ptxmath {line}");
        }
    }
}
