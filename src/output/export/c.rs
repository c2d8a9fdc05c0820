//! A model as one C99 file: its interface, around the body of a step and a self-test.

use super::c_body::{Body, numbers};
use super::c_self_test::self_test;
use super::step::Step;
use crate::Result;
use crate::learn::{Model, tap_name};

/// tanh without libm, whose version would take most of a step.
const TANH: &str = "
/* tanh to 1e-14: a Pade approximant odd / even at x / 16, whose argument is then doubled four times. */
static inline double NAME_tanh(double x) {
    const double h = (x < -20.0 ? -20.0 : x > 20.0 ? 20.0 : x) * 0.0625, s = h * h;
    const double e0 = (15.0 * s + 420.0) * s + 945.0, o0 = ((s + 105.0) * s + 945.0) * h;
    const double e1 = e0 * e0 + o0 * o0, o1 = 2.0 * e0 * o0;
    const double e2 = e1 * e1 + o1 * o1, o2 = 2.0 * e1 * o1;
    const double e3 = e2 * e2 + o2 * o2, o3 = 2.0 * e2 * o2;
    return 2.0 * e3 * o3 / (e3 * e3 + o3 * o3);
}
";

/// The text of `NAME.c`, which defines `NAME_init` and `NAME_step`. It uses no heap, and libm only where the model has
/// a function other than tanh.
pub fn to_c(model: &Model, name: &str) -> Result<Vec<u8>> {
    let (step, name) = (Step::new(model)?, identifier(name));
    let body = Body::new(&step, &name);
    let (inputs, outputs, state) = (step.input_names().len(), step.output_names().len(), step.rest.len());
    let (dt, preview) = (model.dt.unwrap_or(0.0), model.layout.preview());
    let (version, description) = (env!("CARGO_PKG_VERSION"), describe(&step));
    let libm = if body.needs_libm { "#include <math.h>\n\n" } else { "" };
    let tanh = if body.needs_tanh { TANH.replace("NAME", &name) } else { String::new() };
    let (rest, code, test) = (numbers(&step.rest, "        "), body.code, self_test(&step, &name)?);
    let text = format!(
        r#"/* {name}: a model exported by atg {version}.
 *
 * Call {name}_init once, and then {name}_step once every {name}_DT seconds. x[n] is the sample of x n steps after now.
 *
{description} *
 * Include this file, or compile it apart and include it with ATG_DECLARATIONS_ONLY defined.
 * With ATG_SELF_TEST defined it has a main that checks it against atg's own results.
 */
#ifndef {name}_DECLARED
#define {name}_DECLARED

#define {name}_DT {dt:?} /* 0 if the model's data had no sample time */
#define {name}_PREVIEW {preview} /* future samples that a step needs */
#define {name}_INPUTS {inputs}
#define {name}_OUTPUTS {outputs}

/* What a step returns. Where several apply, the last. */
enum {{
    {name}_FINE = 0,
    {name}_CLAMPED = 1, /* a value or velocity limit changed an output */
    {name}_OUTSIDE_DATA = 2, /* the model is extrapolating */
    {name}_BAD_INPUT = 3 /* something is not finite: the outputs hold their last values, and the state is unchanged */
}};

typedef struct {name}_state {{
    double history[{state}];
}} {name}_state;

#ifdef __cplusplus
extern "C" {{
#endif
void {name}_init({name}_state *state);
int {name}_step({name}_state *state, const double *inputs, double *outputs);
#ifdef __cplusplus
}}
#endif
#endif

#ifndef ATG_DECLARATIONS_ONLY
{libm}#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#error "compile without -ffast-math, which removes the check for bad input"
#endif
{tanh}
/* Puts the history at rest. */
void {name}_init({name}_state *state) {{
    static const double rest[{state}] = {{{rest}}};
    for (int i = 0; i < {state}; i++) state->history[i] = rest[i];
}}

int {name}_step({name}_state *state, const double *inputs, double *outputs) {{
{code}}}

{test}#endif
"#
    );
    Ok(text.into_bytes())
}

/// The lines of the opening comment that say what goes in and what comes out.
fn describe(step: &Step) -> String {
    let (mut lines, mut place) = (Vec::new(), 0);
    let layout = &step.model.layout;
    for (column, shifts) in &step.given {
        let (first, last, count) =
            (tap_name(column, *shifts.start()), tap_name(column, *shifts.end()), shifts.clone().count());
        let is_fed_back = !layout.feedforward && layout.sources.iter().any(|s| s.column == *column && s.first <= 0);
        let role = if is_fed_back { format!("{first} as measured, then as desired") } else { "as desired".into() };
        lines.push(match count {
            1 => format!("inputs[{place}] = {first}"),
            _ => format!("inputs[{place} to {}] = {first} to {last}, {role}", place + count - 1),
        });
        place += count;
    }
    for (index, name) in step.output_names().iter().enumerate() {
        let limits = step.model.limits.get(index).map(|limits| (limits.value(), limits.velocity()));
        let limits =
            limits.map(|(x, v)| format!(", kept in [{}, {}] with its rate in [{}, {}]", x.low, x.high, v.low, v.high));
        lines.push(format!("outputs[{index}] = {name}{}", limits.unwrap_or_default()));
    }
    lines.iter().map(|line| format!(" *   {}\n", comment(line))).collect()
}

/// The nearest name that C accepts, and that the compiler has not reserved.
fn identifier(name: &str) -> String {
    let plain: String = name.chars().map(|letter| if letter.is_ascii_alphanumeric() { letter } else { '_' }).collect();
    if plain.starts_with(|letter: char| letter.is_ascii_alphabetic()) { plain } else { format!("model_{plain}") }
}

/// Text that cannot end a comment, open one, splice lines or form a trigraph.
fn comment(text: &str) -> String {
    let is_safe = |letter: char| matches!(letter, ' '..='~') && !matches!(letter, '\\' | '?' | '*');
    text.chars().map(|letter| if is_safe(letter) { letter } else { '_' }).collect()
}
