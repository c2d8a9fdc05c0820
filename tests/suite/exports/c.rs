//! Exported C, compiled strictly and run against the library's stepper.

use std::path::Path;
use std::process::{Command, Output};

use atg::learn::{Learner, Model, Regression, Status, fit};
use atg::math::Stream;
use atg::output::export::to_c;
use rayon::prelude::*;

use super::{MODELS, recording};
use crate::models::feedforward;

/// Steps the model on the doubles in `inputs`, from the set point `START` if there is one, and writes each step's status
/// and outputs.
const DRIVER: &str = r#"
#define ATG_DECLARATIONS_ONLY
#include "model.c"
#include <stdio.h>
int main(void) {
    FILE *file = fopen("inputs", "rb");
    double inputs[model_INPUTS], results[1 + model_OUTPUTS];
    model_state state;
#ifdef START
    results[0] = START;
    if (model_start(&state, results) != model_FINE) return 1;
#else
    model_init(&state);
#endif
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

/// Each step's status and outputs from the C file, one step after another.
pub fn stepped_in_c(model: &Model, inputs: &[f64], start: Option<f64>) -> Vec<f64> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("inputs"), bytemuck::cast_slice(inputs)).unwrap();
    std::fs::write(folder.path().join("driver.c"), DRIVER).unwrap();
    std::fs::write(folder.path().join("model.c"), to_c(model, "model").unwrap()).unwrap();
    let start = start.map_or("-USTART".into(), |start| format!("-DSTART={start:?}"));
    let results = compile_and_run(folder.path(), &[&start, "driver.c", "model.c", "-lm"]).stdout;
    results.as_chunks().0.iter().map(|&bytes| f64::from_ne_bytes(bytes)).collect()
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
    let results = stepped_in_c(model, &inputs, None);
    assert_eq!(results.len(), expected.len());
    for (index, (found, expected)) in results.iter().zip(&expected).enumerate() {
        assert!((found - expected).abs() < 1e-9, "{name}, number {index}: {found} against {expected}");
    }
    std::fs::write(folder.path().join("model.c"), to_c(model, "model").unwrap()).unwrap();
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
    for (text, passes) in [(text.clone(), true), (text.replace("0.0625", "0.06251"), false)] {
        std::fs::write(folder.path().join("model.c"), text).unwrap();
        assert_eq!(compile_and_run(folder.path(), &["-O2", "-DATG_SELF_TEST", "model.c"]).status.success(), passes);
    }
}

/// As on an AVR or a C2000, where `double` is `float`.
#[test]
fn a_network_works_where_double_has_32_bits() {
    let (model, y) = (&MODELS[0].1, recording().column("y").unwrap()[..300].to_vec());
    let inputs: Vec<f64> = y.windows(model.layout.preview() + 1).flatten().copied().collect();
    let (folder, expected) = (tempfile::tempdir().unwrap(), stepped_in_c(model, &inputs, None));
    let inputs: Vec<f32> = inputs.iter().map(|&input| input as f32).collect();
    std::fs::write(folder.path().join("inputs"), bytemuck::cast_slice(&inputs)).unwrap();
    std::fs::write(folder.path().join("driver.c"), DRIVER.replace("double", "float")).unwrap();
    let text = String::from_utf8(to_c(model, "model").unwrap()).unwrap();
    std::fs::write(folder.path().join("model.c"), text.replace("double", "float")).unwrap();
    let flags = ["-fsingle-precision-constant", "-Wno-overflow", "driver.c", "model.c"];
    let results = compile_and_run(folder.path(), &flags).stdout;
    assert_eq!(results.len(), 4 * expected.len());
    for (found, expected) in results.chunks(8).zip(expected.chunks(2)) {
        let [status, output] = [0, 1].map(|part| f32::from_ne_bytes(found.as_chunks().0[part]));
        assert!(status < 3.0 && (f64::from(output) - expected[1]).abs() < 2e-3, "{status}: {output}, {expected:?}");
    }
}

#[test]
fn a_prediction_that_is_not_finite_holds_the_output_in_c_and_in_the_library() {
    let cubic = Learner::Regression(Regression { degree: 3, ..Regression::LINEAR });
    let structure = feedforward([("y".into(), "y".into(), 0)]).into();
    let model = fit(&recording(), &structure, &cubic, &Default::default(), Stream::new(0)).unwrap();
    let (inputs, mut runner) = ([0.1, 0.3, 1e200, 0.2], model.runner().unwrap());
    let mut step = |input: f64| [f64::from(runner.step(&[&[input]]).unwrap() as u8), runner.outputs()[0]];
    let steps = inputs.map(&mut step);
    assert_eq!((steps[2], steps[3][0]), ([3.0, steps[1][1]], 0.0));
    let from_c = stepped_in_c(&model, &inputs, None);
    assert!(from_c.iter().zip(steps.as_flattened()).all(|(a, b)| (a - b).abs() < 1e-12), "{from_c:?}, {steps:?}");
}

#[test]
fn awkward_names_stay_identifiers_and_comments() {
    let name = "x */ #error /* ??/\n\\ é\\";
    let log = recording();
    let log = log.clone().with_column(name.into(), log.column("y").unwrap().to_vec()).unwrap();
    let structure = feedforward([(name.into(), name.into(), 2)]).into();
    let model =
        fit(&log, &structure, &Learner::Regression(Regression::LINEAR), &Default::default(), Stream::new(0)).unwrap();
    let (folder, text) = (tempfile::tempdir().unwrap(), to_c(&model, "2nd try-é*/").unwrap());
    assert!(String::from_utf8_lossy(&text).contains("int model_2nd_try_____step("));
    std::fs::write(folder.path().join("model.c"), text).unwrap();
    assert!(compile_and_run(folder.path(), &["-DATG_SELF_TEST", "model.c"]).status.success());
}
