//! Makes any design's reference fit to run: at rest at home, inside the limits, and with its predicted outputs inside
//! their bounds.

use serde::{Deserialize, Serialize};

use super::family::Family;
use super::response::Response;
use crate::data::Log;
use crate::learn::preview::Recording;
use crate::math::stats;
use crate::signal::{Interval, Limits, Signal};
use crate::{Error, Result, words};

/// The share of the way from rest to a bound that a predicted output may go.
const CAUTION: f64 = 0.95;

/// What is left of that after each episode in which a measured output broke a bound.
const BACK_OFF: f64 = 0.8;

/// The share of the limits in each of the first episodes, where caution is called for.
pub const RAMP: [f64; 3] = [0.3, 0.55, 0.8];

/// A reference that must shrink to less than this share is not too large but too rough.
const ROUGH: f64 = 0.05;

/// A reference that is fit to run.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Safe {
    /// The reference.
    pub reference: Signal,
    /// What was changed, in words.
    pub repairs: Vec<String>,
}

/// The nearest reference that keeps the limits, from rest at home to rest at home.
pub fn keep_limits(reference: &Signal, limits: &Limits, dt: f64) -> Result<Safe> {
    reference.checked_steps(dt)?;
    let mut repairs = Vec::new();
    if let Some(repair) = reference.as_spline().and_then(|spline| spline.repair()) {
        let (clipped, scale) = (words::count(repair.clipped, "waypoint"), stats::extent(&repair.scales).0);
        repairs.push(format!("given {clipped} clipped to the value limit, and all scaled by {}", words::number(scale)));
    }
    let rests = reference.is_timed() && limits.check_rest(reference).is_ok();
    let reference = if rests && limits.check(reference).is_ok() {
        reference.clone()
    } else {
        let room = if rests { stats::extent(&limits.headroom(reference)?).0 } else { 0.0 };
        if room > ROUGH {
            repairs.push(format!("scaled by {} to keep the limits", words::number(room)));
            limits.shrink(reference)?
        } else {
            repairs.push("smoothed to keep the limits, and to begin and end at rest at home".into());
            smoothed(reference, limits, dt)?
        }
    };
    Ok(Safe { reference, repairs })
}

impl Safe {
    /// Scales it down until the outputs that the experiments so far predict stay inside their bounds.
    pub fn keep_outputs(mut self, limits: &Limits, log: &Log) -> Result<Self> {
        if limits.output_entries().is_empty() {
            return Ok(self);
        }
        let (recording, dt) =
            (Recording::of(log, &log.roles().inputs, &log.roles().outputs)?, log.require_dt("a design")?);
        if recording.inputs.len() != self.reference.channels() || log.rows() == 0 {
            return Err(Error::invalid("the log is not of this plant").argument("log"));
        }
        let homes: Vec<f64> = limits.channels(self.reference.channels())?.iter().map(|channel| channel.home).collect();
        let gain = output_headroom(&recording, &self.reference.sample(dt, self.reference.steps(dt))?, &homes, limits)?;
        if gain < 1.0 {
            self.reference = limits.shrink(&self.reference.scaled(&homes, &vec![gain; homes.len()]))?;
            self.repairs
                .push(format!("scaled by {} to keep the predicted output inside its bounds", words::number(gain)));
        }
        Ok(self)
    }
}

/// The feasible B-spline whose control points are nearest to the reference's local means.
fn smoothed(reference: &Signal, limits: &Limits, dt: f64) -> Result<Signal> {
    let (duration, samples) = (reference.duration(), reference.sample(dt, reference.steps(dt))?);
    let family = Family::new(limits, samples.len(), duration, (duration / 100.0).max(dt))?;
    let mut member = Vec::new();
    for (samples, limits) in samples.iter().zip(&family.channels) {
        let row = |time: f64| ((time / dt) as usize).min(samples.len() - 1);
        member.extend((0..family.points).map(|point| {
            let (peak, half) = (family.peak(point), family.spacing() / 2.0);
            stats::mean(&samples[row(peak - half)..=row(peak + half)]) - limits.home
        }));
    }
    // Each projection spreads a jump over only a few more knots.
    (0..200).for_each(|_| family.project(&mut member));
    family.signal(&member)
}

/// For each output, the range that its prediction may use: less than its bounds, by the forward model's error and by
/// how often a measurement has broken them.
pub(super) fn output_room(recording: &Recording, response: &Response, limits: &Limits) -> Result<Vec<Interval>> {
    let homes: Vec<Vec<f64>> =
        limits.channels(recording.inputs.len())?.iter().map(|channel| vec![channel.home]).collect();
    let (rests, bounds) = (response.simulate(&homes).concat(), limits.outputs(recording.outputs.len())?);
    let room = |(index, bound): (usize, Interval)| {
        let (output, rest) = (recording.outputs[index], rests[index]);
        if !bound.contains(rest) {
            return Err(Error::failed(format!(
                "an output rests at {}, outside its bounds {bound}",
                words::number(rest)
            ))
            .hint("move `home`, or widen `output`")
            .argument("limits"));
        }
        let breaches =
            recording.episodes.iter().filter(|&rows| output[rows.clone()].iter().any(|&y| !bound.contains(y)));
        let reached = output.iter().fold(f64::MIN_POSITIVE, |most, y| (y - rest).abs().max(most));
        let share = breaches.fold(CAUTION, |share, _| share * BACK_OFF) / (1.0 + response.errors[index] / reached);
        // A plant's gain may grow with its amplitude, so each episode goes at most half of the way that is left.
        let seen = Interval::around(output).including(rest);
        let low = (rest + share * (bound.low - rest)).max(seen.low.midpoint(bound.low));
        Ok(Interval::new(low, (rest + share * (bound.high - rest)).min(seen.high.midpoint(bound.high))))
    };
    bounds.into_iter().enumerate().map(room).collect()
}

/// The largest factor, about home, at which these inputs keep the predicted outputs in their room.
fn output_headroom(recording: &Recording, inputs: &[Vec<f64>], homes: &[f64], limits: &Limits) -> Result<f64> {
    let response = Response::fit(recording)?;
    let rests = response.simulate(&homes.iter().map(|&home| vec![home]).collect::<Vec<_>>()).concat();
    let mut gain = f64::INFINITY;
    for ((output, room), rest) in
        response.simulate(inputs).iter().zip(output_room(recording, &response, limits)?).zip(rests)
    {
        let reached = Interval::around(output);
        for (used, room) in [(reached.high - rest, room.high - rest), (rest - reached.low, rest - room.low)] {
            gain = if used > 0.0 { gain.min(room / used) } else { gain };
        }
    }
    Ok(gain)
}
