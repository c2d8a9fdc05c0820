//! A stop is a stop: `done`, signals, a second run, and a reply that breaks the protocol.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use atg::plant::{Plant, ProcessOptions};
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use super::assert_says;
use super::process::{FOLLOWER, WHOLE, follower, options, send};
use crate::common::{Ran, atg, command, folder};

const RUN: [&str; 3] = ["run", "p.atg", "--allow-run"];
const THREE_EXPERIMENTS: &str =
    "report rows = [for size in [1, 2, 3]: record(robot, spline([0, size, 0], times: [0, 2, 4]), limits: box).rows]";

/// A folder with a machine that follows its input, and a pipeline that drives it. `at_end` runs when its input ends.
fn machine(arguments: &str, on_step: &str, at_end: &str, body: &str) -> TempDir {
    let driver = format!("echo started >> requests\non_step='{on_step}'{FOLLOWER}\n{at_end}");
    let pipeline = format!(
        "let robot = process_plant([\"sh\", \"driver.sh\"]{arguments})
        param bound = 50
        let box = limits(value: 10, output: bound)
        {body}"
    );
    folder(&[("driver.sh", &driver), ("p.atg", &pipeline)])
}

fn count(folder: &TempDir, word: &str) -> usize {
    fs::read_to_string(folder.path().join("requests")).unwrap_or_default().matches(word).count()
}

#[track_caller]
fn assert_fails(ran: Ran, words: &str) {
    assert_eq!(ran.status, 1, "{}", ran.stderr);
    assert_says(ran.stderr.replace('│', " ").split_whitespace().collect::<Vec<_>>().join(" "), words);
}

#[track_caller]
fn wait_for(file: &Path) {
    let began = Instant::now();
    while !file.exists() {
        assert!(began.elapsed() < Duration::from_secs(60), "{} never came", file.display());
        std::thread::sleep(Duration::from_millis(5));
    }
}

fn start(folder: &TempDir) -> Child {
    command(folder.path(), &RUN).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap()
}

/// A step that says it is done, at the `step`th of its episode, while the file `tripped` exists.
fn done_at(step: usize) -> String {
    format!(r#"[ -e tripped ] && [ $n = {step} ] && reply="{{\"outputs\": [0], \"done\": true}}""#)
}

#[test]
fn done_ends_the_campaign_until_the_user_says_to_go_on() {
    // Early, when too little is left of the episode; late; and in the reply to the very last step.
    for (step, repeats) in [(2, 1), (6, 0), (8, 0)] {
        let files = machine(r#", folder: "kept""#, &done_at(step), "", THREE_EXPERIMENTS);
        fs::write(files.path().join("tripped"), "").unwrap();
        for _ in 0..2 {
            assert_fails(atg(files.path(), &RUN), "001.go-on");
            assert_eq!([count(&files, "started"), count(&files, "reset"), count(&files, "step")], [1, 1, step]);
        }
        fs::remove_file(files.path().join("tripped")).unwrap();
        fs::write(files.path().join("kept/001.go-on"), "").unwrap();
        let ran = atg(files.path(), &RUN);
        assert_eq!((ran.status, count(&files, "reset")), (0, 3 + repeats), "{}", ran.stderr);
        assert_eq!(files.path().join("kept/aside/001-1.log.csv").exists(), repeats == 1);
    }
}

#[test]
fn a_word_to_go_on_lifts_one_stop_only() {
    let files = machine(r#", folder: "kept""#, &done_at(1), "", THREE_EXPERIMENTS);
    fs::write(files.path().join("tripped"), "").unwrap();
    assert_fails(atg(files.path(), &RUN), "001.go-on");
    fs::write(files.path().join("kept/001.go-on"), "").unwrap();
    for _ in 0..2 {
        assert_fails(atg(files.path(), &RUN), "001.go-on");
        assert_eq!(count(&files, "reset"), 2);
    }
}

#[test]
fn a_stop_in_a_trial_holds_for_all_that_follows() {
    let trials = "param size = 1
        report error = track(robot, [for k in [1, 2]: signal(|t| size * k * t, duration: 4)], limits: box).rms";
    let leap = r#"[ -e tripped ] && [ $n = 3 ] && reply="{\"outputs\": [60]}""#;
    for (on_step, words) in [(&done_at(3)[..], "\"done\": true"), (leap, "reached 60")] {
        let files = machine(r#", folder: "kept""#, on_step, "", trials);
        fs::write(files.path().join("tripped"), "").unwrap();
        for size in ["size=1", "size=1", "size=0.5"] {
            assert_fails(atg(files.path(), &[&RUN[..], &["--set", size]].concat()), words);
            assert_eq!([count(&files, "reset"), count(&files, "step")], [1, 3]);
        }
        fs::remove_file(files.path().join("tripped")).unwrap();
        if on_step == leap {
            assert_eq!(atg(files.path(), &[&RUN[..], &["--set", "bound=70"]].concat()).status, 0);
        } else {
            fs::write(files.path().join("kept/trials/001.go-on"), "").unwrap();
            assert_eq!(atg(files.path(), &RUN).status, 0);
        }
        assert_eq!(count(&files, "reset"), 3);
    }
}

#[test]
fn done_counts_after_a_whole_trajectory_and_in_a_broken_reply() {
    for reply in [r#"{"outputs": [[0], [0], [1], [2], [1]], "done": true}"#, r#"{"done": true}"#] {
        let directory = TempDir::new().unwrap();
        let script = format!("{WHOLE}; while read -r line; do echo run >> requests; echo '{reply}'; done");
        let folder = Some(directory.path().join("kept"));
        let machine = ProcessOptions { simulator: false, folder, ..options(&directory, &script) };
        let plant = Plant::process(machine.clone()).unwrap();
        send(&plant, 1).unwrap_err();
        assert_says(send(&plant, 2).unwrap_err(), "the campaign is stopped");
        assert_says(Plant::process(machine).unwrap_err(), "the campaign is stopped");
        assert_eq!(count(&directory, "run"), 1);
        assert_eq!(directory.path().join("kept/001.log.csv").exists(), reply.contains("outputs"));
    }
}

#[test]
fn a_signal_gives_the_driver_its_time_and_keeps_the_finished_episodes() {
    let stall = "total=$((total + 1)); [ $total = 12 ] && touch moving && sleep 0.3";
    // It talks while it parks, and a SIGTERM would end it before it has.
    let park = "echo parking; sleep 0.3; echo parked; touch parked";
    for (signal, arguments) in [(Signal::INT, ""), (Signal::TERM, ""), (Signal::INT, ", simulator: true")] {
        let files = machine(arguments, stall, park, THREE_EXPERIMENTS);
        let run = start(&files);
        wait_for(&files.path().join("moving"));
        kill_process(Pid::from_child(&run), signal).unwrap();
        let output = run.wait_with_output().unwrap();
        assert_eq!(output.status.signal(), Some(signal.as_raw()));
        assert!(files.path().join("parked").exists());
        assert_eq!(count(&files, "step"), 12);
        assert_says(String::from_utf8_lossy(&output.stderr), "holds 1 finished episode");
        let kept = |name: &str| files.path().join("recordings/run-001").join(name).exists();
        assert!(kept("001.log.csv") && !kept("002.log.csv"));
    }
}

#[test]
fn a_driver_that_goes_on_after_a_signal_is_terminated_after_two_seconds() {
    let deaf = format!("trap 'touch terminated; exit' TERM; {WHOLE}; read -r line; touch moving; sleep 60 & wait");
    let files = machine("", "", "", THREE_EXPERIMENTS);
    fs::write(files.path().join("driver.sh"), deaf).unwrap();
    let mut run = start(&files);
    wait_for(&files.path().join("moving"));
    let began = Instant::now();
    kill_process(Pid::from_child(&run), Signal::TERM).unwrap();
    run.wait().unwrap();
    assert!(began.elapsed() >= Duration::from_secs(2) && files.path().join("terminated").exists());
}

#[test]
fn a_second_run_is_refused_and_a_crash_leaves_no_lock() {
    let stall = "[ -e moving ] || { touch moving; read -r line; exit; }";
    for arguments in [r#", folder: "kept""#, ""] {
        let files = machine(arguments, stall, "", THREE_EXPERIMENTS);
        let mut first = start(&files);
        wait_for(&files.path().join("moving"));
        assert_fails(atg(files.path(), &RUN), "another run is using it");
        assert_eq!(count(&files, "started"), 1);
        first.kill().unwrap();
        first.wait().unwrap();
        let ran = atg(files.path(), &RUN);
        assert_eq!(ran.status, 0, "{}", ran.stderr);
    }
}

#[test]
fn a_bench_is_locked_too() {
    let source = "let robot = manual_plant(\"bench\", inputs: [\"u\"], outputs: [\"y\"], dt: 0.5)
        let box = limits(value: 10)\n"
        .to_owned()
        + THREE_EXPERIMENTS;
    let files = folder(&[("p.atg", &source)]);
    fs::create_dir(files.path().join("bench")).unwrap();
    let held = fs::File::open(files.path().join("bench")).unwrap();
    held.lock().unwrap();
    assert_fails(atg(files.path(), &RUN), "another run is using it");
    assert_eq!(fs::read_dir(files.path().join("bench")).unwrap().count(), 0);
    held.unlock().unwrap();
    assert_eq!(atg(files.path(), &RUN).status, 3);
}

#[test]
fn an_episode_that_breaks_the_protocol_is_not_finished() {
    for (on_step, words) in [
        (r#"[ $n = 5 ] && reply="{\"outputs\": [0, 0]}""#, "gave 2 numbers"),
        (r#"[ $n = 5 ] && reply="{\"outputs\": [0], \"error\": 17}""#, "reports: 17"),
        (r#"[ $n = 5 ] && echo "$reply""#, "nothing was asked"),
        // From here on it is one reply behind, which shows only at the end.
        (r#"[ $n = 2 ] && echo "$reply"; [ $n -ge 2 ] && sleep 0.05"#, "nothing was asked"),
    ] {
        let directory = TempDir::new().unwrap();
        let folder = Some(directory.path().join("kept"));
        let plant = Plant::process(ProcessOptions { simulator: false, folder, ..follower(&directory, on_step) });
        assert_says(send(&plant.unwrap(), 1).unwrap_err(), words);
        assert!(!directory.path().join("kept/001.log.csv").exists(), "{on_step}");
    }
}

#[test]
fn a_line_that_comes_late_takes_its_episode_back() {
    let directory = TempDir::new().unwrap();
    let late = r#"[ $n = 5 ] && { (until [ -e kept/001.log.csv ]; do sleep 0.01; done; echo "$reply"; touch said) & }"#;
    let folder = Some(directory.path().join("kept"));
    let plant = Plant::process(ProcessOptions { folder, ..follower(&directory, late) }).unwrap();
    send(&plant, 1).unwrap();
    wait_for(&directory.path().join("said"));
    std::thread::sleep(Duration::from_millis(100));
    assert_says(send(&plant, 2).unwrap_err(), "nothing was asked");
    assert!(!directory.path().join("kept/001.log.csv").exists());
    assert!(directory.path().join("kept/aside/001-1.log.csv").exists());
}
