//! The acceleration that joins a moving target in about the least time, without passing it.

use super::envelope::{Envelope, Motion, approach};
use crate::script::{Scalar, Unary};

/// The share of the acceleration limit that a pursuit counts on, however much of it the target itself uses.
const LEAST_AUTHORITY: f64 = 0.25;

/// Under a jerk limit a stop is planned in continuous time. With this share of the limits, the rest covers the
/// difference that whole samples make.
const PLANNED: f64 = 0.95;

impl Envelope {
    /// The next acceleration on the way to `target`, which is the motion that the next sample should have.
    pub fn pursue<S: Scalar>(&self, now: Motion<S>, target: Motion<S>) -> S {
        let direct = target.x - now.x - now.v;
        match self.order {
            1 => direct,
            2 => {
                let (gap, [down, up]) = (target.x - target.v - now.x, self.authority(target.a));
                let ahead = gap.fixed(0.0).below(gap);
                let closing = approach(gap.unary(Unary::Abs), ahead.select(down, up));
                target.v + ahead.select(closing, -closing) - now.v
            }
            _ => self.land(now, target, direct),
        }
    }

    /// The next acceleration that brings it to rest soonest.
    pub fn halt<S: Scalar>(&self, now: Motion<S>) -> S {
        if self.order < 3 {
            return -now.v;
        }
        let rising = now.v.fixed(0.0).below(now.v);
        let size =
            approach(now.v.unary(Unary::Abs), rising.select(now.v.fixed(self.jerk.high), now.v.fixed(-self.jerk.low)));
        rising.select(-size, size)
    }

    /// How hard it can accelerate downwards and upwards, relative to a target with this acceleration.
    fn authority<S: Scalar>(&self, target: S) -> [S; 2] {
        let side = |limit: f64, helped: S| (helped + limit).within((LEAST_AUTHORITY * limit).max(1e-30), f64::INFINITY);
        [side((-self.acceleration.low).min(1e30), target), side(self.acceleration.high.min(1e30), -target)]
    }

    /// The acceleration after which the quickest stop, relative to the target, ends on it. That end rises with the
    /// acceleration, so its zero is found by false position between `direct` and a jerk limit.
    fn land<S: Scalar>(&self, now: Motion<S>, target: Motion<S>, direct: S) -> S {
        let (jerk, zero) = (self.jerk.high.min(-self.jerk.low), direct.fixed(0.0));
        let authority = self.authority(target.a).map(|side| side * PLANNED);
        let miss = |a: S| {
            let a = a.within(self.acceleration.low, self.acceleration.high);
            let (v, relative) = (now.v + a, a - target.a);
            // Half an acceleration back is the velocity at the sample itself, which a difference leads.
            let stop = stopping_distance(v - target.v - relative * 0.5, relative, authority, PLANNED * jerk);
            (a, now.x - target.x + v + stop)
        };
        let near = miss(direct.most(now.a - jerk).least(now.a + jerk));
        let far = miss(zero.below(near.1).select(now.a - jerk, now.a + jerk));
        let between = |near: (S, S), far: (S, S)| {
            let share = (near.1 - far.1).select(near.1 / (near.1 - far.1), zero).within(0.0, 1.0);
            near.0 + share * (far.0 - near.0)
        };
        let middle = miss(between(near, far));
        let crossed = (middle.1 * near.1).below(zero);
        let kept = (crossed.select(near.0, far.0), crossed.select(near.1, far.1));
        // Within half a step's jerk of the target's velocity and acceleration, the two can simply be joined.
        let apart = (now.v + direct - target.v).unary(Unary::Abs) + (direct - target.a).unary(Unary::Abs);
        let fits = (self.reachable(now, direct) - direct).unary(Unary::Abs).below(zero + 1e-3 * jerk);
        (fits * apart.below(zero + 0.5 * jerk)).select(direct, between(middle, kept))
    }
}

/// The way to rest by a ramp of the acceleration to its peak, a plateau there, and a ramp back to zero.
fn stopping_distance<S: Scalar>(v: S, a: S, [down, up]: [S; 2], jerk: f64) -> S {
    let rising = v.fixed(0.0).below(v + a * a.unary(Unary::Abs) / (2.0 * jerk));
    let (v, a) = (rising.select(v, -v), rising.select(a, -a));
    // The velocity at which the first ramp passes, or would have passed, zero acceleration.
    let top = v + a * a / (2.0 * jerk);
    let peak = (top * jerk).within(0.0, f64::INFINITY).unary(Unary::Sqrt).least(rising.select(down, up)).most(-a);
    let (ramp, last) = ((a + peak) / jerk, peak * peak / (2.0 * jerk));
    let plateau = peak.select(top * (top - last * 2.0) / (peak * 2.0), peak);
    let distance = ramp * (v + ramp * (a * 0.5 - ramp * (jerk / 6.0))) + plateau + last * peak / (3.0 * jerk);
    rising.select(distance, -distance)
}
