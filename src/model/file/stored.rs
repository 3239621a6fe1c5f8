//! Declares a type of the file together with its conversions to and from the library's type.

use std::borrow::Cow;
use std::sync::Arc;

/// A type of the file that stands for the library's `T`.
pub(super) trait Stores<'a, T> {
    fn store(value: &'a T) -> Self;
    fn restore(self) -> T;
}

/// Declares a struct or an enum that [`Stores`] a library type. Each entry is `"key in the file" => name in the library`.
///
/// A field or variant that the library gains, loses or renames fails to compile until its entry is mended.
macro_rules! stored {
    (struct $name:ident $(<$borrow:lifetime>)? for $library:ty {
        $($(#[$attribute:meta])* $key:literal => $field:ident: $type:ty,)+
    } $(without $unsaved:ident)?) => {
        #[derive(serde::Serialize, serde::Deserialize)]
        pub(super) struct $name $(<$borrow>)? {
            $($(#[$attribute])* #[serde(rename = $key)] pub $field: $type,)+
        }

        impl<'a> Stores<'a, $library> for $name $(<$borrow>)? {
            fn store(value: &'a $library) -> Self {
                Self { $($field: Stores::store(&value.$field),)+ }
            }

            fn restore(self) -> $library {
                type Library = $library;
                Library { $($field: self.$field.restore(),)+ $($unsaved: Default::default())? }
            }
        }
    };
    (enum $name:ident for $library:ty {
        $($key:literal => $variant:ident
            $(($($item:ident: $item_type:ty),+))?
            $({ $($field_key:literal => $field:ident: $type:ty),+ })?,)+
    }) => {
        #[derive(serde::Serialize, serde::Deserialize)]
        pub(super) enum $name {
            $(#[serde(rename = $key)]
            $variant $(($($item_type),+))? $({ $(#[serde(rename = $field_key)] $field: $type),+ })?,)+
        }

        impl<'a> Stores<'a, $library> for $name {
            fn store(value: &'a $library) -> Self {
                type Library = $library;
                match value {
                    $(Library::$variant $(($($item),+))? $({ $($field),+ })? =>
                        Self::$variant $(($(Stores::store($item)),+))? $({ $($field: Stores::store($field)),+ })?,)+
                }
            }

            fn restore(self) -> $library {
                type Library = $library;
                match self {
                    $(Self::$variant $(($($item),+))? $({ $($field),+ })? =>
                        Library::$variant $(($($item.restore()),+))? $({ $($field: $field.restore()),+ })?,)+
                }
            }
        }
    };
}
pub(super) use stored;

macro_rules! stored_as_they_are {
    ($($type:ty),+) => {
        $(impl Stores<'_, $type> for $type {
            fn store(value: &$type) -> Self {
                Clone::clone(value)
            }

            fn restore(self) -> $type {
                self
            }
        })+
    };
}
stored_as_they_are!(bool, char, u8, usize, f64, String, Arc<[u32]>, [Option<f64>; 2], [f64; 2], [f64; 4]);

/// A long array, which is written from where it lies.
impl<'a> Stores<'a, Vec<f64>> for Cow<'a, [f64]> {
    fn store(numbers: &'a Vec<f64>) -> Self {
        Cow::Borrowed(numbers)
    }

    fn restore(self) -> Vec<f64> {
        self.into_owned()
    }
}

impl<'a, T, S: Stores<'a, T>> Stores<'a, Option<T>> for Option<S> {
    fn store(value: &'a Option<T>) -> Self {
        value.as_ref().map(S::store)
    }

    fn restore(self) -> Option<T> {
        self.map(S::restore)
    }
}

impl<'a, T, S: Stores<'a, T>> Stores<'a, Vec<T>> for Vec<S> {
    fn store(values: &'a Vec<T>) -> Self {
        values.iter().map(S::store).collect()
    }

    fn restore(self) -> Vec<T> {
        self.into_iter().map(S::restore).collect()
    }
}

impl<'a, T, U, S: Stores<'a, T>, R: Stores<'a, U>> Stores<'a, (T, U)> for (S, R) {
    fn store((first, second): &'a (T, U)) -> Self {
        (S::store(first), R::store(second))
    }

    fn restore(self) -> (T, U) {
        (self.0.restore(), self.1.restore())
    }
}
