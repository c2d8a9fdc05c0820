//! The fixed tree that adds the lanes of a line: first its two halves, then the numbers inside each of the two quarters
//! that are left, and last those two. Shuffles inside 16 bytes are the cheap ones.

use bytemuck::cast_slice_mut;
use pulp::Simd;

use crate::math::simd::Real;

/// The tree on one line.
#[inline(always)]
pub(crate) fn add_lanes<T: Real>(lanes: &mut [T]) -> T {
    let (half, quarter) = (T::LINE / 2, T::LINE / 4);
    for lane in 0..half {
        lanes[lane] += lanes[lane + half];
    }
    let inside = |l: &[T]| if quarter == 2 { l[0] + l[1] } else { (l[0] + l[2]) + (l[1] + l[3]) };
    inside(lanes) + inside(&lanes[quarter..])
}

/// An instruction set, with its fastest way through the tree.
#[derive(Clone, Copy)]
pub(super) struct Adder<S> {
    pub simd: S,
    #[cfg(target_arch = "x86_64")]
    avx: Option<pulp::x86::V3>,
}

impl<S: Simd> Adder<S> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        Self {
            simd,
            #[cfg(target_arch = "x86_64")]
            avx: (size_of::<S::f64s>() >= 32).then(|| pulp::x86::V3::try_new().expect("wide vectors imply AVX2")),
        }
    }

    /// The tree on four lines.
    #[inline(always)]
    pub fn add_four<T: Real>(self, mut lines: [T::Line; 4]) -> [T; 4] {
        #[cfg(target_arch = "x86_64")]
        if let Some(avx) = self.avx {
            return x86::add_four(avx, lines);
        }
        let mut totals = [T::zeroed(); 4];
        for (total, line) in totals.iter_mut().zip(lines.chunks_exact_mut(1)) {
            *total = add_lanes(cast_slice_mut(line));
        }
        totals
    }
}

/// Each shuffle pairs the halves of two sums, so every addition fills its vector. That takes a third of the
/// instructions of four separate trees, which for a small batch cost as much as its products.
#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::{__m256, __m256d};

    use bytemuck::cast;
    use pulp::x86::V3;

    use super::Real;

    type Vector<T> = <T as Real>::Vector<V3>;

    #[inline(always)]
    pub fn add_four<T: Real>(simd: V3, lines: [T::Line; 4]) -> [T; 4] {
        let avx = simd.avx;
        let [a, b, c, d]: [[Vector<T>; 2]; 4] = cast(lines);
        let (a, b) = (T::add_vectors(simd, a[0], a[1]), T::add_vectors(simd, b[0], b[1]));
        let (c, d) = (T::add_vectors(simd, c[0], c[1]), T::add_vectors(simd, d[0], d[1]));
        if T::LINE == 8 {
            let (ab, cd) =
                (interleave_doubles::<T>(simd, cast(a), cast(b)), interleave_doubles::<T>(simd, cast(c), cast(d)));
            let (outer, inner) = (avx._mm256_blend_pd::<0b1100>(ab, cd), avx._mm256_permute2f128_pd::<0x21>(ab, cd));
            return cast(avx._mm256_add_pd(outer, inner));
        }
        let (ab, cd) = (interleave_singles(simd, cast(a), cast(b)), interleave_singles(simd, cast(c), cast(d)));
        let abcd = cast(interleave_doubles::<T>(simd, cast(ab), cast(cd)));
        cast(simd.sse._mm_add_ps(avx._mm256_castps256_ps128(abcd), avx._mm256_extractf128_ps::<1>(abcd)))
    }

    #[inline(always)]
    fn interleave_singles(V3 { avx, .. }: V3, a: __m256, b: __m256) -> __m256 {
        avx._mm256_add_ps(avx._mm256_unpacklo_ps(a, b), avx._mm256_unpackhi_ps(a, b))
    }

    /// Moves eight bytes at a time, and adds as `T`.
    #[inline(always)]
    fn interleave_doubles<T: Real>(simd: V3, a: __m256d, b: __m256d) -> __m256d {
        cast(T::add_vectors(simd, cast(simd.avx._mm256_unpacklo_pd(a, b)), cast(simd.avx._mm256_unpackhi_pd(a, b))))
    }
}
