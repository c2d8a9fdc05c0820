// A car too weak to drive straight out of a valley, as in Gymnasium's MountainCarContinuous-v0.
// It starts at rest between -0.6 and -0.4, stops dead at the wall on the left, and an episode ends at the goal.

fn describe() {
    #{
        dt: 1,
        states: ["position", "velocity"],
        inputs: ["force"],
        params: #{ force_limit: 1.0, power: 0.0015, gravity: 0.0025, speed_limit: 0.07, goal: 0.45 },
    }
}

fn init(p) {
    [uniform(-0.6, -0.4), 0.0]
}

fn step(x, u, p) {
    let force = clamp(u[0], -p.force_limit, p.force_limit);
    let velocity = clamp(x[1] + (force * p.power - p.gravity * cos(3 * x[0])), -p.speed_limit, p.speed_limit);
    let position = clamp(x[0] + velocity, -1.2, 0.6);
    if position == -1.2 && velocity < 0 {
        velocity = 0.0;
    }
    [position, velocity]
}

fn done(x, p) {
    x[0] >= p.goal && x[1] >= 0
}
