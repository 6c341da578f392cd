//! Asks serde for the names of a struct's members.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde::de::value::StrDeserializer;
use serde::de::{DeserializeOwned, DeserializeSeed, Deserializer, MapAccess, Visitor};

use crate::files::values::Problem;

/// For each member, in order, its name and its aliases. `None` if serde does not see `Row` as a plain struct.
pub fn members<Row: DeserializeOwned>() -> Option<Vec<Vec<&'static str>>> {
    let mut probe = Probe::default();
    // It never has a value to give, so this fails.
    let _ = Row::deserialize(&mut probe);
    let members = probe.named.chunk_by(|a, b| a.0.is_some() && a.0 == b.0);
    probe.names.map(|_| members.map(|names| names.iter().map(|name| name.1).collect()).collect())
}

#[derive(Default)]
struct Probe {
    names: Option<&'static [&'static str]>,
    /// Each name, after what tells its member from the others.
    named: Vec<(Option<u64>, &'static str)>,
}

impl<'de> Deserializer<'de> for &mut Probe {
    type Error = Problem;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Problem> {
        Err(Problem::new("not a struct"))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Problem> {
        self.names = Some(names);
        visitor.visit_map(self)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option unit unit_struct
        newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

impl<'de> MapAccess<'de> for &mut Probe {
    type Error = Problem;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, _: K) -> Result<Option<K::Value>, Problem> {
        self.named = self.names.unwrap_or_default().iter().map(|&name| (None, name)).collect();
        Err(Problem::new("probed"))
    }

    /// A derived struct reads its keys into an enum with one variant for each member.
    fn next_key<K: serde::Deserialize<'de>>(&mut self) -> Result<Option<K>, Problem> {
        let variant = |name| {
            let (key, mut hasher) =
                (K::deserialize(StrDeserializer::<Problem>::new(name)).ok()?, DefaultHasher::new());
            std::mem::discriminant(&key).hash(&mut hasher);
            (!std::mem::needs_drop::<K>() && size_of::<K>() <= 2).then(|| hasher.finish())
        };
        self.named = self.names.unwrap_or_default().iter().map(|&name| (variant(name), name)).collect();
        Err(Problem::new("probed"))
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, _: V) -> Result<V::Value, Problem> {
        Err(Problem::new("probed"))
    }
}
