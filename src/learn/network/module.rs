//! A network as a candle module: one custom operation on the fixed-order kernels, since candle's own `matmul` and
//! `tanh` round differently on each CPU.

use candle_core::{CpuStorage, CustomOp2, DType, Layout, Result, Shape, Tensor, bail};
use candle_nn::Module;

use super::{Architecture, Network, Pass};
use crate::math::kernel::{CHUNK, chunks, pack, unpack};
use crate::math::{Matrix, View, matrix};

/// Maps a tensor with a row for each sample to the prediction, in `f64`. Gradients reach the input, and the parameters
/// if the network was made from a variable.
impl Module for Network {
    fn forward(&self, x: &Tensor) -> Result<Tensor> {
        let members = self.tensor().narrow(0, 0, self.control())?.to_dtype(DType::F64)?.contiguous()?;
        x.to_dtype(DType::F64)?.contiguous()?.apply_op2(&members, MeanOfMembers(self.architecture().clone()))
    }
}

struct MeanOfMembers(Architecture);

fn numbers<'a>(storage: &'a CpuStorage, layout: &Layout) -> Result<&'a [f64]> {
    Ok(&storage.as_slice()?[layout.start_offset()..][..layout.shape().elem_count()])
}

impl CustomOp2 for MeanOfMembers {
    fn name(&self) -> &'static str {
        "network"
    }

    fn cpu_fwd(&self, x: &CpuStorage, x_at: &Layout, members: &CpuStorage, at: &Layout) -> Result<(CpuStorage, Shape)> {
        let (rows, inputs) = x_at.shape().dims2()?;
        if inputs != self.0.inputs {
            bail!("the network takes {} inputs, but the tensor has {inputs} columns", self.0.inputs);
        }
        let members: Vec<&[f64]> = numbers(members, at)?.chunks(self.0.parameters()).collect();
        let y = self.0.predict_mean(&members, View::from_row_major_slice(numbers(x, x_at)?, rows, inputs));
        Ok((CpuStorage::F64(matrix::entries(y.transpose())), (rows, self.0.outputs).into()))
    }

    fn bwd(
        &self,
        x: &Tensor,
        members: &Tensor,
        _: &Tensor,
        seeds: &Tensor,
    ) -> Result<(Option<Tensor>, Option<Tensor>)> {
        let ((rows, inputs), (count, parameters)) = (x.dims2()?, members.dims2()?);
        let (samples, seeds) = (x.flatten_all()?.to_vec1()?, (seeds / count as f64)?.flatten_all()?.to_vec1()?);
        let samples = View::from_row_major_slice(&samples, rows, inputs);
        let seeds = View::from_row_major_slice(&seeds, rows, self.0.outputs);

        let mut pass = Pass::new(&self.0, CHUNK);
        let (mut by_inputs, mut by_parameters) = (Matrix::zeros(rows, inputs), vec![0.0; count * parameters]);
        for (member, gradient) in members.to_vec2::<f64>()?.iter().zip(by_parameters.chunks_mut(parameters)) {
            let mut share = Matrix::zeros(rows, inputs);
            for chunk in chunks(0..rows, CHUNK) {
                pass.load(samples.subrows(chunk.start, chunk.len()));
                pass.forward(member, |_, _| ());
                pack(seeds.subrows(chunk.start, chunk.len()), CHUNK, pass.outputs_and_seeds().1);
                pass.backward(member);
                pass.add_gradient(gradient);
                unpack(pass.input_deltas(member), CHUNK, share.subrows_mut(chunk.start, chunk.len()));
            }
            by_inputs += share;
        }
        let by_inputs = Tensor::from_vec(matrix::entries(by_inputs.transpose()), x.shape(), x.device())?;
        Ok((Some(by_inputs), Some(Tensor::from_vec(by_parameters, members.shape(), x.device())?)))
    }
}
