//! A feature with a memory works wherever a model does.

use crate::common::{atg, folder, reports};

/// A lag behind a gap of 0.4.
const PLANT: &str = "
fn describe() { #{ dt: 0.05, inputs: [\"u\"], states: [\"level\", \"far\"], outputs: [\"y\"] } }
fn step(x, u, p) {
    let far = min(max(x[1], u[0] - 0.2), u[0] + 0.2);
    [0.8 * x[0] + 0.2 * far, far]
}
fn output(x, p) { [x[0]] }";

#[test]
fn a_backlash_is_fitted_run_free_used_as_a_plant_and_saved() {
    let source = r#"
        let machine = plant("gap.rhai")
        let log = record(machine, signal(|t| sin(t) * sin(t / 3), duration: 30))
        let unseen = signal(|t| sin(2 * t) * sin(t / 5), duration: 30)
        let model = fit(log, features(from: |s| {y: s.y, push: backlash(s.u, 0.4)}, to: |s| {next: s.y[1]}))
        assert abs(model.coefficients.next.push - 0.2) < 1e-12
        assert score(model, record(machine, unseen)).rmse < 1e-12
        assert max(abs(record(plant(model), unseen).y - record(machine, unseen).y)) < 1e-12
        save model to "gap.safetensors"
        save model to "gap.c"
        save record(machine, unseen) to "unseen.csv""#;
    let check = r#"assert score(load("out/gap.safetensors"), read("out/unseen.csv")).rmse < 1e-12"#;
    let folder = folder(&[("gap.rhai", PLANT), ("fit.atg", source), ("check.atg", check)]);
    for arguments in [&["run", "fit.atg", "--out", "out"][..], &["run", "check.atg"]] {
        let ran = atg(folder.path(), arguments);
        assert_eq!(ran.status, 0, "{}{}", ran.stdout, ran.stderr);
    }
}

#[test]
fn an_inverse_with_a_backlash_tracks() {
    // u = y[1] is the exact inverse of a delay. Only a model whose play state runs in `track` finds it in these terms.
    let found = reports(
        "let delay = linear_plant([[0]], [[1]], [[1]], dt: 0.05)
        let log = record(delay, signal(|t| sin(t) * sin(t / 3), duration: 30))
        let parts = |s| {near: s.y[1] - 2 * backlash(s.y[1], 0.4), far: backlash(s.y[1], 0.4)}
        let model = fit(log, features(from: parts, to: |s| {u: s.u}))
        report far = model.coefficients.u.far
        report error = track(delay, signal(|t| 1 - cos(2 * t), duration: 10), model).rms",
    );
    assert!(
        (found["far"].as_f64().unwrap() - 2.0).abs() < 1e-12 && found["error"].as_f64().unwrap() < 1e-12,
        "{found}"
    );
}
