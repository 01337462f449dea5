/// Declares an enum whose variants have stable names and, optionally, a row of facts each.
#[doc(hidden)]
#[macro_export]
macro_rules! named {
    (
        $(#[$doc:meta])* $enum:ident { $($variant:ident = $name:literal,)* }
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $enum {
            $(#[doc = concat!("`", $name, "`")] $variant,)*
        }

        impl $enum {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            #[allow(unreachable_patterns, reason = "parameters of different APIs can share a name")]
            pub fn from_name(name: &str) -> Option<Self> {
                match name { $($name => Some(Self::$variant),)* _ => None }
            }
        }

        impl std::fmt::Display for $enum {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.pad(self.name())
            }
        }
    };
    (
        $(#[$doc:meta])* $enum:ident: $row:ty { $($variant:ident = $name:literal => $facts:expr,)* }
    ) => {
        $crate::named! {
            $(#[$doc])* $enum { $($variant = $name,)* }
        }

        impl $enum {
            #[inline(always)]
            fn row(self) -> $row {
                match self { $(Self::$variant => $facts,)* }
            }
        }
    };
}
