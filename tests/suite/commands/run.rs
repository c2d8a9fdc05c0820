//! `atg run`, `atg check` and `atg graph`.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::json;

use super::{LAG, SETTLED};
use crate::common::{atg, command, folder};

#[test]
fn parameters_are_set_and_json_is_all_that_is_printed() {
    let files = folder(&[("p.atg", "param n = 1 param name = \"a\" report r = {n: n, name: name, list: 0..n}")]);
    let found = atg(files.path(), &["run", "p.atg", "--json", "--set", "n=1+1", "--set", "name=x \"y\" = 1"]).json();
    assert_eq!(found["reports"], json!({"r": {"n": 2, "name": "x \"y\" = 1", "list": [0, 1]}}));
    assert_eq!(found.as_object().unwrap().keys().collect::<Vec<_>>(), ["reports", "digest"]);
}

#[test]
fn the_exit_status_tells_what_went_wrong() {
    let files = folder(&[
        ("good.atg", "param n = 1 report x = n"),
        ("false.atg", "report x = 1 assert x > 2"),
        ("wrong.atg", "report x = y"),
        ("late.atg", &format!("{SETTLED}\nreport z = [1][y]")),
        ("lag.rhai", LAG),
    ]);
    let cases: [(&[&str], i32); 10] = [
        (&["run", "good.atg"], 0),
        (&["run", "false.atg"], 1),
        (&["run", "wrong.atg"], 2),
        (&["run", "late.atg"], 2),
        (&["run", "absent.atg"], 2),
        (&["run", "good.atg", "--set", "m=1"], 2),
        (&["run", "good.atg", "--jobs", "0"], 2),
        (&["check", "good.atg", "late.atg"], 0),
        (&["check", "good.atg", "wrong.atg"], 2),
        (&["graph", "wrong.atg"], 2),
    ];
    for (arguments, status) in cases {
        let ran = atg(files.path(), arguments);
        assert_eq!(ran.status, status, "{arguments:?}: {}", ran.stderr);
        assert!(status != 2 || (ran.stdout.is_empty() && !ran.stderr.is_empty()), "{ran:?}");
        assert!(!ran.stderr.contains('\x1b'), "colour off a terminal: {ran:?}");
    }
}

#[test]
fn saves_and_the_report_go_to_the_output_folder() {
    let files = folder(&[("p.atg", "report x = 1 save {\"=a\": [1, 2], b: [\"@c\", \"d\"]} to \"sub/t.csv\"")]);
    assert_eq!(atg(files.path(), &["run", "p.atg", "--out", "results"]).status, 0);
    let table = std::fs::read_to_string(files.path().join("results/sub/t.csv")).unwrap();
    assert_eq!(table.lines().collect::<Vec<_>>(), ["'=a,b", "1,'@c", "2,d"]);
    assert!(files.path().join("results/report.html").exists());
}

#[test]
fn the_report_asks_for_no_experiment_of_its_own() {
    let source = "let robot = manual_plant(\"bench\", inputs: [\"u\"], outputs: [\"y\"], dt: 0.1)
        let figure = plot(record(robot, signal(|t| 0, duration: 1)))
        report x = if false { figure } else { 1 }";
    let files = folder(&[("p.atg", source)]);
    let ran = atg(files.path(), &["run", "p.atg", "--out", "out"]);
    assert_eq!(ran.status, 0, "{}", ran.stderr);
    assert!(!files.path().join("bench/001.reference.csv").exists());
}

#[test]
fn the_graph_draws_what_grows_as_one_box() {
    let source = format!("{SETTLED}\nreport z = if y > 1 {{ white_noise(sd: 1, duration: 1) }} else {{ 0 }}");
    let files = folder(&[("p.atg", &source), ("lag.rhai", LAG)]);
    let dot = atg(files.path(), &["graph", "p.atg"]).stdout;
    assert!(dot.starts_with("digraph") && dot.contains("record") && !dot.contains("white_noise"), "{dot}");
    assert_eq!(dot.matches("dashed").count(), 1, "{dot}");
}

#[test]
fn the_profile_names_source_lines() {
    let files = folder(&[("p.atg", &format!("\n\n{SETTLED}")), ("lag.rhai", LAG)]);
    let table = atg(files.path(), &["run", "p.atg", "--profile"]).stderr;
    assert!(table.lines().any(|line| line.contains("  record  ") && line.contains("p.atg:3")), "{table}");
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let files = folder(&[("p.atg", "report x = uniform(count: 1e5)")]);
    let mut child = command(files.path(), &["run", "p.atg", "--json"])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr.as_slice()), (Some(0), &b""[..]));
}

#[test]
fn watching_reruns_when_a_script_is_saved() {
    let files = folder(&[("p.atg", SETTLED), ("lag.rhai", LAG)]);
    let mut child = command(files.path(), &["run", "p.atg", "--watch"])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut results = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    let mut remarks = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    let (done, finished) = std::sync::mpsc::channel::<()>();
    let stopper = std::thread::spawn(move || {
        _ = finished.recv_timeout(std::time::Duration::from_secs(60));
        child.kill().and_then(|()| child.wait()).unwrap();
    });
    let first = results.next();
    remarks.find(|line| line.starts_with("watching"));
    atg::files::write(&files.path().join("lag.rhai"), LAG.replace("0.5", "0.0").as_bytes()).unwrap();
    let second = results.next();
    drop(done);
    stopper.join().unwrap();
    assert_eq!([first.unwrap(), second.unwrap()], ["y  2", "y  1"]);
}

#[test]
fn every_kind_of_line_end_gives_the_same_result() {
    for end in ["\n", "\r\n", "\r"] {
        let files = folder(&[("p.atg", &format!("// a comment{end}report x = 1{end}"))]);
        assert_eq!(atg(files.path(), &["run", "p.atg", "--json"]).json()["reports"]["x"], 1);
    }
}
