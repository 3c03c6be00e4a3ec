//! Why something is as it is. One [`Reason`] names the cause in a condition, an Event and a plan's wait alike, so the
//! commands know it by its value and never by the words of a message.

use std::fmt;

use serde::{Serialize, Serializer};

/// What a [`Reason`] asks of the operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub enum Severity {
    /// Nothing: all is well, or something was done.
    Normal,
    /// Patience or a decision: work is under way, or is held back on purpose.
    Waiting,
    /// A repair: this will not mend itself.
    Failing,
    /// An edit: the object says something that cannot be acted on.
    Invalid,
}

/// A cause, as declared with [`reports!`](crate::reports). It is written and compared with text as its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reason {
    /// The word in a condition or an Event. It is also a metric's label.
    pub name: &'static str,
    pub severity: Severity,
    /// Its entry in the manual.
    pub about: &'static str,
}

/// The `type` of a condition that we write, as declared with [`reports!`](crate::reports).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ConditionType {
    pub name: &'static str,
    /// Its entry in the manual.
    pub about: &'static str,
}

/// The conditions and reasons of one crate.
#[derive(Debug)]
pub struct Reports {
    pub conditions: &'static [ConditionType],
    pub reasons: &'static [Reason],
}

/// Declares a constant for each condition type and reason, and `REPORTS`, which lists them for a controller's
/// declaration. Each doc comment is required, because it is the entry in the manual.
///
/// ```text
/// reports! {
///     conditions {
///         /// Whether the set selects a pool.
///         pub POOL_FOUND = "PoolFound";
///     }
///     reasons {
///         /// No pool matches the set's selector. Correct the selector, or create the pool.
///         pub NO_POOL = "NoPool", Waiting;
///     }
/// }
/// ```
#[macro_export]
macro_rules! reports {
    (
        $(conditions { $($(#[doc = $meaning:literal])+ $type_vis:vis $condition:ident = $type_name:literal;)* })?
        reasons { $($(#[doc = $about:literal])+ $vis:vis $reason:ident = $name:literal, $severity:ident;)* }
    ) => {
        $($(
            $(#[doc = $meaning])+
            $type_vis const $condition: $crate::reason::ConditionType =
                $crate::reason::ConditionType { name: $type_name, about: concat!($($meaning),+).trim_ascii() };
        )*)?
        $(
            $(#[doc = $about])+
            $vis const $reason: $crate::reason::Reason = $crate::reason::Reason {
                name: $name,
                severity: $crate::reason::Severity::$severity,
                about: concat!($($about),+).trim_ascii(),
            };
        )*
        #[allow(unreachable_pub)]
        pub const REPORTS: &$crate::reason::Reports =
            &$crate::reason::Reports { conditions: &[$($($condition),*)?], reasons: &[$($reason),*] };
    };
}

/// Stored objects hold these as text.
macro_rules! stands_for_its_name {
    ($($named:ty),*) => {$(
        impl fmt::Display for $named {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str(self.name)
            }
        }

        impl Serialize for $named {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(self.name)
            }
        }

        impl AsRef<str> for $named {
            fn as_ref(&self) -> &str {
                self.name
            }
        }

        impl PartialEq<&str> for $named {
            fn eq(&self, text: &&str) -> bool {
                self.name == *text
            }
        }

        impl PartialEq<$named> for String {
            fn eq(&self, named: &$named) -> bool {
                self == named.name
            }
        }
    )*};
}

stands_for_its_name!(Reason, ConditionType);
