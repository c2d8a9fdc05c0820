//! Plants against closed forms and independent programs.

use atg::math::Stream;
use atg::plant::{Plant, standard_plants};

use super::{assert_near, bits, load, reference, run, standard, wiggle};

#[test]
fn the_mountain_car_takes_gymnasiums_steps() {
    let (plant, cases) = (standard("mountain_car", &[]), reference("mountain_car_steps.csv"));
    for row in 0..cases[0].1.len() {
        let [position, velocity, force, next_position, next_velocity, done] = std::array::from_fn(|i| cases[i].1[row]);
        // A start at the goal would end its episode before the step.
        let endless = standard("mountain_car", &[("goal", 9.0)]);
        let log = endless.record_samples(vec![vec![force; 2]], Some(&[position, velocity]), Stream::new(0)).unwrap();
        let next = ["position", "velocity"].map(|name| log.column(name).unwrap()[1]);
        assert_near(next[0], next_position, 1e-7);
        assert_near(next[1], next_velocity, 1e-7);
        let onwards = plant.record_samples(vec![vec![0.0; 2]], Some(&next), Stream::new(0)).unwrap();
        assert_eq!(onwards.episodes().len() == 2, done == 1.0, "row {row}");
    }
}

#[test]
fn the_car_retraces_the_reference_log() {
    let columns = reference("car_clean.csv");
    let inputs = columns[4..].iter().map(|column| column.1.clone()).collect();
    let log = standard("car", &[]).record_samples(inputs, None, Stream::new(0)).unwrap();
    for (name, wanted) in &columns[1..4] {
        log.column(name).unwrap().iter().zip(wanted).for_each(|(&got, &wanted)| assert_near(got, wanted, 1e-11));
    }
}

#[test]
fn the_delay_chain_obeys_its_narx_equation() {
    let log = run(&standard("delay_chain", &[("tau", 0.3)]), 50).unwrap();
    assert_eq!(log.names().collect::<Vec<_>>(), ["u", "y"]);
    let (u, y) = (log.column("u").unwrap(), log.column("y").unwrap());
    (7..50).for_each(|t| assert_near(y[t], 2.0 * y[t - 1] - y[t - 2] + 0.3 * u[t - 7], 1e-12));
}

fn continuous(keys: &str, rates: &str) -> Plant {
    let describe = format!(r#"fn describe() {{ #{{ states: ["a", "b"], inputs: ["u"], {keys} }} }}"#);
    load(&format!("{describe} fn init(p) {{ [1, 0.5] }} fn derivative(x, u, p) {{ {rates} }}")).unwrap()
}

#[test]
fn runge_kutta_has_order_four() {
    // From (1, 0.5): b = 1 / (2 + t), and a = (2 + t) / 2 · exp(−t).
    let error = |dt: f64, substeps: usize| {
        let plant = continuous(&format!("dt: {dt:?}, substeps: {substeps}"), "[x[0] * (x[1] - 1), -(x[1]**2)]");
        let steps = (2.0 / dt) as usize;
        (run(&plant, steps + 1).unwrap().column("a").unwrap()[steps] - 2.0 * libm::exp(-2.0)).abs()
    };
    assert_near(libm::log2(error(0.0625, 1) / error(0.03125, 1)), 4.0, 0.1);
    assert_near(libm::log2(error(0.5, 8) / error(0.5, 16)), 4.0, 0.1);
}

#[test]
fn a_stiff_plant_gets_substeps_unasked() {
    let log = run(&continuous("dt: 0.1", "[-500 * (x[0] - x[1]), -x[1]]"), 11).unwrap();
    assert_near(log.column("a").unwrap()[10], 0.5 * 500.0 / 499.0 * libm::exp(-1.0), 1e-6);
    let error = run(&continuous("dt: 0.1, substeps: 1", "[-500 * (x[0] - x[1]), -x[1]]"), 200).unwrap_err();
    assert!(error.to_string().contains("raise `substeps`"), "{error}");
}

#[test]
fn a_disturbance_is_held_over_the_sample() {
    let plant = continuous("dt: 0.5, substeps: 3", "[normal(0, 1), 0]");
    let log = run(&plant, 2000).unwrap();
    let changes: Vec<f64> = log.column("a").unwrap().windows(2).map(|pair| pair[1] - pair[0]).collect();
    assert_near(atg::math::stats::deviation(&changes), 0.5, 0.03);
    assert_eq!(bits(&run(&plant, 50).unwrap()), bits(&run(&plant.interpreted(), 50).unwrap()));
}

#[test]
fn the_arm_keeps_its_energy_without_motors_or_friction() {
    let idle = ["kp1", "kp2", "kd1", "kd2", "friction1", "friction2"].map(|name| (name, 0.0));
    let plant = standard("arm", &[&idle[..], &[("mass2", 2.0), ("length1", 0.7)]].concat());
    let log = plant.record_samples(wiggle(&plant, 200), Some(&[1.0, 0.3, 0.0, 0.0]), Stream::new(0)).unwrap();
    let energy = |row: usize| {
        let [q1, q2, w1, w2] = ["q1", "q2", "w1", "w2"].map(|name| log.column(name).unwrap()[row]);
        let (elbow, hand) = (0.7 * w1, 0.5 * (w1 + w2));
        let kinetic = 1.5 * elbow * elbow + hand * hand + 2.0 * elbow * hand * libm::cos(q2);
        kinetic - 9.8 * (3.0 * 0.7 * libm::cos(q1) + 2.0 * 0.5 * libm::cos(q1 + q2))
    };
    assert_near(energy(199), energy(0), 1e-3);
}

#[test]
fn every_built_in_plant_is_documented_and_lowered() {
    assert_eq!(standard_plants().len(), 8);
    for script in standard_plants() {
        let plant = Plant::standard(script.name).unwrap();
        assert!(!script.documentation().is_empty());
        assert_eq!(plant.slow(), None, "{}", script.name);
        assert_eq!(bits(&run(&plant, 100).unwrap()), bits(&run(&plant.interpreted(), 100).unwrap()), "{}", script.name);
    }
}
