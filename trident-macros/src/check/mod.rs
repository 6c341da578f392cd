//! From [`Syntax`] to a [`Pipeline`]: follows each stream's fields, grouping and scope along its chains.
//!
//! After a mistake the checker guesses what was meant, or stops judging what the mistake has made unknown,
//! so that one mistake gives one error.

mod arguments;
mod chain;
mod checkpoint;
mod fields;
mod joins;
mod keyed;
mod queries;
mod routing;
mod rows;
mod stream;
mod time;

use proc_macro2::{Ident, Span};
use quote::quote;

pub use self::fields::WIDEST_TUPLE;
use self::stream::Stream;
use crate::pipeline::{Node, NodeKind, OpId, Pipeline, Setup, Site, TeamId, Tip};
use crate::report::{Extent, Report};
use crate::suggest::{list, name_of, nearest};
use crate::syntax::{Chain, Code, Pattern, Schema, Statement, Syntax};

struct Named {
    name: Ident,
    stream: Stream,
    uses: Vec<Ident>,
}

struct Checker<'r> {
    pipeline: Pipeline,
    report: &'r mut Report,
    /// The streams so far. A later one hides an earlier one of its name.
    streams: Vec<Named>,
    /// Every stream's name, of the later ones too.
    declared: Vec<Ident>,
    /// The names in statements that did not parse.
    in_doubt: Vec<String>,
    /// Each `group_by` and window, while no operation has used it.
    idle: Vec<Option<Idle>>,
    replies: Vec<queries::Reply>,
}

#[derive(Clone, Copy)]
enum Idle {
    Group(Span),
    Window(Span),
}

pub fn check(syntax: Syntax, report: &mut Report) -> Pipeline {
    let pipeline = Pipeline { is_move: syntax.is_move, ..Pipeline::default() };
    let (streams, declared, in_doubt, idle, replies) = Default::default();
    let mut checker = Checker { pipeline, report, streams, declared, in_doubt, idle, replies };
    for statement in &syntax.statements {
        match statement {
            Statement::Spout { name, .. } => checker.declared.push(name.clone()),
            Statement::Let { names, .. } => checker.declared.extend(names.iter().flatten().cloned()),
            Statement::Broken(names) => checker.in_doubt.extend(names.iter().map(name_of)),
            Statement::Chain(_) | Statement::Checkpoint(..) | Statement::Cluster(..) => {}
        }
    }
    for statement in syntax.statements {
        match statement {
            Statement::Spout { name, schema, source } => checker.spout(name, schema, source),
            Statement::Let { names, at, chain } => checker.binding(names, at, chain),
            Statement::Chain(chain) => checker.effect(chain),
            Statement::Checkpoint(at, store) => checker.checkpoint(at, store),
            Statement::Cluster(at, cluster) => checker.cluster(at, cluster),
            Statement::Broken(names) => checker.doubt(&names),
        }
    }
    checker.finish()
}

impl Checker<'_> {
    fn site(&mut self, kind: &'static str, span: Span) -> OpId {
        self.pipeline.sites.push(Site { kind, span, name: None });
        self.pipeline.sites.len() - 1
    }

    fn new_team(&mut self) -> TeamId {
        self.pipeline.teams.push(Vec::new());
        self.pipeline.teams.len() - 1
    }

    fn node(&mut self, op: OpId, inputs: Vec<Tip>, team: TeamId, kind: NodeKind) -> Tip {
        self.pipeline.nodes.push(Node { op, inputs, team, graph: 0, kind });
        Tip { node: self.pipeline.nodes.len() - 1, aside: false }
    }

    /// Continues `stream` with a node in the stream's team.
    fn extend(&mut self, stream: &mut Stream, op: OpId, kind: NodeKind) {
        stream.tip = self.node(op, vec![stream.tip], stream.team, kind);
    }

    /// A stream that starts with a node of this kind, and has no fields yet.
    fn start(&mut self, span: Span, kind: NodeKind) -> Stream {
        let (op, team, is_open) =
            (self.site("spout", span), self.new_team(), matches!(kind, NodeKind::Missing));
        let tip = self.node(op, Vec::new(), team, kind);
        Stream { tip, team, is_open, last_op: op, spouts: vec![tip.node], ..Stream::default() }
    }

    fn spout(&mut self, name: Ident, schema: Schema<Ident>, source: Code) {
        let mut columns = Vec::new();
        let (schema, row) = match schema {
            Schema::Typed { fields, at } => {
                let types: Vec<_> = fields.iter().map(|(_, declared)| declared.clone()).collect();
                let fields = fields
                    .into_iter()
                    .map(|(name, declared)| (self.declare_one(name, &mut columns), declared));
                (
                    Schema::Typed { fields: fields.collect(), at },
                    quote!(__trident::PhantomData::<(#(#types),*)>),
                )
            }
            Schema::Struct(pattern) => {
                let path = if let Pattern::Struct { path, .. } = &pattern { path.clone() } else { quote!() };
                (
                    Schema::Struct(self.declare(pattern, &mut columns)),
                    quote!(__trident::schema_of(|#path { .. }| ())),
                )
            }
        };
        let source = self.setup(Setup::Spout { source, schema: row, replies: None });
        let mut stream = self.start(name.span(), NodeKind::Spout { source, schema, bad_records: None });
        let label = proc_macro2::Literal::string(&name_of(&name));
        self.pipeline.sites[stream.last_op].name =
            Some(self.setup(Setup::Checked("text", Code::new(&[label.into()], name.span()))));
        (stream.columns, stream.unchecked_spouts) = (columns, vec![source]);
        self.streams.push(Named { name, stream, uses: Vec::new() });
    }

    fn binding(&mut self, names: Vec<Option<Ident>>, at: Extent, chain: Chain) {
        let end = self.chain(chain);
        let mut streams = end.streams;
        if streams.len() != names.len() {
            let last = &end.last;
            let message = match streams.len() {
                0 => format!("`{last}` ends its chain, so there is no stream to name; remove `let … =`"),
                1 => "this chain gives one stream, so it takes one name".to_owned(),
                _ => format!(
                    "`{last}` gives two streams: write `let (first, second) = …`, with `_` for one to drop"
                ),
            };
            if !end.is_broken {
                self.report.error(at, message);
            }
            streams.truncate(1);
            self.in_doubt.extend(names.iter().flatten().map(name_of));
        }
        let mut streams = streams.into_iter();
        for name in names {
            let stream = streams.next().unwrap_or_else(|| self.start(at.first, NodeKind::Missing));
            self.streams.extend(name.map(|name| Named { name, stream, uses: Vec::new() }));
        }
    }

    fn effect(&mut self, chain: Chain) {
        let end = self.chain(chain);
        let last = &end.last;
        let message = match &end.streams[..] {
            _ if end.is_broken || end.has_effect && end.streams.len() < 2 => return,
            [_, _] => format!("`{last}` gives two streams; name them: `let (first, second) = …`"),
            _ => format!(
                "this chain has no effect: nothing takes the rows of `{last}`\n\
                 end it with `for_each`, `sink`, `reply`, `persistent_aggregate`, `scan`, `peek`, `debug` or `bolt`, or name it with `let`"
            ),
        };
        self.report.error(last.span(), message);
        end.streams.iter().for_each(|stream| self.use_group(stream));
    }

    /// A statement that did not parse may have used, or hidden, any stream that it names.
    fn doubt(&mut self, names: &[Ident]) {
        for index in 0..self.streams.len() {
            if names.iter().any(|name| name_of(name) == name_of(&self.streams[index].name)) {
                self.streams[index].stream.is_open = true;
                self.use_group(&self.streams[index].stream.clone());
            }
        }
    }

    /// The stream called `written`. If there is none, that is reported and the likeliest one stands in.
    fn stream(&mut self, written: &Ident) -> Stream {
        let name = name_of(written);
        let names: Vec<_> = self.streams.iter().rev().map(|named| name_of(&named.name)).collect();
        let mut found = names.iter().position(|other| *other == name);
        if found.is_none() {
            let offered = self.streams.iter().map(|named| named.name.clone()).collect();
            self.pipeline.unfinished.push((written.clone(), offered));
        }
        if found.is_none() && !self.in_doubt.contains(&name) {
            let message = if let Some(later) = self.declared.iter().find(|later| name_of(later) == name) {
                let line = later.span().start().line;
                format!(
                    "the stream `{name}` is used before it is declared, on line {line}; move this below that"
                )
            } else {
                found = nearest(&name, &names);
                match found {
                    Some(meant) => format!("no stream `{name}`; did you mean `{}`?", names[meant]),
                    None => format!(
                        "no stream `{name}`\nthe streams here: {}",
                        list(&names.iter().rev().collect::<Vec<_>>())
                    ),
                }
            };
            if let Some(from_end) = found {
                self.report.misspelt(written, &self.streams[names.len() - 1 - from_end].name, message);
            } else {
                self.report.error(written.span(), message);
                // It may have been meant for any of them.
                self.in_doubt.extend(names.iter().cloned().chain([name]));
                self.idle.fill(None);
            }
        }
        let Some(from_end) = found else { return self.start(written.span(), NodeKind::Missing) };
        let named = &mut self.streams[names.len() - 1 - from_end];
        named.uses.push(written.clone());
        named.stream.clone()
    }

    /// Notes that the stream's grouping and window have had a use, or may have been meant to.
    fn use_group(&mut self, stream: &Stream) {
        self.use_grouping(stream);
        stream.idle_window.into_iter().for_each(|index| self.idle[index] = None);
    }

    fn use_grouping(&mut self, stream: &Stream) {
        stream.group.iter().for_each(|group| self.idle[group.index] = None);
    }

    fn finish(mut self) -> Pipeline {
        self.separate_functions();
        self.require_names();
        for Named { name, stream, mut uses } in std::mem::take(&mut self.streams) {
            let is_used = !uses.is_empty();
            uses.retain(|used| name_of(used) == name_of(&name));
            self.pipeline.streams.push((name.clone(), uses));
            if !is_used {
                self.use_group(&stream);
                if !name_of(&name).starts_with('_') && !self.in_doubt.contains(&name_of(&name)) {
                    let message = format!("the stream `{name}` is never used\nuse it, or drop its rows on purpose by naming it `_{name}`");
                    self.report.error(name.span(), message);
                }
            }
        }
        for idle in self.idle.into_iter().flatten() {
            match idle {
                Idle::Group(span) => self.report.error(
                    span,
                    "nothing after this `group_by` works per key\n\
                     follow it with an aggregate, `scan`, `sort_by`, `take` or the like; to only route rows, use `partition_by`",
                ),
                Idle::Window(span) => self.report.error(
                    span,
                    "nothing after this works per window\nfollow it with `aggregate`, `sort_by`, `take`, a join or the like",
                ),
            }
        }
        self.pipeline
    }
}
