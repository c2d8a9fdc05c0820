//! The pipeline's graph, with each statement's nodes gathered in one box. A loop's own graph has hundreds of nodes.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use layout::backends::svg::SVGWriter;
use layout::core::base::Orientation;
use layout::core::color::Color;
use layout::core::geometry::Point;
use layout::core::style::StyleAttr;
use layout::std_shapes::shapes::{Arrow, Element, ShapeKind};
use layout::topo::layout::VisualGraph;

use crate::graph::Outcome;
use crate::lang::Program;
use crate::lang::syntax::StatementKind;

/// The layout's time grows quickly with its boxes and arrows.
const MOST_PARTS: usize = 300;

const FONT_SIZE: usize = 12;
const LONGEST_LINE: usize = 36;
const MOST_KINDS: usize = 6;

/// An SVG element, unless the pipeline is empty or too large to draw.
pub(super) fn svg(program: &Program, outcome: &Outcome) -> Option<String> {
    let parts: usize = program.order.iter().map(|&id| 1 + program.statements[id].needs.len()).sum();
    if !(1..=MOST_PARTS).contains(&parts) {
        return None;
    }
    let (mut graph, mut boxes) = (VisualGraph::new(Orientation::TopToBottom), BTreeMap::new());
    let style = |fill: Option<u32>| StyleAttr::new(Color::new(0x6677_88ff), 1, fill.map(Color::new), 5, FONT_SIZE);
    for &id in program.order.iter().filter(|&&id| !program.sources[program.statements[id].span.source()].standard) {
        let (statement, lines) = (&program.statements[id], label(program, outcome, id));
        let widest = lines.iter().map(|line| line.chars().count()).max().unwrap_or(0);
        let size = Point::new(7.4 * widest as f64 + 16.0, (FONT_SIZE * lines.len()) as f64 + 16.0);
        let fill =
            if matches!(statement.kind, StatementKind::Let | StatementKind::Param) { 0xf6f7_f9ff } else { 0xdcec_f7ff };
        let mut element =
            Element::create(ShapeKind::new_box(&lines.join("\n")), style(Some(fill)), Orientation::LeftToRight, size);
        element.pos = layout::core::geometry::Position::new(Point::zero(), size, Point::zero(), Point::new(20.0, 36.0));
        let handle = graph.add_node(element);
        for from in statement.needs.iter().filter_map(|need| boxes.get(need)) {
            graph.add_edge(Arrow { look: style(None), ..Arrow::default() }, *from, handle);
        }
        boxes.insert(id, handle);
    }
    let mut writer = SVGWriter::new();
    graph.do_it(false, false, false, &mut writer);
    let document = writer.finalize();
    document.find("<svg").map(|start| document[start..].to_owned())
}

/// The statement's name, and how often each kind of node ran for it.
fn label(program: &Program, outcome: &Outcome, id: usize) -> Vec<String> {
    let statement = &program.statements[id];
    let heading = match statement.kind {
        StatementKind::Let => statement.name.text.to_string(),
        StatementKind::Param => format!("param {}", statement.name.text),
        StatementKind::Report => format!("report {}", statement.name.text),
        _ => format!("{}, line {}", statement.name.text, program.sources[0].line_of(statement.span.range().start)),
    };
    let mut counts: IndexMap<&str, usize> = IndexMap::new();
    outcome
        .steps
        .iter()
        .filter(|step| step.statement == id)
        .filter_map(|step| step.node)
        .for_each(|node| *counts.entry(node).or_default() += 1);
    counts.sort_by(|a, count_a, b, count_b| count_b.cmp(count_a).then(a.cmp(b)));
    let kinds = counts
        .iter()
        .take(MOST_KINDS)
        .map(|(node, &count)| if count == 1 { format!("{node}()") } else { format!("{node}() × {count}") });
    let more = (counts.len() > MOST_KINDS).then(|| "…".into());
    [heading.chars().take(LONGEST_LINE).collect()].into_iter().chain(kinds).chain(more).collect()
}
