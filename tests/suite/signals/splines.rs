//! Splines against SciPy, Clarabel on a dense grid, and closed forms.

use atg::signal::{ChannelLimits, Ends, Interval, Limits, Signal, SplineProblem};
use serde_json::Value;

use super::{OPEN, assert_close, at, limits, sampled_range, unguarded};

fn reference(name: &str) -> (SplineProblem, Value) {
    let all: Value = serde_json::from_str(include_str!("../../fixtures/reference/expected.json")).unwrap();
    let case = all["splines"][name].clone();
    let whole = |key: &str| case[key].as_u64().unwrap() as usize;
    let problem = SplineProblem {
        minimize: whole("minimize"),
        degree: Some(whole("degree")),
        continuity: Some(whole("continuity")),
        ends: if case["ends"] == "rest" { Ends::Rest } else { Ends::Free },
        limits: case["max_velocity"]
            .as_f64()
            .map(|top| limits(OPEN, &[top, case["max_acceleration"].as_f64().unwrap()])),
        ..SplineProblem::new(numbers(&case["times"]), vec![numbers(&case["waypoints"])])
    };
    (problem, case)
}

fn numbers(list: &Value) -> Vec<f64> {
    list.as_array().unwrap().iter().map(|number| number.as_f64().unwrap()).collect()
}

fn cost(signal: &Signal) -> f64 {
    signal.as_spline().unwrap().cost()
}

fn evenly(points: &[f64], span: f64) -> SplineProblem {
    SplineProblem::new((0..points.len()).map(|index| span * index as f64).collect(), vec![points.to_vec()])
}

#[test]
fn splines_without_limits_match_scipy() {
    for name in [
        "one_segment_jerk",
        "one_segment_snap",
        "five_segments_snap",
        "five_segments_free_ends",
        "natural_cubic",
        "uneven_and_late",
    ] {
        let (problem, case) = reference(name);
        let curve = problem.solve().unwrap();
        assert_close(cost(&curve) / case["cost"].as_f64().unwrap(), 1.0, 1e-9);
        for (derivative, key) in ["value", "velocity"].into_iter().enumerate() {
            let expected = numbers(&case[key]);
            for (&time, &value) in numbers(&case["at"]).iter().zip(&expected) {
                assert_close(at(&curve, time, derivative), value, 1e-9 * Interval::around(&expected).width());
            }
        }
    }
}

#[test]
fn active_limits_cost_what_a_dense_grid_costs_and_never_leak() {
    let (problem, case) = reference("bounds_active");
    let curve = problem.solve().unwrap();
    assert_close(cost(&curve) / case["cost"].as_f64().unwrap(), 1.0, 1e-4);
    let top_speed = sampled_range(&unguarded(&curve), 1).magnitude();
    assert!((2.1999..2.2).contains(&top_speed), "{top_speed}");
    assert!(sampled_range(&unguarded(&curve), 2).magnitude() < 2.6);
}

#[test]
fn an_impossible_spline_names_the_limit_the_segment_and_a_tight_duration() {
    let (problem, _) = reference("bounds_impossible");
    let error = problem.clone().solve().unwrap_err();
    assert!(error.message.contains("velocity limit ±1 in segment 3"), "{error}");
    let duration: f64 = error.hint.as_ref().unwrap().split(' ').nth(3).unwrap().parse().unwrap();
    let lasting = |duration: f64| SplineProblem {
        times: problem.times.iter().map(|time| time * duration / 20.0).collect(),
        ..problem.clone()
    };
    assert!(lasting(duration).solve().is_ok());
    assert!(lasting(0.97 * duration).solve().is_err());
}

#[test]
fn the_solver_blames_the_segment_that_turns_too_sharply() {
    let error =
        evenly(&[0.0, 0.0, 0.0, 0.0, 0.0, 1.0], 1.0).with_limits(&limits(OPEN, &[50.0, 1.0])).solve().unwrap_err();
    assert!(error.message.contains("acceleration limit ±1 in segment 5"), "{error}");
}

#[test]
fn a_waypoint_outside_the_value_limit_is_named() {
    let error = evenly(&[0.0, 3.0, 0.0], 2.0).with_limits(&limits([-1.0, 2.0], &[])).solve().unwrap_err();
    assert!(error.message.contains("the waypoint 3 at t = 2") && error.to_string().contains("no duration helps"));
}

#[test]
fn the_solver_agrees_with_the_banded_solve() {
    // Continuity 2 takes the solver; the clamped cubic spline is its optimum, as it is for continuity 1.
    let points = [0.0, 3.0, -2.0, 4.0, 1.0, 0.0];
    let cubic = SplineProblem { minimize: 2, ..evenly(&points, 4.0) }.solve().unwrap();
    let mut costs = Vec::new();
    for (degree, continuity) in [(5, 3), (9, 3), (13, 3)] {
        let problem =
            SplineProblem { minimize: 2, degree: Some(degree), continuity: Some(continuity), ..evenly(&points, 4.0) };
        costs.push(cost(&problem.solve().unwrap()) / cost(&cubic));
    }
    assert!(costs[0] > costs[1] && costs[1] > costs[2] && costs[2] > 1.0 && costs[2] < 1.001, "{costs:?}");
}

#[test]
fn waypoints_and_home_may_lie_on_the_value_limit() {
    for points in [
        &[0.0, 5.0, 0.0, 0.1, 0.0][..],
        &[0.0, 5.0, 5.0, 1.0, 0.0],
        &[0.0, 0.0, 5.0, 0.0, 0.0],
        &[0.0, 4.9999999, 0.2, 0.0],
    ] {
        let curve = evenly(points, 4.0).with_limits(&limits([0.0, 5.0], &[4.0, 4.0])).solve().unwrap();
        let (exact, bare) = (sampled_range(&curve, 0), sampled_range(&unguarded(&curve), 0));
        assert!(exact.low == 0.0 && exact.high <= 5.0 && bare.low > -1e-8 && bare.high < 5.0 + 1e-8, "{bare:?}");
        points
            .iter()
            .enumerate()
            .for_each(|(index, &point)| assert_close(at(&curve, 4.0 * index as f64, 0), point, 1e-8));
    }
}

#[test]
fn a_one_sided_velocity_limit_gives_a_monotone_curve() {
    let mut rising = ChannelLimits::NONE;
    rising.bounds[1] = Interval::new(0.0, f64::INFINITY);
    let rising = Limits::new(vec![rising]).unwrap();
    for points in [&[0.0, 0.1, 3.0, 3.1][..], &[0.0, 1.0, 1.0, 2.0]] {
        assert!(sampled_range(&evenly(points, 1.0).solve().unwrap(), 1).low < -0.1);
        let curve = evenly(points, 1.0).with_limits(&rising).solve().unwrap();
        assert!(sampled_range(&unguarded(&curve), 1).low > -1e-8);
    }
    assert!(
        evenly(&[0.0, 1.0, 0.5], 1.0).with_limits(&rising).solve().unwrap_err().to_string().contains("no duration")
    );
}

#[test]
fn channels_keep_their_own_limits() {
    let (problem, _) = reference("bounds_active");
    let per_channel = [problem.limits.clone().unwrap().entries()[0], ChannelLimits::NONE];
    let two = SplineProblem { waypoints: vec![problem.waypoints[0].clone(); 2], ..problem.clone() };
    let both = two.with_limits(&Limits::new(per_channel.to_vec()).unwrap()).solve().unwrap();
    let free = SplineProblem { limits: None, ..problem.clone() }.solve().unwrap();
    assert_eq!(both.at(9.0, 0).unwrap(), [at(&problem.solve().unwrap(), 9.0, 0), at(&free, 9.0, 0)]);
}

#[test]
fn repair_clips_then_shrinks_and_says_so() {
    let limits = limits([-8.0, 20.0], &[3.0, 3.0]);
    let curve = evenly(&[0.0, 30.0, -8.0, 4.0, 0.0], 4.0).with_limits(&limits).solve_with_repair().unwrap();
    let spline = curve.as_spline().unwrap();
    let repair = spline.repair().unwrap();
    assert_eq!((repair.clipped, repair.requested[0][1]), (1, 30.0));
    assert_eq!(spline.waypoints()[0][1], 20.0 * repair.scales[0]);
    limits.check(&unguarded(&curve)).and(limits.check_rest(&curve)).unwrap();
    let larger: Vec<f64> = spline.waypoints()[0].iter().map(|point| point / 0.9).collect();
    assert!(evenly(&larger, 4.0).with_limits(&limits).solve().is_err());
    let easy = evenly(&[0.0, 1.0, 0.0], 4.0).with_limits(&limits).solve_with_repair().unwrap();
    assert!(easy.as_spline().unwrap().repair().is_none());
}

#[test]
fn few_waypoints_with_free_ends_give_the_lowest_polynomial() {
    let parabola = SplineProblem { ends: Ends::Free, ..evenly(&[0.0, 1.0, 4.0], 1.0) }.solve().unwrap();
    assert_close(at(&parabola, 1.5, 0), 2.25, 1e-12);
    assert_close(cost(&parabola), 0.0, 1e-20);
}

#[test]
fn a_spline_holds_its_ends() {
    let curve = SplineProblem::new(vec![10.0, 12.0], vec![vec![0.3, 0.7]]).solve().unwrap();
    let samples = &curve.sample(1.0, 5).unwrap()[0];
    assert_eq!((samples[0], &samples[2..], at(&curve, 0.0, 0), at(&curve, 13.0, 1)), (0.3, &[0.7; 3][..], 0.3, 0.0));
}

#[test]
fn control_points_give_the_uniform_b_spline() {
    let bump = Signal::from_control_points(3, 4.0, &[vec![0.0, 0.0, 0.0, 6.0, 0.0, 0.0, 0.0]]).unwrap();
    for (time, expected) in [(0.0, 0.0), (0.5, 0.125), (1.0, 1.0), (2.0, 4.0), (3.0, 1.0), (4.0, 0.0)] {
        assert_close(at(&bump, time, 0), expected, 1e-13);
    }
    limits([0.0, 5.0], &[]).check_rest(&bump).unwrap();
}

#[test]
fn bad_problems_are_refused() {
    let good = || evenly(&[0.0, 1.0, 0.0], 1.0);
    for (problem, words) in [
        (evenly(&[1.0], 1.0), "at least two waypoints"),
        (evenly(&[0.0, f64::NAN], 1.0), "finite"),
        (evenly(&[0.0, 1e300, 0.0], 1.0), "overflows"),
        (evenly(&[0.0, 1.0], 0.0), "times must rise"),
        (SplineProblem { times: vec![0.0, 1.0], ..good() }, "3 waypoints but 2 times"),
        (SplineProblem { minimize: 0, ..good() }, "from 1 to 8"),
        (SplineProblem { degree: Some(3), ..good() }, "minimize: 2"),
        (SplineProblem { degree: Some(4), ..good() }, "too little freedom"),
        (SplineProblem { degree: Some(7), continuity: Some(7), ..good() }, "cannot differ"),
        (SplineProblem { continuity: Some(0), ..good() }.with_limits(&limits(OPEN, &[1.0, 1.0])), "can jump"),
    ] {
        let error = problem.solve().unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}
