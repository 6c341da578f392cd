//! The kinds, and how each is stored between stages.

use std::marker::PhantomData;
use std::ops::Range;

/// A field, or a tuple of fields, that can leave its stage.
pub trait Kind: Copy + Default + Send + Sync + 'static {
    /// What closures get.
    type View<'a>: Copy;
    /// What sinks and state handles get.
    type Owned: Clone + Send + Sync + 'static;
    /// What a [`Chunk`](super::Chunk) has for each row.
    type Cell: Clone + Send + Sync + 'static;
    /// What its rows share: their values of varying length, end to end, so that none needs an allocation.
    type Buffers: Clone + Default + Send + Sync + 'static;

    fn own(view: Self::View<'_>) -> Self::Owned;
    fn lend(owned: &Self::Owned) -> Self::View<'_>;
    fn put(view: Self::View<'_>, buffers: &mut Self::Buffers) -> Self::Cell;
    fn get<'a>(cell: &'a Self::Cell, buffers: &'a Self::Buffers) -> Self::View<'a>;

    /// Empties the buffers and keeps their memory.
    #[inline]
    fn clear(_buffers: &mut Self::Buffers) {}

    /// Overwrites `owned`, and keeps its buffer where it has one.
    #[inline]
    fn assign(owned: &mut Self::Owned, view: Self::View<'_>) {
        *owned = Self::own(view);
    }

    /// The first text buffer: the `near` of [`KeyKind::probe`](super::KeyKind::probe).
    #[inline]
    fn text(_buffers: &Self::Buffers) -> &[u8] {
        &[]
    }
}

/// `String`, `&str` and `Cow<str>`, seen as `&str`.
#[derive(Clone, Copy, Default)]
pub struct Text;

/// `Option`, seen as an `Option` of the inner view.
#[derive(Clone, Copy, Default)]
pub struct Opt<K>(K);

/// `Vec<T>` and `&[T]`, seen as `&[T]`.
pub struct List<T>(PhantomData<fn() -> T>);

/// A `Copy` type, seen by value. `Class` sets floats apart, which are ordered but are no keys.
pub struct Copied<T, Class = ()>(PhantomData<fn() -> (T, Class)>);

/// The class of `f32` and `f64`.
pub enum Float {}

/// Any other type, seen as `&T`.
pub struct Shared<T>(PhantomData<fn() -> T>);

/// Deriving these would ask the same of `T`.
macro_rules! zero_sized {
    ($($kind:ident<$($parameter:ident),*>),*) => {$(
        impl<$($parameter),*> Clone for $kind<$($parameter),*> {
            fn clone(&self) -> Self {
                *self
            }
        }
        impl<$($parameter),*> Copy for $kind<$($parameter),*> {}
        impl<$($parameter),*> Default for $kind<$($parameter),*> {
            fn default() -> Self {
                Self(PhantomData)
            }
        }
    )*};
}
zero_sized!(List<T>, Copied<T, Class>, Shared<T>);

impl Kind for Text {
    type View<'a> = &'a str;
    type Owned = String;
    type Cell = Range<usize>;
    type Buffers = String;

    #[inline]
    fn own(view: &str) -> String {
        view.to_owned()
    }
    #[inline]
    fn assign(owned: &mut String, view: &str) {
        view.clone_into(owned);
    }
    #[inline]
    fn lend(owned: &String) -> &str {
        owned
    }
    #[inline(always)]
    fn put(view: &str, buffer: &mut String) -> Range<usize> {
        let start = buffer.len();
        buffer.push_str(view);
        start..buffer.len()
    }
    #[inline(always)]
    fn get<'a>(cell: &'a Range<usize>, buffer: &'a String) -> &'a str {
        &buffer[cell.clone()]
    }
    fn clear(buffer: &mut String) {
        buffer.clear();
    }
    #[inline]
    fn text(buffer: &String) -> &[u8] {
        buffer.as_bytes()
    }
}

impl<T: Clone + Send + Sync + 'static> Kind for List<T> {
    type View<'a> = &'a [T];
    type Owned = Vec<T>;
    type Cell = Range<usize>;
    type Buffers = Vec<T>;

    fn own(view: &[T]) -> Vec<T> {
        view.to_vec()
    }
    fn lend(owned: &Vec<T>) -> &[T] {
        owned
    }
    #[inline]
    fn put(view: &[T], buffer: &mut Vec<T>) -> Range<usize> {
        let start = buffer.len();
        buffer.extend_from_slice(view);
        start..buffer.len()
    }
    #[inline]
    fn get<'a>(cell: &'a Range<usize>, buffer: &'a Vec<T>) -> &'a [T] {
        &buffer[cell.clone()]
    }
    fn clear(buffer: &mut Vec<T>) {
        buffer.clear();
    }
}

impl<T: Copy + Send + Sync + 'static, Class: 'static> Kind for Copied<T, Class> {
    type View<'a> = T;
    type Owned = T;
    type Cell = T;
    type Buffers = ();

    #[inline(always)]
    fn own(view: T) -> T {
        view
    }
    #[inline(always)]
    fn lend(owned: &T) -> T {
        *owned
    }
    #[inline(always)]
    fn put(view: T, (): &mut ()) -> T {
        view
    }
    #[inline(always)]
    fn get<'a>(cell: &'a T, (): &'a ()) -> Self::View<'a> {
        *cell
    }
}

impl<T: Clone + Send + Sync + 'static> Kind for Shared<T> {
    type View<'a> = &'a T;
    type Owned = T;
    type Cell = T;
    type Buffers = ();

    fn own(view: &T) -> T {
        view.clone()
    }
    fn lend(owned: &T) -> &T {
        owned
    }
    #[inline]
    fn put(view: &T, (): &mut ()) -> T {
        view.clone()
    }
    #[inline]
    fn get<'a>(cell: &'a T, (): &'a ()) -> &'a T {
        cell
    }
}

impl<K: Kind> Kind for Opt<K> {
    type View<'a> = Option<K::View<'a>>;
    type Owned = Option<K::Owned>;
    type Cell = Option<K::Cell>;
    type Buffers = K::Buffers;

    #[inline]
    fn own(view: Self::View<'_>) -> Self::Owned {
        view.map(K::own)
    }
    #[inline]
    fn lend(owned: &Self::Owned) -> Self::View<'_> {
        owned.as_ref().map(K::lend)
    }
    #[inline]
    fn put(view: Self::View<'_>, buffers: &mut K::Buffers) -> Self::Cell {
        view.map(|view| K::put(view, buffers))
    }
    #[inline]
    fn get<'a>(cell: &'a Self::Cell, buffers: &'a K::Buffers) -> Self::View<'a> {
        cell.as_ref().map(|cell| K::get(cell, buffers))
    }
    fn clear(buffers: &mut K::Buffers) {
        K::clear(buffers);
    }
    #[inline]
    fn text(buffers: &K::Buffers) -> &[u8] {
        K::text(buffers)
    }
}

impl Kind for () {
    type View<'a> = ();
    type Owned = ();
    type Cell = ();
    type Buffers = ();

    #[inline(always)]
    fn own((): ()) {}
    #[inline(always)]
    fn lend((): &()) {}
    #[inline(always)]
    fn put((): (), (): &mut ()) {}
    #[inline(always)]
    fn get<'a>((): &'a (), (): &'a ()) -> Self::View<'a> {}
}

macro_rules! tuple_kind {
    ($($K:ident $i:tt),*) => {
        impl<$($K: Kind),*> Kind for ($($K,)*) {
            type View<'a> = ($($K::View<'a>,)*);
            type Owned = ($($K::Owned,)*);
            type Cell = ($($K::Cell,)*);
            type Buffers = ($($K::Buffers,)*);

            #[inline]
            fn own(view: Self::View<'_>) -> Self::Owned {
                ($($K::own(view.$i),)*)
            }
            #[inline]
            fn lend(owned: &Self::Owned) -> Self::View<'_> {
                ($($K::lend(&owned.$i),)*)
            }
            #[inline(always)]
            fn put(view: Self::View<'_>, buffers: &mut Self::Buffers) -> Self::Cell {
                ($($K::put(view.$i, &mut buffers.$i),)*)
            }
            #[inline(always)]
            fn get<'a>(cell: &'a Self::Cell, buffers: &'a Self::Buffers) -> Self::View<'a> {
                ($($K::get(&cell.$i, &buffers.$i),)*)
            }
            fn clear(buffers: &mut Self::Buffers) {
                $($K::clear(&mut buffers.$i);)*
            }
            #[inline]
            fn text(buffers: &Self::Buffers) -> &[u8] {
                [$($K::text(&buffers.$i)),*].into_iter().find(|text| !text.is_empty()).unwrap_or(&[])
            }
        }
    };
}
for_tuples!(tuple_kind);
