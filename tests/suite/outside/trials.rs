//! Whatever way leads to a machine, what it is sent keeps every limit, from rest at home to rest at home.

use std::fs;

use atg::Fault;
use atg::data::Roles;
use atg::math::Stream;
use atg::plant::{Plant, Trial};
use atg::signal::{ChannelLimits, Interval, Limits};
use tempfile::TempDir;

use super::assert_says;
use crate::common::{Ran, atg, folder, reports};

const DT: f64 = 0.05;
const BOX: &str = "limits(value: [-2, 5], velocity: 2, acceleration: 4, jerk: 30, home: 1, output: [-3, 4.5])";
const BOUNDS: [[f64; 2]; 4] = [[-2.0, 5.0], [-2.0, 2.0], [-4.0, 4.0], [-30.0, 30.0]];

/// A lag that rests at 1 and notes what it is sent. Its gain is its argument.
const LAG: &str = r#"
echo '{"protocol": 1, "mode": "step", "dt": 0.05, "inputs": ["u"], "outputs": ["y"]}'
while read -r line; do
  case $line in
    *reset*) y=1; echo reset >> sent ;;
    *) u=${line#*[}; u=${u%]*}; echo "$u" >> sent
       y=$(awk "BEGIN { printf \"%.17g\", $y + 0.3 * (1 + $1 * ($u - 1) - $y) }") ;;
  esac
  echo "{\"outputs\": [$y]}"
done"#;

/// Runs `body` with the lag as `robot`. Returns what it did, and what was sent in each episode.
fn drive(arguments: &str, body: &str) -> (Ran, Vec<Vec<f64>>) {
    let source = format!(
        "let robot = process_plant({arguments})
        let box = {BOX}
        let twin = linear_plant(a: [[0.7]], b: [[0.3]], c: [[1]], dt: 0.05)
        let data = record(twin, white_noise(sd: 3, duration: 20))
        {body}"
    );
    let files = folder(&[("lag.sh", LAG), ("p.atg", &source)]);
    let ran = atg(files.path(), &["run", "p.atg", "--allow-run", "--json"]);
    let sent = fs::read_to_string(files.path().join("sent")).unwrap_or_default();
    let episode = |text: &str| text.split_whitespace().map(|value| value.parse().unwrap()).collect();
    (ran, sent.split("reset").skip(1).map(episode).collect())
}

const MACHINE: &str = r#"["sh", "lag.sh", "1"]"#;
/// The lag's exact inverse, from desired outputs alone and from the measured one.
const FEEDFORWARD: &str = "fit(data, inverse())";
const FEEDBACK: &str = "fit(data, features(from: |s| {now: s.y, next: s.y[1]}, to: |s| {u: s.u}))";

#[track_caller]
fn assert_keeps(sent: &[f64], home: f64, bounds: [[f64; 2]; 4]) {
    let mut values = [&[home; 3][..], sent, &[home; 3]].concat();
    for (derivative, [low, high]) in bounds.into_iter().enumerate() {
        let is_inside = |value: &&f64| (low - 1e-6..=high + 1e-6).contains(*value);
        assert_eq!(values.iter().find(|value| !is_inside(value)), None, "derivative {derivative}");
        values = values.windows(2).map(|pair| (pair[1] - pair[0]) / DT).collect();
    }
    assert_eq!(sent[sent.len() - 1], home);
}

#[test]
fn trials_and_control_laws_keep_every_limit() {
    // Without the bound on the output, which a loop that the limits hold back may overshoot.
    let limits = BOX.replace(", output: [-3, 4.5]", "");
    let jumps = "signal(|t| if t < 2 { 4 } else { sin(3 * t) }, duration: 6)";
    for call in [
        format!("track(robot, {jumps}, limits: box).clamped"),
        format!("track(robot, {jumps}, {FEEDFORWARD}, limits: box).clamped"),
        format!("track(robot, {jumps}, {FEEDBACK}, limits: box).clamped"),
        format!("track(robot, {jumps}, keep_limits({FEEDFORWARD}, box)).clamped"),
        format!("track(robot, {jumps}, keep_limits({FEEDBACK}, limits(value: 50)), limits: box).clamped"),
        "record(robot, |s, t| if s.y < 2 { 3 } else { -9 }, duration: 6, limits: box).rows".into(),
    ] {
        let (ran, sent) = drive(MACHINE, &format!("report count = {}", call.replace("box", &limits)));
        assert!((1.0..=120.0).contains(&ran.json()["reports"]["count"].as_f64().unwrap()), "{call}");
        assert_keeps(&sent[0], 1.0, BOUNDS);
    }
}

#[test]
fn a_trial_away_from_home_is_scored_once_the_machine_has_settled() {
    for (model, most) in [("none", 0.02), ("none, settle: 1", 0.02), (FEEDFORWARD, 1e-4), (FEEDBACK, 1e-6)] {
        let body = format!(
            "let tried = track(robot, signal(|t| 4 - 0.1 * (1 - cos(t))**2 / 4, duration: 5), {model}, limits: box)
            report worst = tried.worst
            report clamped = tried.clamped
            report reference = tried.traces[0].reference"
        );
        let (ran, sent) = drive(MACHINE, &body);
        let reports = &ran.json()["reports"];
        assert!(reports["worst"].as_f64().unwrap() < most && reports["clamped"] == 0.0, "{model}: {reports}");
        let scored: Vec<f64> = serde_json::from_value(reports["reference"].clone()).unwrap();
        assert!(scored.len() == 100 && sent[0].windows(100).any(|rows| rows == scored));
        assert_keeps(&sent[0], 1.0, BOUNDS);
    }
}

#[test]
fn only_a_simulator_goes_without_limits() {
    let wave = "signal(|t| 1 + sin(t), duration: 2)";
    for call in [
        format!("track(robot, {wave}).rms"),
        format!("track(robot, {wave}, {FEEDBACK}).rms"),
        format!("record(robot, {wave}).rows"),
        "record(robot, |s, t| 1, duration: 2).rows".into(),
    ] {
        let (ran, sent) = drive(MACHINE, &format!("report result = {call}"));
        assert_eq!((ran.status, sent.len()), (2, 0), "{call}");
        assert_says(ran.stderr, "without limits");
        let (ran, sent) = drive(&format!("{MACHINE}, simulator: true"), &format!("report result = {call}"));
        assert_eq!((ran.status, sent[0].len()), (0, 40), "{call}");
    }
}

#[test]
fn a_trial_keeps_to_the_output_bound() {
    let ramp = |top: f64| format!("signal(|t| 1 + {} * t, duration: 5)", (top - 1.0) / 5.0);
    for model in ["limits: box".to_owned(), format!("keep_limits({FEEDFORWARD}, box)")] {
        let (ran, sent) = drive(MACHINE, &format!("report error = track(robot, {}, {model}).rms", ramp(4.9)));
        assert_eq!((ran.status, sent.len()), (1, 0));
        assert_says(ran.stderr, "the desired `y` reaches");

        // With twice the gain the output passes 4.5 a few samples after the set point has passed 2.75.
        let strong = r#"["sh", "lag.sh", "2"]"#;
        let (ran, sent) = drive(strong, &format!("report error = track(robot, {}, {model}).rms", ramp(4.0)));
        assert_eq!(ran.status, 1);
        assert_says(ran.stderr, "the campaign is stopped");
        assert!((2.75..2.9).contains(&sent[0][sent[0].len() - 1]), "{sent:?}");
    }
}

fn bench(folder: &TempDir, channels: usize) -> Plant {
    let names = |stem: &str| (0..channels).map(|channel| format!("{stem}{channel}")).collect();
    Plant::manual(folder.path(), DT, Roles { inputs: names("u"), outputs: names("y"), states: vec![] }).unwrap()
}

#[test]
fn an_operator_is_given_nothing_outside_random_limits() {
    let mut random = Stream::new(11).random();
    for _ in 0..25 {
        let mut channel = || {
            let home = random.uniform(-50.0, 50.0);
            let bounds = [3.0, 4.0, 20.0, 300.0].map(|size| match random.uniform(0.0, 1.0) < 0.25 {
                true => [f64::NEG_INFINITY, f64::INFINITY],
                false => [-size * random.uniform(0.1, 1.0), size * random.uniform(0.1, 1.0)],
            });
            let levels: Vec<f64> = (0..4).map(|_| home + random.uniform(-4.0, 4.0)).collect();
            let bounds = [bounds[0].map(|side| home + side), bounds[1], bounds[2], bounds[3]];
            (home, bounds, (0..80).map(|row| levels[row / 20]).collect::<Vec<_>>())
        };
        let (channels, folder) = ([channel(), channel()], TempDir::new().unwrap());
        let limit = |(home, bounds, _): &(f64, [[f64; 2]; 4], _)| ChannelLimits {
            home: *home,
            bounds: bounds.map(|[low, high]| Interval::new(low, high)),
        };
        let limits = Limits::new(channels.iter().map(limit).collect()).unwrap();
        let desired: Vec<Vec<f64>> = channels.iter().map(|channel| channel.2.clone()).collect();
        let trial = Trial { desired: &desired, limits: Some(&limits), settle: 0, stream: Stream::new(0) };
        let stop = bench(&folder, 2).trial(&desired, &trial).unwrap_err();
        let Fault::Waiting { reference, .. } = &stop.fault else { panic!("{stop}") };
        let written = atg::data::read(&[reference], &Default::default()).unwrap().log;
        for (name, (home, bounds, _)) in ["u0", "u1"].into_iter().zip(channels) {
            assert_keeps(written.column(name).unwrap(), home, bounds);
        }
    }
}

#[test]
fn a_recorded_trial_counts_whichever_way_it_went_back() {
    let (folder, limits) = (TempDir::new().unwrap(), Limits::symmetric(5.0, 5.0, 500.0).unwrap());
    let desired = [(0..40).map(|row| f64::from(row) / 20.0).collect::<Vec<_>>()];
    let samples = desired[0].iter().chain(desired[0].iter().rev());
    let rows: String = samples.enumerate().map(|(row, value)| format!("{:.2},{value}\n", row as f64 * DT)).collect();
    for (kind, name) in [("reference", "u0"), ("log", "y0")] {
        let file = folder.path().join(format!("trials/001.{kind}.csv"));
        atg::files::write(&file, format!("t,{name}\n{rows}").as_bytes()).unwrap();
    }
    let trial = Trial { desired: &desired, limits: Some(&limits), settle: 0, stream: Stream::new(0) };
    let tried = bench(&folder, 1).trial(&desired, &trial).unwrap();
    assert_eq!(**tried.recording.log.column("y0").unwrap(), desired[0]);
}

#[test]
fn a_rehearsal_keeps_the_limits_of_track_too() {
    let reports = reports(&format!(
        "let twin = linear_plant(a: [[0.7]], b: [[0.3]], c: [[1]], dt: 0.05)
        let steps = [for height in [2, 9]: signal(|t| if t > 1 && t < 5 {{ height }} else {{ 1 }}, duration: 12)]
        report sent = [for trace in track(twin, steps, limits: {BOX}, keep: 2).traces: trace.reference]"
    ));
    let sent: Vec<Vec<f64>> = serde_json::from_value(reports["sent"].clone()).unwrap();
    sent.iter().for_each(|sent| assert_keeps(sent, 1.0, BOUNDS));
    assert_eq!([sent[0][99], sent[1][99]], [2.0, 5.0]);
}
