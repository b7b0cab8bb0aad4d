//! Transfers through reused host buffers, and their overlap with launches.
//!
//! Several threads copy into or out of one stage while the device's copy engine works on the other.

use super::{Call, Driver, Order, Region, STAGE_BYTES, STAGES, aside, stream::stream};
use rayon::prelude::*;
use std::time::Instant;
use tilewright_core::{Result, fit::Split, watch::Stage};

/// Bytes that one thread copies at a time.
const SLICE_BYTES: usize = 512 << 10;
/// Bytes that it pads at a time, in its cache.
const PADDED_BYTES: usize = 4 << 10;

/// Calls `write` on each slice of `bytes`, with its offset, on as many threads as pay.
fn in_parallel(bytes: &mut [u8], write: impl Fn(usize, &mut [u8]) + Sync) {
    if bytes.len() <= SLICE_BYTES {
        return write(0, bytes);
    }
    let slices = bytes.par_chunks_mut(SLICE_BYTES).enumerate();
    aside(|| slices.for_each(|(index, slice)| write(index * SLICE_BYTES, slice)));
}

impl<D: Driver> Call<'_, D> {
    /// Uploads `bytes` to the start of `to`. No queued launch may touch `to`.
    pub fn upload(&mut self, to: Region<'_, D::Memory>, bytes: &[u8]) -> Result<()> {
        self.upload_with(to.part(0, bytes.len() as u64), |at, out| stream(out, &bytes[at..at + out.len()]))
    }

    /// Uploads row-major `values` to the start of `to`, each row padded with zeros to `pitch`.
    pub fn upload_padded(
        &mut self,
        to: Region<'_, D::Memory>,
        values: &[f32],
        dim: usize,
        pitch: usize,
    ) -> Result<()> {
        let bytes: &[u8] = bytemuck::cast_slice(values);
        if dim == pitch {
            return self.upload(to, bytes);
        }
        let (width, pitch) = (4 * dim, 4 * pitch);
        let pad = |at: usize, mut out: &mut [u8]| {
            let (mut row, mut column) = (at / pitch, at % pitch);
            while !out.is_empty() {
                let (line, rest) = out.split_at_mut(out.len().min(pitch - column));
                let source = &bytes[row * width..][column.min(width)..width];
                let (data, padding) = line.split_at_mut(line.len().min(source.len()));
                data.copy_from_slice(&source[..data.len()]);
                padding.fill(0);
                (row, column, out) = (row + 1, 0, rest);
            }
        };
        self.upload_with(to.part(0, (values.len() / dim * pitch) as u64), |at, out| {
            let mut padded = [0; PADDED_BYTES];
            for (index, out) in out.chunks_mut(PADDED_BYTES).enumerate() {
                pad(at + index * PADDED_BYTES, &mut padded[..out.len()]);
                stream(out, &padded[..out.len()]);
            }
        })
    }

    /// Sets every word of `to`.
    pub fn fill(&mut self, to: Region<'_, D::Memory>, word: u32) -> Result<()> {
        self.upload_with(to, |_, out| out.as_chunks_mut().0.fill(word.to_ne_bytes()))
    }

    fn upload_with(
        &mut self,
        to: Region<'_, D::Memory>,
        write: impl Fn(usize, &mut [u8]) + Sync,
    ) -> Result<()> {
        let start = Instant::now();
        for piece in Split::new(to.bytes as usize, STAGE_BYTES).ranges() {
            let (stage, to) = (self.next_stage(), to.part(piece.start as u64, piece.len() as u64));
            self.busy = true;
            self.queue
                .driver
                .send(stage, to, &|bytes| in_parallel(bytes, |at, out| write(piece.start + at, out)))?;
        }
        self.report.transfer_seconds += start.elapsed().as_secs_f64();
        Ok(())
    }

    /// Fills `bytes` from the start of `from`.
    pub fn download(&mut self, from: Region<'_, D::Memory>, bytes: &mut [u8], order: Order) -> Result<()> {
        self.read(from.part(0, bytes.len() as u64), 1, order, |start, staged| {
            in_parallel(&mut bytes[start..][..staged.len()], |at, out| {
                out.copy_from_slice(&staged[at..at + out.len()])
            });
        })
    }

    /// Shows `take` each piece of `from` where it lands on the host, with its offset. A piece holds whole records
    /// of `record` bytes, which must fit a stage.
    pub fn read(
        &mut self,
        from: Region<'_, D::Memory>,
        record: usize,
        order: Order,
        mut take: impl FnMut(usize, &[u8]),
    ) -> Result<()> {
        let start = Instant::now();
        let pieces = Split::new(from.bytes as usize, STAGE_BYTES / record * record);
        let mut requested = None;
        // Each piece is requested before the one ahead of it is read.
        for piece in pieces.ranges().map(Some).chain([None]) {
            let next = piece.map(|piece| (self.next_stage(), piece));
            if let Some((stage, piece)) = &next {
                self.queue.driver.request(
                    *stage,
                    from.part(piece.start as u64, piece.len() as u64),
                    order,
                )?;
            }
            if let Some((stage, piece)) = std::mem::replace(&mut requested, next) {
                self.queue.driver.receive(stage, piece.len(), &mut |staged| take(piece.start, staged))?;
            }
        }
        match order {
            // Its time is that of the launches, which have now finished.
            Order::AfterLaunches => self.busy &= from.bytes == 0,
            Order::Alongside => self.report.transfer_seconds += start.elapsed().as_secs_f64(),
        }
        Ok(())
    }

    fn next_stage(&mut self) -> usize {
        self.queue.stage = (self.queue.stage + 1) % STAGES;
        self.queue.stage
    }
}

/// A job cut into steps. Consecutive steps must transfer through different device buffers.
pub trait Pipeline {
    /// Uploads what `step` reads.
    fn upload(&mut self, step: usize) -> Result<()>;
    /// Queues its launches.
    fn launch(&mut self, step: usize) -> Result<()>;
    /// Finishes it. If the job transfers anything, this waits for the device.
    fn settle(&mut self, step: usize) -> Result<()>;
    /// Downloads what it wrote.
    fn download(&mut self, step: usize) -> Result<()>;
}

/// Runs `steps` steps. While the device works on one, the next is uploaded and the last downloaded.
pub fn overlap(job: &mut impl Pipeline, steps: usize) -> Result<()> {
    let Some(last) = steps.checked_sub(1) else { return Ok(()) };
    let stage = Stage::begin(steps as u64);
    job.upload(0)?;
    for step in 0..steps {
        job.launch(step)?;
        if step < last {
            job.upload(step + 1)?;
        }
        if step > 0 {
            job.download(step - 1)?;
        }
        job.settle(step)?;
        stage.advance(1)?;
    }
    job.download(last)
}
