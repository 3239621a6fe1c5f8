//! What an encoding learns from the training rows: levels, references, knots, and means and indicators for missing cells.

use super::encoding::{Encoding, Factor, Feature, Landmarks, Variable, VariableKind};
use super::values::range_of;
use super::{Dataset, Values, find_levels};
use crate::domain::{Distribution, RowSelection, Targets};
use crate::kernel::{Design, Moments, map_each};
use crate::message::{Result, Setting, limits};
use crate::table::{Labels, Levels};

impl Dataset {
    /// The levels and fills that these rows show. With `reference_levels`, first levels go without a term, as in R.
    pub fn encoding(&self, rows: &RowSelection, targets: &Targets<f64>, reference_levels: bool) -> Result<Encoding> {
        let mut encoding = Encoding { reference_levels, ..self.outline.clone() };
        let learned = map_each(encoding.variables.len(), 10 * rows.len(), |index| self.learn(index, rows, targets));
        for (variable, holds) in encoding.variables.iter_mut().zip(learned) {
            variable.holds = holds?;
        }
        self.learn_curves(&mut encoding, rows, targets);
        if reference_levels {
            for (feature, outline) in encoding.features.iter_mut().zip(&self.outline.features) {
                for factor in &mut feature.0 {
                    factor.skips_first = self.has_reference_level(outline, factor.variable);
                }
            }
        }
        if encoding.keeps_missing {
            encoding.features = self.with_missing_indicators(encoding.features, rows);
        }
        let help = "leave out the columns or interactions with the most levels";
        limits::TERMS.check("the model", encoding.width(), help)?;
        Ok(encoding)
    }

    /// The moments of a design's dense columns. A table's own columns need no second look if all its rows count once.
    pub(super) fn moments_of(&self, encoding: &Encoding, design: &Design, targets: &Targets<f64>) -> Vec<Moments> {
        let scan = self.scan.as_ref().filter(|(rows, _)| targets.weights.is_none() && rows.is(&design.selection));
        let known =
            |feature: &Feature| scan?.1[feature.plain().filter(|&variable| !self.values[variable].has_missing())?];
        let dense = encoding.ranges().filter(|(feature, _)| encoding.is_dense(feature));
        let mut moments = Vec::with_capacity(design.columns.len());
        dense.for_each(|(feature, terms)| moments.resize(moments.len() + terms.len(), known(feature)));
        let unknown: Vec<usize> = (0..moments.len()).filter(|&input| moments[input].is_none()).collect();
        let mut found = design.select(&unknown).moments(targets).into_iter();
        moments.into_iter().filter_map(|moments| moments.or_else(|| found.next())).collect()
    }

    /// Each variable's range on `rows`. Those of all the rows were found with the wild values.
    pub(super) fn ranges(&self, rows: &RowSelection) -> Vec<Option<[f64; 2]>> {
        let range = |(variable, values): (&Variable, &Values)| match (variable.range, values) {
            (Some(range), _) if rows.len() == self.rows.len() => Some(range),
            (_, Values::Numbers(numbers)) => range_of(&rows.of(&numbers.values)),
            _ => None,
        };
        let variables = &self.outline.variables;
        let mut ranges: Vec<_> = variables.iter().zip(&self.values).map(range).collect();
        // An offset that is a feature too would have its rows counted twice.
        let is_repeat = |&offset: &usize| variables[..offset].iter().any(|other| other.name == variables[offset].name);
        if let Some(offset) = self.outline.offset.filter(is_repeat) {
            ranges[offset] = None;
        }
        ranges
    }

    /// The bases and landmarks of the variables in a curve, a power or a product, from their cells that are not missing.
    fn learn_curves(&self, encoding: &mut Encoding, rows: &RowSelection, targets: &Targets<f64>) {
        let weighted = || rows.iter().enumerate().map(|(index, row)| (row, targets.weight(index)));
        for (variable, _) in encoding.entangled().into_iter().enumerate().filter(|&(_, is_entangled)| is_entangled) {
            let floor = encoding.floor(variable);
            let landmarks = match (&mut encoding.variables[variable].holds, &self.values[variable]) {
                (VariableKind::Numbers { fill }, Values::Numbers(numbers)) => {
                    // Where every cell is missing, the fill is 0, which has no logarithm.
                    *fill = fill.map(|fill| floor.filter(|&floor| fill <= floor).map_or(fill, |floor| floor + 1.0));
                    let distribution = if rows.iter().all(|row| numbers.values[row].is_nan()) {
                        Distribution::new(fill.map(|fill| (fill, 1.0)).into_iter())
                    } else {
                        Distribution::new(weighted().map(|(row, weight)| (numbers.values[row], weight)))
                    };
                    for (_, basis) in encoding.bases.iter_mut().filter(|(other, _)| *other == variable) {
                        *basis = basis.learned(variable, &distribution);
                    }
                    let [lower, median, upper] = [0.25, 0.5, 0.75].map(|share| distribution.quantile(share));
                    let are_all = distribution.values.len() == 2;
                    let [low, high] = if are_all || lower == upper { distribution.extent() } else { [lower, upper] };
                    Landmarks::Numbers { low, median, high, are_all }
                }
                (VariableKind::Levels { levels, .. }, Values::Labels(labels)) => {
                    let found = find_levels(labels, levels);
                    let mut counts = vec![0.0; levels.len()];
                    for (row, weight) in weighted() {
                        found[labels.codes[row] as usize].into_iter().for_each(|level| counts[level] += weight);
                    }
                    let commonest = (0..counts.len()).rev().max_by(|&a, &b| f64::total_cmp(&counts[a], &counts[b]));
                    Landmarks::Levels { commonest: commonest.unwrap_or(0) }
                }
                _ => continue,
            };
            encoding.landmarks.push((variable, landmarks));
        }
    }

    /// Each number with a missing cell on `rows` gets an indicator, after the first feature that uses it.
    fn with_missing_indicators(&self, features: Vec<Feature>, rows: &RowSelection) -> Vec<Feature> {
        let has_missing_number = |values: &Values| {
            matches!(values, Values::Numbers(_))
                && values.has_missing()
                && rows.iter().any(|row| values.is_missing(row))
        };
        let mut needs_indicator: Vec<bool> = self.values.iter().map(has_missing_number).collect();
        let mut all = Vec::new();
        for feature in features {
            all.push(feature.clone());
            for Factor { variable, .. } in feature.0 {
                if std::mem::take(&mut needs_indicator[variable]) {
                    all.push(Feature::of(Factor::missing_indicator(variable)));
                }
            }
        }
        all
    }

    /// A level is the reference only where the feature without that factor is in the model too, and so stands for it.
    fn has_reference_level(&self, feature: &Feature, variable: usize) -> bool {
        let rest: Vec<Factor> = feature.0.iter().copied().filter(|factor| factor.variable != variable).collect();
        let is_rest = |other: &Feature| other.spans(&rest, &self.outline.bases);
        matches!(self.values[variable], Values::Labels(_))
            && (rest.is_empty() || self.outline.features.iter().any(is_rest))
    }

    fn learn(&self, index: usize, rows: &RowSelection, targets: &Targets<f64>) -> Result<VariableKind> {
        let variable = &self.outline.variables[index];
        let imputed = variable.holds.imputes();
        Ok(match &self.values[index] {
            Values::Numbers(numbers) if imputed => {
                let counts_all_once = matches!(rows, RowSelection::All(_)) && targets.weights.is_none();
                let known = numbers.values.known_moments().filter(|_| counts_all_once);
                VariableKind::Numbers {
                    fill: Some(known.map_or_else(|| mean(&numbers.values, rows, targets), |known| known.mean)),
                }
            }
            Values::Labels(labels) => {
                VariableKind::Levels { levels: self.levels(&variable.name, labels, rows)?, imputed }
            }
            _ => variable.holds.clone(),
        })
    }

    fn levels(&self, name: &str, labels: &Labels, rows: &RowSelection) -> Result<Levels> {
        let learn = |rows: &RowSelection| Levels::learn(&self.table, name, labels, rows, self.settings.rules.case);
        let (mut names, has_missing) = learn(rows)?;
        if has_missing && !names.iter().any(|name| name == Levels::MISSING) {
            names.push(Levels::MISSING.to_owned());
        }
        let mut levels = Levels::from(names);
        for (_, reference) in self.settings.references.iter().filter(|(column, _)| column == name) {
            // A fold may lack a level that the table has, and then keeps its first.
            let is_among = |levels: &Levels| levels.find(reference.trim()).is_some();
            if is_among(&levels) || !is_among(&learn(&self.rows)?.0.into()) {
                levels = levels.moved(reference, true, Setting::Reference, name)?;
            }
        }
        Ok(levels)
    }
}

/// The weighted mean of the cells that are not missing, or 0 if all are.
fn mean(values: &[f64], rows: &RowSelection, targets: &Targets<f64>) -> f64 {
    let weighted = rows.iter().enumerate().map(|(index, row)| (targets.weight(index) / targets.total, values[row]));
    let filled = weighted.filter(|(_, x)| !x.is_nan());
    // Measured from one of the values, so that a constant column stays exactly constant.
    let origin = filled.clone().next().map_or(0.0, |(_, x)| x);
    let (total, shift) =
        filled.fold((0.0, 0.0), |(total, shift), (weight, x)| (total + weight, shift + weight * (x - origin)));
    if total > 0.0 { origin + shift / total } else { 0.0 }
}
