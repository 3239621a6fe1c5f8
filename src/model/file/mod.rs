//! Models as versioned JSON. Each version has types of its own, so that no change to the library's can alter a file.

mod stored;
mod v1;
mod v2;

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

use super::{AtomicFile, Model};
use crate::message::text::shortened;
use crate::message::{Error, ErrorKind, Result};

const FORMAT: &str = "logitnet";
const VERSION: u64 = 2;
/// A file with no `{` in this many bytes is not JSON.
const OPENING_BYTES: u64 = 1024;

#[derive(Serialize, Deserialize)]
struct Envelope<T> {
    format: String,
    version: u64,
    model: T,
}

/// A file's bytes, or only the first few if it is something else, such as a huge table given in the model's place.
fn read_if_json(path: &Path) -> io::Result<Vec<u8>> {
    let mut file = File::open(path)?;
    let mut bytes = Vec::new();
    Read::by_ref(&mut file).take(OPENING_BYTES).read_to_end(&mut bytes)?;
    if bytes.contains(&b'{') {
        file.read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}

/// # Saving and loading
impl Model {
    /// The model as JSON. Loading it gives a model that predicts the same bits.
    pub fn to_bytes(&self) -> Vec<u8> {
        let envelope = Envelope { format: FORMAT.to_owned(), version: VERSION, model: v2::Model::store(self) };
        let mut bytes = serde_json::to_vec(&envelope).expect("a model is plain data");
        bytes.push(b'\n');
        bytes
    }

    /// Writes the model to a file. If that fails, a file that was there is left as it was.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let mut file = AtomicFile::create(&path)?;
        file.write_all(&self.to_bytes()).map_err(|cause| file.error(cause))?;
        file.commit()
    }

    /// Reads a model from a file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let name = path.as_ref().display().to_string();
        Self::parse(&read_if_json(path.as_ref()).map_err(|cause| Error::io("read", &name, cause))?, &name)
    }

    /// Reads a model from the bytes of a file, such as those of `include_bytes!`.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::parse(bytes, "this")
    }

    fn parse(bytes: &[u8], name: &str) -> Result<Self> {
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        // A newer version may have no `model` at all.
        let Envelope::<Option<IgnoredAny>> { format, version, .. } = open(bytes, name)?;
        if format != FORMAT || version == 0 {
            return Err(damaged(name, "its format is another"));
        }
        let model = match version {
            1 => open::<v1::Model>(bytes, name)?.model.restore(),
            2 => open::<v2::Model>(bytes, name)?.model.restore(),
            _ => {
                let message = format!(
                    "{name} is in format version {version}, from a newer logitnet; this one reads up to version {VERSION}"
                );
                return Err(Error::new(ErrorKind::ModelFile, message, "upgrade logitnet"));
            }
        };
        model.ok_or_else(|| damaged(name, "its parts do not agree with each other"))
    }
}

fn open<T: DeserializeOwned>(bytes: &[u8], name: &str) -> Result<Envelope<T>> {
    serde_json::from_slice(bytes).map_err(|cause| damaged(name, &cause.to_string()).caused_by(cause))
}

fn damaged(name: &str, why: &str) -> Error {
    let message = format!("{name} is not a whole logitnet model file: {}", shortened(why, 200));
    Error::new(ErrorKind::ModelFile, message, "give a file that logitnet saved a model in, or fit the model again")
}
