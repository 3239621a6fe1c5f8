//! Mini-batch training of hidden layers.

mod centred;
mod recipe;
pub(crate) mod train;

pub(crate) use recipe::Training;

use crate::solve::{Problem, Strengths, shards};
