//! What the three configurations have in common.

/// Does what Burn's `derive(Config)` would for a struct with `seed` and `dtype`, except that `with_seed` takes a bare
/// number where the derived one would want an `Option`.
macro_rules! module_config {
    ($name:ident) => {
        impl $name {
            /// Makes the starting weights depend on this seed alone. The device's random numbers are left untouched.
            pub fn with_seed(self, seed: u64) -> Self {
                Self { seed: Some(seed), ..self }
            }

            /// Sets the weights' float type. `None` is the device's.
            pub fn with_dtype(self, dtype: Option<burn::tensor::DType>) -> Self {
                Self { dtype, ..self }
            }

            fn dtype_on(&self, device: &burn::tensor::Device) -> burn::tensor::DType {
                self.dtype.unwrap_or_else(|| device.settings().float_dtype.into())
            }
        }

        impl burn::config::Config for $name {}

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(&burn::config::config_to_json(self))
            }
        }
    };
}

pub(super) use module_config;
