//! Fields as keys: looked up by their borrowed form, and stored without an allocation each.

use std::hash::Hash;

use super::{Copied, Kind, List, Opt, Shared};
use crate::hash::Mixer;

/// A field, or a tuple of fields, that can be a key.
pub trait KeyKind: Kind {
    /// The form in a table's entry. Long text lies beside the entries, in the table's `texts`.
    type Stored: Clone + Send + Sync + 'static;
    /// The borrowed form, made ready once for hashing and comparing.
    type Probe<'a>: Copy;

    /// The key of a stream that is not grouped; `None` for every kind but `()`.
    const UNIT: Option<Self::Probe<'static>> = None;

    /// `near` is a buffer that text in `view` may be part of, which makes it quicker to read.
    fn probe<'a>(view: Self::View<'a>, near: &[u8]) -> Self::Probe<'a>;
    /// The same, if it is short. A loop that goes on with only these has no code for long text in it.
    #[inline(always)]
    fn probe_short<'a>(view: Self::View<'a>, near: &[u8]) -> Option<Self::Probe<'a>> {
        Some(Self::probe(view, near)).filter(|&probe| Self::is_short(probe))
    }
    fn hash(probe: Self::Probe<'_>, mixer: &mut Mixer);
    /// Whether the key has no long text. Tables have a quicker loop for such keys.
    #[inline(always)]
    fn is_short(_probe: Self::Probe<'_>) -> bool {
        true
    }
    /// `SHORT` promises that the probe `is_short`.
    fn matches<const SHORT: bool>(probe: Self::Probe<'_>, stored: &Self::Stored, texts: &str) -> bool;
    fn store(probe: Self::Probe<'_>, texts: &mut String) -> Self::Stored;
    /// The probe of a stored key.
    fn reload<'a>(stored: &'a Self::Stored, texts: &'a str) -> Self::Probe<'a>;
    /// The same, if it is short.
    #[inline(always)]
    fn reload_short(stored: &Self::Stored) -> Option<Self::Probe<'_>> {
        Some(Self::reload(stored, ""))
    }
    fn view<'a>(stored: &'a Self::Stored, texts: &'a str) -> Self::View<'a>;
}

/// The kinds whose probe is their view and whose stored form is their owned one.
macro_rules! plain_key {
    ($([$($generics:tt)*] $kind:ty $(, $unit:item)?;)*) => {$(
        impl<$($generics)*> KeyKind for $kind {
            type Stored = Self::Owned;
            type Probe<'a> = Self::View<'a>;
            $($unit)?

            #[inline(always)]
            fn probe<'a>(view: Self::View<'a>, _near: &[u8]) -> Self::Probe<'a> {
                view
            }
            #[inline(always)]
            fn hash(probe: Self::Probe<'_>, mixer: &mut Mixer) {
                Hash::hash(&probe, mixer);
            }
            #[inline(always)]
            fn matches<const SHORT: bool>(probe: Self::Probe<'_>, stored: &Self::Stored, _texts: &str) -> bool {
                PartialEq::eq(&probe, &Self::lend(stored))
            }
            #[inline(always)]
            fn store(probe: Self::Probe<'_>, _texts: &mut String) -> Self::Stored {
                Self::own(probe)
            }
            #[inline(always)]
            fn reload<'a>(stored: &'a Self::Stored, _texts: &'a str) -> Self::Probe<'a> {
                Self::lend(stored)
            }
            #[inline(always)]
            fn view<'a>(stored: &'a Self::Stored, _texts: &'a str) -> Self::View<'a> {
                Self::lend(stored)
            }
        }
    )*};
}
plain_key! {
    [] (), const UNIT: Option<()> = Some(());;
    [T: Hash + Eq + Copy + Send + Sync + 'static] Copied<T>;
    [T: Hash + Eq + Clone + Send + Sync + 'static] Shared<T>;
    [T: Hash + Eq + Clone + Send + Sync + 'static] List<T>;
}

impl<K: KeyKind> KeyKind for Opt<K> {
    type Stored = Option<K::Stored>;
    type Probe<'a> = Option<K::Probe<'a>>;

    #[inline(always)]
    fn probe<'a>(view: Self::View<'a>, near: &[u8]) -> Self::Probe<'a> {
        view.map(|view| K::probe(view, near))
    }
    #[inline(always)]
    fn hash(probe: Self::Probe<'_>, mixer: &mut Mixer) {
        // `Some(key)` hashes as `key`, so both have the same owner.
        match probe {
            Some(probe) => K::hash(probe, mixer),
            None => mixer.word(u64::MAX),
        }
    }
    #[inline(always)]
    fn matches<const SHORT: bool>(probe: Self::Probe<'_>, stored: &Self::Stored, texts: &str) -> bool {
        match (probe, stored) {
            (Some(probe), Some(stored)) => K::matches::<SHORT>(probe, stored, texts),
            (probe, stored) => probe.is_none() && stored.is_none(),
        }
    }
    #[inline(always)]
    fn is_short(probe: Self::Probe<'_>) -> bool {
        probe.is_none_or(K::is_short)
    }
    #[inline]
    fn store(probe: Self::Probe<'_>, texts: &mut String) -> Self::Stored {
        probe.map(|probe| K::store(probe, texts))
    }
    #[inline]
    fn reload<'a>(stored: &'a Self::Stored, texts: &'a str) -> Self::Probe<'a> {
        stored.as_ref().map(|stored| K::reload(stored, texts))
    }
    #[inline(always)]
    fn reload_short(stored: &Self::Stored) -> Option<Self::Probe<'_>> {
        stored.as_ref().map_or(Some(None), |stored| K::reload_short(stored).map(Some))
    }
    #[inline]
    fn view<'a>(stored: &'a Self::Stored, texts: &'a str) -> Self::View<'a> {
        stored.as_ref().map(|stored| K::view(stored, texts))
    }
}

macro_rules! tuple_key {
    ($($K:ident $i:tt),*) => {
        impl<$($K: KeyKind),*> KeyKind for ($($K,)*) {
            type Stored = ($($K::Stored,)*);
            type Probe<'a> = ($($K::Probe<'a>,)*);

            #[inline(always)]
            fn probe<'a>(view: Self::View<'a>, near: &[u8]) -> Self::Probe<'a> {
                ($($K::probe(view.$i, near),)*)
            }
            #[inline(always)]
            fn hash(probe: Self::Probe<'_>, mixer: &mut Mixer) {
                $($K::hash(probe.$i, mixer);)*
            }
            #[inline(always)]
            fn matches<const SHORT: bool>(probe: Self::Probe<'_>, stored: &Self::Stored, texts: &str) -> bool {
                $($K::matches::<SHORT>(probe.$i, &stored.$i, texts))&&*
            }
            #[inline(always)]
            fn is_short(probe: Self::Probe<'_>) -> bool {
                $($K::is_short(probe.$i))&&*
            }
            #[inline(always)]
            fn store(probe: Self::Probe<'_>, texts: &mut String) -> Self::Stored {
                ($($K::store(probe.$i, texts),)*)
            }
            #[inline]
            fn reload<'a>(stored: &'a Self::Stored, texts: &'a str) -> Self::Probe<'a> {
                ($($K::reload(&stored.$i, texts),)*)
            }
            #[inline(always)]
            fn reload_short(stored: &Self::Stored) -> Option<Self::Probe<'_>> {
                Some(($($K::reload_short(&stored.$i)?,)*))
            }
            #[inline]
            fn view<'a>(stored: &'a Self::Stored, texts: &'a str) -> Self::View<'a> {
                ($($K::view(&stored.$i, texts),)*)
            }
        }
    };
}
for_tuples!(tuple_key);
