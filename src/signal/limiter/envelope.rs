//! The accelerations from which a channel can go on keeping its limits for ever.
//!
//! Everything is per sample: the velocity v, the acceleration a and the jerk are plain differences of the values x.

use crate::script::{Scalar, Unary};
use crate::signal::{ChannelLimits, Interval};

/// Braking is planned with this share of the limits, so that rounding on the way can still be made up.
const RESERVE: f64 = 1.0 - 1e-9;

/// The most by which the two sides of the highest limit may differ. A side that is further out, or open, is drawn in.
const LOPSIDED: f64 = 20.0;

/// The most samples that a ramp of the acceleration is taken to last, where no limit ends it.
const LONGEST_RAMP: f64 = 1e9;

/// The last value of a channel, and its first two differences.
#[derive(Debug, Clone, Copy)]
pub struct Motion<S> {
    pub x: S,
    pub v: S,
    pub a: S,
}

/// One channel's limits, per sample.
#[derive(Debug, Clone, Copy)]
pub struct Envelope {
    pub value: Interval,
    pub velocity: Interval,
    pub acceleration: Interval,
    pub jerk: Interval,
    /// The highest difference that is limited, and at least 1.
    pub order: usize,
    /// The acceleration on which braking for a value limit counts. Under a jerk limit the channel is thrown back when
    /// it has stopped, so this is no more than leaves it inside the velocity limit and the opposite value limit.
    braking: Interval,
}

/// The largest first term of a series that falls by `fall` a step, if its positive terms may add up to `room`.
///
/// With n terms after the first the sum is (n + 1)·first − fall·n(n + 1)/2.
pub fn approach<S: Scalar>(room: S, fall: S) -> S {
    let later = ((room.within(0.0, f64::INFINITY) / fall * 2.0 + 0.25).unary(Unary::Sqrt) - 0.5).unary(Unary::Floor);
    room / (later + 1.0) + later * fall * 0.5
}

fn mirror(Interval { low, high }: Interval) -> Interval {
    Interval::new(-high, -low)
}

impl Envelope {
    pub fn new(limits: &ChannelLimits, dt: f64) -> Self {
        let per_sample =
            |order: usize, span: f64| Interval::new(limits.bounds[order].low * span, limits.bounds[order].high * span);
        let order = limits.order().max(1);
        let mut bounds = [limits.value(), per_sample(1, dt), per_sample(2, dt * dt), per_sample(3, dt * dt * dt)];
        if order > 1 {
            let Interval { low, high } = bounds[order];
            bounds[order] = Interval::new(low.max(-LOPSIDED * high), high.min(-LOPSIDED * low));
        }
        let [value, velocity, acceleration, jerk] = bounds;
        let mut envelope = Self { value, velocity, acceleration, jerk, order, braking: acceleration };
        if order == 3 {
            envelope.braking = envelope.hardest_braking();
        }
        envelope
    }

    fn hardest_braking(&self) -> Interval {
        let hardest = |side: &Self| {
            let (room, rise) = (-side.velocity.low, side.jerk.high);
            let recoverable = if room.is_finite() { approach(room, rise) } else { f64::INFINITY };
            recoverable.min(-side.acceleration.low).min(rise * LONGEST_RAMP)
        };
        let (down, up) = (hardest(self), hardest(&self.mirrored()));
        let capped = |cap: f64| Interval::new(-down.min(cap), up.min(cap));
        let rebounds_inside = |cap: &f64| {
            let envelope = Self { braking: capped(*cap), ..*self };
            [envelope, envelope.mirrored()]
                .iter()
                .all(|side| side.rise(0.0, side.braking.high) <= self.value.width() / 2.0)
        };
        let caps = std::iter::successors(Some(down.max(up)), |cap| Some(0.97 * cap));
        capped(caps.take(2000).find(rebounds_inside).unwrap_or(down.min(up) / LONGEST_RAMP))
    }

    /// The limits of the negated channel.
    pub fn mirrored(&self) -> Self {
        let [value, velocity, acceleration, jerk, braking] =
            [self.value, self.velocity, self.acceleration, self.jerk, self.braking].map(mirror);
        Self { value, velocity, acceleration, jerk, order: self.order, braking }
    }

    /// The next acceleration that is nearest to `wanted`, of those that keep the acceleration and jerk limits.
    pub fn reachable<S: Scalar>(&self, now: Motion<S>, mut wanted: S) -> S {
        if self.order == 3 {
            wanted = wanted.most(now.a + self.jerk.low).least(now.a + self.jerk.high);
        }
        wanted.within(self.acceleration.low, self.acceleration.high)
    }

    /// The same, of those that also leave time to brake for the velocity and value limits.
    pub fn admissible<S: Scalar>(&self, now: Motion<S>, wanted: S) -> S {
        let (other, flipped) = (self.mirrored(), Motion { x: -now.x, v: -now.v, a: -now.a });
        let mut next = self.reachable(now, wanted);
        next = -other.under_value_limit(flipped, -self.under_value_limit(now, next));
        next = -other.under_velocity_limit(flipped, -self.under_velocity_limit(now, next));
        self.reachable(now, next)
    }

    fn under_velocity_limit<S: Scalar>(&self, now: Motion<S>, wanted: S) -> S {
        let room = -now.v + self.velocity.high;
        match self.order {
            _ if self.velocity.high.is_infinite() => wanted,
            3 => wanted.least(approach(room, room.fixed(-self.jerk.low * RESERVE))),
            _ => wanted.least(room),
        }
    }

    fn under_value_limit<S: Scalar>(&self, now: Motion<S>, wanted: S) -> S {
        // A machine that starts beyond the limit goes no further, and the pursuit leads it back.
        let room = (-now.x + self.value.high).within(0.0, f64::INFINITY);
        match self.order {
            _ if self.value.high.is_infinite() => wanted,
            1 => wanted.least(room - now.v),
            2 => wanted.least(approach(room, room.fixed(-self.braking.low * RESERVE)) - now.v),
            _ => {
                // The rise is convex in the acceleration, so the chord from the hardest braking errs on the safe side.
                let hardest = (now.a + self.jerk.low).within(self.braking.low, f64::INFINITY).least(wanted);
                let (least, asked) = (self.rise(now.v, hardest), self.rise(now.v, wanted));
                let spare = (room - least).within(0.0, f64::INFINITY);
                spare.below(asked - least).select(hardest + (wanted - hardest) * (spare / (asked - least)), wanted)
            }
        }
    }

    /// The furthest that it rises with the acceleration `a` in the next step, and the hardest braking after it.
    ///
    /// After m more steps of the jerk −j the velocity is v₀ + m·a − j·m(m + 1)/2. That lasts until the velocity
    /// is spent or the braking is full, and what is left of the velocity then falls at a steady rate.
    fn rise<S: Scalar>(&self, v: S, a: S) -> S {
        let (jerk, braking) = (-self.jerk.low * RESERVE, -self.braking.low * RESERVE);
        let (first, vertex) = (v + a, a / jerk - 0.5);
        let spent = vertex + (vertex * vertex + first * (2.0 / jerk)).within(0.0, f64::INFINITY).unary(Unary::Sqrt);
        let ramp = spent.least((a + braking) / jerk).within(0.0, f64::INFINITY).unary(Unary::Floor);
        let pairs = ramp * (ramp + 1.0) * 0.5;
        let left = (first + ramp * a - pairs * jerk).within(0.0, f64::INFINITY);
        let steady = (left / braking).unary(Unary::Floor);
        let on_ramp = (ramp + 1.0) * first + pairs * (a - (ramp + 2.0) * (jerk / 3.0));
        first.most(on_ramp + steady * (left - (steady + 1.0) * (braking / 2.0)))
    }
}
