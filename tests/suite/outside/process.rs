//! Child processes, played by shell scripts.

use std::fs;
use std::path::Path;

use atg::Result;
use atg::plant::{Plant, ProcessOptions, Recording};
use atg::signal::{Interval, Limits, Signal};
use tempfile::TempDir;

use super::{assert_says, experiment};

/// Step by step, y is the last input. `$on_step` may change the reply; `$n` counts the steps since the reset.
pub(super) const FOLLOWER: &str = r#"
echo '{"protocol": 1, "mode": "step", "dt": 0.5, "inputs": ["u"], "outputs": ["y"]}'
while read -r line; do
  echo "$line" >> requests
  case $line in
    *reset*) n=0; echo '{"outputs": [0]}' ;;
    *) n=$((n + 1)); u=${line#*[}; reply="{\"outputs\": [${u%]*}]}"; eval "$on_step"; echo "$reply" ;;
  esac
done"#;

pub(super) const WHOLE: &str =
    r#"echo '{"protocol": 1, "mode": "trajectory", "dt": 0.5, "inputs": ["u"], "outputs": ["y"]}'"#;

pub(super) fn options(directory: &TempDir, script: &str) -> ProcessOptions {
    let command = ["sh", "-c", script].map(String::from).into();
    ProcessOptions { command, directory: directory.path().into(), simulator: true, folder: None, timeout: 30.0 }
}

pub(super) fn follower(directory: &TempDir, on_step: &str) -> ProcessOptions {
    options(directory, &format!("on_step='{on_step}'{FOLLOWER}"))
}

pub(super) fn send(plant: &Plant, number: usize) -> Result<Recording> {
    // From rest to rest, and 0, 1, 2, 1, 0 at the plant's samples.
    let reference = Signal::from_samples(0.25, vec![vec![0.0, 0.0, 1.0, 1.5, 2.0, 1.5, 1.0, 0.0, 0.0, 0.0]]).unwrap();
    plant.experiment(&reference, &experiment(number, None))
}

fn column(recording: &Recording, name: &str) -> Vec<f64> {
    recording.log.column(name).unwrap().to_vec()
}

#[test]
fn a_process_runs_step_by_step_or_a_trajectory_at_a_time() {
    let directory = TempDir::new().unwrap();
    let stepped = send(&Plant::process(follower(&directory, "")).unwrap(), 1).unwrap();
    assert_eq!((column(&stepped, "y"), stepped.log.dt()), (vec![0.0, 0.0, 1.0, 2.0, 1.0], Some(0.5)));

    let echo = format!(r#"{WHOLE}; while read -r line; do echo "{{\"outputs\":${{line#*\"inputs\":}}"; done"#);
    assert_eq!(
        column(&send(&Plant::process(options(&directory, &echo)).unwrap(), 1).unwrap(), "y"),
        column(&stepped, "u")
    );
    assert!(!directory.path().join("recordings").exists());
}

#[test]
fn a_simulator_that_is_done_is_reset_and_a_machine_is_left_alone() {
    let directory = TempDir::new().unwrap();
    let done = follower(&directory, r#"[ $n = 2 ] && reply="{\"outputs\": [9], \"inputs\": [0.5], \"done\": true}""#);
    let simulated = send(&Plant::process(done.clone()).unwrap(), 1).unwrap();
    assert_eq!(simulated.log.episodes().collect::<Vec<_>>(), [0..3, 3..5]);
    assert_eq!((column(&simulated, "u")[1], column(&simulated, "y")[2]), (0.5, 9.0));
    let real = send(&Plant::process(ProcessOptions { simulator: false, ..done }).unwrap(), 1).unwrap_err();
    assert_says(real, "the campaign is stopped");
    assert_eq!(Plant::recordings(&directory.path().join("recordings/run-001")).unwrap().log.rows(), 3);
}

#[test]
fn a_child_that_misbehaves_gives_a_clear_error_with_its_last_words() {
    let directory = TempDir::new().unwrap();
    for (after_greeting, words) in [
        ("echo motor 3 overheated >&2; exit 7", "(exit status: 7). Its last words:\nmotor 3 overheated"),
        ("read -r line; echo Loading...", "printed `Loading...`"),
        (r#"read -r line; echo '{"outputs": [[NaN]]}'"#, "with finite numbers"),
        (r#"read -r line; echo '{"outputs": [[1]]}'"#, "gave 1 row of outputs for a reference of 5"),
        (r#"read -r line; echo '{"outputs": [[1, 2]], "done": true}'"#, "gave 2 numbers as its outputs"),
        (r#"read -r line; echo '{"error": "emergency stop"}'"#, "reports: emergency stop"),
        (r#"read -r line; echo '{"outputs": [[1]], "done": true, "error": {"code": 7}}'"#, r#"reports: {"code":7}"#),
        ("yes | head -n 100000", "printed `y`"),
    ] {
        let plant = Plant::process(options(&directory, &format!("{WHOLE}; {after_greeting}"))).unwrap();
        assert_says(send(&plant, 1).unwrap_err(), words);
        assert_says(send(&plant, 2).unwrap_err(), "stopped by an earlier error");
    }
    let no_shell = ProcessOptions { command: vec!["touch a; touch b".into()], ..options(&directory, "") };
    assert_says(Plant::process(no_shell).unwrap_err(), "cannot start");
    assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 0);
}

#[test]
#[cfg(target_os = "linux")]
fn a_child_that_hangs_leaves_no_process_behind() {
    let directory = TempDir::new().unwrap();
    let stubborn = options(&directory, "trap '' TERM; sleep 600 & echo $$ $! > pids; echo homing >&2; wait");
    assert_says(
        Plant::process(ProcessOptions { timeout: 0.2, ..stubborn }).unwrap_err(),
        "no reply in 0.2 s. Its last words:\nhoming",
    );
    for pid in fs::read_to_string(directory.path().join("pids")).unwrap().split_whitespace() {
        let status = fs::read_to_string(Path::new("/proc").join(pid).join("status")).unwrap_or_default();
        assert!(!status.contains("(sleeping)"), "{status}");
    }
}

#[test]
fn finished_episodes_outlive_a_crash_and_are_reused_only_when_asked() {
    let directory = TempDir::new().unwrap();
    let fragile = follower(&directory, "total=$((total + 1)); [ $total = 12 ] && exit 1");
    let plant = Plant::process(fragile.clone()).unwrap();
    let finished = [1, 2].map(|number| send(&plant, number).unwrap().log);
    assert_says(
        send(&plant, 3).unwrap_err(),
        r#"holds 2 finished episodes; to go on from there, give `process_plant` `folder: "recordings/run-001"`"#,
    );

    fs::remove_file(directory.path().join("requests")).unwrap();
    let folder = Some(directory.path().join("recordings/run-001"));
    let resumed = Plant::process(ProcessOptions { folder, ..fragile }).unwrap();
    for (number, log) in (1..).zip(finished) {
        let recording = send(&resumed, number).unwrap();
        assert_eq!(recording.log, log);
        assert_says(recording.notes.concat(), "not run again");
    }
    assert!(!directory.path().join("requests").exists());
    send(&resumed, 3).unwrap();
    assert!(directory.path().join("recordings/run-001/003.log.csv").exists());
}

#[test]
fn an_output_past_its_bound_stops_the_machine_at_once() {
    let directory = TempDir::new().unwrap();
    let plant = Plant::process(follower(&directory, r#"[ $n = 3 ] && reply="{\"outputs\": [9]}""#)).unwrap();
    let limits = Limits::symmetric(5.0, 5.0, 5.0).unwrap().with_outputs(vec![Interval::symmetric(4.0)]).unwrap();
    let error = plant.experiment(&super::through([1.0; 4]), &experiment(1, Some(&limits))).unwrap_err();
    assert_says(error, "the measured `y` reached 9");
    assert_eq!(fs::read_to_string(directory.path().join("requests")).unwrap().lines().count(), 4);
    assert!(directory.path().join("recordings/run-001/001.log.csv").exists());
}
