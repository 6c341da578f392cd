//! Outside stores that `state_query` can read.

use std::collections::HashMap;
use std::hash::{BuildHasher, Hash};
use std::sync::Arc;

use crate::error::BoxError;

/// An outside store for `state_query`. `K` is the owned form of the fields in `Get(…)`: a tuple for several.
/// Each task gets a clone, or makes its own with [`per_task`](crate::per_task). A `HashMap` is a table, also
/// behind `&` or in an `Arc`.
///
/// ```
/// use trident::prelude::*;
///
/// #[derive(Clone)]
/// struct Departments;
///
/// impl Table<u32> for Departments {
///     type Value = String;
///
///     fn multi_get(&mut self, ids: &[u32]) -> Result<Vec<Option<String>>, BoxError> {
///         Ok(ids.iter().map(|&id| (id == 1).then(|| "sales".to_owned())).collect())
///     }
/// }
///
/// let mut rows = Vec::new();
/// trident! {
///     spout staff(id: u32) = iter([1, 2]);
///     staff.state_query(Departments, name = Get(id)).sink(&mut rows);
/// }
/// .run()?;
/// assert_eq!(rows, [(1, Some("sales".to_owned())), (2, None)]);
/// # Ok::<(), trident::Error>(())
/// ```
pub trait Table<K>: Send {
    /// What it has for one key.
    type Value: Send;

    /// Called once in each task, before any row is read: the place to connect, and to check what is there.
    ///
    /// # Errors
    ///
    /// [`Transient`](crate::Transient) has it called again; another error refuses the start.
    fn open(&mut self) -> Result<(), BoxError> {
        Ok(())
    }

    /// The value of each key, in their order. It is called once for each task and batch that has rows, with the
    /// distinct keys.
    ///
    /// # Errors
    ///
    /// [`Transient`](crate::Transient) has it called again; another error stops the topology.
    fn multi_get(&mut self, keys: &[K]) -> Result<Vec<Option<Self::Value>>, BoxError>;
}

macro_rules! map_as_table {
    ($($map:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<K, V, S> Table<K> for $map
        where
            K: Hash + Eq + Send + Sync,
            V: Clone + Send + Sync,
            S: BuildHasher + Send + Sync,
        {
            type Value = V;

            fn multi_get(&mut self, keys: &[K]) -> Result<Vec<Option<V>>, BoxError> {
                Ok(keys.iter().map(|key| self.get(key).cloned()).collect())
            }
        }
    )*};
}
map_as_table!(HashMap<K, V, S>, &HashMap<K, V, S>, Arc<HashMap<K, V, S>>);
