//! Nodes, functions and variables as an editor shows them, in Markdown.

use lsp_types::{MarkupContent, MarkupKind};

use super::infer::Inference;
use crate::graph::{Field, Spec};
use crate::lang::syntax::{Call, ExprKind, Target};
use crate::lang::{Program, Span};

/// A node or a function of the language.
pub struct Callable {
    pub name: String,
    pub doc: String,
    pub parameters: Vec<Parameter>,
    pub is_constant: bool,
}

pub struct Parameter {
    pub name: String,
    /// As in a signature, with its default.
    pub label: String,
    pub doc: String,
    /// Where a function of the language declares it.
    pub span: Option<Span>,
}

pub fn markdown(value: String) -> MarkupContent {
    MarkupContent { kind: MarkupKind::Markdown, value }
}

fn code(text: &str) -> String {
    format!("```atg\n{text}\n```")
}

/// A doc comment without the space that begins each line.
fn prose(doc: &str) -> String {
    doc.lines().map(|line| line.strip_prefix(' ').unwrap_or(line)).collect::<Vec<_>>().join("\n")
}

impl Callable {
    pub fn of(program: &Program, target: Target) -> Option<Self> {
        match target {
            Target::Variable(_) => None,
            Target::Builtin(index) => {
                let signature = &Spec::all()[index].signature;
                let parameters = signature.parameters.iter().map(|parameter| Parameter {
                    name: parameter.name.into(),
                    label: match parameter.default {
                        _ if parameter.required() => parameter.name.into(),
                        default => format!("{} = {}", parameter.name, default.unwrap_or("none")),
                    },
                    doc: format!("({}) {}", parameter.accepts, prose(parameter.doc).replace('\n', " ")),
                    span: None,
                });
                let (name, doc) = (signature.name.into(), prose(signature.doc));
                Some(Self { name, doc, parameters: parameters.collect(), is_constant: signature.constant })
            }
            Target::Function(id) => {
                let function = &program.functions[id];
                let doc_at = |span: Span| program.sources[span.source()].doc_before(span.range().start);
                let parameters = function.parameters.iter().map(|(variable, default)| Parameter {
                    name: variable.name.text.to_string(),
                    label: default.as_ref().map_or(variable.name.text.to_string(), |default| {
                        format!("{} = {}", variable.name.text, program.text(default.span))
                    }),
                    doc: doc_at(variable.name.span).replace('\n', " "),
                    span: Some(variable.name.span),
                });
                Some(Self {
                    name: function.title().into(),
                    doc: doc_at(function.span),
                    parameters: parameters.collect(),
                    is_constant: false,
                })
            }
        }
    }

    pub fn called_by(program: &Program, call: &Call) -> Option<Self> {
        let ExprKind::Reference(target) = call.callee.kind else { return None };
        Self::of(program, target)
    }

    pub fn signature(&self) -> String {
        let labels: Vec<&str> = self.parameters.iter().map(|parameter| parameter.label.as_str()).collect();
        if self.is_constant { self.name.clone() } else { format!("{}({})", self.name, labels.join(", ")) }
    }
}

impl Parameter {
    pub fn describe(&self) -> String {
        format!("{}\n\n{}", code(&self.label), self.doc)
    }
}

pub fn field(field: &Field) -> String {
    format!("({}) {}", field.ty, prose(field.doc))
}

pub fn target(program: &Program, target: Target) -> String {
    let mut sections = Vec::new();
    if let Some(callable) = Callable::of(program, target) {
        let documented = callable.parameters.iter().filter(|parameter| !parameter.doc.is_empty());
        let parameters: Vec<String> =
            documented.map(|parameter| format!("- `{}` {}", parameter.name, parameter.doc)).collect();
        sections.extend([code(&callable.signature()), callable.doc, parameters.join("\n")]);
    }
    match target {
        Target::Builtin(index) => {
            let signature = &Spec::all()[index].signature;
            sections.extend([format!("Gives {}. For example:", signature.returns), code(signature.example)]);
        }
        Target::Variable(id) => {
            let name = &program.variables[id];
            let statement = program.statements.get(id).map(|statement| statement.span);
            let text = statement.map_or(&*name.text, |span| program.text(span));
            let shown: Vec<&str> =
                text.lines().enumerate().take(9).map(|(index, line)| if index == 8 { "  …" } else { line }).collect();
            sections.push(code(&shown.join("\n")));
            sections.extend(Inference::new(program).type_of(id).map(|ty| format!("({ty})")));
            sections.push(program.sources[name.span.source()].doc_before(statement.unwrap_or(name.span).range().start));
        }
        Target::Function(_) => {}
    }
    sections.retain(|section| !section.is_empty());
    sections.join("\n\n")
}
