//! What one run finds of another: named cases, allowed changes, refusals, and what is stored.

mod cases;
mod changes;
mod fixture;
mod refusals;
mod stored;
