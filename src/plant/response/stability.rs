//! Whether a recording shows that a plant is not stable.
//!
//! It does if the model that explains it best has a mode that does not die away, that mode is a real part of the
//! output, and no stable model comes close. Drift and hum are granted to the stable models, as no input drives them.

use std::f64::consts::{LN_2, PI, TAU};

use super::basis::Pole;
use super::modes::{ModeSearch, Modes};
use super::samples::{Samples, independent};
use crate::data::Log;
use crate::math::{Linearization, Marquardt, Problem, dot, gram, matrix, stats};
use crate::{Error, Result, words};

const ORDERS: [usize; 5] = [1, 2, 3, 4, 6];

/// A mode with a time constant of more than ten episodes is an integrator, to any experiment.
const LEAST_DECAY: f64 = 0.1;

/// An oscillation may be slower to die, down to this damping ratio. A load on a rope has ten times as much.
const LEAST_DAMPING: f64 = 3e-4;

/// The radians that a mode must turn in an episode to show as an oscillation.
const LEAST_TURN: f64 = 0.5;

/// The share of the output's mean square that the modes in question must explain, unless they explain all but
/// [`ALL_BUT`] of what the other modes leave.
const MATERIAL: f64 = 0.01;
const ALL_BUT: f64 = 1e-3;

/// Twice the log-likelihood ratio against the best stable model. It is that of seven standard deviations, since a
/// false alarm ends a campaign.
const CONVINCING: f64 = 50.0;

/// That model's error must also be this many times as large, in the mean square, for each pole in question. Its search
/// may miss the best, and each growing pole is one more way to fit a nonlinearity.
const CLEARLY: f64 = 2.0;

/// A mode that grows by e to this power in an episode must swell the output tenfold, from the first third to the last.
const VISIBLE_GROWTH: f64 = 6.0;

/// What a model may leave beyond the noise, in the mean square: of an output that swells, and of one that does not.
const MISFIT: [f64; 2] = [1e-3, 1e-6];

/// Fails, naming the output and its motion, if one episode's log is that of a plant that is not stable.
pub fn check_stable(log: &Log) -> Result<()> {
    let (samples, dt) = (Samples::of(log)?, log.dt().unwrap_or(1.0));
    for (output, name) in log.roles().outputs.iter().enumerate() {
        let Some(pole) = unstable_mode(&samples, output)? else { continue };
        let (rows, seconds) = (samples.longest as f64, |steps: f64| words::number(steps * dt));
        let doubles = (pole.decay * rows < -LEAST_DECAY / 2.0).then(|| seconds(LN_2 / -pole.decay));
        let motion = match (doubles, (pole.turn * rows > PI).then(|| seconds(TAU / pole.turn))) {
            (Some(time), Some(period)) => format!("swings with a period of {period} s, twice as far every {time} s"),
            (Some(time), None) => format!("runs away, twice as far every {time} s"),
            (None, Some(period)) => format!("swings with a period of {period} s, and never settles"),
            (None, None) => "integrates the input, and does not come back to rest".into(),
        };
        return Err(Error::failed(format!("the plant is unstable: `{name}` {motion}"))
            .hint("close a stabilising loop around it, and make that loop's set point the input"));
    }
    Ok(())
}

fn unstable_mode(samples: &Samples, output: usize) -> Result<Option<Pole>> {
    let (mut search, rows) = (ModeSearch::new(samples, output), samples.longest as f64);
    // Fewer blocks than this would fit any model.
    if samples.longest / samples.block < 10 * (2 + samples.inputs.len()) {
        return Ok(None);
    }
    let settles = |pole: &Pole| pole.decay >= least_decay(pole.turn, rows);
    let mut candidates = search.candidates(&ORDERS, |pole| pole)?;
    let steady = search.choose(&candidates).clone();
    if steady.poles.iter().all(settles) {
        return Ok(None);
    }
    // A drift could hide much of an integrator, so it is granted only where the recording shows one.
    search.common.push(samples.blocks(&(0..samples.inputs[0].len()).map(|row| row as f64).collect::<Vec<_>>()));
    let drifting = search.candidates(&ORDERS, |pole| pole)?;
    let count = independent(&steady.residuals);
    if search.score(search.choose(&drifting), count) + libm::log(count) < search.score(&steady, count) {
        candidates = drifting;
    } else {
        search.common.pop();
    }

    let best = search.choose(&candidates);
    let (settling, suspects): (Vec<Pole>, Vec<Pole>) = best.poles.iter().copied().partition(settles);
    let Some(&worst) = suspects.iter().min_by(|a, b| a.decay.total_cmp(&b.decay)) else { return Ok(None) };
    let (without, growth) = (search.with_poles(settling.clone())?, -worst.decay * rows);
    let is_material = without.cost() > (best.cost() + MATERIAL).min(best.cost() / ALL_BUT);
    // Growing modes can also stand in for a nonlinearity. They then leave more than noise, and the output does not grow.
    let noise = samples.noise(output) * samples.noise(output) / samples.block as f64;
    let is_credible = if swells(&samples.outputs[output]) {
        best.cost() < 2.0 * noise + MISFIT[0]
    } else {
        best.cost() < 2.0 * noise + MISFIT[1] && growth < VISIBLE_GROWTH
    };
    if !(is_material && is_credible) {
        return Ok(None);
    }

    let hums = suspects.iter().filter(|pole| pole.turn * rows > TAU);
    let hums = search.chain(&hums.map(|&pole| Pole { decay: 0.0, ..pole }).collect::<Vec<_>>());
    search.common.extend(samples.free(&hums));
    let mut starts = vec![best.poles.clone()];
    // Over a short episode, the start of a slow swing looks like a real pole that grows, and so does a lag.
    if growth > LEAST_DECAY {
        let swings = suspects.iter().map(|&pole| Pole { turn: pole.turn.max(2.0 / rows), ..pole });
        starts.push(settling.into_iter().chain(swings).collect());
    }
    if growth > 1.0 {
        starts.push(best.poles.iter().map(|pole| pole.reflected(0.0)).collect());
        starts.push([&best.poles[..], &[Pole { decay: 10.0 / rows, turn: 0.0 }]].concat());
    }
    starts.extend(candidates.iter().map(|modes| &modes.poles).take_while(|&poles| *poles != best.poles).cloned());
    let stable = candidates.iter().filter(|modes| modes.poles.iter().all(settles));
    let mut rival = stable.map(Modes::cost).fold(f64::INFINITY, f64::min);
    for start in starts {
        rival = rival.min(StableFit { search: &search, start, rows }.best()?.cost());
    }
    let ratio = rival / best.cost();
    let clearly = libm::pow(CLEARLY, suspects.iter().map(|pole| pole.order() as f64).sum());
    let is_convincing = ratio > clearly && independent(&best.residuals) * libm::log(ratio) > CONVINCING;
    Ok(is_convincing.then_some(worst))
}

fn swells(values: &[f64]) -> bool {
    let third = values.len() / 3;
    stats::rms(&values[values.len() - third..]) > 10.0 * stats::rms(&values[..third])
}

/// The slowest decay that counts as stable, per sample.
fn least_decay(turn: f64, rows: f64) -> f64 {
    if turn * rows >= LEAST_TURN { (LEAST_DAMPING * turn).min(LEAST_DECAY / rows) } else { LEAST_DECAY / rows }
}

/// The search for the best stable poles near some others. Each has two parameters, in units of the episode: the
/// square root of its decay beyond the least, and its turn.
struct StableFit<'a> {
    search: &'a ModeSearch<'a>,
    start: Vec<Pole>,
    rows: f64,
}

impl StableFit<'_> {
    fn best(mut self) -> Result<Modes> {
        let parameters = |pole: &Pole| [(pole.decay * self.rows).max(LEAST_DECAY).sqrt(), pole.turn * self.rows];
        let start = self.start.iter().flat_map(parameters).collect();
        let method = Marquardt { iterations: 30, tolerance: 1e-3, ..Marquardt::default() };
        let minimum = method.minimize(&mut self, start)?;
        self.modes(&minimum.parameters)
    }

    fn modes(&self, parameters: &[f64]) -> Result<Modes> {
        let pole = |(start, own): (&Pole, &[f64])| {
            // A swing stays one, since a repeated slow pole could pass for anything over one episode.
            let slowest = (LEAST_TURN / self.rows).min(start.turn);
            let turn = if start.is_pair() { (own[1] / self.rows).max(slowest).min(PI - 1e-6) } else { start.turn };
            Pole { decay: least_decay(turn, self.rows) + own[0] * own[0] / self.rows, turn }
        };
        self.search.with_poles(self.start.iter().zip(parameters.chunks_exact(2)).map(pole).collect())
    }
}

impl Problem for StableFit<'_> {
    fn cost(&mut self, parameters: &[f64]) -> Result<f64> {
        self.modes(parameters).map(|modes| dot(&modes.residuals, &modes.residuals))
    }

    fn linearize(&mut self, parameters: &[f64]) -> Result<Linearization> {
        const STEP: f64 = 1e-3;
        let (here, mut columns) = (self.modes(parameters)?.residuals, Vec::new());
        for index in 0..parameters.len() {
            let mut moved = parameters.to_vec();
            moved[index] += STEP;
            let there = self.modes(&moved)?.residuals;
            columns.push(there.iter().zip(&here).map(|(there, here)| (there - here) / STEP).collect());
        }
        columns.push(here);
        Ok(Linearization::from_gram(gram(matrix::from_columns(&columns).as_ref()).as_ref()))
    }
}
