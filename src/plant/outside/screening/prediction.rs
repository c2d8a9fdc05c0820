//! A recording's outputs against what a linear model of the earlier recordings predicts.

use std::ops::Range;

use super::{Channels, FEWEST_ROWS, Run, glitches};
use crate::data::Log;
use crate::math::stats;
use crate::plant::outside::alignment::SLACK;
use crate::plant::outside::evidence::{self, held};
use crate::plant::{Errors, Plant, Response};
use crate::signal::Interval;
use crate::words;

/// How far a recording may stray. Honest friction, backlash, dead bands, saturation and end stops stay well inside.
struct Settings {
    /// A prediction counts while its deviation is below this many times its size. That deviation allows for any
    /// resonance that has not been seen, so it is far above the usual error, except in a band that is all new.
    doubt: f64,
    /// For the same reason, an error may be a fault once it is this share of that deviation.
    share_of_deviation: f64,
    /// And once it is this many times what the model leaves of the earlier recordings.
    beyond_misfit: f64,
    /// A correction names the fault if it leaves this many times less of the error.
    clearly_better: f64,
    /// One that leaves this many times less may do so too, if the fault is larger.
    somewhat_better: f64,
    /// An output that rings is like itself a period later, so there a delay has to leave this many times less.
    far_better: f64,
    /// The share of an output's RMS motion below which an offset or a delay does no harm that is worth a refusal.
    material: f64,
    /// Deviations of the sensor noise that it does not reach by chance.
    beyond_noise: f64,
    /// The factor that tells other units from another gain. Saturation and dead bands reach about 4.
    gross_gain: f64,
    /// Outputs with at least this correlation have the shape of their prediction.
    alike: f64,
    /// Outputs with less have nothing to do with it. An axis that breaks out of its friction still has 0.7.
    unrelated: f64,
    /// An output with this correlation to a delayed input follows it.
    follows: f64,
    /// Inputs that are this many times larger than any before can free a machine that was stuck.
    growth: f64,
    /// It then follows its set point, with a gain of at most this.
    freed_gain: f64,
    /// A machine sticks for less than this share of its range, and less than this many RMS errors of a linear model.
    stuck: (f64, f64),
    /// An output is noise alone if its second differences account for this share of its variance.
    all_noise: f64,
}

const SCREENING: Settings = Settings {
    doubt: 3.0,
    share_of_deviation: 0.125,
    beyond_misfit: 3.0,
    clearly_better: 2.0,
    somewhat_better: 1.5,
    far_better: 4.0,
    material: 0.05,
    beyond_noise: 6.0,
    gross_gain: 5.0,
    alike: 0.8,
    unrelated: 0.5,
    follows: 0.95,
    growth: 1.5,
    freed_gain: 3.0,
    stuck: (0.15, 10.0),
    all_noise: 0.8,
};

/// One output beside its prediction.
struct Comparison<'a> {
    run: &'a Run<'a>,
    name: &'a str,
    measured: &'a [f64],
    /// At each sample of the reference, and at the recording's rows.
    course: &'a [f64],
    predicted: Vec<f64>,
    /// The prediction's own standard deviation.
    deviation: f64,
    /// What the model leaves of the earlier recordings.
    errors: Errors,
    earlier: &'a Log,
}

/// In words, what speaks against the outputs. `rivals` are other references that they may answer.
pub(super) fn doubt(plant: &Plant, run: &Run, earlier: &[Log], rivals: &[(usize, Channels)]) -> Option<String> {
    let frozen = || (0..run.outputs().len()).find_map(|output| frozen(plant, run, earlier, output));
    let Some((log, response)) = fit(earlier, run) else { return dead_from_the_start(plant, run).or_else(frozen) };
    let (courses, predictions, errors) =
        (response.simulate(&run.inputs), response.predict(&run.inputs), response.errors());
    let compare = |output: usize| Comparison {
        run,
        name: &plant.outputs()[output],
        measured: &run.outputs()[output],
        course: &courses[output],
        predicted: run.recording.along(&courses[output..=output], 0).remove(0),
        deviation: stats::rms(&predictions[output].deviation),
        errors: errors[output],
        earlier: &log,
    };
    let comparisons: Vec<Comparison> = (0..courses.len()).map(compare).collect();
    let telling = || comparisons.iter().filter(|comparison| comparison.is_telling());
    let rival = || {
        let (output, comparison) = comparisons.iter().enumerate().find(|(_, comparison)| comparison.is_far_off())?;
        let explains = |(_, reference): &&(usize, Channels)| {
            comparison.is_explained_by(&run.recording.along(&response.simulate(reference), 0)[output])
        };
        let (number, _) = rivals.iter().find(explains)?;
        Some(format!("it answers another reference: its outputs follow that of experiment {number}"))
    };
    let disagreement = || {
        let found = telling()
            .find_map(Comparison::gain)
            .or_else(|| comparisons.iter().find_map(Comparison::offset))
            .or_else(|| telling().find_map(Comparison::delay))
            .or_else(|| telling().find_map(Comparison::unrelated))?;
        Some(if earlier.len() == 1 {
            format!("{found}. Either this recording is wrong, or the one before it")
        } else {
            found
        })
    };
    telling().find_map(Comparison::dead).or_else(frozen).or_else(rival).or_else(disagreement)
}

fn fit(logs: &[Log], run: &Run) -> Option<(Log, Response)> {
    let log = Log::join(logs).ok().filter(|log| log.rows() >= FEWEST_ROWS)?;
    let response = Response::fit(&log, run.inputs[0].len()).ok()?;
    Some((log, response))
}

/// Whether nothing in a column stands out from its noise. A second difference has six times the noise's variance.
fn is_still(values: &[f64]) -> bool {
    let bends: Vec<f64> = values.windows(3).map(|y| y[0] - 2.0 * y[1] + y[2]).collect();
    let is_constant = values.iter().all(|value| *value == values[0]);
    is_constant || stats::rms(&bends) >= (6.0 * SCREENING.all_noise).sqrt() * stats::deviation(values)
}

fn dead(name: &str) -> String {
    format!("`{name}` stands still while the inputs move: its sensor seems dead, or the machine did not run")
}

/// With nothing to go by, every output should show something once all the inputs have moved smoothly.
fn dead_from_the_start(plant: &Plant, run: &Run) -> Option<String> {
    let moves_smoothly = |input: &Vec<f64>| {
        let steps: Vec<f64> = input.windows(2).map(|pair| pair[1] - pair[0]).collect();
        stats::rms(&steps) < 0.5 * stats::deviation(input) && !is_still(input)
    };
    let output = run.outputs().iter().position(|output| is_still(output))?;
    run.recording.inputs.iter().all(moves_smoothly).then(|| dead(&plant.outputs()[output]))
}

/// An output that holds its value while a model of all the other rows has it move far, but neither into an end stop
/// nor through a dead band at home.
fn frozen(plant: &Plant, run: &Run, earlier: &[Log], output: usize) -> Option<String> {
    let (name, values) = (&plant.outputs()[output], &run.outputs()[output]);
    let band = 2.0 * SCREENING.beyond_noise * glitches::noise(values);
    let rows = busiest_plateau(values, band, &run.recording.inputs)?;
    if (values[rows.start] - values[0]).abs() <= band + SCREENING.material * stats::deviation(values) {
        return None;
    }
    let others = [0..rows.start.min(run.unbroken()), rows.end.min(run.unbroken())..run.unbroken()];
    let others = others.into_iter().filter(|rows| rows.len() >= FEWEST_ROWS).filter_map(|rows| run.log(plant, rows));
    let (log, response) = fit(&earlier.iter().cloned().chain(others).collect::<Vec<_>>(), run)?;

    let predicted = &run.recording.along(&response.simulate(&run.inputs), 0)[output][rows.clone()];
    let (level, seen, reach) =
        (values[rows.start], Interval::around(log.column(name).ok()?), Interval::around(predicted));
    let up = (reach.high - predicted[0]).min(seen.high - level);
    let down = (predicted[0] - reach.low).min(level - seen.low);
    let (share, errors) = SCREENING.stuck;
    (up.max(down) > band + (share * seen.width()).max(errors * response.errors()[output].rms))
        .then(|| glitches::frozen(name, level, rows, run))
}

/// Of the stretches in which `values` stay within `band`, the one in which an input moves most, if that is far.
fn busiest_plateau(values: &[f64], band: f64, inputs: &[Vec<f64>]) -> Option<Range<usize>> {
    let (mut plateaus, mut start, mut extent) = (Vec::new(), 0, Interval::EMPTY);
    for (row, &value) in values.iter().enumerate() {
        if extent.including(value).width() > band {
            plateaus.push(std::mem::replace(&mut start, row)..row);
            extent = Interval::EMPTY;
        }
        extent = extent.including(value);
    }
    plateaus.push(start..values.len());
    let ranges: Vec<f64> = inputs.iter().map(|input| Interval::around(input).width()).collect();
    let motion = |rows: &Range<usize>| {
        let shares =
            inputs.iter().zip(&ranges).map(|(input, range)| Interval::around(&input[rows.clone()]).width() / range);
        shares.fold(0.0, f64::max)
    };
    let long = plateaus.into_iter().filter(|rows| rows.len() >= FEWEST_ROWS / 4).map(|rows| (motion(&rows), rows));
    long.filter(|(motion, _)| *motion > SCREENING.stuck.0).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, rows)| rows)
}

/// The standard deviation of a difference.
fn spread(a: impl IntoIterator<Item = f64>, b: impl IntoIterator<Item = f64>) -> f64 {
    stats::deviation(&a.into_iter().zip(b).map(|(a, b)| a - b).collect::<Vec<_>>())
}

impl Comparison<'_> {
    /// The RMS of the predicted motion.
    fn size(&self) -> f64 {
        stats::deviation(&self.predicted)
    }

    fn error_of(&self, predicted: &[f64]) -> f64 {
        spread(self.measured.iter().copied(), predicted.iter().copied())
    }

    fn error(&self) -> f64 {
        self.error_of(&self.predicted)
    }

    /// Whether the predicted motion stands out from the model's errors, in a band of which the model knows something.
    fn is_telling(&self) -> bool {
        self.size() > self.errors.rms && self.deviation < SCREENING.doubt * self.size()
    }

    /// Whether the error is more than the model's own.
    fn is_far_off(&self) -> bool {
        let own = (SCREENING.beyond_misfit * self.errors.rms).max(SCREENING.share_of_deviation * self.deviation);
        self.error() > own.max(SCREENING.material * self.size())
    }

    fn is_explained_by(&self, predicted: &[f64]) -> bool {
        SCREENING.clearly_better * self.error_of(predicted) < self.error().min(stats::deviation(self.measured))
    }

    /// Whether a larger input has made the output move far more, as it does once friction or a dead band is overcome.
    fn is_freed(&self) -> bool {
        let (motion, names) = (stats::deviation(self.measured), &self.earlier.roles().inputs);
        let frees = |(input, name): (&Vec<f64>, &String)| {
            let before = self.earlier.column(name).map_or(0.0, |before| Interval::around(before).width());
            Interval::around(input).width() > SCREENING.growth * before
                && motion < SCREENING.freed_gain * stats::deviation(input)
        };
        motion > SCREENING.clearly_better * self.size() && self.run.inputs.iter().zip(names).any(frees)
    }

    fn dead(&self) -> Option<String> {
        (self.is_far_off() && is_still(self.measured) && !is_still(&self.predicted)).then(|| dead(self.name))
    }

    fn gain(&self) -> Option<String> {
        let (name, correlation) = (self.name, stats::correlation(self.measured, &self.predicted));
        let gain = correlation * stats::deviation(self.measured) / self.size();
        let is_gross = gain < SCREENING.gross_gain.recip() || (gain > SCREENING.gross_gain && !self.is_freed());
        let is_clear = correlation.abs() > SCREENING.alike && self.error() > SCREENING.clearly_better * self.errors.rms;
        let cause = if gain < 0.0 { "its sign seems flipped" } else { "it seems to be in other units" };
        let gain = words::number(gain);
        (is_gross && is_clear)
            .then(|| format!("`{name}` moves {gain} times as far as the earlier recordings predict: {cause}"))
    }

    /// A machine rests at home where it did before, or where the last experiment left it. If it only has not settled,
    /// or if it is not linear, then the first sample and the mean error do not tell the same story.
    fn offset(&self) -> Option<String> {
        let (before, roles) = (self.earlier.column(self.name).ok()?, self.earlier.roles());
        let is_same_home = |row: &usize| {
            self.run.inputs.iter().zip(&roles.inputs).all(|(input, name)| {
                let near = SCREENING.material * stats::deviation(input);
                self.earlier.column(name).is_ok_and(|before| (before[*row] - input[0]).abs() <= near)
            })
        };
        let starts: Vec<usize> = self.earlier.episodes().map(|rows| rows.start).filter(is_same_home).collect();
        let rests: Vec<f64> = starts.iter().map(|&row| before[row]).chain(before.last().copied()).collect();
        let gap = self.measured[0] - Interval::around(&rests).clamp(self.measured[0]);
        let (mean, motion) = (stats::mean(self.measured) - stats::mean(&self.predicted), stats::deviation(before));
        let least = SCREENING.beyond_noise * self.errors.noise + SCREENING.material * self.size().max(motion);
        let is_known =
            self.run.begins_at_rest() && !starts.is_empty() && motion > SCREENING.clearly_better * self.errors.rms;
        (is_known && gap.abs() > least && SCREENING.clearly_better * mean / gap > 1.0 && mean.abs() > self.errors.rms)
            .then(|| {
                let (name, gap) = (self.name, words::number(gap));
                format!("`{name}` begins {gap} away from where it has rested before, and stays off: its sensor seems to have an offset")
            })
    }

    /// A channel of the reference's length at every `stride`th row, delayed by some samples.
    fn delayed(&self, channel: &[f64], delay: i64, stride: usize) -> Vec<f64> {
        self.run.recording.steps.iter().step_by(stride).map(|step| held(channel, step - delay)).collect()
    }

    /// The delay of least cost, and that cost, which is given the stride at which to look.
    fn best_delay(&self, cost: impl Fn(i64, usize) -> f64) -> (i64, f64) {
        let (length, stride) = (self.course.len() as i64, self.measured.len().div_ceil(evidence::PROBES));
        evidence::least(-length / 3..=length / 3, length, 1e-3, |delay| cost(delay, stride))
    }

    /// The samples by which the prediction trails the input that it is most like, and their correlation.
    fn lag(&self) -> (i64, f64) {
        let behind = |input: &Vec<f64>| {
            self.best_delay(|lag, stride| {
                let (expected, input) = (self.delayed(self.course, 0, stride), self.delayed(input, lag, stride));
                1.0 - stats::correlation(&expected, &input).abs().max(0.0)
            })
        };
        let (lag, cost) = self.run.inputs.iter().map(behind).min_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or((0, 1.0));
        (lag, 1.0 - cost)
    }

    /// Friction changes a machine's lag, but by less than half. A larger motion overcomes more of it, so the prediction
    /// may grow to the size of what was measured. It may not shrink: a machine that saturates is both smaller and later.
    fn delay(&self) -> Option<String> {
        if !self.is_far_off() {
            return None;
        }
        let size = self.size().max(stats::deviation(self.measured));
        let gain = size / self.size();
        let error = |delay: i64, stride: usize| {
            let predicted = self.delayed(self.course, delay, stride).into_iter().map(|value| gain * value);
            spread(self.measured.iter().step_by(stride).copied(), predicted) / size
        };
        let (delay, _) = self.best_delay(error);
        let better = error(0, 1) / error(delay, 1);
        let weight = (better.min(SCREENING.clearly_better) - 1.0) / (SCREENING.clearly_better - 1.0);
        let (lag, likeness) = self.lag();
        let least = if likeness > SCREENING.follows { SCREENING.somewhat_better } else { SCREENING.far_better };
        (better > least && weight * delay.abs() as f64 > (SLACK + lag.abs() / 2) as f64).then(|| {
            let (name, seconds) = (self.name, words::number(delay.abs() as f64 * self.run.recording.dt));
            let (when, what) = if delay < 0 { ("early", "recording") } else { ("late", "machine") };
            format!("`{name}` comes about {seconds} s too {when}: the {what} seems to have started late")
        })
    }

    /// Only an output that follows an input is judged so. One that rings may, at another size, ring out of step.
    fn unrelated(&self) -> Option<String> {
        let is_unlike = stats::correlation(self.measured, &self.predicted) < SCREENING.unrelated;
        (is_unlike && self.is_far_off() && !self.is_freed() && self.lag().1 > SCREENING.follows).then(|| {
            let name = self.name;
            format!(
                "it seems to answer another reference, or none: `{name}` is unlike what the earlier recordings predict"
            )
        })
    }
}
