//! A whole model in a safetensors file.
//!
//! The tensor `description` holds the model as JSON, in which each long list of numbers is replaced by
//! `{"tensor": name}`. The metadata has the format's version and nothing else: safetensors writes several entries in
//! hash order, and the same model is to give the same bytes.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use candle_core::safetensors::Load;
use candle_core::{DType, Device, Tensor};
use safetensors::{Dtype, SafeTensors};
use serde_json::{Value, json};

use super::Sequential;
use crate::caps::Cap;
use crate::learn::Model;
use crate::{Error, Result, files};

const VERSION_KEY: &str = "atg_format_version";
const VERSION: &str = "1";
const DESCRIPTION: &str = "description";

/// Shorter lists stay in the description.
const SHORTEST_TENSOR: usize = 16;

const BYTES: Cap =
    Cap { what: "bytes in a saved model", most: 100_000_000, remedy: "use a smaller network or fewer members" };
inventory::submit!(BYTES);
const TEXT: Cap =
    Cap { what: "bytes in a saved model's description", most: 20_000_000, remedy: "use fewer terms or features" };
inventory::submit!(TEXT);

/// The bytes of a file from which [`load`] restores the model whole, with its uncertainty.
pub fn to_safetensors(model: &Model) -> Result<Vec<u8>> {
    let mut description = serde_json::to_value(model).map_err(|cause| Error::failed(cause.to_string()))?;
    let mut tensors = BTreeMap::new();
    lift(&mut description, "model", &mut tensors)?;
    let text = description.to_string();
    TEXT.check(text.len() as f64)?;
    tensors.insert(DESCRIPTION.into(), Tensor::new(text.as_bytes(), &Device::Cpu)?);
    let metadata = HashMap::from([(VERSION_KEY.into(), VERSION.into())]);
    let bytes = safetensors::serialize(tensors, Some(metadata)).map_err(|cause| Error::failed(cause.to_string()))?;
    BYTES.check(bytes.len() as f64).map(|_| bytes)
}

/// Reads a model that `atg` saved, or a plain PyTorch `Sequential`, about which `sequential` says what the file cannot.
///
/// A control loop then steps it:
///
/// ```
/// use atg::learn::Status;
/// use atg::export::{Sequential, load};
///
/// let model = load("tests/fixtures/models/inverse.safetensors".as_ref(), &Sequential::default())?;
/// let (dt, preview) = (model.dt.unwrap_or(1.0), model.layout.preview());
/// let desired: Vec<f64> = (0..500).map(|k| 0.5 - 0.5 * libm::cos(k as f64 * dt)).collect();
///
/// let mut runner = model.runner()?;
/// for window in desired.windows(preview + 1) {
///     let status = runner.step(&[window])?;
///     let reference = runner.outputs()[0];
///     assert!(status != Status::BadInput && (reference - window[0]).abs() < 0.5);
/// }
/// # Ok::<(), atg::Error>(())
/// ```
pub fn load(path: &Path, sequential: &Sequential) -> Result<Model> {
    from_safetensors(&files::read(path, BYTES)?, sequential).map_err(|error| error.context(path.display()))
}

/// [`load`] for a file that is in memory.
pub fn from_safetensors(bytes: &[u8], sequential: &Sequential) -> Result<Model> {
    let foreign = |cause| {
        Error::failed(format!("it is not a whole safetensors file: {cause}"))
            .hint("save a model to a .safetensors file; from PyTorch, use `safetensors.torch.save_file(net.state_dict(), path)`")
    };
    let file = SafeTensors::deserialize(bytes).map_err(foreign)?;
    let (_, header) = SafeTensors::read_metadata(bytes).map_err(foreign)?;
    let is_real = |dtype| matches!(dtype, Dtype::F16 | Dtype::BF16 | Dtype::F32 | Dtype::F64);
    let mut tensors = BTreeMap::new();
    for (name, view) in file.iter().filter(|(_, view)| is_real(view.dtype()) && !view.data().is_empty()) {
        tensors.insert(name.to_string(), view.load(&Device::Cpu)?);
    }
    let model = match header.metadata().as_ref().and_then(|metadata| metadata.get(VERSION_KEY)) {
        None if tensors.len() < file.len() => {
            return Err(Error::failed(
                "it has tensors that are empty or not floating-point, so it is no plain network",
            )
            .hint("`load` takes a model saved by atg, or a PyTorch Sequential of Linear layers and activations"));
        }
        None => sequential.model(tensors)?,
        Some(version) if version == VERSION => {
            sequential.refuse_settings()?;
            let text = file.tensor(DESCRIPTION).map_err(damaged)?;
            TEXT.check(text.data().len() as f64)?;
            let mut description = serde_json::from_slice(text.data()).map_err(damaged)?;
            lower(&mut description, &mut tensors)?;
            serde_json::from_value(description).map_err(damaged)?
        }
        Some(version) => {
            return Err(Error::failed(format!(
                "it has format version {version:?}, and this atg reads version {VERSION}"
            ))
            .hint("install a newer atg"));
        }
    };
    model.check().map(|()| model)
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::failed(format!("the saved model is damaged: {cause}")).hint("save it again")
}

/// Moves each long list of numbers into a tensor named by its path.
fn lift(value: &mut Value, path: &str, tensors: &mut BTreeMap<String, Tensor>) -> Result<()> {
    match value {
        Value::Array(items) if items.len() >= SHORTEST_TENSOR && items.iter().all(Value::is_f64) => {
            tensors.insert(path.into(), Tensor::from_iter(items.iter().filter_map(Value::as_f64), &Device::Cpu)?);
            *value = json!({ "tensor": path });
            Ok(())
        }
        Value::Array(items) => {
            items.iter_mut().zip(0..).try_for_each(|(item, i)| lift(item, &format!("{path}.{i}"), tensors))
        }
        Value::Object(fields) => {
            fields.iter_mut().try_for_each(|(key, field)| lift(field, &format!("{path}.{key}"), tensors))
        }
        _ => Ok(()),
    }
}

/// Puts the lists back. Each tensor serves once, so that a small file cannot expand without bound.
fn lower(value: &mut Value, tensors: &mut BTreeMap<String, Tensor>) -> Result<()> {
    if let Some(name) = value.get("tensor").and_then(Value::as_str) {
        let tensor = tensors.remove(name).ok_or_else(|| damaged(format_args!("the tensor {name:?} is missing")))?;
        if tensor.dtype() != DType::F64 || tensor.rank() != 1 {
            return Err(damaged(format_args!("the tensor {name:?} is not a list of F64")));
        }
        *value = tensor.to_vec1::<f64>()?.into();
        return Ok(());
    }
    match value {
        Value::Array(items) => items.iter_mut().try_for_each(|item| lower(item, tensors)),
        Value::Object(fields) => fields.values_mut().try_for_each(|field| lower(field, tensors)),
        _ => Ok(()),
    }
}
