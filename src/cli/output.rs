//! Standard output, standard error, and files that change only if the whole command succeeds.

use std::fmt::Display;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::path::{Path, PathBuf};

use logitnet::AtomicFile;

use super::drafts;
use super::failure::{Failure, Result};
use super::wording::acts_in_terminal;

/// A message on standard error. If that cannot be written, there is nowhere to say so.
pub fn say(kind: &str, message: impl Display) {
    let _ = writeln!(io::stderr(), "{kind}: {message}");
}

pub fn print(text: &str) -> Result<()> {
    print_bytes(text.as_bytes())
}

/// Prints what has no escapes for control characters, unless a terminal would act on some.
pub fn print_unescaped(bytes: &[u8]) -> Result<()> {
    let is_text = |text: &str| !text.contains(|c| c != '\n' && acts_in_terminal(c));
    if io::stdout().is_terminal() && !str::from_utf8(bytes).is_ok_and(is_text) {
        return Err(Failure::new("the output holds control characters", "write it to a file, with --out FILE"));
    }
    print_bytes(bytes)
}

fn print_bytes(bytes: &[u8]) -> Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(bytes).and_then(|()| stdout.flush()).map_err(|cause| match cause.kind() {
        ErrorKind::BrokenPipe => Failure::ClosedPipe,
        _ => Failure::new(format!("cannot write the output: {cause}"), "check where it goes, and that there is space"),
    })
}

pub fn write(file: &mut AtomicFile, bytes: &[u8]) -> Result<()> {
    file.write_all(bytes).map_err(|cause| {
        if cause.kind() == ErrorKind::BrokenPipe { Failure::ClosedPipe } else { file.error(cause).into() }
    })
}

/// Whether two paths lead to one file, or would once it existed. `-` is whatever standard input reads.
fn is_same(input: &Path, output: &Path) -> bool {
    let resolved = |path: &Path| {
        let path = std::path::absolute(if path == "-" { Path::new("/dev/stdin") } else { path }).ok()?;
        path.canonicalize().ok().or_else(|| Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?)))
    };
    (output.is_file() || !output.exists()) && resolved(output).is_some_and(|output| Some(output) == resolved(input))
}

/// Whether a path leads to the file or pipe behind a stream. A terminal or `/dev/null` can be shared, and never counts.
#[cfg(unix)]
fn leads_to(path: &Path, stream: impl std::os::fd::AsFd) -> bool {
    use std::os::unix::fs::{FileTypeExt, MetadataExt};

    let stream = stream.as_fd().try_clone_to_owned().and_then(|stream| std::fs::File::from(stream).metadata());
    let (Ok(file), Ok(stream)) = (path.metadata(), stream) else { return false };
    (file.dev(), file.ino()) == (stream.dev(), stream.ino()) && !file.file_type().is_char_device()
}

#[cfg(not(unix))]
fn leads_to(_: &Path, _: impl Write) -> bool {
    false
}

fn shared_with(stream: &str, output: &Path) -> Failure {
    Failure::new(
        format!("{output:?} is also this command's {stream}, and the two would be mixed"),
        &format!("choose another path, or send {stream} elsewhere"),
    )
}

/// Refuses an output that cannot be written, or that is standard error or one of `taken`. Returns where it leads.
fn check_path(output: &Path, taken: &[PathBuf]) -> Result<PathBuf> {
    if output == "-" {
        return Err(Failure::new(
            "an output file cannot be named -",
            "give a path; results go to standard output anyway",
        ));
    }
    if leads_to(output, io::stderr()) {
        return Err(shared_with("standard error", output));
    }
    // Opening a pipe only to close it would end its reader's input.
    let can_be_tried = output.is_file() || output.is_dir() || !output.exists();
    let destination = if can_be_tried { drafts::create(output)?.path().to_owned() } else { output.to_owned() };
    if taken.iter().any(|other| is_same(other, &destination)) {
        return Err(Failure::new(
            format!("{output:?} is also an input or another output of this command, and would be overwritten"),
            "choose another path",
        ));
    }
    Ok(destination)
}

/// Before any work: refuses an output that cannot be written, or that the command reads or writes in another way.
pub fn check_paths(inputs: &[&Path], outputs: &[&Option<PathBuf>]) -> Result<()> {
    let mut taken: Vec<PathBuf> = inputs.iter().map(PathBuf::from).collect();
    for output in outputs.iter().copied().flatten() {
        if leads_to(output, io::stdout()) {
            return Err(shared_with("standard output", output));
        }
        taken.push(check_path(output, &taken)?);
    }
    Ok(())
}

/// Like [`check_paths`], for an output that takes the place of standard output. `None` if it is standard output.
pub fn check_redirection<'a>(inputs: &[&Path], output: Option<&'a Path>) -> Result<Option<&'a Path>> {
    let Some(output) = output else { return Ok(None) };
    check_path(output, &inputs.iter().map(PathBuf::from).collect::<Vec<_>>())?;
    Ok(if leads_to(output, io::stdout()) { None } else { Some(output) })
}

/// Writes every file as a draft, prints the result, and only then puts the drafts in place.
pub fn finish(result: String, files: Vec<(&Path, Vec<u8>)>) -> Result<()> {
    let mut written = Vec::new();
    for (path, bytes) in files {
        let mut draft = drafts::create(path)?;
        write(&mut draft, &bytes)?;
        draft.sync()?;
        written.push(draft);
    }
    match print(&(result + "\n")) {
        Ok(()) | Err(Failure::ClosedPipe) => drafts::commit(written),
        failed => failed,
    }
}
