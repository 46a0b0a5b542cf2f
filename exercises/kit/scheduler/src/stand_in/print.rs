//! Printing. An answer runs thousands of times, and only one run's output is worth showing.

use std::fmt::Arguments;

use crate::runtime;

#[doc(hidden)]
pub fn keep_printed(text: Arguments) {
    let text = text.to_string();
    runtime::with(|run| run.print(&text));
}

#[doc(hidden)]
#[macro_export]
macro_rules! stand_in_print {
    ($($argument:tt)*) => {
        $crate::keep_printed(format_args!($($argument)*))
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! stand_in_println {
    () => {
        $crate::stand_in_print!("\n")
    };
    ($($argument:tt)*) => {
        $crate::stand_in_print!("{}\n", format_args!($($argument)*))
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! stand_in_dbg {
    () => {
        $crate::stand_in_println!("[line {}]", line!())
    };
    ($value:expr $(,)?) => {
        match $value {
            value => {
                let (line, source) = (line!(), stringify!($value));
                $crate::stand_in_println!("[line {}] {} = {:?}", line, source, &value);
                value
            }
        }
    };
    ($($value:expr),+ $(,)?) => {
        ($($crate::stand_in_dbg!($value)),+,)
    };
}
