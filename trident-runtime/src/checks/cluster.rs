//! The type checks of the `cluster` statement. See the parent module for how they work.

use super::Never;
use crate::checkpoint::values::StoredKind;
use crate::cluster::Transport;

boxed_or_none! {
    #[diagnostic::on_unimplemented(
        message = "`{Self}` is not a cluster",
        label = "write a cluster such as `Cluster::from_env()?`, or an `Option` of one"
    )]
    IntoTransport: Transport
}

pub fn transport<Marker>(cluster: impl IntoTransport<Marker>) -> Option<Box<dyn Transport>> {
    cluster.boxed()
}

kind_check! {
    #[diagnostic::on_unimplemented(
        message = "a field of `{Self}` cannot go to another process",
        label = "in a cluster, this field travels between processes",
        note = "add `#[derive(serde::Serialize, serde::Deserialize)]` to its type, or compute a value that has both from it first"
    )]
    Sendable: StoredKind;
}

#[inline(always)]
pub fn sendable<K, View: Sendable<K, Marker>, Marker>(_: K, _: View) -> View::Kind {
    Default::default()
}
