//! Arithmetic on `[rows, width]` matrices, written down to be run elsewhere.
//!
//! NaN stands for no value, and is SQL's `NULL`. It spreads through arithmetic, and a comparison with it is false.

use std::cell::RefCell;
use std::ops::{Add, Div, Mul, Sub};

/// In arithmetic and comparisons, an operand of width 1 is repeated to match the others.
///
/// Sums, differences and quotients must stay in an `f64`'s range for any row, since SQL guards only products and `Exp`.
pub(super) enum Operation {
    /// A column of numbers. A cell that is one of the `markers`, in any case, has no value.
    Numbers {
        column: String,
        markers: Vec<String>,
    },
    /// Which of the `levels` a column's text is. The next index is for other text, and the last for a missing cell.
    /// A level outranks a marker, since labels in memory may be `NA`.
    Level {
        column: String,
        markers: Vec<String>,
        levels: Vec<String>,
    },
    /// The same in every row.
    Constant(Vec<f64>),
    /// The row of this table that the operand is the index of, or zeros if it is past the end.
    Lookup(Vec<f64>),
    /// The operand's columns at these indices.
    Pick(Vec<usize>),
    /// The operands side by side.
    Join,
    /// The operand times `[inputs, width]` weights, plus biases.
    Affine {
        weights: Vec<f64>,
        biases: Vec<f64>,
    },
    /// The sum of the operand's columns.
    Total,
    Sum,
    Difference,
    Quotient,
    Product,
    Abs,
    Exp,
    /// Of a positive number.
    Ln,
    Sigmoid,
    Below,
    Equal,
    /// The second operand where the first is true, and the third elsewhere.
    Select,
}

pub(super) struct Node {
    pub operation: Operation,
    /// The indices of earlier nodes.
    pub operands: Vec<usize>,
    pub width: usize,
}

#[derive(Default)]
pub(super) struct Graph(RefCell<Vec<Node>>);

/// The result of a node. Arithmetic on it adds nodes to its graph.
#[derive(Clone, Copy)]
pub(super) struct Matrix<'g> {
    pub graph: &'g Graph,
    pub node: usize,
    pub width: usize,
}

impl Graph {
    pub fn push(&self, operation: Operation, operands: &[Matrix], width: usize) -> Matrix<'_> {
        let mut nodes = self.0.borrow_mut();
        nodes.push(Node { operation, operands: operands.iter().map(|operand| operand.node).collect(), width });
        Matrix { graph: self, node: nodes.len() - 1, width }
    }

    pub fn constant(&self, row: Vec<f64>) -> Matrix<'_> {
        let width = row.len();
        self.push(Operation::Constant(row), &[], width)
    }

    /// `None` if there are no parts.
    pub fn join<'g>(&'g self, parts: &[Matrix<'g>]) -> Option<Matrix<'g>> {
        match *parts {
            [] => None,
            [only] => Some(only),
            _ => Some(self.push(Operation::Join, parts, parts.iter().map(|part| part.width).sum())),
        }
    }

    /// Of one part or more.
    pub fn sum<'g>(&'g self, parts: &[Matrix<'g>]) -> Matrix<'g> {
        if let [only] = *parts { only } else { self.elementwise(Operation::Sum, parts) }
    }

    fn elementwise(&self, operation: Operation, operands: &[Matrix]) -> Matrix<'_> {
        self.push(operation, operands, operands.iter().fold(1, |width, operand| operand.width.max(width)))
    }

    pub fn into_nodes(self) -> Vec<Node> {
        self.0.into_inner()
    }
}

/// A matrix, or a constant that can stand for one.
pub(super) trait Operand<'g> {
    fn on(self, graph: &'g Graph) -> Matrix<'g>;
}

impl<'g> Operand<'g> for Matrix<'g> {
    fn on(self, _: &'g Graph) -> Self {
        self
    }
}

impl<'g> Operand<'g> for Vec<f64> {
    fn on(self, graph: &'g Graph) -> Matrix<'g> {
        graph.constant(self)
    }
}

impl<'g> Operand<'g> for f64 {
    fn on(self, graph: &'g Graph) -> Matrix<'g> {
        graph.constant(vec![self])
    }
}

impl<'g> Matrix<'g> {
    pub fn apply(self, function: Operation) -> Self {
        self.graph.elementwise(function, &[self])
    }

    fn combine(self, operation: Operation, other: impl Operand<'g>) -> Self {
        self.graph.elementwise(operation, &[self, other.on(self.graph)])
    }

    pub fn below(self, other: impl Operand<'g>) -> Self {
        self.combine(Operation::Below, other)
    }

    pub fn equals(self, other: impl Operand<'g>) -> Self {
        self.combine(Operation::Equal, other)
    }

    pub fn has_value(self) -> Self {
        self.equals(self)
    }

    pub fn select(self, if_true: impl Operand<'g>, otherwise: impl Operand<'g>) -> Self {
        self.graph.elementwise(Operation::Select, &[self, if_true.on(self.graph), otherwise.on(self.graph)])
    }

    /// No value from this magnitude up.
    pub fn within(self, magnitude: f64) -> Self {
        self.apply(Operation::Abs).below(magnitude).select(self, f64::NAN)
    }

    pub fn beside(self, other: Self) -> Self {
        self.graph.push(Operation::Join, &[self, other], self.width + other.width)
    }

    pub fn pick(self, columns: impl IntoIterator<Item = usize>) -> Self {
        let columns: Vec<usize> = columns.into_iter().collect();
        let width = columns.len();
        let is_whole = columns.iter().copied().eq(0..self.width);
        if is_whole { self } else { self.graph.push(Operation::Pick(columns), &[self], width) }
    }

    /// `self` must have a value in every row.
    pub fn look_up(self, table: Vec<f64>, width: usize) -> Self {
        self.graph.push(Operation::Lookup(table), &[self], width)
    }

    pub fn affine(self, weights: Vec<f64>, biases: Vec<f64>) -> Self {
        let width = biases.len();
        self.graph.push(Operation::Affine { weights, biases }, &[self], width)
    }

    pub fn total(self) -> Self {
        self.graph.push(Operation::Total, &[self], 1)
    }
}

macro_rules! arithmetic {
    ($($operator:ident::$method:ident is $operation:ident),+) => {$(
        impl<'g, T: Operand<'g>> $operator<T> for Matrix<'g> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.combine(Operation::$operation, other)
            }
        }

        impl<'g> $operator<Matrix<'g>> for f64 {
            type Output = Matrix<'g>;

            fn $method(self, other: Matrix<'g>) -> Matrix<'g> {
                self.on(other.graph).$method(other)
            }
        }
    )+};
}

arithmetic!(Add::add is Sum, Sub::sub is Difference, Mul::mul is Product, Div::div is Quotient);
