//! The exercise's pipelines against the answers that NumPy and Gymnasium give.

use atg::Pipeline;
use atg::output::json;
use serde_json::Value as Json;

use crate::common::{project, run, succeeded};

fn results(name: &str, changes: &[(&str, &str)]) -> Json {
    let changes: Vec<(String, String)> = changes.iter().map(|&(name, value)| (name.into(), value.into())).collect();
    let pipeline = Pipeline::load(&project(&format!("pipelines/exercise/{name}.atg")), &changes).unwrap();
    let (outcome, messages) = run(&pipeline, &Default::default());
    assert!(succeeded(&outcome), "{messages}");
    json::value(&outcome.record())
}

fn expected() -> Json {
    serde_json::from_slice(&std::fs::read(project("tests/fixtures/reference/expected.json")).unwrap()).unwrap()
}

#[track_caller]
fn assert_agree(found: &Json, expected: &Json, tolerance: f64) {
    assert!((found.as_f64().unwrap() - expected.as_f64().unwrap()).abs() <= tolerance, "{found} against {expected}");
}

#[test]
fn both_wheelbase_estimators_agree_on_both_logs() {
    for log in ["car_clean", "car_noisy"] {
        let file = project(&format!("tests/fixtures/reference/{log}.csv"));
        let (found, expected) = (results("2_wheelbase", &[("file", file.to_str().unwrap())]), &expected()[log]);
        assert_agree(&found["mean_of_ratios"], &expected["mean_of_ratios_where_rate_above_0.05"], 1e-9);
        assert_agree(&found["least_squares"], &expected["least_squares_on_rate"], 1e-9);
    }
}

#[test]
fn the_pd_law_has_both_outcomes() {
    let found = results("3d_inverse", &[]);
    assert_agree(&found["gain"]["robust"], &(1.0 / 0.0015).into(), 6.667);
    for (case, expected) in expected()["mountain_car_pd"].as_object().unwrap() {
        assert_eq!(found[case]["reached_goal"], expected["reached_goal"]);
        for figure in ["steps", "highest", "saturated_steps"] {
            assert_agree(&found[case][figure], &expected[figure], 1e-6);
        }
    }
}
