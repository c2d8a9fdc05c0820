//! What a script means, on the tape and in the interpreter.

use std::f64::consts::PI;

use atg::math::Stream;

use super::{bits, load, run, script};

/// Steps once from a = 3, b = −0.5 under u = 0.25, both ways, and returns the next `a` and the slow line.
#[track_caller]
fn next_a(step: &str, rest: &str) -> (f64, Option<usize>) {
    let plant = load(&script(step, rest)).unwrap_or_else(|error| panic!("{step}: {error}"));
    let [fast, slow] = [&plant, &plant.interpreted()].map(|plant| {
        let log = plant.record_samples(vec![vec![0.25; 2]], Some(&[3.0, -0.5]), Stream::new(0));
        log.unwrap_or_else(|error| panic!("{step}: {error}"))
    });
    assert_eq!(bits(&fast), bits(&slow), "{step}");
    (fast.column("a").unwrap()[1], plant.slow().map(|slow| slow.line))
}

#[test]
fn numbers_mean_what_an_engineer_means() {
    for (expression, wanted) in [
        ("1/2", 0.5),
        ("7 / 2 * x[0]", 10.5),
        ("sin(1)", libm::sin(1.0)),
        ("2**-1", 0.5),
        ("2**3**2", 512.0),
        ("-(x[0]**2)", -9.0),
        ("(-x[0])**2", 9.0),
        ("1 - x[0]**2", -8.0),
        ("1 -2**2", -3.0),
        ("10**30", 1e30),
        ("4000000000 * 4000000000", 1.6e19),
        ("x[0]**0.5", libm::pow(3.0, 0.5)),
        ("ln(E) + log10(1000)", 4.0),
        ("if 1e-20 > 0.0 { 1 } else { 0 }", 1.0),
        ("if x[0] + 4e-16 == 3 { 1 } else { 0 }", 0.0),
        ("if x[0] == 3 { 1 } else { 0 }", 1.0),
        ("(if x[0] > 0 { 1 } else { 3 }) / 2", 0.5),
        ("-7 % 3 + 10 * mod(-7, 3)", 19.0),
        ("p.gains[p.n - 1] + p.gains[-2] + p.gains[4 / 2]", -3.5),
        ("x[1].abs() + x.len() + x.len", 4.5),
        ("clamp(x[0], -1, 2) + min(1, x[1]) + max(1, 0)", 2.5),
        ("to_int(x[1] - 2) + floor(x[1]) + sign(x[1])", -4.0),
        ("to_degrees(PI()) + wrap(3 * pi)", 180.0 + PI),
        ("atan(1, 1)", PI / 4.0),
    ] {
        assert_eq!(next_a(&format!("[{expression}, 0]"), ""), (wanted, None), "{expression}");
    }
}

#[test]
fn what_people_write_in_dynamics_is_lowered() {
    let helpers = "const G = 9.5; const TABLE = [1, 2, G];
        fn dead_zone(v, w) { if abs(v) < w { return 0; } v - w * sign(v) }
        fn factorial(n) { if n < 2 { 1 } else { n * factorial(n - 1) } }
        fn spoil(x) { x[0] = 100; x[1] }";
    for (step, wanted) in [
        ("let a = 1; a /= 2; a += x[0]; a **= 2; a -= 1; a *= 2; a %= 20; [a, 0]", 2.5),
        ("const H = 2; [G + global::G + TABLE[2] + H, 0]", 30.5),
        ("if x[0] > 5 { return [1, 0]; } else if x[1] < 0 { return [2, 0]; } [3, 0]", 2.0),
        ("let s = 0; for i in 0..p.n { s += p.gains[i] * x[0]; } [s, 0]", -1.5),
        ("let s = 0; for (g, i) in p.gains { s += g * i; } for i in range(4, 0, -2) { s += i; } [s, 0]", 2.5),
        ("let s = 0; for i in 1..=9 { if i > x[0] { break; } if i == -4 * x[1] { continue; } s += i; } [s, 0]", 4.0),
        ("let i = 0; while i < 4 { i += 1; } do { i += 1; } until i > 6; loop { i += 1; break; } [i, 0]", 8.0),
        ("let d = []; for v in x { d.push(2 * v); } d", 6.0),
        ("let d = []; d.pad(1, u[0]); d += [1]; d", 0.25),
        ("let m = [[1, 2], [3, 4]]; m[1][0] += x[0]; [m[1][0]] + [m[0][1]]", 6.0),
        ("let m = #{ f: x[0] }; m.g = 2; if u[0] > 0 { m.f *= m.g; } [m.f, 0]", 6.0),
        ("x[0] += dead_zone(x[1], 0.25) + dead_zone(u[0], 1); x", 2.75),
        ("[spoil(x) + x[0] + factorial(4), 0]", 26.5),
        (r#"[if p.on && p.mode != "hard" && !(x[0] < 0 || u[0] < 0) { 1 } else { 0 }, 0]"#, 1.0),
        ("let a; if x[0] > 0 { a = 1; } else { a = 2; } { let a = 5; } [a, 0]", 1.0),
        ("if x[0] < 0 { throw `negative: ${x[0]}`; } [sqrt(x[0] + 1), 0]", 2.0),
    ] {
        assert_eq!(next_a(step, helpers), (wanted, None), "{step}");
    }
}

#[test]
fn statements_with_an_effect_and_values_that_are_used_are_accepted() {
    let helpers = "fn positive(v) { if v <= 0 { throw `not positive`; } }
        fn validate(x) { positive(x[0]); }
        fn halve() { this /= 2; this }
        fn hook(x) {}
        fn friction(v) { (if v > 0 { 2.0 } else { -2.0 }) + 0.5 * v }";
    for (step, wanted) in [
        ("validate(x); hook(x); [friction(x[0]), 0]", 3.5),
        ("let f = if x[0] > 0 { 2 } else { -2 } - x[0]**2; [f, 0]", -7.0),
        ("let line = [1, 2]; line.shift(); push(line, x[0]); line.reverse(); line", 3.0),
        ("let m = #{ rows: [[]] }; if x[0] > -9 { m.rows[0].push(4) } [m.rows[0][0], 0]", 4.0),
        ("let a = x[0]; a.halve(); [a, 0];", 1.5),
        ("let a = loop { break 7; }; x.for_each(|| this += a); x", 10.0),
        ("[(-1.0).abs() - 2.0.abs() -4.abs(), 0]", -5.0),
    ] {
        assert_eq!(next_a(step, helpers).0, wanted, "{step}");
    }
}

#[test]
fn anything_else_is_interpreted_and_its_line_is_named() {
    for (step, wanted) in [
        ("let a = x[0];\nwhile a > 1 { a /= 2; }\n[a, 0]", 0.75),
        ("let k = p.k;\nx.map(|v| v * k)", 7.5),
        ("let i = floor(x[0]) - 1;\n[p.gains[i], 0]", -2.0),
        ("let a = 0;\nswitch x[0] { 2 => a = 1, 3 => a = 2, _ => a = 3 }\n[a, 0]", 2.0),
        ("let a = 0;\nswitch (p.n) { 2.5 | 3.0 => a = 1, _ => a = 3 }\n[a, 0]", 1.0),
        ("let a = 0;\n[asinh(a) + 1/4, 0]", 0.25),
    ] {
        assert_eq!(next_a(step, ""), (wanted, Some(4)), "{step}");
    }
}

#[test]
fn process_noise_is_the_same_in_both_ways_of_running() {
    let step = "[0.5 * x[0] + normal(0, 2) + uniform(-1, 1), uniform() - normal().max(normal(1, 1))]";
    let plant = load(&script(step, "fn init(p) { [uniform(5, 6), normal(0, 1)] }")).unwrap();
    assert_eq!(plant.slow(), None);
    let log = run(&plant, 4000).unwrap();
    assert_eq!(bits(&log), bits(&run(&plant.interpreted(), 4000).unwrap()));
    let a = log.column("a").unwrap();
    assert!((5.0..6.0).contains(&a[0]));
    // The stationary variance is (2² + 1/3) / (1 − 0.5²).
    super::assert_near(atg::math::stats::deviation(a), (13.0f64 / 3.0 / 0.75).sqrt(), 0.1);
}

#[test]
fn outputs_have_sensible_defaults() {
    let columns = |keys: &str, rest: &str| {
        let describe = format!(r#"fn describe() {{ #{{ dt: 1, states: ["a", "b"], inputs: ["u"], {keys} }} }}"#);
        let plant = load(&format!("{describe} fn step(x, u, p) {{ [1, 2] }} {rest}")).unwrap();
        let log = run(&plant, 2).unwrap();
        let shown: Vec<_> =
            log.names().map(|name| format!("{name}={}", log.column(name).unwrap()[1].trunc())).collect();
        format!("{} -> {}", shown.join(" "), plant.outputs().join(" "))
    };
    assert_eq!(columns("", ""), "u=0 a=1 b=2 -> a b");
    assert_eq!(columns(r#"hidden: ["a"]"#, ""), "u=0 b=2 -> b");
    assert_eq!(columns(r#"outputs: ["b"]"#, ""), "a=1 u=0 b=2 -> b");
    assert_eq!(columns(r#"outputs: ["c", "d"], hidden: true"#, ""), "u=0 c=1 d=2 -> c d");
    assert_eq!(columns("", "fn output(x, p) { x[0] + x[1] }"), "a=1 b=2 u=0 y=3 -> y");
}
