//! The reader, on files that are written byte by byte, and on random and damaged ones.

mod bundles;
mod by_hand;
mod errors;
mod layouts;
mod properties;
