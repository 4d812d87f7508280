//! Assignments, calls and control flow.

use super::{Generator, TYPES};

impl Generator {
    /// `depth` constructs are open around it.
    pub(super) fn statement(&mut self, depth: usize) -> String {
        self.body.statements_left = self.body.statements_left.saturating_sub(1);
        let may_nest = depth < 4 && self.body.statements_left > 1;
        let ty = self.random.pick(&TYPES);
        match self.random.below(20) {
            0..2 if may_nest => format!("if {} {}", self.condition(2), self.block(depth)),
            2..4 if may_nest => {
                format!("if {} {}else {}", self.condition(1), self.block(depth), self.block(depth))
            }
            4..7 if may_nest && self.body.loops < 2 => self.repeat(depth),
            7 if may_nest => self.switch(depth),
            8 if may_nest => {
                self.body.labels += 1;
                let label = format!("end{}", self.body.labels);
                format!("{}{label}:;\n", self.block_with(&[&format!("goto {label};")], depth))
            }
            9..11 if depth > 0 => {
                format!("if {} {}\n", self.condition(1), self.random.pick(&self.body.jumps))
            }
            11 if self.body.calls_left > 0 => {
                let function = self.random.below(self.returns_record.len());
                self.call(function)
            }
            12 => format!("{} = {};\n", self.random.pick(&["p", "q"]), self.pointer()),
            13 => format!("sum = fold(sum, {});\n", self.expression(ty, 2)),
            14 if self.random.one_in(2) => {
                format!("r = make_record({});\n", self.expression("u64", 1))
            }
            14 => {
                format!("memcpy(&sum, (u8 *){} + {}, 4);\n", self.pointer(), self.random.below(13))
            }
            _ => {
                let operator = self.random.pick(&["=", "^="]);
                format!("{} {operator} {};\n", self.place(), self.expression(ty, 3))
            }
        }
    }

    fn block(&mut self, depth: usize) -> String {
        let count = (1 + self.random.below(4)).min(self.body.statements_left.max(1));
        format!("{{\n{}}}\n", (0..count).map(|_| self.statement(depth + 1)).collect::<String>())
    }

    /// A block that may also be left through `jumps`.
    fn block_with(&mut self, jumps: &[&str], depth: usize) -> String {
        let outer = self.body.jumps.len();
        self.body.jumps.extend(jumps.iter().map(ToString::to_string));
        let block = self.block(depth);
        self.body.jumps.truncate(outer);
        block
    }

    fn repeat(&mut self, depth: usize) -> String {
        let (counter, turns) = (format!("i{}", self.body.loops), self.expression("i32", 1));
        self.body.loops += 1;
        let block = self.block_with(&["break;", "continue;"], depth);
        self.body.loops -= 1;
        match self.random.below(4) {
            0 => format!("for ({counter} = 0; {counter} < 3; {counter}++) {block}"),
            1 => format!("for ({counter} = 0; {counter} < ({turns} & 7); {counter}++) {block}"),
            2 => format!("{counter} = {turns} & 7; while ({counter}-- > 0) {block}"),
            _ => format!("{counter} = {turns} & 3; do {block}while (--{counter} > 0);\n"),
        }
    }

    fn switch(&mut self, depth: usize) -> String {
        let mut text = format!("switch ({} & 7) {{\n", self.expression("u32", 1));
        let cases = (0..2 + self.random.below(5)).map(|case| format!("case {case}"));
        for case in cases.chain(["default".into()]) {
            let (block, end) = (self.block(depth), self.random.pick(&["break;\n", "break;\n", ""]));
            text += &format!("{case}: {block}{end}");
        }
        text + "}\n"
    }

    /// Four words, in a state space that may differ from thread to thread.
    fn pointer(&mut self) -> String {
        let [a, b] = [(); 2].map(|()| self.random.pick(&["p", "q", "own"]));
        format!("({} ? {a} : {b})", self.condition(0))
    }

    pub(super) fn call(&mut self, function: usize) -> String {
        self.body.calls_left -= 1;
        let [a, b] = [(); 2].map(|()| self.expression("u64", 1));
        let call = format!("f{function}({a}, {b}, r, {}, {})", self.pointer(), self.pointer());
        if self.returns_record[function] && self.random.one_in(2) {
            return format!("r = {call};\n");
        }
        format!("sum = {}(sum, {call});\n", self.folder(function))
    }
}
