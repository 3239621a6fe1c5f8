//! The objective's second derivatives, at four levels of detail and of cost.

use faer::Mat;

use super::basis::{Basis, contrasts, variances};
use super::diagonal::Diagonal;
use super::{Objective, Problem};
use crate::kernel::{Cholesky, map_each, vectorised};

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(super) enum Detail {
    /// One number for each parameter, measured about the inputs' means.
    Diagonal,
    /// For a softmax: one matrix of inputs × inputs for each independent contrast of the classes, from samples.
    Blocks,
    /// The whole matrix, from a sample.
    Sampled,
    Exact,
}

/// Operations that fetching one cell of a sampled row costs.
const FETCH: usize = 60;
/// Contrasts cost the square of the number of classes, and with many classes gain little.
const MOST_CONTRASTS: usize = 50;
/// Matrices may hold this many numbers, or more where the fit needs a covariance anyway.
const MOST_CELLS: usize = 25_000_000;

impl Detail {
    /// How many rows this level samples for its matrices in all, or `None` if it would save little.
    fn budget(self, problem: &Problem) -> Option<usize> {
        let (size, outputs) = (problem.design.width() + 1, problem.outputs());
        let affordable = problem.pass_work() as usize / (problem.design.gram_work() + FETCH * size);
        let (budget, all) = match self {
            Self::Blocks => (affordable.max(8 * size * (outputs - 1)), problem.rows() * (outputs - 1)),
            Self::Sampled => (affordable.max(30 * size * outputs), problem.rows() * pairs(outputs).max(1)),
            Self::Diagonal | Self::Exact => return None,
        };
        (2 * budget < all).then_some(budget)
    }

    /// What this level costs, in passes over the rows. `None` where it does not apply or is too large.
    pub fn cost(self, objective: &Objective) -> Option<f64> {
        let problem = objective.problem;
        let (rows, size, outputs) = (problem.rows(), problem.design.width() + 1, problem.outputs());
        let (grams, factors, order) = match self {
            Self::Diagonal => return Some(2.0 + outputs.min(20) as f64 / 2.0),
            Self::Blocks if outputs == 1 || objective.strengths.has_lasso() => return None,
            Self::Blocks => (outputs - 1, outputs - 1, size),
            Self::Sampled if self.budget(problem).is_none() => return None,
            Self::Sampled | Self::Exact => (pairs(outputs).max(1), 1, size * outputs),
        };
        let summing = match self.budget(problem) {
            Some(budget) => {
                (budget * (problem.design.gram_work() + FETCH * size)) as f64 + (grams * rows) as f64 * 40.0
            }
            None => (grams * rows) as f64 * problem.design.gram_work() as f64,
        };
        let factoring = (factors * order) as f64 * order as f64 * (0.6 * order as f64 + 400.0);
        (factors * order <= MOST_CELLS / order).then(|| 0.5 + (summing + factoring) / problem.pass_work())
    }
}

fn pairs(classes: usize) -> usize {
    classes * (classes - 1) / 2
}

/// Something that can stand for the inverse Hessian.
#[derive(Clone)]
pub(super) enum Hessian {
    Factored(Cholesky),
    /// Kept whole, for the L1 penalty's coordinate descent.
    Matrix(Mat<f64>),
    /// One block for each combination of the outputs in `basis`.
    Blocks {
        basis: Basis,
        blocks: Vec<Block>,
    },
}

#[derive(Clone)]
pub(super) enum Block {
    Dense(Cholesky),
    Diagonal(Diagonal),
}

impl Hessian {
    /// `None` if the numbers have overflowed.
    pub fn new(detail: Detail, objective: &Objective, parameters: &[f64]) -> Option<Self> {
        let (problem, budget) = (objective.problem, detail.budget(objective.problem));
        if detail >= Detail::Sampled {
            let mut matrix = whole(problem, parameters, budget);
            add_ridge(&mut matrix, &objective.strengths.ridge, problem.outputs());
            if objective.strengths.has_lasso() {
                return Some(Self::Matrix(matrix));
            }
            hold_classes_together(&mut matrix, problem.outputs());
            return Cholesky::new(matrix.clone()).or_else(|| Cholesky::damped(&matrix)).map(Self::Factored);
        }
        let block = |weights: Vec<f64>| {
            if detail == Detail::Diagonal {
                return Some(Block::Diagonal(Diagonal::new(objective, &weights)));
            }
            let mut matrix = problem.gram(
                &weights,
                budget.map_or(0.0, |budget| {
                    problem.importance(&weights) * (problem.outputs() - 1) as f64 / budget as f64
                }),
            );
            add_ridge(&mut matrix, &objective.strengths.ridge, 1);
            Cholesky::damped(&matrix).map(Block::Dense)
        };
        if problem.outputs() == 1 {
            return Some(Self::Blocks {
                basis: Basis::Outputs,
                blocks: vec![block(problem.row_curvatures(parameters))?],
            });
        }
        let (probabilities, shares) = (problem.probabilities(parameters), problem.shares());
        let basis = match problem.outputs() {
            _ if objective.strengths.has_lasso() => Basis::Outputs,
            ..=MOST_CONTRASTS => Basis::Contrasts(contrasts(&probabilities, &shares)?),
            _ => Basis::CentredOutputs,
        };
        let weights = |at: usize| match &basis {
            Basis::Contrasts(contrasts) => variances(&contrasts[at], &probabilities, &shares),
            _ => probabilities[at].iter().zip(&shares).map(|(p, share)| share * p * (1.0 - p).max(1e-16)).collect(),
        };
        let count = problem.outputs() - usize::from(matches!(basis, Basis::Contrasts(_)));
        let blocks = map_each(count, 100 * problem.rows(), |at| block(weights(at)));
        Some(Self::Blocks { blocks: blocks.into_iter().collect::<Option<_>>()?, basis })
    }

    /// Replaces `vector` by the inverse Hessian times it. Only a diagonal can leave out parameters that are not `free`.
    pub fn solve(&self, vector: &mut [f64], free: Option<&[bool]>) {
        let (basis, blocks) = match self {
            Self::Factored(factor) => return factor.solve(vector),
            Self::Matrix(_) => unreachable!("a whole matrix is for coordinate descent"),
            Self::Blocks { basis, blocks } => (basis, blocks),
        };
        let outputs = blocks.len() + usize::from(matches!(basis, Basis::Contrasts(_)));
        let solve = |at: usize, part: &mut [f64]| match &blocks[at] {
            Block::Dense(factor) => factor.solve(part),
            Block::Diagonal(diagonal) => {
                diagonal.solve(part, |input| free.is_none_or(|free| free[input * outputs + at]))
            }
        };
        if outputs == 1 {
            return solve(0, vector);
        }
        let size = vector.len() / outputs;
        let solved =
            map_each(blocks.len(), size * if let Block::Dense(_) = blocks[0] { 16 * size } else { 200 }, |at| {
                let mut part: Vec<f64> = vector.chunks_exact(outputs).map(|row| basis.along(at, row)).collect();
                solve(at, &mut part);
                part
            });
        for (input, row) in vector.chunks_exact_mut(outputs).enumerate() {
            basis.combine(solved.iter().map(|part| part[input]), row);
        }
    }
}

fn add_ridge(matrix: &mut Mat<f64>, ridge: &[f64], outputs: usize) {
    (0..ridge.len() * outputs).for_each(|at| matrix[(at, at)] += ridge[at / outputs]);
}

/// Moving all of a softmax's classes together changes nothing, and no gradient points that way. Curvature given to that
/// move makes the matrix invertible and changes no step.
fn hold_classes_together(matrix: &mut Mat<f64>, classes: usize) {
    for first in (0..matrix.nrows()).step_by(classes).filter(|_| classes > 1) {
        let least = (first..first + classes).map(|at| matrix[(at, at)]).fold(f64::INFINITY, f64::min);
        let usual = (first..first + classes).map(|at| matrix[(at, at)]).sum::<f64>() / classes as f64;
        let added = least.max(1e-4 * usual) / classes as f64;
        (0..classes * classes).for_each(|at| matrix[(first + at / classes, first + at % classes)] += added);
    }
}

/// The cost's Hessian. A softmax's is the sum over pairs of classes of `(e_k - e_l)(e_k - e_l)ᵀ ⊗ Xᵀ diag(w p_k p_l) X`.
fn whole(problem: &Problem, parameters: &[f64], budget: Option<usize>) -> Mat<f64> {
    let threshold = |weights: &[f64]| budget.map_or(0.0, |budget| problem.importance(weights) / budget as f64);
    let (size, classes) = (problem.design.width() + 1, problem.outputs());
    if classes == 1 {
        let weights = problem.row_curvatures(parameters);
        return problem.gram(&weights, threshold(&weights));
    }
    let (p, shares) = (problem.probabilities(parameters), problem.shares());
    let mut in_pairs = vec![0.0; shares.len()];
    p.iter().for_each(|p| {
        in_pairs.iter_mut().zip(p).zip(&shares).for_each(|((total, p), share)| *total += share * p * (1.0 - p) / 2.0)
    });
    let (threshold, mut matrix) = (threshold(&in_pairs), Mat::zeros(size * classes, size * classes));
    for k in 1..classes {
        let grams = map_each(k, 100 * shares.len() + 100 * size * size, |l| {
            let weights: Vec<f64> =
                vectorised!(p[k].iter().zip(&p[l]).zip(&shares).map(|((a, b), share)| a * b * share).collect());
            problem.gram(&weights, threshold)
        });
        for (l, gram) in grams.iter().enumerate() {
            for (j, i) in (0..size).flat_map(|j| (0..size).map(move |i| (j, i))) {
                for (a, b, sign) in [(k, k, 1.0), (l, l, 1.0), (k, l, -1.0), (l, k, -1.0)] {
                    matrix[(i * classes + a, j * classes + b)] += sign * gram[(i, j)];
                }
            }
        }
    }
    matrix
}
