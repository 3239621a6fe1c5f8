//! Inputs of any rank. The last dimension holds a row's inputs, and all the others count rows.

use burn::prelude::*;

/// A `[..., inputs]` tensor of any rank. One whose rank nothing has named, such as a bare `Tensor::from_floats(..)`, is
/// taken to be `[rows, inputs]`.
pub trait Input<const D: usize> {
    /// The tensor itself.
    fn into_tensor(self) -> Tensor<D>;
}

// A function's const parameter cannot have a default. This bound holds for every `D`, but where `D` is still unknown the
// compiler takes it from the trait object, and so infers 2.
impl<const D: usize> Input<D> for Tensor<D>
where
    dyn Rank<2, Unused = ()>: Rank<D, Unused = ()>,
{
    fn into_tensor(self) -> Self {
        self
    }
}

/// Exists for the bound above.
pub trait Rank<const D: usize> {
    /// Only a bound on an associated type guides inference.
    type Unused;
}

impl<T: ?Sized, const D: usize> Rank<D> for T {
    type Unused = ();
}

/// A tensor whose rows are counted by `R` dimensions: one fewer than it has, but 1 for a single `[inputs]` row.
pub trait RowRank<const R: usize> {}

impl RowRank<1> for Tensor<1> {}
impl RowRank<1> for Tensor<2> {}
impl RowRank<2> for Tensor<3> {}
impl RowRank<3> for Tensor<4> {}
impl RowRank<4> for Tensor<5> {}
impl RowRank<5> for Tensor<6> {}
impl RowRank<6> for Tensor<7> {}
impl RowRank<7> for Tensor<8> {}

/// `[..., inputs]` -> `[rows, inputs]`
pub(super) fn flatten_rows<const D: usize>(input: impl Input<D>) -> Tensor<2> {
    let input = input.into_tensor();
    let dims = input.dims();
    input.reshape(Shape::new([dims[..D - 1].iter().product(), dims[D - 1]]))
}

/// Applies a function of `[rows, inputs]` -> `[rows, outputs]` to `[..., inputs]`, and gives `[..., outputs]`.
pub(super) fn map_rows<const D: usize>(input: impl Input<D>, map: impl FnOnce(Tensor<2>) -> Tensor<2>) -> Tensor<D> {
    let input = input.into_tensor();
    let mut dims = input.dims();
    let output = map(flatten_rows(input));
    dims[D - 1] = output.dims()[1];
    output.reshape(Shape::new(dims))
}

/// `[..., 1]` -> `[...]`
pub(super) fn squeeze_last<const D: usize, const R: usize>(output: Tensor<D>) -> Tensor<R> {
    let dims = output.dims();
    output.reshape(Shape::new::<R>(std::array::from_fn(|dim| dims[dim])))
}
