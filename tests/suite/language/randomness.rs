//! Random streams are named by the seed and the path, and by nothing else.

use atg::graph::Settings;

use crate::common::{pipeline, reports, run};

const DRAWS: &str = "fn pair() { return [uniform(), uniform()] }
    report a = [for i in 0..2: pair()]
    report b = repeat(3, normal(), |last, k| normal())
    report c = record(plant(\"std/delay_chain\", noise: 1), white_noise(sd: 1, duration: 3)).y[0..3]";

fn digest(source: &str, seed: u64) -> String {
    let (outcome, messages) = run(&pipeline(source), &Settings { seed, ..Settings::default() });
    assert_eq!(outcome.reports.len(), 3, "{messages}");
    outcome.digest().to_string()
}

#[test]
fn unrelated_edits_change_no_draw() {
    let reversed: Vec<&str> = DRAWS.lines().rev().collect();
    let commented = DRAWS.replace("uniform(), ", "uniform(), // the first\n ");
    for edited in [format!("let other = uniform()\n{DRAWS}"), reversed.join("\n"), commented] {
        assert_eq!(digest(&edited, 0), digest(DRAWS, 0), "{edited}");
    }
    assert_ne!(digest(DRAWS, 1), digest(DRAWS, 0));
}

#[test]
fn every_call_and_turn_draws_afresh() {
    reports(&format!("{DRAWS}\nassert min(diff(sort(concat(flatten(a), concat(b, c))))) > 0"));
}

#[test]
fn a_named_stream_shares_draws() {
    reports(
        "fn pair() { return [uniform(), normal()] }
         assert pair(stream: \"s\") == pair(stream: \"s\") && pair(stream: \"s\") != pair(stream: \"t\")",
    );
}

#[test]
fn draws_have_their_moments() {
    // With 100,000 draws, each bound is more than four standard errors wide.
    reports(
        "let u = uniform(2, 4, count: 1e5)
         let n = normal(1, 2, count: 1e5)
         assert abs(mean(u) - 3) < 0.01 && abs(mean((u - 3)**2) - 1/3) < 0.005 && min(u) >= 2 && max(u) < 4
         assert abs(mean(n) - 1) < 0.03 && abs(mean((n - 1)**2) - 4) < 0.08 && abs(mean(n > 5) - 0.02275) < 0.002",
    );
}
