//! The commands and their own flags.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};
use logitnet::{Candidate, Contrast};

use super::run::Run;
use super::settings::{Choice, Decision, Reading, Settings, assignment, contrast};

/// Logistic regression, softmax regression and networks of logistic units, for tables.
#[derive(Parser)]
// An option that a message suggests takes the place of one that was given before it.
#[command(
    version,
    args_override_self = true,
    max_term_width = 110,
    after_help = "Start with: logitnet compare DATA --target COL"
)]
pub struct Program {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Is one neuron enough? Cross-validate several models and recommend one
    Compare(Box<Compare>),
    /// Fit one model and describe it
    Fit(Box<Fit>),
    /// Write a saved model's predictions as CSV, one line for each row
    Predict(Box<Predict>),
    /// Measure a saved model on labelled rows
    Evaluate(Box<Evaluate>),
    /// Describe a saved model
    Show(Show),
    /// Write a saved model as a SQL query or an ONNX graph
    Export(Export),
}

/// What `fit` and `compare` both start from.
#[derive(Args)]
pub struct Job {
    /// A table (delimited text, .gz, .parquet or .xlsx), an svmlight file (.svm), or - for standard input
    pub data: PathBuf,
    /// The column to predict (an svmlight file needs none)
    #[arg(long, value_name = "COL")]
    pub target: Option<String>,
    /// Save the model here
    #[arg(long, value_name = "MODEL")]
    pub out: Option<PathBuf>,
    #[command(flatten)]
    pub results: Results,
}

#[derive(Args)]
pub struct Results {
    /// Write a page with plots
    #[arg(long, value_name = "PAGE.html")]
    pub report: Option<PathBuf>,
    /// Print JSON in place of text
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Compare {
    #[command(flatten)]
    pub job: Job,
    /// The models, such as logistic,terms,auto,16,64x64 [default: baseline,lda,logistic,terms,auto]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub models: Option<Vec<Candidate>>,
    /// Score on this file in place of folds
    #[arg(long, value_name = "FILE", conflicts_with = "folds")]
    pub test: Option<PathBuf>,
    /// Score each fold by a model of earlier rows only; the column holds numbers or ISO dates
    #[arg(long, value_name = "COL", conflicts_with_all = ["test", "group"])]
    pub time: Option<String>,
    /// Write the recommended model's held-out predictions as CSV
    #[arg(long, value_name = "FILE")]
    pub predictions: Option<PathBuf>,
    #[command(flatten)]
    pub settings: Settings,
    #[command(flatten)]
    pub reading: Reading,
    #[command(flatten)]
    pub run: Run,
}

#[derive(Args)]
pub struct Fit {
    #[command(flatten)]
    pub job: Job,
    #[command(flatten)]
    pub choice: Choice,
    #[command(flatten)]
    pub settings: Settings,
    #[command(flatten)]
    pub statistics: Statistics,
    #[command(flatten)]
    pub reading: Reading,
    #[command(flatten)]
    pub run: Run,
}

#[derive(Args)]
#[command(next_help_heading = "More statistics")]
pub struct Statistics {
    /// A likelihood-ratio test of each column with all its terms, and of each spline against a line
    #[arg(long)]
    pub column_tests: bool,
    /// Each column's average marginal effect on the probability
    #[arg(long)]
    pub marginal_effects: bool,
    /// The odds ratio and the risk difference of one value against another
    #[arg(long, value_name = "COL=A vs B", value_parser = contrast)]
    pub contrast: Vec<Contrast>,
    /// Fix another column in those contrasts
    #[arg(long, value_name = "COL=VALUE", value_parser = assignment, requires = "contrast")]
    pub at: Vec<(String, String)>,
    /// Write the coefficients and odds ratios as CSV
    #[arg(long, value_name = "FILE")]
    pub coefficients: Option<PathBuf>,
    /// Calibration bins and the Hosmer-Lemeshow test
    #[arg(long)]
    pub calibration: bool,
    /// Variance inflation factors
    #[arg(long)]
    pub vif: bool,
    /// The covariance matrix of the coefficients
    #[arg(long)]
    pub covariance: bool,
    /// Is the logit linear in these columns? Observed and fitted log-odds in bins
    #[arg(long, value_name = "COLS")]
    pub linearity: Vec<String>,
    /// Write each row's residuals, leverage and Cook's distance as CSV
    #[arg(long, value_name = "FILE")]
    pub residuals: Option<PathBuf>,
}

#[derive(Args)]
pub struct Predict {
    /// A file that `fit` or `compare` saved
    pub model: PathBuf,
    /// The rows to score, or - for standard input
    pub data: PathBuf,
    /// Copy these columns to the output
    #[arg(long, value_name = "COLS")]
    pub keep: Vec<String>,
    /// Write logits in place of probabilities
    #[arg(long)]
    pub logits: bool,
    /// Add an interval for each probability (the model needs standard errors)
    #[arg(long, conflicts_with = "logits")]
    pub intervals: bool,
    /// Add the N columns that moved each row's log-odds most, and by how much
    #[arg(long, value_name = "N")]
    pub reasons: Option<NonZeroUsize>,
    /// Add a column that says what is odd about a row, such as a number far out of range
    #[arg(long)]
    pub notes: bool,
    /// Write here in place of standard output
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    #[command(flatten)]
    pub decision: Decision,
    #[command(flatten)]
    pub reading: Reading,
    #[command(flatten)]
    pub run: Run,
}

#[derive(Args)]
pub struct Evaluate {
    /// A file that `fit` or `compare` saved
    pub model: PathBuf,
    /// Rows with their true classes, or - for standard input
    pub data: PathBuf,
    #[command(flatten)]
    pub results: Results,
    #[command(flatten)]
    pub decision: Decision,
    #[command(flatten)]
    pub reading: Reading,
    #[command(flatten)]
    pub run: Run,
}

#[derive(Args)]
pub struct Show {
    /// A file that `fit` or `compare` saved
    pub model: PathBuf,
    /// Print JSON in place of text
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Export {
    /// A file that `fit` or `compare` saved
    pub model: PathBuf,
    /// What will run the model
    #[arg(long, value_name = "FORMAT")]
    pub to: Destination,
    /// Copy these columns to the query's result
    #[arg(long, value_name = "COLS")]
    pub keep: Vec<String>,
    /// Write here in place of standard output
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    #[command(flatten)]
    pub decision: Decision,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Destination {
    /// One SELECT over a table named data, for SQLite, DuckDB and PostgreSQL
    Sql,
    /// A graph for onnxruntime
    Onnx,
}
