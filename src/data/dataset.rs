//! A table made ready for fitting: its features, its target and its usable rows. Nothing is learned from rows yet.

use std::sync::Arc;

use super::encoding::{Encoding, Factor, Feature, Holds, Variable};
use super::features::Selection;
use super::rules::Rules;
use super::{Levels, Missing, Response, Roles, Table, Values};
use crate::kernel::{Picks, Targets, map_each};
use crate::limits;
use crate::message::text::{counted, grouped, listed};
use crate::message::{Error, Notice, NoticeKind, Result};

/// The settings that say what each column is for.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Columns {
    pub features: Option<Vec<String>>,
    pub ignore: Vec<String>,
    pub categorical: Vec<String>,
    /// `(column, level)`
    pub references: Vec<(String, String)>,
    pub positive: Option<String>,
    pub offset: Option<String>,
    pub missing: Option<Missing>,
    pub roles: Roles,
    pub rules: Rules,
}

#[derive(Clone, Debug)]
pub(crate) struct Dataset {
    pub table: Table,
    /// With every column named as the table names it.
    pub settings: Columns,
    /// Without levels, fills or centres, which depend on the rows.
    outline: Encoding,
    pub values: Vec<Values>,
    pub response: Response,
    pub classes: Levels,
    pub reference_class: usize,
    pub rows: Picks,
    pub rows_dropped: usize,
    pub notices: Vec<Notice>,
    /// If the rows are copies, the table's row for each.
    pub origins: Option<Picks>,
}

impl Dataset {
    pub fn new(table: &Table, target: &str, settings: &Columns) -> Result<Self> {
        let mut settings = settings.clone();
        settings.roles.target = target.to_owned();
        settings.rules.decimal = table.decimal(&settings.rules);
        let mut taken = Vec::new();
        for name in settings.roles.names().chain(&mut settings.offset) {
            let at = table.position(name)?;
            if taken.contains(&at) {
                return Err(Error::settings(
                    format!("column `{name}` has been given two jobs"),
                    "use a different column for each",
                ));
            }
            taken.push(at);
            name.clone_from(&table.columns()[at].name);
        }
        for name in settings
            .rules
            .na
            .iter_mut()
            .filter_map(|(column, _)| column.as_mut())
            .chain(settings.references.iter_mut().map(|(column, _)| column))
        {
            *name = table.column(name)?.name.clone();
        }

        let mut notices = Vec::new();
        let selection = Selection::new(table, &settings, &taken, &settings.rules, &mut notices)?;
        let outline = Self::outline(table, &settings, selection)?;
        let (values, response) = (outline.read(table)?, Response::read(table, &settings.roles, &settings.rules)?);
        let mut dataset = Self {
            table: table.clone(),
            settings,
            outline,
            values,
            rows: response.present_rows(),
            response,
            classes: Levels::default(),
            reference_class: 0,
            rows_dropped: 0,
            notices,
            origins: None,
        };
        dataset.drop_incomplete_rows()?;
        dataset.classes =
            dataset.response.classes(&dataset.rows, &dataset.settings.rules, dataset.settings.positive.as_deref())?;
        dataset.choose_reference_class()?;
        dataset.notices.extend(dataset.response.lone_classes(&dataset.classes, &dataset.rows)?);
        Ok(dataset)
    }

    fn outline(table: &Table, settings: &Columns, Selection { columns, mut features }: Selection) -> Result<Encoding> {
        let imputed = settings.missing == Some(Missing::Impute);
        let variable = |(at, is_category): (usize, bool)| Variable {
            name: table.columns()[at].name.clone(),
            holds: if is_category {
                Holds::Levels { levels: Levels::default(), imputed }
            } else {
                Holds::Numbers { fill: imputed.then_some(0.0) }
            },
        };
        let mut variables: Vec<Variable> = columns.into_iter().map(variable).collect();
        for (column, _) in settings.references.iter().filter(|(column, _)| *column != settings.roles.target) {
            if !variables
                .iter()
                .any(|variable| variable.name == *column && matches!(variable.holds, Holds::Levels { .. }))
            {
                return Err(Error::settings(
                    format!("--reference names `{column}`, which is not a categorical feature"),
                    format!("add --categorical '{column}'"),
                ));
            }
        }
        if let Some((sparse, first)) = table.sparse() {
            features.push(Feature(vec![Factor { variable: variables.len(), power: 1, skips_first: false }]));
            variables.push(Variable {
                name: "(sparse)".to_owned(),
                holds: Holds::Sparse { first: *first, width: sparse.width },
            });
        }
        if features.is_empty() && settings.features.is_none() {
            let message = format!("{} has no column to predict `{}` from", table.name(), settings.roles.target);
            return Err(Error::data(
                message,
                "identifiers, dates and free text are left out unless --features names them",
            ));
        }
        let offset = settings.offset.as_ref().map(|name| {
            variables.push(Variable { name: name.clone(), holds: Holds::Numbers { fill: None } });
            variables.len() - 1
        });
        Ok(Encoding { rules: settings.rules.clone(), variables, features, offset, ..Encoding::default() })
    }

    fn drop_incomplete_rows(&mut self) -> Result<()> {
        let (present, response) = (self.rows.clone(), self.response.columns());
        let is_imputed =
            |holds: &Holds| matches!(holds, Holds::Numbers { fill: Some(_) } | Holds::Levels { imputed: true, .. });
        let features = self
            .outline
            .variables
            .iter()
            .zip(&self.values)
            .map(|(variable, values)| (variable.name.as_str(), values, is_imputed(&variable.holds)));
        let (mut dropped, mut imputed) = (Vec::new(), Vec::new());
        for (name, values, is_imputed) in response
            .iter()
            .map(|(name, values)| (*name, values, false))
            .chain(features)
            .filter(|column| column.1.has_missing())
        {
            let count = present.iter().filter(|&row| values.is_missing(row)).count();
            if count > 0 && is_imputed {
                imputed.push((name, count));
            } else if count > 0 {
                dropped.push((name, count));
                self.rows = self.rows.filter(|row| !values.is_missing(row));
            }
        }
        dropped.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        self.rows_dropped = present.len() - self.rows.len();
        let tally = |columns: &[(&str, usize)]| {
            listed(columns.iter().map(|(name, count)| format!("`{name}` ({})", grouped(*count))))
        };
        let names = |columns: &[(&str, usize)]| columns.iter().map(|(name, _)| (*name).to_owned()).collect();
        let lost = format!(
            "{} of {} have a missing cell, in {}",
            grouped(self.rows_dropped),
            counted(present.len(), "row"),
            tally(&dropped)
        );
        if present.len() == 0 {
            return Err(Error::data(
                format!("{} has no rows to fit", self.table.name()),
                "check that it has data below its header, and a weight above 0",
            ));
        }
        if self.rows.len() == 0 || (2 * self.rows_dropped > present.len() && self.settings.missing.is_none()) {
            let help = match dropped.iter().find(|(name, _)| response.iter().all(|(other, _)| other != name)) {
                Some((name, _)) => format!(
                    "leave a column out with --ignore '{name}', keep the rows with --missing impute, or accept the loss with --missing drop"
                ),
                None if self.rows.len() == 0 => "fill in the cells, or choose another column".to_owned(),
                None => "fill in the cells, or accept the loss with --missing drop".to_owned(),
            };
            return Err(Error::data(format!("{}: {lost}", self.table.name()), help));
        }
        if !dropped.is_empty() {
            self.notices.push(Notice::new(
                NoticeKind::RowsDropped,
                names(&dropped),
                format!("{lost}, and were left out"),
            ));
        }
        if !imputed.is_empty() {
            self.notices.push(Notice::new(
                NoticeKind::Imputed,
                names(&imputed),
                format!("missing cells were imputed in {}", tally(&imputed)),
            ));
        }
        Ok(())
    }

    /// Of two classes, the reference is the one that is not positive, and so comes first. More keep their order.
    fn choose_reference_class(&mut self) -> Result<()> {
        let target = &self.settings.roles.target;
        let Some((_, name)) = self.settings.references.iter().rfind(|(column, _)| column == target) else {
            return Ok(());
        };
        let moved = self.classes.clone().moved(name, true, "--reference", target)?;
        let class = self.classes.find(&moved.names()[0]).unwrap_or(0);
        if self.classes.len() > 2 {
            self.reference_class = class;
        } else if class == 1 {
            crate::message::require(
                self.settings.positive.is_none() && self.settings.roles.trials.is_none(),
                format!("`{name}` is the positive class, so it cannot be the reference"),
                "name the other class",
            )?;
            self.classes = moved;
        }
        Ok(())
    }

    /// The same rows and target with no features, for a model of the class shares alone.
    pub fn without_features(&self) -> Self {
        let variables: Vec<Variable> =
            self.outline.offset.iter().map(|&at| self.outline.variables[at].clone()).collect();
        let outline = Encoding {
            rules: self.outline.rules.clone(),
            variables,
            offset: self.outline.offset.map(|_| 0),
            ..Encoding::default()
        };
        Self {
            outline,
            values: self.outline.offset.iter().map(|&at| self.values[at].clone()).collect(),
            ..self.clone()
        }
    }

    /// These rows with their counts written out, so that the cases of one row can fall in different folds. Held out
    /// together, they would leave the same inputs in training with only their other labels.
    pub fn written_out(&self, rows: &Picks) -> Option<Self> {
        let (copies, response) = self.origins.is_none().then(|| self.response.written_out(rows)).flatten()?;
        let values = self.values.iter().map(|values| values.pick(&copies, 0.0)).collect();
        Some(Self { values, response, rows: Picks::All(copies.len()), origins: Some(copies), ..self.clone() })
    }

    /// The same variables in another table.
    pub fn read(&self, table: &Table) -> Result<Vec<Values>> {
        self.outline.read(table)
    }

    /// The labels, weights and offsets of some rows.
    pub fn targets(&self, rows: &Picks) -> Result<Targets<f64>> {
        Ok(Targets { offsets: self.outline.offsets(&self.values, rows), ..self.response.targets(&self.classes, rows)? })
    }

    /// The levels and fills that these rows show. With `reference_levels`, first levels go without a term, as in R.
    pub fn encoding(&self, rows: &Picks, targets: &Targets<f64>, reference_levels: bool) -> Result<Encoding> {
        let mut encoding = Encoding { reference_levels, ..self.outline.clone() };
        let learned = map_each(encoding.variables.len(), 10 * rows.len(), |at| self.learn(at, rows, targets));
        for (variable, holds) in encoding.variables.iter_mut().zip(learned) {
            holds?.into_iter().for_each(|holds| variable.holds = holds);
        }
        // A level is the reference only where the feature without that factor is in the model too, and so stands for it.
        for (feature, outline) in encoding.features.iter_mut().zip(&self.outline.features).filter(|_| reference_levels)
        {
            for factor in
                feature.0.iter_mut().filter(|factor| matches!(self.values[factor.variable], Values::Labels(_)))
            {
                let rest: Vec<&Factor> = outline.0.iter().filter(|other| other.variable != factor.variable).collect();
                let is_rest =
                    |other: &Feature| other.0.len() == rest.len() && rest.iter().all(|factor| other.0.contains(factor));
                factor.skips_first = rest.is_empty() || self.outline.features.iter().any(is_rest);
            }
        }
        limits::TERMS.check(
            "the model",
            encoding.width(),
            "leave out the columns or interactions with the most levels",
        )?;
        Ok(encoding)
    }

    fn learn(&self, variable: usize, rows: &Picks, targets: &Targets<f64>) -> Result<Option<Holds>> {
        let Variable { name, holds } = &self.outline.variables[variable];
        Ok(match (holds, &self.values[variable]) {
            (Holds::Numbers { fill: Some(_) }, Values::Numbers(numbers)) => {
                let filled = rows
                    .iter()
                    .enumerate()
                    .map(|(at, row)| (targets.weight(at) / targets.total, numbers.values[row]))
                    .filter(|(_, x)| !x.is_nan());
                // Measured from one of the values, so that a constant column stays exactly constant.
                let origin = filled.clone().next().map_or(0.0, |(_, x)| x);
                let (weight, shift) = filled
                    .fold((0.0, 0.0), |(weight, shift), (share, x)| (weight + share, shift + share * (x - origin)));
                Some(Holds::Numbers { fill: Some(if weight > 0.0 { origin + shift / weight } else { 0.0 }) })
            }
            (&Holds::Levels { imputed, .. }, Values::Labels(labels)) => {
                let (mut names, has_missing) =
                    Levels::learn(&self.table, name, labels, rows, self.settings.rules.case)?;
                names.extend(
                    (has_missing && !names.iter().any(|name| name == Levels::MISSING))
                        .then(|| Levels::MISSING.to_owned()),
                );
                let mut levels = Levels::from(names);
                for (_, level) in self.settings.references.iter().filter(|(column, _)| column == name) {
                    // A fold may lack a level that the table has, and then keeps its first.
                    let in_table = || {
                        Levels::learn(&self.table, name, labels, &self.rows, self.settings.rules.case)
                            .map(|(names, _)| Levels::from(names).find(level.trim()))
                    };
                    if levels.find(level.trim()).is_some() || in_table()?.is_none() {
                        levels = levels.moved(level, true, "--reference", name)?;
                    }
                }
                Some(Holds::Levels { levels, imputed })
            }
            _ => None,
        })
    }
}

impl Encoding {
    pub fn offsets(&self, values: &[Values], rows: &Picks) -> Option<Arc<Vec<f64>>> {
        Some(Arc::new(rows.of(&self.numbers(self.offset?, values)?).into_owned()))
    }
}
