//! The reference manual, made from the declarations of nodes, kinds of value, standard functions and plants.

use std::fmt::Write;

use super::save;
use crate::caps::Cap;
use crate::graph::{Kind, Spec};
use crate::lang::syntax::Function;
use crate::lang::{Parameter, Program, Type};
use crate::plant::standard_plants;
use crate::words::one_line;

const VALUES: &str = "kinds of value";

/// Topics in reading order. Any other follows them.
const TOPICS: [&str; 9] =
    ["plants", "standard plants", "signals", "logs", "models", "networks", "standard library", "designs", "plots"];

/// One thing that can be looked up.
#[derive(Debug, Clone)]
pub struct Entry {
    /// Its name in a pipeline.
    pub name: String,
    /// What it is listed under.
    pub topic: String,
    /// How it is written, on one line.
    pub usage: String,
    /// Its first paragraph, on one line.
    pub summary: String,
    /// The whole entry, without a heading.
    pub markdown: String,
}

impl Entry {
    fn new(name: &str, topic: &str, usage: String, doc: &str, details: &str) -> Self {
        let doc = unindent(doc);
        let summary = one_line(doc.split("\n\n").next().unwrap_or(""));
        let head = if usage.is_empty() { String::new() } else { format!("`{usage}`\n\n") };
        let markdown = format!("{}\n", format!("{head}{doc}\n\n{details}").trim_end());
        Self { name: name.into(), topic: topic.into(), usage, summary, markdown }
    }

    /// Whether it describes a kind of value, which may share its name with the node that makes one.
    pub fn is_kind(&self) -> bool {
        self.topic == VALUES
    }
}

/// Every entry, by topic and then by name.
pub fn entries() -> Vec<Entry> {
    let standard = Program::load("".as_ref(), String::new(), &[], &Spec::signatures());
    let mut entries: Vec<Entry> = Spec::all().iter().map(|spec| node(spec)).collect();
    entries.extend(standard.standard_functions().filter_map(|function| standard_function(&standard, function)));
    entries.extend(standard_plants().iter().map(|plant| {
        let name = format!("std/{}", plant.name);
        Entry::new(&name, "standard plants", format!("plant(\"{name}\")"), &plant.documentation(), &plant.outline())
    }));
    entries.extend(Kind::all().map(kind));
    let position = |entry: &Entry| TOPICS.iter().position(|topic| *topic == entry.topic).unwrap_or(TOPICS.len());
    entries.sort_by_cached_key(|entry| (entry.is_kind(), position(entry), entry.topic.clone(), entry.name.clone()));
    entries
}

/// The whole reference as one page.
pub fn page() -> String {
    let entries = entries();
    let mut page =
        String::from("# Reference\n\nThis page is the output of `atg doc --all`. `atg doc NAME` shows one entry.\n\n");
    for topic in entries.chunk_by(|a, b| a.topic == b.topic).filter(|topic| !topic[0].is_kind()) {
        let links: Vec<String> =
            topic.iter().map(|entry| format!("[{}](#{})", entry.name, entry.name.replace('/', ""))).collect();
        _ = writeln!(page, "- **{}**: {}", topic[0].topic, links.join(", "));
    }
    for topic in entries.chunk_by(|a, b| a.topic == b.topic) {
        _ = write!(page, "\n## Topic: {}\n", topic[0].topic);
        topic.iter().for_each(|entry| _ = write!(page, "\n### {}\n\n{}", entry.name, entry.markdown));
    }
    page.push_str("\n## Formats of `save`\n\n| Extension | Holds |\n|---|---|\n");
    save::formats().iter().for_each(|format| _ = writeln!(page, "| `.{}` | {} |", format.extension, format.accepts));
    page.push_str(
        "\n## Limits on size\n\nPast one of these, a job is refused at once.\n\n| Of | At most |\n|---|---:|\n",
    );
    Cap::all().iter().for_each(|cap| _ = writeln!(page, "| {} | {} |", cap.what, cap.most));
    page
}

fn node(spec: &Spec) -> Entry {
    let signature = &spec.signature;
    let written = |parameter: &Parameter| match parameter.default {
        _ if parameter.required() => parameter.name.into(),
        default => format!("{}: {}", parameter.name, default.unwrap_or("none")),
    };
    let parameters: Vec<String> = signature.parameters.iter().map(written).collect();
    let usage = if signature.constant {
        signature.name.into()
    } else {
        format!("{}({})", signature.name, parameters.join(", "))
    };
    let mut details = String::new();
    for parameter in signature.parameters {
        let default =
            parameter.default.map_or(if parameter.required() { String::new() } else { ", optional".into() }, |value| {
                format!(", default `{value}`")
            });
        _ = writeln!(details, "- `{}` ({}{default}): {}", parameter.name, parameter.accepts, one_line(parameter.doc));
    }
    if signature.random {
        details.push_str("- `stream` (text, optional): Calls that name the same stream share their random draws.\n");
    }
    if let Type::Object(name) = signature.returns {
        let fields =
            Kind::named(name).map_or(&[][..], |kind| kind.fields).iter().map(|field| format!(".{}", field.name));
        let with = if fields.len() == 0 { String::new() } else { format!(", with {}", crate::words::list(fields)) };
        _ = writeln!(details, "\nIt gives {}{with}.", signature.returns);
    }
    _ = write!(details, "\n```atg\n{}\n```", signature.example.trim());
    let path: Vec<&str> = spec.module.split("::").skip(2).collect();
    let topic = match path[..] {
        ["basics", topic, ..] | [topic, ..] => topic,
        [] => "",
    };
    Entry::new(signature.name, topic, usage, signature.doc, details.trim_start())
}

/// A function of the standard library, unless it has no `///` comment, which marks it as a detail.
fn standard_function(program: &Program, function: &Function) -> Option<Entry> {
    let source = &program.sources[function.span.source()];
    let doc = Some(source.doc_before(function.span.range().start)).filter(|doc| !doc.is_empty())?;
    let parameters = function.parameters.iter().map(|(variable, default)| match default {
        Some(default) => format!("{}: {}", variable.name.text, one_line(program.text(default.span))),
        None => variable.name.text.to_string(),
    });
    let usage = format!("{}({})", function.title(), parameters.collect::<Vec<_>>().join(", "));
    Some(Entry::new(
        function.title(),
        "standard library",
        usage,
        &doc,
        &format!("`atg doc {}` prints its source.", source.name),
    ))
}

fn kind(kind: &Kind) -> Entry {
    let fields: String = kind
        .fields
        .iter()
        .map(|field| format!("- `.{}` ({}): {}\n", field.name, field.ty, one_line(field.doc)))
        .collect();
    Entry::new(kind.name, VALUES, String::new(), kind.doc, &fields)
}

/// A doc comment without the space that follows its slashes.
fn unindent(doc: &str) -> String {
    let indented = doc.starts_with(' ');
    let lines: Vec<&str> =
        doc.lines().map(|line| line.strip_prefix(' ').filter(|_| indented).unwrap_or(line)).collect();
    lines.join("\n").trim().into()
}
