//! Each mistake beside its message, as snapshots. The needle of each case is what the message must say.

use atg::graph::Settings;

use crate::common::{failure, pipeline, snapshot};

const PLANT: &str = "let robot = linear_plant(a: [[0.5]], b: [[1]], c: [[1]], dt: 0.1)\n";

fn gallery(cases: &[(&str, &str)]) -> String {
    let entry = |(source, needle): &(&str, &str)| {
        let messages = failure(source);
        assert!(messages.contains(needle), "no `{needle}` in:\n{messages}");
        format!("----- source\n{source}\n----- message\n{messages}\n")
    };
    cases.iter().map(entry).collect()
}

#[test]
fn habits_from_python_and_matlab_get_the_right_spelling() {
    let cases = [
        ("x = 1", "let x = "),
        ("let net = mlp(hidden=[10])", "`hidden: "),
        ("# the gain\nlet k = 1", "`//`"),
        ("% the gain\nlet k = 1", "`//`"),
        ("let y = 2^3", "x**2"),
        ("let a = [1 2; 3 4]", "[[1, 2], [3, 4]]"),
        ("let a = [1, 2 3]", "comma"),
        ("let s = signal(|t| t\n  duration: 3)", "comma"),
        ("let k = 1;", "no semicolons"),
        ("let name = 'tanh'", "double quotes"),
        ("let on = True", "`true`"),
        ("let ok = 1 < 2 and 2 < 3", "a && b"),
        ("let ok = 1 ~= 2", "a != b"),
        ("def f(x):\n  return x", "fn name(a, b)"),
        ("let f = lambda t: t", "|t|"),
        ("let f = @(t) sin(t)", "|t|"),
        ("import numpy as np", "always in scope"),
        ("let y = np.sin(1)", "sin(x)"),
        ("let ys = [2 * x for x in 0..3]", "[for x in xs"),
        ("let xs = 1:10", "0..10"),
        ("let xs = range(10)", "0..10"),
        ("let xs = [1, 2]\nlet y = xs(1)", "xs[0]"),
        ("let xs = [1, 2]\nlet y = xs[end]", "xs[-1]"),
        ("let xs = [1, 2]\nlet y = xs .* xs", "drop the dot"),
        ("let a = [[1, 2]]\nlet b = a'", "transpose"),
        ("let a = [[1, 2]]\nlet b = a[0, 1]", "a[i][j]"),
        ("let y = log(10)", "ln(x)"),
        ("let t = 250\nlet y = t//100", "floor"),
        ("let y = 1 if 2 > 1 else 0", "if test { a } else { b }"),
        ("let y = 1\nprint(y)", "report name"),
    ];
    snapshot("language__habits", &gallery(&cases));
}

#[test]
fn mistakes_name_their_cause_and_remedy() {
    let with_plant = |rest: &str| format!("{PLANT}{rest}");
    let late_index = with_plant("report y = record(robot, signal(|t| 1, duration: 1)).y[50]");
    let column = with_plant("report y = record(robot, signal(|t| 1, duration: 1)).yy");
    let in_library = with_plant("let run = learn_inverse(robot, task: 3, limits: limits(value: 1))");
    let cases = [
        ("let gain = 2\nreport y = gian", "did you mean `gain`?"),
        ("report s = signal(|t| t, duraton: 3)", "did you mean `duration`?"),
        ("report s = signal(|t| t, duration: \"long\")", "expected a number, found"),
        ("report y = [1, 2] + [1, 2, 3]", "3"),
        ("let p = linear_plant(a: [[1, 0], [0, 1]], b: [[1]], c: [[1, 0]], dt: 1)", "`b`"),
        ("let a = b + 1\nlet b = c + 1\nlet c = a + 1", "↓"),
        ("let a = 1\nlet a = 2", "`a`"),
        ("report y = {kp: 1}.kd", "kp"),
        ("report y = sample(signal(|t| normal(), duration: 1), dt: 0.5)", "white_noise"),
        ("let rms = 0.31\nassert rms < 1 / 5, \"too large\"", "0.31 < 0.2 is false"),
        ("save [1] to \"../up.csv\"", "outside the output folder"),
        ("save [1] to \"list.cvs\"", "csv"),
        (&late_index, "50"),
        (&column, "did you mean `y`?"),
        (&in_library, "test.atg:2"),
    ];
    snapshot("language__mistakes", &gallery(&cases));
}

#[test]
fn one_check_finds_every_mistake() {
    let source = "let a = = 1\nlet b = sinn(2)\nlet c = linspace(0, 1, cont: 3)\nlet d = len(4)\nlet e = a + b + c + d";
    let pipeline = pipeline(source);
    let outcome = pipeline.check(&Settings::default());
    let lines: Vec<usize> =
        outcome.errors().map(|error| pipeline.program().sources[0].line_of(error.span.range().start)).collect();
    assert_eq!(lines, [1, 2, 3, 4]);
}
