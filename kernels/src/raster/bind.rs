//! What the host gives a tile's kernels: its table of weights, and its scalars.

use super::{args::RasterArgs, resample::PLACE_BIAS};
use crate::cells::{MISSING, scalar};
use std::{cell::Cell, rc::Rc};
use tilewright_core::{
    Missing,
    raster::{Body, Edge, Filter, Fold, GpuRasterPlan, MAX_SIDE, Operation, Span, Step, Taps, Tile},
};

/// The entries of each of a span's outputs, entry by entry.
fn entries(taps: Taps, span: &Span) -> Vec<f32> {
    let mut table = vec![0.0; span.outputs.len() * (2 + 2 * taps.count())];
    for (index, at) in span.outputs.clone().enumerate() {
        let places = [taps.cells(at).start, taps.centre(at)]
            .map(|cell| f32::from_bits(span.place(cell) as u32 + PLACE_BIAS));
        let slots = table[index..].iter_mut().step_by(span.outputs.len());
        slots
            .zip(places.into_iter().chain(taps.weights(at).flatten()))
            .for_each(|(slot, entry)| *slot = entry);
    }
    table
}

/// The same, kept from this thread's last call if it can be: a small table takes longer than its kernel.
fn recent_entries(axis: usize, taps: Taps, span: &Span) -> Rc<[f32]> {
    const MOST_WORDS: usize = 1 << 20;
    type Recent = Option<(Taps, Span, Rc<[f32]>)>;
    thread_local!(static RECENT: [Cell<Recent>; 2] = const { [Cell::new(None), Cell::new(None)] });
    RECENT.with(|recent| {
        let known = recent[axis].take().filter(|known| (known.0, &known.1) == (taps, span));
        let table = known.map_or_else(|| entries(taps, span).into(), |known| known.2);
        recent[axis].set((table.len() <= MOST_WORDS).then(|| (taps, span.clone(), table.clone())));
        table
    })
}

pub fn table(plan: &GpuRasterPlan, Tile(spans): &Tile) -> Vec<f32> {
    let (job, [rows, columns]) = (&plan.job, plan.job.window());
    match (&job.operation, plan.kernels[0].body) {
        (Operation::Filter(Filter::Convolve(stencil), _), Body::Convolve { piece }) => {
            let pitch = rows.next_multiple_of(piece[0]);
            let weight =
                |at: usize| if at % pitch < rows { stencil.over(at % pitch, at / pitch) } else { 0.0 };
            (0..pitch * columns).map(weight).collect()
        }
        (Operation::Filter(filter, _), Body::Separable { fold: Fold::Weighted, .. }) => {
            [filter.weights(0), filter.weights(1)].concat()
        }
        _ => Vec::from_iter(
            (0..2).filter_map(|axis| Some(recent_entries(axis, job.taps(axis)?, &spans[axis]))),
        )
        .concat(),
    }
}

pub fn args(plan: &GpuRasterPlan, tile: &Tile, Step { kernel, cubes }: Step) -> RasterArgs {
    let (job, Tile([down, across]), [rows, columns]) = (&plan.job, tile, tile.size());
    let (edge, [taps_down, taps_across], missing) = (job.edge(), job.window(), Missing::new(job.nodata));
    let [[period_down, sum_down], [period_across, sum_across]] =
        [down, across].map(|span| edge.folding(span.len).unwrap_or([0, 0]));
    let mut args = RasterArgs {
        rows,
        columns,
        cubes_down: cubes[0],
        cubes_across: cubes[1],
        stride: kernel.columns(taps_across),
        height: down.len,
        width: across.len,
        taps_down,
        taps_across,
        period_down,
        sum_down,
        bias_down: MAX_SIDE.next_multiple_of(period_down.max(1)),
        period_across,
        sum_across,
        bias_across: MAX_SIDE.next_multiple_of(period_across.max(1)),
        nearest: usize::from(edge == Edge::Nearest),
        constant: match edge {
            Edge::Constant(value) if !missing.holds(value) => scalar(value),
            _ => MISSING as usize,
        },
        scratch: plan.weight_words(tile.size()),
        infinity: scalar(f32::INFINITY),
        one: scalar(1.0),
        minus_one: scalar(-1.0),
        factor: missing.factor as usize,
        first: missing.first as usize,
        span: missing.span as usize,
        ..RasterArgs::default()
    };
    match &job.operation {
        Operation::Resample(..) => return args,
        Operation::Filter(filter, _) => {
            [args.before_down, args.before_across] = filter.before();
            let weights = [0, 1].map(|axis| filter.weights(axis));
            [args.column_weight, args.weight_down, args.weight_across] =
                [weights[0].iter().sum(), weights[0][0], weights[1][0]].map(scalar);
        }
        Operation::Terrain(terrain) => {
            let light = terrain.light();
            [args.before_down, args.before_across] = [1, 1];
            [args.eastward, args.northward, args.z_factor, args.level] =
                [light.eastward, light.northward, light.z_factor, light.level].map(scalar);
            [args.east, args.north, args.up] = light.toward.map(scalar);
            if let Some(polar) = terrain.spacing.polar(down.whole) {
                [args.polar_first, args.polar_last, args.polar_step] =
                    polar.map(|angle| scalar(angle as f32));
                [args.rows_before, args.rows_after] =
                    [down.outputs.start, down.whole - 1 - down.outputs.start];
            }
        }
    }
    [args.top, args.left] = [down, across].map(|span| span.place(span.outputs.start));
    args
}
