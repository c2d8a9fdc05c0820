//! The command line, through the binary.

mod cache;
mod manual;
mod overwriting;
mod run;
mod snapshots;
mod starters;
mod sweeps;

/// A first-order plant with the gain 2.
const LAG: &str = "fn describe() { #{ dt: 0.1, states: [\"y\"], inputs: [\"u\"] } }
fn step(x, u, p) { [0.5 * x[0] + u[0]] }";

/// The settled response of `lag.rhai` to a step of 1.
const SETTLED: &str = "report y = record(plant(\"lag.rhai\"), signal(|t| 1, duration: 10)).y[-1]";
