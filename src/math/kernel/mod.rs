//! The two matrix kernels, and the buffer that they work on. Lanes run along the rows, which are samples.

mod combine;
mod dots;
mod lanes;

use std::ops::{Deref, DerefMut, Range};

pub(crate) use combine::{Start, Weights, combine};
pub(crate) use dots::{Part, dots};
pub(crate) use lanes::add_lanes;

use super::View;
use super::simd::Real;

/// Rows of `f64` that are worked on at once. An odd number of cache lines, so that columns fall into different sets.
pub(crate) const CHUNK: usize = 248;

/// The height at which small networks work in `f32`. The kernels have a second copy for it, in which every address is a
/// constant away from another. Their jobs are so short that working addresses out takes a fifth of the time.
pub(crate) const USUAL: usize = 64;

#[inline(always)]
fn is_usual<S: pulp::Simd, T: Real>(height: usize) -> bool {
    (const { T::LINE == f32::LINE && size_of::<S::f32s>() >= 32 }) && height == USUAL
}

/// Numbers that begin on a cache line. Unaligned ones halve the kernels' speed.
#[derive(Debug)]
pub(crate) struct Aligned<T> {
    storage: Vec<T>,
    used: Range<usize>,
}

impl<T: Real> Aligned<T> {
    pub fn zeros(length: usize) -> Self {
        let storage = vec![T::zeroed(); length + T::LINE];
        let start = storage.as_ptr().align_offset(64);
        Self { storage, used: start..start + length }
    }
}

impl<T: Real> Clone for Aligned<T> {
    fn clone(&self) -> Self {
        let mut copy = Self::zeros(self.len());
        copy.copy_from_slice(self);
        copy
    }
}

impl<T> Deref for Aligned<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.storage[self.used.clone()]
    }
}

impl<T> DerefMut for Aligned<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.storage[self.used.clone()]
    }
}

/// Values of `W` lanes each, from the start of a cache line. A vector that straddles two lines costs twice as much.
#[derive(Debug)]
pub(crate) struct LaneVec<const W: usize>(Aligned<f64>);

impl<const W: usize> LaneVec<W> {
    pub fn zeros(length: usize) -> Self {
        Self(Aligned::zeros(length * W))
    }

    /// Each value in every lane.
    pub fn splat(values: impl IntoIterator<Item = f64>) -> Self {
        let values = Vec::from_iter(values);
        let mut own = Self::zeros(values.len());
        own.iter_mut().zip(values).for_each(|(lanes, value)| *lanes = [value; W]);
        own
    }
}

impl<const W: usize> Deref for LaneVec<W> {
    type Target = [[f64; W]];

    #[inline(always)]
    fn deref(&self) -> &[[f64; W]] {
        self.0.as_chunks().0
    }
}

impl<const W: usize> DerefMut for LaneVec<W> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [[f64; W]] {
        self.0.as_chunks_mut().0
    }
}

/// `0..rows` in pieces of at most `size`.
pub(crate) fn chunks(rows: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> + Clone {
    rows.clone().step_by(size).map(move |first| first..rows.end.min(first + size))
}

/// The height at which `rows` of `f64` fall into the fewest chunks of at most [`CHUNK`], with little padding.
pub(crate) fn chunk_height(rows: usize) -> usize {
    (rows.div_ceil(rows.div_ceil(CHUNK).max(1)).div_ceil(f64::LINE) | 1) * f64::LINE
}

/// Splits `rows` into the shares that threads take, at places that depend on the sizes alone. Each share keeps
/// `numbers` numbers of its own, so there are fewer when that is large.
pub(crate) fn shares(rows: usize, numbers: usize) -> Vec<Range<usize>> {
    let most = (rows / (3 * CHUNK)).max(rows.min(4 * CHUNK) / (2 * CHUNK)).min((1 << 25) / numbers.max(1));
    let count = 1 << most.clamp(1, 16).ilog2();
    (0..count).map(|share| rows * share / count..rows * (share + 1) / count).collect()
}

/// Copies `source` into columns of `height` numbers, with zeros below it.
pub(crate) fn pack<T: Real>(source: View, height: usize, panel: &mut [T]) {
    for (from, to) in source.col_iter().zip(panel.chunks_exact_mut(height)) {
        let (top, rest) = to.split_at_mut(source.nrows());
        match from.try_as_col_major() {
            Some(from) => top.iter_mut().zip(from.as_slice()).for_each(|(to, &from)| *to = T::of(from)),
            None => top.iter_mut().zip(from.iter()).for_each(|(to, &from)| *to = T::of(from)),
        }
        rest.fill(T::zeroed());
    }
}

/// Copies the top of each column of `height` numbers into `target`.
pub(crate) fn unpack<T: Real>(panel: &[T], height: usize, target: faer::MatMut<f64>) {
    for (from, to) in panel.chunks_exact(height).zip(target.col_iter_mut()) {
        let to = to.try_as_col_major_mut().expect("a Matrix is column-major").as_slice_mut();
        to.iter_mut().zip(from).for_each(|(to, &from)| *to = from.into());
    }
}
