//! The flags that become a `Classifier` and a `Reader`.

use std::path::Path;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use logitnet::{
    Activation, Case, Classifier, Contrast, Decimal, Format, Interval, Link, Method, Missing, Model, Penalty, Reader,
    Strength, Table,
};

use super::failure::{Failure, Result};

/// A parser for one of the library's enums, which knows nothing of clap.
fn one_of<T: Copy + Send + Sync + 'static>(choices: &'static [(&'static str, T)]) -> impl TypedValueParser<Value = T> {
    let find =
        move |name: String| choices.iter().find(|choice| choice.0 == name).map(|choice| choice.1).ok_or("not a choice");
    PossibleValuesParser::new(choices.iter().map(|choice| choice.0)).try_map(find)
}

fn strength(text: &str) -> std::result::Result<Strength, &'static str> {
    if text == "auto" {
        Ok(Strength::Auto)
    } else {
        text.parse().map(Strength::C).map_err(|_| "give a number, or auto")
    }
}

/// Widths, or `None` for `auto`.
type Hidden = Option<Vec<usize>>;

fn hidden(text: &str) -> std::result::Result<Hidden, &'static str> {
    let width = |width: &str| width.parse().map_err(|_| "give widths such as 16,8, or auto");
    (text != "auto").then(|| text.split(',').map(width).collect()).transpose()
}

fn costs(text: &str) -> std::result::Result<(f64, f64), &'static str> {
    text.split_once(',')
        .and_then(|(a, b)| a.trim().parse().ok().zip(b.trim().parse().ok()))
        .ok_or("give two numbers, as in 1,4")
}

/// Splits `COL=VALUE` at the first `=` after any backticks round the column.
pub fn assignment(text: &str) -> std::result::Result<(String, String), &'static str> {
    if let Some((name, value)) = text.strip_prefix('`').and_then(|rest| rest.split_once("`=")) {
        return Ok((name.replace("``", "`"), value.to_owned()));
    }
    text.split_once('=').map(|(column, level)| (column.to_owned(), level.to_owned())).ok_or("write it as COL=VALUE")
}

pub fn contrast(text: &str) -> std::result::Result<Contrast, &'static str> {
    const FORM: &str = "write it as 'COL=A vs B'";
    let (column, values) = assignment(text).map_err(|_| FORM)?;
    let (value, against) = values.split_once(" vs ").ok_or(FORM)?;
    Ok(Contrast::new(&column, value, against))
}

/// The items of every list that an option was given. A list that is the name of one of `table`'s columns is one item.
pub fn items(lists: &[String], table: &Table) -> Vec<String> {
    lists.iter().flat_map(|list| table.names_in(list)).collect()
}

fn delimiter(text: &str) -> std::result::Result<char, &'static str> {
    if matches!(text, "\\t" | "tab") { Ok('\t') } else { text.parse().map_err(|_| "give one character, or tab") }
}

/// Applies a setting if its flag was given.
pub fn given<S, T>(settings: S, value: Option<T>, apply: impl FnOnce(S, T) -> S) -> S {
    match value {
        Some(value) => apply(settings, value),
        None => settings,
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum PenaltyName {
    L2,
    L1,
    ElasticNet,
    None,
    Firth,
}

/// What `fit` is told and `compare` decides for itself.
#[derive(Args)]
pub struct Choice {
    /// How the weights are found [default: network]
    #[arg(long, help_heading = "Model", value_parser = one_of(&[("network", Method::Network), ("lda", Method::Lda)]))]
    model: Option<Method>,
    /// The width of each hidden layer, such as 16,8; auto is the best network for the table
    #[arg(long, help_heading = "Model", value_name = "WIDTHS|auto", value_parser = hidden)]
    hidden: Vec<Hidden>,
    /// The level of intervals [default: 0.95]
    #[arg(long, help_heading = "Inference")]
    level: Option<f64>,
    /// HC0 sandwich standard errors
    #[arg(long, help_heading = "Inference")]
    robust: bool,
    /// Standard errors that allow for the clusters in this column
    #[arg(long, help_heading = "Inference", value_name = "COL")]
    cluster: Option<String>,
    /// How intervals are found [default: wald]
    #[arg(long, help_heading = "Inference", value_parser = one_of(&[("wald", Interval::Wald), ("profile", Interval::Profile)]))]
    interval: Option<Interval>,
}

impl Choice {
    pub fn apply(&self, classifier: Classifier) -> Classifier {
        let widths: Option<Vec<Vec<usize>>> = self.hidden.iter().cloned().collect();
        let classifier = match widths {
            Some(widths) => classifier.hidden(widths.concat()),
            None => classifier.hidden_auto(),
        };
        let classifier = given(classifier, self.model, Classifier::method);
        let classifier = given(classifier, self.level, Classifier::level);
        let classifier = if self.robust { classifier.robust() } else { classifier };
        let classifier = given(classifier, self.cluster.as_deref(), Classifier::cluster);
        given(classifier, self.interval, Classifier::interval)
    }
}

#[derive(Args)]
pub struct Decision {
    /// Predict the positive class above this probability [default: a saved model's own, or 0.5]
    #[arg(long, help_heading = "Decision", value_name = "T", allow_negative_numbers = true)]
    threshold: Option<f64>,
    /// Set the threshold from the costs of a false positive and a false negative
    #[arg(long, help_heading = "Decision", value_name = "FP,FN", value_parser = costs, conflicts_with = "threshold")]
    pub costs: Option<(f64, f64)>,
}

impl Decision {
    pub fn apply(&self, model: Model) -> logitnet::Result<Model> {
        match (self.threshold, self.costs) {
            (Some(threshold), _) => model.with_threshold(threshold),
            (_, Some((false_positive, false_negative))) => model.with_costs(false_positive, false_negative),
            (None, None) => Ok(model),
        }
    }
}

#[derive(Args)]
pub struct Settings {
    /// The features, such as .,a:b,a*b,a^2,log(a),log1p(a),spline(a,4),steps(a,8); in any list, a name with a comma goes in `backticks` [default: every other column]
    #[arg(long, help_heading = "Columns", value_name = "LIST")]
    features: Option<Vec<String>>,
    /// Columns to leave out
    #[arg(long, help_heading = "Columns", value_name = "COLS")]
    ignore: Vec<String>,
    /// Columns that are categories, even if they hold numbers
    #[arg(long, help_heading = "Columns", value_name = "COLS")]
    categorical: Vec<String>,
    /// The level that a column's others are measured against [default: its first]
    #[arg(long, help_heading = "Columns", value_name = "COL=LEVEL", value_parser = assignment)]
    reference: Vec<(String, String)>,
    /// How many times each row counts
    #[arg(long, help_heading = "Columns", value_name = "COL")]
    weights: Option<String>,
    /// Survey weights, whose scale changes nothing
    #[arg(long, help_heading = "Columns", value_name = "COL")]
    sampling_weights: Option<String>,
    /// Numbers of trials; the target is then the number of successes
    #[arg(long, help_heading = "Columns", value_name = "COL")]
    trials: Option<String>,
    /// A column that is added to the score as it is
    #[arg(long, help_heading = "Columns", value_name = "COL")]
    offset: Option<String>,
    /// The positive class [default: the last in order]
    #[arg(long, help_heading = "Columns", value_name = "LABEL", allow_hyphen_values = true)]
    positive: Option<String>,

    /// The hidden layers' activation, or one for each [default: sigmoid; silu for auto]
    #[arg(long, help_heading = "Model", value_delimiter = ',', value_parser = one_of(&[("sigmoid", Activation::Sigmoid), ("tanh", Activation::Tanh), ("relu", Activation::Relu), ("silu", Activation::Silu), ("identity", Activation::Identity)]))]
    activation: Vec<Activation>,
    /// One neuron's curve [default: logit]
    #[arg(long, help_heading = "Model", value_parser = one_of(&[("logit", Link::Logit), ("probit", Link::Probit), ("cloglog", Link::Cloglog)]))]
    link: Option<Link>,

    /// What is added to the cost; none gives R's fit and standard errors [default: l2]
    #[arg(long, help_heading = "Cost")]
    penalty: Option<PenaltyName>,
    /// A larger C is a weaker penalty; auto cross-validates it [default: 1 without hidden layers]
    #[arg(long, help_heading = "Cost", value_name = "NUMBER|auto", value_parser = strength, allow_negative_numbers = true)]
    c: Option<Strength>,
    /// The elastic net's share of L1 [default: 0.5]
    #[arg(long, help_heading = "Cost", value_name = "R", allow_negative_numbers = true)]
    l1_ratio: Option<f64>,
    /// Penalise coefficients in the file's own units
    #[arg(long, help_heading = "Cost")]
    no_standardize: bool,
    /// Make the classes count equally
    #[arg(long, help_heading = "Cost", value_parser = one_of(&[("balanced", ())]))]
    class_weight: Option<()>,
    /// The number of folds, in compare and for --c auto [default: 5]
    #[arg(long, help_heading = "Cross-validation", value_name = "N")]
    folds: Option<usize>,
    /// Keep rows with the same value of this column in one fold or validation split
    #[arg(long, help_heading = "Cross-validation", value_name = "COL")]
    group: Option<String>,

    #[command(flatten)]
    decision: Decision,

    /// Passes over the rows [default: by their number]
    #[arg(long, help_heading = "Training", value_name = "N")]
    epochs: Option<usize>,
    /// Rows in each step [default: by their number]
    #[arg(long, help_heading = "Training", value_name = "N")]
    batch_size: Option<usize>,
    /// The peak of Adam's learning rate [default: by the layers' widths]
    #[arg(long, help_heading = "Training", value_name = "X", allow_negative_numbers = true)]
    learning_rate: Option<f64>,
    /// The share of rows held back to choose the best epoch; 0 trains on all
    #[arg(long, help_heading = "Training", value_name = "FRACTION", allow_negative_numbers = true)]
    validation: Option<f64>,

    /// What to do with rows that have a missing cell; keep imputes and adds indicators [default: drop, up to half; keep in compare]
    #[arg(long, help_heading = "Reading", value_parser = one_of(&[("drop", Missing::Drop), ("impute", Missing::Impute), ("keep", Missing::Keep)]))]
    missing: Option<Missing>,
    /// One more marker of a missing cell, in every column or in one
    #[arg(long, help_heading = "Reading", value_name = "[COL=]VALUE", allow_hyphen_values = true)]
    na: Vec<String>,
    /// Only an empty cell is missing, not NA, ?, #N/A and the like
    #[arg(long, help_heading = "Reading")]
    no_default_na: bool,
    /// Whether levels that differ only by letter case are one (fold) or not (keep)
    #[arg(long, help_heading = "Reading", value_parser = one_of(&[("fold", Case::Fold), ("keep", Case::Keep)]))]
    case: Option<Case>,
}

impl Settings {
    pub fn classifier(&self) -> Result<Classifier> {
        let mut it = Classifier::new().activation(self.activation.clone());
        it = self.reference.iter().fold(it, |it, (column, level)| it.reference(column, level));
        it = given(it, self.weights.as_deref(), Classifier::weights);
        it = given(it, self.sampling_weights.as_deref(), Classifier::sampling_weights);
        it = given(it, self.trials.as_deref(), Classifier::trials);
        it = given(it, self.offset.as_deref(), Classifier::offset);
        it = given(it, self.positive.as_deref(), Classifier::positive);
        it = given(it, self.link, Classifier::link);
        it = given(it, self.penalty()?, Classifier::penalty);
        it = if self.no_standardize { it.no_standardize() } else { it };
        it = given(it, self.class_weight, |it, ()| it.balanced());
        it = given(it, self.folds, Classifier::folds);
        it = given(it, self.group.as_deref(), Classifier::group);
        it = given(it, self.decision.threshold, Classifier::threshold);
        it = given(it, self.decision.costs, |it, (false_positive, false_negative)| {
            it.costs(false_positive, false_negative)
        });
        it = given(it, self.epochs, Classifier::epochs);
        it = given(it, self.batch_size, Classifier::batch_size);
        it = given(it, self.learning_rate, Classifier::learning_rate);
        it = given(it, self.validation, Classifier::validation);
        it = given(it, self.missing, Classifier::missing);
        it = if self.no_default_na { it.no_default_na() } else { it };
        it = given(it, self.case, Classifier::case);
        Ok(self.na.iter().fold(it, |it, marker| match assignment(marker) {
            Ok((column, marker)) if column.is_empty() => it.na(&marker),
            Ok((column, marker)) => it.na_in(&column, &marker),
            Err(_) => it.na(marker),
        }))
    }

    /// A reader of the columns that the fit uses. If a list turns out not to name columns, it reads them all.
    pub fn reader(&self, classifier: &Classifier, target: &str) -> Reader {
        self.with_columns(classifier.clone(), &Table::new()).reader(target)
    }

    /// Adds the lists of columns, which can be split only once the table's names are known.
    pub fn with_columns(&self, classifier: Classifier, table: &Table) -> Classifier {
        let classifier = classifier.ignore(items(&self.ignore, table)).categorical(items(&self.categorical, table));
        given(classifier, self.features.as_ref().map(|lists| items(lists, table)), Classifier::features)
    }

    fn penalty(&self) -> Result<Option<Penalty>> {
        let c = self.c.unwrap_or(Strength::Default);
        if self.l1_ratio.is_some() && self.penalty != Some(PenaltyName::ElasticNet) {
            return Err(Failure::new("--l1-ratio is for the elastic net", "pass --penalty elastic-net"));
        }
        Ok(match self.penalty {
            Some(PenaltyName::None | PenaltyName::Firth) if self.c.is_some() => {
                return Err(Failure::new(
                    "--c is the strength of an L1 or L2 penalty",
                    "leave out --c, or pass --penalty l2",
                ));
            }
            None => self.c.map(Penalty::l2),
            Some(PenaltyName::L2) => Some(Penalty::l2(c)),
            Some(PenaltyName::L1) => Some(Penalty::l1(c)),
            Some(PenaltyName::ElasticNet) => Some(Penalty::elastic_net(c, self.l1_ratio.unwrap_or(0.5))),
            Some(PenaltyName::None) => Some(Penalty::None),
            Some(PenaltyName::Firth) => Some(Penalty::Firth),
        })
    }
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Reading")]
pub struct Reading {
    /// The format of standard input, or of a file whose name does not show it [default: by the name]
    #[arg(long, value_name = "NAME", value_parser = one_of(&[("csv", Format::Csv), ("gz", Format::Gz), ("svmlight", Format::Svmlight), ("parquet", Format::Parquet), ("xlsx", Format::Xlsx)]))]
    format: Option<Format>,
    /// The sheet of a workbook [default: the first]
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    sheet: Option<String>,
    /// A quote is a character like any other
    #[arg(long)]
    no_quotes: bool,
    /// The character between cells [default: found from the file]
    #[arg(long, value_name = "CHAR", value_parser = delimiter)]
    delimiter: Option<char>,
    /// The decimal mark [default: found from the file]
    #[arg(long, value_name = "CHAR", value_parser = one_of(&[(".", Decimal::Point), (",", Decimal::Comma)]))]
    decimal: Option<Decimal>,
    /// The encoding of a file without a byte-order mark, such as windows-1252 [default: UTF-8]
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// The first row is data; the columns are V1, V2, ...
    #[arg(long)]
    no_header: bool,
    /// The first row is data, and these are the columns' names
    #[arg(long, value_name = "LIST")]
    columns: Option<Vec<String>>,
}

impl Reading {
    /// The options for a file that is read beside another. In different formats, each takes those that its own has.
    pub fn beside(&self, path: &Path, other: Option<&Path>) -> Self {
        let reader = self.apply(Reader::new());
        let format = reader.format_of(path);
        let mut own = self.clone();
        if other.is_some_and(|other| reader.format_of(other) != format) {
            own.sheet.take_if(|_| format != Format::Xlsx);
            if matches!(format, Format::Parquet | Format::Xlsx) {
                (own.delimiter, own.encoding, own.no_quotes) = (None, None, false);
            }
            if format == Format::Parquet {
                (own.no_header, own.columns) = (false, None);
            }
        }
        own
    }

    pub fn apply(&self, reader: Reader) -> Reader {
        let reader = given(reader, self.format, Reader::format);
        let reader = given(reader, self.sheet.as_deref(), Reader::sheet);
        let reader = if self.no_quotes { reader.no_quotes() } else { reader };
        let reader = given(reader, self.delimiter, Reader::delimiter);
        let reader = given(reader, self.decimal, Reader::decimal);
        let reader = given(reader, self.encoding.as_deref(), Reader::encoding);
        let reader = if self.no_header { reader.no_header() } else { reader };
        given(reader, self.columns.as_ref().map(|lists| items(lists, &Table::new())), Reader::columns)
    }
}
