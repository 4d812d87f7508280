//! Tensor cores, asynchronous copies, mbarriers and clusters.
//!
//! Each thread has a row of 16 bytes in the shared array `rows`. A statement that touches another
//! thread's row starts and ends with a barrier. The mbarrier `ready` counts every thread.

use super::memory::{Area, Use};
use super::registers::{Register, list};
use super::{Generator, Kind, Together, kind};

pub(super) const KINDS: &[Kind] = {
    type G = Generator;
    &[
        kind(G::product, 6, |g| g.is_whole(Together::Warp)),
        kind(G::move_matrices, 5, |g| g.is_whole(Together::Warp)),
        kind(G::warpgroup_product, 8, |g| {
            g.is_whole(Together::Block) && g.plan.threads().is_multiple_of(128)
        }),
        kind(G::small_copy, 4, |g| g.body.callee.is_none()),
        kind(G::exchange_at_mbarrier, 4, |g| g.is_whole(Together::Block)),
        kind(G::bulk_copy, 4, |g| g.is_whole(Together::Block) && g.body.callee.is_none()),
        kind(G::exchange_in_cluster, 8, G::is_cluster_together),
    ]
};

impl Generator {
    fn is_whole(&self, scope: Together) -> bool {
        self.body.together >= scope && !self.plan.exits && self.plan.threads().is_multiple_of(32)
    }

    fn is_cluster_together(&self) -> bool {
        self.is_whole(Together::Block) && self.body.depth == 0 && self.body.callee.is_none()
    }

    pub(super) fn declare_rows(&mut self) {
        emit!(
            self,
            ".shared .align 128 .b8 rows[{}]; .shared .b64 ready;",
            16 * self.plan.threads()
        );
    }

    pub(super) fn initialise_rows(&mut self) {
        let (own, is_first) = (self.row("%thread"), self.scratch(1));
        self.fill("", &own);
        emit!(self, "setp.eq.u32 {is_first}, %thread, 0;");
        emit!(self, "@{is_first} mbarrier.init.shared.b64 [ready], {};", self.plan.threads());
        self.proxy_barrier();
    }

    fn proxy_barrier(&mut self) {
        emit!(self, "fence.proxy.async;");
        self.block_barrier();
    }

    fn row(&mut self, thread: &str) -> Area {
        let pointer = self.scratch(64);
        emit!(self, "mov.u64 {pointer}, rows;");
        emit!(self, "mad.wide.u32 {pointer}, {thread}, 16, {pointer};");
        Area::contiguous(".shared", &pointer.to_string(), 16, Use::ReadWrite)
    }

    fn read_some_row(&mut self) {
        let other = self.some_thread(0, self.plan.threads());
        let row = self.row(&other.to_string());
        self.with_own_registers(|g| g.load_from("", &row));
    }

    fn words(&mut self, count: usize) -> String {
        format!("{{{}}}", list(&(0..count).map(|_| self.source(32)).collect::<Vec<_>>()))
    }

    /// Its results may overwrite its operands.
    fn product(&mut self) {
        let guard = match self.random.one_in(self.plan.guard_rarity) {
            true => format!("@{} ", self.condition(Together::Warp)),
            false => String::new(),
        };
        let (opcode, a, b) = if self.random.one_in(2) {
            ("m16n8k16.row.col.s32.s8.s8.s32", self.words(2), self.words(1))
        } else {
            let [a, b, c] = [(); 3].map(|()| self.masked(0xbfff_bfff));
            ("m16n8k8.row.col.f32.f16.f16.f32", format!("{{{a}, {b}}}"), format!("{{{c}}}"))
        };
        let c = self.words(4);
        let d = list(&self.targets(&guard, &[32; 4]));
        emit!(self, "{guard}mma.sync.aligned.{opcode} {{{d}}}, {a}, {b}, {c};");
    }

    fn move_matrices(&mut self) {
        if self.random.one_in(4) {
            let source = self.source(32);
            return emit!(
                self,
                "movmatrix.sync.aligned.m8n8.trans.b16 {}, {source};",
                self.target("", 32)
            );
        }
        for stores in [true, false] {
            let (other, count) = (self.scratch(32), self.random.pick(&[1, 2, 4]));
            emit!(self, "xor.b32 {other}, %thread, {};", self.random.below(32));
            let (row, turn) = (self.row(&other.to_string()).base, self.word(" .trans"));
            let rest = format!("sync.aligned.m8n8.x{count}{turn}.shared.b16");
            emit!(self, "bar.warp.sync -1;");
            if stores {
                emit!(self, "stmatrix.{rest} [{row}], {};", self.words(count));
            } else {
                emit!(
                    self,
                    "ldmatrix.{rest} {{{}}}, [{row}];",
                    list(&self.targets("", &[32; 4][..count]))
                );
            }
        }
        emit!(self, "bar.warp.sync -1;");
    }

    /// B is the first eight rows, and eight more at a random distance.
    fn warpgroup_product(&mut self) {
        let (own, descriptor) = (self.row("%thread"), self.scratch(64));
        self.store_to("", &own);
        self.proxy_barrier();
        emit!(self, "mov.u64 {descriptor}, rows;");
        emit!(self, "bfe.u64 {descriptor}, {descriptor}, 4, 14;");
        emit!(self, "or.b64 {descriptor}, {descriptor}, {};", (1 + self.random.below(64)) << 16);
        let (sums, adds) = ([(); 4].map(|()| self.scratch(32)), self.condition(Together::Block));
        let factor = [(); 4].map(|()| self.scratch(32));
        sums.into_iter().chain(factor).for_each(|register| self.define("", register));
        emit!(self, "wgmma.fence.sync.aligned;");
        emit!(
            self,
            "wgmma.mma_async.sync.aligned.m64n8k32.s32.s8.s8 {{{}}}, {{{}}}, {descriptor}, {adds};",
            list(&sums),
            list(&factor)
        );
        emit!(self, "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;");
        sums.into_iter().for_each(|register| self.fold("", register));
        self.proxy_barrier();
    }

    fn small_copy(&mut self) {
        let (own, size) = (self.row("%thread"), self.random.pick(&[4, 8, 16]));
        let [to, from] = [(); 2].map(|()| size * self.random.below(16 / size));
        let limit = if self.random.one_in(2) {
            format!(", {}", self.small_operand(size - 1))
        } else {
            String::new()
        };
        let guard = self.guard();
        emit!(
            self,
            "{guard}cp.async.ca.shared.global [{}+{to}], [%input+{from}], {size}{limit};",
            own.base
        );
        emit!(self, "cp.async.wait_all;");
        self.inspect(&own);
    }

    /// Gives the state to wait with.
    fn arrive(&mut self, bytes: Option<usize>) -> Register {
        let state = self.scratch(64);
        match bytes {
            None => emit!(self, "mbarrier.arrive.shared.b64 {state}, [ready];"),
            Some(bytes) => {
                emit!(self, "mbarrier.arrive.expect_tx.shared.b64 {state}, [ready], {bytes};")
            }
        }
        state
    }

    fn wait(&mut self, state: Register) {
        let ([again], is_over, kind) = (self.labels(), self.scratch(1), self.word("try test"));
        emit!(
            self,
            "{again}: mbarrier.{kind}_wait.acquire.cluster.shared.b64 {is_over}, [ready], {state}; @!{is_over} bra {again};"
        );
    }

    fn exchange_at_mbarrier(&mut self) {
        let (own, guard) = (self.row("%thread"), self.guard());
        self.store_to(&guard, &own);
        let state = self.arrive(None);
        self.with_own_registers(|g| g.removable(Self::integer));
        self.wait(state);
        self.read_some_row();
        let state = self.arrive(None);
        self.wait(state);
    }

    /// Each thread copies a row, or the first thread copies them all.
    fn bulk_copy(&mut self) {
        let (own, copies) = (self.row("%thread"), self.scratch(1));
        let count = self.random.pick(&[1, 32, self.plan.threads()]);
        self.proxy_barrier();
        let (state, rest) = (self.arrive(Some(16)), self.scratch(32));
        emit!(self, "rem.u32 {rest}, %thread, {count};");
        emit!(self, "setp.eq.u32 {copies}, {rest}, 0;");
        emit!(
            self,
            "@{copies} cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [{}], [%input], {}, [ready];",
            own.base,
            16 * count
        );
        self.wait(state);
        self.read_some_row();
        self.proxy_barrier();
    }

    /// Each thread reads or writes its own row in another block.
    fn exchange_in_cluster(&mut self) {
        const BARRIER: &str = "barrier.cluster.arrive; barrier.cluster.wait;";
        let (own, rank, far) = (self.row("%thread"), self.scratch(32), self.scratch(64));
        let blocks = self.plan.launch.cluster.unwrap()[0];
        self.store_to("", &own);
        emit!(self, "add.u32 {rank}, %block, {};", self.random.below(4));
        emit!(self, "rem.u32 {rank}, {rank}, {blocks};");
        emit!(self, "mapa.shared::cluster.u64 {far}, {}, {rank};", own.base);
        emit!(self, "{BARRIER}");
        match self.random.below(3) {
            0 => emit!(
                self,
                "ld.shared::cluster.v2.b32 {{{}}}, [{far}+8];",
                list(&self.targets("", &[32; 2]))
            ),
            1 => {
                let value = self.source(32);
                emit!(
                    self,
                    "atom.shared::cluster.add.u32 {}, [{far}+4], {value};",
                    self.target("", 32)
                );
            }
            _ => {
                let (signal, values) = (self.scratch(64), self.words(2));
                emit!(self, "mapa.shared::cluster.u64 {signal}, ready, {rank};");
                emit!(
                    self,
                    "st.async.shared::cluster.mbarrier::complete_tx::bytes.v2.b32 [{far}], {values}, [{signal}];"
                );
                let state = self.arrive(Some(8));
                self.wait(state);
            }
        }
        emit!(self, "{BARRIER}");
        self.inspect(&own);
    }
}
