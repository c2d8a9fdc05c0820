//! What programs mean. The expected values are worked out by hand.

use atg::Pipeline;
use atg::graph::Settings;
use serde_json::{Value as Json, json};

use crate::common::{failure, folder, pipeline, reports, run};

/// A number that is known only during the run, and equals 2.
const LATE: &str =
    "let late = len(record(linear_plant(a: [[0]], b: [[1]], c: [[1]], dt: 1), signal(|t| 1, duration: 5)).y[0..2])\n";

#[track_caller]
fn check(cases: &[(&str, Json)]) {
    for (expression, expected) in cases {
        assert_eq!(&reports(&format!("{LATE}report x = {expression}"))["x"], expected, "{expression}");
    }
}

#[test]
fn operators_bind_as_documented() {
    check(&[
        ("1/2", json!(0.5)),
        ("-3**2", json!(-9)),
        ("2**-1", json!(0.5)),
        ("2**3**2", json!(512)),
        ("1 + 2 * 3 - 4 / 8", json!(6.5)),
        ("10 - 4 - 3", json!(3)),
        ("-7 % 3", json!(2)),
        ("1 + 1..2 * 2", json!([2, 3])),
        ("1 < 2 && 2 < 1 || !false", json!(true)),
        ("1 + 3 |> sqrt() |> max(1)", json!(2)),
        ("(|a, b| a - b |> abs())(1, 4)", json!(3)),
        ("1_000 + .5 + 1e-1 * 10", json!(1001.5)),
    ]);
}

#[test]
fn lists_records_and_text() {
    check(&[
        ("[4, 5, 6][-1]", json!(6)),
        ("[4, 5, 6][1..3]", json!([5, 6])),
        ("3..3", json!([])),
        ("[1, 2] * [3, 4] + 1", json!([4, 9])),
        ("[for a in 0..2, b in [10, 20]: a + b]", json!([10, 20, 11, 21])),
        ("[for a in 0..3, b in 0..a if a > b: [a, b]]", json!([[1, 0], [2, 0], [2, 1]])),
        ("{a: 1, \"y[-1]\": 2}[\"y[-1]\"]", json!(2)),
        ("{a: {b: [7]}}.a.b[0]", json!(7)),
        ("merge({a: 1, b: 2}, {b: 3})", json!({"a": 1, "b": 3})),
        ("\"run \" + 3 + \"\\\"\"", json!("run 3\"")),
        ("{a: [1]} == {a: [1]}", json!(true)),
    ]);
}

#[test]
fn the_usual_maths() {
    check(&[
        ("[sum([1, 2, 6]), mean([1, 2, 6]), median([6, 1, 2]), median([1, 2, 6, 10])]", json!([9, 3, 2, 4])),
        ("[min([3, -1]), max(3, 7), abs(-2), floor(-0.5), ln(1), sin(0)]", json!([-1, 7, 2, -1, 0, 0])),
        ("linspace(-1, 1, 5)", json!([-1, -0.5, 0, 0.5, 1])),
        ("[cumsum([1, 2, 3]), diff([1, 4, 9]), argsort([5, 1, 3])]", json!([[1, 3, 6], [3, 5], [1, 2, 0]])),
        ("transpose([[1, 2], [3, 4]])", json!([[1, 3], [2, 4]])),
        ("dot([1, 2], [3, 4])", json!(11)),
    ]);
}

#[test]
fn the_graph_grows_where_it_depends_on_a_result() {
    check(&[
        ("[for i in 0..late: i * late]", json!([0, 2])),
        ("if late > 1 { \"yes\" } else { fail(\"an untaken branch ran\") }", json!("yes")),
        ("late > 5 && fail(\"the right side ran\")", json!(false)),
        ("repeat(10, 1, |last, k| last * late, until: |x| x > 5)", json!([1, 2, 4, 8])),
        ("repeat(late + 1, 0, |last, k| last + k)", json!([0, 1, 3])),
        ("(if late == 2 { sqrt } else { abs })(9)", json!(3)),
        ("[{a: late}, {a: 5}][late - 1].a", json!(5)),
    ]);
}

#[test]
fn functions_have_defaults_names_and_recursion() {
    let found = reports(
        "report x = [scaled(2), scaled(by: 10, x: 2), factorial(5), adder(1)(2)]
         fn scaled(x, by = x + 1) { let y = x * by return y }
         fn factorial(n) { return if n < 2 { 1 } else { n * factorial(n - 1) } }
         fn adder(a) { return |b| a + b + offset }
         let offset = 100",
    );
    assert_eq!(found["x"], json!([6, 20, 120, 103]));
}

#[test]
fn a_name_may_hide_a_built_in_but_not_from_the_standard_library() {
    assert_eq!(reports("let max = max(1, 2) let to = 3 report x = max + to")["x"], 5);
    let design = "let run = learn_inverse(plant(\"std/pendulum\"), signal(|t| 1 - cos(t), duration: 4),
                    limits(value: 3, velocity: 3), duration: 4, episodes: 1)
                  report count = len(run.episodes)";
    assert_eq!(reports(&format!("let repeat = 1 let concat = 2 fn join(a) {{ return a }} {design}"))["count"], 1);
}

#[test]
fn a_formula_gives_the_same_bits_as_the_same_arithmetic_on_numbers() {
    reports(
        "fn f(t) { let s = sum([for k in 1..4: sin(k * t) / k]) return if t > 1 { s ** 2 } else { -s % 0.3 } }
         let compiled = sample(signal(f, duration: 2), dt: 0.25)
         assert compiled.u[0..8] == [for i in 0..8: f(i * 0.25)]",
    );
}

#[test]
fn used_files_bring_functions_whose_paths_are_their_own() {
    let files = folder(&[
        ("lib/a.atg", "use \"b.atg\" fn first() { return read(\"x.csv\", dt: 1).y[0] * twice(gain) } let gain = 5"),
        ("lib/b.atg", "fn twice(x) { return 2 * x }"),
        ("lib/x.csv", "y\n7\n8\n"),
        ("main.atg", "use \"lib/a.atg\" let gain = 1 report x = first()"),
    ]);
    let (outcome, messages) = run(&Pipeline::load(&files.path().join("main.atg"), &[]).unwrap(), &Settings::default());
    assert_eq!(atg::output::json::value(&outcome.record()), json!({"x": 70}), "{messages}");
}

#[test]
fn a_large_grid_is_one_value_and_each_episode_is_nodes() {
    let nodes = |source: &str| {
        let (outcome, messages) = run(&pipeline(source), &Settings::default());
        assert!(!outcome.reports.is_empty(), "{messages}");
        outcome.steps.iter().filter(|step| step.node.is_some()).count()
    };
    assert_eq!(nodes("report n = len([for a in 0..400, b in 0..250: [a, a * b]])"), 0);
    let episodes = |count: usize| {
        nodes(&format!(
            "report ys = repeat({count}, 1, |last, k| record(plant(\"std/delay_chain\"), white_noise(sd: last, duration: 9)).u[0] ** 2)"
        ))
    };
    assert!(episodes(7) >= episodes(4) + 3);
}

#[test]
fn what_is_not_a_number_is_never_a_result() {
    for expression in ["0/0", "sqrt(-1)", "ln(late - 3)", "1/0", "[1, inf - inf]", "mean([])"] {
        let message = failure(&format!("{LATE}report x = {expression}"));
        assert!(message.contains("test.atg:2:"), "{message}");
    }
}
