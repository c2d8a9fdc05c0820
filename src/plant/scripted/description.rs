//! What a plant script's `describe()` returns.

use indexmap::{IndexMap, IndexSet};

use crate::caps::Cap;
use crate::script::Datum;
use crate::{Error, Result, words};

/// The RK4 steps in one sample.
pub const SUBSTEPS: Cap = Cap {
    what: "substeps",
    most: 10_000,
    remedy: "shorten `dt`, or replace the fastest dynamics by their steady state",
};
inventory::submit!(SUBSTEPS);

const KEYS: [&str; 7] = ["dt", "states", "inputs", "outputs", "hidden", "params", "substeps"];

#[derive(Debug, Clone)]
pub struct Description {
    pub dt: f64,
    pub states: Vec<String>,
    pub inputs: Vec<String>,
    pub outputs: Option<Vec<String>>,
    pub hidden: Vec<String>,
    pub params: IndexMap<String, Datum>,
    pub substeps: Option<usize>,
}

impl Description {
    pub fn new(described: Datum) -> Result<Self> {
        let example = r#"end it with a map such as `#{ dt: 0.01, states: ["x"], inputs: ["u"] }`"#;
        let Datum::Map(map) = described else {
            return Err(Error::invalid(format!("`describe` returns {}", described.kind())).hint(example));
        };
        if let Some(key) = map.keys().find(|key| !KEYS.contains(&key.as_str())) {
            return Err(words::unknown("key of `describe`", key, KEYS));
        }
        let required =
            |key| map.get(key).ok_or_else(|| Error::invalid(format!("`describe` gives no `{key}`")).hint(example));
        let states = names("states", required("states")?)?;
        let hidden = match map.get("hidden") {
            Some(Datum::Truth(true)) => states.clone(),
            None | Some(Datum::Truth(false)) => Vec::new(),
            Some(Datum::List(none)) if none.is_empty() => Vec::new(),
            Some(hidden) => names("hidden", hidden)?,
        };
        hidden.iter().try_for_each(|name| crate::plant::position("state", name, &states).map(drop))?;
        Ok(Self {
            dt: match required("dt")? {
                &Datum::Number(dt) if dt > 0.0 && dt.is_finite() => dt,
                _ => return Err(misfit("dt", "a positive number of seconds")),
            },
            states,
            inputs: names("inputs", required("inputs")?)?,
            outputs: map.get("outputs").map(|outputs| names("outputs", outputs)).transpose()?,
            hidden,
            params: match map.get("params") {
                Some(Datum::Map(params)) => params.clone(),
                None => IndexMap::new(),
                _ => return Err(misfit("params", "a map such as `#{ mass: 1.0 }`")),
            },
            substeps: match map.get("substeps") {
                Some(&Datum::Number(count)) if count >= 1.0 && count.fract() == 0.0 => Some(SUBSTEPS.check(count)?),
                None => None,
                _ => return Err(misfit("substeps", "a whole number, 1 or more")),
            },
        })
    }

    /// Gives a parameter another value of the same type.
    pub fn set(&mut self, name: &str, value: Datum) -> Result<()> {
        let Some(default) = self.params.get(name) else {
            return Err(words::unknown("parameter", name, self.params.keys().map(String::as_str)));
        };
        if default.kind() != value.kind() {
            let message = format!("the parameter `{name}` is {}, but is given {}", default.kind(), value.kind());
            return Err(Error::invalid(message).hint("give it a value like the one in the script's `describe`"));
        }
        if matches!(value, Datum::Number(number) if number.is_nan()) {
            return Err(Error::invalid(format!("the parameter `{name}` is NaN")).hint("give it a number"));
        }
        self.params.insert(name.into(), value);
        Ok(())
    }
}

fn misfit(key: &str, wanted: &str) -> Error {
    Error::invalid(format!("`{key}` in `describe` must be {wanted}"))
}

fn names(key: &str, value: &Datum) -> Result<Vec<String>> {
    let misfit = || misfit(key, r#"an array of one name or more, such as `["a", "b"]`"#);
    let mut names = IndexSet::new();
    let Datum::List(items) = value else { return Err(misfit()) };
    for item in items {
        match item {
            Datum::Text(name) if names.contains(name) => {
                return Err(Error::invalid(format!("`{key}` in `describe` names `{name}` twice")).hint("rename one"));
            }
            Datum::Text(name) if !name.is_empty() => _ = names.insert(name.clone()),
            _ => return Err(misfit()),
        }
    }
    if names.is_empty() { Err(misfit()) } else { Ok(names.into_iter().collect()) }
}
