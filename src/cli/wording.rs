//! The library's settings as the flags that set them, ready to be pasted into a shell.

use logitnet::Setting;

pub fn flag(setting: &Setting) -> String {
    let flag = match setting {
        Setting::Ignore(Some(column)) => return format!("--ignore {}", quoted(column)),
        Setting::Categorical(Some(column)) => return format!("--categorical {}", quoted(column)),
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
        Setting::Folds => "--folds",
        Setting::Models => "--models",
        Setting::MissingDrop => "--missing drop",
        Setting::MissingImpute => "--missing impute",
        Setting::NoDefaultNa => "--no-default-na",
        Setting::CaseFold => "--case fold",
        Setting::CaseKeep => "--case keep",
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
        Setting::Epochs => "--epochs",
        Setting::BatchSize => "--batch-size",
        Setting::LearningRate => "--learning-rate",
        Setting::Validation => "--validation",
        other => return other.to_string(),
    };
    flag.to_owned()
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
