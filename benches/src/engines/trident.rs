//! What the Trident contenders share.

use std::hash::Hash;

use trident::State;

/// A state's contents, copied out only when they are iterated: after the timed part, as with the peers' tables.
pub fn rows_of<K: Hash + Eq + 'static, V: 'static>(state: State<K, V>) -> impl Iterator<Item = (K, V)> {
    std::iter::once(state).flat_map(|state| state.snapshot())
}
