//! `identify` on systems whose equations are known, and which none of its settings were chosen on.

use atg::learn::identify::{Identified, Question, identify};
use atg::learn::{Horizon, forecast};
use atg::math::{Stream, stats};

use super::{Log, coefficient, log, names, noise, plus, respond};
use crate::common::{failure, pipeline, reports, run};

fn identified(log: &Log, inputs: &[&str], outputs: &[&str]) -> Identified {
    let question = Question { inputs: &names(inputs), outputs: &names(outputs), angles: &[], max_lag: 50, effort: 0.3 };
    identify(log, question, Stream::new(0)).unwrap()
}

fn free_run_errors(found: &Identified, log: &Log) -> Vec<f64> {
    forecast(&found.model, log, Horizon::Free, 20).unwrap().rmse().unwrap()
}

#[test]
fn a_long_delay_is_found_exactly() {
    let u = noise(1, 600, 1.0);
    let y = respond(&u, |y, u| 1.2 * y(1) - 0.5 * y(2) + u(23) + 0.4 * u(24));
    let model = identified(&log(&[("u", &u), ("y", &y)]), &["u"], &["y"]).model;
    let narx = model.layout.narx.as_ref().unwrap();
    assert_eq!((narx.delay, narx.nu, narx.ny), (23, 24, 2));
    assert!((coefficient(&model, "y", "u[-24]") - 0.4).abs() < 1e-9);
}

#[test]
fn sensor_noise_does_not_inflate_the_order() {
    let u = noise(6, 6000, 1.0);
    let y = plus(&respond(&u, |y, u| 1.6 * y(1) - 0.8 * y(2) + 0.2 * u(1)), &noise(7, 6000, 0.01));
    let model = identified(&log(&[("u", &u), ("y", &y)]), &["u"], &["y"]).model;
    assert_eq!(model.layout.narx.as_ref().unwrap().ny, 2, "{:?}", model.equations());
    assert!((coefficient(&model, "y", "y[-2]") + 0.8).abs() < 0.001);
}

#[test]
fn a_noisy_nonlinear_system_is_found_to_well_below_its_noise() {
    let truth = |u: &[f64]| respond(u, |y, u| 0.9 * y(1) - 0.4 * y(2) + u(2) + 0.3 * u(2) * u(2) - 0.2 * y(1) * u(2));
    let (u, unseen) = (noise(2, 5000, 0.5), noise(3, 500, 0.5));
    let found = identified(&log(&[("u", &u), ("y", &plus(&truth(&u), &noise(4, 5000, 0.05)))]), &["u"], &["y"]);
    let error = free_run_errors(&found, &log(&[("u", &unseen), ("y", &truth(&unseen))]))[0];
    assert!(error < 0.01, "{error} from {}", found.recipe);
}

#[test]
fn two_outputs_of_two_inputs_are_found_over_episodes() {
    let episode = |seed: u64| {
        let (a, b) = (noise(seed, 150, 1.0), noise(seed + 50, 150, 1.0));
        let level = respond(&plus(&a, &b), |y, u| y(1) + 0.1 * u(1));
        log(&[("a", &a), ("b", &b), ("level", &level), ("lag", &respond(&b, |y, u| 0.7 * y(1) + u(2)))])
    };
    let found = identified(&Log::join(&[episode(1), episode(2), episode(3)]).unwrap(), &["a", "b"], &["level", "lag"]);
    assert!(free_run_errors(&found, &episode(4)).iter().all(|&error| error < 1e-9), "{}", found.recipe);
}

#[test]
fn short_episodes_are_identified() {
    let found = reports(
        "let short = join([for i in 0..40: record(plant(\"std/delay_chain\"), white_noise(sd: 1, duration: 30))])
        report lags = identify(short).lags",
    );
    assert!(found["lags"]["nu"] == 7, "{found}");
}

#[test]
fn a_slow_clean_log_gives_a_model_that_runs_free_on_an_unseen_one() {
    let errors = |spread: f64| {
        let found = reports(&format!(
            "let slow = record(plant(\"std/mountain_car\"), white_noise(sd: {spread}, duration: 1000))
            let unseen = record(plant(\"std/mountain_car\"), white_noise(sd: {spread}, duration: 1000))
            let plain = fit(slow, narx(inputs: [\"force\"], outputs: [\"position\", \"velocity\"]))
            report errors = [for model in [identify(slow, effort: 0.05), plain]:
              score(model, unseen, horizon: \"free\").nrmse.position]"
        ));
        [0, 1].map(|model| found["errors"][model].as_f64().unwrap())
    };
    let [error, linear] = errors(0.25);
    assert!(error < 0.01 && linear > 0.05, "{error}, and {linear} for a linear model");
    // Now one force in twenty is clipped, which no polynomial follows, and nothing damps the error that this leaves.
    let [error, linear] = errors(0.5);
    assert!(error < 0.12 && linear > 0.5, "{error}, and {linear} for a linear model");
}

#[test]
fn an_end_stop_is_found_and_a_mere_peak_is_not() {
    let u = respond(&noise(5, 4200, 1.0), |y, u| 0.5 * y(1) + u(0));
    let stopped = respond(&u, |y, u| (0.8 * y(1) + 0.3 * u(1)).min(0.9));
    let found = identified(&log(&[("u", &u), ("y", &stopped)]), &["u"], &["y"]);
    assert_eq!(found.model.layout.narx.as_ref().unwrap().saturation[0].high, 0.9);
    assert!(found.validation_error < 1e-3, "{} from {}", found.validation_error, found.recipe);

    let rounded: Vec<f64> = respond(&u, |y, u| 0.8 * y(1) + 0.3 * u(1)).iter().map(|y| (20.0 * y).round()).collect();
    assert!(stats::deviation(&rounded) > 10.0);
    assert_eq!(
        identified(&log(&[("u", &u), ("y", &rounded)]), &["u"], &["y"]).model.layout.narx.unwrap().saturation,
        []
    );
}

#[test]
fn the_printed_call_gives_the_same_model() {
    let log = "let u = white_noise(sd: 0.7, duration: 8) |> sample(dt: 0.1)
        let log = log_of({\"a \\\"push\\\"\": u.u, y: concat([0], tanh(3 * u.u[0..79]))})\n";
    let predictions = |call: &str| format!("{log}report predicted = score({call}, log).predicted");
    let chosen = predictions("identify(log, \"a \\\"push\\\"\", \"y\")");
    let (_, messages) = run(&pipeline(&chosen), &Default::default());
    let call = messages.lines().find_map(|line| Some(&line[line.find("fit(log")?..])).expect(&messages);
    assert!(call.contains("mlp("), "a network also needs the same random stream: {call}");
    assert_eq!(reports(&predictions(call)), reports(&chosen));
}

#[test]
fn a_log_that_cannot_tell_is_refused_with_the_reason() {
    for (columns, reason) in [
        ("u: uniform(count: 12), y: uniform(count: 12)", "record at least 30"),
        ("u: 0 * (0..90), y: uniform(count: 90)", "`u` never changes"),
        ("u: uniform(count: 90), z: uniform(count: 90)", "`z`"),
    ] {
        let message = failure(&format!("report model = identify(log_of({{{columns}}}), \"u\", \"y\")"));
        assert!(message.contains(reason), "{message}");
    }
}

#[test]
fn an_inverse_from_a_file_alone_tracks() {
    let found = reports(
        "let robot = plant(\"std/pendulum\", noise: 0.001)
        let recorded = record(robot, signal(|t| 2 * sin(t / 4) * sin(t + t**2 / 60), duration: 60))
        let model = identify_inverse(log_of({push: recorded.u, y: recorded.y}, dt: robot.dt), \"push\", \"y\")
        let error = score(model, record(robot, signal(|t| sin(t) * sin(t / 3), duration: 20)) |> select({push: \"u\", y: \"y\"}))
        report share = error.nrmse",
    );
    assert!(found["share"].as_f64().unwrap() < 0.05, "{found}");
}
