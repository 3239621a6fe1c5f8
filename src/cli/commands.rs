//! What each command does, in order.

use std::io::IsTerminal;
use std::path::Path;
use std::time::Instant;

use clap::ArgMatches;
use logitnet::{
    Batches, Classifier, Comparison, Details, ErrorKind, Format, Model, PathPoint, PredictionCsv, Reader, Reworded,
    Table, json_text, residuals_csv,
};

use super::failure::{Failure, Result};
use super::flags::{Command, Compare, Destination, Evaluate, Export, Fit, Job, Predict, Show, Statistics};
use super::output::{check_paths, check_redirection, finish, print, print_unescaped, say, write};
use super::progress::Bar;
use super::settings::{Reading, given, items};
use super::wording::flag;
use super::{drafts, fit_command};

const STDIN: &str = "standard input";

pub fn execute(command: Command, arguments: &ArgMatches) -> Result<()> {
    match command {
        Command::Compare(flags) => compare(&flags, arguments),
        Command::Fit(flags) => fit(&flags),
        Command::Predict(flags) => predict(&flags),
        Command::Evaluate(flags) => evaluate(&flags),
        Command::Show(flags) => show(&flags),
        Command::Export(flags) => export(&flags),
    }
}

fn read(reader: &Reader, path: &Path) -> Result<Table> {
    let bar = Bar::new();
    let reader = reader.clone().on_progress(bar.callback());
    Ok(if path == "-" { reader.read_from(std::io::stdin(), STDIN) } else { reader.read(path) }?)
}

fn batches(reader: &Reader, path: &Path) -> logitnet::Result<Batches<'static>> {
    if path == "-" { reader.batches_from(std::io::stdin(), STDIN) } else { reader.batches(path) }
}

fn target<'a>(job: &'a Job, reading: &Reading) -> Result<&'a str> {
    let reader = &reading.apply(Reader::new());
    match (&job.target, reader.format_of(&job.data) == Format::Svmlight) {
        (Some(target), false) => Ok(target),
        (None, true) => Ok(Table::LABEL),
        (Some(_), true) => Err(Failure::new(
            "an svmlight file's target is the first thing on each line",
            "leave out --target, or for delimited text pass --format csv",
        )),
        (None, false) => {
            // No target would help with a file of another format, so that is said first.
            let would_wait = job.data == Path::new("-") && std::io::stdin().is_terminal();
            if !would_wait
                && let Err(error) = batches(reader, &job.data)
                && error.kind() == ErrorKind::Format
            {
                return Err(error.into());
            }
            let message = "name the column to predict with --target <COL>\n";
            clap::Error::raw(clap::error::ErrorKind::MissingRequiredArgument, message).exit()
        }
    }
}

fn fit(Fit { job, choice, settings, statistics, reading, run }: &Fit) -> Result<()> {
    let target = target(job, reading)?;
    let bar = Bar::new();
    let classifier = choice.apply(settings.classifier()?).seed(run.seed).device(run.start()?);
    classifier.check()?;
    check_paths(&[&job.data], &[&job.out, &job.results.report, &statistics.residuals, &statistics.coefficients])?;

    let start = Instant::now();
    let table = read(&reading.apply(settings.reader(&classifier, target)), &job.data)?;
    let classifier = settings.with_columns(classifier, &table);
    let read_at = Instant::now();
    let classifier = classifier.on_progress(bar.callback());
    let model = classifier.fit(&table, target)?;
    let seconds = [("read", read_at - start), ("fit", read_at.elapsed())];
    bar.clear();
    model.fit().notices.iter().for_each(|notice| say("note", notice.reworded(flag)));

    let mut files = Vec::new();
    let mut details = details(&model, &table, statistics, &mut files)?;
    if let Some(path) = &statistics.coefficients {
        files.push((path, model.coefficients_csv()?.into_bytes()));
    }
    files.extend(job.out.as_deref().map(|path| (path, model.to_bytes())));
    let outputs = model.reworded(flag);
    if let Some(path) = &job.results.report {
        files.push((path, outputs.report(&table, &details, &penalty_path(&classifier, &model, &table))?.into_bytes()));
    }
    let result = if job.results.json {
        add_default_contrasts(&model, &table, &mut details)?;
        let mut json = outputs.to_json(&details);
        json["seconds"] = seconds.into_iter().map(|(step, time)| (step, time.as_secs_f64())).collect();
        json_text(&json)
    } else {
        format!("{}\n\n{details}", outputs.summary()).trim_end().to_owned()
    };
    // The process is about to end, and freeing a wide table takes a while.
    std::mem::forget((table, model));
    finish(result, files)
}

/// A path costs many fits, so it is drawn only where it is the point: when C was tuned, or L1 chooses the columns.
fn penalty_path(classifier: &Classifier, model: &Model, table: &Table) -> Vec<PathPoint> {
    let fit = model.fit();
    let selects = fit.penalty.l1_ratio().is_some_and(|ratio| ratio > 0.0);
    if !model.hidden().is_empty() || !(selects || fit.tuning.is_some()) {
        return Vec::new();
    }
    let grid = fit.tuning.as_ref().map_or(&[][..], |tuning| &tuning.c);
    classifier.path(table, model.target(), grid).unwrap_or_else(|error| {
        say("note", format!("the report has no penalty path: {}", error.reworded(flag).message()));
        Vec::new()
    })
}

/// The statistics that were asked for. Residuals go to `files`.
fn details<'a>(
    model: &Model,
    table: &Table,
    wanted: &'a Statistics,
    files: &mut Vec<(&'a Path, Vec<u8>)>,
) -> Result<Details> {
    let mut details = Details::default();
    details.variance_inflation = wanted.vif.then(|| model.variance_inflation()).transpose()?;
    if wanted.covariance {
        let terms = model.terms();
        let classes: &Vec<_> = &model.classes().iter().filter(|&class| class != model.reference_class()).collect();
        let names = classes.iter().flat_map(|class| {
            terms.iter().map(move |term| if classes.len() == 1 { term.clone() } else { format!("{class}: {term}") })
        });
        details.covariance = Some((names.collect(), model.covariance()?));
    }
    if wanted.column_tests
        || wanted.marginal_effects
        || !wanted.contrast.is_empty()
        || wanted.calibration
        || !wanted.linearity.is_empty()
        || wanted.residuals.is_some()
    {
        let analysis = model.analyse(table)?;
        details.column_tests = wanted.column_tests.then(|| analysis.column_tests()).transpose()?;
        details.marginal_effects = wanted.marginal_effects.then(|| analysis.marginal_effects()).transpose()?;
        for contrast in wanted.contrast.iter().cloned() {
            let contrast = wanted.at.iter().fold(contrast, |contrast, (column, value)| contrast.at(column, value));
            details.contrasts.extend(analysis.contrast(&contrast)?);
        }
        details.hosmer_lemeshow = wanted.calibration.then(|| analysis.hosmer_lemeshow()).transpose()?;
        for column in items(&wanted.linearity, table) {
            let bins = analysis.linearity(&column)?;
            details.linearity.push((column, bins));
        }
        if let Some(path) = &wanted.residuals {
            files.push((path, residuals_csv(&analysis.residuals()?).into_bytes()));
        }
    }
    Ok(details)
}

/// The summary's contrasts, with the risk differences that only the rows can give.
fn add_default_contrasts(model: &Model, table: &Table, details: &mut Details) -> Result<()> {
    let contrasts = model.default_contrasts();
    if !contrasts.is_empty() {
        let analysis = model.analyse(table)?;
        // One that overflows was not asked for, and must not cost the user the fit.
        details.contrasts.extend(contrasts.iter().filter_map(|contrast| analysis.contrast(contrast).ok()).flatten());
    }
    Ok(())
}

fn compare(flags: &Compare, arguments: &ArgMatches) -> Result<()> {
    let Compare { job, models, test, time, predictions, settings, reading, run } = flags;
    let target = target(job, reading)?;
    let bar = Bar::new();
    let classifier = settings.classifier()?.seed(run.seed).device(run.start()?);
    let inputs: Vec<&Path> = [job.data.as_path()].into_iter().chain(test.as_deref()).collect();
    check_paths(&inputs, &[&job.out, &job.results.report, predictions])?;

    // The times are read as groups would be, whatever the features.
    let reader = settings.reader(&given(classifier.clone(), time.as_deref(), Classifier::group), target);
    let read = |path, other| read(&reading.beside(path, other).apply(reader.clone()), path);
    let table = read(&job.data, test.as_deref())?;
    let test = test.as_ref().map(|path| read(path, Some(&job.data))).transpose()?;
    let classifier = settings.with_columns(classifier, &table);
    let comparison = Comparison::new(classifier.on_progress(bar.callback()));
    let comparison = given(comparison, models.clone(), Comparison::models);
    let comparison = given(comparison, time.as_deref(), Comparison::time);
    let verdict = given(comparison, test, Comparison::test).run(&table, target)?;

    let command = verdict.formula.as_ref().map(|formula| fit_command::arguments(arguments, &verdict, formula));
    let outputs = given(verdict.reworded(flag), command.as_deref().map(fit_command::line), Reworded::with_command);
    let mut files = match (job.out.as_deref(), job.results.report.as_deref()) {
        (Some(out), Some(report)) => {
            let (model, page) = outputs.refit_and_report()?;
            vec![(out, model.to_bytes()), (report, page.into_bytes())]
        }
        (Some(out), None) => vec![(out, verdict.refit(&verdict.recommended().candidate)?.to_bytes())],
        (None, Some(report)) => vec![(report, outputs.report().into_bytes())],
        (None, None) => Vec::new(),
    };
    if let Some(path) = predictions {
        files.push((path, verdict.predictions(&verdict.recommended().candidate)?.to_csv().into_bytes()));
    }
    bar.clear();
    verdict.notices.iter().for_each(|notice| say("note", notice.reworded(flag)));
    verdict.caveats.iter().for_each(|caveat| say("note", caveat));
    let mut json = outputs.to_json();
    json["command"] = command.into();
    finish(if job.results.json { json_text(&json) } else { outputs.to_string() }, files)
}

fn predict(flags: &Predict) -> Result<()> {
    flags.run.start_on_cpu()?;
    let out = check_redirection(&[&flags.model, &flags.data], flags.out.as_deref())?;
    let model = flags.decision.apply(Model::load(&flags.model)?)?;
    if flags.decision.costs.is_some() {
        model.costs_in_words().iter().for_each(|costs| say("note", costs));
    }
    let bar = Bar::new();
    // Until the header is read, each list may be one name or several.
    let maybe_kept = items(&flags.keep, &Table::new()).into_iter().chain(flags.keep.iter().cloned());
    let mut reader = flags.reading.apply(model.reader()).verbatim(maybe_kept);
    // A bar would be torn apart by rows on the same terminal.
    if flags.out.is_some() || !std::io::stdout().is_terminal() {
        reader = reader.on_progress(bar.callback());
    }
    let mut batches = batches(&reader, &flags.data)?;
    let first = batches.next().transpose()?.unwrap_or_default();
    let keep = items(&flags.keep, &first);
    let csv = PredictionCsv::new(&model).logits(flags.logits).intervals(flags.intervals).keep(keep);
    let mut csv = csv.reasons(flags.reasons.map_or(0, usize::from)).notes(flags.notes);
    let mut file = out.map(drafts::create).transpose()?;
    for table in [Ok(first)].into_iter().chain(batches) {
        let lines = csv.lines(&table?)?;
        file.as_mut().map_or_else(|| print(&lines), |file| write(file, lines.as_bytes()))?;
    }
    bar.clear();
    csv.caveats().iter().for_each(|caveat| say("note", caveat));
    drafts::commit(file)
}

fn evaluate(Evaluate { model, data, results, decision, reading, run }: &Evaluate) -> Result<()> {
    run.start_on_cpu()?;
    check_paths(&[model, data], &[&results.report])?;
    let model = decision.apply(Model::load(model)?)?;
    let evaluation = model.evaluate(&read(&reading.apply(model.reader()), data)?)?;
    evaluation.caveats.iter().for_each(|caveat| say("note", caveat));
    let files = Vec::from_iter(results.report.as_deref().map(|path| (path, evaluation.report().into_bytes())));
    finish(if results.json { json_text(&evaluation.to_json()) } else { evaluation.to_string() }, files)
}

fn show(Show { model, json }: &Show) -> Result<()> {
    let model = Model::load(model)?;
    model.fit().notices.iter().for_each(|notice| say("note", notice.reworded(flag)));
    let outputs = model.reworded(flag);
    let result = if *json { json_text(&outputs.to_json(&Details::default())) } else { outputs.summary().to_string() };
    finish(result, Vec::new())
}

fn export(Export { model, to, keep, out, decision }: &Export) -> Result<()> {
    let out = check_redirection(&[model], out.as_deref())?;
    let model = decision.apply(Model::load(model)?)?;
    let keep = items(keep, &Table::new());
    let bytes = match to {
        Destination::Sql => model.to_sql(&keep.iter().map(String::as_str).collect::<Vec<_>>())?.into_bytes(),
        Destination::Onnx if keep.is_empty() => model.to_onnx()?,
        Destination::Onnx => return Err(Failure::new("a graph gives only probabilities", "leave out --keep")),
    };
    let Some(path) = out else { return print_unescaped(&bytes) };
    let mut file = drafts::create(path)?;
    write(&mut file, &bytes)?;
    drafts::commit([file])
}
