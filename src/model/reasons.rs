//! The columns that moved each row's score most, from that of a baseline row whose terms are at their training means.
//!
//! The weights, or behind hidden layers the rescale rule, give each term a multiplier. `terms::Shapley` splits each
//! term's part among its columns.

use std::sync::OnceLock;

use rayon::prelude::*;

use super::predict::Scores;
use super::{Estimate, Model};
use crate::domain::Link;
use crate::kernel::{Design, Rescale, dot, row_logits, secant};
use crate::message::{Error, ErrorKind, Result, limits};
use crate::metrics::Scored;
use crate::table::Table;
use crate::terms::{Shapley, Slopes};

/// The most rows that a thread takes at a time. It is no power of two, so that a block's columns spread over the cache.
const BLOCK_ROWS: usize = 1000;
/// Wide rows come in smaller blocks, of about this many numbers.
const BLOCK_CELLS: usize = 1 << 16;

/// A column, and how far it moved a row's score.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Reason<'a> {
    /// The column's name. Each index of sparse input is a column.
    pub column: &'a str,
    /// To the positive class's log-odds. With more than two classes, to the predicted class's logit less the mean logit.
    pub contribution: f64,
}

/// The columns behind the score of each row of a table.
#[derive(Clone, Debug)]
pub struct Reasons {
    columns: Vec<String>,
    ranking: Ranking,
}

impl Reasons {
    /// A row's reasons, from the largest in absolute size. A row that could not be scored has none.
    pub fn of(&self, row: usize) -> impl Iterator<Item = Reason<'_>> {
        let reason = |&(column, contribution): &(usize, f64)| Reason { column: &self.columns[column], contribution };
        self.ranking.of(row).iter().map(reason)
    }
}

/// `[rows, count]` pairs of a column's index and its contribution, which is NaN in a row that has no score.
#[derive(Clone, Debug)]
pub(crate) struct Ranking {
    count: usize,
    pairs: Vec<(usize, f64)>,
}

impl Ranking {
    pub fn of(&self, row: usize) -> &[(usize, f64)] {
        let pairs = self.pairs.chunks_exact(self.count.max(1)).nth(row).unwrap_or_default();
        if pairs.iter().all(|(_, contribution)| contribution.is_finite()) { pairs } else { &[] }
    }
}

/// # Reasons
impl Model {
    /// For each row, up to `count` columns that moved its score most, from that of a row whose terms are at their
    /// training means. The contributions of all the columns add up to the whole difference.
    ///
    /// A product is split among its columns by their Shapley values, and hidden layers by DeepLIFT's rescale rule.
    ///
    /// ```
    /// # use logitnet::{Classifier, Table};
    /// # let table = Table::read("examples/data/penguins.csv")?;
    /// let model = Classifier::new().fit(&table, "sex")?;
    /// for reason in model.reasons(&table, 3)?.of(0) {
    ///     println!("{}: {:+.2}", reason.column, reason.contribution);
    /// }
    /// # Ok::<(), logitnet::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`predict`](Self::predict), and for a model from a version 1 file that lacks the means.
    pub fn reasons(&self, table: &Table, count: usize) -> Result<Reasons> {
        let explainer = Explainer::new(self, count)?;
        let ranking = explainer.rank(&self.score_table(table, &mut Vec::new())?)?;
        Ok(Reasons { columns: explainer.shapley.columns, ranking })
    }
}

/// What reasons need of a model, made once for all its rows.
#[derive(Clone, Debug)]
pub(crate) struct Explainer<'a> {
    model: &'a Model,
    shapley: Shapley,
    /// The reasons of one row: no more than there are columns.
    pub count: usize,
    /// One neuron's score at the baseline.
    baseline_score: f64,
    /// Only with hidden layers.
    rescale: Option<Rescale<'a>>,
    /// Without them, rows that explain the same output unit have the same slopes.
    slopes: Vec<OnceLock<Slopes>>,
}

impl<'a> Explainer<'a> {
    pub fn new(model: &'a Model, count: usize) -> Result<Self> {
        let (encoding, Estimate { parameters, steps, .. }) = (&model.encoder.encoding, &model.estimate);
        let means = encoding.means.as_ref().ok_or_else(|| {
            let message = "reasons are measured from the training means, and this model was saved without them";
            Error::new(ErrorKind::ModelFile, message, "fit the model again")
        })?;
        let shapley = Shapley::new(encoding, means)?;
        let mut logits = vec![0.0; model.shape.outputs()];
        row_logits(&model.shape, parameters, steps, &means.terms, &model.centres, &mut logits);
        let baseline_score = logits[0] + encoding.offset.map_or(0.0, |_| means.margins[0]);
        let baseline = means.terms.iter().zip(&model.centres).map(|(mean, centre)| mean - centre);
        let rescale =
            (!model.hidden().is_empty()).then(|| Rescale::new(&model.shape, parameters, steps, baseline.collect()));
        let count = count.min(shapley.columns.len());
        Ok(Self { model, shapley, count, baseline_score, rescale, slopes: vec![OnceLock::new(); logits.len()] })
    }

    pub fn columns(&self) -> &[String] {
        &self.shapley.columns
    }

    pub fn rank(&self, scores: &Scores) -> Result<Ranking> {
        let (count, Scores { values, rows, logits, .. }) = (self.count, scores);
        limits::REASONS.check("one batch of rows", scores.table_rows * count, "ask for fewer reasons in each row")?;
        let design = self.shapley.design(values, rows)?;
        let units: Vec<usize> = match self.model.shape.outputs() {
            1 => vec![0; rows.len()],
            classes => logits.chunks_exact(classes).map(|row| Scored::decide(row, self.model.threshold())).collect(),
        };
        let row_cells = if self.rescale.is_some() { self.model.shape.widest() } else { self.shapley.named };
        let block_rows = BLOCK_CELLS.div_ceil(row_cells.max(1)).min(BLOCK_ROWS);
        let mut pairs = vec![(0, 0.0); rows.len() * count];
        let blocks = pairs.par_chunks_mut(block_rows * count.max(1)).enumerate();
        blocks.for_each(|(block, pairs)| self.rank_block(&design, &units, block * block_rows, pairs));
        if self.model.link() != Link::Logit {
            self.to_log_odds(&self.model.scores(values, rows)?.1, &mut pairs);
        }
        Ok(Ranking { count, pairs: scores.spread(pairs, count, (0, f64::NAN)) })
    }

    /// Fills `pairs` for the design's rows from `first` on. Each row explains its own of the output `units`.
    fn rank_block(&self, design: &Design, units: &[usize], first: usize, pairs: &mut [(usize, f64)]) {
        let count = self.count;
        let mut rows: Vec<usize> = (first..first + pairs.len() / count).collect();
        let mut write = |row: usize, found: &[_]| pairs[(row - first) * count..][..count].copy_from_slice(found);
        if let Some(rescale) = &self.rescale {
            let row = |&row: &usize| (self.terms(design, row), self.output_weights(units[row]));
            for (multipliers, &row) in rescale.multipliers(&Vec::from_iter(rows.iter().map(row))).iter().zip(&rows) {
                self.shapley.slopes(multipliers).largest(count, design, &[row], &mut write);
            }
        } else {
            rows.sort_by_key(|&row| units[row]);
            for alike in rows.chunk_by(|&a, &b| units[a] == units[b]) {
                let unit = units[alike[0]];
                self.slopes[unit].get_or_init(|| self.linear_slopes(unit)).largest(count, design, alike, &mut write);
            }
        }
    }

    /// The sum of the output units that is explained: the only one, or one less the mean of all.
    fn output_weights(&self, unit: usize) -> Vec<f64> {
        let outputs = self.model.shape.outputs();
        let mut weights = vec![if outputs == 1 { 0.0 } else { -1.0 / outputs as f64 }; outputs];
        weights[unit] += 1.0;
        weights
    }

    fn linear_slopes(&self, unit: usize) -> Slopes {
        let (layer, output) = (self.model.shape.last(), self.output_weights(unit));
        let weights = self.model.estimate.parameters[layer.weights()].chunks_exact(layer.units);
        let of_offset = 1.0;
        self.shapley.slopes(&weights.map(|weights| dot(weights, &output)).chain([of_offset]).collect::<Vec<_>>())
    }

    /// A row's centred terms, without the margins.
    fn terms(&self, design: &Design, row: usize) -> Vec<f64> {
        let mut inputs = vec![0.0; design.width()];
        design.for_row(row, |input, value| inputs[design.terms[input]] = value);
        inputs.split_off(self.shapley.first_term)
    }

    /// A link other than the logit is one more curve to rescale.
    fn to_log_odds(&self, scores: &[f64], pairs: &mut [(usize, f64)]) {
        let curve = |score: f64| self.model.link().log_odds(score);
        let baseline = [self.baseline_score, curve(self.baseline_score)];
        for (&score, pairs) in scores.iter().zip(pairs.chunks_exact_mut(self.count.max(1))) {
            let slope = secant(baseline, [score, curve(score)], curve);
            pairs.iter_mut().for_each(|(_, contribution)| *contribution *= slope);
        }
    }
}
