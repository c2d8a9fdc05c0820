// A positioning stage that responds quickly, then creeps: a slow pole beside a slow zero.

fn describe() {
    #{
        dt: 0.02,
        states: ["fast", "creep"],
        inputs: ["u"],
        outputs: ["y"],
        params: #{ cubic: 0.15, fast_time: 0.1, creep_time: 1.5, creep_share: 0.4 },
    }
}

fn derivative(x, u, p) {
    let drive = u[0] + p.cubic * u[0] * u[0] * u[0];
    [(drive - x[0]) / p.fast_time, (x[0] - x[1]) / p.creep_time]
}

fn output(x, p) {
    [(1 - p.creep_share) * x[0] + p.creep_share * x[1]]
}
