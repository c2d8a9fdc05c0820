//! The guide in `docs/hardware.md`, through the binary. The test plays the robot, with equations and noise of its own.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use atg::math::{Stream, stats};
use tempfile::TempDir;

use super::assert_says;
use crate::common::{Ran, atg, blocks, command, finish, folder, project};

const DT: f64 = 0.015;
const EPISODES: usize = 5;

static GUIDE: LazyLock<String> = LazyLock::new(|| fs::read_to_string(project("docs/hardware.md")).unwrap());

/// The guide's files in a new folder.
fn guide_folder() -> TempDir {
    let files: Vec<_> = blocks(&GUIDE).filter_map(|(fence, text)| Some((fence.split_once("file=")?.1, text))).collect();
    folder(&files)
}

/// Runs a line of the guide.
fn shell(folder: &Path, line: &str) -> Ran {
    let binaries = Path::new(env!("CARGO_BIN_EXE_atg")).parent().unwrap();
    let path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());
    let mut shell = Command::new("sh");
    finish(shell.args(["-c", line]).current_dir(folder).env("PATH", path).env("ATG_CACHE_DIR", folder.join(".cache")))
}

fn set_points(file: &Path) -> Vec<f64> {
    let text = fs::read_to_string(file).unwrap();
    text.lines().skip(1).map(|line| line.split_once(',').unwrap().1.parse().unwrap()).collect()
}

/// The angle of a pendulum with friction under PD control.
fn pendulum(set_points: &[f64]) -> Vec<f64> {
    let step = |(angle, rate): &mut (f64, f64), set_point: &f64| {
        let before = *angle;
        *rate +=
            DT * (40.0 * (set_point - before) - 8.0 * *rate - 15.0 * libm::sin(before) - 4.0 * libm::tanh(*rate / 0.2));
        *angle += DT * *rate;
        Some(before)
    };
    set_points.iter().scan((0.0, 0.0), step).collect()
}

/// Runs a reference and saves its noisy recording. Returns the reference.
fn play(folder: &Path, number: usize) -> Vec<f64> {
    let reference = set_points(&folder.join(format!("bench/{number:03}.reference.csv")));
    let mut noise = Stream::new(number as u64).random();
    let row =
        |(step, angle): (usize, &f64)| format!("{:.3},{:.6}\n", step as f64 * DT, angle + 0.0025 * noise.normal());
    let rows: String = pendulum(&reference).iter().enumerate().map(row).collect();
    fs::write(folder.join(format!("bench/{number:03}.log.csv")), format!("t,y\n{rows}")).unwrap();
    reference
}

/// The largest value, velocity and acceleration.
fn peaks(reference: &[f64]) -> [f64; 3] {
    let slope = |values: &[f64]| values.windows(2).map(|pair| (pair[1] - pair[0]) / DT).collect::<Vec<_>>();
    [reference, &slope(reference), &slope(&slope(reference))]
        .map(|values| values.iter().fold(0.0, |top, x| x.abs().max(top)))
}

/// Follows the guide. Returns its folder, and how long each run before a recording took.
fn follow_the_guide() -> (TempDir, Vec<Duration>) {
    let (files, mut durations) = (guide_folder(), Vec::new());
    let mut lines = blocks(&GUIDE).filter(|(fence, _)| *fence == "sh").flat_map(|(_, text)| text.lines()).peekable();
    let run = *lines.peek().unwrap();
    for (number, share) in (1..=EPISODES).zip([0.3, 0.55, 0.8, 1.0, 1.0]) {
        let began = Instant::now();
        let stop = shell(files.path(), run);
        durations.push(began.elapsed());
        assert_eq!(stop.status, 3, "{}", stop.stderr);
        assert_says(&stop.stderr, &format!("{number:03}.log.csv"));
        assert_eq!(stop.stderr.contains("uncertainty"), number > 1, "{}", stop.stderr);

        let (reference, share) = (play(files.path(), number), share * (1.0 + 1e-9));
        let [_, velocity, acceleration] = peaks(&reference);
        assert!(reference.iter().all(|value| (-2.0 * share..=5.0 * share).contains(value)), "{number}");
        assert!(velocity.max(acceleration) <= 3.0 * share, "{number}: {velocity} and {acceleration}");
        assert!(reference[0].abs().max(reference[reference.len() - 1].abs()) < 1e-3, "{number} is not at home");
    }
    for line in lines {
        let ran = shell(files.path(), line);
        assert_eq!(ran.status, 0, "{line}\n{}", ran.stderr);
    }
    (files, durations)
}

static CAMPAIGN: LazyLock<(TempDir, Vec<Duration>)> = LazyLock::new(follow_the_guide);

#[test]
fn the_exported_model_cuts_the_tracking_error_twenty_times() {
    for period in [9.0, 13.0] {
        let shaped = set_points(&CAMPAIGN.0.path().join(format!("period_{period}.csv")));
        let wanted = |step: usize| 1.0 - libm::cos(std::f64::consts::TAU * step as f64 * DT / period);
        let desired: Vec<f64> = (0..shaped.len()).map(wanted).collect();
        let [before, after] = [&desired, &shaped].map(|set_points| {
            let errors: Vec<f64> = pendulum(set_points).iter().zip(&desired).map(|(y, wanted)| y - wanted).collect();
            stats::rms(&errors[(1.5 / DT) as usize..])
        });
        println!("period {period} s: RMS error {before:.4} before and {after:.5} after");
        assert!(before >= 20.0 * after, "period {period}: {before} before and {after} after");
    }
}

#[test]
fn killing_the_program_loses_nothing_and_changes_nothing() {
    let ((calm, durations), killed) = (&*CAMPAIGN, guide_folder());
    let (arguments, mut random) = (["run", "robot.atg", "--out", "deploy", "--json"], Stream::new(3).random());
    for number in 1..=EPISODES + 1 {
        // Early, at any time, and about when the files are written.
        for (from, to) in [(0.0, 0.1), (0.1, 0.9), (0.2, 1.0)] {
            let mut child =
                command(killed.path(), &arguments).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
            std::thread::sleep(durations[number.min(EPISODES) - 1].mul_f64(random.uniform(from, to)));
            child.kill().unwrap();
            child.wait().unwrap();
        }
        if number <= EPISODES {
            let stop = atg(killed.path(), &arguments);
            assert_eq!(stop.status, 3, "{}", stop.stderr);
            assert_says(stop.stdout, &format!("{number:03}.reference.csv"));
            play(killed.path(), number);
        }
    }
    assert_eq!(atg(killed.path(), &arguments).json(), atg(calm.path(), &arguments).json());
    for file in ["bench/005.reference.csv", "deploy/inverse.c", "deploy/inverse.safetensors"] {
        assert!(fs::read(killed.path().join(file)).unwrap() == fs::read(calm.path().join(file)).unwrap(), "{file}");
    }
}
