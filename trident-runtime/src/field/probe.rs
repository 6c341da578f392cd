//! Picks a value's kind from its type, by method lookup.
//!
//! Each step of a `Deref` chain has a `kind` method for some types, and rustc takes the first that applies.
//! That is specialisation on stable Rust, but only where the call is written: so the macro writes
//! `value.probe().peel().kind()` wherever a field is born.

use std::marker::PhantomData;
use std::ops::Deref;

use super::view::{IsList, IsText};
use super::{Copied, Float, List, Opt, Shared, Text};

/// Starts a probe. It is a method so that a type that is still unknown gives "type annotations needed"; it
/// would otherwise silently become the first type that the chain lists.
pub trait Probe {
    #[doc(hidden)]
    #[inline(always)]
    fn __trident_probe(&self) -> Borrowed<Self> {
        Borrowed(PhantomData)
    }
}

impl<T: ?Sized> Probe for T {}

macro_rules! chain {
    ($step:ident $(-> $next:ident $(-> $rest:ident)*)?) => {
        pub struct $step<T: ?Sized>(PhantomData<fn(&T)>);
        $(
            impl<T: ?Sized> Deref for $step<T> {
                type Target = $next<T>;

                #[inline(always)]
                fn deref(&self) -> &$next<T> {
                    &$next(PhantomData)
                }
            }
            chain!($next $(-> $rest)*);
        )?
    };
}
chain!(Borrowed -> Direct);
chain!(Texts -> Lists -> Floats -> FloatRefs -> CopyRefs -> Refs -> CopyOptions -> Options -> Copies -> Others);

impl<T> Borrowed<&T> {
    /// Looks through a top-level borrow.
    #[inline(always)]
    pub fn peel(&self) -> Texts<T> {
        Texts(PhantomData)
    }
}

impl<T: ?Sized> Direct<T> {
    #[inline(always)]
    pub fn peel(&self) -> Texts<T> {
        Texts(PhantomData)
    }
}

/// Text, or text in any number of `Option`s.
pub trait MaybeText {
    type Kind: Default;
}

impl<T: IsText + ?Sized> MaybeText for T {
    type Kind = Text;
}

impl<T: MaybeText> MaybeText for Option<T> {
    type Kind = Opt<T::Kind>;
}

/// A list, or a list in any number of `Option`s.
pub trait MaybeList {
    type Kind: Default;
}

impl<L: IsList + ?Sized> MaybeList for L {
    type Kind = List<L::Item>;
}

impl<L: MaybeList> MaybeList for Option<L> {
    type Kind = Opt<L::Kind>;
}

pub trait IsFloat {}
impl IsFloat for f32 {}
impl IsFloat for f64 {}

macro_rules! kinds {
    ($([$($generics:tt)*] $step:ty => $kind:ty;)*) => {$(
        impl<$($generics)*> $step {
            #[inline(always)]
            pub fn kind(&self) -> $kind {
                Default::default()
            }
        }
    )*};
}
kinds! {
    [T: MaybeText + ?Sized] Texts<T> => T::Kind;
    [T: MaybeList + ?Sized] Lists<T> => T::Kind;
    [T: IsFloat] Floats<T> => Copied<T, Float>;
    [T: IsFloat] Floats<Option<T>> => Opt<Copied<T, Float>>;
    [T: IsFloat] FloatRefs<Option<&T>> => Opt<Copied<T, Float>>;
    [T: Copy] CopyRefs<Option<&T>> => Opt<Copied<T>>;
    [T] Refs<Option<&T>> => Opt<Shared<T>>;
    [T: Copy] CopyOptions<Option<T>> => Opt<Copied<T>>;
    [T] Options<Option<T>> => Opt<Shared<T>>;
    [T: Copy] Copies<T> => Copied<T>;
    [T] Others<T> => Shared<T>;
}
