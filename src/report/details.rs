//! The statistics that are given on request.

use std::fmt;

use serde::Serialize;

use super::figures::{count, metric, p_value, significant};
use super::ratios::{self, contrast_name};
use super::sheet::Sheet;
use super::summary::chi_squared;
use crate::inference::{
    ChiSquared, ColumnTest, ContrastEstimate, HosmerLemeshow, Inflation, LogOddsBin, MarginalEffect,
};

/// Results of an [`Analysis`](crate::Analysis) and of a [`Model`](crate::Model), gathered to be displayed as tables or
/// serialised. Fill in the ones that you want.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Details {
    /// From [`Analysis::column_tests`](crate::Analysis::column_tests).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column_tests: Option<Vec<ColumnTest>>,
    /// From [`Analysis::marginal_effects`](crate::Analysis::marginal_effects).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub marginal_effects: Option<Vec<MarginalEffect>>,
    /// From [`Analysis::contrast`](crate::Analysis::contrast).
    #[serde(skip)]
    pub contrasts: Vec<ContrastEstimate>,
    /// From [`Analysis::hosmer_lemeshow`](crate::Analysis::hosmer_lemeshow).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hosmer_lemeshow: Option<HosmerLemeshow>,
    /// From [`Model::variance_inflation`](crate::Model::variance_inflation).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub variance_inflation: Option<Vec<Inflation>>,
    /// Columns, each with its [`Analysis::linearity`](crate::Analysis::linearity).
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub linearity: Vec<(String, Vec<LogOddsBin>)>,
    /// The names of the coefficients, and their [`Model::covariance`](crate::Model::covariance).
    #[serde(skip)]
    pub covariance: Option<(Vec<String>, Vec<Vec<f64>>)>,
}

fn figure(value: Option<f64>, digits: usize) -> String {
    value.map_or("-".to_owned(), |value| significant(value, digits))
}

fn interval(low: Option<f64>, high: Option<f64>) -> String {
    low.zip(high).map_or("-".to_owned(), |(low, high)| format!("{} to {}", significant(low, 3), significant(high, 3)))
}

impl Details {
    pub(super) fn sheet(&self) -> Sheet {
        let mut sheet = Sheet::default();
        let title = |text: &str| Some(text.to_owned());
        if let Some(tests) = &self.column_tests {
            let row = |name: &str, test: Option<ChiSquared>| match test {
                Some(test) => {
                    vec![name.to_owned(), significant(test.statistic, 4), test.df.to_string(), p_value(test.p_value)]
                }
                None => vec![name.to_owned(), "aliased".to_owned()],
            };
            let rows = tests.iter().flat_map(|ColumnTest { name, test, nonlinear }| {
                let nonlinear = nonlinear.map(|test| row("  against a straight line", Some(test)));
                [row(name, *test)].into_iter().chain(nonlinear)
            });
            sheet.table(title("Likelihood-ratio test of leaving out each column"), ["column", "χ²", "df", "p"], rows);
        }
        if let Some(effects) = &self.marginal_effects {
            let row = |effect: &MarginalEffect| {
                let figures =
                    [significant(effect.effect, 4), figure(effect.std_error, 3), interval(effect.low, effect.high)];
                [effect.name.clone(), effect.class.clone()].into_iter().chain(figures).collect()
            };
            let header = ["column", "class", "effect", "std. error", "interval"];
            sheet.table(title("Average marginal effects on the probability"), header, effects.iter().map(row));
        }
        if !self.contrasts.is_empty() {
            let row = |contrast: &ContrastEstimate| {
                let mut cells = vec![contrast_name(contrast), contrast.class.clone()];
                cells.extend(contrast.odds().into_iter().flat_map(ratios::cells));
                cells.resize(4, "-".to_owned());
                cells.push(figure(contrast.risk_difference, 4));
                cells.push(interval(contrast.risk_difference_low, contrast.risk_difference_high));
                cells
            };
            let header = ["contrast", "class", "odds ratio", "interval", "risk difference", "interval"];
            sheet.contrasts("Contrasts".to_owned(), header, self.contrasts.iter().map(row));
            sheet.text(title(
                "A risk difference is the mean over the rows, in which a column that you did not fix stays as it is.",
            ));
        }
        if let Some(HosmerLemeshow { bins, test }) = &self.hosmer_lemeshow {
            let rows = bins.iter().zip(1..).map(|(bin, number)| {
                vec![format!("{number}"), count(bin.rows), metric(bin.predicted), metric(bin.observed)]
            });
            sheet.table(title("Calibration, by fitted probability"), ["bin", "rows", "fitted", "observed"], rows);
            sheet.text(test.map(|test| format!("Hosmer–Lemeshow test: {}.", chi_squared(&test))));
        }
        if let Some(factors) = &self.variance_inflation {
            let row =
                |Inflation { name, vif, df }: &Inflation| vec![name.clone(), significant(*vif, 4), df.to_string()];
            sheet.table(title("Variance inflation"), ["column", "VIF", "df"], factors.iter().map(row));
        }
        for (column, bins) in &self.linearity {
            let row = |bin: &LogOddsBin| {
                let log_odds = [bin.observed, bin.std_error, bin.fitted].map(|value| format!("{value:.2}"));
                [significant(bin.mean, 4), count(bin.rows)].into_iter().chain(log_odds).collect()
            };
            let title = format!("Is the logit linear in `{column}`? Log-odds by decile");
            sheet.table(Some(title), ["mean", "rows", "observed", "std. error", "fitted"], bins.iter().map(row));
        }
        if let Some((names, matrix)) = &self.covariance {
            let rows = names.iter().zip(matrix).map(|(name, row)| {
                [name.clone()].into_iter().chain(row.iter().map(|&entry| significant(entry, 4))).collect()
            });
            sheet.table(title("Covariance of the coefficients"), [String::new()].iter().chain(names), rows);
        }
        sheet
    }
}

impl fmt::Display for Details {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.sheet().fmt(f)
    }
}
