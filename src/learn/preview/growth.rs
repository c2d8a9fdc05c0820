//! Hidden units are added where they explain the errors, and dropped where they explain nothing.
//!
//! Gradient steps take very long to sharpen a unit into a friction step, so units are picked ready-made from a pool.
//! A linear plant gets none, and keeps the small variance of a linear fit.

use super::bank::Feature;
use super::last_layer::LastLayer;
use super::net::{Net, Unit, Weight, activation};
use super::samples::Samples;
use crate::math::{Random, matrix};

const POOL: usize = 64;

/// The incoming weights of a unit that reads one to three features, and bends at a random row or at rest.
pub fn random_unit(features: &[Feature], x: &[Vec<f64>], random: &mut Random) -> Vec<f64> {
    let mut weights = vec![0.0; x.len()];
    let (reads, total) = ([1, 1, 2, 3][random.below(4)], features.iter().map(|feature| feature.relevance()).sum());
    let sharpest = if reads == 1 { 8.0 } else { 1.5 };
    let sharpness = libm::exp(random.uniform(libm::log(0.4), libm::log(sharpest)));
    for _ in 0..reads {
        let mut ticket = random.uniform(0.0, total);
        let drawn = features.iter().position(|feature| {
            ticket -= feature.relevance();
            ticket < 0.0
        });
        weights[drawn.unwrap_or(0)] = if reads == 1 { sharpness } else { sharpness * 0.7 * random.normal() };
    }
    if random.below(10) < 7 {
        let row = random.below(x[0].len());
        weights[features.len()] = -weights.iter().zip(x).map(|(weight, column)| weight * column[row]).sum::<f64>();
    }
    weights
}

/// Drops idle units, adds useful ones and refits the last layer. Returns how many it added.
pub(super) fn regrow(net: &mut Net, samples: &Samples, random: &mut Random) -> Option<usize> {
    let (x, targets) = (net.x(samples), net.noise.len());
    // The gain in likelihood that the best of a pool of useless units reaches by chance, with correlated errors.
    let chance = (14.0 + 3.0 * targets as f64) / samples.count();
    let mut layer = LastLayer::fit(net, &x, samples)?;
    while let Some((idlest, salience)) =
        layer.saliences(net.units.len()).into_iter().enumerate().min_by(|a, b| a.1.total_cmp(&b.1))
    {
        if salience > 0.5 * chance {
            break;
        }
        net.units.remove(idlest);
        layer = LastLayer::fit(net, &x, samples)?;
    }
    let room = (320.0 * (targets as f64 / 2.0).max(1.0)).min(0.7 * samples.count() * targets as f64);
    let most = (room as usize / (x.len() + targets)).min(12 + 8 * targets);
    let features = net.bank.features();
    let pool: Vec<Vec<f64>> = (0..POOL * targets.min(3)).map(|_| random_unit(&features, &x, random)).collect();
    let means: Vec<_> = pool.iter().map(|unit| samples.average(&activation(unit.iter().copied(), &x))).collect();
    let (mut columns, before) = (layer.unexplained(&matrix::from_columns(&means)), net.units.len());
    while net.units.len() < most.min(before + 1 + targets) {
        let (best, gain) =
            columns.iter().map(|column| layer.gain(column)).enumerate().max_by(|a, b| a.1.total_cmp(&b.1))?;
        if gain < chance {
            break;
        }
        layer.absorb(&columns[best].clone(), &mut columns);
        let incoming = pool[best].iter().map(|&value| Weight::loose(value)).collect();
        net.units.push(Unit { incoming, outgoing: vec![Weight::loose(0.0); targets] });
    }
    LastLayer::fit(net, &x, samples)?.apply(net);
    Some(net.units.len() - before)
}
