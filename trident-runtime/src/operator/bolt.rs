//! Bolts: row operations with a life of their own in each task.

use std::marker::PhantomData;

use crate::context::Context;
use crate::driver::part::{Part, Step, TaskPart};
use crate::emitter::Emitter;
use crate::error::BoxError;
use crate::fault::{Fault, Flow, OpId, within};
use crate::field::Kind;

/// A row operation that owns something, such as a connection or a buffer. `In` is the view of its field, or a
/// tuple of views. Each task gets a clone, or makes its own with [`per_task`].
///
/// Any method may return [`Transient`](crate::Transient) to be called again; another error stops the topology.
///
/// ```
/// use trident::prelude::*;
///
/// #[derive(Clone, Default)]
/// struct Numberer {
///     seen: u32,
/// }
///
/// impl Bolt<&str> for Numberer {
///     type Output = String;
///
///     fn execute(&mut self, line: &str, out: &mut Emitter<String>) -> Result<(), BoxError> {
///         self.seen += 1;
///         out.emit(format!("{}: {line}", self.seen));
///         Ok(())
///     }
/// }
///
/// let mut rows = Vec::new();
/// trident! {
///     spout lines(line: String) = iter(["a", "b"]);
///     lines.bolt(numbered = Numberer::default()(line)).project(numbered).sink(&mut rows);
/// }
/// .run()?;
/// assert_eq!(rows, ["1: a", "2: b"]);
/// # Ok::<(), trident::Error>(())
/// ```
pub trait Bolt<In>: Send {
    /// The fields that it appends: a tuple, a bare value for one, or `()` if it emits nothing.
    type Output: Send;

    /// Called once in each task, before any row.
    fn prepare(&mut self, _context: &Context) -> Result<(), BoxError> {
        Ok(())
    }

    /// Called for each row. Each emitted value makes one row: the input's fields and the value's.
    fn execute(&mut self, input: In, out: &mut Emitter<Self::Output>) -> Result<(), BoxError>;

    /// Called once in each task that was prepared, after the last row, also if the run failed.
    fn cleanup(&mut self) -> Result<(), BoxError> {
        Ok(())
    }
}

/// What [`per_task`] returns.
#[derive(Debug)]
pub struct PerTask<F>(F);

/// Has each task make its own bolt or table, for one that cannot be cloned. `make` returns the bolt or a `Result` of it.
///
/// ```
/// use std::io::Write;
/// use trident::prelude::*;
///
/// struct Log(std::io::Stdout, usize);
///
/// impl Bolt<u32> for Log {
///     type Output = ();
///
///     fn execute(&mut self, n: u32, _: &mut Emitter<()>) -> Result<(), BoxError> {
///         Ok(writeln!(self.0, "task {} saw {n}", self.1)?)
///     }
/// }
///
/// trident! {
///     spout numbers(n: u32) = iter(0..4);
///     numbers.bolt(per_task(|ctx| Log(std::io::stdout(), ctx.partition()))(n)).parallelism_hint(2);
/// }
/// .run()?;
/// # Ok::<(), trident::Error>(())
/// ```
pub fn per_task<T, F: FnMut(&Context) -> T + Send>(make: F) -> PerTask<F> {
    PerTask(make)
}

/// What a user writes before the fields in `bolt(…)`. `View` is only for the message.
pub trait IntoBolt<K, View, Marker> {
    type Task;
}

/// Makes one task's bolt from `Setup`.
pub trait Maker<Setup, B> {
    fn make(setup: &mut Setup, context: &Context) -> Result<B, BoxError>;
}

pub enum Cloned {}
pub enum Made {}
pub enum Tried {}

impl<B: Clone> Maker<B, B> for Cloned {
    fn make(bolt: &mut B, _: &Context) -> Result<B, BoxError> {
        Ok(bolt.clone())
    }
}

impl<B, F: FnMut(&Context) -> B> Maker<PerTask<F>, B> for Made {
    fn make(PerTask(make): &mut PerTask<F>, context: &Context) -> Result<B, BoxError> {
        Ok(make(context))
    }
}

impl<B, E: Into<BoxError>, F: FnMut(&Context) -> Result<B, E>> Maker<PerTask<F>, B> for Tried {
    fn make(PerTask(make): &mut PerTask<F>, context: &Context) -> Result<B, BoxError> {
        make(context).map_err(Into::into)
    }
}

macro_rules! into_bolt {
    ($($how:ident: [$($generics:tt)*] $setup:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<K: Kind, View, Out, B, $($generics)*> IntoBolt<K, View, ($how, B, Out)> for $setup
        where
            $how: Maker<$setup, B>,
            B: for<'a> Bolt<K::View<'a>, Output = Out>,
        {
            type Task = BoltTask<B, K, Out, $how>;
        }
    )*};
}
into_bolt! {
    Cloned: [] B;
    Made: [F: FnMut(&Context) -> B] PerTask<F>;
    Tried: [E, F: FnMut(&Context) -> Result<B, E>] PerTask<F>;
}

/// A bolt as a part of its stage. `Task` is inferred inside the stage's closure, by [`host`].
pub struct Hosted<Setup, Task> {
    op: OpId,
    setup: Setup,
    task: PhantomData<fn() -> Task>,
}

impl<Setup, Task> Hosted<Setup, Task> {
    pub fn new(op: OpId, setup: Setup) -> (Self, PhantomData<fn() -> (Setup, Task)>) {
        (Self { op, setup, task: PhantomData }, PhantomData)
    }
}

/// Tells rustc the type of a task's bolt, from the kind of the fields that it is applied to.
#[inline(always)]
pub fn host<Setup: IntoBolt<K, View, Marker>, K, View, Marker>(
    _: K,
    _: View,
    task: &mut Setup::Task,
    _: PhantomData<fn() -> (Setup, Setup::Task)>,
) -> &mut Setup::Task {
    task
}

pub struct BoltTask<B, K, Out, How> {
    op: OpId,
    bolt: B,
    out: Emitter<Out>,
    types: PhantomData<fn() -> (K, How)>,
}

/// Gives a row to the bolt, and returns what it emitted.
#[inline]
pub fn execute<'t, B, K: Kind, Out, How>(
    task: &'t mut BoltTask<B, K, Out, How>,
    row: K::View<'_>,
    step: &Step<'_>,
) -> Result<&'t [Out], BoxError>
where
    B: for<'a> Bolt<K::View<'a>, Output = Out>,
{
    step.run.retrying_in(task.op, || {
        task.out.rows.clear();
        task.bolt.execute(row, &mut task.out)
    })?;
    Ok(&task.out.rows)
}

impl<Setup, B, K: Kind, Out: Send, How: Maker<Setup, B>> Part for Hosted<Setup, BoltTask<B, K, Out, How>>
where
    B: for<'a> Bolt<K::View<'a>, Output = Out>,
{
    type Task = BoltTask<B, K, Out, How>;

    fn open(&mut self, step: &Step<'_>) -> Flow<Self::Task> {
        within(self.op, || {
            let mut bolt =
                step.run.retrying(|| How::make(&mut self.setup, &step.context)).map_err(Fault::new)?;
            step.run.retrying(|| bolt.prepare(&step.context)).map_err(Fault::new)?;
            Ok(BoltTask { op: self.op, bolt, out: Emitter::default(), types: PhantomData })
        })
    }
}

impl<B, K: Kind, Out: Send, How> TaskPart for BoltTask<B, K, Out, How>
where
    B: for<'a> Bolt<K::View<'a>, Output = Out>,
{
    fn close(&mut self, step: &Step<'_>) -> Flow {
        within(self.op, || step.run.retrying(|| self.bolt.cleanup()).map_err(Fault::new))
    }
}
