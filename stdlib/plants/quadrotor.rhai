// A planar quadrotor with drag, under a cascaded position and attitude controller.
// The inputs are the horizontal and vertical set points, and the outputs the position.

fn describe() {
    #{
        dt: 0.02,
        states: ["px", "pz", "tilt", "vx", "vz", "spin"],
        inputs: ["u1", "u2"],
        outputs: ["y1", "y2"],
        params: #{
            gravity: 9.8, drag: 0.25,
            kp_x: 4.0, kd_x: 3.0, kp_z: 6.0, kd_z: 4.0,
            kp_tilt: 140.0, kd_tilt: 18.0, tilt_limit: 0.7, tilt_demand: 7.0,
        },
    }
}

fn derivative(x, u, p) {
    let ax = p.kp_x * (u[0] - x[0]) - p.kd_x * x[3];
    let az = p.kp_z * (u[1] - x[1]) - p.kd_z * x[4] + p.gravity;
    let thrust = ax * sin(x[2]) + az * cos(x[2]);
    let wanted_tilt = p.tilt_limit * tanh(ax / p.tilt_demand);
    let drag = p.drag * sqrt(x[3] * x[3] + x[4] * x[4]);
    [
        x[3], x[4], x[5],
        thrust * sin(x[2]) - drag * x[3],
        thrust * cos(x[2]) - drag * x[4] - p.gravity,
        p.kp_tilt * (wanted_tilt - x[2]) - p.kd_tilt * x[5],
    ]
}

fn output(x, p) {
    [x[0], x[1]]
}
