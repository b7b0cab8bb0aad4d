//! Atoms laid out on a GPU, and the two ways to encode against them.

use super::rounds::{Batch, Rounds};
use crate::{
    host::{Call, Driver, Gpu, Order, Pipeline, Workspace, overlap},
    route::{GpuRouter, Origin},
};
use std::ops::Range;
use tilewright_core::{
    Buffer, Limit, Location, Options, Result,
    encode::{
        Atoms, AtomsShape, BookPlan, EncodePlan, Encoded, Encoder, Fit, GpuEncodePlan, Precision, Slot, Tally,
    },
    watch::Stage,
};
use tilewright_cpu::{Cpu, HostEncoder};

pub struct GpuEncoder<D: Driver> {
    gpu: Gpu<D>,
    book: BookPlan,
    /// The shards of the atoms, and of their f64 tables.
    pub(super) shards: Workspace<Precision, D>,
    pub(super) spans: Option<GpuRouter<'static, D>>,
    /// For the retries of a device that has no f64.
    pub(super) host: HostEncoder,
}

/// One shard of the atoms, as the solver reads it.
fn shard(atoms: &Atoms, book: &BookPlan, range: Range<usize>) -> Vec<f32> {
    let mut words = vec![0.0; range.len() * book.atom_words()];
    for (atom, words) in range.zip(words.chunks_mut(book.atom_words())) {
        let (table, decoder) = words.split_at_mut(book.table_len);
        table
            .iter_mut()
            .zip(atoms.table(atom, Precision::Single))
            .for_each(|(to, &entry)| *to = entry as f32);
        for (to, row) in decoder.chunks_mut(book.pitch).zip(atoms.decoder(atom).chunks(book.shape.width)) {
            to[..row.len()].copy_from_slice(row);
        }
    }
    words
}

impl<D: Driver> GpuEncoder<D> {
    pub fn new(gpu: &Gpu<D>, atoms: &Atoms) -> Result<Self> {
        let (book, mut call) = (BookPlan::new(atoms.shape(), gpu.limits())?, Call::begin(gpu)?);
        Limit::Memory.check("the dictionary of atoms", book.bytes(), gpu.available_bytes())?;
        let slots = [Precision::Single, Precision::Double].into_iter().zip(book.allocations());
        let shards = Workspace::new(&mut call, slots)?;
        for (index, range) in book.shards.ranges().enumerate() {
            call.upload(
                shards.get(Precision::Single, index),
                bytemuck::cast_slice(&shard(atoms, &book, range.clone())),
            )?;
            if book.double.is_some() {
                let tables: Vec<_> =
                    range.flat_map(|atom| atoms.table(atom, Precision::Double)).copied().collect();
                call.upload(shards.get(Precision::Double, index), bytemuck::cast_slice(&tables))?;
            }
        }
        call.wait()?;
        drop(call);
        let spans = book
            .shape
            .spans()
            .map(|_| GpuRouter::new(gpu, Origin::Host(atoms.spans().clone())))
            .transpose()?;
        Ok(Self {
            gpu: gpu.clone(),
            book,
            shards,
            spans,
            host: HostEncoder::new(&Cpu::open(&Options::default()), atoms),
        })
    }

    /// Plans an encode, lets `walk` run it, and lets `outputs` take what it wants of the buffers.
    fn run<T>(
        &self,
        rows: usize,
        location: Location,
        walk: impl FnOnce(&mut Rounds<'_, '_, D>) -> Result<()>,
        outputs: impl FnOnce(&mut Call<'_, D>, &mut Workspace<Slot, D>) -> Result<T>,
    ) -> Result<Encoded<T>> {
        let mut call = Call::begin(&self.gpu)?;
        let (mut buffers, plan) = call.fitted(|call| {
            let budget = self.gpu.available_bytes()
                + self.shards.bytes()
                + self.spans.as_ref().map_or(0, GpuRouter::held_bytes);
            let plan = GpuEncodePlan::new(rows, &self.book, location, self.gpu.limits(), budget)?;
            if let Some(spans) = &self.spans {
                spans.make_room(plan.own_bytes() - self.shards.bytes());
            }
            Ok((Workspace::new(call, plan.allocations())?, plan))
        })?;
        if rows > 0 {
            // Lists are written by atomic exchanges, which read what was there.
            call.clear(buffers.get(Slot::Lists, 0))?;
        }
        let mut rounds = Rounds {
            call: &mut call,
            encoder: self,
            plan: &plan,
            buffers: &buffers,
            tally: Tally::default(),
            route_bytes: 0,
        };
        walk(&mut rounds)?;
        let (tally, peak_bytes) = (rounds.tally, self.shards.bytes() + buffers.bytes() + rounds.route_bytes);
        let outputs = outputs(&mut call, &mut buffers)?;
        let report = call.report(plan.shape.variant(), peak_bytes)?;
        Ok(Encoded::new(self.host.atoms(), tally, EncodePlan::Gpu(Box::new(plan)), report).holding(outputs))
    }
}

/// Host rows on their way through. A step of the pipeline is one batch.
struct Streamed<'r, 'a, 'gpu, D: Driver> {
    rounds: &'r mut Rounds<'a, 'gpu, D>,
    rows: &'r [f32],
    amplitudes: Option<&'r [f32]>,
    fits: &'r mut [Fit],
}

impl<'a, D: Driver> Streamed<'_, 'a, '_, D> {
    fn batch(&self, step: usize) -> (Range<usize>, Batch<'a, D>) {
        let Rounds { plan, buffers, .. } = *self.rounds;
        let range = plan.batches.range(step);
        let part = |slot, width: usize| buffers.get(slot, step).words(0..range.len() * width);
        let batch = Batch {
            rows: part(Slot::Rows, plan.shape.atoms.width),
            amplitudes: self.amplitudes.map(|_| part(Slot::Amplitudes, 1)),
            fits: part(Slot::Fits, Fit::WORDS),
        };
        (range, batch)
    }
}

impl<D: Driver> Pipeline for Streamed<'_, '_, '_, D> {
    fn upload(&mut self, step: usize) -> Result<()> {
        let ((range, batch), width) = (self.batch(step), self.rounds.plan.shape.atoms.width);
        if let (Some(to), Some(amplitudes)) = (batch.amplitudes, self.amplitudes) {
            self.rounds.call.upload(to, bytemuck::cast_slice(&amplitudes[range.clone()]))?;
        }
        self.rounds
            .call
            .upload(batch.rows, bytemuck::cast_slice(&self.rows[range.start * width..range.end * width]))
    }

    fn launch(&mut self, step: usize) -> Result<()> {
        self.rounds.start(&self.batch(step).1)?;
        self.rounds.call.submit()
    }

    fn settle(&mut self, step: usize) -> Result<()> {
        self.rounds.finish(&self.batch(step).1)
    }

    fn download(&mut self, step: usize) -> Result<()> {
        let (range, batch) = self.batch(step);
        self.rounds.call.download(
            batch.fits,
            bytemuck::cast_slice_mut(&mut self.fits[range]),
            Order::Alongside,
        )
    }
}

impl<D: Driver> Encoder for GpuEncoder<D> {
    fn shape(&self) -> &AtomsShape {
        &self.book.shape
    }

    fn encode_into(&self, rows: &[f32], amplitudes: Option<&[f32]>, fits: &mut [Fit]) -> Result<Encoded<()>> {
        let count = self.shape().encode_into(rows, amplitudes, fits)?.rows;
        let walk = |rounds: &mut Rounds<'_, '_, D>| {
            let steps = rounds.plan.batches.count();
            overlap(&mut Streamed { rounds, rows, amplitudes, fits }, steps)
        };
        self.run(count, Location::Host, walk, |_, _| Ok(()))
    }

    fn encode_resident(
        &self,
        rows: &Buffer<f32>,
        amplitudes: Option<&Buffer<f32>>,
    ) -> Result<Encoded<Buffer<Fit>>> {
        let shape = self.shape().encode(rows.len(), amplitudes.map(Buffer::len))?;
        let (rows, amplitudes) =
            (self.gpu.region_of(rows)?, amplitudes.map(|buffer| self.gpu.region_of(buffer)).transpose()?);
        let walk = |rounds: &mut Rounds<'_, '_, D>| {
            let stage = Stage::begin(rounds.plan.batches.count() as u64);
            rounds.plan.batches.ranges().try_for_each(|range| {
                let span = |width: usize| range.start * width..range.end * width;
                let batch = Batch {
                    rows: rows.words(span(shape.atoms.width)),
                    amplitudes: amplitudes.map(|amplitudes| amplitudes.words(span(1))),
                    fits: rounds.buffers.get(Slot::Fits, 0).words(span(Fit::WORDS)),
                };
                rounds.start(&batch)?;
                rounds.finish(&batch)?;
                stage.advance(1)
            })
        };
        self.run(shape.rows, Location::Device, walk, |call, buffers| {
            Ok(self.gpu.lend(buffers.take(Slot::Fits, call)?))
        })
    }
}
