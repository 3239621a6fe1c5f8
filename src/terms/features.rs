//! Which columns are features, and how they combine.

use smallvec::SmallVec;

use super::encoding::{Factor, Feature};
use super::term::ColumnFactor;
use super::{Basis, Columns, Term};
use crate::kernel::map_each;
use crate::message::text::named;
use crate::message::{Error, Notice, NoticeKind, Result, Setting, sentence};
use crate::table::{Kind, Rules, Table, kind, why_not_a_feature};

/// Roughly the operations that it takes to judge one distinct word, which decides whether threads are worth it.
const WORK_PER_WORD: usize = 2000;

/// The features of a table. Their variables are numbered in the order of `columns`.
pub(super) struct Selection {
    /// Each variable's index in the table, and whether it is a category.
    pub columns: Vec<(usize, bool)>,
    pub features: Vec<Feature>,
    pub bases: Vec<(usize, Basis)>,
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
        let candidates: Vec<usize> =
            (0..all.len()).filter(|index| !taken.contains(index) && !ignored[*index]).collect();
        let default = [Term::all()];
        let terms = settings.features.as_deref().unwrap_or(&default);
        let products: Vec<_> = terms.iter().map(|term| term.products(table, &candidates, 0)).collect::<Result<_>>()?;

        let mut wanted = Vec::new();
        let mut is_named = vec![false; all.len()];
        let mut is_candidate = vec![false; all.len()];
        for factor in products.iter().flatten().flatten() {
            wanted.push(factor.column);
            (if factor.is_named { &mut is_named } else { &mut is_candidate })[factor.column] = true;
        }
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
            (kind, if is_candidate[wanted[index]] { why_not_a_feature(table, column, kind, rules) } else { None })
        });

        let mut selection = Self {
            columns: Vec::with_capacity(wanted.len()),
            features: Vec::with_capacity(wanted.len()),
            bases: Vec::new(),
        };
        let mut variables = vec![None; all.len()];
        let mut left_out = indexmap::IndexMap::<_, Vec<String>>::new();
        let mut codes = Vec::new();
        let mut open_ended = Vec::new();
        for (&index, (kind, reason)) in wanted.iter().zip(judged) {
            is_candidate[index] &= reason.is_none();
            if let Some(reason) = reason.filter(|_| !is_named[index]) {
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
            let mut message = sentence![format!("left out as {reason}: {}", named(&names))];
            if table.column(&names[0]).is_ok() {
                message = sentence![
                    message,
                    "; ",
                    Setting::Features,
                    " or ",
                    Setting::Categorical(None),
                    " would keep a column"
                ];
            }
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
        let mut seen = foldhash::HashMap::default();
        for (term, products) in terms.iter().zip(&products) {
            for product in products.iter().filter(|all| all.iter().all(|one| one.is_named || is_candidate[one.column]))
            {
                let Some(feature) = selection.feature(term, product, &variables)? else { continue };
                if settings.features.is_none() {
                    selection.features.push(feature);
                    continue;
                }
                // `.` and `a*b` may overlap with anything. Only what is spelled out twice is a mistake.
                let is_spelled_out = products.len() == 1 && product.iter().all(|factor| factor.is_named);
                let mut factors = feature.0.clone();
                factors.sort_unstable();
                let was_spelled_out = seen.entry(factors).or_insert_with(|| {
                    selection.features.push(feature);
                    false
                });
                if is_spelled_out && std::mem::replace(was_spelled_out, true) {
                    return Err(Error::settings(format!("`{term}` is among the features twice"), "list it once"));
                }
            }
        }
        selection.drop_lines_within_splines();
        Ok(selection)
    }

    /// One product of `term`. `None` if `.` has paired a column with itself.
    fn feature(
        &mut self,
        term: &Term,
        product: &[ColumnFactor],
        variables: &[Option<usize>],
    ) -> Result<Option<Feature>> {
        let refusal = |what: &str, help: &str| Err(Error::settings(format!("`{term}` {what}"), help));
        let mut factors = SmallVec::new();
        for (index, factor) in product.iter().enumerate() {
            let Some(variable) = variables[factor.column] else { return Ok(None) };
            let is_category = self.columns[variable].1;
            if is_category && factor.basis.is_some() {
                return refusal(
                    "takes a curve of a category",
                    "logarithms, splines and steps are for columns of numbers",
                );
            }
            if is_category && factor.power > 1 {
                return refusal("raises a category to a power", "powers are for columns of numbers");
            }
            for earlier in product[..index].iter().filter(|earlier| earlier.column == factor.column) {
                if !(earlier.is_named && factor.is_named) {
                    return Ok(None);
                }
                if earlier.basis == factor.basis {
                    return refusal("multiplies a column by itself", "write a power instead, as in age^2");
                }
            }
            let basis = factor.basis.clone().map(|basis| self.index_of((variable, basis)));
            factors.push(Factor { basis, ..Factor::new(variable, factor.power) });
        }
        Ok(Some(Feature(factors)))
    }

    /// Features that have the same basis of a variable share it.
    pub fn index_of(&mut self, basis: (usize, Basis)) -> usize {
        self.bases.iter().position(|other| *other == basis).unwrap_or_else(|| {
            self.bases.push(basis);
            self.bases.len() - 1
        })
    }

    /// A spline contains its column's straight line, which would be aliased beside it.
    pub fn drop_lines_within_splines(&mut self) {
        let is_curved = |feature: &&Feature| feature.0.iter().any(|factor| factor.basis.is_some());
        let curved: Vec<Feature> = self.features.iter().filter(is_curved).cloned().collect();
        self.features
            .retain(|feature| !curved.iter().any(|other| other != feature && other.spans(&feature.0, &self.bases)));
    }
}
