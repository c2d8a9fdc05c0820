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

/// Adds aᵢ·bⱼ to `out[i·count + j]`, where `b` has `count` columns. Columns are `height` long, in whole lines.
#[inline(never)]
pub(crate) fn dots<T: Real>(out: &mut [T], a: &[T], b: &[T], height: usize, count: usize, part: Part) {
    dispatch(Dots { out, a, b, height, count, part });
}

struct Dots<'a, T> {
    out: &'a mut [T],
    a: &'a [T],
    b: &'a [T],
    height: usize,
    count: usize,
    part: Part,
}

impl<T: Real> WithSimd for Dots<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        // A block of b stays in the first-level cache while the columns of a stream past it.
        let block = if self.height * size_of::<T>() > 1024 { 8 } else { 16 };
        let all = self.a.len() / self.height;
        let mut first = 0;
        while first < self.count {
            let last = self.count.min(first + block);
            let wanted = if self.part == Part::Triangle { last } else { all };
            let mut i = 0;
            while i < wanted {
                i += match wanted - i {
                    1 => self.strip::<S, 1>(simd, i, first, last),
                    2 | 4 => self.strip::<S, 2>(simd, i, first, last),
                    _ => self.strip::<S, 3>(simd, i, first, last),
                };
            }
            first = last;
        }
    }
}

impl<T: Real> Dots<'_, T> {
    #[inline(always)]
    fn strip<S: Simd, const A: usize>(&mut self, simd: S, i: usize, first: usize, last: usize) -> usize {
        let mut j = if self.part == Part::Triangle { first.max(i / 4 * 4) } else { first };
        while j < last {
            j += match last - j {
                1 => self.tile::<S, A, 1>(simd, i, j),
                2 => self.tile::<S, A, 2>(simd, i, j),
                3 | 5 | 6 => self.tile::<S, A, 3>(simd, i, j),
                _ => self.tile::<S, A, 4>(simd, i, j),
            };
        }
        A
    }

    #[inline(always)]
    fn tile<S: Simd, const A: usize, const B: usize>(&mut self, simd: S, i: usize, j: usize) -> usize {
        let a = columns::<T, A>(self.a, i, self.height);
        let b = columns::<T, B>(self.b, j, self.height);
        let mut lanes = [[T::Line::zeroed(); B]; A];
        for pass in 0..64 / size_of::<T::Vector<S>>() {
            let mut sums = [[T::Vector::<S>::zeroed(); B]; A];
            for line in 0..self.height / T::LINE {
                for q in 0..B {
                    let right = cast_slice::<_, T::Vector<S>>(&b[q][line..=line])[pass];
                    for p in 0..A {
                        let left = cast_slice::<_, T::Vector<S>>(&a[p][line..=line])[pass];
                        sums[p][q] = T::fused_vectors(simd, left, right, sums[p][q]);
                    }
                }
            }
            for p in 0..A {
                for q in 0..B {
                    cast_slice_mut(&mut lanes[p][q..=q])[pass] = sums[p][q];
                }
            }
        }
        for (p, lanes) in lanes.iter_mut().enumerate() {
            let out = &mut self.out[(i + p) * self.count + j..][..B];
            for q in 0..B {
                out[q] += add_lanes::<T>(cast_slice_mut(&mut lanes[q..=q]));
            }
        }
        B
    }
}

#[inline(always)]
fn columns<T: Real, const COUNT: usize>(panel: &[T], first: usize, height: usize) -> [&[T::Line]; COUNT] {
    let (lines, height) = (cast_slice::<T, T::Line>(panel), height / T::LINE);
    let mut columns = [&lines[..0]; COUNT];
    for (index, column) in columns.iter_mut().enumerate() {
        *column = &lines[(first + index) * height..][..height];
    }
    columns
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
