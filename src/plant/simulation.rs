//! Many rollouts of a simulated plant at once, seen through its noisy sensors.

use super::{Plant, Rollouts, position};
use crate::math::{Random, Stream};
use crate::{Error, Result, words};

/// Rollouts that advance together. Channel c of lane l is at `c * lanes + l` in every slice. A lane's numbers depend
/// on its stream and its inputs alone, and not on the other lanes.
pub struct Simulation<'a> {
    rollouts: Box<dyn Rollouts + 'a>,
    outputs: usize,
    /// Each noisy value's place, deviation and generator.
    sensors: Vec<(usize, f64, Random)>,
    measured: Vec<f64>,
}

impl Plant {
    /// Begins one rollout for each stream.
    pub fn simulate(&self, streams: &[Stream]) -> Result<Simulation<'_>> {
        self.simulate_from(streams, None)
    }

    /// The state in which a recording on `stream` begins, with the named states set to other values.
    pub fn start_with(&self, changes: &[(String, f64)], stream: Stream) -> Result<Vec<f64>> {
        let dynamics = self.dynamics()?;
        let mut state = dynamics.init(Some(stream.index(0).child("init").random()))?;
        for (name, value) in changes {
            state[position("state", name, dynamics.states()).map_err(|error| error.argument("start"))?] = *value;
        }
        Ok(state)
    }

    pub(super) fn simulate_from(&self, streams: &[Stream], start: Option<&[f64]>) -> Result<Simulation<'_>> {
        let lanes = streams.len();
        let sensors = streams.iter().enumerate().flat_map(|(lane, &stream)| {
            self.sensors(stream).map(move |(column, deviation, random)| (column * lanes + lane, deviation, random))
        });
        let mut simulation = Simulation {
            rollouts: self.begin(streams, start)?,
            outputs: self.outputs().len() * lanes,
            sensors: sensors.collect(),
            measured: vec![0.0; self.measured.len() * lanes],
        };
        simulation.measure();
        Ok(simulation)
    }

    /// The noise-free rollouts of `streams`, from `start` or else from the plant's own.
    pub(super) fn begin(&self, streams: &[Stream], start: Option<&[f64]>) -> Result<Box<dyn Rollouts + '_>> {
        let dynamics = self.dynamics()?;
        let states = dynamics.states();
        if let Some(start) = start
            && (start.len() != states.len() || start.iter().any(|value| !value.is_finite()))
        {
            let given = words::count(start.len(), "number");
            let remedy = match states {
                [] => "this plant always starts at rest: leave `start` out".into(),
                _ => format!("give one finite number for each of {}", words::list(states)),
            };
            let message = format!("the start, of {given}, is not a state of the plant");
            return Err(Error::invalid(message).hint(remedy).argument("start"));
        }
        let starts = streams.iter().map(|stream| match start {
            Some(start) => Ok(start.to_vec()),
            None => dynamics.init(Some(stream.child("init").random())),
        });
        let noise = streams.iter().map(|stream| stream.child("process").random()).collect();
        dynamics.rollouts(&starts.collect::<Result<Vec<_>>>()?, Some(noise))
    }

    /// Each noisy column's place, deviation and generator. With one each, the order of the draws does not matter.
    pub(super) fn sensors(&self, stream: Stream) -> impl Iterator<Item = (usize, f64, Random)> {
        let noisy = self.noise.iter().enumerate().filter(|&(_, &deviation)| deviation > 0.0);
        noisy.map(move |(column, &deviation)| (column, deviation, stream.child("sensor").index(column as u64).random()))
    }
}

impl Simulation<'_> {
    /// The plant's measured columns now, with sensor noise: what a controller sees.
    pub fn measured(&self) -> &[f64] {
        &self.measured
    }

    /// The plant's outputs now, without noise.
    pub fn outputs(&self) -> &[f64] {
        &self.rollouts.values()[..self.outputs]
    }

    /// Whether this lane has reached a state that ends an episode. It may be stepped further all the same.
    pub fn ended(&self, lane: usize) -> bool {
        self.rollouts.ended(lane)
    }

    /// Advances every lane by one sample.
    pub fn step(&mut self, inputs: &[f64]) -> Result<()> {
        self.rollouts.step(inputs)?;
        self.measure();
        Ok(())
    }

    fn measure(&mut self) {
        let count = self.measured.len();
        self.measured.copy_from_slice(&self.rollouts.values()[..count]);
        for (place, deviation, random) in &mut self.sensors {
            self.measured[*place] += *deviation * random.normal();
        }
    }
}
