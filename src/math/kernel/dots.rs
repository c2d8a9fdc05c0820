//! Dot products of columns: out(i, j) += aᵢ·bⱼ.
//!
//! This is the one sum across lanes. Row r adds into lane r mod 64 bytes, and a fixed tree then adds the lanes. Hardware
//! with narrower vectors makes several passes, each over its own lanes, and so rounds exactly alike.

use std::slice::{from_mut, from_ref};

use bytemuck::{Zeroable, cast_slice, cast_slice_mut};
use pulp::{Simd, WithSimd};

use super::lanes::Adder;
use super::{USUAL, chunks, is_usual};
use crate::math::simd::{Real, dispatch};

/// The bytes of `b` that stay in the first-level cache while `a` streams past them.
const RESIDENT: usize = 16 << 10;

/// Which products are wanted.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Part {
    All,
    /// Those with j ≥ i. A few others near the diagonal come with them.
    Triangle,
}

/// Adds aᵢ·bⱼ to `out[i·stride + j]`, for `counts` columns of `a` and of `b`. Columns are `height` long, in whole lines.
#[inline]
pub(crate) fn dots<T: Real>(
    out: &mut [T],
    stride: usize,
    a: &[T],
    b: &[T],
    height: usize,
    counts: [usize; 2],
    part: Part,
) {
    dispatch(&mut Dots { out, stride, a: cast_slice(a), b: cast_slice(b), height: height / T::LINE, counts, part });
}

/// A register tile is up to three columns of `a` by four of `b`.
struct Dots<'a, T: Real> {
    out: &'a mut [T],
    stride: usize,
    a: &'a [T::Line],
    b: &'a [T::Line],
    /// In lines.
    height: usize,
    counts: [usize; 2],
    part: Part,
}

impl<T: Real> WithSimd for &mut Dots<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let job = Dots { out: self.out, ..*self };
        match is_usual::<S, T>(job.height * T::LINE) {
            true => Dots { height: USUAL / T::LINE, ..job }.all(simd),
            false => job.all(simd),
        }
    }
}

impl<T: Real> Dots<'_, T> {
    #[inline(always)]
    fn all<S: Simd>(mut self, simd: S) {
        let adder = Adder::new(simd);
        let resident = 4 * (RESIDENT >> (4 * 64 * self.height).next_power_of_two().ilog2()).max(1);
        for block in chunks(0..self.counts[1], resident) {
            let (mut i, end) = (0, if self.part == Part::Triangle { block.end } else { self.counts[0] });
            while i < end {
                let first = if self.part == Part::Triangle { block.start.max(i / 4 * 4) } else { block.start };
                i += match end - i {
                    1 => self.strip::<S, 1>(adder, i, first, block.end),
                    2 | 4 => self.strip::<S, 2>(adder, i, first, block.end),
                    _ => self.strip::<S, 3>(adder, i, first, block.end),
                };
            }
        }
    }

    /// `A` columns of `a` from the i-th on, with those of `b` from the j-th to the end.
    #[inline(always)]
    fn strip<S: Simd, const A: usize>(&mut self, adder: Adder<S>, i: usize, mut j: usize, end: usize) -> usize {
        let a = columns::<T, A>(self.a, i, self.height);
        while j + 4 <= end {
            self.tile::<S, A, 4>(adder, a, i, j);
            j += 4;
        }
        match end - j {
            1 => self.tile::<S, A, 1>(adder, a, i, j),
            2 => self.tile::<S, A, 2>(adder, a, i, j),
            3 => self.tile::<S, A, 3>(adder, a, i, j),
            _ => {}
        }
        A
    }

    #[inline(always)]
    fn tile<S: Simd, const A: usize, const B: usize>(
        &mut self,
        adder: Adder<S>,
        a: [&[T::Line]; A],
        i: usize,
        j: usize,
    ) {
        let (b, height) = (columns::<T, B>(self.b, j, self.height), self.height);
        let mut sums = [[T::Line::zeroed(); 4]; A];
        match 64 / size_of::<T::Vector<S>>() {
            // Both halves at once, where the registers hold them.
            2 if A * B <= 6 => pass::<S, T, A, B, 2>(adder.simd, &mut sums, a, b, height, 0),
            2 => {
                pass::<S, T, A, B, 1>(adder.simd, &mut sums, a, b, height, 0);
                pass::<S, T, A, B, 1>(adder.simd, &mut sums, a, b, height, 1);
            }
            parts => {
                for part in 0..parts {
                    pass::<S, T, A, B, 1>(adder.simd, &mut sums, a, b, height, part);
                }
            }
        }
        for (p, lines) in sums.into_iter().enumerate() {
            let (out, totals) = (&mut self.out[(i + p) * self.stride + j..][..B], adder.add_four::<T>(lines));
            for q in 0..B {
                out[q] += totals[q];
            }
        }
    }
}

#[inline(always)]
fn columns<T: Real, const COUNT: usize>(lines: &[T::Line], first: usize, height: usize) -> [&[T::Line]; COUNT] {
    let (mut columns, mut rest) = ([&lines[..0]; COUNT], &lines[first * height..]);
    for column in &mut columns {
        (*column, rest) = rest.split_at(height);
    }
    columns
}

/// Writes the sums in the lanes of `PARTS` hardware vectors, from the `first` of a line on.
#[inline(always)]
fn pass<S: Simd, T: Real, const A: usize, const B: usize, const PARTS: usize>(
    simd: S,
    lines: &mut [[T::Line; 4]; A],
    a: [&[T::Line]; A],
    b: [&[T::Line]; B],
    height: usize,
    first: usize,
) {
    let mut sums = [[[T::Vector::<S>::zeroed(); A]; B]; PARTS];
    assert!(a.iter().chain(&b).all(|column| column.len() == height));
    for line in 0..height {
        for (part, sums) in sums.iter_mut().enumerate() {
            for (sums, b) in sums.iter_mut().zip(b) {
                let right = cast_slice(from_ref(&b[line]))[first + part];
                for (sum, a) in sums.iter_mut().zip(a) {
                    *sum = T::fused_vectors(simd, cast_slice(from_ref(&a[line]))[first + part], right, *sum);
                }
            }
        }
    }
    for (part, sums) in sums.iter().enumerate() {
        for (q, sums) in sums.iter().enumerate() {
            for (lines, &sum) in lines.iter_mut().zip(sums) {
                cast_slice_mut(from_mut(&mut lines[q]))[first + part] = sum;
            }
        }
    }
}
