//! The network workloads. `peers/networks.py` times the same ones, under the same names.

use std::f64::consts::TAU;
use std::hint::black_box;

use atg::learn::estimator::{Estimator, Fisher, Posterior};
use atg::learn::network::{Descent, Mlp, Network, Plan, SecondOrder, Training};
use atg::learn::{self, FitOptions, Inverse, Learner, Structure, TrackOptions};
use atg::math::{Matrix, Stream, simd};
use atg::plant::Plant;
use atg::signal::Signal;

use crate::{Work, work};

pub fn adam(widths: &[usize], members: usize, batch: usize, steps: usize, rows: usize) -> Work {
    let (mlp, (x, y)) =
        (mlp(widths, Training::Descent(Descent { steps, batch, ..Descent::default() })), table(rows, widths));
    work(move || {
        mlp.train(x.as_ref(), y.as_ref(), Plan { members, ..Plan::single(Stream::new(0)) }).expect("it trains")
    })
}

pub fn marquardt(widths: &[usize], rows: usize, iterations: usize) -> Work {
    let mlp = mlp(widths, Training::SecondOrder(SecondOrder { iterations, ridge: Some(1e-8), rows }));
    let (x, y) = table(rows, widths);
    work(move || mlp.train(x.as_ref(), y.as_ref(), Plan::single(Stream::new(0))).expect("it trains"))
}

/// Forms the matrix from `rows`, factorises it, and gives the variances of `queries`.
pub fn fisher(widths: &[usize], rows: usize, queries: usize) -> Work {
    let (network, _) = barely_trained(widths, Estimator::Fisher { damping: None });
    let ((x, y), (z, _)) = (table(rows, widths), table(queries, widths));
    work(move || {
        let fisher = Fisher::of_network(&network, x.as_ref(), y.as_ref(), None, None).expect("it is damped");
        Posterior::Fisher(fisher).variances(&network, z.as_ref())
    })
}

pub fn bagging(widths: &[usize], members: usize, queries: usize) -> Work {
    variances(widths, Estimator::Bagging { members, control: 1 }, queries)
}

pub fn dropout(widths: &[usize], passes: usize, queries: usize) -> Work {
    variances(widths, Estimator::Dropout { rate: 0.05, passes, length_scale: 1.0 }, queries)
}

/// Plant (16) of Zhou & Schoellig behind the mean of some of their networks.
pub fn track(members: usize, signals: usize, steps: usize) -> Work {
    const DT: f64 = 0.015;
    let plant = Plant::linear(&[vec![0.0, 1.0], vec![-0.15, 0.8]], &[vec![0.0], vec![1.0]], &[vec![-0.2, 0.5]], DT);
    let (plant, mut random) = (plant.expect("it is a plant"), Stream::new(0).random());
    let wave = |_| {
        let (size, rate) = (random.uniform(0.0, 5.0), TAU * DT / random.uniform(5.0, 50.0));
        let samples = (0..steps).map(|step| size * (1.0 - libm::cos(rate * step as f64))).collect();
        Signal::from_samples(DT, vec![samples]).expect("it is a signal")
    };
    let signals: Vec<Signal> = (0..signals).map(wave).collect();
    let log = plant.record(&signals[0], None, Stream::new(0)).expect("the plant is stable");
    let learner = Learner::Mlp(mlp(&[3, 10, 10, 1], Training::Descent(Descent::default())));
    let estimator = (members > 1).then_some(Estimator::Bagging { members, control: members });
    let (structure, options) = (Structure::Inverse(Inverse::of_degree(1)), FitOptions { estimator, ..<_>::default() });
    let model = learn::fit(&log, &structure, &learner, &options, Stream::new(0)).expect("it trains");
    work(move || {
        learn::track(&plant, &signals, Some(&model), TrackOptions::default(), Stream::new(0)).expect("it runs")
    })
}

/// Fused multiply-adds of `f32` in registers, in enough chains to keep every unit of the core busy.
pub fn fused_peak(operations: usize) -> Work {
    #[inline(always)]
    fn chains<const LANES: usize>(operations: usize) -> [f32; LANES] {
        let (mut sums, factor, term) = (black_box([1.0f32; LANES]), black_box(0.5), black_box(1.0));
        for _ in 0..operations / LANES {
            for sum in &mut sums {
                *sum = sum.mul_add(factor, term);
            }
        }
        sums
    }
    let is_wide = simd::level() == "avx512";
    work(move || {
        simd::vectorized(
            #[inline(always)]
            || if is_wide { black_box(chains::<192>(operations))[0] } else { black_box(chains::<96>(operations))[0] },
        )
    })
}

fn variances(widths: &[usize], estimator: Estimator, queries: usize) -> Work {
    let ((network, posterior), (z, _)) = (barely_trained(widths, estimator), table(queries, widths));
    work(move || posterior.variances(&network, z.as_ref()))
}

fn barely_trained(widths: &[usize], estimator: Estimator) -> (Network, Posterior) {
    let (mlp, (x, y)) = (mlp(widths, Training::Descent(Descent { steps: 1, ..Descent::default() })), table(64, widths));
    let (trained, posterior) = estimator.fit(&mlp, x.as_ref(), y.as_ref(), None, Stream::new(0)).expect("it trains");
    (trained.network, posterior)
}

fn mlp(widths: &[usize], training: Training) -> Mlp {
    Mlp { hidden: widths[1..widths.len() - 1].to_vec(), training: Some(training), ..Mlp::default() }
}

/// Rows of inputs, and their targets.
fn table(rows: usize, widths: &[usize]) -> (Matrix, Matrix) {
    let (inputs, mut random) = (widths[0], Stream::new(rows as u64).random());
    let x = Matrix::from_fn(rows, inputs, |_, _| random.uniform(-1.0, 1.0));
    let target = |i, j| libm::sin(3.0 * x[(i, j % inputs)]) * x[(i, (j + 1) % inputs)] + x[(i, (j + 2) % inputs)];
    let y = Matrix::from_fn(rows, widths[widths.len() - 1], target);
    (x, y)
}
