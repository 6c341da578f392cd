//! Checkpoints: whenever and however a run ends, the next one goes on exactly, or is refused with the cause.

mod crashes;
mod properties;
mod restarts;
mod support;
