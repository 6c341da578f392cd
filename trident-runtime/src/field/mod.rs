//! Fields: how a value is viewed, stored in a chunk, used as a key and ordered.
//!
//! The macro knows a field's name but not its type. Where a field is born, [`probe`] picks a zero-sized
//! *kind* for it, and everything else is generic over kinds. Tuples of kinds are kinds, so rows and keys need
//! no code of their own.

/// Calls `$implement!` for each width of tuple. The macro nests rows that are wider.
macro_rules! for_tuples {
    ($implement:ident) => {
        $implement!(A 0, B 1);
        $implement!(A 0, B 1, C 2);
        $implement!(A 0, B 1, C 2, D 3);
        $implement!(A 0, B 1, C 2, D 3, E 4);
        $implement!(A 0, B 1, C 2, D 3, E 4, F 5);
        $implement!(A 0, B 1, C 2, D 3, E 4, F 5, G 6);
        $implement!(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7);
        $implement!(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8);
        $implement!(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9);
        $implement!(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9, K 10);
        $implement!(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9, K 10, L 11);
    };
}
pub(crate) use for_tuples;

mod chunk;
mod key;
mod kind;
mod nullable;
mod order;
pub mod probe;
mod text_key;
mod view;

pub use chunk::Chunk;
pub use key::KeyKind;
pub use kind::{Copied, Float, Kind, List, Opt, Shared, Text};
pub use nullable::{Certain, Nullable, Presence, Uncertain};
pub use order::Ordered;
pub use view::{Fits, Lent, Views, Weighs};
