//! The graph itself: nodes, the edges to what they wait for, and which of them are needed.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use petgraph::graph::{DiGraph, NodeIndex};

use super::Value;
use super::eval::{Evaluator, Flow, NESTING};
use super::job::Invocation;
use super::place::Place;
use super::value::Pending;
use crate::caps::Cap;
use crate::lang::Type;

/// Nodes in one run.
pub const NODES: Cap = Cap {
    what: "nodes in the graph",
    most: 1_000_000,
    remedy: "pass whole lists to a node in place of calling it once for each item, or split the study with `--seeds`",
};
inventory::submit!(NODES);

/// One input of a node, by how much of it must be known first.
pub enum Wait {
    /// All of it.
    Whole(Value),
    /// What it is, but not its items or fields.
    Top(Value),
    /// Nothing.
    Not(Value),
}

impl Wait {
    pub fn value(&self) -> &Value {
        let (Self::Whole(value) | Self::Top(value) | Self::Not(value)) = self;
        value
    }

    /// The value, with as much as was waited for filled in.
    pub fn known(self) -> Value {
        match self {
            Self::Whole(value) => value.substitute(&|pending| pending.result.get()),
            Self::Top(Value::Pending(pending)) => pending.result.get().cloned(),
            Self::Top(value) | Self::Not(value) => Some(value),
        }
        .expect("a node runs only when its inputs are known")
    }
}

type Continuation<'p> = Box<dyn FnOnce(&mut Evaluator<'p>, Vec<Value>, Place<'p>) -> Flow<Value> + 'p>;

/// What a node does with its inputs.
pub enum Work<'p> {
    Invoke(Invocation<'p>),
    /// Goes on with the walk.
    Resume(Continuation<'p>),
}

pub struct Node<'p> {
    pub label: Arc<str>,
    pub place: Place<'p>,
    /// The position, in the program's order, of the statement that made it.
    pub statement: usize,
    /// The node whose walk made it, if the graph grew there.
    parent: Option<NodeIndex>,
    pub waits: Vec<Wait>,
    pub work: Option<Work<'p>>,
    pub result: Option<Arc<Pending>>,
    pub needed: bool,
    /// How many of the nodes that it waits for have not finished.
    missing: usize,
}

/// The DAG. An edge runs from a node to one that waits for it, and is added when that one is first needed.
#[derive(Default)]
pub struct Dag<'p> {
    pub graph: DiGraph<Node<'p>, ()>,
    /// Needed nodes whose inputs are to be looked at.
    unexamined: VecDeque<NodeIndex>,
    /// Needed nodes whose inputs are known.
    pub ready: VecDeque<NodeIndex>,
    /// Nodes that no result needs, but that are worth showing if they can be had.
    pub optional: Vec<NodeIndex>,
    /// How many of the needed nodes are for workers.
    pub jobs_needed: usize,
    /// The statement and the node that new nodes come from.
    pub statement: usize,
    pub parent: Option<NodeIndex>,
}

impl Dag<'_> {
    /// Asks for a node's result, and so for all that it waits for.
    pub fn demand(&mut self, node: NodeIndex) {
        if !std::mem::replace(&mut self.graph[node].needed, true) {
            self.jobs_needed +=
                usize::from(matches!(&self.graph[node].work, Some(Work::Invoke(call)) if call.spec.runs.on_worker()));
            self.unexamined.push_back(node);
        }
    }

    /// Has a node's inputs looked at again, after they were replaced.
    pub fn reopen(&mut self, node: NodeIndex) {
        self.unexamined.push_back(node);
    }

    /// Stores a node's result, and wakes those that waited for it.
    pub fn complete(&mut self, node: NodeIndex, value: Value) {
        self.graph[node].result.take().into_iter().for_each(|pending| _ = pending.result.set(value.clone()));
        let mut waiting = self.graph.neighbors(node).detach();
        while let Some(next) = waiting.next_node(&self.graph) {
            self.graph[next].missing -= 1;
            if self.graph[next].missing == 0 {
                self.unexamined.push_back(next);
            }
        }
    }

    /// Each node's position in a walk that has every result at hand, whatever order the graph really grew in.
    pub fn order(&self) -> Vec<usize> {
        // A node's children have higher numbers than it has, and are numbered in the order of its walk.
        let parents: Vec<_> = self.graph.node_weights().map(|node| node.parent.map(NodeIndex::index)).collect();
        let mut family = vec![1; parents.len()];
        for (node, parent) in parents.iter().enumerate().rev() {
            parent.iter().for_each(|&parent| family[parent] += family[node]);
        }
        let (mut order, mut next_child, mut next_root) = (vec![0; parents.len()], vec![0; parents.len()], 0);
        for (node, parent) in parents.into_iter().enumerate() {
            let next = parent.map_or(&mut next_root, |parent| &mut next_child[parent]);
            order[node] = *next;
            *next += family[node];
            next_child[node] = order[node] + 1;
        }
        order
    }
}

impl<'p> Evaluator<'p> {
    /// Adds a node, and returns its pending result.
    pub fn add_node(
        &mut self,
        work: Work<'p>,
        waits: Vec<Wait>,
        label: Arc<str>,
        (ty, sketch): (Type, Option<Value>),
        place: Place<'p>,
    ) -> Flow<Value> {
        if waits.iter().any(|wait| wait.value().is_broken()) && ty == Type::Any {
            return Ok(Value::broken());
        }
        let Dag { statement, parent, .. } = self.dag;
        let count = self.dag.graph.node_count();
        self.enforce(&place, NODES, count + 1)?;
        let pending = Arc::new(Pending { node: Some(NodeIndex::new(count)), ty, sketch, result: OnceLock::new() });
        let (work, result) = (Some(work), Some(pending.clone()));
        self.dag.graph.add_node(Node {
            label,
            place,
            statement,
            parent,
            waits,
            work,
            result,
            needed: false,
            missing: 0,
        });
        Ok(Value::Pending(pending))
    }

    /// Follows demand back through the graph, adding edges, until every needed node is ready or waiting.
    pub fn propagate_demand(&mut self) {
        while let Some(node) = self.dag.unexamined.pop_front().filter(|_| !self.halted) {
            let mut search = PendingScan::default();
            for wait in &self.dag.graph[node].waits {
                match wait {
                    Wait::Whole(value) => search.whole(value, 0),
                    Wait::Top(Value::Pending(pending)) if pending.result.get().is_none() => {
                        search.unknown.push(pending.node)
                    }
                    Wait::Top(_) | Wait::Not(_) => {}
                }
            }
            let place = self.dag.graph[node].place.clone();
            if let Err(mistake) =
                self.spend(&place, search.visited / 16).and(self.enforce(&place, NESTING, search.deepest))
            {
                self.recover(Err(mistake));
                return;
            }
            search.unknown.sort_unstable();
            search.unknown.dedup();
            // A broken input counts as missing for ever.
            self.dag.graph[node].missing = search.unknown.len();
            if search.unknown.is_empty() {
                self.dag.ready.push_back(node);
            }
            for input in search.unknown.into_iter().flatten() {
                self.dag.graph.add_edge(input, node, ());
                self.dag.demand(input);
            }
        }
    }
}

/// Finds the unfinished nodes inside a value. Results that hold other results can be larger and deeper than any that
/// was admitted, so the search keeps count and gives up past the limits.
#[derive(Default)]
struct PendingScan {
    unknown: Vec<Option<NodeIndex>>,
    visited: usize,
    deepest: usize,
}

impl PendingScan {
    fn whole(&mut self, value: &Value, depth: usize) {
        self.visited += 1;
        self.deepest = self.deepest.max(depth);
        if !value.traits().pending || self.deepest > NESTING.most {
            return;
        }
        if self.visited > 10 * NODES.most {
            self.visited = usize::MAX / 2;
            return;
        }
        match value {
            Value::Pending(pending) => match pending.result.get() {
                Some(result) => self.whole(result, depth + 1),
                None => self.unknown.push(pending.node),
            },
            _ => value.parts().for_each(|part| self.whole(part, depth + 1)),
        }
    }
}
