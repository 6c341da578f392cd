//! The forms in which a state's key can be given.

/// Something that stands for the key `K` in [`State::get`](crate::State::get): `K` or `&K`, with `&str` for
/// `String` (also in an `Option`, or in a tuple of up to five) and `&[T]` for `Vec<T>`.
///
/// ```
/// use trident::Key;
///
/// let key: (String, u32) = ("ann", 3).into_key();
/// assert_eq!(key.0, "ann");
/// ```
#[diagnostic::on_unimplemented(message = "this state's keys are `{K}`, not `{Self}`", label = "give a `{K}`")]
pub trait Key<K> {
    /// The owned key.
    fn into_key(self) -> K;
}

macro_rules! key {
    ([$($generics:tt)*] $given:ty => $key:ty, |$pattern:pat_param| $convert:expr) => {
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Key<$key> for $given {
            fn into_key(self) -> $key {
                let $pattern = self;
                $convert
            }
        }
    };
}
key!([K] K => K, |key| key);
key!([K: Clone] &K => K, |key| key.clone());
key!([] &str => String, |text| text.to_owned());
key!([] &&str => String, |text| (*text).to_owned());
key!([] Option<&str> => Option<String>, |text| text.map(str::to_owned));
key!([T: Clone] &[T] => Vec<T>, |items| items.to_vec());

/// Every way to give some, but at least one, of a tuple's fields as `&str`.
macro_rules! tuple_keys {
    ([] [$($T:ident)*] [$($name:ident: $given:ty => $key:ty,)*] text) => {
        key!([$($T),*] ($($given,)*) => ($($key,)*), |($($name,)*)| ($(Key::<$key>::into_key($name),)*));
    };
    ([] $generics:tt $fields:tt) => {};
    ([$name:ident $U:ident $($rest:tt)*] [$($T:ident)*] [$($fields:tt)*] $($text:ident)?) => {
        tuple_keys!([$($rest)*] [$($T)* $U] [$($fields)* $name: $U => $U,] $($text)?);
        tuple_keys!([$($rest)*] [$($T)*] [$($fields)* $name: &str => String,] text);
    };
}
tuple_keys!([a A b B] [] []);
tuple_keys!([a A b B c C] [] []);
tuple_keys!([a A b B c C d D] [] []);
tuple_keys!([a A b B c C d D e E] [] []);
