//! Fuzz targets for everything that reads a user's file. `ATG_FUZZ` names the target. A refusal is fine; a panic, a
//! hang, 2 GB of memory or a broken invariant is a finding.
#![no_main]

use std::sync::LazyLock;

use atg::Pipeline;
use atg::data::{self, Log, Missing, ReadOptions};
use atg::graph::Settings;
use atg::math::{Matrix, Stream};
use atg::output::export::{self, Sequential};
use atg::plant::Plant;

static TARGET: LazyLock<fn(&[u8])> = LazyLock::new(|| match std::env::var("ATG_FUZZ").as_deref() {
    Ok("pipeline") => pipeline,
    Ok("script") => script,
    Ok("log") => log,
    Ok("model") => model,
    _ => panic!("set ATG_FUZZ to pipeline, script, log or model"),
});

/// libFuzzer's entry. A panic cannot leave it, and so aborts.
///
/// # Safety
/// `bytes` points to `length` bytes.
#[unsafe(export_name = "LLVMFuzzerTestOneInput")]
unsafe extern "C" fn try_input(bytes: *const u8, length: usize) -> i32 {
    TARGET(unsafe { std::slice::from_raw_parts(bytes, length) });
    0
}

/// Parsing, checking and drawing the diagnostics. Nothing is run.
fn pipeline(bytes: &[u8]) {
    let pipeline = Pipeline::from_text("fuzz.atg".as_ref(), String::from_utf8_lossy(bytes).into_owned(), &[]);
    for diagnostic in pipeline.check(&Settings::default()).diagnostics.iter().take(5) {
        assert!(!pipeline.render(diagnostic, false).is_empty());
    }
}

/// The tape and the interpreter give the same bits, or the same error.
fn script(bytes: &[u8]) {
    let Ok(plant) = Plant::from_script("fuzz.rhai", &String::from_utf8_lossy(bytes), &[]) else { return };
    let run = |plant: &Plant| {
        let inputs = vec![vec![0.3, -0.8, 0.0]; plant.inputs().len()];
        plant.record_samples(inputs, None, Stream::new(1)).map(|log| bits(&log)).map_err(|error| error.to_string())
    };
    assert_eq!(run(&plant), run(&plant.interpreted()));
}

fn bits(log: &Log) -> Vec<u64> {
    log.columns().flat_map(|(_, values)| values.iter().map(|value| value.to_bits())).collect()
}

/// Whatever is read has rows and finite times. The first bytes choose the format, and the length the options.
fn log(bytes: &[u8]) {
    let extension = match bytes {
        [0x93, ..] => "npy",
        [b'P', b'K', ..] => "npz",
        [b'M', b'A', b'T', ..] => "mat",
        _ => "csv",
    };
    let path = format!("{}.{extension}", std::process::id());
    std::fs::write(&path, bytes).unwrap();
    let missing = [Missing::Refuse, Missing::Split, Missing::Linear, Missing::Hold][bytes.len() % 4];
    let options = ReadOptions { missing, dt: bytes.len().is_multiple_of(5).then_some(0.02), ..ReadOptions::default() };
    if let Ok(reading) = data::read(&[&path], &options) {
        assert!(reading.log.rows() > 0 && reading.log.times().all(f64::is_finite));
    }
}

/// Whatever loads can be stepped, asked for its variance and exported.
fn model(bytes: &[u8]) {
    let repaired = with_description_to_the_end(bytes);
    let Ok(model) = export::from_safetensors(repaired.as_deref().unwrap_or(bytes), &Sequential::default()) else {
        return;
    };
    if let Ok(mut runner) = model.runner() {
        let given = vec![&[0.1, 0.2][..]; model.layout.given().len()];
        for _ in 0..3 {
            if runner.step(&given).is_ok() {
                assert!(runner.outputs().iter().all(|output| !output.is_nan()));
            }
        }
    }
    let features = Matrix::full(2, model.layout.features.names.len(), 0.1);
    drop((model.predict(&features), model.variances(&features), model.equations(), model.coefficients()));
    drop((export::to_c(&model, "fuzz"), export::to_onnx(&model)));
}

/// The description is the last tensor. Unless its stated size and the checksum follow its edits, nearly all of
/// them stop there.
fn with_description_to_the_end(bytes: &[u8]) -> Option<Vec<u8>> {
    let (length, rest) = bytes.split_first_chunk()?;
    let (header, tensors) = rest.split_at_checked(u64::from_le_bytes(*length).try_into().ok()?)?;
    let mut header: serde_json::Value = serde_json::from_slice(header).ok()?;
    let description = header.get_mut("description")?.as_object_mut()?;
    let start = description.get("data_offsets")?.get(0)?.as_u64()?;
    description.insert("shape".into(), [(tensors.len() as u64).checked_sub(start)?].into());
    description.insert("data_offsets".into(), [start, tensors.len() as u64].into());
    let checksum = header.pointer("/checksum/data_offsets/0").and_then(serde_json::Value::as_u64);
    let header = header.to_string();
    let mut bytes = [&(header.len() as u64).to_le_bytes(), header.as_bytes(), tensors].concat();
    if let Some(offset) = checksum {
        let start = (bytes.len() - tensors.len()).checked_add(offset.try_into().ok()?)?;
        bytes.get_mut(start..)?.get_mut(..blake3::OUT_LEN)?.fill(0);
        let hash = blake3::hash(&bytes);
        bytes[start..][..blake3::OUT_LEN].copy_from_slice(hash.as_bytes());
    }
    Some(bytes)
}
