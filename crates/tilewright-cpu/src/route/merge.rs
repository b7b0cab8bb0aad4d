//! Joining the answers that the shards of one dictionary gave the same rows.

use super::Pools;
use rayon::prelude::*;
use tilewright_core::{
    Error, Result,
    route::{EMPTY_INDEX, MAX_ITEMS, Rank},
};

/// Rows in a task.
const TASK_ROWS: usize = 256;

/// What one shard of a dictionary answered.
#[derive(Clone, Copy, Debug)]
pub struct ShardAnswer<'a> {
    /// The number of its first candidate in the whole dictionary. It has at least one.
    pub first: usize,
    /// `rows × top` indices, counted from that.
    pub indices: &'a [u32],
    /// Their scores.
    pub scores: &'a [f32],
}

/// The indices, scores and counts that the whole dictionary gives, from those of its `shards`.
pub fn merge_routes(
    rank: Rank,
    top: usize,
    shards: &[ShardAnswer<'_>],
) -> Result<(Vec<u32>, Vec<f32>, Vec<u32>)> {
    let slots = shards.first().map_or(0, |shard| shard.indices.len());
    let fits = |shard: &ShardAnswer<'_>| {
        let known =
            |&index: &u32| index == EMPTY_INDEX || shard.first.saturating_add(index as usize) < MAX_ITEMS;
        shard.indices.len() == slots && shard.scores.len() == slots && shard.indices.iter().all(known)
    };
    if top == 0 || !slots.is_multiple_of(top) || !shards.iter().all(fits) {
        return Err(Error::Input(format!(
            "each shard must give the same rows {top} slots, and all together hold at most {MAX_ITEMS} items"
        )));
    }
    let (mut indices, mut scores, mut counts) = (vec![0; slots], vec![0.0; slots], vec![0; slots / top]);
    let each = TASK_ROWS * top;
    let tasks = (indices.par_chunks_mut(each), scores.par_chunks_mut(each), counts.par_chunks_mut(TASK_ROWS));
    tasks.into_par_iter().enumerate().for_each(|(task, (indices, scores, counts))| {
        let mut pools = Pools::new(counts.len(), rank, top, 2 * top);
        for (row, count) in counts.iter_mut().enumerate() {
            let (from, to) = (task * each + row * top, row * top..(row + 1) * top);
            for shard in shards {
                let given = shard.indices[from..from + top].iter().zip(&shard.scores[from..]);
                // An empty first slot marks an invalid row, and its NaN makes the whole row invalid.
                for (slot, (&index, &score)) in given.enumerate() {
                    match index {
                        EMPTY_INDEX if slot == 0 => pools.push(row, 0, f32::NAN),
                        EMPTY_INDEX => break,
                        _ => pools.push(row, shard.first + index as usize, score),
                    }
                }
            }
            *count = pools.write(row, &mut indices[to.clone()], &mut scores[to]);
        }
    });
    Ok((indices, scores, counts))
}
