//! A fitted function, with what gives its variance, to and from its stored form.

use candle_core::{DType, Device, Tensor};

use super::{ensure, v2};
use crate::learn::estimator::{Dropout, Fisher, Posterior};
use crate::learn::network::{Activation, Architecture, Network};
use crate::learn::{Kernel, Map, Members, Polynomial, Process, Spread, Sum};
use crate::math::{Cholesky, Matrix, View, matrix};
use crate::{Error, Result};

/// The highest degree that `polynomial` allows.
const DEGREE: usize = 20;

pub(super) fn store(map: &Map) -> v2::Function {
    let table = |table: &Matrix| v2::Matrix {
        rows: table.nrows(),
        columns: table.ncols(),
        entries: matrix::entries(table.as_ref()),
    };
    let fisher = |Fisher { root, noise }| v2::Fisher { root: root.packed(), noise };
    match map.clone() {
        Map::Polynomial(Polynomial { sums }, spread) => v2::Function::Polynomial {
            sums: sums.into_iter().map(|Sum { terms, coefficients }| v2::Sum { terms, coefficients }).collect(),
            spread: spread.map(|spread| match spread {
                Spread::Fisher(each) => v2::Spread::Fisher(each.into_iter().map(fisher).collect()),
                Spread::Members(each) => v2::Spread::Bagging(each.iter().map(|members| table(&members.0)).collect()),
            }),
        },
        Map::Network(network, posterior) => v2::Function::Network {
            hidden: network.architecture().hidden.clone(),
            activation: network.architecture().activation.name().into(),
            bypass: network.architecture().bypass,
            members: network.members(),
            control: network.control(),
            single: network.tensor().dtype() == DType::F32,
            parameters: network.flat(),
            posterior: posterior.map(|posterior| match posterior {
                Posterior::Fisher(own) => v2::Posterior::Fisher(fisher(own)),
                Posterior::Bagging => v2::Posterior::Bagging,
                Posterior::Dropout(Dropout { rate, floor, dropped }) => v2::Posterior::Dropout { rate, floor, dropped },
            }),
        },
        Map::Gp(processes) => {
            let process = |Process { kernel, inducing, weights, slopes, offset, prior, precision }| {
                let (Kernel { lengths, signal, trend, noise }, inducing) = (kernel, table(&inducing));
                let (prior, precision) = (prior.packed(), precision.packed());
                v2::Process { lengths, signal, trend, noise, inducing, weights, slopes, offset, prior, precision }
            };
            v2::Function::GaussianProcess(processes.into_iter().map(process).collect())
        }
    }
}

/// The function, if it has the sizes for this many features and targets.
pub(super) fn open(stored: v2::Function, inputs: usize, outputs: usize) -> Result<Map> {
    let map = match stored {
        v2::Function::Polynomial { sums, spread } => polynomial(sums, spread, inputs)?,
        v2::Function::Network { hidden, activation, bypass, members, control, single, parameters, posterior } => {
            let architecture =
                Architecture { inputs, hidden, outputs, activation: Activation::named(&activation)?, bypass };
            let rows = Tensor::new(parameters, &Device::Cpu)?.reshape((members.max(1), ()))?;
            let rows = rows.to_dtype(if single { DType::F32 } else { DType::F64 })?;
            let network = Network::from_tensor(architecture, rows, control)?;
            let posterior = posterior.map(|posterior| self::posterior(posterior, &network)).transpose()?;
            Map::Network(network, posterior)
        }
        v2::Function::GaussianProcess(processes) => {
            Map::Gp(processes.into_iter().map(|stored| process(stored, inputs)).collect::<Result<_>>()?)
        }
    };
    ensure("targets", map.targets() == outputs).map(|()| map)
}

fn polynomial(sums: Vec<v2::Sum>, spread: Option<v2::Spread>, features: usize) -> Result<Map> {
    let sums: Vec<Sum> = sums.into_iter().map(|v2::Sum { terms, coefficients }| Sum { terms, coefficients }).collect();
    for Sum { terms, coefficients } in &sums {
        let is_sound = |term: &Vec<usize>| term.len() <= DEGREE && term.iter().all(|&factor| factor < features);
        ensure("terms", terms.len() == coefficients.len() && terms.iter().all(is_sound))?;
        ensure("coefficients", coefficients.iter().all(|coefficient| coefficient.is_finite()))?;
    }
    let (spread, sizes): (_, Vec<usize>) = match spread {
        None => return Ok(Map::Polynomial(Polynomial { sums }, None)),
        Some(v2::Spread::Fisher(each)) => {
            let each = each.into_iter().map(|own| fisher(own, 1)).collect::<Result<Vec<_>>>()?;
            let sizes = each.iter().map(|fisher| fisher.root.size()).collect();
            (Spread::Fisher(each), sizes)
        }
        Some(v2::Spread::Bagging(each)) => {
            let sizes = each.iter().map(|members| members.rows).collect();
            (Spread::Members(each.into_iter().map(|own| table(own).map(Members)).collect::<Result<_>>()?), sizes)
        }
    };
    ensure("uncertainty", sums.iter().map(|sum| sum.terms.len()).eq(sizes))?;
    Ok(Map::Polynomial(Polynomial { sums }, Some(spread)))
}

fn posterior(stored: v2::Posterior, network: &Network) -> Result<Posterior> {
    let architecture = network.architecture();
    let (fits, posterior) = match stored {
        v2::Posterior::Fisher(stored) => {
            let fisher = fisher(stored, architecture.outputs)?;
            (
                [architecture.parameters(), architecture.features()].contains(&fisher.root.size()),
                Posterior::Fisher(fisher),
            )
        }
        v2::Posterior::Bagging => (network.members() >= 2, Posterior::Bagging),
        v2::Posterior::Dropout { rate, floor, dropped } => {
            let are_units =
                |(units, width): (&Vec<usize>, &usize)| units.is_sorted_by(|a, b| a < b) && units.last() < Some(width);
            let is_pass = |pass: &Vec<Vec<usize>>| {
                pass.len() == architecture.hidden.len() && pass.iter().zip(&architecture.hidden).all(are_units)
            };
            let in_range = rate > 0.0 && rate < 1.0 && floor >= 0.0 && floor.is_finite();
            (
                in_range && dropped.len() >= 2 && dropped.iter().all(is_pass),
                Posterior::Dropout(Dropout { rate, floor, dropped }),
            )
        }
    };
    ensure("uncertainty", fits).map(|()| posterior)
}

fn process(stored: v2::Process, features: usize) -> Result<Process> {
    let v2::Process { lengths, signal, trend, noise, inducing, weights, slopes, offset, prior, precision } = stored;
    let (inducing, prior, precision, points) = (table(inducing)?, factor(prior)?, factor(precision)?, weights.len());
    let sizes = [inducing.nrows(), prior.size(), inducing.ncols(), lengths.len(), slopes.len(), precision.size()];
    ensure("Gaussian process", sizes == [points, points, features, features, features, points + features + 1])?;
    Ok(Process {
        kernel: Kernel { lengths, signal, trend, noise },
        inducing,
        weights,
        slopes,
        offset,
        prior,
        precision,
    })
}

fn fisher(v2::Fisher { root, noise }: v2::Fisher, outputs: usize) -> Result<Fisher> {
    ensure("noise levels", noise.len() == outputs && noise.iter().all(|&noise| noise >= 0.0 && noise.is_finite()))?;
    Ok(Fisher { root: factor(root)?, noise })
}

fn factor(packed: Vec<f64>) -> Result<Cholesky> {
    Cholesky::from_packed(&packed).map_err(Error::failed)
}

fn table(v2::Matrix { rows, columns, entries }: v2::Matrix) -> Result<Matrix> {
    ensure(
        "matrices",
        rows.checked_mul(columns) == Some(entries.len()) && rows.max(columns) <= entries.len().max(1 << 20),
    )?;
    Ok(View::from_column_major_slice(&entries, rows, columns).to_owned())
}
