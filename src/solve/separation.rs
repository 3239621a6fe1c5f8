//! Separation: a direction along which some rows get better and none gets worse, so that no finite estimate exists.
//!
//! Each row and rival class is a constraint: the row's own logit less the rival's, its margin, must not fall. The sum of
//! the constraints, projected on the cone where all hold, is such a direction, or is zero if there is none (Stiemke's
//! lemma). Scaling a row changes no margin's sign, so every row is scaled alike, and the columns' tails play no part.

use super::Problem;
use super::nnls::Projection;
use crate::kernel;
use crate::kernel::{add_scaled, dot};

/// An overlap under this share of the direction's length is rounding.
const SLACK: f64 = 1e-10;
/// A projection under this share of the sum's length is zero.
const ZERO: f64 = 1e-12;
/// Lawson and Hanson's method usually makes two or three constraints active for each parameter.
const MOST_CONSTRAINTS_PER_PARAMETER: usize = 100;
/// The largest models, in parameters, that are tried in order to shorten a message.
const MOST_TRIED: usize = 512;
/// The most inputs that are left out one by one.
const MOST_PRUNED: usize = 32;

pub(super) enum Separation {
    /// With how much each input takes part.
    Found(Vec<f64>),
    Overlap,
    Undecided,
}

/// A row, its class and a rival class.
type Constraint = (usize, usize, usize);

/// A problem's constraints, with rows and inputs scaled so that their largest entries are about 1.
///
/// A direction has a weight for each input and each class after the first, with the intercepts last.
struct Cone<'a> {
    problem: &'a Problem,
    input_scales: Vec<f64>,
    row_scales: Vec<f64>,
}

impl<'a> Cone<'a> {
    fn new(problem: &'a Problem) -> Self {
        let (rows, size) = (0..problem.rows(), problem.design.width() + 1);
        // The geometric mean is a typical value that no wild one can inflate.
        let mut logs = vec![(0.0, 0.0); size];
        for row in rows.clone() {
            for_entries(problem, row, |input, x| logs[input] = (logs[input].0 + x.abs().ln(), logs[input].1 + 1.0));
        }
        let typical: Vec<f64> = logs.iter().map(|&(sum, count)| (sum / f64::max(count, 1.0)).exp()).collect();
        let mut largest = vec![f64::MIN_POSITIVE; size];
        let row_scale = |row: usize| {
            let mut size: f64 = 0.0;
            for_entries(problem, row, |input, x| size = size.max(x.abs() / typical[input]));
            for_entries(problem, row, |input, x| largest[input] = largest[input].max(x.abs() / size));
            size.recip()
        };
        let row_scales = rows.map(row_scale).collect();
        Self { problem, input_scales: largest.into_iter().map(f64::recip).collect(), row_scales }
    }

    fn size(&self) -> usize {
        self.input_scales.len() * (self.problem.classes() - 1)
    }

    fn constraints(&self) -> impl Iterator<Item = Constraint> {
        let rivals = |row: usize, own: usize| {
            (0..self.problem.classes()).filter(move |&rival| rival != own).map(move |rival| (row, own, rival))
        };
        (0..self.problem.rows())
            .flat_map(move |row| self.problem.targets.parts(row).flat_map(move |(own, _)| rivals(row, own)))
    }

    fn add(&self, (row, own, rival): Constraint, total: &mut [f64]) {
        let later_classes = self.problem.classes() - 1;
        for_entries(self.problem, row, |input, x| {
            for (class, sign) in [(own, 1.0), (rival, -1.0)].into_iter().filter(|&(class, _)| class > 0) {
                total[input * later_classes + class - 1] += sign * x * self.input_scales[input] * self.row_scales[row];
            }
        });
    }

    /// The constraints that a direction violates by more than `slack`, from the worst, and at most `most` of them.
    fn violated(&self, direction: &[f64], slack: f64, most: usize) -> Vec<Vec<f64>> {
        let (problem, later_classes) = (self.problem, self.problem.classes() - 1);
        let mut parameters = vec![0.0; problem.shape.parameters()];
        let inputs = parameters.chunks_exact_mut(problem.outputs()).zip(direction.chunks_exact(later_classes));
        for ((weights, direction), &scale) in inputs.zip(&self.input_scales) {
            add_scaled(&mut weights[problem.outputs() - later_classes..], scale, direction);
        }
        let logits = kernel::logits(&problem.design, &problem.shape, &parameters);
        let with_margin = |constraint @ (row, own, rival): Constraint| {
            let logit = |class: usize| {
                if class == 0 { 0.0 } else { logits[(row + 1) * problem.outputs() - 1 - later_classes + class] }
            };
            ((logit(own) - logit(rival)) * self.row_scales[row], constraint)
        };
        let mut worst: Vec<_> = self.constraints().map(with_margin).filter(|&(margin, _)| margin < -slack).collect();
        if worst.len() > most {
            worst.select_nth_unstable_by(most, |a, b| a.0.total_cmp(&b.0));
            worst.truncate(most);
        }
        let as_vector = |(_, constraint): (f64, Constraint)| {
            let mut vector = vec![0.0; self.size()];
            self.add(constraint, &mut vector);
            vector
        };
        worst.into_iter().map(as_vector).collect()
    }
}

/// A row's inputs that are not zero, and last its intercept.
fn for_entries(problem: &Problem, row: usize, mut visit: impl FnMut(usize, f64)) {
    problem.design.for_row(row, |input, x| {
        if x != 0.0 {
            visit(input, x)
        }
    });
    visit(problem.design.width(), 1.0);
}

/// The problem's inputs must be independent.
pub(super) fn find(problem: &Problem) -> Separation {
    let cone = Cone::new(problem);
    let mut sum = vec![0.0; cone.size()];
    cone.constraints().for_each(|constraint| cone.add(constraint, &mut sum));
    let zero = ZERO * dot(&sum, &sum).sqrt().max(1.0);
    let (mut projection, mut suspects) = (Projection::new(sum), Vec::<Vec<f64>>::new());
    for _ in 0..MOST_CONSTRAINTS_PER_PARAMETER * cone.size() {
        let direction = projection.point();
        let length = dot(&direction, &direction).sqrt();
        if length <= zero {
            return Separation::Overlap;
        }
        let worst = |suspects: &[Vec<f64>]| {
            let margins = suspects.iter().map(|constraint| dot(constraint, &direction)).enumerate();
            margins.min_by(|a, b| a.1.total_cmp(&b.1)).filter(|&(_, margin)| margin < -SLACK * length)
        };
        // A pass over the rows is made only when the worst of the last pass have been dealt with.
        let found = worst(&suspects).or_else(|| {
            suspects = cone.violated(&direction, SLACK * length, cone.size().clamp(32, 512));
            worst(&suspects)
        });
        match found {
            Some((index, _)) => projection.enforce(suspects.swap_remove(index)),
            None => {
                let part = |weights: &[f64]| dot(weights, weights).sqrt() / length;
                return Separation::Found(direction.chunks_exact(problem.classes() - 1).map(part).collect());
            }
        }
    }
    Separation::Undecided
}

/// A few terms that are enough to separate the classes, in ascending order, given each input's part in a direction.
///
/// Where the classes have room between them, that direction leans on innocent columns too. So smaller models are tried:
/// of its strongest 1, 2, 4, … inputs until they are enough, and then without each of those in turn.
pub(super) fn culprits(problem: &Problem, parts: &[f64]) -> Vec<usize> {
    let are_enough = |inputs: &[usize]| {
        let mut inputs = inputs.to_vec();
        inputs.sort_unstable();
        matches!(find(&problem.select(&inputs)), Separation::Found(_))
    };
    let mut inputs: Vec<usize> = (0..problem.design.width()).filter(|&input| parts[input] > 1e3 * SLACK).collect();
    inputs.sort_by(|&a, &b| parts[b].total_cmp(&parts[a]));
    let most = inputs.len().min(MOST_TRIED / problem.outputs());
    let mut counts = (0..).map(|power| 1 << power).take_while(|&count| count < most);
    if let Some(count) = counts.find(|&count| are_enough(&inputs[..count])) {
        inputs.truncate(count);
    }
    if inputs.len() <= MOST_PRUNED.min(most) {
        for index in (0..inputs.len()).rev() {
            let without = [&inputs[..index], &inputs[index + 1..]].concat();
            if !without.is_empty() && are_enough(&without) {
                inputs = without;
            }
        }
    }
    problem.terms_of(inputs)
}
