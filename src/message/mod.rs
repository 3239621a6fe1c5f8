//! What the library tells its caller: errors and notices as data, and the sentences that they are worded in.

mod error;
pub(crate) mod limits;
mod notice;
mod progress;
mod sentence;
mod setting;
pub(crate) mod text;

pub(crate) use error::require;
pub use error::{Error, ErrorKind, Place, Result};
pub use notice::{Notice, NoticeKind};
pub(crate) use progress::Listener;
pub use progress::Progress;
pub use sentence::Sentence;
pub(crate) use sentence::{Part, sentence};
pub use setting::Setting;
