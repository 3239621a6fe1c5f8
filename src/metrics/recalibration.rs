//! The calibration slope and intercept: logistic fits of the labels on the predicted log-odds (Cox, 1958).

use std::sync::Arc;

use super::Ranking;
use crate::domain::{Labels, Link, Targets};
use crate::kernel::{Cells, Column, Design};
use crate::solve::{Objective, Problem, Solver, exact};

impl Ranking {
    /// `b` in `a + b × log-odds`, and `a` in `a + log-odds`. One that has no finite estimate is `None`.
    pub fn calibration_slope_and_intercept(&self) -> (Option<f64>, Option<f64>) {
        let Some(overlap) = self.overlap() else { return (None, None) };
        let log_odds = || self.rows.iter().map(|&(z, _)| z);
        let labels = Labels::Classes(Arc::new(self.rows.iter().map(|&(_, weight)| u32::from(weight > 0.0)).collect()));
        let targets = Targets::unweighted(labels).weighted(self.rows.iter().map(|(_, weight)| weight.abs()).collect());
        rayon::join(
            || if overlap > 0.0 { slope(log_odds().collect(), &targets) } else { None },
            || {
                first_coefficient(
                    Vec::new(),
                    Targets { offsets: Some(Arc::new(log_odds().collect())), ..targets.clone() },
                )
            },
        )
    }
}

fn slope(log_odds: Cells, targets: &Targets<f64>) -> Option<f64> {
    let mut column = Column::new(Arc::new(log_odds));
    let moments = Design::dense(targets.rows(), vec![column.clone()]).moments(targets)[0];
    if moments.constant || !moments.deviation.is_normal() {
        return None;
    }
    column.standardise(&moments, moments.median);
    Some(first_coefficient(vec![column], targets.clone())? / moments.deviation)
}

/// Of an unpenalised logistic fit, whose intercept comes after its columns.
fn first_coefficient(columns: Vec<Column>, targets: Targets<f64>) -> Option<f64> {
    let problem = Problem::new(Design::dense(targets.rows(), columns), targets, 2, Link::Logit);
    Some(exact::minimise(&Solver::default(), &Objective::unpenalised(&problem), None).ok()?.parameters[0])
}
