//! The kinds, and how each is stored between stages.

use std::marker::PhantomData;
use std::num::NonZeroUsize;

/// A field, or a tuple of fields, that can leave its stage.
pub trait Kind: Copy + Default + Send + Sync + 'static {
    /// What closures get.
    type View<'a>: Copy;
    /// What sinks and state handles get.
    type Owned: Clone + Send + Sync + 'static;
    /// Many values, with no allocation of their own where the kind allows.
    type Column: Clone + Default + Send + Sync + 'static;

    fn own(view: Self::View<'_>) -> Self::Owned;
    fn lend(owned: &Self::Owned) -> Self::View<'_>;
    fn push(column: &mut Self::Column, view: Self::View<'_>);
    fn get(column: &Self::Column, row: usize) -> Self::View<'_>;
    /// Empties the column and keeps its buffers.
    fn clear(column: &mut Self::Column);

    /// Overwrites `owned`, and keeps its buffer where it has one.
    #[inline]
    fn assign(owned: &mut Self::Owned, view: Self::View<'_>) {
        *owned = Self::own(view);
    }

    /// The first text buffer in the column: the `near` of [`KeyKind::probe`](super::KeyKind::probe).
    #[inline]
    fn text(_column: &Self::Column) -> &[u8] {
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

/// Values of varying length, end to end in one buffer.
#[derive(Clone, Default)]
pub struct Spans<Buffer> {
    buffer: Buffer,
    ends: Vec<usize>,
}

impl<Buffer> Spans<Buffer> {
    #[inline(always)]
    fn span(&self, row: usize) -> std::ops::Range<usize> {
        self.ends.get(row.wrapping_sub(1)).map_or(0, |start| *start)..self.ends[row]
    }
}

impl Kind for Text {
    type View<'a> = &'a str;
    type Owned = String;
    type Column = Spans<String>;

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
    fn push(column: &mut Self::Column, view: &str) {
        column.buffer.push_str(view);
        column.ends.push(column.buffer.len());
    }
    #[inline(always)]
    fn get(column: &Self::Column, row: usize) -> &str {
        &column.buffer[column.span(row)]
    }
    fn clear(column: &mut Self::Column) {
        column.buffer.clear();
        column.ends.clear();
    }
    #[inline]
    fn text(column: &Self::Column) -> &[u8] {
        column.buffer.as_bytes()
    }
}

impl<T: Clone + Send + Sync + 'static> Kind for List<T> {
    type View<'a> = &'a [T];
    type Owned = Vec<T>;
    type Column = Spans<Vec<T>>;

    fn own(view: &[T]) -> Vec<T> {
        view.to_vec()
    }
    fn lend(owned: &Vec<T>) -> &[T] {
        owned
    }
    #[inline]
    fn push(column: &mut Self::Column, view: &[T]) {
        column.buffer.extend_from_slice(view);
        column.ends.push(column.buffer.len());
    }
    #[inline]
    fn get(column: &Self::Column, row: usize) -> &[T] {
        &column.buffer[column.span(row)]
    }
    fn clear(column: &mut Self::Column) {
        column.buffer.clear();
        column.ends.clear();
    }
}

impl<T: Copy + Send + Sync + 'static, Class: 'static> Kind for Copied<T, Class> {
    type View<'a> = T;
    type Owned = T;
    type Column = Vec<T>;

    #[inline(always)]
    fn own(view: T) -> T {
        view
    }
    #[inline(always)]
    fn lend(owned: &T) -> T {
        *owned
    }
    #[inline(always)]
    fn push(column: &mut Vec<T>, view: T) {
        column.push(view);
    }
    #[inline(always)]
    fn get(column: &Vec<T>, row: usize) -> T {
        column[row]
    }
    fn clear(column: &mut Vec<T>) {
        column.clear();
    }
}

impl<T: Clone + Send + Sync + 'static> Kind for Shared<T> {
    type View<'a> = &'a T;
    type Owned = T;
    type Column = Vec<T>;

    fn own(view: &T) -> T {
        view.clone()
    }
    fn lend(owned: &T) -> &T {
        owned
    }
    #[inline]
    fn push(column: &mut Vec<T>, view: &T) {
        column.push(view.clone());
    }
    #[inline]
    fn get(column: &Vec<T>, row: usize) -> &T {
        &column[row]
    }
    fn clear(column: &mut Vec<T>) {
        column.clear();
    }
}

/// The values that are there, and for each row which of them is its own.
#[derive(Clone, Default)]
pub struct Sparse<Column> {
    values: Column,
    count: usize,
    /// Positions in `values`, from 1.
    positions: Vec<Option<NonZeroUsize>>,
}

impl<K: Kind> Kind for Opt<K> {
    type View<'a> = Option<K::View<'a>>;
    type Owned = Option<K::Owned>;
    type Column = Sparse<K::Column>;

    #[inline]
    fn own(view: Self::View<'_>) -> Self::Owned {
        view.map(K::own)
    }
    #[inline]
    fn lend(owned: &Self::Owned) -> Self::View<'_> {
        owned.as_ref().map(K::lend)
    }
    #[inline]
    fn push(column: &mut Self::Column, view: Self::View<'_>) {
        column.positions.push(view.and_then(|value| {
            K::push(&mut column.values, value);
            column.count += 1;
            NonZeroUsize::new(column.count)
        }));
    }
    #[inline]
    fn get(column: &Self::Column, row: usize) -> Self::View<'_> {
        column.positions[row].map(|position| K::get(&column.values, position.get() - 1))
    }
    fn clear(column: &mut Self::Column) {
        K::clear(&mut column.values);
        column.count = 0;
        column.positions.clear();
    }
    #[inline]
    fn text(column: &Self::Column) -> &[u8] {
        K::text(&column.values)
    }
}

impl Kind for () {
    type View<'a> = ();
    type Owned = ();
    type Column = ();

    #[inline(always)]
    fn own((): ()) {}
    #[inline(always)]
    fn lend((): &()) {}
    #[inline(always)]
    fn push((): &mut (), (): ()) {}
    #[inline(always)]
    fn get((): &(), _row: usize) {}
    fn clear((): &mut ()) {}
}

macro_rules! tuple_kind {
    ($($K:ident $i:tt),*) => {
        impl<$($K: Kind),*> Kind for ($($K,)*) {
            type View<'a> = ($($K::View<'a>,)*);
            type Owned = ($($K::Owned,)*);
            type Column = ($($K::Column,)*);

            #[inline]
            fn own(view: Self::View<'_>) -> Self::Owned {
                ($($K::own(view.$i),)*)
            }
            #[inline]
            fn lend(owned: &Self::Owned) -> Self::View<'_> {
                ($($K::lend(&owned.$i),)*)
            }
            #[inline(always)]
            fn push(column: &mut Self::Column, view: Self::View<'_>) {
                $($K::push(&mut column.$i, view.$i);)*
            }
            #[inline(always)]
            fn get(column: &Self::Column, row: usize) -> Self::View<'_> {
                ($($K::get(&column.$i, row),)*)
            }
            fn clear(column: &mut Self::Column) {
                $($K::clear(&mut column.$i);)*
            }
            #[inline]
            fn text(column: &Self::Column) -> &[u8] {
                [$($K::text(&column.$i)),*].into_iter().find(|text| !text.is_empty()).unwrap_or(&[])
            }
        }
    };
}
for_tuples!(tuple_kind);
