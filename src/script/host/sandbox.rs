//! The Rhai engine: real arithmetic through libm, every limit set, and no way to a file, a clock or `eval`.

use std::any::TypeId;
use std::cell::RefCell;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use rhai::packages::{BasicArrayPackage, BasicIteratorPackage, BasicMapPackage, BasicStringPackage, Package};
use rhai::{Array, Dynamic, Engine, EvalAltResult, ImmutableString, Map, Module, NativeCallContext, Position};

use super::datum::number;
use crate::script::Draws;
use crate::script::maths::{FUNCTIONS, Function, whole};
use crate::words;

/// The most operations in one call of a script's function.
pub const OPERATIONS: u64 = 1_000_000;
/// The deepest nesting of calls.
pub const CALL_DEPTH: usize = 32;
/// The most elements in an array or a map, those of the arrays inside it included.
pub const ELEMENTS: usize = 10_000;
/// Rhai counts an operation on a large array as one, so a call's time is bounded too. The clock can only end a run
/// with an error: it changes no result.
const PATIENCE: Duration = Duration::from_millis(1500);
/// The function that `spelling` puts around the subject of a `switch`.
pub const SWITCH_SUBJECT: &str = "switch_subject";

/// What the functions registered here know of the call under way on this thread.
#[derive(Default)]
struct Guard {
    deadline: Option<Instant>,
    draws: Option<Draws>,
    breakdown: Option<(String, Position)>,
}

thread_local!(static GUARD: RefCell<Guard> = RefCell::default());

/// `CorePackage` is left out for its `sleep`, and the maths packages for their platform functions.
static PACKAGES: LazyLock<[Arc<Module>; 4]> = LazyLock::new(|| {
    [
        BasicArrayPackage::new().as_shared_module(),
        BasicIteratorPackage::new().as_shared_module(),
        BasicMapPackage::new().as_shared_module(),
        BasicStringPackage::new().as_shared_module(),
    ]
});

pub fn engine() -> Engine {
    let mut engine = Engine::new_raw();
    PACKAGES.iter().for_each(|package| _ = engine.register_global_module(package.clone()));
    engine
        .set_fast_operators(false)
        .set_fail_on_invalid_map_property(true)
        .set_max_operations(OPERATIONS)
        .set_max_call_levels(CALL_DEPTH)
        .set_max_expr_depths(256, 256)
        .set_max_array_size(ELEMENTS)
        .set_max_map_size(ELEMENTS)
        .set_max_string_size(100_000)
        .set_max_variables(10_000)
        .set_max_functions(1_000)
        .disable_symbol("eval")
        .disable_symbol("curry")
        .on_progress(|operations| {
            let late = || GUARD.with_borrow(|guard| guard.deadline.is_some_and(|deadline| Instant::now() > deadline));
            (operations.is_multiple_of(64) && late()).then_some(Dynamic::UNIT)
        });
    FUNCTIONS.iter().for_each(|&(name, arguments, function)| register(&mut engine, name, arguments, function));
    register_rare(&mut engine);
    engine
}

/// Runs a call of the engine. Also returns the first operation that made finite numbers into one that is not.
pub fn guarded<T>(mut draws: Option<&mut Draws>, call: impl FnOnce() -> T) -> (T, Option<(String, Position)>) {
    let lent = draws.as_deref_mut().map(std::mem::take);
    GUARD.set(Guard { deadline: Some(Instant::now() + PATIENCE), draws: lent, breakdown: None });
    let outcome = call();
    let guard = GUARD.take();
    if let (Some(draws), Some(used)) = (draws, guard.draws) {
        *draws = used;
    }
    (outcome, guard.breakdown)
}

/// Registers a function for every mix of integers and floats, with its compound assignment if it is an operator.
fn register(engine: &mut Engine, name: &'static str, arguments: usize, function: Function) {
    let numeric = [TypeId::of::<f64>(), TypeId::of::<i64>()];
    let assigns = arguments == 2 && !function.is_comparison() && !name.starts_with(char::is_alphabetic);
    for mix in 0..1 << arguments {
        let types: Vec<TypeId> = (0..arguments).map(|place| numeric[mix >> place & 1]).collect();
        engine.register_raw_fn(name, &types, move |context, values| evaluate(&context, function, values));
        if assigns {
            engine.register_raw_fn(format!("{name}="), &types, move |context, values| {
                *values[0] = evaluate(&context, function, values)?;
                Ok(())
            });
        }
    }
    // Rhai calls any comparison of unlike types false, so `u > 0` for `u[0] > 0` would never be true.
    let others = [
        TypeId::of::<Array>(),
        TypeId::of::<Map>(),
        TypeId::of::<bool>(),
        TypeId::of::<()>(),
        TypeId::of::<ImmutableString>(),
    ];
    for (other, number) in
        others.iter().filter(|_| function.is_comparison()).flat_map(|&other| numeric.map(|number| (other, number)))
    {
        for types in [[other, number], [number, other]] {
            engine.register_raw_fn::<bool>(name, types, move |context, values| {
                let [a, b] = [0, 1].map(|side| context.engine().map_type_name(values[side].type_name()));
                Err(EvalAltResult::ErrorFunctionNotFound(format!("{name} ({a}, {b})"), context.call_position()).into())
            });
        }
    }
}

fn evaluate(
    context: &NativeCallContext,
    function: Function,
    values: &[&mut Dynamic],
) -> Result<Dynamic, Box<EvalAltResult>> {
    let (mut numbers, mut count) = ([0.0; 3], values.len());
    numbers.iter_mut().zip(values).for_each(|(slot, value)| *slot = number(value).unwrap_or(f64::NAN));
    if let Function::Random(draw) = function {
        let drawn = GUARD.with_borrow_mut(|guard| guard.draws.as_mut().map(|draws| draws.next(draw)));
        numbers[count] =
            drawn.ok_or(EvalAltResult::ErrorForbiddenVariable(context.fn_name().into(), context.call_position()))?;
        count += 1;
    }
    let result = function.apply(&numbers[..count], |value| value);
    if function.is_comparison() {
        return Ok((result != 0.0).into());
    }
    if !result.is_finite() && numbers.iter().all(|number| number.is_finite()) {
        note_breakdown(context, &numbers[..values.len()], result);
    }
    let integer = function.integer(result, values.iter().all(|value| value.is_int()));
    Ok(integer.map_or(result.into(), Dynamic::from))
}

#[cold]
fn note_breakdown(context: &NativeCallContext, arguments: &[f64], result: f64) {
    let (name, shown) = (context.fn_name(), arguments.iter().map(|&x| words::number(x)).collect::<Vec<_>>());
    let operation = match name.starts_with(char::is_alphabetic) {
        true => format!("{name}({})", shown.join(", ")),
        false => shown.join(&format!(" {} ", name.trim_end_matches('='))),
    };
    let breakdown = (format!("`{operation}` is {result}"), context.call_position());
    GUARD.with_borrow_mut(|guard| _ = guard.breakdown.get_or_insert(breakdown));
}

/// Functions that the tape does not have.
fn register_rare(engine: &mut Engine) {
    let functions =
        [("asinh", libm::asinh as fn(f64) -> f64), ("acosh", libm::acosh), ("atanh", libm::atanh), ("erf", libm::erf)];
    for (name, function) in functions {
        engine.register_fn(name, function).register_fn(name, move |x: i64| function(x as f64));
    }
    for (name, test) in [("is_nan", f64::is_nan as fn(f64) -> bool), ("is_finite", f64::is_finite)] {
        engine.register_fn(name, test).register_fn(name, move |x: i64| test(x as f64));
    }
    engine.register_fn("!", |truth: bool| !truth);
    engine.register_fn(SWITCH_SUBJECT, |subject: Dynamic| {
        subject.as_float().ok().and_then(|number| whole(number + 0.0)).map_or(subject, Dynamic::from)
    });
}
