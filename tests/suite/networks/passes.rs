//! The forward and backward kernels, against plain candle-nn and its autograd.

use atg::learn::network::{Activation, Architecture, Layer, Network};
use atg::math::{self, Matrix, View, matrix};
use candle_core::{Device, Module, Result, Tensor, Var};
use candle_nn::Linear;

use super::{assert_close, random_matrix};

fn tensor(matrix: View) -> Tensor {
    Tensor::from_vec(matrix::entries(matrix.transpose()), matrix.shape(), &Device::Cpu).unwrap()
}

fn matrix_of(tensor: &Tensor) -> Matrix {
    let rows = tensor.to_vec2::<f64>().unwrap();
    matrix::from_columns(&rows).transpose().to_owned()
}

/// The same network from candle-nn's own layers.
fn plain(architecture: &Architecture, parameters: &Tensor, x: &Tensor) -> Result<Tensor> {
    let linear = |layer: Layer| -> Result<Linear> {
        let block =
            parameters.narrow(0, layer.offset, layer.range().len())?.reshape((layer.outputs, layer.stride()))?;
        let bias = layer.biased.then(|| block.narrow(1, layer.inputs, 1)?.squeeze(1)).transpose()?;
        Ok(Linear::new(block.narrow(1, 0, layer.inputs)?.contiguous()?, bias))
    };
    let activation = |z: Tensor| match architecture.activation {
        Activation::Tanh => z.tanh(),
        Activation::Relu => z.relu(),
        Activation::Sigmoid => candle_nn::ops::sigmoid(&z),
        Activation::Silu => z.silu(),
    };
    let mut units = x.clone();
    for (index, layer) in architecture.layers().into_iter().enumerate() {
        units = linear(layer)?.forward(&if index == 0 { units } else { activation(units)? })?;
    }
    match architecture.bypass_layer() {
        Some(bypass) => units + linear(bypass)?.forward(x)?,
        None => Ok(units),
    }
}

fn architectures() -> impl Iterator<Item = Architecture> {
    let sizes = [(3, vec![10, 10], 1), (1, vec![1], 1), (5, vec![], 2), (7, vec![13, 4, 22], 3)];
    sizes.into_iter().enumerate().flat_map(|(index, (inputs, hidden, outputs))| {
        let bypass = index % 2 == 1;
        Activation::ALL.map(|activation| Architecture { inputs, hidden: hidden.clone(), outputs, activation, bypass })
    })
}

#[test]
fn outputs_and_gradients_agree_with_candle_autograd() -> Result<()> {
    for architecture in architectures() {
        let members = Var::from_tensor(&tensor(random_matrix(2, architecture.parameters(), 1).as_ref()))?;
        let x = Var::from_tensor(&tensor(random_matrix(259, architecture.inputs, 2).as_ref()))?;
        let fused = Network::from_tensor(architecture.clone(), members.as_tensor().clone(), 2).unwrap().forward(&x)?;
        let oracle =
            ((plain(&architecture, &members.get(0)?, &x)? + plain(&architecture, &members.get(1)?, &x)?)? / 2.0)?;
        assert_close(matrix_of(&fused).as_ref(), matrix_of(&oracle).as_ref(), 1e-12);

        let (fused, oracle) = (fused.sqr()?.mean_all()?.backward()?, oracle.sqr()?.mean_all()?.backward()?);
        for variable in [&members, &x] {
            let (found, expected) = (matrix_of(fused.get(variable).unwrap()), matrix_of(oracle.get(variable).unwrap()));
            assert_close(found.as_ref(), expected.as_ref(), 1e-11);
        }
    }
    Ok(())
}

#[test]
fn jacobians_agree_with_candle_autograd() -> Result<()> {
    for architecture in architectures() {
        let (flat, rows) = (random_matrix(architecture.parameters(), 1, 3), random_matrix(130, architecture.inputs, 4));
        let (flat, output) = (flat.col_as_slice(0), architecture.outputs - 1);
        let (parameters, x) = (Var::new(flat, &Device::Cpu)?, Var::from_tensor(&tensor(rows.subrows(129, 1)))?);
        let slopes = plain(&architecture, &parameters, &x)?.get(0)?.get(output)?.backward()?;
        let by_parameters = matrix_of(&slopes.get(&parameters).unwrap().unsqueeze(0)?);
        assert_close(
            architecture.jacobian(flat, rows.as_ref(), output..output + 1).subrows(129, 1),
            by_parameters.as_ref(),
            1e-12,
        );
        let by_inputs = matrix_of(slopes.get(&x).unwrap());
        assert_close(
            architecture.input_jacobian(flat, rows.as_ref(), output).subrows(129, 1),
            by_inputs.as_ref(),
            1e-12,
        );
    }
    Ok(())
}

#[test]
fn an_evaluator_gives_the_bits_of_a_batch_prediction() {
    for architecture in architectures() {
        let members = tensor(random_matrix(4, architecture.parameters(), 5).as_ref());
        let network = Network::from_tensor(architecture.clone(), members, 3).unwrap();
        let x = random_matrix(16, architecture.inputs, 6);
        let expected = network.predict(x.as_ref());
        for rows in [1, 2, 10, 16] {
            let (mut evaluator, mut y) = (network.evaluator(rows), vec![f64::NAN; 16 * architecture.outputs]);
            (0..2).for_each(|_| evaluator.run(&matrix::entries(x.as_ref()), 16, &mut y));
            let found = View::from_column_major_slice(&y, 16, architecture.outputs);
            assert_eq!(found.subrows(0, rows), expected.subrows(0, rows), "{architecture}, {rows} rows");
        }
        let (row, mut y): (Vec<f64>, _) = (x.row(0).iter().copied().collect(), vec![f64::NAN; architecture.outputs]);
        network.evaluator(1).run(&row, 1, &mut y);
        assert!(y.iter().eq(expected.row(0).iter()), "{architecture}, one row without gaps");
    }
}

#[test]
fn tanh_is_accurate_everywhere() {
    let points = (-4000..4000).map(|step| f64::from(step) * 0.00637).chain([1e-300, -1e-9, 1e300, f64::NEG_INFINITY]);
    for x in points {
        assert!((math::tanh(x) - libm::tanh(x)).abs() <= 1e-15, "at {x}");
    }
    assert!(math::tanh(f64::NAN).is_nan());
}
