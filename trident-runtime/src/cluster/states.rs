//! `state_query` over a state that is spread over the processes. Rows stay where they are; their keys go to the
//! processes that own them.

use std::marker::PhantomData;
use std::sync::{Arc, Weak};

use super::message::{Bytes, Desk, Message, unexpected};
use super::parcels::impl_wired;
use super::{Membership, Wired};
use crate::checkpoint::encoding::{Decoder, Encoder};
use crate::checkpoint::values::Storable;
use crate::driver::graph::Graph;
use crate::fault::{Fault, Flow, OpId};
use crate::field::Kind;
use crate::query::{Entries, OfState, OfTable, Query};
use crate::state::{OtherShares, State};

/// Answers another process's query.
pub(super) type Responder = Box<dyn Fn(Option<&[u8]>) -> Flow<Vec<u8>> + Send + Sync>;

struct Remote<K, V> {
    membership: Weak<Membership>,
    op: OpId,
    types: PhantomData<fn() -> (K, V)>,
}

fn read_list<T>(bytes: &[u8], read: impl Fn(&mut Decoder<'_>) -> Flow<T>) -> Flow<Vec<T>> {
    let mut items = Vec::new();
    Decoder(bytes).list(|input| Ok(items.push(read(input)?)))?;
    Ok(items)
}

fn write_list<T>(
    items: impl IntoIterator<Item = T>,
    write: impl Fn(T, &mut Encoder) -> Flow,
) -> Flow<Vec<u8>> {
    let mut out = Encoder::default();
    out.list(items, write).map(|()| out.0)
}

fn bytes_of(answer: Message) -> Flow<Vec<u8>> {
    if let Message::Bytes(Some(Bytes(bytes))) = answer { Ok(bytes) } else { Err(unexpected()) }
}

impl<K, V> Remote<K, V> {
    fn membership(&self) -> Flow<Arc<Membership>> {
        self.membership
            .upgrade()
            .ok_or_else(|| Fault::new("the cluster that holds the rest of this state has ended"))
    }
}

impl<K: Storable, V: Storable> OtherShares<K, V> for Remote<K, V> {
    fn fill_in(&self, keys: &[K], hosts: &[usize], values: &mut [Option<V>]) -> Flow {
        let (membership, mut questions) = (self.membership()?, Vec::new());
        let places_in = |process| (0..keys.len()).filter(move |&place| hosts[place] == process);
        for to in membership.others().filter(|to| hosts.contains(to)) {
            let keys = Some(Bytes(write_list(places_in(to), |place, out| keys[place].write(out))?));
            questions.push((to, membership.ask(to, Desk::Batches, Message::Query { op: self.op, keys })));
        }
        questions.iter().try_for_each(|(to, question)| {
            let found = read_list(&bytes_of(question.wait()?)?, |input| input.option(V::read))?;
            Ok(places_in(*to).zip(found).for_each(|(place, value)| values[place] = value))
        })
    }

    fn entries(&self) -> Flow<Vec<Vec<(K, V)>>> {
        let answers =
            self.membership()?.ask_all(Desk::Batches, || Message::Query { op: self.op, keys: None })?;
        let read = |answer| read_list(&bytes_of(answer)?, |input| Ok((K::read(input)?, V::read(input)?)));
        answers.into_iter().map(read).collect()
    }
}

impl Graph<'_> {
    fn share<K: Storable + 'static, V: Storable + 'static>(&mut self, op: OpId, state: &State<K, V>) {
        let membership = self.peering.membership.as_ref().map(Arc::downgrade).unwrap_or_default();
        state.reach_other_shares(Arc::new(Remote { membership, op, types: PhantomData }));
        let state = state.clone();
        let respond = move |keys: Option<&[u8]>| match keys {
            Some(keys) => write_list(state.own_values(&read_list(keys, K::read)?), |value, out| {
                out.option(value.as_ref(), V::write)
            }),
            None => write_list(state.own_entries(), |(key, value), out| key.write(out).and(value.write(out))),
        };
        self.peering.responders.insert(op, Box::new(respond));
    }
}

impl_wired! {
    [K: Kind, R: Kind, Key: Storable + 'static, V: Storable + 'static, T, How] Query<K, R, State<Key, V>, OfState, T, How>,
        |query, graph| graph.share(query.mailbox.place.op, &query.queried.0);
    [K: Kind, R: Kind, Setup, T, How] Query<K, R, Setup, OfTable, T, How>, |_query, _graph| ();
    [R: Kind, K: Storable + 'static, V: Storable + 'static] Entries<R, K, V>,
        |entries, graph| graph.share(entries.mailbox.place.op, &entries.state);
}
