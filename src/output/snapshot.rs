//! A run as a snapshot in insta's format, and what differs between two.
//!
//! The body is sections of `name = value` lines. Only `[results]` decides whether two snapshots agree. The other
//! sections explain a difference, so a snapshot stays valid in a later version that gives the same bits.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use super::text::{Digits, field_path, inline};
use crate::graph::{Outcome, Value, digest};
use crate::lang::Program;
use crate::math::stats;
use crate::{Error, Result, words};

/// A longer list is summarised. The digest still covers every bit of it.
const LONGEST_LIST: usize = 64;

/// A statement with more nodes has the rest under one hash.
const MOST_NODES: usize = 200;

/// The differences shown.
const MOST_CHANGES: usize = 20;

const RESULTS: &str = "results";
const INPUTS: &str = "inputs";
const NODES: &str = "nodes";
const BUILD: &str = "build";

type Section = IndexMap<String, String>;

/// What a run gave, and what from.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Snapshot {
    sections: IndexMap<String, Section>,
}

/// Where a pipeline's snapshot is kept: in `snapshots/` beside it, or beside the `pipelines` folder that it is in.
pub fn path_for(pipeline: &Path) -> PathBuf {
    let whole = std::path::absolute(pipeline).unwrap_or_else(|_| pipeline.into()).with_extension("");
    let depth = whole.ancestors().skip(1).take(2).position(|folder| folder.ends_with("pipelines"));
    let mut names: Vec<_> =
        whole.iter().rev().take(depth.unwrap_or(0) + 1).map(|name| name.to_string_lossy()).collect();
    names.reverse();
    let up = depth.map_or(1, |depth| depth + 2);
    let root =
        pipeline.ancestors().nth(up).filter(|_| pipeline.iter().rev().take(up).all(|name| name != "." && name != ".."));
    root.or(whole.ancestors().nth(up))
        .unwrap_or(Path::new(""))
        .join("snapshots")
        .join(format!("{}.snap", names.join("__")))
}

impl Snapshot {
    /// The snapshot of a run that was made with `Settings::digest_nodes`.
    pub fn of(program: &Program, outcome: &Outcome) -> Self {
        let mut results = Section::new();
        outcome.reports.iter().for_each(|(_, name, value)| describe(name.clone(), value, &mut results));
        results.extend(
            outcome.saves.iter().map(|save| (format!("save {:?}", save.file), format!("{:.16}", digest(&save.value)))),
        );
        results.insert("(digest)".into(), outcome.digest().to_string());
        let inputs = outcome.inputs.iter().map(|(path, hash)| {
            let relative = path.strip_prefix(&program.sources[0].folder).unwrap_or(path);
            (format!("{:?}", relative.to_string_lossy().replace('\\', "/")), format!("{hash:.16}"))
        });
        let build = Section::from([("atg".into(), env!("CARGO_PKG_VERSION").into())]);
        let sections =
            [(RESULTS, results), (BUILD, build), (INPUTS, inputs.collect()), (NODES, nodes(program, outcome))];
        Self { sections: sections.into_iter().map(|(name, section)| (name.into(), section)).collect() }
    }

    /// The text that insta compares.
    pub fn body(&self) -> String {
        let mut body = String::new();
        for (name, section) in self.sections.iter().filter(|(_, section)| !section.is_empty()) {
            _ = writeln!(body, "{}[{name}]", if body.is_empty() { "" } else { "\n" });
            section.iter().for_each(|(key, value)| _ = writeln!(body, "{key} = {value}"));
        }
        body
    }

    /// The whole file, with insta's header.
    pub fn file(&self, pipeline: &Path) -> String {
        let name = pipeline.file_name().unwrap_or_default().to_string_lossy();
        format!("---\nsource: {}\n---\n{}", serde_json::Value::from(name), self.body())
    }

    /// Reads a whole file.
    pub fn parse(file: &str) -> Result<Self> {
        let damaged = |cause: String| {
            Error::failed(format!("the snapshot is damaged: {cause}"))
                .hint("restore it, or write a new one with `atg test --update`")
        };
        let mut snapshot = Self::default();
        let body = file.lines().enumerate().skip(1).skip_while(|(_, line)| *line != "---").skip(1);
        for (index, line) in body.filter(|(_, line)| !line.trim().is_empty()) {
            match (
                line.strip_prefix('[').and_then(|line| line.strip_suffix(']')),
                split_entry(line),
                snapshot.sections.last_mut(),
            ) {
                (Some(name), ..) => _ = snapshot.sections.insert(name.into(), Section::new()),
                (None, Some((key, value)), Some((_, section))) => _ = section.insert(key.into(), value.into()),
                _ => return Err(damaged(format!("line {} is not `name = value`", index + 1))),
            }
        }
        if snapshot.sections.contains_key(RESULTS) { Ok(snapshot) } else { Err(damaged("it has no results".into())) }
    }

    /// Each line that differs in a section: its name, and its value here and in `new`.
    fn changes<'a>(&'a self, new: &'a Self, section: &str) -> Vec<(&'a str, Option<&'a str>, Option<&'a str>)> {
        let [old, new] = [self, new].map(|snapshot| snapshot.sections.get(section));
        let get = |section: Option<&'a Section>, key: &str| Some(section?.get(key)?.as_str());
        let gone = old.into_iter().flat_map(Section::keys).filter(|key| get(new, key).is_none());
        let keys = new.into_iter().flat_map(Section::keys).chain(gone);
        keys.map(|key| (key.as_str(), get(old, key), get(new, key))).filter(|(_, old, new)| old != new).collect()
    }

    /// What moved, and by how much, on the way to `new`. Empty if the two agree.
    pub fn differences(&self, new: &Self) -> Vec<String> {
        let changes = self.changes(new, RESULTS);
        let mut lines: Vec<String> =
            changes.iter().take(MOST_CHANGES).map(|&(name, old, new)| change(name, old, new)).collect();
        if changes.len() > MOST_CHANGES {
            lines.push(format!("and {} more", changes.len() - MOST_CHANGES));
        }
        let nodes = self.changes(new, NODES);
        let first = nodes.iter().find(|(_, old, new)| old.and(*new).is_some()).or(nodes.first());
        lines.extend(
            first.filter(|_| !changes.is_empty()).map(|(name, ..)| format!("the first node that differs is `{name}`")),
        );
        lines
    }

    /// Which inputs, and whether the version, changed on the way to `new`.
    pub fn causes(&self, new: &Self) -> Vec<String> {
        let version = self.changes(new, BUILD).into_iter().map(|(_, old, new)| {
            format!(
                "the version changed from {} to {}; the same bits are promised within one version",
                old.unwrap_or("?"),
                new.unwrap_or("?")
            )
        });
        let inputs = self.changes(new, INPUTS).into_iter().map(|(file, old, new)| {
            format!(
                "the input file {file} {}",
                if old.is_none() {
                    "is new"
                } else if new.is_none() {
                    "is no longer read"
                } else {
                    "changed"
                }
            )
        });
        version.chain(inputs).collect()
    }
}

/// Splits a line at the first ` = ` that is not in quotes.
fn split_entry(line: &str) -> Option<(&str, &str)> {
    let quotes = |text: &str| text.replace("\\\\", "").replace("\\\"", "").matches('"').count();
    let (at, _) = line.match_indices(" = ").find(|(at, _)| quotes(&line[..*at]) % 2 == 0)?;
    Some((&line[..at], &line[at + 3..]))
}

fn change(name: &str, old: Option<&str>, new: Option<&str>) -> String {
    let (Some(old), Some(new)) = (old, new) else {
        return format!("{name}: {} → {}", old.unwrap_or("(absent)"), new.unwrap_or("(absent)"));
    };
    let numbers = old
        .parse::<f64>()
        .ok()
        .zip(new.parse::<f64>().ok())
        .filter(|_| !name.starts_with(['(']) && !name.starts_with("save "));
    let amount = numbers.map_or(String::new(), |(old, new)| {
        let share = if old == 0.0 {
            String::new()
        } else {
            format!(", or {}%", words::number(100.0 * (new - old) / old.abs()))
        };
        format!("  (by {}{share})", words::number(new - old))
    });
    format!("{name}: {old} → {new}{amount}")
}

/// One line for each number, exact.
fn describe(name: String, value: &Value, lines: &mut Section) {
    match value {
        Value::Record(record) => {
            record.iter().for_each(|(field, item)| describe(field_path(&name, field), item, lines))
        }
        Value::List(list) if list.len() > LONGEST_LIST => {
            lines.insert(format!("len({name})"), list.len().to_string());
            if let Some(numbers) = list.numbers() {
                let (low, high) = stats::extent(numbers);
                let summaries =
                    [("min", low), ("max", high), ("mean", stats::mean(numbers)), ("rms", stats::rms(numbers))];
                summaries.into_iter().for_each(|(summary, number)| {
                    describe(format!("{summary}({name})"), &Value::Number(number), lines)
                });
            }
        }
        Value::List(list) if !list.is_empty() => {
            list.iter().enumerate().for_each(|(index, item)| describe(format!("{name}[{index}]"), &item, lines))
        }
        Value::Object(held) => describe(name, &held.contents(), lines),
        _ => _ = lines.insert(name, inline(value, Digits::Exact)),
    }
}

/// A short hash for each node and folded binding, each after those that it reads.
fn nodes(program: &Program, outcome: &Outcome) -> Section {
    let mut by_statement: BTreeMap<usize, Vec<_>> = BTreeMap::new();
    for step in &outcome.steps {
        by_statement
            .entry(step.statement)
            .or_default()
            .extend(step.digest.map(|digest| (step.node, digest.to_string())));
    }
    let (mut lines, mut counts) = (Section::new(), BTreeMap::new());
    for (id, steps) in program.order.iter().filter_map(|id| Some((*id, by_statement.get(id)?))) {
        let statement = &program.statements[id].name.text;
        for (node, digest) in steps.iter().take(MOST_NODES) {
            let name = node.map_or(statement.to_string(), |node| format!("{statement}: {node}"));
            let count = *counts.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
            lines.insert(if count == 1 { name } else { format!("{name} {count}") }, digest[..8].into());
        }
        if steps.len() > MOST_NODES {
            let rest = Value::list(steps[MOST_NODES..].iter().map(|(_, digest)| digest.as_str()));
            lines.insert(format!("{statement}: later nodes"), format!("{:.8}", digest(&rest)));
        }
    }
    lines
}
