//! Linear combinations of columns: outⱼ = Σₖ inputₖ·w(k, j).
//!
//! Each element is one chain of fused multiply-adds in the order of k. No step crosses lanes, so neither the width of a
//! vector nor the shape of a register tile can change a bit.

use std::ops::Range;

use bytemuck::{Zeroable, cast_slice, cast_slice_mut};
use pulp::{Simd, WithSimd};

use super::{USUAL, is_usual};
use crate::math::simd::{Real, dispatch};

/// The factors w(k, j) of a combination, in whole runs of `stride` values.
#[derive(Clone, Copy)]
pub(crate) struct Weights<'a, T> {
    values: &'a [T],
    stride: usize,
    inputs: usize,
    outputs: usize,
    /// If there is a run for each input, the place of the first output in it. Otherwise each output has a run.
    first: Option<usize>,
}

impl<'a, T> Weights<'a, T> {
    /// w(k, j) is at j·inputs + k.
    pub fn by_output(values: &'a [T], inputs: usize, outputs: usize) -> Self {
        Self { values, stride: inputs, inputs, outputs, first: None }
    }

    /// w(k, j) is at k·stride + outputs.start + j.
    pub fn by_input(values: &'a [T], stride: usize, inputs: usize, outputs: Range<usize>) -> Self {
        Self { values, stride, inputs, outputs: outputs.len(), first: Some(outputs.start) }
    }
}

/// What a chain begins with.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Start {
    Zero,
    /// What the output holds already.
    Keep,
    /// The last weight of each output's run, whose input is taken to be 1.
    Bias,
}

/// Combines `rows` of columns that are `height` long. Both are in whole hardware vectors.
#[inline]
pub(crate) fn combine<T: Real>(
    out: &mut [T],
    input: &[T],
    height: usize,
    rows: Range<usize>,
    weights: Weights<T>,
    start: Start,
) {
    dispatch(&mut Combine { out, input, height, rows, weights, start });
}

struct Combine<'a, T> {
    out: &'a mut [T],
    input: &'a [T],
    height: usize,
    rows: Range<usize>,
    weights: Weights<'a, T>,
    start: Start,
}

/// The same job, counted in vectors.
struct Tiles<'a, S: Simd, T: Real> {
    simd: S,
    out: &'a mut [T::Vector<S>],
    input: &'a [T::Vector<S>],
    height: usize,
    rows: Range<usize>,
    weights: Weights<'a, T>,
    start: Start,
}

impl<T: Real> WithSimd for &mut Combine<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Combine { ref mut out, input, height, ref rows, weights, start } = *self;
        let lanes = size_of::<T::Vector<S>>() / size_of::<T>();
        let is_usual = is_usual::<S, T>(height) && *rows == (0..height);
        let (height, rows) = (height / lanes, rows.start / lanes..rows.end / lanes);
        let tiles = Tiles { simd, out: cast_slice_mut(out), input: cast_slice(input), height, rows, weights, start };
        if is_usual {
            Tiles { height: USUAL / lanes, rows: 0..USUAL / lanes, ..tiles }.either()
        } else {
            tiles.either()
        }
    }
}

impl<S: Simd, T: Real> Tiles<'_, S, T> {
    #[inline(always)]
    fn either(self) {
        if self.weights.first.is_some() { self.all::<true>() } else { self.all::<false>() }
    }

    #[inline(always)]
    fn all<const BY_INPUT: bool>(mut self) {
        let mut output = 0;
        while output < self.weights.outputs {
            output += match self.weights.outputs - output {
                1 => self.columns::<1, BY_INPUT>(output),
                2 => self.columns::<2, BY_INPUT>(output),
                3 | 6 => self.columns::<3, BY_INPUT>(output),
                4 | 7 | 8 => self.columns::<4, BY_INPUT>(output),
                _ => self.columns::<5, BY_INPUT>(output),
            };
        }
    }

    /// Fewer outputs take taller tiles, so that enough chains are in flight to hide the latency of each.
    #[inline(always)]
    fn columns<const WIDE: usize, const BY_INPUT: bool>(&mut self, output: usize) -> usize {
        let Self { simd, input, height, weights, start, .. } = *self;
        let mut strip = Strip::<S, T, WIDE> {
            simd,
            input,
            height,
            weights,
            start,
            place: weights.first.unwrap_or(0) + output,
            runs: [&[]; WIDE],
            out: std::array::from_fn(|_| Default::default()),
        };
        for j in 0..WIDE {
            (strip.out[j], self.out) = std::mem::take(&mut self.out).split_at_mut(height);
            if !BY_INPUT {
                strip.runs[j] = &weights.values[(output + j) * weights.stride..][..weights.inputs];
            }
        }
        let (mut row, end) = (self.rows.start, self.rows.end.min(height));
        if const { S::REGISTER_COUNT >= 32 || WIDE <= 2 } {
            while end.saturating_sub(row) >= 4 {
                row += strip.tile::<4, BY_INPUT>(row);
            }
        }
        while end.saturating_sub(row) >= 2 {
            row += strip.tile::<2, BY_INPUT>(row);
        }
        if row < end {
            strip.tile::<1, BY_INPUT>(row);
        }
        WIDE
    }
}

/// `WIDE` output columns. Every slice has a length that the compiler can see, so few bounds checks stay in the loops.
struct Strip<'a, S: Simd, T: Real, const WIDE: usize> {
    simd: S,
    input: &'a [T::Vector<S>],
    height: usize,
    weights: Weights<'a, T>,
    start: Start,
    /// Where its weights begin in each input's run.
    place: usize,
    /// Or each output's own run.
    runs: [&'a [T]; WIDE],
    out: [&'a mut [T::Vector<S>]; WIDE],
}

impl<S: Simd, T: Real, const WIDE: usize> Strip<'_, S, T, WIDE> {
    /// `TALL` vectors of each output, held in registers.
    #[inline(always)]
    fn tile<const TALL: usize, const BY_INPUT: bool>(&mut self, row: usize) -> usize {
        let Weights { mut values, mut inputs, stride, .. } = self.weights;
        let rows = row..row + TALL;
        assert!(rows.start < rows.end && rows.end <= self.height);
        let mut sums = [[T::Vector::<S>::zeroed(); TALL]; WIDE];
        if self.start == Start::Keep {
            for (sum, out) in sums.iter_mut().zip(&self.out) {
                sum.copy_from_slice(&out[rows.clone()]);
            }
        }
        if !BY_INPUT && self.start == Start::Bias {
            inputs -= 1;
            for (sum, run) in sums.iter_mut().zip(self.runs) {
                *sum = [run[inputs].splat(self.simd); TALL];
            }
        }
        let (mut input, mut run) = (self.input, values);
        for k in 0..inputs {
            let column;
            (column, input) = input.split_at(self.height);
            let column = &column[rows.clone()];
            if BY_INPUT {
                (run, values) = values.split_at(stride);
                run = &run[self.place..][..WIDE];
            }
            for j in 0..WIDE {
                let weight = if BY_INPUT { run[j] } else { self.runs[j][k] }.splat(self.simd);
                for i in 0..TALL {
                    sums[j][i] = T::fused_vectors(self.simd, column[i], weight, sums[j][i]);
                }
            }
        }
        for (sum, out) in sums.iter().zip(&mut self.out) {
            out[rows.clone()].copy_from_slice(sum);
        }
        TALL
    }
}
