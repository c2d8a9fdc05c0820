//! What each learner has fitted, as part of a program.

use super::program::{Program, Reduction, Value};
use crate::Result;
use crate::caps::Cap;
use crate::learn::network::{Activation, Layer, Network};
use crate::learn::{Map, Model, Process, Sum};
use crate::math::matrix;
use crate::script::{Binary, Unary};

const WEIGHTS: Cap = Cap {
    what: "network parameters in an exported model",
    most: 5_000_000,
    remedy: "use narrower layers or fewer `control` members, or save it as .safetensors",
};
inventory::submit!(WEIGHTS);

/// From features to targets, both in the user's units.
pub(super) fn predict(program: &mut Program, model: &Model, features: Value) -> Result<Value> {
    let (from, to) = (&model.scaling.features, &model.scaling.targets);
    let centred = program.with(Binary::Sub, features, from.iter().map(|axis| axis.centre));
    let x = program.with(Binary::Div, centred, from.iter().map(|axis| axis.half_width));
    let parts = match &model.map {
        Map::Polynomial(fitted, _) => fitted.sums.iter().map(|sum| polynomial(program, sum, x)).collect(),
        Map::Network(fitted, _) => vec![network(program, fitted, x)?],
        Map::Gp(processes) => processes.iter().map(|fitted| process(program, fitted, x)).collect(),
    };
    let y = program.join(parts);
    let widened = program.with(Binary::Mul, y, to.iter().map(|axis| axis.half_width));
    Ok(program.with(Binary::Add, widened, to.iter().map(|axis| axis.centre)))
}

/// Every term is padded with ones to the highest degree, so that each factor of all the terms is one gather.
fn polynomial(program: &mut Program, sum: &Sum, x: Value) -> Value {
    let (one, padding) = (program.constant([1.0]), program.length(x));
    let padded = program.join(vec![x, one]);
    let places = |factor: usize| sum.terms.iter().map(|term| term.get(factor).copied().unwrap_or(padding)).collect();
    let mut terms = program.gather(padded, places(0));
    for factor in 1..sum.terms.iter().map(Vec::len).max().unwrap_or(0) {
        let factors = program.gather(padded, places(factor));
        terms = program.binary(Binary::Mul, terms, factors);
    }
    program.dot(sum.coefficients.clone(), terms)
}

fn network(program: &mut Program, network: &Network, x: Value) -> Result<Value> {
    let architecture = network.architecture();
    WEIGHTS.check((architecture.parameters() * network.control()) as f64)?;
    let mut total = None;
    for member in 0..network.control() {
        let parameters = network.member(member);
        let mut units = x;
        for (index, layer) in architecture.layers().into_iter().enumerate() {
            let inputs = if index == 0 { x } else { activate(program, architecture.activation, units) };
            let sums = weigh(program, layer, &parameters, inputs);
            units = program.with(Binary::Add, sums, (0..layer.outputs).map(|output| parameters[layer.bias(output)]));
        }
        let bypass = architecture.bypass_layer().map(|layer| weigh(program, layer, &parameters, x));
        total = Some(bypass.into_iter().chain(total).fold(units, |sum, part| program.binary(Binary::Add, sum, part)));
    }
    let total = total.expect("a network has a member");
    Ok(if network.control() == 1 { total } else { program.with(Binary::Div, total, [network.control() as f64]) })
}

fn weigh(program: &mut Program, layer: Layer, parameters: &[f64], inputs: Value) -> Value {
    let weights = parameters[layer.range()].chunks(layer.stride()).flat_map(|run| &run[..layer.inputs]);
    program.rows(Reduction::Dot, weights.copied().collect(), inputs)
}

fn activate(program: &mut Program, activation: Activation, z: Value) -> Value {
    match activation {
        Activation::Tanh => program.unary(Unary::Tanh, z),
        Activation::Relu => program.with(Binary::Max, z, [0.0]),
        Activation::Sigmoid => {
            let half = program.with(Binary::Mul, z, [0.5]);
            let centred = program.unary(Unary::Tanh, half);
            let doubled = program.with(Binary::Add, centred, [1.0]);
            program.with(Binary::Mul, doubled, [0.5])
        }
        Activation::Silu => {
            let gate = activate(program, Activation::Sigmoid, z);
            program.binary(Binary::Mul, z, gate)
        }
    }
}

fn process(program: &mut Program, process: &Process, x: Value) -> Value {
    let trend = program.dot(process.slopes.clone(), x);
    let trend = program.with(Binary::Add, trend, [process.offset]);
    let (lengths, variance) = (&process.kernel.lengths, process.kernel.signal * process.kernel.signal);
    let points = matrix::entries(process.inducing.transpose());
    let points = points.iter().zip(lengths.iter().cycle()).map(|(value, length)| value / length).collect();
    let stretched = program.with(Binary::Div, x, lengths.iter().copied());
    let squares = program.rows(Reduction::SquaredDistance, points, stretched);
    let exponents = program.with(Binary::Mul, squares, [-0.5]);
    let bumps = program.unary(Unary::Exp, exponents);
    let smooth = program.dot(process.weights.iter().map(|weight| weight * variance).collect(), bumps);
    program.binary(Binary::Add, trend, smooth)
}
