//! Where the hidden layers disagree with the one neuron.

use super::{Candidate, Score, Verdict};
use crate::explain::Dependence;
use crate::message::Result;
use crate::model::Model;
use crate::terms::Variable;

/// The leading model without hidden layers and the leading one with them, or whichever was compared, on all rows.
#[derive(Default)]
pub(crate) struct Contrast {
    pub scores: Vec<Score>,
    pub dependence: Dependence,
}

impl Verdict {
    /// `recommended` is that model, if it has been refitted already.
    pub(crate) fn contrast(&self, recommended: Option<&Model>) -> Result<Contrast> {
        let mut scores: Vec<Score> = [false, true].into_iter().filter_map(|deep| self.leading(deep)).collect();
        let refit = |Score { candidate, .. }: &Score| match recommended {
            Some(model) if *candidate == self.recommended().candidate => Ok(model.clone()),
            _ => self.refit(candidate),
        };
        let mut models = scores.iter().map(refit).collect::<Result<Vec<Model>>>()?;
        // Named candidates may read different columns, and then have no rows in common to be drawn on.
        if matches!(&models[..], [first, last] if !read_alike(first, last)) {
            scores.remove(0);
            models.remove(0);
        }
        let Some(last) = models.last() else { return Ok(Contrast::default()) };
        let analysis = last.analyse(&self.dataset.table)?;
        let dependence =
            Dependence::new(&Vec::from_iter(&models), &analysis.sample(), &analysis.standard_deviations()?)?;
        Ok(Contrast { scores, dependence })
    }

    /// Of the models with hidden layers, or of those without, the recommended one or else the best.
    fn leading(&self, has_hidden: bool) -> Option<Score> {
        let (best, recommended) = (self.best_of_kind(has_hidden)?, self.recommended());
        let is_of_kind = recommended.hidden.is_empty() != has_hidden && recommended.candidate != Candidate::Baseline;
        Some(if is_of_kind { recommended } else { best }.clone())
    }
}

/// Whether one set of values serves both models.
fn read_alike(first: &Model, second: &Model) -> bool {
    let role = |variable: &Variable| (variable.name.clone(), std::mem::discriminant(&variable.holds));
    first.encoder.encoding.variables.iter().map(role).eq(second.encoder.encoding.variables.iter().map(role))
}
