// A first-order car with the wheelbase L, driven by its speed s and its steering angle phi.
// It takes Euler steps at 10 Hz, and its heading theta is wrapped to (-pi, pi].

const DT = 0.1;

fn describe() {
    #{ dt: DT, states: ["x", "y", "theta"], inputs: ["s", "phi"], params: #{ L: 2.7 } }
}

fn step(x, u, p) {
    let distance = DT * u[0];
    [x[0] + distance * cos(x[2]), x[1] + distance * sin(x[2]), wrap(x[2] + distance * tan(u[1]) / p.L)]
}
