//! Tests of logs.

mod arrays;
mod filters;
mod forms;
mod nodes;
mod preparing;
mod properties;
mod stamps;

use std::path::{Path, PathBuf};

use atg::Result;
use atg::data::{self, Log, ReadOptions, Reading, Selector};

fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(path)
}

fn clean() -> Log {
    data::read(&[fixture("logs/clean.csv")], &ReadOptions::default()).unwrap().log
}

fn read_bytes(name: &str, bytes: &[u8], options: &ReadOptions) -> Result<Reading> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), bytes).unwrap();
    data::read(&[folder.path().join(name)], options)
}

fn read_text(text: &str) -> Result<Reading> {
    read_bytes("log.csv", text.as_bytes(), &ReadOptions::default())
}

fn read_with(text: &str, change: impl FnOnce(&mut ReadOptions)) -> Result<Reading> {
    read_bytes("log.csv", text.as_bytes(), &options(change))
}

fn options(change: impl FnOnce(&mut ReadOptions)) -> ReadOptions {
    let mut options = ReadOptions::default();
    change(&mut options);
    options
}

fn named(u: &str, y: &str) -> Vec<(String, Selector)> {
    vec![("u".into(), Selector::Name(u.into())), ("y".into(), Selector::Name(y.into()))]
}

fn numbered(u: usize, y: usize) -> Vec<(String, Selector)> {
    vec![("u".into(), Selector::Index(u)), ("y".into(), Selector::Index(y))]
}

/// A file with this header and a row for each of `0..rows`.
fn table(header: &str, rows: usize, row: impl Fn(usize) -> String) -> String {
    std::iter::once(header.to_owned()).chain((0..rows).map(row)).map(|line| line + "\n").collect()
}

fn column<'a>(log: &'a Log, name: &str) -> &'a [f64] {
    log.column(name).unwrap()
}

fn lengths(log: &Log) -> Vec<usize> {
    log.episodes().map(|rows| rows.len()).collect()
}

#[track_caller]
fn assert_is_clean(log: &Log, what: &str) {
    let clean = clean();
    assert_eq!((log.dt(), lengths(log)), (Some(0.02), vec![120]), "{what}");
    for name in ["u", "y"] {
        assert!(column(log, name).iter().zip(column(&clean, name)).all(|(a, b)| (a - b).abs() < 1e-9), "{what}");
    }
}

#[track_caller]
fn assert_says(text: impl ToString, words: &[&str]) {
    let text = text.to_string();
    assert!(words.iter().all(|word| text.contains(word)), "expected {words:?} in: {text}");
}

#[track_caller]
fn assert_close(found: &[f64], expected: impl IntoIterator<Item = f64>, tolerance: f64) {
    let expected: Vec<f64> = expected.into_iter().collect();
    assert_eq!(found.len(), expected.len());
    for (row, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!((found - expected).abs() <= tolerance, "row {row}: {found} is not {expected}");
    }
}
