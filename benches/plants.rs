//! Each built-in plant through `record`, beside a plain Rust loop over the same equations that logs the same columns.

use std::f64::consts::{PI, TAU};
use std::hint::black_box;

use atg::math::Stream;
use atg::plant::Plant;
use libm::{cos, sin, tan, tanh};

use crate::{Work, work};

pub fn plant(name: &str, steps: usize, native: bool) -> Work {
    let case = Case { name, steps, native };
    match name {
        "delay_chain" => {
            case.of(0, |x: [f64; 7], [u]| [x[0] + 0.1 * x[3], x[1] + x[6], x[1], x[2], u, x[4], x[5]], |x| [x[0]])
        }
        "car" => case.of(3, car, |_| []),
        "mountain_car" => case.of(2, mountain_car, |_| []),
        "pendulum" => case.of(2, pendulum, |x| [x[0]]),
        "arm" => case.of(4, |x, u| rk4(arm, rk4(arm, x, u, 0.005), u, 0.005), |x| [x[0], x[1]]),
        "quadrotor" => case.of(6, |x, u| rk4(quadrotor, x, u, 0.02), |x| [x[0], x[1]]),
        "delayed_servo" => case.of(6, delayed_servo, |x| [x[5]]),
        "creeping_stage" => case.of(2, |x, u| rk4(creeping_stage, x, u, 0.02), |x| [0.6 * x[0] + 0.4 * x[1]]),
        _ => panic!("`{name}` is not a built-in plant"),
    }
}

struct Case<'a> {
    name: &'a str,
    steps: usize,
    native: bool,
}

impl Case<'_> {
    /// The work of one side, once both have been seen to agree.
    fn of<const X: usize, const U: usize, const Y: usize>(
        self,
        logged: usize,
        step: impl Fn([f64; X], [f64; U]) -> [f64; X] + 'static,
        output: impl Fn([f64; X]) -> [f64; Y] + 'static,
    ) -> Work {
        let (plant, steps) = (Plant::standard(self.name).expect("a built-in plant"), self.steps);
        let names: Vec<String> = plant.states().iter().chain(plant.outputs()).cloned().collect();
        let start: [f64; X] = std::array::from_fn(|state| if state == 0 { -0.5 } else { 0.0 });
        let inputs: Vec<Vec<f64>> =
            (1..=U).map(|input| (0..steps).map(|k| 0.5 * sin(0.011 * (input * k) as f64)).collect()).collect();
        let record = move |inputs| plant.record_samples(inputs, Some(&start), Stream::new(0)).expect("a finite run");
        let native = move |inputs: Vec<Vec<f64>>| {
            let mut columns: Vec<Vec<f64>> = (0..logged + Y).map(|_| Vec::with_capacity(steps)).collect();
            let (states, outputs) = columns.split_at_mut(logged);
            (0..steps).fold(start, |x, k| {
                states.iter_mut().zip(x).for_each(|(column, value)| column.push(value));
                outputs.iter_mut().zip(output(x)).for_each(|(column, value)| column.push(value));
                step(x, std::array::from_fn(|input| inputs[input][k]))
            });
            (columns, inputs)
        };

        let log = record(inputs.clone());
        for (name, wanted) in names.iter().zip(native(inputs.clone()).0) {
            let close = |(a, b): (&f64, f64)| (a - b).abs() <= 1e-9 * (1.0 + b.abs());
            assert!(log.column(name).expect("a logged column").iter().zip(wanted).all(close), "`{name}` differs");
        }
        match self.native {
            true => work(move || native(black_box(inputs.clone()))),
            false => work(move || record(black_box(inputs.clone()))),
        }
    }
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
