/// Declares an enum whose variants have stable names and, optionally, a row of facts each.
macro_rules! named {
    ($(#[$doc:meta])* $enum:ident { $($variant:ident = $name:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum $enum { $(#[doc = concat!("`", $name, "`")] $variant,)* }

        impl $enum {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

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
    ($(#[$doc:meta])* $enum:ident: $row:ty { $($variant:ident = $name:literal => $facts:expr,)* }) => {
        named! { $(#[$doc])* $enum { $($variant = $name,)* } }

        impl $enum {
            fn row(self) -> $row {
                match self { $(Self::$variant => $facts,)* }
            }
        }
    };
}

/// A guard: unless `holds`, the step breaks `rule`. Evaluates to `holds`.
macro_rules! require {
    ($machine:ident, $rule:expr, $about:expr, $holds:expr, seen: $seen:literal, allowed: $allowed:literal $(,)?) => {{
        let holds = $holds;
        $machine.require($rule, $about, holds, || (format!($seen), format!($allowed)))
    }};
}
