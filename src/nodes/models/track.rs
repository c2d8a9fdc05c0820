//! A plant following desired outputs.

use super::arguments::Several;
use crate::learn::{self, Model, Trace, TrackOptions, Tracking};
use crate::nodes::plants::PlantOrModel;
use crate::nodes::prelude::*;
use crate::nodes::signals::rows;
use crate::signal::{Limits, Signal};

impl Object for Tracking {
    const NAME: &'static str = "tracking";

    fn summary(&self) -> String {
        let (rms, signals) = (words::number(self.rms()), words::count(self.errors.len(), "signal"));
        format!("RMS error {rms} over {signals}; {} of {} steps clamped", self.clamped, self.steps)
    }
}

object! {
    /// How well a plant followed some signals. A sample is a number, or a list for several channels.
    Tracking, cached;
    /// The mean over the signals of each one's RMS error.
    rms(tracking) -> f64 = tracking.rms();
    /// Each signal's RMS error.
    errors(tracking) -> Vec<f64> = tracking.errors.clone();
    /// The largest error in any scored sample.
    worst(tracking) -> f64 = tracking.worst;
    /// The steps of all signals together.
    steps(tracking) -> usize = tracking.steps;
    /// Those at which a limit changed the reference.
    clamped(tracking) -> usize = tracking.clamped;
    /// Those at which the model was outside its training data.
    outside(tracking) -> usize = tracking.outside;
    /// For each signal that was kept, its samples: `t`, `desired`, `output`, `reference` and, if asked for, `deviation`.
    traces(tracking) -> Vec<Value> = tracking.traces.iter().map(|trace| describe(trace, tracking.dt)).collect();
}

fn describe(trace: &Trace, dt: f64) -> Value {
    let times: Vec<f64> = (0..trace.desired[0].len()).map(|step| step as f64 * dt).collect();
    let parts = [
        ("desired", &trace.desired),
        ("output", &trace.output),
        ("reference", &trace.reference),
        ("deviation", &trace.deviation),
    ];
    let kept = parts.into_iter().filter(|(_, channels)| !channels.is_empty());
    Value::record([("t", times.into_value())].into_iter().chain(kept.map(|(name, channels)| (name, rows(channels)))))
}

/// Runs a plant after each signal, with an inverse model in front of it.
///
/// The model sees the noisy measurements, and the plant is scored on its noise-free output. With no model, the desired
/// output is sent as the reference.
///
/// On an outside plant each signal is one trial, kept in the folder's `trials/` and scored on what was measured. It is
/// led in from home and back, inside the limits, and stops the run if an output passes its bound.
#[apply(node!)]
#[runs(Experiment, random)]
#[example("report error = track(plant(\"std/pendulum\"), signal(|t| 1 - cos(t), duration: 10), settle: 1).rms")]
fn track(
    call: &mut Call,
    /// The plant, or a forward model to stand in for it.
    plant: PlantOrModel,
    /// The desired outputs: a signal, or a list of them.
    signals: Several<Arc<Signal>>,
    /// An inverse model.
    model: Option<Arc<Model>>,
    /// The seconds at the start of each signal that are not scored.
    #[default(0)]
    settle: f64,
    /// How many of the first signals keep their samples, for `traces` and for `plot`.
    #[default(1)]
    keep: usize,
    /// Whether those include the model's predictive standard deviation.
    #[default(false)]
    deviation: bool,
    /// What the reference keeps, in place of the model's limits. An outside plant needs one or the other, unless it is a
    /// `simulator`.
    limits: Option<Arc<Limits>>,
) -> Result<Tracking> {
    let signals: Vec<Signal> = signals.0.into_iter().map(Arc::unwrap_or_clone).collect();
    let options = TrackOptions { settle, traces: keep, deviation, limits: limits.as_deref() };
    let tracking = learn::track(&plant.0, &signals, model.as_deref(), options, call.stream())?;
    tracking.notes.iter().for_each(|note| call.warn(note));
    if tracking.clamped > 0 {
        call.note(format!("the limits changed the reference in {} of {} steps", tracking.clamped, tracking.steps));
    }
    Ok(tracking)
}
