//! The test vectors of an exported C file, computed by the library's own stepper.

use super::c_body::{numbers, wrapped};
use super::tick::Tick;
use crate::Result;
use crate::learn::{Model, Status};

const STEPS: usize = 40;

/// The step at which an input is NaN.
const BAD_STEP: usize = 25;

/// A `main` that replays some steps, and fails if a status differs or an output is off by a millionth of its range.
pub(super) fn self_test(tick: &Tick, name: &str) -> Result<String> {
    let (model, mut runner) = (tick.model, tick.model.runner()?);
    let (mut inputs, mut outputs, mut statuses) = (Vec::new(), Vec::new(), Vec::new());
    for now in 0..STEPS {
        let window = |(index, (column, shifts)): (usize, &(&str, std::ops::RangeInclusive<i32>))| -> Vec<f64> {
            let (level, size) = (model.rest[model.layout.column_number(column)], amplitude(model, column));
            let wave = |shift| 1.0 - libm::cos((now as f64 + f64::from(shift)) * 0.05 * (1.0 + 0.3 * index as f64));
            shifts.clone().map(|shift| if now == BAD_STEP { f64::NAN } else { level + size * wave(shift) }).collect()
        };
        let windows: Vec<Vec<f64>> = tick.given.iter().enumerate().map(window).collect();
        let status = runner.step(&windows.iter().map(Vec::as_slice).collect::<Vec<_>>())?;
        // A diverging model magnifies rounding, so the vectors end before it does.
        let is_wild = status == Status::BadInput || runner.outputs().iter().any(|output| output.abs() > 1e30);
        if is_wild && now != BAD_STEP && now > 0 {
            break;
        }
        inputs.extend(windows.concat());
        outputs.extend(runner.outputs());
        statuses.push((status as u8).to_string());
    }
    // C has no empty arrays.
    inputs.push(0.0);
    let tolerances: Vec<f64> = model.scaling.targets.iter().map(|axis| 1e-6 * axis.half_width.abs().min(1.0)).collect();
    let [inputs, outputs, tolerances] = [inputs, outputs, tolerances].map(|values| numbers(&values, "        "));
    let (steps, statuses) = (statuses.len(), wrapped(statuses, 20, "        "));
    Ok(format!(
        r#"#ifdef ATG_SELF_TEST
#include <math.h>
#include <stdio.h>

int main(void) {{
    static const double inputs[] = {{{inputs}}};
    static const double expected[] = {{{outputs}}};
    static const double tolerances[] = {{{tolerances}}};
    static const int statuses[] = {{{statuses}}};
    /* Where double has 32 bits, rounding can also decide whether a limit is touched. */
    const int narrow = sizeof(double) < 8;
    static {name}_state state;
    double outputs[{name}_OUTPUTS];
    {name}_init(&state);
    for (int k = 0; k < {steps}; k++) {{
        const int status = {name}_step(&state, &inputs[k * {name}_INPUTS], outputs);
        for (int i = 0; i < {name}_OUTPUTS; i++) {{
            const double wanted = expected[k * {name}_OUTPUTS + i], error = outputs[i] - wanted;
            const double allowed = (narrow ? 1e3 : 1.0) * (tolerances[i] + 1e-7 * (wanted < 0.0 ? -wanted : wanted));
            if ((status != statuses[k] && !(narrow && status + statuses[k] == {name}_CLAMPED)) || !(-allowed <= error && error <= allowed)) {{
                printf("{name}: FAILED at step %d: output %d is %.17g with status %d, not %.17g with status %d\n",
                       k, i, outputs[i], status, wanted, statuses[k]);
                return 1;
            }}
        }}
    }}
    printf("{name}: all {steps} steps agree with atg\n");
    return 0;
}}
#endif
"#
    ))
}

/// A motion of a column that is likely to stay near the data: a share of the range of a feature made from it.
fn amplitude(model: &Model, column: &str) -> f64 {
    let (layout, axes) = (&model.layout, &model.scaling.features);
    let is_own =
        |feature: &usize| layout.picked(&layout.features, *feature).is_some_and(|source| source.column == column);
    0.25 * (0..axes.len()).find(is_own).map_or(1.0, |feature| axes[feature].half_width)
}
