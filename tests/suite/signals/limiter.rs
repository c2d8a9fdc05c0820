//! The limiter and the nearest feasible samples, on seeded random limits and against closed forms.

use atg::math::{Random, Stream, stats};
use atg::signal::{ChannelLimits, Interval, Limiter};

use super::{assert_close, limits};

fn decades(random: &mut Random, low: f64, high: f64) -> f64 {
    libm::exp10(random.uniform(low, high))
}

/// Limits of any size and time scale: some lopsided, some open, and some far from zero.
pub fn random_limits(random: &mut Random, dt: f64) -> ChannelLimits {
    let (size, mut limits) = (decades(random, -2.0, 4.0), ChannelLimits::NONE);
    let (centre, mut bound) = (if random.below(3) == 0 { 100.0 * size } else { 0.0 }, size);
    for order in 0..4 {
        let low = if random.below(3) == 0 { decades(random, -0.6, 0.6) } else { 1.0 };
        if order == 0 || random.below(4) > 0 {
            limits.bounds[order] = Interval::new(-low * bound, bound);
        }
        bound *= decades(random, -1.5, 0.3) / dt;
    }
    limits.bounds[0] = Interval::new(centre + limits.value().low, centre + size);
    limits.home = random.uniform(limits.value().low, limits.value().high);
    limits
}

/// Jumps, ramps and waves that pay no heed to the limits.
pub fn wild_motion(random: &mut Random, limits: &ChannelLimits, rows: usize) -> Vec<f64> {
    let (Interval { low, high }, mut motion) = (limits.value(), Vec::new());
    while motion.len() < rows {
        let (level, kind) = (low + (high - low) * random.uniform(-0.2, 1.2), random.below(3));
        let (size, rate) = ((high - low) * decades(random, -3.0, 0.0), decades(random, -2.0, 0.0));
        let shape = |step: f64| [0.0, rate * step, libm::sin(rate * step)][kind];
        motion.extend((0..decades(random, 0.0, 2.2) as usize).map(|step| level + size * shape(step as f64)));
    }
    motion.truncate(rows);
    motion
}

/// Two tones that fade in and out about home, as large as the tightest limit allows.
pub fn feasible_motion(random: &mut Random, limits: &ChannelLimits, dt: f64, rows: usize) -> Vec<f64> {
    let rates = [(); 2].map(|()| decades(random, -1.7, -0.3));
    let wave = |row: usize| {
        let fade = libm::pow(libm::sin(std::f64::consts::PI * row as f64 / (rows - 6) as f64), 4.0);
        fade * (libm::sin(rates[0] * row as f64) + 0.5 * libm::sin(rates[1] * row as f64))
    };
    let wave: Vec<f64> = [0.0; 3].into_iter().chain((0..rows - 6).map(wave)).chain([0.0; 3]).collect();
    let room = |order: usize| {
        let (bound, centre) = (limits.bounds[order], if order == 0 { limits.home } else { 0.0 });
        let used = Interval::around(&derivative(&wave, dt, order));
        ((bound.high - centre) / used.high).min((bound.low - centre) / used.low)
    };
    let gain = 0.999 * (0..4).map(room).fold(f64::INFINITY, f64::min);
    wave.iter().map(|value| limits.home + gain * value).collect()
}

fn derivative(samples: &[f64], dt: f64, order: usize) -> Vec<f64> {
    (0..order).fold(samples.to_vec(), |values, _| values.windows(2).map(|pair| (pair[1] - pair[0]) / dt).collect())
}

/// Checks the differences here, apart from the product's own check.
#[track_caller]
pub fn assert_keeps(limits: &ChannelLimits, dt: f64, rest: f64, samples: &[f64]) {
    let samples = [&[rest; 3][..], samples].concat();
    for (order, bound) in limits.bounds.iter().enumerate() {
        let rounding = 4e-15 * limits.value().magnitude() * libm::pow(2.0 / dt, order as f64) * order.min(1) as f64;
        let allowed = |value: &f64| (value - bound.clamp(*value)).abs() <= rounding + 1e-9 * value.abs() * order as f64;
        let broken = derivative(&samples, dt, order).into_iter().enumerate().find(|(_, value)| !allowed(value));
        assert_eq!(broken, None, "derivative {order} of {limits:?}");
    }
}

fn limited(limits: &ChannelLimits, dt: f64, rest: f64, wanted: &[f64]) -> Vec<f64> {
    let mut limiter = Limiter::new(limits, dt, rest);
    wanted.iter().map(|&wanted| limiter.step(wanted)).collect()
}

fn distance(a: &[f64], b: &[f64]) -> f64 {
    stats::rms(&a.iter().zip(b).map(|(a, b)| a - b).collect::<Vec<_>>())
}

#[test]
fn the_limiter_keeps_every_limit_and_passes_what_is_feasible() {
    for seed in 0..400 {
        let random = &mut Stream::new(seed).random();
        let dt = decades(random, -4.0, 0.0);
        let limits = random_limits(random, dt);
        let mut wanted = wild_motion(random, &limits, 600);
        wanted[300..310].fill(f64::NAN);
        wanted.extend([wanted[599]; 1500]);
        let samples = limited(&limits, dt, limits.home, &wanted);
        assert_keeps(&limits, dt, limits.home, &samples);
        assert_eq!(samples[2090..], [limits.value().clamp(wanted[599]); 10], "it settles exactly: {limits:?}");

        let feasible = feasible_motion(random, &limits, dt, 400);
        assert_eq!(limited(&limits, dt, limits.home, &feasible), feasible, "{limits:?}");
        assert_eq!(limits.nearest(dt, limits.home, feasible.clone()).unwrap(), feasible);
    }
}

#[test]
fn a_step_takes_about_the_least_time_and_does_not_chatter() {
    // An S-curve that reaches every limit takes distance/velocity + velocity/acceleration + acceleration/jerk.
    for (derivatives, least) in [(&[2.0, 10.0][..], 0.7), (&[2.0, 10.0, 200.0], 0.75)] {
        let samples = limited(&limits([-1.0, 1.0], derivatives).entries()[0], 0.001, 0.0, &[1.0; 1000]);
        let time = 0.001 * samples.iter().position(|&sample| sample == 1.0).unwrap() as f64;
        assert!(least - 0.004 < time && time < 1.03 * least, "{time}");
        assert!(samples.is_sorted());
        let pushes: Vec<f64> = derivative(&samples, 0.001, 2).into_iter().filter(|a| a.abs() > 1e-6).collect();
        assert_eq!(pushes.windows(2).filter(|pair| pair[0] * pair[1] < 0.0).count(), 1);
    }
}

#[test]
fn a_machine_beyond_its_value_limit_is_led_back() {
    let limits = limits([-1.0, 1.0], &[2.0, 10.0, 200.0]).entries()[0];
    let samples = limited(&limits, 0.01, 3.0, &[0.5; 300]);
    let wide = ChannelLimits {
        bounds: [Interval::new(0.49, 3.0), limits.bounds[1], limits.bounds[2], limits.bounds[3]],
        ..limits
    };
    assert_keeps(&wide, 0.01, 3.0, &samples);
    assert_eq!(samples[299], 0.5);
}

#[test]
fn the_nearest_samples_keep_every_limit_and_beat_the_limiter() {
    for seed in 0..40 {
        let random = &mut Stream::new(seed).random();
        let dt = decades(random, -4.0, 0.0);
        let limits = random_limits(random, dt);
        let wanted = wild_motion(random, &limits, 300);
        let nearest = limits.nearest(dt, limits.home, wanted.clone()).unwrap();
        assert_keeps(&limits, dt, limits.home, &nearest);
        let causal = distance(&limited(&limits, dt, limits.home, &wanted), &wanted);
        assert!(distance(&nearest, &wanted) <= causal * (1.0 + 1e-6), "{seed}: {limits:?}");
    }
}

#[test]
fn under_a_velocity_limit_the_nearest_to_a_step_is_a_centred_ramp() {
    let step: Vec<f64> = (0..400).map(|row| f64::from(row >= 200)).collect();
    let nearest = limits([-2.0, 2.0], &[1.0]).nearest(0.01, vec![step]).unwrap().remove(0);
    for (row, sample) in nearest.into_iter().enumerate() {
        assert_close(sample, (0.5 + 0.01 * (row as f64 - 199.5)).clamp(0.0, 1.0), 1e-4);
    }
}

#[test]
fn the_nearest_to_a_finely_sampled_step_is_symmetric() {
    let step: Vec<f64> = (0..3000).map(|row| 150_000.0 + 1000.0 * f64::from(row >= 1500)).collect();
    let limits = limits([1e5, 2e5], &[4e5, 1.5e6, 6e7]).entries()[0];
    let nearest = limits.nearest(0.00025, 150_000.0, step).unwrap();
    assert_keeps(&limits, 0.00025, 150_000.0, &nearest);
    (0..1500).for_each(|row| assert_close(nearest[row] + nearest[2999 - row], 301_000.0, 1.0));
}
