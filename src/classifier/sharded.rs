//! An exact fit of rows that stay on their devices.

use super::prepared::standardise;
use super::{Classifier, separated};
use crate::domain::{Link, Penalty, Strengths};
use crate::kernel::Column;
use crate::message::{Notice, NoticeKind, Result, limits, require};
use crate::model::{Estimate, Method, Model};
use crate::solve::{Objective, Shard, Solver, Survey, exact, guarded};
use crate::table::Table;
use crate::terms::Encoder;
use crate::terms::{Columns, Encoding, Roles};

impl Classifier {
    /// Fits rows that are spread over local or remote devices, and gives the model of all of them together.
    ///
    /// Only sums and one bounded sample leave the devices, so the caller's memory does not grow with the rows. The fit is
    /// L2 or unpenalised, with no hidden layers and no standard errors. The columns are named `V1`, `V2`, ….
    pub fn fit_shards(&self, shards: &[Shard]) -> Result<Model> {
        self.check()?;
        let penalty = self.chosen_penalty();
        let is_plain =
            self.method == Method::Network && !self.has_hidden() && self.link == Link::Logit && !self.balanced;
        let is_smooth = penalty == Penalty::None || (penalty.l1_ratio() == Some(0.0) && !penalty.is_tuned());
        require(
            is_plain && is_smooth,
            "shards take logistic or softmax regression, with an L2 penalty of a given C or with none",
            "for anything else, fit a Table",
        )?;
        let infers = self.robust || self.level.is_some() || self.interval.is_some();
        require(
            self.column_settings() == Columns::default() && !infers && self.device.is_none(),
            "shards have no named columns, standard errors or device to choose",
            "leave those settings out, or fit a Table",
        )?;

        let survey = guarded(|| Survey::new(shards))?;
        let (rows, classes, width) = (survey.rows, survey.counts.len(), survey.moments.len());
        self.check_classes(classes)?;
        limits::COVARIANCE.check(
            "the model",
            if penalty == Penalty::None { (width + 1) * (classes - 1) } else { 0 },
            "use an L2 penalty",
        )?;
        let mut columns = vec![Column::new(Default::default()); width];
        for (at, (column, &moments)) in columns.iter_mut().zip(&survey.moments).enumerate() {
            standardise(column, moments, true, || format!("V{}", at + 1))?;
        }
        let encoding = Encoding::of_numbers(
            columns.iter().map(|column| column.centre).collect(),
            columns.iter().map(|column| column.scale).collect(),
        );
        let (shards, sample) = guarded(|| survey.standardise(columns))?;

        let mut inputs =
            if penalty == Penalty::None { sample.independent().design.terms } else { (0..width).collect() };
        inputs.sort_unstable();
        let (shards, sample) = (shards.select(&inputs)?, sample.select(&inputs));
        let c = penalty.l1_ratio().map(|_| penalty.c().unwrap_or(1.0));
        let factors = self.penalty_factors(&sample.design, &encoding);
        let strengths = Strengths::new(&factors, c.map_or(0.0, |c| (c * rows as f64).recip()), 0.0);
        let objective = Objective { shards: Some(&shards), ..Objective::new(&sample, strengths) };
        let solver = Solver { listener: self.listener.clone(), ..Solver::default() };
        let solution = match c {
            Some(_) => exact::minimise(&solver, &objective, None)?,
            None => {
                exact::maximum_likelihood(&solver, &objective, None, |terms| {
                    separated::by_terms(&encoding, terms, classes)
                })?
                .0
            }
        };
        let mut estimate = Estimate::linear(&objective, &encoding, 0, &solution, c.map_or(penalty, Penalty::l2));
        estimate.fit.rows = rows;
        estimate.fit.notices.extend(c.is_none().then(|| {
            Notice::new(
                NoticeKind::NoInference,
                Vec::new(),
                "standard errors are left out, since they would need every shard's rows",
            )
        }));
        let (roles, classes) = (
            Roles { target: Table::LABEL.to_owned(), ..Roles::default() },
            (0..classes).map(|class| class.to_string()).collect::<Vec<_>>().into(),
        );
        self.assemble(Encoder { roles, classes, encoding, reference_class: 0 }, estimate)
    }
}
