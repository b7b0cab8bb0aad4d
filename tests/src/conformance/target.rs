//! A backend under a profile, and the same one again with less.

use super::watch::{Real, Watch, Watched, lock};
use anyhow::ensure;
use std::{
    any::Any,
    cell::OnceCell,
    sync::{Arc, Mutex},
};
use tilewright::{Adapter, Backend, BackendKind, Device, Engine, Options, Result};
use tilewright_kernels::{Connection, Driver};

/// An engine's watch.
pub type Watcher = Arc<Mutex<Watch>>;

/// One real driver, whichever its type.
pub trait Rig: Send + Sync {
    /// Another engine on it. It claims to be `adapter`, if that is given.
    fn open(&self, options: &Options, adapter: Option<Adapter>) -> (Arc<dyn Backend>, Watcher);

    /// The guards overwritten and the limits passed since the last time.
    fn breaches(&self) -> Result<Vec<String>>;

    /// What the runtime has reserved.
    fn reserved_bytes(&self) -> Option<u64>;

    /// Takes all the device's memory but about `spared` bytes, until the answer is dropped.
    fn hog(&self, spared: u64) -> Result<Box<dyn Any>>;
}

impl<D: Driver> Rig for Connection<Arc<Mutex<Real<D>>>> {
    fn open(&self, options: &Options, adapter: Option<Adapter>) -> (Arc<dyn Backend>, Watcher) {
        let device =
            options.profile.as_ref().map_or(self.device.clone(), |profile| self.device.under(profile));
        let (watch, adapter) = (Watcher::default(), adapter.unwrap_or(self.adapter.clone()));
        let real = lock(&self.driver);
        let waits = !(options.trace && real.one_queue && real.guard() > 0);
        drop(real);
        let driver = Watched {
            real: self.driver.clone(),
            watch: watch.clone(),
            backend: adapter.backend,
            budget: device.budget(options.memory),
            device: device.clone(),
            waits,
            mail: Vec::new(),
        };
        let connection = Connection {
            driver,
            version: self.version.clone(),
            adapter,
            device,
            free_bytes: self.free_bytes,
        };
        (Arc::new(connection.open(options)), watch)
    }

    fn breaches(&self) -> Result<Vec<String>> {
        let mut real = lock(&self.driver);
        real.audit().map(|()| std::mem::take(&mut real.breaches))
    }

    fn reserved_bytes(&self) -> Option<u64> {
        lock(&self.driver).driver.reserved_bytes()
    }

    fn hog(&self, spared: u64) -> Result<Box<dyn Any>> {
        let driver = &mut lock(&self.driver).driver;
        let (spare, mut held, mut left) =
            (driver.allocate(spared)?, Vec::new(), self.device.memory_bytes.unwrap_or(0));
        for bytes in [1 << 30, 64 << 20, 8 << 20] {
            while let Some(memory) = (left >= bytes).then(|| driver.allocate(bytes)).transpose()?.flatten() {
                held.push(memory);
                left -= bytes;
            }
        }
        drop(spare);
        Ok(Box::new(held))
    }
}

fn rig<D: Driver>(
    Connection { driver, version, adapter, device, free_bytes }: Connection<D>,
    bare: bool,
) -> Result<Arc<dyn Rig>> {
    let driver = Arc::new(Mutex::new(Real::new(driver, adapter.backend == BackendKind::Wgpu, bare)?));
    Ok(Arc::new(Connection { driver, version, adapter, device, free_bytes }))
}

/// A backend under a profile. A GPU's engines trace their launches, and are [watched](super::Watch).
pub struct Target {
    /// The backend.
    pub engine: Engine,
    /// The driver of a GPU.
    pub rig: Option<Arc<dyn Rig>>,
    plain: OnceCell<Result<Engine>>,
    cramped: OnceCell<Result<Engine>>,
}

impl Target {
    /// Opens a backend. `bare` leaves out the guards and the garbage, which would hide faults from a sanitizer.
    pub fn open(kind: BackendKind, profile: Option<Device>, bare: bool) -> Result<Self> {
        let (options, traced) =
            (Options { profile, ..Options::default() }, Options { trace: true, ..Options::default() });
        let rig = match kind {
            BackendKind::Cuda => Some(rig(tilewright_cuda::connect(0, &options)?, bare)?),
            BackendKind::Wgpu => Some(rig(tilewright_wgpu::connect(0, &options)?, bare)?),
            BackendKind::Cpu => None,
        };
        let engine = rig
            .as_ref()
            .map_or_else(|| Engine::open(kind, &traced), |rig| Ok(rig.open(&traced, None).0.into()))?;
        Ok(Self { engine, rig, plain: OnceCell::new(), cramped: OnceCell::new() })
    }

    /// The same backend, opened again with a memory budget or with its limits tightened further.
    pub fn restricted(&self, memory: Option<u64>, tighten: impl FnOnce(&mut Device)) -> Result<Engine> {
        self.opened(memory, true, tighten).map(|(engine, _)| engine)
    }

    /// The same with its watch, which on the CPU sees nothing. As in use, launches are not waited for one by one.
    pub fn watched(
        &self,
        memory: Option<u64>,
        tighten: impl FnOnce(&mut Device),
    ) -> Result<(Engine, Watcher)> {
        self.opened(memory, false, tighten)
    }

    fn opened(
        &self,
        memory: Option<u64>,
        trace: bool,
        tighten: impl FnOnce(&mut Device),
    ) -> Result<(Engine, Watcher)> {
        let mut profile = self.engine.device().cloned();
        profile.as_mut().map(tighten);
        let options = Options { profile, memory, trace };
        let Some(rig) = &self.rig else {
            return Ok((Engine::open(BackendKind::Cpu, &options)?, Watcher::default()));
        };
        let (backend, watch) = rig.open(&options, None);
        Ok((backend.into(), watch))
    }

    /// The same backend with bindings of 48 KiB and a grid's side of 5, or the CPU with little memory.
    pub fn cramped(&self) -> Result<&Engine> {
        let open = || {
            self.restricted(self.engine.device().is_none().then_some(250_000), |device| {
                device.limits.max_binding_bytes = 48 << 10;
                device.limits.max_cube_count = (5, 5, 5);
            })
        };
        self.cramped.get_or_init(open).as_ref().map_err(Clone::clone)
    }

    /// The same backend without its tensor cores.
    pub fn plain(&self) -> Result<&Engine> {
        let open = || self.restricted(None, |device| device.capabilities.tensor_cores = false);
        self.plain.get_or_init(open).as_ref().map_err(Clone::clone)
    }

    /// Fails if a guard was overwritten or a limit passed since the last time.
    pub fn audit(&self) -> anyhow::Result<()> {
        let breaches = self.rig.as_ref().map_or(Ok(Vec::new()), |rig| rig.breaches())?;
        ensure!(breaches.is_empty(), "{} (breaches in all: {})", breaches[0], breaches.len());
        Ok(())
    }
}
