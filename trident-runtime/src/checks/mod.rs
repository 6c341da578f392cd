//! The type checks of generated code. Each is a function whose bound carries our message, called on the
//! user's token.
//!
//! A check returns its input through an associated type. If it fails, that type stays unknown, and rustc says
//! nothing about the code that depends on it: one mistake gives one error.
//!
//! Errors quote these functions and name their files, so moving one changes the snapshots in `tests/ui`.

/// Declares a trait for a `$boxed` or an `Option` of one, as a statement takes it.
macro_rules! boxed_or_none {
    (#[$message:meta] $trait:ident: $boxed:ident) => {
        #[$message]
        pub trait $trait<Marker> {
            fn boxed(self) -> Option<Box<dyn $boxed>>;
        }
        #[diagnostic::do_not_recommend]
        impl<T: $boxed + 'static> $trait<()> for T {
            fn boxed(self) -> Option<Box<dyn $boxed>> {
                Some(Box::new(self))
            }
        }
        #[diagnostic::do_not_recommend]
        impl<T: $boxed + 'static> $trait<bool> for Option<T> {
            fn boxed(self) -> Option<Box<dyn $boxed>> {
                self.and_then($trait::<()>::boxed)
            }
        }
    };
}

mod closures;
mod meeting;
mod operands;
mod spouts;
mod time;

use std::fmt::Debug;

pub use self::closures::*;
pub use self::meeting::*;
pub use self::operands::*;
pub use self::spouts::*;
pub use self::time::*;
use crate::field::{KeyKind, Kind, Ordered, Views, Weighs};

/// With one `impl`, rustc would commit to it and report the bound inside. A second, that never applies, makes
/// it try both first and then report our trait.
pub trait Never {}

/// Declares a trait that holds for `View` if its kind `K` has `$bound`. The functions that ask for these stand
/// outside the macro, or rustc would mention it in the error.
macro_rules! kind_check {
    ($(#[$message:meta] $trait:ident: $bound:ident;)*) => {$(
        #[$message]
        pub trait $trait<K, Marker> {
            type Kind: Default;
        }
        #[diagnostic::do_not_recommend]
        impl<View, K: $bound> $trait<K, ()> for View {
            type Kind = K;
        }
        #[diagnostic::do_not_recommend]
        impl<View, K: Never> $trait<K, bool> for View {
            type Kind = ();
        }
    )*};
}
#[cfg(feature = "cluster")]
mod cluster;
#[cfg(feature = "cluster")]
pub use self::cluster::*;

kind_check! {
    #[diagnostic::on_unimplemented(
        message = "a field of `{Self}` cannot go to another thread",
        label = "this field is read after its stage has ended",
        note = "a field that leaves its stage must be `Clone + Send + Sync`; compute such a value from it first"
    )]
    Portable: Kind;
    #[diagnostic::on_unimplemented(
        message = "`{Self}` cannot be a key",
        label = "used as a key here",
        note = "a key must be `Eq + Hash + Clone + Send + Sync`; round a float to an integer, or use `to_bits()`"
    )]
    UsableAsKey: KeyKind;
    #[diagnostic::on_unimplemented(
        message = "`{Self}` has no order",
        label = "compared here",
        note = "a field to order by must be a float, or `Ord + Clone + Send + Sync`"
    )]
    HasOrder: Ordered;
}

#[inline(always)]
pub fn portable<K, View: Portable<K, Marker>, Marker>(_: K, _: View) -> View::Kind {
    Default::default()
}

#[inline(always)]
pub fn key<K, View: UsableAsKey<K, Marker>, Marker>(_: K, _: View) -> View::Kind {
    Default::default()
}

#[inline(always)]
pub fn ordered<K, View: HasOrder<K, Marker>, Marker>(_: K, _: View) -> View::Kind {
    Default::default()
}

/// The view of a field that has just been made.
#[inline(always)]
pub fn view<'a, T: ?Sized, K: Views<'a, T>>(_: K, value: &'a T) -> K::View {
    K::view(value)
}

#[inline(always)]
pub fn own<K: Kind>(_: K, view: K::View<'_>) -> K::Owned {
    K::own(view)
}

#[inline(always)]
pub fn weight<View, K: Weighs<View>>(_: K, view: View) -> usize {
    K::weight(view)
}

/// A hint, or a number of rows.
pub fn count(count: usize) -> usize {
    count
}

/// A name, or a label.
pub fn text(text: impl AsRef<str>) -> String {
    text.as_ref().to_owned()
}

#[diagnostic::on_unimplemented(
    message = "`debug` cannot print a field of `{Self}`",
    label = "this field's type does not implement `Debug`",
    note = "derive `Debug` for it, or leave the field out with `project(…)`"
)]
pub trait Printable {
    fn printable(&self) -> &dyn Debug;
}

#[diagnostic::do_not_recommend]
impl<T: Debug> Printable for T {
    fn printable(&self) -> &dyn Debug {
        self
    }
}

/// A plain coercion would turn a type that an earlier error has left open into `dyn Debug`.
pub fn printable(view: &impl Printable) -> &dyn Debug {
    view.printable()
}

/// Prints a row for `debug`, as one line of standard error.
pub fn debug(label: &str, fields: &[(&str, &dyn Debug)]) {
    let fields: Vec<_> = fields.iter().map(|(name, value)| format!("{name} = {value:?}")).collect();
    eprintln!("[{label}] {}", fields.join(", "));
}
