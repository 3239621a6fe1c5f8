//! The settings of a comparison, and how far it goes: on how many rows, and for how many rounds.

use super::cases::Cases;
use super::entrant::Entrant;
use super::trial::Trial;
use super::{Candidate, Verdict, leaks, wild};
use crate::classifier::{Classifier, Hidden, Plan};
use crate::message::text::grouped;
use crate::message::{Error, Notice, NoticeKind, Result, Setting, require, sentence};
use crate::model::Method;
use crate::table::{Missing, Table};
use crate::terms::Dataset;

/// The sizes that a large table's sample goes through, while the call is close.
const SAMPLES: [usize; 3] = [20_000, 60_000, 180_000];
/// A table with fewer rows always gets a second round.
const SMALL: usize = 1000;
const MOST_ROUNDS: usize = 4;
/// No round starts once the rounds have had this many rows between them.
const MOST_ROWS_IN_ROUNDS: usize = 40_000;
/// Fisher's rule takes the cube of its terms in time, and with more than this it is not compared unless it is asked for.
const MOST_LDA_TERMS: usize = 1000;

/// Fits several models on the same stratified folds, and says which to use.
///
/// Everything that is learned from data is learned inside the training folds. The [`Classifier`] gives the columns, the
/// folds, the seed, and the penalty and training of the models that have them. Unless it says otherwise, missing cells
/// are treated as by [`Missing::Keep`].
///
/// ```
/// use logitnet::{Candidate, Classifier, Comparison, Table};
///
/// let table = Table::read("examples/data/penguins.csv")?;
/// let models = [Candidate::Baseline, Candidate::Logistic, Candidate::Hidden(vec![8])];
/// let verdict = Comparison::new(Classifier::new()).models(models).run(&table, "sex")?;
/// println!("{verdict}");
/// let model = verdict.refit(&verdict.recommended().candidate)?;
/// # Ok::<(), logitnet::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Comparison {
    pub(crate) classifier: Classifier,
    models: Option<Vec<Candidate>>,
    named: Vec<(String, Classifier)>,
    pub(super) test: Option<Table>,
    pub(crate) time: Option<String>,
}

impl Default for Comparison {
    fn default() -> Self {
        Self::new(Classifier::new())
    }
}

impl Comparison {
    /// A comparison of the baseline, LDA, one neuron, one neuron with the terms that a search finds, and hidden layers.
    pub fn new(mut classifier: Classifier) -> Self {
        classifier.columns.missing.get_or_insert(Missing::Keep);
        Self { classifier, models: None, named: Vec::new(), test: None, time: None }
    }

    /// Compares these models instead.
    pub fn models(self, models: impl IntoIterator<Item = Candidate>) -> Self {
        Self { models: Some(models.into_iter().collect()), ..self }
    }

    /// Adds a model with settings of its own, features included. The target, the weights, the groups and the rows are the
    /// comparison's. Unless [`models`](Self::models) names others, only the baseline is compared beside such models.
    pub fn candidate(mut self, name: &str, classifier: Classifier) -> Self {
        self.named.push((name.to_owned(), classifier));
        self
    }

    /// Scores on this table, in place of folds.
    pub fn test(self, table: Table) -> Self {
        Self { test: Some(table), ..self }
    }

    /// Scores each fold by a model of earlier rows only. The column holds numbers or, with the Cargo feature `dates`,
    /// ISO dates. No model uses it.
    pub fn time(mut self, column: &str) -> Self {
        self.classifier.columns.ignore.push(column.to_owned());
        Self { time: Some(column.to_owned()), ..self }
    }

    /// Runs the comparison, with the folds in parallel. A candidate that cannot be fitted does not stop the rest.
    pub fn run(&self, table: &Table, target: &str) -> Result<Verdict> {
        let dataset = self.check()?.dataset(table, target)?;
        let markers = wild::markers(&dataset, self.classifier.model.penalty);
        if markers.is_empty() {
            return self.climb(dataset, Vec::new());
        }
        let mut tamed = self.clone();
        for classifier in tamed.named.iter_mut().map(|(_, classifier)| classifier).chain([&mut tamed.classifier]) {
            *classifier = markers.iter().fold(classifier.clone(), |it, (column, value)| it.na_in(column, value));
        }
        let mut verdict = tamed.climb(tamed.check()?.dataset(table, target)?, wild::notices(&dataset, &markers))?;
        verdict.wild_values = markers;
        Ok(verdict)
    }

    fn climb(&self, dataset: Dataset, mut notices: Vec<Notice>) -> Result<Verdict> {
        let seed = self.classifier.runtime.seed;
        let cases = Cases::new(dataset, self.time.as_deref(), &mut notices)?;
        let mut sample = cases.sample(SAMPLES[0], seed);
        notices.extend(leaks::notice(&sample.dataset, &sample.dataset.targets(&sample.dataset.rows)?, seed));
        let candidates = self.affordable_candidates(&sample.dataset, &mut notices)?;

        let mut larger = SAMPLES[1..].iter();
        let (mut trial, mut ladder) = loop {
            let mut trial = Trial::new(self, &candidates, &cases, sample)?;
            let ladder = trial.play_round()?;
            match larger.next() {
                Some(&size) if trial.sample.share < 1.0 && ladder.rival().is_some() => {
                    sample = cases.sample(size, seed)
                }
                _ => break (trial, ladder),
            }
        };
        let rows = trial.sample.cases.len();
        for played in 1..MOST_ROUNDS {
            let is_small = played == 1 && rows < SMALL && ladder.has_several_rungs();
            if !(is_small || ladder.rival().is_some()) || played * rows >= MOST_ROWS_IN_ROUNDS {
                break;
            }
            ladder = trial.play_round()?;
        }
        if trial.sample.share < 1.0 {
            let [rows, all] = [rows, cases.origins().len()].map(grouped);
            let message =
                format!("the models were judged, and terms searched, on a stratified sample of {rows} of {all} rows");
            notices.push(Notice::new(NoticeKind::Sample, Vec::new(), message));
        }
        Verdict::new(self.clone(), &cases, trial, ladder, notices)
    }

    fn affordable_candidates(&self, dataset: &Dataset, notices: &mut Vec<Notice>) -> Result<Vec<Candidate>> {
        let mut candidates = self.candidates();
        if self.models.is_none() && candidates.contains(&Candidate::Lda) {
            let terms = dataset.encoding(&dataset.rows, &dataset.targets(&dataset.rows)?, true)?.width();
            if terms > MOST_LDA_TERMS {
                candidates.retain(|candidate| *candidate != Candidate::Lda);
                let message = format!("`lda` is slow on {} terms, so it is compared only if ", grouped(terms));
                notices.push(Notice::new(
                    NoticeKind::Folds,
                    Vec::new(),
                    sentence![message, Setting::Models, " names it"],
                ));
            }
        }
        Ok(candidates)
    }

    fn candidates(&self) -> Vec<Candidate> {
        let usual = || if self.named.is_empty() { Candidate::USUAL.to_vec() } else { vec![Candidate::Baseline] };
        let mut candidates = self.models.clone().unwrap_or_else(usual);
        for (name, _) in &self.named {
            if !self.models.iter().flatten().any(|model| matches!(model, Candidate::Named(listed) if listed == name)) {
                candidates.push(Candidate::Named(name.clone()));
            }
        }
        candidates
    }

    pub(super) fn entrant(&self, candidate: &Candidate, dataset: &Dataset) -> Result<Entrant> {
        let Candidate::Named(name) = candidate else { return Entrant::usual(candidate, &self.classifier, dataset) };
        let unknown =
            || Error::settings(format!("no candidate is named `{name}`"), "add it with Comparison::candidate");
        let (_, classifier) = self.named.iter().find(|(other, _)| other == name).ok_or_else(unknown)?;
        let mut classifier = classifier.clone();
        classifier.columns.ignore.extend(self.time.clone());
        Entrant::named(&classifier, dataset)
    }

    /// Refuses a setting that no candidate takes, and returns the plan that they share.
    fn check(&self) -> Result<Plan> {
        let (shared, candidates) = (&self.classifier, self.candidates());
        require(
            shared.model.hidden == Hidden::None && shared.model.method == Method::Network,
            sentence!["a comparison chooses its models with ", Setting::Models],
            "name them, as in logistic, terms, auto, 16 and 64x64",
        )?;
        require(
            self.time.is_none() || (self.test.is_none() && shared.columns.roles.group.is_none()),
            sentence![Setting::Time, " sets the folds, so it cannot go with ", Setting::Group, " or a test table"],
            "use one of them",
        )?;
        let names: foldhash::HashSet<String> = candidates.iter().map(Candidate::to_string).collect();
        require(
            !names.is_empty() && names.len() == candidates.len(),
            sentence![Setting::Models, " must name each model once"],
            "give each a name of its own",
        )?;
        let depth =
            candidates.iter().map(|candidate| candidate.classifier(shared).model.hidden.depth()).max().unwrap_or(0);
        // The activations must suit the deepest candidate, so a plan of that depth is checked too.
        let plan = shared.clone().hidden(vec![1; depth]).lenient_plan().and(shared.lenient_plan())?;

        let takers =
            candidates.iter().filter(|candidate| !matches!(candidate, Candidate::Baseline | Candidate::Named(_)));
        let plans: Vec<Plan> =
            takers.map(|candidate| candidate.classifier(shared).lenient_plan()).collect::<Result<_>>()?;
        for setting in shared.given() {
            use Setting::{Cluster, Folds, Group, IntervalProfile, IntervalWald, Level, Offset, Robust};
            let (is_taken, help) = match setting {
                Folds | Group | Offset => continue,
                Level | Robust | Cluster | IntervalWald | IntervalProfile => {
                    let help =
                        "standard errors of coefficients are for one fit; to keep related rows in one fold, use ";
                    (false, sentence![help, Group])
                }
                _ => (
                    plans.iter().any(|plan| plan.estimator.takes(&setting)),
                    sentence!["leave it out, or add `logistic` or hidden layers to ", Setting::Models],
                ),
            };
            require(is_taken, sentence![setting, " applies to none of the models in this comparison"], help)?;
        }
        Ok(plan)
    }
}
