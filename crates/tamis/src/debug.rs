//! A short `Debug`, for all the libraries.

/// Implements `Debug` with the named fields alone, for a type that also holds a secret, a table or a stream.
#[doc(hidden)]
#[macro_export]
macro_rules! brief_debug {
    ($([$($parameter:tt)+])? $name:ident $(<$($argument:tt),+>)? $(: $($field:ident),+)?) => {
        impl<$($($parameter)+)?> ::std::fmt::Debug for $name $(<$($argument),+>)? {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                f.debug_struct(stringify!($name))
                    $($(.field(stringify!($field), &self.$field))+)?
                    .finish_non_exhaustive()
            }
        }
    };
}
