//! Fields in a checkpoint. A row or a key is one value for each of its fields, with nothing around them.

use super::Storable;
use crate::checkpoint::encoding::{Decoder, Encoder, expected, tag};
use crate::fault::{Fault, Flow};
use crate::field::{Copied, Kind, List, Opt, Shared, Text, for_tuples};

/// A type as a signature names it. Only names that belong to the language are sure to stay the same; whether
/// any other type still fits shows when its values are read.
pub fn type_name<T>() -> &'static str {
    Some(std::any::type_name::<T>()).filter(|name| !name.contains("::")).unwrap_or("value")
}

pub trait StoredKind: Kind {
    /// The type of each field.
    fn types() -> Vec<String>;
    fn write(view: Self::View<'_>, out: &mut Encoder) -> Flow;
    fn read(input: &mut Decoder<'_>) -> Flow<Self::Owned>;
}

impl StoredKind for Text {
    fn types() -> Vec<String> {
        vec!["text".into()]
    }
    #[inline]
    fn write(text: &str, out: &mut Encoder) -> Flow {
        Ok(out.text(text))
    }
    #[inline]
    fn read(input: &mut Decoder<'_>) -> Flow<String> {
        input.text().map(str::to_owned).map_err(Fault::new)
    }
}

macro_rules! stored_by_serde {
    ($([$($generics:tt)*] $kind:ty;)*) => {$(
        impl<T: Storable + Send + Sync + 'static + $($generics)*> StoredKind for $kind {
            fn types() -> Vec<String> {
                vec![type_name::<T>().into()]
            }
            #[inline]
            fn write(view: Self::View<'_>, out: &mut Encoder) -> Flow {
                T::write(std::borrow::Borrow::borrow(&view), out)
            }
            #[inline]
            fn read(input: &mut Decoder<'_>) -> Flow<T> {
                T::read(input)
            }
        }
    )*};
}
stored_by_serde! {
    [Copy, Class: 'static] Copied<T, Class>;
    [Clone] Shared<T>;
}

impl<T: Storable + Clone + Send + Sync + 'static> StoredKind for List<T> {
    fn types() -> Vec<String> {
        vec![format!("list of {}", type_name::<T>())]
    }
    fn write(items: &[T], out: &mut Encoder) -> Flow {
        out.list(items, T::write)
    }
    fn read(input: &mut Decoder<'_>) -> Flow<Vec<T>> {
        let mut items = Vec::new();
        input.list(|input| Ok(items.push(T::read(input)?)))?;
        Ok(items)
    }
}

impl<K: StoredKind> StoredKind for Opt<K> {
    fn types() -> Vec<String> {
        vec![format!("optional {}", K::types().join(", "))]
    }
    #[inline]
    fn write(view: Self::View<'_>, out: &mut Encoder) -> Flow {
        out.option(view, K::write)
    }
    #[inline]
    fn read(input: &mut Decoder<'_>) -> Flow<Self::Owned> {
        input.option(K::read)
    }
}

macro_rules! stored_tuple {
    ($($K:ident $i:tt),*) => {
        #[allow(unused_variables, clippy::unused_unit, reason = "the empty tuple")]
        impl<$($K: StoredKind),*> StoredKind for ($($K,)*) {
            fn types() -> Vec<String> {
                <[Vec<String>]>::concat::<String>(&[$($K::types()),*])
            }
            #[inline]
            fn write(view: Self::View<'_>, out: &mut Encoder) -> Flow {
                $($K::write(view.$i, out)?;)*
                Ok(())
            }
            #[inline]
            fn read(input: &mut Decoder<'_>) -> Flow<Self::Owned> {
                Ok(($($K::read(input)?,)*))
            }
        }
    };
}
stored_tuple!();
for_tuples!(stored_tuple);

impl Encoder {
    #[inline]
    pub(crate) fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(T, &mut Self) -> Flow,
    ) -> Flow {
        self.tag(tag::LIST);
        items.into_iter().try_for_each(|item| write(item, self))?;
        Ok(self.tag(tag::END))
    }

    #[inline]
    pub(crate) fn option<T>(&mut self, value: Option<T>, write: impl FnOnce(T, &mut Self) -> Flow) -> Flow {
        self.tag(if value.is_some() { tag::SOME } else { tag::NONE });
        value.map_or(Ok(()), |value| write(value, self))
    }
}

impl Decoder<'_> {
    /// Calls `read` for each item.
    #[inline]
    pub(crate) fn list(&mut self, mut read: impl FnMut(&mut Self) -> Flow) -> Flow {
        if !self.takes(tag::LIST) {
            return Err(Fault::new(expected("a list")));
        }
        while !self.takes(tag::END) {
            read(self)?;
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn option<T>(&mut self, read: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<Option<T>> {
        match self.takes(tag::SOME) {
            true => read(self).map(Some),
            false if self.takes(tag::NONE) => Ok(None),
            false => Err(Fault::new(expected("an `Option`"))),
        }
    }
}

/// Reads stored rows of which the pipeline now needs fewer fields, or needs them in another order.
#[derive(Default)]
pub struct Projection {
    /// How many fields are stored, and which of them make a row. `None` if they are as they were.
    picks: Option<(usize, Vec<usize>)>,
}

impl Projection {
    /// Fails with a field that is wanted and not stored.
    pub(crate) fn between<'w>(stored: &[String], wanted: &'w [String]) -> Result<Self, &'w str> {
        let mut picks: Vec<usize> = Vec::new();
        for field in wanted {
            let found = (0..stored.len()).find(|index| stored[*index] == *field && !picks.contains(index));
            picks.push(found.ok_or(field.as_str())?);
        }
        Ok(Self { picks: (stored != wanted).then_some((stored.len(), picks)) })
    }

    #[inline]
    pub(crate) fn read<R: StoredKind>(&self, input: &mut Decoder<'_>) -> Flow<R::Owned> {
        let Some((stored, picks)) = &self.picks else { return R::read(input) };
        let fields = (0..*stored).map(|_| input.skip()).collect::<Result<Vec<_>, _>>().map_err(Fault::new)?;
        R::read(&mut Decoder(&picks.iter().flat_map(|&pick| fields[pick]).copied().collect::<Vec<_>>()))
    }
}
