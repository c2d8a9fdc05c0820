//! Many seeds and parameter values, whole and in shards.

use std::fs;

use serde_json::json;

use crate::common::{atg, folder};

const STUDY: &str = "param gain = 1 param label = \"a\" report x = gain * uniform() report pair = [gain, normal()]";

#[test]
fn the_summary_is_of_the_single_runs() {
    let files = folder(&[("p.atg", STUDY)]);
    let single = |seed: &str| atg(files.path(), &["run", "p.atg", "--json", "--seed", seed]).json();
    let mut draws = ["3", "4", "5"].map(|seed| single(seed)["reports"]["x"].as_f64().unwrap());
    draws.sort_by(f64::total_cmp);
    let sweep = atg(files.path(), &["run", "p.atg", "--json", "--seeds", "3..6"]).json();
    let summary = &sweep["reports"]["x"];
    assert_eq!((&summary["median"], &summary["seeds"]), (&json!(draws[1]), &json!(3)));
    assert!((summary["low"].as_f64().unwrap() - (0.9 * draws[0] + 0.1 * draws[1])).abs() < 1e-15);
    assert_eq!(sweep["runs"][0]["digest"], single("3")["digest"]);
}

#[test]
fn the_csv_is_tidy_and_its_text_stays_text() {
    let files = folder(&[("p.atg", STUDY)]);
    let arguments = ["run", "p.atg", "--seeds", "0..2", "--sweep", "gain=1,-2", "--sweep", "label==A1,b", "--out", "o"];
    assert_eq!(atg(files.path(), &arguments).status, 0);
    let text = fs::read_to_string(files.path().join("o/runs.csv")).unwrap();
    let rows: Vec<&str> = text.lines().collect();
    assert_eq!((rows[0], rows.len()), ("gain,label,seed,report,item,value", 1 + 8 * 3));
    assert!(rows.contains(&"-2,'=A1,1,pair,0,-2"), "{text}");
}

#[test]
fn shards_merge_to_the_whole_and_a_missing_or_foreign_one_is_named() {
    let files = folder(&[("p.atg", STUDY)]);
    let sweep = ["run", "p.atg", "--seeds", "0..7", "--sweep", "gain=1,2"];
    let shard = |part: &str, more: &[&str]| {
        assert_eq!(atg(files.path(), &[&sweep[..], &["--shard", part, "--out", "o"], more].concat()).status, 0);
    };
    let merge = || atg(files.path(), &["merge", "o", "--json"]);
    shard("0/3", &[]);
    shard("2/3", &[]);
    assert!(merge().status == 1 && merge().stderr.contains("1/3"));
    shard("1/3", &["--set", "label=other"]);
    assert!(merge().status == 1 && merge().stderr.contains("shard-1-of-3.json"));
    shard("1/3", &[]);
    assert_eq!(merge().json(), atg(files.path(), &[&sweep[..], &["--json", "--jobs", "1"]].concat()).json());
}

#[test]
fn a_failed_run_fails_the_sweep_and_the_others_are_kept() {
    let files = folder(&[("p.atg", "param n = 1 report x = n assert n < 2")]);
    let ran = atg(files.path(), &["run", "p.atg", "--sweep", "n=1,2"]);
    assert_eq!(ran.status, 1);
    assert!(ran.stdout.contains("n=1") && ran.stderr.contains("1 of 2 runs failed"), "{ran:?}");
}

#[test]
fn the_shards_of_an_earlier_study_are_refused() {
    let source = "param a = 0 param b = 0 report x = a - b + read(\"d.csv\", dt: 1).y[0]";
    let files = folder(&[("p.atg", source), ("d.csv", "y\n1\n2\n")]);
    let shard = |part: &str, set: &str| {
        let arguments = ["run", "p.atg", "--seeds", "0..2", "--shard", part, "--out", "o", "--set", set];
        assert_eq!(atg(files.path(), &arguments).status, 0);
    };
    let refusal = || Some(atg(files.path(), &["merge", "o"])).filter(|ran| ran.status == 1).unwrap().stderr;
    shard("0/2", "a=1");
    shard("1/2", "b=1");
    assert!(refusal().contains("different sweeps"));
    shard("1/2", "a=1");
    for (name, text) in [("p.atg", "report x = 0"), ("d.csv", "y\n5\n6\n")] {
        fs::write(files.path().join(name), text).unwrap();
        assert!(refusal().contains(name) && !files.path().join("o/runs.csv").exists());
    }
    assert_eq!(atg(files.path(), &["merge", "o", "--json", "--stale"]).json()["reports"]["x"]["median"], 2.0);

    // Elsewhere, where the pipeline is not, nothing speaks against them.
    ["p.atg", "d.csv"].into_iter().for_each(|name| fs::remove_file(files.path().join(name)).unwrap());
    assert_eq!(atg(files.path(), &["merge", "o"]).status, 0);
}
