//! Models as versioned JSON.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::fitted::Parts;
use super::{AtomicFile, Model};
use crate::message::text::shortened;
use crate::message::{Error, ErrorKind, Result};

const FORMAT: &str = "logitnet";
const VERSION: u64 = 2;
/// The default markers of a missing cell when version 1 was written.
const VERSION_1_MARKERS: [&str; 5] = ["NA", "N/A", "NaN", "null", "?"];

#[derive(Serialize, Deserialize)]
struct Envelope<T> {
    format: String,
    version: u64,
    model: T,
}

/// A file's bytes, or only the first few if it is something else, such as a huge table given in the model's place.
fn read_if_json(path: &Path) -> io::Result<Vec<u8>> {
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    Read::by_ref(&mut file).take(1024).read_to_end(&mut bytes)?;
    if bytes.contains(&b'{') {
        file.read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}

/// Names the markers that the model took for granted, so that it gains none of the later ones.
fn upgrade_version_1(parts: &mut Parts) {
    parts.fit.converged = parts.hidden.is_empty().then_some(true);
    let rules = &mut parts.encoding.rules;
    if !rules.no_default_na {
        rules.no_default_na = true;
        rules.na.extend(VERSION_1_MARKERS.map(|marker| (None, marker.to_owned())));
    }
}

/// # Saving and loading
impl Model {
    /// The model as JSON. Loading it gives a model that predicts the same bits.
    pub fn to_bytes(&self) -> Vec<u8> {
        let envelope = Envelope { format: FORMAT.to_owned(), version: VERSION, model: &self.parts };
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
        let refuse = |what: String, help: &str| Error::new(ErrorKind::ModelFile, format!("{name} {what}"), help);
        let damaged = |why: &str| {
            refuse(
                format!("is not a whole logitnet model file: {}", shortened(why, 200)),
                "give a file that logitnet saved a model in, or fit the model again",
            )
        };
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        // A newer version may have no `model` at all.
        let envelope: Envelope<Option<serde::de::IgnoredAny>> =
            serde_json::from_slice(bytes).map_err(|cause| damaged(&cause.to_string()))?;
        if envelope.format != FORMAT || envelope.version == 0 {
            return Err(damaged("its format is another"));
        }
        if envelope.version > VERSION {
            return Err(refuse(
                format!(
                    "is in format version {}, from a newer logitnet; this one reads up to version {VERSION}",
                    envelope.version
                ),
                "upgrade logitnet",
            ));
        }
        let mut envelope: Envelope<Parts> =
            serde_json::from_slice(bytes).map_err(|cause| damaged(&cause.to_string()))?;
        if envelope.version == 1 {
            upgrade_version_1(&mut envelope.model);
        }
        Self::new(envelope.model).ok_or_else(|| damaged("its parts do not agree with each other"))
    }
}
