/// Declares an enum whose variants have stable names and, optionally, a row of facts each.
/// Variants under `also LIST` are listed there, and left out of `ALL` and `from_name`.
macro_rules! named {
    (
        $(#[$doc:meta])* $enum:ident { $($variant:ident = $name:literal,)* }
        $(also $list:ident { $($extra:ident = $extra_name:literal,)* })?
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum $enum {
            $(#[doc = concat!("`", $name, "`")] $variant,)*
            $($(#[doc = concat!("`", $extra_name, "`")] $extra,)*)?
        }

        impl $enum {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];
            $(pub const $list: &[Self] = &[$(Self::$extra,)*];)?

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* $($(Self::$extra => $extra_name,)*)? }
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
    (
        $(#[$doc:meta])* $enum:ident: $row:ty { $($variant:ident = $name:literal => $facts:expr,)* }
        $(also $list:ident { $($extra:ident = $extra_name:literal => $extra_facts:expr,)* })?
    ) => {
        named! {
            $(#[$doc])* $enum { $($variant = $name,)* }
            $(also $list { $($extra = $extra_name,)* })?
        }

        impl $enum {
            #[inline(always)]
            fn row(self) -> $row {
                match self { $(Self::$variant => $facts,)* $($(Self::$extra => $extra_facts,)*)? }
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
