//! The settings of a fit.

use burn::tensor::Device;

use crate::domain::{Activation, Decision, Link, Penalty};
use crate::message::{Listener, Progress};
use crate::model::Method;
use crate::nn::device;
use crate::table::{Case, Missing};
use crate::terms::{Columns, Term};
use crate::train::Trainer;

/// How a coefficient's interval is found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Interval {
    /// The estimate, give or take so many standard errors.
    #[default]
    Wald,
    /// The values that a likelihood-ratio test would not reject. Better with few rows, and slower.
    Profile,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Hidden {
    #[default]
    None,
    Widths(Vec<usize>),
    Auto,
}

impl Hidden {
    pub fn depth(&self) -> usize {
        match self {
            Self::None => 0,
            Self::Widths(widths) => widths.len(),
            Self::Auto => 2,
        }
    }
}

/// What the model is, and what its cost is. Not all of these have a meaning together.
#[derive(Clone, Debug, Default)]
pub(crate) struct ModelSettings {
    pub method: Method,
    pub hidden: Hidden,
    pub activations: Vec<Activation>,
    pub link: Link,
    pub penalty: Option<Penalty>,
    pub no_standardize: bool,
    pub trainer: Trainer,
    pub folds: Option<usize>,
}

/// What was asked of the standard errors and intervals.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct InferenceSettings {
    pub level: Option<f64>,
    pub robust: bool,
    pub interval: Option<Interval>,
}

/// Where a fit runs, and who hears of it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Runtime {
    pub seed: u64,
    /// `None` for Flex, where the fused kernel runs.
    pub device: Option<Device>,
    pub listener: Listener,
}

/// What to fit, and how. Its methods have the names of the command line's options.
///
/// The default is logistic or softmax regression on every other column, with an L2 penalty of C = 1 on standardised
/// inputs. Settings that have no meaning together are refused when you fit.
///
/// ```
/// use logitnet::{Classifier, Penalty, Table};
///
/// let table = Table::read("examples/data/penguins.csv")?;
/// let model = Classifier::new().features(["species", "body_mass_g"]).penalty(Penalty::None).fit(&table, "sex")?;
/// println!("{}", model.summary());
/// # Ok::<(), logitnet::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Classifier {
    pub(crate) columns: Columns,
    pub(super) sampling_weights: Option<String>,
    pub(crate) balanced: bool,
    pub(crate) model: ModelSettings,
    pub(super) inference: InferenceSettings,
    pub(super) decision: Option<Decision>,
    pub(crate) runtime: Runtime,
}

fn strings<T: Into<String>>(items: impl IntoIterator<Item = T>) -> Vec<String> {
    items.into_iter().map(Into::into).collect()
}

/// # Columns
impl Classifier {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// The features, in order, as text or as [`Term`]s: columns, `.` for all of them, `a:b`, `a*b`, `a^2`, `log(a)`,
    /// `log1p(a)`, `spline(a,df)` and `steps(a,k)`.
    ///
    /// Within those, a name that holds a comma, an operator or a bracket goes in backticks.
    pub fn features<T: Into<Term>>(mut self, features: impl IntoIterator<Item = T>) -> Self {
        self.columns.features = Some(features.into_iter().map(Into::into).collect());
        self
    }

    /// Columns that are not features.
    pub fn ignore<T: Into<String>>(mut self, columns: impl IntoIterator<Item = T>) -> Self {
        self.columns.ignore = strings(columns);
        self
    }

    /// Columns that are categories, even if they hold numbers. The target may be one.
    pub fn categorical<T: Into<String>>(mut self, columns: impl IntoIterator<Item = T>) -> Self {
        self.columns.categorical = strings(columns);
        self
    }

    /// The level that a column's other levels are measured against. The default is its first.
    pub fn reference(mut self, column: &str, level: &str) -> Self {
        self.columns.references.push((column.to_owned(), level.to_owned()));
        self
    }

    /// The positive class, which is moved last. The default is the last in order.
    pub fn positive(mut self, class: &str) -> Self {
        self.columns.positive = Some(class.to_owned());
        self
    }

    /// A column that says how many times each row counts.
    pub fn weights(mut self, column: &str) -> Self {
        self.columns.roles.weights = Some(column.to_owned());
        self
    }

    /// A column of survey weights. Their scale changes nothing, and standard errors are sandwiches.
    pub fn sampling_weights(self, column: &str) -> Self {
        Self { sampling_weights: Some(column.to_owned()), ..self }
    }

    /// A column of numbers of trials. The target is then the number of successes.
    pub fn trials(mut self, column: &str) -> Self {
        self.columns.roles.trials = Some(column.to_owned());
        self
    }

    /// A column that is added to the score, with a coefficient of 1.
    pub fn offset(mut self, column: &str) -> Self {
        self.columns.offset = Some(column.to_owned());
        self
    }

    /// What to do with missing cells. By default their rows are left out, unless that is over half of them.
    pub fn missing(mut self, missing: Missing) -> Self {
        self.columns.missing = Some(missing);
        self
    }

    /// One more marker of a missing cell, in every column.
    pub fn na(mut self, marker: &str) -> Self {
        self.columns.rules.na.push((None, marker.to_owned()));
        self
    }

    /// One more marker of a missing cell, in one column.
    pub fn na_in(mut self, column: &str, marker: &str) -> Self {
        self.columns.rules.na.push((Some(column.to_owned()), marker.to_owned()));
        self
    }

    /// `NA`, `?`, `#N/A` and the other usual markers are ordinary text.
    pub fn no_default_na(mut self) -> Self {
        self.columns.rules.no_default_na = true;
        self
    }

    /// What to do with levels that differ only by letter case. By default they are an error.
    pub fn case(mut self, case: Case) -> Self {
        self.columns.rules.case = Some(case);
        self
    }
}

/// # Model and cost
impl Classifier {
    /// How the weights are found.
    pub fn method(mut self, method: Method) -> Self {
        self.model.method = method;
        self
    }

    /// The width of each hidden layer.
    pub fn hidden(mut self, widths: impl IntoIterator<Item = usize>) -> Self {
        let widths: Vec<usize> = widths.into_iter().collect();
        self.model.hidden = if widths.is_empty() { Hidden::None } else { Hidden::Widths(widths) };
        self
    }

    /// The best network that we know how to train for the table: [`Steps`](crate::Steps) on its numeric columns, and
    /// behind them several members of two hidden layers. Their sizes are chosen from the table, and they need no penalty.
    pub fn hidden_auto(mut self) -> Self {
        self.model.hidden = Hidden::Auto;
        self
    }

    /// The activation of all hidden layers, or of each. The default is sigmoid, and SiLU for [`hidden_auto`](Self::hidden_auto).
    pub fn activation(mut self, activations: impl IntoIterator<Item = Activation>) -> Self {
        self.model.activations = activations.into_iter().collect();
        self
    }

    /// For one neuron, the curve from its score to a probability.
    pub fn link(mut self, link: Link) -> Self {
        self.model.link = link;
        self
    }

    /// What is added to the cost.
    pub fn penalty(mut self, penalty: Penalty) -> Self {
        self.model.penalty = Some(penalty);
        self
    }

    /// Penalises the coefficients in the table's own units.
    pub fn no_standardize(mut self) -> Self {
        self.model.no_standardize = true;
        self
    }

    /// Weights the classes to count equally. Probabilities then assume equal class shares.
    pub fn balanced(self) -> Self {
        Self { balanced: true, ..self }
    }

    /// The probability above which the positive class is predicted. The default is 0.5.
    pub fn threshold(self, threshold: f64) -> Self {
        Self { decision: Some(Decision::Threshold(threshold)), ..self }
    }

    /// Sets the threshold that minimises the expected cost of mistakes: FP / (FP + FN).
    pub fn costs(self, false_positive: f64, false_negative: f64) -> Self {
        Self { decision: Some(Decision::Costs([false_positive, false_negative])), ..self }
    }
}

/// # Inference
impl Classifier {
    /// The level of intervals. The default is 0.95.
    pub fn level(mut self, level: f64) -> Self {
        self.inference.level = Some(level);
        self
    }

    /// HC0 sandwich standard errors.
    pub fn robust(mut self) -> Self {
        self.inference.robust = true;
        self
    }

    /// Standard errors that allow the rows of each cluster in this column to be related.
    pub fn cluster(mut self, column: &str) -> Self {
        self.columns.roles.cluster = Some(column.to_owned());
        self
    }

    /// How the coefficients' intervals are found.
    pub fn interval(mut self, interval: Interval) -> Self {
        self.inference.interval = Some(interval);
        self
    }
}

/// # Training and running
impl Classifier {
    /// Passes over the training rows. The default depends on their number.
    pub fn epochs(mut self, epochs: usize) -> Self {
        self.model.trainer.epochs = Some(epochs);
        self
    }

    /// Rows in each step. The default depends on their number.
    pub fn batch_size(mut self, rows: usize) -> Self {
        self.model.trainer.batch_size = Some(rows);
        self
    }

    /// The peak of Adam's learning rate. The default depends on the layers' widths.
    pub fn learning_rate(mut self, rate: f64) -> Self {
        self.model.trainer.learning_rate = Some(rate);
        self
    }

    /// The share of rows held back to choose the best epoch. With 0, every row is trained on for every epoch.
    pub fn validation(mut self, share: f64) -> Self {
        self.model.trainer.validation = Some(share);
        self
    }

    /// The number of folds, for [`Strength::Auto`](crate::Strength::Auto) and a [`Comparison`](crate::Comparison). The default is 5.
    pub fn folds(mut self, folds: usize) -> Self {
        self.model.folds = Some(folds);
        self
    }

    /// A column whose equal values mark rows that must stay in one fold.
    pub fn group(mut self, column: &str) -> Self {
        self.columns.roles.group = Some(column.to_owned());
        self
    }

    /// The seed of folds, splits and starting weights. The default is 0.
    pub fn seed(mut self, seed: u64) -> Self {
        self.runtime.seed = seed;
        self
    }

    /// The Burn device for training and for an exact fit's passes, in `f32`. The default is Flex.
    ///
    /// An exact fit always takes its last steps in `f64` on the CPU, so its answer is the same on every device.
    pub fn device(mut self, device: Device) -> Self {
        self.runtime.device = device::unless_flex(device);
        self
    }

    /// Calls `callback` as long work goes on.
    pub fn on_progress(mut self, callback: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        self.runtime.listener = Listener::new(callback);
        self
    }
}
