//! Which columns are features, and how they combine.

use super::Columns;
use super::encoding::{Factor, Feature};
use crate::kernel::map_each;
use crate::message::text::named;
use crate::message::{Error, Notice, NoticeKind, Result, Setting, sentence};
use crate::table::names;
use crate::table::{Kind, Rules, Table, kind, why_not_a_feature};

/// The highest power that a feature may have.
const HIGHEST_POWER: u8 = 10;
/// Roughly the operations that it takes to judge one distinct word, which decides whether threads are worth it.
const WORK_PER_WORD: usize = 2000;

/// The features of a table. Their variables are numbered in the order of `columns`.
pub(super) struct Selection {
    /// Each variable's index in the table, and whether it is a category.
    pub columns: Vec<(usize, bool)>,
    pub features: Vec<Feature>,
}

/// `a`, `a^2` or `a:b` as indices in the table and powers. A column whose name has such signs in it is found first.
fn parse(table: &Table, feature: &str) -> Result<Vec<(usize, u8)>> {
    let power = |text: &str| {
        let invalid = || {
            let message = format!("in `{feature}`, the power `{text}` is not a whole number from 1 to {HIGHEST_POWER}");
            Error::settings(message, "write a power as in age^2")
        };
        text.trim().parse().ok().filter(|power| (1..=HIGHEST_POWER).contains(power)).ok_or_else(invalid)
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
            names.iter().try_for_each(|name| table.position(name).map(|index| marks[index] = true))?;
            Ok(marks)
        };
        let ignored = marked(&settings.ignore)?;
        let categorical = marked(&settings.categorical)?;
        let products: Vec<Vec<(usize, u8)>> = match &settings.features {
            Some(features) => features.iter().map(|feature| parse(table, feature)).collect::<Result<_>>()?,
            None => (0..all.len())
                .filter(|index| !taken.contains(index) && !ignored[*index])
                .map(|index| vec![(index, 1)])
                .collect(),
        };

        let mut wanted: Vec<usize> = products.iter().flatten().map(|&(index, _)| index).collect();
        if let Some(&index) = wanted.iter().find(|&&index| index == taken[0] || ignored[index]) {
            let job = if ignored[index] { "ignored" } else { "the target" };
            return Err(Error::settings(
                format!("`{}` is {job}, so it cannot be a feature", all[index].name),
                sentence!["take it out of ", Setting::Features],
            ));
        }
        wanted.sort_unstable();
        wanted.dedup();
        let words: usize = wanted.iter().map(|&index| all[index].words.len()).sum();
        let judged = map_each(wanted.len(), WORK_PER_WORD * words / wanted.len().max(1), |index| {
            let column = &all[wanted[index]];
            if column.is_category || categorical[wanted[index]] {
                return (Kind::Category, None);
            }
            let kind = kind(column, rules);
            let is_asked_for = settings.features.is_some();
            (kind, if is_asked_for { None } else { why_not_a_feature(table, column, kind, rules) })
        });

        let mut selection = Self { columns: Vec::new(), features: Vec::new() };
        let mut variables = vec![None; all.len()];
        let mut left_out = indexmap::IndexMap::<_, Vec<String>>::new();
        let mut codes = Vec::new();
        let mut open_ended = Vec::new();
        for (&index, (kind, reason)) in wanted.iter().zip(judged) {
            if let Some(reason) = reason {
                left_out.entry(reason).or_default().push(all[index].name.clone());
                continue;
            }
            match kind {
                Kind::Codes => codes.push(all[index].name.clone()),
                Kind::OpenEnded => open_ended.push(all[index].name.clone()),
                _ => {}
            }
            variables[index] = Some(selection.columns.len());
            selection.columns.push((index, kind != Kind::Numbers));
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
            .filter(|&index| categorical[index] && variables[index].is_none() && index != taken[0])
            .map(|index| all[index].name.clone())
            .collect();
        if !unused.is_empty() {
            notices.push(Notice::new(
                NoticeKind::NotFeatures,
                unused.clone(),
                sentence!["named by ", Setting::Categorical(None), ", but not among the features: ", named(unused)],
            ));
        }
        for product in products {
            let factors = product.iter().map(|&(index, power)| Some(Factor::new(variables[index]?, power)));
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
