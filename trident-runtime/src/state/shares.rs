//! Reading a state that may be spread over the processes of a cluster.

use std::sync::Arc;

use super::State;
use crate::driver::seat::Seat;
use crate::error::BoxError;
use crate::fault::{Fault, Flow};
use crate::query::Table;
use crate::sync::lock;

/// The shares of the other processes.
pub(crate) trait OtherShares<K, V>: Send + Sync {
    /// Looks up the keys whose host is another process.
    fn fill_in(&self, keys: &[K], hosts: &[usize], values: &mut [Option<V>]) -> Flow;
    /// Those of each other process, in order.
    fn entries(&self) -> Flow<Vec<Vec<(K, V)>>>;
}

impl<K: 'static, V: 'static> State<K, V> {
    #[cfg(feature = "cluster")]
    pub(crate) fn reach_other_shares(&self, others: Arc<dyn OtherShares<K, V>>) {
        *lock(&self.0.others) = Some(others);
    }

    /// `None` if this process has all of the state.
    fn other_shares(&self) -> Flow<Option<(Seat, Arc<dyn OtherShares<K, V>>)>> {
        let Some(&seat) = self.0.seat.get().filter(|_| !self.1) else { return Ok(None) };
        let unreachable = || {
            Fault::new(format!("only its own topology can query the state {:?} of a cluster", self.name()))
        };
        Ok(Some((seat, lock(&self.0.others).clone().ok_or_else(unreachable)?)))
    }

    /// All keys are read from one commit.
    pub(crate) fn own_values(&self, keys: &[K]) -> Vec<Option<V>> {
        let values = self.read(|contents| keys.iter().map(|key| contents.get(key)).collect());
        values.unwrap_or_else(|| keys.iter().map(|_| None).collect())
    }

    pub(crate) fn own_entries(&self) -> Vec<(K, V)> {
        self.read(|contents| contents.values()).unwrap_or_default()
    }

    /// In the order of the writer's tasks.
    pub(crate) fn all_entries(&self) -> Flow<Vec<(K, V)>> {
        let Some((seat, others)) = self.other_shares()? else { return Ok(self.own_entries()) };
        let mut shares = others.entries()?;
        shares.insert(seat.process, self.own_entries());
        Ok(shares.into_iter().flatten().collect())
    }
}

#[diagnostic::do_not_recommend]
impl<K: 'static, V: Send + 'static> Table<K> for State<K, V> {
    type Value = V;

    fn multi_get(&mut self, keys: &[K]) -> Result<Vec<Option<V>>, BoxError> {
        let mut values = self.own_values(keys);
        let ask_others = |(seat, others): (Seat, Arc<dyn OtherShares<K, V>>)| {
            let hosts = self.read(|contents| Vec::from_iter(keys.iter().map(|key| contents.host(key, seat))));
            others.fill_in(keys, &hosts.unwrap_or_default(), &mut values)
        };
        self.other_shares()
            .and_then(|others| others.map_or(Ok(()), ask_others))
            .map_err(|fault| fault.into_parts().1)?;
        Ok(values)
    }
}
