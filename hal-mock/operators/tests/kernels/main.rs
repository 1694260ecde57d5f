//! The kernels against stored values, against the table of operators, and against bad input.

mod calls;
mod costs;
mod device;
mod disturbed;
mod manual;
mod random;
mod refusals;
mod rows;
mod values;
