//! The one place where a model advances in time. Exported models do the same operations in the same order.

use crate::Result;
use crate::learn::Model;
use crate::learn::map::Evaluator;
use crate::learn::structure::{Restore, picked, slots_read};
use crate::math::simd::vectorized;
use crate::script::{Machine, Tape};

/// `W` independent runs of one model. Each column has a ring of samples around "now". The caller sets the
/// given columns; a step computes the sources, features and predictions, writes the columns that the model produces,
/// within its limits, and moves "now" on by one row.
pub(crate) struct Stepper<'m, const W: usize> {
    model: &'m Model,
    restore: &'m Restore,
    history: Vec<[f64; W]>,
    /// The length of each column's ring, a power of two.
    ring: usize,
    now: usize,
    /// The plain shifted columns that a step needs: source, column and shift.
    taps: Vec<(usize, usize, i32)>,
    /// The other sources that it needs, with their columns.
    filters: Vec<(usize, usize)>,
    written_columns: Vec<usize>,
    /// The sources, which are also their poles' memory, and then the predictions.
    values: Vec<[f64; W]>,
    to_features: Router<'m, W>,
    to_columns: Router<'m, W>,
    evaluator: Evaluator<'m, W>,
    features: Vec<[f64; W]>,
    scaled: Vec<[f64; W]>,
    wanted: Vec<[f64; W]>,
    written: Vec<[f64; W]>,
    trusted: Vec<[f64; 2]>,
    /// For each lane, the steps so far at which a limit changed an output.
    pub clamped: [u64; W],
    /// For each lane, the steps so far at which a feature lay outside the training data.
    pub outside: [u64; W],
}

/// Runs a tape, or only copies where that is all it does.
enum Router<'m, const W: usize> {
    Copy(Vec<usize>),
    Compute(Machine<'m, W>),
}

impl<'m, const W: usize> Router<'m, W> {
    fn new(tape: &'m Tape, slots: usize) -> Self {
        let picks: Option<Vec<usize>> = (0..tape.outputs().len()).map(|output| picked(tape, output)).collect();
        picks.map_or_else(|| Self::Compute(Machine::new(tape, slots)), Self::Copy)
    }

    #[inline(always)]
    fn run(&mut self, inputs: &[[f64; W]], outputs: &mut [[f64; W]]) -> Result<()> {
        match self {
            Self::Copy(picks) => outputs.iter_mut().zip(picks).for_each(|(output, pick)| *output = inputs[*pick]),
            Self::Compute(machine) => {
                machine.slots_mut().copy_from_slice(inputs);
                machine.evaluate(W)?;
                outputs.iter_mut().zip(machine.outputs()).for_each(|(output, result)| *output = *result);
            }
        }
        Ok(())
    }
}

impl<'m, const W: usize> Stepper<'m, W> {
    /// Every lane at rest. Only the first `lanes` need be computed.
    pub fn new(model: &'m Model, lanes: usize) -> Result<Self> {
        let layout = &model.layout;
        let (restore, columns) = (layout.steppable()?, layout.columns());
        let column = |name: &str| columns.get_index_of(name).unwrap_or_default();
        let (oldest, newest) = layout.reach();
        let ring = ((newest - oldest + 1) as usize).next_power_of_two();
        let needed: Vec<usize> = slots_read(&layout.features.tape).chain(slots_read(&restore.tape)).collect();
        let (mut taps, mut filters) = (Vec::new(), Vec::new());
        for (slot, source) in layout.sources.iter().enumerate().filter(|(slot, _)| needed.contains(slot)) {
            match source.is_tap() {
                true => taps.push((slot, column(&source.column), source.first)),
                false => filters.push((slot, column(&source.column))),
            }
        }
        let steady = layout.sources.iter().map(|source| [source.steady(model.rest[column(&source.column)]); W]);
        let values: Vec<[f64; W]> = steady.chain(restore.writes.iter().map(|_| [0.0; W])).collect();
        let written_columns: Vec<usize> = restore.writes.iter().map(|write| column(&write.column)).collect();
        Ok(Self {
            model,
            restore,
            history: model.rest.iter().flat_map(|&level| std::iter::repeat_n([level; W], ring)).collect(),
            ring,
            now: 0,
            taps,
            filters,
            to_features: Router::new(&layout.features.tape, values.len()),
            to_columns: Router::new(&restore.tape, values.len()),
            values,
            evaluator: model.map.evaluator(layout.features.names.len(), lanes),
            features: vec![[0.0; W]; layout.features.names.len()],
            scaled: vec![[0.0; W]; layout.features.names.len()],
            wanted: vec![[0.0; W]; written_columns.len()],
            written: written_columns.iter().map(|&column| [model.rest[column]; W]).collect(),
            written_columns,
            trusted: model.trusted(),
            clamped: [0; W],
            outside: [0; W],
        })
    }

    #[inline(always)]
    fn place(&self, column: usize, shift: i32) -> usize {
        column * self.ring + (self.now.wrapping_add_signed(shift as isize) & (self.ring - 1))
    }

    /// A column's samples `shift` rows later than now. Columns are numbered as in the layout.
    #[inline(always)]
    pub fn sample(&mut self, column: usize, shift: i32) -> &mut [f64; W] {
        let place = self.place(column, shift);
        &mut self.history[place]
    }

    /// The sources of the last step, which the filters with a pole go on from, and then its predictions.
    pub fn values(&mut self) -> &mut [[f64; W]] {
        &mut self.values
    }

    /// The features of the last step, in the user's units.
    pub fn features(&self) -> &[[f64; W]] {
        &self.features
    }

    /// What the last step wrote, in the order of the layout's writes. The velocity limits go on from here.
    #[inline(always)]
    pub fn written(&mut self) -> &mut [[f64; W]] {
        &mut self.written
    }

    /// One step of every lane.
    pub fn step(&mut self) -> Result<()> {
        vectorized(
            #[inline(always)]
            || {
                self.read_sources();
                self.predict()?;
                self.write()
            },
        )
    }

    #[inline(always)]
    fn read_sources(&mut self) {
        for &(slot, column, shift) in &self.taps {
            self.values[slot] = self.history[self.place(column, shift)];
        }
        for &(slot, column) in &self.filters {
            let (source, mut sum) = (&self.model.layout.sources[slot], [0.0; W]);
            for (shift, weight) in (source.first..).zip(&source.weights) {
                let samples = &self.history[self.place(column, shift)];
                for lane in 0..W {
                    sum[lane] += weight * samples[lane];
                }
            }
            if source.pole != 0.0 {
                for (sum, before) in sum.iter_mut().zip(self.values[slot]) {
                    *sum += source.pole * before;
                }
            }
            self.values[slot] = sum;
        }
    }

    #[inline(always)]
    fn predict(&mut self) -> Result<()> {
        let scaling = &self.model.scaling;
        self.to_features.run(&self.values, &mut self.features)?;
        let mut outside = [0; W];
        for (features, [low, high]) in self.features.iter().zip(&self.trusted) {
            for lane in 0..W {
                outside[lane] |= u64::from(features[lane] < *low) | u64::from(features[lane] > *high);
            }
        }
        for (count, outside) in self.outside.iter_mut().zip(outside) {
            *count += outside;
        }
        for ((scaled, features), axis) in self.scaled.iter_mut().zip(&self.features).zip(&scaling.features) {
            for lane in 0..W {
                scaled[lane] = axis.scale(features[lane]);
            }
        }
        let predictions = &mut self.values[self.model.layout.sources.len()..];
        self.evaluator.run(&self.scaled, predictions);
        for (prediction, axis) in predictions.iter_mut().zip(&scaling.targets) {
            for value in prediction {
                *value = axis.unscale(*value);
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn write(&mut self) -> Result<()> {
        let dt = self.model.dt.unwrap_or(1.0);
        if self.model.limits.is_empty() {
            self.to_columns.run(&self.values, &mut self.written)?;
        } else {
            self.to_columns.run(&self.values, &mut self.wanted)?;
            let mut clamped = [0; W];
            for ((last, wanted), limits) in self.written.iter_mut().zip(&self.wanted).zip(&self.model.limits) {
                for lane in 0..W {
                    let allowed = limits.clamp_step(last[lane], wanted[lane], dt);
                    last[lane] = if allowed.is_finite() { allowed } else { last[lane] };
                    clamped[lane] |= u64::from(last[lane] != wanted[lane]);
                }
            }
            for (count, clamped) in self.clamped.iter_mut().zip(clamped) {
                *count += clamped;
            }
        }
        for (index, write) in self.restore.writes.iter().enumerate() {
            let place = self.place(self.written_columns[index], write.shift);
            self.history[place] = self.written[index];
        }
        self.now = self.now.wrapping_add(1);
        Ok(())
    }
}
