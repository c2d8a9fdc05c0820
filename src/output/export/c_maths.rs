//! The functions that spare a network and its limiter the C library. They also work where `double` has 32 bits.

use crate::script::Unary;

const TANH: &str = "
/* tanh to 1e-14: a Pade approximant odd / even at x / 16, whose argument is then doubled four times. */
static inline double NAME_tanh(double x) {
    const double h = (x < -20.0 ? -20.0 : x > 20.0 ? 20.0 : x) * 0.0625, s = h * h;
    const double e0 = (s * (1.0 / 63.0) + 4.0 / 9.0) * s + 1.0, o0 = ((s * (1.0 / 945.0) + 1.0 / 9.0) * s + 1.0) * h;
    const double e1 = e0 * e0 + o0 * o0, o1 = 2.0 * e0 * o0;
    const double e2 = e1 * e1 + o1 * o1, o2 = 2.0 * e1 * o1;
    const double e3 = e2 * e2 + o2 * o2, o3 = 2.0 * e2 * o2;
    return 2.0 * e3 * o3 / (e3 * e3 + o3 * o3);
}
";

const SQRT: &str = "
/* The square root, by Newton's method on its inverse from half the exponent of a float. */
static inline double NAME_sqrt(double x) {
    union { float real; uint32_t bits; } guess;
    double scale = 1.0, inverse, root;
    if (!(x > 0.0 && x - x == 0.0)) return x < 0.0 ? (x - x) / (x - x) : x;
    for (; x > 0x1p100; x *= 0x1p-100) scale *= 0x1p50;
    for (; x < 0x1p-100; x *= 0x1p100) scale *= 0x1p-50;
    guess.real = (float)x;
    guess.bits = UINT32_C(0x5f375a86) - (guess.bits >> 1);
    inverse = guess.real;
    for (int i = 0; i < 3; i++) inverse *= 1.5 - 0.5 * x * inverse * inverse;
    root = x * inverse;
    return scale * (root + 0.5 * inverse * (x - root * root));
}
";

const FLOOR: &str = "
static inline double NAME_floor(double x) {
    const double whole = -0x1p62 < x && x < 0x1p62 ? (double)(long long)x : x;
    return whole > x ? whole - 1.0 : whole;
}
";

/// The definition of `NAME_tanh` or the like, if the file has its own for this operation.
pub(super) fn definition(op: Unary) -> Option<&'static str> {
    [(Unary::Tanh, TANH), (Unary::Sqrt, SQRT), (Unary::Floor, FLOOR)]
        .into_iter()
        .find(|own| own.0 == op)
        .map(|own| own.1)
}
