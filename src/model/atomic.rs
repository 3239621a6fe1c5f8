//! Files that are replaced whole or not at all.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::message::{Error, Result};

/// Linux follows no longer a chain of links.
const MAX_LINKS: usize = 40;

/// A file that takes the place of its path only on [`commit`](Self::commit). Dropping it changes nothing there.
///
/// A link stays a link, and the file that it leads to is written. A replaced file keeps its permissions, and its owner
/// and group where the process may set them.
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
        // Opening what is there tests the right to replace it, and refuses a folder.
        let old = match File::options().append(true).open(path) {
            Ok(file) if !file.metadata()?.is_file() => return Ok(Self { file, draft: None, path: path.into() }),
            Ok(file) => Some(file),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => None,
            Err(cause) => return Err(cause),
        };
        let (folder, path) = follow_links(path)?;
        let old = match old {
            // The shell has opened this file, perhaps to append to it.
            Some(file) if lists_descriptors(&folder) => return Ok(Self { file, draft: None, path }),
            Some(file) => Some(file.metadata()?),
            None => None,
        };
        let create = |path: &Path| old.as_ref().map_or_else(|| File::create_new(path), |_| create_private(path));
        let (file, draft) = tempfile::Builder::new().prefix(".logitnet-").make_in(folder, create)?.into_parts();
        if let Some(old) = old {
            copy_ownership(&old, &file)?;
        }
        Ok(Self { file, draft: Some(draft), path })
    }

    /// The file that will be written, at the end of any links.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Where the draft is, so that a program can remove it when interrupted. A device or a pipe has none.
    pub fn draft_path(&self) -> Option<&Path> {
        self.draft.as_deref()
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

/// The folder and the path at the end of a chain of links. The file need not exist.
fn follow_links(path: &Path) -> io::Result<(PathBuf, PathBuf)> {
    let mut path = path.to_owned();
    for _ in 0..=MAX_LINKS {
        let names_a_folder = ["/", "/."].iter().any(|end| path.to_string_lossy().ends_with(end));
        let absolute = std::path::absolute(&path)?;
        let (Some(folder), Some(name), false) = (absolute.parent(), absolute.file_name(), names_a_folder) else {
            return Err(io::ErrorKind::IsADirectory.into());
        };
        let folder = fs::canonicalize(folder)?;
        path = folder.join(name);
        if !path.is_symlink() || lists_descriptors(&folder) {
            return Ok((folder, path));
        }
        path = folder.join(fs::read_link(&path)?);
    }
    Err(io::Error::other("too many levels of symbolic links"))
}

/// Whether a canonical folder is the one of this process's open files, which `/dev/stdout` leads to.
fn lists_descriptors(folder: &Path) -> bool {
    fs::canonicalize("/dev/fd").is_ok_and(|descriptors| descriptors == folder)
}

/// A new file that nobody else can open before it has its permissions.
fn create_private(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create_new(true).open(path)
}

fn copy_ownership(old: &Metadata, draft: &File) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Any member may set the group, but only root the owner, so each is tried alone.
        let _ = fchown(draft, None, Some(old.gid()));
        let _ = fchown(draft, Some(old.uid()), None);
    }
    draft.set_permissions(old.permissions())
}

impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
