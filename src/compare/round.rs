//! One round of a comparison: every candidate fitted on every fold, and its logits on the rows that were held out.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use super::entrant::Entrant;
use crate::domain::RowSelection;
use crate::message::{Listener, Notice, NoticeKind, Result};
use crate::model::{Model, spread};
use crate::table::Table;
use crate::terms::Caveat;

/// The rows of one fit.
pub(super) struct Split {
    pub fold: u32,
    pub training: RowSelection,
    pub held_out: RowSelection,
}

pub(super) struct Round<'a> {
    pub splits: Vec<Split>,
    /// The table that the held-out rows are in, unless it is the entrants' own.
    pub test: Option<&'a Table>,
    /// What the held-out rows are counted among.
    pub rows: usize,
    pub seed: u64,
    pub listener: &'a Listener,
}

/// One candidate over all the folds of a round.
pub(super) struct Outcome {
    /// `[rows, classes]`, with NaN where there is no score.
    pub logits: Vec<f64>,
    pub caveats: Vec<Caveat>,
    /// Each with its fold.
    pub models: Vec<(u32, Model)>,
    pub seconds: f64,
}

/// One fit's logits on its held-out rows.
struct FoldFit {
    model: Model,
    rows: RowSelection,
    logits: Vec<f64>,
    caveats: Vec<Caveat>,
    seconds: f64,
}

impl Round<'_> {
    /// An outcome for each entrant. A device takes one fit at a time.
    pub fn run(&self, entrants: &[&Entrant]) -> Vec<Result<Outcome>> {
        // One queue, from the end of the list, where the slow models usually are.
        let (folds, jobs) = (self.splits.len(), entrants.len() * self.splits.len());
        let (started, done) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
        let work = || {
            while let Some(job) = jobs.checked_sub(started.fetch_add(1, Ordering::Relaxed) + 1) {
                let fit = self.fit(entrants[job / folds], &self.splits[job % folds]);
                let mut done = done.lock().expect("no thread panics while it holds the lock");
                done.push((job, fit));
                self.listener.tell("comparing", done.len(), Some(jobs));
            }
        };
        let has_device = entrants.iter().any(|entrant| entrant.plan.runtime.device.is_some());
        let workers = if has_device { 1 } else { rayon::current_num_threads() };
        rayon::scope(|scope| (0..workers.min(jobs)).for_each(|_| scope.spawn(|_| work())));
        let mut done = done.into_inner().expect("no thread panics while it holds the lock");
        done.sort_by_key(|&(job, _)| job);

        let mut fits = done.into_iter().map(|(_, fit)| fit);
        let outcome = |entrant: &&Entrant| {
            let own: Vec<Result<FoldFit>> = fits.by_ref().take(folds).collect();
            Ok(self.join(own.into_iter().collect::<Result<_>>()?, entrant.dataset.classes.len()))
        };
        entrants.iter().map(outcome).collect()
    }

    fn fit(&self, entrant: &Entrant, split: &Split) -> Result<FoldFit> {
        let start = Instant::now();
        let mut plan = entrant.plan.as_trial();
        plan.runtime.seed ^= self.seed;
        let model = entrant.fit(&plan, &split.training)?;
        let of_test = self.test.map(|test| entrant.dataset.read(test)).transpose()?;
        let (values, mut caveats) = (of_test.as_ref().unwrap_or(&entrant.dataset.values), Vec::new());
        let (rows, logits) = model.score(values, split.held_out.clone(), &mut caveats)?;
        Ok(FoldFit { model, rows, logits, caveats, seconds: start.elapsed().as_secs_f64() })
    }

    fn join(&self, fits: Vec<FoldFit>, classes: usize) -> Outcome {
        let rows: Vec<u32> = fits.iter().flat_map(|fit| fit.rows.iter().map(|row| row as u32)).collect();
        let logits: Vec<f64> = fits.iter().flat_map(|fit| fit.logits.iter().copied()).collect();
        let mut caveats = Vec::new();
        fits.iter().flat_map(|fit| &fit.caveats).for_each(|caveat| caveat.add_to(&mut caveats));
        Outcome {
            logits: spread(&RowSelection::Some(rows.into()), &logits, self.rows, classes, f64::NAN),
            caveats,
            seconds: fits.iter().map(|fit| fit.seconds).sum(),
            models: self.splits.iter().zip(fits).map(|(split, fit)| (split.fold, fit.model)).collect(),
        }
    }
}

impl Outcome {
    /// The first fit's word that it did not run on the chosen device, or could not stop early.
    pub fn notices(&self) -> impl Iterator<Item = &Notice> {
        let all = || self.models.iter().flat_map(|(_, model)| &model.fit().notices);
        [NoticeKind::Device, NoticeKind::NoValidation]
            .into_iter()
            .filter_map(move |kind| all().find(|notice| notice.kind == kind))
    }
}
