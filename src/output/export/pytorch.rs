//! A model from the weights of a plain PyTorch `Sequential` of `Linear` layers and activations.
//!
//! A state dict holds no activation. But a `Sequential` numbers all its modules, so the gaps between the numbers of the
//! layers show where the activations were.

use std::collections::{BTreeMap, BTreeSet};

use candle_core::{DType, Device, Tensor};

use crate::learn::network::{Activation, Architecture, Network};
use crate::learn::{Map, Model, Scaling, Sketch};
use crate::math::add_scaled;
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
        self.architecture(&layers).check()?;
        let notes = self.assumptions(&layers)?;
        let layers = merged(layers);
        let architecture = self.architecture(&layers);
        architecture.check()?;
        let (inputs, outputs) = (architecture.inputs, architecture.outputs);
        let parameters = Tensor::from_iter(layers.into_iter().flat_map(|layer| layer.rows).flatten(), &Device::Cpu)?;
        let network = Network::from_tensor(architecture, parameters.unsqueeze(0)?, 1)?;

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
        let scaling = Scaling::unit(&layout);
        let mut model = Model::new(layout, scaling, Map::Network(network, None));
        model.notes.extend(notes);
        Ok(model)
    }

    fn architecture(&self, layers: &[Layer]) -> Architecture {
        let mut hidden: Vec<usize> = layers.iter().map(|layer| layer.rows.len()).collect();
        let (inputs, outputs) = (layers[0].rows[0].len() - 1, hidden.pop().unwrap_or_default());
        Architecture { inputs, hidden, outputs, activation: self.activation.unwrap_or_default(), bypass: false }
    }

    /// Says what is assumed where the file is silent, and refuses where either reading is as likely as the other.
    fn assumptions(&self, layers: &[Layer]) -> Result<Vec<String>> {
        let (joints, activation) = (joints(layers), self.activation.unwrap_or_default().name());
        let first = |wanted: Joint| {
            let before = joints.iter().position(|joint| *joint == wanted)?;
            Some(format!("`{}weight` and `{}weight`", layers[before].prefix, layers[before + 1].prefix))
        };
        let is_linear = joints.iter().all(|joint| *joint == Joint::Direct);
        if let Some(pair) = first(Joint::Direct).filter(|_| is_linear && self.activation.is_some()) {
            return Err(Error::invalid(format!("the numbers of {pair} leave no place for an activation"))
                .hint("leave `activation` out; for a ModuleList, save a Sequential of its layers and the activations")
                .argument("activation"));
        }
        if let Some(pair) = first(Joint::Unknown).filter(|_| self.activation.is_none()) {
            return Err(Error::invalid(format!("the file does not say whether an activation lies between {pair}"))
                .hint("if one does, name it with `activation:`; if not, save the state dict of one flat Sequential"));
        }
        let unplaced = first(Joint::Unknown).or(first(Joint::Named));
        let notes = [
            (self.activation.is_none() && !is_linear).then(|| {
                "a PyTorch file does not name its activation, so tanh is assumed; `activation:` sets it".into()
            }),
            unplaced.map(|pair| {
                format!("names such as {pair} do not show an activation; {activation} is put between them")
            }),
            first(Joint::Several).map(|pair| {
                format!("several modules lie between {pair}; they are taken for one {activation} and such as Dropout")
            }),
            layers[0].place().filter(|&(_, index)| index > 0).map(|_| {
                format!("the modules before `{}weight` are taken to change nothing, like Flatten", layers[0].prefix)
            }),
        ];
        Ok(notes.into_iter().flatten().collect())
    }
}

struct Layer {
    /// Its tensors' names, without `weight` and `bias`.
    prefix: String,
    /// For each output, its weights and then its bias.
    rows: Vec<Vec<f64>>,
}

impl Layer {
    /// The name of the container that numbers it, and its number there.
    fn place(&self) -> Option<(&str, u64)> {
        let path = self.prefix.strip_suffix('.')?;
        let (container, index) = path.rsplit_once('.').unwrap_or(("", path));
        Some((container, index.parse().ok()?))
    }

    /// Becomes this layer and then `next`: W₂(W₁x + b₁) + b₂ = (W₂W₁)x + (W₂b₁ + b₂).
    fn absorb(&mut self, next: &Self) {
        let compose = |row: &Vec<f64>| {
            let mut sum = vec![0.0; self.rows[0].len() - 1];
            sum.extend(row.last());
            row.iter().zip(&self.rows).for_each(|(&weight, term)| add_scaled(&mut sum, weight, term));
            sum
        };
        self.rows = next.rows.iter().map(compose).collect();
    }
}

/// What the names of two successive layers say of the modules between them.
#[derive(Clone, Copy, PartialEq)]
enum Joint {
    /// There are none.
    Direct,
    /// There is one, which is taken for the activation.
    One,
    Several,
    /// Nothing, but layers that are named one by one, like `fc1` and `fc2`, have an activation by custom.
    Named,
    /// Nothing: they are in different containers, or in one that may be a ModuleList, whose user applies the activation.
    Unknown,
}

fn joints(layers: &[Layer]) -> Vec<Joint> {
    let steps = layers.windows(2).map(|pair| match (pair[0].place(), pair[1].place()) {
        (Some((container, before)), Some((same, after))) if container == same => {
            Ok((container, after.abs_diff(before)))
        }
        (None, None) => Err(Joint::Named),
        _ => Err(Joint::Unknown),
    });
    // A Sequential shows itself by a gap, or by being the whole network, which a ModuleList cannot be.
    let with_gaps = steps.clone().flatten().filter(|&(_, step)| step > 1);
    let sequentials: BTreeSet<&str> = with_gaps.map(|(container, _)| container).chain([""]).collect();
    let joint = |step| match step {
        Ok((container, 1)) if sequentials.contains(container) => Joint::Direct,
        Ok((_, 1)) => Joint::Unknown,
        Ok((_, 2)) => Joint::One,
        Ok(_) => Joint::Several,
        Err(joint) => joint,
    };
    steps.map(joint).collect()
}

/// Makes one layer of those that have nothing between them.
fn merged(layers: Vec<Layer>) -> Vec<Layer> {
    let before = [Joint::One].into_iter().chain(joints(&layers));
    let mut merged: Vec<Layer> = Vec::new();
    for (layer, joint) in layers.into_iter().zip(before) {
        match merged.last_mut() {
            Some(last) if joint == Joint::Direct => last.absorb(&layer),
            _ => merged.push(layer),
        }
    }
    merged
}

/// The layers, in the order of the numbers in their names.
fn layers(mut tensors: BTreeMap<String, Tensor>) -> Result<Vec<Layer>> {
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
    // Numbers order only names that are otherwise alike: `head.0` may well follow `body.2`.
    let stem = |prefix: &str| prefix.replace(|letter: char| letter.is_ascii_digit() || letter == '.', "");
    let is_unordered = |pair: &&[String]| numbers(&pair[0]) == numbers(&pair[1]) || stem(&pair[0]) != stem(&pair[1]);
    if let Some(pair) = prefixes.windows(2).find(is_unordered) {
        return Err(refuse(format!(
            "the names `{}weight` and `{}weight` do not say which layer comes first",
            pair[0], pair[1]
        )));
    }
    let mut layers: Vec<Layer> = Vec::new();
    for prefix in prefixes {
        let weight = tensors.remove(&format!("{prefix}weight")).expect("the name came from this map");
        let (outputs, inputs) =
            weight.dims2().map_err(|_| refuse(format!("`{prefix}weight` is not a Linear layer's matrix")))?;
        let bias = tensors.remove(&format!("{prefix}bias"));
        if bias.iter().any(|bias| bias.dims() != [outputs])
            || layers.last().is_some_and(|before| before.rows.len() != inputs)
        {
            return Err(refuse(format!("`{prefix}weight` does not fit its bias or the layer before it")));
        }
        let bias = bias.map_or(Ok(vec![0.0; outputs]), |bias| bias.to_dtype(DType::F64)?.to_vec1())?;
        let mut rows: Vec<Vec<f64>> = weight.to_dtype(DType::F64)?.to_vec2()?;
        rows.iter_mut().zip(bias).for_each(|(row, bias)| row.push(bias));
        layers.push(Layer { prefix, rows });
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
