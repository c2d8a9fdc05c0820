//! The choice of an instruction set at run time, and the two precisions that kernels are written for.

use std::ops::{Add, AddAssign, Div, Mul, MulAssign, Neg, Sub};
use std::sync::LazyLock;

use bytemuck::Pod;
use pulp::{Arch, Simd, WithSimd};

static ARCH: LazyLock<Arch> = LazyLock::new(|| match std::env::var("ATG_SIMD").as_deref() {
    Ok("scalar") => Arch::Scalar,
    #[cfg(target_arch = "x86_64")]
    Ok("avx2") => pulp::x86::V3::try_new().map_or(Arch::Scalar, Arch::V3),
    _ => Arch::new(),
});

/// The instruction set in use: the best that the CPU has, capped by `ATG_SIMD=scalar`, `avx2` or `avx512`.
pub fn level() -> &'static str {
    match vector_bytes() {
        64 => "avx512",
        32 => "avx2",
        16 => "neon",
        _ => "scalar",
    }
}

/// Runs `work` compiled for the instruction set in use, so that its loops vectorise and `mul_add` is one instruction.
/// That reaches only what is inlined: mark the closure, and whatever it calls, `#[inline(always)]`.
#[inline(always)]
pub fn vectorized<R>(work: impl FnOnce() -> R) -> R {
    ARCH.dispatch(work)
}

/// Not inlined, so that a kernel is compiled once however many call it.
#[inline(never)]
pub(crate) fn dispatch<Work: WithSimd>(work: Work) -> Work::Output {
    ARCH.dispatch(work)
}

/// The size of a hardware vector; that of one `f64` where there are none.
pub(crate) fn vector_bytes() -> usize {
    struct Size;
    impl WithSimd for Size {
        type Output = usize;

        #[inline(always)]
        fn with_simd<S: Simd>(self, _: S) -> usize {
            size_of::<S::f64s>()
        }
    }
    dispatch(Size)
}

/// `f32` or `f64`.
pub(crate) trait Real:
    Pod
    + Send
    + Sync
    + PartialOrd
    + Into<f64>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
    + AddAssign
    + MulAssign
{
    /// A hardware vector.
    type Vector<S: Simd>: Pod;
    /// 64 bytes of numbers: the lanes into which every sum over rows is split, whatever the hardware's width.
    type Line: Pod;
    /// How many numbers a line holds.
    const LINE: usize = 64 / size_of::<Self>();

    fn of(value: f64) -> Self;
    /// `self · factor + term`, rounded once.
    fn fused(self, factor: Self, term: Self) -> Self;
    fn tanh(self) -> Self;
    fn splat<S: Simd>(self, simd: S) -> Self::Vector<S>;
    #[cfg(target_arch = "x86_64")]
    fn add_vectors<S: Simd>(simd: S, a: Self::Vector<S>, b: Self::Vector<S>) -> Self::Vector<S>;
    fn fused_vectors<S: Simd>(simd: S, a: Self::Vector<S>, b: Self::Vector<S>, c: Self::Vector<S>) -> Self::Vector<S>;
}

macro_rules! real {
    ($real:ty, $vector:ident, $splat:ident, $fused:ident, $add:ident, $tanh:ident) => {
        impl Real for $real {
            type Vector<S: Simd> = S::$vector;
            type Line = [$real; 64 / size_of::<$real>()];

            #[inline(always)]
            fn of(value: f64) -> Self {
                value as $real
            }

            #[inline(always)]
            fn fused(self, factor: Self, term: Self) -> Self {
                self.mul_add(factor, term)
            }

            #[inline(always)]
            fn tanh(self) -> Self {
                super::tanh::$tanh(self)
            }

            #[inline(always)]
            fn splat<S: Simd>(self, simd: S) -> S::$vector {
                simd.$splat(self)
            }

            #[inline(always)]
            #[cfg(target_arch = "x86_64")]
            fn add_vectors<S: Simd>(simd: S, a: S::$vector, b: S::$vector) -> S::$vector {
                simd.$add(a, b)
            }

            #[inline(always)]
            fn fused_vectors<S: Simd>(simd: S, a: S::$vector, b: S::$vector, c: S::$vector) -> S::$vector {
                simd.$fused(a, b, c)
            }
        }
    };
}

real!(f32, f32s, splat_f32s, mul_add_f32s, add_f32s, tanh_single);
real!(f64, f64s, splat_f64s, mul_add_f64s, add_f64s, tanh);
