//! What a folder's files mean, in this release and in those before.

use std::fs;
use std::path::Path;

use atg::data::Roles;
use atg::plant::Plant;
use tempfile::TempDir;

use super::{assert_says, experiment, through};
use crate::common::{atg, project};

fn manual(folder: &Path, dt: f64) -> Plant {
    Plant::manual(folder, dt, Roles { inputs: vec!["u".into()], outputs: vec!["y".into()], states: vec![] }).unwrap()
}

/// The name and the bytes of each file in a folder.
fn contents(folder: &Path) -> Vec<(std::ffi::OsString, Vec<u8>)> {
    let entries = fs::read_dir(folder).unwrap().map(Result::unwrap);
    let mut files: Vec<_> = entries.map(|entry| (entry.file_name(), fs::read(entry.path()).unwrap())).collect();
    files.sort();
    files
}

#[test]
fn a_campaign_of_release_0_1_resumes_with_its_waiting_reference_untouched() {
    let (released, copy) = (project("tests/fixtures/released/campaign"), TempDir::new().unwrap());
    let (before, bench) = (contents(&released.join("bench")), copy.path().join("bench"));
    fs::create_dir(&bench).unwrap();
    before.iter().for_each(|(name, bytes)| fs::write(bench.join(name), bytes).unwrap());
    fs::copy(released.join("robot.atg"), copy.path().join("robot.atg")).unwrap();

    let ran = atg(copy.path(), &["run", "robot.atg"]);
    assert_eq!(ran.status, 3, "{}", ran.stderr);
    assert_says(ran.stderr, "experiment 3 is waiting");
    assert!(contents(&bench) == before);
}

#[test]
fn a_folder_of_format_1_opens() {
    let recordings = Plant::recordings(Path::new("tests/fixtures/bench")).unwrap();
    assert_eq!(recordings.log.episodes().collect::<Vec<_>>(), [0..12, 12..24]);
    let u = recordings.log.column("u").unwrap();
    assert_eq!((u[5], u[17]), (1.0, -1.9), "the stored reference, then the logged input");
}

#[test]
fn a_manifest_is_written_as_documented_and_a_bad_one_is_refused() {
    let folder = TempDir::new().unwrap();
    let ask = || manual(folder.path(), 0.5).experiment(&through([1.0; 4]), &experiment(1, None)).unwrap_err();
    assert_says(ask(), "is waiting");
    let file = folder.path().join("bench.json");
    let whole: String = fs::read_to_string(&file).unwrap().split_whitespace().collect();
    assert_eq!(whole, r#"{"format":1,"dt":0.5,"inputs":["u"],"outputs":["y"],"states":[],"simulator":false}"#);

    for (text, words) in [
        (r#"{"format": 2}"#.into(), "a later release"),
        (String::new(), "is damaged"),
        (whole[..40].into(), "is damaged"),
        (whole.replace(":1,", ":0,"), "is damaged"),
        (whole.replace("0.5", "-0.5"), "is damaged"),
        (whole.replace(r#"["y"]"#, "[]"), "is damaged"),
        (whole.replace(r#"["y"]"#, r#"["u"]"#), "is damaged"),
        (whole.replace("outputs", "outpuds"), "is damaged"),
        (whole.replace("0.5", "0.25"), "a sample time of 0.25 s"),
        (whole.replace("false", "true"), "was begun on a simulator"),
    ] {
        fs::write(&file, &text).unwrap();
        assert_says(ask(), words);
        assert_eq!(fs::read_to_string(&file).unwrap(), text);
    }
}

#[test]
fn a_recording_may_have_any_unit_of_time() {
    for (dt, heading, per_second) in [
        (0.015, "time_ms", 1e3),
        (0.015, "Time (us)", 1e6),
        (0.015, "t [ns]", 1e9),
        (0.015, "t", 1e3),
        (0.015, "millis", 1e3),
        (0.015, "timestamp", 1e6),
        (0.001, "time", 1e3),
        (30.0, "t", 1.0),
        (30.0, "time", 1.0),
        (30.0, "time_min", 1.0 / 60.0),
        (36.0, "Time [h]", 1.0 / 3600.0),
    ] {
        let folder = TempDir::new().unwrap();
        let bump: Vec<f64> = (0..200).map(|row| f64::from(row * (199 - row)) / 1e4).collect();
        let row =
            |(row, value): (usize, &f64)| format!("{},{value}\n", (row as f64 * dt * per_second * 1e6).round() / 1e6);
        let rows: String = bump.iter().enumerate().map(row).collect();
        fs::write(folder.path().join("001.log.csv"), format!("{heading},y\n{rows}")).unwrap();
        let reference = atg::data::Log::new(Some(dt), [("u".into(), bump.clone())]).unwrap();
        fs::write(folder.path().join("001.reference.csv"), atg::data::to_csv(&reference)).unwrap();

        let recording = manual(folder.path(), dt).experiment(&through([0.0; 4]), &experiment(1, None));
        let log = recording.unwrap_or_else(|error| panic!("{heading} at {dt} s: {error}")).log;
        assert_eq!(**log.column("y").unwrap(), bump, "{heading}");
    }
}
