// A double integrator with delays, of which only the position is seen.
// v(t+1) = v(t) + u(t-3), p(t+1) = p(t) + tau v(t-2) and y(t) = p(t).

fn describe() {
    #{
        dt: 1,
        // v1 is v one step ago, u3 is u three steps ago.
        states: ["p", "v", "v1", "v2", "u1", "u2", "u3"],
        hidden: true,
        inputs: ["u"],
        outputs: ["y"],
        params: #{ tau: 0.1 },
    }
}

fn step(x, u, p) {
    [x[0] + p.tau * x[3], x[1] + x[6], x[1], x[2], u[0], x[4], x[5]]
}

fn output(x, p) {
    [x[0]]
}
