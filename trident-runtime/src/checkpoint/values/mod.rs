//! Users' values in a checkpoint: serde on top of the [encoding](super::encoding), and fields and aggregators on
//! top of serde.

mod aggregators;
mod deserializer;
mod kinds;
mod serializer;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use self::aggregators::StoredAgg;
pub use self::kinds::{Projection, StoredKind, type_name};
use super::encoding::{Decoder, Encoder};
use crate::fault::{Fault, Flow};
use crate::time::{Span, Stamp, Window};

/// A value that a checkpoint can hold.
#[diagnostic::on_unimplemented(
    message = "a checkpoint cannot store `{Self}`",
    label = "this operation keeps it from one batch to the next",
    note = "add `#[derive(serde::Serialize, serde::Deserialize)]` to the type, or keep a value that has both"
)]
pub trait Storable: Sized {
    fn write(&self, out: &mut Encoder) -> Flow;
    fn read(input: &mut Decoder<'_>) -> Flow<Self>;
}

#[diagnostic::do_not_recommend]
impl<T: Serialize + DeserializeOwned> Storable for T {
    #[inline]
    fn write(&self, out: &mut Encoder) -> Flow {
        self.serialize(out).map_err(|error| Fault::new(format!("a value cannot be stored: {error}")))
    }

    #[inline]
    fn read(input: &mut Decoder<'_>) -> Flow<Self> {
        T::deserialize(input).map_err(Fault::new)
    }
}

/// Implements serde for a type by way of a simpler one.
macro_rules! stored_as {
    ($([$($T:ident)?] $type:ty => $simple:ty, |$value:ident| $to:expr, $from:expr;)*) => {$(
        impl<$($T)?> Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                let $value = self;
                $to.serialize(serializer)
            }
        }
        impl<'de, $($T)?> Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                <$simple>::deserialize(deserializer).map($from)
            }
        }
    )*};
}
stored_as! {
    [] Span => (i64, i64), |span| (span.start, span.end), |(start, end)| Span { start, end };
    [T] Stamp<T> => i64, |stamp| stamp.0, Stamp::new;
    [T] Window<T> => Span, |window| window.span, Window::new;
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;
    use std::fmt::Debug;

    use super::*;
    use crate::time::Millis;

    fn bytes(value: &impl Storable) -> Vec<u8> {
        let mut out = Encoder::default();
        value.write(&mut out).unwrap();
        out.0
    }

    fn read<T: Storable>(bytes: &[u8]) -> Result<T, String> {
        T::read(&mut Decoder(bytes)).map_err(|fault| fault.into_parts().1.to_string())
    }

    fn survives<T: Storable + PartialEq + Debug>(value: T) {
        let bytes = bytes(&value);
        assert_eq!(read(&bytes), Ok(value));
        assert_eq!(Decoder(&[&bytes[..], &[7]].concat()).skip().unwrap(), bytes);
    }

    #[derive(Serialize, Deserialize, PartialEq, Debug)]
    enum Shape {
        Dot,
        Circle(f32),
        Line(u8, i8),
        Square { side: Option<()> },
    }

    #[derive(Serialize, Deserialize, PartialEq, Debug)]
    #[serde(untagged)]
    enum Loose {
        Number(i64),
        Host { address: std::net::IpAddr, shape: Shape },
    }

    #[test]
    fn every_form_of_value_comes_back_as_it_was() {
        survives((u128::MAX, i128::MIN, u64::MAX, -1i8, 127u8, 128u8, 'ß', true, f64::INFINITY));
        survives([None, Some(None), Some(Some(None)), Some(Some(Some(())))]);
        survives([String::new(), "x".repeat(63), "é".repeat(32)]);
        survives([Shape::Dot, Shape::Circle(0.1), Shape::Line(1, -1), Shape::Square { side: Some(()) }]);
        survives(BTreeMap::from([((1, 2), vec![Vec::<u8>::new()])]));
        survives([
            Loose::Number(-3),
            Loose::Host { address: [127, 0, 0, 1].into(), shape: Shape::Line(2, 3) },
        ]);
        survives((std::time::Duration::MAX, Millis(-5), std::ffi::CString::from(c"raw")));
    }

    /// The expected bytes are worked out from `docs/checkpoint-format.md`.
    #[test]
    fn the_bytes_are_those_of_the_specification() {
        assert_eq!(bytes(&(5, 300, -1, -129)), [0xcb, 5, 0xc5, 0xac, 2, 0xc6, 0, 0xc6, 0x80, 1, 0xcd]);
        assert_eq!(bytes(&Some("é".to_owned())), [0xc2, 0x82, 0xc3, 0xa9]);
        assert_eq!(bytes(&Shape::Circle(1.0)), b"\xcc\x86Circle\xc7\0\0\x80\x3f\xcd");
    }

    #[derive(Serialize, Deserialize, PartialEq, Debug)]
    struct Old {
        visits: u32,
    }

    #[derive(Serialize, Deserialize, PartialEq, Debug)]
    struct New {
        page: Option<String>,
        visits: u32,
    }

    #[test]
    fn a_struct_may_gain_an_optional_field_but_lose_none() {
        assert_eq!(read(&bytes(&Old { visits: 3 })), Ok(New { page: None, visits: 3 }));
        let lost = read::<Old>(&bytes(&New { page: Some("home".into()), visits: 3 })).unwrap_err();
        assert!(lost.contains("`page`"), "{lost}");
        assert!(read::<(u8, u8)>(&bytes(&(1, 2, 3))).is_err());
    }
}
