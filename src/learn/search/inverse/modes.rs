//! A bank's modes: the best on a coarse grid of poles is taken, and its pole is then moved by variable projection.

use super::{BankSearch, SETTINGS};
use crate::Result;
use crate::learn::growing::Blocks;
use crate::learn::{Bank, Mode, Model};
use crate::math::{Linearization, Marquardt, Problem, Span, dot, gram, matrix};

/// The grid, in units of the blocks' spacing: decays into the past, decays into the future, and frequencies.
const PAST: [f64; 5] = [2.0, 0.7, 0.25, 0.1, 0.04];
const FUTURE: [f64; 3] = [2.0, 0.7, 0.25];
const RINGING: [f64; 5] = [0.8, 0.55, 0.38, 0.26, 0.18];

/// The step in a pole's logarithm for its finite difference.
const STEP: f64 = 1e-6;

impl BankSearch<'_> {
    /// The mode with the nearest pole that the episodes are long enough to show.
    fn visible(&self, mode: Mode) -> Mode {
        let lifetimes = if mode.anticausal { 12.0 } else { [1.0, 4.0][mode.parts() - 1] };
        let bounded =
            |rate: f64| if rate == 0.0 { 0.0 } else { rate.max(lifetimes / self.log.longest() as f64).min(2.0) };
        Mode { decay: bounded(mode.decay), frequency: bounded(mode.frequency), ..mode }
    }

    /// The mode on the grid that explains most of a model's errors, if it pays its price.
    pub(super) fn best_mode(&self, bank: &Bank, model: &Model, blocks: &Blocks) -> Result<Option<Mode>> {
        let serial = bank.modes.iter().map(|mode| mode.serial).max().unwrap_or(0) + 1;
        let has_room =
            |output: &usize| bank.modes.iter().filter(|mode| mode.output == *output).count() < SETTINGS.modes;
        let real = PAST.map(|decay| (false, decay, 0.0)).into_iter().chain(FUTURE.map(|decay| (true, decay, 0.0)));
        let (poles, unit) =
            (real.chain(RINGING.map(|frequency| (false, 0.2 * frequency, frequency))), blocks.spacing as f64);
        let grid = (0..bank.outputs.len()).filter(has_room).flat_map(|output| {
            poles.clone().map(move |(anticausal, decay, frequency)| Mode {
                serial,
                output,
                anticausal,
                decay: decay / unit,
                frequency: frequency / unit,
            })
        });
        let modes: Vec<Mode> = grid.map(|mode| self.visible(mode)).collect();
        let all = Bank { orders: 1, half_window: 1, modes: modes.clone(), ..bank.clone() };
        let (columns, layer) =
            (blocks.average(&self.table(&all, blocks)?.x), self.last_layer(bank, Some(model), blocks)?);
        let (sums, mut first) = (layer.offer(columns.as_ref()), bank.outputs.len());
        let profit = |mode: Mode| {
            let (mut span, mut profit) = (Span::new(&sums, columns.ncols()), 0.0);
            for column in first..first + mode.parts() {
                profit += layer.gain(&span, column) - SETTINGS.mode_price;
                span.take(column);
            }
            first += mode.parts();
            (profit, mode)
        };
        Ok(modes
            .into_iter()
            .map(profit)
            .filter(|best| best.0 > 0.0)
            .max_by(|a, b| a.0.total_cmp(&b.0))
            .map(|best| best.1))
    }

    /// The bank with the poles at which the best last layer leaves least.
    pub(super) fn refine_poles(&self, bank: Bank, model: &Model, blocks: &Blocks) -> Bank {
        let logarithms = bank.modes.iter().flat_map(|mode| [mode.decay, mode.frequency].into_iter().take(mode.parts()));
        let start: Vec<f64> = logarithms.map(libm::log).collect();
        let Some(layer) = self.last_layer(&bank, Some(model), blocks).ok().filter(|_| !start.is_empty()) else {
            return bank;
        };
        let mut poles = Poles { search: self, bank, model, blocks, variances: layer.variances() };
        let method = Marquardt { iterations: 6, tolerance: 1e-2, damping: 1e-3, scaled: false };
        let found = method.minimize(&mut poles, start.clone()).map_or(start, |minimum| minimum.parameters);
        poles.bank(&found)
    }
}

/// The errors that the best last layer leaves, as a function of the poles' logarithms.
struct Poles<'a> {
    search: &'a BankSearch<'a>,
    bank: Bank,
    model: &'a Model,
    blocks: &'a Blocks,
    variances: Vec<f64>,
}

impl Poles<'_> {
    fn bank(&self, logarithms: &[f64]) -> Bank {
        let mut rates = logarithms.iter().map(|&logarithm| libm::exp(logarithm.max(-100.0)));
        let mut next = |old: f64| if old == 0.0 { old } else { rates.next().unwrap_or(old) };
        let moved = |mode: &Mode| {
            self.search.visible(Mode { decay: next(mode.decay), frequency: next(mode.frequency), ..*mode })
        };
        Bank { modes: self.bank.modes.iter().map(moved).collect(), ..self.bank.clone() }
    }

    fn errors(&self, logarithms: &[f64]) -> Result<Vec<f64>> {
        let residuals = self.search.last_layer(&self.bank(logarithms), Some(self.model), self.blocks)?.residuals;
        let scaled = residuals
            .col_iter()
            .zip(&self.variances)
            .map(|(errors, variance)| errors * faer::Scale(1.0 / variance.sqrt()));
        Ok(scaled.flat_map(|errors| errors.iter().copied().collect::<Vec<_>>()).collect())
    }
}

impl Problem for Poles<'_> {
    fn cost(&mut self, logarithms: &[f64]) -> Result<f64> {
        Ok(self.errors(logarithms).map_or(f64::INFINITY, |errors| dot(&errors, &errors)))
    }

    fn linearize(&mut self, logarithms: &[f64]) -> Result<Linearization> {
        let (errors, mut columns) = (self.errors(logarithms)?, Vec::new());
        for index in 0..logarithms.len() {
            let mut moved = logarithms.to_vec();
            moved[index] += STEP;
            columns.push(
                self.errors(&moved)?.iter().zip(&errors).map(|(after, before)| (after - before) / STEP).collect(),
            );
        }
        columns.push(errors);
        Ok(Linearization::from_gram(gram(matrix::from_columns(&columns).as_ref()).as_ref()))
    }
}
