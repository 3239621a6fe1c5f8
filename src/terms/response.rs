//! The columns that have a job other than being a feature: the target, and how much each row counts.

use std::sync::Arc;

use super::Values;
use crate::domain;
use crate::domain::{Groups, RowSelection, Targets};
use crate::kernel::sum;
use crate::message::text::{grouped, listed, named, shortened};
use crate::message::{Error, Notice, NoticeKind, Result, Setting, limits, sentence};
use crate::table::{Case, Decimal, Labels, Levels, MOST_LEVELS, Numbers, Remedies, Rules, Spelling, Table};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Roles {
    pub target: String,
    pub weights: Option<String>,
    /// Whether the weights come from a sampling design, rather than counting rows.
    pub sampling: bool,
    pub trials: Option<String>,
    /// Names clusters of related rows, for standard errors.
    pub cluster: Option<String>,
    /// Names rows that stay in one fold. It only splits rows, so a model file has no use for it.
    pub group: Option<String>,
}

impl Roles {
    pub fn names(&mut self) -> impl Iterator<Item = &mut String> {
        let others = [&mut self.weights, &mut self.trials, &mut self.cluster, &mut self.group];
        [&mut self.target].into_iter().chain(others.into_iter().flatten())
    }

    /// The columns that hold numbers.
    pub fn numeric(&self) -> impl Iterator<Item = &String> {
        let successes = self.trials.is_some().then_some(&self.target);
        self.weights.iter().chain(&self.trials).chain(successes)
    }

    /// The column that says which rows belong together.
    pub fn grouping(&self) -> Option<&String> {
        self.cluster.as_ref().or(self.group.as_ref())
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Response {
    table: Table,
    roles: Roles,
    /// Labels, or with trials the numbers of successes.
    target: Values,
    weights: Option<Numbers>,
    trials: Option<Numbers>,
    pub clusters: Option<Arc<Labels>>,
    /// For each row, if rows repeat more than chance explains.
    pub copies: Option<Arc<Vec<RowCopies>>>,
}

/// The rows that are copies of each other share a `cell`, and a search divides their weights by its `cases`.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct RowCopies {
    pub cell: u32,
    pub cases: f64,
}

impl Response {
    pub fn read(table: &Table, roles: &Roles, rules: &Rules, remedies: Remedies) -> Result<Self> {
        let checked = |name: &String, is_valid: &dyn Fn(usize, f64) -> bool, what: &str| {
            let numbers = table.column(name)?.numbers(table, rules, remedies)?;
            match numbers
                .values
                .iter()
                .enumerate()
                .find(|&(row, &value)| !value.is_nan() && (value < 0.0 || !is_valid(row, value)))
            {
                Some((row, value)) => Err(Error::data(
                    format!("column `{name}` holds {what}, but this cell is {value}"),
                    "correct the cell, or leave it empty to drop the row",
                )
                .at(table.place(row))
                .in_column(name)
                .with_value(value)),
                None => Ok(numbers),
            }
        };
        let weights = roles
            .weights
            .as_ref()
            .map(|name| checked(name, &|_, _| true, "weights, which cannot be negative"))
            .transpose()?;
        let trials = roles
            .trials
            .as_ref()
            .map(|name| checked(name, &|_, count| count.fract() == 0.0, "whole numbers of trials"))
            .transpose()?;
        let labels = |name: &String| table.column(name).map(|column| Arc::new(column.labels(table, rules)));
        let target = match &trials {
            Some(trials) => {
                let is_count = |row: usize, count: f64| {
                    count.fract() == 0.0 && (count <= trials.values[row] || trials.values[row].is_nan())
                };
                Values::Numbers(checked(
                    &roles.target,
                    &is_count,
                    "whole numbers of successes, up to the row's trials",
                )?)
            }
            None => Values::Labels(labels(&roles.target)?),
        };
        let clusters = roles.grouping().map(labels).transpose()?;
        Ok(Self { table: table.clone(), roles: roles.clone(), target, weights, trials, clusters, copies: None })
    }

    /// Each of these columns with its name, for finding missing cells.
    pub fn columns(&self) -> Vec<(&str, Values)> {
        let numbers = |numbers: &Option<Numbers>| numbers.clone().map(Values::Numbers);
        let others = [
            self.roles.weights.as_deref().zip(numbers(&self.weights)),
            self.roles.trials.as_deref().zip(numbers(&self.trials)),
            self.roles.grouping().map(String::as_str).zip(self.clusters.clone().map(Values::Labels)),
        ];
        [(self.roles.target.as_str(), self.target.clone())].into_iter().chain(others.into_iter().flatten()).collect()
    }

    /// The table's rows, less those that are blank or have no weight or no trials. Those count as absent.
    pub fn present_rows(&self) -> RowSelection {
        self.weights
            .iter()
            .chain(&self.trials)
            .fold(self.table.filled_rows(), |rows, numbers| rows.filter(|row| numbers.values[row] != 0.0))
    }

    /// The labels that occur on `rows`, whether or not they would do as classes.
    pub fn occurring_classes(&self, rows: &RowSelection, rules: &Rules) -> Result<Levels> {
        let Values::Labels(labels) = &self.target else { return Ok(vec!["0".to_owned(), "1".to_owned()].into()) };
        let (classes, _) =
            Levels::learn(&self.table, &self.roles.target, labels, rows, rules.case.or(Some(Case::Keep)))?;
        Ok(classes.into())
    }

    /// The classes that occur on `rows`, in order, with the positive one last. If `is_declared`, the user has said that
    /// the target is a category.
    pub fn classes(
        &self,
        rows: &RowSelection,
        rules: &Rules,
        positive: Option<&str>,
        is_declared: bool,
    ) -> Result<Levels> {
        let name = &self.roles.target;
        let Values::Labels(labels) = &self.target else {
            let totals = self.targets(&Levels::default(), rows)?.class_totals(2);
            let one_sided = || {
                Error::data(
                    format!("column `{name}` has only successes or only failures"),
                    "a classifier needs some of each",
                )
                .in_column(name)
            };
            return if totals.contains(&0.0) { Err(one_sided()) } else { self.occurring_classes(rows, rules) };
        };
        let (classes, _) = Levels::learn(&self.table, name, labels, rows, rules.case)?;
        if !is_declared {
            self.refuse_quantity(labels, &classes, rows)?;
        }
        limits::CLASSES.check(
            &format!("the target `{name}`"),
            classes.len(),
            "check that it is a column of classes, or merge the rare ones",
        )?;
        if classes.len() < 2 {
            let message =
                format!("the target `{name}` has only one class, {}, in the rows that are used", named(&classes));
            return Err(Error::data(message, "a classifier needs rows of at least two classes").in_column(name));
        }
        let classes = Levels::from(classes);
        positive.map_or(Ok(classes.clone()), |positive| classes.moved(positive, false, Setting::Positive, name))
    }

    /// Refuses a target that is really a proportion or a measurement.
    fn refuse_quantity(&self, labels: &Labels, classes: &[String], rows: &RowSelection) -> Result<()> {
        let name = &self.roles.target;
        let number = Decimal::parse_either;
        let numbers: Vec<f64> = classes.iter().filter_map(|class| number(class)).collect();
        let categorical = Setting::Categorical(Some(name.clone()));

        let is_proportion = numbers.len() >= 3
            && numbers.len() == classes.len()
            && numbers.iter().all(|number| (0.0..=1.0).contains(number));
        let counted_rows = || self.counts(rows).map_or(0.0, |counts| sum(&counts)).max(rows.len() as f64);
        let is_measurement = numbers.len() > MOST_LEVELS && 2.0 * numbers.len() as f64 > counted_rows();
        let (what, help) = if is_proportion {
            let help = sentence![
                "make the target the count of successes and name the totals with ",
                Setting::Trials,
                ", or use ",
                categorical,
                " if each number is a class"
            ];
            (format!("a proportion: it has {} distinct numbers from 0 to 1", grouped(numbers.len())), help)
        } else if is_measurement {
            let help = sentence![
                "choose a column of classes, cut this one into a few, or for counts of successes use ",
                Setting::Trials
            ];
            (
                format!(
                    "a measurement: it has {} distinct numbers in {} rows",
                    grouped(numbers.len()),
                    grouped(rows.len())
                ),
                help,
            )
        } else {
            return Ok(());
        };
        let is_telling = |text: &str| number(text).is_some_and(|number| number != 0.0 && number != 1.0);
        let example =
            rows.iter().filter_map(|row| Some((row, &labels.get(row)?.text))).find(|(_, text)| is_telling(text));
        let (row, text) = example.unwrap_or((rows.index(0), &classes[0]));
        let message = format!("the target `{name}` looks like {what}, such as {text}");
        Err(Error::data(message, help).at(self.table.place(row)).in_column(name).with_value(text))
    }

    /// Names the classes that have one row where others have many. One typo turns two classes into three.
    pub fn lone_classes(&self, classes: &Levels, rows: &RowSelection) -> Result<Option<Notice>> {
        let Values::Labels(labels) = &self.target else { return Ok(None) };
        if classes.len() < 3 || rows.len() < 5 * classes.len() || self.weights.is_some() {
            return Ok(None);
        }
        let mut tally = vec![(0, 0); classes.len()];
        for (row, class) in rows.iter().zip(self.find_classes(labels, classes, rows)?) {
            tally[class as usize] = (tally[class as usize].0 + 1, row);
        }
        let lone = || classes.names().iter().zip(&tally).filter(|(_, (count, _))| *count == 1);
        let places = lone().map(|(name, &(_, row))| format!("`{}` ({})", shortened(name, 60), self.table.place(row)));
        let message = format!("only one row has the class {}; check that it is not mistyped", listed(places));
        let names: Vec<String> = lone().map(|(name, _)| name.clone()).collect();
        Ok((!names.is_empty()).then(|| Notice::new(NoticeKind::LoneClass, names, message)))
    }

    /// How many times each of `rows` counts, unless all count once. Sampling weights have a mean of 1.
    pub fn counts(&self, rows: &RowSelection) -> Option<Vec<f64>> {
        let weights = rows.of(&self.weights.as_ref()?.values);
        // Divided before they are added, since their sum may overflow.
        let shares = || weights.iter().map(|weight| weight / rows.len() as f64).collect::<Vec<_>>();
        let mean = if self.roles.sampling { sum(&shares()) } else { 1.0 };
        Some(weights.iter().map(|weight| weight / mean).collect())
    }

    /// Whether each of `rows` stands for a whole number of independent cases, as one without a weight does.
    pub fn weights_count_rows(&self, rows: &RowSelection) -> bool {
        !self.roles.sampling
            && self.weights.iter().all(|weights| rows.iter().all(|row| weights.values[row].fract() == 0.0))
    }

    pub fn trials(&self, rows: &RowSelection) -> Option<Vec<f64>> {
        Some(rows.of(&self.trials.as_ref()?.values).into_owned())
    }

    /// Rows that stand for several cases, as copies that share out those cases, and the response of the copies.
    ///
    /// Up to 20,000 cases get a copy each. More are shared among that many copies, or twice the rows. `None` if no row
    /// counts more than once, or if the weights do not count independent cases.
    pub fn expand_frequency_weights(&self, rows: &RowSelection) -> Option<(RowSelection, Self)> {
        let count = |row: usize| self.weights.as_ref().map_or(1.0, |weights| weights.values[row]);
        let is_plain = self.trials.is_none() && (self.weights.is_none() || rows.iter().all(|row| count(row) == 1.0));
        if is_plain || self.copies.is_some() || !self.weights_count_rows(rows) {
            return None;
        }
        // `(successes in one trial, cases)`
        let outcomes = |row: usize| {
            match (&self.target, &self.trials) {
                (Values::Numbers(successes), Some(trials)) => {
                    [(1.0, successes.values[row]), (0.0, trials.values[row] - successes.values[row])]
                }
                _ => [(0.0, 1.0), (0.0, 0.0)],
            }
            .map(|(success, cases)| (success, cases * count(row)))
        };
        let total: f64 = rows.iter().flat_map(outcomes).map(|(_, cases)| cases).sum();
        let each = (total / rows.len().max(20_000) as f64).max(1.0);
        let (mut selection, mut weights, mut successes) = (Vec::new(), Vec::new(), Vec::new());
        for (row, (success, cases)) in rows.iter().flat_map(|row| outcomes(row).map(|outcome| (row, outcome))) {
            let copies = (cases / each).ceil() as usize;
            selection.resize(selection.len() + copies, row as u32);
            weights.resize(selection.len(), cases / copies as f64);
            successes.resize(selection.len(), success);
        }
        let numbers = |values: Vec<f64>| Numbers::new(Arc::new(values.into()), false);
        let selection = RowSelection::Some(Arc::new(selection));
        let mut copied = Self { weights: Some(numbers(weights)), ..self.pick(&selection) };
        if self.trials.is_some() {
            copied.target = Values::Numbers(numbers(successes));
            copied.trials = Some(numbers(vec![1.0; selection.len()]));
        }
        Some((selection, copied))
    }

    /// A copy of some rows.
    pub(super) fn pick(&self, rows: &RowSelection) -> Self {
        let pick = |numbers: &Numbers| Numbers::new(Arc::new(numbers.values.pick(rows)), false);
        Self {
            target: self.target.pick(rows, 0.0),
            weights: self.weights.as_ref().map(pick),
            trials: self.trials.as_ref().map(pick),
            clusters: self.clusters.as_ref().map(|labels| Arc::new(labels.pick(rows))),
            copies: self.copies.as_ref().map(|copies| Arc::new(rows.of(copies).into_owned())),
            ..self.clone()
        }
    }

    /// With each row's weight multiplied by its factor.
    pub(super) fn reweighted(self, factors: &[f64]) -> Self {
        if factors.iter().all(|&factor| factor == 1.0) {
            return self;
        }
        let weight = |row: usize| factors[row] * self.weights.as_ref().map_or(1.0, |weights| weights.values[row]);
        Self { weights: Some(Numbers::new(Arc::new((0..factors.len()).map(weight).collect()), false)), ..self }
    }

    /// The labels and weights of `rows`, none of which may have a missing cell here.
    pub fn targets(&self, classes: &Levels, rows: &RowSelection) -> Result<Targets<f64>> {
        let trials = self.trials(rows);
        let labels = match &self.target {
            Values::Labels(labels) => domain::Labels::Classes(Arc::new(self.find_classes(labels, classes, rows)?)),
            Values::Numbers(successes) => domain::Labels::Soft(
                Arc::new(
                    rows.iter()
                        .zip(trials.iter().flatten())
                        .map(|(row, trials)| successes.values[row] / trials)
                        .collect(),
                ),
                1,
            ),
            Values::Sparse(..) => unreachable!("a target is read as labels or as numbers"),
        };
        let weights = [self.counts(rows), trials]
            .into_iter()
            .flatten()
            .reduce(|a, b| a.iter().zip(b).map(|(a, b)| a * b).collect());
        let unweighted = Targets::unweighted(labels);
        let targets = weights.map(|weights| unweighted.weighted(weights)).unwrap_or(unweighted);
        if rows.len() > 0 && !(1e-300..1e300).contains(&targets.total) {
            return Err(Error::data(
                format!("the weights add up to {:e}, which is outside 1e-300 to 1e300", targets.total),
                "divide them all by the same number",
            ));
        }
        Ok(targets)
    }

    fn find_classes(&self, labels: &Labels, classes: &Levels, rows: &RowSelection) -> Result<Vec<u32>> {
        let found: Vec<u32> = super::find_levels(labels, classes)
            .into_iter()
            .map(|class| class.map_or(u32::MAX, |class| class as u32))
            .collect();
        let found: Vec<u32> = rows.of(&labels.codes).iter().map(|&code| found[code as usize]).collect();
        if found.contains(&u32::MAX) {
            let row = rows.index(found.iter().take_while(|&&class| class != u32::MAX).count());
            let text = labels.get(row).map_or("", |spelling| &spelling.text);
            let name = &self.roles.target;
            let message =
                format!("column `{name}` has the class \"{}\", which the model never saw", shortened(text, 60));
            let help = format!("correct or remove the row: {}", classes.suggestion(text));
            return Err(Error::data(message, help).at(self.table.place(row)).in_column(name).with_value(text));
        }
        Ok(found)
    }

    /// The group of each of `rows`. A row without a label is a group of its own. Failing labels, copies are groups.
    pub fn groups(&self, rows: &RowSelection) -> Option<Groups> {
        let Some(labels) = &self.clusters else {
            return self.copies.as_ref().map(|copies| Groups::new(rows.iter().map(|row| copies[row].cell)));
        };
        Some(Groups::new(rows.iter().map(|row| labels.get(row).map(Spelling::key).ok_or(row))))
    }
}
