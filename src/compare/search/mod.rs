//! The search for the curves and products that one neuron lacks: forward selection by score tests.
//!
//! Each stage starts from the ridge fit with the terms so far. It `screen`s every column and pair cheaply, has `selection`
//! choose among the forms of the most promising, and refits. `source` holds the columns and makes their terms.

mod residuals;
mod screen;
mod selection;
mod source;

use std::sync::Arc;

use faer::Mat;

use self::residuals::Residuals;
use self::screen::Screen;
use self::selection::{Choice, Hurdle, ScoreTests};
use self::source::Source;
use crate::domain::{Link, RowSelection, Strengths, Targets};
use crate::kernel::{Column, Design};
use crate::message::Result;
use crate::solve::{Objective, Problem, Solver};
use crate::terms::{Coding, Dataset, Encoder, Product};

/// The ridge that terms are tested under, as 1 / C. A tuned C would be tiny just where no straight line helps.
const RIDGE: f64 = 3.0;
const MOST_STAGES: usize = 7;
const MOST_CURVE_STAGES: usize = 2;
/// A longer formula is no longer one that a person reads.
const MOST_PRODUCTS: usize = 30;
/// The added terms times the rows times the outputs, which is what they add to the work of a pass.
const MOST_WORK: usize = 10_000_000;
/// The fits only guide the search, so they stop at this Newton decrement.
const ROUGH: f64 = 1e-4;

/// A finished search.
pub(super) struct Search {
    /// Without the added terms.
    plain: Fit,
    /// In the order that they were added, each with its standardised terms.
    added: Vec<(Product, Vec<Column>)>,
}

/// A ridge fit.
#[derive(Clone)]
struct Fit {
    problem: Problem,
    parameters: Vec<f64>,
    /// The mean cost and penalty.
    objective: f64,
}

impl Search {
    /// A term must lower the mean loss by `least_gain`.
    pub fn run(dataset: &Dataset, rows: &RowSelection, mut targets: Targets<f64>, least_gain: f64) -> Result<Self> {
        // Their scale says nothing, since the residuals show how much evidence the rows hold.
        if targets.weights.is_some() {
            targets =
                targets.weighted(targets.relative_weights().iter().map(|weight| weight * rows.len() as f64).collect());
        }
        let groups = dataset.response.groups(rows);
        let (encoder, design) = Encoder::learn(dataset, rows, &targets, Coding::AllLevels, true)?;
        let sources = Source::all(dataset, &encoder.encoding, rows, &targets, groups.as_ref());
        let problem = Problem::new(design.compact(), targets, dataset.classes.len(), Link::Logit);
        let null = problem.null_parameters(&problem.priors());
        let screen = Screen::new(&sources, &Residuals::new(&problem, &null, None));
        let mut fit = Fit::new(problem, null)?;
        let mut search = Self { plain: fit.clone(), added: Vec::new() };

        let Problem { targets, shape, .. } = &search.plain.problem;
        let mut room = MOST_WORK / (rows.len() * shape.outputs());
        let mut tests = ScoreTests::new(&fit.problem, &fit.parameters);
        // Curves come first, or a product would take the credit for those of its columns.
        let mut tries_products = false;
        for stage in 0..MOST_STAGES {
            tries_products |= stage >= MOST_CURVE_STAGES;
            let residuals = Residuals::new(&fit.problem, &fit.parameters, groups.as_ref());
            let mut shortlist = screen.curves(&residuals);
            if tries_products {
                shortlist.extend(screen.products(&residuals));
            }
            let products = search.products();
            let is_new = |product: Product| !dataset.has_product(&product) && !products.contains(&product);
            shortlist.iter_mut().for_each(|forms| forms.retain(|form| is_new(form.product())));
            shortlist.retain(|forms| !forms.is_empty());

            let hurdle = Hurdle::new(
                [sources.len(), screen.pairs()],
                &products,
                least_gain * targets.total / residuals.dispersion,
            );
            let chosen = tests.select(&shortlist, &residuals, &hurdle, MOST_PRODUCTS - products.len(), room);
            let chosen = fit.extend(chosen, residuals.dispersion)?;
            if chosen.is_empty() && std::mem::replace(&mut tries_products, true) {
                break;
            }
            for choice in chosen {
                tests.add(&choice.terms);
                room -= choice.terms.ncols();
                search.added.push((choice.product, columns(&choice.terms)));
            }
        }
        Ok(search)
    }

    pub fn products(&self) -> Vec<Product> {
        self.added.iter().map(|(product, _)| product.clone()).collect()
    }

    /// How far each product lowers the mean loss, when it joins those before it.
    pub fn gains(&self) -> Result<Vec<f64>> {
        let mut fit = self.plain.clone();
        let mut losses = vec![fit.problem.loss(&fit.parameters)];
        for (_, columns) in &self.added {
            fit = fit.with_columns(columns.iter().cloned())?;
            losses.push(fit.problem.loss(&fit.parameters));
        }
        Ok(losses.array_windows().map(|[before, after]| (before - after).max(0.0)).collect())
    }
}

impl Fit {
    fn new(problem: Problem, start: Vec<f64>) -> Result<Self> {
        let strengths = Strengths::new(&vec![1.0; problem.design.width()], RIDGE / problem.targets.total, 0.0);
        let solver = Solver { rough: Some(ROUGH), ..Solver::default() };
        let solution = solver.minimise(&Objective::new(&problem, strengths), start.into())?;
        Ok(Self { problem, parameters: solution.parameters, objective: solution.value })
    }

    /// Takes in the chosen terms, and returns them. A score test is only a quadratic guess at the gain, so where the
    /// refit falls short of their hurdles, it tries the first alone.
    fn extend(&mut self, mut chosen: Vec<Choice>, dispersion: f64) -> Result<Vec<Choice>> {
        while !chosen.is_empty() {
            let refit = self.with_columns(chosen.iter().flat_map(|choice| columns(&choice.terms)))?;
            let statistic = 2.0 * self.problem.targets.total * (self.objective - refit.objective) / dispersion;
            if statistic > chosen.iter().map(|choice| choice.hurdle).sum() {
                *self = refit;
                break;
            }
            chosen.truncate(usize::from(chosen.len() > 1));
        }
        Ok(chosen)
    }

    /// The fit with more dense inputs, started from this one.
    fn with_columns(&self, columns: impl Iterator<Item = Column>) -> Result<Self> {
        let Problem { design, targets, shape, .. } = &self.problem;
        let columns: Vec<Column> = design.columns.iter().cloned().chain(columns).collect();
        let added = columns.len() - design.columns.len();
        let (dense, rest) = self.parameters.split_at(design.columns.len() * shape.outputs());
        let start = [dense, &vec![0.0; added * shape.outputs()], rest].concat();
        let design = Design {
            columns,
            terms: (0..design.width() + added).collect(),
            partitions: design.partitions.iter().map(|levels| levels.start + added..levels.end + added).collect(),
            ..design.clone()
        };
        Self::new(Problem::new(design, targets.clone(), shape.classes(), Link::Logit), start)
    }
}

fn columns(terms: &Mat<f32>) -> Vec<Column> {
    let widened = |term: usize| terms.col_as_slice(term).iter().map(|&value| f64::from(value)).collect();
    (0..terms.ncols()).map(|term| Column::new(Arc::new(widened(term)))).collect()
}
