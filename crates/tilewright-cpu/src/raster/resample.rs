//! Resampling: the rows that a new row reads are summed, and then each cell gathers its columns.

use super::window::Source;
use tilewright_core::raster::{Method, Tile};

#[inline(always)]
pub fn tile(source: &Source<'_>, Tile([down, across]): &Tile, scratch: &mut [f32], rows: &mut [&mut [f32]]) {
    let (Some(by_row), Some(by_column)) = (source.job.taps(0), source.job.taps(1)) else { return };
    let (method, count, missing) = (by_row.method, by_column.count(), source.missing);
    let places = Vec::from_iter(
        across.outputs.clone().map(|at| (across.place(by_column.cells(at).start), by_column.centre(at))),
    );
    let (sums, table) = scratch.split_at_mut(6 * across.len + 2);
    // In f64, since a grid that shrinks far has thousands of taps.
    let sums = &mut bytemuck::pod_align_to_mut::<_, f64>(sums).1[..3 * across.len];
    let table = &mut table.as_chunks_mut::<2>().0[..places.len() * count];
    table
        .iter_mut()
        .zip(across.outputs.clone().flat_map(|at| by_column.weights(at)))
        .for_each(|(to, pair)| *to = pair);

    for (row, out) in down.outputs.clone().zip(rows) {
        let own = source.row(by_row.centre(row));
        if method == Method::Nearest {
            out.iter_mut().zip(&places).for_each(|(out, &(_, centre))| *out = missing.cleaned(own[centre]));
            continue;
        }
        sums.fill(0.0);
        let (values, rest) = sums.split_at_mut(across.len);
        let (weights, cubics) = rest.split_at_mut(across.len);
        for (old, [plain, cubic]) in by_row.cells(row).zip(by_row.weights(row)) {
            let cells = &source.row(old)[across.first..][..across.len];
            if plain != 0.0 {
                for ((value, weight), &cell) in values.iter_mut().zip(&mut *weights).zip(cells) {
                    *value += if missing.holds(cell) { 0.0 } else { f64::from(plain * cell) };
                    *weight += if missing.holds(cell) { 0.0 } else { f64::from(plain) };
                }
            }
            if method == Method::Cubic && cubic != 0.0 {
                for (sum, &cell) in cubics.iter_mut().zip(cells) {
                    *sum += f64::from(cubic * missing.cleaned(cell));
                }
            }
        }
        for ((out, &(first, centre)), taps) in out.iter_mut().zip(&places).zip(table.chunks(count)) {
            let gather = |sums: &[f64], which: usize| {
                let terms = taps.iter().zip(&sums[first..]).filter(|(pair, _)| pair[which] != 0.0);
                terms.fold(0.0, |total, (pair, sum)| total + f64::from(pair[which]) * sum)
            };
            let cubic = if method == Method::Cubic { gather(cubics, 1) } else { f64::NAN };
            *out = match () {
                _ if method != Method::Average && missing.holds(own[centre]) => f32::NAN,
                _ if cubic.is_nan() => (gather(values, 0) / gather(weights, 0)) as f32,
                _ => cubic as f32,
            };
        }
    }
}
