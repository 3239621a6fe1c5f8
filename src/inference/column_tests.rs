//! The likelihood-ratio test of leaving out each column.

use foldhash::HashMap;

use super::analysis::inputs_of;
use super::{Analysis, ChiSquared, ColumnTest, maximum};
use crate::message::{Result, Setting, require, sentence};
use crate::solve::{Problem, nested};
use crate::terms::{Basis, Encoding};

/// The model that smaller ones are tested against.
struct Full<'a> {
    encoding: &'a Encoding,
    problem: Problem,
    parameters: Vec<f64>,
    log_likelihood: f64,
    /// A term that is aliased in the model may not be once a column is left out, and then it takes that one's place.
    with_aliased: Problem,
}

impl Analysis<'_> {
    /// The likelihood-ratio test of each column, against the model without any term in which it occurs.
    ///
    /// A column with a spline is also tested against the model with a straight line in the spline's place.
    pub fn column_tests(&self) -> Result<Vec<ColumnTest>> {
        let message = "likelihood-ratio tests are for a maximum-likelihood fit of independent, counted rows";
        let without = ", and without hidden layers, clusters, or class or sampling weights";
        require(self.model.has_likelihood_tests(), message, sentence!["fit with ", Setting::PenaltyNone, without])?;
        let (encoding, aliased) = (&self.model.encoder.encoding, &self.model.estimate.aliased);
        let (problem, parameters) = self.problem()?;
        let is_same = aliased.is_empty() && problem.substitutions.is_empty();
        let with_aliased = if is_same { problem.clone() } else { self.problem_without(encoding, &[])? };
        let log_likelihood = -problem.loss(&parameters) * problem.targets.total;
        let full = Full { encoding, problem, parameters, log_likelihood, with_aliased };

        let nested = full.nested_tests(aliased);
        let of_variable = |variable: usize| {
            let test = nested.get(&variable).map_or_else(|| full.refit(full.without(variable)), |&test| Ok(test))?;
            let nonlinear = match straightened(encoding, variable) {
                Some(straight) => full.refit(self.problem_without(&straight, &[])?)?,
                None => None,
            };
            Ok(ColumnTest { name: encoding.variables[variable].name.clone(), test, nonlinear })
        };
        encoding.used_variables().into_iter().map(of_variable).collect()
    }
}

impl Full<'_> {
    /// Against a model with this many fewer `inputs`.
    fn test(&self, log_likelihood: f64, inputs: usize) -> Option<ChiSquared> {
        ChiSquared::new(2.0 * (self.log_likelihood - log_likelihood), inputs * (self.problem.classes() - 1))
    }

    fn refit(&self, smaller: Problem) -> Result<Option<ChiSquared>> {
        let smaller = smaller.densified().independent();
        Ok(self.test(maximum(&smaller)?, self.problem.design.width().saturating_sub(smaller.design.width())))
    }

    /// Whether a term has the variable in it.
    fn uses(&self, variable: usize) -> impl Fn(usize) -> bool {
        let own = self.encoding.ranges().filter(|(feature, _)| feature.uses(variable));
        let terms: Vec<usize> = own.flat_map(|(_, terms)| terms).collect();
        move |term| terms.binary_search(&term).is_ok()
    }

    fn without(&self, variable: usize) -> Problem {
        let is_own = self.uses(variable);
        self.with_aliased.select(&inputs_of(&self.with_aliased.design, |term| !is_own(term)))
    }

    /// For the variables that can be left out by holding their weights at zero, with no new basis for the others.
    fn nested_tests(&self, aliased: &[usize]) -> HashMap<usize, Option<ChiSquared>> {
        if !self.problem.substitutions.is_empty() {
            return HashMap::default();
        }
        let all = &self.with_aliased.design;
        let is_collinear = self.with_aliased.collinear(&inputs_of(all, |term| aliased.binary_search(&term).is_ok()));
        let stands_alone =
            |&variable: &usize| inputs_of(all, self.uses(variable)).iter().all(|&input| !is_collinear[input]);
        let variables: Vec<usize> = self.encoding.used_variables().into_iter().filter(stands_alone).collect();
        let omissions: Vec<_> =
            variables.iter().map(|&variable| inputs_of(&self.problem.design, self.uses(variable))).collect();
        let costs = nested::minima(&self.problem, &self.parameters, &omissions);
        let test =
            |at: usize| Some((variables[at], self.test(-costs[at]? * self.problem.targets.total, omissions[at].len())));
        (0..variables.len()).filter_map(test).collect()
    }
}

/// The encoding with straight lines for a variable's splines, and as yet no centres. `None` if it has no spline.
fn straightened(encoding: &Encoding, variable: usize) -> Option<Encoding> {
    let line = |(own, basis): &(usize, Basis)| match basis {
        Basis::Spline { spline, .. } if *own == variable => (*own, Basis::Spline { df: 1, spline: spline.line() }),
        _ => (*own, basis.clone()),
    };
    let bases: Vec<_> = encoding.bases.iter().map(line).collect();
    (bases != encoding.bases).then(|| Encoding { bases, centres: Vec::new(), ..encoding.clone() })
}
