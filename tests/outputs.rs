//! Output files that are streams or links, that belong to someone else, or whose command is interrupted.
#![cfg(all(feature = "cli", target_os = "linux"))]

use std::fs;
use std::io::Write;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use logitnet::Model;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

const FIT: &str = "\"$0\" fit rows.csv --target y --penalty none";
const PREDICT: &str = "\"$0\" predict model.json rows.csv";

/// A folder with `rows.csv`, its `model.json`, and a file named `old`.
struct Workspace(tempfile::TempDir);

impl Workspace {
    fn new() -> Self {
        let workspace = Self(tempfile::tempdir().unwrap());
        fs::write(workspace.path("rows.csv"), format!("x,y\n{}", "0,a\n0,a\n0,b\n1,a\n1,b\n1,b\n".repeat(5))).unwrap();
        fs::write(workspace.path("old"), "precious").unwrap();
        workspace.succeeds(&format!("{FIT} --out model.json"));
        workspace
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// A shell script in which `$0` is the program.
    fn script(&self, script: &str) -> Command {
        let mut shell = Command::new("sh");
        shell.current_dir(&self.0).arg("-c").arg(script).arg(env!("CARGO_BIN_EXE_logitnet"));
        shell
    }

    #[track_caller]
    fn succeeds(&self, script: &str) -> String {
        let output = self.script(script).output().unwrap();
        assert!(output.status.success(), "{script}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// Standard error of a script that exits with 1.
    #[track_caller]
    fn refusal(&self, script: &str) -> String {
        let output = self.script(script).output().unwrap();
        assert_eq!(output.status.code(), Some(1), "{script}: {output:?}");
        String::from_utf8(output.stderr).unwrap()
    }

    fn drafts(&self) -> Vec<fs::DirEntry> {
        let entries = fs::read_dir(&self.0).unwrap().map(Result::unwrap);
        entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(".logitnet-")).collect()
    }

    /// A prediction into `old` that has written some rows, and waits for more on its standard input.
    fn start_predicting(&self, prelude: &str) -> Child {
        let script = format!("{prelude} exec \"$0\" predict model.json - --out old");
        let mut child = self.script(&script).stdin(Stdio::piped()).spawn().unwrap();
        let stdin = child.stdin.as_mut().unwrap();
        stdin.write_all(b"x,note\n").unwrap();
        let rows = format!("1,{}\n", "a".repeat(1000)).repeat(100);
        let deadline = Instant::now() + Duration::from_secs(60);
        while !self.drafts().iter().any(|draft| draft.metadata().is_ok_and(|draft| draft.len() > 0)) {
            assert!(Instant::now() < deadline, "no draft appeared");
            stdin.write_all(rows.as_bytes()).unwrap();
        }
        child
    }
}

#[test]
fn output_that_is_a_stream_of_its_command_is_refused() {
    let workspace = Workspace::new();
    workspace.succeeds("touch log; ln log hard; ln -s /dev/fd/1 to-1; ln -s /dev/fd/2 to-2");
    let commands = [
        format!("{FIT} --out"),
        format!("{FIT} --report"),
        format!("{FIT} --residuals"),
        "\"$0\" compare rows.csv --target y --out".to_owned(),
        "\"$0\" evaluate model.json rows.csv --report".to_owned(),
    ];
    for command in &commands {
        for path in ["/dev/stdout", "/proc/self/fd/1", "to-1", "log", "hard"] {
            assert!(workspace.refusal(&format!("{command} {path} > log")).contains("standard output"));
        }
        // A pipe would carry the file and then the summary.
        assert!(workspace.refusal(&format!("{command} /dev/stdout")).contains("standard output"));
    }
    for command in commands.into_iter().chain([format!("{PREDICT} --out")]) {
        for path in ["/dev/stderr", "to-2", "log", "hard"] {
            workspace.refusal(&format!("{command} {path} 2> log"));
            assert!(workspace.text("log").contains("standard error"));
        }
    }
    workspace.succeeds(&format!("{FIT} --out /dev/null > /dev/null 2>&1"));
}

#[test]
fn predictions_sent_to_standard_output_are_whole_and_in_their_place() {
    let workspace = Workspace::new();
    let predictions = workspace.succeeds(PREDICT);
    assert_eq!(predictions.lines().count(), 31);
    for path in ["/dev/stdout", "/proc/self/fd/1", "log"] {
        workspace.succeeds(&format!("(echo before; {PREDICT} --out {path}; echo after) > log"));
        assert_eq!(workspace.text("log"), format!("before\n{predictions}after\n"));
    }
    workspace.succeeds(&format!("ln -s /dev/fd/3 to-3; {PREDICT} --out to-3 3>> old"));
    assert_eq!(workspace.text("old"), format!("precious{predictions}"));
}

#[test]
fn dangling_chain_of_links_stays_a_chain() {
    let workspace = Workspace::new();
    fs::create_dir(workspace.path("models")).unwrap();
    symlink("models/current", workspace.path("latest")).unwrap();
    symlink("first.json", workspace.path("models/current")).unwrap();
    assert!(workspace.refusal(&format!("{FIT} --out latest --report models/first.json")).contains("another output"));
    // The first fit creates the file, and the second replaces it.
    for _ in 0..2 {
        workspace.succeeds(&format!("{FIT} --out latest"));
        assert!(workspace.path("latest").is_symlink() && workspace.path("models/current").is_symlink());
        assert_eq!(Model::load(workspace.path("models/first.json")).unwrap().classes(), ["a", "b"]);
    }
}

#[test]
fn link_that_leads_nowhere_writable_is_refused_and_kept() {
    let workspace = Workspace::new();
    for (link, target) in [("loop", "loop"), ("lost", "absent/model.json"), ("folder", "absent/")] {
        symlink(target, workspace.path(link)).unwrap();
        assert!(workspace.refusal(&format!("{FIT} --out {link}")).contains("cannot write"));
        assert!(workspace.path(link).is_symlink() && !workspace.path("absent").exists());
    }
}

#[test]
fn replaced_file_keeps_its_owner_group_and_permissions() {
    let workspace = Workspace::new();
    let old = workspace.path("old");
    // Only root can give a file away. For anyone else it stays theirs.
    let _ = chown(&old, Some(1234), Some(5678));
    fs::set_permissions(&old, fs::Permissions::from_mode(0o664)).unwrap();
    let ownership = || old.metadata().map(|file| (file.uid(), file.gid(), file.mode())).unwrap();
    let before = ownership();
    workspace.succeeds(&format!("umask 077; {FIT} --out old"));
    assert_eq!(ownership(), before);
    assert!(Model::load(&old).is_ok());
}

#[test]
fn interrupt_leaves_the_old_file_and_no_draft() {
    let workspace = Workspace::new();
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        // A test runner in the background, or under `nohup`, hands down a signal that is ignored.
        if workspace.script(&format!("kill -{signal} $$")).status().unwrap().success() {
            continue;
        }
        for input_ends in [false, true] {
            let mut child = workspace.start_predicting("");
            let mut stdin = child.stdin.take();
            workspace.succeeds(&format!("kill -{signal} {}", child.id()));
            stdin.take_if(|_| input_ends);
            assert_eq!(child.wait().unwrap().signal(), Some(signal));
            assert_eq!(workspace.text("old"), "precious");
            assert!(workspace.drafts().is_empty());
        }
    }
}

#[test]
fn hang_up_is_still_ignored_under_nohup() {
    let workspace = Workspace::new();
    let mut child = workspace.start_predicting("trap '' HUP;");
    workspace.succeeds(&format!("kill -HUP {}", child.id()));
    assert!(child.wait().unwrap().success());
    assert!(workspace.text("old").starts_with("prediction,"));
}
