//! Functions of numbers. Each works item by item on lists, and inside formulas.

use crate::nodes::prelude::*;
use crate::script::{Binary, Unary};

/// A number, or a list of them to any depth.
struct Numeric(Value);

impl FromValue for Numeric {
    const TYPE: Type = Type::OneOf(&[Type::Number, Type::LIST]);

    fn from_value(value: &Value) -> Result<Self> {
        if Self::TYPE.overlaps(value.ty()) {
            Ok(Self(value.clone()))
        } else {
            Err(Self::TYPE.mismatch(value.describe()))
        }
    }
}

/// The result of a function of [`Numeric`]s.
pub(super) struct Computed(pub Value);

impl IntoValue for Computed {
    const TYPE: Type = <Numeric as FromValue>::TYPE;

    fn into_value(self) -> Value {
        self.0
    }
}

macro_rules! unary_nodes {
    ($($name:ident: $op:ident, $doc:literal, $argument:literal;)*) => {$(
        node! {
            #[doc = $doc]
            #[runs(Folded, formulas)]
            #[example(concat!("report y = ", stringify!($name), "(", $argument, ")"))]
            fn $name(call: &mut Call, /** The argument. */ x: Numeric) -> Result<Computed> {
                call.unary(Unary::$op, &x.0).map(Computed)
            }
        }
    )*};
}

unary_nodes! {
    sin: Sin, "The sine of an angle in radians.", "pi / 6";
    cos: Cos, "The cosine of an angle in radians.", "[0, pi]";
    tan: Tan, "The tangent of an angle in radians.", "pi / 4";
    asin: Asin, "The inverse sine, in radians.", "0.5";
    acos: Acos, "The inverse cosine, in radians.", "0.5";
    atan: Atan, "The inverse tangent, in radians.", "1";
    sinh: Sinh, "The hyperbolic sine.", "1";
    cosh: Cosh, "The hyperbolic cosine.", "1";
    tanh: Tanh, "The hyperbolic tangent.", "1";
    exp: Exp, "The exponential.", "1";
    ln: Ln, "The natural logarithm.", "10";
    log10: Log10, "The logarithm to base 10.", "1000";
    log2: Log2, "The logarithm to base 2.", "8";
    sqrt: Sqrt, "The square root.", "2";
    cbrt: Cbrt, "The cube root.", "-8";
    abs: Abs, "The absolute value.", "[-1, 2]";
    sign: Sign, "The sign: −1, 0 or 1.", "-3";
    floor: Floor, "The largest whole number that is not above the argument.", "250 / 100";
    ceil: Ceil, "The smallest whole number that is not below the argument.", "2.1";
    round: Round, "The nearest whole number; halves go away from zero.", "2.5";
    wrap: Wrap, "The same angle in (−π, π].", "1.5 * pi";
}

/// The angle of the point (x, y), in (−π, π].
#[apply(node!)]
#[runs(Folded, formulas)]
#[example("report angle = atan2(1, -1)")]
fn atan2(
    call: &mut Call,
    /// The second coordinate.
    y: Numeric,
    /// The first coordinate.
    x: Numeric,
) -> Result<Computed> {
    call.binary(Binary::Atan2, &y.0, &x.0).map(Computed)
}

/// The distance of the point (x, y) from the origin.
#[apply(node!)]
#[runs(Folded, formulas)]
#[example("report distance = hypot(3, 4)")]
fn hypot(
    call: &mut Call,
    /// The first coordinate.
    x: Numeric,
    /// The second coordinate.
    y: Numeric,
) -> Result<Computed> {
    call.binary(Binary::Hypot, &x.0, &y.0).map(Computed)
}

/// The nearest value between two bounds.
#[apply(node!)]
#[runs(Folded, formulas)]
#[example("report force = clamp([-3, 0.5, 2], -1, 1)")]
fn clamp(
    call: &mut Call,
    /// The value.
    x: Numeric,
    /// The lower bound.
    low: Numeric,
    /// The upper bound.
    high: Numeric,
) -> Result<Computed> {
    if low.0.number().zip(high.0.number()).is_some_and(|(low, high)| low > high) {
        return Err(Error::invalid("the lower bound is above the upper one")
            .hint("write `clamp(x, low, high)`")
            .argument("low"));
    }
    let raised = call.binary(Binary::Max, &x.0, &low.0)?;
    call.binary(Binary::Min, &raised, &high.0).map(Computed)
}

/// The ratio of a circle's circumference to its diameter.
#[apply(node!)]
#[runs(Constant)]
#[example("report turn = 2 * pi")]
fn pi(_: &mut Call) -> Result<f64> {
    Ok(std::f64::consts::PI)
}

/// Infinity, for a bound that is open on one side.
#[apply(node!)]
#[runs(Constant)]
#[example("report positive = clamp([-1, 5], 0, inf)")]
fn inf(_: &mut Call) -> Result<f64> {
    Ok(f64::INFINITY)
}
