//! `learn_inverse`, its designs and its defaults, through the language.

mod defaults;
mod safety;
mod sizing;

use serde_json::Value as Json;

use crate::common::{pipeline, reports, run, succeeded};

/// The noisy pendulum, motions for it and its limits.
const PENDULUM: &str = "
    let robot = plant(\"std/pendulum\", noise: 0.0025)
    let task = [for period in [7, 11, 17]: signal(|t| 1 - cos(2 * pi * t / period), duration: 20)]
    let unseen = signal(|t| 0.9 - 0.9 * cos(0.7 * t), duration: 20)
    let box = limits(value: [-2, 5], velocity: 3, acceleration: 3)
";

fn numbers(list: &Json) -> Vec<f64> {
    list.as_array().unwrap().iter().map(|item| item.as_f64().unwrap()).collect()
}

/// The notes and warnings of a pipeline that must succeed.
#[track_caller]
fn remarks(source: &str) -> String {
    let (outcome, messages) = run(&pipeline(source), &Default::default());
    assert!(succeeded(&outcome), "{messages}");
    messages
}

#[test]
fn the_default_inverse_of_the_papers_plant_is_its_exact_one() {
    let found = reports(
        "let robot = linear_plant(a: [[0, 1], [-0.15, 0.8]], b: [[0], [1]], c: [[-0.2, 0.5]], dt: 0.015)
        let task = signal(|t| 3 - 3 * cos(t / 2), duration: 30)
        let run = learn_inverse(robot, task, limits(value: [-8, 20], velocity: 12, acceleration: 12), episodes: 3)
        let trace = track(robot, signal(|t| 2, duration: 3), run.model).traces[0]
        report steady = trace.reference[-1]
        report error = track(robot, signal(|t| 2 * sin(t / 3)**2, duration: 30), run.model).rms",
    );
    // The plant's static gain is 0.3 / 0.35.
    assert!((found["steady"].as_f64().unwrap() - 2.0 * 0.35 / 0.3).abs() < 1e-5, "{found}");
    assert!(found["error"].as_f64().unwrap() < 5e-4, "{found}");
}

#[test]
fn every_design_learns_the_noisy_pendulum() {
    for design in [
        "informative_trajectory()",
        "random_splines()",
        "multisines()",
        "informative_points(update: true)",
        "informative_points(utility: information_gain())",
        "informative_points(utility: |point| point.variance * (1 + abs(point.mean)))",
        "|state| signal(|t| 3 * sin(pi * t / 20)**2 * sin(state.episode * t / 5)**2, duration: 20)",
    ] {
        let found = reports(&format!(
            "{PENDULUM} let run = learn_inverse(robot, task, box, episodes: 4, design: {design})
            report errors = [for model in [none, run.model]: track(robot, unseen, model, settle: 1.5).rms]"
        ));
        let errors = numbers(&found["errors"]);
        assert!(errors[1] < errors[0] / 5.0, "{design}: {errors:?}");
    }
}

#[test]
fn every_utility_works_with_every_estimator() {
    let found = reports(&format!(
        "{PENDULUM} let log = record(robot, signal(|t| sin(t), duration: 10))
        let shape = features(from: |s| {{y: s.y}}, to: |s| {{u: s.u}})
        report gaps = [
            for estimator in [fisher(), bagging(members: 8), dropout(passes: 50)],
                utility in [entropy(), disagreement(), information_gain()]:
            diff(utilities(fit(log, shape, mlp(training: adam(steps: 300)), estimator: estimator), [[0], [2.5]], utility))[0]
        ]"
    ));
    // Far from the data there is more to learn than in its middle.
    assert!(numbers(&found["gaps"]).iter().all(|&gap| gap > 0.0), "{found}");
}

#[test]
fn a_posterior_update_spreads_the_chosen_points() {
    let found = reports(
        "let u = uniform(-1, 1, count: 50)
        let line = features(from: |s| {u: s.u}, to: |s| {y: s.y})
        let model = fit(log_of({u: u, y: u + normal(0, 0.1, count: 50)}), line, polynomial(2), estimator: fisher())
        let grid = [[-3], [3], [3.01], [3.02]]
        report first = highest(utilities(model, grid, entropy()), 1)[0]
        report next = highest(utilities(model, grid, entropy(), observed: [3]), 1)[0]",
    );
    assert!(found["next"] == 0 && found["first"] != 1, "{found}");
}

#[test]
fn a_target_stops_the_run_and_one_out_of_reach_is_named() {
    let with_target = |target: &str| {
        format!(
            "{PENDULUM} let run = learn_inverse(robot, task, box, episodes: 6, target: {target})
            report uncertainty = [for episode in run.episodes: episode.uncertainty]
            report model = run.model"
        )
    };
    let reached = numbers(&reports(&with_target("0.002"))["uncertainty"]);
    let (last, earlier) = reached.split_last().unwrap();
    assert!(reached.len() < 6 && *last <= 0.002 && earlier.iter().all(|&value| value > 0.002), "{reached:?}");
    // The first episode is too gentle to show the friction and the gravity, and its model is off by about 0.3.
    assert!(reached[0] > 0.03, "{reached:?}");
    assert!(remarks(&with_target("1e-9")).contains("above the target"));
}

#[test]
fn a_zero_outside_the_circle_is_named_and_inverted_through_preview() {
    // y(k+1) = 0.9·y(k) + … has its zero at 1.05: it first moves the wrong way.
    let source = "let robot = linear_plant(a: [[0, 1], [-0.72, 1.7]], b: [[0], [1]], c: [[0.42, -0.4]], dt: 0.05)
        let task = [for period in [8, 13]: signal(|t| sin(2 * pi * t / period)**3, duration: 40)]
        let run = learn_inverse(robot, task, limits(value: 4, velocity: 8, acceleration: 30), duration: 40, episodes: 4)
        report errors = [for model in [none, run.model]: track(robot, task, model, settle: 5).rms]";
    assert!(remarks(source).contains("non-minimum-phase"));
    let errors = numbers(&reports(source)["errors"]);
    assert!(errors[1] < errors[0] / 20.0, "{errors:?}");
}

#[test]
fn an_unstable_learned_loop_is_reported() {
    let with_zero = |c: &str| {
        remarks(&format!(
            "let robot = linear_plant(a: [[0, 1], [-0.15, 0.8]], b: [[0], [1]], c: [{c}], dt: 0.05)
            report model = learn_inverse(
                robot, signal(|t| sin(t), duration: 10), limits(value: 9), episodes: 1, start: white_noise(sd: 1, duration: 20),
                structure: inverse(relative_degree: 1), learner: linear(),
            ).model"
        ))
    };
    // Exact inversion has the plant's zero for a pole: 1.5 here, and 0.4 in the paper.
    assert!(with_zero("[-0.75, 0.5]").contains("locally unstable"));
    assert!(!with_zero("[-0.2, 0.5]").contains("locally unstable"));
}
