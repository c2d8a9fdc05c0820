//! Times one workload of the library, given by its name and its sizes as JSON, and prints its seconds.
//! `benches/run` calls it for each row of the comparison.

mod models;
mod networks;
mod plants;
mod splines;

use std::hint::black_box;
use std::path::PathBuf;
use std::time::Instant;

use serde::Deserialize;

/// A task whose inputs are ready, to be done again and again.
type Work = Box<dyn FnMut()>;

const LEAST_RUNS: usize = 3;
const LEAST_SECONDS: f64 = 1.0;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum Workload {
    Adam { widths: Vec<usize>, members: usize, batch: usize, steps: usize, rows: usize },
    Marquardt { widths: Vec<usize>, rows: usize, iterations: usize },
    Fisher { widths: Vec<usize>, rows: usize, queries: usize },
    Bagging { widths: Vec<usize>, members: usize, queries: usize },
    Dropout { widths: Vec<usize>, passes: usize, queries: usize },
    Track { members: usize, signals: usize, steps: usize },
    FusedPeak { operations: usize },
    Spline { segments: usize },
    LimitedSpline {},
    LongSpline { segments: usize },
    Plant { name: String, steps: usize, native: bool },
    ChooseTerms { file: PathBuf },
    FreeRun { file: PathBuf },
}

impl Workload {
    fn prepare(self) -> Work {
        match self {
            Self::Adam { widths, members, batch, steps, rows } => networks::adam(&widths, members, batch, steps, rows),
            Self::Marquardt { widths, rows, iterations } => networks::marquardt(&widths, rows, iterations),
            Self::Fisher { widths, rows, queries } => networks::fisher(&widths, rows, queries),
            Self::Bagging { widths, members, queries } => networks::bagging(&widths, members, queries),
            Self::Dropout { widths, passes, queries } => networks::dropout(&widths, passes, queries),
            Self::Track { members, signals, steps } => networks::track(members, signals, steps),
            Self::FusedPeak { operations } => networks::fused_peak(operations),
            Self::Spline { segments } => splines::spline(segments),
            Self::LimitedSpline {} => splines::limited_spline(),
            Self::LongSpline { segments } => splines::long_spline(segments),
            Self::Plant { name, steps, native } => plants::plant(&name, steps, native),
            Self::ChooseTerms { file } => models::choose_terms(&file),
            Self::FreeRun { file } => models::free_run(&file),
        }
    }
}

fn main() {
    let [_, name, sizes] = &std::env::args().collect::<Vec<_>>()[..] else {
        return println!("`benches/run` runs the benchmarks");
    };
    let workload: Workload = serde_json::from_str(&format!("{{{name:?}: {sizes}}}")).expect("a known workload");
    // Inside the pool, as a node is.
    println!("{}", rayon::scope(|_| fastest(workload.prepare())));
}

/// A task whose result the compiler must take to be used.
fn work<T>(mut task: impl FnMut() -> T + 'static) -> Work {
    Box::new(move || drop(black_box(task())))
}

/// The seconds of the fastest run, after a first one. The same as `peers/timing.py`.
fn fastest(mut work: Work) -> f64 {
    work();
    let (mut runs, mut total, mut least) = (0, 0.0, f64::INFINITY);
    while runs < LEAST_RUNS || total < LEAST_SECONDS {
        let start = Instant::now();
        work();
        let seconds = start.elapsed().as_secs_f64();
        (runs, total, least) = (runs + 1, total + seconds, least.min(seconds));
    }
    least
}
