//! `f32` and `f64`, with an exponential and a logarithm that have no branches, so that loops over them vectorise.

use std::f64::consts::{LN_2, LOG2_E, SQRT_2};
use std::ops::{AddAssign, MulAssign};

pub(crate) trait Real:
    num_traits::Float + faer::traits::ComplexField + bytemuck::Pod + AddAssign + MulAssign + Send + Sync
{
    fn of(value: f64) -> Self;
    fn wide(self) -> f64;
    /// `exp(self)` for `self <= 0`. It is 0 well before it would be subnormal, which is slow.
    fn exp_negative(self) -> Self;
    /// `ln(1 + self)` for finite `self >= 0`.
    fn log_one_plus(self) -> Self;
}

/// 1/k!
const EXP_SERIES: [f64; 14] = {
    let (mut series, mut k) = ([1.0; 14], 1);
    while k < 14 {
        series[k] = series[k - 1] / k as f64;
        k += 1;
    }
    series
};

macro_rules! real {
    ($float:ty, $bits:ty, floor: $floor:expr, exp_terms: $exp_terms:expr, log_terms: $log_terms:expr) => {
        impl Real for $float {
            #[inline(always)]
            fn of(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn wide(self) -> f64 {
                self.into()
            }

            // exp(x) = 2^k exp(r), where x = k ln 2 + r and |r| <= ln 2 / 2.
            #[inline(always)]
            fn exp_negative(self) -> Self {
                const FRACTION: u32 = <$float>::MANTISSA_DIGITS - 1;
                // Adding this rounds to a whole number, and leaves that number in the low bits.
                const ROUND: $float = ((3 as $bits) << (FRACTION - 1)) as $float;
                // What ln 2 loses when it is rounded to this type.
                const LN_2_REST: $float = (LN_2 - (LN_2 as $float) as f64 + 2.319_046_813_846_299_6e-17) as $float;
                let shifted = self.mul_add(LOG2_E as Self, ROUND);
                let k = shifted - ROUND;
                let r = k.mul_add(-LN_2_REST, k.mul_add(-LN_2 as Self, self));
                let mut series = EXP_SERIES[$exp_terms - 1] as Self;
                for term in (0..$exp_terms - 1).rev() {
                    series = series.mul_add(r, EXP_SERIES[term] as Self);
                }
                let power = Self::from_bits((shifted.to_bits() << FRACTION).wrapping_add(Self::to_bits(1.0)));
                if self < $floor { 0.0 } else { series * power }
            }

            // ln(1 + x) = k ln 2 + 2 atanh(f / (2 + f)), where 1 + x = 2^k (1 + f) and 1 + f is within √2 of 1.
            #[inline(always)]
            fn log_one_plus(self) -> Self {
                const FRACTION: u32 = <$float>::MANTISSA_DIGITS - 1;
                let whole = 1.0 + self;
                let k = (whole * SQRT_2 as Self).to_bits().wrapping_sub(Self::to_bits(1.0)) >> FRACTION;
                let reduced = Self::from_bits(whole.to_bits().wrapping_sub(k << FRACTION));
                let f = if k == 0 { self } else { reduced - 1.0 };
                let s = f / (2.0 + f);
                let mut series: Self = 0.0;
                for term in (0..$log_terms).rev() {
                    series = series.mul_add(s * s, 2.0 / (2 * term + 1) as Self);
                }
                (k as i32 as Self).mul_add(LN_2 as Self, s * series)
            }
        }
    };
}

real!(f32, u32, floor: -60.0, exp_terms: 7, log_terms: 5);
real!(f64, u64, floor: -700.0, exp_terms: 13, log_terms: 10);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exp_and_log_match_the_standard_library() {
        for i in 0..7000 {
            let x = -0.0999 * f64::from(i);
            assert!((x.exp_negative() / x.exp() - 1.0).abs() < 1e-15, "exp({x})");
            let y = (x / 10.0 + 8.0).exp();
            assert!((y.log_one_plus() / y.ln_1p() - 1.0).abs() < 1e-15, "ln(1 + {y})");
            let (x, y) = (x as f32 / 12.0, y as f32);
            assert!((x.exp_negative() / x.exp() - 1.0).abs() < 5e-7, "exp({x}) in f32");
            assert!((y.log_one_plus() / y.ln_1p() - 1.0).abs() < 5e-7, "ln(1 + {y}) in f32");
        }
        assert_eq!((-1000.0_f64).exp_negative(), 0.0);
        assert_eq!(f64::NEG_INFINITY.exp_negative(), 0.0);
        assert!(f32::NAN.exp_negative().is_nan());
    }
}
