//! `atg doc`: the reference, in a terminal.

use super::console::{self, Status};
use crate::output::{manual, text};
use crate::{Error, Pipeline, Result, words};

const LANGUAGE: &str = include_str!("../../docs/language.md");

pub fn command(name: Option<&str>, all: bool) -> Result<Status> {
    let text = match name {
        _ if all => manual::page(),
        Some(name) => look_up(name)?,
        None => index(&manual::entries()) + "`atg doc NAME` shows one entry, and `atg doc language` the language.\n",
    };
    console::result(text).map(|()| Status::Done)
}

fn index(entries: &[manual::Entry]) -> String {
    let topic = |entries: &[manual::Entry]| {
        let first_sentence = |summary: &str| summary.split_inclusive(". ").next().unwrap_or("").to_owned();
        let rows: Vec<_> =
            entries.iter().map(|entry| [format!("  {}", entry.name), first_sentence(&entry.summary)]).collect();
        format!("{}\n{}\n", entries[0].topic, text::table(&rows))
    };
    entries.chunk_by(|a, b| a.topic == b.topic).map(topic).collect()
}

/// An entry, a topic, the language, or the source of a file of the standard library.
fn look_up(name: &str) -> Result<String> {
    if name == "language" {
        return Ok(LANGUAGE.into());
    }
    let entries = manual::entries();
    let named = entries.iter().filter(|entry| entry.name == name || entry.name.strip_prefix("std/") == Some(name));
    let texts: Vec<String> =
        named.map(|entry| format!("# {} ({})\n\n{}", entry.name, entry.topic, entry.markdown)).collect();
    if !texts.is_empty() {
        return Ok(texts.join("\n"));
    }
    let in_topic: Vec<_> = entries.iter().filter(|entry| entry.topic == name).cloned().collect();
    if !in_topic.is_empty() {
        return Ok(index(&in_topic));
    }
    let standard = Pipeline::from_text("".as_ref(), String::new(), &[]);
    let source = standard.program().sources.iter().find(|source| source.standard && source.name == name);
    source.map(|source| source.text.clone()).ok_or_else(|| {
        let near = words::nearest(name, entries.iter().map(|entry| entry.name.as_str()));
        let suggestion = near.map_or(String::new(), |near| format!("did you mean `{near}`? "));
        Error::invalid(format!("nothing is called `{name}`")).hint(format!("{suggestion}`atg doc` lists everything"))
    })
}
