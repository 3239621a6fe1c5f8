//! Plain loops, compiled for the widest vectors that the CPU turns out to have.

use super::Real;

/// Compiles its body once for each instruction set, and picks one at run time.
///
/// Only inlined code gets the wider instructions, so what the body calls must be `#[inline(always)]`. A number
/// that a loop uses in only one branch must be a local of the body, or each lane fetches it on its own.
macro_rules! vectorised {
    ($($body:tt)*) => {
        $crate::kernel::dispatch(#[inline(always)] || { $($body)* })
    };
}
pub(crate) use vectorised;

/// The bound makes the closure a true `FnOnce`. Handed straight to pulp, it would be called through a shim that is not
/// inlined, and would silently lose its vector instructions.
#[inline(always)]
pub(crate) fn dispatch<T>(body: impl FnOnce() -> T) -> T {
    pulp::Arch::new().dispatch(body)
}

/// The sum of `term(a[i], b[i])`, in an order that vectorises and is the same on every CPU.
#[inline(always)]
pub(super) fn sum_pairs<F: Real, G: Copy>(a: &[F], b: &[G], term: impl Fn(F, G) -> F) -> F {
    const LANES: usize = 32;
    let ((a_groups, a_rest), (b_groups, b_rest)) = (a.as_chunks::<LANES>(), b[..a.len()].as_chunks::<LANES>());
    let mut lanes = [F::zero(); LANES];
    for (a, b) in a_groups.iter().zip(b_groups) {
        for lane in 0..LANES {
            lanes[lane] += term(a[lane], b[lane]);
        }
    }
    for half in [16, 8, 4, 2, 1] {
        for lane in 0..half {
            lanes[lane] += lanes[lane + half];
        }
    }
    let mut total = lanes[0];
    for (&a, &b) in a_rest.iter().zip(b_rest) {
        total += term(a, b);
    }
    total
}

pub(crate) fn dot<F: Real>(a: &[F], b: &[F]) -> F {
    vectorised!(sum_pairs(a, b, |a, b| a * b))
}

pub(crate) fn sum<F: Real>(values: &[F]) -> F {
    vectorised!(sum_pairs(values, values, |value, _| value))
}

/// The least and the greatest of the values that are not NaN.
pub(crate) fn extent(values: &[f64]) -> [f64; 2] {
    const LANES: usize = 16;
    let (blocks, rest) = values.as_chunks::<LANES>();
    vectorised! {
        let (mut least, mut greatest) = ([f64::INFINITY; LANES], [f64::NEG_INFINITY; LANES]);
        for block in blocks {
            for lane in 0..LANES {
                least[lane] = if block[lane] < least[lane] { block[lane] } else { least[lane] };
                greatest[lane] = if block[lane] > greatest[lane] { block[lane] } else { greatest[lane] };
            }
        }
        let [mut low, mut high] = [least[0], greatest[0]];
        for &value in least.iter().chain(rest) {
            low = if value < low { value } else { low };
        }
        for &value in greatest.iter().chain(rest) {
            high = if value > high { value } else { high };
        }
        [low, high]
    }
}

/// Takes their mean off the values.
pub(crate) fn centre(values: &mut [f64]) {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    values.iter_mut().for_each(|value| *value -= mean);
}

/// `total += factor * values`
pub(crate) fn add_scaled<F: Real>(total: &mut [F], factor: F, values: &[F]) {
    vectorised! {
        for (total, &value) in total.iter_mut().zip(values) {
            *total = value.mul_add(factor, *total);
        }
    }
}

/// Asks for the cache line at `values[at]`, which need not exist.
#[inline(always)]
pub(super) fn prefetch<T>(values: &[T], at: usize) {
    prefetch_address(values.as_ptr().wrapping_add(at).addr());
}

#[inline(always)]
pub(super) fn prefetch_address(_address: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 CPU has this instruction, and it is only a hint: no address can make it fault.
    unsafe {
        std::arch::x86_64::_mm_prefetch(std::ptr::without_provenance(_address), std::arch::x86_64::_MM_HINT_T1);
    }
}
