//! Each episode's first state, as unknowns that are eliminated from the normal equations.
//!
//! A first state touches no other episode. With its block D of JᵀJ, its coupling B to the parameters and its gradient g,
//! the parameters see JᵀJ − BᵀD⁻¹B and Jᵀr − BᵀD⁻¹g (the Schur complement), and the state follows their step δ by
//! −D⁻¹(g + Bδ). So the work grows with the number of episodes, and not with its cube.
//!
//! A [`Problem`](super::Problem) in the parameters alone calls [`FirstStates::follow`] in `cost` and
//! [`FirstStates::accept`] in `linearize`. Both simulate from [`FirstStates::trial`].

use super::{Cholesky, Linearization, Matrix, View, product};

/// The normal equations of some episodes, without their first states.
#[derive(Debug, Clone)]
pub struct Reduced {
    /// [J r]ᵀ[J r]. Its cost stays the present one, against which a trial is judged.
    gram: Matrix,
    /// D⁻¹[B g] for each episode.
    responses: Vec<Matrix>,
    /// ΣgᵀD⁻¹g.
    gain: f64,
}

impl Reduced {
    /// The least damping of a first state, which only keeps the factorisation going.
    pub const UNDAMPED: f64 = 1e-13;

    /// Of no episodes yet.
    pub fn new(parameters: usize) -> Self {
        Self { gram: Matrix::zeros(parameters + 1, parameters + 1), responses: Vec::new(), gain: 0.0 }
    }

    /// Adds the next episode, from the Gram matrix of its slopes by the first state, its slopes by the parameters and
    /// its residuals. D's diagonal is raised by the share `damping`. A state without any effect stays where it is.
    pub fn add(&mut self, gram: View, damping: f64) {
        let (rest, states) = (self.gram.ncols(), gram.ncols() - self.gram.ncols());
        self.gram += gram.submatrix(states, states, rest, rest);
        let extra = |i: usize| if gram[(i, i)] > 0.0 { damping * gram[(i, i)] } else { 1.0 };
        let Some(factor) = Cholesky::with_diagonal(gram.submatrix(0, 0, states, states), extra).filter(|_| states > 0)
        else {
            return self.responses.push(Matrix::zeros(states, rest));
        };
        let whitened = factor.whiten(gram.submatrix(states, 0, rest, states));
        let mut explained = product(whitened.as_ref(), whitened.transpose());
        self.gain += std::mem::take(&mut explained[(rest - 1, rest - 1)]);
        self.gram -= explained;
        let inverse_factor = factor.whiten(Matrix::identity(states, states).as_ref());
        self.responses.push(product(inverse_factor.as_ref(), whitened.transpose()));
    }

    /// Adds the next episodes.
    pub fn merge(&mut self, later: Self) {
        self.gram += later.gram;
        self.responses.extend(later.responses);
        self.gain += later.gain;
    }
}

/// The first state of each episode, in the course of a descent.
#[derive(Debug, Clone)]
pub struct FirstStates {
    accepted: Vec<Vec<f64>>,
    trial: Vec<Vec<f64>>,
    /// Those of the last linearisation.
    parameters: Vec<f64>,
    reduced: Reduced,
    /// The share of the states' own step −D⁻¹g that the next trial takes. It halves, as the parameters' step shrinks.
    step_length: f64,
}

impl FirstStates {
    /// Begins at these guesses.
    pub fn new(guesses: Vec<Vec<f64>>) -> Self {
        Self {
            trial: guesses.clone(),
            accepted: guesses,
            parameters: Vec::new(),
            reduced: Reduced::new(0),
            step_length: 1.0,
        }
    }

    /// The states to simulate from.
    pub fn trial(&self) -> &[Vec<f64>] {
        &self.trial
    }

    /// The states that belong to the best parameters so far.
    pub fn accepted(&self) -> &[Vec<f64>] {
        &self.accepted
    }

    /// What the states' own step is expected to take off the cost.
    pub fn gain(&self) -> f64 {
        self.reduced.gain
    }

    /// Moves the trial states to where these parameters want them.
    pub fn follow(&mut self, parameters: &[f64]) {
        let mut step: Vec<f64> = parameters.iter().zip(&self.parameters).map(|(new, old)| new - old).collect();
        step.push(self.step_length);
        self.step_length /= 2.0;
        for ((trial, accepted), response) in self.trial.iter_mut().zip(&self.accepted).zip(&self.reduced.responses) {
            for (index, slopes) in response.row_iter().enumerate() {
                trial[index] = accepted[index] - slopes.iter().zip(&step).map(|(a, b)| a * b).sum::<f64>();
            }
        }
    }

    /// Keeps the trial states, given all episodes' equations there. Like the descent, it keeps nothing that is not finite.
    pub fn accept(&mut self, parameters: &[f64], reduced: Reduced) -> Linearization {
        let linearization = Linearization::from_gram(reduced.gram.as_ref());
        if reduced.gram.is_all_finite() {
            self.accepted.clone_from(&self.trial);
            (self.parameters, self.reduced, self.step_length) = (parameters.to_vec(), reduced, 1.0);
        }
        linearization
    }
}
