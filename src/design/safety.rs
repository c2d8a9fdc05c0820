//! Makes any design's reference fit to run: at rest at home, inside the limits, and with its outputs near the task and
//! inside their bounds.

use serde::{Deserialize, Serialize};

use super::Task;
use super::probe::probe_limits;
use super::sizing::Sizing;
use crate::data::Log;
use crate::math::stats;
use crate::signal::{Family, Limits, Signal};
use crate::{Result, words};

/// The share of the limits in each of the first episodes on an outside plant.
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
            Family::smoothed(reference, limits, dt)?
        }
    };
    Ok(Safe { reference, repairs })
}

impl Safe {
    /// Scales it down until it uses no more than this share of the limits.
    pub fn within(mut self, limits: &Limits, share: f64) -> Result<Self> {
        let allowed = limits.scaled(share)?;
        if allowed.check(&self.reference).is_err() {
            self.reference = allowed.shrink(&self.reference)?;
            self.repairs.push(format!("scaled to {:.0}% of the limits for an early episode", 100.0 * share));
        }
        Ok(self)
    }

    /// Scales it down until, by all that the log shows, the outputs will stay near the task and inside their bounds.
    pub fn sized(mut self, task: &Task, limits: &Limits, log: Option<&Log>) -> Result<Self> {
        let (reference, inputs) = (&self.reference, self.reference.channels());
        let (factor, purpose) = match log {
            Some(log) => Sizing::new(log, limits, task, reference.duration())?
                .factor(&reference.sample(task.dt, reference.steps(task.dt))?),
            None => {
                let probe = probe_limits(limits, inputs, task, &task.peaks(reference.duration())?)?;
                (stats::extent(&probe.headroom(reference)?).0, "probe the plant gently")
            }
        };
        if factor < 1.0 - 1e-6 {
            let homes: Vec<f64> = limits.channels(inputs)?.iter().map(|channel| channel.home).collect();
            self.reference = limits.shrink(&reference.scaled(&homes, &vec![factor; inputs]))?;
            self.repairs.push(format!("scaled by {} to {purpose}", words::number(factor)));
        }
        Ok(self)
    }
}
