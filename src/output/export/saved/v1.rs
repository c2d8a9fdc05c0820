//! Format 1, which release 0.1 wrote. These types are frozen: they are only read, and then turned into format 2.

use serde::Deserialize;

use super::v2;
use crate::math::Stream;
use crate::{Error, Result};

/// What format 1 left to the program: the share of its range by which a feature could leave the data unremarked,
const TRUSTED_MARGIN: f64 = 0.1;
/// and how fast a calibrated model's deviation grew beyond that.
const STRAY: f64 = 0.1;

/// The most units, over all passes, that are drawn for a dropout model.
const MOST_DRAWS: usize = 500_000_000;

#[derive(Deserialize)]
pub struct Model {
    layout: Layout,
    scaling: Scaling,
    map: Map,
    dt: Option<f64>,
    rest: Vec<f64>,
    extents: Option<Extents>,
    limits: Vec<ChannelLimits>,
    calibration: Vec<Calibration>,
    notes: Vec<String>,
}

#[derive(Deserialize)]
struct Layout {
    sources: Vec<Source>,
    features: Stage,
    targets: Stage,
    restore: Option<Restore>,
    feedforward: bool,
    narx: Option<Narx>,
}

#[derive(Deserialize)]
struct Source {
    column: String,
    first: i32,
    weights: Vec<f64>,
    pole: f64,
}

#[derive(Deserialize)]
struct Stage {
    names: Vec<String>,
    tape: Tape,
}

#[derive(Deserialize)]
struct Restore {
    writes: Vec<Write>,
    tape: Tape,
}

#[derive(Deserialize)]
struct Write {
    column: String,
    shift: i32,
    angle: bool,
}

#[derive(Deserialize)]
struct Tape {
    ops: Vec<Op>,
    outputs: Vec<u32>,
}

/// The operators' names are those of format 2, in capitalised words.
#[derive(Deserialize)]
enum Op {
    Input(u32),
    Constant(u64),
    Unary(String, u32),
    Binary(String, u32, u32),
    Select(u32, u32, u32),
}

type Sides = [Option<f64>; 2];

#[derive(Deserialize)]
struct Narx {
    inputs: Vec<String>,
    outputs: Vec<String>,
    nu: usize,
    ny: usize,
    delay: usize,
    differences: usize,
    integrating: Vec<String>,
    angles: Vec<String>,
    friction: Vec<f64>,
    memory: Vec<f64>,
    saturation: Vec<Sides>,
}

#[derive(Deserialize)]
struct Scaling {
    features: Vec<Axis>,
    targets: Vec<Axis>,
}

#[derive(Deserialize)]
struct Axis {
    centre: f64,
    half_width: f64,
}

#[derive(Deserialize)]
struct Extents {
    features: Vec<[f64; 2]>,
}

#[derive(Deserialize)]
struct ChannelLimits {
    bounds: [Sides; 4],
    home: f64,
}

/// Its `floor` was always 0.
#[derive(Deserialize)]
struct Calibration {
    gain: f64,
}

#[derive(Deserialize)]
enum Map {
    Polynomial(Polynomial, Option<Spread>),
    Network(Network, Option<Posterior>),
    Gp(Vec<Process>),
}

#[derive(Deserialize)]
struct Polynomial {
    sums: Vec<Sum>,
}

#[derive(Deserialize)]
struct Sum {
    terms: Vec<Vec<usize>>,
    coefficients: Vec<f64>,
}

/// Rows, columns, and the entries column after column.
type Matrix = (usize, usize, Vec<f64>);

#[derive(Deserialize)]
enum Spread {
    Fisher(Vec<Fisher>),
    Members(Vec<Matrix>),
}

#[derive(Deserialize)]
struct Fisher {
    root: Vec<f64>,
    noise: f64,
}

#[derive(Deserialize)]
struct Network {
    architecture: Architecture,
    members: usize,
    control: usize,
    single: bool,
    parameters: Vec<f64>,
}

#[derive(Deserialize)]
struct Architecture {
    hidden: Vec<usize>,
    activation: String,
    bypass: bool,
}

#[derive(Deserialize)]
enum Posterior {
    Fisher(Fisher),
    Bagging,
    Dropout { rate: f64, passes: usize, floor: f64, stream: [u8; 32] },
}

#[derive(Deserialize)]
struct Process {
    kernel: Kernel,
    inducing: Matrix,
    weights: Vec<f64>,
    slopes: Vec<f64>,
    offset: f64,
    prior: Vec<f64>,
    precision: Vec<f64>,
}

#[derive(Deserialize)]
struct Kernel {
    lengths: Vec<f64>,
    signal: f64,
    trend: f64,
    noise: f64,
}

impl Model {
    /// The same model in format 2.
    pub fn migrate(self) -> Result<v2::Model> {
        let Self { layout, scaling, map, dt, rest, extents, limits, calibration, notes } = self;
        let widen = |[low, high]: [f64; 2]| {
            let margin = TRUSTED_MARGIN * (high - low) + 1e-9 * low.abs().max(high.abs());
            [low - margin, high + margin]
        };
        let limits = limits.into_iter().map(|ChannelLimits { bounds: [value, velocity, acceleration, jerk], home }| {
            // Release 0.1 kept neither of these, and so accepted some under which nothing could brake.
            let brakes = |sides: Sides| !sides.contains(&Some(0.0));
            let acceleration = if brakes(acceleration) { acceleration } else { [None; 2] };
            let jerk = if brakes(jerk) && brakes(velocity) { jerk } else { [None; 2] };
            v2::Limits { value, velocity, acceleration, jerk, home }
        });
        let [feature_axes, target_axes] = [scaling.features, scaling.targets]
            .map(|axes| axes.iter().map(|axis| [axis.centre, axis.half_width]).collect::<Vec<_>>());
        let gains: Vec<f64> = calibration.iter().map(|calibration| calibration.gain).collect();
        Ok(v2::Model {
            dt,
            structure: layout.migrate(rest)?,
            function: map.migrate(target_axes.len())?,
            feature_axes,
            target_axes,
            trusted: extents.map_or(Vec::new(), |extents| extents.features.into_iter().map(widen).collect()),
            noise: Vec::new(),
            calibration: (!gains.is_empty()).then_some(v2::Calibration { gains, stray: STRAY }),
            limits: limits.collect(),
            output_bounds: Vec::new(),
            notes,
        })
    }
}

impl Layout {
    /// A source with a pole becomes its window w and a state s, and stands for w + pole·s.
    fn migrate(self, rest: Vec<f64>) -> Result<v2::Structure> {
        let poles: Vec<(usize, f64)> =
            self.sources.iter().map(|source| source.pole).enumerate().filter(|pole| pole.1 != 0.0).collect();
        if poles.iter().any(|(_, pole)| pole.abs() >= 1.0) {
            return Err(Error::failed("a filter is unstable"));
        }
        let (sources, states) = (self.sources.len(), poles.len());
        let read = |tape: &mut v2::Tape, slot: usize| {
            let own = tape.push(v2::Op::Slot(if slot < sources { slot } else { slot + states }));
            let Ok(state) = poles.binary_search_by_key(&slot, |pole| pole.0) else { return own };
            let (earlier, pole) = (tape.push(v2::Op::Slot(sources + state)), tape.push(v2::Op::number(poles[state].1)));
            let faded = tape.push(v2::Op::Apply("mul".into(), vec![pole, earlier]));
            tape.push(v2::Op::Apply("add".into(), vec![own, faded]))
        };
        let (mut at_rest, mut next) = (v2::Tape::default(), v2::Tape::default());
        for &(slot, pole) in &poles {
            let operands = [v2::Op::Slot(slot), v2::Op::number(1.0 - pole)].map(|op| at_rest.push(op));
            let (steady, moved) = (at_rest.push(v2::Op::Apply("div".into(), operands.into())), read(&mut next, slot));
            at_rest.outputs.push(steady);
            next.outputs.push(moved);
        }
        let restore = |Restore { writes, tape }| -> Result<_> {
            let writes = writes.into_iter().map(|Write { column, shift, angle }| v2::Write { column, shift, angle });
            Ok(v2::Restore { writes: writes.collect(), tape: tape.migrate(read)? })
        };
        let narx = |Narx {
                        inputs,
                        outputs,
                        nu,
                        ny,
                        delay,
                        differences,
                        integrating,
                        angles,
                        friction,
                        memory,
                        saturation,
                    }| {
            v2::Narx { inputs, outputs, nu, ny, delay, differences, integrating, angles, friction, memory, saturation }
        };
        Ok(v2::Structure {
            states: v2::States { rest: at_rest, next },
            features: v2::Stage { names: self.features.names, tape: self.features.tape.migrate(read)? },
            targets: v2::Stage { names: self.targets.names, tape: self.targets.tape.migrate(read)? },
            restore: self.restore.map(restore).transpose()?,
            sources: self
                .sources
                .into_iter()
                .map(|Source { column, first, weights, .. }| v2::Source { column, first, weights })
                .collect(),
            rest,
            feedforward: self.feedforward,
            // Programs that step the model already supply the preview that it had.
            lookahead: 0,
            narx: self.narx.map(narx),
            bank: None,
        })
    }
}

impl Tape {
    fn migrate(self, read: impl Fn(&mut v2::Tape, usize) -> usize) -> Result<v2::Tape> {
        let (mut tape, mut places) = (v2::Tape::default(), Vec::new());
        let find = |places: &[usize], registers: &[u32]| -> Result<Vec<usize>> {
            let found: Option<_> = registers.iter().map(|&register| places.get(register as usize).copied()).collect();
            found.ok_or_else(|| Error::failed("a formula reads a result that it does not have yet"))
        };
        for op in self.ops {
            let name = |name: String| {
                name.replace("LessOrEqual", "less_or_equal").replace("NotEqual", "not_equal").to_lowercase()
            };
            places.push(match op {
                Op::Input(slot) => read(&mut tape, slot as usize),
                Op::Constant(bits) => tape.push(v2::Op::number(f64::from_bits(bits))),
                Op::Unary(op, x) => tape.push(v2::Op::Apply(name(op), find(&places, &[x])?)),
                Op::Binary(op, a, b) => tape.push(v2::Op::Apply(name(op), find(&places, &[a, b])?)),
                Op::Select(test, yes, no) => {
                    tape.push(v2::Op::Apply("select".into(), find(&places, &[test, yes, no])?))
                }
            });
        }
        Ok(v2::Tape { outputs: find(&places, &self.outputs)?, ..tape })
    }
}

impl Map {
    fn migrate(self, targets: usize) -> Result<v2::Function> {
        let matrix = |(rows, columns, entries): Matrix| v2::Matrix { rows, columns, entries };
        let fisher = |Fisher { root, noise }, outputs: usize| v2::Fisher { root, noise: vec![noise; outputs] };
        Ok(match self {
            Self::Polynomial(Polynomial { sums }, spread) => v2::Function::Polynomial {
                sums: sums.into_iter().map(|Sum { terms, coefficients }| v2::Sum { terms, coefficients }).collect(),
                spread: spread.map(|spread| match spread {
                    Spread::Fisher(each) => v2::Spread::Fisher(each.into_iter().map(|own| fisher(own, 1)).collect()),
                    Spread::Members(each) => v2::Spread::Bagging(each.into_iter().map(matrix).collect()),
                }),
            },
            Self::Network(Network { architecture, members, control, single, parameters }, posterior) => {
                let Architecture { hidden, activation, bypass } = architecture;
                let posterior = match posterior {
                    None => None,
                    Some(Posterior::Fisher(own)) => Some(v2::Posterior::Fisher(fisher(own, targets))),
                    Some(Posterior::Bagging) => Some(v2::Posterior::Bagging),
                    Some(Posterior::Dropout { rate, passes, floor, stream }) => {
                        Some(v2::Posterior::Dropout { rate, floor, dropped: dropped(&hidden, rate, passes, stream)? })
                    }
                };
                let activation = activation.to_lowercase();
                v2::Function::Network { hidden, activation, bypass, members, control, single, parameters, posterior }
            }
            Self::Gp(processes) => {
                let process = |Process { kernel, inducing, weights, slopes, offset, prior, precision }| {
                    let (Kernel { lengths, signal, trend, noise }, inducing) = (kernel, matrix(inducing));
                    v2::Process { lengths, signal, trend, noise, inducing, weights, slopes, offset, prior, precision }
                };
                v2::Function::GaussianProcess(processes.into_iter().map(process).collect())
            }
        })
    }
}

/// Format 1 kept only the key from which the passes were drawn.
fn dropped(hidden: &[usize], rate: f64, passes: usize, key: [u8; 32]) -> Result<Vec<Vec<Vec<usize>>>> {
    let units = hidden.iter().fold(hidden.len(), |sum, &width| sum.saturating_add(width));
    if passes > 10_000 || units > 100_000 || units * passes > MOST_DRAWS {
        return Err(Error::failed("its dropout has more passes or units than were ever allowed"));
    }
    let mut random = Stream::from_bytes(key).random();
    let mut layer = |&width: &usize| (0..width).filter(|_| random.uniform(0.0, 1.0) < rate).collect();
    Ok((0..passes).map(|_| hidden.iter().map(&mut layer).collect()).collect())
}
