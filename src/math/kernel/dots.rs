//! Dot products of columns: out(i, j) += aᵢ·bⱼ.
//!
//! This is the one sum across lanes. Row r adds into lane r mod 64 bytes, and a fixed tree then adds the lanes. Hardware
//! with narrower vectors makes several passes, each over its own lanes, and so rounds exactly alike.

use bytemuck::{Zeroable, cast_slice, cast_slice_mut};
use pulp::{Simd, WithSimd};

use crate::math::simd::{Real, dispatch};

/// Which products are wanted.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Part {
    All,
    /// Those with j ≥ i. A few others near the diagonal come with them.
    Triangle,
}

/// Adds aᵢ·bⱼ to `out[i·counts[1] + j]`, for `counts` columns of `a` and of `b`. Columns are `height` long, in whole
/// lines.
#[inline]
pub(crate) fn dots<T: Real>(out: &mut [T], a: &[T], b: &[T], height: usize, counts: [usize; 2], part: Part) {
    let a = Side { lines: cast_slice(a), count: counts[0], stride: counts[1] };
    let b = Side { lines: cast_slice(b), count: counts[1], stride: 1 };
    let (wide, narrow) = if a.count > 2 || part == Part::Triangle { (a, b) } else { (b, a) };
    dispatch(&mut Dots { out, wide, narrow, height: height / T::LINE, part });
}

/// A register tile is up to five columns of one side by two of the other.
struct Dots<'a, T: Real> {
    out: &'a mut [T],
    wide: Side<'a, T>,
    narrow: Side<'a, T>,
    /// In lines.
    height: usize,
    part: Part,
}

struct Side<'a, T: Real> {
    lines: &'a [T::Line],
    count: usize,
    /// The distance in `out` from one of its columns to the next.
    stride: usize,
}

impl<'a, T: Real> Side<'a, T> {
    #[inline(always)]
    fn columns<const COUNT: usize>(&self, first: usize, height: usize) -> [&'a [T::Line]; COUNT] {
        let mut columns = [&self.lines[..0]; COUNT];
        for (index, column) in columns.iter_mut().enumerate() {
            *column = &self.lines[(first + index) * height..][..height];
        }
        columns
    }
}

impl<T: Real> WithSimd for &mut Dots<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let mut i = 0;
        while i < self.wide.count {
            i += match self.wide.count - i {
                1 => self.strip::<S, 1>(simd, i),
                2 => self.strip::<S, 2>(simd, i),
                3 | 6 => self.strip::<S, 3>(simd, i),
                4 | 7 | 8 => self.strip::<S, 4>(simd, i),
                _ => self.strip::<S, 5>(simd, i),
            };
        }
    }
}

impl<T: Real> Dots<'_, T> {
    /// `WIDE` columns stay in the first-level cache while the other side streams past them.
    #[inline(always)]
    fn strip<S: Simd, const WIDE: usize>(&mut self, simd: S, i: usize) -> usize {
        let wide = self.wide.columns::<WIDE>(i, self.height);
        let mut j = if self.part == Part::Triangle { i } else { 0 };
        while j + 2 <= self.narrow.count {
            self.tile::<S, WIDE, 2>(simd, wide, i, j);
            j += 2;
        }
        if j < self.narrow.count {
            self.tile::<S, WIDE, 1>(simd, wide, i, j);
        }
        WIDE
    }

    #[inline(always)]
    fn tile<S: Simd, const WIDE: usize, const NARROW: usize>(
        &mut self,
        simd: S,
        wide: [&[T::Line]; WIDE],
        i: usize,
        j: usize,
    ) {
        let narrow = self.narrow.columns::<NARROW>(j, self.height);
        let passes = 64 / size_of::<T::Vector<S>>();
        let mut totals = [[T::zeroed(); NARROW]; WIDE];
        if passes <= 2 {
            let lower = pass::<S, T, WIDE, NARROW>(simd, wide, narrow, self.height, 0);
            let upper =
                if passes == 2 { pass::<S, T, WIDE, NARROW>(simd, wide, narrow, self.height, 1) } else { lower };
            for p in 0..WIDE {
                for q in 0..NARROW {
                    let sums = if passes == 2 { T::add_vectors(simd, lower[p][q], upper[p][q]) } else { lower[p][q] };
                    totals[p][q] = T::add_x86_lanes(simd, sums);
                }
            }
        } else {
            let mut lanes = [[T::Line::zeroed(); NARROW]; WIDE];
            for part in 0..passes {
                let sums = pass::<S, T, WIDE, NARROW>(simd, wide, narrow, self.height, part);
                for (line, &sum) in lanes.as_flattened_mut().chunks_exact_mut(1).zip(sums.as_flattened()) {
                    cast_slice_mut(line)[part] = sum;
                }
            }
            for (total, line) in totals.as_flattened_mut().iter_mut().zip(lanes.as_flattened_mut().chunks_exact_mut(1))
            {
                *total = add_lanes(cast_slice_mut(line));
            }
        }
        let (down, across) = (self.wide.stride, self.narrow.stride);
        let out = &mut self.out[i * down + j * across..];
        for (p, totals) in totals.iter().enumerate() {
            for (q, &total) in totals.iter().enumerate() {
                out[p * down + q * across] += total;
            }
        }
    }
}

/// The sums in one vector's part of the lanes.
#[inline(always)]
fn pass<S: Simd, T: Real, const WIDE: usize, const NARROW: usize>(
    simd: S,
    wide: [&[T::Line]; WIDE],
    narrow: [&[T::Line]; NARROW],
    height: usize,
    part: usize,
) -> [[T::Vector<S>; NARROW]; WIDE] {
    let mut sums = [[T::Vector::<S>::zeroed(); NARROW]; WIDE];
    for line in 0..height {
        for p in 0..WIDE {
            let left = cast_slice(std::slice::from_ref(&wide[p][line]))[part];
            for q in 0..NARROW {
                let right = cast_slice(std::slice::from_ref(&narrow[q][line]))[part];
                sums[p][q] = T::fused_vectors(simd, left, right, sums[p][q]);
            }
        }
    }
    sums
}

/// The fixed tree: adds the upper half to the lower until one number is left.
#[inline(always)]
pub(crate) fn add_lanes<T: Real>(lanes: &mut [T]) -> T {
    for half in [8, 4, 2, 1] {
        if half < T::LINE {
            for lane in 0..half {
                lanes[lane] += lanes[lane + half];
            }
        }
    }
    lanes[0]
}
