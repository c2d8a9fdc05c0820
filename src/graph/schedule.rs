//! Runs the graph. One thread owns it and does the cheap work; a pool of workers runs the other nodes.

use std::collections::BTreeSet;
use std::sync::mpsc;

use petgraph::graph::NodeIndex;

use super::dag::{Wait, Work};
use super::eval::{Evaluator, Flow};
use super::job::{Finished, Invocation, Shared, outside_plant};
use super::{Outcome, Progress, Runs, Settings, Step, Value, draw};
use crate::lang::{Diagnostic, Program, Severity, on_large_stack};
use crate::{Error, Fault, Result};

/// The threads that run nodes. Several runs may share them.
pub struct Workers(rayon::ThreadPool);

impl Workers {
    /// Starts `count` threads, or one for each core. Their stacks are deep enough to compile any formula or script.
    pub fn new(count: Option<usize>) -> Result<Self> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(count.unwrap_or(0)).stack_size(64 << 20).build();
        pool.map(Self).map_err(|cause| {
            Error::failed(format!("cannot start the worker threads: {cause}")).hint("ask for fewer with `--jobs`")
        })
    }

    /// How many threads there are.
    pub fn count(&self) -> usize {
        self.0.current_num_threads()
    }
}

/// Builds the graph and runs nothing.
pub fn check(program: &Program, settings: &Settings) -> Outcome {
    with_graph(program, settings, |_| {})
}

/// Builds the graph and runs it, if it has no mistakes and `proceed` agrees to what [`check`] would have returned.
pub fn run(
    program: &Program,
    settings: &Settings,
    workers: &Workers,
    progress: &(dyn Fn(Progress) + Sync),
    proceed: impl FnOnce(&Outcome) -> bool + Send,
) -> Outcome {
    with_graph(program, settings, |evaluator| {
        if !proceed(&evaluator.outcome) {
            return;
        }
        let mut scheduler = Scheduler::new(evaluator);
        scheduler.run(workers, progress);
        scheduler.run_optional(workers, progress);
        scheduler.conclude();
        settings.cache.iter().for_each(|cache| cache.prune());
    })
}

fn with_graph(program: &Program, settings: &Settings, execute: impl FnOnce(&mut Evaluator) + Send) -> Outcome {
    on_large_stack(|| {
        let shared = Shared { program, settings, experiments: Default::default() };
        let mut evaluator = Evaluator::new(&shared);
        let values = evaluator.build();
        evaluator.propagate_demand();
        if settings.draw {
            evaluator.outcome.drawing = draw::dot(program, &evaluator.dag, &values);
        }
        drop(values);
        if evaluator.mistakes == 0 {
            execute(&mut evaluator);
        }
        let mut outcome = std::mem::take(&mut evaluator.outcome);
        outcome.reports.sort_by_key(|(span, ..)| *span);
        outcome.kept.sort_by_key(|(span, ..)| *span);
        outcome.assertions.sort_by_key(|assertion| assertion.span);
        outcome.saves.sort_by_key(|save| save.span);
        outcome.diagnostics.sort_by_key(|diagnostic| (diagnostic.severity == Severity::Error, diagnostic.span));
        outcome
    })
}

/// A node that is ready for a worker.
struct Job<'p> {
    node: NodeIndex,
    invocation: Invocation<'p>,
    arguments: Vec<Value>,
}

struct Scheduler<'a, 'p> {
    evaluator: &'a mut Evaluator<'p>,
    /// Experiments on outside plants that are ready, each with its plant.
    experiments: Vec<(String, Job<'p>)>,
    /// The outside plants that wait for a recording.
    suspended: BTreeSet<String>,
    may_experiment: bool,
    /// The first statement known to fail. Later ones are abandoned, but not earlier ones, so that the error that is
    /// reported does not depend on timing.
    first_failure: Option<usize>,
    diagnostics: Vec<(NodeIndex, Diagnostic)>,
    steps: Vec<(NodeIndex, Step)>,
}

impl<'a, 'p> Scheduler<'a, 'p> {
    fn new(evaluator: &'a mut Evaluator<'p>) -> Self {
        Self {
            evaluator,
            experiments: Vec::new(),
            suspended: BTreeSet::new(),
            may_experiment: true,
            first_failure: None,
            diagnostics: Vec::new(),
            steps: Vec::new(),
        }
    }

    fn run(&mut self, workers: &Workers, progress: &(dyn Fn(Progress) + Sync)) {
        let shared = self.evaluator.shared;
        let (sender, results) = mpsc::channel();
        workers.0.in_place_scope_fifo(|scope| {
            let mut running = 0;
            loop {
                let mut jobs = self.advance();
                if running == 0 && jobs.is_empty() && self.may_experiment {
                    jobs.extend(self.next_experiment());
                }
                running += jobs.len();
                for job in jobs {
                    let sender = sender.clone();
                    scope.spawn_fifo(move |_| {
                        let finished = job.invocation.work(shared, &job.arguments);
                        _ = sender.send((job, finished));
                    });
                }
                let Some((job, finished)) = (running > 0).then(|| results.recv().ok()).flatten() else { break };
                running -= 1;
                let node = job.invocation.spec.signature.name;
                self.finish(job, finished);
                progress(Progress { done: self.steps.len(), total: self.evaluator.dag.jobs_needed, node });
            }
        });
    }

    /// Computes what is only to be shown. That moves no machine, and its failures do not fail the run.
    fn run_optional(&mut self, workers: &Workers, progress: &(dyn Fn(Progress) + Sync)) {
        let dag = &mut self.evaluator.dag;
        if self.first_failure.is_some() || dag.optional.is_empty() {
            return;
        }
        std::mem::take(&mut dag.optional).into_iter().for_each(|node| dag.demand(node));
        self.may_experiment = false;
        let before = self.diagnostics.len();
        self.run(workers, progress);
        self.first_failure = None;
        for (_, diagnostic) in &mut self.diagnostics[before..] {
            diagnostic.severity = diagnostic.severity.max(Severity::Warning);
        }
    }

    /// Does all the cheap work that is ready, and returns the rest.
    fn advance(&mut self) -> Vec<Job<'p>> {
        let mut jobs = Vec::new();
        loop {
            self.attribute(NodeIndex::new(0), Evaluator::propagate_demand);
            let dag = &mut self.evaluator.dag;
            let Some(node) = dag.ready.pop_front().filter(|_| !self.evaluator.halted) else { return jobs };
            let arguments: Vec<Value> =
                std::mem::take(&mut dag.graph[node].waits).into_iter().map(Wait::known).collect();
            let (statement, place) = (dag.graph[node].statement, dag.graph[node].place.clone());
            (dag.statement, dag.parent) = (statement, Some(node));
            match dag.graph[node].work.take() {
                Some(Work::Resume(then)) => self.settle(node, |evaluator| then(evaluator, arguments, place)),
                Some(Work::Invoke(invocation)) if !invocation.spec.runs.on_worker() => {
                    self.settle(node, |evaluator| evaluator.builtin(invocation, arguments))
                }
                Some(Work::Invoke(_)) if self.first_failure.is_some_and(|first| statement > first) => {}
                Some(Work::Invoke(invocation)) => {
                    let plant = outside_plant(&arguments).filter(|_| invocation.spec.runs == Runs::Experiment);
                    let arguments = invocation.with_defaults(arguments);
                    self.evaluator.outcome.named.extend(invocation.spec.paths(&arguments));
                    let job = Job { node, invocation, arguments };
                    match plant {
                        Some(plant) => self.experiments.push((plant, job)),
                        None => jobs.push(job),
                    }
                }
                // The node's walk ended in another node's result, which has now come.
                None => self.settle(node, |_| Ok(arguments[0].clone())),
            }
        }
    }

    /// Experiments run only when nothing else can. Which of them are ready is then the same in every run, and the
    /// first in the source goes first. After any failure no machine is moved.
    fn next_experiment(&mut self) -> Option<Job<'p>> {
        if self.first_failure.is_some() || self.evaluator.outcome.assertions.iter().any(|assertion| !assertion.passed) {
            return None;
        }
        self.experiments.retain(|(plant, _)| !self.suspended.contains(plant));
        let order = self.evaluator.dag.order();
        let first = (0..self.experiments.len()).min_by_key(|&index| order[self.experiments[index].1.node.index()])?;
        Some(self.experiments.remove(first).1)
    }

    fn finish(&mut self, Job { node, invocation, arguments }: Job<'p>, finished: Finished) {
        let Finished { result, inputs, from_cache, seconds, digest } = finished;
        let program = self.evaluator.program;
        let statement = program.order[self.evaluator.dag.graph[node].statement];
        let (name, span) = (invocation.spec.signature.name, invocation.place.users(program).span);
        self.steps.push((node, Step { statement, node: Some(name), span, seconds, from_cache, digest }));
        self.evaluator.outcome.inputs.extend(inputs);
        if result.as_ref().is_err_and(|mistake| mistake.as_deref().is_some_and(is_waiting)) {
            self.suspended.extend(outside_plant(&arguments));
        }
        self.settle(node, |evaluator| {
            let (value, trail) = result?;
            evaluator.absorb(trail, &invocation.place);
            Ok(value)
        });
    }

    /// Gives a node the result of `work`, or has it wait for the node that `work` ended in.
    fn settle(&mut self, node: NodeIndex, work: impl FnOnce(&mut Evaluator<'p>) -> Flow<Value>) {
        let value = self.attribute(node, |evaluator| {
            let result = work(evaluator);
            evaluator.recover(result)
        });
        let dag = &mut self.evaluator.dag;
        if let Value::Pending(_) = value {
            dag.graph[node].waits = vec![Wait::Top(value)];
            dag.reopen(node);
        } else {
            dag.complete(node, value);
        }
    }

    /// Runs `work`, and files the diagnostics that it reports under `node`.
    fn attribute<T>(&mut self, node: NodeIndex, work: impl FnOnce(&mut Evaluator<'p>) -> T) -> T {
        let before = self.evaluator.outcome.diagnostics.len();
        let result = work(self.evaluator);
        for diagnostic in self.evaluator.take_diagnostics(before) {
            if diagnostic.severity == Severity::Error && !is_waiting(&diagnostic) {
                let statement = self.evaluator.dag.graph[node].statement;
                self.first_failure = Some(self.first_failure.map_or(statement, |first| first.min(statement)));
            }
            self.diagnostics.push((node, diagnostic));
        }
        result
    }

    /// Puts the diagnostics and the steps in an order that no timing changes.
    fn conclude(mut self) {
        let dag = &self.evaluator.dag;
        self.diagnostics.retain(|(node, _)| self.first_failure.is_none_or(|first| dag.graph[*node].statement <= first));
        let order = dag.order();
        self.diagnostics.sort_by_key(|(node, _)| order[node.index()]);
        self.steps.sort_by_key(|(node, _)| order[node.index()]);
        self.diagnostics.into_iter().for_each(|(_, diagnostic)| self.evaluator.report(diagnostic));
        self.evaluator.outcome.steps.extend(self.steps.into_iter().map(|(_, step)| step));
    }
}

fn is_waiting(diagnostic: &Diagnostic) -> bool {
    matches!(diagnostic.error.fault, Fault::Waiting { .. })
}
