// The delayed double integrator in state-space form: the state is (p(t), v(t-2), u(t-1), ..., u(t-5)).

fn describe() {
    #{
        dt: 1,
        states: ["p", "v", "u1", "u2", "u3", "u4", "u5"],
        inputs: ["u"],
        outputs: ["p"],
        params: #{ tau: 0.1 },
    }
}

fn step(x, u, p) {
    [x[0] + p.tau * x[1], x[1] + x[6], u[0], x[2], x[3], x[4], x[5]]
}
