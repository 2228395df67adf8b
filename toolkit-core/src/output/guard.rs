//! A serialiser that keeps the text of an `Err` inside a result away from the model.
//!
//! `Result` is `Serialize`, so a `Vec<Result<T, E>>` would otherwise print every `E`.

use std::any::type_name;
use std::fmt::Display;

use serde::ser::{self, Error, Serialize, Serializer};

use crate::ToolError;

pub(super) fn serialize<T: Serialize + ?Sized, S: Serializer>(
    value: &T,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    value.serialize(Guard {
        inner: serializer,
        root: true,
    })
}

/// Wraps a value, a serialiser or one of its compound states alike.
struct Guard<T> {
    inner: T,
    /// Nothing but `Some`, `Ok` and newtypes lies around this, so an `Err` here is the call's.
    root: bool,
}

#[inline]
fn nested<T>(inner: T) -> Guard<T> {
    Guard { inner, root: false }
}

fn is_shown<E: ?Sized>() -> bool {
    type_name::<E>().trim_start_matches('&') == type_name::<ToolError>()
}

#[cold]
fn hidden(error_type: &str) -> ToolError {
    ToolError::hiding(format!(
        "a result holds an `Err` of `{error_type}`; a `Batch` would report it"
    ))
}

impl<T: Serialize + ?Sized> Serialize for Guard<&T> {
    #[inline]
    fn serialize<S: Serializer>(&self, inner: S) -> Result<S::Ok, S::Error> {
        self.inner.serialize(Guard {
            inner,
            root: self.root,
        })
    }
}

macro_rules! forward {
    ($($method:ident($($argument:ident: $type:ty),*);)*) => {$(
        #[inline]
        fn $method(self, $($argument: $type),*) -> Result<S::Ok, S::Error> {
            self.inner.$method($($argument),*)
        }
    )*};
    ($($method:ident($($argument:ident: $type:ty),*) -> $state:ident;)*) => {$(
        type $state = Guard<S::$state>;

        #[inline]
        fn $method(self, $($argument: $type),*) -> Result<Self::$state, S::Error> {
            self.inner.$method($($argument),*).map(nested)
        }
    )*};
}

type Name = &'static str;

impl<S: Serializer> Serializer for Guard<S> {
    type Ok = S::Ok;
    type Error = S::Error;

    forward! {
        serialize_bool(value: bool);
        serialize_i8(value: i8);
        serialize_i16(value: i16);
        serialize_i32(value: i32);
        serialize_i64(value: i64);
        serialize_i128(value: i128);
        serialize_u8(value: u8);
        serialize_u16(value: u16);
        serialize_u32(value: u32);
        serialize_u64(value: u64);
        serialize_u128(value: u128);
        serialize_f32(value: f32);
        serialize_f64(value: f64);
        serialize_char(value: char);
        serialize_str(value: &str);
        serialize_bytes(value: &[u8]);
        serialize_none();
        serialize_unit();
        serialize_unit_struct(name: Name);
        serialize_unit_variant(name: Name, index: u32, variant: Name);
    }

    forward! {
        serialize_seq(len: Option<usize>) -> SerializeSeq;
        serialize_tuple(len: usize) -> SerializeTuple;
        serialize_tuple_struct(name: Name, len: usize) -> SerializeTupleStruct;
        serialize_tuple_variant(name: Name, index: u32, variant: Name, len: usize) -> SerializeTupleVariant;
        serialize_map(len: Option<usize>) -> SerializeMap;
        serialize_struct(name: Name, len: usize) -> SerializeStruct;
        serialize_struct_variant(name: Name, index: u32, variant: Name, len: usize) -> SerializeStructVariant;
    }

    #[inline]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<S::Ok, S::Error> {
        self.inner.serialize_some(&Guard {
            inner: value,
            root: self.root,
        })
    }

    #[inline]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        name: Name,
        value: &T,
    ) -> Result<S::Ok, S::Error> {
        self.inner.serialize_newtype_struct(
            name,
            &Guard {
                inner: value,
                root: self.root,
            },
        )
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        name: Name,
        index: u32,
        variant: Name,
        value: &T,
    ) -> Result<S::Ok, S::Error> {
        let root = self.root && name == "Result";
        match (name, variant) {
            ("Result", "Err") if root => Err(S::Error::custom(format_args!(
                "it is an `Err` of `{}`",
                type_name::<T>()
            ))),
            ("Result", "Err") if !is_shown::<T>() => self.inner.serialize_newtype_variant(
                name,
                index,
                variant,
                &hidden(type_name::<T>()),
            ),
            _ => self.inner.serialize_newtype_variant(
                name,
                index,
                variant,
                &Guard { inner: value, root },
            ),
        }
    }

    #[inline]
    fn collect_str<T: Display + ?Sized>(self, value: &T) -> Result<S::Ok, S::Error> {
        self.inner.collect_str(value)
    }
}

macro_rules! states {
    ($($state:ident::$method:ident($($key:ident)?);)*) => {$(
        impl<S: ser::$state> ser::$state for Guard<S> {
            type Ok = S::Ok;
            type Error = S::Error;

            #[inline]
            fn $method<T: Serialize + ?Sized>(&mut self, $($key: Name,)? value: &T) -> Result<(), S::Error> {
                self.inner.$method($($key,)? &nested(value))
            }

            #[inline]
            fn end(self) -> Result<S::Ok, S::Error> {
                self.inner.end()
            }
        }
    )*};
}

states! {
    SerializeSeq::serialize_element();
    SerializeTuple::serialize_element();
    SerializeTupleStruct::serialize_field();
    SerializeTupleVariant::serialize_field();
    SerializeStruct::serialize_field(key);
    SerializeStructVariant::serialize_field(key);
}

impl<S: ser::SerializeMap> ser::SerializeMap for Guard<S> {
    type Ok = S::Ok;
    type Error = S::Error;

    #[inline]
    fn serialize_key<K: Serialize + ?Sized>(&mut self, key: &K) -> Result<(), S::Error> {
        self.inner.serialize_key(key)
    }

    #[inline]
    fn serialize_value<V: Serialize + ?Sized>(&mut self, value: &V) -> Result<(), S::Error> {
        self.inner.serialize_value(&nested(value))
    }

    /// Under `flatten` or a `tag`, serde writes a variant as an entry with a `str` for its key.
    #[inline]
    fn serialize_entry<K: Serialize + ?Sized, V: Serialize + ?Sized>(
        &mut self,
        key: &K,
        value: &V,
    ) -> Result<(), S::Error> {
        let is_err = size_of_val(key) == "Err".len()
            && serde_json::to_value(key).is_ok_and(|key| key == "Err");
        if is_err && !is_shown::<V>() {
            self.inner.serialize_entry(key, &hidden(type_name::<V>()))
        } else {
            self.inner.serialize_entry(key, &nested(value))
        }
    }

    #[inline]
    fn end(self) -> Result<S::Ok, S::Error> {
        self.inner.end()
    }
}
