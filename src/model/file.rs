//! Models as versioned JSON.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{AtomicFile, Model};
use super::{Estimate, Fit};
use crate::domain::{Activation, Link};
use crate::inference::Uncertainty;
use crate::message::text::shortened;
use crate::message::{Error, ErrorKind, Result};
use crate::table::Levels;
use crate::terms::{Encoder, Encoding, Roles};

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

#[derive(Serialize, Deserialize)]
struct Saved {
    roles: Roles,
    classes: Levels,
    #[serde(default)]
    reference_class: usize,
    threshold: f64,
    encoding: Encoding,
    hidden: Vec<(usize, Activation)>,
    link: Link,
    parameters: Vec<f64>,
    aliased: Vec<usize>,
    uncertainty: Option<Uncertainty>,
    fit: Fit,
}

fn upgrade_version_1(saved: &mut Saved) {
    saved.fit.converged = saved.hidden.is_empty().then_some(true);
    saved.encoding.scales = vec![1.0; saved.encoding.centres.len()];
    // Names the markers that the model took for granted, so that it gains none of the later ones.
    let rules = &mut saved.encoding.rules;
    if !rules.no_default_na {
        rules.no_default_na = true;
        rules.na.extend(VERSION_1_MARKERS.map(|marker| (None, marker.to_owned())));
    }
}

/// # Saving and loading
impl Model {
    /// The model as JSON. Loading it gives a model that predicts the same bits.
    pub fn to_bytes(&self) -> Vec<u8> {
        let Encoder { encoding, roles, classes, reference_class } = self.encoder.clone();
        let Estimate { parameters, aliased, uncertainty, fit } = self.estimate.clone();
        let (threshold, hidden, link) = (self.threshold(), self.hidden().to_vec(), self.link());
        let model = Saved {
            roles,
            classes,
            reference_class,
            threshold,
            encoding,
            hidden,
            link,
            parameters,
            aliased,
            uncertainty,
            fit,
        };
        let envelope = Envelope { format: FORMAT.to_owned(), version: VERSION, model };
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
        let mut envelope: Envelope<Saved> =
            serde_json::from_slice(bytes).map_err(|cause| damaged(&cause.to_string()))?;
        if envelope.version == 1 {
            upgrade_version_1(&mut envelope.model);
        }
        let Saved {
            roles,
            classes,
            reference_class,
            threshold,
            encoding,
            hidden,
            link,
            parameters,
            aliased,
            uncertainty,
            fit,
        } = envelope.model;
        Self::new(
            Encoder { encoding, roles, classes, reference_class },
            hidden,
            link,
            threshold,
            Estimate { parameters, aliased, uncertainty, fit },
        )
        .ok_or_else(|| damaged("its parts do not agree with each other"))
    }
}
