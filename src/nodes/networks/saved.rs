//! Models in files: the formats that `save` writes, and `load`.

use crate::learn::Model;
use crate::learn::network::Activation;
use crate::nodes::prelude::*;
use crate::output::export::{self, Sequential};
use crate::output::save::Format;

const MODEL: Type = Type::Object(Model::NAME);

inventory::submit!(Format {
    extension: "c",
    accepts: MODEL,
    encode: |value, name| export::to_c(&*value.cast::<Arc<Model>>()?, name)
});

inventory::submit!(Format {
    extension: "onnx",
    accepts: MODEL,
    encode: |value, _| export::to_onnx(&*value.cast::<Arc<Model>>()?)
});

inventory::submit!(Format {
    extension: "safetensors",
    accepts: MODEL,
    encode: |value, _| export::to_safetensors(&*value.cast::<Arc<Model>>()?)
});

/// Reads a model from a `.safetensors` file.
///
/// One that `save` wrote comes back whole, with its scaling, limits and uncertainty. The weights of a PyTorch
/// `Sequential` of `Linear` layers and one kind of activation become a model with no scaling and no history.
#[apply(node!)]
#[runs(Scheduled)]
#[example("report model = load(\"inverse.safetensors\")")]
fn load(
    call: &mut Call,
    /// The file.
    file: PathBuf,
    /// For a PyTorch file, the function between its layers; "tanh" if left out.
    activation: Option<Activation>,
    /// For a PyTorch file, the names of the columns that go in; `x1`, `x2` and so on if left out.
    inputs: Option<Vec<String>>,
    /// For a PyTorch file, the names of the columns that come out; `y` if left out.
    outputs: Option<Vec<String>>,
) -> Result<Model> {
    call.input(&file).map_err(|error| error.argument("file"))?;
    let model = export::load(&file, &Sequential { activation, inputs, outputs })?;
    model.notes.iter().for_each(|note| call.note(note.as_str()));
    Ok(model)
}
