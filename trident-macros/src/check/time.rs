//! Time and scope: `event_time`, `clock_time`, the windows, and what they mean for the operations after them.

use proc_macro2::{Ident, Span};

use super::arguments::Application;
use super::chain::{Outcome, Step};
use super::stream::{Closed, Column, Placement, Stream, Timed};
use super::{Checker, Idle};
use crate::operations::Verb;
use crate::pipeline::{
    Action, FieldId, InWindow, NodeKind, OnError, Row, Scope, Setup, Timeline, TimelineId, Use, Window,
    WindowFields, WindowShape,
};
use crate::report::Mistake;

pub const NEEDS_TIME: &str =
    "give the stream one first: `clock_time()`, or `let (timely, late) = ….event_time(at, max_delay);`";

impl Checker<'_> {
    /// A field that the language adds.
    fn own_field(&mut self, name: &str, step: &Step) -> FieldId {
        self.new_field(&Ident::new(name, Span::mixed_site().located_at(step.call.name.span())))
    }

    /// Continues `stream` with a row operation that does not care which task it runs in.
    fn fuse(&mut self, stream: &mut Stream, step: &Step, action: Action) {
        let (team, row) =
            (self.pipeline.nodes[stream.tip.node].team, Row { action, on_error: OnError::Infallible });
        stream.tip = self.node(step.op, vec![stream.tip], team, NodeKind::Row(row));
    }

    fn start_time(
        &mut self,
        stream: &mut Stream,
        step: &Step,
        has_clock_time: bool,
    ) -> Result<Timed, Mistake> {
        if matches!(stream.scope, Scope::Window(_)) && stream.closed.is_none() {
            return Err(Mistake::new(
                step.call.name.span(),
                "a stream gets its time before its window; move this up",
            ));
        }
        let id = self.pipeline.timelines.len();
        self.pipeline.timelines.push(Timeline { same_as: id, has_clock_time, spouts: stream.spouts.clone() });
        Ok(*stream.time.insert(Timed { field: self.own_field("_time", step), timeline: id }))
    }

    pub(super) fn clock_time(&mut self, stream: &mut Stream, step: &Step) -> Result<(), Mistake> {
        step.exactly::<0>()?;
        let time = self.start_time(stream, step, true)?.field;
        self.fuse(stream, step, Action::Stamp { from: None, time });
        Ok(())
    }

    pub(super) fn event_time(&mut self, stream: &mut Stream, step: &Step) -> Result<Outcome, Mistake> {
        let [at, lateness] = step.exactly()?;
        let from = self.bare_field(stream, &step.value(at)?)?;
        let lateness = self.setup(Setup::Checked("lateness", step.value(lateness)?));
        let mut spout = stream.tip.node;
        while let NodeKind::Row(_) = self.pipeline.nodes[spout].kind {
            spout = self.pipeline.nodes[spout].inputs[0].node;
        }
        let is_regrouped = stream.group.as_ref().is_some_and(|group| group.placement == Placement::Due);
        if is_regrouped
            || !matches!(self.pipeline.nodes[spout].kind, NodeKind::Spout { .. } | NodeKind::Missing)
        {
            let message = "`event_time` needs the rows in the order of their spout partition\n\
                           write it once, before the first repartition, `group_by`, `merge` or aggregate";
            return Err(Mistake::new(step.call.name.span(), message));
        }
        let Timed { field: time, timeline } = self.start_time(stream, step, false)?;
        self.fuse(stream, step, Action::Stamp { from: Some(from), time });
        self.extend(stream, step.op, NodeKind::EventTime { time, lateness, timeline, spout });
        let mut late = stream.clone();
        (late.tip.aside, late.time) = (true, None);
        Ok(Outcome::Forks(Box::new(late)))
    }

    /// Makes the time of two streams that meet one, so that neither's windows close before the other's rows come.
    pub(super) fn share_time(&mut self, a: TimelineId, b: TimelineId) {
        let (a, b) = (self.pipeline.timeline(a), self.pipeline.timeline(b));
        self.pipeline.timelines[b].same_as = a;
    }

    pub(super) fn plain_scope(&mut self, stream: &mut Stream, step: &Step) -> Result<(), Mistake> {
        step.exactly::<0>()?;
        (stream.scope, stream.closed) = (Scope::Batch, None);
        if step.operation.verb == Verb::WholeInput {
            (stream.scope, stream.time) = (Scope::WholeInput(step.op), None);
        }
        stream.unchecked_spouts.clear();
        Ok(())
    }

    pub(super) fn window(&mut self, stream: &mut Stream, step: &Step) -> Result<(), Mistake> {
        let verb = step.operation.verb;
        let arguments =
            if verb == Verb::SlidingWindow { &step.exactly::<2>()?[..] } else { &step.exactly::<1>()?[..] };
        let lengths = arguments.iter().map(|argument| step.value(argument)).collect::<Result<Vec<_>, _>>()?;
        let names_rows = |application: Application| {
            application.callee.tokens.last().is_some_and(|last| last.to_string() == "Rows")
        };
        let counts_rows = Application::of(&lengths[0]).is_some_and(names_rows);
        if stream.is_open && stream.time.is_none() && !counts_rows {
            // The mistake may have been in what was to give the time.
            stream.unchecked_spouts.clear();
            return Ok(());
        }
        let shape = match verb {
            Verb::SessionWindow if stream.time.is_none() => {
                return Err(Mistake::new(
                    step.call.name.span(),
                    format!("a session needs a time\n{NEEDS_TIME}"),
                ));
            }
            Verb::SessionWindow => WindowShape::Session,
            // Without a time it can only be rows; if it is a `Duration`, rustc says what is missing.
            _ if counts_rows || stream.time.is_none() => WindowShape::Rows,
            _ => WindowShape::Time,
        };
        let check = match shape {
            WindowShape::Rows if counts_rows => "rows",
            WindowShape::Rows => "rows_without_time",
            _ => "duration",
        };
        let lengths = lengths.into_iter().map(|length| self.setup(Setup::Checked(check, length))).collect();
        let window = Window { op: step.op, shape };
        self.pipeline.windows.push((window, lengths));
        (stream.scope, stream.closed) = (Scope::Window(window), None);
        if let (Some(time), WindowShape::Time, Verb::TumblingWindow) = (stream.time, shape, verb) {
            // A row is in one window, which is known already.
            let fields = self.window_fields(step);
            self.fuse(stream, step, Action::Tumble { window, time: time.field, fields });
            self.append_bounds(stream, fields);
        } else {
            stream.idle_window = Some(self.idle.len());
            self.idle.push(Some(Idle::Window(step.call.name.span())));
        }
        Ok(())
    }

    pub(super) fn window_fields(&mut self, step: &Step) -> WindowFields {
        let [window, start, end, time] =
            ["_window", "window_start", "window_end", "_time"].map(|name| self.own_field(name, step));
        WindowFields { window, start, end, time }
    }

    fn append_bounds(&self, stream: &mut Stream, fields: WindowFields) {
        stream.append(
            [fields.start, fields.end].map(|id| Column { name: self.pipeline.fields[id].clone(), id }).into(),
        );
    }

    /// The scope of an operation that needs one; if that is a window, how the operation gets at it.
    pub(super) fn scope(&mut self, stream: &mut Stream, step: &Step) -> (Scope, Option<InWindow>) {
        let Scope::Window(window) = stream.scope else {
            let spouts = std::mem::take(&mut stream.unchecked_spouts);
            if !spouts.is_empty() {
                self.pipeline.batch_scopes.push((step.call.name.span(), spouts));
            }
            return (stream.scope, None);
        };
        let time = stream.time.filter(|_| window.shape != WindowShape::Rows && stream.closed.is_none());
        let in_window = InWindow {
            open: stream.closed.is_none().then_some(window),
            moment: stream.closed.as_ref().map(|closed| closed.window).or(time.map(|time| time.field)),
            timeline: time.map(|time| time.timeline),
            makes: self.window_fields(step),
        };
        (stream.scope, Some(in_window))
    }

    /// The stream's rows are now the results of windows that have closed, with `keys` for their keys.
    pub(super) fn close_windows(&self, stream: &mut Stream, fields: WindowFields, keys: Vec<Use>) {
        let Scope::Window(Window { shape, .. }) = stream.scope else { return };
        // A session or a count of rows belongs to its key; a stretch of time is the same for all.
        let own_keys = if shape == WindowShape::Time { Vec::new() } else { keys };
        let keys = stream.closed.take().map_or(own_keys, |closed| closed.keys);
        stream.closed = Some(Closed { window: fields.window, keys });
        stream.time = stream
            .time
            .filter(|_| shape != WindowShape::Rows)
            .map(|time| Timed { field: fields.time, ..time });
        self.append_bounds(stream, fields);
    }
}
