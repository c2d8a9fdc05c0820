//! The window, the delays and the number of derivatives.

use rayon::prelude::*;

use super::{BankSearch, SETTINGS};
use crate::Result;
use crate::learn::growing::Blocks;
use crate::learn::{Bank, Model};
use crate::math::{dot, stats};

fn wider(half_window: usize) -> usize {
    (SETTINGS.widen * half_window as f64).ceil() as usize
}

fn delayed(bank: &Bank, output: usize, delay: usize) -> Bank {
    let mut bank = bank.clone();
    bank.delays[output] = delay;
    bank
}

/// The bank of the least cost, with that cost.
fn best(banks: Vec<Bank>, cost: impl Fn(&Bank) -> f64 + Sync) -> Option<(f64, Bank)> {
    let judged: Vec<(f64, Bank)> = banks.into_par_iter().map(|bank| (cost(&bank), bank)).collect();
    judged.into_iter().min_by(|a, b| a.0.total_cmp(&b.0))
}

impl BankSearch<'_> {
    fn widest(&self) -> usize {
        ((SETTINGS.widest * self.time_scale) as usize).min(self.log.longest() / 10)
    }

    /// The narrowest window from this one on in which sensor noise is a small part of the highest derivative.
    pub(super) fn quiet(&self, mut bank: Bank, blocks: &Blocks) -> Result<Bank> {
        bank.half_window = bank.half_window.max(bank.narrowest());
        while wider(bank.half_window) <= self.widest() {
            let (stencil, x) = (bank.stencil(bank.orders - 1), blocks.rows(&bank.layout()?, self.log)?.x);
            let highest = |output: usize| stats::rms(x.col_as_slice((output + 1) * bank.orders - 1));
            let is_quiet = |(output, noise): (usize, &f64)| {
                noise * dot(&stencil, &stencil).sqrt() <= SETTINGS.noise_share * highest(output)
            };
            if self.noise.iter().enumerate().all(is_quiet) {
                break;
            }
            bank.half_window = wider(bank.half_window);
        }
        Ok(bank)
    }

    /// The fewest derivatives, with the delays at which a linear fit is best.
    pub(super) fn first_bank(&self) -> Result<Bank> {
        let (spacing, longest) = (self.plain.averaging, (12 * self.plain.averaging).min(self.log.longest() / 10));
        let blocks = self.blocks(longest + 2 * spacing)?;
        let mut bank = self.quiet(self.plain.clone(), &blocks)?;
        for output in 0..bank.delays.len() {
            let delays = std::iter::successors(Some(0), |delay| Some(delay + (delay / 5).max(spacing / 8).max(1)));
            let banks =
                delays.take_while(|&delay| delay <= longest).map(|delay| delayed(&bank, output, delay)).collect();
            // Slow references hardly tell a lag from a delay, and the nonlinearity lies at the shorter.
            let cost = |bank: &Bank| self.criterion(bank, None, &blocks) + bank.delays[output] as f64 / spacing as f64;
            bank = best(banks, cost).map_or(bank, |best| best.1);
        }
        Ok(bank)
    }

    /// Moves to the best bank that differs in one respect, if that is better.
    pub(super) fn improve(&self, bank: &mut Bank, model: &Model, blocks: &Blocks) -> Result<bool> {
        let windows = [(bank.half_window as f64 / SETTINGS.widen) as usize, wider(bank.half_window)].into_iter();
        let windows = windows.filter(|half_window| (bank.narrowest()..=self.widest()).contains(half_window));
        let mut banks: Vec<Bank> = windows.map(|half_window| Bank { half_window, ..bank.clone() }).collect();
        banks.extend((bank.orders > Bank::FEWEST_ORDERS).then(|| Bank { orders: bank.orders - 1, ..bank.clone() }));
        for orders in bank.orders + 1..=Bank::MOST_ORDERS.min(bank.orders + 2) {
            banks.push(self.quiet(Bank { orders, ..bank.clone() }, blocks)?);
        }
        for (output, &delay) in bank.delays.iter().enumerate() {
            let step = (blocks.spacing / 4).max(1);
            let others = [delay.saturating_sub(step), delay + step].into_iter().filter(|&other| other != delay);
            banks.extend(others.map(|other| delayed(bank, output, other)));
        }
        let without = |index: usize| [&bank.modes[..index], &bank.modes[index + 1..]].concat();
        let with = self.best_mode(bank, model, blocks)?.map(|mode| [&bank.modes[..], &[mode]].concat());
        banks.extend((0..bank.modes.len()).map(without).chain(with).map(|modes| Bank { modes, ..bank.clone() }));

        let cost = |bank: &Bank| self.criterion(bank, Some(model), blocks);
        let better = best(banks, cost).filter(|best| best.0 < cost(bank) - SETTINGS.significant / blocks.count());
        Ok(better.map(|better| *bank = better.1).is_some())
    }
}
