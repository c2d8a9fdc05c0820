//! Makes a stream of wanted values keep a channel's limits, one sample at a time.
//!
//! While the wanted values keep the limits they pass unchanged. Otherwise the limiter pursues them in about the least
//! time, within the accelerations that leave it able to brake. The rule is written once, over [`Scalar`], so that the
//! same operations run here and on the tapes from which a model is stepped and exported.

mod envelope;
mod pursuit;

use envelope::{Envelope, Motion};

use super::{ChannelLimits, Interval};
use crate::script::{Binary, Scalar, Unary};

/// The wanted values before the present one that the rule reads.
pub const PAST: usize = 3;

/// The most samples that it looks ahead by default. A longer preview is a burden on whoever must supply it.
const LOOKAHEAD: f64 = 64.0;

/// The rule for one channel.
#[derive(Debug, Clone, Copy)]
pub struct Rule {
    envelope: Envelope,
    lookahead: usize,
}

/// What the rule remembers: its output with the first two differences, and then the course that it has set for a
/// stretch ahead, as the value now, the slope and the samples left.
pub type Memory<S> = [S; 6];

impl Rule {
    /// The rule for samples `dt` apart, which knows `lookahead` wanted values beyond the present one.
    pub fn new(limits: &ChannelLimits, dt: f64, lookahead: usize) -> Self {
        Self { envelope: Envelope::new(limits, dt), lookahead }
    }

    /// The samples of lookahead that these limits call for: about the time to reach full speed.
    pub fn lookahead(limits: &ChannelLimits, dt: f64) -> usize {
        let Envelope { value, velocity, acceleration, jerk, order, .. } = Envelope::new(limits, dt);
        let [v, a, j] = [velocity, acceleration, jerk].map(Interval::magnitude);
        let a = a.min((v * j).sqrt()).min(libm::cbrt(value.width() * j * j));
        let samples = v.min((value.width() * a).sqrt()) / a + a / j;
        if order == 1 { 0 } else { (1.5 * samples).min(LOOKAHEAD).ceil() as usize }
    }

    /// Its memory at rest at `level`.
    pub fn resting<S: Scalar>(level: S) -> Memory<S> {
        let zero = level.fixed(0.0);
        [level, zero, zero, zero, zero, zero]
    }

    /// The memory after one step, whose first entry is the output. `wanted` gives the value that many samples after
    /// now, from −[`PAST`] to the lookahead. Unless `go` is true it comes to rest as soon as it can.
    pub fn step<S: Scalar>(&self, memory: Memory<S>, mut wanted: impl FnMut(i32) -> S, go: S) -> Memory<S> {
        let ([x, v, a, course @ ..], envelope) = (memory, &self.envelope);
        let Interval { low, high } = envelope.value;
        let (now, mut wanted) = (Motion { x, v, a }, |shift| wanted(shift).within(low, high));
        let (present, zero) = (wanted(0), x.fixed(0.0));
        let rounding = [present, v, a].into_iter().fold(x.unary(Unary::Abs), |sum, part| sum + part.unary(Unary::Abs));
        let rounding = rounding * (2.0 * f64::EPSILON);

        let mut target = self.local_motion(std::array::from_fn(|age| wanted(-(age as i32))), rounding);
        let course = self.course(now, course, wanted, rounding).map(|part| go.select(part, zero));
        let [level, slope, left] = course;
        target =
            Motion { x: left.select(level, target.x), v: left.select(slope, target.v), a: left.select(zero, target.a) };

        let next = envelope.admissible(now, go.select(envelope.pursue(now, target), envelope.halt(now)));
        let free = x + (v + next);
        let arrives = go.select((free - present).unary(Unary::Abs).binary(Binary::LessOrEqual, rounding), zero);
        // Between arrivals the differences are kept apart from the value, whose rounding would upset a long braking.
        let speed = arrives.select(present - x, v + next);
        let raised = if low.is_finite() { free.most(x.within(f64::NEG_INFINITY, low)) } else { free };
        let kept = if high.is_finite() { raised.least(x.within(high, f64::INFINITY)) } else { raised };
        [arrives.select(present, kept), speed, arrives.select(speed - v, next), level, slope, left]
    }

    /// The motion of the wanted values, newest first. Their differences say nothing of the future across a jump, so
    /// there each is the smaller of the last two, or zero if those disagree in sign.
    fn local_motion<S: Scalar>(&self, wanted: [S; PAST + 1], rounding: S) -> Motion<S> {
        let (envelope, zero) = (&self.envelope, rounding.fixed(0.0));
        let v: [S; 3] = std::array::from_fn(|age| wanted[age] - wanted[age + 1]);
        let a = [v[0] - v[1], v[1] - v[2]];
        let before = Motion { x: wanted[1], v: v[1], a: a[1] };
        let jumps = (rounding * 2.0).below((envelope.reachable(before, a[0]) - a[0]).unary(Unary::Abs));
        let steady = |new: S, old: S| new.least(old.most(zero)).most(old.least(zero));
        let (velocity, acceleration) = (envelope.velocity, envelope.acceleration);
        Motion {
            x: wanted[0],
            v: jumps.select(steady(v[0], v[1]), v[0]).within(velocity.low, velocity.high),
            a: jumps.select(steady(a[0], a[1]), a[0]).within(acceleration.low, acceleration.high),
        }
    }

    /// Where a wanted value ahead is already out of reach, waiting for it would only add to the error. The course is
    /// then the line through it and a later one, until its time has come. A lone spike is no reason to set out.
    fn course<S: Scalar>(
        &self,
        now: Motion<S>,
        course: [S; 3],
        mut wanted: impl FnMut(i32) -> S,
        rounding: S,
    ) -> [S; 3] {
        let (envelope, zero) = (&self.envelope, rounding.fixed(0.0));
        let probes: Vec<i32> =
            std::iter::successors(Some(self.lookahead as i32), |&far| Some(far * 2 / 3).filter(|&near| near > 0))
                .collect();
        if probes.len() < 2 {
            return [zero; 3];
        }
        let [level, slope, left] = course;
        let mut course = [level + slope, slope, (left - 1.0).most(zero)];
        for pair in probes.windows(2).rev() {
            let (near, far) = (pair[1], pair[0]);
            let [first, second] = [near, far].map(&mut wanted);
            let off_coasting = |value: S, shift: i32| value - (now.x + now.v * f64::from(shift + 1));
            let (off, later) = (off_coasting(first, near), off_coasting(second, far));
            let steps = f64::from(near + 1);
            let reach = |side: &Envelope, v: S, a: S| {
                let pairs = steps * (steps + 1.0) / 2.0;
                let by_jerk = (a + side.jerk.high * (steps + 2.0) / 3.0) * pairs;
                let reaches = [(-v + side.velocity.high) * steps, v.fixed(side.acceleration.high * pairs), by_jerk];
                let limited = [side.velocity, side.acceleration, side.jerk].map(|limit| limit.high.is_finite());
                let reaches = reaches.into_iter().zip(limited).filter_map(|(reach, limited)| limited.then_some(reach));
                reaches.reduce(S::least).unwrap_or(v.fixed(1e30))
            };
            let above = off.least(later) - reach(envelope, now.v, now.a);
            let below = -off.most(later) - reach(&envelope.mirrored(), -now.v, -now.a);
            let is_out = (rounding * (4.0 * steps * steps)).below(above.most(below));
            let sets_out = is_out * course[2].below(zero.fixed(steps));
            let slope =
                ((second - first) / f64::from(far - near)).within(envelope.velocity.low, envelope.velocity.high);
            let new = [first - slope * f64::from(near), slope, zero.fixed(f64::from(near))];
            course = std::array::from_fn(|part| sets_out.select(new[part], course[part]));
        }
        course
    }
}

/// One channel's limiter, for values that are known only as they come.
#[derive(Debug, Clone)]
pub struct Limiter {
    rule: Rule,
    memory: Memory<f64>,
    /// Newest first.
    wanted: [f64; PAST + 1],
}

impl Limiter {
    /// For samples `dt` apart, of a channel that has been at rest so far.
    pub fn new(limits: &ChannelLimits, dt: f64, resting_at: f64) -> Self {
        Self { rule: Rule::new(limits, dt, 0), memory: Rule::resting(resting_at), wanted: [resting_at; PAST + 1] }
    }

    /// The next sample. If `wanted` is not finite, the channel comes to rest.
    pub fn step(&mut self, wanted: f64) -> f64 {
        if wanted.is_finite() {
            self.wanted.rotate_right(1);
            self.wanted[0] = wanted;
        }
        self.memory = self.rule.step(self.memory, |shift| self.wanted[-shift as usize], wanted.is_finite().into());
        self.memory[0]
    }

    /// Whether its last three samples were the same.
    pub fn is_resting(&self) -> bool {
        self.memory[1..3] == [0.0; 2]
    }
}
