//! Who reads what: the order of the statements, their cycles, and what each function captures.

use std::collections::BTreeSet;
use std::ops::Range;

use petgraph::algo::{astar, kosaraju_scc};
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::DfsPostOrder;

use super::syntax::{Expr, FunctionId, Ident, VariableId};
use super::{Diagnostic, Program};
use crate::Error;

/// What one statement or function names directly.
#[derive(Debug, Clone, Default)]
pub struct Uses {
    pub variables: BTreeSet<VariableId>,
    pub functions: BTreeSet<FunctionId>,
}

/// The uses of everything in a program.
pub struct Reads {
    pub statements: Vec<Uses>,
    pub functions: Vec<Uses>,
}

impl Reads {
    pub fn new(program: &Program) -> Self {
        let blank = |count| vec![Uses::default(); count];
        Self { statements: blank(program.statements.len()), functions: blank(program.functions.len()) }
    }
}

/// Fills in the program's order, needs, captures and fingerprints, and reports its cycles.
pub fn order(program: &mut Program, reads: Reads, pipeline: Range<usize>) {
    // The graph's nodes are the statements and then the functions. An edge goes from a reader to what it reads.
    let statements = program.statements.len();
    let uses: Vec<Uses> = reads.statements.into_iter().chain(reads.functions).collect();
    let mut graph = DiGraph::<(), ()>::with_capacity(uses.len(), uses.len());
    uses.iter().for_each(|_| _ = graph.add_node(()));
    for (reader, uses) in uses.iter().enumerate() {
        for read in uses.variables.range(..statements).copied().chain(uses.functions.iter().map(|id| statements + id)) {
            graph.add_edge(NodeIndex::new(reader), NodeIndex::new(read), ());
        }
    }
    // Components come with what they read before them. One of functions alone is recursion, which is allowed.
    for component in kosaraju_scc(&graph) {
        let mut globals = BTreeSet::new();
        let mut reached = BTreeSet::new();
        for uses in component.iter().map(|node| &uses[node.index()]) {
            globals.extend(uses.variables.range(..statements));
            for function in uses.functions.iter().map(|&id| &program.functions[id]) {
                globals.extend(function.captures.iter().take_while(|&&variable| variable < statements));
                reached.insert(function.fingerprint);
            }
        }
        let functions = || component.iter().filter_map(|node| node.index().checked_sub(statements));
        reached.extend(functions().map(|id| fingerprint(program, id, [0; 32])));
        let together = blake3::hash(reached.into_iter().collect::<Vec<_>>().as_flattened()).into();
        for id in functions() {
            let locals = uses[statements + id].variables.range(statements..);
            program.functions[id].captures = globals.iter().chain(locals).copied().collect();
            program.functions[id].fingerprint = fingerprint(program, id, together);
        }
        let Some(&first) = component.iter().min().filter(|node| node.index() < statements) else { continue };
        if component.len() == 1 && !globals.contains(&first.index()) {
            program.statements[first.index()].needs = globals.into_iter().collect();
        } else {
            program.errors.push(cycle(program, &graph, first));
            for node in component.iter().filter(|node| node.index() < statements) {
                let statement = &mut program.statements[node.index()];
                statement.value = Expr { span: statement.span, ..Expr::default() };
            }
        }
    }
    let mut search = DfsPostOrder::empty(&graph);
    for root in pipeline {
        search.move_to(NodeIndex::new(root));
        while let Some(node) = search.next(&graph) {
            program.order.extend((node.index() < statements).then_some(node.index()));
        }
    }
}

fn fingerprint(program: &Program, id: FunctionId, context: [u8; 32]) -> [u8; 32] {
    let span = program.functions[id].span;
    // Two used files may hold the same text, or exchange it. The pipeline's own name does not matter.
    let file = if span.source() == 0 { "" } else { &program.sources[span.source()].name };
    blake3::Hasher::new_keyed(&context)
        .update(file.as_bytes())
        .update(&[0])
        .update(program.text(span).as_bytes())
        .finalize()
        .into()
}

/// The error for the shortest cycle through `start`.
fn cycle(program: &Program, graph: &DiGraph<(), ()>, start: NodeIndex) -> Diagnostic {
    let closers: BTreeSet<NodeIndex> = graph.neighbors_directed(start, petgraph::Incoming).collect();
    let path = astar(graph, start, |node| closers.contains(&node), |_| 1, |_| 0).map_or(vec![start], |(_, path)| path);
    let named = path.iter().filter_map(|node| match node.index().checked_sub(program.statements.len()) {
        Some(id) => program.functions[id].name.as_ref(),
        None => Some(&program.statements[node.index()].name),
    });
    let names: Vec<&Ident> = named.collect();
    let drawing = draw_cycle(&names.iter().map(|name| &*name.text).collect::<Vec<_>>());
    let error = Error::invalid(format!("`{}` depends on itself:\n{drawing}", names[0].text))
        .hint("values never change, so give the new one another name; for a recurrence use `repeat`");
    let others = names.iter().skip(1).take(DRAWN);
    others.fold(Diagnostic::new(error, names[0].span), |diagnostic, name| {
        diagnostic.related(name.span, "part of the cycle")
    })
}

const DRAWN: usize = 12;

/// Draws names in a loop, each needing the next.
pub fn draw_cycle(names: &[&str]) -> String {
    let shown = names.iter().copied().take(DRAWN).chain((names.len() > DRAWN).then_some("…"));
    let rows: Vec<String> = shown.map(|name| format!("│    {name}\n")).collect();
    format!("┌────┐\n│    ↓\n{}└────┘", rows.join("│    ↓\n"))
}
