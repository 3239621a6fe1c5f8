//! What a model knows of its table, as a value that users hold.

use burn::prelude::*;

use super::robust::{PROBES, robust, training_bound};
use super::{Caveat, Columns, Dataset, Encoding, Response, Roles, Values};
use crate::domain::{Decision, RowSelection, Staircase, StepUnits, Targets};
use crate::kernel::{Column, Design, Inputs, Moments, map_each};
use crate::message::text::listed;
use crate::message::{Error, ErrorKind, Result, limits, require};
use crate::nn::{self, NetworkConfig, StepsConfig};
use crate::table::{Levels, Remedies, Table};
use crate::train::Batch;

/// Turns a table into a network's inputs and labels. It holds the levels, fills, centres and scales of the training rows.
///
/// ```
/// use burn::prelude::*;
/// use logitnet::{Encoder, Model, Table, Trainer};
///
/// let (train, test) = Table::read("examples/data/penguins.csv")?.split(0.2, "sex", 0)?;
/// let (encoder, device) = (Encoder::fit(&train, "sex")?, Device::flex());
/// let network = encoder.network().with_hidden(vec![16]).init(&device);
/// let network = Trainer::new().fit(network, encoder.tensors(&train, &device)?)?.network;
/// println!("{}", Model::from_parts(encoder, network)?.evaluate(&test)?);
/// # Ok::<(), logitnet::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Encoder {
    pub(crate) encoding: Encoding,
    pub(crate) roles: Roles,
    pub(crate) classes: Levels,
    /// The class that the odds of the others are measured against.
    pub(crate) reference_class: usize,
    pub(crate) decision: Decision,
}

/// How an estimator wants its terms.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Coding {
    /// Each category's first level has no term, as in R.
    ReferenceLevels,
    AllLevels,
    /// All levels, and columns centred on their means, or near enough where a wild value has dragged one.
    /// Where a fit is exact any centre gives the same answer, and one from
    /// the middle of the values keeps their digits even beside an extreme row.
    ForTraining,
}

impl Encoder {
    /// Learns from the rows of `table`, with every other column as a feature. For other settings, see
    /// [`Classifier::encoder`](crate::Classifier::encoder).
    pub fn fit(table: &Table, target: &str) -> Result<Self> {
        Self::for_training(&Dataset::new(table, target, &Columns::default())?)
    }

    /// The number of inputs.
    pub fn width(&self) -> usize {
        self.encoding.width()
    }

    /// The name of each input, such as `age` or `sex=male`.
    pub fn names(&self) -> Vec<String> {
        self.encoding.term_names().collect()
    }

    /// The classes, in the order of their labels.
    pub fn classes(&self) -> &[String] {
        self.classes.names()
    }

    /// A network for these inputs and classes, as yet without hidden layers.
    pub fn network(&self) -> NetworkConfig {
        // A standardised column has a variance of 1, and so at most have all the indicators of a category.
        let variances = self
            .encoding
            .ranges()
            .map(|(feature, terms)| if self.encoding.is_dense(feature) { terms.len() } else { 1 });
        NetworkConfig::new(self.width(), self.classes.len()).with_input_variance(variances.sum::<usize>() as f64)
    }

    /// The standardised inputs, the labels, and any weights and groups. Rows with a missing cell that is not filled in,
    /// or with no label, are left out. A wild value is cut back, so that it cannot derail training.
    pub fn tensors(&self, table: &Table, device: &Device) -> Result<Batch> {
        require(self.encoding.offset.is_none(), "a Network has no offset", "make the column a feature")?;
        let mut caveats = Vec::new();
        let (values, response, rows) = self.labelled(table, &self.roles, &mut caveats)?;
        let rows = self.encoding.screen(&values, rows, &mut caveats);
        require_rows(table, &rows, &caveats)?;
        let targets = nn::Targets::of(&response.targets(&self.classes, &rows)?, device);
        let groups = response.groups(&rows).map(|groups| groups.of_row);
        Ok(Batch { inputs: self.matrix(&values, &rows, training_bound(rows.len()), device)?, targets, groups })
    }

    /// The standardised `[rows, width]` inputs of a table that needs no labels.
    ///
    /// # Errors
    ///
    /// If some row has a missing cell that is not filled in, or an unseen level where there is a reference level.
    pub fn inputs(&self, table: &Table, device: &Device) -> Result<Tensor<2>> {
        let (values, mut caveats) = (self.encoding.read(table)?, Vec::new());
        let rows = self.encoding.screen(&values, table.filled_rows(), &mut caveats);
        if let Some(row) = (0..table.rows()).find(|&row| row == rows.len() || rows.index(row) != row) {
            let help = "leave such rows out with Table::filter, or fit the encoder with Missing::Impute";
            return Err(Error::data("this row has a missing cell or an unseen level, and so no inputs", help)
                .at(table.place(row)));
        }
        self.matrix(&values, &rows, f64::INFINITY, device)
    }

    /// Up to `steps` steps for each numeric input, placed on the rows of `table`. Indicators pass through as they are.
    pub fn steps(&self, table: &Table, steps: usize) -> Result<StepsConfig> {
        let (values, mut caveats) = (self.encoding.read(table)?, Vec::new());
        let rows = self.encoding.screen(&values, table.filled_rows(), &mut caveats);
        require_rows(table, &rows, &caveats)?;
        let design = self.design(&values, &rows)?;
        let staircase = |input: usize| {
            Staircase::new(design.terms[input], rows.len(), |row| design.columns[input].scaled(rows.index(row)), steps)
        };
        let units = StepUnits::new(&map_each(design.columns.len(), Staircase::WORK, staircase));
        Ok(StepsConfig::of_units(self.width(), units))
    }

    fn design(&self, values: &[Values], rows: &RowSelection) -> Result<Design> {
        let mut design = self.encoding.design(values, rows)?;
        design.columns.iter_mut().zip(&self.encoding.scales).for_each(|(column, &scale)| column.scale = scale);
        Ok(design)
    }

    fn matrix(&self, values: &[Values], rows: &RowSelection, bound: f64, device: &Device) -> Result<Tensor<2>> {
        let width = self.width();
        limits::TENSOR.check(
            "the tensor of inputs",
            rows.len().saturating_mul(width),
            "encode a part of the table at a time",
        )?;
        let design = self.design(values, rows)?;
        let mut matrix = vec![0.0; design.rows() * width];
        for (row, inputs) in matrix.chunks_exact_mut(width.max(1)).enumerate() {
            design.for_row(row, |input, value| {
                inputs[design.terms[input]] =
                    if input < design.columns.len() { value.clamp(-bound, bound) } else { value }
            });
        }
        Ok(Tensor::from_data(TensorData::new(matrix, [rows.len(), width]), device))
    }

    /// A table's variables and response, and the rows whose response is whole. `caveats` counts the others.
    ///
    /// Weights, clusters and groups are read if the table has them.
    pub(crate) fn labelled(
        &self,
        table: &Table,
        roles: &Roles,
        caveats: &mut Vec<Caveat>,
    ) -> Result<(Vec<Values>, Response, RowSelection)> {
        let if_there = |name: &Option<String>| name.clone().filter(|name| table.has_column(name));
        let roles = Roles {
            weights: if_there(&roles.weights),
            cluster: if_there(&roles.cluster),
            group: if_there(&roles.group),
            ..roles.clone()
        };
        let response = Response::read(table, &roles, &self.encoding.rules, Remedies::None)?;
        let mut rows = response.present_rows();
        for (name, column) in response.columns() {
            if column.has_missing() && roles.group.as_deref() != Some(name) {
                rows = column.without_missing(name, &rows, caveats);
            }
        }
        Ok((self.encoding.read(table)?, response, rows))
    }

    pub(crate) fn for_training(dataset: &Dataset) -> Result<Self> {
        Ok(Self::learn(dataset, &dataset.rows, &dataset.targets(&dataset.rows)?, Coding::ForTraining, false)?.0)
    }

    /// The encoder that some rows of a dataset show, and their standardised design. A trial, which is only
    /// scored, goes without ranges and means.
    pub(crate) fn learn(
        dataset: &Dataset,
        rows: &RowSelection,
        targets: &Targets<f64>,
        coding: Coding,
        is_trial: bool,
    ) -> Result<(Self, Design)> {
        let mut encoding = dataset.encoding(rows, targets, coding == Coding::ReferenceLevels)?;
        if coding == Coding::ForTraining {
            encoding.tame_fills(&dataset.values, rows);
        }
        let mut design = encoding.design(&dataset.values, rows)?.without_empty_columns();
        let mut moments = dataset.moments_of(&encoding, &design, targets);
        let mut ranges = vec![None; encoding.variables.len()];
        if !is_trial {
            encoding.means = encoding.learn_means(&dataset.values, &design, &moments, targets)?;
            ranges = dataset.ranges(rows);
        }
        encoding.variables.iter_mut().zip(ranges).for_each(|(variable, range)| variable.range = range);
        if coding == Coding::ForTraining {
            moments =
                map_each(moments.len(), PROBES * 100, |input| robust(moments[input], &design.columns[input], rows));
        }
        for ((column, moments), &term) in design.columns.iter_mut().zip(moments).zip(&design.terms) {
            let centre = if coding == Coding::ForTraining { moments.mean } else { moments.median };
            standardise(column, &moments, centre, || encoding.names_of(&[term]).concat())?;
        }
        (encoding.centres, encoding.scales) = design.columns.iter().map(|column| (column.centre, column.scale)).unzip();
        Ok((Self::new(encoding, dataset), design))
    }

    fn new(encoding: Encoding, dataset: &Dataset) -> Self {
        let (roles, classes) = (dataset.settings.roles.clone(), dataset.classes.clone());
        Self { encoding, roles, classes, reference_class: dataset.reference_class, decision: Decision::default() }
    }

    /// What standardises each term: 1 for an indicator or a sparse input.
    pub(crate) fn term_scales(&self) -> Vec<f64> {
        let mut scales = vec![1.0; self.width()];
        self.encoding.dense_terms().zip(&self.encoding.scales).for_each(|(term, &scale)| scales[term] = scale);
        scales
    }

    /// Moves all of a softmax layer's classes together, so that its coefficients are against the reference class.
    pub(crate) fn zero_reference_class(&self, parameters: &mut [f64]) {
        for row in parameters.chunks_exact_mut(self.classes.len()) {
            let reference = row[self.reference_class];
            row.iter_mut().for_each(|weight| *weight -= reference);
        }
    }

    /// Whether the parts agree with each other, as those of an edited model file may not.
    pub(crate) fn is_consistent(&self) -> bool {
        let classes = self.classes.len();
        self.encoding.is_consistent()
            && (2..=limits::CLASSES.most).contains(&classes)
            && self.classes.are_distinct()
            && self.decision.check(false).is_ok()
            && if classes == 2 {
                self.reference_class == 0
            } else {
                self.reference_class < classes && self.roles.trials.is_none() && self.decision.costs().is_none()
            }
    }
}

/// Refuses a table that has no row left, and says where they went.
pub(crate) fn require_rows(table: &Table, rows: &RowSelection, caveats: &[Caveat]) -> Result<()> {
    if rows.len() > 0 {
        return Ok(());
    }
    let help = if caveats.is_empty() {
        "check that it has data below its header".to_owned()
    } else {
        listed(caveats.iter().map(Caveat::to_string))
    };
    Err(Error::data(format!("{} has no row with both a label and a score", table.name()), help))
}

/// Centres and scales a column, unless its variance is past what an `f64` can hold.
pub(crate) fn standardise(
    column: &mut Column,
    moments: &Moments,
    centre: f64,
    name: impl Fn() -> String,
) -> Result<()> {
    let (least, most) = (limits::MAGNITUDE.recip(), limits::MAGNITUDE);
    if !moments.constant && !(least..=most).contains(&moments.deviation) {
        let message = format!("`{}` must hold finite numbers whose spread is between {least:e} and {most:e}", name());
        let help = "change the column's units, or mark an extreme value as missing";
        return Err(Error::new(ErrorKind::Limit, message, help).in_column(&name()));
    }
    column.standardise(moments, centre);
    Ok(())
}
