//! The candidates on one sample of the cases, through as many rounds as it takes to tell them apart.

use super::cases::{Cases, Sample};
use super::entrant::Entrant;
use super::judge::{HeldOut, Judge};
use super::ladder::{Ladder, Rung};
use super::round::{Outcome, Round, Split};
use super::{Candidate, Comparison};
use crate::domain::{ALWAYS_TRAINED, RowSelection};
use crate::message::text::listed;
use crate::message::{Error, Notice, Result, Setting, sentence};
use crate::model::Model;
use crate::terms::Caveat;

/// Sets the seeds of the rounds far from each other, and from those of a neighbouring seed's rounds.
const ROUND_SEEDS: u64 = 0x9e37_79b9_7f4a_7c15;

pub(super) struct Trial<'a> {
    comparison: &'a Comparison,
    cases: &'a Cases,
    pub sample: Sample,
    pub held_out: HeldOut,
    /// For each round, the fold of each held-out row.
    pub folds: Vec<Vec<u32>>,
    /// In the first round, the fold of each of the cases, sampled or not. Empty with a test table.
    pub folds_of_cases: Vec<u32>,
    pub runners: Vec<Runner>,
    pub failures: Vec<(Candidate, Error)>,
    pub notices: Vec<Notice>,
}

/// A candidate that has been fitted in every round so far.
pub(super) struct Runner {
    pub candidate: Candidate,
    pub entrant: Entrant,
    /// Only the first has its models.
    pub outcomes: Vec<Outcome>,
}

impl<'a> Trial<'a> {
    pub fn new(comparison: &'a Comparison, candidates: &[Candidate], cases: &'a Cases, sample: Sample) -> Result<Self> {
        let held_out = match &comparison.test {
            Some(test) => {
                let baseline = comparison.entrant(&Candidate::Baseline, &sample.dataset)?;
                HeldOut::of_test(&baseline.fit(&baseline.plan.as_trial(), &sample.dataset.rows)?, test)?
            }
            None => HeldOut::of_dataset(&sample.dataset)?,
        };
        let (mut runners, mut failures) = (Vec::new(), Vec::new());
        for candidate in candidates.iter().cloned() {
            match comparison.entrant(&candidate, &sample.dataset) {
                Ok(entrant) => runners.push(Runner { candidate, entrant, outcomes: Vec::new() }),
                Err(error) => failures.push((candidate, error)),
            }
        }
        let (folds, folds_of_cases, notices) = Default::default();
        Ok(Self { comparison, cases, sample, held_out, folds, folds_of_cases, runners, failures, notices })
    }

    /// Fits every candidate once more, on new folds and from new starts, and ranks them on all the rounds so far.
    pub fn play_round(&mut self) -> Result<Ladder> {
        let seed = ROUND_SEEDS.wrapping_mul(self.folds.len() as u64);
        let folds = self.deal(seed)?;
        let round = Round {
            splits: self.splits(&folds)?,
            test: self.comparison.test.as_ref(),
            rows: self.held_out.table_rows,
            seed,
            listener: &self.comparison.classifier.runtime.listener,
        };
        let outcomes = round.run(&self.runners.iter().map(|runner| &runner.entrant).collect::<Vec<_>>());
        for (mut runner, outcome) in std::mem::take(&mut self.runners).into_iter().zip(outcomes) {
            match outcome.and_then(|outcome| self.if_it_scores_most(outcome, &folds)) {
                Ok(outcome) => {
                    let models = if self.folds.is_empty() { outcome.models } else { Vec::new() };
                    runner.outcomes.push(Outcome { models, ..outcome });
                    self.runners.push(runner);
                }
                Err(error) => self.failures.push((runner.candidate, error)),
            }
        }
        self.folds.push(folds);

        // The baseline alone is no comparison.
        if let Some((_, error)) = self.failures.last()
            && self.runners.iter().all(|runner| runner.candidate == Candidate::Baseline)
        {
            return Err(error.clone());
        }
        Ok(self.judge()?.ladder(&self.runners, self.sample.share))
    }

    /// The fold of each held-out row.
    fn deal(&mut self, seed: u64) -> Result<Vec<u32>> {
        if self.comparison.test.is_some() {
            return Ok(vec![0; self.held_out.rows.len()]);
        }
        let (classifier, mut notices) = (&self.comparison.classifier, Vec::new());
        let of_cases = self.cases.folds(classifier.model.folds, classifier.runtime.seed ^ seed, &mut notices)?;
        let folds = self.sample.cases.iter().map(|&case| of_cases[case as usize]).collect();
        if self.folds.is_empty() {
            (self.folds_of_cases, self.notices) = (of_cases, notices);
        }
        Ok(folds)
    }

    fn splits(&self, folds: &[u32]) -> Result<Vec<Split>> {
        let rows = |is_in: &dyn Fn(u32) -> bool| -> RowSelection {
            self.held_out
                .rows
                .pick(&(0..).zip(folds).filter(|&(_, &own)| is_in(own)).map(|(row, _)| row).collect::<Vec<_>>())
        };
        let split = |fold: u32| {
            let training = match (&self.comparison.test, &self.comparison.time) {
                (Some(_), _) => self.sample.dataset.rows.clone(),
                (_, Some(_)) => rows(&|own| own < fold || own == ALWAYS_TRAINED),
                (None, None) => rows(&|own| own != fold),
            };
            let held_out = rows(&|own| own == fold);
            Ok(Split { fold, training: self.without_copies_of(&held_out, training)?, held_out })
        };
        let used: std::collections::BTreeSet<u32> =
            folds.iter().copied().filter(|&fold| fold != ALWAYS_TRAINED).collect();
        used.into_iter().map(split).collect()
    }

    /// Groups set the folds whatever the copies, so those of a held-out row may be among the `training` rows.
    fn without_copies_of(&self, held_out: &RowSelection, training: RowSelection) -> Result<RowSelection> {
        let dataset = &self.sample.dataset;
        let Some(copies) = dataset.response.copies.as_ref().filter(|_| self.comparison.test.is_none()) else {
            return Ok(training);
        };
        let cells: foldhash::HashSet<u32> = held_out.iter().map(|row| copies[row].cell).collect();
        let training = training.filter(|row| !cells.contains(&copies[row].cell));
        if dataset.targets(&training)?.class_totals(dataset.classes.len()).contains(&0.0) {
            let message = "one fold has copies of all the other rows of a class, so no model can be tested on it";
            return Err(Error::data(message, "remove the repeated rows"));
        }
        Ok(training)
    }

    /// Rather one candidate less than most of the rows.
    fn if_it_scores_most(&self, outcome: Outcome, folds: &[u32]) -> Result<Outcome> {
        let scored = (0..folds.len()).filter(|&row| self.held_out.is_scored(&outcome, row)).count();
        if 2 * scored > folds.iter().filter(|&&fold| fold != ALWAYS_TRAINED).count() {
            return Ok(outcome);
        }
        let reasons = listed(outcome.caveats.iter().map(Caveat::to_string));
        let message = format!("it can score at most half of the held-out rows ({reasons})");
        Err(Error::data(message, sentence!["leave out that column with ", Setting::Ignore(None)]))
    }

    /// On the rows that every candidate has scored in every round.
    pub fn judge(&self) -> Result<Judge<'_>> {
        let outcomes = || self.runners.iter().flat_map(|runner| &runner.outcomes);
        let is_scored = |&row: &u32| outcomes().all(|outcome| self.held_out.is_scored(outcome, row as usize));
        let kept: Vec<u32> = (0..self.held_out.rows.len() as u32).filter(is_scored).collect();
        if kept.is_empty() {
            let reasons = listed(self.caveats().iter().map(Caveat::to_string));
            return Err(Error::data("no held-out row can be scored by every model", reasons));
        }
        let (mut targets, classes) = (self.held_out.targets.pick(&kept), self.sample.dataset.classes.len());
        if targets.class_totals(classes).iter().filter(|&&total| total > 0.0).count() < 2 {
            let message = "the rows that can be held out are all of one class, so they cannot tell models apart";
            return Err(Error::data(message, "a comparison needs held-out rows of at least two classes"));
        }
        let shared = self.comparison.classifier.lenient_plan()?;
        if shared.balanced {
            targets = targets.balanced(classes);
        }
        Ok(Judge {
            held_out: &self.held_out,
            folds: &self.folds,
            kept,
            targets,
            classes,
            threshold: shared.threshold(),
        })
    }

    /// Why held-out rows of the first round were not scored, or not as usual.
    pub fn caveats(&self) -> Vec<Caveat> {
        let mut caveats = self.held_out.caveats.clone();
        for caveat in self.runners.iter().flat_map(|runner| &runner.outcomes[0].caveats) {
            if !caveats.contains(caveat) {
                caveats.push(caveat.clone());
            }
        }
        caveats
    }
}

impl Runner {
    fn models(&self) -> impl Iterator<Item = &Model> {
        self.outcomes[0].models.iter().map(|(_, model)| model)
    }

    pub fn hidden(&self) -> Vec<usize> {
        self.models().take(1).flat_map(Model::hidden).map(|&(units, _)| units).collect()
    }

    pub fn parameters(&self) -> usize {
        self.models().map(Model::parameters).max().unwrap_or(0)
    }

    pub fn rung(&self) -> Rung {
        match self.candidate {
            Candidate::Baseline => Rung::Baseline,
            Candidate::Terms => Rung::Terms,
            _ if self.hidden().is_empty() => Rung::Neuron,
            _ => Rung::Hidden,
        }
    }
}
