//! Hover, definitions, references and the outline.

use lsp_types::{DocumentSymbol, Hover, HoverContents, Location, SymbolKind};

use super::describe::{self, Callable, markdown};
use super::document::Document;
use super::infer::Inference;
use super::places::uri_of;
use super::tree::{find_word, touches};
use crate::lang::syntax::{ExprKind, Ident, StatementKind, Target};
use crate::lang::{Program, Span};

/// What the name at an offset stands for, whether it is a use or a declaration.
fn target_at(program: &Program, offset: usize) -> Option<Target> {
    let variables = (0..program.variables.len()).map(Target::Variable);
    let declared = variables.chain((0..program.functions.len()).map(Target::Function));
    let declarations = declared.filter_map(|target| Some((declaration(program, target)?, target)));
    program
        .references
        .iter()
        .copied()
        .chain(declarations)
        .find(|&(span, _)| touches(span, offset))
        .map(|(_, target)| target)
}

fn declaration(program: &Program, target: Target) -> Option<Span> {
    match target {
        Target::Variable(id) => {
            program.statements.get(id).is_none_or(|statement| statement.binds()).then(|| program.variables[id].span)
        }
        Target::Function(id) => program.functions[id].name.as_ref().map(|name| name.span),
        Target::Builtin(_) => None,
    }
}

/// The description and the declaration of the name, field or label at an offset.
fn meaning(program: &Program, offset: usize) -> Option<(String, Option<Span>)> {
    if let Some(target) = target_at(program, offset) {
        return Some((describe::target(program, target), declaration(program, target)));
    }
    let path = find_word(program, offset)?;
    match &path.last().kind {
        ExprKind::Field(owner, name) => {
            let member =
                Inference::new(program).members(owner).into_iter().find(|member| *member.name == *name.text)?;
            Some((format!("`.{}` {}", member.name, member.doc), member.span))
        }
        ExprKind::Call(call) => {
            let label = path.label_at(offset)?;
            let parameter = Callable::called_by(program, call)?
                .parameters
                .into_iter()
                .find(|parameter| *parameter.name == *label.text)?;
            Some((parameter.describe(), parameter.span))
        }
        _ => None,
    }
}

pub fn hover(document: &Document, offset: usize) -> Option<Hover> {
    let (text, _) = meaning(document.program(), offset)?;
    Some(Hover {
        contents: HoverContents::Markup(markdown(text)),
        range: Some(document.range(Span::new(0, document.word(offset)))),
    })
}

pub fn definition(document: &Document, offset: usize) -> Option<Location> {
    meaning(document.program(), offset)
        .map_or_else(|| named_file(document, offset), |(_, span)| document.location(span?))
}

/// The file that the quoted text at an offset names, as in `use`, `plant` or `read`.
fn named_file(document: &Document, offset: usize) -> Option<Location> {
    let (before, after) = document.text().split_at(offset);
    let (start, end) = (before.rfind('"')? + 1, offset + after.find('"')?);
    let path = document.program().sources[0].folder.join(&document.text()[start..end]);
    Some(Location::new(uri_of(&path).filter(|_| path.is_file())?, lsp_types::Range::default()))
}

pub fn references(document: &Document, offset: usize, with_declaration: bool) -> Option<Vec<Location>> {
    let program = document.program();
    let wanted = target_at(program, offset)?;
    let uses = program
        .references
        .iter()
        .filter(|&&(span, target)| target == wanted && !program.sources[span.source()].standard);
    let mut spans: Vec<Span> =
        uses.map(|&(span, _)| span).chain(declaration(program, wanted).filter(|_| with_declaration)).collect();
    spans.sort_unstable();
    Some(spans.into_iter().filter_map(|span| document.location(span)).collect())
}

pub fn symbols(document: &Document) -> Vec<DocumentSymbol> {
    let program = document.program();
    let bindings = program.statements.iter().filter(|statement| statement.binds()).map(|statement| {
        let kind =
            if matches!(statement.kind, StatementKind::Param) { SymbolKind::CONSTANT } else { SymbolKind::VARIABLE };
        (statement.span, &statement.name, kind)
    });
    let functions = program
        .functions
        .iter()
        .filter_map(|function| Some((function.span, function.name.as_ref()?, SymbolKind::FUNCTION)));
    let mut items: Vec<(Span, &Ident, SymbolKind)> =
        bindings.chain(functions).filter(|(span, ..)| span.source() == 0).collect();
    items.sort_by_key(|&(span, ..)| span);
    #[expect(deprecated, reason = "the protocol's type has a retired field, and no constructor")]
    let symbol = |(span, name, kind): (Span, &Ident, SymbolKind)| DocumentSymbol {
        name: name.text.to_string(),
        kind,
        range: document.range(span.to(name.span)),
        selection_range: document.range(name.span),
        detail: None,
        tags: None,
        deprecated: None,
        children: None,
    };
    items.into_iter().map(symbol).collect()
}
