//! Joins. Both sides are routed by their key; what a task keeps, and for how long, depends on the [`Pairing`].
//! A row whose key has a `None` in it joins nothing.

mod hash_join;
mod queue;
mod side;
mod slots;
#[cfg(feature = "checkpoint")]
mod stored;
mod windowed;
mod within;

use std::sync::Arc;
use std::time::Duration;

use self::hash_join::HashJoin;
pub(crate) use self::side::Side;
use self::windowed::WindowedJoin;
use self::within::Within;
use crate::driver::graph::Place;
use crate::driver::keeper::Wish;
use crate::driver::part::{Hooks, Part, Step, TaskPart};
use crate::exchange::{Inlet, Mailbox, Route};
use crate::fault::{Fault, Flow, OpId, within};
use crate::field::{KeyKind, Kind};
use crate::table::Table;
use crate::time::{Bound, Fired, Moment, Nanos, Span, Timeline, Window, nanos};
use crate::window::Shape;

/// Which rows can pair.
#[derive(Clone)]
pub enum Pairing {
    /// The lists are each side's spout stages.
    Batch(&'static [usize], &'static [usize]),
    WholeInput(OpId),
    /// Each side's windows, and whether its rows are results of them already.
    Windows([(Shape, bool); 2], Arc<Timeline>),
    Within(Duration, Arc<Timeline>),
    /// A left row with the latest right one. The lists are each side's spout stages.
    Lookup(&'static [usize], &'static [usize]),
}

impl Pairing {
    fn timeline(&self) -> Option<&Arc<Timeline>> {
        if let Self::Windows(_, timeline) | Self::Within(_, timeline) = self { Some(timeline) } else { None }
    }
}

/// For the left and the right side, whether its rows come out even without a partner.
type Outer = [bool; 2];

type Pair<'a, L, R> = (Option<<L as Kind>::View<'a>>, Option<<R as Kind>::View<'a>>);

enum Kept<K: KeyKind, M: Kind, L: Kind, R: Kind> {
    Nothing,
    Everything(Side<K, M, L>, Side<K, M, R>),
    Windows(WindowedJoin<K, M, L, R>),
    Within(Box<Within<K, L, R>>),
    Latest(Table<K, R::Owned>),
}

impl<K: KeyKind, M: Kind, L: Kind, R: Kind> Kept<K, M, L, R> {
    fn tables(&self) -> usize {
        if let Self::Windows(windows) = self { windows.open.len() } else { 1 }
    }

    fn entries(&self) -> usize {
        match self {
            Self::Nothing => 0,
            Self::Everything(left, right) => left.len() + right.len(),
            Self::Windows(windows) => {
                windows.open.values().map(|(left, right)| left.len() + right.len()).sum()
            }
            Self::Within(within) => within.keys(),
            Self::Latest(latest) => latest.len(),
        }
    }
}

/// The head of the stage after a join. Rows are a moment `M`, a key `K`, and the fields `L` or `R`.
pub struct Join<K: KeyKind, M: Kind, L: Kind, R: Kind> {
    pub(crate) left: Arc<Mailbox<Side<K, M, L>>>,
    pub(crate) right: Arc<Mailbox<Side<K, M, R>>>,
    pairing: Pairing,
    outer: Outer,
    kept: Kept<K, M, L, R>,
    hash_join: HashJoin,
    timeline: Option<(Wish, Arc<Timeline>)>,
    fired: Fired,
}

impl<K: KeyKind, M: Kind<Owned: Moment<Bound = T>>, T: Bound, L: Kind, R: Kind> Join<K, M, L, R> {
    pub fn new(place: Place, _: (K, M, L, R), pairing: Pairing, outer: Outer) -> Self {
        let (left, right) = (Mailbox::new(place, Route::Addressed), Mailbox::new(place, Route::Addressed));
        Self {
            left,
            right,
            pairing,
            outer,
            kept: Kept::Nothing,
            hash_join: HashJoin::default(),
            timeline: None,
            fired: Fired::default(),
        }
    }

    pub fn left_inlet(&self, input: usize) -> Inlet<Side<K, M, L>> {
        Inlet::new(&self.left, input)
    }

    pub fn right_inlet(&self, input: usize) -> Inlet<Side<K, M, R>> {
        Inlet::new(&self.right, input)
    }

    /// Emits each pair, or row without a partner, with its window. For `within`, the window's last instant is
    /// the pair's time.
    #[inline(always)]
    pub fn run(&mut self, step: &Step<'_>, mut emit: impl FnMut(Window<T>, Pair<'_, L, R>) -> Flow) -> Flow {
        let is_final = step.ending && self.fires_at_end();
        let timeline = self.timeline.as_ref().map(|(_, timeline)| timeline);
        let watermark = if is_final { Nanos::MAX } else { timeline.map_or(Nanos::MIN, |it| it.passed(step)) };
        let last_time = is_final.then(|| timeline.map_or(Nanos::MAX, |timeline| timeline.newest(step)));
        let (left, right) = (self.left.clone(), self.right.clone());
        left.take_all(step, |lefts| {
            right.take_all(step, |rights| {
                self.take(
                    lefts,
                    rights,
                    watermark,
                    last_time,
                    #[inline(always)]
                    |span, pair| emit(Window::new(span), pair),
                )
            })
        })?;
        if !matches!(self.kept, Kept::Nothing) {
            step.note_entries_of(self.kept.tables(), || self.kept.entries());
        }
        Ok(())
    }

    fn nothing_kept(&self) -> Kept<K, M, L, R> {
        match self.pairing {
            Pairing::Batch(..) => Kept::Nothing,
            Pairing::WholeInput(_) => Kept::Everything(Side::default(), Side::default()),
            Pairing::Lookup(..) => Kept::Latest(Table::default()),
            Pairing::Within(distance, _) => Kept::Within(Box::new(Within::new(nanos(distance), self.outer))),
            Pairing::Windows([(Shape::Time(grid), left), (_, right)], _) => {
                Kept::Windows(WindowedJoin::new(grid, [left, right]))
            }
            Pairing::Windows(..) => unreachable!("the macro lets only windows of time be joined"),
        }
    }

    /// Whether the end of the input makes rows come out. If not, a later run can go on pairing them.
    fn fires_at_end(&self) -> bool {
        match self.kept {
            Kept::Everything(..) | Kept::Windows(_) => true,
            Kept::Within(_) => self.outer != [false; 2],
            Kept::Nothing | Kept::Latest(_) => false,
        }
    }

    /// Takes one batch. `last_time` is given if it ends the input.
    #[inline(always)]
    fn take(
        &mut self,
        lefts: &[Side<K, M, L>],
        rights: &[Side<K, M, R>],
        watermark: Nanos,
        last_time: Option<Nanos>,
        mut emit: impl FnMut(Span, Pair<'_, L, R>) -> Flow,
    ) -> Flow {
        let Self { outer, kept, hash_join, timeline, fired, .. } = self;
        let (unscoped, mut next, mut closed) = (Span::default(), None, Vec::new());
        let batch = matches!(kept, Kept::Nothing).then_some((unscoped, lefts, rights));
        match kept {
            Kept::Nothing => {}
            Kept::Everything(left, right) => {
                lefts.iter().for_each(|side| left.append(side));
                rights.iter().for_each(|side| right.append(side));
                if last_time.is_some() {
                    fired.note_early(Nanos::MAX);
                    closed.push((unscoped, [std::mem::take(left)], [std::mem::take(right)]));
                }
            }
            Kept::Windows(windows) => {
                windows.add(lefts, rights)?;
                next = windows.fire(watermark, |window, left, right| {
                    last_time.inspect(|_| fired.note_early(window.end));
                    closed.push((window, [left], [right]));
                });
            }
            Kept::Within(within) => {
                next = within.run(lefts, rights, watermark, last_time, &mut emit)?;
                last_time
                    .filter(|&time| time > Nanos::MIN)
                    .inspect(|&time| fired.note_early(within.out_of_reach(time)));
            }
            Kept::Latest(latest) => look_up(latest, lefts, rights, |pair| emit(unscoped, pair))?,
        }
        // One call for all scopes, since the rest of the stage is inlined there.
        for (span, lefts, rights) in
            closed.iter().map(|(span, left, right)| (*span, &left[..], &right[..])).chain(batch)
        {
            hash_join.join(
                lefts,
                rights,
                *outer,
                #[inline(always)]
                |pair| emit(span, pair),
            )?;
        }
        Ok(timeline.iter().for_each(|(wish, _)| wish.set(next)))
    }
}

/// A batch's table rows count for all of its stream rows.
fn look_up<K: KeyKind, M: Kind, L: Kind, R: Kind>(
    latest: &mut Table<K, R::Owned>,
    stream: &[Side<K, M, L>],
    table: &[Side<K, M, R>],
    mut emit: impl FnMut(Pair<'_, L, R>) -> Flow,
) -> Flow {
    for (key, (_, row)) in table.iter().flat_map(Side::rows) {
        let Some(key) = key.map(|key| key.probe()) else { continue };
        match latest.get_mut(key) {
            Some(older) => R::assign(older, row),
            None => drop(latest.insert(key, R::own(row))),
        }
    }
    for side in stream {
        for (row, bucket) in latest.find_all(&side.keyed).enumerate() {
            emit((Some(side.keyed.rest(row).1), bucket.map(|bucket| R::lend(latest.value(bucket)))))?;
        }
        side.keyless.rows().try_for_each(|(_, row)| emit((Some(row), None)))?;
    }
    Ok(())
}

impl<K: KeyKind, M: Kind<Owned: Moment>, L: Kind, R: Kind> Part for Join<K, M, L, R> {
    type Task = Self;

    fn register<'a>(&mut self, hooks: &mut Hooks<'a>) -> Flow
    where
        Self: 'a,
    {
        match self.pairing {
            Pairing::Batch(left, right) => {
                (hooks.pairs_batches, hooks.needs_whole_batches) = (Some((left, right)), true);
            }
            Pairing::WholeInput(op) => hooks.await_end(op),
            Pairing::Lookup(stream, table) => {
                hooks.loads_first = Some((table, stream));
                hooks.needs_whole_batches = table.iter().any(|spout| stream.contains(spout));
            }
            Pairing::Within(..) => hooks.acts_at_end = true,
            Pairing::Windows([(left, _), (right, _)], _) => {
                hooks.acts_at_end = true;
                within(self.left.place.op, || match left == right {
                    true => left.check_step(<M::Owned as Moment>::Bound::STEP),
                    false => Err(Fault::new("its two sides have windows of different sizes or slides")),
                })?;
            }
        }
        Ok(())
    }

    fn open(&mut self, _step: &Step<'_>) -> Flow<Self> {
        let (kept, timeline) = (self.nothing_kept(), self.pairing.timeline());
        let timeline = timeline.map(|timeline| (timeline.wishes.add(), timeline.clone()));
        let (left, right, pairing) = (self.left.clone(), self.right.clone(), self.pairing.clone());
        Ok(Self { left, right, pairing, kept, hash_join: HashJoin::default(), timeline, ..*self })
    }
}

impl<K: KeyKind, M: Kind, L: Kind, R: Kind> TaskPart for Join<K, M, L, R> {}
