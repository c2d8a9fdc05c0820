//! What a simulated plant has to provide.

use std::fmt::Debug;
use std::ops::Range;

use crate::Result;
use crate::math::Random;

/// Equations of motion in discrete time.
pub trait Dynamics: Debug + Send + Sync {
    /// The names of the states that a start can set, hidden ones included.
    fn states(&self) -> &[String] {
        &[]
    }

    /// The state in which an episode begins. Without `random`, each draw is its mean.
    fn init(&self, _random: Option<Random>) -> Result<Vec<f64>> {
        Ok(vec![0.0; self.states().len()])
    }

    /// Begins one rollout from each start. Each draws its process noise from its own generator, if there are any.
    fn rollouts(&self, starts: &[Vec<f64>], noise: Option<Vec<Random>>) -> Result<Box<dyn Rollouts + '_>>;
}

/// Rollouts that advance together. Channel c of lane l is at `c * lanes + l` in every slice.
pub trait Rollouts {
    /// The plant's measured columns now, without sensor noise. More channels may follow them.
    fn values(&self) -> &[f64];

    /// Advances every lane by one sample. A value that is not finite is an error.
    fn step(&mut self, inputs: &[f64]) -> Result<()>;

    /// Whether this lane has reached a state that ends its episode.
    fn ended(&self, _lane: usize) -> bool {
        false
    }

    /// Drives a single lane through `rows` of `inputs` and adds a row to `columns` for each, stopping early after a
    /// row that ends the episode.
    fn run(&mut self, inputs: &[Vec<f64>], rows: Range<usize>, columns: &mut [Vec<f64>]) -> Result<()> {
        let mut input = vec![0.0; inputs.len()];
        for row in rows.clone() {
            columns.iter_mut().zip(self.values()).for_each(|(column, &value)| column.push(value));
            if self.ended(0) || row + 1 == rows.end {
                break;
            }
            input.iter_mut().zip(inputs).for_each(|(value, channel)| *value = channel[row]);
            self.step(&input)?;
        }
        Ok(())
    }
}
