//! Simulated plants: the tape, Rhai scripts, recording and calibration.

mod calibration;
mod exercise;
mod generated;
mod mistakes;
mod physics;
mod recording;
mod response;
mod scripts;

use atg::data::Log;
use atg::math::Stream;
use atg::plant::Plant;
use atg::script::Datum;
use atg::{Error, Result};

/// A script with the states `a` and `b`, the input `u` and a few parameters, whose `step` begins on line 3.
fn script(step: &str, rest: &str) -> String {
    let params = r#"#{ k: 2.5, n: 3, gains: [1, 0.5, -2], mode: "soft", on: true }"#;
    let describe =
        format!(r#"fn describe() {{ #{{ dt: 0.1, states: ["a", "b"], inputs: ["u"], params: {params} }} }}"#);
    format!("{describe}\nfn step(x, u, p) {{\n{step}\n}}\n{rest}\n")
}

fn load(text: &str) -> Result<Plant> {
    Plant::from_script("test.rhai", text, &[])
}

fn standard(name: &str, changes: &[(&str, f64)]) -> Plant {
    let changes: Vec<_> = changes.iter().map(|&(name, value)| (name.into(), Datum::Number(value))).collect();
    Plant::from_script(name, atg::plant::StandardPlant::named(name).unwrap().text, &changes).unwrap()
}

/// Smooth inputs within ±1, a different one for each channel.
fn wiggle(plant: &Plant, rows: usize) -> Vec<Vec<f64>> {
    let sample = |channel: usize, row: usize| {
        let time = row as f64 * (1.0 + 0.3 * channel as f64);
        0.6 * libm::sin(0.031 * time) + 0.4 * libm::sin(0.17 * time)
    };
    (0..plant.inputs().len()).map(|channel| (0..rows).map(|row| sample(channel, row)).collect()).collect()
}

fn run(plant: &Plant, rows: usize) -> Result<Log> {
    plant.record_samples(wiggle(plant, rows), None, Stream::new(1))
}

fn bits(log: &Log) -> Vec<u64> {
    log.names().flat_map(|name| log.column(name).unwrap().iter().map(|value| value.to_bits())).collect()
}

/// The line of the script that an error points at.
fn line(error: &Error) -> Option<usize> {
    error.excerpt.as_ref().map(|excerpt| excerpt.text[..excerpt.range.start].matches('\n').count() + 1)
}

/// The columns of a CSV file among the reference answers.
fn reference(name: &str) -> Vec<(String, Vec<f64>)> {
    let mut reader = csv::Reader::from_path(format!("tests/fixtures/reference/{name}")).unwrap();
    let rows: Vec<Vec<f64>> = reader.deserialize().map(Result::unwrap).collect();
    let names = reader.headers().unwrap().iter().enumerate();
    names.map(|(column, name)| (name.into(), rows.iter().map(|row| row[column]).collect())).collect()
}

#[track_caller]
fn assert_near(got: f64, wanted: f64, tolerance: f64) {
    assert!((got - wanted).abs() <= tolerance, "{got} is not within {tolerance} of {wanted}");
}
