//! An exact fit of rows that stay on their devices.

use super::exact::{DEFAULT_C, estimate};
use super::{Classifier, Estimator};
use crate::domain::Penalty;
use crate::kernel::Column;
use crate::message::{Notice, NoticeKind, Result, Setting, require};
use crate::model::Model;
use crate::nn::device::guarded;
use crate::solve::{Shard, Survey};
use crate::table::Table;
use crate::table::names::unnamed;
use crate::terms::{Columns, Encoder, Encoding, Roles, standardise};

impl Classifier {
    /// Fits rows that are spread over local or remote devices, and gives the model of all of them together.
    ///
    /// Only sums and one bounded sample leave the devices, so the caller's memory does not grow with the rows. The fit is
    /// L2 or unpenalised, with no hidden layers and no standard errors. The columns are named `V1`, `V2`, ….
    pub fn fit_shards(&self, shards: &[Shard]) -> Result<Model> {
        let plan = self.plan()?;
        let penalty = self.model.penalty.unwrap_or_default().or_c(DEFAULT_C);
        let is_smooth = matches!(plan.estimator, Estimator::Penalised(_) | Estimator::Likelihood { .. })
            && penalty.l1_ratio() <= Some(0.0);
        let is_plain = self.given().iter().all(|setting| *setting == Setting::Penalty)
            && plan.columns == Columns::default()
            && !plan.balanced
            && plan.runtime.device.is_none();
        require(
            is_smooth && is_plain,
            "shards take plain logistic or softmax regression, with an L2 penalty of a given C or with none",
            "leave out the other settings, or fit a Table",
        )?;

        let survey = guarded(|| Survey::new(shards))?;
        let (rows, classes) = (survey.rows, survey.counts.len());
        let mut columns = vec![Column::new(Default::default()); survey.moments.len()];
        for (index, (column, moments)) in columns.iter_mut().zip(&survey.moments).enumerate() {
            standardise(column, moments, moments.mean, || unnamed(index))?;
        }
        let (means, scales) = columns.iter().map(|column| (column.centre, column.scale)).unzip();
        let encoder = Encoder {
            encoding: Encoding::of_numbers(means, scales, &survey.ranges),
            roles: Roles { target: Table::LABEL.to_owned(), ..Roles::default() },
            classes: (0..classes).map(|class| class.to_string()).collect::<Vec<_>>().into(),
            reference_class: 0,
            decision: plan.decision(),
        };
        plan.check_classes(classes)?;
        plan.check_size(&encoder)?;

        let (mut shards, mut sample) = guarded(|| survey.standardise(columns))?;
        if penalty == Penalty::None {
            let mut inputs = sample.independent().design.terms;
            inputs.sort_unstable();
            (shards, sample) = (shards.select(&inputs)?, sample.select(&inputs));
        }
        let solved = plan.solve(&sample, Some(&shards), &encoder, penalty, None)?;
        let mut estimate = estimate(&solved.objective, &solved.solution, &encoder, penalty);
        estimate.fit.rows = rows;
        if penalty == Penalty::None {
            let message = "standard errors are left out, since they would need every shard's rows";
            estimate.fit.notices.push(Notice::new(NoticeKind::NoInference, Vec::new(), message));
        }
        plan.model(encoder, estimate)
    }
}
