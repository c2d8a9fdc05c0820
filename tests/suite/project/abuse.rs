//! Every argument of every node, in turn, is made zero, negative, empty, constant, huge, not finite or mismatched.
//!
//! The cases come from the declarations: a node's example gives the other arguments, and a parameter's type chooses the
//! values. Each case must end in finite results or in a message with a remedy.

use std::sync::Arc;

use atg::graph::{Cache, Settings, Spec};
use atg::lang::Type;
use atg::output::{json, manual, save};

use super::examples::{example, example_folder};
use crate::common::{blocks, run};

const NUMBERS: &[&str] = &["0", "-1", "0.5", "1e-300", "1e15", "-1e300", "inf"];
const LISTS: &[&str] = &["[]", "[0]", "[0, 0]", "[1, -1, 1]", "[-1e300, 1e300]", "[inf, inf]", "[[]]", "[[0], [0, 1]]"];
const FUNCTIONS: &[&str] = &["|a| 0", "|a| inf", "|a| []", "|a| {}", "|a, b| 0", "|a, b| inf"];

/// `given` is the example's own argument.
const LOGS: &[&str] = &[
    "slice(given, rows: [0])",
    "remade(given, |column| 0 * column, 0.1)",
    "remade(given, |column| 0 * column + 1, none)",
    "remade(given, |column| 1e300 * column, given.dt)",
    "remade(given, |column| 1e-300 * column, given.dt)",
    "remade(given, |column| column, 0.37)",
    "log_of({other: [1, 2, 3]})",
];
const SIGNALS: &[&str] = &[
    "signal(|t| 0, duration: 2)",
    "signal(|t| 1e300 * t, duration: 2)",
    "signal(|t| 1 / (t - 1), duration: 2)",
    "signal(|t| t, duration: 1e-9)",
    "signal(|t| [t, t, t, t, t], duration: 2)",
];
const PLANTS: &[&str] = &[
    "linear_plant(a: [[0]], b: [[0]], c: [[0]], dt: 0.37)",
    "linear_plant(a: [[1e30]], b: [[1]], c: [[1]], dt: 0.1)",
    "linear_plant(a: [[0.5]], b: [[1, 1]], c: [[1], [1], [1]], dt: 0.1)",
];
const LIMITS: &[&str] = &["limits()", "limits(value: 1e-300, velocity: 1e-300)", "limits(value: 1e300)"];
const MODELS: &[&str] = &[
    "fit(log_of({u: uniform(count: 9), y: uniform(count: 9)}, dt: 0.37), narx([\"u\"], [\"y\"], nu: 1, ny: 1), linear())",
    "fit(log_of({a: uniform(count: 9), b: uniform(count: 9)}), features(from: |s| {a: s.a}, to: |s| {b: s.b}), linear())",
];
const REMADE: &str = "fn remade(log, change, dt) {
    return log_of(record_of(log.columns, [for name in log.columns: change(log[name])]), dt: dt)
}";

fn values(ty: Type) -> Vec<String> {
    let fixed = match ty {
        Type::Maybe(inner) => return values(*inner),
        Type::OneOf(choices) => return choices.iter().copied().flat_map(values).collect(),
        Type::List(item @ (Type::Object(_) | Type::Text)) => {
            return values(*item).iter().map(|value| format!("[{value}]")).chain(["[]".into()]).collect();
        }
        Type::Any => &["0", "-1", "inf", "[]", "{}", "\"\""],
        Type::Number => NUMBERS,
        Type::List(_) => LISTS,
        Type::Text => &["\"\""],
        Type::Truth => &["true", "false"],
        Type::Record => &["{}", "{y: []}", "{y: inf}"],
        Type::Function => FUNCTIONS,
        Type::Object("log") => LOGS,
        Type::Object("signal") => SIGNALS,
        Type::Object("plant") => PLANTS,
        Type::Object("limits") => LIMITS,
        Type::Object("model") => MODELS,
        Type::Object(_) | Type::None => &[],
    };
    fixed.iter().map(|value| value.to_string()).collect()
}

/// The example, with its calls of `name` passing through a function that replaces one argument.
fn abused(source: &str, name: &str, parameters: &[&str], victim: &str, value: &str) -> String {
    let mut renamed = String::new();
    for piece in source.split_inclusive(&format!("{name}(")) {
        match piece.strip_suffix(&format!("{name}(")) {
            Some(before) if !before.ends_with(|c: char| c.is_alphanumeric() || c == '_') => {
                renamed.push_str(&format!("{before}abused("));
            }
            _ => renamed.push_str(piece),
        }
    }
    assert!(renamed != source, "the example of `{name}` does not call it");
    let each = |form: &dyn Fn(&str) -> String| parameters.iter().map(|name| form(name)).collect::<Vec<_>>().join(", ");
    let declared = each(&|parameter| format!("{parameter} = none"));
    let passed = each(&|parameter| {
        if parameter == victim {
            format!("{parameter}: replaced({parameter})")
        } else {
            format!("{parameter}: {parameter}")
        }
    });
    // The example's names may hide the built-ins that the values call, so those are in a file of their own.
    format!(
        "use \"abuse.atg\"\n{renamed}\n\0fn replaced(given) {{ return {value} }}
        let original = {name}
        fn abused({declared}) {{ return original({passed}) }}\n{REMADE}"
    )
}

/// Runs every case of one callable, and returns how many ran and the faults found.
fn abuse(name: &str, source: &str, parameters: &[(&str, Type)]) -> (usize, Vec<String>) {
    let (files, names) = (example_folder(), parameters.iter().map(|(name, _)| *name).collect::<Vec<_>>());
    let cache = Some(Arc::new(Cache::new(files.path().join(".cache"), 1 << 30)));
    let settings = Settings { cache, ..Settings::default() };
    let cases = parameters.iter().flat_map(|(victim, ty)| values(*ty).into_iter().map(move |value| (victim, value)));
    let fault = |(victim, value): (&&str, String)| {
        let text = abused(source, name, &names, victim, &value);
        let (main, library) = text.split_once('\0').unwrap();
        std::fs::write(files.path().join("abuse.atg"), library).unwrap();
        let (outcome, messages) = run(&example(files.path(), main), &settings);
        let saved = outcome.saves.iter().map(|file| save::encode(&file.file, &file.value).err());
        let errors: Vec<_> = outcome.errors().map(|found| found.error.clone()).chain(saved.flatten()).collect();
        let finite = outcome.reports.iter().all(|(_, _, value)| is_finite(value));
        let unclear = errors.iter().any(|error| {
            error.hint.is_none() || ["internal error", "unknown name"].iter().any(|text| error.message.contains(text))
        });
        (unclear || !finite)
            .then(|| format!("{name}({victim}: {value})\n{messages}{:.300}", json::reports(&outcome).to_string()))
    };
    let verdicts: Vec<Option<String>> = cases.map(fault).collect();
    (verdicts.len(), verdicts.into_iter().flatten().collect())
}

fn is_finite(value: &atg::graph::Value) -> bool {
    use atg::graph::Value;
    match value {
        Value::Number(number) => number.is_finite(),
        Value::List(list) => list.iter().all(|item| is_finite(&item)),
        Value::Record(record) => record.iter().all(|(_, item)| is_finite(item)),
        Value::Object(held) => is_finite(&held.contents()),
        _ => true,
    }
}

#[track_caller]
fn conclude(results: impl Iterator<Item = (usize, Vec<String>)>, least: usize) {
    let (counts, faults): (Vec<usize>, Vec<Vec<String>>) = results.unzip();
    assert!(faults.iter().all(Vec::is_empty), "{}", faults.concat().join("\n\n"));
    assert!(counts.iter().sum::<usize>() > least);
}

#[test]
fn of_every_node() {
    let of_node = |spec: &&Spec| {
        let signature = &spec.signature;
        let parameters: Vec<_> = signature.parameters.iter().map(|given| (given.name, given.accepts)).collect();
        abuse(signature.name, signature.example, &parameters)
    };
    conclude(Spec::all().iter().map(of_node), 2000);
}

#[test]
fn of_every_function_of_the_standard_library() {
    let standard = crate::common::pipeline("");
    let entries = manual::entries();
    let results = standard.program().standard_functions().filter_map(|function| {
        let entry = entries.iter().find(|entry| entry.name == function.title())?;
        let (_, source) = blocks(&entry.markdown).next().expect("a documented function has an example");
        // These functions declare no types, but they name their parameters after the kinds that they take.
        let typed = function.shape().map(|(name, _)| match name {
            "task" | "start" => (name, Type::Object("signal")),
            _ => (name, atg::graph::Kind::named(name).map_or(Type::Any, |kind| Type::Object(kind.name))),
        });
        Some(abuse(&entry.name, source, &typed.collect::<Vec<_>>()))
    });
    conclude(results, 100);
}
