//! Files that are replaced whole or not at all.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::message::{Error, Result};

/// A file that takes the place of its path only on [`commit`](Self::commit). Dropping it changes nothing there.
#[derive(Debug)]
pub struct AtomicFile {
    file: File,
    /// `None` for a device or a pipe, which is written directly.
    draft: Option<TempPath>,
    path: PathBuf,
}

impl AtomicFile {
    /// Starts a draft beside `path`. This fails if the file could not be written there.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        Self::open(path.as_ref()).map_err(|cause| Error::io("write", path.as_ref().display(), cause))
    }

    fn open(path: &Path) -> io::Result<Self> {
        // These lead to a file when the shell has opened one, perhaps to append to it.
        let is_stream = ["/dev/stdout", "/dev/stderr", "/dev/fd"].iter().any(|stream| path.starts_with(stream));
        // Opening what is there tests the right to replace it, and refuses a folder.
        let permissions = match File::options().append(true).open(path) {
            Ok(file) if is_stream || !file.metadata()?.is_file() => {
                return Ok(Self { file, draft: None, path: path.into() });
            }
            Ok(file) => Some(file.metadata()?.permissions()),
            Err(cause)
                if cause.kind() == io::ErrorKind::NotFound
                    && path.file_name().is_some()
                    && !path.to_string_lossy().ends_with('/') =>
            {
                None
            }
            Err(cause) => return Err(cause),
        };
        // A link keeps pointing to the file.
        let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let folder = fs::canonicalize(path.parent().unwrap_or(&path))?;
        let (file, draft) =
            tempfile::Builder::new().prefix(".logitnet-").make_in(folder, |path| File::create_new(path))?.into_parts();
        permissions.map_or(Ok(()), |permissions| file.set_permissions(permissions))?;
        Ok(Self { file, draft: Some(draft), path })
    }

    /// Waits until the draft is on the disk, where a full disk shows at the latest.
    pub fn sync(&self) -> Result<()> {
        self.draft.iter().try_for_each(|_| self.file.sync_all()).map_err(|cause| self.error(cause))
    }

    /// Puts the draft in the place of the path.
    pub fn commit(mut self) -> Result<()> {
        self.sync()?;
        self.draft.take().map_or(Ok(()), |draft| draft.persist(&self.path)).map_err(|cause| self.error(cause.error))
    }

    /// A failure to write to this file, as an error that names it.
    pub fn error(&self, cause: io::Error) -> Error {
        Error::io("write", self.path.display(), cause)
    }
}

impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
