//! The default inverse is an ordinary fit, and does what the README says.

use atg::math::stats;

use super::{PENDULUM, numbers};
use crate::common::{atg, failure, project, reports};

#[test]
fn ten_episodes_cut_the_error_of_every_noisy_plant_as_the_readme_says() {
    let readme = std::fs::read_to_string(project("README.md")).unwrap();
    let claimed: f64 = readme.split(" times or more").next().unwrap().rsplit(' ').next().unwrap().parse().unwrap();
    for name in ["paper", "pendulum", "arm", "quadrotor", "delayed_servo", "creeping_stage"] {
        let setting = format!("name={name}");
        let arguments =
            ["run", "pipelines/suite.atg", "--no-cache", "--json", "--seeds", "100..103", "--set", &setting];
        let sweep = atg(&project(""), &arguments).json();
        let reports = sweep["runs"].as_array().unwrap().iter().map(|run| &run["reports"]);
        let gains =
            Vec::from_iter(reports.map(|run| run["without_network"].as_f64().unwrap() / numbers(&run["rms"])[9]));
        assert!(stats::median(&gains) >= claimed, "{name}: {gains:?}");
    }
}

#[test]
fn naming_a_default_changes_nothing() {
    let found = reports(&format!(
        "{PENDULUM} fn outcome(structure = none, learner = none, estimator = none) {{
            let run = learn_inverse(
                robot, task, box, episodes: 2, structure: structure, learner: learner, estimator: estimator, stream: \"same\",
            )
            return [run.episodes[-1].uncertainty, track(robot, unseen, run.model).rms]
        }}
        let named = inverse(inputs: \"u\", outputs: \"y\")
        report all = [outcome(), outcome(named), outcome(learner: growing()), outcome(estimator: fisher()), outcome(estimator: true)]"
    ));
    let all = found["all"].as_array().unwrap();
    assert!(all.iter().all(|outcome| numbers(outcome) == numbers(&all[0])), "{found}");
}

#[test]
fn the_default_design_serves_every_learner_and_estimator() {
    for parts in [
        "learner: polynomial(3), estimator: bagging()",
        "learner: gp(points: 60)",
        "learner: mlp(hidden: [6], bypass: true)",
        "estimator: bagging(members: 4, control: 4)",
        "structure: inverse(relative_degree: 2)",
    ] {
        let found = reports(&format!(
            "{PENDULUM} let run = learn_inverse(robot, task, box, episodes: 3, {parts})
            report errors = [for model in [none, run.model]: track(robot, unseen, model, settle: 1.5).rms]"
        ));
        let errors = numbers(&found["errors"]);
        assert!(errors[1] < errors[0] / 5.0, "{parts}: {errors:?}");
    }
}

#[test]
fn a_structure_that_does_not_suit_the_plant_is_refused_before_any_experiment() {
    for (structure, reason) in
        [("inverse(outputs: \"nowhere\")", "`nowhere`"), ("narx(\"u\", \"y\", nu: 1, ny: 1)", "the plant takes `u`")]
    {
        let run = format!("learn_inverse(robot, task, box, episodes: 2, structure: {structure})");
        assert!(failure(&format!("{PENDULUM} report episodes = len({run}.episodes)")).contains(reason));
    }
}

#[test]
fn information_gain_is_measured_against_the_models_own_noise() {
    let found = reports(
        "let u = uniform(-1, 1, count: 200)
        let log = log_of({u: u, y: u + normal(0, 0.1, count: 200)})
        let line = features(from: |s| {u: s.u}, to: |s| {y: s.y})
        let models = [for learner in [linear(), mlp(hidden: [])]: fit(log, line, learner, estimator: fisher())]
        report gains = [for model in models: utilities(model, [[3]], information_gain())[0]]
        report ratio = predict(models[0], {u: 3}, variance: true) / score(models[0], log).rmse**2",
    );
    // A noisy observation there explains the share v²/(v + σ²)² of another's variance.
    let explained = 1.0 / (1.0 + 1.0 / found["ratio"].as_f64().unwrap());
    let expected = -0.5 * libm::log1p(-explained * explained);
    assert!(numbers(&found["gains"]).iter().all(|gain| (gain / expected - 1.0).abs() < 0.02), "{found}: {expected}");
}

#[test]
fn a_noisy_output_does_not_swell_the_deviation_of_a_quiet_one() {
    reports(
        "let x = uniform(-1, 1, count: 400)
        let log = log_of({x: x, a: 2 * x + normal(0, 0.001, count: 400), b: x + normal(0, 0.5, count: 400)})
        let both = features(from: |s| {x: s.x}, to: |s| {a: s.a, b: s.b})
        let learners = [mlp(hidden: [4]), growing()]
        let deviations = [for learner in learners: sqrt(predict(fit(log, both, learner, estimator: true), {x: 0.3}, variance: true).a)]
        assert max(deviations) < 0.001 && min(deviations) > 0.00001",
    );
}
