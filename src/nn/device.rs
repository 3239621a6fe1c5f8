//! Work on a device other than Flex: in parts that it can allocate, and with its failures as errors.

use std::panic::{AssertUnwindSafe, catch_unwind};

use burn::prelude::*;
use burn::tensor::DType;

use crate::kernel::Rows;
use crate::message::{Error, Result};

/// Cells in one tensor. A Vulkan driver may allow as little as 128 MiB at a time.
pub(crate) const PART_CELLS: usize = 1 << 24;
const PART_ROWS: usize = 1 << 18;

/// `None` for Flex, where the fused kernel runs.
pub(crate) fn unless_flex(device: Device) -> Option<Device> {
    (device != Device::flex()).then(|| device.without_autodiff())
}

/// How many rows of this width to put on a device at a time.
pub(crate) fn rows_in_part(width: usize) -> usize {
    (PART_CELLS / width.max(1)).clamp(1, PART_ROWS)
}

pub(crate) fn upload(rows: &Rows<f32>, device: &Device) -> Tensor<2> {
    let (values, shape) = rows.to_matrix();
    Tensor::from_data(TensorData::new(values, shape), (device, DType::F32))
}

/// Runs work on a device. Burn reports some failures of a device only by panicking.
pub(crate) fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|cause| {
        let text = cause.downcast_ref::<String>().map(String::as_str).or(cause.downcast_ref::<&str>().copied());
        Err(Error::device(text.unwrap_or("no reason was given")))
    })
}
