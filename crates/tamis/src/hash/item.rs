use std::borrow::Cow;
use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::rc::Rc;
use std::sync::Arc;

/// What the hash sees of an item. It is the same on every platform and in every release.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Encoding<'a> {
    /// An integer, by value. It never equals a byte string.
    Unsigned(u64),
    /// An integer, by value: `Signed(7)` is `Unsigned(7)`.
    Signed(i64),
    /// A byte string. Text is its UTF-8.
    Bytes(&'a [u8]),
    /// A byte string of 16 bytes that the item cannot lend.
    Sixteen([u8; 16]),
    /// Several items in order. It never equals an item of another sort, nor a tuple that is split elsewhere.
    Tuple(&'a dyn Tuple),
}

/// The fields of an [`Encoding::Tuple`]. Implement it to make an item of a struct.
///
/// ```
/// use tamis::{Encoding, Hasher, Item, Seed, Tuple};
///
/// struct Service {
///     host: String,
///     port: u16,
/// }
///
/// impl Tuple for Service {
///     fn for_each_field(&self, visit: &mut dyn FnMut(&dyn Item)) {
///         visit(&self.host);
///         visit(&self.port);
///     }
/// }
///
/// impl Item for Service {
///     fn encoding(&self) -> Encoding<'_> {
///         Encoding::Tuple(self)
///     }
/// }
///
/// let (hasher, service) = (Hasher::new(Seed::random()), Service { host: "a.example".into(), port: 443 });
/// assert_eq!(hasher.digest(service), hasher.digest(("a.example", 443)));
/// ```
pub trait Tuple {
    /// Gives `visit` each field in order.
    fn for_each_field(&self, visit: &mut dyn FnMut(&dyn Item));
}

impl fmt::Debug for dyn Tuple + '_ {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_list();
        self.for_each_field(&mut |field| _ = fields.entry(&field.encoding()));
        fields.finish()
    }
}

/// What can go into a structure.
///
/// `std::hash::Hash` will not do, because its output may change between platforms and releases
/// and saved files must not.
///
/// | Type | Encoding |
/// | --- | --- |
/// | integers up to 64 bits | the value, whatever the type |
/// | `u128` | 16 little-endian bytes |
/// | text, byte slices, arrays and vectors | the bytes |
/// | IP addresses | the 16 octets; IPv4 in its mapped form |
/// | tuples of 1 to 12 items | each field by itself, so `("ab", "c")` is not `("a", "bc")` |
/// | `SocketAddr` | the tuple of its address and port |
/// | references, `Box`, `Rc`, `Arc` and `Cow` | that of what they point to |
///
/// ```
/// let hasher = tamis::Hasher::new(tamis::Seed::random());
/// let service: std::net::SocketAddr = "192.0.2.1:443".parse().unwrap();
/// assert_eq!(hasher.digest(service), hasher.digest((service.ip(), 443)));
/// ```
pub trait Item {
    /// The item as the hash sees it.
    fn encoding(&self) -> Encoding<'_>;
}

macro_rules! encode {
    ($($item:ty),+ => |$this:ident| $encoding:expr) => {$(
        impl Item for $item {
            #[inline(always)]
            fn encoding(&self) -> Encoding<'_> {
                let $this = self;
                $encoding
            }
        }
    )+};
}

encode!(u8, u16, u32 => |value| Encoding::Unsigned((*value).into()));
encode!(u64 => |value| Encoding::Unsigned(*value));
encode!(usize => |value| Encoding::Unsigned(*value as u64));
encode!(i8, i16, i32 => |value| Encoding::Signed((*value).into()));
encode!(i64 => |value| Encoding::Signed(*value));
encode!(isize => |value| Encoding::Signed(*value as i64));
encode!(u128 => |value| Encoding::Sixteen(value.to_le_bytes()));
encode!([u8], Vec<u8> => |bytes| Encoding::Bytes(bytes));
encode!(str, String => |text| Encoding::Bytes(text.as_bytes()));
encode!(Ipv4Addr => |address| Encoding::Sixteen(address.to_ipv6_mapped().octets()));
encode!(Ipv6Addr => |address| Encoding::Sixteen(address.octets()));
encode!(IpAddr => |address| match address {
    IpAddr::V4(address) => address.encoding(),
    IpAddr::V6(address) => address.encoding(),
});

encode!(SocketAddr => |address| Encoding::Tuple(address));

impl Tuple for SocketAddr {
    fn for_each_field(&self, visit: &mut dyn FnMut(&dyn Item)) {
        (self.ip(), self.port()).for_each_field(visit);
    }
}

impl<const N: usize> Item for [u8; N] {
    #[inline(always)]
    fn encoding(&self) -> Encoding<'_> {
        Encoding::Bytes(self)
    }
}

macro_rules! point {
    ($($pointer:ty),+) => {$(
        impl<T: Item + ?Sized> Item for $pointer {
            #[inline(always)]
            fn encoding(&self) -> Encoding<'_> {
                T::encoding(self)
            }
        }
    )+};
}

point!(&T, &mut T, Box<T>, Rc<T>, Arc<T>);

impl<T: Item + ToOwned + ?Sized> Item for Cow<'_, T> {
    #[inline(always)]
    fn encoding(&self) -> Encoding<'_> {
        T::encoding(self)
    }
}

/// For the tuple of these fields, and for each shorter one.
macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<$first: Item, $($rest: Item),*> Tuple for ($first, $($rest),*) {
            #[allow(non_snake_case, reason = "each field is named as its type")]
            fn for_each_field(&self, visit: &mut dyn FnMut(&dyn Item)) {
                let ($first, $($rest),*) = self;
                visit($first);
                $(visit($rest);)*
            }
        }

        impl<$first: Item, $($rest: Item),*> Item for ($first, $($rest),*) {
            #[inline(always)]
            fn encoding(&self) -> Encoding<'_> {
                Encoding::Tuple(self)
            }
        }

        tuples!($($rest)*);
    };
}

tuples!(A B C D E F G H I J K L);
