//! Approximate scores on tensor cores, of which only each group's best three are kept.
//!
//! A cube takes tiles of rows by groups until none are left. In each step it scores the rows
//! against the next few positions of those groups. The items are ordered so that all the scores
//! in one unit's registers belong to one group, and ranking them needs no other unit.

use super::{
    Eight,
    margin::quantum_for,
    podium::Podium,
    stages::{Stages, line_of, origin},
};
use cubecl::{
    intrinsic,
    ir::{ManagedVariable, MatrixIdent, Variable},
    prelude::*,
};
use half::f16;
use tilewright_core::route::{FilterKernel, FilterTile, Precision};
use tilewright_kernels::route::args::FilterArgs;

/// A register of an operand fragment.
type HalfPair = Vector<f16, Const<2>>;
type FourBytes = Vector<i8, Const<4>>;
/// A 16×8 fragment of sums, as one unit holds it: two positions of two rows.
type Sums = Array<Vector<f32, Const<2>>>;

#[cube]
pub fn filter(
    rows: &Array<Eight>,
    margins: &Array<f32>,
    items: &Array<Eight>,
    offsets: &Array<f32>,
    keys: &mut Array<f32>,
    args: FilterArgs,
    #[comptime] kernel: FilterKernel,
) {
    let tile = comptime!(kernel.tile);
    let (unit_rows, positions) = (comptime!(2 * tile.row_fragments), comptime!(tile.positions()));
    let (lane, plane) = (UNIT_POS as usize % 32, UNIT_POS as usize / 32);
    let plane_row = plane / tile.planes_across * comptime!(16 * tile.row_fragments);
    let plane_group = plane % tile.planes_across * 4;
    let mut stages = Stages::start(rows, items, &args, kernel);

    for index in range_stepped(CUBE_POS, args.tiles, args.cubes) {
        let (first_row, first_group) = origin(index, &args, kernel);
        let top = first_row + plane_row + lane / 4;
        let mut podium = Podium::of_group(first_group + plane_group + lane % 4, &args, kernel);
        for step in 0..args.steps {
            let mut item_offsets = Array::<f32>::new(positions);
            if comptime!(kernel.offsets) {
                #[unroll]
                for position in 0..positions {
                    let line = line_of(step * positions + position, first_group, &args, kernel);
                    item_offsets[position] = offsets[line + plane_group + lane % 4];
                }
            }
            let mut sums = zeros(tile);
            // Tested at the end, or the compiler zeroes the sums once more for the case of no chunks.
            let mut chunks_left = args.chunks;
            loop {
                let stage = stages.next(rows, items, &args);
                multiply(&stages.shared, stage, plane_row, plane_group, &mut sums, kernel);
                chunks_left -= 1;
                if chunks_left == 0 {
                    break;
                }
            }

            if comptime!(kernel.precision == Precision::Byte) {
                join_digits(&mut sums, quantum_for(args.largest as u32), tile);
            }
            let mut scores = Array::<f32>::new(unit_rows * positions);
            #[unroll]
            for row in 0..unit_rows {
                let scale = margins[2 * (top + 8 * row)];
                #[unroll]
                for position in 0..positions {
                    let sum = sums.index(comptime!(row / 2 * tile.item_fragments + position / 2))[row % 2]
                        [position % 2];
                    scores[row * positions + position] =
                        if comptime!(kernel.offsets) { fma(scale, item_offsets[position], sum) } else { sum };
                }
            }
            podium.take(&mut scores, step, &args);
        }
        podium.write(keys, top, &args);
    }
}

#[cube]
fn zeros(#[comptime] tile: FilterTile) -> Sequence<Sums> {
    let mut sums = Sequence::<Sums>::new();
    #[unroll]
    for _ in 0..comptime!(tile.row_fragments * tile.item_fragments) {
        let mut fragment = Sums::new(2usize);
        fragment[0] = Vector::new(0.0f32);
        fragment[1] = Vector::new(0.0f32);
        sums.push(fragment);
    }
    sums
}

/// Adds one stage's products to a plane's sums.
#[cube]
fn multiply(
    shared: &SharedMemory<Eight>,
    stage: usize,
    plane_row: usize,
    plane_group: usize,
    sums: &mut Sequence<Sums>,
    #[comptime] kernel: FilterKernel,
) {
    let tile = comptime!(kernel.tile);
    let mma = cmma::MmaDefinition::<f16, f16, f32>::new(16usize, 8usize, 16usize);
    let lane = UNIT_POS as usize % 32;
    // Each unit names one 16-byte line of the four 8×8 matrices that a load brings in. Columns
    // 2q and 2q + 1 of an item fragment, which land in unit q, are two positions of group q.
    let row_line = stage + 8 * (plane_row + lane % 16);
    let group = plane_group + lane % 8 / 2;
    let item_line = stage
        + comptime!(8 * tile.rows())
        + (lane / 16 * 2 + lane % 2) * comptime!(tile.position_stride())
        + 8 * group;
    #[unroll]
    for depth in 0..4usize {
        let mut rows = Sequence::<Array<HalfPair>>::new();
        #[unroll]
        for i in 0..tile.row_fragments {
            let at = row_line + ((2 * depth + lane / 16) ^ (lane % 8)) + i * 128;
            rows.push(mma.load_matrix::<Eight, Const<2>>(
                &shared.slice(at, at + 1),
                MatrixIdent::A,
                4usize,
                false,
            ));
        }
        #[unroll]
        for pair in 0..comptime!(tile.item_fragments / 2) {
            let at = item_line
                + ((2 * depth + lane / 8 % 2) ^ (group % 8))
                + comptime!(4 * pair * tile.position_stride());
            let both =
                mma.load_matrix::<Eight, Const<2>>(&shared.slice(at, at + 1), MatrixIdent::B, 4usize, false);
            #[unroll]
            for side in 0..2usize {
                let mut items = Array::<HalfPair>::new(2usize);
                items[0] = both[2 * side];
                items[1] = both[2 * side + 1];
                #[unroll]
                for i in 0..tile.row_fragments {
                    let sums = sums.index_mut(comptime!(i * tile.item_fragments + 2 * pair + side));
                    if comptime!(kernel.precision == Precision::Byte) {
                        multiply_bytes(rows.index(i), &items, sums);
                    } else {
                        mma.execute_inplace(rows.index(i), &items, sums);
                    }
                }
            }
        }
    }
}

/// Fragments of bytes are laid out like those of f16, so the same registers serve. The sums then
/// hold the bits of integers.
#[cube]
fn multiply_bytes(rows: &Array<HalfPair>, items: &Array<HalfPair>, sums: &mut Sums) {
    let mut whole = Array::<Vector<i32, Const<2>>>::new(2usize);
    #[unroll]
    for i in 0..2usize {
        whole[i] = Vector::reinterpret(sums[i]);
    }
    let mma = cmma::MmaDefinition::<i8, i8, i32>::new(16usize, 8usize, 32usize);
    mma.execute_inplace(&as_bytes(rows), &as_bytes(items), &mut whole);
    #[unroll]
    for i in 0..2usize {
        sums[i] = Vector::reinterpret(whole[i]);
    }
}

/// The same registers under another type. CubeCL loads fragments of bytes on the newest cards
/// only, and a copy that reinterprets them would take each one apart.
#[cube]
#[allow(unused_variables, reason = "the intrinsic uses it when the kernel is expanded")]
fn as_bytes(fragment: &Array<HalfPair>) -> Array<FourBytes> {
    intrinsic!(|scope| {
        ManagedVariable::Plain(Variable::new(fragment.expand.kind, FourBytes::as_type(scope))).into()
    })
}

/// A row in bytes is two digits, eight lines apart, so a unit holds the sums of both. This leaves
/// the row's score in place of the first.
#[cube]
fn join_digits(sums: &mut Sequence<Sums>, quantum: f32, #[comptime] tile: FilterTile) {
    #[unroll]
    for fragment in 0..tile.item_fragments {
        let sums = sums.index_mut(fragment);
        let high = Vector::<f32, Const<2>>::cast_from(Vector::<i32, Const<2>>::reinterpret(sums[0]));
        let low = Vector::<f32, Const<2>>::cast_from(Vector::<i32, Const<2>>::reinterpret(sums[1]));
        sums[0] = fma(high, Vector::new(256.0f32), low) * Vector::new(quantum);
    }
}
