//! A topology's shape: what the macro has planned, with the names and hints that were known only at run time.

use crate::error::{Error, Operation};
use crate::fault::{Fault, OpId};

/// What the macro knows.
pub struct Blueprint {
    pub file: &'static str,
    /// Each one's kind and line, in the order of their ids.
    pub operations: &'static [(&'static str, u32)],
    pub nodes: &'static [PlannedNode],
    /// Each stage's team, whose hints it shares; `None` for a graph's last stage.
    pub stages: &'static [Option<usize>],
    pub counters: usize,
}

pub struct PlannedNode {
    pub op: OpId,
    pub stage: usize,
    pub inputs: &'static [Edge],
    /// The counters of its two output streams. A node that passes every row on shares its input's.
    pub counters: [Option<usize>; 2],
}

/// The stages and operations of a topology, from [`Monitor::outline`](super::Monitor::outline); see there for an
/// example.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Outline {
    /// Each after those that feed it.
    pub stages: Vec<Stage>,
    /// The operations that rows pass, each after its inputs.
    pub nodes: Vec<Node>,
}

/// One stage in an [`Outline`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stage {
    /// The first name in it, or else its first operation's kind and line. The stage of `for_each` and the sinks,
    /// which may be empty, is `commit`.
    pub name: String,
    /// How many tasks run it.
    pub tasks: usize,
}

/// One operation in an [`Outline`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Node {
    /// What it is, and where it stands. One that writes a state goes by the state's name, if it has none.
    pub operation: Operation,
    /// An index into [`Outline::stages`].
    pub stage: usize,
    /// Where its rows come from.
    pub inputs: &'static [Edge],
}

/// One input of a [`Node`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edge {
    /// An index into [`Outline::nodes`].
    pub from: usize,
    /// `"errors"` or `"late"` for the second stream of a fork; otherwise empty.
    pub branch: &'static str,
    /// How rows find their task, such as `"shuffle"` or `"by word"`; empty within a stage.
    pub routing: &'static str,
    /// The fields that are read from here on.
    pub fields: &'static [&'static str],
}

/// A [`Blueprint`] with the values of its `name`s and hints.
pub struct Sketch {
    pub(crate) blueprint: &'static Blueprint,
    pub(crate) operations: Vec<Operation>,
    /// Each with its team and its operation.
    pub(crate) hints: Vec<(usize, OpId, usize)>,
    states: Vec<(OpId, String)>,
    /// Those of its cluster, which is how many tasks a stage has by default.
    pub(crate) processes: usize,
}

impl Sketch {
    pub fn new(blueprint: &'static Blueprint) -> Self {
        let operation = |&(kind, line)| Operation { kind, name: None, file: blueprint.file, line };
        let operations = blueprint.operations.iter().map(operation).collect();
        Self { blueprint, operations, hints: Vec::new(), states: Vec::new(), processes: 1 }
    }

    pub fn name(mut self, op: OpId, name: &str) -> Self {
        self.operations[op].name = Some(name.to_owned());
        self
    }

    pub fn state(mut self, op: OpId, name: &str) -> Self {
        self.states.push((op, name.to_owned()));
        self
    }

    #[cfg(feature = "cluster")]
    pub fn cluster(self, transport: &Option<Box<dyn crate::cluster::Transport>>) -> Self {
        Self { processes: transport.as_ref().map_or(1, |transport| transport.processes()), ..self }
    }

    pub fn hint(mut self, team: usize, op: OpId, hint: &usize) -> Self {
        self.hints.push((team, op, *hint));
        self
    }

    pub(crate) fn tasks(&self, team: usize, parallelism: usize) -> usize {
        self.hints.iter().filter(|hint| hint.0 == team).map(|hint| hint.2).max().unwrap_or(parallelism)
    }

    pub(crate) fn error(&self, fault: Fault, batch: Option<u64>) -> Error {
        let (op, reason) = fault.into_parts();
        Error::at(op.map(|op| self.operations[op].clone()), batch, reason)
    }

    pub(crate) fn outline(&self, parallelism: usize) -> Outline {
        let node = |&PlannedNode { op, stage, inputs, .. }| {
            let mut operation = self.operations[op].clone();
            let state = self.states.iter().find(|(of, _)| *of == op);
            operation.name = operation.name.or_else(|| state.map(|(_, name)| name.clone()));
            Node { operation, stage, inputs }
        };
        let nodes: Vec<_> = self.blueprint.nodes.iter().map(node).collect();
        let stage = |(index, team): (usize, &Option<usize>)| {
            let operations = || nodes.iter().filter(|node| node.stage == index).map(|node| &node.operation);
            let Some((team, first)) = team.zip(operations().next()) else {
                let reply = operations().find(|operation| operation.kind == "reply");
                let name = reply.map_or_else(|| "commit".into(), |reply| format!("reply:{}", reply.line));
                return Stage { name, tasks: 1 };
            };
            let name = operations().find_map(|operation| operation.name.clone());
            let name = name.unwrap_or_else(|| format!("{}:{}", first.kind, first.line));
            Stage { name, tasks: self.tasks(team, parallelism) }
        };
        Outline { stages: self.blueprint.stages.iter().enumerate().map(stage).collect(), nodes }
    }
}
