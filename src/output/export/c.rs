//! A model as one C99 file: its interface, around the body of a step and a self-test.

use super::c_body::{Body, numbers};
use super::c_self_test::self_test;
use super::tick::Tick;
use crate::Result;
use crate::learn::{Model, tap_name};
use crate::signal::{DERIVATIVES, Interval};

/// The text of `NAME.c`, which defines `NAME_init`, `NAME_start` and `NAME_step`. It uses no heap, and libm only where
/// a formula or a Gaussian process needs it.
pub fn to_c(model: &Model, name: &str) -> Result<Vec<u8>> {
    let (tick, name) = (Tick::new(model)?, identifier(name));
    let body = Body::new(&tick, &name);
    let (inputs, outputs, state) = (tick.input_names().len(), tick.output_names().len(), tick.rest.len());
    let (dt, preview) = (model.dt.unwrap_or(0.0), model.layout.preview());
    let (version, description) = (env!("CARGO_PKG_VERSION"), describe(&tick));
    let libm = if body.needs_libm { "#include <math.h>\n" } else { "" };
    let functions: String = body.functions.iter().map(|definition| definition.replace("NAME", &name)).collect();
    let ticks = tick.priming.map_or("0".into(), |priming| format!("(int)state->history[{priming}]"));
    let (known, hold) = (tick.known, hold(&tick));
    let (rest, code, test) = (numbers(&tick.rest, "        "), body.code, self_test(&tick, &name)?);
    let text = format!(
        r#"/* {name}: a model exported by atg {version}.
 *
 * Call {name}_init once, and then {name}_step once every {name}_DT seconds. x[n] is the sample of x n steps after now.
 * An inverse takes the machine to be at rest at the first desired sample. {name}_start, in place of {name}_init,
 * also says which set points the machine holds now, and the outputs move on from those within the limits.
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
    {name}_CLAMPED = 1, /* a limit changed an output */
    {name}_OUTSIDE_DATA = 2, /* the model is extrapolating */
    {name}_BAD_INPUT = 3 /* something is not finite: the outputs stop as soon as the limits allow, and the model waits */
}};

typedef struct {name}_state {{
    double history[{state}];
}} {name}_state;

#ifdef __cplusplus
extern "C" {{
#endif
void {name}_init({name}_state *state);
int {name}_start({name}_state *state, const double *set_points);
int {name}_step({name}_state *state, const double *inputs, double *outputs);
#ifdef __cplusplus
}}
#endif
#endif

#ifndef ATG_DECLARATIONS_ONLY
{libm}#include <stdint.h>

#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#error "compile without -ffast-math, which removes the check for bad input"
#endif
{functions}
/* Puts the history at rest. */
void {name}_init({name}_state *state) {{
    static const double rest[{state}] = {{{rest}}};
    for (int i = 0; i < {state}; i++) state->history[i] = rest[i];
}}

/* Returns {name}_BAD_INPUT, and does no more than {name}_init, unless every set point is finite. */
int {name}_start({name}_state *state, const double *set_points) {{
    {name}_init(state);
    for (int i = 0; i < {outputs}; i++) {{
        if (set_points[i] - set_points[i] != 0.0) return {name}_BAD_INPUT;
    }}
{hold}    state->history[{known}] = 1.0;
    return {name}_FINE;
}}

static int {name}_tick({name}_state *state, const double *inputs, double *outputs) {{
{code}}}

/* The first step of an inverse takes several ticks, which find its rest and fill its lookahead. */
int {name}_step({name}_state *state, const double *inputs, double *outputs) {{
    int status, left = {ticks};
    do status = {name}_tick(state, inputs, outputs);
    while (left-- > 0 && status != {name}_BAD_INPUT);
    return status;
}}

{test}#endif
"#
    );
    Ok(text.into_bytes())
}

/// The statements that put `set_points` wherever the state holds earlier outputs.
fn hold(tick: &Tick) -> String {
    let places =
        tick.held.iter().enumerate().flat_map(|(output, places)| places.iter().map(move |places| (output, places)));
    let fill = |(output, places): (usize, &std::ops::Range<usize>)| {
        format!(
            "    for (int i = {}; i < {}; i++) state->history[i] = set_points[{output}];\n",
            places.start, places.end
        )
    };
    places.filter(|(_, places)| !places.is_empty()).map(fill).collect()
}

/// The lines of the opening comment that say what goes in and what comes out.
fn describe(tick: &Tick) -> String {
    let (mut lines, mut place) = (Vec::new(), 0);
    let layout = &tick.model.layout;
    for (column, shifts) in &tick.given {
        let (first, last, count) =
            (tap_name(column, *shifts.start()), tap_name(column, *shifts.end()), shifts.clone().count());
        let is_fed_back = layout.measured().contains(column);
        let role = if is_fed_back { format!("{first} as measured, then as desired") } else { "as desired".into() };
        lines.push(match count {
            1 => format!("inputs[{place}] = {first}"),
            _ => format!("inputs[{place} to {}] = {first} to {last}, {role}", place + count - 1),
        });
        place += count;
    }
    for (index, name) in tick.output_names().iter().enumerate() {
        let bounds =
            tick.model.limits.get(index).into_iter().flat_map(|limits| limits.bounds.into_iter().zip(DERIVATIVES));
        let kept = bounds.filter(|(bound, _)| *bound != Interval::ALL);
        let kept: String = kept.map(|(bound, what)| format!(", {what} in [{}, {}]", bound.low, bound.high)).collect();
        lines.push(format!("outputs[{index}] = {name}{kept}"));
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
