//! What a comparison's page draws: the leading model of each rung, refitted, and where they disagree.

use super::{Candidate, Rung, Score, Verdict};
use crate::explain::{Dependence, Effect, Interaction};
use crate::kernel::map_each;
use crate::message::Result;
use crate::model::Model;
use crate::terms::Variable;

/// Roughly the operations that drawing one term takes.
const WORK: usize = 100_000_000;

#[derive(Default)]
pub(crate) struct Drawing {
    /// Of the models that are drawn, from the lowest rung up.
    pub scores: Vec<Score>,
    pub dependence: Dependence,
    /// For each column that the search gave a curve, and each pair that it multiplied, the largest gain first.
    pub curves: Vec<Effect>,
    pub products: Vec<Interaction>,
}

impl Verdict {
    /// `recommended` is that model, if it has been refitted already. It is drawn only if all the rows were judged.
    pub(crate) fn drawing(&self, recommended: Option<&Model>) -> Result<Drawing> {
        let mut judged: Vec<usize> = self.judged.table_rows().iter().collect();
        judged.dedup();
        let is_whole = judged.len() == self.dataset.rows.len();
        let (dataset, table) = if is_whole {
            (&self.dataset, self.dataset.table.clone())
        } else {
            (&self.judged, self.dataset.table.take(judged)?)
        };

        let rungs = [Rung::Neuron, Rung::Terms, Rung::Hidden];
        let mut drawn: Vec<(Score, Model)> = Vec::new();
        for score in rungs.into_iter().filter_map(|rung| self.leading(rung)) {
            let known = recommended.filter(|_| is_whole && score == self.recommended()).cloned();
            let model = known.map_or_else(|| self.fit_on(dataset, &score.candidate), Ok)?;
            // Named candidates may read different columns, and then have no rows in common to be drawn on.
            drawn.retain(|(_, lower)| read_alike(lower, &model));
            drawn.push((score.clone(), model));
        }
        let models: Vec<&Model> = drawn.iter().map(|(_, model)| model).collect();
        let Some(last) = models.last() else { return Ok(Drawing::default()) };
        let analysis = last.analyse(&table)?;
        let sample = analysis.sample();
        let dependence = Dependence::new(&models, &sample, &analysis.standard_deviations()?)?;

        let has_terms = drawn.iter().any(|(score, _)| score.candidate == Candidate::Terms);
        let products = self.formula.iter().filter(|_| has_terms).flat_map(|formula| &formula.products);
        let found: indexmap::IndexSet<Vec<usize>> =
            products.map(|product| product.iter().map(|&(variable, _)| variable).collect()).collect();
        let (curves, pairs): (Vec<_>, Vec<_>) = found.into_iter().partition(|variables| variables.len() == 1);
        let curves = map_each(curves.len(), WORK, |index| sample.effect(&models, curves[index][0]));
        let products =
            map_each(pairs.len(), WORK, |index| sample.interaction(&models, [pairs[index][0], pairs[index][1]]));
        Ok(Drawing {
            dependence,
            curves: curves.into_iter().collect::<Result<_>>()?,
            products: products.into_iter().collect::<Result<_>>()?,
            scores: drawn.into_iter().map(|(score, _)| score).collect(),
        })
    }
}

/// Whether one set of values serves both models.
fn read_alike(first: &Model, second: &Model) -> bool {
    let role = |variable: &Variable| (variable.name.clone(), std::mem::discriminant(&variable.holds));
    first.encoder.encoding.variables.iter().map(role).eq(second.encoder.encoding.variables.iter().map(role))
}
