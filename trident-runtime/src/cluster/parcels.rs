//! The bytes of each head's parcels. Values are encoded as in a checkpoint.

use crate::aggregate::{
    Adapted, Agg, AsAggregator, AsCombiner, AsFold, AsReducer, Best, Bound, Distinct, Picking, Running, Sort,
    Take,
};
use crate::checkpoint::encoding::{Decoder, Encoder};
use crate::checkpoint::values::{Projection, Storable, StoredAgg, StoredKind};
use crate::driver::graph::Graph;
use crate::exchange::Repartition;
use crate::fault::Flow;
use crate::field::{Chunk, KeyKind, for_tuples};
use crate::join::{Join, Side};
use crate::operator::{Aggregate, Gather, Partials, Persistent, Scan};
use crate::sink::{Delivery, Sink};
use crate::table::KeyedRows;
use crate::window::{Segments, Windowed};

/// A head whose input can come from another process.
pub trait Wired {
    fn wire<'a>(&self, graph: &mut Graph<'a>)
    where
        Self: 'a;
}

/// Checks that a head's input can be sent, on the user's token.
pub fn wired<Head: Wired>(head: &Head) -> &Head {
    head
}

impl<'a> Graph<'a> {
    /// Called before the head's stage is added.
    pub fn wire(&mut self, head: &(impl Wired + 'a)) {
        if self.peering.membership.is_some() {
            head.wire(self);
        }
    }
}

/// An aggregator's side of the exchange. Only those that merge send accumulators, so only theirs need serde.
pub trait SentAgg: Agg<In: StoredKind> {
    fn send(acc: &Self::Acc, out: &mut Encoder) -> Flow;
    fn receive(&self, input: &mut Decoder<'_>) -> Flow<Self::Acc>;
}

macro_rules! sent_as_stored {
    ($([$($generics:tt)*] $agg:ty;)*) => {$(
        impl<$($generics)*> SentAgg for $agg where Self: StoredAgg<In: StoredKind> {
            #[inline]
            fn send(acc: &Self::Acc, out: &mut Encoder) -> Flow {
                Self::write(acc, out)
            }
            #[inline]
            fn receive(&self, input: &mut Decoder<'_>) -> Flow<Self::Acc> {
                self.read(input, &Projection::default())
            }
        }
    )*};
}
sent_as_stored! {
    [Which, K, Rows] Bound<Which, K, Rows>;
    [Which, K, Rows] Picking<Which, K, Rows>;
    [A, K, V] Adapted<A, K, AsCombiner<V>>;
    [R] Take<R>;
    [R] Best<R>;
    [R, const LIMITED: bool] Sort<R, LIMITED>;
    [R] Distinct<R>;
}

macro_rules! never_sent {
    ($($as:ident<$($T:ident),*>),*) => {$(
        impl<A, K, $($T),*> SentAgg for Adapted<A, K, $as<$($T),*>> where Self: Agg<In: StoredKind> {
            fn send(_: &Self::Acc, _: &mut Encoder) -> Flow {
                unreachable!("only called if `MERGES`")
            }
            fn receive(&self, _: &mut Decoder<'_>) -> Flow<Self::Acc> {
                unreachable!("only called if `MERGES`")
            }
        }
    )*};
}
never_sent!(AsReducer<V>, AsFold<V>, AsAggregator<S, O>);

macro_rules! sent_tuple {
    ($($A:ident $i:tt),*) => {
        impl<$($A: SentAgg),*> SentAgg for ($($A,)*) {
            #[inline]
            fn send(acc: &Self::Acc, out: &mut Encoder) -> Flow {
                $($A::send(&acc.$i, out)?;)*
                Ok(())
            }
            #[inline]
            fn receive(&self, input: &mut Decoder<'_>) -> Flow<Self::Acc> {
                Ok(($(self.$i.receive(input)?,)*))
            }
        }
    };
}
for_tuples!(sent_tuple);

/// Rows may have no fields at all, so their number comes first.
fn write_chunk<R: StoredKind>(rows: &Chunk<R>, out: &mut Encoder) -> Flow {
    rows.len().write(out).and(rows.rows().try_for_each(|row| R::write(row, out)))
}

fn read_chunk<R: StoredKind>(input: &mut Decoder<'_>, rows: &mut Chunk<R>) -> Flow {
    (0..usize::read(input)?).try_for_each(|_| Ok(rows.push(R::lend(&R::read(input)?))))
}

fn write_keyed<K: KeyKind + StoredKind, R: StoredKind>(rows: &KeyedRows<K, R>, out: &mut Encoder) -> Flow {
    rows.len().write(out)?;
    (0..rows.len()).try_for_each(|row| <(K, R)>::write((rows.key(row).view(), rows.rest(row)), out))
}

fn read_keyed<K: KeyKind + StoredKind, R: StoredKind>(
    input: &mut Decoder<'_>,
    rows: &mut KeyedRows<K, R>,
) -> Flow {
    (0..usize::read(input)?).try_for_each(|_| {
        let (key, rest) = <(K, R)>::read(input)?;
        Ok(rows.push(K::probe(K::lend(&key), &[]), R::lend(&rest)))
    })
}

fn write_partials<K: KeyKind + StoredKind, A: SentAgg>(parcel: &Partials<K, A>, out: &mut Encoder) -> Flow {
    write_keyed(&parcel.keys, out)?;
    parcel.accs.iter().try_for_each(|acc| A::send(acc, out))?;
    write_keyed(&parcel.rows, out)
}

fn read_partials<K: KeyKind + StoredKind, A: SentAgg>(
    agg: &A,
    input: &mut Decoder<'_>,
    parcel: &mut Partials<K, A>,
) -> Flow {
    read_keyed(input, &mut parcel.keys)?;
    (0..parcel.keys.len()).try_for_each(|_| Ok(parcel.accs.push(agg.receive(input)?)))?;
    read_keyed(input, &mut parcel.rows)
}

fn write_side<K: KeyKind + StoredKind, M: StoredKind, R: StoredKind>(
    side: &Side<K, M, R>,
    out: &mut Encoder,
) -> Flow {
    write_keyed(&side.keyed, out).and(write_chunk(&side.keyless, out))
}

fn read_side<K: KeyKind + StoredKind, M: StoredKind, R: StoredKind>(
    input: &mut Decoder<'_>,
    side: &mut Side<K, M, R>,
) -> Flow {
    read_keyed(input, &mut side.keyed).and_then(|()| read_chunk(input, &mut side.keyless))
}

macro_rules! impl_wired {
    ($([$($generics:tt)*] $head:ty, |$it:ident, $graph:ident| $wire:expr;)*) => {$(
        impl<$($generics)*> Wired for $head {
            fn wire<'a>(&self, $graph: &mut Graph<'a>)
            where
                Self: 'a,
            {
                let $it = self;
                $wire
            }
        }
    )*};
}
pub(super) use impl_wired;

impl_wired! {
    [R: StoredKind] Repartition<R>, |head, graph| graph.connect(&head.0, write_chunk, read_chunk);
    [K: KeyKind + StoredKind, R: StoredKind, V] Scan<K, R, V>, |scan, graph| {
        graph.agree_on_ttl(scan.mailbox.place.op, scan.writer.ttl());
        graph.connect(&scan.mailbox, write_keyed, read_keyed);
    };
    [K: KeyKind + StoredKind, A: SentAgg] Gather<K, A>, |gather, graph| {
        let agg = gather.agg.clone();
        graph.connect(&gather.mailbox, write_partials, move |input, parcel| read_partials(&*agg, input, parcel));
    };
    [K: KeyKind + StoredKind, A: SentAgg] Aggregate<K, A>, |aggregate, graph| aggregate.gather.wire(graph);
    [K: KeyKind + StoredKind, A: SentAgg + Running] Persistent<K, A>, |persistent, graph| {
        graph.agree_on_ttl(persistent.gather.mailbox.place.op, persistent.writer.ttl());
        persistent.gather.wire(graph);
    };
    [M, K: KeyKind + StoredKind, A: SentAgg] Windowed<M, K, A>, |windowed, graph| {
        let agg = windowed.agg.clone();
        graph.connect(
            &windowed.mailbox,
            |parcel: &Segments<K, A>, out| parcel.segments.write(out).and(write_partials(&parcel.contents, out)),
            move |input, parcel| {
                parcel.segments = Storable::read(input)?;
                read_partials(&*agg, input, &mut parcel.contents)
            },
        );
    };
    [K: KeyKind + StoredKind, M: StoredKind, L: StoredKind, R: StoredKind] Join<K, M, L, R>, |join, graph| {
        graph.connect(&join.left, write_side, read_side);
        graph.connect(&join.right, write_side, read_side);
    };
    [S: Sink<Row>, Row: Storable + Send + Sync] Delivery<S, Row>, |delivery, graph| {
        if !delivery.is_distributed() {
            graph.connect(
                &delivery.mailbox,
                |rows: &Vec<Row>, out| out.list(rows, Row::write),
                |input, rows| input.list(|input| Ok(rows.push(Row::read(input)?))),
            );
        }
    };
}
