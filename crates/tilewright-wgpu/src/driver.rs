//! The wgpu queue: launches gather in an encoder, and transfers pass through mapped buffers.

use crate::{failed, unavailable};
use cubecl::future::block_on;
use std::{
    num::NonZeroU64,
    sync::{Arc, Mutex, PoisonError, mpsc},
    time::{Duration, Instant},
};
use tilewright_core::{BackendKind, Device, Error, Kernel, Limit, Refusal, Result, fit::Grid};
use tilewright_kernels::{Driver, Order, Region, STAGE_BYTES, STAGES};
use wgpu::{Buffer, BufferUsages, MapMode, SubmissionIndex};

/// Bytes between two launches' arguments; a multiple of any device's alignment.
pub(crate) const ARGUMENT_BYTES: usize = 256;
/// Launches in one submission.
const MAX_LAUNCHES: usize = 64;
/// How long a wait polls before it sleeps. Waking takes as long as a small job.
const SPIN: Duration = Duration::from_millis(2);

/// The driver of an open wgpu device.
pub struct Wgpu {
    device: wgpu::Device,
    queue: wgpu::Queue,
    /// Commands not yet submitted, and the arguments of the launches among them.
    encoder: Option<wgpu::CommandEncoder>,
    /// The pass that consecutive launches share. It locks the encoder until it is dropped.
    pass: Option<wgpu::ComputePass<'static>>,
    arguments: Vec<u8>,
    argument_buffer: Buffer,
    uploads: [Option<Stage>; STAGES],
    downloads: [Option<Stage>; STAGES],
    faults: Arc<Mutex<Faults>>,
}

/// What wgpu has reported through its callbacks.
#[derive(Default)]
struct Faults {
    first: Option<String>,
    lost: Option<String>,
}

pub struct Program {
    pipeline: wgpu::ComputePipeline,
    layout: wgpu::BindGroupLayout,
}

/// A buffer that the host can map, and the last submission that used it.
struct Stage {
    buffer: Buffer,
    used: Option<SubmissionIndex>,
}

fn create_buffer(device: &wgpu::Device, size: u64, usage: BufferUsages) -> Buffer {
    device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false })
}

impl Wgpu {
    /// Opens `adapter`. wgpu is given the limits of `planned`, so that it enforces them too.
    pub(crate) fn new(adapter: &wgpu::Adapter, planned: &Device) -> Result<Self> {
        let required_limits = wgpu::Limits {
            max_compute_workgroup_storage_size: planned.limits.max_shared_bytes as u32,
            max_compute_invocations_per_workgroup: planned.limits.max_units_per_cube,
            max_compute_workgroup_size_x: planned.limits.max_cube_dim.0,
            max_storage_buffers_per_shader_stage: planned.max_arrays + 1,
            max_storage_buffer_binding_size: planned.limits.max_binding_bytes.max(ARGUMENT_BYTES as u64),
            ..adapter.limits()
        };
        let required_features =
            if planned.capabilities.planes { wgpu::Features::SUBGROUP } else { wgpu::Features::empty() };
        // Small buffers share blocks of the least size that wgpu allows, so little is reserved and not used.
        let memory_hints =
            wgpu::MemoryHints::Manual { suballocated_device_memory_block_size: 4 << 20..4 << 20 };
        let descriptor =
            wgpu::DeviceDescriptor { required_features, required_limits, memory_hints, ..Default::default() };
        let (device, queue) =
            block_on(adapter.request_device(&descriptor)).map_err(|error| unavailable(error.to_string()))?;

        // Left alone, wgpu panics on an error.
        let faults = Arc::new(Mutex::new(Faults::default()));
        let (errors, losses) = (faults.clone(), faults.clone());
        device.on_uncaptured_error(Arc::new(move |error| {
            errors.lock().unwrap_or_else(PoisonError::into_inner).first.get_or_insert(error.to_string());
        }));
        device.set_device_lost_callback(move |_, message| {
            losses.lock().unwrap_or_else(PoisonError::into_inner).lost = Some(message);
        });
        let argument_bytes = (MAX_LAUNCHES * ARGUMENT_BYTES) as u64;
        let argument_buffer =
            create_buffer(&device, argument_bytes, BufferUsages::UNIFORM | BufferUsages::COPY_DST);
        let (uploads, downloads) = Default::default();
        Ok(Self {
            device,
            queue,
            encoder: None,
            pass: None,
            arguments: Vec::new(),
            argument_buffer,
            uploads,
            downloads,
            faults,
        })
    }

    /// Returns the first error since the last check.
    fn check(&self) -> Result<()> {
        let mut faults = self.faults.lock().unwrap_or_else(PoisonError::into_inner);
        let lost = |why| Error::Lost {
            backend: BackendKind::Wgpu,
            reason: format!("{why}; open the backend again to use it"),
        };
        faults.lost.as_ref().map(lost).or(faults.first.take().map(failed)).map_or(Ok(()), Err)
    }

    fn encoder(&mut self) -> &mut wgpu::CommandEncoder {
        self.pass = None;
        self.encoder.get_or_insert_with(|| self.device.create_command_encoder(&Default::default()))
    }

    fn flush(&mut self) -> Option<SubmissionIndex> {
        self.pass = None;
        let commands = self.encoder.take()?.finish();
        if !self.arguments.is_empty() {
            self.queue.write_buffer(&self.argument_buffer, 0, &self.arguments);
            self.arguments.clear();
        }
        Some(self.queue.submit([commands]))
    }

    /// Waits for one submission, or for all.
    fn poll(&self, submission_index: Option<SubmissionIndex>) -> Result<()> {
        let wait = |timeout| {
            self.device.poll(wgpu::PollType::Wait { submission_index: submission_index.clone(), timeout })
        };
        let start = Instant::now();
        let status = loop {
            match wait((start.elapsed() < SPIN).then_some(Duration::ZERO)) {
                Err(wgpu::PollError::Timeout) => std::hint::spin_loop(),
                status => break status,
            }
        };
        self.check().and(status.map(drop).map_err(|error| failed(error.to_string())))
    }

    /// `stage`, or a new one if it is missing or smaller than `bytes`.
    fn sized(&self, stage: Option<Stage>, bytes: u64, usage: BufferUsages) -> Result<Stage> {
        let small = STAGE_BYTES as u64 / 16;
        let size = if bytes > small { STAGE_BYTES as u64 } else { small };
        if let Some(stage) = stage.filter(|stage| stage.buffer.size() >= bytes) {
            return Ok(stage);
        }
        let full = Refusal { what: "a staging buffer", limit: Limit::Free, needed: size, available: 0 };
        Ok(Stage { buffer: self.buffer(size, usage)?.ok_or(full)?, used: None })
    }

    /// A new buffer; `None` if there is no room for it.
    fn buffer(&self, bytes: u64, usage: BufferUsages) -> Result<Option<Buffer>> {
        let scope = self.device.push_error_scope(wgpu::ErrorFilter::OutOfMemory);
        let buffer = create_buffer(&self.device, bytes, usage);
        let full = block_on(scope.pop()).is_some();
        self.check().map(|()| (!full).then_some(buffer))
    }

    /// Maps the start of a stage, once the device is done with it.
    fn map(&self, stage: &Stage, mode: MapMode, bytes: u64) -> Result<()> {
        let (sender, mapped) = mpsc::channel();
        stage.buffer.map_async(mode, ..bytes, move |result| drop(sender.send(result)));
        self.poll(stage.used.clone())?;
        // wgpu may tie the mapping to a later submission than the one that used the stage.
        let result = mapped
            .try_recv()
            .ok()
            .map_or_else(|| self.poll(None).map(|()| mapped.try_recv().ok()), |result| Ok(Some(result)))?;
        result.and_then(Result::ok).ok_or_else(|| failed("a staging buffer could not be mapped".into()))
    }
}

impl Driver for Wgpu {
    type Memory = Buffer;
    type Program = Program;

    fn enter(&mut self) -> Result<()> {
        self.check()
    }

    fn allocate(&mut self, bytes: u64) -> Result<Option<Buffer>> {
        self.buffer(bytes, BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST)
    }

    fn reserved_bytes(&mut self) -> Option<u64> {
        self.device.generate_allocator_report().map(|report| report.total_reserved_bytes)
    }

    fn compile(&mut self, kernel: &Kernel) -> Result<Program> {
        let label = Some(kernel.name());
        let source = wgpu::ShaderSource::Wgsl(crate::compile::translate(kernel)?.text.into());
        // SAFETY: the kernels' loops end, and `launch` has its caller vouch for their bounds.
        let module = unsafe {
            self.device.create_shader_module_trusted(
                wgpu::ShaderModuleDescriptor { label, source },
                wgpu::ShaderRuntimeChecks::unchecked(),
            )
        };
        // CubeCL declares every array writable. The arguments come after them.
        let entry = |binding| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: wgpu::BindingType::Buffer {
                ty: match binding < kernel.arrays() {
                    true => wgpu::BufferBindingType::Storage { read_only: false },
                    false => wgpu::BufferBindingType::Uniform,
                },
                has_dynamic_offset: false,
                min_binding_size: None,
            },
            count: None,
        };
        let entries: Vec<_> = (0..=kernel.arrays()).map(entry).collect();
        let layout = self
            .device
            .create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label, entries: &entries });
        let layouts =
            wgpu::PipelineLayoutDescriptor { label, bind_group_layouts: &[Some(&layout)], immediate_size: 0 };
        let pipeline = self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label,
            layout: Some(&self.device.create_pipeline_layout(&layouts)),
            module: &module,
            entry_point: label,
            compilation_options: wgpu::PipelineCompilationOptions {
                zero_initialize_workgroup_memory: false,
                ..Default::default()
            },
            cache: None,
        });
        self.check().map(|()| Program { pipeline, layout })
    }

    unsafe fn launch(
        &mut self,
        program: &Program,
        grid: Grid,
        arrays: &[Region<'_, Buffer>],
        arguments: &[u32],
    ) -> Result<()> {
        if self.arguments.len() == MAX_LAUNCHES * ARGUMENT_BYTES {
            self.flush();
        }
        let offset = self.arguments.len();
        self.arguments.extend(arguments.iter().flat_map(|word| word.to_le_bytes()));
        self.arguments.resize(offset + ARGUMENT_BYTES, 0);
        let block =
            Region { memory: &self.argument_buffer, offset: offset as u64, bytes: ARGUMENT_BYTES as u64 };
        let entries = arrays.iter().chain([&block]).zip(0..).map(|(array, binding)| wgpu::BindGroupEntry {
            binding,
            resource: wgpu::BindingResource::Buffer(wgpu::BufferBinding {
                buffer: array.memory,
                offset: array.offset,
                size: NonZeroU64::new(array.bytes),
            }),
        });
        let entries: Vec<_> = entries.collect();
        let group = self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &program.layout,
            entries: &entries,
        });
        let pass = self.pass.take();
        let pass =
            pass.unwrap_or_else(|| self.encoder().begin_compute_pass(&Default::default()).forget_lifetime());
        let pass = self.pass.insert(pass);
        pass.set_pipeline(&program.pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.dispatch_workgroups(grid.x, grid.y, grid.z);
        Ok(())
    }

    fn copy(&mut self, from: Region<'_, Buffer>, to: Region<'_, Buffer>) -> Result<()> {
        self.encoder().copy_buffer_to_buffer(from.memory, from.offset, to.memory, to.offset, to.bytes);
        Ok(())
    }

    fn clear(&mut self, region: Region<'_, Buffer>) -> Result<()> {
        self.encoder().clear_buffer(region.memory, region.offset, Some(region.bytes));
        Ok(())
    }

    fn send(&mut self, index: usize, to: Region<'_, Buffer>, fill: &dyn Fn(&mut [u8])) -> Result<()> {
        let stage = self.uploads[index].take();
        let stage = self.sized(stage, to.bytes, BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC)?;
        self.map(&stage, MapMode::Write, to.bytes)?;
        let mut view = stage.buffer.get_mapped_range_mut(..to.bytes);
        let start = view.slice(..).as_raw_element_ptr().as_ptr();
        // SAFETY: the view is exclusive and this long, and wgpu zeroes a buffer before mapping it.
        fill(unsafe { std::slice::from_raw_parts_mut(start, to.bytes as usize) });
        drop(view);
        stage.buffer.unmap();
        self.copy(Region { memory: &stage.buffer, offset: 0, bytes: to.bytes }, to)?;
        self.uploads[index] = Some(Stage { used: self.flush(), ..stage });
        self.check()
    }

    /// There is one queue, so a download always follows the launches.
    fn request(&mut self, index: usize, from: Region<'_, Buffer>, _: Order) -> Result<()> {
        let stage = self.downloads[index].take();
        let stage = self.sized(stage, from.bytes, BufferUsages::MAP_READ | BufferUsages::COPY_DST)?;
        self.copy(from, Region { memory: &stage.buffer, offset: 0, bytes: from.bytes })?;
        self.downloads[index] = Some(Stage { used: self.flush(), ..stage });
        self.check()
    }

    fn receive(&mut self, index: usize, bytes: usize, drain: &mut dyn FnMut(&[u8])) -> Result<()> {
        let stage = self.downloads[index].take().expect("a download is requested before it is received");
        self.map(&stage, MapMode::Read, bytes as u64)?;
        drain(&stage.buffer.get_mapped_range(..bytes as u64));
        stage.buffer.unmap();
        self.downloads[index] = Some(stage);
        Ok(())
    }

    fn submit(&mut self) -> Result<()> {
        self.flush();
        self.check()
    }

    fn wait(&mut self) -> Result<()> {
        self.flush();
        self.poll(None)
    }
}
