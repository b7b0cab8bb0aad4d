//! Finds the distinct values of a column, on many threads.

use super::{
    Measure,
    value::{Parsed, parse},
};
use foldhash::fast::RandomState;
use hashbrown::{HashTable, hash_table::Entry};
use rayon::prelude::*;
use std::{
    hash::BuildHasher,
    sync::atomic::{AtomicU32, Ordering::Relaxed},
};

/// Records that are worth a thread.
const TASK_RECORDS: usize = 4096;
/// The hash of a blank, and of a value that cannot be read. No other has either.
const BLANK: u32 = 0;
const BAD: u32 = 1;

/// The code of each of `count` records, and the value of each code: the blank, then the others as
/// they first appear. Fails with the number of the first bad record, and what is wrong with it.
pub(super) fn distinct<'a>(
    measure: Measure,
    count: usize,
    text: impl Fn(usize) -> &'a str + Sync,
) -> Result<(Vec<u32>, Vec<Parsed<'a>>), (usize, String)> {
    let (state, value) = (RandomState::default(), |record: usize| parse(measure, text(record)));
    let hash = |record| match value(record) {
        Ok(Parsed::Blank) => BLANK,
        Ok(value) => (state.hash_one(value) as u32).max(BAD + 1),
        Err(_) => BAD,
    };
    let mut codes: Vec<u32> = (0..count).into_par_iter().with_min_len(TASK_RECORDS).map(hash).collect();
    if let Some(record) = codes.iter().position(|&hash| hash == BAD) {
        value(record).map_err(|problem| (record, problem))?;
    }

    // Each shard takes its share of the hashes, and finds the first record with each repeated value.
    let (hashes, shards) = (&codes, (count / TASK_RECORDS).clamp(1, rayon::current_num_threads()) as u64);
    let firsts: Vec<_> = (0..count as u32).map(AtomicU32::new).collect();
    let spread = |hash: u32| u64::from(hash).wrapping_mul(0x9E37_79B9_0000_0001);
    (0..shards).into_par_iter().for_each(|shard| {
        let mut known = HashTable::<(u32, u32)>::with_capacity((count / shards as usize).min(1 << 14));
        let ours = |&(_, &hash): &(usize, &u32)| hash != BLANK && (u64::from(hash) * shards) >> 32 == shard;
        for (record, &hash) in hashes.iter().enumerate().filter(ours) {
            let same = |&(theirs, first): &(u32, u32)| {
                theirs == hash
                    && (text(first as usize) == text(record) || value(first as usize) == value(record))
            };
            match known.entry(spread(hash), same, |&(hash, _)| spread(hash)) {
                Entry::Occupied(first) => firsts[record].store(first.get().1, Relaxed),
                Entry::Vacant(new) => drop(new.insert((hash, record as u32))),
            }
        }
    });

    let mut records = vec![None];
    for (record, first) in firsts.into_iter().map(AtomicU32::into_inner).enumerate() {
        if first as usize != record {
            codes[record] = codes[first as usize];
        } else if codes[record] != BLANK {
            codes[record] = records.len() as u32;
            records.push(Some(first));
        }
    }
    let value =
        |record: Option<u32>| record.and_then(|record| value(record as usize).ok()).unwrap_or(Parsed::Blank);
    Ok((codes, records.into_par_iter().with_min_len(TASK_RECORDS).map(value).collect()))
}
