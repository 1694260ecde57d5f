//! `aclguard run` on C programs of our own. Where it observes, `vendor/` plays CANN.

mod auxiliary;
mod collectives;
mod command;
mod cpu;
mod findings;
mod functions;
mod launches;
mod layer;
mod media;
mod observing;
mod outputs;
mod processes;
mod python;
mod recording;
mod rig;
mod runtime;
mod rust;
mod sdk;
mod simulating;
mod supplements;
mod tensors;
mod torch;
mod traces;
mod verdict;
mod whole;
