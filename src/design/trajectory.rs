//! The default design: the feasible reference that leaves the least uncertainty on the task.
//!
//! A reference's control points pass linearly through a learned forward model and the model's features, so the slope
//! of the criterion by every point is cheap. The search starts from the best of some random references that span what
//! the task needs, and takes projected gradient steps.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;

use rayon::prelude::*;

use super::criterion::Criterion;
use super::observer::Observer;
use super::sizing::Sizing;
use super::task::Columns;
use super::{Task, closed_limits};
use crate::Result;
use crate::caps::Cap;
use crate::data::Log;
use crate::learn::Model;
use crate::math::{Matrix, Random, Stream, add_scaled, cross, dot, matrix, product, stats};
use crate::signal::{ChannelLimits, Family, Interval, Limits, Signal};

/// The constants of the search.
struct Settings {
    /// Instants at which the task is judged.
    task_rows: usize,
    /// The fewest and the most at which an experiment is; between them, four for each control point.
    rows: [usize; 2],
    /// The radians of the task's typical frequency between knots, which reaches a few times its band.
    knots: f64,
    /// The first step of a control point, as a share of its input's span. It falls evenly to zero.
    pace: f64,
    /// An input that the task leaves still must be stirred all the same, over this share of its range in the log.
    stir: f64,
}

const SETTINGS: Settings = Settings { task_rows: 800, rows: [80, 200], knots: 0.7, pace: 0.12, stir: 0.2 };

/// Candidates or steps in one search.
pub const EFFORT: Cap = Cap { what: "candidates or steps of a search", most: 10_000, remedy: "a few dozen are enough" };
inventory::submit!(EFFORT);

/// What to search for, and how hard.
#[derive(Debug, Clone, Copy)]
pub struct TrajectorySearch {
    /// The seconds that the reference lasts.
    pub duration: f64,
    /// The random references to start from the best of.
    pub candidates: NonZeroUsize,
    /// The gradient steps.
    pub steps: usize,
}

/// The scaled features of an experiment's rows and then its outputs there, as an affine function of its control points.
struct Rollout {
    /// At home, column after column.
    resting: Vec<f64>,
    slopes: Matrix,
    rows: usize,
    features: usize,
    /// The samples that each row stands for.
    samples: f64,
    /// The range that each output must stay in.
    rooms: Vec<Interval>,
}

impl TrajectorySearch {
    /// The next reference, for an inverse that has been fitted to the log so far.
    pub fn run(self, model: &Model, log: &Log, task: &Task, limits: &Limits, stream: Stream) -> Result<Signal> {
        let (duration, inputs) = (task.check_duration(self.duration)?, log.roles().inputs.len());
        EFFORT.check(self.candidates.get().max(self.steps) as f64)?;
        let (limits, mut random) = (&closed_limits(limits, inputs, task)?, stream.random());
        let spacing = (SETTINGS.knots / task.frequency(duration)?).min(duration / 25.0).max(2.0 * task.dt);
        let family = Family::new(limits, inputs, duration, spacing)?;
        let (sizing, observer) = (Sizing::new(log, limits, task, duration)?, Observer::new(&model.layout, log)?);
        let wanted = task.spread(&observer, SETTINGS.task_rows)?;
        let spans = spans(model, &wanted, &family, log, sizing.shortfall())?;
        let rollout = Rollout::new(model, &observer, &sizing, (&family, &spans), (duration, task.dt))?;
        let criterion = Criterion::new(model, log, model.scaling.scale_features(&wanted))?;
        let blocks = rollout.samples / criterion.spacing as f64;
        let make_feasible = |member: &mut Vec<f64>| {
            rollout.confine(member);
            family.project(member);
        };

        let mut members: Columns =
            (0..self.candidates.get()).map(|_| random_member(&spans, family.points, &mut random)).collect();
        members.par_iter_mut().for_each(make_feasible);
        let variance = |member: &Vec<f64>| criterion.variance(&rollout.x(member), blocks);
        let variances: Vec<f64> = members.par_iter().map(variance).collect();
        let best = (0..members.len()).min_by(|&a, &b| variances[a].total_cmp(&variances[b])).unwrap_or(0);

        let mut member = members[best].clone();
        for step in 0..self.steps {
            let Some(descent) = criterion.descent(&rollout.x(&member), blocks) else { break };
            let slopes =
                matrix::entries(cross(rollout.slopes.subrows(0, descent.len()), matrix::column(&descent)).as_ref());
            let pace = SETTINGS.pace * (1.0 - step as f64 / self.steps as f64);
            for (channel, slopes) in slopes.chunks_exact(family.points).enumerate() {
                let typical = stats::rms(slopes).max(f64::MIN_POSITIVE);
                for (point, slope) in (channel * family.points..).zip(slopes) {
                    member[point] += pace * spans[channel].width() * libm::tanh(slope / typical);
                }
            }
            make_feasible(&mut member);
        }
        family.signal(if variance(&member) < variances[best] { &member } else { &members[best] })
    }
}

/// For each input, the offsets from home that the task needs according to the inverse so far.
fn spans(model: &Model, wanted: &Matrix, family: &Family, log: &Log, shortfall: f64) -> Result<Vec<Interval>> {
    let needed = model.predict(wanted)?;
    let span = |(name, limits): (&String, &ChannelLimits)| {
        let (logged, target) = (log.column(name)?, model.layout.targets.names.iter().position(|target| target == name));
        let Interval { low, high } = Interval::around(target.map_or(logged, |target| needed.col_as_slice(target)));
        let (low, high) = (limits.value().clamp(low), limits.value().clamp(high));
        // An inverse knows nothing of a task that is `shortfall` times as large as its data, which may be all noise.
        let missing = (SETTINGS.stir * shortfall * Interval::around(logged).width() - (high - low)).max(0.0) / 2.0;
        Ok(Interval::new(low - missing - limits.home, high + missing - limits.home))
    };
    log.roles().inputs.iter().zip(&family.channels).map(span).collect()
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
    fn new(
        model: &Model,
        observer: &Observer,
        sizing: &Sizing,
        (family, spans): (&Family, &[Interval]),
        (duration, dt): (f64, f64),
    ) -> Result<Self> {
        let steps = (duration / dt).round() as usize;
        let usable = steps - 2 * observer.margin().min(steps / 5);
        let count = (4 * family.points).clamp(SETTINGS.rows[0], SETTINGS.rows[1]).min(usable);
        // One bump in the middle of a long record gives the response to every control point, by shifting the rows.
        let shifted = |point: usize| {
            let first = steps + (steps - usable) / 2 - (point as f64 * family.spacing() / dt).round() as usize;
            (0..count).map(move |index| first + index * usable / count)
        };
        let rows: Vec<usize> = BTreeSet::from_iter((0..family.points).flat_map(shifted)).into_iter().collect();
        let columns = |inputs: &[Vec<f64>], rows: &[usize]| -> Result<Matrix> {
            let outputs = sizing.response.simulate(inputs);
            let x = model.scaling.scale_features(&observer.features(&outputs, rows)?);
            Ok(faer::concat![[x, Matrix::from_fn(rows.len(), outputs.len(), |row, output| outputs[output][rows[row]])]])
        };
        let homes: Columns = family.channels.iter().map(|limits| vec![limits.home; 2 * steps]).collect();
        let (rest, bump) = (columns(&homes, &[0])?, family.bump()?.sample(dt, steps)?.remove(0));
        let mut slopes = Vec::new();
        for (channel, span) in spans.iter().enumerate() {
            let (mut inputs, size) = (homes.clone(), span.width().max(f64::MIN_POSITIVE) / 4.0);
            add_scaled(&mut inputs[channel][steps..], size, &bump);
            let moved = columns(&inputs, &rows)?;
            slopes.extend((0..family.points).map(|point| {
                let places: Vec<usize> = shifted(point).map(|row| rows.partition_point(|&other| other < row)).collect();
                let slope =
                    |entry: usize| (moved[(places[entry % count], entry / count)] - rest[(0, entry / count)]) / size;
                (0..count * rest.ncols()).map(slope).collect::<Vec<_>>()
            }));
        }
        let (resting, features) =
            (rest.row(0).iter().flat_map(|&rest| vec![rest; count]).collect(), model.scaling.features.len());
        let (slopes, samples) = (matrix::from_columns(&slopes), usable as f64 / count as f64);
        Ok(Self { resting, slopes, rows: count, features, samples, rooms: sizing.ranges() })
    }

    /// The scaled features.
    fn x(&self, member: &[f64]) -> Matrix {
        let moves = product(self.slopes.subrows(0, self.rows * self.features), matrix::column(member));
        Matrix::from_fn(self.rows, self.features, |row, feature| {
            self.resting[feature * self.rows] + moves[(feature * self.rows + row, 0)]
        })
    }

    /// Moves a member so that its predicted outputs come near the task and inside their bounds.
    fn confine(&self, member: &mut [f64]) {
        for (column, room) in (self.features..).zip(&self.rooms).filter(|(_, room)| **room != Interval::ALL) {
            for row in column * self.rows..(column + 1) * self.rows {
                let slopes: Vec<f64> = self.slopes.row(row).iter().copied().collect();
                let (level, norm) = (self.resting[row] + dot(&slopes, member), dot(&slopes, &slopes));
                if norm > 0.0 {
                    add_scaled(member, (room.clamp(level) - level) / norm, &slopes);
                }
            }
        }
    }
}
