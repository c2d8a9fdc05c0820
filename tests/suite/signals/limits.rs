//! Checking a signal against limits, and scaling it to fit.

use atg::math::Stream;
use atg::script::Unary;
use atg::signal::{ChannelLimits, Interval, Limits, Prbs, Signal};

use super::excitation::{formula, multisine};
use super::{OPEN, assert_close, limits, sampled_range};

#[test]
fn the_broken_limit_is_named() {
    let sine = formula(Unary::Sin, 3.0, 10.0);
    limits([-1.0, 1.0], &[3.0, 9.0]).check(&sine).unwrap();
    let error = limits([-1.0, 1.0], &[3.0, 8.9999]).check(&sine).unwrap_err();
    assert!(error.message.contains("acceleration reaches 9"), "{error}");
}

#[test]
fn a_jump_breaks_a_velocity_limit() {
    let prbs = Prbs { amplitudes: vec![0.1], offset: 0.0, hold: 1.0, duration: 20.0, order: None };
    let noise = Signal::white_noise(vec![0.1], 0.0, 1.0, None, Stream::new(0)).unwrap();
    for jumpy in [formula(Unary::Floor, 0.3, 10.0), prbs.signal(Stream::new(0)).unwrap(), noise] {
        assert!(limits(OPEN, &[10.0]).check(&jumpy).is_err());
    }
}

#[test]
fn rest_needs_home_and_no_velocity_at_both_ends() {
    let limits = limits(OPEN, &[]);
    limits.check_rest(&multisine(2.0)).unwrap();
    assert!(limits.check_rest(&formula(Unary::Sin, 1.0, 10.0)).unwrap_err().message.contains("velocity of 1"));
    assert!(limits.check_rest(&formula(Unary::Cos, 1.0, 10.0)).unwrap_err().message.contains("value of 1"));
}

#[test]
fn filling_uses_the_tightest_limit_to_the_full() {
    let wave = multisine(2.0);
    for (limits, tightest, level) in
        [(limits([-90.0, 90.0], &[3.0, 900.0]), 1, 3.0), (limits([-90.0, 90.0], &[1e4, 1e5]), 0, 90.0)]
    {
        let headroom = limits.headroom(&wave).unwrap()[0];
        assert_close(headroom * sampled_range(&wave, tightest).magnitude() / level, 1.0 - 1e-5, 1e-5);
        let filled = limits.fill(&wave, 1.0).unwrap();
        limits.check(&filled).and(limits.check_rest(&filled)).unwrap();
        limits.check_samples(0.01, &filled.sample(0.01, 2000).unwrap()).unwrap();
    }
    assert_eq!(
        limits([-90.0, 90.0], &[]).shrink(&wave).unwrap().sample(0.1, 200).unwrap(),
        wave.sample(0.1, 200).unwrap()
    );
}

#[test]
fn samples_are_checked_from_rest_to_rest() {
    let limits = limits([-5.0, 5.0], &[1.0]);
    limits.check_samples(1.0, &[vec![1.0, 2.0, 1.0]]).unwrap();
    assert!(limits.check_samples(1.0, &[vec![1.0, 2.0, 2.0]]).is_err());
}

#[test]
fn home_is_needed_where_zero_is_outside() {
    assert!(limits([1.0, 2.0], &[]).channels(1).unwrap_err().message.contains("`home`"));
}

#[test]
fn limits_without_room_are_refused() {
    for (derivative, low, high) in [(0, 2.0, 1.0), (1, 0.0, 0.0), (1, 3.0, 4.0), (2, f64::NAN, 1.0)] {
        let mut channel = ChannelLimits::NONE;
        channel.bounds[derivative] = Interval::new(low, high);
        assert!(Limits::new(vec![channel]).is_err());
    }
}

#[test]
fn open_sides_survive_json_and_signals_survive_the_cache() {
    let limits = limits([0.0, f64::INFINITY], &[2.0]);
    assert_eq!(serde_json::from_str::<Limits>(&serde_json::to_string(&limits).unwrap()).unwrap(), limits);
    let signal = super::limits([-1.0, 0.5], &[]).shrink(&formula(Unary::Sin, 1.0, 9.0)).unwrap();
    let copy: Signal = postcard::from_bytes(&postcard::to_allocvec(&signal).unwrap()).unwrap();
    assert_eq!(copy.sample(0.1, 90).unwrap(), signal.sample(0.1, 90).unwrap());
}
