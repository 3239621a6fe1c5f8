//! Fisher's linear discriminant, as the weights of a network without hidden layers.
//!
//! Against class 0, class k has weights `S⁻¹(m_k - m_0)`, where `S` is the pooled covariance within the classes.

use faer::Mat;

use super::Problem;
use crate::domain::{Labels, Link, Output, Shape, Targets};
use crate::kernel::{Cholesky, Elimination, add_scaled, dot};
use crate::message::{Error, Result, Setting, sentence};

/// A combination of terms has no spread within the classes when that is under this share of its sum of squares.
const FLAT: f64 = 1e-10;

pub(crate) struct Discriminant {
    pub parameters: Vec<f64>,
    counts: Vec<f64>,
    means: Vec<Vec<f64>>,
    /// Each class's weights against class 0.
    weights: Vec<Vec<f64>>,
    within: Cholesky,
}

impl Discriminant {
    /// The inputs must be independent. `separated` explains terms that differ between the classes but never within one.
    pub fn fit(problem: &Problem, separated: impl Fn(&[usize]) -> Error) -> Result<Self> {
        let (width, classes, total) = (problem.design.width(), problem.classes(), problem.targets.total);
        let freedom = total - classes as f64;
        if freedom <= 0.0 {
            let help = "add rows, or scale up weights that are meant to count rows";
            return Err(Error::data("Fisher's discriminant needs more rows than classes", help));
        }
        let distinct_rows: usize = (0..problem.rows()).map(|row| problem.targets.parts(row).count()).sum();
        if width + classes > distinct_rows {
            return Err(Error::data(
                format!(
                    "{distinct_rows} rows in {classes} classes support at most {} terms in Fisher's discriminant, and there are more",
                    distinct_rows.saturating_sub(classes)
                ),
                sentence!["use fewer columns, or ", Setting::ModelNetwork, ", whose penalty copes with any number"],
            ));
        }

        let (priors, means) = class_means(problem)?;
        let mut scatter = problem.design.gram(&problem.targets.relative_weights());
        let squares: Vec<f64> = (0..width).map(|input| scatter[(input, input)]).collect();
        scatter.truncate(width, width);
        for (prior, means) in priors.iter().zip(&means) {
            (0..width).for_each(|j| add_scaled(scatter.col_as_slice_mut(j), -prior * means[j], means));
        }
        if let Some(inputs) = flat_combination(&scatter, &squares) {
            return Err(separated(&problem.terms_of(inputs)));
        }
        let within = Cholesky::new(scatter * (total / freedom))
            .ok_or_else(|| Error::data("the covariance within the classes overflowed", "rescale the columns"))?;

        let weights_of = |class: usize| {
            let mut weights: Vec<f64> = means[class].iter().zip(&means[0]).map(|(own, first)| own - first).collect();
            within.solve(&mut weights);
            weights
        };
        let weights: Vec<Vec<f64>> = (0..classes).map(weights_of).collect();
        let intercept = |class: usize| {
            (priors[class] / priors[0]).ln()
                - (dot(&weights[class], &means[class]) + dot(&weights[class], &means[0])) / 2.0
        };
        let units = classes - problem.outputs()..classes;
        let mut parameters = Vec::with_capacity(problem.shape.parameters());
        (0..width).for_each(|input| parameters.extend(units.clone().map(|class| weights[class][input])));
        parameters.extend(units.map(intercept));
        Ok(Self { parameters, counts: priors.iter().map(|prior| prior * total).collect(), means, weights, within })
    }

    /// The large-sample covariance under the normal model, by the delta method. `docs/mathematics.md` derives it.
    ///
    /// The order is class 1's weights and intercept, then class 2's, and so on.
    pub fn covariance(&self) -> Mat<f64> {
        let (size, classes, inverse) = (self.means[0].len(), self.counts.len(), self.within.inverse());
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

/// The inputs of the first combination that has no spread within the classes. `squares` are their sums of squares.
fn flat_combination(scatter: &Mat<f64>, squares: &[f64]) -> Option<Vec<usize>> {
    let mut elimination = Elimination::default();
    for (input, &square) in squares.iter().enumerate() {
        let products = &scatter.col_as_slice(input)[..input];
        let row = elimination.row(products, scatter[(input, input)]);
        if row.unexplained <= FLAT * square {
            let multiples = elimination.solve(products);
            let takes_part = |&other: &usize| multiples[other].powi(2) * squares[other] > 1e-6 * square;
            return Some((0..input).filter(takes_part).chain([input]).collect());
        }
        elimination.push(row);
    }
    None
}

/// Each class's share of the weight, and its mean of every input.
///
/// Where every probability is 0, the gradient of a sigmoid unit's cost is minus the sum of its own class's rows.
fn class_means(problem: &Problem) -> Result<(Vec<f64>, Vec<Vec<f64>>)> {
    let (width, classes) = (problem.design.width(), problem.classes());
    let mut sums = problem.clone();
    sums.shape = Shape::new(width, &[], classes, Output::Binary(Link::Logit));
    if let Labels::Soft(labels, _) = &problem.targets.labels {
        let both: Vec<f64> = labels.iter().flat_map(|&label| [1.0 - label, label]).collect();
        sums.targets = Targets { labels: Labels::Soft(both.into(), 2), ..problem.targets.clone() };
    }
    let (_, gradient) = sums.cost(&[vec![0.0; width * classes], vec![-1000.0; classes]].concat())?;
    let priors: Vec<f64> = gradient[width * classes..].iter().map(|gradient| -gradient).collect();
    let means = (0..classes)
        .map(|class| (0..width).map(|input| -gradient[input * classes + class] / priors[class]).collect())
        .collect();
    Ok((priors, means))
}
