//! The tests that cross crates. They are one program, so that what they share is compiled once.

mod aborts;
mod arbitrary_calls;
mod capture;
mod compile_fail;
mod crowds;
mod front;
mod full_tables;
mod init_config;
mod input;
mod operators;
mod ordering;
mod ranks;
mod registry;
mod routine;
mod runtime_config;
mod sources;
mod threads;
mod tickets;
mod timeline;
