//! How far a reference may be scaled about home, so that the outputs stay near the task and inside their bounds.
//!
//! Nearness is judged on the likeliest linear response. A bound must also hold for every response that the log still
//! allows, and for a plant that is not linear.

use super::Task;
use super::probe::probe_limits;
use crate::data::Log;
use crate::math::stats;
use crate::plant::{Errors, Prediction, Response};
use crate::signal::{ChannelLimits, Interval, Limits, differences};
use crate::{Error, Result, words};

/// The margins by which references are sized.
pub(super) struct Settings {
    /// The most that a plausible plant amplifies any input's peak. A gain of 3 and a damping ratio of 0.05 give an
    /// impulse response whose absolute integral is 3·coth(πζ/2) = 38.
    pub worst_gain: f64,
    /// The multiples of the task's velocity and acceleration that count as near it: twice as far and about twice as
    /// fast, which a band that is wider than the task's needs.
    pub faster: [f64; 2],
    /// An output may move this share of the widest output's task, since no plant's axes are quite independent.
    coupling: f64,
    /// The factor by which an input may outgrow the log. Friction or a dead band can hide any gain from a small one.
    growth: f64,
    /// Without a bound it may grow by what the task lacks, up to this, since its units may be far from the output's.
    leap: f64,
    /// It may always grow by this much, or an output that a resonance has taken near its bound would halt it.
    least_growth: f64,
    /// Standard deviations of the prediction and of the sensor noise. One normal draw in three million is above five.
    deviations: f64,
    /// The share of the way from rest to a bound that may be used.
    caution: f64,
    /// What is left of that after each episode in which a measured output broke the bound.
    back_off: f64,
    /// A cubic term is this many times what is left of it by the best straight line.
    hidden_misfit: f64,
    /// The share of the way to a bound that noise and settling cannot take away, since a smaller
    /// reference would not lessen them.
    least_room: f64,
}

pub(super) const SIZING: Settings = Settings {
    worst_gain: 40.0,
    faster: [4.0, 12.0],
    coupling: 0.1,
    growth: 10.0,
    leap: 1000.0,
    least_growth: 1.25,
    deviations: 5.0,
    caution: 0.95,
    back_off: 0.8,
    hidden_misfit: 4.0,
    least_room: 0.05,
};

/// What the experiments so far say of how large the next may be.
pub(super) struct Sizing {
    pub response: Response,
    dt: f64,
    homes: Vec<f64>,
    /// How far from home each input counts as tried.
    tried: Vec<f64>,
    is_bounded: bool,
    outputs: Vec<Room>,
}

/// Where one output may go.
struct Room {
    rest: f64,
    /// The range in the log, less the settling with which its episodes begin.
    seen: Interval,
    bound: Interval,
    /// The share of the way to the bound that may be used.
    share: f64,
    /// The values, velocities and accelerations that are near the task.
    near: [Interval; 3],
    /// The furthest that the task goes from rest.
    reach: f64,
    errors: Errors,
}

impl Sizing {
    /// For references of this duration.
    pub fn new(log: &Log, limits: &Limits, task: &Task, duration: f64) -> Result<Self> {
        let (roles, steps) = (log.roles(), (duration / task.dt).round() as usize);
        let homes: Vec<f64> = limits.channels(roles.inputs.len())?.iter().map(|channel| channel.home).collect();
        let response = Response::fit(log, steps)?;
        let idle = response.idle(&homes);
        let rests: Vec<f64> = idle.iter().map(|idle| idle[idle.len() - 1]).collect();
        let (extents, peaks, bounds) = (task.extents()?, task.peaks(duration)?, limits.outputs(rests.len())?);
        let reaches: Vec<f64> = extents.iter().zip(&rests).map(|(&extent, &rest)| reach(extent, rest)).collect();
        let coupled = |size: &dyn Fn(usize) -> f64, output: usize| {
            let size = (0..rests.len()).map(|other| SIZING.coupling * size(other)).fold(size(output), f64::max);
            // A task that stands still says nothing of sizes.
            if peaks.iter().any(|peaks| peaks[0] > 0.0) { size } else { f64::INFINITY }
        };
        let room = |(output, errors): (usize, Errors)| {
            let (column, rest, bound) = (log.column(&roles.outputs[output])?, rests[output], bounds[output]);
            let moves =
                log.episodes().flat_map(|rows| column[rows].iter().zip(&idle[output]).map(|(y, idle)| y - idle));
            let seen = moves.fold(Interval::new(rest, rest), |seen, moved| seen.including(rest + moved));
            if (bound.high - rest).min(rest - bound.low) <= errors.noise + 1e-3 * seen.width() {
                return Err(no_room(rest, bound));
            }
            let breaches = log.episodes().filter(|rows| column[rows.clone()].iter().any(|&y| !bound.contains(y)));
            let share = breaches.fold(SIZING.caution, |share, _| share * SIZING.back_off);
            let (needed, margin) = (extents[output].including(rest), coupled(&|other| reaches[other], output));
            let rate = |order: usize| SIZING.faster[order - 1] * coupled(&|other| peaks[other][order], output);
            let values = Interval::new(needed.low - margin, needed.high + margin);
            let near = [values, Interval::symmetric(rate(1)), Interval::symmetric(rate(2))];
            Ok(Room { rest, seen, bound, share, near, reach: reaches[output], errors })
        };
        let outputs = response.errors().into_iter().enumerate().map(room).collect::<Result<_>>()?;

        let is_bounded = bounds.iter().any(|&bound| bound != Interval::ALL);
        let tried = |(name, probe): (&String, ChannelLimits)| {
            // Any input may go as far as a first reference could have. Without a bound, it may grow from there.
            let untried = reach(probe.value(), probe.home) / if is_bounded { SIZING.growth } else { 1.0 };
            Ok(reach(Interval::around(log.column(name)?), probe.home).max(untried))
        };
        let probes = probe_limits(limits, homes.len(), task, &peaks)?.channels(homes.len())?;
        let tried = roles.inputs.iter().zip(probes).map(tried).collect::<Result<_>>()?;
        Ok(Self { response, dt: task.dt, homes, tried, is_bounded, outputs })
    }

    /// For each output, the range that a design should plan within.
    pub fn ranges(&self) -> Vec<Interval> {
        let range = |room: &Room| {
            let [low, high] = [room.bound.low, room.bound.high].map(|end| room.rest + room.share * (end - room.rest));
            Interval::new(low.max(room.near[0].low), high.min(room.near[0].high))
        };
        self.outputs.iter().map(range).collect()
    }

    /// How many times further than the log the task goes, on the output where that is most.
    pub fn shortfall(&self) -> f64 {
        let shortfall = |room: &Room| room.reach / reach(room.seen, room.rest);
        self.outputs.iter().map(shortfall).fold(1.0, f64::max).min(SIZING.leap)
    }

    /// The largest factor up to 1 by which these inputs may be scaled about home, and what holds it there.
    pub fn factor(&self, inputs: &[Vec<f64>]) -> (f64, &'static str) {
        let reaches = inputs.iter().zip(&self.homes).map(|(input, &home)| reach(Interval::around(input), home));
        let growth = reaches.zip(&self.tried).map(|(reach, tried)| reach / tried).fold(0.0, f64::max);
        let most = if self.is_bounded { SIZING.growth } else { SIZING.growth.max(self.shortfall()) };
        let mut factors = vec![(1.0, ""), (most / growth, "stay near the earlier experiments")];
        for (room, output) in self.outputs.iter().zip(self.response.simulate(inputs)) {
            factors.push((room.nearness(&output, self.dt), "keep the predicted output near the task"));
        }
        if self.is_bounded {
            let from_home = |(input, &home): (&Vec<f64>, &f64)| [&[home], &input[..]].concat();
            let inputs: Vec<_> = inputs.iter().zip(&self.homes).map(from_home).collect();
            for (room, prediction) in self.outputs.iter().zip(self.response.predict(&inputs)) {
                factors.push((room.safety(&prediction, growth), "keep the output inside its bounds"));
            }
        }
        factors.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).expect("1 is among them")
    }
}

impl Room {
    /// The factor that keeps an output's value, velocity and acceleration near the task's.
    fn nearness(&self, output: &[f64], dt: f64) -> f64 {
        let (mut factor, origins) = (f64::INFINITY, [(output[0], self.rest), (0.0, 0.0), (0.0, 0.0)]);
        for ((near, (from, centre)), values) in self.near.into_iter().zip(origins).zip(differences(output, dt)) {
            let (low, high) = stats::extent(&values);
            for (used, room) in [(high - from, near.high - centre), (from - low, centre - near.low)] {
                factor = if used > 0.0 { factor.min(room / used) } else { factor };
            }
        }
        factor
    }

    /// The factor up to 1 that keeps an output inside its bounds, for inputs that are `growth` times the log's.
    fn safety(&self, prediction: &Prediction, growth: f64) -> f64 {
        let seen = reach(self.seen, self.rest).max(f64::MIN_POSITIVE);
        let beyond = growth.max(Interval::around(&prediction.driven).magnitude() / seen);
        let sides = [(1.0, self.bound.high, self.seen.high), (-1.0, self.bound.low, self.seen.low)];
        let side = |(sign, end, furthest): (f64, f64, f64)| {
            let room = sign * (end - self.rest);
            let usable = (self.share * room - SIZING.deviations * self.errors.noise).max(SIZING.least_room * room);
            // Going halfway to the bound on a logarithmic scale is safe even if the gain grows in step with the
            // amplitude.
            let reached = (sign * (furthest - self.rest)).max(seen.min(room / 2.0)).max(1e-3 * room);
            let step = (usable / reached).sqrt();
            let is_safe = |factor: f64| {
                // What the model misses may be the start of a cubic term.
                let ratio = factor * beyond;
                let cubic = SIZING.hidden_misfit * (ratio * ratio * ratio - 1.0).max(0.0);
                let misfit = self.errors.misfit * (ratio.min(1.0) + cubic);
                (0..prediction.driven.len()).all(|row| {
                    let (driven, doubt) =
                        (sign * prediction.driven[row], SIZING.deviations * prediction.deviation[row]);
                    let left = (usable - sign * (prediction.idle[row] - self.rest)).max(SIZING.least_room * room);
                    factor * driven <= step * reached && factor * (driven + doubt) + misfit <= left
                })
            };
            (largest(is_safe), (usable / seen.max(1e-3 * room)).sqrt())
        };
        // The inputs take the same step, as the gain may grow with them. A design can keep away from the nearer side.
        let sides = sides.into_iter().filter(|side| side.1.is_finite()).map(side);
        let (factors, steps): (Vec<f64>, Vec<f64>) = sides.unzip();
        let step = match steps[..] {
            [low, high] => low.max(high),
            [only] => only.max((self.reach / seen).sqrt()),
            _ => f64::INFINITY,
        };
        factors.into_iter().fold((step.max(SIZING.least_growth) / growth).min(1.0), f64::min)
    }
}

/// The largest factor up to 1 that passes a test which every smaller one passes too.
fn largest(passes: impl Fn(f64) -> bool) -> f64 {
    let mut factor = 1.0;
    while factor > 0.0 && !passes(factor) {
        factor = if factor > 1e-12 { 0.98 * factor } else { 0.0 };
    }
    factor
}

/// The furthest that a range goes from a centre.
pub(super) fn reach(range: Interval, centre: f64) -> f64 {
    (range.high - centre).max(centre - range.low)
}

pub(super) fn no_room(rest: f64, bound: Interval) -> Error {
    Error::failed(format!("an output rests at {}, which leaves no room inside its bounds {bound}", words::number(rest)))
        .hint("move `home`, or widen `output` so that the output can swing a little to either side of its rest")
        .argument("limits")
}
