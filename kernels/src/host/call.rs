//! One call's turn on the GPU: checked launches, and the report of them.

use super::{Block, Driver, Gpu, MAILBOX, Queue, Region, Shared};
use crate::{Scalars, define::argument_block};
use std::{
    sync::{MutexGuard, PoisonError},
    time::Instant,
};
use tilewright_core::{Error, Launch, Limit, Report, Result, TracedLaunch, watch};

/// The note on each call of something that was prepared while memory was short.
pub const PREPARED_SHORT: &str =
    "other programs held memory on the device when this was prepared, so it was planned again";

/// The most launches that are queued while someone watches, since those cannot be stopped.
const WATCHED_LAUNCHES: usize = 64;

/// Exclusive use of a GPU, from the start of a call to its report.
pub struct Call<'a, D: Driver> {
    gpu: &'a Shared<D>,
    pub(super) queue: MutexGuard<'a, Queue<D>>,
    pub(super) report: Report,
    /// Whether work may still be running.
    pub(super) busy: bool,
    queued_flops: u64,
    start: Instant,
}

impl<'a, D: Driver> Call<'a, D> {
    pub fn begin(gpu: &'a Gpu<D>) -> Result<Self> {
        let (start, gpu) = (Instant::now(), &*gpu.0);
        let mut queue = gpu.queue.lock().unwrap_or_else(PoisonError::into_inner);
        queue.driver.enter()?;
        Ok(Self {
            gpu,
            queue,
            report: Report::new(gpu.adapter.clone(), ""),
            busy: false,
            queued_flops: 0,
            start,
        })
    }

    /// One block of each size. `reusable` blocks serve a later call once they are dropped.
    pub fn allocate(&mut self, sizes: &[u64], reusable: bool) -> Result<Vec<Block<D::Memory>>> {
        let largest = sizes.iter().copied().max().unwrap_or(0);
        Limit::Buffer.check("an array", largest, self.gpu.device.max_buffer_bytes)?;
        self.gpu.ledger.take(&mut self.queue.driver, sizes, reusable)
    }

    /// Runs `attempt`, which plans for the available memory and allocates. While the device has less than
    /// that to give, it is run again with less.
    pub fn fitted<T>(&mut self, mut attempt: impl FnMut(&mut Self) -> Result<T>) -> Result<T> {
        let mut shortage = None;
        loop {
            let before = self.gpu.ledger.shortened().unwrap_or(u64::MAX);
            let refusal = match attempt(self) {
                Err(Error::Refused(refusal)) => refusal,
                result => return result,
            };
            let again = match refusal.limit {
                Limit::Free => {
                    shortage = Some(refusal);
                    self.gpu.ledger.shortened().is_some_and(|now| now < before)
                }
                Limit::Memory => self.gpu.ledger.lengthen(refusal.needed.saturating_sub(refusal.available)),
                _ => false,
            };
            if !again {
                return Err(shortage.unwrap_or(refusal).into());
            }
        }
    }

    /// Whether the device has run out of memory during this call.
    pub fn is_short(&self) -> bool {
        self.gpu.ledger.shortened().is_some()
    }

    /// Queues a launch after checking it against the device's limits, which a profile may have
    /// tightened beyond what the driver would catch.
    ///
    /// # Safety
    /// With these scalars, the kernel must stay within `arrays`.
    pub unsafe fn launch<Step>(
        &mut self,
        launch: &Launch<Step>,
        arrays: &[Region<'_, D::Memory>],
        scalars: &impl Scalars,
    ) -> Result<()> {
        if watch::poll()? && (self.report.launches + 1).is_multiple_of(WATCHED_LAUNCHES) {
            self.wait()?;
        }
        let (device, Launch { kernel, grid, .. }) = (&self.gpu.device, launch);
        device.admit(kernel)?;
        let (x, y, z) = device.limits.max_cube_count;
        for (cubes, most) in [(grid.x, x), (grid.y, y), (grid.z, z)] {
            Limit::Grid.check(kernel.name(), cubes.into(), most.into())?;
        }
        for array in arrays {
            Limit::Binding.check(kernel.name(), array.bytes, device.max_array_bytes())?;
        }
        let aligned = arrays.iter().all(|array| array.offset.is_multiple_of(device.alignment));
        let arguments = argument_block(scalars, arrays.len())
            .filter(|_| aligned && arrays.len() == kernel.arrays() as usize);
        let arguments = arguments.ok_or_else(|| Error::Device {
            backend: self.gpu.adapter.backend,
            reason: format!("the arguments planned for {kernel} cannot be bound"),
        })?;

        let Queue { programs, driver, .. } = &mut *self.queue;
        let program = programs.try_get_or_insert(*kernel, || {
            let start = Instant::now();
            driver.compile(kernel).inspect(|_| self.report.compile_seconds += start.elapsed().as_secs_f64())
        })?;
        let traced = self.gpu.trace.then(|| driver.wait().map(|()| Instant::now())).transpose()?;
        self.busy = true;
        // SAFETY: the caller vouches for the bounds.
        unsafe { driver.launch(program, *grid, arrays, &arguments)? };
        self.report.launches += 1;
        if let Some(start) = traced {
            driver.wait()?;
            self.report.trace.push(TracedLaunch {
                kernel: *kernel,
                grid: *grid,
                seconds: start.elapsed().as_secs_f64(),
            });
        }
        Ok(())
    }

    /// The word through which a kernel calls for the host, if the device has one.
    pub fn alarm(&self) -> Option<Region<'a, D::Memory>> {
        self.gpu.alarm.as_deref().map(|memory| Region { memory, offset: 0, bytes: 4 })
    }

    /// Waits for the queued work, and tells whether any of it may have set the alarm.
    pub fn take_alarm(&mut self) -> Result<bool> {
        self.wait()?;
        Ok(self.queue.driver.take_alarm())
    }

    /// A place on the host for this many `bytes` of results, if the device has one that large.
    pub fn mailbox(&self, bytes: u64) -> Option<Region<'a, D::Memory>> {
        let memory = self.gpu.alarm.as_deref().filter(|_| bytes <= MAILBOX.len() as u64)?;
        Some(Region { memory, offset: MAILBOX.start as u64, bytes })
    }

    /// Waits for the queued work, and returns what it left there.
    pub fn mail(&mut self) -> Result<&[u8]> {
        self.wait()?;
        Ok(self.queue.driver.mail())
    }

    pub fn copy(&mut self, from: Region<'_, D::Memory>, to: Region<'_, D::Memory>) -> Result<()> {
        self.busy = true;
        self.queue.driver.copy(from.part(0, to.bytes), to)
    }

    pub fn clear(&mut self, region: Region<'_, D::Memory>) -> Result<()> {
        self.busy = true;
        self.queue.driver.clear(region)
    }

    /// Counts `flops` of queued work, and starts the queue once that is a good part of what one
    /// launch may do. A driver's watchdog times whole submissions.
    pub fn pace(&mut self, flops: u64) -> Result<()> {
        self.queued_flops += flops;
        if self.queued_flops >= self.gpu.device.max_launch_flops() / 8 { self.submit() } else { Ok(()) }
    }

    /// Starts the queued work.
    pub fn submit(&mut self) -> Result<()> {
        self.queued_flops = 0;
        self.queue.driver.submit()
    }

    /// Waits for the queued work, and returns its error.
    pub fn wait(&mut self) -> Result<()> {
        if std::mem::take(&mut self.busy) { self.queue.driver.wait() } else { Ok(()) }
    }

    /// The report, once the device has finished without error.
    pub fn report(&mut self, variant: &'static str, peak_bytes: u64) -> Result<Report> {
        self.wait()?;
        let replanned = |bytes| {
            format!(
                "other programs hold memory on the device, so the job was planned again within {bytes} bytes"
            )
        };
        let (notes, seconds) =
            (Vec::from_iter(self.gpu.ledger.shortened().map(replanned)), self.start.elapsed().as_secs_f64());
        Ok(Report { variant, peak_bytes, seconds, notes, ..self.report.clone() })
    }
}

impl<D: Driver> Drop for Call<'_, D> {
    /// A call that ends in an error drains the queue, so that the next call starts clean.
    fn drop(&mut self) {
        self.wait().ok();
        self.gpu.ledger.restore();
        self.queue.driver.leave();
    }
}
