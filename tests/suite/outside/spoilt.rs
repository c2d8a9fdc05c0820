//! Spoilt recordings are refused, and those of machines that are honestly not linear are not.

use std::fs;

use atg::Result;
use atg::data::{Log, Roles, to_csv};
use atg::math::Stream;
use atg::plant::{Plant, Trial};
use atg::signal::Signal;
use tempfile::TempDir;

use super::{WIDE, assert_says, experiment};

const DT: f64 = 0.015;
const ROWS: usize = 1000;

/// From the true outputs to those in the file.
type Spoil = fn(&[f64]) -> Vec<f64>;

fn each(values: &[f64], change: impl Fn(usize, f64) -> f64) -> Vec<f64> {
    values.iter().enumerate().map(|(row, &value)| change(row, value)).collect()
}

fn noisy(values: &[f64], seed: u64) -> Vec<f64> {
    let mut random = Stream::new(seed).random();
    values.iter().map(|value| value + 0.0025 * random.normal()).collect()
}

/// Those that show with nothing to compare them to.
const PLAIN: [(Spoil, &str); 8] = [
    (|y| vec![0.0; y.len()], "seems dead"),
    (|y| noisy(&vec![0.0; y.len()], 99), "seems dead"),
    (|y| each(y, |row, y| if row == 400 { -99.0 } else { y }), "stray sample in row 401: -99"),
    (|y| each(y, |row, y| if row == 0 { -99.0 } else { y }), "stray sample in row 1: -99"),
    (|y| each(y, |row, y| if row / 2 == 300 { y + 1.0 } else { y }), "stray sample in row 601"),
    (|y| each(y, |row, _| y[row.min(500)]), "seems frozen"),
    (|y| noisy(&each(y, |row, _| y[row.min(500)]), 99), "seems frozen"),
    (|y| each(y, |row, y| if row < 500 { y } else { y + 1.0 }), "jumps from"),
];

/// Those that show beside an earlier recording.
const BY_COMPARISON: [(Spoil, &str); 8] = [
    (|y| each(y, |_, y| -y), "sign seems flipped"),
    (|y| each(y, |_, y| y.to_degrees()), "other units"),
    (|y| each(y, |_, y| y.to_radians()), "other units"),
    (|y| each(y, |_, y| y + 0.2), "an offset"),
    (|y| each(y, |_, y| y - 3.0), "an offset"),
    (|y| noisy(&each(y, |row, _| y[(row + 30).min(y.len() - 1)]), 99), "too early"),
    (|y| each(y, |row, _| y[row.saturating_sub(30)]), "too late"),
    (|y| each(y, |row, _| y[row.saturating_sub(150)]), "too late"),
];

/// A random motion of about this size, from rest to rest at 0.
fn reference(size: f64, seed: u64) -> Signal {
    let mut random = Stream::new(seed).random();
    let points = [vec![0.0; 3], (0..14).map(|_| random.uniform(-size, size)).collect(), vec![0.0; 3]].concat();
    Signal::from_control_points(3, ROWS as f64 * DT, &[points]).unwrap()
}

/// A mass whose acceleration is `force(input, position, speed)`, and whose position is measured.
fn mass(inputs: &[f64], force: impl Fn(f64, f64, f64) -> f64) -> Vec<f64> {
    let step = |(position, speed): &mut (f64, f64), &input: &f64| {
        *speed += DT * force(input, *position, *speed);
        Some(std::mem::replace(position, *position + DT * *speed))
    };
    inputs.iter().scan((0.0, 0.0), step).collect()
}

fn pendulum(inputs: &[f64]) -> Vec<f64> {
    mass(inputs, |u, x, v| 40.0 * (u - x) - 8.0 * v - 15.0 * libm::sin(x) - 2.0 * libm::tanh(v / 0.2))
}

fn servo(inputs: impl Iterator<Item = f64>) -> Vec<f64> {
    mass(&inputs.collect::<Vec<_>>(), |u, x, v| 100.0 * (u - x) - 16.0 * v)
}

struct Bench {
    folder: TempDir,
    plant: Plant,
    with_input: bool,
}

impl Bench {
    fn new(with_input: bool) -> Self {
        let (folder, roles) =
            (TempDir::new().unwrap(), Roles { inputs: vec!["u".into()], outputs: vec!["y".into()], states: vec![] });
        Self { plant: Plant::manual(folder.path(), DT, roles).unwrap(), folder, with_input }
    }

    fn save(&self, file: &str, inputs: Vec<f64>, outputs: Vec<f64>) {
        let columns = [("y".into(), outputs)].into_iter().chain(self.with_input.then(|| ("u".into(), inputs)));
        fs::write(self.folder.path().join(file), to_csv(&Log::new(Some(DT), columns).unwrap())).unwrap();
    }

    /// Asks for an experiment, saves what `machine` makes of its reference, and asks again.
    fn run(&self, number: usize, reference: &Signal, machine: impl Fn(&[f64]) -> Vec<f64>) -> Result<()> {
        let (inputs, file) = (self.plant.sample(reference).unwrap().remove(0), format!("{number:03}.log.csv"));
        fs::remove_file(self.folder.path().join(&file)).ok();
        assert_says(self.plant.experiment(reference, &experiment(number, None)).unwrap_err(), "is waiting");
        self.save(&file, inputs.clone(), machine(&inputs));
        self.plant.experiment(reference, &experiment(number, None)).map(drop)
    }

    /// Like [`Bench::run`] on the pendulum, with larger references as the campaign goes on.
    fn record(&self, number: usize, spoil: impl Fn(&[f64]) -> Vec<f64>) -> Result<()> {
        let reference = reference(0.4 + 0.5 * number as f64, number as u64);
        self.run(number, &reference, |inputs| spoil(&noisy(&pendulum(inputs), number as u64)))
    }
}

#[track_caller]
fn assert_refused(result: Result<()>, words: &str) {
    let error = result.expect_err(words);
    assert_says(&error, words);
    assert_says(error, ".trust");
}

#[test]
fn a_spoilt_recording_is_refused_with_the_inputs_logged_or_not() {
    for bench in [Bench::new(true), Bench::new(false)] {
        for number in 1..=3 {
            for (spoil, words) in PLAIN.iter().chain(BY_COMPARISON.iter().filter(|_| number > 1)) {
                assert_refused(bench.record(number, spoil), words);
            }
            bench.record(number, <[f64]>::to_vec).unwrap();
        }
        let first = atg::data::read(&[bench.folder.path().join("001.log.csv")], &Default::default()).unwrap().log;
        let first = first.column("y").unwrap();
        assert_refused(bench.record(4, |_| first.to_vec()), "a copy of the recording of experiment 1");
        assert_refused(bench.record(4, |_| noisy(first, 5)), "follow that of experiment 1");

        fs::write(bench.folder.path().join("004.trust"), "").unwrap();
        bench.record(4, BY_COMPARISON[0].0).unwrap();
    }
}

#[test]
fn a_spoilt_first_recording_shows_at_the_second() {
    for (spoil, _) in BY_COMPARISON[..5].iter().chain(&BY_COMPARISON[6..7]) {
        let bench = Bench::new(true);
        bench.record(1, spoil).unwrap();
        assert_refused(bench.record(2, <[f64]>::to_vec), "or the one before it");
    }
}

#[test]
fn a_late_start_shows_after_a_probe_that_friction_held_back() {
    let sticky =
        |u: &[f64]| mass(u, |u, x, v| 40.0 * (u - x) - 8.0 * v - 15.0 * libm::sin(x) - 4.0 * libm::tanh(v / 0.2));
    for seed in 0..4 {
        let (bench, larger) = (Bench::new(true), reference(1.5, 10 + seed));
        bench.run(1, &reference(0.4, seed), |u| noisy(&sticky(u), 1)).unwrap();
        assert_refused(
            bench.run(2, &larger, |u| noisy(&[&[0.0; 40], &sticky(u)[..ROWS - 40]].concat(), 2)),
            "too late",
        );
        bench.run(2, &larger, |u| noisy(&sticky(u), 2)).unwrap();
    }
}

#[test]
fn a_trial_is_held_against_its_campaign() {
    let bench = Bench::new(true);
    (1..=2).for_each(|number| bench.record(number, <[f64]>::to_vec).unwrap());
    let desired = bench.plant.sample(&reference(1.0, 7)).unwrap();
    let trial = Trial { desired: &desired, limits: Some(&WIDE), settle: 0, stream: Stream::new(0) };
    assert_says(bench.plant.trial(&desired, &trial).unwrap_err(), "is waiting");
    let sent = atg::data::read(&[bench.folder.path().join("trials/001.reference.csv")], &Default::default()).unwrap();
    let sent = sent.log.column("u").unwrap();
    let answer = |spoil: Spoil| {
        bench.save("trials/001.log.csv", sent.to_vec(), spoil(&noisy(&pendulum(sent), 7)));
        bench.plant.trial(&desired, &trial).map(drop)
    };
    PLAIN.into_iter().chain(BY_COMPARISON).for_each(|(spoil, words)| assert_refused(answer(spoil), words));
    answer(<[f64]>::to_vec).unwrap();
}

#[test]
#[cfg(unix)]
fn a_machine_whose_recording_is_spoilt_is_not_driven_again() {
    use atg::plant::ProcessOptions;

    let greeting = r#"{"protocol": 1, "mode": "trajectory", "dt": 0.015, "inputs": ["u"], "outputs": ["y"]}"#;
    let script = format!("echo '{greeting}'; while read -r line; do echo run >> runs; cat reply; done");
    let directory = TempDir::new().unwrap();
    let folder = directory.path().join("kept");
    let options = super::process::options(&directory, &script);
    let options = ProcessOptions { simulator: false, folder: Some(folder.clone()), ..options };
    let record = |number: usize, spoil: Spoil| {
        let (plant, reference) = (Plant::process(options.clone()).unwrap(), reference(number as f64, number as u64));
        let outputs = spoil(&noisy(&pendulum(&plant.sample(&reference).unwrap()[0]), number as u64));
        let rows: Vec<[f64; 1]> = outputs.into_iter().map(|value| [value]).collect();
        fs::write(directory.path().join("reply"), format!("{{\"outputs\": {rows:?}}}\n")).unwrap();
        plant.experiment(&reference, &experiment(number, None)).map(drop)
    };
    record(1, <[f64]>::to_vec).unwrap();
    for (attempt, (spoil, words)) in PLAIN.into_iter().chain(BY_COMPARISON).enumerate() {
        assert_refused(record(2, spoil), words);
        assert_refused(record(2, <[f64]>::to_vec), words);
        assert_eq!(fs::read_to_string(directory.path().join("runs")).unwrap().lines().count(), attempt + 2);
        fs::remove_file(folder.join("002.log.csv")).unwrap();
    }
    record(2, <[f64]>::to_vec).unwrap();
}

#[test]
fn honest_nonlinearity_is_accepted() {
    let machines: [(&str, Spoil); 9] = [
        ("friction", |u| mass(u, |u, x, v| 40.0 * (u - x) - 8.0 * v - 10.0 * libm::tanh(v / 0.2))),
        ("backlash", |u| {
            servo(u.iter().scan(0.0, |held: &mut f64, u| {
                *held = held.clamp(u - 0.1, u + 0.1);
                Some(*held)
            }))
        }),
        ("dead band", |u| servo(u.iter().map(|u| u - u.clamp(-0.08, 0.08)))),
        ("end stops", |u| each(&servo(u.iter().copied()), |_, y| y.clamp(-0.4, 0.8))),
        ("saturation", |u| servo(u.iter().map(|u| libm::tanh(1.5 * u)))),
        ("speed limit", |u| mass(u, |u, x, v| 30.0 * ((8.0 * (u - x)).clamp(-0.8, 0.8) - v))),
        ("stiffening resonance", |u| mass(u, |u, x, v| 16.0 * (u - x - 0.5 * x * x * x) - 1.2 * v)),
        ("cubic", |u| servo(u.iter().map(|u| u + 0.3 * u * u + 0.3 * u * u * u))),
        ("coarse encoder", |u| each(&pendulum(u), |_, y| (y / 0.02).round() * 0.02)),
    ];
    for (index, (name, machine)) in machines.into_iter().enumerate() {
        for seed in 0..2 {
            let bench = Bench::new(index % 2 == seed);
            for (number, size) in (1..).zip([0.3, 0.8, 2.0, 0.4, 2.0]) {
                let stream = (100 * index + 10 * seed + number) as u64;
                let measure =
                    |inputs: &[f64]| if seed == 0 { noisy(&machine(inputs), stream) } else { machine(inputs) };
                bench.run(number, &reference(size, stream), measure).unwrap_or_else(|error| panic!("{name}: {error}"));
            }
        }
    }
}
