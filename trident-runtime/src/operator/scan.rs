//! `scan`: a state machine for each key, which sees that key's rows in order.

use std::sync::Arc;

use crate::driver::graph::Place;
use crate::driver::part::{Hooks, Part, Step, TaskPart};
use crate::exchange::{Inlet, Mailbox, Route};
use crate::fault::Flow;
use crate::field::{KeyKind, Kind};
use crate::state::{Codec, State, Working, Writer};
use crate::table::{Accumulators, KeyedRows, StoredKey};

/// The part of the stage; each task opens a `ScanTask`.
pub struct Scan<K: KeyKind, R: Kind, V> {
    pub(crate) mailbox: Arc<Mailbox<KeyedRows<K, R>>>,
    pub(crate) writer: Writer<K, Option<V>, V>,
}

impl<K: KeyKind, R: Kind, V: Clone + Send + Sync + 'static> Scan<K, R, V> {
    pub fn new(place: Place, _: (K, R), state: State<K::Owned, V>) -> Self {
        let codec = Codec {
            value: |slot: &Option<V>| slot.clone().expect("a key whose slot is empty is removed"),
            resume: |value| Some(Some(value)),
            apply: |copy, slot| *copy = slot,
        };
        Self { mailbox: Mailbox::new(place, Route::Addressed), writer: Writer::new(place, state, codec) }
    }

    pub fn inlet(&self, input: usize) -> Inlet<KeyedRows<K, R>> {
        Inlet::new(&self.mailbox, input)
    }
}

impl<K: KeyKind, R: Kind, V: Clone + Send + Sync + 'static> Part for Scan<K, R, V> {
    type Task = ScanTask<K, R, V>;

    fn register<'a>(&mut self, hooks: &mut Hooks<'a>) -> Flow
    where
        Self: 'a,
    {
        self.writer.register(hooks)
    }

    fn open(&mut self, step: &Step<'_>) -> Flow<Self::Task> {
        Ok(ScanTask { mailbox: self.mailbox.clone(), working: self.writer.open(step) })
    }
}

pub struct ScanTask<K: KeyKind, R: Kind, V> {
    mailbox: Arc<Mailbox<KeyedRows<K, R>>>,
    pub(super) working: Working<K, Option<V>>,
}

impl<K: KeyKind, R: Kind, V: Clone + Send + Sync + 'static> ScanTask<K, R, V> {
    /// Emits each row with its key's slot. Viewing a key has a cost, so that is left to loops that read it.
    #[inline(always)]
    pub fn run(
        &mut self,
        step: &Step<'_>,
        mut emit: impl FnMut(StoredKey<'_, K>, R::View<'_>, &mut Option<V>, &[u8]) -> Flow,
    ) -> Flow {
        self.working.begin_round(step);
        self.mailbox.take_each(step, |rows| {
            let near = rows.text();
            self.working.entries.each_row(
                rows,
                || None,
                #[inline(always)]
                |key, rest, slot| emit(key, rest, slot, near),
            )
        })?;
        if !step.round.closes {
            return Ok(step.note_keys(self.working.entries.table.len()));
        }
        self.working.finish_batch(step, |slot| Ok(slot.is_some()), |_, slot| slot.clone())
    }
}

impl<K: KeyKind, R: Kind, V: Send + Sync> TaskPart for ScanTask<K, R, V> {}
