//! A scalar for which faer has no vector kernels, so that its factorisations give the same bits on every CPU.

use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Rem, RemAssign, Sub, SubAssign};

use faer::traits::num_traits::{Num, One, Zero};
use faer::traits::{ComplexField, RealField, SimdCapabilities};
use pulp::Simd;

use super::View;

/// An `f64` that faer does not recognise.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub(super) struct Portable(pub f64);

pub(super) fn portable(matrix: View) -> faer::Mat<Portable> {
    faer::Mat::from_fn(matrix.nrows(), matrix.ncols(), |i, j| Portable(matrix[(i, j)]))
}

/// Each operator on values and on references, in every combination.
macro_rules! operators {
    ($($Op:ident $op:ident $Assign:ident $assign:ident),*) => {$(
        operators!(@with Portable, $Op $op $Assign $assign);
        operators!(@with &Portable, $Op $op $Assign $assign);
    )*};
    (@with $Right:ty, $Op:ident $op:ident $Assign:ident $assign:ident) => {
        operators!(@pair Portable, $Right, $Op $op);
        operators!(@pair &Portable, $Right, $Op $op);
        impl $Assign<$Right> for Portable {
            #[inline(always)]
            fn $assign(&mut self, right: $Right) {
                self.0.$assign(right.0);
            }
        }
    };
    (@pair $Left:ty, $Right:ty, $Op:ident $op:ident) => {
        impl $Op<$Right> for $Left {
            type Output = Portable;

            #[inline(always)]
            fn $op(self, right: $Right) -> Portable {
                Portable(self.0.$op(right.0))
            }
        }
    };
}

operators!(
    Add add AddAssign add_assign, Sub sub SubAssign sub_assign, Mul mul MulAssign mul_assign,
    Div div DivAssign div_assign, Rem rem RemAssign rem_assign
);

/// Functions that return the `Portable` of an expression.
macro_rules! scalars {
    ($($name:ident($($argument:tt)*) = $value:expr;)*) => {$(
        #[inline(always)]
        fn $name($($argument)*) -> Portable {
            Portable($value)
        }
    )*};
}

/// Vector operations. faer asks for them but, given `SimdCapabilities::Copy`, never calls them.
macro_rules! no_vectors {
    ($($($name:ident)+ : $arguments:tt $(-> $result:ty)?;)*) => {
        $(no_vectors!(@group $($name)+ : $arguments ($($result)?));)*
    };
    (@group $($name:ident)+ : $arguments:tt $result:tt) => {
        $(no_vectors!(@one $name $arguments $result);)+
    };
    (@one $name:ident ($($argument:ty),*) ($($result:ty)?)) => {
        fn $name<S: Simd>(_: &S, $(_: $argument),*) $(-> $result)? {
            unreachable!()
        }
    };
}

impl Neg for Portable {
    type Output = Portable;
    scalars! { neg(self) = -self.0; }
}

impl Neg for &Portable {
    type Output = Portable;
    scalars! { neg(self) = -self.0; }
}

impl Zero for Portable {
    scalars! { zero() = 0.0; }

    fn is_zero(&self) -> bool {
        self.0 == 0.0
    }
}

impl One for Portable {
    scalars! { one() = 1.0; }
}

impl Num for Portable {
    type FromStrRadixErr = <f64 as Num>::FromStrRadixErr;

    fn from_str_radix(text: &str, radix: u32) -> Result<Self, Self::FromStrRadixErr> {
        f64::from_str_radix(text, radix).map(Self)
    }
}

impl RealField for Portable {
    scalars! {
        epsilon_impl() = f64::EPSILON;
        min_positive_impl() = f64::MIN_POSITIVE;
        max_positive_impl() = f64::MIN_POSITIVE.recip();
        sqrt_min_positive_impl() = f64::MIN_POSITIVE.sqrt();
        sqrt_max_positive_impl() = f64::MIN_POSITIVE.recip().sqrt();
    }

    fn nbits_impl() -> usize {
        f64::MANTISSA_DIGITS as usize
    }
}

#[expect(unsafe_code, reason = "the trait declares two methods unsafe; their bodies here are empty")]
impl ComplexField for Portable {
    type Arch = pulp::Scalar;
    type Index = usize;
    type Real = Self;
    type Unit = Self;
    type SimdCtx<S: Simd> = S;
    type SimdIndex<S: Simd> = ();
    type SimdMask<S: Simd> = ();
    type SimdMemMask<S: Simd> = ();
    type SimdVec<S: Simd> = ();

    const IS_REAL: bool = true;
    const SIMD_CAPABILITIES: SimdCapabilities = SimdCapabilities::Copy;

    scalars! {
        zero_impl() = 0.0;
        one_impl() = 1.0;
        nan_impl() = f64::NAN;
        infinity_impl() = f64::INFINITY;
        from_real_impl(x: &Self) = x.0;
        from_f64_impl(x: f64) = x;
        real_part_impl(x: &Self) = x.0;
        imag_part_impl(_: &Self) = 0.0;
        copy_impl(x: &Self) = x.0;
        conj_impl(x: &Self) = x.0;
        recip_impl(x: &Self) = x.0.recip();
        sqrt_impl(x: &Self) = x.0.sqrt();
        abs_impl(x: &Self) = x.0.abs();
        abs1_impl(x: &Self) = x.0.abs();
        abs2_impl(x: &Self) = x.0 * x.0;
        mul_real_impl(a: &Self, b: &Self) = a.0 * b.0;
        mul_pow2_impl(a: &Self, b: &Self) = a.0 * b.0;
    }

    #[inline(always)]
    fn is_finite_impl(value: &Self) -> bool {
        value.0.is_finite()
    }

    fn simd_ctx<S: Simd>(simd: S) -> S {
        simd
    }

    fn ctx_from_simd<S: Simd>(simd: &S) -> S {
        *simd
    }

    unsafe fn simd_mask_load_raw<S: Simd>(_: &S, (): (), _: *const ()) {}

    unsafe fn simd_mask_store_raw<S: Simd>(_: &S, (): (), _: *mut (), (): ()) {}

    no_vectors! {
        simd_splat simd_splat_real: (&Self);
        simd_index_splat: (usize);
        simd_mask_between simd_mem_mask_between: (usize, usize);
        simd_neg simd_conj simd_abs1 simd_abs_max simd_abs2 simd_not_mask: (());
        simd_add simd_sub simd_mul_real simd_mul_pow2 simd_mul simd_conj_mul simd_abs2_add: ((), ());
        simd_equal simd_less_than simd_less_than_or_equal simd_greater_than simd_greater_than_or_equal: ((), ());
        simd_index_add simd_index_less_than simd_and_mask simd_or_mask: ((), ());
        simd_mul_add simd_conj_mul_add simd_select simd_index_select: ((), (), ());
        simd_reduce_sum simd_reduce_max: (()) -> Self;
        simd_first_true_mask: (()) -> usize;
    }
}
