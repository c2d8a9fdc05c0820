//! The sizes of a network, and where each weight lies among its flat parameters.

use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::Activation;
use crate::caps::Cap;
use crate::math::Stream;
use crate::{Error, Result};

pub(super) const PARAMETERS: Cap =
    Cap { what: "network parameters", most: 20_000_000, remedy: "use narrower layers or fewer members" };
inventory::submit!(PARAMETERS);

const UNITS: Cap = Cap { what: "units in a network", most: 50_000, remedy: "use narrower or fewer layers" };
inventory::submit!(UNITS);

/// Dense layers with an activation between them. The last layer is linear.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Architecture {
    /// How many numbers go in.
    pub inputs: usize,
    /// The width of each hidden layer.
    pub hidden: Vec<usize>,
    /// How many come out.
    pub outputs: usize,
    /// The hidden units' function.
    pub activation: Activation,
    /// Whether a linear map of the inputs is added to the outputs.
    pub bypass: bool,
}

/// One layer's parameters: for each output, the weight of each input and then the bias, if there is one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Layer {
    /// How many numbers go in.
    pub inputs: usize,
    /// How many come out.
    pub outputs: usize,
    /// The index of its first parameter.
    pub offset: usize,
    /// Only the bypass has no bias.
    pub biased: bool,
}

impl Layer {
    /// The parameters of one output.
    pub fn stride(&self) -> usize {
        self.inputs + usize::from(self.biased)
    }

    /// The index of a weight.
    pub fn weight(&self, output: usize, input: usize) -> usize {
        self.offset + output * self.stride() + input
    }

    /// The index of a bias.
    pub fn bias(&self, output: usize) -> usize {
        self.weight(output, self.inputs)
    }

    /// The indices of all its parameters.
    pub fn range(&self) -> Range<usize> {
        self.offset..self.offset + self.outputs * self.stride()
    }
}

impl Architecture {
    /// Refuses sizes that are zero or past the caps. The other methods rely on it.
    pub fn check(&self) -> Result<()> {
        if self.widths().any(|width| width == 0) {
            return Err(Error::invalid("every layer of a network needs at least one unit")
                .hint("give widths such as [10, 10], or [] for no hidden layer")
                .argument("hidden"));
        }
        UNITS.check(self.widths().map(|width| width as f64).sum()).map_err(|error| error.argument("hidden"))?;
        PARAMETERS.check(self.parameters() as f64).map(drop).map_err(|error| error.argument("hidden"))
    }

    /// The hidden layers and then the output layer.
    pub fn layers(&self) -> Vec<Layer> {
        let mut offset = 0;
        let layer = |(inputs, outputs)| {
            let layer = Layer { inputs, outputs, offset, biased: true };
            offset = layer.range().end;
            layer
        };
        self.widths().zip(self.widths().skip(1)).map(layer).collect()
    }

    /// The last of the layers.
    pub fn output_layer(&self) -> Layer {
        self.layers()[self.hidden.len()]
    }

    /// The bypass, whose parameters come last.
    pub fn bypass_layer(&self) -> Option<Layer> {
        let offset = self.output_layer().range().end;
        self.bypass.then_some(Layer { inputs: self.inputs, outputs: self.outputs, offset, biased: false })
    }

    /// How many parameters one member has.
    pub fn parameters(&self) -> usize {
        self.bypass_layer().unwrap_or_else(|| self.output_layer()).range().end
    }

    /// How many parameters one output has to itself, in the output layer and the bypass.
    pub fn features(&self) -> usize {
        (self.parameters() - self.output_layer().offset) / self.outputs
    }

    /// The index of the weight to an output from one of those [`features`](Self::features).
    pub fn last_weight(&self, output: usize, feature: usize) -> usize {
        let last = self.output_layer();
        match self.bypass_layer().filter(|_| feature >= last.stride()) {
            Some(bypass) => bypass.weight(output, feature - last.stride()),
            None => last.weight(output, feature),
        }
    }

    /// For each parameter, 1 in the linear part and else 0. With a ridge for each, flattening the hidden layers does not
    /// bias the linear part.
    pub fn groups(&self) -> Vec<usize> {
        let mut groups = vec![0; self.parameters()];
        if let Some(bypass) = self.bypass_layer() {
            groups[bypass.range()].fill(1);
            (0..self.outputs).for_each(|output| groups[self.output_layer().bias(output)] = 1);
        }
        groups
    }

    /// Glorot's uniform weights. Biases and the bypass are zero.
    pub fn initial(&self, stream: Stream) -> Vec<f64> {
        let (mut parameters, mut random) = (vec![0.0; self.parameters()], stream.random());
        for layer in self.layers() {
            let bound = (6.0 / (layer.inputs + layer.outputs) as f64).sqrt();
            for unit in parameters[layer.range()].chunks_exact_mut(layer.stride()) {
                unit[..layer.inputs].fill_with(|| random.uniform(-bound, bound));
            }
        }
        parameters
    }

    fn widths(&self) -> impl Iterator<Item = usize> {
        std::iter::once(self.inputs).chain(self.hidden.iter().copied()).chain([self.outputs])
    }
}

/// As "3-10-10-1 tanh network".
impl fmt::Display for Architecture {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let widths: Vec<String> = self.widths().map(|width| width.to_string()).collect();
        let bypass = if self.bypass { " with a linear bypass" } else { "" };
        write!(out, "{} {} network{bypass}", widths.join("-"), self.activation.name())
    }
}
