use crate::{Column, Result, Value};

/// Some or all of a table's columns. The first `key_len` are its primary key.
#[derive(Clone, Copy, Debug)]
pub struct Table {
    pub name: &'static str,
    pub columns: &'static [&'static str],
    pub key_len: usize,
}

impl Table {
    pub(crate) fn key(&self) -> &'static [&'static str] {
        &self.columns[..self.key_len]
    }

    pub(crate) fn fields(&self) -> &'static [&'static str] {
        &self.columns[self.key_len..]
    }

    pub(crate) fn select(&self) -> String {
        format!("SELECT {} FROM {{{}}}", self.columns.join(", "), self.name)
    }
}

/// The values of one row of a query's result.
pub trait Cells {
    fn get(&self, index: usize) -> Result<Value<'_>>;
}

/// What a query's rows can be read into: a declared [`Row`], or a tuple of columns.
pub trait Record: Sized {
    fn read(cells: &dyn Cells) -> Result<Self>;
}

/// Declared with [`row!`](crate::row).
pub trait Row: Record {
    const TABLE: Table;
    type Key: Key;

    fn key(&self) -> Self::Key;
    fn write<'a>(&'a self, values: &mut Vec<Value<'a>>);
}

/// A primary key, or its first columns.
pub trait Key: Ord + Clone {
    const LEN: usize;

    fn write<'a>(&'a self, values: &mut Vec<Value<'a>>);
}

impl<T: Column + Ord + Clone> Key for T {
    const LEN: usize = 1;

    fn write<'a>(&'a self, values: &mut Vec<Value<'a>>) {
        values.push(self.to_value());
    }
}

macro_rules! tuples {
    ($($len:literal: $($type:ident $index:tt),+;)*) => {$(
        impl<$($type: Column),+> Record for ($($type,)+) {
            fn read(cells: &dyn Cells) -> Result<Self> {
                Ok(($($type::from_value(cells.get($index)?)?,)+))
            }
        }

        impl<$($type: Column + Ord + Clone),+> Key for ($($type,)+) {
            const LEN: usize = $len;

            fn write<'a>(&'a self, values: &mut Vec<Value<'a>>) {
                $(values.push(self.$index.to_value());)+
            }
        }
    )*};
}

tuples! {
    1: A 0;
    2: A 0, B 1;
    3: A 0, B 1, C 2;
}

/// Declares a struct whose fields are columns of a table: first those of its primary key, then a `;`, then others.
///
/// ```
/// sellout_db::row! {
///     pub struct Item in "items" {
///         sku: String;
///         price: i64,
///     }
/// }
/// ```
#[macro_export]
macro_rules! row {
    (
        $(#[$attribute:meta])*
        $visibility:vis struct $name:ident in $table:literal {
            $($(#[$key_doc:meta])* $key:ident: $key_type:ty),+;
            $($(#[$field_doc:meta])* $field:ident: $field_type:ty,)*
        }
    ) => {
        $(#[$attribute])*
        #[derive(Clone, Debug, PartialEq)]
        $visibility struct $name {
            $($(#[$key_doc])* $visibility $key: $key_type,)+
            $($(#[$field_doc])* $visibility $field: $field_type,)*
        }

        impl $crate::Record for $name {
            fn read(cells: &dyn $crate::Cells) -> $crate::Result<Self> {
                let mut index = 0;
                let mut next = || {
                    index += 1;
                    cells.get(index - 1)
                };
                Ok(Self {
                    $($key: $crate::Column::from_value(next()?)?,)+
                    $($field: $crate::Column::from_value(next()?)?,)*
                })
            }
        }

        #[allow(unused_parens, reason = "a key of one column is that column, not a tuple")]
        impl $crate::Row for $name {
            const TABLE: $crate::Table = $crate::Table {
                name: $table,
                columns: &[$(stringify!($key),)+ $(stringify!($field),)*],
                key_len: [$(stringify!($key)),+].len(),
            };
            type Key = ($($key_type),+);

            fn key(&self) -> Self::Key {
                ($(Clone::clone(&self.$key)),+)
            }

            fn write<'a>(&'a self, values: &mut Vec<$crate::Value<'a>>) {
                $(values.push($crate::Column::to_value(&self.$key));)+
                $(values.push($crate::Column::to_value(&self.$field));)*
            }
        }
    };
}
