//! The plant scripts that are built into the program.

use include_dir::{Dir, include_dir};

use super::Plant;
use crate::script::Datum;
use crate::{Result, words};

static SCRIPTS: Dir = include_dir!("$CARGO_MANIFEST_DIR/stdlib/plants");

/// A built-in plant script, which a pipeline names as `std/NAME`.
#[derive(Debug, Clone, Copy)]
pub struct StandardPlant {
    /// Its name, without `std/`.
    pub name: &'static str,
    /// The script.
    pub text: &'static str,
}

/// The built-in plants, in alphabetical order.
pub fn standard_plants() -> Vec<StandardPlant> {
    let script = |file: &'static include_dir::File| {
        Some(StandardPlant { name: file.path().to_str()?.strip_suffix(".rhai")?, text: file.contents_utf8()? })
    };
    let mut plants: Vec<StandardPlant> = SCRIPTS.files().filter_map(script).collect();
    plants.sort_by_key(|plant| plant.name);
    plants
}

impl StandardPlant {
    /// The built-in plant of this name, given without `std/`.
    pub fn named(name: &str) -> Result<Self> {
        let plants = standard_plants();
        let found = plants.iter().find(|plant| plant.name == name).copied();
        found.ok_or_else(|| words::unknown("built-in plant", name, plants.iter().map(|plant| plant.name)))
    }

    /// The comment at the top of the script. Its first line is a summary.
    pub fn documentation(&self) -> String {
        self.text.lines().map_while(|line| line.strip_prefix("//")).map(str::trim).collect::<Vec<_>>().join("\n")
    }

    /// Its sample time, columns and parameters, as a list in Markdown.
    pub fn outline(&self) -> String {
        let Ok(plant) = Plant::standard(self.name) else { return String::new() };
        let roles = [("inputs", plant.inputs()), ("outputs", plant.outputs()), ("states", plant.states())];
        let mut lines = vec![format!("- sample time: {} s", words::number(plant.dt()))];
        lines.extend(
            roles
                .iter()
                .filter(|role| !role.1.is_empty())
                .map(|(role, names)| format!("- {role}: {}", words::list(*names))),
        );
        let value = |(name, value): (&String, &Datum)| match value {
            Datum::Number(number) => format!("`{name}` = {}", words::number(*number)),
            _ => format!("`{name}`"),
        };
        let parameters: Vec<String> = plant.parameters().into_iter().flatten().map(value).collect();
        lines.extend((!parameters.is_empty()).then(|| format!("- parameters: {}", parameters.join(", "))));
        lines.join("\n")
    }
}

impl Plant {
    /// The built-in plant of this name, given without `std/`, with its default parameters.
    pub fn standard(name: &str) -> Result<Self> {
        Self::from_script(&format!("std/{name}"), StandardPlant::named(name)?.text, &[])
    }
}
