//! Standard output, standard error, and files that change only if the whole command succeeds.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use logitnet::AtomicFile;

use super::failure::{Failure, Result};

/// A message on standard error. If that cannot be written, there is nowhere to say so.
pub fn say(kind: &str, message: impl Display) {
    let _ = writeln!(io::stderr(), "{kind}: {message}");
}

pub fn print(text: &str) -> Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()).map_err(|cause| match cause.kind() {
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

/// Before any work: refuses an output that is also an input or another output, or that cannot be written.
pub fn check_paths(inputs: &[&Path], outputs: &[&Option<PathBuf>]) -> Result<()> {
    let mut taken = inputs.to_vec();
    for output in outputs.iter().copied().flatten() {
        if output == "-" {
            return Err(Failure::new(
                "an output file cannot be named -",
                "give a path; results go to standard output anyway",
            ));
        }
        if taken.iter().any(|other| is_same(other, output)) {
            return Err(Failure::new(
                format!("{output:?} is also an input or another output of this command, and would be overwritten"),
                "choose another path",
            ));
        }
        // Opening a pipe only to close it would end its reader's input.
        if output.is_file() || output.is_dir() || !output.exists() {
            AtomicFile::create(output)?;
        }
        taken.push(output);
    }
    Ok(())
}

/// Writes every file as a draft, prints the result, and only then puts the drafts in place.
pub fn finish(result: String, files: Vec<(&Path, Vec<u8>)>) -> Result<()> {
    let mut drafts = Vec::new();
    for (path, bytes) in files {
        let mut draft = AtomicFile::create(path)?;
        write(&mut draft, &bytes)?;
        draft.sync()?;
        drafts.push(draft);
    }
    match print(&(result + "\n")) {
        Ok(()) | Err(Failure::ClosedPipe) => Ok(drafts.into_iter().try_for_each(AtomicFile::commit)?),
        failed => failed,
    }
}
