//! The runtime's less common calls: queries, built-in tasks, sharing, and the small objects that they use.
//!
//! Each is a line of `conditions!`, in the order of the vendor's own checks. Its row in the table says
//! which objects it uses, creates and releases.

mod arguments;
mod objects;
mod queries;
mod sharing;
mod tasks;

use aclguard_hal::table::{Action, Function};

use self::arguments::Subject;
use self::objects::Entry;
use super::area::Area;
use super::decode::Decoder;
use super::runtime::problems::lifecycle::Problem;
use super::runtime::unmodelled::Unmodelled;
use crate::validator::prelude::*;

const MOST_ARGUMENTS: usize = 8;

type Handler = fn(&mut Subject) -> Verdict;

/// Makes a module's `handler`. A line is `function | ...: condition, ... => ending;`, where each part
/// calls a method of [`Subject`]. With no ending, the call does what its row says.
macro_rules! conditions {
    ($($($function:ident)|+ : $($step:ident($($argument:expr),*)),* $(=> $ending:ident($($last:expr),*))?;)*) => {
        pub(super) fn handler(function: aclguard_hal::table::Function) -> Option<super::Handler> {
            Some(match function {
                $($(aclguard_hal::table::Function::$function)|+ => |call| {
                    $(call.$step($($argument),*)?;)*
                    super::conditions!(@ending call $($ending($($last),*))?)
                },)*
                _ => return None,
            })
        }
    };
    (@ending $call:ident) => { $call.by_row() };
    (@ending $call:ident $ending:ident($($argument:expr),*)) => { $call.$ending($($argument),*) };
}
use conditions;

#[derive(Clone, Copy, Debug)]
pub struct AuxiliaryCall {
    function: Function,
    args: [Arg; MOST_ARGUMENTS],
    handler: Handler,
}

impl AuxiliaryCall {
    pub(super) fn row(&self) -> Unmodelled {
        let signature = self.function.signature();
        let first =
            |kind| Some(self.args.get(signature.find(|it| it.kind() == Some(kind))?)?.handle());
        Unmodelled::new(self.function, first)
    }

    pub(super) fn queues(&self) -> bool {
        matches!(self.function.signature().action, Action::Queues | Action::HoldsStream)
    }

    pub(super) fn rests_on_unread_memory(&self) -> bool {
        use Function::*;
        matches!(
            self.function,
            aclrtMemcpyAsyncWithDesc
                | aclrtMemcpyAsyncWithOffset
                | aclrtRandomNumAsync
                | aclrtSetStreamAttribute
        ) || self.function.signature().action == Action::HoldsStream
    }
}

impl Decoder<'_> {
    /// `None` for a function of another area.
    pub(super) fn auxiliary_call(&self) -> Option<AuxiliaryCall> {
        let modules = [queries::handler, tasks::handler, objects::handler, sharing::handler];
        let handler = modules.into_iter().find_map(|handler| handler(self.function))?;
        let args = core::array::from_fn(|index| self.value(index));
        Some(AuxiliaryCall { function: self.function, args, handler })
    }
}

#[derive(Default)]
pub(super) struct Auxiliary {
    objects: Table<'static, Entry>,
}

pub(super) enum Effect {
    /// The object awaits its handle.
    Create(Id<Entry>),
    /// `raw` is the handle that it gets back if the call fails.
    Destroy { object: Id<Entry>, raw: Option<u64> },
    /// The output is nothing that we follow, and may have the address of something destroyed.
    Lend,
}

impl Area for Auxiliary {
    fn judge(&mut self, base: &mut Validator, check: &mut Check, call: &Call) -> Verdict {
        let Call::Auxiliary(call) = call else { return Err(Stop::NoEffect) };
        (call.handler)(&mut Subject { area: self, base, check, call })
    }

    fn settle(
        &mut self,
        base: &mut Validator,
        effect: AreaEffect,
        _: Origin,
        outcome: Outcome,
        _: &mut Sink,
    ) -> Option<u64> {
        let AreaEffect::Auxiliary(effect) = effect else { return None };
        match (effect, outcome.output()) {
            (Effect::Create(object), raw @ Some(_)) | (Effect::Destroy { object, raw }, None) => {
                // Whatever had this handle was released out of our sight.
                if let Some(former) = raw.and_then(|raw| self.objects.find(raw)) {
                    self.objects.remove(former);
                }
                base.destroyed.revive(&mut self.objects, object, raw);
            }
            (Effect::Create(object), None) | (Effect::Destroy { object, .. }, Some(_)) => {
                self.objects.remove(object);
            }
            (Effect::Lend, output) => base.destroyed.forget(output?),
        }
        None
    }

    fn on_end(&mut self, _: &mut Validator, ended: Ended, finalized: Site, sink: &mut Sink) {
        if ended != Ended::Runtime {
            return;
        }
        for Entry { object, may_leak, .. } in self.objects.values_mut() {
            if core::mem::take(may_leak) {
                sink(Finding::new(
                    Problem::LiveAtFinalize { object: *object, finalized },
                    object.created,
                ));
            }
        }
    }

    fn live_object(&self, raw: u64) -> Option<Object> {
        self.objects.find(raw).map(|id| self.objects[id].object)
    }

    fn visit_unreleased(&self, visit: &mut dyn FnMut(Object)) {
        self.objects.values().filter(|it| it.may_leak).for_each(|it| visit(it.object));
    }

    fn visit_sites(&self, visit: &mut dyn FnMut(Site)) {
        self.objects.values().for_each(|it| visit(it.object.created));
    }
}
