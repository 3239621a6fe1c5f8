//! A fitted model in words and tables.

use std::fmt;

use super::Wording;
use super::figures::{count, p_value, setting, significant};
use super::headline::headline;
use super::ratios;
use super::sheet::Sheet;
use crate::domain::{Link, Penalty};
use crate::inference::{ChiSquared, Inference, OddsRatio, TermTables};
use crate::message::text::{counted, grouped, listed, named};
use crate::message::{Setting, sentence};
use crate::model::{ByTerm, Method, Model, StandardErrors};
use crate::terms::{Variable, VariableKind};

/// Rows of coefficients that are shown in all, and the fewest for one class.
const MOST_ROWS: usize = 300;
const LEAST_ROWS: usize = 10;

/// A model described for people. See [`Model::summary`].
#[derive(Clone, Copy, Debug)]
pub struct Summary<'a> {
    pub(super) model: &'a Model,
    pub(super) word: Wording,
}

impl fmt::Display for Summary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.sheet(&self.model.term_tables()).fmt(f)
    }
}

pub(super) fn chi_squared(test: &ChiSquared) -> String {
    let p = p_value(test.p_value);
    format!(
        "χ² = {} on {} df, p {}",
        significant(test.statistic, 4),
        grouped(test.df),
        p.strip_prefix('<').map_or(format!("= {p}"), |bound| format!("< {bound}"))
    )
}

impl Summary<'_> {
    pub(super) fn sheet(&self, tables: &TermTables) -> Sheet {
        let mut sheet = Sheet::default();
        let is_fitted = self.model.fit().rows > 0;
        let cost = is_fitted.then(|| self.cost());
        let opening = [self.title(), self.classes()].into_iter().chain(self.model.costs_in_words());
        sheet.text(opening.chain(cost).chain(self.assumptions()));
        if let Some(coefficients) = &tables.coefficients {
            self.coefficients(&mut sheet, coefficients, tables);
            let lines = [headline(self.model, tables), self.references(tables), self.selection()];
            sheet.text(lines.into_iter().flatten());
        }
        self.tuning(&mut sheet);
        if is_fitted {
            sheet.text(tables.inference.as_ref().map_or_else(|| self.outcome(), goodness));
        }
        sheet
    }

    pub(super) fn title(&self) -> String {
        let model = self.model;
        let fit = model.fit();
        let kind = match (model.hidden(), model.link()) {
            _ if fit.method == Method::Lda => "Fisher's linear discriminant".to_owned(),
            ([], _) if model.classes().len() > 2 => "Softmax regression".to_owned(),
            ([], Link::Logit) => "Logistic regression".to_owned(),
            ([], link) => format!("Binary regression ({link} link)"),
            (hidden, _) => format!(
                "Network with hidden {} units",
                listed(hidden.iter().map(|(units, activation)| format!("{units} {activation}")))
            ),
        };
        if fit.rows == 0 {
            return format!("{kind} for `{}`, made from an encoder and a network", model.target());
        }
        let dropped = if fit.rows_dropped > 0 {
            format!(" ({} left out for missing cells)", grouped(fit.rows_dropped))
        } else {
            String::new()
        };
        format!("{kind} for `{}`, fitted to {}{dropped}", model.target(), counted(fit.rows, "row"))
    }

    fn classes(&self) -> String {
        match self.model.classes() {
            [negative, positive] => format!(
                "Positive class: `{positive}` (against `{negative}`), predicted when its probability is above {}",
                setting(self.model.threshold())
            ),
            classes => format!("{} classes: {}", classes.len(), named(classes)),
        }
    }

    fn cost(&self) -> String {
        let fit = self.model.fit();
        let c = setting(fit.penalty.c().unwrap_or(1.0));
        let has_dense_terms = self.model.encoder.encoding.dense_terms().next().is_some();
        let scale = if fit.standardized && has_dense_terms { "standardised" } else { "raw" };
        match fit.penalty {
            Penalty::None if self.model.members() > 1 => {
                "Penalty: none; weights are averaged over the updates, and labels smoothed".to_owned()
            }
            Penalty::None => "Penalty: none".to_owned(),
            Penalty::Firth => "Penalty: Firth's".to_owned(),
            Penalty::ElasticNet { l1_ratio: 0.0, .. } => format!("Penalty: L2 with C = {c}, on {scale} columns"),
            Penalty::ElasticNet { l1_ratio: 1.0, .. } => format!("Penalty: L1 with C = {c}, on {scale} columns"),
            Penalty::ElasticNet { l1_ratio, .. } => format!(
                "Penalty: elastic net with C = {c} and an L1 ratio of {}, on {scale} columns",
                setting(l1_ratio)
            ),
        }
    }

    fn assumptions(&self) -> Vec<String> {
        let (roles, encoding) = (&self.model.encoder.roles, &self.model.encoder.encoding);
        let (steps, members) = (self.model.steps(), self.model.members());
        let lines = [
            (steps > 0).then(|| {
                format!(
                    "Steps: {} on {}",
                    counted(steps, "logistic unit"),
                    counted(encoding.centres.len(), "numeric input")
                )
            }),
            (members > 1).then(|| format!("Members: {members} such networks, whose logits are averaged")),
            self.model
                .fit()
                .balanced
                .then(|| "Classes are weighted equally, so the probabilities assume equal class shares".to_owned()),
            roles
                .weights
                .as_ref()
                .map(|name| format!("{}: `{name}`", if roles.sampling { "Sampling weights" } else { "Row weights" })),
            roles.trials.as_ref().map(|name| format!("Successes out of `{name}` trials")),
            encoding.offset.map(|index| format!("Offset: `{}`", encoding.variables[index].name)),
        ];
        lines.into_iter().flatten().collect()
    }

    fn coefficients(&self, sheet: &mut Sheet, coefficients: &ByTerm, tables: &TermTables) {
        let model = self.model;
        let (terms, classes) = (model.terms(), model.classes());
        let inference = tables.inference.as_ref();
        let is_penalised = model.fit().penalty.c().is_some();
        let interval = inference.map(|inference| {
            format!("{}% {}interval", setting(100.0 * inference.level), if inference.profile { "profile " } else { "" })
        });
        for (unit, row) in coefficients.iter().enumerate() {
            if classes.len() > 2 && !is_penalised && unit == model.encoder.reference_class {
                continue;
            }
            let most = (MOST_ROWS / coefficients.len()).max(LEAST_ROWS);
            let apart = tables.apart(model, unit).filter(|(_, odds)| odds.is_none_or(|odds| odds.ratio != 1.0));
            let apart: Vec<_> = apart.take(most + 1).collect();
            let has_ratios = (0..row.len()).any(|term| tables.beside(unit, term).is_some());
            let mut header = vec!["term".to_owned(), "coefficient".to_owned()];
            header.extend(interval.iter().flat_map(|interval| ["std. error", "z", "p", interval]).map(str::to_owned));
            if has_ratios {
                header.extend(["odds ratio".to_owned()].into_iter().chain(interval.clone()));
            }
            let line = |term: usize| {
                let Some(coefficient) = row[term] else { return vec![terms[term].clone(), "aliased".to_owned()] };
                let mut cells = vec![terms[term].clone(), significant(coefficient, 4)];
                if let Some(inference) = inference {
                    let cell = |table: &ByTerm, format: &dyn Fn(f64) -> String| {
                        table[unit][term].map_or("-".to_owned(), format)
                    };
                    let limits = [&inference.conf_low, &inference.conf_high]
                        .map(|table| cell(table, &|limit| significant(limit, 3)))
                        .join(" to ");
                    cells.extend([
                        cell(&inference.std_errors, &|error| significant(error, 3)),
                        cell(&inference.z, &|z| if z.abs() < 1e5 { format!("{z:.2}") } else { significant(z, 3) }),
                        cell(&inference.p_values, &p_value),
                        limits,
                    ]);
                }
                match tables.beside(unit, term) {
                    Some(odds) => cells.extend(ratios::cells(odds)),
                    None if has_ratios && term > 0 && !apart.is_empty() => cells.push("see below".to_owned()),
                    None => {}
                }
                cells
            };
            let shown: Vec<usize> =
                (0..terms.len()).filter(|&term| term == 0 || !self.has_zeros() || row[term] != Some(0.0)).collect();
            let more =
                (shown.len() > most).then(|| vec![format!("({} more in the JSON)", grouped(shown.len() - most))]);
            let title = (classes.len() > 2).then(|| {
                if is_penalised {
                    format!("Class `{}`", classes[unit])
                } else {
                    format!("Class `{}` against `{}`", classes[unit], model.reference_class())
                }
            });
            sheet.table(title, header, shown.into_iter().take(most).map(line).chain(more));
            self.odds_ratios(sheet, unit, &apart, most);
        }
    }

    /// The first `most` of an output unit's odds ratios that stand apart from its coefficients.
    fn odds_ratios(&self, sheet: &mut Sheet, unit: usize, apart: &[(String, Option<OddsRatio>)], most: usize) {
        if apart.is_empty() {
            return;
        }
        let model = self.model;
        let title = match model.classes() {
            [_, _] => "Odds ratios".to_owned(),
            classes => format!("Odds ratios of `{}` against `{}`", classes[unit], model.reference_class()),
        };
        let level = model.estimate.uncertainty.as_ref().map(|uncertainty| setting(100.0 * uncertainty.level));
        let header = ["contrast".to_owned(), "odds ratio".to_owned()];
        let header = header.into_iter().chain(level.map(|level| format!("{level}% interval")));
        let row = |(name, odds): &(String, Option<OddsRatio>)| match odds {
            Some(odds) => [name.clone()].into_iter().chain(ratios::cells(*odds)).collect(),
            None => vec![name.clone(), "aliased".to_owned()],
        };
        let more = (apart.len() > most).then(|| vec!["(more in the JSON)".to_owned()]);
        sheet.contrasts(title, header, apart.iter().take(most).map(row).chain(more));
    }

    fn references(&self, tables: &TermTables) -> Option<String> {
        let encoding = &self.model.encoder.encoding;
        let first_level = |variable: &Variable| match &variable.holds {
            VariableKind::Levels { levels, .. } => Some(format!("{}={}", variable.name, levels.names().first()?)),
            _ => None,
        };
        let levels: Vec<String> = encoding.variables.iter().filter_map(first_level).collect();
        let mut sentences = Vec::new();
        if self.model.classes().len() > 2 {
            sentences.push(format!("Reference class: `{}`.", self.model.reference_class()));
        }
        if !levels.is_empty() && (tables.odds_ratios.is_some() || encoding.reference_levels) {
            sentences.push(format!("Reference levels: {}.", named(levels)));
        }
        (!sentences.is_empty()).then(|| sentences.join(" "))
    }

    /// Whether an L1 penalty can have set coefficients to zero.
    fn has_zeros(&self) -> bool {
        self.model.fit().penalty.l1_ratio().is_some_and(|ratio| ratio > 0.0)
    }

    fn selection(&self) -> Option<String> {
        if !self.has_zeros() {
            return None;
        }
        let selected = self.model.selected();
        let names = if selected.is_empty() { String::new() } else { format!(": {}", named(&selected)) };
        let others = if selected.len() < self.model.centres.len() { " The others are exactly zero." } else { "" };
        Some(format!(
            "Selected {} of {}{names}.{others}",
            grouped(selected.len()),
            counted(self.model.centres.len(), "term")
        ))
    }

    fn tuning(&self, sheet: &mut Sheet) {
        let Some(tuning) = &self.model.fit().tuning else { return };
        let mark = |c: f64| {
            if c == tuning.best_c {
                "best"
            } else if c == tuning.one_std_error_c {
                "within one std. error"
            } else {
                ""
            }
        };
        let row = |index: usize| {
            vec![
                setting(tuning.c[index]),
                significant(tuning.log_loss[index], 4),
                significant(tuning.std_error[index], 2),
                mark(tuning.c[index]).to_owned(),
            ]
        };
        sheet.table(
            Some(format!("Choice of C by {}-fold cross-validation", tuning.folds)),
            ["C", "log loss", "std. error", ""],
            (0..tuning.c.len()).map(row),
        );
        let [best, simplest] = [tuning.best_c, tuning.one_std_error_c].map(setting);
        sheet.text([format!("The model uses the best C, {best}. The strongest penalty within one standard error of it is C = {simplest}.")]);
    }

    fn outcome(&self) -> Vec<String> {
        let fit = self.model.fit();
        let values = format!(
            "Log-likelihood {}, objective {}",
            significant(fit.log_likelihood, 5),
            significant(fit.objective, 5)
        );
        if let Some(best) = fit.best_epoch {
            let kept = fit.history.get(best.wrapping_sub(1)).and_then(|epoch| epoch.validation_cost);
            let kept = kept.map_or(" on every row".to_owned(), |cost| {
                format!("; kept epoch {}, with a validation cost of {}", grouped(best), significant(cost, 4))
            });
            let sizes = format!(
                "{} and {}",
                counted(self.model.centres.len(), "input"),
                counted(self.model.parameters(), "parameter")
            );
            return vec![
                format!("{sizes}, trained for {}{kept}.", counted(fit.iterations, "epoch")),
                format!("{values}."),
            ];
        }
        let mut lines = vec![match fit.method {
            Method::Lda => format!("{values}."),
            _ => format!("{values}; converged in {}.", counted(fit.iterations, "step")),
        }];
        if fit.penalty.c().is_some() {
            let advice = sentence![
                "A penalised fit has no standard errors or p-values; for those, pass ",
                Setting::PenaltyNone,
                "."
            ];
            lines.push(advice.reworded(self.word).to_string());
        }
        lines
    }
}

fn goodness(inference: &Inference) -> Vec<String> {
    let [deviance, null] = [inference.deviance, inference.null_deviance].map(|value| significant(value, 5));
    let criteria = inference
        .aic
        .zip(inference.bic)
        .map_or(String::new(), |(aic, bic)| format!(" AIC {}, BIC {}.", significant(aic, 5), significant(bic, 5)));
    let errors = match inference.errors {
        StandardErrors::Model => None,
        StandardErrors::Robust => Some("Standard errors are robust (HC0).".to_owned()),
        StandardErrors::Clustered(clusters) => {
            Some(format!("Standard errors allow for {}.", counted(clusters, "cluster")))
        }
        StandardErrors::Normal => Some("Standard errors assume normal classes with one covariance.".to_owned()),
    };
    let lines = [
        Some(format!(
            "Deviance {deviance} on {} degrees of freedom; null deviance {null}.{criteria}",
            count(inference.residual_df.round())
        )),
        Some(format!("McFadden's R² {:.3}, Nagelkerke's R² {:.3}.", inference.mcfadden_r2, inference.nagelkerke_r2)),
        inference
            .model_test
            .map(|test| format!("Likelihood-ratio test against the null model: {}.", chi_squared(&test))),
        errors,
    ];
    lines.into_iter().flatten().collect()
}
