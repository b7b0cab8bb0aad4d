//! Convolution, a piece of the kernel at a time. A missing cell is NaN, which spreads by itself.

use super::{
    args::RasterArgs,
    sheet::{Place, Sheet, filled},
};
use crate::cells::MISSING;
use cubecl::prelude::*;
use tilewright_core::raster::RasterKernel;

/// `table` holds the weights column by column, each padded with zeros to whole pieces.
#[cube]
pub fn convolve(
    window: &Array<i32>,
    table: &Array<f32>,
    tile: &mut Array<i32>,
    args: RasterArgs,
    #[comptime] kernel: RasterKernel,
    #[comptime] piece: [usize; 2],
) {
    let (run, tall, wide) = comptime!((kernel.cube.run, piece[0], piece[1]));
    let place = Place::of_unit(args, kernel.cube);
    let mut sheet = Sheet::new(kernel, false);
    let mut sums = filled::<f32>(0.0f32, run);
    let pitch = args.taps_down.div_ceil(tall) * tall;
    for down in range_stepped(0usize, args.taps_down, tall) {
        for across in range_stepped(0usize, args.taps_across, wide) {
            sync_cube();
            sheet.load(window, place, down, across, args);
            let (row, column) = (args.before_down - down, args.before_across - across);
            if (row < tall) & (column < wide) {
                let own = sheet.block(sheet.start(place, row, column), run, 1usize);
                #[unroll]
                for at in 0..run {
                    sums[at] = select(own[at] == MISSING, f32::reinterpret(own[at]), sums[at]);
                }
            }
            for step in 0..min(args.taps_across - across, wide) {
                let mut weights = Array::<f32>::new(tall);
                #[unroll]
                for tap in 0..tall {
                    weights[tap] = table[(across + step) * pitch + down + tap];
                }
                let cells = sheet.block(sheet.start(place, 0usize, step), comptime!(run + tall - 1), 1usize);
                #[unroll]
                for tap in 0..tall {
                    if weights[tap] != 0.0 {
                        #[unroll]
                        for at in 0..run {
                            sums[at] =
                                fma(f32::reinterpret(cells[comptime!(at + tap)]), weights[tap], sums[at]);
                        }
                    }
                }
            }
        }
    }
    let mut values = Array::<i32>::new(run);
    #[unroll]
    for at in 0..run {
        values[at] = i32::reinterpret(sums[at]);
    }
    place.write(tile, &values, 0usize, args, run);
}
