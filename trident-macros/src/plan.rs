//! From a [`Pipeline`] to the stages that run it, as plain data.
//!
//! Every operation that gathers rows is the *head* of a stage; the row operations after it form a tree, which
//! becomes one loop. An edge carries only the fields that are read after it.

use std::collections::{BTreeMap, BTreeSet};

use crate::check::WIDEST_TUPLE;
use crate::pipeline::{
    Aggregator, FieldId, InWindow, Join, Node, NodeId, NodeKind, Pairing, Pipeline, Routing, Selection, Tip,
    Use,
};

pub struct Plan {
    /// Graph by graph, each after those that feed it.
    pub stages: Vec<Stage>,
    /// The `for_each` and `sink` nodes, which run at the commit.
    pub effects: Vec<NodeId>,
    /// For each head and effect, the rows of each of its inputs; for a merge or a join, then the fields that it
    /// makes and that are read.
    pub edges: Vec<Vec<Shape>>,
    /// For each node, the fields of its input that it or anything after it reads.
    pub live: Vec<BTreeSet<FieldId>>,
}

impl Plan {
    /// The stages that these nodes are the heads of.
    pub fn stages_of(&self, heads: &[NodeId]) -> Vec<usize> {
        (0..self.stages.len()).filter(|&stage| heads.contains(&self.stages[stage].head)).collect()
    }

    /// A stage's index in its graph, which is how the runtime counts.
    pub fn within_graph(&self, stage: usize) -> usize {
        stage - self.stages.partition_point(|other| other.graph < self.stages[stage].graph)
    }
}

pub struct Stage {
    pub head: NodeId,
    pub graph: usize,
    /// Whether its first task changes with the batch.
    pub rotates: bool,
    /// The most `state_query`s on any way to it.
    pub queries: usize,
    pub upstream: BTreeMap<usize, Tie>,
    pub branches: Branches,
}

/// Why a stage waits for another. The runtime's type of this name says what follows from each.
#[derive(Clone, Copy, Debug)]
pub enum Tie {
    Rows,
    Time,
    Table,
}

/// What is done with a node's two output streams.
#[derive(Default)]
pub struct Branches {
    pub main: Vec<Branch>,
    pub aside: Vec<Branch>,
}

impl Branches {
    /// `node`, and the nodes that are fused after it.
    pub fn nodes_after(&self, node: NodeId) -> Vec<NodeId> {
        let fused = self.main.iter().chain(&self.aside).flat_map(|branch| match branch {
            Branch::Fused(node, after) => after.nodes_after(*node),
            Branch::Send { .. } => Vec::new(),
        });
        std::iter::once(node).chain(fused).collect()
    }
}

/// One reader of a stream: a row operation in the same loop, or another stage.
pub enum Branch {
    Fused(NodeId, Branches),
    Send { to: NodeId, input: usize },
}

/// The layout of an edge's rows: nested tuples of fields.
#[derive(Clone)]
pub enum Shape {
    Field(FieldId),
    Key(Use),
    Order(Use),
    /// A field that an operation names, and that only has to be portable.
    Named(Use),
    Tuple(Vec<Shape>),
}

/// One item as itself, several as a tuple; too many for one tuple as a tuple of tuples.
pub fn nest<T: Clone>(items: Vec<T>, tuple: &impl Fn(Vec<T>) -> T) -> T {
    match &items[..] {
        [only] => only.clone(),
        _ if items.len() <= WIDEST_TUPLE => tuple(items),
        _ => nest(items.chunks(WIDEST_TUPLE).map(|chunk| nest(chunk.to_vec(), tuple)).collect(), tuple),
    }
}

impl Shape {
    pub fn of<T>(items: impl IntoIterator<Item = T>, shape: impl Fn(T) -> Self) -> Self {
        nest(items.into_iter().map(shape).collect(), &Self::Tuple)
    }

    pub fn keys(keys: &[Use]) -> Self {
        Self::of(keys.iter().cloned(), Self::Key)
    }

    /// The part of a keyed edge's rows that follows the key.
    pub fn last_part(&self) -> &Self {
        if let Self::Tuple(parts) = self {
            parts.last().unwrap_or(self)
        } else {
            self
        }
    }

    pub fn fields(&self) -> Vec<FieldId> {
        match self {
            Self::Field(id)
            | Self::Key(Use { id, .. })
            | Self::Order(Use { id, .. })
            | Self::Named(Use { id, .. }) => vec![*id],
            Self::Tuple(parts) => parts.iter().flat_map(Self::fields).collect(),
        }
    }
}

pub fn plan(pipeline: &Pipeline) -> Plan {
    let nodes = &pipeline.nodes;
    let mut readers = vec![Vec::new(); nodes.len()];
    let mut stage_of = vec![None; nodes.len()];
    let (edges, live) = edges(pipeline);
    let mut plan = Plan { stages: Vec::new(), effects: Vec::new(), edges, live };
    // Spouts come first, since a stage that goes by time waits for all whose time it shares.
    let mut in_order: Vec<_> = nodes.iter().enumerate().collect();
    in_order.sort_by_key(|(_, node)| (node.graph, !node.inputs.is_empty()));
    for (id, node) in in_order {
        let inputs = node.inputs.iter().map(|tip| stage_of[tip.node]).collect::<Option<Vec<usize>>>();
        let Some(inputs) = inputs.filter(|_| !matches!(node.kind, NodeKind::Missing)) else { continue };
        node.inputs.iter().enumerate().for_each(|(input, tip)| readers[tip.node].push((*tip, id, input)));
        match node.kind {
            NodeKind::Row(_) => stage_of[id] = inputs.first().copied(),
            NodeKind::ForEach(_) | NodeKind::Sink { .. } => plan.effects.push(id),
            _ => {
                stage_of[id] = Some(plan.stages.len());
                let upstream = ties(pipeline, &plan, &node.kind, &inputs);
                let rotates = match node.kind {
                    NodeKind::Spout { .. }
                    | NodeKind::Merge(_)
                    | NodeKind::Repartition(Routing::Shuffle | Routing::LocalShuffle) => true,
                    NodeKind::EventTime { .. } | NodeKind::Query { .. } | NodeKind::Await { .. } => {
                        plan.stages[inputs[0]].rotates
                    }
                    _ => false,
                };
                let before = inputs.iter().map(|&stage| plan.stages[stage].queries).max().unwrap_or(0);
                let queries = before + usize::from(matches!(node.kind, NodeKind::Query { .. }));
                plan.stages.push(Stage {
                    head: id,
                    graph: node.graph,
                    rotates,
                    queries,
                    upstream,
                    branches: Branches::default(),
                });
            }
        }
    }
    for stage in &mut plan.stages {
        stage.branches = branches(nodes, &readers, stage.head);
    }
    plan
}

/// The stages that a head with these inputs waits for, each by its closest tie.
fn ties(pipeline: &Pipeline, plan: &Plan, kind: &NodeKind, inputs: &[usize]) -> BTreeMap<usize, Tie> {
    let is_lookup = matches!(kind, NodeKind::Join(Join { pairing: Pairing::Lookup, .. }));
    let (streams, tables) = inputs.split_at(inputs.len() - usize::from(is_lookup));
    let timelines = kind.timeline().into_iter().flat_map(|id| pipeline.timelines_with(id));
    let times =
        timelines.flat_map(|timeline| plan.stages_of(&timeline.spouts)).map(|stage| (stage, Tie::Time));
    let tables = tables.iter().map(|&stage| (stage, Tie::Table));
    tables.chain(times).chain(streams.iter().map(|&stage| (stage, Tie::Rows))).collect()
}

fn branches(nodes: &[Node], readers: &[Vec<(Tip, NodeId, usize)>], node: NodeId) -> Branches {
    let mut found = Branches::default();
    for &(tip, reader, input) in &readers[node] {
        let branch = match nodes[reader].kind {
            NodeKind::Row(_) => Branch::Fused(reader, branches(nodes, readers, reader)),
            _ => Branch::Send { to: reader, input },
        };
        if tip.aside {
            found.aside.push(branch)
        } else {
            found.main.push(branch)
        }
    }
    found
}

/// Goes backwards through the nodes, with the fields that are read after each.
fn edges(pipeline: &Pipeline) -> (Vec<Vec<Shape>>, Vec<BTreeSet<FieldId>>) {
    let mut read_after = vec![BTreeSet::new(); pipeline.nodes.len()];
    let mut edges = vec![Vec::new(); pipeline.nodes.len()];
    for (id, node) in pipeline.nodes.iter().enumerate().rev() {
        let mut live = std::mem::take(&mut read_after[id]);
        if let NodeKind::Query { outputs, .. } = &node.kind {
            live.retain(|field| !outputs.fields().contains(&field));
        }
        if let Some(row) = node.kind.row() {
            live.retain(|field| !row.makes().contains(field));
            live.extend(row.reads());
        }
        if let NodeKind::Select { in_window: Some(InWindow { makes, .. }), .. }
        | NodeKind::Join(Join { timed: Some((_, _, makes)), .. }) = &node.kind
        {
            live.retain(|field| !makes.all().contains(field));
        }
        edges[id] = shapes(&node.kind, &live);
        for (input, tip) in node.inputs.iter().enumerate() {
            let read = &mut read_after[tip.node];
            read.extend(edges[id].get(input).map_or_else(|| live.iter().copied().collect(), Shape::fields));
            if let NodeKind::Repartition(Routing::Chosen(closure, _)) = &node.kind {
                read.extend(closure.reads().iter().map(|field| field.id));
            }
        }
        read_after[id] = live;
    }
    (edges, read_after)
}

/// The rows that a node of this kind is sent, if the fields `live` are needed in its stage.
fn shapes(kind: &NodeKind, live: &BTreeSet<FieldId>) -> Vec<Shape> {
    let besides = |taken: &[&[Use]]| {
        let rest = live.iter().filter(|id| !taken.iter().copied().flatten().any(|field| field.id == **id));
        Shape::of(rest.copied(), Shape::Field)
    };
    let keyed = |keys: &[Use], rest| vec![Shape::Tuple(vec![Shape::keys(keys), rest])];
    let scoped = |in_window: &Option<InWindow>, keys: &[Use], rest| match in_window {
        Some(InWindow { moment, .. }) => {
            vec![Shape::Tuple(vec![Shape::of(*moment, Shape::Field), Shape::keys(keys), rest])]
        }
        None => keyed(keys, rest),
    };
    let inputs =
        |aggregators| Shape::of(aggregators, |it: &Aggregator| Shape::of(it.inputs.clone(), Shape::Named));
    match kind {
        NodeKind::EventTime { time, .. } => {
            vec![Shape::Tuple(vec![
                Shape::Field(*time),
                Shape::of(live.iter().copied().filter(|id| id != time), Shape::Field),
            ])]
        }
        NodeKind::Join(join) => join_shapes(join, live),
        NodeKind::Missing | NodeKind::Spout { .. } | NodeKind::Row(_) => Vec::new(),
        NodeKind::Repartition(Routing::ByKey(keys))
        | NodeKind::Scan { keys, .. }
        | NodeKind::Query { keys: Some(keys), .. } => keyed(keys, besides(&[keys])),
        NodeKind::Repartition(_) | NodeKind::ForEach(_) | NodeKind::Query { .. } | NodeKind::Await { .. } => {
            vec![besides(&[])]
        }
        NodeKind::Merge(fields) => {
            let side = |side: usize| {
                Shape::of(fields.iter().filter(|ids| live.contains(&ids[2])), |ids| Shape::Field(ids[side]))
            };
            vec![side(0), side(1), side(2)]
        }
        NodeKind::Aggregate { keys, in_window, aggregators, .. } => {
            scoped(in_window, keys, inputs(aggregators))
        }
        NodeKind::Persistent { keys, aggregators, .. } => keyed(keys, inputs(aggregators)),
        NodeKind::Select { keys, in_window, by, selection, .. } => {
            let role = if matches!(selection, Selection::Distinct) { Shape::Key } else { Shape::Order };
            scoped(in_window, keys, Shape::Tuple(vec![Shape::of(by.clone(), role), besides(&[keys, by])]))
        }
        NodeKind::Sink { fields, .. } => {
            vec![Shape::Tuple(fields.iter().map(|field| Shape::Field(field.id)).collect())]
        }
    }
}

/// Each side is its keys, its time if that counts, and the fields that the pairs are made from.
fn join_shapes(join: &Join, live: &BTreeSet<FieldId>) -> Vec<Shape> {
    let made: Vec<_> = join.fields.iter().filter(|field| live.contains(&field.id)).collect();
    let side = |side: usize| {
        let kept = live.iter().copied().filter(|&id| side == 0 && made.iter().all(|field| field.id != id));
        let fields: BTreeSet<_> = made.iter().filter_map(|field| field.from[side]).chain(kept).collect();
        let keys = Shape::of(&join.keys, |key| Shape::Key(key[side].clone()));
        let time = Shape::of(join.timed, |(times, ..)| Shape::Field(times[side]));
        Shape::Tuple(vec![keys, time, Shape::of(fields, Shape::Field)])
    };
    vec![side(0), side(1), Shape::of(&made, |field| Shape::Field(field.id))]
}
