//! Fitting every candidate on every fold.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use super::entrant::Entrant;
use super::judge::{HeldOut, Outcome};
use super::{Candidate, Verdict};
use crate::classifier::{Classifier, Hidden, Plan, cross_validation_folds};
use crate::domain::RowSelection;
use crate::message::{Error, Notice, NoticeKind, Result, Setting, require, sentence};
use crate::model::{Method, spread};
use crate::table::Table;
use crate::terms::{Caveat, Dataset};

/// Fits several models on the same stratified folds, and says which to use.
///
/// Everything that is learned from data is learned inside the training folds. The [`Classifier`] gives the columns, the
/// folds, the seed, and the penalty and training of the models that have them.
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
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Comparison {
    pub(crate) classifier: Classifier,
    models: Option<Vec<Candidate>>,
    named: Vec<(String, Classifier)>,
    pub(super) test: Option<Table>,
}

/// The rows to train on and the rows to score, for each fit of a candidate.
type Splits = Vec<(RowSelection, RowSelection)>;

/// One fit's logits on its held-out rows.
struct FoldFit {
    rows: RowSelection,
    logits: Vec<f64>,
    caveats: Vec<Caveat>,
    /// That the fit did not run on the chosen device.
    notice: Option<Notice>,
    hidden: Vec<usize>,
    parameters: usize,
    seconds: f64,
}

impl Comparison {
    /// A comparison of the baseline, LDA, one neuron, and networks of one and two hidden layers sized to the table.
    pub fn new(classifier: Classifier) -> Self {
        Self { classifier, ..Self::default() }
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

    /// Fits on all rows and scores on this table, in place of folds.
    pub fn test(self, table: Table) -> Self {
        Self { test: Some(table), ..self }
    }

    /// Runs the comparison, with the folds in parallel. A candidate that cannot be fitted does not stop the rest.
    pub fn run(&self, table: &Table, target: &str) -> Result<Verdict> {
        let shared = self.check()?;
        let dataset = shared.dataset(table, target)?;
        let copies = if self.test.is_none() { dataset.expand_frequency_weights(&dataset.rows) } else { None };
        let to_split = copies.as_ref().unwrap_or(&dataset);
        let mut notices = dataset.notices.clone();
        let (held_out, splits) = match &self.test {
            Some(test) => self.on_test(&dataset, test)?,
            None => self.on_folds(to_split, &mut notices)?,
        };

        let candidates = self.candidates();
        let entrants: Vec<_> = candidates.iter().map(|candidate| self.entrant(candidate, to_split)).collect();
        let mut fits = self.run_all(&entrants, &splits).into_iter();
        let mut outcomes = Vec::new();
        for candidate in candidates {
            let fits: Vec<Result<FoldFit>> = fits.by_ref().take(splits.len()).collect();
            if let Some(notice) = fits.iter().flatten().find_map(|fit| fit.notice.as_ref()) {
                let message = sentence![format!("for `{candidate}`, "), notice.sentence()];
                notices.push(Notice::new(notice.kind, Vec::new(), message));
            }
            let fits: Result<Vec<FoldFit>> = fits.into_iter().collect();
            outcomes.push((candidate, fits.map(|fits| join(fits, held_out.table_rows, dataset.classes.len()))));
        }
        Verdict::new(self.clone(), &shared, dataset, held_out, outcomes, notices)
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
        Entrant::named(classifier, dataset)
    }

    fn on_test(&self, dataset: &Dataset, test: &Table) -> Result<(HeldOut, Splits)> {
        let baseline = self.entrant(&Candidate::Baseline, dataset)?;
        let labelled = baseline.fit(&baseline.plan.as_trial(), &dataset.rows)?.labelled(test)?;
        let (response, rows) = (labelled.response, labelled.rows);
        let held_out = HeldOut {
            table_rows: test.rows(),
            folds: vec![0; rows.len()],
            groups: response.groups(&rows),
            counts: if response.weights_count_rows(&rows) { response.counts(&rows) } else { None },
            origins: rows.clone(),
            rows: rows.clone(),
            targets: labelled.targets,
            dropped: labelled.dropped,
            caveats: labelled.caveats,
        };
        Ok((held_out, vec![(dataset.rows.clone(), rows)]))
    }

    fn on_folds(&self, dataset: &Dataset, notices: &mut Vec<Notice>) -> Result<(HeldOut, Splits)> {
        let (rows, targets) = (&dataset.rows, dataset.targets(&dataset.rows)?);
        let Classifier { model, runtime, .. } = &self.classifier;
        let folds = cross_validation_folds(dataset, rows, &targets, model.folds, runtime.seed, notices)?;
        let split = |&fold: &u32| (rows.pick(&folds.rows(fold, false)), rows.pick(&folds.rows(fold, true)));
        let splits = folds.used.iter().map(split).collect();
        let held_out = HeldOut {
            table_rows: dataset.table.rows().max(rows.len()),
            folds: folds.of_row,
            groups: dataset.response.groups(rows),
            counts: None,
            origins: dataset.origins.as_ref().unwrap_or(rows).clone(),
            rows: rows.clone(),
            targets,
            dropped: dataset.rows_dropped,
            caveats: Vec::new(),
        };
        Ok((held_out, splits))
    }

    /// Refuses a setting that no candidate takes, and returns the plan that they share.
    fn check(&self) -> Result<Plan> {
        let (shared, candidates) = (&self.classifier, self.candidates());
        require(
            shared.model.hidden == Hidden::None && shared.model.method == Method::Network,
            sentence!["a comparison chooses its models with ", Setting::Models],
            "name them, as in logistic, auto, 16 and 64x64",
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

    /// Each candidate's fit on each split, in that order.
    fn run_all(&self, entrants: &[Result<Entrant>], splits: &[(RowSelection, RowSelection)]) -> Vec<Result<FoldFit>> {
        let run = |job: usize| {
            self.fit_fold(entrants[job / splits.len()].as_ref().map_err(Error::clone)?, &splits[job % splits.len()])
        };
        // One queue, from the end of the list, where the slow models usually are. A device takes one fit at a time.
        let (jobs, runtime) = (entrants.len() * splits.len(), &self.classifier.runtime);
        let (started, done) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
        let work = || {
            while let Some(job) = jobs.checked_sub(started.fetch_add(1, Ordering::Relaxed) + 1) {
                let fit = run(job);
                let mut done = done.lock().expect("no thread panics while it holds the lock");
                done.push((job, fit));
                runtime.listener.tell("comparing", done.len(), Some(jobs));
            }
        };
        let has_device = entrants.iter().flatten().any(|entrant| entrant.plan.runtime.device.is_some());
        let workers = if has_device { 1 } else { rayon::current_num_threads() };
        rayon::scope(|scope| (0..workers.min(jobs)).for_each(|_| scope.spawn(|_| work())));
        let mut done = done.into_inner().expect("no thread panics while it holds the lock");
        done.sort_by_key(|&(job, _)| job);
        done.into_iter().map(|(_, fit)| fit).collect()
    }

    fn fit_fold(&self, entrant: &Entrant, (training, held_out): &(RowSelection, RowSelection)) -> Result<FoldFit> {
        let start = Instant::now();
        let model = entrant.fit(&entrant.plan.as_trial(), training)?;
        let of_test = self.test.as_ref().map(|test| entrant.dataset.read(test)).transpose()?;
        let mut caveats = Vec::new();
        let (rows, logits) =
            model.score(of_test.as_ref().unwrap_or(&entrant.dataset.values), held_out.clone(), &mut caveats)?;
        let notice = model.fit().notices.iter().find(|notice| notice.kind == NoticeKind::Device).cloned();
        let parameters = model.parameters();
        let hidden = model.hidden().iter().map(|&(units, _)| units).collect();
        Ok(FoldFit { rows, logits, caveats, notice, hidden, parameters, seconds: start.elapsed().as_secs_f64() })
    }
}

fn join(fits: Vec<FoldFit>, table_rows: usize, classes: usize) -> Outcome {
    let rows: Vec<u32> = fits.iter().flat_map(|fit| fit.rows.iter().map(|row| row as u32)).collect();
    let logits: Vec<f64> = fits.iter().flat_map(|fit| fit.logits.iter().copied()).collect();
    let mut caveats = Vec::new();
    fits.iter().flat_map(|fit| &fit.caveats).for_each(|caveat| caveat.add_to(&mut caveats));
    Outcome {
        logits: spread(&RowSelection::Some(rows.into()), &logits, table_rows, classes, f64::NAN),
        caveats,
        hidden: fits.first().map(|fit| fit.hidden.clone()).unwrap_or_default(),
        parameters: fits.iter().map(|fit| fit.parameters).max().unwrap_or(0),
        seconds: fits.iter().map(|fit| fit.seconds).sum(),
    }
}
