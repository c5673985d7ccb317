//! The macros that make messages.

/// Makes a [`Message`](super::Message) from an English template and the values of its blanks.
///
/// The values fill the blanks in order. A blank is `{}` or `{name}`, where the name only helps
/// the translator; a name that comes again takes no further value. `{name:?}` quotes its value.
/// The compiler checks that there is one value for each blank.
macro_rules! message {
    ($template:literal $(,)?) => {{
        const { assert!($crate::base::message::count_blanks($template) == 0, "a blank has no value") };
        $crate::base::Message::fixed($template)
    }};
    ($template:literal $(, $value:expr)+ $(,)?) => {{
        const {
            let values = [$(stringify!($value)),+].len();
            let blanks = $crate::base::message::count_blanks($template);
            assert!(blanks == values, "the blanks and the values differ in number");
        };
        let values = vec![$($crate::base::ToMessage::to_message(&$value)),+];
        $crate::base::Message::filled($template, values)
    }};
}

/// Returns a message as the function's error.
macro_rules! bail {
    ($template:literal $($values:tt)*) => {
        $crate::base::bail!($crate::base::message!($template $($values)*))
    };
    ($error:expr) => {
        return Err($error.into())
    };
}

/// Returns a message as the function's error, unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            $crate::base::bail!($($message)+);
        }
    };
}

/// Lets these types fill a blank with their `Display`, which is the same in every language.
macro_rules! verbatim {
    ($($kind:ty),+ $(,)?) => {$(
        impl $crate::base::ToMessage for $kind {
            fn to_message(&self) -> $crate::base::Message {
                $crate::base::Message::verbatim(self)
            }
        }
    )+};
}

pub(crate) use {bail, ensure, message, verbatim};
