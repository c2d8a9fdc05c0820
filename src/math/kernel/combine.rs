//! Linear combinations of columns: outⱼ = Σₖ inputₖ·w(k, j).
//!
//! Each element is one chain of fused multiply-adds in the order of k. No step crosses lanes, so neither the width of a
//! vector nor the shape of a register tile can change a bit.

use std::ops::Range;

use bytemuck::{Zeroable, cast_slice, cast_slice_mut};
use pulp::{Simd, WithSimd};

use crate::math::simd::{Real, dispatch};

/// The factors w(k, j) of a combination.
#[derive(Clone, Copy)]
pub(crate) struct Weights<'a, T> {
    pub values: &'a [T],
    pub inputs: usize,
    pub outputs: usize,
    /// The distance between runs of `values`.
    pub stride: usize,
    /// Whether w(k, j) is at k·stride + j, and not at j·stride + k.
    pub by_input: bool,
}

/// What a chain begins with.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Start {
    Zero,
    /// What the output holds already.
    Keep,
}

/// Combines `rows` of columns that are `height` long. Both are in whole hardware vectors.
#[inline(never)]
pub(crate) fn combine<T: Real>(
    out: &mut [T],
    input: &[T],
    height: usize,
    rows: Range<usize>,
    weights: Weights<T>,
    start: Start,
) {
    dispatch(Combine { out, input, height, rows, weights, start });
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

impl<T: Real> WithSimd for Combine<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { out, input, height, rows, weights, start } = self;
        let lanes = size_of::<T::Vector<S>>() / size_of::<T>();
        let (height, rows) = (height / lanes, rows.start / lanes..rows.end / lanes);
        let tiles = Tiles { simd, out: cast_slice_mut(out), input: cast_slice(input), height, rows, weights, start };
        if weights.by_input { tiles.all::<true>() } else { tiles.all::<false>() }
    }
}

impl<S: Simd, T: Real> Tiles<'_, S, T> {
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

    #[inline(always)]
    fn columns<const WIDE: usize, const BY_INPUT: bool>(&mut self, output: usize) -> usize {
        let mut row = self.rows.start;
        if const { S::REGISTER_COUNT >= 32 } {
            while row + 4 <= self.rows.end {
                row += self.tile::<4, WIDE, BY_INPUT>(row, output);
            }
        }
        while row + 2 <= self.rows.end {
            row += self.tile::<2, WIDE, BY_INPUT>(row, output);
        }
        if row < self.rows.end {
            self.tile::<1, WIDE, BY_INPUT>(row, output);
        }
        WIDE
    }

    /// `TALL` vectors of `WIDE` outputs, held in registers.
    #[inline(always)]
    fn tile<const TALL: usize, const WIDE: usize, const BY_INPUT: bool>(&mut self, row: usize, output: usize) -> usize {
        let Weights { values, inputs, stride, .. } = self.weights;
        let mut sums = [[T::Vector::<S>::zeroed(); TALL]; WIDE];
        let mut runs = [&values[..0]; WIDE];
        for j in 0..WIDE {
            if self.start == Start::Keep {
                sums[j].copy_from_slice(&self.out[(output + j) * self.height + row..][..TALL]);
            }
            if !BY_INPUT {
                runs[j] = &values[(output + j) * stride..][..inputs];
            }
        }
        for k in 0..inputs {
            let column = &self.input[k * self.height + row..][..TALL];
            let run = if BY_INPUT { &values[k * stride + output..][..WIDE] } else { &[] };
            for j in 0..WIDE {
                let weight = if BY_INPUT { run[j] } else { runs[j][k] }.splat(self.simd);
                for i in 0..TALL {
                    sums[j][i] = T::fused_vectors(self.simd, column[i], weight, sums[j][i]);
                }
            }
        }
        for (j, sum) in sums.iter().enumerate() {
            self.out[(output + j) * self.height + row..][..TALL].copy_from_slice(sum);
        }
        TALL
    }
}
