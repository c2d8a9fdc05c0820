//! The default design: the feasible reference that leaves the least uncertainty on the task.
//!
//! A reference's control points pass linearly through a learned forward model and the inverse's filters, so the slope
//! of the criterion by every point is cheap. The search starts from the best of some random references that span what
//! the task needs, and takes projected gradient steps.

use std::num::NonZeroUsize;

use rayon::prelude::*;

use super::criterion::Criterion;
use super::family::Family;
use super::sizing::Sizing;
use super::{Task, closed_limits};
use crate::Result;
use crate::caps::Cap;
use crate::data::Log;
use crate::learn::preview::{Columns, Feature, Fitted, Recording, Samples};
use crate::math::{Matrix, Random, Stream, add_scaled, cross, dot, matrix, product, stats};
use crate::signal::{Interval, Limits, Signal};

/// Instants at which the task is judged.
const TASK_ROWS: usize = 800;

/// Candidates or steps in one search.
pub const EFFORT: Cap = Cap { what: "candidates or steps of a search", most: 10_000, remedy: "a few dozen are enough" };
inventory::submit!(EFFORT);

/// What to search for, and how hard.
#[derive(Debug, Clone, Copy)]
pub struct Search {
    /// The seconds that the reference lasts.
    pub duration: f64,
    /// The random references to start from the best of.
    pub candidates: NonZeroUsize,
    /// The gradient steps.
    pub steps: usize,
}

/// The scaled features of an experiment's rows, as an affine function of its control points.
struct Rollout {
    /// At home, feature after feature.
    resting: Vec<f64>,
    slopes: Matrix,
    rows: usize,
    /// How many of the learner's blocks each row stands for.
    blocks: f64,
    /// The features that are an output's level, and the scaled range that it must stay in.
    bounded: Vec<(usize, Interval)>,
}

impl Search {
    /// The next reference, for the inverse that has been fitted to the log so far.
    pub fn run(self, fitted: &Fitted, log: &Log, task: &Task, limits: &Limits, stream: Stream) -> Result<Signal> {
        let duration = task.check_duration(self.duration)?;
        EFFORT.check(self.candidates.get().max(self.steps) as f64)?;
        let limits = &closed_limits(limits, fitted.inputs.len(), task)?;
        let (net, recording, mut random) = (&fitted.net, fitted.recording(log)?, stream.random());
        let spacing = (0.7 / task.frequency(duration)?).min(duration / 25.0).max(2.0 * task.dt);
        let family = Family::new(limits, fitted.inputs.len(), duration, spacing)?;
        let sizing = Sizing::new(log, limits, task, duration)?;
        let rollout = Rollout::new(fitted, &sizing, &family, (duration, task.dt))?;
        let wanted = net.scale(task.features(&net.bank, TASK_ROWS)?);
        let spans = spans(fitted, &wanted, &family, &recording, sizing.shortfall());
        let criterion = Criterion::new(fitted, &recording, wanted, &mut random);
        let make_feasible = |member: &mut Vec<f64>| {
            rollout.confine(member);
            family.project(member);
        };

        let mut members: Columns =
            (0..self.candidates.get()).map(|_| random_member(&spans, family.points, &mut random)).collect();
        members.iter_mut().for_each(make_feasible);
        let variance = |member: &Vec<f64>| criterion.variance(&rollout.x(member), rollout.blocks);
        let variances: Vec<f64> = members.par_iter().map(variance).collect();
        let best = (0..members.len()).min_by(|&a, &b| variances[a].total_cmp(&variances[b])).unwrap_or(0);

        let (mut member, mut momentum) = (members[best].clone(), vec![0.0; members[best].len()]);
        for step in 0..self.steps {
            let Some(descent) = criterion.descent(rollout.x(&member), rollout.blocks) else { break };
            let slopes = matrix::entries(cross(rollout.slopes.as_ref(), matrix::column(&descent.concat())).as_ref());
            let pace = 0.12 * (1.0 - step as f64 / self.steps as f64);
            for (channel, slopes) in slopes.chunks_exact(family.points).enumerate() {
                let typical = stats::rms(slopes).max(f64::MIN_POSITIVE);
                for (point, slope) in (channel * family.points..).zip(slopes) {
                    momentum[point] = 0.6 * momentum[point] + 0.4 * libm::tanh(slope / typical);
                    member[point] += pace * spans[channel].width() * momentum[point];
                }
            }
            make_feasible(&mut member);
        }
        family.signal(if variance(&member) < variances[best] { &member } else { &members[best] })
    }
}

/// For each input, the offsets from home that the task needs according to the inverse so far.
fn spans(
    fitted: &Fitted,
    wanted: &[Vec<f64>],
    family: &Family,
    recording: &Recording,
    shortfall: f64,
) -> Vec<Interval> {
    let needed = fitted.net.predict(wanted, &fitted.net.hidden(wanted));
    let span = |(channel, needed): (usize, &Vec<f64>)| {
        let (limits, axis) = (family.channels[channel], fitted.net.target_axes[channel]);
        let span = Interval::around(
            &needed.iter().map(|&value| limits.value().clamp(axis.unscale(value))).collect::<Vec<_>>(),
        );
        // An input that the task leaves still must be stirred all the same. And an inverse knows nothing of a task
        // that is `shortfall` times as large as its data, which may have been all noise.
        let missing =
            (0.2 * shortfall * Interval::around(recording.inputs[channel]).width() - span.width()).max(0.0) / 2.0;
        Interval::new(span.low - missing - limits.home, span.high + missing - limits.home)
    };
    needed.iter().enumerate().map(span).collect()
}

/// Correlated Gaussian control points about the middle of each span.
fn random_member(spans: &[Interval], points: usize, random: &mut Random) -> Vec<f64> {
    let (memory, size) = (random.uniform(0.0, 0.8), random.uniform(0.2, 0.5));
    let mut member = Vec::new();
    for span in spans {
        let mut state = 0.0;
        member.extend((0..points).map(|_| {
            state = memory * state + (1.0 - memory * memory).sqrt() * random.normal();
            (span.low + span.high) / 2.0 + size * span.width() * state
        }));
    }
    member
}

impl Rollout {
    fn new(fitted: &Fitted, sizing: &Sizing, family: &Family, (duration, dt): (f64, f64)) -> Result<Self> {
        let (net, response, steps) = (&fitted.net, &sizing.response, (duration / dt).round() as usize);
        let margin = net.bank.reach().min(steps / 5);
        let usable = steps - 2 * margin;
        let count = (4 * family.points).clamp(80, 200).min(usable);
        let rows = || (0..count).map(|index| margin + index * usable / count);
        let features = |inputs: &[Vec<f64>], rows: Vec<usize>| {
            let outputs = response.simulate(inputs);
            let mut x = net.x(&Samples::at(&Recording::of_outputs(&outputs), rows));
            x.pop();
            x
        };
        let homes: Columns = family.channels.iter().map(|limits| vec![limits.home; 2 * steps]).collect();
        let rest: Vec<f64> = features(&homes, vec![0]).concat();

        // One bump in the middle of a long record gives the response to every control point, by shifting the rows.
        let (bump, mut slopes) = (family.bump()?.sample(dt, steps)?.remove(0), Vec::new());
        let shift = |point: usize| (point as f64 * family.spacing() / dt).round() as usize;
        let shifted: Vec<usize> =
            (0..family.points).flat_map(|point| rows().map(move |row| steps + row - shift(point))).collect();
        for channel in 0..homes.len() {
            let (mut inputs, size) = (homes.clone(), net.target_axes[channel].half_width);
            add_scaled(&mut inputs[channel][steps..], size, &bump);
            let x = features(&inputs, shifted.clone());
            slopes.extend((0..family.points).map(|point| {
                let own = x
                    .iter()
                    .zip(&rest)
                    .flat_map(|(x, rest)| x[point * count..][..count].iter().map(move |x| (x - rest) / size));
                own.collect::<Vec<_>>()
            }));
        }

        let (room, mut bounded) = (sizing.ranges(), Vec::new());
        for (index, (feature, axis)) in net.bank.features().into_iter().zip(&net.feature_axes).enumerate() {
            if let Feature::Derivative { output, order: 0 } = feature {
                bounded.push((index, Interval::new(axis.scale(room[output].low), axis.scale(room[output].high))));
            }
        }
        let resting = rest.iter().flat_map(|&rest| vec![rest; count]).collect();
        let blocks = usable as f64 / (count * fitted.spacing) as f64;
        Ok(Self { resting, slopes: matrix::from_columns(&slopes), rows: count, blocks, bounded })
    }

    /// The scaled features, and then the column of ones.
    fn x(&self, member: &[f64]) -> Columns {
        let mut all = self.resting.clone();
        add_scaled(&mut all, 1.0, product(self.slopes.as_ref(), matrix::column(member)).col_as_slice(0));
        all.chunks_exact(self.rows).map(<[f64]>::to_vec).chain([vec![1.0; self.rows]]).collect()
    }

    /// Moves a member so that its predicted outputs come near the task and inside their bounds.
    fn confine(&self, member: &mut [f64]) {
        for &(feature, room) in self.bounded.iter().filter(|(_, room)| *room != Interval::ALL) {
            for row in feature * self.rows..(feature + 1) * self.rows {
                let slopes: Vec<f64> = self.slopes.row(row).iter().copied().collect();
                let (level, norm) = (self.resting[row] + dot(&slopes, member), dot(&slopes, &slopes));
                if norm > 0.0 {
                    add_scaled(member, (room.clamp(level) - level) / norm, &slopes);
                }
            }
        }
    }
}
