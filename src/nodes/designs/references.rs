//! The references that designs give.

use super::{Motions, roles, suits_the_plant};
use crate::data::Log;
use crate::design::{self, Task, TrajectorySearch};
use crate::learn::Model;
use crate::nodes::prelude::*;
use crate::plant::Plant;
use crate::signal::{ChannelLimits, Limits, Signal};

/// The default first reference: a multisine over three times the task's band.
///
/// It swings no further than the task, and uses at most 30% of the limits. Under an output bound it is a fortieth of
/// the room that the bound leaves.
#[apply(node!)]
#[runs(Cached, random)]
#[example(
    "let task = signal(|t| (1 - cos(t)) / 4, duration: 10)\n\
    let box = limits(value: 2, velocity: 3, acceleration: 3)\n\
    report midway = at(gentle_reference(plant(\"std/pendulum\"), task, box, 20), 10)"
)]
#[sketch(suits_the_plant)]
fn gentle_reference(
    call: &mut Call,
    /// The plant.
    plant: Arc<Plant>,
    /// Signals like those to be tracked.
    task: Motions,
    /// The whole limits.
    limits: Arc<Limits>,
    /// Its length in seconds.
    duration: f64,
) -> Result<Signal> {
    let task = Task::new(task.0, plant.outputs().len(), plant.dt())?;
    design::gentle_reference(&task, &limits, plant.inputs().len(), duration, call.stream())
}

/// The search behind `informative_trajectory`: the feasible reference that leaves the least variance on the task.
#[apply(node!)]
#[runs(Cached, random)]
#[example(
    "let log = record(plant(\"std/pendulum\"), signal(|t| sin(t) * sin(t / 3), duration: 10))\n\
    let task = signal(|t| (1 - cos(t)) / 4, duration: 10)\n\
    let box = limits(value: 2, velocity: 3, acceleration: 3)\n\
    report midway = at(search_trajectory(fit(log, inverse(), growing()), log, task, box, 10), 5)"
)]
fn search_trajectory(
    call: &mut Call,
    /// An inverse model of the log.
    model: Arc<Model>,
    /// The experiments so far.
    log: Arc<Log>,
    /// Signals like those to be tracked.
    task: Motions,
    /// What the reference and the predicted outputs keep.
    limits: Arc<Limits>,
    /// Its length in seconds.
    duration: f64,
    /// The random references that the search starts from the best of.
    #[default(12)]
    candidates: NonZeroUsize,
    /// The steps of the search.
    #[default(30)]
    steps: usize,
) -> Result<Signal> {
    let search = TrajectorySearch { duration, candidates, steps };
    search.run(&model, &log, &task.on(&log)?, &limits, call.stream())
}

/// The minimum-snap spline from home through evenly timed waypoints and back, as in eq. (15) of Zhou & Schoellig.
///
/// Waypoints that no spline can meet are clipped to the value limit and then shrunk towards home.
#[apply(node!)]
#[runs(Cached)]
#[example(
    "let box = limits(value: 2, velocity: 3, acceleration: 3)\n\
    report peak = at(spline_through([[5], [-1]], box, 12), 4)"
)]
fn spline_through(
    _: &mut Call,
    /// For each waypoint, a list with one number for each channel.
    waypoints: Vec<Vec<f64>>,
    /// What it keeps at every instant.
    limits: Arc<Limits>,
    /// Its length in seconds.
    duration: f64,
) -> Result<Signal> {
    let width = waypoints.first().map_or(0, Vec::len);
    if width == 0 || waypoints.iter().any(|point| point.len() != width) {
        return Err(Error::invalid("the waypoints are empty, or differ in length").hint("give at least one point"));
    }
    let channels: Vec<Vec<f64>> =
        (0..width).map(|channel| waypoints.iter().map(|point| point[channel]).collect()).collect();
    design::spline_through(&channels, &limits, duration)
}

/// The first harmonics of the duration with random phases, from rest at home and stretched to the limits.
#[apply(node!)]
#[runs(Cached, random)]
#[example(
    "let log = record(plant(\"std/pendulum\"), signal(|t| sin(t) * sin(t / 3), duration: 10))\n\
    let task = signal(|t| (1 - cos(t)) / 4, duration: 10)\n\
    let box = limits(value: 2, velocity: 3, acceleration: 3)\n\
    report midway = at(stretched_multisine(box, log, task, 20, 4), 10)"
)]
fn stretched_multisine(
    call: &mut Call,
    /// The limits.
    limits: Arc<Limits>,
    /// Data from the plant.
    log: Arc<Log>,
    /// Signals like those to be tracked. Their range stands in for an open value limit.
    task: Motions,
    /// Its length in seconds.
    duration: f64,
    /// How many harmonics.
    tones: NonZeroUsize,
) -> Result<Signal> {
    let (inputs, task) = (roles(&log)?.0, task.on(&log)?);
    task.check_duration(duration)?;
    design::random_multisine(
        &design::closed_limits(&limits, inputs, &task)?,
        inputs,
        duration,
        tones.get(),
        call.stream(),
    )
}

/// For each input, the `low`, `high` and `home` of its value.
#[apply(node!)]
#[runs(Cached)]
#[example(
    "let log = record(plant(\"std/pendulum\"), signal(|t| sin(t) * sin(t / 3), duration: 10))\n\
    let task = signal(|t| (1 - cos(t)) / 4, duration: 10)\n\
    report inputs = input_ranges(limits(velocity: 3), log, task)"
)]
fn input_ranges(
    _: &mut Call,
    /// The limits.
    limits: Arc<Limits>,
    /// Data from the plant.
    log: Arc<Log>,
    /// Signals like those to be tracked. One and a half times their reach stands in for an open value limit.
    task: Motions,
) -> Result<Vec<Value>> {
    let inputs = roles(&log)?.0;
    let range = |limits: ChannelLimits| {
        let ends = [("low", limits.value().low), ("high", limits.value().high), ("home", limits.home)];
        Value::record(ends.map(|(name, value)| (name, value.into_value())))
    };
    Ok(design::closed_limits(&limits, inputs, &task.on(&log)?)?.channels(inputs)?.into_iter().map(range).collect())
}

/// How many waypoints or harmonics cover the task's band: two for each of its typical periods in an episode.
#[apply(node!)]
#[runs(Cached)]
#[example(
    "let log = record(plant(\"std/pendulum\"), signal(|t| sin(t) * sin(t / 3), duration: 10))\n\
    let task = signal(|t| (1 - cos(t)) / 4, duration: 10)\n\
    report count = task_band(log, task, 20)"
)]
fn task_band(
    _: &mut Call,
    /// Data from the plant.
    log: Arc<Log>,
    /// Signals like those to be tracked.
    task: Motions,
    /// The seconds in one episode.
    duration: f64,
) -> Result<usize> {
    design::band_count(&task.on(&log)?, duration)
}
