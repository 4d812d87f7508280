//! The module's variables, and the kernel with its buffers.

use ptxmath_exec::Argument;

use super::atomics::FLAGS;
use super::barriers::SLOT_BYTES;
use super::memory::{Area, Use};
use super::registers::list;
use super::{Body, Generator, Together};
use crate::case::{Input, Step};

/// The kernel's pointer parameters, each to a buffer of its own and each loaded into a register.
const BUFFERS: [&str; 6] = ["result", "input", "data", "tallies", "slots", "signals"];
const TALLY_BYTES: usize = 32;
/// The most that a thread owns of a buffer or variable.
const OWN_BYTES: usize = 32;

impl Generator {
    /// Gives the buffers and the launch.
    pub(super) fn module(&mut self) -> (Vec<Vec<u8>>, Step) {
        let (threads, blocks) = (self.plan.threads(), self.plan.blocks());
        emit!(self, ".version 8.3");
        let is_clustered = self.plan.launch.cluster.is_some();
        emit!(self, ".target sm_90{}", if is_clustered { "a" } else { "" });
        emit!(self, ".address_size 64");
        self.table(".const", "constants");
        self.table(".global", "table");
        emit!(self, ".global .u64 pointers[2] = {{generic(constants)+32, generic(table)+16}};");
        emit!(
            self,
            ".global .align 16 .u32 variable[{}] = {{1, 2, 3}};",
            threads * blocks * OWN_BYTES / 4
        );
        if self.plan.has_shared {
            emit!(self, ".shared .align 16 .b8 shared_tallies[{TALLY_BYTES}];");
            emit!(self, ".shared .align 8 .b8 slots[{}];", threads * SLOT_BYTES);
            emit!(self, ".extern .shared .align 16 .b8 dynamic[];");
        }
        if is_clustered {
            self.declare_rows();
        }
        self.functions();

        let pointers = list(&BUFFERS.map(|name| format!(".param .u64 k_{name}")));
        emit!(
            self,
            ".visible .entry k({pointers}, .param .u32 k_uniform, .param .align 16 .b8 k_struct[32]) {{"
        );
        let (together, statements_left) = (Together::Block, self.random.pick(&[8, 16, 24, 40]));
        let body = Body {
            together,
            members: "-1".into(),
            statements_left,
            calls_left: 3,
            ..Body::default()
        };
        self.function(body, Self::kernel_body);

        let per_thread = [4, 16, OWN_BYTES].map(|bytes| threads * blocks * bytes);
        let sizes = per_thread.into_iter().chain([TALLY_BYTES, threads * blocks * SLOT_BYTES]);
        let mut buffers: Vec<_> = sizes.map(|bytes| self.random.bytes(bytes)).collect();
        buffers.push(vec![0; FLAGS + 4 * blocks]);
        let mut inputs: Vec<_> =
            (0..BUFFERS.len()).map(|buffer| Input::Pointer(buffer, 0)).collect();
        inputs.extend([4, 32].map(|bytes| Input::Value(Argument::Bytes(self.random.bytes(bytes)))));
        (buffers, Step::new("k", self.plan.launch, inputs))
    }

    /// 64 bytes, of which an initialiser gives the first ones.
    fn table(&mut self, space: &str, name: &str) {
        let bits = self.random.pick(&[8, 16, 32, 64]);
        let (length, kind) = (512 / bits, self.word(if bits < 32 { "b u s" } else { "b u s f" }));
        let value = |_| match (kind, bits) {
            ("f", 32) => format!("0f{:08x}", (self.random.real() as f32).to_bits()),
            ("f", _) => format!("0d{:016x}", self.random.real().to_bits()),
            ("s", _) => (self.random.bits() as i64 >> (64 - bits)).to_string(),
            _ => format!("{:#x}", self.random.bits() >> (64 - bits)),
        };
        let values: Vec<_> = (0..length * 7 / 8).map(value).collect();
        emit!(self, "{space} .align 16 .{kind}{bits} {name}[{length}] = {{{}}};", list(&values));
    }

    /// What kernels and functions have in common, around what `write` adds.
    pub(super) fn function(&mut self, body: Body, write: fn(&mut Self)) {
        self.body = body;
        let declarations = self.lines.len();
        emit!(self, "");
        emit!(self, ".reg .b32 %sum, %noise, %uniform, %thread, %block; .reg .b64 %result;");
        self.with_scratch(|g| {
            g.linear_index("%thread", "%tid", g.plan.launch.block);
            g.linear_index("%block", "%ctaid", g.plan.launch.grid);
        });
        self.body.areas = vec![
            Area::contiguous(".const", "constants", 64, Use::Read),
            Area::contiguous(".global", "table", 64, Use::Read),
        ];
        if self.plan.has_shared {
            self.body.areas.push(Area::contiguous(
                ".shared",
                "shared_tallies",
                TALLY_BYTES,
                Use::Tally,
            ));
        }
        write(self);
        emit!(self, "}}");
        self.lines[declarations] = self.body.registers.declarations();
    }

    fn linear_index(&mut self, index: &str, special: &str, [width, height, depth]: [u32; 3]) {
        emit!(self, "mov.u32 {index}, {special}.x;");
        for (axis, length, stride) in [("y", height, width), ("z", depth, width * height)] {
            if length > 1 {
                let coordinate = self.scratch(32);
                emit!(self, "mov.u32 {coordinate}, {special}.{axis};");
                emit!(self, "mad.lo.u32 {index}, {coordinate}, {stride}, {index};");
            }
        }
    }

    fn kernel_body(&mut self) {
        emit!(self, ".reg .b64 %{};", BUFFERS[1..].join(", %"));
        for name in BUFFERS {
            emit!(self, "ld.param.u64 %{name}, [k_{name}];");
        }
        emit!(self, "ld.param.u32 %uniform, [k_uniform];");
        let threads = self.plan.threads();
        emit!(self, "mad.lo.u32 %sum, %block, {threads}, %thread;");
        emit!(self, "mad.wide.u32 %result, %sum, 4, %result;");
        emit!(self, "mad.wide.u32 %input, %sum, 16, %input;");
        emit!(self, "mad.wide.u32 %slots, %block, {}, %slots;", threads * SLOT_BYTES);
        emit!(self, "ld.global.v2.u32 {{%sum, %noise}}, [%input];");
        self.body.areas.extend([
            Area::contiguous(".global", "%input", 16, Use::Read),
            Area::contiguous(".param", "k_struct", 32, Use::Read),
            Area::contiguous(".global", "%tallies", TALLY_BYTES, Use::Tally),
        ]);

        // What the host cannot see, the kernel looks at before it ends.
        let mut hidden = Vec::new();
        self.global_areas("%data");
        if self.random.one_in(4) {
            hidden.push(self.global_areas("variable"));
        }
        if !self.plan.callees.is_empty() || self.random.one_in(2) {
            hidden.push(self.local_area());
        }
        if self.plan.has_shared {
            hidden.push(self.shared_areas());
        }
        if self.plan.launch.cluster.is_some() {
            self.with_scratch(Self::initialise_rows);
        }
        if self.plan.publishes {
            self.with_scratch(Self::publish);
        }
        self.with_own_registers(|g| {
            while g.body.statements_left > 0 {
                g.statement();
            }
        });
        if self.plan.has_shared {
            self.removable(Self::read_tallies);
        }
        hidden.iter().for_each(|area| self.inspect(area));
        emit!(self, "st.global.u32 [%result], %sum;");
        emit!(self, "{}", self.word("ret; ret; exit; "));
    }

    pub(super) fn local_area(&mut self) -> Area {
        let bytes = self.random.pick(&[16, 16, 32]);
        emit!(self, ".local .align 16 .b8 frame[{bytes}];");
        let area = Area::contiguous(".local", "frame", bytes, Use::ReadWrite);
        self.fill("", &area);
        self.body.areas.push(area.clone());
        area
    }

    /// Initialises shared memory, and gives the thread's own part.
    fn shared_areas(&mut self) -> Area {
        let (threads, base) = (self.plan.threads(), self.scratch(64));
        let (cell_bytes, cells) = self.random.pick(&[(16, 1), (16, 1), (4, 2), (1, 2)]);
        let bytes = threads * cell_bytes * cells;
        if self.random.one_in(2) {
            self.plan.launch.shared_bytes = bytes as u32;
            emit!(self, "mov.u64 {base}, dynamic;");
        } else {
            emit!(self, ".shared .align 16 .b8 tile[{bytes}];");
            emit!(self, "mov.u64 {base}, tile;");
        }
        emit!(self, "mad.wide.u32 {base}, %thread, {cell_bytes}, {base};");
        let (stride, usage) = (threads * cell_bytes, Use::ReadWrite);
        let own =
            Area { space: ".shared", base: base.to_string(), cell_bytes, cells, stride, usage };
        self.fill("", &own);
        self.body.areas.push(own.clone());
        self.with_scratch(|g| {
            let (slot, is_first) = (g.slot(".shared", "%thread"), g.scratch(1));
            g.fill("", &slot);
            emit!(g, "setp.eq.u32 {is_first}, %thread, 0;");
            g.fill(
                &format!("@{is_first} "),
                &Area::contiguous(".shared", "shared_tallies", TALLY_BYTES, Use::Tally),
            );
        });
        self.block_barrier();
        own
    }

    /// Divides a buffer or variable among the grid's threads, and gives the thread's own part. If
    /// blocks communicate, the thread may also use that of one thread in another block.
    fn global_areas(&mut self, start: &str) -> Area {
        let (threads, blocks) = (self.plan.threads(), self.plan.blocks());
        let (cell_bytes, cells) =
            self.random.pick(&[(1, 4), (1, 1), (2, 2), (4, 1), (4, 4), (8, 2), (16, 1), (16, 2)]);
        // In cells, for the next block, the next thread and the thread's next cell.
        let strides = self.random.pick(&[
            [threads * cells, cells, 1],    // Each thread has one run.
            [threads * cells, 1, threads],  // Each block has one run.
            [threads, 1, threads * blocks], // Each block has a tile, with a row for each cell.
            [cells, cells * blocks, 1],     // Each block has a tile, with a row for each thread.
            [1, blocks, threads * blocks],  // Blocks alternate cell by cell.
        ]);
        let [block_stride, thread_stride, stride] = strides.map(|stride| stride * cell_bytes);
        let mut owners = vec![if self.random.one_in(4) {
            "sub.u32 $, LAST, %block;"
        } else {
            "mov.u32 $, %block;"
        }];
        if self.plan.communicates {
            let choices = [
                "add.u32 $, %block, LAST;",
                "add.u32 $, %block, 1;",
                "add.u32 $, %block, 5;",
                "shr.u32 $, %block, 1;",
                "and.b32 $, %block, 11;",
                "mov.u32 $, 0;",
                "mov.u32 $, LAST;",
            ];
            owners.extend([(); 2].map(|()| self.random.pick(&choices)));
        }
        let rotation = if self.plan.communicates { self.random.below(3) } else { 0 };
        for owner in owners {
            let base = self.scratch(64);
            self.with_scratch(|g| {
                let index = g.scratch(32);
                emit!(g, "mov.u64 {base}, {start};");
                emit!(
                    g,
                    "{}",
                    owner
                        .replace('$', &index.to_string())
                        .replace("LAST", &(blocks - 1).to_string())
                );
                emit!(g, "rem.u32 {index}, {index}, {blocks};");
                emit!(g, "mad.wide.u32 {base}, {index}, {block_stride}, {base};");
                emit!(g, "mad.lo.u32 {index}, %block, {rotation}, %thread;");
                emit!(g, "rem.u32 {index}, {index}, {threads};");
                emit!(g, "mad.wide.u32 {base}, {index}, {thread_stride}, {base};");
            });
            let usage = self.random.pick(&[Use::Write, Use::ReadWrite, Use::ReadWrite]);
            self.body.areas.push(Area {
                space: ".global",
                base: base.to_string(),
                cell_bytes,
                cells,
                stride,
                usage,
            });
        }
        self.body.areas[self.body.areas.len() - 1].clone()
    }
}
