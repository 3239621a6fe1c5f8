//! A table made ready for fitting: its features, its target and its usable rows. Nothing is learned from rows yet.

use std::sync::Arc;

use super::encoding::{Encoding, Factor, Feature, Variable, VariableKind};
use super::features::Selection;
use super::{Response, Roles, Values, wild};
use crate::domain::{RowSelection, Targets};
use crate::kernel::map_each;
use crate::message::{Error, Notice, NoticeKind, Result, Setting, limits, require, sentence};
use crate::table::{Levels, Missing, Remedies, Rules, Table, kinds, without_header};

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

impl Columns {
    /// Names each column as the table does, and returns those that have a job, the target first.
    fn find_in(&mut self, table: &Table) -> Result<Vec<usize>> {
        let mut taken = Vec::new();
        for name in self.roles.names().chain(&mut self.offset) {
            let at = table.position(name)?;
            if taken.contains(&at) {
                let message = format!("column `{name}` has been given two jobs");
                return Err(Error::settings(message, "use a different column for each").in_column(name));
            }
            taken.push(at);
            name.clone_from(&table.columns()[at].name);
        }
        let marked = self.rules.na.iter_mut().filter_map(|(column, _)| column.as_mut());
        let referenced = self.references.iter_mut().map(|(column, _)| column);
        for name in marked.chain(referenced).chain(&mut self.categorical) {
            *name = table.column(name)?.name.clone();
        }
        Ok(taken)
    }

    /// The rules with what the columns that are used show: the decimal mark, and where `.` is among numbers.
    fn rules_for(&self, table: &Table, selection: &Selection) -> Result<Rules> {
        let (mut numeric, mut labelled) = (Vec::new(), Vec::new());
        for &(at, is_category) in &selection.columns {
            if is_category { &mut labelled } else { &mut numeric }.push(&table.columns()[at]);
        }
        for name in self.roles.numeric().chain(&self.offset) {
            numeric.push(table.column(name)?);
        }
        for name in [&self.roles.target].into_iter().chain(self.roles.grouping()) {
            labelled.push(table.column(name)?);
        }
        labelled.retain(|column| kinds::is_numbered(column, &self.rules));
        let numbered = labelled.into_iter().map(|column| column.name.clone()).collect();
        Ok(Rules { numbered, ..table.with_settled_mark(&numeric, &self.rules) })
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Dataset {
    pub table: Table,
    /// With every column named as the table names it.
    pub settings: Columns,
    /// Without levels, fills or centres, which depend on the rows.
    pub(super) outline: Encoding,
    pub values: Vec<Values>,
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
        let raised = outline.features.iter().flat_map(|feature| &feature.0).filter(|factor| factor.power > 1);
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
            rows: response.present_rows(),
            response,
            classes: Levels::default(),
            reference_class: 0,
            rows_dropped: 0,
            notices,
            origins: None,
        };
        dataset.drop_incomplete_rows()?;
        let Columns { rules, positive, .. } = &dataset.settings;
        dataset.classes = dataset.response.classes(&dataset.rows, rules, positive.as_deref(), is_categorical)?;
        dataset.choose_reference_class()?;
        dataset.notices.extend(dataset.response.lone_classes(&dataset.classes, &dataset.rows)?);
        dataset.notices.extend(dataset.wild_values());
        Ok(dataset)
    }

    fn wild_values(&self) -> Vec<Notice> {
        let mut columns = Vec::new();
        for (variable, values) in self.outline.variables.iter().zip(&self.values) {
            if let Values::Numbers(numbers) = values {
                columns.push((variable.name.as_str(), numbers.values.as_slice()));
            }
        }
        wild::notices(&self.table, &columns, &self.rows)
    }

    fn outline(table: &Table, settings: &Columns, Selection { columns, mut features }: Selection) -> Result<Encoding> {
        let imputed = settings.missing == Some(Missing::Impute);
        let variable = |(at, is_category): (usize, bool)| Variable {
            name: table.columns()[at].name.clone(),
            holds: if is_category {
                VariableKind::Levels { levels: Levels::default(), imputed }
            } else {
                VariableKind::Numbers { fill: imputed.then_some(0.0) }
            },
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
            features.push(Feature(vec![Factor { variable: variables.len(), power: 1, skips_first: false }]));
            variables.push(Variable { name: "(sparse)".to_owned(), holds: VariableKind::of_sparse(sparse, *first) });
        }
        if features.is_empty() && settings.features.is_none() {
            let message = format!("{} has no column to predict `{}` from", table.name(), settings.roles.target);
            return Err(Error::data(
                message,
                sentence!["identifiers, dates and free text are left out unless ", Setting::Features, " names them"],
            ));
        }
        let offset = settings.offset.as_ref().map(|name| {
            variables.push(Variable { name: name.clone(), holds: VariableKind::Numbers { fill: None } });
            variables.len() - 1
        });
        let matrix_width = table.origin().matrix_width;
        Ok(Encoding { rules: settings.rules.clone(), variables, features, offset, matrix_width, ..Encoding::default() })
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
    pub fn expand_frequency_weights(&self, rows: &RowSelection) -> Option<Self> {
        let (copies, response) =
            self.origins.is_none().then(|| self.response.expand_frequency_weights(rows)).flatten()?;
        let values = self.values.iter().map(|values| values.pick(&copies, 0.0)).collect();
        Some(Self { values, response, rows: RowSelection::All(copies.len()), origins: Some(copies), ..self.clone() })
    }

    /// The same variables in another table.
    pub fn read(&self, table: &Table) -> Result<Vec<Values>> {
        self.outline.read(table)
    }

    /// The labels, weights and offsets of some rows.
    pub fn targets(&self, rows: &RowSelection) -> Result<Targets<f64>> {
        Ok(Targets { offsets: self.outline.offsets(&self.values, rows), ..self.response.targets(&self.classes, rows)? })
    }

    /// The levels and fills that these rows show. With `reference_levels`, first levels go without a term, as in R.
    pub fn encoding(&self, rows: &RowSelection, targets: &Targets<f64>, reference_levels: bool) -> Result<Encoding> {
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

    fn learn(&self, variable: usize, rows: &RowSelection, targets: &Targets<f64>) -> Result<Option<VariableKind>> {
        let Variable { name, holds } = &self.outline.variables[variable];
        Ok(match (holds, &self.values[variable]) {
            (VariableKind::Numbers { fill: Some(_) }, Values::Numbers(numbers)) => {
                let filled = rows
                    .iter()
                    .enumerate()
                    .map(|(at, row)| (targets.weight(at) / targets.total, numbers.values[row]))
                    .filter(|(_, x)| !x.is_nan());
                // Measured from one of the values, so that a constant column stays exactly constant.
                let origin = filled.clone().next().map_or(0.0, |(_, x)| x);
                let (weight, shift) = filled
                    .fold((0.0, 0.0), |(weight, shift), (share, x)| (weight + share, shift + share * (x - origin)));
                Some(VariableKind::Numbers { fill: Some(if weight > 0.0 { origin + shift / weight } else { 0.0 }) })
            }
            (&VariableKind::Levels { imputed, .. }, Values::Labels(labels)) => {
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
                        levels = levels.moved(level, true, Setting::Reference, name)?;
                    }
                }
                Some(VariableKind::Levels { levels, imputed })
            }
            _ => None,
        })
    }
}

impl Encoding {
    pub fn offsets(&self, values: &[Values], rows: &RowSelection) -> Option<Arc<Vec<f64>>> {
        Some(Arc::new(rows.of(&self.numbers(self.offset?, values)?).into_owned()))
    }
}
