//! The natural cubic splines of R's `ns`, as cubic pieces.

use crate::domain::Distribution;

/// Coefficients of `1, t, t², t³`.
type Cubic = [f64; 4];

/// A cubic B-spline rests on this many gaps between knots. A knot that is repeated so often lets the curve jump.
const ORDER: usize = 4;

/// Curves that are cubic between knots, and straight beyond the outer two.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Spline {
    /// In ascending order, with the two boundaries. Inner ones may repeat.
    pub knots: Vec<f64>,
    /// `pieces[term][knots that are at or below x]`, in `t = (x - origin) / (last knot - first knot)`. The origin is
    /// the last of those knots, or else the first of all.
    pub pieces: Vec<Vec<Cubic>>,
}

impl Spline {
    /// Up to `df` terms, with knots at the quantiles. Those on a boundary are dropped.
    pub fn at_quantiles(distribution: &Distribution, df: usize) -> Self {
        let [low, high] = distribution.extent();
        let mut knots = vec![low];
        for knot in (1..df).map(|index| distribution.quantile(index as f64 / df as f64)) {
            if low < knot && knot < high && !knots.ends_with(&[knot; ORDER]) {
                knots.push(knot);
            }
        }
        knots.push(high);
        Self::new(knots)
    }

    /// The straight line that this spline contains.
    pub fn line(&self) -> Self {
        Self::new(vec![self.knots[0], self.knots[self.knots.len() - 1]])
    }

    fn new(knots: Vec<f64>) -> Self {
        let gaps = knots.len() - 1;
        let range = knots[gaps] - knots[0];
        if range == 0.0 {
            return Self { knots, pieces: vec![vec![[0.0; 4]; 3]] };
        }
        // The first B-spline is left to the intercept.
        let by_gap: Vec<Vec<Cubic>> = (0..gaps).map(|gap| b_splines(&knots, gap).split_off(1)).collect();
        let t = (knots[gaps] - knots[gaps - 1]) / range;
        let at_start = by_gap[0].clone();
        let at_end: Vec<Cubic> = by_gap[gaps - 1]
            .iter()
            .map(|&[a, b, c, d]| [a + t * (b + t * (c + t * d)), b + t * (2.0 * c + 3.0 * t * d), c + 3.0 * t * d, d])
            .collect();
        let curvatures = [&at_start, &at_end].map(|cubics| cubics.iter().map(|cubic| cubic[2]).collect());
        let term = |weights: Vec<f64>| {
            let combined = |cubics: &Vec<Cubic>| -> Cubic {
                std::array::from_fn(|power| cubics.iter().zip(&weights).map(|(cubic, w)| w * cubic[power]).sum())
            };
            let [below, above] = [&at_start, &at_end].map(combined).map(|[value, slope, ..]| [value, slope, 0.0, 0.0]);
            [below].into_iter().chain(by_gap.iter().map(combined)).chain([above]).collect()
        };
        Self { pieces: null_space(curvatures).map(term).collect(), knots }
    }

    #[inline]
    pub fn value(&self, term: usize, x: f64) -> f64 {
        let piece = self.knots.partition_point(|&knot| knot <= x);
        let range = self.knots[self.knots.len() - 1] - self.knots[0];
        let t = if range > 0.0 { (x - self.knots[piece.saturating_sub(1)]) / range } else { 0.0 };
        let [a, b, c, d] = self.pieces[term][piece];
        a + t * (b + t * (c + t * d))
    }

    pub fn has_jump(&self) -> bool {
        self.knots.windows(ORDER).any(|run| run[0] == run[ORDER - 1])
    }

    pub fn is_consistent(&self) -> bool {
        self.knots.len() >= 2
            && self.knots.is_sorted()
            && self.pieces.iter().all(|pieces| pieces.len() == self.knots.len() + 1)
            && self.pieces.iter().flatten().flatten().chain(&self.knots).all(|number| number.is_finite())
    }
}

/// Every B-spline on one gap between knots, by the Cox-de Boor recursion on polynomials.
fn b_splines(knots: &[f64], gap: usize) -> Vec<Cubic> {
    let last = knots.len() - 1;
    // With each boundary repeated, and measured as `t` is.
    let knot =
        |index: usize| (knots[index.saturating_sub(ORDER - 1).min(last)] - knots[gap]) / (knots[last] - knots[0]);
    // `cubic × (t - zero) / (one - zero)`
    let ramp = |cubic: Cubic, zero: f64, one: f64| -> Cubic {
        let raised = [0.0, cubic[0], cubic[1], cubic[2]];
        std::array::from_fn(
            |power| if one == zero { 0.0 } else { (raised[power] - zero * cubic[power]) / (one - zero) },
        )
    };
    let mut splines = vec![[0.0; 4]; last + 2 * (ORDER - 1)];
    splines[gap + ORDER - 1][0] = 1.0;
    for degree in 1..ORDER {
        let next = |(index, pair): (usize, &[Cubic])| {
            let rising = ramp(pair[0], knot(index), knot(index + degree));
            let falling = ramp(pair[1], knot(index + degree + 1), knot(index + 1));
            std::array::from_fn(|power| rising[power] + falling[power])
        };
        splines = splines.windows(2).enumerate().map(next).collect();
    }
    splines
}

/// An orthonormal basis of what is orthogonal to both constraints, by Householder reflections, with R's signs.
fn null_space([first, mut second]: [Vec<f64>; 2]) -> impl Iterator<Item = Vec<f64>> {
    let normal = |mut column: Vec<f64>, pivot: usize| {
        let length = |column: &[f64]| column.iter().copied().fold(0.0, f64::hypot);
        column[..pivot].fill(0.0);
        column[pivot] += length(&column).copysign(column[pivot]);
        let length = length(&column);
        column.into_iter().map(|entry| entry / length).collect::<Vec<f64>>()
    };
    let reflect = |vector: &mut [f64], normal: &[f64]| {
        let along: f64 = vector.iter().zip(normal).map(|(a, b)| a * b).sum();
        vector.iter_mut().zip(normal).for_each(|(entry, normal)| *entry -= 2.0 * along * normal);
    };
    let first = normal(first, 0);
    reflect(&mut second, &first);
    let second = normal(second, 1);
    (2..first.len()).map(move |index| {
        let mut vector = vec![0.0; first.len()];
        vector[index] = 1.0;
        reflect(&mut vector, &second);
        reflect(&mut vector, &first);
        vector
    })
}
