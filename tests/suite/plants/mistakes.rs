//! Wrong and runaway scripts.

use std::time::{Duration, Instant};

use atg::plant::Plant;
use atg::script::Datum;

use super::{line, load, run, script};

#[track_caller]
fn refused(text: &str, words: &str, wanted_line: usize) {
    let error = load(text).err().unwrap_or_else(|| panic!("accepted: {text}"));
    assert!(error.to_string().contains(words), "{text}\n{error}");
    assert_eq!(line(&error), Some(wanted_line), "{text}\n{error}");
}

#[test]
fn a_mistake_is_found_on_loading_at_its_line() {
    for (step, words) in [
        ("[-x[0]**2, 0]", "write `-(x**2)`"),
        ("[-2**2, 0]", "write `-(x**2)`"),
        ("[exp(-p.k**2), 0]", "write `-(x**2)`"),
        ("[3 * -sin(x[0])**2, 0]", "write `-(x**2)`"),
        ("if u[0] > 9 { return x; } -x[0]**2", "write `-(x**2)`"),
        ("[switch p.n { 3 => -2**2, _ => 0 }, 0]", "write `-(x**2)`"),
        ("[-1.0.exp(), 0]", "write `-exp(1.0)`"),
        ("[2 * -3.abs(), 0]", "write `-exp(1.0)`"),
        ("[x[0]^2, 0]", "write `x**2`"),
        ("[log(x[0]), 0]", "write `ln(x)`"),
        ("[x[0].log(), 0]", "write `ln(x)`"),
        ("[p.gain[0], 0]", "did you mean `gains`?"),
        ("if x[0] > 9 { [p.kk, 0] } else { x }", "unknown parameter `kk`"),
        ("if x[0] > 9 { [sine(1), 0] } else { x }", "unknown function `sine`"),
        ("let speed = 1; if x[0] > 9 { [sped, 0] } else { x }", "did you mean `speed`?"),
        ("[1, 2, 3]", "returns 3 numbers, but must return 2 numbers"),
        ("if x[0] > 9 { return [1]; } x", "returns 1 number, but must return 2 numbers"),
        ("let y = x;", "returns nothing"),
        ("[x[0] > 0, 0]", "an array that holds `true` or `false`"),
        ("[x[2], 0]", "index 2 is outside an array of 2 elements"),
        ("[2 * u, 0]", "`*` does not take a number and an array"),
        ("if u > 0 { x } else { x }", "`>` does not take an array and a number"),
        ("if x[0] { x } else { x }", "expected `true` or `false`"),
        ("[x[0] 1]", "not valid Rhai"),
    ] {
        refused(&script(&format!("let unused = 0;\n{step}"), ""), words, 4);
    }
}

#[test]
fn a_value_that_is_thrown_away_is_refused_at_its_line() {
    let helpers = "fn limited(v) { if v > 1 { return 1; } v }
        fn checked(v) { if v < 0 { throw `negative`; } limited(v) }
        fn zero(x) { x[0] = 0; }";
    let (braced, value, result) = ("ends at its last brace", "this value is thrown away", "result of this call");
    for (statement, words) in [
        ("let f = { if x[0] > 0 { 2.0 } else { -2.0 } + 0.5 * x[0] };", braced),
        ("let f = { switch p.n { 1 => 2.0, _ => 3.0 } - x[0] };", braced),
        ("if x[0] > 9 { [0, 0] }", braced),
        ("if x[0] > 9 { x[0] = 9; } else if x[0] < 0 { 0 }", braced),
        ("for i in 0..2 { if i > 0 { break i; } }", braced),
        ("let f = -p.k * x[0]; - 3 * x[1];", value),
        ("let f = if x[0] > 9 { return x; + [1] };", value),
        ("for i in 0..2 { x[i] + 1 }", value),
        ("x[0];", value),
        ("let y = x.map(|v| { 2 * v; v });", value),
        ("x[0] == 1;", "write `=` to assign"),
        ("clamp(x[0], -1, 1);", result),
        ("x[0].abs();", result),
        ("x.map(|v| 2 * v);", result),
        ("if x[0] > 1 { limited(x[0]); }", result),
        ("checked(x[0]);", result),
        ("zero(x);", "copies of its arguments"),
    ] {
        refused(&script(&format!("let unused = 0;\n{statement}\nx"), helpers), words, 4);
    }
    refused(&script("x", "const K = 2;\n + 3 * K;"), value, 6);
    let friction = "fn friction(v) {\n if v > 0 { 2.0 } else { -2.0 } + 0.5 * v\n}";
    refused(&script("[friction(x[0]), 0]", friction), "write `(if … { … } else { … }) + …`", 6);
}

#[test]
fn a_wrong_outline_is_refused() {
    let with = |keys: &str| format!("\nfn describe() {{ #{{ {keys} }} }}\nfn step(x, u, p) {{ x }}");
    refused(&with(r#"dt: 0, states: ["a"], inputs: ["u"]"#), "positive number of seconds", 2);
    refused(&with(r#"dt: 1, states: ["a"]"#), "gives no `inputs`", 2);
    refused(&with(r#"dt: 1, states: [], inputs: ["u"]"#), "one name or more", 2);
    refused(&with(r#"dt: 1, states: ["a"], inputs: ["a"]"#), "two columns named `a`", 2);
    refused(&with(r#"dt: 1, states: ["a"], inputs: ["u"], param: #{}"#), "did you mean `params`?", 2);
    refused(&script("x", "fn derivative(x, u, p) { x }"), "both `step` and `derivative`", 5);
    refused(&script("x", "fn done(x) { true }"), "write `fn done(x, p)`", 5);
    refused(&script("x", "fn outputs(x, p) { x }"), "did you mean `output`?", 5);
    refused(&script("x", "fn done(x, p) { 1 }"), "must return `true` or `false`", 5);
    refused(&script("x", "fn output(x, p) { [normal(0, 1)] }"), "give the plant `noise:`", 5);
    refused("", "no function `describe`", 1);

    let changed = |name: &str, value| Plant::from_script("test.rhai", &script("x", ""), &[(name.into(), value)]);
    assert!(changed("gain", Datum::Number(1.0)).unwrap_err().to_string().contains("did you mean `gains`?"));
    assert!(changed("k", Datum::Text("2".into())).unwrap_err().message.contains("is a number, but is given text"));
}

#[test]
fn a_failure_in_a_run_gives_the_line_the_step_and_the_state() {
    for (step, words) in [
        ("let b = sqrt(2.5 - x[0]);", "`b` is no longer finite but NaN, because `sqrt(-0.5)` is NaN"),
        ("let b = 1 / (3 - x[0]);", "`b` is no longer finite but inf, because `1 / 0` is inf"),
        ("let b = if x[0] == 3 { throw `too far: ${x[0]}`; } else { 0 };", "the script stopped: too far: 3"),
    ] {
        let plant = load(&script(&format!("let a = x[0] + 1;\n{step}\n[a, b]"), "")).unwrap();
        assert_eq!(plant.slow(), None);
        for plant in [&plant, &plant.interpreted()] {
            let error = run(plant, 10).unwrap_err();
            assert!(error.message.starts_with("at step 3, with a = 3, b = "), "{error}");
            assert!(error.message.contains(words), "{error}");
            assert_eq!(line(&error), Some(4), "{error}");
        }
    }
}

#[test]
fn a_script_reaches_no_file_clock_or_eval() {
    for step in
        [r#"eval("x")"#, r#"import "other" as other; x"#, "timestamp(); x", "sleep(9); x", r#"open_file("a"); x"#]
    {
        assert_eq!(line(&load(&script(step, "")).unwrap_err()), Some(3), "{step}");
    }
    assert!(load(&script(r#"Fn("eval").call("x")"#, "")).is_err());
}

#[test]
fn a_runaway_script_ends_in_an_error() {
    for (step, words) in [
        ("loop {}", "a loop that never ends"),
        ("while x[0] == 0 { try { throw 1; } catch {} } x", "a loop that never ends"),
        ("for i in 0..9000000000000000000 { x[0] += 1; } x", "a loop that never ends"),
        ("step(x, u, p)", "a recursion that never ends"),
        ("let a = []; a.pad(1000000000000, 0); x", "too large"),
        ("let a = [1]; loop { a += a; }", "too large"),
        ("let a = [1]; loop { a = [a, a]; }", "too large"),
        (r#"let a = "a"; loop { a += a; }"#, "too large"),
        ("let a = []; a.pad(9000, 0); loop { let b = a + []; }", "a loop that never ends"),
    ] {
        let began = Instant::now();
        let error = load(&script(step, "")).unwrap_err();
        assert!(error.to_string().contains(words), "{step}: {error}");
        assert!(began.elapsed() < Duration::from_secs(20), "{step} hangs");
    }
    refused("\nloop {}", "a loop that never ends", 2);
    assert!(load(&script(&format!("{}x{}", "(".repeat(10_000), ")".repeat(10_000)), "")).is_err());
}
