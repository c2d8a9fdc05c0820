//! The Cholesky factorisation A = L·Lᵀ, on the column kernel.

use serde::{Deserialize, Serialize};

use super::kernel::{Aligned, Start, Weights, chunks, combine, pack};
use super::products::map_rows;
use super::simd::{Real, vectorized};
use super::{Matrix, View, add_scaled, dot, gram};

/// Columns that are finished together: two register tiles.
const BLOCK: usize = 10;

/// The factor L of a symmetric positive definite matrix.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(into = "Packed", try_from = "Packed")]
pub struct Cholesky {
    size: usize,
    /// Column-major, with columns of [`height`] numbers. What lies above the diagonal means nothing.
    lower: Aligned<f64>,
}

/// An odd number of lines, so that the columns fall into different cache sets.
fn height(size: usize) -> usize {
    (size.div_ceil(f64::LINE) | 1) * f64::LINE
}

impl Cholesky {
    /// Factorises a matrix, of which it reads the lower triangle. `None` unless it is positive definite and finite.
    pub fn new(matrix: View) -> Option<Self> {
        Self::with_diagonal(matrix, |_| 0.0)
    }

    /// Factorises the matrix with `extra(i)` added to its i-th diagonal entry.
    pub fn with_diagonal(matrix: View, extra: impl Fn(usize) -> f64) -> Option<Self> {
        let size = matrix.nrows();
        assert_eq!(size, matrix.ncols());
        let height = height(size);
        let mut lower = Aligned::zeros(height * size);
        pack(matrix, height, &mut lower);
        (0..size).for_each(|i| lower[i * height + i] += extra(i));
        // Column j is (aⱼ − Σₖ lₖ·L(j, k)) / L(j, j). The kernel only adds, so the work is done on −A.
        scale(&mut lower, -1.0);
        let add_earlier = |lower: &mut [f64], from: usize, first: usize, outputs: usize| {
            let (earlier, out) = lower[from * height..].split_at_mut((first - from) * height);
            let weights = Weights::by_input(earlier, height, first - from, first..first + outputs);
            combine(out, earlier, height, first / f64::LINE * f64::LINE..height, weights, Start::Keep);
        };
        for block in chunks(0..size, BLOCK) {
            add_earlier(&mut lower, 0, block.start, block.len());
            for j in block.clone() {
                add_earlier(&mut lower, block.start, j, 1);
                let (above, column) = lower[j * height..][..height].split_at_mut(j);
                let pivot = -column[0];
                if !(pivot > 0.0 && pivot.is_finite()) {
                    return None;
                }
                above.fill(0.0);
                scale(column, -1.0 / pivot.sqrt());
            }
        }
        Some(Self { size, lower })
    }

    /// The number of rows and of columns.
    pub fn size(&self) -> usize {
        self.size
    }

    /// L.
    pub fn lower(&self) -> View<'_> {
        View::from_column_major_slice_with_stride(&self.lower, self.size, self.size, height(self.size))
    }

    /// ln det A.
    pub fn log_determinant(&self) -> f64 {
        2.0 * (0..self.size).map(|j| libm::log(self.column(j)[0])).sum::<f64>()
    }

    /// A⁻¹·b.
    pub fn solve(&self, b: &[f64]) -> Vec<f64> {
        let mut x = self.solve_lower(b);
        for j in (0..self.size).rev() {
            let column = self.column(j);
            x[j] = (x[j] - dot(&column[1..], &x[j + 1..])) / column[0];
        }
        x
    }

    /// L⁻¹·b.
    pub fn solve_lower(&self, b: &[f64]) -> Vec<f64> {
        assert_eq!(b.len(), self.size);
        let mut x = b.to_vec();
        for j in 0..self.size {
            let (column, (solved, rest)) = (self.column(j), x.split_at_mut(j + 1));
            solved[j] /= column[0];
            add_scaled(rest, -solved[j], &column[1..]);
        }
        x
    }

    /// F = G·L⁻ᵀ, so that F·Fᵀ = G·A⁻¹·Gᵀ: each row g becomes L⁻¹·g.
    pub fn whiten(&self, rows: View) -> Matrix {
        assert_eq!(rows.ncols(), self.size);
        map_rows(rows, self.size, drop, |(), rows, height, panel| {
            pack(rows, height, panel);
            self.whiten_panel(panel, height);
        })
    }

    /// gᵀ·A⁻¹·g for each row g.
    pub fn quadratic_forms(&self, rows: View) -> Vec<f64> {
        assert_eq!(rows.ncols(), self.size);
        let panel = |height| Aligned::zeros(height * self.size);
        let forms = map_rows(rows, 1, panel, |panel, rows, height, forms| {
            pack(rows, height, panel);
            self.panel_forms(panel, forms);
        });
        forms.col_as_slice(0).to_vec()
    }

    /// The diagonal of A⁻¹.
    pub fn inverse_diagonal(&self) -> Vec<f64> {
        const ROWS: usize = 24;
        let (mut diagonal, mut panel) = (vec![0.0; self.size + ROWS], Aligned::zeros(ROWS * self.size));
        // These rows of the identity are zero before their first column, and stay so.
        for rows in chunks(0..self.size, ROWS) {
            let panel = &mut panel[rows.start * ROWS..];
            panel.fill(0.0);
            (0..rows.len()).for_each(|row| panel[row * ROWS + row] = 1.0);
            self.panel_forms(panel, &mut diagonal[rows.start..][..ROWS]);
        }
        diagonal.truncate(self.size);
        diagonal
    }

    /// A⁻¹.
    pub fn inverse(&self) -> Matrix {
        gram(self.whiten(Matrix::identity(self.size, self.size).as_ref()).transpose())
    }

    /// The quadratic forms of the rows of a panel, whose columns are as long as `forms`. The panel is left whitened.
    pub(crate) fn panel_forms(&self, panel: &mut [f64], forms: &mut [f64]) {
        self.whiten_panel(panel, forms.len());
        forms.fill(0.0);
        vectorized(
            #[inline(always)]
            || {
                for column in panel.chunks_exact(forms.len()) {
                    for (form, value) in forms.iter_mut().zip(column) {
                        *form = value.mul_add(*value, *form);
                    }
                }
            },
        );
    }

    /// Forward substitution on all rows at once: the recurrence of the factorisation itself. A panel with fewer
    /// columns than L holds the last ones.
    fn whiten_panel(&self, panel: &mut [f64], rows: usize) {
        let (stride, skipped) = (height(self.size), self.size - panel.len() / rows);
        let add_earlier = |panel: &mut [f64], from: usize, first: usize, outputs: usize| {
            let (earlier, out) = panel[(from - skipped) * rows..].split_at_mut((first - from) * rows);
            let weights = Weights::by_input(&self.lower[from * stride..], stride, first - from, first..first + outputs);
            combine(out, earlier, rows, 0..rows, weights, Start::Keep);
        };
        scale(panel, -1.0);
        for block in chunks(skipped..self.size, BLOCK / 2) {
            add_earlier(panel, skipped, block.start, block.len());
            for j in block.clone() {
                add_earlier(panel, block.start, j, 1);
                scale(&mut panel[(j - skipped) * rows..][..rows], -1.0 / self.column(j)[0]);
            }
        }
    }

    /// Column j from the diagonal down.
    fn column(&self, j: usize) -> &[f64] {
        &self.lower[j * height(self.size)..][j..self.size]
    }
}

fn scale(values: &mut [f64], factor: f64) {
    vectorized(
        #[inline(always)]
        || {
            for value in values {
                *value *= factor;
            }
        },
    );
}

#[derive(Serialize, Deserialize)]
struct Packed(Vec<f64>);

impl From<Cholesky> for Packed {
    fn from(factor: Cholesky) -> Self {
        Self(factor.packed())
    }
}

impl TryFrom<Packed> for Cholesky {
    type Error = &'static str;

    fn try_from(Packed(entries): Packed) -> Result<Self, Self::Error> {
        Self::from_packed(&entries)
    }
}

impl Cholesky {
    /// Each column from the diagonal down.
    pub fn packed(&self) -> Vec<f64> {
        (0..self.size).flat_map(|j| self.column(j)).copied().collect()
    }

    /// The factor whose [`packed`](Self::packed) form this is.
    pub fn from_packed(entries: &[f64]) -> Result<Self, &'static str> {
        let size = (2 * entries.len()).isqrt();
        if size * (size + 1) != 2 * entries.len() || !entries.iter().all(|entry| entry.is_finite()) {
            return Err("a Cholesky factor is not a triangle of finite numbers");
        }
        let (mut lower, mut rest) = (Aligned::zeros(height(size) * size), entries);
        for j in 0..size {
            let column;
            (column, rest) = rest.split_at(size - j);
            if column[0] <= 0.0 {
                return Err("a Cholesky factor has a diagonal entry that is not positive");
            }
            lower[j * height(size)..][j..size].copy_from_slice(column);
        }
        Ok(Self { size, lower })
    }
}
