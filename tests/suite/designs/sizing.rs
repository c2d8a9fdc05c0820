//! Experiments stay near the task and inside the output bound, and stop on a plant that is not stable.

use super::numbers;
use crate::common::{atg, failure, folder, project, reports};

/// A resonance, with a task of about two thirds of the bound.
const RINGING: &str = "
    let ringing = linear_plant(a: [[0, 1], [-1, -0.3]], b: [0, 1], c: [1, 0], dt: 0.02, continuous: true, noise: 0.001)
    let task = [for period in [5, 8]: signal(|t| 0.25 * (1 - cos(2 * pi * t / period)), duration: 16)]
    let box = limits(value: 1, velocity: 3, acceleration: 10, output: 0.65)
";

/// The reports of a pipeline whose `robot` is a well-damped mode that `drive` excites, and that rests at 100.
fn with_drive(drive: &str, source: &str) -> serde_json::Value {
    let script = format!(
        "fn describe() {{ #{{ dt: 0.02, states: [\"x\", \"v\"], inputs: [\"u\"], outputs: [\"y\"] }} }}
        fn derivative(x, u, p) {{ [x[1], 16 * ({drive} - x[0]) - 3 * x[1]] }}
        fn output(x, p) {{ [100 + x[0]] }}"
    );
    let files = folder(&[("robot.rhai", &script)]);
    let path = files.path().join("robot.rhai");
    reports(&format!(
        "let robot = plant({path:?}, noise: 0.001)
        let task = signal(|t| 101 - cos(t), duration: 20)
        {source}"
    ))
}

#[test]
fn no_random_resonance_passes_its_bound() {
    let study = project("benches/output_bound.atg");
    let arguments = ["run", study.to_str().unwrap(), "--no-cache", "--json", "--set", "episodes=5", "--seeds", "0..12"];
    let found = atg(folder(&[]).path(), &arguments).json();
    let peak = |run: &serde_json::Value| run["reports"]["peak"].as_f64().unwrap();
    let peaks: Vec<f64> = found["runs"].as_array().unwrap().iter().map(peak).collect();
    assert!(peaks.len() == 12 && peaks.iter().all(|&peak| peak <= 1.0), "{peaks:?}");
    // Standing still would be safe too.
    assert!(atg::math::stats::median(&peaks) > 0.5, "{peaks:?}");
}

#[test]
fn the_first_reference_keeps_a_bound_far_inside_the_limits() {
    reports(
        "let task = signal(|t| 0.2 * (1 - cos(t)), duration: 20)
        let box = limits(value: 10, velocity: 30, acceleration: 100, output: 0.5)
        let run = learn_inverse(plant(\"std/pendulum\"), task, box, episodes: 6)
        assert max(abs(run.log.y)) <= 0.5
        assert track(plant(\"std/pendulum\"), task, run.model, settle: 1.5).rms < 0.001",
    );
}

#[test]
fn a_resonance_is_learned_inside_its_bound() {
    reports(&format!(
        "{RINGING} let runs = [for index in 0..3: learn_inverse(ringing, task, box, episodes: 4)]
        assert all([for run in runs: max(abs(run.log.y)) <= 0.65 && len(run.episodes) == 4])
        assert all([for run in runs: track(ringing, signal(|t| sin(t / 2)**4 / 2, duration: 20), run.model).rms < 0.01])"
    ));
}

#[test]
fn a_design_of_the_users_own_is_scaled_and_says_why() {
    let found = reports(&format!(
        "{RINGING} let resonant = |state| signal(|t| sin(pi * t / 20)**2 * sin(t), duration: 20)
        let run = learn_inverse(ringing, task, box, episodes: 5, design: resonant)
        assert max(abs(run.log.y)) <= 0.65 && max(abs(run.log.y)) > 0.4
        report repair = run.episodes[-1].repair"
    ));
    assert!(found["repair"].as_str().unwrap().contains("inside its bounds"), "{found}");
}

#[test]
fn generous_limits_are_not_used() {
    for design in ["informative_trajectory()", "random_splines()", "multisines()"] {
        let found = reports(&format!(
            "let pendulum = plant(\"std/pendulum\", noise: 0.001)
            let task = signal(|t| 1 - cos(t), duration: 20)
            let run = learn_inverse(pendulum, task, limits(value: 5000, velocity: 5000, acceleration: 5000), episodes: 5, design: {design})
            report found = [max(abs(run.log.u)), max(abs(diff(run.log.u))) / pendulum.dt, track(pendulum, task, run.model, settle: 1.5).rms]"
        ));
        let found = numbers(&found["found"]);
        assert!(found[0] < 6.0 && found[1] < 8.0 && found[2] < 0.005, "{design}: {found:?}");
    }
}

#[test]
fn nearness_is_judged_on_the_output_whatever_the_units_of_the_input() {
    for (unit, most) in [(1e-4, 5e4), (1e3, 5e-3)] {
        let source = format!(
            "let run = learn_inverse(robot, task, limits(value: {most}), episodes: 5)
            report found = [max(abs(run.log.y - 100)), track(robot, task, run.model, settle: 2).rms]"
        );
        let found = numbers(&with_drive(&format!("{unit:?} * u[0]"), &source)["found"]);
        assert!((1.8..4.2).contains(&found[0]) && found[1] < 0.001, "{unit}: {found:?}");
    }
}

#[test]
fn a_gain_that_grows_with_amplitude_stays_inside_the_bound() {
    for drive in ["u[0] + 2 * u[0]**3", "0.3 * u[0] + 3 * u[0] * abs(u[0])", "3 * (u[0] - clamp(u[0], -0.2, 0.2))"] {
        let source = "let box = limits(value: 10, output: [97.5, 102.5])
            report peak = max(abs(learn_inverse(robot, task, box, episodes: 7, design: multisines()).log.y - 100))";
        let peak = with_drive(drive, source)["peak"].as_f64().unwrap();
        assert!((1.0..=2.5).contains(&peak), "{drive}: {peak}");
    }
}

#[test]
fn an_output_that_rests_on_its_bound_is_refused() {
    let source = format!("{RINGING} report run = learn_inverse(ringing, task, limits(value: 1, output: [0, 1])).log");
    assert!(failure(&source).contains("no room"));
}

#[test]
fn an_unstable_plant_is_named_after_its_first_episode() {
    for matrices in [
        "a: [[1.05]], b: [1], c: [1]",
        "a: [[1.001]], b: [0.02], c: [1]",
        "a: [[1]], b: [0.02], c: [1]",
        "a: [[0, 1], [-4, 0.1]], b: [0, 4], c: [1, 0], continuous: true",
    ] {
        let message = failure(&format!(
            "let robot = linear_plant({matrices}, dt: 0.02, noise: 0.001)
            let box = limits(value: [-2, 4], velocity: 3, acceleration: 3)
            report log = learn_inverse(robot, signal(|t| 1 - cos(t), duration: 10), box, episodes: 1).log"
        ));
        assert!(message.contains("the plant is unstable"), "{matrices}: {message}");
    }
}

#[test]
fn a_bound_close_to_one_side_of_the_rest_leaves_the_other_free() {
    let source = "let run = learn_inverse(robot, task, limits(value: 5, output: [99.8, 102.4]), episodes: 7)
        report found = [min(run.log.y), max(run.log.y), track(robot, task, run.model, settle: 2).rms]";
    let found = numbers(&with_drive("u[0]", source)["found"]);
    assert!(found[0] >= 99.8 && (101.0..=102.4).contains(&found[1]) && found[2] < 0.001, "{found:?}");
}
