//! What holds for every spline, on seeded random problems over many units of time and value.

use atg::math::{Random, Stream};
use atg::signal::{Ends, Interval, Signal, SplineProblem};

use super::{assert_close, at, limits, sampled_range, unguarded};

/// A problem whose segments differ in length by up to `unevenness` decades.
fn problem(random: &mut Random, unevenness: f64) -> SplineProblem {
    let (unit, size) = (libm::exp10(random.uniform(-3.0, 3.0)), libm::exp10(random.uniform(-4.0, 4.0)));
    let mut times = vec![random.uniform(-10.0, 10.0) * unit];
    for _ in 0..1 + random.below(9) {
        times.push(times[times.len() - 1] + unit * libm::exp10(random.uniform(0.0, unevenness)));
    }
    let points = times.iter().map(|_| size * random.uniform(-1.0, 1.0)).collect();
    let ends = if random.below(3) == 0 { Ends::Free } else { Ends::Rest };
    SplineProblem { minimize: 2 + random.below(4), ends, ..SplineProblem::new(times, vec![points]) }
}

/// Checks the waypoints, the continuity and the ends.
#[track_caller]
fn assert_sound(curve: &Signal, problem: &SplineProblem, continuity: usize) {
    let (times, extents) = (&problem.times, &curve.extents(continuity + 1).unwrap()[0]);
    for (&time, &point) in times.iter().zip(&problem.waypoints[0]) {
        assert_close(at(curve, time, 0), point, 1e-8 * extents[0].magnitude());
    }
    for derivative in 1..=continuity {
        let tolerance = |nudge: f64| {
            1e-6 * extents[derivative].magnitude() + 3.0 * nudge * extents[derivative + 1].magnitude() + 1e-9
        };
        for pair in times[..times.len() - 1].windows(2) {
            let nudge = 1e-9 * (pair[1] - pair[0]);
            assert_close(
                at(curve, pair[1] - nudge, derivative),
                at(curve, pair[1] + nudge, derivative),
                tolerance(nudge),
            );
        }
        if problem.ends == Ends::Rest && derivative < problem.minimize {
            let nudge = 1e-9 * curve.duration();
            assert_close(at(curve, times[0] + nudge, derivative), 0.0, tolerance(nudge));
            assert_close(at(curve, times[times.len() - 1] - nudge, derivative), 0.0, tolerance(nudge));
        }
    }
}

#[test]
fn unbounded_splines_meet_the_conditions_of_optimality() {
    let random = &mut Stream::new(1).random();
    for _ in 0..300 {
        let problem = problem(random, 1.5);
        let (curve, order) = (problem.clone().solve().unwrap(), problem.minimize.min(problem.times.len()));
        assert_sound(&curve, &problem, order - 1);
        if problem.ends == Ends::Free && order < problem.times.len() {
            let size = curve.extents(order).unwrap()[0][order].magnitude();
            assert_close(at(&curve, problem.times[0], order), 0.0, 1e-4 * size);
            assert_close(at(&curve, curve.start() + curve.duration() * (1.0 - 1e-12), order), 0.0, 1e-4 * size);
        }
    }
}

#[test]
fn any_degree_and_continuity_gives_a_sound_spline_or_a_clear_refusal() {
    let random = &mut Stream::new(2).random();
    let mut solved = 0;
    for _ in 0..200 {
        let mut problem = problem(random, 0.5);
        let degree = problem.minimize + random.below(7);
        let continuity = random.below(degree);
        (problem.degree, problem.continuity) = (Some(degree), Some(continuity));
        match problem.clone().solve() {
            Ok(curve) => {
                assert_sound(&curve, &problem, continuity.min(3));
                solved += 1;
            }
            Err(error) => assert!(error.message.contains("too little freedom"), "{error}: {problem:?}"),
        }
    }
    assert!(solved > 130, "{solved}");
}

#[test]
fn true_extrema_enclose_a_fine_grid_tightly() {
    let random = &mut Stream::new(3).random();
    for _ in 0..40 {
        let curve = SplineProblem { minimize: 4, ends: Ends::Rest, ..problem(random, 0.5) }.solve().unwrap();
        for (derivative, exact) in curve.extents(3).unwrap()[0].iter().enumerate() {
            let sampled = sampled_range(&curve, derivative);
            for gap in [exact.high - sampled.high, sampled.low - exact.low] {
                assert!((-1e-12..1e-4).contains(&(gap / exact.width())), "{exact:?} {sampled:?}");
            }
        }
    }
}

#[test]
fn limits_hold_everywhere_or_the_suggested_duration_works() {
    let random = &mut Stream::new(4).random();
    let (mut kept, mut stretched) = (0, 0);
    for _ in 0..150 {
        let mut problem = problem(random, 0.7);
        let free = problem.clone().solve().unwrap();
        let (extents, range) = (&free.extents(3).unwrap()[0], Interval::around(&problem.waypoints[0]));
        let room = [0.0, 0.1, 1e6][random.below(3)] * range.width();
        let limited = (1 + random.below(3)).min(problem.minimize).min(problem.times.len() - 1);
        let tops: Vec<f64> =
            (1..=limited).map(|order| extents[order].magnitude() * random.uniform(0.75, 1.2)).collect();
        let limits = limits([range.low - room, range.high + room], &tops);
        problem = problem.with_limits(&limits);
        let curve = problem.clone().solve().inspect(|_| kept += 1).unwrap_or_else(|error| {
            let hint = error.hint.clone().unwrap();
            let factor = hint.split("times by ").nth(1).unwrap_or_else(|| panic!("{error}: {problem:?}"));
            let factor: f64 = factor.split(". ").next().unwrap().parse().unwrap();
            problem.times.iter_mut().for_each(|time| *time *= factor);
            stretched += 1;
            problem.clone().solve().unwrap_or_else(|error| panic!("{error}: {problem:?}"))
        });
        assert_sound(&curve, &problem, problem.minimize.min(problem.times.len()) - 1);
        limits.check(&curve).unwrap();
        for (derivative, bound) in limits.entries()[0].bounds.iter().enumerate().take(limited + 1) {
            let (bare, rounding) =
                (sampled_range(&unguarded(&curve), derivative), 2e-9 * extents[derivative].magnitude());
            assert!(bare.low >= bound.low - rounding && bare.high <= bound.high + rounding, "{bare:?} {problem:?}");
        }
    }
    assert!(kept > 40 && stretched > 10, "{kept} {stretched}");
}

#[test]
fn repair_always_gives_a_reference_inside_the_limits() {
    let random = &mut Stream::new(5).random();
    for _ in 0..60 {
        let low = [0.0, -2.0][random.below(2)];
        let limits = limits([low, 5.0], &[random.uniform(0.5, 6.0), random.uniform(0.5, 6.0)]);
        let points = (0..6).map(|index| if index % 5 == 0 { 0.0 } else { random.uniform(-6.0, 9.0) }).collect();
        let problem = SplineProblem::new(vec![0.0, 4.0, 8.0, 12.0, 16.0, 20.0], vec![points]);
        let curve = problem.clone().with_limits(&limits).solve_with_repair().unwrap();
        limits.check(&curve).and(limits.check_rest(&curve)).unwrap();
        limits.check_samples(0.015, &curve.sample(0.015, curve.steps(0.015)).unwrap()).unwrap();
        let scale = curve.as_spline().unwrap().repair().map_or(1.0, |repair| repair.scales[0]);
        assert!(scale > 0.1, "{scale} {problem:?}");
    }
}
