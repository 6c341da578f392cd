//! Walks one chain, and hands each call to the code for its operation.

use proc_macro2::Ident;

use super::fields::refuse_storm_fields;
use super::stream::Stream;
use super::Checker;
use crate::operations::{look_up, Lookup, Operation, Property, Verb, OPERATIONS};
use crate::parse::tokens::{as_name, walk};
use crate::pipeline::{OpId, Routing};
use crate::report::Mistake;
use crate::suggest::{list, name_of};
use crate::syntax::{Call, Chain};

/// One call, with the operation that it means.
pub struct Step {
    pub call: Call,
    pub operation: &'static Operation,
    pub op: OpId,
    /// The operation before it in the chain.
    pub follows: Option<Verb>,
    /// The operations that follow in the chain.
    pub ahead: Vec<Verb>,
}

impl Step {
    /// Whether `verb` is the next operation, hints and names aside.
    pub fn is_followed_by(&self, verb: Verb) -> bool {
        self.ahead.iter().find(|next| !next.has(Property::Remark)) == Some(&verb)
    }
}

/// How a chain ends.
pub struct End {
    /// None after `sink` and `for_each`, two after a fork.
    pub streams: Vec<Stream>,
    /// Its last operation, hints and names aside; or its stream.
    pub last: Ident,
    pub has_effect: bool,
    /// Whether a mistake has left it unknown how it was meant to end.
    pub is_broken: bool,
}

/// What follows a call.
pub enum Outcome {
    Continues,
    Forks(Box<Stream>),
    Ends,
}

impl Checker<'_> {
    pub(super) fn chain(&mut self, chain: Chain) -> End {
        let mut stream = self.stream(&chain.stream);
        let (mut last, mut has_effect, mut is_broken) = (chain.stream, false, false);
        let mut outcome = Outcome::Continues;
        let verb = |call: &Call| match look_up(&name_of(&call.name)) {
            Lookup::Exact(operation) | Lookup::Misspelt(operation) => Some(operation.verb),
            _ => None,
        };
        let calls = without_chained_aggregates(chain.calls);
        let verbs: Vec<_> = calls.iter().map(verb).collect();
        for (index, call) in calls.into_iter().enumerate() {
            let name = call.name.clone();
            let is_remark = verbs[index].is_some_and(|verb| verb.has(Property::Remark));
            if !is_remark && !matches!(outcome, Outcome::Continues) {
                let problem = match outcome {
                    Outcome::Ends => "ends its chain; to use the rows twice, name the stream with `let`",
                    _ => "gives two streams; name them first: `let (first, second) = …;`",
                };
                self.report.error(name.span(), format!("`{name}` cannot follow `{last}`, which {problem}"));
                (outcome, is_broken) = (Outcome::Continues, true);
            }
            let mut mentioned = Vec::new();
            for argument in &call.arguments {
                walk(&argument.value.tokens, &mut |tokens| {
                    mentioned.extend(tokens.iter().filter_map(as_name))
                });
            }
            let closures = call.arguments.iter().filter_map(|argument| argument.closure.clone()).collect();
            let ahead = verbs[index + 1..].iter().flatten().copied().collect();
            match self.call(&mut stream, call, verbs[..index].last().copied().flatten(), ahead) {
                Some(_) if is_remark => {}
                Some((next, effect)) => (outcome, last, has_effect) = (next, name, effect),
                None if is_remark => {}
                None => {
                    self.in_doubt.extend(mentioned.iter().map(name_of));
                    self.use_group(&stream);
                    (stream.is_open, is_broken) = (true, true);
                    stream.unchecked_spouts.clear();
                    self.strays(&mut stream, closures, name.span());
                }
            }
        }
        if chain.is_cut_short {
            self.use_group(&stream);
            (stream.is_open, is_broken) = (true, true);
        }
        let streams = match outcome {
            Outcome::Continues => vec![stream],
            Outcome::Forks(aside) => vec![stream, *aside],
            Outcome::Ends => Vec::new(),
        };
        End { streams, last, has_effect, is_broken }
    }

    /// Checks one call. Returns what follows it and whether it has an effect, or `None` if it made no sense.
    fn call(
        &mut self,
        stream: &mut Stream,
        call: Call,
        follows: Option<Verb>,
        ahead: Vec<Verb>,
    ) -> Option<(Outcome, bool)> {
        let (name, span) = (name_of(&call.name), call.name.span());
        let found = look_up(&name);
        let problem = match found {
            Lookup::Exact(_) => None,
            Lookup::Misspelt(meant) => Some(format!("; did you mean `{}`?", meant.name)),
            Lookup::Foreign(meant) => {
                Some(format!("; here it is `{}`\nwrite it as `.{}`", meant.name, meant.form))
            }
            Lookup::NotNeeded(reason) => Some(format!("; remove it: {reason}")),
            Lookup::Unknown => {
                let names: Vec<_> = OPERATIONS.iter().map(|operation| operation.name).collect();
                Some(format!("\nthe operations are {}", list(&names)))
            }
        };
        if let Some(problem) = &problem {
            self.report.error(span, format!("no operation `{name}`{problem}"));
            let offered = OPERATIONS.iter().map(|operation| Ident::new(operation.name, span)).collect();
            self.pipeline.unfinished.push((call.name.clone(), offered));
        }
        let (Lookup::Exact(operation) | Lookup::Misspelt(operation)) = found else { return None };
        if call.is_broken {
            return None;
        }
        refuse_storm_fields(&call.arguments, operation.form)
            .map_err(|mistake| self.report.add(mistake))
            .ok()?;
        let reported = self.report.len();
        let step = Step { call, operation, op: self.site(operation.name, span), follows, ahead };
        match self.step(stream, &step) {
            Ok(outcome) => Some((outcome, operation.verb.has(Property::Effect))),
            // The guess at a misspelt name may have been wrong.
            Err(_) if problem.is_some() => {
                self.report.truncate(reported);
                None
            }
            Err(mistake) => {
                self.report.add(mistake);
                None
            }
        }
    }

    fn step(&mut self, stream: &mut Stream, step: &Step) -> Result<Outcome, Mistake> {
        use Verb::*;
        let verb = step.operation.verb;
        if let Some(question) = step.call.question.filter(|_| !verb.has(Property::Fallible)) {
            self.report.error(
                question,
                format!("remove this `?`: `{}` has no closure that could fail", step.operation.name),
            );
        }
        if !verb.has(Property::Remark) && !matches!(verb, SplitErrors | Within) {
            stream.last_op = step.op;
        }
        match verb {
            Filter | Peek => self.test_or_look(stream, step)?,
            With | Each | Map | FlatMap => self.make_fields(stream, step)?,
            Project => self.project(stream, step)?,
            Debug => self.debug(stream, step)?,
            Bolt => self.bolt(stream, step)?,
            SplitErrors => return self.split_errors(stream, step),
            ForEach => return self.for_each(stream, step),
            Sink => return self.sink(stream, step),
            Reply => return self.reply(stream, step),
            Concurrency => self.concurrency(stream, step)?,

            Name => {
                let name = self.only_value(step, "text")?;
                self.pipeline.sites[stream.last_op].name = Some(name);
            }
            ParallelismHint => {
                let hint = self.only_value(step, "count")?;
                self.pipeline.teams[stream.team].push((step.op, hint));
            }
            Shuffle => self.plain_repartition(stream, step, Routing::Shuffle)?,
            LocalOrShuffle => self.plain_repartition(stream, step, Routing::LocalShuffle)?,
            Broadcast => self.plain_repartition(stream, step, Routing::Broadcast)?,
            Global => self.plain_repartition(stream, step, Routing::Global)?,
            BatchGlobal => self.plain_repartition(stream, step, Routing::BatchGlobal)?,
            PartitionBy => self.partition_by(stream, step)?,
            Partition => self.partition(stream, step)?,
            Merge => self.merge(stream, step)?,

            GroupBy => self.group_by(stream, step)?,
            Ungroup => self.ungroup(stream, step)?,
            Aggregate | PartitionAggregate => self.aggregate(stream, step)?,
            PersistentAggregate => self.persistent_aggregate(stream, step)?,
            StateQuery => self.state_query(stream, step)?,
            Scan => self.scan(stream, step)?,
            SortBy => self.sort_by(stream, step)?,
            Take => self.take(stream, step)?,
            MinBy | MaxBy => self.min_or_max_by(stream, step)?,
            Distinct => self.distinct(stream, step)?,

            WholeInput | PerBatch => self.plain_scope(stream, step)?,
            EventTime => return self.event_time(stream, step),
            ClockTime => self.clock_time(stream, step)?,
            TumblingWindow | SlidingWindow | SessionWindow => self.window(stream, step)?,
            Join | LeftJoin | OuterJoin | Verb::Lookup => self.join(stream, step)?,
            Within => self.within(stream, step)?,
        }
        Ok(Outcome::Continues)
    }
}

/// Drops what follows Storm's `chainedAgg`, up to its `chainEnd`: all of that is one mistake.
fn without_chained_aggregates(mut calls: Vec<Call>) -> Vec<Call> {
    let mut is_inside = false;
    calls.retain(|call| {
        let was_inside = is_inside
            && (["aggregate", "partitionAggregate", "chainEnd"].iter().any(|part| call.name == part));
        is_inside = call.name == "chainedAgg" || was_inside && call.name != "chainEnd";
        !was_inside
    });
    calls
}
