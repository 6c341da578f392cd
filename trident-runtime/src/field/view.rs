//! From a user's value to its view, and which values fit a spout's schema.

use std::borrow::Cow;

use super::{Copied, List, Opt, Shared, Text};

/// A kind that can view a `T`. Unlike [`Kind`](super::Kind), this asks nothing of `T`: a field that stays in
/// its stage may borrow, and need not be `Send`.
pub trait Views<'a, T: ?Sized> {
    type View: Copy;

    fn view(value: &'a T) -> Self::View;

    /// The view of text that stands in for a `T`. See [`Lent::Text`].
    fn view_text(_text: Option<&'a str>) -> Self::View {
        unreachable!("text fits only text fields")
    }
}

/// The types of kind [`Text`].
pub trait IsText {
    fn text(&self) -> &str;
}

macro_rules! is_text {
    ($($type:ty),*) => {$(
        impl IsText for $type {
            #[inline(always)]
            fn text(&self) -> &str {
                self
            }
        }
    )*};
}
is_text!(str, String, Cow<'_, str>);

impl<T: IsText + ?Sized> IsText for &T {
    #[inline(always)]
    fn text(&self) -> &str {
        T::text(self)
    }
}

impl<'a, T: IsText + ?Sized> Views<'a, T> for Text {
    type View = &'a str;

    #[inline(always)]
    fn view(value: &'a T) -> &'a str {
        value.text()
    }
    #[inline(always)]
    fn view_text(text: Option<&'a str>) -> &'a str {
        text.unwrap_or_default()
    }
}

/// The types of kind [`List`].
pub trait IsList {
    type Item;
    fn items(&self) -> &[Self::Item];
}

impl<T> IsList for [T] {
    type Item = T;
    fn items(&self) -> &[T] {
        self
    }
}

impl<T> IsList for Vec<T> {
    type Item = T;
    fn items(&self) -> &[T] {
        self
    }
}

impl<L: IsList + ?Sized> IsList for &L {
    type Item = L::Item;
    fn items(&self) -> &[L::Item] {
        L::items(self)
    }
}

impl<'a, T: 'a, L: IsList<Item = T> + ?Sized> Views<'a, L> for List<T> {
    type View = &'a [T];

    #[inline(always)]
    fn view(value: &'a L) -> &'a [T] {
        value.items()
    }
}

/// Implements [`Views`] for a value, and for one behind a top-level borrow.
macro_rules! views {
    ([$($generics:tt)*] $kind:ty, $value:ty => $view:ty, |$borrowed:ident| $make:expr $(, $extra:item)*) => {
        impl<'a, $($generics)*> Views<'a, $value> for $kind {
            type View = $view;

            #[inline(always)]
            fn view($borrowed: &'a $value) -> $view {
                $make
            }
            $($extra)*
        }
        impl<'a, $($generics)*> Views<'a, &$value> for $kind {
            type View = $view;

            #[inline(always)]
            fn view(value: &'a &$value) -> $view {
                <Self as Views<'a, $value>>::view(*value)
            }
        }
    };
}
views!([T: Copy, Class] Copied<T, Class>, T => T, |value| *value);
views!([T: 'a] Shared<T>, T => &'a T, |value| value);
views!([T: 'a, K: Views<'a, T>] Opt<K>, Option<T> => Option<K::View>, |value| value.as_ref().map(K::view),
    #[inline(always)]
    fn view_text(text: Option<&'a str>) -> Self::View {
        text.map(|text| K::view_text(Some(text)))
    }
);

/// What a spout's value lends to a field declared as `Declared`. The variant is the same for every value of a
/// type, so the match on it compiles to nothing.
pub enum Lent<'a, Declared> {
    Same(&'a Declared),
    /// Borrowed text for a `String`, or optional text for an `Option<String>`.
    Text(Option<&'a str>),
}

/// A type that a spout may give where its schema says `Declared`: that type, a reference to it, or `&str` for
/// `String`.
#[diagnostic::on_unimplemented(
    message = "the spout gives `{Self}` where its schema says `{Declared}`",
    label = "declared here as `{Declared}`",
    note = "a spout's rows are tuples in the order of its fields, or bare values for one field"
)]
pub trait Fits<Declared> {
    #[doc(hidden)]
    fn lend(&self) -> Lent<'_, Declared>;
}

macro_rules! fits {
    ($([$($T:tt)?] $given:ty => $declared:ty, |$value:ident| $lent:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($T)?> Fits<$declared> for $given {
            #[inline(always)]
            fn lend(&self) -> Lent<'_, $declared> {
                let $value = self;
                $lent
            }
        }
    )*};
}
fits! {
    [T] T => T, |value| Lent::Same(value);
    [T] &T => T, |value| Lent::Same(*value);
    [] str => String, |text| Lent::Text(Some(text));
    [] &str => String, |text| Lent::Text(Some(text));
    [] &&str => String, |text| Lent::Text(Some(text));
    [] Option<&str> => Option<String>, |text| Lent::Text(*text);
    ['d] str => &'d str, |text| Lent::Text(Some(text));
    ['d] String => &'d str, |text| Lent::Text(Some(text));
}

/// A kind that can tell how many bytes a value holds on the heap, at least roughly.
pub trait Weighs<View> {
    #[inline(always)]
    fn weight(_view: View) -> usize {
        0
    }
}

impl Weighs<&str> for Text {
    #[inline(always)]
    fn weight(view: &str) -> usize {
        view.len()
    }
}

impl<T> Weighs<&[T]> for List<T> {
    #[inline(always)]
    fn weight(view: &[T]) -> usize {
        size_of_val(view)
    }
}

impl<View, K: Weighs<View>> Weighs<Option<View>> for Opt<K> {
    #[inline(always)]
    fn weight(view: Option<View>) -> usize {
        view.map_or(0, K::weight)
    }
}

impl<T, Class> Weighs<T> for Copied<T, Class> {}
impl<T> Weighs<&T> for Shared<T> {}
