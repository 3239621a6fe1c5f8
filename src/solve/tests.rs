//! The solver's parts against their definitions, on random problems.

use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::certificate::{TOLERANCE, backward_error};
use super::objective::Extra;
use super::separation::Separation;
use super::{Objective, Problem, Solver, exact, hessian, separation};
use crate::domain::{Labels, Link, Strengths, Targets};
use crate::kernel::{Column, Design, add_scaled, softmax_rows};

const ROWS: usize = 80;

fn problem(columns: Vec<Vec<f64>>, labels: Vec<u32>, classes: usize) -> Problem {
    let design =
        Design::dense(labels.len(), columns.into_iter().map(|values| Column::new(Arc::new(values.into()))).collect());
    let targets = Targets::unweighted(Labels::Classes(Arc::new(labels)));
    Problem::new(design, targets, classes, Link::Logit)
}

fn uniform(random: &mut Xoshiro256PlusPlus, count: usize) -> Vec<f64> {
    (0..count).map(|_| random.random_range(-1.0..1.0)).collect()
}

/// Three columns, of which the first tells the classes apart a little and has one value that is `wild` times too large.
fn random_problem(random: &mut Xoshiro256PlusPlus, classes: usize, wild: f64) -> Problem {
    let labels: Vec<u32> = (0..ROWS).map(|row| (row % classes) as u32).collect();
    let mut columns: Vec<Vec<f64>> = (0..3).map(|_| uniform(random, ROWS)).collect();
    columns[0].iter_mut().zip(&labels).for_each(|(x, &label)| *x += 0.3 * f64::from(label));
    columns[0][random.random_range(0..ROWS)] *= wild;
    problem(columns, labels, classes)
}

proptest! {
    #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() })]

    #[test]
    fn gradient_matches_finite_differences(seed: u64, classes in 2..5_usize, firth: bool) {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let problem = random_problem(&mut random, classes, 1.0);
        let objective = Objective { firth: firth && classes == 2, ..Objective::new(&problem, Strengths::new(&[1.0; 3], 0.1, 0.0)) };
        let parameters = uniform(&mut random, problem.shape.parameters());
        for (index, gradient) in objective.evaluate(parameters.clone(), Extra::None)?.gradient.into_iter().enumerate() {
            let moved = |by: f64| {
                let mut moved = parameters.clone();
                moved[index] += by;
                objective.evaluate(moved, Extra::None).unwrap().value
            };
            prop_assert!((gradient - (moved(1e-5) - moved(-1e-5)) / 2e-5).abs() < 1e-8);
        }
    }

    #[test]
    fn information_turns_a_small_change_of_gradient_back_into_its_step(seed: u64, classes in 2..5_usize) {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let problem = random_problem(&mut random, classes, 1.0);
        let (parameters, step) = (uniform(&mut random, problem.shape.parameters()), uniform(&mut random, problem.shape.parameters()));
        let mut moved = parameters.clone();
        add_scaled(&mut moved, 1e-7, &step);
        let mut solved = problem.cost(&moved)?.1;
        add_scaled(&mut solved, -1.0, &problem.cost(&parameters)?.1);
        hessian::observed_information(&problem, &parameters).unwrap().solve(&mut solved);
        // A softmax shows only the differences between its classes.
        let contrast = |values: &[f64], index: usize| values[index] - if classes > 2 { values[index / classes * classes] } else { 0.0 };
        for index in 0..step.len() {
            prop_assert!((1e7 * contrast(&solved, index) - contrast(&step, index)).abs() < 1e-4);
        }
    }

    #[test]
    fn magnitudes_are_the_sums_of_the_rows_absolute_gradients(seed: u64, classes in 3..9_usize) {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let problem = random_problem(&mut random, classes, 1.0);
        let parameters = uniform(&mut random, problem.shape.parameters());
        let mut probabilities = problem.scores(&parameters);
        softmax_rows(&mut probabilities, classes);
        for (index, found) in Objective::unpenalised(&problem).evaluate(parameters, Extra::Magnitudes)?.magnitudes.into_iter().enumerate() {
            let x = |row: usize| problem.design.columns.get(index / classes).map_or(1.0, |column| column.scaled(row));
            let residual = |row: usize| probabilities[row * classes + index % classes] - f64::from(row % classes == index % classes);
            let expected: f64 = (0..ROWS).map(|row| (x(row) * residual(row)).abs() / ROWS as f64).sum();
            prop_assert!((found - expected).abs() < 1e-13);
        }
    }

    /// Every point on the solver's way, and points around its end, are offered: those that pass must be as good as any.
    #[test]
    fn a_certified_point_cannot_be_improved(
        seed: u64, classes in 2..5_usize, wild_power in 0..10, strength_power in -12..0, l1_ratio in prop::sample::select(&[0.0, 0.5, 1.0]),
    ) {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let problem = random_problem(&mut random, classes, 10_f64.powi(wild_power));
        let objective = Objective::new(&problem, Strengths::new(&[1.0; 3], 10_f64.powi(strength_power), l1_ratio));
        let optimum = exact::minimise(&Solver::default(), &objective, None)?.parameters;
        let mut offered = vec![optimum.clone()];
        for steps in [0, 1, 2, 4, 8, 16, 32] {
            let solver = Solver { most_steps: Some(steps), ..Solver::default() };
            offered.push(solver.descend(&objective, problem.null_parameters(&problem.priors()).into())?.0.parameters);
            let noise = uniform(&mut random, optimum.len());
            offered.push(optimum.iter().zip(noise).map(|(weight, noise)| weight * (1.0 + noise / 2_f64.powi(steps as i32))).collect());
        }
        let points: Vec<_> = offered.into_iter().map(|parameters| objective.evaluate(parameters, Extra::Magnitudes).unwrap()).collect();
        let lowest = points.iter().map(|point| point.value).fold(f64::INFINITY, f64::min);
        prop_assert!(backward_error(&objective, &points[0]) <= TOLERANCE);
        for point in points.iter().filter(|point| backward_error(&objective, point) <= TOLERANCE) {
            prop_assert!(point.value <= lowest * (1.0 + 1e-9));
        }
    }

    /// On a line, two classes are separated exactly when their ranges share at most one point.
    #[test]
    fn separation_on_a_line_is_found_whatever_the_tails(powers in prop::collection::vec((-4..9, any::<bool>()), 4..10)) {
        let (x, y): (Vec<f64>, Vec<u32>) = powers.iter().map(|&(power, label)| (10_f64.powi(power), u32::from(label))).unzip();
        let range = |class: u32| {
            let own = x.iter().zip(&y).filter(|(_, label)| **label == class);
            own.fold((f64::INFINITY, 0.0), |(low, high), (&x, _)| (x.min(low), x.max(high)))
        };
        prop_assume!(y.contains(&0) && y.contains(&1) && x.iter().any(|&other| other != x[0]));
        let is_separated = range(0).1 <= range(1).0 || range(1).1 <= range(0).0;
        match separation::find(&problem(vec![x.clone()], y.clone(), 2)) {
            Separation::Found(_) => prop_assert!(is_separated),
            Separation::Overlap => prop_assert!(!is_separated),
            Separation::Undecided => prop_assert!(false, "undecided"),
        }
    }
}

#[test]
fn a_wild_row_hides_the_way_from_newtons_decrement_but_not_from_the_certificate() {
    // Three in four rows at ±1 have the class of their sign, so the best slope is ln 3. The last row agrees, from afar.
    let x = vec![1.0, 1.0, 1.0, 1.0, -1.0, -1.0, -1.0, -1.0, 1e18];
    let problem = problem(vec![x], vec![1, 1, 1, 0, 0, 0, 0, 1, 1], 2);
    let objective = Objective::unpenalised(&problem);
    let trapped = objective.evaluate(vec![38e-18, 0.0], Extra::Magnitudes).unwrap();
    let mut step = trapped.gradient.clone();
    hessian::observed_information(&problem, &trapped.parameters).unwrap().solve(&mut step);
    assert!(crate::kernel::dot(&step, &trapped.gradient) < 1e-16);
    assert!(backward_error(&objective, &trapped) > 0.5);

    let solution = Solver::default().minimise(&objective, trapped.parameters.into()).unwrap();
    assert!((solution.parameters[0] - 3_f64.ln()).abs() < 1e-6, "{:?}", solution.parameters);
}
