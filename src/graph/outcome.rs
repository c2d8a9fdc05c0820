//! What goes into a run, and what comes out.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use super::{Cache, Key, Value, digest};
use crate::lang::{Diagnostic, STREAM, Severity, Span, Type};
use crate::math::Stream;
use crate::{Fault, Result};

/// How to run a program.
#[derive(Clone)]
pub struct Settings {
    /// Names every random stream.
    pub seed: u64,
    /// Whether the pipeline may start a process.
    pub allow_run: bool,
    /// The command or option, such as `--seeds`, that repeats the run with nobody watching. It must not move a machine.
    pub unattended: Option<&'static str>,
    /// Where results are kept between runs.
    pub cache: Option<Arc<Cache>>,
    /// Whether each [`Step`] gets a digest of its result.
    pub digest_nodes: bool,
    /// Whether to draw the graph.
    pub draw: bool,
    /// Which bindings to return even if they are not reported. No outside plant is moved for their sake.
    pub keep: fn(&Value) -> bool,
    /// Refuses a `save`, by its file name and the value's type, before anything runs.
    pub vet_save: fn(&str, Type) -> Result<()>,
}

impl Settings {
    /// The argument that an error blames when a process is refused because the run is [`Settings::unattended`].
    pub const UNATTENDED: &str = "simulator";

    /// The stream that a call with `stream: name` draws from.
    pub(crate) fn named_stream(&self, name: &str) -> Stream {
        Stream::new(self.seed).child(STREAM).index(0).child(name)
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            seed: 0,
            allow_run: false,
            unattended: None,
            cache: None,
            digest_nodes: false,
            draw: false,
            keep: |_| false,
            vet_save: |_, _| Ok(()),
        }
    }
}

/// How far a run has come. The total grows with the graph.
#[derive(Debug, Clone, Copy)]
pub struct Progress<'a> {
    /// Nodes finished.
    pub done: usize,
    /// Nodes known to be needed.
    pub total: usize,
    /// The node that finished last.
    pub node: &'a str,
}

/// Everything that a run produced. Each list is in the order of the source.
#[derive(Default)]
pub struct Outcome {
    /// Each report's place, name and value.
    pub reports: Vec<(Span, String, Value)>,
    /// The same for the bindings that [`Settings::keep`] chose.
    pub kept: Vec<(Span, String, Value)>,
    /// The assertions that were decided.
    pub assertions: Vec<Assertion>,
    /// What is to be saved.
    pub saves: Vec<Save>,
    /// The files to be saved whose names are known before anything runs.
    pub planned: Vec<String>,
    /// Errors, warnings and notes. An experiment that waits for its recording is an error with [`Fault::Waiting`].
    pub diagnostics: Vec<Diagnostic>,
    /// The files that nodes read, with a hash of each.
    pub inputs: BTreeMap<PathBuf, Key>,
    /// The files and folders that were given to nodes, even to those that did not run.
    pub named: BTreeSet<PathBuf>,
    /// The work that was done, each step after those that it read.
    pub steps: Vec<Step>,
    /// The graph before anything ran, in Graphviz's language, if [`Settings::draw`] asked for it.
    pub drawing: String,
}

/// An assertion and its verdict.
pub struct Assertion {
    /// The whole statement.
    pub span: Span,
    /// The part of it that was decided last.
    pub condition: Span,
    /// Whether it holds.
    pub passed: bool,
    /// The user's message.
    pub message: Option<String>,
    /// The operator and the two sides, if that part is a comparison.
    pub compared: Option<(&'static str, [Value; 2])>,
}

/// A value and the file to write it to.
pub struct Save {
    /// The statement.
    pub span: Span,
    /// The file, relative to the output folder.
    pub file: String,
    /// The value.
    pub value: Value,
}

/// One node that ran, or the folding of one statement.
#[derive(Debug, Clone)]
pub struct Step {
    /// The statement that it belongs to.
    pub statement: usize,
    /// The node's name.
    pub node: Option<&'static str>,
    /// The user's text that asked for it.
    pub span: Span,
    /// How long it took.
    pub seconds: f64,
    /// Whether the cache had it.
    pub from_cache: bool,
    /// A digest of its result, if [`Settings::digest_nodes`] asked for one.
    pub digest: Option<Key>,
}

impl Outcome {
    /// The errors, including experiments that wait.
    pub fn errors(&self) -> impl Iterator<Item = &Diagnostic> {
        self.diagnostics.iter().filter(|diagnostic| diagnostic.severity == Severity::Error)
    }

    /// The reference to run and the recording expected, for each experiment that waits.
    pub fn waiting(&self) -> impl Iterator<Item = (&PathBuf, &PathBuf)> {
        self.errors().filter_map(|diagnostic| match &diagnostic.error.fault {
            Fault::Waiting { reference, log } => Some((reference, log)),
            _ => None,
        })
    }

    /// The reports as one record.
    pub fn record(&self) -> Value {
        Value::record(self.reports.iter().map(|(_, name, value)| (name.as_str(), value.clone())))
    }

    /// A hash of every bit of every report. The order of the statements does not matter.
    pub fn digest(&self) -> Key {
        let sorted: BTreeMap<&str, Value> =
            self.reports.iter().map(|(_, name, value)| (name.as_str(), value.clone())).collect();
        digest(&Value::record(sorted))
    }
}
