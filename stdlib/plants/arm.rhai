// A two-link arm hanging under gravity, with point masses, joint friction and a PD controller on each joint.
// The inputs are the joints' set points and the outputs their angles.

fn describe() {
    #{
        dt: 0.01,
        states: ["q1", "q2", "w1", "w2"],
        inputs: ["u1", "u2"],
        outputs: ["y1", "y2"],
        params: #{
            mass1: 1.0, mass2: 1.0, length1: 0.5, length2: 0.5, gravity: 9.8,
            kp1: 90.0, kp2: 40.0, kd1: 12.0, kd2: 4.0,
            friction1: 1.0, friction2: 0.5, slip: 0.2,
        },
    }
}

fn derivative(x, u, p) {
    // The mass matrix.
    let cross = p.mass2 * p.length1 * p.length2;
    let coupling = cross * cos(x[1]);
    let m22 = p.mass2 * p.length2**2;
    let m12 = m22 + coupling;
    let m11 = (p.mass1 + p.mass2) * p.length1**2 + m22 + 2 * coupling;

    let coriolis = cross * sin(x[1]);
    let inner_weight = (p.mass1 + p.mass2) * p.gravity * p.length1 * sin(x[0]);
    let outer_weight = p.mass2 * p.gravity * p.length2 * sin(x[0] + x[1]);
    let t1 = p.kp1 * (u[0] - x[0]) - p.kd1 * x[2] - p.friction1 * tanh(x[2] / p.slip)
        + coriolis * x[3] * (2 * x[2] + x[3]) - inner_weight - outer_weight;
    let t2 = p.kp2 * (u[1] - x[1]) - p.kd2 * x[3] - p.friction2 * tanh(x[3] / p.slip)
        - coriolis * x[2] * x[2] - outer_weight;

    let determinant = m11 * m22 - m12 * m12;
    [x[2], x[3], (m22 * t1 - m12 * t2) / determinant, (m11 * t2 - m12 * t1) / determinant]
}

fn output(x, p) {
    [x[0], x[1]]
}
