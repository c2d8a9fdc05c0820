//! Exported C, compiled strictly and run against the library's stepper.

use std::path::Path;
use std::process::{Command, Output};

use atg::learn::{Layout, Learner, Model, Regression, Source, Status, fit};
use atg::math::Stream;
use atg::output::export::to_c;
use rayon::prelude::*;

use super::{MODELS, fixed, recording};

/// Steps the model on the doubles in `inputs`, and writes each step's status and outputs.
const DRIVER: &str = r#"
#define ATG_DECLARATIONS_ONLY
#include "model.c"
#include <stdio.h>
int main(void) {
    FILE *file = fopen("inputs", "rb");
    double inputs[model_INPUTS], results[1 + model_OUTPUTS];
    model_state state;
    model_init(&state);
    while (fread(inputs, sizeof inputs, 1, file) == 1) {
        results[0] = model_step(&state, inputs, results + 1);
        fwrite(results, sizeof results, 1, stdout);
    }
    return 0;
}
"#;

fn compile_and_run(folder: &Path, arguments: &[&str]) -> Output {
    let strict = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wshadow", "-Werror", "-o", "program"];
    let built = Command::new("cc").args(strict).args(arguments).current_dir(folder).output().unwrap();
    assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
    Command::new(folder.join("program")).current_dir(folder).output().unwrap()
}

/// The recording, then a burst far beyond it, with a NaN and an infinity on the way.
fn statuses_on_which_c_agrees(name: &str, model: &Model) -> Vec<Status> {
    let (log, folder, mut runner) = (recording(), tempfile::tempdir().unwrap(), model.runner().unwrap());
    let (mut inputs, mut expected, mut statuses) = (Vec::<f64>::new(), Vec::<f64>::new(), Vec::new());
    for now in 10..300 {
        let window = |&(column, newest): &(&str, i32)| -> Vec<f64> {
            let gain = match now {
                100 => f64::NAN,
                150 => f64::INFINITY,
                297.. => 3.0,
                _ => 1.0,
            };
            (newest.min(0)..=newest).map(|shift| gain * log.column(column).unwrap()[(now + shift) as usize]).collect()
        };
        let windows: Vec<Vec<f64>> = model.layout.given().iter().map(window).collect();
        let status = runner.step(&windows.iter().map(Vec::as_slice).collect::<Vec<_>>()).unwrap();
        inputs.extend(windows.concat());
        expected.extend([f64::from(status as u8)].iter().chain(runner.outputs()));
        statuses.push(status);
    }
    std::fs::write(folder.path().join("inputs"), bytemuck::cast_slice(&inputs)).unwrap();
    std::fs::write(folder.path().join("driver.c"), DRIVER).unwrap();
    std::fs::write(folder.path().join("model.c"), to_c(model, "model").unwrap()).unwrap();
    let results = compile_and_run(folder.path(), &["driver.c", "model.c", "-lm"]).stdout;
    assert_eq!(results.len(), 8 * expected.len());
    for (index, (&found, expected)) in results.as_chunks().0.iter().zip(&expected).enumerate() {
        let found = f64::from_ne_bytes(found);
        assert!((found - expected).abs() < 1e-9, "{name}, number {index}: {found} against {expected}");
    }
    assert!(compile_and_run(folder.path(), &["-DATG_SELF_TEST", "model.c", "-lm"]).status.success(), "{name}");
    statuses
}

#[test]
fn c_agrees_with_the_library_for_every_learner_and_status() {
    let statuses: Vec<Status> =
        MODELS.par_iter().flat_map(|(name, model)| statuses_on_which_c_agrees(name, model)).collect();
    for status in [Status::Fine, Status::Clamped, Status::OutsideData, Status::BadInput] {
        assert!(statuses.contains(&status), "{status:?}");
    }
}

#[test]
fn a_network_needs_no_library_and_its_self_test_notices_a_change() {
    let (folder, text) =
        (tempfile::tempdir().unwrap(), String::from_utf8(to_c(&MODELS[0].1, "model").unwrap()).unwrap());
    for (text, passes) in [(text.clone(), true), (text.replace("945.0) * h", "945.1) * h"), false)] {
        std::fs::write(folder.path().join("model.c"), text).unwrap();
        assert_eq!(compile_and_run(folder.path(), &["-O2", "-DATG_SELF_TEST", "model.c"]).status.success(), passes);
    }
}

#[test]
fn awkward_names_stay_identifiers_and_comments() {
    let name = "x */ #error /* ??/\n\\ é\\";
    let log = recording();
    let log = log.clone().with_column(name.into(), log.column("y").unwrap().to_vec()).unwrap();
    let structure = fixed(Layout::filter_bank(vec![(name.into(), Source::tap(name, 2))], &["u".into()]));
    let model =
        fit(&log, &structure, &Learner::Regression(Regression::LINEAR), &Default::default(), Stream::new(0)).unwrap();
    let (folder, text) = (tempfile::tempdir().unwrap(), to_c(&model, "2nd try-é*/").unwrap());
    assert!(String::from_utf8_lossy(&text).contains("int model_2nd_try_____step("));
    std::fs::write(folder.path().join("model.c"), text).unwrap();
    assert!(compile_and_run(folder.path(), &["-DATG_SELF_TEST", "model.c"]).status.success());
}
