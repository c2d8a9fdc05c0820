//! Completion and signature help. Text that is being typed rarely parses, so a stand-in name is put at the cursor, the
//! open brackets are closed, and the real parser says where the cursor is.

use std::collections::BTreeSet;

use lsp_types::{
    CompletionItem, CompletionItemKind, Documentation, ParameterInformation, ParameterLabel, SignatureHelp,
    SignatureInformation,
};

use super::describe::{Callable, markdown};
use super::document::Document;
use super::infer::Inference;
use super::tree::{Path, find_word, touches};
use crate::graph::Spec;
use crate::lang::syntax::{Call, ExprKind, Target};
use crate::lang::{KEYWORDS, Program, open_bracket};

const STAND_IN: &str = "cursor_";
const STATEMENT_KEYWORDS: [&str; 7] = ["let", "param", "fn", "use", "report", "assert", "save"];

/// The document with the stand-in for the word at an offset, repaired until the parser reaches it, and its place.
fn repaired(document: &Document, offset: usize) -> Option<(Document, usize)> {
    let word = document.word(offset);
    let (before, after) = (&document.text()[..word.start], &document.text()[word.end..]);
    let mut closed = format!("{before}{STAND_IN}");
    while let Some((bracket, _)) = open_bracket(&closed).filter(|_| closed.len() < word.start + 40) {
        closed.push([')', ']', '}']["([{".find(bracket)?]);
    }
    let is_statement = |line: &str| line.split(' ').next().is_some_and(|first| STATEMENT_KEYWORDS.contains(&first));
    let later =
        after.match_indices('\n').map(|(at, _)| &after[at..]).find(|rest| is_statement(&rest[1..])).unwrap_or("");
    // A name that follows named arguments parses only as a label, and a `save` needs its `to`.
    let closers = &closed[word.start + STAND_IN.len()..];
    let endings = [
        after.to_owned(),
        format!(": 0{after}"),
        format!(": 0,{after}"),
        format!("{closers}{later}"),
        format!(": 0{closers}{later}"),
        format!("{closers} to \"\"{later}"),
    ];
    let mut attempts =
        endings.into_iter().map(|ending| Document::new(&document.uri, format!("{before}{STAND_IN}{ending}")));
    let inside = word.start + 1;
    let has_stand_in = |attempt: &Document| {
        find_word(attempt.program(), inside).is_some_and(|path| {
            matches!(path.last().kind, ExprKind::Field(..) | ExprKind::Call(_))
                || attempt.program().text(path.last().span).trim_matches(['(', ')']) == STAND_IN
        })
    };
    attempts.find(has_stand_in).map(|attempt| (attempt, inside))
}

pub fn completions(document: &Document, offset: usize) -> Vec<CompletionItem> {
    let word = document.word(offset);
    let mut offers = Offers::default();
    let Some((repaired, offset)) = repaired(document, offset) else {
        let line = document.text()[..word.start].rsplit('\n').next().unwrap_or_default();
        if line.trim().is_empty() {
            STATEMENT_KEYWORDS.iter().for_each(|keyword| offers.add(keyword, CompletionItemKind::KEYWORD, None, ""));
        }
        return offers.items;
    };
    let program = repaired.program();
    let Some(path) = find_word(program, offset) else { return Vec::new() };
    if let ExprKind::Field(owner, _) = &path.last().kind {
        let members = Inference::new(program).members(owner);
        let is_word = |name: &str| name.chars().all(|c| c.is_alphanumeric() || c == '_');
        members
            .iter()
            .filter(|member| is_word(&member.name))
            .for_each(|member| offers.add(&member.name, CompletionItemKind::FIELD, None, &member.doc));
        return offers.items;
    }
    if let Some((call, position, true)) = argument_at(&path, offset) {
        offers.labels(program, call, position);
    }
    if path.label_at(offset).is_none() {
        offers.names(program, &path);
    }
    offers.items
}

/// The innermost call whose brackets hold the offset, the position of the argument that does, and whether a label
/// could stand there.
fn argument_at<'p>(path: &Path<'p>, offset: usize) -> Option<(&'p Call, usize, bool)> {
    path.chain.iter().rev().find_map(|expr| {
        let ExprKind::Call(call) = &expr.kind else { return None };
        let position =
            call.labels().position(|(label, span)| touches(label.map_or(span, |label| label.span.to(span)), offset))?;
        let (label, value) = &call.arguments[position];
        let at_start = label.as_ref().map_or(std::ptr::eq(value, path.last()), |label| touches(label.span, offset));
        (offset > call.callee.span.range().end).then_some((&**call, position, at_start))
    })
}

/// Completions, nearest in scope first. A name hides the later ones that are spelt the same.
#[derive(Default)]
struct Offers {
    items: Vec<CompletionItem>,
    taken: BTreeSet<String>,
}

impl Offers {
    fn add(&mut self, label: &str, kind: CompletionItemKind, detail: Option<String>, doc: &str) {
        if self.taken.insert(label.into()) {
            self.items.push(CompletionItem {
                label: label.into(),
                kind: Some(kind),
                detail,
                documentation: (!doc.is_empty()).then(|| Documentation::MarkupContent(markdown(doc.into()))),
                insert_text: label.ends_with(':').then(|| format!("{label} ")),
                sort_text: Some(format!("{:05}", self.items.len())),
                ..Default::default()
            });
        }
    }

    fn labels(&mut self, program: &Program, call: &Call, position: usize) {
        let unnamed = call.labels().take(position).filter(|(label, _)| label.is_none()).count();
        let parameters = Callable::called_by(program, call).into_iter().flat_map(|callable| callable.parameters);
        for parameter in parameters.skip(unnamed) {
            if call.labels().all(|(label, _)| label.is_none_or(|label| *label.text != *parameter.name)) {
                self.add(
                    &format!("{}:", parameter.name),
                    CompletionItemKind::PROPERTY,
                    Some(parameter.label),
                    &parameter.doc,
                );
            }
        }
    }

    fn names(&mut self, program: &Program, path: &Path) {
        let locals = path.scope.iter().rev().map(|variable| &variable.name);
        let bindings = program.statements.iter().filter(|statement| statement.binds() && statement.span.source() == 0);
        locals
            .chain(bindings.map(|statement| &statement.name))
            .for_each(|name| self.add(&name.text, CompletionItemKind::VARIABLE, None, ""));
        // The standard library's helpers have no doc comment.
        let is_offered = |&id: &usize| {
            let (function, source) = (&program.functions[id], &program.sources[program.functions[id].span.source()]);
            function.name.is_some() && !(source.standard && source.doc_before(function.span.range().start).is_empty())
        };
        let functions = (0..program.functions.len()).filter(is_offered).map(Target::Function);
        for callable in functions
            .chain((0..Spec::all().len()).map(Target::Builtin))
            .filter_map(|target| Callable::of(program, target))
        {
            let kind = if callable.is_constant { CompletionItemKind::CONSTANT } else { CompletionItemKind::FUNCTION };
            self.add(&callable.name, kind, Some(callable.signature()), &callable.doc);
        }
        let keywords = KEYWORDS.into_iter().filter(|keyword| !STATEMENT_KEYWORDS.contains(keyword));
        keywords.for_each(|keyword| self.add(keyword, CompletionItemKind::KEYWORD, None, ""));
    }
}

pub fn signature(document: &Document, offset: usize) -> Option<SignatureHelp> {
    let (repaired, offset) = repaired(document, offset)?;
    let (call, position, _) = argument_at(&find_word(repaired.program(), offset)?, offset)?;
    let callable = Callable::called_by(repaired.program(), call)?;
    let active = match &call.arguments[position].0 {
        Some(label) => callable.parameters.iter().position(|parameter| *parameter.name == *label.text),
        None => Some(position),
    };
    let units = |text: &str| text.encode_utf16().count() as u32;
    let mut start = units(&callable.name) + 1;
    let parameters = callable.parameters.iter().map(|parameter| {
        let ends = [start, start + units(&parameter.label)];
        start = ends[1] + units(", ");
        ParameterInformation {
            label: ParameterLabel::LabelOffsets(ends),
            documentation: Some(Documentation::MarkupContent(markdown(parameter.doc.clone()))),
        }
    });
    // A position past the last parameter marks none.
    let active_parameter = Some(active.unwrap_or(callable.parameters.len()) as u32);
    let information = SignatureInformation {
        label: callable.signature(),
        parameters: Some(parameters.collect()),
        documentation: Some(Documentation::MarkupContent(markdown(callable.doc.clone()))),
        active_parameter,
    };
    Some(SignatureHelp { signatures: vec![information], active_signature: Some(0), active_parameter })
}
