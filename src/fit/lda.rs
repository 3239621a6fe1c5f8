//! Fisher's linear discriminant, as the weights of a network without hidden layers.
//!
//! Against class 0, class k has weights `S⁻¹(m_k - m_0)`, where `S` is the pooled covariance within the classes.

use faer::Mat;

use super::Problem;
use super::problem::ALIASED;
use crate::kernel::{Cholesky, Link, Output, Shape, Targets, dependent_columns, dot};
use crate::message::{Error, Result};

pub(crate) struct Discriminant {
    /// The inputs that have weights. The rest are constant or collinear within the classes.
    pub inputs: Vec<usize>,
    pub parameters: Vec<f64>,
    counts: Vec<f64>,
    means: Vec<Vec<f64>>,
    /// Each class's weights against class 0.
    weights: Vec<Vec<f64>>,
    within: Cholesky,
}

impl Discriminant {
    /// `flat` explains a term that differs between the classes but never within one.
    pub fn fit(problem: &Problem, flat: impl Fn(usize) -> Error) -> Result<Self> {
        let (width, classes, total) = (problem.design.width(), problem.classes(), problem.targets.total);
        let freedom = total - classes as f64;
        if freedom <= 0.0 {
            return Err(Error::data(
                "Fisher's discriminant needs more rows than classes",
                "add rows, or scale up weights that are meant to count rows",
            ));
        }
        let (shares, all_means) = class_means(problem)?;
        let mut scatter = problem.design.gram(&problem.shares());
        let variances: Vec<f64> = (0..width).map(|at| scatter[(at, at)] - scatter[(at, width)].powi(2)).collect();
        let squares: Vec<f64> = (0..width).map(|at| scatter[(at, at)]).collect();
        for (share, means) in shares.iter().zip(&all_means) {
            (0..width).for_each(|j| {
                crate::kernel::add_scaled(&mut scatter.col_as_slice_mut(j)[..width], -share * means[j], means)
            });
        }
        let varies_within = |input: &usize| scatter[(*input, *input)] > ALIASED * squares[*input];
        if let Some(input) =
            (0..width).find(|input| !varies_within(input) && variances[*input] > 1e3 * ALIASED * squares[*input])
        {
            return Err(flat(problem.design.terms[input]));
        }
        let mut inputs: Vec<usize> = problem.term_order().into_iter().skip(1).filter(varies_within).collect();
        let collinear = dependent_columns(&scatter, &inputs, 100.0 * ALIASED);
        inputs.retain(|input| !collinear.contains(input));
        inputs.sort_unstable();

        let pooled =
            Mat::from_fn(inputs.len(), inputs.len(), |i, j| scatter[(inputs[i], inputs[j])] * (total / freedom));
        let within = Cholesky::damped(&pooled)
            .ok_or_else(|| Error::data("the covariance within the classes overflowed", "rescale the columns"))?;
        let means: Vec<Vec<f64>> =
            all_means.iter().map(|means| inputs.iter().map(|&input| means[input]).collect()).collect();
        let weights_of = |class: usize| {
            let mut weights: Vec<f64> = means[class].iter().zip(&means[0]).map(|(own, first)| own - first).collect();
            within.solve(&mut weights);
            weights
        };
        let weights: Vec<Vec<f64>> = (0..classes).map(weights_of).collect();
        let intercept = |class: usize| {
            (shares[class] / shares[0]).ln()
                - (dot(&weights[class], &means[class]) + dot(&weights[class], &means[0])) / 2.0
        };
        let (units, size, weights_ref) = (classes - problem.outputs()..classes, inputs.len(), &weights);
        let parameters = (0..size)
            .flat_map(|at| units.clone().map(move |class| weights_ref[class][at]))
            .chain(units.clone().map(intercept))
            .collect();
        Ok(Self {
            inputs,
            parameters,
            counts: shares.iter().map(|share| share * total).collect(),
            means,
            weights,
            within,
        })
    }

    /// The large-sample covariance under the normal model, by the delta method. `docs/mathematics.md` derives it.
    ///
    /// The order is class 1's weights and intercept, then class 2's, and so on.
    pub fn covariance(&self) -> Mat<f64> {
        let (size, classes, inverse) = (self.inputs.len(), self.counts.len(), self.within.inverse());
        let freedom = self.counts.iter().sum::<f64>() - classes as f64;
        let combined = |class: usize, sign: f64, scale: f64| -> Vec<f64> {
            self.means[class].iter().zip(&self.means[0]).map(|(own, first)| scale * (own + sign * first)).collect()
        };
        let mut covariance = Mat::zeros((classes - 1) * (size + 1), (classes - 1) * (size + 1));
        for (k, l) in (1..classes).flat_map(|k| (1..classes).map(move |l| (k, l))) {
            let (own, first) = (f64::from(k == l) / self.counts[k], self.counts[0].recip());
            let (b_k, b_l, middle_k, middle_l) =
                (&self.weights[k], &self.weights[l], combined(k, 1.0, 0.5), combined(l, 1.0, 0.5));
            let (distance, skew) = (dot(b_k, &combined(l, -1.0, 1.0)), (own - first) / 2.0);
            let mut block =
                covariance.as_mut().submatrix_mut((k - 1) * (size + 1), (l - 1) * (size + 1), size + 1, size + 1);
            block[(size, size)] =
                (own + first) * (1.0 + distance / 4.0) + skew * (dot(&middle_k, b_l) + dot(&middle_l, b_k));
            for j in 0..size {
                block[(j, size)] -= skew * b_l[j];
                block[(size, j)] -= skew * b_k[j];
                for i in 0..size {
                    let entry = inverse[(i, j)] * (own + first + distance / freedom) + b_l[i] * b_k[j] / freedom;
                    block[(i, j)] = entry;
                    block[(i, size)] -= entry * middle_l[j];
                    block[(size, j)] -= entry * middle_k[i];
                    block[(size, size)] += middle_k[i] * entry * middle_l[j];
                }
            }
        }
        covariance
    }
}

/// Each class's share of the weight, and its mean of every input.
///
/// Where every probability is 0, the gradient of a sigmoid unit's cost is minus the sum of its own class's rows.
fn class_means(problem: &Problem) -> Result<(Vec<f64>, Vec<Vec<f64>>)> {
    let (width, classes) = (problem.design.width(), problem.classes());
    let mut sums = problem.clone();
    sums.shape = Shape::new(width, &[], classes, Output::Binary(Link::Logit));
    if let crate::kernel::Labels::Shares(shares) = &problem.targets.labels {
        let both: Vec<f64> = shares.iter().flat_map(|&share| [1.0 - share, share]).collect();
        sums.targets = Targets { labels: crate::kernel::Labels::Shares(both.into()), ..problem.targets.clone() };
    }
    let (_, gradient) = sums.cost(&[vec![0.0; width * classes], vec![-1000.0; classes]].concat())?;
    let shares: Vec<f64> = gradient[width * classes..].iter().map(|slope| -slope).collect();
    let means = (0..classes)
        .map(|class| (0..width).map(|input| -gradient[input * classes + class] / shares[class]).collect())
        .collect();
    Ok((shares, means))
}
