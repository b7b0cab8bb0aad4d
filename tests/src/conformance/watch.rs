//! A driver that stands between a GPU's host code and its real driver.
//!
//! It enforces the limits a second time, fills fresh memory with garbage, surrounds it with guard bytes,
//! counts what is held, and fails on request. Several share one real driver, so kernels compile once.

use std::{
    collections::{HashMap, hash_map::Entry},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};
use tilewright::{BackendKind, Device, Error, Kernel, Result, fit::Grid};
use tilewright_kernels::{Driver, Order, Region};

/// The bytes on each side of an allocation; a multiple of any device's alignment.
const GUARD: u64 = 512;
/// A NaN as f32 and in either half as f16, and far past any array as an index.
const GARBAGE: u32 = 0xFFDE_FEED;
const GARBAGE_BYTES: u64 = 4 << 20;

/// Locks, whether or not a case has panicked.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What goes wrong at a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// That step fails.
    Once,
    /// It and every later one fail, as on a device that is lost.
    Lost,
    /// The next launch writes far outside its arrays. A real CUDA context is lost by it.
    Wild,
}

/// The most of each limit that was used.
#[derive(Clone, Copy, Debug, Default)]
#[allow(missing_docs)]
pub struct Used {
    pub units: u64,
    pub shared: u64,
    pub side: u64,
    pub arrays: u64,
    pub binding: u64,
    pub buffer: u64,
    pub memory: u64,
}

/// What a test sees of one engine's driver, and what it asks of it.
#[derive(Debug, Default)]
pub struct Watch {
    /// Allocations, transfers, compilations, launches and waits so far.
    pub steps: usize,
    /// The step that goes wrong.
    pub fault: Option<(usize, Fault)>,
    /// The memory that the device has for this engine, if another program holds the rest.
    pub capacity: Option<u64>,
    /// The memory that is allocated.
    pub live: u64,
    /// The limits, as far as they were used.
    pub used: Used,
    /// The most that the runtime has reserved. It is asked after each allocation once this is set.
    pub reserved: Option<u64>,
}

/// A real driver, with what its watchers share.
pub struct Real<D: Driver> {
    pub driver: D,
    /// Whether transfers and launches share one queue, which keeps them in order with no waiting.
    pub one_queue: bool,
    programs: HashMap<Kernel, D::Program>,
    /// Garbage to copy from, and room to gather guards in; or nothing, if memory is left bare.
    aids: Option<[D::Memory; 2]>,
    /// The allocations that were bound since their guards were last read, with their sizes and kernels.
    bound: Vec<(Arc<D::Memory>, u64, Kernel)>,
    /// The guards that were overwritten, and the limits that were passed.
    pub breaches: Vec<String>,
}

fn region<M>(memory: &M, offset: u64, bytes: u64) -> Region<'_, M> {
    Region { memory, offset, bytes }
}

impl<D: Driver> Real<D> {
    pub fn new(mut driver: D, one_queue: bool, bare: bool) -> Result<Self> {
        driver.enter()?;
        let mut aid = || driver.allocate(GARBAGE_BYTES)?.ok_or(Error::Input("the device is full".into()));
        let aids = if bare { None } else { Some([aid()?, aid()?]) };
        if let Some([garbage, _]) = &aids {
            let fill = |bytes: &mut [u8]| bytes.as_chunks_mut().0.fill(GARBAGE.to_ne_bytes());
            driver.send(0, region(garbage, 0, GARBAGE_BYTES), &fill)?;
        }
        Ok(Self {
            driver,
            one_queue,
            programs: HashMap::new(),
            aids,
            bound: Vec::new(),
            breaches: Vec::new(),
        })
    }

    pub fn guard(&self) -> u64 {
        if self.aids.is_some() { GUARD } else { 0 }
    }

    /// Fills an allocation of `bytes`, and its guards, with garbage.
    fn spoil(&mut self, memory: &D::Memory, bytes: u64) -> Result<()> {
        let (Some([garbage, _]), end) = (&self.aids, bytes + 2 * GUARD) else { return Ok(()) };
        for at in (0..end).step_by(GARBAGE_BYTES as usize) {
            let len = GARBAGE_BYTES.min(end - at);
            self.driver.copy(region(garbage, 0, len), region(memory, at, len))?;
        }
        if self.one_queue { Ok(()) } else { self.driver.wait() }
    }

    /// Reads the guards of all that was bound.
    pub fn audit(&mut self) -> Result<()> {
        let bound = std::mem::take(&mut self.bound);
        let Some([_, gathered]) = self.aids.as_ref().filter(|_| !bound.is_empty()) else { return Ok(()) };
        self.driver.enter()?;
        let guards = bound
            .iter()
            .flat_map(|(memory, bytes, _)| [0, GUARD + bytes].map(|at| region(&**memory, at, GUARD)));
        guards
            .zip(0..)
            .try_for_each(|(guard, index)| self.driver.copy(guard, region(gathered, index * GUARD, GUARD)))?;
        let len = 2 * GUARD * bound.len() as u64;
        self.driver.request(0, region(gathered, 0, len), Order::AfterLaunches)?;
        self.driver.receive(0, len as usize, &mut |all| {
            for (guards, (_, bytes, kernel)) in all.chunks(2 * GUARD as usize).zip(&bound) {
                if guards.as_chunks().0.iter().any(|&word| word != GARBAGE.to_ne_bytes()) {
                    self.breaches
                        .push(format!("a guard of {bytes} bytes, first bound to {kernel}, was overwritten"));
                }
            }
        })
    }
}

/// An allocation between its guards.
pub struct Guarded<M> {
    memory: Arc<M>,
    guard: u64,
    bytes: u64,
    watch: Arc<Mutex<Watch>>,
}

impl<M> Drop for Guarded<M> {
    fn drop(&mut self) {
        lock(&self.watch).live -= self.bytes;
    }
}

fn inner<'a, M>(of: Region<'a, Guarded<M>>) -> Region<'a, M> {
    region(&*of.memory.memory, of.memory.guard + of.offset, of.bytes)
}

pub struct Watched<D: Driver> {
    pub real: Arc<Mutex<Real<D>>>,
    pub watch: Arc<Mutex<Watch>>,
    pub backend: BackendKind,
    pub device: Device,
    pub budget: u64,
    /// Whether waits are real. Tracing waits for each launch, which is slow where many share a GPU.
    pub waits: bool,
    pub mail: Vec<u8>,
}

impl<D: Driver> Watched<D> {
    /// Counts a step, and fails it if its turn has come.
    fn step(&self) -> Result<MutexGuard<'_, Real<D>>> {
        let (mut watch, backend, reason) =
            (lock(&self.watch), self.backend, String::from("an injected fault"));
        watch.steps += 1;
        match watch.fault {
            Some((at, Fault::Once)) if at + 1 == watch.steps => Err(Error::Device { backend, reason }),
            Some((at, Fault::Lost)) if at < watch.steps => Err(Error::Lost { backend, reason }),
            _ => Ok(()),
        }?;
        drop(watch);
        Ok(lock(&self.real))
    }

    /// Records that `amount` of a limit is used, and whether that is past the `most`.
    fn using(&self, name: &str, amount: u64, most: u64, record: fn(&mut Used) -> &mut u64) {
        let mut watch = lock(&self.watch);
        *record(&mut watch.used) = amount.max(*record(&mut watch.used));
        drop(watch);
        if amount > most {
            lock(&self.real).breaches.push(format!("{amount} {name} were used, and the limit is {most}"));
        }
    }
}

impl<D: Driver> Driver for Watched<D> {
    type Memory = Guarded<D::Memory>;
    type Program = Kernel;

    fn enter(&mut self) -> Result<()> {
        let mut real = lock(&self.real);
        real.driver.enter().and_then(|()| real.audit())
    }

    fn allocate(&mut self, bytes: u64) -> Result<Option<Self::Memory>> {
        let (live, capacity, asks) = {
            let watch = lock(&self.watch);
            (watch.live + bytes, watch.capacity, watch.reserved.is_some())
        };
        let mut real = self.step()?;
        let guard = real.guard();
        let room = capacity.is_none_or(|capacity| live <= capacity);
        let Some(memory) = room.then(|| real.driver.allocate(bytes + 2 * guard)).transpose()?.flatten()
        else {
            return Ok(None);
        };
        real.spoil(&memory, bytes)?;
        let reserved = asks.then(|| real.driver.reserved_bytes()).flatten();
        drop(real);
        // An empty array takes one word.
        self.using("bytes in a buffer", bytes, self.device.max_buffer_bytes.max(4), |used| &mut used.buffer);
        self.using("bytes of memory", live, self.budget.saturating_add(64), |used| &mut used.memory);
        let mut watch = lock(&self.watch);
        (watch.live, watch.reserved) = (watch.live + bytes, watch.reserved.max(reserved));
        Ok(Some(Guarded { memory: Arc::new(memory), guard, bytes, watch: self.watch.clone() }))
    }

    fn reuse(&mut self, memory: &Self::Memory) -> Result<()> {
        let mut real = lock(&self.real);
        real.audit().and_then(|()| real.spoil(&memory.memory, memory.bytes))
    }

    fn reserved_bytes(&mut self) -> Option<u64> {
        lock(&self.real).driver.reserved_bytes()
    }

    fn alarm(&self) -> Option<Arc<Self::Memory>> {
        let alarm = lock(&self.real).driver.alarm()?;
        Some(Arc::new(Guarded { memory: alarm, guard: 0, bytes: 0, watch: self.watch.clone() }))
    }

    fn take_alarm(&mut self) -> bool {
        lock(&self.real).driver.take_alarm()
    }

    fn mail(&mut self) -> &[u8] {
        lock(&self.real).driver.mail().clone_into(&mut self.mail);
        &self.mail
    }

    fn compile(&mut self, kernel: &Kernel) -> Result<Kernel> {
        let Real { driver, programs, .. } = &mut *self.step()?;
        if let Entry::Vacant(new) = programs.entry(*kernel) {
            new.insert(driver.compile(kernel)?);
        }
        Ok(*kernel)
    }

    unsafe fn launch(
        &mut self,
        kernel: &Kernel,
        grid: Grid,
        arrays: &[Region<'_, Self::Memory>],
        arguments: &[u32],
    ) -> Result<()> {
        let (device, limits) = (&self.device, self.device.limits);
        self.using("units", kernel.units().into(), limits.max_units_1d().into(), |used| &mut used.units);
        self.using(
            "bytes of shared memory",
            kernel.shared_bytes() as u64,
            limits.max_shared_bytes as u64,
            |used| &mut used.shared,
        );
        self.using("arrays", arrays.len() as u64, device.max_arrays.into(), |used| &mut used.arrays);
        let (x, y, z) = limits.max_cube_count;
        for (cubes, most) in [(grid.x, x), (grid.y, y), (grid.z, z)] {
            self.using("cubes on a side", cubes.into(), most.into(), |used| &mut used.side);
        }
        arrays.iter().for_each(|array| {
            self.using("bytes in a binding", array.bytes, limits.max_binding_bytes, |used| &mut used.binding)
        });
        let wild = matches!(lock(&self.watch).fault, Some((_, Fault::Wild)));
        let Real { driver, programs, bound, .. } = &mut *self.step()?;
        let mut bind = |&array: &Region<'_, Self::Memory>| {
            let Guarded { memory, guard, bytes, .. } = array.memory;
            if *guard > 0 && bound.iter().all(|(known, ..)| !Arc::ptr_eq(known, memory)) {
                bound.push((memory.clone(), *bytes, *kernel));
            }
            // Vulkan may drop a write past a binding, so one that ends its allocation takes in the guard.
            let widened =
                array.offset + array.bytes == *bytes && array.bytes + guard <= limits.max_binding_bytes;
            if widened { *guard } else { 0 }
        };
        let arrays = Vec::from_iter(arrays.iter().map(|array| {
            let Region { memory, offset, bytes } = inner(*array);
            region(memory, offset + (u64::from(wild) << 44), bytes + bind(array))
        }));
        // SAFETY: the caller vouches for the bounds. A wild launch is asked for on CUDA alone, whose
        // memory unit stops it.
        unsafe { driver.launch(&programs[kernel], grid, &arrays, arguments) }
    }

    fn copy(&mut self, from: Region<'_, Self::Memory>, to: Region<'_, Self::Memory>) -> Result<()> {
        self.step()?.driver.copy(inner(from), inner(to))
    }

    fn clear(&mut self, region: Region<'_, Self::Memory>) -> Result<()> {
        self.step()?.driver.clear(inner(region))
    }

    fn send(&mut self, stage: usize, to: Region<'_, Self::Memory>, fill: &dyn Fn(&mut [u8])) -> Result<()> {
        self.step()?.driver.send(stage, inner(to), fill)
    }

    fn request(&mut self, stage: usize, from: Region<'_, Self::Memory>, order: Order) -> Result<()> {
        self.step()?.driver.request(stage, inner(from), order)
    }

    fn receive(&mut self, stage: usize, bytes: usize, drain: &mut dyn FnMut(&[u8])) -> Result<()> {
        self.step()?.driver.receive(stage, bytes, drain)
    }

    fn submit(&mut self) -> Result<()> {
        self.step()?.driver.submit()
    }

    /// As on a real device, the error of a wait comes once the work has ended.
    fn wait(&mut self) -> Result<()> {
        if self.waits {
            lock(&self.real).driver.wait()?;
        }
        self.step().map(drop)
    }
}
