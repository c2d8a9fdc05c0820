//! Products of vectors and matrices, with the same bits on every CPU. Sizes that do not match are a bug, and panic.

use std::ops::Range;

use faer::MatMut;
use rayon::prelude::*;

use super::kernel::{
    Aligned, CHUNK, Part, Start, USUAL, Weights, add_lanes, chunk_height, chunks, combine, dots, pack, shares, unpack,
};
use super::simd::{Real, vectorized};
use super::{Matrix, View};

/// Σ aᵢ·bᵢ.
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    assert_eq!(a.len(), b.len());
    let ((lines_a, rest_a), (lines_b, rest_b)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    vectorized(
        #[inline(always)]
        || {
            let mut lanes = [0.0; 8];
            for (a, b) in lines_a.iter().zip(lines_b) {
                for lane in 0..8 {
                    lanes[lane] = a[lane].mul_add(b[lane], lanes[lane]);
                }
            }
            let mut sum = add_lanes(&mut lanes);
            for (a, b) in rest_a.iter().zip(rest_b) {
                sum = a.mul_add(*b, sum);
            }
            sum
        },
    )
}

/// sum += factor·term.
pub fn add_scaled(sum: &mut [f64], factor: f64, term: &[f64]) {
    assert_eq!(sum.len(), term.len());
    vectorized(
        #[inline(always)]
        || {
            for (sum, term) in sum.iter_mut().zip(term) {
                *sum = term.mul_add(factor, *sum);
            }
        },
    );
}

/// A·B.
pub fn product(a: View, b: View) -> Matrix {
    assert_eq!(a.ncols(), b.nrows());
    let (inputs, outputs) = b.shape();
    let values = super::matrix::entries(b);
    let weights = Weights::by_output(&values, inputs, outputs);
    let panel = |height| Aligned::zeros(height * inputs);
    map_rows(a, outputs, panel, |panel, rows, height, out| {
        pack(rows, height, panel);
        combine(out, panel, height, 0..height, weights, Start::Zero);
    })
}

/// A matrix of `columns` with a row for each row of `source`, made a chunk at a time on all threads. A thread has its
/// own `workspace` for columns of some height, and `fill` writes columns of that height for the rows that it is given.
pub(crate) fn map_rows<Workspace>(
    source: View,
    columns: usize,
    workspace: impl Fn(usize) -> Workspace + Sync,
    fill: impl Fn(&mut Workspace, View, usize, &mut [f64]) + Sync,
) -> Matrix {
    let height = source.nrows().clamp(1, USUAL).next_multiple_of(f32::LINE);
    let mut result = Matrix::zeros(source.nrows(), columns);
    super::matrix::row_shares(result.as_mut()).into_par_iter().for_each(|(first, mut share)| {
        let (mut workspace, mut out) = (workspace(height), Aligned::zeros(height * columns));
        for chunk in chunks(0..share.nrows(), height) {
            fill(&mut workspace, source.subrows(first + chunk.start, chunk.len()), height, &mut out);
            unpack(&out, height, share.as_mut().subrows_mut(chunk.start, chunk.len()));
        }
    });
    result
}

/// Aᵀ·B, for A and B with the same, perhaps very many, rows.
pub fn cross(a: View, b: View) -> Matrix {
    assert_eq!(a.nrows(), b.nrows());
    let sums = sum_over_rows(a.nrows(), a.ncols() * b.ncols(), a.ncols() + b.ncols(), |share, sums, panel| {
        for chunk in chunks(share.clone(), chunk_height(share.len())) {
            let height = chunk.len().next_multiple_of(f64::LINE);
            let (left, right) = panel[..height * (a.ncols() + b.ncols())].split_at_mut(height * a.ncols());
            pack(a.subrows(chunk.start, chunk.len()), height, left);
            pack(b.subrows(chunk.start, chunk.len()), height, right);
            dots(sums, a.ncols(), right, left, height, [b.ncols(), a.ncols()], Part::All);
        }
    });
    View::from_column_major_slice(&sums, a.ncols(), b.ncols()).to_owned()
}

/// Aᵀ·A. With the residuals as a last column of a Jacobian it holds JᵀJ, Jᵀr and rᵀr at once.
pub fn gram(a: View) -> Matrix {
    gram_in_chunks(a.nrows(), a.ncols(), |rows, mut chunk| chunk.copy_from(a.subrows(rows.start, rows.len())))
}

/// Aᵀ·A for an A that is never stored. `fill` writes every entry of the given rows of A; threads call it side by side.
pub fn gram_in_chunks(rows: usize, columns: usize, fill: impl Fn(Range<usize>, MatMut<f64>) + Sync) -> Matrix {
    let sums = sum_over_rows(rows, columns * columns, columns, |share, sums, panel| {
        for chunk in chunks(share.clone(), chunk_height(share.len())) {
            let height = chunk.len().next_multiple_of(f64::LINE);
            let panel = &mut panel[..height * columns];
            let whole = MatMut::from_column_major_slice_mut(panel, height, columns);
            let (top, mut padding) = whole.split_at_row_mut(chunk.len());
            padding.fill(0.0);
            fill(chunk, top);
            dots(sums, columns, panel, panel, height, [columns; 2], Part::Triangle);
        }
    });
    symmetric(&sums, columns)
}

/// The matrix of which `dots` has left one triangle in `sums`.
fn symmetric(sums: &[f64], size: usize) -> Matrix {
    Matrix::from_fn(size, size, |i, j| sums[i.min(j) * size + i.max(j)])
}

/// `count` sums over all rows. Threads `add` their shares of the rows into zeros, each with a panel of `columns` to work
/// in, and the shares are then added in order.
pub(crate) fn sum_over_rows(
    rows: usize,
    count: usize,
    columns: usize,
    add: impl Fn(Range<usize>, &mut [f64], &mut [f64]) + Sync,
) -> Vec<f64> {
    let panel = columns * if rows < CHUNK { chunk_height(rows) } else { CHUNK };
    let (shares, each) = (shares(rows, count + panel), (count + panel + 1).next_multiple_of(f64::LINE));
    // One block, which the allocator keeps for the next call. Many small ones go back to the system each time.
    let mut memory = Aligned::zeros(each * shares.len());
    memory.par_chunks_mut(each).zip(shares).for_each(|(memory, share)| {
        let (panel, sums) = memory.split_at_mut(panel);
        add(share, &mut sums[..count], panel);
    });
    let mut total = vec![0.0; count];
    memory.chunks(each).for_each(|memory| add_scaled(&mut total, 1.0, &memory[panel..][..count]));
    total
}
