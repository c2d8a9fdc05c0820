//! Whether a recording that the user made belongs to its reference, and at which time.

use std::ops::RangeInclusive;

use super::alignment::{Aligned, SLACK};
use crate::math::stats;
use crate::words;

/// A search over shifts looks at about this many rows.
pub const PROBES: usize = 400;
/// The share of a reference that the logged inputs may miss.
const MOST_MISSED: f64 = 0.25;
/// Another reference is the one that ran if it leaves this many times less unexplained.
const CLEARLY_BETTER: f64 = 5.0;

type Channels = Vec<Vec<f64>>;

/// A recording, and its reference.
type Answered<'a> = (&'a Aligned, &'a [Vec<f64>]);

/// What speaks against the logged inputs or, without them, against the clock. `rivals` are the neighbouring references
/// with their numbers, and `last` is the experiment before.
pub fn doubt(
    recording: &Aligned,
    reference: &[Vec<f64>],
    rivals: &[(usize, Channels)],
    last: Option<Answered>,
) -> Option<String> {
    if !recording.inputs_were_logged {
        return mistimed(recording, reference, last);
    }
    let misfit = |reference: &[Vec<f64>]| input_misfit(recording, reference, 0, 1);
    let own = misfit(reference);
    if let Some((number, _)) = rivals.iter().find(|rival| own > 0.02 && CLEARLY_BETTER * misfit(&rival.1) < own) {
        return Some(format!("it answers another reference: its inputs follow that of experiment {number}"));
    }
    (own > MOST_MISSED)
        .then(|| "it seems to answer another reference, or none: its inputs do not follow its own".into())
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
pub fn least(shifts: RangeInclusive<i64>, length: i64, toll: f64, cost: impl Fn(i64) -> f64) -> (i64, f64) {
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
fn mistimed(recording: &Aligned, reference: &[Vec<f64>], last: Option<Answered>) -> Option<String> {
    let (short, long) =
        (recording.surplus < -SLACK || recording.reclocked, recording.surplus > SLACK || recording.reclocked);
    if !short && !long && last.is_some() {
        return None;
    }
    let delay = apparent_delay(recording, reference)?;
    let usual = last.and_then(|(recording, reference)| apparent_delay(recording, reference));
    let gross = reference[0].len() as i64 / 20;
    let (earliest, latest) = match usual {
        Some(usual) => (usual - usual.abs() / 2 - SLACK, usual + usual.abs() / 2 + SLACK),
        None => (-SLACK, gross.max(4 * SLACK)),
    };
    let seconds = words::number((delay - usual.unwrap_or(0)).abs() as f64 * recording.dt);
    let (when, begun) = if delay < earliest && (short || delay < earliest - gross) {
        ("early", "after")
    } else if delay > latest && long {
        ("late", "before")
    } else {
        return None;
    };
    Some(format!(
        "its outputs come about {seconds} s too {when}: it seems begun {begun} the reference, and without the inputs it cannot be aligned"
    ))
}
