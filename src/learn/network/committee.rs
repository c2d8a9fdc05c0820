//! A trained network: one or more members of one architecture.

use std::ops::Range;

use candle_core::{DType, Device, Tensor, WithDType};
use serde::{Deserialize, Serialize};

use super::{Architecture, Pass};
use crate::math::{Matrix, View, add_scaled, map_rows};
use crate::{Error, Result};

/// Members of one architecture. The prediction is the mean of the first [`control`](Self::control) of them.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(into = "Stored", try_from = "Stored")]
pub struct Network {
    architecture: Architecture,
    /// A row for each member: `f32` if that is what they were trained in, else `f64`.
    parameters: Tensor,
    control: usize,
}

impl Network {
    /// A network of one member, from its flat parameters.
    pub fn new(architecture: Architecture, parameters: &[f64]) -> Result<Self> {
        Self::of_members(architecture, vec![parameters.into()], 1)
    }

    /// A network from each member's flat parameters, of which at most `control` give the prediction.
    pub fn of_members(architecture: Architecture, members: Vec<Vec<f64>>, control: usize) -> Result<Self> {
        let control = control.min(members.len());
        Self::from_tensor(architecture, Tensor::new(members, &Device::Cpu)?, control)
    }

    /// A network from a tensor of `f32` or `f64` with a row of parameters for each member.
    pub fn from_tensor(architecture: Architecture, parameters: Tensor, control: usize) -> Result<Self> {
        architecture.check()?;
        let (members, count) = parameters.dims2()?;
        let is_real = matches!(parameters.dtype(), DType::F32 | DType::F64);
        if count != architecture.parameters() || !(1..=members).contains(&control) || !is_real {
            return Err(Error::invalid("a network's parameters do not fit its architecture")
                .hint("give each member as many as the architecture has"));
        }
        let network = Self { architecture, parameters, control };
        if !network.flat::<f64>().iter().all(|value| value.is_finite()) {
            return Err(Error::failed("a network's parameters are not finite").hint("train it again, at a lower rate"));
        }
        Ok(network)
    }

    /// Its sizes.
    pub fn architecture(&self) -> &Architecture {
        &self.architecture
    }

    /// A row of parameters for each member.
    pub fn tensor(&self) -> &Tensor {
        &self.parameters
    }

    /// How many members it has.
    pub fn members(&self) -> usize {
        self.parameters.dims()[0]
    }

    /// How many of them give the prediction.
    pub fn control(&self) -> usize {
        self.control
    }

    /// One member's flat parameters, laid out as the [`Architecture`] says.
    pub fn member<T: WithDType>(&self, member: usize) -> Vec<T> {
        let row = self.parameters.get(member).and_then(|row| row.to_dtype(T::DTYPE)?.to_vec1());
        row.expect("the member exists")
    }

    /// Every member's parameters, one after the other.
    pub fn flat<T: WithDType>(&self) -> Vec<T> {
        let flat = self.parameters.flatten_all().and_then(|flat| flat.to_dtype(T::DTYPE)?.to_vec1());
        flat.expect("a tensor of reals converts")
    }

    /// The prediction for each row of `x`.
    pub fn predict(&self, x: View) -> Matrix {
        let members: Vec<Vec<f64>> = (0..self.control).map(|member| self.member(member)).collect();
        self.architecture.predict_mean(&members, x)
    }
}

/// Functions of flat parameters, for those who train a network their own way. A row of `x` is a sample.
impl Architecture {
    /// The outputs.
    pub fn predict(&self, parameters: &[f64], x: View) -> Matrix {
        self.predict_mean(&[parameters], x)
    }

    /// The derivatives of the sum of some outputs: a column for each parameter.
    pub fn jacobian(&self, parameters: &[f64], x: View, outputs: Range<usize>) -> Matrix {
        self.map_rows(x, self.parameters(), |pass, rows, out| {
            pass.forward(parameters, |_, _| ());
            pass.differentiate(parameters, outputs.clone(), rows);
            pass.jacobian(out);
        })
    }

    /// The derivatives of one output: a column for each input.
    pub fn input_jacobian(&self, parameters: &[f64], x: View, output: usize) -> Matrix {
        self.map_rows(x, self.inputs, |pass, rows, out| {
            pass.forward(parameters, |_, _| ());
            pass.differentiate(parameters, [output], rows);
            out.copy_from_slice(pass.input_deltas(parameters));
        })
    }

    /// What the output layer and the bypass weigh: any output's derivatives by the parameters that it has to itself.
    pub fn last_features(&self, parameters: &[f64], x: View) -> Matrix {
        self.map_rows(x, self.features(), |pass, _, out| {
            pass.predict(parameters);
            pass.features(out);
        })
    }

    pub(super) fn predict_mean(&self, members: &[impl AsRef<[f64]> + Sync], x: View) -> Matrix {
        self.map_rows(x, self.outputs, |pass, _, out| pass.predict_mean(members, out))
    }

    /// A matrix of `columns` that `fill` writes a chunk at a time, given a pass loaded with that many rows of `x`.
    fn map_rows(&self, x: View, columns: usize, fill: impl Fn(&mut Pass<f64>, usize, &mut [f64]) + Sync) -> Matrix {
        assert_eq!(x.ncols(), self.inputs);
        let pass = |height| Pass::new(self, height);
        map_rows(x, columns, pass, |pass, rows, _, out| {
            pass.load(rows);
            fill(pass, rows.nrows(), out);
        })
    }
}

impl Pass<f64> {
    /// The mean of the members' outputs.
    pub(super) fn predict_mean(&mut self, members: &[impl AsRef<[f64]>], mean: &mut [f64]) {
        mean.fill(0.0);
        for member in members {
            self.predict(member.as_ref());
            add_scaled(mean, 1.0 / members.len() as f64, self.outputs());
        }
    }
}

impl From<candle_core::Error> for Error {
    fn from(error: candle_core::Error) -> Self {
        Self::failed(error.to_string())
    }
}

#[derive(Serialize, Deserialize)]
struct Stored {
    architecture: Architecture,
    members: usize,
    control: usize,
    single: bool,
    parameters: Vec<f64>,
}

impl From<Network> for Stored {
    fn from(network: Network) -> Self {
        let (members, single) = (network.members(), network.parameters.dtype() == DType::F32);
        let parameters = network.flat();
        Self { architecture: network.architecture, members, control: network.control, single, parameters }
    }
}

impl TryFrom<Stored> for Network {
    type Error = Error;

    fn try_from(Stored { architecture, members, control, single, parameters }: Stored) -> Result<Self> {
        let tensor = Tensor::new(parameters, &Device::Cpu)?.reshape((members.max(1), ()))?;
        Self::from_tensor(architecture, tensor.to_dtype(if single { DType::F32 } else { DType::F64 })?, control)
    }
}
