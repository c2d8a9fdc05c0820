//! The results of many runs: their summary over seeds, as a table, JSON and tidy CSV, and their shards.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::Reserved;
use super::text::{self, field_path};
use crate::data::{Cell, CsvWriter};
use crate::math::stats;
use crate::{Error, Result, words};

/// The summaries of a number over seeds, each with its quantile. The interval holds the central 90% of the seeds.
const QUANTILES: [(&str, f64); 3] = [("median", 0.5), ("low", 0.05), ("high", 0.95)];

/// The version of a shard file's layout.
pub const SHARD_FORMAT: u32 = 1;

/// The files of a whole sweep, in the order of [`Sweep::files`].
pub const FILES: [Reserved; 3] = [
    Reserved { name: "runs.csv", is_own: |head| header_ends_with(head, "seed,report,item,value") },
    Reserved { name: "summary.csv", is_own: |head| header_ends_with(head, "report,median,low,high,seeds") },
    Reserved { name: "sweep.json", is_own: is_summary },
];

fn header_ends_with(head: &str, columns: &str) -> bool {
    head.lines().next().is_some_and(|header| header.ends_with(columns))
}

/// Whether a text begins like [`Sweep::json`], with reports or with none.
fn is_summary(head: &str) -> bool {
    let head: String = head.split_whitespace().collect();
    head.starts_with("{\"reports\":{") && ["\"params\":{", "\"runs\":["].iter().any(|key| head.contains(key))
}

/// The value of each swept parameter, as it was written.
pub type Parameters = IndexMap<String, String>;

/// One run of a sweep.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Case {
    /// Its position in the whole sweep.
    pub index: usize,
    /// Its parameters.
    pub params: Parameters,
    /// Its seed.
    pub seed: u64,
    /// Its reports; null if it ended in an error.
    pub reports: Json,
    /// Their digest.
    pub digest: Option<String>,
    /// Its first error or failed assertion.
    pub failure: Option<String>,
}

/// The runs whose position is `index` modulo `count`.
#[derive(Debug, Serialize, Deserialize)]
pub struct Shard {
    /// [`SHARD_FORMAT`].
    pub format: u32,
    /// A hash of the version, the pipeline, the seeds and the parameters.
    pub study: String,
    /// A hash of each file that the runs read, by its name.
    pub inputs: IndexMap<String, String>,
    /// A hash of the pipeline's sources and of those files, by where they were. Release 0.1 did not write it.
    #[serde(default)]
    pub origins: IndexMap<String, String>,
    /// Which shard this is, from 0.
    pub index: usize,
    /// How many there are.
    pub count: usize,
    /// The runs in the whole sweep.
    pub total: usize,
    /// This shard's runs.
    pub runs: Vec<Case>,
}

/// All runs of a sweep, in order: those of one set of parameters lie together.
#[derive(Debug)]
pub struct Sweep(pub Vec<Case>);

impl Sweep {
    /// Puts shards together. Each comes with its file's name.
    pub fn merge(shards: Vec<(String, Shard)>) -> Result<Self> {
        let Some((first_name, first)) = shards.first() else {
            return Err(Error::invalid("there are no shard files")
                .hint("name the folder that `atg run --shard I/N --out DIR` wrote"));
        };
        let mut inputs = IndexMap::new();
        for (name, shard) in &shards {
            let other_data = shard.inputs.iter().any(|(file, hash)| *inputs.entry(file).or_insert(hash) != hash);
            if other_data || (&shard.study, shard.count, shard.total) != (&first.study, first.count, first.total) {
                return Err(Error::failed(format!("`{name}` and `{first_name}` are shards of different sweeps")).hint(
                    "every shard needs the same version, pipeline, input files, seeds, parameters and shard count",
                ));
            }
        }
        let (count, total) = (first.count, first.total);
        let present: std::collections::BTreeSet<usize> = shards.iter().map(|(_, shard)| shard.index).collect();
        let missing: Vec<String> = (0..count)
            .filter(|index| !present.contains(index))
            .take(1000)
            .map(|index| format!("{index}/{count}"))
            .collect();
        if let Some(first) = missing.first() {
            return Err(Error::failed(format!("missing shards: {}", words::list(&missing)))
                .hint(format!("run the same command with `--shard {first}`")));
        }
        let mut cases: Vec<Case> = shards.into_iter().flat_map(|(_, shard)| shard.runs).collect();
        cases.sort_by_key(|case| case.index);
        if !cases.iter().map(|case| case.index).eq(0..total) {
            return Err(Error::failed("the shards do not hold every run exactly once")
                .hint("remove copies of shard files, and run damaged ones again"));
        }
        Ok(Self(cases))
    }

    /// A hash of every run's parameters, seed and digest.
    pub fn digest(&self) -> String {
        let runs: Json = self.0.iter().map(|case| json!([case.params, case.seed, case.digest])).collect();
        blake3::hash(runs.to_string().as_bytes()).to_string()
    }

    fn groups(&self) -> impl Iterator<Item = &[Case]> {
        self.0.chunk_by(|a, b| a.params == b.params)
    }

    fn parameter_names(&self) -> impl Iterator<Item = &str> {
        self.0.first().into_iter().flat_map(|case| case.params.keys()).map(String::as_str)
    }

    /// Each number of each group, with its values over the seeds that have it.
    fn samples(&self) -> impl Iterator<Item = (&Parameters, String, Vec<f64>)> {
        self.groups().flat_map(|group| {
            let mut samples: IndexMap<String, Vec<f64>> = IndexMap::new();
            group
                .iter()
                .flat_map(Case::numbers)
                .for_each(|(name, _, number)| samples.entry(name).or_default().push(number));
            samples.into_iter().map(|(name, values)| (&group[0].params, name, values))
        })
    }

    /// The summary for a terminal.
    pub fn table(&self) -> String {
        let header = ["report", "median", "5%", "95%", "seeds"].map(String::from);
        let rows = self.samples().map(|(params, name, values)| {
            let setting: String = params.iter().map(|(name, value)| format!("{name}={value}  ")).collect();
            let [median, low, high] = QUANTILES.map(|(_, share)| words::number(stats::quantile(&values, share)));
            [text::printable(&format!("{setting}{name}")), median, low, high, values.len().to_string()]
        });
        text::table(&[header].into_iter().chain(rows).collect::<Vec<_>>())
    }

    /// Each report's median, low and high in the report's own shape; with swept parameters, a list of those.
    pub fn json(&self) -> Json {
        let mut reports: IndexMap<&str, Vec<Json>> = IndexMap::new();
        for group in self.groups() {
            let finished = || group.iter().filter_map(|case| case.reports.as_object());
            for name in finished().take(1).flat_map(|reports| reports.keys()) {
                let values: Vec<&Json> = finished().filter_map(|reports| reports.get(name)).collect();
                let mut summary = json!({"params": group[0].params, "seeds": values.len()});
                QUANTILES.into_iter().for_each(|(key, share)| summary[key] = quantile(&values, share));
                reports.entry(name).or_default().push(summary);
            }
        }
        let swept = self.parameter_names().next().is_some();
        let reports: Json = reports
            .into_iter()
            .map(|(name, mut groups)| (name, if swept { groups.into() } else { groups.remove(0) }))
            .collect();
        json!({"reports": reports, "digest": self.digest(), "runs": self.0})
    }

    /// The contents of each of [`FILES`].
    pub fn files(&self) -> [Vec<u8>; 3] {
        [self.runs_csv(), self.summary_csv(), format!("{:#}\n", self.json()).into()]
    }

    /// One row for each number of each run. `item` is its position, if it is in a list.
    fn runs_csv(&self) -> Vec<u8> {
        let mut writer = CsvWriter::new(self.parameter_names().chain(["seed", "report", "item", "value"]));
        for case in &self.0 {
            // A spreadsheet would round a seed that is too large for a float.
            let digits = case.seed.to_string();
            let seed = || if case.seed < 1 << 53 { Cell::Number(case.seed as f64) } else { Cell::Text(&digits) };
            for (name, item, number) in case.numbers() {
                let (report, item) = match item {
                    Some(item) => (name.rsplit_once('[').map_or(&*name, |(list, _)| list), Cell::Number(item as f64)),
                    None => (&*name, Cell::Text("")),
                };
                writer.row(cells(&case.params).chain([seed(), Cell::Text(report), item, Cell::Number(number)]));
            }
        }
        writer.finish()
    }

    /// The rows of the table.
    fn summary_csv(&self) -> Vec<u8> {
        let mut writer = CsvWriter::new(
            self.parameter_names().chain(["report"]).chain(QUANTILES.map(|(name, _)| name)).chain(["seeds"]),
        );
        for (params, name, values) in self.samples() {
            let numbers =
                QUANTILES.map(|(_, share)| stats::quantile(&values, share)).into_iter().chain([values.len() as f64]);
            writer.row(cells(params).chain([Cell::Text(&name)]).chain(numbers.map(Cell::Number)));
        }
        writer.finish()
    }
}

impl Case {
    /// Every number in the reports: its name, its position if it is a list's item, and its value. Truth counts as 1.
    fn numbers(&self) -> Vec<(String, Option<usize>, f64)> {
        fn collect(name: String, item: Option<usize>, value: &Json, found: &mut Vec<(String, Option<usize>, f64)>) {
            match value {
                Json::Array(items) => items
                    .iter()
                    .enumerate()
                    .for_each(|(index, item)| collect(format!("{name}[{index}]"), Some(index), item, found)),
                Json::Object(fields) => {
                    fields.iter().for_each(|(field, value)| collect(field_path(&name, field), None, value, found))
                }
                _ => found.extend(number(value).map(|number| (name, item, number))),
            }
        }
        let mut found = Vec::new();
        self.reports
            .as_object()
            .into_iter()
            .flatten()
            .for_each(|(name, value)| collect(name.clone(), None, value, &mut found));
        found
    }
}

fn number(value: &Json) -> Option<f64> {
    value.as_f64().or(value.as_bool().map(f64::from))
}

fn cells(params: &Parameters) -> impl Iterator<Item = Cell<'_>> {
    params.values().map(|value| {
        value.parse().ok().filter(|number: &f64| number.is_finite()).map_or(Cell::Text(value), Cell::Number)
    })
}

/// The quantile of each number, over the values that have it.
fn quantile(values: &[&Json], share: f64) -> Json {
    if let Some(longest) = values.iter().filter_map(|value| Some(value.as_array()?.len())).max() {
        return (0..longest)
            .map(|index| quantile(&values.iter().filter_map(|value| value.get(index)).collect::<Vec<_>>(), share))
            .collect();
    }
    let fields: indexmap::IndexSet<&String> =
        values.iter().filter_map(|value| value.as_object()).flat_map(|fields| fields.keys()).collect();
    if fields.is_empty() {
        return stats::quantile(&values.iter().filter_map(|value| number(value)).collect::<Vec<_>>(), share).into();
    }
    fields
        .into_iter()
        .map(|field| (field, quantile(&values.iter().filter_map(|value| value.get(field)).collect::<Vec<_>>(), share)))
        .collect()
}
