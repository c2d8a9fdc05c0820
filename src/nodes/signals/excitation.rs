//! Signals that excite a plant for identification.

use std::f64::consts::TAU;

use super::arguments::PerChannel;
use crate::nodes::prelude::*;
use crate::signal::{Chirp, Interval, Multisine, Prbs, Signal, Sweep, Tone};

/// How a multisine's phases are chosen.
#[derive(Clone, Copy)]
enum Phases {
    Schroeder,
    Random,
    Zero,
}

choice!(Phases { "schroeder" => Phases::Schroeder, "random" => Phases::Random, "zero" => Phases::Zero });
choice!(Sweep { "linear" => Sweep::Linear, "log" => Sweep::Logarithmic });

/// Independent normal draws, one for each step of the plant.
#[apply(node!)]
#[runs(Folded, random)]
#[example("report draws = sample(white_noise(sd: 1, duration: 4), dt: 1).u")]
fn white_noise(
    call: &mut Call,
    /// The standard deviation; a list gives several channels.
    #[default(1)]
    sd: PerChannel,
    /// The seconds that it lasts.
    duration: f64,
    /// The mean.
    #[default(0)]
    mean: f64,
    /// The seconds for which each draw is held, in place of one step.
    hold: Option<f64>,
) -> Result<Signal> {
    Signal::white_noise(sd.0, mean, duration, hold, call.stream())
}

/// A sum of sines, scaled to a given peak.
///
/// Tones from a `band` have a whole number of cycles in the duration, so a spectrum has no leakage. Several channels
/// take the tones in turn, and so are uncorrelated.
#[apply(node!)]
#[runs(Scheduled, random)]
#[example("report range = extent(multisine(band: [0.1, 2], duration: 20, amplitude: 0.5))")]
fn multisine(
    call: &mut Call,
    /// The lowest and the highest frequency in hertz.
    band: Option<Vec<f64>>,
    /// The seconds that it lasts.
    duration: f64,
    /// The largest distance from `offset`; a list gives several channels.
    #[default(1)]
    amplitude: PerChannel,
    /// The most tones that each channel takes from the band, evenly spaced.
    #[default(30)]
    tones: NonZeroUsize,
    /// In place of `band`: the tones' frequencies in hertz.
    frequencies: Option<Vec<f64>>,
    /// The relative size of each of those; by default they are equal.
    weights: Option<Vec<f64>>,
    /// "schroeder" for the most power under the peak, "random", or "zero".
    #[default("schroeder")]
    phases: Phases,
    /// The value that it swings about.
    #[default(0)]
    offset: f64,
    /// The seconds over which it rises from rest at `offset`, and falls back to rest.
    #[default(0)]
    fade: f64,
) -> Result<Signal> {
    let channels = amplitude.0.len();
    let frequencies = match (band.as_deref(), frequencies) {
        (Some(&[low, high]), None) => {
            Multisine::harmonics(Interval::new(low, high), duration, tones.get().saturating_mul(channels))?
        }
        (None, Some(frequencies)) => frequencies,
        _ => {
            return Err(Error::invalid("a multisine needs either `band: [low, high]` or `frequencies:`")
                .hint("both are in hertz"));
        }
    };
    let (weights, found) =
        (weights.unwrap_or_else(|| vec![1.0; frequencies.len()]), words::count(frequencies.len(), "tone"));
    if weights.len() != frequencies.len() {
        return Err(Error::invalid(format!("{} for {found}", words::count(weights.len(), "weight")))
            .hint("give one for each")
            .argument("weights"));
    }
    if frequencies.len() < channels {
        return Err(Error::invalid(format!("{found} for {}", words::count(channels, "channel")))
            .hint("each channel needs a tone of its own: widen the band, or lengthen the duration"));
    }
    let (mut random, mut tones) = (call.stream().random(), vec![Vec::new(); channels]);
    for (index, (&frequency, amplitude)) in frequencies.iter().zip(weights).enumerate() {
        let phase = match phases {
            Phases::Schroeder => {
                Multisine::schroeder_phase(index / channels, (frequencies.len() - index % channels).div_ceil(channels))
            }
            Phases::Random => random.uniform(0.0, TAU),
            Phases::Zero => 0.0,
        };
        tones[index % channels].push(Tone { frequency, amplitude, phase });
    }
    Multisine { tones, offsets: vec![offset; channels], duration, fade }.with_peaks(&amplitude.0)?.signal()
}

/// A sine whose frequency sweeps from one value to another.
#[apply(node!)]
#[runs(Folded)]
#[example("report midway = chirp(from: 0.1, to: 2, duration: 20) |> at(10)")]
fn chirp(
    _: &mut Call,
    /// The first frequency in hertz.
    from: f64,
    /// The last.
    to: f64,
    /// The seconds that it lasts.
    duration: f64,
    /// The largest distance from `offset`.
    #[default(1)]
    amplitude: f64,
    /// "linear" for equal hertz in each second, "log" for equal octaves.
    #[default("linear")]
    sweep: Sweep,
    /// The value that it swings about.
    #[default(0)]
    offset: f64,
    /// The seconds over which it rises from rest at `offset`, and falls back to rest.
    #[default(0)]
    fade: f64,
) -> Result<Signal> {
    Chirp { from, to, sweep, amplitude, offset, duration, fade }.signal()
}

/// A pseudo-random binary sequence of maximal length.
///
/// It jumps between two levels, with a spectrum that is flat up to about 0.44 / `hold` hertz. The seed picks where in
/// the sequence it begins.
#[apply(node!)]
#[runs(Scheduled, random)]
#[example("report bits = sample(prbs(hold: 1, duration: 7), dt: 1).u")]
fn prbs(
    call: &mut Call,
    /// The seconds that each bit lasts.
    hold: f64,
    /// The seconds that the signal lasts.
    duration: f64,
    /// How far the two levels are from `offset`; a list gives several uncorrelated channels.
    #[default(1)]
    amplitude: PerChannel,
    /// The middle of the two levels.
    #[default(0)]
    offset: f64,
    /// The sequence repeats after 2^order − 1 bits; by default it is long enough not to.
    order: Option<usize>,
) -> Result<Signal> {
    Prbs { amplitudes: amplitude.0, offset, hold, duration, order }.signal(call.stream())
}
