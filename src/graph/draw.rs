//! The graph in Graphviz's language.

use std::collections::{BTreeMap, BTreeSet};

use petgraph::dot::{Config, Dot};
use petgraph::graph::DiGraph;
use petgraph::visit::EdgeRef;

use super::dag::{Dag, Work};
use super::{Key, Value};
use crate::lang::Program;

/// Draws the needed nodes. A binding that was folded to an object, such as a plant, is drawn beside the nodes that
/// take it. A part that grows during the run is one dashed box.
pub fn dot(program: &Program, dag: &Dag, values: &[Value]) -> String {
    let bindings = || {
        program
            .order
            .iter()
            .map(|&id| (&program.statements[id], &values[id]))
            .filter(|(statement, _)| statement.binds())
    };
    let mut names = BTreeMap::new();
    for (statement, value) in bindings() {
        if let Value::Pending(pending) = value {
            names.entry(pending.node).or_insert(&*statement.name.text);
        }
    }
    let mut drawn: DiGraph<(String, &str), ()> = DiGraph::new();
    let mut places = BTreeMap::new();
    for index in dag.graph.node_indices().filter(|&index| dag.graph[index].needed) {
        let node = &dag.graph[index];
        let label = names.get(&Some(index)).map_or(node.label.to_string(), |name| format!("{name} = {}", node.label));
        let style = match node.work {
            _ if node.label.ends_with(" …") => "shape=box, style=dashed",
            Some(Work::Invoke(_)) => "shape=box",
            _ => "shape=ellipse",
        };
        places.insert(index, drawn.add_node((label, style)));
    }
    for edge in dag.graph.edge_references() {
        drawn.add_edge(places[&edge.source()], places[&edge.target()], ());
    }
    let mut owners = BTreeMap::new();
    for (statement, value) in bindings().filter(|(_, value)| !value.traits().pending) {
        let mut keys = BTreeSet::new();
        object_keys(value, &mut keys);
        keys.retain(|key| !owners.contains_key(key));
        if !keys.is_empty() {
            let owner =
                drawn.add_node((format!("{}: {}", statement.name.text, value.describe()), "shape=box, style=rounded"));
            owners.extend(keys.into_iter().map(|key| (key, owner)));
        }
    }
    for (&index, &place) in &places {
        let mut keys = BTreeSet::new();
        dag.graph[index].waits.iter().for_each(|wait| object_keys(wait.value(), &mut keys));
        let sources: BTreeSet<_> = keys.iter().filter_map(|key| owners.get(key)).collect();
        sources.into_iter().for_each(|&source| _ = drawn.add_edge(source, place, ()));
    }
    let attributes = |_, (_, (label, style)): (_, &(String, &str))| format!("label={label:?}, {style}");
    format!(
        "{:?}",
        Dot::with_attr_getters(&drawn, &[Config::NodeNoLabel, Config::EdgeNoLabel], &|_, _| String::new(), &attributes)
    )
}

fn object_keys(value: &Value, keys: &mut BTreeSet<Key>) {
    if let Value::Object(held) = value {
        keys.extend(held.key.get());
    }
    value.parts().filter(|part| part.traits().objects).for_each(|part| object_keys(part, keys));
}
