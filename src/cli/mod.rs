//! Flags to settings, results to streams and errors to exit codes, through the library's public API only.

mod commands;
mod drafts;
mod failure;
mod flags;
mod output;
mod progress;
mod run;
mod settings;
mod wording;

use std::process::ExitCode;

use clap::Parser;

pub fn run() -> ExitCode {
    match commands::execute(flags::Program::parse().command) {
        Ok(()) | Err(failure::Failure::ClosedPipe) => ExitCode::SUCCESS,
        Err(failure::Failure::Message(message)) => {
            output::say("error", message);
            ExitCode::FAILURE
        }
    }
}
