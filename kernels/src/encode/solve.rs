//! Fits each pair of a row and a candidate, a unit for each, in one pass over the row.
//!
//! With one atom, a few units read their rows together and then exchange the sums. A row too large
//! or too small to square is read again by its own unit, shifted.

use super::{
    args::{PieceArgs, row_at},
    program::{Entries, run_solver},
    project::{distance, exchange, partial_sums},
    rows::{NOT_FINITE, Packing, scale_of, shift_of},
};
use crate::{grid::unit_number, route::score::Four};
use cubecl::prelude::*;
use std::mem::offset_of;
use tilewright_core::encode::{Fit, Input, Output, SolveKernel, Status};

pub const DISTANCE: usize = offset_of!(Fit, distance) / 4;
pub const FLOOR: usize = offset_of!(Fit, floor) / 4;
pub const CEILING: usize = offset_of!(Fit, ceiling) / 4;
pub const ATOM: usize = offset_of!(Fit, atom) / 4;
pub const STATE: usize = offset_of!(Fit, state) / 4;
/// The words that only a certificate gives.
const CERTIFIED: [usize; 3] = [offset_of!(Fit, radius) / 4, offset_of!(Fit, eta) / 4, offset_of!(Fit, h) / 4];
const UNCERTIFIED: u32 = Status::Uncertified as u32;

fn invalid_word(at: usize) -> u32 {
    bytemuck::cast::<_, [u32; Fit::WORDS]>(Fit::INVALID)[at]
}

/// The sums of the row at `place`, which the lanes read together with those beside it.
#[cube]
fn shared_sums<F: Float, P: Packing>(
    decoder: &Slice<Four>,
    rows: &Array<P>,
    work: &Slice<u32>,
    place: usize,
    args: PieceArgs,
    #[comptime] kernel: SolveKernel,
) -> Array<F> {
    let (basis, lanes) = comptime!((kernel.family.basis_len(), kernel.lanes));
    let lane = UNIT_POS as usize % lanes;
    let mut numbers = Array::<usize>::new(lanes);
    #[unroll]
    for other in 0..lanes {
        numbers[other] = row_at(work, (place - lane + other).min(args.rows - 1), args);
    }
    if comptime!(lanes == 1) {
        partial_sums::<F, P>(decoder, rows, &numbers, lane, F::new(1.0_f32), args, basis, lanes)
    } else {
        let mut shared = SharedMemory::<F>::new(comptime!(kernel.shared_words()));
        let mut sums = Array::<F>::new(comptime!(basis + 2));
        #[unroll]
        for pass in 0..comptime!(basis.div_ceil(kernel.pass_rows())) {
            let first = comptime!(pass * kernel.pass_rows());
            let count = comptime!(kernel.pass_rows().min(basis - first));
            let part = decoder.slice(first * args.pitch_fours, basis * args.pitch_fours);
            let partial =
                partial_sums::<F, P>(&part, rows, &numbers, lane, F::new(1.0_f32), args, count, lanes);
            let whole = exchange::<F>(&partial, &mut shared, count, kernel);
            // The next pass writes over the last two, until they fall into their own places.
            #[unroll]
            for sum in 0..comptime!(count + 2) {
                sums[comptime!(first + sum)] = whole[sum];
            }
        }
        sums
    }
}

/// `tables` are the atoms themselves in f32, and an array of their own in f64.
#[cube]
pub fn solve<F: Float, P: Packing>(
    atoms: &Array<Four>,
    rows: &Array<P>,
    work: &mut Array<u32>,
    tables: &Array<Entries<F>>,
    args: PieceArgs,
    #[comptime] kernel: SolveKernel,
) {
    let (pair, basis) = (unit_number(), comptime!(kernel.family.basis_len()));
    let place = pair / args.candidates;
    let slots = place.min(args.rows - 1) * (args.candidates + 1);
    let mut atom = pair - place * args.candidates;
    let mut rival = f32::new(-1.0_f32);
    if args.routed != 0 {
        atom = work[args.atoms_at + slots + atom] as usize;
        rival = f32::reinterpret(work[args.scores_at + slots + args.candidates]);
    }
    let ours = (place < args.rows) & (atom >= args.first_atom) & (atom < args.end_atom);
    // Lanes share one atom, and all of them help to read.
    let index = if comptime!(kernel.lanes > 1) {
        0usize.runtime()
    } else {
        if !ours {
            terminate!();
        }
        atom - args.first_atom
    };
    let decoder = atoms.slice(index * args.atom_fours + args.table_fours, (index + 1) * args.atom_fours);
    let mut sums = shared_sums::<F, P>(&decoder, rows, &work.to_slice(), place, args, kernel);
    if !ours {
        terminate!();
    }

    let (row, at) = (row_at(&work.to_slice(), place, args), args.fits_at + pair);
    let mut amplitude = comptime!(1f32.to_bits()).runtime();
    if args.amplitudes_at != 0 {
        amplitude = work[args.amplitudes_at + row];
    }
    let exponent = u32::cast_from(sums[comptime!(basis + 1)]);
    if (exponent == NOT_FINITE) | ((amplitude >> 23) & 255 == NOT_FINITE) | (amplitude << 1 == 0) {
        #[unroll]
        for word in 0..Fit::WORDS {
            work[at + word * args.column] = comptime!(invalid_word(word));
        }
        terminate!();
    }
    let shift = shift_of(exponent);
    let scale = F::cast_from(scale_of(shift));
    if shift != 0 {
        let mut number = Array::<usize>::new(1usize);
        number[0] = row;
        let shifted = partial_sums::<F, P>(&decoder, rows, &number, 0usize, scale, args, basis, 1usize);
        #[unroll]
        for sum in 0..comptime!(basis + 1) {
            sums[sum] = shifted[sum];
        }
    }

    let mut inputs = Array::<F>::new(comptime!(Input::Dots as usize + basis));
    inputs[comptime!(Input::Squares as usize)] = sums[basis];
    inputs[comptime!(Input::Shift as usize)] = F::cast_from(shift);
    inputs[comptime!(Input::Amplitude as usize)] = F::cast_from(f32::reinterpret(amplitude));
    inputs[comptime!(Input::Rival as usize)] = F::cast_from(rival);
    #[unroll]
    for sum in 0..basis {
        inputs[comptime!(Input::Dots as usize + sum)] = sums[sum];
    }
    let table = tables.slice(index * args.table_stride, (index + 1) * args.table_stride);
    let mut outputs = run_solver::<F>(&inputs, &table, kernel);
    if outputs[comptime!(Output::Unit as usize)] != F::new(0.0_f32) {
        outputs[DISTANCE] = distance::<F, P>(&decoder, rows, row, scale, &outputs, args, basis);
    }

    let state = u32::cast_from(outputs[comptime!(Output::State as usize)]);
    #[unroll]
    for word in 0..Fit::FLOATS {
        let mut bits = u32::reinterpret(f32::cast_from(outputs[word]));
        if comptime!(CERTIFIED.contains(&word)) {
            bits = select(state & Fit::STATUS == UNCERTIFIED, comptime!(invalid_word(word)), bits);
        }
        work[at + word * args.column] = bits;
    }
    work[at + ATOM * args.column] = atom as u32;
    work[at + STATE * args.column] = state;
}
