//! `commit_group` and `wait_group`.

use std::collections::VecDeque;

use crate::run::Mask;
use crate::sanitize::history::Time;

/// Past this, the oldest two count as one, so that groups which nobody waits for take no more room.
const MAX_GROUPS: usize = 1024;

/// The commits of one queue that may be pending, the latest last, each with its threads.
#[derive(Default)]
pub(in crate::sanitize) struct Groups(VecDeque<(Time, Mask)>);

impl Groups {
    pub(in crate::sanitize) fn commit(&mut self, threads: Mask, now: Time) {
        if self.0.len() == MAX_GROUPS
            && let Some((_, oldest)) = self.0.pop_front()
        {
            self.0[0].1 = self.0[0].1 | oldest;
        }
        self.0.push_back((now, threads));
    }

    /// Gives the threads for which a group is now done, with the time of its commit.
    pub(in crate::sanitize) fn wait(&mut self, threads: Mask, pending: u64) -> Vec<(Mask, Time)> {
        // Threads that have made the same commits, and how many more of those may stay pending.
        let mut parts = vec![(threads, pending)];
        let (mut done, mut past) = (Vec::new(), Mask::default());
        for (time, group) in self.0.iter_mut().rev() {
            for at in 0..parts.len() {
                let (inside, left) = (parts[at].0 & *group, parts[at].1);
                if inside.is_empty() {
                    continue;
                }
                parts[at].0 = parts[at].0 - inside;
                match left.checked_sub(1) {
                    Some(left) => parts.push((inside, left)),
                    None => {
                        done.push((inside, *time));
                        past = past | inside;
                    }
                }
            }
            parts.retain(|part| !part.0.is_empty());
            *group = *group - past;
        }
        self.0.retain(|group| !group.1.is_empty());
        done
    }
}
