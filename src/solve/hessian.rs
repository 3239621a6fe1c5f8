//! The objective's second derivatives, from a diagonal to the whole matrix.

use std::ops::Range;

use faer::Mat;

use super::contrasts::{ClassBasis, LEAST_VARIANCE, contrasts, variances};
use super::diagonal::Diagonal;
use super::preconditioner::Preconditioner;
use super::{Objective, Problem};
use crate::kernel::{Also, Cholesky, NarrowCholesky, Precision, centre, map_each, vectorised};

/// Contrasts cost the square of the number of classes, and with many classes gain little.
const MOST_CONTRASTS: usize = 50;

/// Something that can stand for the inverse Hessian.
#[derive(Clone)]
pub(super) enum Hessian {
    Factored {
        factor: Cholesky,
        outputs: usize,
    },
    /// Kept whole, for the L1 penalty's proximal steps.
    Matrix(Mat<f64>),
    /// One block for each combination of the outputs in `basis`.
    Blocks {
        basis: ClassBasis,
        blocks: Vec<Block>,
    },
}

#[derive(Clone)]
pub(super) enum Block {
    Narrow(NarrowCholesky),
    Dense(Cholesky),
    Diagonal(Diagonal),
}

impl Hessian {
    /// `damping` is added to the diagonal of a whole matrix. `None` if the numbers have overflowed.
    pub fn new(kind: Preconditioner, objective: &Objective, parameters: &[f64], damping: &[f64]) -> Option<Self> {
        let (problem, sample_size) = (objective.problem, kind.sample_size(objective.problem));
        if kind < Preconditioner::Sampled {
            return Self::blocks(kind, objective, parameters);
        }
        let precision = if kind == Preconditioner::Newton { Precision::Double } else { objective.precision };
        Self::of_cost(whole(problem, parameters, sample_size, precision), objective, damping)
    }

    /// From the whole Hessian of the cost alone.
    pub fn of_cost(mut matrix: Mat<f64>, objective: &Objective, damping: &[f64]) -> Option<Self> {
        let (ridge, outputs) = (&objective.strengths.ridge, objective.problem.outputs());
        add_ridge(&mut matrix, ridge, outputs);
        damping.iter().enumerate().for_each(|(index, damping)| matrix[(index, index)] += damping);
        if objective.strengths.has_lasso() {
            return Some(Self::Matrix(matrix));
        }
        Some(Self::Factored { factor: factorise(matrix, ridge, outputs)?, outputs })
    }

    fn blocks(kind: Preconditioner, objective: &Objective, parameters: &[f64]) -> Option<Self> {
        let (problem, outputs) = (objective.problem, objective.problem.outputs());
        let block = |curvatures: Vec<f64>| {
            if kind == Preconditioner::Diagonal {
                return Some(Block::Diagonal(Diagonal::new(objective, &curvatures)));
            }
            let matrix = |precision: Precision| {
                let size = kind.sample_size(problem).map(|size| size / (outputs - 1));
                let mut matrix = problem.gram(precision, &curvatures, size);
                add_ridge(&mut matrix, &objective.strengths.ridge, 1);
                matrix
            };
            match Cholesky::new(matrix(Precision::Single)).and_then(|factor| factor.narrowed()) {
                Some(factor) => Some(Block::Narrow(factor)),
                None => Cholesky::damped(&matrix(Precision::Double)).map(Block::Dense),
            }
        };
        if outputs == 1 {
            let blocks = vec![block(problem.row_curvatures(parameters))?];
            return Some(Self::Blocks { basis: ClassBasis::Outputs, blocks });
        }
        let (probabilities, weights) = (problem.probabilities(parameters), problem.targets.relative_weights());
        let basis = match outputs {
            _ if objective.strengths.has_lasso() => ClassBasis::Outputs,
            ..=MOST_CONTRASTS => ClassBasis::Contrasts(contrasts(&probabilities, &weights)?),
            _ => ClassBasis::CentredOutputs,
        };
        let curvatures = |index: usize| match &basis {
            ClassBasis::Contrasts(contrasts) => variances(&contrasts[index], &probabilities, &weights),
            _ => probabilities[index]
                .iter()
                .zip(&weights)
                .map(|(p, weight)| weight * p * (1.0 - p).max(LEAST_VARIANCE))
                .collect(),
        };
        let count = outputs - usize::from(matches!(basis, ClassBasis::Contrasts(_)));
        let blocks = map_each(count, 100 * problem.rows(), |index| block(curvatures(index)));
        Some(Self::Blocks { blocks: blocks.into_iter().collect::<Option<_>>()?, basis })
    }

    /// Replaces `vector` by the inverse Hessian times it. Only a diagonal can leave out parameters that are not `free`.
    pub fn solve(&self, vector: &mut [f64], free: Option<&[bool]>) {
        match self {
            Self::Factored { factor, outputs } => {
                factor.solve(vector);
                if *outputs > 1 {
                    vector.chunks_exact_mut(*outputs).for_each(centre);
                }
            }
            Self::Matrix(_) => unreachable!("a whole matrix is for proximal steps"),
            Self::Blocks { basis, blocks } => solve_blocks(basis, blocks, vector, free),
        }
    }
}

fn solve_blocks(basis: &ClassBasis, blocks: &[Block], vector: &mut [f64], free: Option<&[bool]>) {
    let outputs = blocks.len() + usize::from(matches!(basis, ClassBasis::Contrasts(_)));
    let solve = |index: usize, part: &mut [f64]| match &blocks[index] {
        Block::Narrow(factor) => factor.solve(part),
        Block::Dense(factor) => factor.solve(part),
        Block::Diagonal(diagonal) => {
            diagonal.solve(part, |input| free.is_none_or(|free| free[input * outputs + index]))
        }
    };
    if outputs == 1 {
        return solve(0, vector);
    }
    let size = vector.len() / outputs;
    let work = size * if let Block::Diagonal(_) = blocks[0] { 200 } else { 16 * size };
    let solved = map_each(blocks.len(), work, |index| {
        let mut part: Vec<f64> = vector.chunks_exact(outputs).map(|row| basis.along(index, row)).collect();
        solve(index, &mut part);
        part
    });
    for (input, row) in vector.chunks_exact_mut(outputs).enumerate() {
        basis.combine(solved.iter().map(|part| part[input]), row);
    }
}

/// The factor of the unpenalised cost's Hessian. For a softmax, its inverse is right for every contrast of the classes.
pub(super) fn observed_information(problem: &Problem, parameters: &[f64]) -> Option<Cholesky> {
    factorise(whole(problem, parameters, None, Precision::Double), &[], problem.outputs())
}

fn add_ridge(matrix: &mut Mat<f64>, ridge: &[f64], outputs: usize) {
    (0..ridge.len() * outputs).for_each(|index| matrix[(index, index)] += ridge[index / outputs]);
}

/// Moving all of a softmax's classes together changes no cost, and a step is centred so that it changes no penalty. So
/// the ridge loses its curvature along that move, and each input's best determined class is pinned to rule the move out.
fn factorise(mut matrix: Mat<f64>, ridge: &[f64], classes: usize) -> Option<Cholesky> {
    if classes > 1 {
        for (input, first) in (0..matrix.nrows()).step_by(classes).enumerate() {
            let mut block = matrix.as_mut().submatrix_mut(first, first, classes, classes);
            let together = ridge.get(input).map_or(0.0, |ridge| ridge / classes as f64);
            (0..classes * classes).for_each(|cell| block[(cell / classes, cell % classes)] -= together);
            let pinned = (0..classes).max_by(|&a, &b| block[(a, a)].total_cmp(&block[(b, b)]))?;
            block[(pinned, pinned)] *= 2.0;
        }
    }
    Cholesky::new(matrix.clone()).or_else(|| Cholesky::damped(&matrix))
}

/// The cost's Hessian. A softmax's is the sum over pairs of classes of `(e_k - e_l)(e_k - e_l)ᵀ ⊗ Xᵀ diag(w p_k p_l) X`.
fn whole(problem: &Problem, parameters: &[f64], sample_size: Option<usize>, precision: Precision) -> Mat<f64> {
    let (size, classes) = (problem.design.width() + 1, problem.outputs());
    match (classes, sample_size) {
        (1, None) => return problem.second_order(parameters, precision, Also::Nothing).hessian,
        (1, Some(_)) => return problem.gram(precision, &problem.row_curvatures(parameters), sample_size),
        _ => {}
    }
    let (p, weights) = (problem.probabilities(parameters), problem.targets.relative_weights());
    let of_all_pairs = |rows: Range<usize>, totals: &mut [f64]| {
        totals.fill(0.0);
        for p in &p {
            for ((total, p), weight) in totals.iter_mut().zip(&p[rows.clone()]).zip(&weights[rows.clone()]) {
                *total += weight * p * (1.0 - p) / 2.0;
            }
        }
    };
    let threshold = sample_size.map(|size| problem.importance(&of_all_pairs).total() / size as f64);
    let gram = |(k, l): (usize, usize)| {
        let of_pair = |rows: Range<usize>, curvatures: &mut [f64]| {
            let factors = p[k][rows.clone()].iter().zip(&p[l][rows.clone()]).zip(&weights[rows]);
            vectorised!(
                curvatures.iter_mut().zip(factors).for_each(|(product, ((a, b), weight))| *product = a * b * weight)
            );
        };
        let Some(threshold) = threshold else {
            let mut curvatures = vec![0.0; problem.rows()];
            of_pair(0..problem.rows(), &mut curvatures);
            return problem.design.gram_in(precision, &curvatures);
        };
        problem.gram_of(precision, problem.importance(&of_pair).subsample(threshold))
    };
    let mut matrix = Mat::zeros(size * classes, size * classes);
    let pairs: Vec<(usize, usize)> = (1..classes).flat_map(|k| (0..k).map(move |l| (k, l))).collect();
    let grams = map_each(pairs.len(), 100 * weights.len() + 100 * size * size, |at| gram(pairs[at]));
    // One block of classes × classes at a time, since the matrix is far larger than the cache.
    let mut block = vec![0.0; classes * classes];
    for (j, i) in (0..size).flat_map(|j| (0..size).map(move |i| (j, i))) {
        block.fill(0.0);
        for (&(k, l), gram) in pairs.iter().zip(&grams) {
            let entry = gram[(i, j)];
            (block[k * classes + l], block[l * classes + k]) = (-entry, -entry);
            block[k * classes + k] += entry;
            block[l * classes + l] += entry;
        }
        for (class, column) in block.chunks_exact(classes).enumerate() {
            matrix.col_as_slice_mut(j * classes + class)[i * classes..][..classes].copy_from_slice(column);
        }
    }
    matrix
}
