//! The orthonormal filters that have given poles (Takenaka–Malmquist functions).
//!
//! They are the states of a chain of all-pass sections in normalised lattice form. Each section is one or two plane
//! rotations, so the chain stays well conditioned however slow its poles are and however many lie close together.

use std::f64::consts::PI;

use faer::c64;

/// z = exp(−decay ± i·turn), per sample: a real pole if `turn` is 0 or π, and else a pair.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Pole {
    pub decay: f64,
    pub turn: f64,
}

impl Pole {
    /// A pole that decays by this much in one sample is as good as a delay.
    const FASTEST: f64 = 10.0;

    pub fn at(z: c64) -> Self {
        Self { decay: (-libm::log(libm::hypot(z.re, z.im))).min(Self::FASTEST), turn: libm::atan2(z.im.abs(), z.re) }
    }

    pub fn is_pair(self) -> bool {
        0.0 < self.turn && self.turn < PI
    }

    pub fn order(self) -> usize {
        1 + usize::from(self.is_pair())
    }

    /// Its mirror image if it is outside the unit circle, with a decay of at least `least`.
    pub fn reflected(self, least: f64) -> Self {
        Self { decay: self.decay.abs().max(least), ..self }
    }
}

#[derive(Debug, Clone, Copy)]
struct Rotation {
    sine: f64,
    cosine: f64,
}

impl Rotation {
    fn new(sine: f64) -> Self {
        let sine = sine.clamp(-1.0 + f64::EPSILON, 1.0 - f64::EPSILON);
        Self { sine, cosine: ((1.0 - sine) * (1.0 + sine)).sqrt() }
    }

    /// What goes on inwards, and what comes back out.
    #[inline]
    fn apply(self, input: f64, state: f64) -> (f64, f64) {
        (self.cosine * input - self.sine * state, self.sine * input + self.cosine * state)
    }

    /// What goes inwards under a constant input of 1.
    fn steady(self) -> f64 {
        self.cosine / (1.0 + self.sine)
    }
}

/// One filter for each real pole and two for each pair. The poles must decay.
#[derive(Debug, Clone)]
pub(super) struct Chain {
    /// The inner rotation, and for a pair the outer.
    sections: Vec<(Rotation, Option<Rotation>)>,
    /// The states under a constant input of 1.
    steady: Vec<f64>,
}

impl Chain {
    pub fn new(poles: &[Pole]) -> Self {
        let mut chain = Self { sections: Vec::new(), steady: Vec::new() };
        for pole in poles {
            let radius = libm::exp(-pole.decay);
            let real = radius * libm::cos(pole.turn);
            if pole.is_pair() {
                let outer = Rotation::new(radius * radius);
                let inner = Rotation::new(-2.0 * real / (1.0 + outer.sine));
                chain.steady.extend([inner.steady() * outer.steady(), outer.steady()]);
                chain.sections.push((inner, Some(outer)));
            } else {
                let inner = Rotation::new(-real);
                chain.steady.push(inner.steady());
                chain.sections.push((inner, None));
            }
        }
        chain
    }

    /// How many filters it has.
    pub fn order(&self) -> usize {
        self.steady.len()
    }

    /// The states under a constant input.
    pub fn resting(&self, input: f64) -> Vec<f64> {
        self.steady.iter().map(|steady| steady * input).collect()
    }

    /// The states just after an impulse. Left alone from there, they span all of the chain's free motions.
    pub fn struck(&self) -> Vec<f64> {
        let mut states = self.resting(0.0);
        self.step(&mut states, 1.0);
        states
    }

    /// Advances the states by one sample.
    pub fn step(&self, states: &mut [f64], input: f64) {
        self.step_with(states, input, |_, _| {});
    }

    /// The same, showing `visit` the place of each state and its value before the step.
    #[inline(always)]
    pub fn step_with(&self, states: &mut [f64], mut input: f64, mut visit: impl FnMut(usize, f64)) {
        let mut at = 0;
        for &(inner, outer) in &self.sections {
            visit(at, states[at]);
            if let Some(outer) = outer {
                visit(at + 1, states[at + 1]);
                let (inwards, out) = outer.apply(input, states[at + 1]);
                (states[at], states[at + 1]) = inner.apply(inwards, states[at]);
                (input, at) = (out, at + 2);
            } else {
                (states[at], input) = inner.apply(input, states[at]);
                at += 1;
            }
        }
    }

    /// Shows `visit` each row's states, as the input drives the chain on from `states`.
    pub fn run(&self, mut states: Vec<f64>, input: &[f64], mut visit: impl FnMut(usize, &[f64])) {
        for (row, &value) in input.iter().enumerate() {
            visit(row, &states);
            self.step(&mut states, value);
        }
    }
}
