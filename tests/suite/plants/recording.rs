//! Linear plants, sensor noise, episodes, control laws and rollouts in parallel.

use atg::math::{Stream, stats};
use atg::plant::Plant;
use atg::script::{Binary, Builder, Formula, Slot};

use super::{assert_near, load, run, script, standard, wiggle};

fn paper_plant() -> Plant {
    Plant::linear(&[vec![0.0, 1.0], vec![-0.15, 0.8]], &[vec![0.0], vec![1.0]], &[vec![-0.2, 0.5]], 0.015).unwrap()
}

/// The law Σ gain · column[shift] + slope · t.
fn law(terms: &[(&str, i32, f64)], slope: f64) -> Formula {
    let columns = terms.iter().map(|&(name, shift, gain)| (Slot::Column { name: name.into(), shift }, gain));
    let (slots, gains): (Vec<Slot>, Vec<f64>) = columns.chain([(Slot::Number(0), slope)]).unzip();
    let mut tape = Builder::default();
    let mut sum = tape.constant(0.0);
    for (slot, gain) in gains.into_iter().enumerate() {
        let (value, gain) = (tape.input(slot), tape.constant(gain));
        let term = tape.binary(Binary::Mul, gain, value);
        sum = tape.binary(Binary::Add, sum, term);
    }
    Formula { tape: tape.finish(&[sum]), slots, names: Vec::new() }
}

fn record_under(plant: &Plant, law: &Formula, duration: f64, start: Option<&[f64]>) -> atg::Result<atg::data::Log> {
    let experiment = atg::plant::Experiment { number: 1, stream: Stream::new(0), limits: None, uncertainty: &[] };
    Ok(plant.experiment_under(law, duration, start, &experiment)?.log)
}

#[test]
fn a_linear_plant_follows_its_matrices() {
    let (a, b) = ([vec![0.5, 0.1], vec![0.0, -0.3]], [vec![1.0, 2.0], vec![0.0, 3.0]]);
    let log = run(&Plant::linear(&a, &b, &[vec![1.0, -1.0], vec![0.0, 4.0]], 0.1).unwrap(), 20).unwrap();
    assert_eq!(log.names().collect::<Vec<_>>(), ["x1", "x2", "u1", "u2", "y1", "y2"]);
    let [x1, x2, u1, u2, y1, y2] = ["x1", "x2", "u1", "u2", "y1", "y2"].map(|name| log.column(name).unwrap());
    for k in 0..19 {
        assert_near(x1[k + 1], 0.5 * x1[k] + 0.1 * x2[k] + u1[k] + 2.0 * u2[k], 1e-14);
        assert_near(x2[k + 1], -0.3 * x2[k] + 3.0 * u2[k], 1e-14);
        assert_eq!((y1[k], y2[k]), (x1[k] - x2[k], 4.0 * x2[k]));
    }
    assert_eq!(Plant::linear(&a, &b[..1], &a, 0.1).unwrap_err().argument, Some("b"));
    assert_eq!(Plant::linear(&a, &b, &[vec![1.0]], 0.1).unwrap_err().argument, Some("c"));
    assert_eq!(Plant::linear(&[], &[], &[], 0.1).unwrap_err().argument, Some("a"));
    assert_eq!(Plant::linear(&a, &b, &a, 0.0).unwrap_err().argument, Some("dt"));
    let unstable = Plant::linear(&[vec![1e100]], &[vec![1.0]], &[vec![1.0]], 1.0).unwrap();
    assert!(run(&unstable, 20).unwrap_err().message.contains("stops being finite at step 5"));
}

#[test]
fn the_exact_inverse_as_a_control_law_tracks_a_ramp() {
    let inverse = law(&[("x1", 0, 0.15), ("x2", 0, -0.4)], 2.0);
    let log = record_under(&paper_plant(), &inverse, 3.0, None).unwrap();
    assert_eq!(log.rows(), 200);
    log.column("y").unwrap()[1..].iter().enumerate().for_each(|(k, &y)| assert_near(y, k as f64 * 0.015, 1e-12));
}

#[test]
fn a_control_law_sees_the_noisy_past_and_not_the_future() {
    let plant = paper_plant().with_noise(0.1).unwrap();
    let under = |terms| record_under(&plant, &law(terms, 0.0), 1.0, Some(&[0.0, 2.0]));
    let log = under(&[("y", -2, 0.25), ("u", -1, 0.5)]).unwrap();
    let (u, y) = (log.column("u").unwrap(), log.column("y").unwrap());
    assert_eq!(u[0], 0.25 * y[0]);
    (1..log.rows()).for_each(|k| assert_eq!(u[k], 0.25 * y[k.saturating_sub(2)] + 0.5 * u[k - 1]));
    let replayed = plant.record_samples(vec![u.to_vec()], Some(&[0.0, 2.0]), Stream::new(0)).unwrap();
    assert_eq!(replayed, log);
    assert!(under(&[("y", 1, 1.0)]).unwrap_err().message.contains("not known yet"));
    assert!(under(&[("u", 0, 1.0)]).unwrap_err().message.contains("not known yet"));
    assert!(
        under(&[("y", 0, f64::INFINITY)]).unwrap_err().message.contains("the control law gives u = inf at t = 0 s")
    );
}

#[test]
fn sensor_noise_is_on_the_log_and_not_in_the_dynamics() {
    let clean = run(&paper_plant(), 5000).unwrap();
    let noisy = run(&paper_plant().with_noise(0.1).unwrap().with_noise_on("x2", 0.0).unwrap(), 5000).unwrap();
    let noise = |name| -> Vec<f64> {
        noisy.column(name).unwrap().iter().zip(clean.column(name).unwrap().iter()).map(|(a, b)| a - b).collect()
    };
    assert_near(stats::rms(&noise("y")), 0.1, 0.005);
    assert_near(stats::correlation(&noise("y"), &noise("x1")), 0.0, 0.05);
    assert_eq!((stats::rms(&noise("x2")), stats::rms(&noise("u"))), (0.0, 0.0));
    assert!(paper_plant().with_noise(-1.0).is_err());
}

#[test]
fn an_episode_ends_on_its_terminal_row_and_the_next_starts_afresh() {
    let rest = "fn init(p) { [0, uniform(0, 1)] } fn done(x, p) { x[0] >= 3 }";
    let plant = load(&script("[x[0] + 1, x[1]]", rest)).unwrap();
    let open = plant.record_samples(vec![vec![0.0; 9]], Some(&[1.0, 5.0]), Stream::new(0)).unwrap();
    assert_eq!(open.episodes().collect::<Vec<_>>(), [0..3, 3..7, 7..9]);
    assert_eq!(open.column("a").unwrap()[..], [1.0, 2.0, 3.0, 0.0, 1.0, 2.0, 3.0, 0.0, 1.0]);
    let b = open.column("b").unwrap();
    assert!(b[0] == 5.0 && b[3] < 1.0 && b[3] != b[7]);
    assert_eq!(record_under(&plant, &law(&[], 0.0), 0.9, Some(&[1.0, 5.0])).unwrap(), open);
}

#[test]
fn a_rollout_does_not_depend_on_its_neighbours() {
    let shaken = load(&script("[0.9 * x[0] + u[0] + normal(0, 0.1), tanh(x[0])]", "")).unwrap();
    for plant in [standard("arm", &[]), standard("mountain_car", &[]), shaken.interpreted(), shaken] {
        let (plant, lanes) = (plant.with_noise(0.01).unwrap(), 19);
        let (streams, inputs): (Vec<Stream>, _) = ((0..lanes as u64).map(Stream::new).collect(), wiggle(&plant, 50));
        let finish = |first: usize, count: usize| {
            let mut simulation = plant.simulate(&streams[first..first + count]).unwrap();
            for step in first..first + 20 {
                simulation
                    .step(&inputs.iter().flat_map(|input| &input[step..step + count]).copied().collect::<Vec<_>>())
                    .unwrap();
            }
            assert_ne!(simulation.measured()[0], simulation.outputs()[0]);
            simulation.measured().to_vec()
        };
        let together = finish(0, lanes);
        for lane in 0..lanes {
            assert_eq!(together.iter().skip(lane).step_by(lanes).copied().collect::<Vec<_>>(), finish(lane, 1));
        }
    }
}

#[test]
fn a_continuous_linear_plant_is_sampled_exactly() {
    // An undamped oscillator, which turns by three radians in each sample, answers a step with 1 − cos(ωt).
    let found = crate::common::reports(
        "let spring = linear_plant(a: [[0, 1], [-900, 0]], b: [[0], [900]], c: [[1, 0]], dt: 0.1, continuous: true)
        let log = record(spring, signal(|t| 1, duration: 10))
        report error = max(abs(log.y - (1 - cos(30 * log.t))))",
    );
    assert!(found["error"].as_f64().unwrap() < 1e-11, "{found}");
}
