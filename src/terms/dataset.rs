//! A table made ready for fitting: its features, its target and its usable rows. Nothing is learned from rows yet.

use std::sync::Arc;

use super::encoding::{Encoding, Factor, Feature, Variable, VariableKind};
use super::features::Selection;
use super::wild::{WildValue, wild_value};
use super::{Columns, Response, Values, wild};
use crate::domain::{RowSelection, Targets};
use crate::kernel::{Column, Design, Moments, Weighing, map_each};
use crate::message::{Error, Notice, NoticeKind, Result, Setting, require, sentence};
use crate::table::{Levels, Missing, Remedies, Table, kinds, without_header};

#[derive(Clone, Debug)]
pub(crate) struct Dataset {
    pub table: Table,
    /// With every column named as the table names it.
    pub settings: Columns,
    /// Without levels, fills or centres, which depend on the rows. Any ranges are those of all the `rows`.
    pub(super) outline: Encoding,
    pub values: Vec<Values>,
    /// The rows that were scanned, and each numeric variable's unweighted moments on them.
    pub(super) scan: Option<(RowSelection, Arc<Vec<Option<Moments>>>)>,
    /// By the names of their columns.
    pub wild_values: Vec<(String, WildValue)>,
    pub response: Response,
    pub classes: Levels,
    pub reference_class: usize,
    pub rows: RowSelection,
    pub rows_dropped: usize,
    pub notices: Vec<Notice>,
    /// If the rows are copies, the table's row for each.
    pub origins: Option<RowSelection>,
}

impl Dataset {
    pub fn new(table: &Table, target: &str, settings: &Columns) -> Result<Self> {
        let mut settings = settings.clone();
        settings.roles.target = target.to_owned();
        let taken = settings.find_in(table)?;
        let mut notices = Vec::new();
        if kinds::header_looks_like_data(table) {
            let what =
                format!("the first row of {} was taken for a header, but looks like data; if it is, ", table.name());
            notices.push(Notice::new(NoticeKind::Header, Vec::new(), sentence![what, without_header()]));
        }
        let selection = Selection::new(table, &settings, &taken, &settings.rules, &mut notices)?;
        settings.rules = settings.rules_for(table, &selection)?;
        let outline = Self::outline(table, &settings, selection)?;

        let target = &table.columns()[taken[0]];
        let is_categorical = target.is_category || settings.categorical.contains(&target.name);
        if settings.roles.trials.is_none()
            && !is_categorical
            && let Some(word) = kinds::stray_class(target, &settings.rules)
        {
            return Err(target.stray_class(table, &settings.rules, word));
        }
        let mut remedies = vec![Remedies::MarkersOrCategory; outline.variables.len()];
        let raised = outline
            .features
            .iter()
            .flat_map(|feature| &feature.0)
            .filter(|factor| factor.power > 1 || factor.basis.is_some());
        for variable in raised.map(|factor| factor.variable).chain(outline.offset) {
            remedies[variable] = Remedies::Markers;
        }
        let values = outline.read_offering(table, |variable| remedies[variable])?;
        let response = Response::read(table, &settings.roles, &settings.rules, Remedies::Markers)?;
        let mut dataset = Self {
            table: table.clone(),
            settings,
            outline,
            values,
            scan: None,
            wild_values: Vec::new(),
            rows: response.present_rows(),
            response,
            classes: Levels::default(),
            reference_class: 0,
            rows_dropped: 0,
            notices,
            origins: None,
        };
        dataset.drop_incomplete_rows()?;
        dataset.check_domains()?;
        let Columns { rules, positive, .. } = &dataset.settings;
        dataset.classes = dataset.response.classes(&dataset.rows, rules, positive.as_deref(), is_categorical)?;
        dataset.choose_reference_class()?;
        dataset.notices.extend(dataset.response.lone_classes(&dataset.classes, &dataset.rows)?);
        dataset.scan_numbers();
        Ok(dataset)
    }

    /// Refuses a value that has no logarithm, where a feature takes one.
    fn check_domains(&self) -> Result<()> {
        for (variable, basis) in &self.outline.bases {
            let (Some(floor), Values::Numbers(numbers)) = (basis.floor(), &self.values[*variable]) else { continue };
            let Some(row) = self.rows.iter().find(|&row| numbers.values[row] <= floor) else { continue };
            let (name, value) = (&self.outline.variables[*variable].name, numbers.values[row]);
            let message = format!("`{}` needs values above {floor}, but `{name}` is {value}", basis.call(name));
            let others = if value > -1.0 { "log1p or spline" } else { "spline" };
            let marker = Setting::NaIn(name.clone(), value.to_string());
            let help = sentence![format!("use {others} instead, or if the value means missing, "), marker];
            return Err(Error::data(message, help).at(self.table.place(row)).in_column(name).with_value(value));
        }
        Ok(())
    }

    /// Finds each numeric column's moments and range, and names its wild value.
    fn scan_numbers(&mut self) {
        let numeric = self.values.iter().enumerate().filter_map(|(variable, values)| match values {
            Values::Numbers(numbers) => Some((variable, Column::new(numbers.values.clone()))),
            _ => None,
        });
        let (variables, columns): (Vec<usize>, Vec<Column>) = numeric.unzip();
        let design = Design { selection: self.rows.clone(), ..Design::dense(self.rows.len(), columns) };
        let moments = Weighing::new(self.rows.len(), None).moments(&design);
        let wild = map_each(moments.len(), 1000, |at| wild_value(&design.columns[at].values, &self.rows, &moments[at]));

        let mut scan = vec![None; self.values.len()];
        for ((variable, moments), wild) in variables.into_iter().zip(moments).zip(wild) {
            (scan[variable], self.outline.variables[variable].range) = (Some(moments), moments.range());
            self.wild_values.extend(wild.map(|wild| (self.outline.variables[variable].name.clone(), wild)));
        }
        self.scan = Some((self.rows.clone(), Arc::new(scan)));
        self.notices.extend(wild::notices(&self.table, &self.wild_values));
    }

    fn outline(
        table: &Table,
        settings: &Columns,
        Selection { columns, mut features, bases }: Selection,
    ) -> Result<Encoding> {
        let keeps_missing = settings.missing == Some(Missing::Keep);
        let imputed = keeps_missing || settings.missing == Some(Missing::Impute);
        let variable = |(index, is_category): (usize, bool)| Variable {
            name: table.columns()[index].name.clone(),
            holds: if is_category {
                VariableKind::Levels { levels: Levels::default(), imputed }
            } else {
                VariableKind::Numbers { fill: imputed.then_some(0.0) }
            },
            range: None,
        };
        let mut variables: Vec<Variable> = columns.into_iter().map(variable).collect();
        for (column, _) in settings.references.iter().filter(|(column, _)| *column != settings.roles.target) {
            if !variables
                .iter()
                .any(|variable| variable.name == *column && matches!(variable.holds, VariableKind::Levels { .. }))
            {
                let message =
                    sentence![Setting::Reference, format!(" names `{column}`, which is not a categorical feature")];
                let help = if variables.iter().any(|variable| variable.name == *column) {
                    sentence!["add ", Setting::Categorical(Some(column.clone()))]
                } else {
                    "name a column that is among the features".into()
                };
                return Err(Error::settings(message, help).in_column(column));
            }
        }
        if let Some((sparse, first)) = table.sparse() {
            features.push(Feature::of(Factor::new(variables.len(), 1)));
            variables.push(Variable::new("(sparse)".to_owned(), VariableKind::of_sparse(sparse, *first)));
        }
        if features.is_empty() && settings.features.is_none() {
            let message = format!("{} has no column to predict `{}` from", table.name(), settings.roles.target);
            return Err(Error::data(
                message,
                sentence!["identifiers, dates and free text are left out unless ", Setting::Features, " names them"],
            ));
        }
        let offset = settings.offset.as_ref().map(|name| {
            variables.push(Variable::new(name.clone(), VariableKind::Numbers { fill: None }));
            variables.len() - 1
        });
        let matrix_width = table.origin().matrix_width;
        Ok(Encoding {
            rules: settings.rules.clone(),
            variables,
            features,
            bases,
            offset,
            matrix_width,
            keeps_missing,
            ..Encoding::default()
        })
    }

    /// Of two classes, the reference is the one that is not positive, and so comes first. More keep their order.
    fn choose_reference_class(&mut self) -> Result<()> {
        let target = &self.settings.roles.target;
        let Some((_, name)) = self.settings.references.iter().rfind(|(column, _)| column == target) else {
            return Ok(());
        };
        let moved = self.classes.clone().moved(name, true, Setting::Reference, target)?;
        let class = self.classes.find(&moved.names()[0]).unwrap_or(0);
        if self.classes.len() > 2 {
            self.reference_class = class;
        } else if class == 1 {
            require(
                self.settings.positive.is_none() && self.settings.roles.trials.is_none(),
                format!("`{name}` is the positive class, so it cannot be the reference"),
                "name the other class",
            )?;
            self.classes = moved;
        }
        Ok(())
    }

    /// The same rows and target with no features, for a model of the class priors alone.
    pub fn without_features(&self) -> Self {
        let variables: Vec<Variable> =
            self.outline.offset.iter().map(|&index| self.outline.variables[index].clone()).collect();
        let outline = Encoding {
            rules: self.outline.rules.clone(),
            variables,
            offset: self.outline.offset.map(|_| 0),
            ..Encoding::default()
        };
        Self {
            outline,
            scan: None,
            values: self.outline.offset.iter().map(|&index| self.values[index].clone()).collect(),
            ..self.clone()
        }
    }

    /// These rows with their counts written out, so that the cases of one row can fall in different folds. Held out
    /// together, they would leave the same inputs in training with only their other labels.
    pub fn expand_frequency_weights(&self, rows: &RowSelection) -> Option<Self> {
        let (copies, response) =
            self.origins.is_none().then(|| self.response.expand_frequency_weights(rows)).flatten()?;
        Some(self.copied(&copies, response))
    }

    /// A copy of some rows, with their weights multiplied by `factors`.
    pub fn subset(&self, rows: &RowSelection, factors: &[f64]) -> Self {
        self.copied(rows, self.response.pick(rows).reweighted(factors))
    }

    fn copied(&self, rows: &RowSelection, response: Response) -> Self {
        let values = self.values.iter().map(|values| values.pick(rows, 0.0)).collect();
        let indices = || rows.iter().map(|row| row as u32).collect::<Vec<_>>();
        let origins = self.origins.as_ref().map_or_else(|| rows.clone(), |origins| origins.pick(&indices()));
        Self {
            values,
            scan: None,
            response,
            rows: RowSelection::All(rows.len()),
            origins: Some(origins),
            ..self.clone()
        }
    }

    /// The table's row for each of its rows.
    pub fn table_rows(&self) -> &RowSelection {
        self.origins.as_ref().unwrap_or(&self.rows)
    }

    /// The same variables in another table.
    pub fn read(&self, table: &Table) -> Result<Vec<Values>> {
        self.outline.read(table)
    }

    /// The labels, weights and offsets of some rows.
    pub fn targets(&self, rows: &RowSelection) -> Result<Targets<f64>> {
        Ok(Targets { offsets: self.outline.offsets(&self.values, rows), ..self.response.targets(&self.classes, rows)? })
    }
}
