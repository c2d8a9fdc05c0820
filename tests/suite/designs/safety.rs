//! References and models keep their limits.

use super::{PENDULUM, numbers, remarks};
use crate::common::{failure, reports};

#[test]
fn every_reference_keeps_its_limits_and_rests_at_home() {
    for design in [
        "informative_trajectory()",
        "informative_points()",
        "random_splines()",
        "multisines()",
        "|state| signal(|t| 40 * sign(sin(t)), duration: 20)",
    ] {
        reports(&format!(
            "{PENDULUM} let tight = limits(value: [0.5, 3], velocity: [-1, 2], acceleration: 2, jerk: 5, home: 1)
            let run = learn_inverse(robot, task, tight, episodes: 3, design: {design})
            let times = linspace(0, 20, 4001)
            fn keeps(reference, derivative, ends) {{
                let values = at(reference, times, derivative: derivative)
                return min(values) >= ends[0] - 1e-9 && max(values) <= ends[1] + 1e-9
            }}
            assert all([for episode in run.episodes, derivative in 0..4:
                keeps(episode.reference, derivative, [[0.5, 3], [-1, 2], [-2, 2], [-5, 5]][derivative])
            ])
            assert all([for episode in run.episodes, t in [0, 20]:
                abs(at(episode.reference, t) - 1) + abs(at(episode.reference, t, derivative: 1)) < 1e-9
            ])"
        ));
    }
}

#[test]
fn the_first_episode_is_gentle() {
    let found = reports(&format!(
        "{PENDULUM} report range = extent(learn_inverse(robot, task, box, episodes: 1).episodes[0].reference)"
    ));
    let range = numbers(&found["range"]);
    assert!(range[0] >= -0.6 && range[1] <= 1.5 && range[1] - range[0] > 0.3, "{range:?}");
}

#[test]
fn a_bound_on_the_output_holds() {
    for design in ["informative_trajectory()", "multisines()"] {
        let highest = |bound: &str| {
            let found = reports(&format!(
                "{PENDULUM} let bounded = limits(value: [-2, 5], velocity: 3, acceleration: 3, output: {bound})
                report highest = max(learn_inverse(robot, task, bounded, episodes: 6, design: {design}).log.y)"
            ));
            found["highest"].as_f64().unwrap()
        };
        assert!(highest("[-1, 1.5]") <= 1.5 && highest("none") > 1.8, "{design}");
    }
}

#[test]
fn a_task_beyond_the_limits_is_named_and_the_model_still_keeps_them() {
    let source = format!(
        "{PENDULUM} let run = learn_inverse(robot, task, limits(value: [-1, 1.5], velocity: 3, acceleration: 3), episodes: 3)
        let tracked = track(robot, task, run.model)
        assert tracked.clamped > 0 && max(tracked.traces[0].reference) == 1.5"
    );
    assert!(remarks(&source).contains("task[0] needs the value of `u` to reach"));
}

#[test]
fn limits_without_a_home_inside_are_refused() {
    assert!(
        failure(&format!("{PENDULUM} report run = learn_inverse(robot, task, limits(value: [1, 2])).log"))
            .contains("home")
    );
}
