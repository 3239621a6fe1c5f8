//! The library's settings as the flags that set them, ready to be pasted into a shell.

use logitnet::{Format, Setting};

pub fn flag(setting: &Setting) -> String {
    let flag = match setting {
        Setting::Ignore(Some(column)) => return format!("--ignore {}", quoted(&name(column))),
        Setting::Categorical(Some(column)) => return format!("--categorical {}", quoted(&name(column))),
        // What comes before the first `=` is a column, and none stands for every column.
        Setting::Na(marker) if marker.contains('=') => return format!("--na {}", quoted(&format!("={marker}"))),
        Setting::NaIn(column, marker) => return format!("--na {}", quoted(&format!("{}={marker}", name(column)))),
        Setting::Na(marker) => return format!("--na {}", quoted(marker)),
        Setting::Encoding(name) => return format!("--encoding {name}"),
        Setting::Features => "--features",
        Setting::Ignore(None) => "--ignore",
        Setting::Categorical(None) => "--categorical",
        Setting::Reference => "--reference",
        Setting::Positive => "--positive",
        Setting::Weights => "--weights",
        Setting::SamplingWeights => "--sampling-weights",
        Setting::Trials => "--trials",
        Setting::Offset => "--offset",
        Setting::Group => "--group",
        Setting::Time => "--time",
        Setting::Folds => "--folds",
        Setting::Models => "--models",
        Setting::MissingDrop => "--missing drop",
        Setting::MissingImpute => "--missing impute",
        Setting::NoDefaultNa => "--no-default-na",
        Setting::CaseFold => "--case fold",
        Setting::CaseKeep => "--case keep",
        Setting::Format(Format::Csv) => "--format csv",
        Setting::Format(Format::Svmlight) => "--format svmlight",
        Setting::Format(Format::Gz) => "--format gz",
        Setting::Format(Format::Parquet) => "--format parquet",
        Setting::Format(Format::Xlsx) => "--format xlsx",
        Setting::Sheet => "--sheet",
        Setting::NoQuotes => "--no-quotes",
        Setting::Delimiter => "--delimiter",
        Setting::DecimalPoint => "--decimal .",
        Setting::DecimalComma => "--decimal ,",
        Setting::NoHeader => "--no-header",
        Setting::Columns => "--columns",
        Setting::ModelNetwork => "--model network",
        Setting::ModelLda => "--model lda",
        Setting::Hidden => "--hidden",
        Setting::Activation => "--activation",
        Setting::Link => "--link",
        Setting::LinkLogit => "--link logit",
        Setting::Penalty => "--penalty",
        Setting::PenaltyNone => "--penalty none",
        Setting::PenaltyFirth => "--penalty firth",
        Setting::PenaltyL2 => "--penalty l2",
        Setting::C => "--c",
        Setting::CAuto => "--c auto",
        Setting::L1Ratio => "--l1-ratio",
        Setting::NoStandardize => "--no-standardize",
        Setting::ClassWeight => "--class-weight",
        Setting::Threshold => "--threshold",
        Setting::Costs => "--costs",
        Setting::Level => "--level",
        Setting::Robust => "--robust",
        Setting::Cluster => "--cluster",
        Setting::IntervalWald => "--interval wald",
        Setting::IntervalProfile => "--interval profile",
        Setting::Contrast => "--contrast",
        Setting::At => "--at",
        Setting::Epochs => "--epochs",
        Setting::BatchSize => "--batch-size",
        Setting::LearningRate => "--learning-rate",
        Setting::Validation => "--validation",
        other => return other.to_string(),
    };
    flag.to_owned()
}

/// A column's name as an option takes it: in backticks if it could be read as a list, an assignment or a flag.
pub fn name(column: &str) -> String {
    if column.contains([',', '=', '`']) || column.starts_with('-') {
        format!("`{}`", column.replace('`', "``"))
    } else {
        column.to_owned()
    }
}

pub fn acts_in_terminal(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Text as one word of a shell.
pub fn quoted(text: &str) -> String {
    // A message shows these as escapes, so the shell must be given their bytes.
    if text.contains(acts_in_terminal) {
        format!("$'{}'", text.as_bytes().escape_ascii())
    } else if text.contains('\'') && !text.contains(['"', '$', '`', '\\', '!']) {
        format!("\"{text}\"")
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}
