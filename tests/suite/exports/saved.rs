//! safetensors files: atg's own, PyTorch's, and damaged ones.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use atg::data::{self, Log};
use atg::learn::estimator::{Fisher, Posterior};
use atg::learn::network::Activation;
use atg::learn::{Map, Model};
use atg::math::{Matrix, Random, Stream, matrix};
use atg::output::export::{Sequential, from_safetensors, load, to_c, to_onnx, to_safetensors};
use candle_core::{DType, Device, Tensor};
use serde_json::{Value, json};

use super::{MODELS, recording};

fn fixture(path: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "tests/fixtures", path].iter().collect()
}

fn opened(bytes: &[u8]) -> atg::Result<Model> {
    from_safetensors(bytes, &Sequential::default())
}

fn file(tensors: impl IntoIterator<Item = (String, Tensor)>, version: Option<&str>) -> Vec<u8> {
    safetensors::serialize(
        tensors,
        version.map(|version| HashMap::from([("atg_format_version".into(), version.into())])),
    )
    .unwrap()
}

/// A file of format 2 with the checksum that `docs/format.md` defines.
fn sealed(mut tensors: HashMap<String, Tensor>) -> Vec<u8> {
    tensors.insert("checksum".into(), Tensor::zeros(32, DType::U8, &Device::Cpu).unwrap());
    let hash = blake3::hash(&file(tensors.clone(), Some("2")));
    tensors.insert("checksum".into(), Tensor::new(hash.as_bytes(), &Device::Cpu).unwrap());
    file(tensors, Some("2"))
}

/// The means and, if it has them, the variances on the recording.
fn answers(model: &Model) -> (Matrix, Option<Matrix>) {
    let x = model.layout.spread_rows(&recording(), 5).unwrap().x;
    (model.predict(&x).unwrap(), model.variances(&x).ok())
}

#[test]
fn a_saved_model_comes_back_whole_and_saves_to_the_same_bytes() {
    for (name, model) in &*MODELS {
        let bytes = to_safetensors(model).unwrap();
        let loaded = opened(&bytes).unwrap();
        assert_eq!(answers(&loaded), answers(model), "{name}");
        assert_eq!(postcard::to_stdvec(&loaded).unwrap(), postcard::to_stdvec(model).unwrap(), "{name}");
        assert_eq!(to_safetensors(&loaded).unwrap(), bytes, "{name}");
    }
}

#[test]
fn a_file_with_any_one_bit_flipped_is_refused() {
    let whole = to_safetensors(&MODELS[4].1).unwrap();
    for place in 0..whole.len() {
        let mut bytes = whole.clone();
        bytes[place] ^= 1 << (place % 8);
        assert!(opened(&bytes).is_err(), "byte {place} of {}", whole.len());
    }
}

/// These files are never written again: every later release must open them.
#[test]
fn files_of_format_1_give_their_recorded_answers() {
    let recorded: BTreeMap<String, [Vec<f64>; 2]> =
        serde_json::from_slice(&std::fs::read(fixture("models/answers.json")).unwrap()).unwrap();
    assert_eq!(recorded.len(), 8);
    for (name, expected) in recorded {
        let (means, variances) =
            answers(&load(&fixture(&format!("models/{name}.safetensors")), &Sequential::default()).unwrap());
        for (found, expected) in [means, variances.unwrap_or_else(Matrix::new)].iter().zip(expected) {
            let found = matrix::entries(found.as_ref());
            assert!(
                found.len() == expected.len()
                    && found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= 1e-4 * b.abs()),
                "{name}"
            );
        }
    }
}

/// The same for the newest format, with a state, a calibrated variance and all four limits.
#[test]
fn a_file_of_format_2_gives_its_recorded_answers() {
    let ran = crate::common::atg(&fixture("models"), &["run", "format_2.atg", "--no-cache"]);
    assert_eq!(ran.status, 0, "{}{}", ran.stdout, ran.stderr);
}

#[test]
fn a_pytorch_network_has_the_reference_outputs_and_fisher_variances() {
    let read = |name: &str| data::read(&[fixture(name)], &Default::default()).unwrap().log;
    let table = |log: &Log, names: &[&str]| {
        matrix::from_columns(&names.iter().map(|name| &log.column(name).unwrap()[..]).collect::<Vec<_>>())
    };
    let (data, queries) = (read("reference/network_data.csv"), read("reference/network_queries.csv"));
    let model = load(&fixture("reference/network.safetensors"), &Sequential::default()).unwrap();
    assert!(model.notes[0].contains("tanh is assumed"));
    let Map::Network(network, None) = &model.map else { panic!("it is a plain network") };

    let (x, y, at) = (table(&data, &["a", "b", "c"]), table(&data, &["target"]), table(&queries, &["a", "b", "c"]));
    let fisher = Posterior::Fisher(Fisher::of_network(network, x.as_ref(), y.as_ref(), None, Some(1e-3)).unwrap());
    for (found, name) in
        [(model.predict(&at).unwrap(), "mean"), (fisher.variances(network, at.as_ref()), "fisher_variance")]
    {
        for (found, expected) in found.col_as_slice(0).iter().zip(queries.column(name).unwrap().iter()) {
            assert!((found / expected - 1.0).abs() < 1e-8, "{name}: {found} against {expected}");
        }
    }
}

#[test]
fn pytorch_layers_are_ordered_by_number_and_may_lack_a_bias() {
    let layer = |name: &str, weight: f32| {
        (name.to_string(), Tensor::new(&[[weight]], &Device::Cpu).unwrap().to_dtype(DType::F16).unwrap())
    };
    let bytes = file([layer("net.10.weight", -3.0), layer("net.2.weight", 2.0)], None);
    let relu = Sequential { activation: Some(Activation::Relu), inputs: Some(vec!["speed".into()]), outputs: None };
    let model = from_safetensors(&bytes, &relu).unwrap();
    assert_eq!(model.predict(&matrix::from_columns(&[[1.0, -1.0]])).unwrap().col_as_slice(0), [-6.0, 0.0]);
    assert_eq!(model.layout.features.names, ["speed"]);
    assert!(model.notes[0].contains("several modules") && model.notes[1].contains("before `net.2.weight`"));
}

#[test]
fn an_activation_goes_only_where_the_pytorch_names_leave_room_for_one() {
    // x ↦ (x + 1, −2x + 1), (a, b) ↦ a + 3b − 1 = 3 − 5x, and z ↦ 2z + 1.
    let weights: [&[&[f64]]; 3] = [&[&[1.0], &[-2.0]], &[&[1.0, 3.0]], &[&[2.0]]];
    let biases: [&[f64]; 3] = [&[1.0, 1.0], &[-1.0], &[1.0]];
    let answer = |names: [&str; 3], activation| {
        let tensors = (0..3).flat_map(|layer| {
            let weight = Tensor::new(weights[layer].iter().map(|row| row.to_vec()).collect::<Vec<_>>(), &Device::Cpu);
            [("weight", weight), ("bias", Tensor::new(biases[layer], &Device::Cpu))]
                .map(|(kind, tensor)| (format!("{}.{kind}", names[layer]), tensor.unwrap()))
        });
        let model = from_safetensors(&file(tensors, None), &Sequential { activation, ..Sequential::default() })?;
        Ok((model.predict(&matrix::from_columns(&[[2.0]]))?[(0, 0)], model.notes.len()))
    };
    let relu = Some(Activation::Relu);
    for (names, activation, wanted) in [
        (["0", "1", "2"], None, Ok((-13.0, 0))),
        (["0", "1", "3"], relu, Ok((1.0, 0))),
        (["net.0", "net.1", "net.3"], relu, Ok((1.0, 0))),
        (["0", "1", "3"], None, Ok((2.0 * libm::tanh(-7.0) + 1.0, 1))),
        (["0", "2", "4"], relu, Ok((5.0, 0))),
        (["layers.0", "layers.1", "layers.2"], relu, Ok((5.0, 1))),
        (["fc1", "fc2", "fc3"], relu, Ok((5.0, 1))),
        (["0", "1", "2"], relu, Err("no place for an activation")),
        (
            ["net.0", "net.1", "net.2"],
            None,
            Err("whether an activation lies between `net.0.weight` and `net.1.weight`"),
        ),
        (["0.0", "0.2", "1.0"], None, Err("between `0.2.weight` and `1.0.weight`")),
        (["body.1", "body.3", "head.0"], relu, Err("which layer comes first")),
    ] {
        let found: atg::Result<(f64, usize)> = answer(names, activation);
        match (&found, wanted) {
            (Ok((y, notes)), Ok(wanted)) if (y - wanted.0).abs() < 1e-12 && *notes == wanted.1 => {}
            (Err(error), Err(words)) if error.message.contains(words) => {}
            _ => panic!("{names:?} gave {found:?}, not {wanted:?}"),
        }
    }
}

#[test]
fn a_file_that_is_no_model_is_refused_with_the_reason() {
    let zeros =
        |name: &str, shape: &[usize]| (name.to_string(), Tensor::zeros(shape, DType::F32, &Device::Cpu).unwrap());
    let whole = to_safetensors(&MODELS[0].1).unwrap();
    for (bytes, reason) in [
        (whole[..whole.len() - 1].to_vec(), "not a whole safetensors file"),
        (Vec::new(), "not a whole safetensors file"),
        (file([zeros("a", &[1])], Some("3")), "install a newer atg"),
        (file([zeros("a", &[1])], Some("1")), "damaged"),
        (file([zeros("a", &[1])], Some("2")), "its checksum is missing"),
        (file([zeros("0.weight", &[2, 3]), zeros("2.weight", &[1, 3])], None), "does not fit"),
        (file([zeros("0.weight", &[2, 3]), zeros("1.weight", &[2])], None), "not a Linear layer"),
        (file([zeros("0.weight", &[2, 3]), zeros("1.running_mean", &[2])], None), "belongs to no Linear layer"),
        (file([zeros("out.weight", &[2, 2]), zeros("up.weight", &[2, 2])], None), "which layer comes first"),
    ] {
        let message = opened(&bytes).unwrap_err().to_string();
        assert!(message.contains(reason), "{message}");
    }
}

/// Replaces, removes or repeats one part of a description, chosen by a random walk from its root.
fn mutate(value: &mut Value, random: &mut Random) {
    let descends = random.below(12) > 0;
    match value {
        Value::Array(items) if !items.is_empty() => {
            let index = random.below(items.len());
            match (descends, random.below(2)) {
                (true, _) => mutate(&mut items[index], random),
                (false, 0) => drop(items.remove(index)),
                (false, _) => items.push(items[index].clone()),
            }
        }
        Value::Object(fields) if descends && !fields.is_empty() => {
            let index = random.below(fields.len());
            mutate(fields.values_mut().nth(index).unwrap(), random);
        }
        _ => {
            let choices = json!([
                0,
                1,
                2,
                7,
                -1,
                -3,
                99_999,
                2147483647,
                -2147483647,
                4294967295u32,
                u64::MAX,
                0.5,
                1e308,
                -1e308,
                1e-320,
                null,
                [],
                "u",
                "y",
                true
            ]);
            *value = choices[random.below(20)].clone();
        }
    }
}

/// Everything that a user does with a loaded model. Errors are fine; a panic is not.
fn exercise(model: &Model) {
    let x = Matrix::zeros(2, model.layout.features.names.len());
    drop((model.predict(&x), model.variances(&x), model.covariance(&x, 0), model.equations(), model.coefficients()));
    drop(atg::learn::score(model, &recording(), atg::learn::Horizon::Free, 0));
    drop((to_c(model, "model"), to_onnx(model), to_safetensors(model)));
}

/// `ATG_FUZZ_CASES` runs it for longer.
#[test]
fn no_damage_to_a_file_makes_loading_or_using_it_panic() {
    let cases = std::env::var("ATG_FUZZ_CASES").map_or(3000, |cases| cases.parse().unwrap());
    let mut files: Vec<Vec<u8>> = MODELS.iter().map(|(_, model)| to_safetensors(model).unwrap()).collect();
    let newest = files.len();
    let released = ["committee", "dropout", "gp", "inverse", "linear", "operators", "polynomial", "sigmoid"];
    files.extend(released.map(|name| std::fs::read(fixture(&format!("models/{name}.safetensors"))).unwrap()));
    files.push(std::fs::read(fixture("reference/network.safetensors")).unwrap());
    let mut accepted = 0;
    for case in 0..cases {
        let mut random = Stream::new(case).random();
        let chosen = random.below(files.len());
        let mut bytes = files[chosen].clone();
        let mut tensors = candle_core::safetensors::load_buffer(&bytes, &Device::Cpu).unwrap();
        match tensors.get_mut("description").filter(|_| case % 4 > 0) {
            Some(text) => {
                let mut description = serde_json::from_slice(&text.to_vec1::<u8>().unwrap()).unwrap();
                (0..=random.below(2)).for_each(|_| mutate(&mut description, &mut random));
                *text = Tensor::new(description.to_string().as_bytes(), &Device::Cpu).unwrap();
                bytes = if chosen < newest { sealed(tensors) } else { file(tensors, Some("1")) };
            }
            None => {
                let place = random.below(bytes.len());
                bytes[place] = if case % 8 == 0 { b'0' + random.below(10) as u8 } else { random.bits() as u8 };
            }
        }
        let used = std::panic::catch_unwind(|| opened(&bytes).inspect(exercise).is_ok());
        accepted += u64::from(used.unwrap_or_else(|_| panic!("case {case} panicked")));
    }
    assert!(accepted > cases / 20 && accepted < cases * 9 / 10, "{accepted} of {cases} were accepted");
}
