//! Finds adapters and reads their limits.

use cubecl::future::block_on;
use tilewright_core::{Adapter, BackendKind, Capabilities, Device, DeviceClass, GpuLimits, Options};
use wgpu::DeviceType;

/// The adapters that have compute shaders, best first.
pub fn find() -> Vec<wgpu::Adapter> {
    let backends = wgpu::Backends::PRIMARY.with_env();
    let descriptor =
        wgpu::InstanceDescriptor { backends, ..wgpu::InstanceDescriptor::new_without_display_handle() };
    let mut adapters = block_on(wgpu::Instance::new(descriptor).enumerate_adapters(backends));
    let wanted = std::env::var("WGPU_ADAPTER_NAME").unwrap_or_default().to_lowercase();
    adapters.retain(|adapter| {
        adapter.get_downlevel_capabilities().flags.contains(wgpu::DownlevelFlags::COMPUTE_SHADERS)
            && adapter.get_info().name.to_lowercase().contains(&wanted)
    });
    adapters.sort_by_key(|adapter| match adapter.get_info().device_type {
        DeviceType::DiscreteGpu => 0,
        DeviceType::IntegratedGpu => 1,
        DeviceType::VirtualGpu => 2,
        DeviceType::Other => 3,
        DeviceType::Cpu => 4,
    });
    adapters
}

pub fn describe(adapter: &wgpu::Adapter, options: &Options) -> (Adapter, Device) {
    let (info, limits) = (adapter.get_info(), adapter.limits());
    // An adapter of unknown type may be software, so it does not count as a GPU.
    let hardware = !matches!(info.device_type, DeviceType::Cpu | DeviceType::Other);
    let (plane_size_min, plane_size_max) = match (info.subgroup_min_size, info.subgroup_max_size) {
        // Metal reports a range that covers every GPU it ever ran on.
        _ if info.backend == wgpu::Backend::Metal && cfg!(target_arch = "aarch64") => (32, 32),
        (0, _) | (_, 0) => (4, 128),
        range => range,
    };
    let cubes = limits.max_compute_workgroups_per_dimension;
    let device = Device {
        name: info.name,
        class: if info.device_type == DeviceType::DiscreteGpu {
            DeviceClass::Discrete
        } else {
            DeviceClass::Integrated
        },
        limits: GpuLimits {
            max_shared_bytes: limits.max_compute_workgroup_storage_size as usize,
            max_cube_count: (cubes, cubes, cubes),
            max_units_per_cube: limits.max_compute_invocations_per_workgroup,
            max_cube_dim: (
                limits.max_compute_workgroup_size_x,
                limits.max_compute_workgroup_size_y,
                limits.max_compute_workgroup_size_z,
            ),
            max_binding_bytes: limits.max_storage_buffer_binding_size,
            plane_size_min,
            plane_size_max,
        },
        alignment: limits
            .min_storage_buffer_offset_alignment
            .max(limits.min_uniform_buffer_offset_alignment)
            .into(),
        // One storage buffer carries the scalars.
        max_arrays: limits.max_storage_buffers_per_shader_stage.saturating_sub(1),
        max_buffer_bytes: limits.max_buffer_size,
        memory_bytes: memory_bytes(adapter),
        processors: None,
        capabilities: Capabilities {
            planes: hardware && adapter.features().contains(wgpu::Features::SUBGROUP),
            ..Capabilities::default()
        },
    };
    Adapter::of_gpu(BackendKind::Wgpu, hardware, device, options)
}

/// The largest device-local heap. wgpu has no call for this, so it is known on Vulkan alone.
#[cfg(any(target_os = "linux", target_os = "android", windows))]
fn memory_bytes(adapter: &wgpu::Adapter) -> Option<u64> {
    const DEVICE_LOCAL: u32 = 1;
    // SAFETY: the handles are only queried, while the adapter keeps them alive.
    let memory = unsafe {
        let vulkan = adapter.as_hal::<wgpu::hal::api::Vulkan>()?;
        vulkan
            .shared_instance()
            .raw_instance()
            .get_physical_device_memory_properties(vulkan.raw_physical_device())
    };
    let local = memory.memory_heaps_as_slice().iter().filter(|heap| heap.flags.as_raw() & DEVICE_LOCAL != 0);
    local.map(|heap| heap.size).max()
}

#[cfg(not(any(target_os = "linux", target_os = "android", windows)))]
fn memory_bytes(_: &wgpu::Adapter) -> Option<u64> {
    None
}
