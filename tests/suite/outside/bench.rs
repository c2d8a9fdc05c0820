//! A bench folder, with the noisy pendulum as the machine.

use std::fs;
use std::path::{Path, PathBuf};

use atg::data::{Log, Roles};
use atg::math::{Stream, stats};
use atg::plant::{Experiment, Plant, Recording};
use atg::signal::{Interval, Limits, Signal};
use atg::{Fault, Result};
use tempfile::TempDir;

use super::{assert_says, experiment, through};

const DT: f64 = 0.015;
const FIRST: [f64; 4] = [0.5, -0.3, 0.8, 0.2];
const SECOND: [f64; 4] = [-0.6, 1.5, 0.4, 2.0];

/// Time, input and output.
type Row = [f64; 3];

struct Bench {
    folder: TempDir,
    plant: Plant,
}

fn manual(folder: &Path, dt: f64) -> Plant {
    Plant::manual(folder, dt, Roles { inputs: vec!["u".into()], outputs: vec!["y".into()], states: vec![] }).unwrap()
}

fn play(reference: &Signal) -> Vec<Row> {
    let log = Plant::standard("pendulum").unwrap().with_noise(0.0025).unwrap().record(reference, None, Stream::new(7));
    let [u, y] = ["u", "y"].map(|name| log.as_ref().unwrap().column(name).unwrap().clone());
    (0..u.len()).map(|k| [k as f64 * DT, u[k], y[k]]).collect()
}

fn retimed(rows: &[Row], start: f64) -> Vec<Row> {
    rows.iter().enumerate().map(|(k, row)| [start + k as f64 * DT, row[1], row[2]]).collect()
}

impl Bench {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        Self { plant: manual(folder.path(), DT), folder }
    }

    /// A bench whose first experiment is recorded, and whose second is waiting.
    fn at_second() -> Self {
        let bench = Self::new();
        bench.ask(1, FIRST).unwrap_err();
        bench.save(1, &play(&through(FIRST)), false);
        bench.ask(2, SECOND).unwrap_err();
        bench
    }

    fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn ask(&self, number: usize, points: [f64; 4]) -> Result<Recording> {
        self.plant.experiment(&through(points), &experiment(number, None))
    }

    fn save(&self, number: usize, rows: &[Row], with_input: bool) {
        let line = |&[t, u, y]: &Row| if with_input { format!("{t:.6},{u},{y}\n") } else { format!("{t:.6},{y}\n") };
        let text = if with_input { "t,u,y\n" } else { "t,y\n" }.to_owned()
            + rows.iter().map(line).collect::<String>().as_str();
        fs::write(self.file(&format!("{number:03}.log.csv")), text).unwrap();
    }

    fn answer(&self, rows: &[Row], with_input: bool) -> Result<Recording> {
        self.save(2, rows, with_input);
        self.ask(2, SECOND)
    }
}

/// The RMS difference in the input and in the output.
fn misses(log: &Log, rows: &[Row]) -> [f64; 2] {
    assert!(log.rows().abs_diff(rows.len()) <= 2, "{} rows for {}", log.rows(), rows.len());
    [("u", 1), ("y", 2)].map(|(name, column)| {
        stats::rms(&log.column(name).unwrap().iter().zip(rows).map(|(got, row)| got - row[column]).collect::<Vec<_>>())
    })
}

#[test]
fn an_experiment_waits_and_then_returns_what_really_ran() {
    let bench = Bench::at_second();
    let asked = Experiment { uncertainty: &[0.25], ..experiment(2, None) };
    let stop = bench.plant.experiment(&through(SECOND), &asked).unwrap_err();
    assert_eq!(
        stop.fault,
        Fault::Waiting { reference: bench.file("002.reference.csv"), log: bench.file("002.log.csv") }
    );
    assert_says(stop, "uncertainty after each episode so far: 0.25");
    assert!(fs::read_to_string(bench.file("002.reference.csv")).unwrap().starts_with("t,u\n0,0\n0.015,"));

    let rows = play(&through(SECOND));
    let recording = bench.answer(&rows, false).unwrap();
    assert_eq!((misses(&recording.log, &rows), recording.notes.len()), ([0.0; 2], 0));
    assert_eq!(recording.log.roles().outputs, ["y"]);
    let clipped: Vec<Row> = rows.iter().map(|&[t, u, y]| [t, u.min(1.6), y]).collect();
    assert_eq!(misses(&bench.answer(&clipped, true).unwrap().log, &clipped), [0.0; 2]);
}

#[test]
fn a_recording_at_another_rate_cut_short_or_begun_late_is_aligned() {
    let (bench, rows) = (Bench::at_second(), play(&through(SECOND)));
    let between = |time: f64| -> Row {
        let (k, share) = ((time / DT) as usize, (time / DT).fract());
        std::array::from_fn(|column| rows[k][column] + share * (rows[k + 1][column] - rows[k][column]))
    };
    let idle: Vec<Row> = vec![[0.0; 3]; 200];
    let padded = [&idle[..], &rows, &idle].concat();
    for with_input in [false, true] {
        let aligned = |given: &[Row], wanted: &[Row], note: &str| {
            let recording = bench.answer(given, with_input).unwrap_or_else(|error| panic!("{note}: {error}"));
            let [u, y] = misses(&recording.log, wanted);
            assert!(u < 1e-12 && y < 0.003, "{note}: {u} and {y}");
            assert_says(recording.notes.concat(), note);
        };
        for dt in [0.002, 0.02] {
            let resampled: Vec<Row> = (0..(19.97 / dt) as usize).map(|k| between(k as f64 * dt)).collect();
            aligned(&resampled, &rows[..1331], "resampled");
        }
        aligned(&rows[..1000], &rows[..1000], "ends 4.995 s before");
        aligned(&rows[200..], &rows[200..], "begins 3 s after");
        aligned(&retimed(&rows, 1.7e9), &rows, "");
        aligned(&retimed(&rows, 4.0), &rows, "");
        aligned(&retimed(&padded, -3.0), &rows, "left out");
        aligned(&[&rows[..500], &rows[600..]].concat(), &[&rows[..500], &rows[600..]].concat(), "");
        if with_input {
            aligned(&retimed(&rows[200..], 0.0), &rows[200..], "begins 3 s after");
            aligned(&retimed(&padded, 0.0), &rows, "left out");
        }
    }
    let refused = |given: &[Row], words| assert_says(bench.answer(given, false).unwrap_err(), words);
    refused(&retimed(&rows[200..], 0.0), "seems begun after the reference");
    refused(&retimed(&rows[20..], 0.0), "seems begun after the reference");
    refused(&retimed(&padded, 0.0), "seems begun before the reference");
    refused(&rows[..300], "covers only 4.5 s");
    refused(&rows.iter().step_by(10).copied().collect::<Vec<_>>(), "too few");
    refused(&[], "002.log.csv");
}

#[test]
fn a_recording_of_another_reference_is_refused_unless_trusted() {
    let bench = Bench::at_second();
    for with_input in [true, false] {
        for other in [FIRST.map(|point| 1.01 * point), SECOND.map(|point| -point), [2.0, 0.4, 1.5, -0.6], [0.0; 4]] {
            let error = bench.answer(&play(&through(other)), with_input).map(|_| other).unwrap_err();
            assert_eq!(error.fault, Fault::Failed);
            assert_says(&error, "002.trust");
        }
    }
    fs::copy(bench.file("001.log.csv"), bench.file("002.log.csv")).unwrap();
    assert_says(bench.ask(2, SECOND).unwrap_err(), "a copy of the recording of experiment 1");
    fs::write(bench.file("002.trust"), "").unwrap();
    assert!(bench.ask(2, SECOND).is_ok());
}

#[test]
fn honest_recordings_of_every_kind_of_plant_are_accepted() {
    for name in ["pendulum", "delayed_servo", "creeping_stage", "mountain_car", "delay_chain"] {
        let (machine, folder) = (Plant::standard(name).unwrap().with_noise(0.002).unwrap(), TempDir::new().unwrap());
        let (input, output) = (&machine.inputs()[0], &machine.outputs()[0]);
        let roles = Roles { inputs: vec![input.clone()], outputs: vec![output.clone()], states: vec![] };
        let plant = Plant::manual(folder.path(), machine.dt(), roles).unwrap();
        let mut random = Stream::new(5).random();
        for number in 1..=5 {
            let (size, points) = (0.15 * number as f64, 6 * number);
            let points =
                [vec![0.0; 3], (0..points).map(|_| random.uniform(-size, size)).collect(), vec![0.0; 3]].concat();
            let reference = Signal::from_control_points(3, 1000.0 * machine.dt(), &[points]).unwrap();
            plant.experiment(&reference, &experiment(number, None)).unwrap_err();
            // An experiment begins at rest, which for the car is the bottom of its valley.
            let rest = (name == "mountain_car").then_some(&[-std::f64::consts::FRAC_PI_6, 0.0][..]);
            let log = machine.record(&reference, rest, Stream::new(number as u64)).unwrap();
            let csv = atg::data::to_csv(&log.select([(&**output, &**output)]).unwrap());
            fs::write(folder.path().join(format!("{number:03}.log.csv")), csv).unwrap();
            plant.experiment(&reference, &experiment(number, None)).unwrap_or_else(|error| panic!("{name}: {error}"));
        }
    }
}

#[test]
fn editing_the_pipeline_overwrites_and_drops_nothing() {
    let bench = Bench::at_second();
    let contents =
        || ["001.reference.csv", "001.log.csv", "002.reference.csv"].map(|name| fs::read(bench.file(name)).unwrap());
    let before = contents();
    let first = bench.ask(1, SECOND).unwrap();
    assert_eq!(misses(&first.log, &play(&through(FIRST))), [0.0; 2]);
    assert_says(first.notes.concat(), "the pipeline has changed");
    assert_says(bench.ask(2, FIRST).unwrap_err(), "you may delete it");

    let tighter = Limits::symmetric(1.0, 3.0, 3.0).unwrap();
    let forbidden = bench.plant.experiment(&through(FIRST), &experiment(2, Some(&tighter))).unwrap_err();
    assert_eq!(forbidden.fault, Fault::Failed);
    assert_says(forbidden, "do not run");
    assert_says(
        manual(bench.folder.path(), 0.01).experiment(&through(FIRST), &experiment(1, None)).unwrap_err(),
        "0.015 s",
    );
    assert_eq!(contents(), before);
}

#[test]
fn nothing_outside_the_limits_is_written() {
    let (bench, limits) = (Bench::new(), Limits::symmetric(1.0, 3.0, 3.0).unwrap());
    let step = Signal::from_samples(DT, vec![vec![0.5; 100]]).unwrap();
    for reference in [through(SECOND), step] {
        assert_says(bench.plant.experiment(&reference, &experiment(1, Some(&limits))).unwrap_err(), "nothing was sent");
    }
    assert_eq!(fs::read_dir(bench.folder.path()).unwrap().count(), 0);
}

#[test]
fn an_output_past_its_bound_stops_the_campaign_until_the_user_decides() {
    let bench = Bench::at_second();
    let limits = Limits::symmetric(5.0, 5.0, 5.0).unwrap().with_outputs(vec![Interval::symmetric(1.0)]).unwrap();
    let ask = || bench.plant.experiment(&through(SECOND), &experiment(2, Some(&limits)));
    bench.save(2, &play(&through(SECOND)), true);
    fs::write(bench.file("002.trust"), "").unwrap();
    assert_says(ask().unwrap_err(), "the campaign is stopped");
    fs::write(bench.file("002.go-on"), "").unwrap();
    assert_says(ask().unwrap().notes.concat(), "past its bound");
}
