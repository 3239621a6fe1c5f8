//! Flags to settings, results to streams and errors to exit codes, through the library's public API only.
//!
//! Start at `commands`. `flags`, `settings` and `run` declare the options, and `wording` names them in messages.

mod commands;
mod drafts;
mod failure;
mod fit_command;
mod flags;
mod output;
mod panics;
mod progress;
mod run;
mod settings;
mod wording;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches};

pub fn run() -> ExitCode {
    let given = flags::Program::command().get_matches();
    let command = flags::Program::from_arg_matches(&given).unwrap_or_else(|error| error.exit()).command;
    panics::hold_back();
    match panics::report_to(std::io::stderr(), || commands::execute(command, &given)) {
        Ok(()) | Err(failure::Failure::ClosedPipe) => ExitCode::SUCCESS,
        Err(failure::Failure::Message(message)) => {
            output::say("error", message);
            ExitCode::FAILURE
        }
    }
}
