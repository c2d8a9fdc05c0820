//! Chooses the window, the delays, the number of derivatives and the tails, by the misfit of the last layer.

use super::bank::{Bank, FEWEST_ORDERS, MOST_ORDERS};
use super::last_layer::LastLayer;
use super::net::Net;
use super::samples::{Recording, Samples};
use super::tail::Tail;
use crate::math::{dot, matrix, stats};

/// The factor between neighbouring windows.
const WIDEN: f64 = 1.3;

const MOST_TAILS_PER_OUTPUT: usize = 3;

/// The margin within which every bank that [`improve`] tries is fully known.
pub(super) fn margin(bank: &Bank) -> usize {
    bank.reach() + bank.half_window / 3 + 2
}

/// The fall in misfit that pays for one more feature. Errors of an unfinished net are far from independent, so it does
/// not go to zero with more data.
fn price(samples: &Samples) -> f64 {
    (12.0 / samples.count()).max(0.02)
}

/// The same for a tail. Over a narrow band a few of them can mimic any misfit, while a true one explains most of it.
fn tail_price(samples: &Samples) -> f64 {
    price(samples).max(0.4)
}

fn wider(half_window: usize) -> usize {
    (WIDEN * half_window as f64).ceil() as usize
}

fn widest(recording: &Recording) -> usize {
    ((3.0 * recording.time_scale) as usize).min(recording.longest() / 10)
}

/// The samples between blocks. Where noise calls for a wide window, it also calls for more averaging.
pub(super) fn spacing(recording: &Recording) -> usize {
    let samples = Samples::new(recording, recording.spacing(), recording.longest() / 20);
    let window = quiet_window(Bank::narrowest(5, recording.outputs.len()), &samples).half_window;
    recording.spacing().max((0.4 * window as f64) as usize)
}

/// The narrowest window from this one on in which sensor noise is a small part of the highest derivative.
fn quiet_window(mut bank: Bank, samples: &Samples) -> Bank {
    let recording = samples.recording;
    bank.half_window = bank.half_window.max(Bank::narrowest(bank.orders, 0).half_window);
    while wider(bank.half_window) <= widest(recording) {
        let (stencil, features) = (&bank.stencils()[bank.orders - 1], samples.features(&bank));
        let mut highest = features.iter().skip(bank.orders - 1).step_by(bank.orders).zip(&recording.noise);
        if highest.all(|(column, noise)| noise * dot(stencil, stencil).sqrt() <= 0.25 * stats::rms(column)) {
            break;
        }
        bank.half_window = wider(bank.half_window);
    }
    bank
}

fn misfit(net: &Net, bank: &Bank, samples: &Samples) -> f64 {
    let (net, x) = net.on_bank(bank.clone(), samples);
    let misfit = LastLayer::fit(&net, &x, samples).map_or(f64::INFINITY, |layer| layer.misfit());
    let tails: usize = bank.tails.iter().map(Tail::parts).sum();
    misfit
        + price(samples) * (x.len() - tails) as f64
        + tail_price(samples) * tails as f64
        + 0.5 * bank.delays.iter().sum::<usize>() as f64 / samples.recording.time_scale
}

/// A bank to begin with: the fewest derivatives, with the delays at which a linear fit is best.
pub(super) fn first_bank(recording: &Recording, spacing: usize, orders: usize) -> Bank {
    let longest_delay = (12 * spacing).min(recording.longest() / 10);
    let samples = Samples::new(recording, spacing, longest_delay + 2 * spacing);
    let mut bank = quiet_window(Bank::narrowest(orders, recording.outputs.len()), &samples);
    let linear = Net::constant(bank.clone(), &samples);
    for output in 0..bank.delays.len() {
        let mut best = (f64::INFINITY, 0);
        for delay in std::iter::successors(Some(0), |delay| Some(delay + (delay / 5).max(spacing / 8).max(1))) {
            if delay > longest_delay {
                break;
            }
            bank.delays[output] = delay;
            // Slow references hardly tell a lag from a delay, and the nonlinearity lies at the shorter.
            let cost = misfit(&linear, &bank, &samples) + delay as f64 / spacing as f64;
            if cost < best.0 {
                best = (cost, delay);
            }
        }
        bank.delays[output] = best.1;
    }
    bank
}

/// Moves the net to the best bank that differs from its own in one respect, if that is better.
pub(super) fn improve(net: &mut Net, samples: &Samples, spacing: usize) -> bool {
    let mut banks = neighbours(&net.bank, samples, spacing);
    banks.extend(best_tail(net, samples, spacing).map(|tail| {
        let mut bank = net.bank.clone();
        bank.tails.push(tail);
        bank
    }));
    let to_beat = misfit(net, &net.bank, samples) - 4.0 / samples.count();
    let judged = banks.into_iter().map(|bank| (misfit(net, &bank, samples), bank));
    match judged.min_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((misfit, bank)) if misfit < to_beat => {
            *net = net.on_bank(bank, samples).0;
            true
        }
        _ => false,
    }
}

fn neighbours(bank: &Bank, samples: &Samples, spacing: usize) -> Vec<Bank> {
    let narrowest = Bank::narrowest(bank.orders, 0).half_window;
    let windows = [(bank.half_window as f64 / WIDEN) as usize, wider(bank.half_window)].into_iter();
    let mut banks: Vec<Bank> = windows
        .filter(|half_window| (narrowest..=widest(samples.recording)).contains(half_window))
        .map(|half_window| Bank { half_window, ..bank.clone() })
        .collect();
    if bank.orders > FEWEST_ORDERS {
        banks.push(Bank { orders: bank.orders - 1, ..bank.clone() });
    }
    for orders in bank.orders + 1..=MOST_ORDERS.min(bank.orders + 2) {
        banks.push(quiet_window(Bank { orders, ..bank.clone() }, samples));
    }
    for (output, &delay) in bank.delays.iter().enumerate() {
        let step = (spacing / 4).max(1);
        for other in [delay.saturating_sub(step), delay + step].into_iter().filter(|&other| other != delay) {
            let mut shifted = bank.clone();
            shifted.delays[output] = other;
            banks.push(shifted);
        }
    }
    for index in 0..bank.tails.len() {
        let mut fewer = bank.clone();
        fewer.tails.remove(index);
        banks.push(fewer);
    }
    banks
}

/// The tail on a coarse grid of poles that explains most of the errors. Training then moves its pole.
fn best_tail(net: &Net, samples: &Samples, spacing: usize) -> Option<Tail> {
    let (bank, length) = (&net.bank, samples.recording.longest());
    let serial = bank.tails.iter().map(|tail| tail.serial + 1).max().unwrap_or(0);
    let has_room =
        |output: &usize| bank.tails.iter().filter(|tail| tail.output == *output).count() < MOST_TAILS_PER_OUTPUT;
    let mut tails = Vec::new();
    for output in (0..bank.delays.len()).filter(has_room) {
        let mut add = |ahead: bool, decay: f64, frequency: f64| {
            let tail =
                Tail { serial, output, ahead, decay: decay / spacing as f64, frequency: frequency / spacing as f64 };
            tails.push(tail.moved(&tail.coordinates(), length));
        };
        [2.0, 0.7, 0.25, 0.1, 0.04].into_iter().for_each(|decay| add(false, decay, 0.0));
        [2.0, 0.7, 0.25].into_iter().for_each(|decay| add(true, decay, 0.0));
        [0.8, 0.55, 0.38, 0.26, 0.18].into_iter().for_each(|frequency| add(false, 0.2 * frequency, frequency));
    }
    let layer = LastLayer::fit(net, &net.x(samples), samples)?;
    let parts = tails.iter().flat_map(|tail| samples.tail(tail, bank.delays[tail.output]));
    let standardized = |column: Vec<f64>| {
        let axis = super::net::standard_axis(None, &column);
        samples.average(&super::net::scaled(vec![column], &[axis])[0])
    };
    let means: Vec<Vec<f64>> = parts.map(standardized).collect();
    if means.is_empty() {
        return None;
    }
    let mut columns = layer.unexplained(&matrix::from_columns(&means)).into_iter();
    let gains = tails.into_iter().map(|tail| {
        let own: Vec<Vec<f64>> = columns.by_ref().take(tail.parts()).collect();
        (layer.joint_gain(own) - tail_price(samples) * tail.parts() as f64, tail)
    });
    gains.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|best| best.0 > 0.0).map(|best| best.1)
}

impl Bank {
    /// The level, rate and acceleration of each output, smoothed and delayed to suit a recording.
    pub fn first(recording: &Recording) -> Self {
        first_bank(recording, recording.spacing(), FEWEST_ORDERS)
    }
}
