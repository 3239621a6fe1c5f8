//! Where and how a command runs.

use burn::tensor::Device;
use clap::{Args, ValueEnum};

use super::failure::{Failure, Result};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum DeviceName {
    /// The CPU, through the fused kernel
    #[value(alias = "cpu")]
    Flex,
    /// The CPU, through Burn's NdArray (feature `ndarray`)
    Ndarray,
    /// A GPU, through Vulkan (feature `wgpu`)
    Wgpu,
}

#[derive(Args)]
#[command(next_help_heading = "Run")]
pub struct Run {
    /// The seed of folds, splits and starting weights
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// How many threads to use; results do not depend on it [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// The Burn device that fits run on
    #[arg(long, value_name = "NAME", default_value = "flex")]
    device: DeviceName,
}

impl Run {
    /// Starts the threads, and opens the device.
    pub fn start(&self) -> Result<Device> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.threads.unwrap_or(0).into()).use_current_thread();
        pool.build_global()
            .map_err(|cause| Failure::new(format!("cannot start threads: {cause}"), "ask for fewer with --threads"))?;
        match self.device {
            DeviceName::Flex => Ok(Device::flex()),
            DeviceName::Ndarray => ndarray(),
            DeviceName::Wgpu => wgpu(),
        }
    }

    /// For commands that only score rows, which the CPU does faster than it could send them anywhere.
    pub fn start_on_cpu(&self) -> Result<()> {
        Self { device: DeviceName::Flex, ..*self }.start()?;
        if self.device != DeviceName::Flex {
            super::output::say("note", "rows are scored on the CPU, whatever the device");
        }
        Ok(())
    }
}

#[cfg(not(all(feature = "ndarray", feature = "wgpu")))]
fn absent(feature: &str) -> Result<Device> {
    let help = format!("install it again with --features {feature}");
    Err(Failure::new(format!("this logitnet was built without --device {feature}"), &help))
}

fn ndarray() -> Result<Device> {
    #[cfg(feature = "ndarray")]
    #[allow(deprecated, reason = "Burn has deprecated NdArray in favour of Flex, and it is offered all the same")]
    return Ok(Device::ndarray());
    #[cfg(not(feature = "ndarray"))]
    absent("ndarray")
}

#[cfg(feature = "wgpu")]
fn wgpu() -> Result<Device> {
    let options = Device::wgpu_options().graphics_api(burn::tensor::wgpu::WgpuBackend::Vulkan);
    let help = "install your GPU's Vulkan driver, or leave out --device";
    options.init().map_err(|cause| Failure::new(format!("cannot open a Vulkan device: {cause}"), help))
}

#[cfg(not(feature = "wgpu"))]
fn wgpu() -> Result<Device> {
    absent("wgpu")
}
