//! Fitting every candidate on every fold.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use super::verdict::{HeldOut, Outcome};
use super::{Candidate, Verdict};
use crate::classifier::Classifier;
use crate::domain::{Link, Penalty, RowSelection};
use crate::message::{Listener, Notice, NoticeKind, Result, require};
use crate::model::{Method, Model, spread};
use crate::table::Table;
use crate::terms::{Caveat, Dataset, Values, VariableKind};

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
    classifier: Classifier,
    models: Option<Vec<Candidate>>,
    test: Option<Table>,
}

/// The rows to train on and the rows to score, for each fit of a candidate.
type Splits = Vec<(RowSelection, RowSelection)>;

/// One fit's logits on its held-out rows.
struct Piece {
    rows: RowSelection,
    logits: Vec<f64>,
    caveats: Vec<Caveat>,
    /// That the fit did not run on the chosen device.
    notice: Option<Notice>,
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

    /// Fits on all rows and scores on this table, in place of folds.
    pub fn test(self, table: Table) -> Self {
        Self { test: Some(table), ..self }
    }

    /// Runs the comparison, with the folds in parallel. A candidate that cannot be fitted does not stop the rest.
    pub fn run(&self, table: &Table, target: &str) -> Result<Verdict> {
        self.check()?;
        let dataset = self.classifier.dataset(table, target)?;
        let copies = self.test.is_none().then(|| dataset.expand_frequency_weights(&dataset.rows)).flatten();
        let (to_split, mut notices) = (copies.as_ref().unwrap_or(&dataset), dataset.notices.clone());
        let candidates = self.models.clone().unwrap_or_else(|| Candidate::usual(to_split.rows.len()));
        let (held_out, splits) = match &self.test {
            Some(test) => self.on_test(&dataset, test)?,
            None => self.on_folds(to_split, &mut notices)?,
        };
        let test_values = self.test.as_ref().map(|test| dataset.read(test)).transpose()?;
        let mut pieces = self
            .run_all(&candidates, &splits, to_split, test_values.as_deref().unwrap_or(&to_split.values))
            .into_iter();
        let outcome = |candidate: Candidate| {
            let pieces: Vec<Result<Piece>> = pieces.by_ref().take(splits.len()).collect();
            let notice = pieces.iter().flatten().find_map(|piece| piece.notice.clone());
            notices.extend(
                notice.map(|notice| Notice { message: format!("for `{candidate}`, {}", notice.message), ..notice }),
            );
            let pieces: Result<Vec<Piece>> = pieces.into_iter().collect();
            (candidate, pieces.map(|pieces| join(pieces, held_out.table_rows, dataset.classes.len())))
        };
        let (outcomes, folds) =
            (candidates.into_iter().map(outcome).collect(), self.test.is_none().then_some(splits.len()));
        Verdict::new(self.classifier.clone(), dataset, held_out, outcomes, folds, notices)
    }

    fn on_test(&self, dataset: &Dataset, test: &Table) -> Result<(HeldOut, Splits)> {
        let labelled = fit(&self.classifier, &Candidate::Baseline, dataset, &dataset.rows, true)?.labelled(test)?;
        let (response, rows) = (labelled.response, labelled.rows);
        let held_out = HeldOut {
            table_rows: test.rows(),
            folds: vec![0; rows.len()],
            groups: response.groups(&rows),
            counts: response
                .counts(&rows)
                .filter(|counts| !dataset.settings.roles.sampling && counts.iter().all(|count| count.fract() == 0.0)),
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
        let folds = self.classifier.make_folds(dataset, rows, &targets, notices)?;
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

    fn check(&self) -> Result<()> {
        let shared = &self.classifier;
        shared.check_ranges()?;
        require(
            !shared.has_hidden() && shared.method == Method::Network,
            "a comparison chooses its models with --models",
            "write, say, --models logistic,lda,16,64x64",
        )?;
        let infers = shared.robust || shared.cluster.is_some() || shared.level.is_some() || shared.interval.is_some();
        require(
            !infers,
            "a comparison has no standard errors of coefficients to adjust",
            "use fit for those; to keep related rows in one fold, pass --group",
        )?;
        let Some(models) = &self.models else { return Ok(()) };
        require(
            !models.is_empty() && (1..models.len()).all(|at| !models[..at].contains(&models[at])),
            "--models must name each model once",
            "write, say, --models logistic,16",
        )?;
        let (has_neuron, has_network) =
            (models.contains(&Candidate::Logistic), models.iter().any(|model| !model.hidden().is_empty()));
        let is_for_neuron = shared.link != Link::Logit
            || shared.chosen_penalty().is_tuned()
            || shared.chosen_penalty() == Penalty::Firth;
        require(
            has_neuron || !is_for_neuron,
            "--link, --c auto and Firth's penalty are for the `logistic` model",
            "add it to --models, or leave them out",
        )?;
        require(
            has_neuron || has_network || !(shared.penalty.is_some() || shared.raw),
            "none of these models takes a penalty",
            "add `logistic` to --models, or leave out --penalty, --c and --no-standardize",
        )?;
        let depth = models.iter().map(|model| model.hidden().len()).max().unwrap_or(0);
        // The settings for hidden layers must suit the deepest network, or be absent if there is none.
        Classifier { training: shared.clone().hidden(vec![1; depth]).training, ..Classifier::new() }.check()
    }

    /// Each candidate's piece for each split, in that order.
    fn run_all(
        &self,
        candidates: &[Candidate],
        splits: &[(RowSelection, RowSelection)],
        dataset: &Dataset,
        values: &[Values],
    ) -> Vec<Result<Piece>> {
        let piece = |job: usize| {
            let (candidate, (training, held_out), start) =
                (&candidates[job / splits.len()], &splits[job % splits.len()], Instant::now());
            let (model, mut caveats) = (fit(&self.classifier, candidate, dataset, training, true)?, Vec::new());
            // The baseline reads only the offset, which comes last.
            let (rows, logits) = model.score(
                &values[values.len() - model.encoder.encoding.variables.len()..],
                held_out.clone(),
                &mut caveats,
            )?;
            let notice = model.fit().notices.iter().find(|notice| notice.kind == NoticeKind::Device).cloned();
            Ok(Piece {
                rows,
                logits,
                caveats,
                notice,
                parameters: model.parameters() - redundant(&model),
                seconds: start.elapsed().as_secs_f64(),
            })
        };
        // One queue, from the end of the list, where the slow models usually are. A device takes one fit at a time.
        let (jobs, started, done) = (candidates.len() * splits.len(), AtomicUsize::new(0), Mutex::new(Vec::new()));
        let work = || {
            while let Some(job) = jobs.checked_sub(started.fetch_add(1, Ordering::Relaxed) + 1) {
                let piece = piece(job);
                let mut done = done.lock().expect("no thread panics while it holds the lock");
                done.push((job, piece));
                self.classifier.listener.tell("comparing", done.len(), Some(jobs));
            }
        };
        let workers = if self.classifier.device.is_some() { 1 } else { rayon::current_num_threads() };
        rayon::scope(|scope| (0..workers.min(jobs)).for_each(|_| scope.spawn(|_| work())));
        let mut done = done.into_inner().expect("no thread panics while it holds the lock");
        done.sort_by_key(|&(job, _)| job);
        done.into_iter().map(|(_, piece)| piece).collect()
    }
}

/// Fits a candidate. A `trial` is one of many, so it reports no progress and finds no standard errors.
pub(super) fn fit(
    shared: &Classifier,
    candidate: &Candidate,
    dataset: &Dataset,
    rows: &RowSelection,
    trial: bool,
) -> Result<Model> {
    let mut classifier = candidate.classifier(shared);
    if trial {
        (classifier.skips_inference, classifier.listener) = (true, Listener::default());
    }
    Classifier { folds: None, group: None, ..classifier.clone() }.check()?;
    if *candidate == Candidate::Baseline {
        classifier.fit_rows(&dataset.without_features(), rows)
    } else {
        classifier.fit_rows(dataset, rows)
    }
}

/// Under a penalty every level has a weight. One of each category's is spare in a linear model, and counting it would
/// always put that model behind the same one with reference levels.
fn redundant(model: &Model) -> usize {
    let encoding = &model.encoder.encoding;
    let is_category = |variable: &usize| matches!(encoding.variables[*variable].holds, VariableKind::Levels { .. });
    let categories = encoding.features.iter().filter_map(|feature| feature.plain()).filter(is_category).count();
    if encoding.reference_levels || !model.hidden().is_empty() { 0 } else { categories * model.shape.outputs() }
}

fn join(pieces: Vec<Piece>, table_rows: usize, classes: usize) -> Outcome {
    let rows = RowSelection::Some(
        pieces.iter().flat_map(|piece| piece.rows.iter().map(|row| row as u32)).collect::<Vec<_>>().into(),
    );
    let logits: Vec<f64> = pieces.iter().flat_map(|piece| piece.logits.iter().copied()).collect();
    let mut caveats = Vec::new();
    pieces.iter().flat_map(|piece| &piece.caveats).for_each(|caveat| caveat.add_to(&mut caveats));
    let (parameters, seconds) = (
        pieces.iter().map(|piece| piece.parameters).max().unwrap_or(0),
        pieces.iter().map(|piece| piece.seconds).sum(),
    );
    Outcome { logits: spread(&rows, &logits, table_rows, classes, f64::NAN), caveats, parameters, seconds }
}
