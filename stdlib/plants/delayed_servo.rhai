// A speed-limited servo whose commands arrive five steps late.

const DT = 0.02;

fn describe() {
    #{
        dt: DT,
        states: ["d1", "d2", "d3", "d4", "d5", "angle"],
        inputs: ["u"],
        outputs: ["y"],
        params: #{ top_speed: 3.0, gain: 2.0 },
    }
}

fn step(x, u, p) {
    let speed = p.top_speed * tanh(p.gain * (x[4] - x[5]));
    [u[0], x[0], x[1], x[2], x[3], x[5] + DT * speed]
}

fn output(x, p) {
    [x[5]]
}
