//! A model applied to rows.

use burn::tensor::{Tensor, TensorData};

use super::{Estimate, Model};
use crate::domain::{RowSelection, Step, Targets};
use crate::kernel;
use crate::kernel::{Design, Inputs, RowCopy, Stepped, softmax_rows};
use crate::message::text::{counted, named};
use crate::message::{Error, Result};
use crate::metrics::{Evaluation, Scored, WeightKind};
use crate::table::Table;
use crate::terms::{Cause, Caveat, Notes, Response, Roles, Tally, Value, Values, require_rows};

/// A row with a larger logit has overflowed: the difference of two such logits might not be finite.
pub(crate) const LARGEST_LOGIT: f64 = 1e307;

/// A model's answers for each row of a table, in order. A row that could not be scored has `None`.
#[derive(Clone, Debug)]
pub struct Predictions {
    pub(crate) classes: Vec<String>,
    threshold: f64,
    /// `[rows, classes]`, with NaN for a row that has no score.
    logits: Vec<f64>,
    probabilities: Vec<f64>,
    caveats: Vec<Caveat>,
}

impl Predictions {
    pub(crate) fn new(classes: Vec<String>, threshold: f64, logits: Vec<f64>, caveats: Vec<Caveat>) -> Self {
        let mut probabilities = logits.clone();
        softmax_rows(&mut probabilities, classes.len());
        Self { classes, threshold, logits, probabilities, caveats }
    }

    /// The number of rows, scored or not.
    pub fn rows(&self) -> usize {
        self.logits.len() / self.classes.len()
    }

    /// The predicted class's index among [`Model::classes`].
    pub fn class(&self, row: usize) -> Option<usize> {
        self.logits(row).map(|logits| Scored::decide(logits, self.threshold))
    }

    /// The predicted class.
    pub fn label(&self, row: usize) -> Option<&str> {
        self.class(row).map(|class| self.classes[class].as_str())
    }

    /// The probability of each class.
    pub fn probabilities(&self, row: usize) -> Option<&[f64]> {
        self.probabilities.chunks_exact(self.classes.len()).nth(row).filter(|row| !row[0].is_nan())
    }

    /// The logit of each class. For two classes that is 0 and the log-odds.
    pub fn logits(&self, row: usize) -> Option<&[f64]> {
        self.logits.chunks_exact(self.classes.len()).nth(row).filter(|row| !row[0].is_nan())
    }

    /// Every probability, as a `[rows, classes]` matrix, row by row. A row that could not be scored is NaN.
    pub fn probability_matrix(&self) -> &[f64] {
        &self.probabilities
    }

    /// Every logit, as a `[rows, classes]` matrix, row by row. A row that could not be scored is NaN.
    pub fn logit_matrix(&self) -> &[f64] {
        &self.logits
    }

    /// The rows that were not scored, or not as usual, counted by cause.
    pub fn caveats(&self) -> &[Caveat] {
        &self.caveats
    }
}

/// A model's answer for one row.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Prediction<'a> {
    /// The predicted class, or `None` if the row could not be scored.
    pub label: Option<&'a str>,
    /// The probability of each class. Empty if the row could not be scored.
    pub probabilities: Vec<f64>,
    /// Why not, or what was odd about it: unseen levels that added nothing, and numbers far out of range.
    pub caveats: Vec<Caveat>,
}

/// The rows of a table that have a score.
pub(crate) struct Scores {
    pub values: Vec<Values>,
    pub rows: RowSelection,
    /// `[rows, classes]`
    pub logits: Vec<f64>,
    pub table_rows: usize,
}

impl Scores {
    /// From `width` values for each scored row, to as many for each row of the table.
    pub fn spread<T: Copy>(&self, values: Vec<T>, width: usize, absent: T) -> Vec<T> {
        if self.rows.len() == self.table_rows || width == 0 {
            return values;
        }
        spread(&self.rows, &values, self.table_rows, width, absent)
    }
}

/// The rows of a table that have both a label and a score.
pub(crate) struct Labelled {
    pub values: Vec<Values>,
    pub response: Response,
    pub rows: RowSelection,
    pub targets: Targets<f64>,
    /// `[rows, classes]`
    pub logits: Vec<f64>,
    pub dropped: usize,
    pub caveats: Vec<Caveat>,
}

/// # Predicting
impl Model {
    /// Scores every row. Columns are found by name, and their types, levels and markers come from the model alone.
    pub fn predict(&self, table: &Table) -> Result<Predictions> {
        let mut caveats = Vec::new();
        let scores = self.score_table(table, &mut caveats)?;
        Ok(self.predictions(scores, caveats))
    }

    /// What is odd about each row: why it has no score, or its unseen levels and its numbers far out of range. Most rows
    /// have nothing. [`Predictions::caveats`] counts the same things.
    pub fn notes(&self, table: &Table) -> Result<Vec<Vec<Caveat>>> {
        let mut notes = Notes { caveats: Vec::new(), by_row: Some(vec![Vec::new(); table.rows()]) };
        self.score_table(table, &mut notes)?;
        Ok(notes.by_row.unwrap_or_default())
    }

    pub(crate) fn score_table(&self, table: &Table, tally: &mut impl Tally) -> Result<Scores> {
        let all = RowSelection::All(table.rows());
        let filled = tally.remove(&all, |row| table.is_blank(row), |_| Caveat::new(Cause::EmptyRow, None, None));
        let values = self.encoder.encoding.read(table)?;
        let (rows, logits) = self.score(&values, filled, tally)?;
        Ok(Scores { values, rows, logits, table_rows: table.rows() })
    }

    pub(crate) fn predictions(&self, mut scores: Scores, caveats: Vec<Caveat>) -> Predictions {
        let logits = std::mem::take(&mut scores.logits);
        let logits = scores.spread(logits, self.classes().len(), f64::NAN);
        Predictions::new(self.classes().to_vec(), self.threshold(), logits, caveats)
    }

    /// Scores values that are given row by row. NaN is a missing cell.
    ///
    /// A row is as wide as the matrix that the model was fitted on. If it was fitted on named columns, a row has a
    /// value for each of [`columns`](Self::columns), in that order.
    pub fn predict_slices<T: Copy + Into<f64> + Sync>(&self, values: &[T]) -> Result<Predictions> {
        let encoding = &self.encoder.encoding;
        let width = encoding.matrix_width.unwrap_or_else(|| self.columns().count());
        if width == 0 {
            return Err(Error::data("the model takes no dense columns", "give a Table to Model::predict"));
        }
        Table::lend_rows(values, width, || Ok(Table::new()), |table| self.predict_matrix(table))
    }

    /// Each class's probability, on the device and in the type of `inputs`. `[rows, columns]` -> `[rows, classes]`.
    ///
    /// The columns are those of [`predict_slices`](Self::predict_slices), and a row that cannot be scored is NaN. It is
    /// computed on the CPU and has no gradient: for one, use [`network`](Self::network).
    pub fn predict_tensor(&self, inputs: Tensor<2>) -> Result<Tensor<2>> {
        let device = inputs.device();
        let dtype = inputs.dtype();
        let predictions = self.predict_matrix(&Table::from_tensor(inputs)?)?;
        let shape = [predictions.rows(), self.classes().len()];
        Ok(Tensor::from_data(TensorData::new(predictions.probabilities, shape), (&device, dtype)))
    }

    fn predict_matrix(&self, matrix: &Table) -> Result<Predictions> {
        if self.encoder.encoding.matrix_width.is_some() {
            return self.predict(matrix);
        }
        let expected = self.columns().count();
        let width = matrix.columns().len();
        if width != expected {
            let message = format!("the model takes {}, and this matrix has {width}", counted(expected, "column"));
            return Err(Error::data(message, format!("give {}, in that order", named(self.columns()))));
        }
        self.predict(&matrix.renamed(self.columns()))
    }

    /// Scores one row of named values. It is quickest when they come in the order of [`columns`](Self::columns).
    ///
    /// ```
    /// # use logitnet::{Classifier, Table};
    /// # let table = Table::read("examples/data/penguins.csv")?;
    /// let model = Classifier::new().features(["island", "bill_length_mm"]).fit(&table, "species")?;
    /// let prediction = model.predict_row(&[("island", "Dream".into()), ("bill_length_mm", 50.2.into())])?;
    /// assert_eq!(prediction.label, Some("Chinstrap"));
    /// # Ok::<(), logitnet::Error>(())
    /// ```
    pub fn predict_row(&self, cells: &[(&str, Value)]) -> Result<Prediction<'_>> {
        let mut inputs = vec![0.0; self.centres.len()];
        let mut caveats = Vec::new();
        let mut probabilities = vec![0.0; self.classes().len()];
        let offset = self.encoder.encoding.row(cells, &mut caveats, &mut inputs)?;
        let class = offset.and_then(|offset| self.score_inputs(&inputs, offset, &mut probabilities));
        let Some(class) = class else {
            if offset.is_some() {
                caveats.push(Caveat::new(Cause::Overflow, None, None));
            }
            caveats.drain(..caveats.len() - 1);
            return Ok(Prediction { label: None, probabilities: Vec::new(), caveats });
        };
        Ok(Prediction { label: Some(&self.classes()[class]), probabilities, caveats })
    }

    /// The quickest way to score one row: takes its [`inputs`](Self::inputs) in order, writes each class's probability,
    /// and returns the predicted class's index.
    #[inline]
    pub fn predict_inputs(&self, inputs: &[f64], probabilities: &mut [f64]) -> Result<usize> {
        let is_usable = inputs.len() == self.centres.len()
            && probabilities.len() == self.classes().len()
            && self.encoder.encoding.offset.is_none();
        let class = if is_usable { self.score_inputs(inputs, 0.0, probabilities) } else { None };
        class.ok_or_else(|| self.unusable(inputs.len(), probabilities.len()))
    }

    #[cold]
    fn unusable(&self, inputs: usize, classes: usize) -> Error {
        let message = format!(
            "the model takes {} finite inputs and has {} classes, and got {inputs} inputs and room for {classes}",
            self.centres.len(),
            self.classes().len()
        );
        Error::data(message, "for missing values or an offset, use predict_row")
    }

    #[inline]
    fn score_inputs(&self, inputs: &[f64], offset: f64, logits: &mut [f64]) -> Option<usize> {
        let first = logits.len() - self.shape.outputs();
        let Estimate { parameters, steps, .. } = &self.estimate;
        kernel::row_logits(&self.shape, parameters, steps, inputs, &self.centres, &mut logits[first..]);
        if let [negative, positive] = logits {
            let log_odds = self.link().log_odds(*positive + offset);
            (*negative, *positive) = kernel::sigmoid_pair(log_odds);
            return log_odds.is_finite().then(|| Scored::decide(&[0.0, log_odds], self.threshold()));
        }
        let class = logits.iter().sum::<f64>().is_finite().then(|| Scored::decide(logits, self.threshold()))?;
        softmax_rows(logits, logits.len());
        Some(class)
    }

    /// Measures the model on labelled rows. If the table has the model's weight column, it is used.
    pub fn evaluate(&self, table: &Table) -> Result<Evaluation> {
        let roles = Roles { cluster: None, group: None, ..self.encoder.roles.clone() };
        let Labelled { response, rows, targets, logits, dropped, caveats, .. } = self.labelled_as(table, &roles)?;
        let weight_kind = if response.weights_count_rows(&rows) {
            Some(WeightKind::Frequency)
        } else {
            (roles.sampling && roles.trials.is_none()).then_some(WeightKind::Sampling)
        };
        let scored =
            Scored { logits: &logits, targets: &targets, classes: self.classes().len(), threshold: self.threshold() };
        let evaluation = scored.evaluation(self.classes().to_vec(), self.costs(), weight_kind);
        Ok(Evaluation { rows_dropped: dropped, caveats, ..evaluation })
    }

    pub(crate) fn labelled(&self, table: &Table) -> Result<Labelled> {
        self.labelled_as(table, &self.encoder.roles)
    }

    fn labelled_as(&self, table: &Table, roles: &Roles) -> Result<Labelled> {
        let encoding = &self.encoder.encoding;
        let mut caveats = Vec::new();
        let (values, response, rows) = self.encoder.labelled(table, roles, &mut caveats)?;
        let (rows, logits) = self.score(&values, rows, &mut caveats)?;
        require_rows(table, &rows, &caveats)?;
        let dropped = response.present_rows().len() - rows.len();
        let targets =
            Targets { offsets: encoding.offsets(&values, &rows), ..response.targets(&self.encoder.classes, &rows)? };
        Ok(Labelled { values, response, dropped, rows, targets, logits, caveats })
    }

    /// The design of rows that can be scored, and the output units' scores on it, offset included.
    pub(crate) fn scores(&self, values: &[Values], rows: &RowSelection) -> Result<(Design, Vec<f64>)> {
        let design = self.encoder.encoding.design(values, rows)?;
        let mut scores = if self.estimate.steps.is_empty() {
            self.mean_logits(&design, &design)
        } else {
            let steps = &self.estimate.steps;
            let steps = &steps.map(|step| Step { input: steps.position(step.input).unwrap_or(0), ..step });
            self.mean_logits(&design, &Stepped { rows: RowCopy::new(&design, f64::INFINITY).all(rows.len()), steps })
        };
        if let Some(offsets) = self.encoder.encoding.offsets(values, rows) {
            kernel::add_scaled(&mut scores, 1.0, &offsets);
        }
        Ok((design, scores))
    }

    /// The members' mean logits on `inputs`, which are in the order of the design's.
    fn mean_logits(&self, design: &Design, inputs: &dyn Inputs<f64>) -> Vec<f64> {
        let units = self.shape.layers[0].units;
        let members = self.estimate.parameters.chunks_exact(self.shape.parameters());
        let members: Vec<_> = members.map(|own| design.parameters(own, units, self.centres.len() * units)).collect();
        match &members[..] {
            [only] => kernel::logits(inputs, &self.shape, only),
            _ => kernel::mean_logits(inputs, &self.shape, &members),
        }
    }

    /// The `[rows, classes]` logits of rows that can be scored. Of two classes they are 0 and the log-odds.
    pub(crate) fn class_logits(&self, values: &[Values], rows: &RowSelection) -> Result<Vec<f64>> {
        let (_, scores) = self.scores(values, rows)?;
        if self.classes().len() > 2 {
            return Ok(scores);
        }
        Ok(scores.into_iter().flat_map(|z| [0.0, self.link().log_odds(z)]).collect())
    }

    /// Those of `rows` that can be scored, and their `[rows, classes]` logits. `tally` gets the others, and the odd ones.
    pub(crate) fn score(
        &self,
        values: &[Values],
        rows: RowSelection,
        tally: &mut impl Tally,
    ) -> Result<(RowSelection, Vec<f64>)> {
        let mut rows = self.encoder.encoding.screen(values, rows, tally);
        let mut logits = self.class_logits(values, &rows)?;
        let is_finite = |logits: &[f64]| logits.iter().all(|z| z.abs() < LARGEST_LOGIT);
        if !is_finite(&logits) {
            let by_row: Vec<&[f64]> = logits.chunks_exact(self.classes().len()).collect();
            let (kept, overflowed): (Vec<u32>, _) =
                (0..rows.len() as u32).partition(|&row| is_finite(by_row[row as usize]));
            tally.record(rows.pick(&overflowed).iter(), |_| Caveat::new(Cause::Overflow, None, None));
            logits = kept.iter().flat_map(|&row| by_row[row as usize]).copied().collect();
            rows = rows.pick(&kept);
        }
        self.encoder.encoding.remark(values, &rows, tally);
        Ok((rows, logits))
    }
}

/// `width` values for each of `rows`, put at their indices among `total` rows.
pub(crate) fn spread<T: Copy>(rows: &RowSelection, values: &[T], total: usize, width: usize, absent: T) -> Vec<T> {
    let mut all = vec![absent; total * width];
    rows.iter()
        .zip(values.chunks_exact(width))
        .for_each(|(row, values)| all[row * width..][..width].copy_from_slice(values));
    all
}
