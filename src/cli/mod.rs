//! Flags to settings, results to streams and errors to exit codes, through the library's public API only.
//!
//! Start at `commands`. `flags`, `settings` and `run` declare the options, and `wording` names them in messages.

mod commands;
mod drafts;
mod failure;
mod flags;
mod output;
mod panics;
mod progress;
mod run;
mod settings;
mod wording;

use std::process::ExitCode;

use clap::Parser;

pub fn run() -> ExitCode {
    let command = flags::Program::parse().command;
    panics::hold_back();
    match panics::report_to(std::io::stderr(), || commands::execute(command)) {
        Ok(()) | Err(failure::Failure::ClosedPipe) => ExitCode::SUCCESS,
        Err(failure::Failure::Message(message)) => {
            output::say("error", message);
            ExitCode::FAILURE
        }
    }
}
