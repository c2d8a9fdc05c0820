//! Each built-in plant through `record`, beside a plain Rust loop over the same equations that logs the same columns.

use std::f64::consts::{PI, TAU};
use std::hint::black_box;
use std::time::Instant;

use atg::math::Stream;
use atg::plant::Plant;
use libm::{cos, sin, tan, tanh};

/// Nanoseconds a step.
pub struct Timing {
    pub plant: &'static str,
    pub recorded: f64,
    pub native: f64,
}

/// The best of several runs of `steps` steps, for each built-in plant.
pub fn timings(steps: usize) -> Vec<Timing> {
    vec![
        compare(
            "delay_chain",
            steps,
            0..0,
            |x: [f64; 7], [u]| [x[0] + 0.1 * x[3], x[1] + x[6], x[1], x[2], u, x[4], x[5]],
            |x| [x[0]],
        ),
        compare("car", steps, 0..3, car, |_| []),
        compare("mountain_car", steps, 0..2, mountain_car, |_| []),
        compare("pendulum", steps, 0..2, pendulum, |x| [x[0]]),
        compare("arm", steps, 0..4, |x, u| rk4(arm, rk4(arm, x, u, 0.005), u, 0.005), |x| [x[0], x[1]]),
        compare("quadrotor", steps, 0..6, |x, u| rk4(quadrotor, x, u, 0.02), |x| [x[0], x[1]]),
        compare("delayed_servo", steps, 0..6, delayed_servo, |x| [x[5]]),
        compare("creeping_stage", steps, 0..2, |x, u| rk4(creeping_stage, x, u, 0.02), |x| [0.6 * x[0] + 0.4 * x[1]]),
    ]
}

fn compare<const X: usize, const U: usize, const Y: usize>(
    name: &'static str,
    steps: usize,
    logged: std::ops::Range<usize>,
    step: impl Fn([f64; X], [f64; U]) -> [f64; X],
    output: impl Fn([f64; X]) -> [f64; Y],
) -> Timing {
    let plant = Plant::standard(name).expect("a built-in plant");
    let start: [f64; X] = std::array::from_fn(|state| if state == 0 { -0.5 } else { 0.0 });
    let inputs: Vec<Vec<f64>> =
        (1..=U).map(|input| (0..steps).map(|k| 0.5 * sin(0.011 * (input * k) as f64)).collect()).collect();
    let record = |inputs| plant.record_samples(inputs, Some(&start), Stream::new(0)).expect("a finite run");
    let native = |inputs: Vec<Vec<f64>>| {
        let mut columns: Vec<Vec<f64>> = (0..logged.len() + Y).map(|_| Vec::with_capacity(steps)).collect();
        let (states, outputs) = columns.split_at_mut(logged.len());
        (0..steps).fold(start, |x, k| {
            states.iter_mut().zip(x).for_each(|(column, value)| column.push(value));
            outputs.iter_mut().zip(output(x)).for_each(|(column, value)| column.push(value));
            step(x, std::array::from_fn(|input| inputs[input][k]))
        });
        (columns, inputs)
    };

    let (log, (columns, _)) = (record(inputs.clone()), native(inputs.clone()));
    for (name, wanted) in plant.states().iter().chain(plant.outputs()).zip(&columns) {
        let close = |(a, b): (&f64, &f64)| (a - b).abs() <= 1e-9 * (1.0 + b.abs());
        assert!(log.column(name).expect("a logged column").iter().zip(wanted).all(close), "`{name}` differs");
    }
    Timing { plant: name, recorded: best(&inputs, record), native: best(&inputs, native) }
}

fn best<T>(inputs: &[Vec<f64>], run: impl Fn(Vec<Vec<f64>>) -> T) -> f64 {
    let once = |inputs: Vec<Vec<f64>>| {
        let began = Instant::now();
        let result = black_box(run(black_box(inputs)));
        (began.elapsed().as_secs_f64(), result).0
    };
    1e9 * (0..30).map(|_| once(inputs.to_vec())).fold(f64::INFINITY, f64::min) / inputs[0].len() as f64
}

fn rk4<const X: usize, const U: usize>(
    rate: impl Fn([f64; X], [f64; U]) -> [f64; X],
    x: [f64; X],
    u: [f64; U],
    h: f64,
) -> [f64; X] {
    let stage = |reach: f64, k: [f64; X]| rate(std::array::from_fn(|i| x[i] + reach * k[i]), u);
    let k1 = rate(x, u);
    let k2 = stage(h / 2.0, k1);
    let k3 = stage(h / 2.0, k2);
    let k4 = stage(h, k3);
    std::array::from_fn(|i| x[i] + h / 6.0 * (k1[i] + 2.0 * k2[i] + 2.0 * k3[i] + k4[i]))
}

fn car([x, y, theta]: [f64; 3], [s, phi]: [f64; 2]) -> [f64; 3] {
    let turned = theta + 0.1 * s * tan(phi) / 2.7;
    [x + 0.1 * s * cos(theta), y + 0.1 * s * sin(theta), turned - TAU * ((turned - PI) / TAU).ceil()]
}

fn mountain_car([position, velocity]: [f64; 2], [force]: [f64; 1]) -> [f64; 2] {
    let velocity = (velocity + (force.clamp(-1.0, 1.0) * 0.0015 - 0.0025 * cos(3.0 * position))).clamp(-0.07, 0.07);
    let position = (position + velocity).clamp(-1.2, 0.6);
    [position, if position == -1.2 && velocity < 0.0 { 0.0 } else { velocity }]
}

fn pendulum([angle, rate]: [f64; 2], [u]: [f64; 1]) -> [f64; 2] {
    let rate = rate + 0.015 * (40.0 * (u - angle) - 8.0 * rate - (15.0 * sin(angle) + 4.0 * tanh(rate / 0.2)));
    [angle + 0.015 * rate, rate]
}

fn arm([q1, q2, w1, w2]: [f64; 4], [u1, u2]: [f64; 2]) -> [f64; 4] {
    let (coupling, coriolis, outer) = (0.25 * cos(q2), 0.25 * sin(q2), 4.9 * sin(q1 + q2));
    let (m11, m12, m22) = (0.75 + 2.0 * coupling, 0.25 + coupling, 0.25);
    let t1 = 90.0 * (u1 - q1) - 12.0 * w1 - tanh(w1 / 0.2) + coriolis * w2 * (2.0 * w1 + w2) - 9.8 * sin(q1) - outer;
    let t2 = 40.0 * (u2 - q2) - 4.0 * w2 - 0.5 * tanh(w2 / 0.2) - coriolis * w1 * w1 - outer;
    let determinant = m11 * m22 - m12 * m12;
    [w1, w2, (m22 * t1 - m12 * t2) / determinant, (m11 * t2 - m12 * t1) / determinant]
}

fn quadrotor([px, pz, tilt, vx, vz, spin]: [f64; 6], [u1, u2]: [f64; 2]) -> [f64; 6] {
    let (ax, az) = (4.0 * (u1 - px) - 3.0 * vx, 6.0 * (u2 - pz) - 4.0 * vz + 9.8);
    let (sine, cosine, drag) = (sin(tilt), cos(tilt), 0.25 * (vx * vx + vz * vz).sqrt());
    let (thrust, wanted) = (ax * sine + az * cosine, 0.7 * tanh(ax / 7.0));
    [vx, vz, spin, thrust * sine - drag * vx, thrust * cosine - drag * vz - 9.8, 140.0 * (wanted - tilt) - 18.0 * spin]
}

fn delayed_servo(x: [f64; 6], [u]: [f64; 1]) -> [f64; 6] {
    [u, x[0], x[1], x[2], x[3], x[5] + 0.02 * (3.0 * tanh(2.0 * (x[4] - x[5])))]
}

fn creeping_stage([fast, creep]: [f64; 2], [u]: [f64; 1]) -> [f64; 2] {
    [(u + 0.15 * u * u * u - fast) / 0.1, (fast - creep) / 1.5]
}
