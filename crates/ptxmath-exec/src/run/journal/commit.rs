//! Checks journals against one another, and makes their writes. Host threads share both jobs out
//! by stripes of memory, so that each byte still sees the journals in order.

use std::ops::Range;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::page::{ByteSet, Key, PAGE_BYTES};
use super::{Journal, Span};
use crate::memory::Regions;

/// More than one, so that a thread with a slow stripe does not hold up the rest.
const STRIPES_PER_THREAD: usize = 2;
const SAMPLES_PER_STRIPE: usize = 16;
/// Fewer pages take less time to copy than to hand to another thread.
const MIN_STRIPE_PAGES: usize = 32;

struct Stripe<'a> {
    keys: Range<Key>,
    bytes: &'a mut [u8],
}

/// Commits closed journals in order, up to the first that read what an earlier one wrote. Gives
/// how many that were.
pub(in crate::run) fn commit(journals: &[Journal], regions: &mut Regions) -> usize {
    let (journals, suspects) = compare_spans(journals);
    let mut stripes = stripes(journals, regions);
    let suspect_stripes: Vec<&Range<Key>> = stripes
        .iter()
        .map(|stripe| &stripe.keys)
        .filter(|keys| suspects[keys.start.region()])
        .collect();
    let stale = suspect_stripes.par_iter().filter_map(|keys| first_stale(journals, keys)).min();
    let sound = &journals[..stale.unwrap_or(journals.len())];
    stripes.par_iter_mut().with_max_len(1).for_each(|stripe| write(sound, stripe));
    sound.len()
}

/// The journals before the first whose untracked reads may be stale, and for each region whether
/// their tracked reads may be.
fn compare_spans(journals: &[Journal]) -> (&[Journal], Vec<bool>) {
    let regions = journals.first().map_or(0, |journal| journal.uses.len());
    let (mut written, mut suspects) = (vec![Span::EMPTY; regions], vec![false; regions]);
    for (index, journal) in journals.iter().enumerate() {
        for (region, used) in journal.uses.iter().enumerate() {
            if used.untracked.overlaps(written[region]) {
                return (&journals[..index], suspects);
            }
            suspects[region] |= used.tracked.overlaps(written[region]);
            written[region].include(used.written.start, used.written.end);
        }
    }
    (journals, suspects)
}

/// Cuts the regions that the journals write into parts with about as many changed pages each.
fn stripes<'a>(journals: &[Journal], regions: &'a mut Regions) -> Vec<Stripe<'a>> {
    let changed: usize =
        journals.iter().map(|journal| journal.used_slots + journal.reductions / 16).sum();
    let count =
        (changed / MIN_STRIPE_PAGES).clamp(1, rayon::current_num_threads() * STRIPES_PER_THREAD);
    let mut samples = Vec::new();
    for journal in journals.iter().filter(|_| count > 1) {
        let wanted = (count * SAMPLES_PER_STRIPE).div_ceil(journals.len());
        let keys = journal.sorted.iter().step_by(journal.sorted.len().div_ceil(wanted).max(1));
        samples.extend(keys.map(|&(key, _)| key).filter(|key| journal.wrote(key.region())));
    }
    samples.sort_unstable();
    let mut cuts = samples.iter().step_by(samples.len().div_ceil(count).max(1)).skip(1).peekable();

    let mut stripes = Vec::new();
    for (index, region) in regions.all_mut().iter_mut().enumerate() {
        if !journals.iter().any(|journal| journal.wrote(index)) {
            continue;
        }
        let (mut start, mut rest) = (Key::new(index, 0), region.bytes_mut());
        while let Some(&cut) = cuts.next_if(|cut| cut.region() == index) {
            let bytes = rest.split_off_mut(..cut.offset() - start.offset()).expect("a page of it");
            stripes.push(Stripe { keys: std::mem::replace(&mut start, cut)..cut, bytes });
        }
        stripes.push(Stripe { keys: start..Key::new(index + 1, 0), bytes: rest });
    }
    stripes
}

fn first_stale(journals: &[Journal], keys: &Range<Key>) -> Option<usize> {
    let mut changed = FxHashMap::<Key, ByteSet>::default();
    journals.iter().position(|journal| {
        journal.pages_in(keys).any(|page| {
            if !page.is_changed() {
                return changed.get(&page.key).is_some_and(|bytes| bytes.intersects(&page.read));
            }
            let bytes = changed.entry(page.key).or_default();
            let is_stale = bytes.intersects(&page.read);
            bytes.extend(&page.written);
            bytes.extend(&page.reduced);
            is_stale
        })
    })
}

fn write(journals: &[Journal], stripe: &mut Stripe) {
    for journal in journals {
        for page in journal.pages_in(&stripe.keys) {
            let to = &mut stripe.bytes[page.key.offset() - stripe.keys.start.offset()..];
            if let Some(slot) = page.slot {
                let from = &journal.slots[slot];
                page.written
                    .each_run(0..PAGE_BYTES, |run| to[run.clone()].copy_from_slice(&from[run]));
            }
            page.reductions.iter().for_each(|reduction| reduction.apply(to));
        }
    }
}
