//! Logs in pipelines.

use serde_json::json;

use super::{assert_close, assert_says};
use crate::common::{atg, failure, folder, reports};

fn numbers(value: &serde_json::Value) -> Vec<f64> {
    value.as_array().unwrap().iter().map(|item| item.as_f64().unwrap()).collect()
}

#[test]
fn every_form_gives_the_coefficients() {
    for (file, arguments) in [
        ("clean.csv", ""),
        ("title_rows.csv", ""),
        ("numpy_savetxt.txt", ""),
        ("dropout_gap.csv", ""),
        ("spreadsheet_de.csv", r#"time: "Zeit / s", columns: {u: "Stellgröße / V", y: "Weg / mm"}"#),
        ("scope.csv", r#"time: 0, columns: {u: "1", y: 2}"#),
        ("whitespace.dat", "dt: 0.02, columns: {u: 0, y: 1}"),
        ("ros_topic.csv", r#"time: "%time", columns: {u: "field.effort0", y: "field.position0"}"#),
        ("autopilot.csv", r#"time_unit: "us", columns: {u: "control[0]", y: "xyz[0]"}"#),
        ("sparse_topics.csv", r#"columns: {u: "/cmd/effort", y: "/joint/position"}"#),
        ("bad_cell.csv", r#"missing: "split""#),
    ] {
        let found = reports(&format!(
            r#"let log = read("tests/fixtures/logs/{file}", {arguments})
            let terms = fit(log, narx(inputs: ["u"], outputs: ["y"], nu: 1, ny: 2), linear()).coefficients.y
            report terms_ = [terms["y[-1]"], terms["y[-2]"], terms["u[-1]"], log.dt]"#
        ));
        assert_close(&numbers(&found["terms_"]), [1.5, -0.7, 0.25, 0.02], 1e-6);
    }
}

#[test]
fn rows_and_columns_are_chosen() {
    let found = reports(
        r#"let log = log_of({U: 0..10, y: 10..20}, dt: 0.5)
        let twice = join([log, log])
        report by_time = slice(log, from: 1, to: 2.5).u
        report by_row = [for part in slice(log, rows: [1, 2, 5, -1]).episodes: part.t]
        report by_episode = slice(twice, episodes: [-1], to: 1).y
        report parts = [split(log).train.rows, split(log).test.y[0]]
        report renamed = select(log, {out: "y", into: "u"}).columns"#,
    );
    let expected = json!({
        "by_time": [2, 3, 4], "by_row": [[0.5, 1], [2.5], [4.5]], "by_episode": [10, 11], "parts": [7, 17],
        "renamed": ["out", "into"],
    });
    assert_eq!(found.to_string().replace(".0", ""), expected.to_string());
}

#[test]
fn derived_columns_stay_inside_episodes() {
    let found = reports(
        "let run = log_of({y: [0, 1, 4, 9]}, dt: 0.5)
        let log = join([run, run]) |> derive(|s| {step: s.y - s.y[-1], late: s.t[1]}) 
        report step = log.step
        report late = log.late
        let rates = join([run, run]) |> differentiate(\"y\") |> differentiate(\"y\", order: 2)
        report speed = rates.y_dot
        report acceleration = rates.y_ddot",
    );
    assert_eq!(numbers(&found["step"]), [1.0, 3.0, 1.0, 3.0]);
    assert_eq!(numbers(&found["late"]), [1.0, 1.5, 1.0, 1.5]);
    assert_close(&numbers(&found["speed"]), [0.0, 4.0, 8.0, 12.0].repeat(2), 1e-12);
    assert_close(&numbers(&found["acceleration"]), [8.0; 8], 1e-12);
}

#[test]
fn filters_part_slow_from_fast() {
    reports(
        r#"let t = (0..2000) * 0.001
        let slow = sin(2 * pi * 2 * t)
        let fast = 0.3 * sin(2 * pi * 230 * t)
        let log = log_of({y: slow + fast, mode: floor(t)}, dt: 0.001)
        fn middle(log) { return slice(log, from: 0.5, to: 1.5) }
        let parted = log |> lowpass(20, {low: "y"}) |> highpass(20, {high: "y"}) |> smooth(31, {calm: "y"}) |> middle
        assert max(abs(parted.low - slow[500..1500])) < 1e-6
        assert max(abs(parted.high - fast[500..1500])) < 1e-6
        assert max(abs(parted.calm - parted.low)) < 0.03
        let coarse = resample(log, 0.01, hold: ["mode"]) |> middle
        assert max(abs(coarse.y - sin(2 * pi * 2 * coarse.t))) < 1e-4
        assert max(abs(coarse.mode - floor(coarse.t + 1e-9))) == 0
        let both = align([log, select(coarse, {again: "y"})])
        assert both.rows == 100 && max(abs(both.y - both.again)) < 1e-12"#,
    );
}

#[test]
fn mistakes_name_their_remedy() {
    for (expression, words) in [
        ("slice(log, from: 9)", ["no rows", "0 to 1.5 s"]),
        ("slice(log, episodes: [1])", ["no episode 1", "from 0"]),
        ("split(log, share: 70)", ["empty", "between 0 and 1"]),
        ("derive(log, |s| s.y)", ["record", "{"]),
        ("derive(log, |s| {x: 1 / s.y})", ["`x`", "row 0"]),
        ("derive(log, |s| {x: s.z})", ["`z`", "`y`"]),
        ("lowpass(log_of({y: [1]}), 2)", ["sample time", "dt:"]),
        ("lowpass(log, 2)", ["cutoff", "1 Hz"]),
        ("smooth(log, 4)", ["window", "odd"]),
        ("log_of({u: [1], y: [1, 2]})", ["`y`", "2 rows"]),
        ("read(\"tests/fixtures/logs/ros_topic.csv\")[\"field.header.frame_id\"]", ["line 2", "base_link"]),
    ] {
        assert_says(failure(&format!("let log = log_of({{y: 0..4}}, dt: 0.5)\nreport x = {expression}")), &words);
    }
}

#[test]
fn a_check_knows_the_columns_from_the_header() {
    let pipeline =
        |column: &str| format!("report x = (read(\"run.csv\") |> differentiate(\"y\") |> slice(to: 1)).{column}");
    let log = "t,u,Y\n0,1,2\n0.1,1,2\n0.2,1,oops\n0.3,1,2\n";
    let files = folder(&[("run.csv", log), ("right.atg", &pipeline("y_dot")), ("wrong.atg", &pipeline("y_dto"))]);
    assert_eq!(atg(files.path(), &["check", "right.atg"]).status, 0);
    let (wrong, ran) = (atg(files.path(), &["check", "wrong.atg"]), atg(files.path(), &["run", "right.atg"]));
    assert_eq!((wrong.status, ran.status), (2, 1));
    assert_says(wrong.stderr, &["y_dot"]);
    assert_says(ran.stderr, &["line 4", "oops"]);
}
