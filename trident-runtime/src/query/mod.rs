//! `state_query`: reading a state, or an outside store, for each row.

mod table;

pub use table::Table;
