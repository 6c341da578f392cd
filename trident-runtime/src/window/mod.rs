//! Aggregates over windows. The aggregators are those of every other scope; what differs is how rows find
//! their accumulators and when those are finished, which each [`Store`] decides.
//!
//! A key's rows reach a window's accumulator in the order in which they came, whatever their times.

mod counts;
mod fifo;
mod outlet;
mod segments;
mod sessions;
mod shape;
mod sliding;
mod spans;
#[cfg(feature = "checkpoint")]
mod stored;

use std::marker::PhantomData;
use std::sync::Arc;

use self::outlet::{Cut, WindowInlet};
pub(crate) use self::segments::Segments;
pub(crate) use self::shape::Grid;
pub use self::shape::{Rows, Shape};
use crate::aggregate::Agg;
use crate::driver::graph::Place;
use crate::driver::keeper::Wish;
use crate::driver::part::{Hooks, Part, Step, TaskPart};
use crate::exchange::{Mailbox, Route};
use crate::fault::{Flow, OpId, within};
use crate::field::{KeyKind, Kind};
use crate::table::{StoredKey, Table};
use crate::time::{Bound, Fired, Moment, Nanos, Span, Timeline, Window};

/// Takes a closed window's result for one key.
type Emit<'e, K, A> = &'e mut dyn FnMut(Span, <K as Kind>::View<'_>, <A as Agg>::Acc) -> Flow;

/// One task's open windows. `at` is what the outlet's [`Cut`] made of the row's moment.
trait Store<K: KeyKind, A: Agg>: Send {
    fn add(
        &mut self,
        agg: &A,
        at: Span,
        key: StoredKey<'_, K>,
        row: <A::In as Kind>::View<'_>,
        emit: Emit<'_, K, A>,
    ) -> Flow;

    /// Adds rows that were combined before the exchange.
    fn merge(&mut self, _agg: &A, _at: Span, _key: StoredKey<'_, K>, _later: A::Acc) -> Flow {
        unreachable!("this store's rows are not combined")
    }

    /// The table that everything `at` there goes into, if it is as simple as that.
    fn table_of(&mut self, _at: Span) -> Option<&mut Table<K, A::Acc>> {
        None
    }

    /// Emits what ends by `watermark`. Returns the watermark at which there will be more.
    fn fire(&mut self, agg: &A, watermark: Nanos, emit: Emit<'_, K, A>) -> Flow<Option<Nanos>>;
}

/// Which windows an operator works in.
#[derive(Clone)]
pub struct Windows {
    /// The shape with its operation; `None` if an earlier operator has put each row in its window.
    shape: Option<(OpId, Shape)>,
    timeline: Option<Arc<Timeline>>,
}

impl Windows {
    pub fn new(op: OpId, shape: Shape, timeline: Option<&Arc<Timeline>>) -> Self {
        Self { shape: Some((op, shape)), timeline: timeline.cloned() }
    }

    /// The rows are results of windows that closed in this batch, so they are all there.
    pub fn closed() -> Self {
        Self { shape: None, timeline: None }
    }
}

/// The head of the stage; each task opens a `WindowedTask`.
pub struct Windowed<M, K: KeyKind, A: Agg> {
    pub(crate) agg: Arc<A>,
    pub(crate) mailbox: Arc<Mailbox<Segments<K, A>>>,
    windows: Windows,
    moment: PhantomData<fn() -> M>,
}

impl<M: Kind<Owned: Moment>, K: KeyKind, A: Agg> Windowed<M, K, A> {
    pub fn new(place: Place, _: M, _: K, route: Route, windows: Windows, agg: A) -> Self {
        Self { agg: Arc::new(agg), mailbox: Mailbox::new(place, route), windows, moment: PhantomData }
    }

    pub fn inlet(&self, _input: usize) -> WindowInlet<K, A> {
        let cut = match self.windows.shape {
            Some((_, Shape::Time(grid))) => Cut::Panes(grid),
            Some(_) => Cut::RowByRow,
            None => Cut::AsGiven,
        };
        WindowInlet {
            agg: self.agg.clone(),
            mailbox: self.mailbox.clone(),
            cut,
            timeline: self.windows.timeline.clone(),
        }
    }
}

impl<M: Kind<Owned: Moment>, K: KeyKind, A: Agg> Part for Windowed<M, K, A> {
    type Task = WindowedTask<M, K, A>;

    fn register<'a>(&mut self, hooks: &mut Hooks<'a>) -> Flow
    where
        Self: 'a,
    {
        let Some((op, shape)) = self.windows.shape else { return Ok(()) };
        hooks.acts_at_end = true;
        within(op, || shape.check_step(<M::Owned as Moment>::Bound::STEP))
    }

    fn open(&mut self, _step: &Step<'_>) -> Flow<Self::Task> {
        let timeline = self.windows.timeline.clone().map(|timeline| (timeline.wishes.add(), timeline));
        Ok(WindowedTask {
            agg: self.agg.clone(),
            mailbox: self.mailbox.clone(),
            store: Stores::new(&self.windows),
            timeline,
            fired: Fired::default(),
            keeps_rows: self.windows.shape.is_some(),
            moment: PhantomData,
        })
    }
}

/// Not a `Box<dyn Store>`, since an aggregator may borrow.
enum Stores<K: KeyKind, A: Agg> {
    Spans(spans::Spans<K, A>),
    Sliding(sliding::Sliding<K, A>),
    Sessions(sessions::Sessions<K, A>),
    Counts(counts::Counts<K, A>),
}

impl<K: KeyKind, A: Agg> Stores<K, A> {
    fn new(windows: &Windows) -> Self {
        match windows.shape.map(|(_, shape)| shape) {
            Some(Shape::Time(grid)) if A::MERGES && !grid.tumbles() => {
                Stores::Sliding(sliding::Sliding::new(grid))
            }
            Some(Shape::Time(grid)) if !grid.tumbles() => Stores::Spans(spans::Spans::new(Some(grid))),
            Some(Shape::Time(_)) | None => Stores::Spans(spans::Spans::new(None)),
            Some(Shape::Session { gap }) => Stores::Sessions(sessions::Sessions::new(gap)),
            Some(Shape::Rows(grid)) => Stores::Counts(counts::Counts::new(grid)),
        }
    }

    fn tables(&self) -> usize {
        match self {
            Self::Spans(spans) => spans.open.len(),
            Self::Sliding(sliding) => sliding.open.len(),
            Self::Sessions(_) | Self::Counts(_) => 1,
        }
    }

    fn entries(&self) -> usize {
        match self {
            Self::Spans(spans) => spans.open.values().map(|table| table.len()).sum(),
            Self::Sliding(store) => {
                store.open.values().map(|table| table.len()).sum::<usize>() + store.keys.len()
            }
            Self::Sessions(sessions) => sessions.keys.len(),
            Self::Counts(counts) => counts.keys.len(),
        }
    }

    fn as_dyn(&mut self) -> &mut dyn Store<K, A> {
        match self {
            Self::Spans(store) => store,
            Self::Sliding(store) => store,
            Self::Sessions(store) => store,
            Self::Counts(store) => store,
        }
    }
}

pub struct WindowedTask<M, K: KeyKind, A: Agg> {
    agg: Arc<A>,
    mailbox: Arc<Mailbox<Segments<K, A>>>,
    store: Stores<K, A>,
    timeline: Option<(Wish, Arc<Timeline>)>,
    fired: Fired,
    /// False if the windows have closed upstream.
    keeps_rows: bool,
    moment: PhantomData<fn() -> M>,
}

impl<M: Kind<Owned: Moment<Bound = T>>, T, K: KeyKind, A: Agg> WindowedTask<M, K, A> {
    /// Emits each window that closes with each of its keys. A key's windows come in the order of their ends.
    pub fn run(
        &mut self,
        step: &Step<'_>,
        mut emit: impl FnMut(Window<T>, K::View<'_>, &A::Done) -> Flow,
    ) -> Flow {
        let agg = &*self.agg;
        let emit: Emit<'_, K, A> = &mut |span, key, acc| {
            if step.ending && self.timeline.is_some() {
                self.fired.note_early(span.end);
            }
            emit(Window::new(span), key, &agg.finish(acc)?)
        };
        let is_closed = step.ending || matches!(self.store, Stores::Spans(_));
        let untimed = if is_closed { Nanos::MAX } else { Nanos::MIN };
        let watermark = self.timeline.as_ref().map_or(untimed, |(_, timeline)| timeline.watermark(step));
        let store = self.store.as_dyn();
        self.mailbox.take_each(step, |parcel| parcel.deliver(agg, store, emit))?;
        let next = store.fire(agg, watermark, emit)?;
        if self.keeps_rows {
            step.note_entries_of(self.store.tables(), || self.store.entries());
        }
        if let Some((wish, _)) = &self.timeline {
            wish.set(next);
        }
        Ok(())
    }
}

impl<M, K: KeyKind, A: Agg> TaskPart for WindowedTask<M, K, A> {}
