//! Tilewright's host backend: rayon's threads, and the widest SIMD that the processor has.
//!
//! ```
//! use tilewright_core::{Backend, Options, route::{Items, Rank}};
//!
//! let cpu = tilewright_cpu::Cpu::open(&Options::default());
//! let dictionary = cpu.prepare_route(&Items::new(&[7.0, 9.0, 9.0][..], 1, Rank::Dot)?)?;
//! assert_eq!(dictionary.route(&[1.0], 2)?.indices, [1, 2]);
//! # Ok::<(), tilewright_core::Error>(())
//! ```

mod compare;
mod encode;
#[doc(hidden)]
pub mod fft;
mod raster;
mod reduce;
mod route;
mod tasks;

#[doc(hidden)]
pub use compare::given::finish_long;
#[doc(hidden)]
pub use encode::Dictionary as HostEncoder;
pub use route::merge::{ShardAnswer, merge_routes};
pub use tilewright_core;

use std::{ops::Range, sync::Arc, time::Instant};
use tilewright_core::{
    Adapter, Backend, BackendKind, Buffer, Cells, Device, Options, Progress, Report, Result, Storage,
    compare::{
        AllPairs, ComparePlan, CompareShape, Compared, Comparer, Matches, PairBatch, PairedRows, Records,
        Want,
    },
    encode::{Atoms, EncodePlan, EncodeShape, Encoder},
    fft::{FftJob, FftPlan, FftShape, Transformer},
    raster::{CpuRasterPlan, RasterJob, RasterPlan, Rastered},
    reduce::{Bins, CpuReducePlan, ReducePlan, Reduced, Reduction, Stats},
    route::{CpuRoutePlan, Items, RoutePlan, RouteShape, Router},
};

/// The host as a backend. It runs on the current rayon pool, which `RAYON_NUM_THREADS` sizes.
#[derive(Clone, Debug)]
pub struct Cpu {
    adapter: Adapter,
    budget: u64,
    simd: pulp::Arch,
    /// What every report notes.
    note: Option<String>,
}

impl Cpu {
    /// Opens the host. Of the options only the memory budget applies.
    pub fn open(options: &Options) -> Self {
        let simd = pulp::Arch::new();
        let name = format!("{} threads, {}-bit SIMD", rayon::current_num_threads(), 32 * route::lanes(simd));
        let adapter = Adapter { backend: BackendKind::Cpu, name, hardware: false, profile: None };
        let note = options
            .profile
            .as_ref()
            .map(|profile| format!("the profile {} applies to GPUs only", profile.name));
        Self { adapter, budget: options.memory.unwrap_or(u64::MAX), simd, note }
    }

    /// The report of a call that has run since `start`.
    fn report(&self, start: Instant, variant: &'static str, peak_bytes: u64) -> Report {
        Report {
            seconds: start.elapsed().as_secs_f64(),
            peak_bytes,
            notes: self.note.iter().cloned().collect(),
            ..Report::new(self.adapter.clone(), variant)
        }
    }

    fn route_plan(&self, shape: &RouteShape) -> Result<CpuRoutePlan> {
        CpuRoutePlan::new(shape, rayon::current_num_threads(), self.budget)
    }
}

impl Backend for Cpu {
    fn adapter(&self) -> &Adapter {
        &self.adapter
    }

    fn device(&self) -> Option<&Device> {
        None
    }

    fn store(&self, bytes: &[u8]) -> Result<Arc<dyn Storage>> {
        Ok(Arc::new(HostWords(bytemuck::pod_collect_to_vec(bytes))))
    }

    fn plan_route(&self, shape: &RouteShape) -> Result<RoutePlan> {
        self.route_plan(shape).map(RoutePlan::Cpu)
    }

    fn prepare_route<'a>(&self, items: &Items<'a>) -> Result<Box<dyn Router + 'a>> {
        Ok(Box::new(route::Dictionary { cpu: self.clone(), items: items.clone() }))
    }

    fn plan_compare(&self, shape: &CompareShape) -> Result<ComparePlan> {
        self.compare_plan(shape).map(ComparePlan::Cpu)
    }

    fn compare_streamed(&self, batch: &PairBatch, want: Want<'_>) -> Result<Compared> {
        self.compare_batch(batch, want)
    }

    fn compare_rows(&self, rows: &PairedRows<'_>, want: Want<'_>) -> Result<Compared> {
        self.compare_in_place(rows, want)
    }

    fn prepare_compare<'a>(&self, records: &'a Records) -> Result<Box<dyn Comparer + 'a>> {
        Ok(Box::new(compare::given::Prepared { cpu: self.clone(), records }))
    }

    fn compare_all_with_progress(
        &self,
        records: &Records,
        request: &AllPairs<'_>,
        progress: Progress<'_>,
    ) -> Result<Matches> {
        compare::all::run(self, records, request, progress)
    }

    fn plan_encode(&self, shape: &EncodeShape) -> Result<EncodePlan> {
        self.encode_plan(shape).map(EncodePlan::Cpu)
    }

    fn prepare_encode(&self, atoms: &Atoms) -> Result<Box<dyn Encoder>> {
        Ok(Box::new(encode::Dictionary::new(self, atoms)))
    }

    fn plan_raster(&self, job: &RasterJob) -> Result<RasterPlan> {
        let plan =
            CpuRasterPlan::new(job, 0..job.answer_size()[0], rayon::current_num_threads(), self.budget)?;
        Ok(RasterPlan::Cpu(Box::new(plan)))
    }

    fn raster_into(
        &self,
        job: &RasterJob,
        rows: Range<usize>,
        cells: &[f32],
        answer: &mut [f32],
    ) -> Result<Rastered<()>> {
        raster::run(self, job, rows, cells, answer)
    }

    fn raster_resident(&self, job: &RasterJob, cells: &Buffer<f32>) -> Result<Rastered<Buffer<f32>>> {
        Ok(self.raster(job, HostWords::of(cells)?)?.map(HostWords::keep))
    }

    fn plan_reduce(&self, job: &Reduction, bins: Option<usize>) -> Result<ReducePlan> {
        CpuReducePlan::new(job, bins, rayon::current_num_threads(), self.budget).map(ReducePlan::Cpu)
    }

    fn stats(&self, job: &Reduction, cells: Cells<'_>) -> Result<Reduced<Stats>> {
        reduce::stats(self, job, cells)
    }

    fn histogram(&self, job: &Reduction, bins: &Bins, cells: Cells<'_>) -> Result<Reduced<u64>> {
        reduce::histogram(self, job, bins, cells)
    }

    fn plan_fft(&self, shape: &FftShape, batch: usize) -> Result<FftPlan> {
        self.fft_plan(shape, batch).map(FftPlan::Cpu)
    }

    fn prepare_fft(&self, job: &FftJob) -> Result<Box<dyn Transformer>> {
        Ok(Box::new(fft::Prepared::new(self, job)?))
    }
}

/// A buffer of the CPU backend.
struct HostWords(Vec<u32>);

impl HostWords {
    /// Takes over `values`, each of one word, with no copy.
    fn keep<T: bytemuck::Pod>(values: Vec<T>) -> Buffer<T> {
        let len = values.len();
        Buffer::from_storage(Arc::new(Self(bytemuck::cast_vec(values))), len)
    }

    fn of(buffer: &Buffer<f32>) -> Result<&[f32]> {
        buffer.storage().map(|Self(words)| bytemuck::cast_slice(words))
    }
}

impl Storage for HostWords {
    fn read(&self, bytes: &mut [u8]) -> Result<()> {
        bytes.copy_from_slice(&bytemuck::cast_slice(&self.0)[..bytes.len()]);
        Ok(())
    }
}
