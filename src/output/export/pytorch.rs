//! A model from the weights of a plain PyTorch `Sequential` of `Linear` layers and activations.

use std::collections::{BTreeMap, BTreeSet};

use candle_core::{DType, Tensor};
use candle_nn::Linear;

use crate::learn::network::{Activation, Architecture, Network};
use crate::learn::{Map, Model, Scaling, Sketch};
use crate::{Error, Result, words};

/// What a PyTorch file does not say about its network.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Sequential {
    /// The function between the layers. By default tanh, with a note.
    pub activation: Option<Activation>,
    /// The columns that go in. By default `x1`, `x2` and so on, or `x` for one.
    pub inputs: Option<Vec<String>>,
    /// The columns that come out. By default `y`, or `y1`, `y2` and so on.
    pub outputs: Option<Vec<String>>,
}

impl Sequential {
    pub(super) fn refuse_settings(&self) -> Result<()> {
        if *self == Self::default() {
            return Ok(());
        }
        Err(Error::invalid("a model saved by atg has its own activation and columns")
            .hint("`activation`, `inputs` and `outputs` are for a PyTorch file; leave them out"))
    }

    /// The model has no scaling and no history: each row's outputs follow from that row's inputs.
    pub(super) fn model(&self, tensors: BTreeMap<String, Tensor>) -> Result<Model> {
        let layers = layers(tensors)?;
        let mut hidden: Vec<usize> = layers.iter().map(|layer| layer.weight().dims()[0]).collect();
        let (inputs, outputs) = (layers[0].weight().dims()[1], hidden.pop().unwrap_or_default());
        let activation = self.activation.unwrap_or_default();
        let architecture = Architecture { inputs, hidden, outputs, activation, bypass: false };
        architecture.check()?;
        let flat: Vec<Tensor> = layers.iter().map(flatten).collect::<candle_core::Result<_>>()?;
        let network = Network::from_tensor(architecture, Tensor::cat(&flat, 0)?.unsqueeze(0)?, 1)?;

        let inputs = names(self.inputs.as_deref(), inputs, "x", "inputs")?;
        let outputs = names(self.outputs.as_deref(), outputs, "y", "outputs")?;
        if inputs.iter().chain(&outputs).collect::<BTreeSet<_>>().len() < inputs.len() + outputs.len() {
            return Err(Error::invalid("the network's inputs and outputs need different names")
                .hint("rename one in `inputs` or `outputs`"));
        }
        let mut sketch = Sketch::default();
        sketch.features = inputs.iter().map(|name| (name.clone(), sketch.tap(name, 0))).collect();
        sketch.targets = outputs.iter().map(|name| (name.clone(), sketch.tap(name, 0))).collect();
        let layout = sketch.finish()?;
        let (scaling, is_guess) = (Scaling::unit(&layout), self.activation.is_none() && layers.len() > 1);
        let mut model = Model::new(layout, scaling, Map::Network(network, None));
        if is_guess {
            model
                .notes
                .push("a PyTorch file does not name its activation, so tanh is assumed; `activation:` sets it".into());
        }
        Ok(model)
    }
}

/// For each output, its weights and then its bias.
fn flatten(layer: &Linear) -> candle_core::Result<Tensor> {
    let weight = layer.weight().to_dtype(DType::F64)?;
    let bias = layer.bias().map_or_else(
        || Tensor::zeros(weight.dims()[0], DType::F64, weight.device()),
        |bias| bias.to_dtype(DType::F64),
    )?;
    Tensor::cat(&[weight, bias.unsqueeze(1)?], 1)?.flatten_all()
}

/// The layers, in the order of the numbers in their names.
fn layers(mut tensors: BTreeMap<String, Tensor>) -> Result<Vec<Linear>> {
    let refuse = |message: String| {
        Error::failed(message)
            .hint("`load` takes a model saved by atg, or a PyTorch Sequential of Linear layers and activations")
    };
    let mut prefixes: Vec<String> =
        tensors.keys().filter_map(|name| Some(name.strip_suffix("weight")?.into())).collect();
    let numbers = |prefix: &str| -> Vec<u64> {
        prefix.split(|letter: char| !letter.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect()
    };
    prefixes.sort_by_cached_key(|prefix| numbers(prefix));
    if let Some(pair) = prefixes.windows(2).find(|pair| numbers(&pair[0]) == numbers(&pair[1])) {
        return Err(refuse(format!(
            "the names `{}weight` and `{}weight` do not say which layer comes first",
            pair[0], pair[1]
        )));
    }
    let mut layers: Vec<Linear> = Vec::new();
    for prefix in prefixes {
        let weight = tensors.remove(&format!("{prefix}weight")).expect("the name came from this map");
        let (outputs, inputs) =
            weight.dims2().map_err(|_| refuse(format!("`{prefix}weight` is not a Linear layer's matrix")))?;
        let bias = tensors.remove(&format!("{prefix}bias"));
        if bias.iter().any(|bias| bias.dims() != [outputs])
            || layers.last().is_some_and(|before| before.weight().dims()[0] != inputs)
        {
            return Err(refuse(format!("`{prefix}weight` does not fit its bias or the layer before it")));
        }
        layers.push(Linear::new(weight, bias));
    }
    match tensors.keys().next() {
        Some(name) => Err(refuse(format!("the tensor `{name}` belongs to no Linear layer"))),
        None if layers.is_empty() => Err(refuse("it holds no weights".into())),
        None => Ok(layers),
    }
}

fn names(given: Option<&[String]>, count: usize, stem: &str, argument: &'static str) -> Result<Vec<String>> {
    match given {
        Some(names) if names.len() == count => Ok(names.to_vec()),
        Some(names) => {
            let given = words::count(names.len(), "name");
            Err(Error::invalid(format!("`{argument}` has {given}, but the network has {count}"))
                .hint("give one name for each, in the network's order")
                .argument(argument))
        }
        None if count == 1 => Ok(vec![stem.into()]),
        None => Ok((1..=count).map(|number| format!("{stem}{number}")).collect()),
    }
}
