//! Whether a recording plausibly answers its reference, and at the right time.
//!
//! Logged inputs settle both. Without them the outputs have to: a machine that follows a reference is near enough to
//! linear for a few low-pass filters of it to explain most of what it does, the same way in every experiment.

use std::ops::RangeInclusive;

use super::alignment::{Aligned, SLACK};
use crate::math::{LeastSquares, Matrix, matrix, stats};
use crate::words;

/// A search over shifts looks at about this many rows.
const PROBES: usize = 400;
/// The share of a recording that may be left unexplained: while nothing is known of the machine, and afterwards.
const FIRST_UNEXPLAINED: f64 = 0.9;
const LATER_UNEXPLAINED: f64 = 0.4;
/// The share of a reference that the logged inputs may miss.
const MOST_MISSED: f64 = 0.25;
/// Another reference is the one that ran if it leaves this many times less unexplained.
const CLEARLY_BETTER: f64 = 5.0;

type Channels = Vec<Vec<f64>>;

/// The neighbouring experiments.
pub struct Witnesses {
    /// Their numbers and references.
    pub rivals: Vec<(usize, Channels)>,
    /// Those recorded before, with their references.
    pub earlier: Vec<(Aligned, Channels)>,
}

/// What speaks against the recording, in words.
pub fn doubt(recording: &Aligned, reference: &[Vec<f64>], witnesses: &Witnesses) -> Option<String> {
    let misfit = |reference: &[Vec<f64>]| match recording.inputs_were_logged {
        true => input_misfit(recording, reference, 0, 1),
        false => unexplained(&[(recording, reference)]),
    };
    let (own, columns) = (misfit(reference), if recording.inputs_were_logged { "inputs" } else { "outputs" });
    if let Some((number, _)) =
        witnesses.rivals.iter().find(|rival| own > 0.02 && CLEARLY_BETTER * misfit(&rival.1) < own)
    {
        return Some(format!("it answers another reference: its {columns} follow that of experiment {number}"));
    }
    let unrelated = format!("it seems to answer another reference, or none: its {columns} do not follow its own");
    if recording.inputs_were_logged {
        return (own > MOST_MISSED).then_some(unrelated);
    }
    let mut all: Vec<_> = witnesses.earlier.iter().map(|(recording, reference)| (recording, &reference[..])).collect();
    let (before, count) = (unexplained(&all), all.len() as f64);
    all.push((recording, reference));
    // The less the filters explained of this machine before, the less they are expected to now.
    let allowed = if count == 0.0 { FIRST_UNEXPLAINED } else { LATER_UNEXPLAINED + 5.0 * before / count };
    mistimed(recording, reference, witnesses).or((unexplained(&all) - before > allowed).then_some(unrelated))
}

/// How many samples later in the reference the logged inputs belong than their clock says.
pub fn input_shift(recording: &Aligned, reference: &[Vec<f64>]) -> i64 {
    let (Some(first), Some(last)) = (recording.steps.first(), recording.steps.last()) else { return 0 };
    let (stride, length) = (recording.steps.len().div_ceil(PROBES), reference[0].len() as i64);
    // The shorter of the two lies within the longer, give or take a quarter.
    let (starts_meet, ends_meet) = (-first, length - 1 - last);
    let shifts = starts_meet.min(ends_meet) - length / 4..=starts_meet.max(ends_meet) + length / 4;
    let (shift, misfit) = least(shifts, length, 1e-3, |shift| input_misfit(recording, reference, shift, stride));
    // Some shift makes part of almost any smooth reference resemble part of another, so only a close match counts.
    if CLEARLY_BETTER * misfit < input_misfit(recording, reference, 0, stride).min(MOST_MISSED) { shift } else { 0 }
}

/// A sample of a channel that rests before and after its ends.
pub fn held(channel: &[f64], step: i64) -> f64 {
    channel[step.clamp(0, channel.len() as i64 - 1) as usize]
}

/// The mean square by which the logged inputs miss the reference, as a share of the reference's own about its start.
fn input_misfit(recording: &Aligned, reference: &[Vec<f64>], shift: i64, stride: usize) -> f64 {
    let (mut missed, mut size) = (0.0, 0.0);
    for (logged, channel) in recording.inputs.iter().zip(reference) {
        for (logged, step) in logged.iter().zip(&recording.steps).step_by(stride) {
            let sent = held(channel, step + shift);
            missed += (logged - sent) * (logged - sent);
            size += (sent - channel[0]) * (sent - channel[0]) + 1e-4 * sent * sent;
        }
    }
    missed / size.max(f64::MIN_POSITIVE)
}

/// The shift of least cost, and that cost. Each reference's length of shift costs `toll` more, which settles ties.
fn least(shifts: RangeInclusive<i64>, length: i64, toll: f64, cost: impl Fn(i64) -> f64) -> (i64, f64) {
    let costs = shifts.map(|shift| (shift, cost(shift) + toll * shift.abs() as f64 / length as f64));
    costs.min_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or((0, f64::INFINITY))
}

/// By how many samples the outputs trail the reference, if they look like a delayed copy of it.
fn apparent_delay(recording: &Aligned, reference: &[Vec<f64>]) -> Option<i64> {
    let (stride, length) = (recording.steps.len().div_ceil(PROBES), reference[0].len() as i64);
    let thin = |column: &Vec<f64>| column.iter().step_by(stride).copied().collect();
    let outputs: Channels = recording.measured[..recording.outputs].iter().map(thin).collect();
    let unlike = |delay: i64| {
        let delayed = |channel: &Vec<f64>| {
            recording.steps.iter().step_by(stride).map(|step| held(channel, step - delay)).collect()
        };
        let inputs: Channels = reference.iter().map(delayed).collect();
        let likeness =
            |output: &Vec<f64>| inputs.iter().map(|input| stats::correlation(input, output).abs()).fold(0.0, f64::max);
        1.0 - outputs.iter().map(likeness).sum::<f64>() / outputs.len() as f64
    };
    let (delay, cost) = least(-length / 2..=length / 2, length, 0.03, unlike);
    (cost < 0.1).then_some(delay)
}

/// Outputs that come early or late, where the recording's length or clock leaves its start open.
fn mistimed(recording: &Aligned, reference: &[Vec<f64>], witnesses: &Witnesses) -> Option<String> {
    let delay = apparent_delay(recording, reference)?;
    let usual = witnesses.earlier.last().and_then(|(recording, reference)| apparent_delay(recording, reference));
    let gross = reference[0].len() as i64 / 20;
    let (earliest, latest) = match usual {
        Some(usual) => (usual - usual.abs() / 2 - SLACK, usual + usual.abs() / 2 + SLACK),
        None => (-SLACK, gross.max(4 * SLACK)),
    };
    let (short, long) =
        (recording.surplus < -SLACK || recording.reclocked, recording.surplus > SLACK || recording.reclocked);
    let seconds = words::number((delay - usual.unwrap_or(0)).abs() as f64 * recording.dt);
    let (when, begun) = if delay < earliest && (short || delay < earliest - gross) {
        ("early", "after")
    } else if delay > latest && (long || usual.is_some() && delay > latest + gross) {
        ("late", "before")
    } else {
        return None;
    };
    Some(format!(
        "its outputs come about {seconds} s too {when}: it seems begun {begun} the reference, and without the inputs it cannot be aligned"
    ))
}

/// Fits one set of filters to all the recordings, and sums over them the share of the outputs that it leaves
/// unexplained beyond sensor noise.
fn unexplained(recordings: &[(&Aligned, &[Vec<f64>])]) -> f64 {
    /// Keeps differences of filters from mimicking a motion that the reference does not have.
    const RIDGE: f64 = 1e-3;
    let Some(&(first, reference)) = recordings.first() else { return 0.0 };
    let filters: Vec<Channels> =
        recordings.iter().map(|(recording, own)| filtered(recording, own, reference[0].len())).collect();
    let share = |output: usize| {
        let (mut fit, mut beside, mut size) = (LeastSquares::new(filters[0].len(), 1), 0.0, 0.0);
        for ((recording, _), filters) in recordings.iter().zip(&filters) {
            let values = centred(recording.measured[output].clone());
            let bends: Vec<f64> = values.windows(3).map(|y| y[0] - 2.0 * y[1] + y[2]).collect();
            let (total, noise) = (squares(&values), squares(&bends) / 6.0);
            if noise >= 0.9 * total {
                beside += 1.0;
                continue;
            }
            let weight = (total - noise).sqrt().recip();
            let x = Matrix::from_fn(values.len(), filters.len(), |row, column| weight * filters[column][row]);
            fit.add(x.as_ref(), matrix::column(&values.iter().map(|value| weight * value).collect::<Vec<_>>()));
            beside -= noise * weight * weight;
            size += weight * weight * squares(&filters[0]) / recordings.len() as f64;
        }
        fit.solve(RIDGE * size).map_or(0.0, |solution| solution.squares[0]) + beside
    };
    ((0..first.outputs).map(share).sum::<f64>() / first.outputs as f64).max(0.0)
}

/// At the recording's rows: the reference through first-order lags of 1, 3, 9, … samples, and integrated.
fn filtered(recording: &Aligned, reference: &[Vec<f64>], length: usize) -> Channels {
    let lags =
        std::iter::successors(Some(1.0), |lag| Some(3.0 * lag)).take_while(|&lag| lag <= 1.0 + length as f64 / 8.0);
    let sections: Vec<(f64, f64)> =
        lags.map(|lag: f64| (1.0 - 1.0 / lag, 1.0 / lag)).chain([(1.0, 8.0 / length as f64)]).collect();
    let through = |channel: &Vec<f64>, (pole, gain): (f64, f64)| -> Vec<f64> {
        let states = channel.iter().scan(0.0, |state, value| {
            *state = pole * *state + gain * (value - channel[0]);
            Some(*state)
        });
        states.collect()
    };
    let all: Channels =
        reference.iter().flat_map(|channel| sections.iter().map(|&section| through(channel, section))).collect();
    recording.along(&all, -1).into_iter().map(centred).collect()
}

fn centred(mut values: Vec<f64>) -> Vec<f64> {
    let mean = stats::mean(&values);
    values.iter_mut().for_each(|value| *value -= mean);
    values
}

fn squares(values: &[f64]) -> f64 {
    values.iter().map(|value| value * value).sum()
}
