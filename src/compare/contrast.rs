//! Where the hidden layers disagree with the one neuron.

use super::{Candidate, Verdict};
use crate::explain::Dependence;
use crate::message::Result;
use crate::model::Model;

/// The leading model without hidden layers and the leading one with them, or whichever was compared, on all rows.
#[derive(Default)]
pub(crate) struct Contrast {
    pub candidates: Vec<Candidate>,
    pub dependence: Dependence,
}

impl Verdict {
    /// `recommended` is that model, if it has been refitted already.
    pub(crate) fn contrast(&self, recommended: Option<&Model>) -> Result<Contrast> {
        let candidates: Vec<Candidate> = [false, true].into_iter().filter_map(|deep| self.leading(deep)).collect();
        let refit = |candidate: &Candidate| match recommended {
            Some(model) if *candidate == self.recommended().candidate => Ok(model.clone()),
            _ => self.refit(candidate),
        };
        let models = candidates.iter().map(refit).collect::<Result<Vec<Model>>>()?;
        let Some(last) = models.last() else { return Ok(Contrast::default()) };
        let analysis = last.analyse(&self.dataset.table)?;
        let dependence =
            Dependence::new(&Vec::from_iter(&models), &analysis.sample(), &analysis.standard_deviations()?)?;
        Ok(Contrast { candidates, dependence })
    }

    /// Of the models with hidden layers, or of those without, the recommended one or else the best.
    fn leading(&self, has_hidden: bool) -> Option<Candidate> {
        let best = &self.best_of_kind(has_hidden)?.candidate;
        let recommended = &self.recommended().candidate;
        let is_of_kind = recommended.hidden().is_empty() != has_hidden && *recommended != Candidate::Baseline;
        Some(if is_of_kind { recommended } else { best }.clone())
    }
}
