//! The registers of each routine at each depth of its recursion, kept from block to block. Groups
//! that are in a routine at once share a frame, each in its own lanes.

use super::Job;
use super::frame::Frame;
use super::scheduler::Site;
use crate::limits::MAX_BLOCK_BYTES;

pub(super) struct Frames<'a> {
    job: &'a Job<'a>,
    lanes: usize,
    /// The block's in its cluster, which is part of every shared address.
    rank: usize,
    /// A frame is taken out while a group runs in it.
    kept: Vec<Vec<Option<Box<Frame<'a>>>>>,
    kept_bytes: u64,
    /// The block at hand has used this many of each routine's frames.
    used: Vec<usize>,
    used_bytes: u64,
    /// Whether a block has finished, and so has left the results of the entry's prologue.
    pub(super) has_prologue: bool,
}

impl<'a> Frames<'a> {
    pub(super) fn new(job: &'a Job<'a>, lanes: usize, rank: usize) -> Self {
        let routines = &job.program.routines;
        let kept = routines.iter().map(|_| Vec::new()).collect();
        let used = vec![0; routines.len()];
        Self { job, lanes, rank, kept, kept_bytes: 0, used, used_bytes: 0, has_prologue: false }
    }

    pub(super) fn reset(&mut self) {
        self.used.fill(0);
        self.used_bytes = 0;
        if self.kept_bytes > MAX_BLOCK_BYTES {
            *self = Self::new(self.job, self.lanes, self.rank);
        }
    }

    pub(super) fn bytes(&self) -> u64 {
        self.used_bytes
    }

    pub(super) fn place(&mut self, site: Site) -> &mut Option<Box<Frame<'a>>> {
        &mut self.kept[site.routine][site.recursion]
    }

    /// `None` if the block would need too much memory, with `local_bytes` for each thread.
    pub(super) fn open(&mut self, site: Site, local_bytes: u32) -> Option<&mut Frame<'a>> {
        let Job { program, placement, .. } = *self.job;
        let code = &program.routines[site.routine].code;
        let bytes = code.register_bytes * self.lanes as u64;
        if self.used[site.routine] == site.recursion {
            self.used[site.routine] += 1;
            self.used_bytes += bytes;
        }
        if self.used_bytes + u64::from(local_bytes) * self.lanes as u64 > MAX_BLOCK_BYTES {
            return None;
        }
        if self.kept[site.routine].len() == site.recursion {
            let frame = Frame::new(code, self.lanes, |symbol| {
                program.address(symbol, placement, self.rank)
            });
            self.kept[site.routine].push(Some(Box::new(frame)));
            self.kept_bytes += bytes;
        }
        self.place(site).as_deref_mut()
    }
}
