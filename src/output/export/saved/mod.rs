//! A whole model in a safetensors file, as `docs/format.md` describes it.
//!
//! The tensor `description` holds the model as JSON, in which each long list of numbers is replaced by
//! `{"tensor": name}`. The metadata has the format's version and nothing else: safetensors writes several entries in
//! hash order, and the same model is to give the same bytes.

mod function;
mod structure;
mod v1;
mod v2;

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use candle_core::safetensors::Load;
use candle_core::{DType, Device, Tensor};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::Sequential;
use crate::caps::Cap;
use crate::learn::{Axis, Calibration, Model, Scaling};
use crate::signal::{ChannelLimits, Interval, Limits};
use crate::{Error, Result, files};

const VERSION_KEY: &str = "atg_format_version";
const VERSION: &str = "2";
const DESCRIPTION: &str = "description";
const CHECKSUM: &str = "checksum";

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
    let mut description = serde_json::to_value(store(model)).map_err(|cause| Error::failed(cause.to_string()))?;
    let mut tensors = BTreeMap::new();
    lift(&mut description, "model", &mut tensors)?;
    let text = description.to_string();
    TEXT.check(text.len() as f64)?;
    tensors.insert(DESCRIPTION.into(), Tensor::new(text.as_bytes(), &Device::Cpu)?);
    // The checksum covers the whole file, with zeros in its own place.
    tensors.insert(CHECKSUM.into(), Tensor::zeros(blake3::OUT_LEN, DType::U8, &Device::Cpu)?);
    let metadata = HashMap::from([(VERSION_KEY.into(), VERSION.into())]);
    let mut bytes =
        safetensors::serialize(tensors, Some(metadata)).map_err(|cause| Error::failed(cause.to_string()))?;
    let (place, checksum) = checksum(&bytes)?;
    bytes[place].copy_from_slice(checksum.as_bytes());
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
    let stored = match header.metadata().as_ref().and_then(|metadata| metadata.get(VERSION_KEY)).map(String::as_str) {
        None if file.tensor(DESCRIPTION).is_ok() => return Err(damaged("its format version is missing")),
        None if tensors.len() < file.len() => {
            return Err(Error::failed(
                "it has tensors that are empty or not floating-point, so it is no plain network",
            )
            .hint("`load` takes a model saved by atg, or a PyTorch Sequential of Linear layers and activations"));
        }
        None => return sequential.model(tensors),
        Some("1") => {
            described::<v1::Model>(file.tensor(DESCRIPTION).map_err(damaged)?, tensors)?.migrate().map_err(damaged)?
        }
        Some(VERSION) => {
            let (place, checksum) = checksum(bytes)?;
            if checksum != bytes[place] {
                return Err(damaged("its checksum does not match its contents"));
            }
            described(file.tensor(DESCRIPTION).map_err(damaged)?, tensors)?
        }
        Some(version) => {
            let message = format!("it has format version {version:?}, and this atg reads versions up to {VERSION}");
            return Err(Error::failed(message).hint("install a newer atg"));
        }
    };
    sequential.refuse_settings()?;
    open(stored).map_err(damaged)
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::failed(format!("the saved model is damaged: {cause}"))
        .hint("copy it again from where it came, or save it again")
}

fn ensure(part: &str, is_sound: bool) -> Result<()> {
    if is_sound { Ok(()) } else { Err(Error::failed(format!("its {part} do not fit the rest"))) }
}

/// Where a file keeps its checksum, and what that should be.
fn checksum(bytes: &[u8]) -> Result<(std::ops::Range<usize>, blake3::Hash)> {
    let (length, header) = SafeTensors::read_metadata(bytes).map_err(damaged)?;
    let offsets =
        header.info(CHECKSUM).map(|info| info.data_offsets).filter(|(start, end)| end - start == blake3::OUT_LEN);
    let start = size_of::<u64>() + length + offsets.ok_or_else(|| damaged("its checksum is missing"))?.0;
    let (end, mut hasher) = (start + blake3::OUT_LEN, blake3::Hasher::new());
    Ok((start..end, hasher.update(&bytes[..start]).update(&[0; blake3::OUT_LEN]).update(&bytes[end..]).finalize()))
}

fn described<T: DeserializeOwned>(text: TensorView, mut tensors: BTreeMap<String, Tensor>) -> Result<T> {
    TEXT.check(text.data().len() as f64)?;
    let mut description = serde_json::from_slice(text.data()).map_err(damaged)?;
    lower(&mut description, &mut tensors)?;
    serde_json::from_value(description).map_err(damaged)
}

fn sides(Interval { low, high }: Interval) -> v2::Sides {
    [low, high].map(|end| end.is_finite().then_some(end))
}

fn interval([low, high]: v2::Sides) -> Interval {
    Interval::from((low, high))
}

fn store(model: &Model) -> v2::Model {
    let Model { layout, scaling, map, dt, rest, trusted, noise, calibration, limits, output_bounds, notes } = model;
    let axes = |axes: &[Axis]| axes.iter().map(|axis| [axis.centre, axis.half_width]).collect();
    let limits = limits.iter().map(|&ChannelLimits { bounds, home }| {
        let [value, velocity, acceleration, jerk] = bounds.map(sides);
        v2::Limits { value, velocity, acceleration, jerk, home }
    });
    v2::Model {
        dt: *dt,
        structure: structure::store(layout, rest),
        feature_axes: axes(&scaling.features),
        target_axes: axes(&scaling.targets),
        function: function::store(map),
        trusted: trusted.clone(),
        noise: noise.clone(),
        calibration: calibration.clone().map(|Calibration { gains, stray }| v2::Calibration { gains, stray }),
        limits: limits.collect(),
        output_bounds: output_bounds.iter().copied().map(sides).collect(),
        notes: notes.clone(),
    }
}

/// The working model, if its parts fit together. Everything that uses a model relies on that.
fn open(stored: v2::Model) -> Result<Model> {
    let v2::Model {
        dt,
        structure,
        feature_axes,
        target_axes,
        function,
        trusted,
        noise,
        calibration,
        limits,
        output_bounds,
        notes,
    } = stored;
    let (layout, rest) = structure::open(structure)?;
    let (features, targets) = (layout.features.names.len(), layout.targets.names.len());
    let axes = |axes: Vec<[f64; 2]>, count: usize| -> Result<Vec<Axis>> {
        ensure(
            "scales",
            axes.len() == count && axes.iter().all(|[centre, width]| centre.is_finite() && width.is_normal()),
        )?;
        Ok(axes.into_iter().map(|[centre, half_width]| Axis { centre, half_width }).collect())
    };
    let limits = limits.into_iter().map(|v2::Limits { value, velocity, acceleration, jerk, home }| ChannelLimits {
        bounds: [value, velocity, acceleration, jerk].map(interval),
        home,
    });
    let model = Model {
        scaling: Scaling { features: axes(feature_axes, features)?, targets: axes(target_axes, targets)? },
        map: function::open(function, features, targets)?,
        calibration: calibration.map(|v2::Calibration { gains, stray }| Calibration { gains, stray }),
        limits: limits.collect(),
        output_bounds: output_bounds.into_iter().map(interval).collect(),
        layout,
        dt,
        rest,
        trusted,
        noise,
        notes,
    };
    ensure("sample time and rate", dt.is_none_or(|dt| dt > 0.0 && dt.is_finite()))?;
    ensure("ranges of data", [0, features].contains(&model.trusted.len()))?;
    ensure("noise levels", [0, targets].contains(&model.noise.len()))?;
    ensure("calibrations", model.calibration.iter().all(|calibration| calibration.gains.len() == targets))?;
    let has_limits = model.limits.len() == targets && Limits::new(model.limits.clone()).is_ok();
    model.limits.iter().try_for_each(ChannelLimits::check_stoppable)?;
    ensure(
        "limits",
        (model.limits.is_empty() || has_limits)
            && (model.layout.lookahead == 0 || has_limits && model.can_look_ahead()),
    )?;
    Ok(model)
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
