//! `atg test`.

use std::fs;

use super::{LAG, SETTLED};
use crate::common::{atg, folder, snapshot_body};

#[test]
fn a_missing_snapshot_fails_and_insta_reads_a_written_one() {
    let files = folder(&[("p.atg", SETTLED), ("lag.rhai", LAG), ("functions.atg", "fn f() { return 1 }")]);
    let missing = atg(files.path(), &["test"]);
    assert!(missing.status == 1 && missing.stdout.contains("--update"), "{missing:?}");
    assert_eq!(atg(files.path(), &["test", "--update"]).status, 0);
    assert_eq!(atg(files.path(), &["test"]).stdout, "ok      p.atg\n1 passed, 0 failed\n");
    assert!(!files.path().join(".cache").exists());

    let stored = insta::Snapshot::from_file(&files.path().join("snapshots/p.snap")).unwrap();
    let text = stored.as_text().unwrap().to_string();
    assert_eq!(text, snapshot_body(&files.path().join("p.atg")).trim_end());
    assert!(
        text.contains("y = 2\n") && text.contains("lag.rhai") && text.contains(env!("CARGO_PKG_VERSION")),
        "{text}"
    );
}

#[test]
fn one_unit_in_the_last_place_fails() {
    for (before, after, named) in [
        ("report x = 1", "report x = 1 + 2**-52", "x: 1 → 1.0000000000000002"),
        ("report x = 0..999", "report x = [for i in 0..999: if i == 1 { 1 + 2**-52 } else { i }]", "(digest)"),
    ] {
        let files = folder(&[("p.atg", before)]);
        atg(files.path(), &["test", "--update"]);
        fs::write(files.path().join("p.atg"), after).unwrap();
        let ran = atg(files.path(), &["test"]);
        assert!(ran.status == 1 && ran.stdout.contains(named), "{ran:?}");
    }
}

#[test]
fn a_mismatch_says_what_moved_and_why() {
    let files = folder(&[("pipelines/p.atg", SETTLED), ("pipelines/lag.rhai", LAG)]);
    atg(files.path(), &["test", "--update"]);
    let path = files.path().join("snapshots/p.snap");
    fs::write(&path, fs::read_to_string(&path).unwrap().replace(env!("CARGO_PKG_VERSION"), "0.0.1")).unwrap();
    assert_eq!(atg(files.path(), &["test"]).status, 0, "another version with the same bits passes");
    fs::write(files.path().join("pipelines/lag.rhai"), LAG.replace("0.5", "0.0")).unwrap();
    let ran = atg(files.path(), &["test"]);
    for part in
        ["y: 2 → 1  (by -1, or -50%)", "first node that differs is `y: record`", "\"lag.rhai\" changed", "from 0.0.1"]
    {
        assert!(ran.status == 1 && ran.stdout.contains(part), "no `{part}` in {ran:?}");
    }
}
