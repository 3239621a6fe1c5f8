//! The statistics that are given on request.

use std::fmt;

use serde::Serialize;

use super::figures::{count, metric, p_value, significant};
use super::sheet::Sheet;
use super::summary::chi_squared;
use crate::inference::{ColumnTest, HosmerLemeshow, Inflation, LogOddsBin, MarginalEffect};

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

impl Details {
    pub(super) fn sheet(&self) -> Sheet {
        let mut sheet = Sheet::default();
        let title = |text: &str| Some(text.to_owned());
        if let Some(tests) = &self.column_tests {
            let row = |ColumnTest { name, test }: &ColumnTest| match test {
                Some(test) => {
                    vec![name.clone(), significant(test.statistic, 4), test.df.to_string(), p_value(test.p_value)]
                }
                None => vec![name.clone(), "aliased".to_owned()],
            };
            let header = ["column", "χ²", "df", "p"];
            sheet.table(title("Likelihood-ratio test of leaving out each column"), header, tests.iter().map(row));
        }
        if let Some(effects) = &self.marginal_effects {
            let row = |effect: &MarginalEffect| {
                let std_error = effect.std_error.map_or("-".to_owned(), |error| significant(error, 3));
                vec![effect.name.clone(), effect.class.clone(), significant(effect.effect, 4), std_error]
            };
            let header = ["column", "class", "effect", "std. error"];
            sheet.table(title("Average marginal effects on the probability"), header, effects.iter().map(row));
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
