//! Which columns are features, and how they combine.

use super::Columns;
use super::encoding::{Factor, Feature};
use crate::kernel::map_each;
use crate::message::text::named;
use crate::message::{Error, Notice, NoticeKind, Result, Setting, sentence};
use crate::table::names;
use crate::table::{Kind, Rules, Table, kind, why_not_a_feature};

/// The features of a table. Their variables are numbered in the order of `columns`.
pub(super) struct Selection {
    /// Each variable's place in the table, and whether it is a category.
    pub columns: Vec<(usize, bool)>,
    pub features: Vec<Feature>,
}

/// `a`, `a^2` or `a:b` as places in the table and powers. A column whose name has such signs in it is found first.
fn parse(table: &Table, feature: &str) -> Result<Vec<(usize, u8)>> {
    let power = |text: &str| {
        let invalid = || {
            let message = format!("in `{feature}`, the power `{text}` is not a whole number from 1 to 10");
            Error::settings(message, "write a power as in age^2")
        };
        text.trim().parse().ok().filter(|power| (1..=10).contains(power)).ok_or_else(invalid)
    };
    let factor = |text: &str| {
        let (name, exponent) = match names::backticked(text) {
            _ if table.has_column(text) => (text.to_owned(), "1"),
            Some((name, "")) => (name, "1"),
            Some((name, rest)) if rest.starts_with('^') => (name, &rest[1..]),
            _ => text.rsplit_once('^').map_or((text.to_owned(), "1"), |(name, power)| (name.to_owned(), power)),
        };
        Ok((table.position(&name)?, power(exponent)?))
    };
    factor(feature).map(|only| vec![only]).or_else(|_| names::split(feature, ':').into_iter().map(factor).collect())
}

impl Selection {
    /// `taken` are the columns that have another job, the target first.
    pub fn new(
        table: &Table,
        settings: &Columns,
        taken: &[usize],
        rules: &Rules,
        notices: &mut Vec<Notice>,
    ) -> Result<Self> {
        let all = table.columns();
        let marked = |names: &[String]| -> Result<Vec<bool>> {
            let mut marks = vec![false; all.len()];
            names.iter().try_for_each(|name| table.position(name).map(|at| marks[at] = true))?;
            Ok(marks)
        };
        let (ignored, categorical) = (marked(&settings.ignore)?, marked(&settings.categorical)?);
        let products: Vec<Vec<(usize, u8)>> = match &settings.features {
            Some(features) => features.iter().map(|feature| parse(table, feature)).collect::<Result<_>>()?,
            None => (0..all.len()).filter(|at| !taken.contains(at) && !ignored[*at]).map(|at| vec![(at, 1)]).collect(),
        };

        let mut wanted: Vec<usize> = products.iter().flatten().map(|&(at, _)| at).collect();
        if let Some(&at) = wanted.iter().find(|&&at| at == taken[0] || ignored[at]) {
            let job = if ignored[at] { "ignored" } else { "the target" };
            return Err(Error::settings(
                format!("`{}` is {job}, so it cannot be a feature", all[at].name),
                sentence!["take it out of ", Setting::Features],
            ));
        }
        wanted.sort_unstable();
        wanted.dedup();
        let words: usize = wanted.iter().map(|&at| all[at].words.len()).sum();
        let judged = map_each(wanted.len(), 2000 * words / wanted.len().max(1), |at| {
            let column = &all[wanted[at]];
            if column.is_category || categorical[wanted[at]] {
                return (Kind::Category, None);
            }
            let kind = kind(column, rules);
            let is_asked_for = settings.features.is_some();
            (kind, if is_asked_for { None } else { why_not_a_feature(table, column, kind, rules) })
        });

        let (mut selection, mut variables) =
            (Self { columns: Vec::new(), features: Vec::new() }, vec![None; all.len()]);
        let mut left_out = indexmap::IndexMap::<_, Vec<String>>::new();
        let (mut codes, mut open_ended) = (Vec::new(), Vec::new());
        for (&at, (kind, reason)) in wanted.iter().zip(judged) {
            if let Some(reason) = reason {
                left_out.entry(reason).or_default().push(all[at].name.clone());
                continue;
            }
            codes.extend((kind == Kind::Codes).then(|| all[at].name.clone()));
            open_ended.extend((kind == Kind::OpenEnded).then(|| all[at].name.clone()));
            variables[at] = Some(selection.columns.len());
            selection.columns.push((at, kind != Kind::Numbers));
        }
        for (reason, names) in left_out {
            let what = format!("left out as {reason}: {}; ", named(&names));
            let message =
                sentence![what, Setting::Features, " or ", Setting::Categorical(None), " would keep a column"];
            notices.push(Notice::new(NoticeKind::NotFeatures, names, message));
        }
        for (kind, names, reason) in [
            (NoticeKind::Codes, codes, "leading zeros make whole numbers codes"),
            (NoticeKind::OpenEnded, open_ended, "their whole numbers have an open end"),
        ] {
            if !names.is_empty() {
                let message = format!("read as categories, since {reason}: {}", named(&names));
                notices.push(Notice::new(kind, names, message));
            }
        }
        let unused: Vec<String> = (0..all.len())
            .filter(|&at| categorical[at] && variables[at].is_none() && at != taken[0])
            .map(|at| all[at].name.clone())
            .collect();
        if !unused.is_empty() {
            notices.push(Notice::new(
                NoticeKind::NotFeatures,
                unused.clone(),
                sentence!["named by ", Setting::Categorical(None), ", but not among the features: ", named(unused)],
            ));
        }
        for product in products {
            let factors =
                product.iter().map(|&(at, power)| Some(Factor { variable: variables[at]?, power, skips_first: false }));
            selection.features.extend(factors.collect::<Option<_>>().map(Feature));
        }
        if let Some(written) = &settings.features {
            selection.check(written)?;
        }
        Ok(selection)
    }

    fn check(&self, written: &[String]) -> Result<()> {
        let mut seen = foldhash::HashSet::default();
        for (feature, text) in self.features.iter().zip(written) {
            let mut factors = feature.0.clone();
            factors.sort_unstable();
            if factors.iter().any(|factor| factor.power > 1 && self.columns[factor.variable].1) {
                return Err(Error::settings(
                    format!("`{text}` raises a category to a power"),
                    "powers are for columns of numbers",
                ));
            }
            if factors.windows(2).any(|pair| pair[0].variable == pair[1].variable) {
                return Err(Error::settings(
                    format!("`{text}` multiplies a column by itself"),
                    "write a power instead, as in age^2",
                ));
            }
            if !seen.insert(factors) {
                return Err(Error::settings(format!("`{text}` is among the features twice"), "list it once"));
            }
        }
        Ok(())
    }
}
