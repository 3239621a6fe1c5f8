//! Forward selection by Rao's score test, in the quadratic approximation of the cost around one fit.

use faer::Mat;

use super::RIDGE;
use super::residuals::{Residuals, cross_product, weighted};
use super::source::Proposal;
use crate::domain::largest;
use crate::kernel::{Cholesky, map_each, product};
use crate::solve::Problem;
use crate::terms::Product;

/// What a statistic must pay for each degree of freedom. This is Akaike's figure.
const PER_FREEDOM: f64 = 2.0;
/// The forms of one column or pair are alike enough to count as so many candidates.
const FORMS_EACH: f64 = 3.0;
/// Of the plain fit's inputs, the tests allow for this many. Leaving one out only makes them more cautious.
const MOST_INPUTS: usize = 128;
/// Forms of more terms than this are tested only where a coarser one passes with ease.
const COARSE: usize = 36;
/// Far from the best statistic of a stage, the approximation is no longer trusted.
const LEAST_SHARE: f64 = 0.05;

/// What a statistic must pass, beside its degrees of freedom.
pub(super) struct Hurdle {
    /// For a curve and for a product: about what the best of the candidates reaches by chance.
    by_chance: [f64; 2],
    /// For a gain that is large enough to matter.
    least: f64,
}

impl Hurdle {
    /// For so many `[columns, pairs]`. `least_gain` is in the summed loss.
    ///
    /// The more of a kind have been found, the likelier the next is to be real, as in control of the false discovery rate.
    pub fn new(candidates: [usize; 2], found: &[Product], least_gain: f64) -> Self {
        let by_chance = |kind: usize| {
            let found = found.iter().filter(|product| product.len() == kind + 1).count();
            2.0 * libm::log(FORMS_EACH * candidates[kind].max(1) as f64 / (1 + found) as f64)
        };
        Self { by_chance: [0, 1].map(by_chance), least: 2.0 * least_gain }
    }
}

pub(super) struct Choice {
    pub product: Product,
    /// `[rows, terms]`
    pub terms: Mat<f32>,
    /// What its statistic had to pass.
    pub hurdle: f64,
}

/// The fitted inputs, which a new term gets no credit for.
pub(super) struct ScoreTests {
    /// `[rows, inputs]`, with the intercept first.
    inputs: Mat<f32>,
    relative_weights: Vec<f32>,
}

/// The test of some terms `Z`, given the inputs and the terms that have been chosen so far.
struct Test<'a> {
    proposal: &'a Proposal<'a>,
    terms: Mat<f32>,
    /// The coordinates of `Z` in an orthonormal basis of those inputs and terms, a block for each.
    coordinates: Vec<Mat<f64>>,
    /// Of the part of `Z` that they leave unexplained, with the ridge.
    information: Mat<f64>,
    /// `[terms, outputs]`
    score: Mat<f64>,
}

struct Outcome {
    statistic: f64,
    hurdle: f64,
    /// `L⁻¹`, where `L Lᵀ` is the information.
    whitening: Mat<f64>,
}

impl ScoreTests {
    pub fn new(problem: &Problem, parameters: &[f64]) -> Self {
        let weights = problem.targets.relative_weights();
        let sums = problem.design.sums(&weights);
        let effect = |input: usize| {
            let own = &parameters[input * problem.outputs()..][..problem.outputs()];
            sums[input][1] * own.iter().map(|weight| weight * weight).sum::<f64>()
        };
        let mut kept = largest(&Vec::from_iter((0..problem.design.width()).map(effect)), MOST_INPUTS);
        kept.sort_unstable();

        let design = problem.design.select(&kept);
        let mut inputs = Mat::zeros(problem.rows(), 1 + kept.len());
        inputs.col_as_slice_mut(0).fill(1.0);
        (0..problem.rows()).for_each(|row| design.for_row(row, |input, value| inputs[(row, 1 + input)] = value as f32));
        Self { inputs, relative_weights: weights.into_iter().map(|weight| weight as f32).collect() }
    }

    pub fn add(&mut self, terms: &Mat<f32>) {
        let (rows, width) = self.inputs.shape();
        self.inputs.resize_with(rows, width + terms.ncols(), |row, input| terms[(row, input - width)]);
    }

    /// Up to `most` proposals, of `room` terms in all, the best first. Of each list of forms, coarsest first, at most one is chosen.
    pub fn select(
        &self,
        shortlist: &[Vec<Proposal>],
        residuals: &Residuals,
        hurdle: &Hurdle,
        most: usize,
        mut room: usize,
    ) -> Vec<Choice> {
        let Some(whitening) = self.whitening(residuals) else { return Vec::new() };
        let best_of = |tests: &[Test], room: usize| {
            let outcomes = tests.iter().map(|test| test.outcome(residuals, hurdle)).enumerate();
            let passed = outcomes.filter_map(|(index, outcome)| Some((index, outcome?)));
            passed
                .filter(|(index, _)| tests[*index].terms.ncols() <= room)
                .max_by(|a, b| a.1.net().total_cmp(&b.1.net()))
        };
        let best_form = |index: usize| {
            let (coarse, fine) =
                shortlist[index].split_at(shortlist[index].partition_point(|form| form.width() <= COARSE).max(1));
            let mut forms = self.tests(coarse, residuals, &whitening);
            if best_of(&forms, room).is_some_and(|(_, best)| best.statistic > COARSE as f64 * residuals.freedom) {
                forms.extend(self.tests(fine, residuals, &whitening));
            }
            best_of(&forms, room).map(|(best, _)| forms.swap_remove(best))
        };
        let work = 50 * self.inputs.nrows() * self.inputs.ncols();
        let mut tests: Vec<Test> = map_each(shortlist.len(), work, best_form).into_iter().flatten().collect();

        let (mut choices, mut first) = (Vec::new(), None);
        while let Some((best, outcome)) = best_of(&tests, room).filter(|_| choices.len() < most) {
            if outcome.net() < LEAST_SHARE * *first.get_or_insert(outcome.net()) {
                break;
            }
            let chosen = tests.remove(best);
            let weighted = weighted(&chosen.terms, &residuals.curvatures);
            tests.iter_mut().for_each(|test| test.allow_for(&chosen, &weighted, &outcome.whitening));
            room -= chosen.terms.ncols();
            choices.push(Choice { product: chosen.proposal.product(), terms: chosen.terms, hurdle: outcome.hurdle });
        }
        choices
    }

    fn whitening(&self, residuals: &Residuals) -> Option<Mat<f64>> {
        let weighted = weighted(&self.inputs, &residuals.curvatures);
        let mut information = cross_product(self.inputs.as_ref(), weighted.as_ref());
        (1..information.nrows()).for_each(|input| information[(input, input)] += RIDGE * residuals.freedom);
        Some(Cholesky::damped(&information)?.inverse_factor())
    }

    /// The forms' terms are set side by side, so that the inputs are read once for all.
    fn tests<'a>(&self, forms: &'a [Proposal], residuals: &Residuals, whitening: &Mat<f64>) -> Vec<Test<'a>> {
        let starts: Vec<usize> =
            forms.iter().scan(0, |end, form| Some(std::mem::replace(end, *end + form.width()))).collect();
        let mut terms = Mat::zeros(self.inputs.nrows(), forms.iter().map(Proposal::width).sum());
        forms.iter().zip(&starts).for_each(|(form, &start)| form.write(&mut terms, start, &self.relative_weights));
        let weighted = weighted(&terms, &residuals.curvatures);
        let coordinates = product(whitening.as_ref(), cross_product(self.inputs.as_ref(), weighted.as_ref()).as_ref());
        let test = |(proposal, start): (&'a Proposal, usize)| {
            let width = proposal.width();
            let (terms, coordinates) = (terms.subcols(start, width), coordinates.subcols(start, width));
            let mut information =
                cross_product(terms, weighted.subcols(start, width)) - product(coordinates.transpose(), coordinates);
            (0..width).for_each(|term| information[(term, term)] += RIDGE * residuals.freedom);
            let score = cross_product(terms, residuals.scores.as_ref());
            Test { proposal, terms: terms.to_owned(), coordinates: vec![coordinates.to_owned()], information, score }
        };
        forms.iter().zip(starts).map(test).collect()
    }
}

impl Test<'_> {
    /// `None` unless it passes.
    fn outcome(&self, &Residuals { freedom, clustering, .. }: &Residuals, hurdle: &Hurdle) -> Option<Outcome> {
        let whitening = Cholesky::new(self.information.clone())?.inverse_factor();
        let statistic = product(whitening.as_ref(), self.score.as_ref()).squared_norm_l2();
        // What the ridge leaves of the terms' degrees of freedom.
        let effective = (self.terms.ncols() as f64 - RIDGE * freedom * whitening.squared_norm_l2()).max(0.0);
        let by_chance = hurdle.by_chance[self.proposal.factors() - 1];
        // Moulton's factor: the rows of a group are less evidence for a term, the less it varies among them.
        let inflation = 1.0 + (clustering - 1.0) * self.proposal.intraclass();
        let hurdle = inflation * PER_FREEDOM * effective * freedom + f64::max(inflation * by_chance, hurdle.least);
        (statistic > hurdle).then_some(Outcome { statistic, hurdle, whitening })
    }

    /// One step of block Gram-Schmidt. `weighted` are the chosen terms times the curvatures.
    fn allow_for(&mut self, chosen: &Self, weighted: &Mat<f32>, whitening: &Mat<f64>) {
        let mut shared = cross_product(weighted.as_ref(), self.terms.as_ref());
        for (theirs, own) in chosen.coordinates.iter().zip(&self.coordinates) {
            shared -= product(theirs.transpose(), own.as_ref());
        }
        let along = product(whitening.as_ref(), shared.as_ref());
        self.information -= product(along.transpose(), along.as_ref());
        self.score -= product(along.transpose(), product(whitening.as_ref(), chosen.score.as_ref()).as_ref());
        self.coordinates.push(along);
    }
}

impl Outcome {
    fn net(&self) -> f64 {
        self.statistic - self.hurdle
    }
}
