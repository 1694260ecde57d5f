//! Makes one call of a file: its arguments in, its outputs back into variables.

use std::collections::HashSet;

use aclguard_core::internal::{
    Arg, Call, ConfigFile, Decoder, Family, GraphCall, KernelKind, MOST_CONFIG_BYTES, Settings,
    clears_graph_output,
};
use aclguard_hal::table::{self, Function, Role};

use super::callees::Callee;
use super::inference::{self, Inference, Seen};
use super::syntax::{CallSyntax, Expression, Form};
use super::tokens::{Mistake, Parsed};
use super::values::{Value, Variables};
use crate::program::{Program, Recorded, Returned};
use crate::{FileContents, Files};

/// No process has this much address space, so we do not follow what `malloc` makes of it.
const HOPELESS_MALLOC: u64 = 1 << 47;
/// Keeps the summary small, whatever the file calls.
const MOST_UNMODELLED_NAMES: usize = 1024;

/// What a call's arguments can refer to.
pub struct Surroundings<'a> {
    pub variables: Variables,
    pub files: &'a dyn Files,
    pub absent: HashSet<String>,
    pub inference: Inference,
    pub settings: Settings,
    pub thread: u64,
    /// From a `//@ kernel` that waits for its call.
    pub kernel: Option<KernelKind>,
}

/// A call whose name and arguments have passed their checks.
pub struct Prepared<'a> {
    pub(super) syntax: &'a CallSyntax<'a>,
    pub(super) callee: Callee,
    pub(super) args: Vec<Arg>,
    pub(super) values: Vec<Value>,
}

pub fn receiver<'a>(argument: &Expression<'a>) -> Option<&'a str> {
    if let Form::AddressOf(name) = argument.form { Some(name) } else { None }
}

impl<'a> Prepared<'a> {
    pub fn new(syntax: &'a CallSyntax<'a>, variables: &Variables) -> Parsed<Self> {
        let callee = Callee::of(syntax)?;
        let values = syntax
            .arguments
            .iter()
            .map(|argument| variables.evaluate(argument))
            .collect::<Parsed<Vec<_>>>()?;
        let args: Vec<_> = values.iter().map(Value::arg).collect();
        callee.check_arguments(syntax, &args)?;
        Ok(Self { syntax, callee, args, values })
    }

    /// The argument that receives the handle or number which the call gives.
    fn output_index(&self) -> usize {
        use Function::*;
        match self.callee {
            Callee::Vendor(aclmdlRICaptureEnd | aclmdlRICaptureTaskGrpEnd) => 1,
            Callee::Vendor(aclmdlRICaptureGetInfo) => 2,
            _ => 0,
        }
    }

    /// The variable that names what the call creates.
    pub fn created_name(&self, target: Option<&'a str>) -> Option<&'a str> {
        let first = self.syntax.arguments.get(self.output_index());
        match (self.callee, first.map(|first| &first.form)) {
            (Callee::Malloc, _) => target,
            (
                Callee::Vendor(Function::aclrtHostRegister | Function::aclrtHostRegisterV2),
                Some(Form::Name(name)),
            ) => Some(name),
            (Callee::Vendor(function), _) if inference::returns_object(function) => target,
            (Callee::Vendor(function), _)
                if self.output_index() == 0
                    && let Some(index) = inference::first_output(function) =>
            {
                receiver(self.syntax.arguments.get(index)?)
            }
            _ => receiver(first?),
        }
    }

    /// Makes the call, and returns its result.
    pub fn make(
        &self,
        program: &mut Program<'_>,
        surroundings: &mut Surroundings<'_>,
    ) -> Parsed<Value> {
        let arg = |index: usize| self.args.get(index).copied().unwrap_or(Arg::Unknown);
        let workspace = arg(0).workspace(arg(1));
        let mut seen = Seen::default();
        let call = match self.callee {
            Callee::Vendor(function) => {
                seen = self.look_behind_pointers(function, surroundings);
                seen.decode(&Decoder {
                    function,
                    args: &self.args,
                    config: self.config(surroundings),
                })
            }
            Callee::Operator => Call::Launch {
                stream: arg(3).handle(),
                operands: workspace.as_slice(),
                kind: surroundings.kernel,
            },
            Callee::Malloc if arg(0).size().is_none_or(|size| size < HOPELESS_MALLOC) => {
                Call::Allocate { family: Family::Pageable, size: arg(0).size(), padded: false }
            }
            Callee::Free => arg(0).pointer().map_or(Call::Harmless, |pointer| Call::Free {
                family: Family::Pageable,
                pointer,
                synchronize: false,
            }),
            Callee::Malloc | Callee::Other => Call::Harmless,
        };
        self.count(program, &call);
        let recorded = Recorded { id: self.recorded_id(&call), ..self.recorded() };
        let returned = program.play(surroundings.thread, &call, recorded);
        let returned = returned
            .map_err(|full| Mistake::new(self.syntax.name_span.clone(), full.to_string()))?;
        if let (Callee::Vendor(function), true) = (self.callee, inference::concerns(&call)) {
            return Ok(self.bind_inference(function, &call, &seen, &returned, surroundings));
        }
        Ok(self.bind_outputs(&call, &returned, surroundings))
    }

    fn config(&self, surroundings: &Surroundings<'_>) -> ConfigFile {
        match self.values.first().filter(|_| self.callee == Callee::Vendor(Function::aclInit)) {
            Some(Value::Plain(Arg::Int(0))) => ConfigFile::None,
            Some(Value::Text(path)) if path.is_empty() => ConfigFile::None,
            Some(Value::Text(path)) if surroundings.absent.contains(&**path) => ConfigFile::Missing,
            Some(Value::Text(path)) => match surroundings.files.read(path, MOST_CONFIG_BYTES + 1) {
                FileContents::Bytes(bytes) => ConfigFile::parse(&bytes),
                FileContents::NotRegular => ConfigFile::NotRegular,
                FileContents::Unknown => ConfigFile::Unknown,
            },
            Some(Value::Plain(_) | Value::Integers(_)) | None => ConfigFile::Unknown,
        }
    }

    fn count(&self, program: &mut Program<'_>, call: &Call<'_>) {
        let summary = &mut program.summary;
        summary.calls += u64::from(!matches!(self.callee, Callee::Malloc | Callee::Free));
        if self.callee == Callee::Other || matches!(call, Call::Unmodelled { .. }) {
            let has_room = summary.unmodelled.len() < MOST_UNMODELLED_NAMES
                || summary.unmodelled.contains_key(self.syntax.name);
            *summary
                .unmodelled
                .entry(if has_room { self.syntax.name } else { "others" }.to_owned())
                .or_default() += 1;
            return;
        }
        let is_callback = matches!(call, Call::LaunchCallback { .. } | Call::LaunchHostFunc { .. });
        let matters = |role| {
            matches!(role, Role::Int | Role::Context | Role::Stream | Role::Event | Role::Notify)
                || (role == Role::Memory && !is_callback)
                || (matches!(role, Role::Data | Role::Text) && inference::concerns(call))
                || (role == Role::Handle && matches!(call, Call::Graph(_)))
        };
        let is_unknown =
            |arg: &Arg| matches!(arg, Arg::Unknown | Arg::Address { offset: None, .. });
        let mut arguments = self.callee.parameters().into_iter().flatten().zip(&self.args);
        let has_unknown = arguments.any(|((_, role), arg)| matters(role) && is_unknown(arg));
        let has_unknown_file =
            matches!(call, Call::Init(ConfigFile::Unknown)) || inference::loads_unknown(call);
        summary.with_unknowns += u64::from(has_unknown || has_unknown_file);
    }

    /// The recorded value of the output that argument `index` receives, under either of its names.
    pub(super) fn recorded_output(&self, index: usize) -> Option<i64> {
        let outputs = &self.syntax.result.as_ref()?.outputs;
        let parameter = self
            .callee
            .parameters()
            .and_then(|mut parameters| parameters.nth(index))
            .map(|(name, _)| name);
        let names = [self.syntax.arguments.get(index).and_then(receiver), parameter];
        outputs.iter().find(|(name, _)| names.contains(&Some(name))).map(|(_, value)| *value)
    }

    fn recorded(&self) -> Recorded {
        let complete = match self.callee {
            Callee::Vendor(Function::aclrtStreamQuery) => {
                Some(const { table::known("ACL_STREAM_STATUS_COMPLETE") })
            }
            Callee::Vendor(Function::aclrtQueryEvent) => {
                Some(const { table::known("ACL_EVENT_STATUS_COMPLETE") })
            }
            Callee::Vendor(Function::aclrtQueryEventStatus) => {
                Some(const { table::known("ACL_EVENT_RECORDED_STATUS_COMPLETE") })
            }
            Callee::Vendor(Function::aclrtQueryEventWaitStatus) => {
                Some(const { table::known("ACL_EVENT_WAIT_STATUS_COMPLETE") })
            }
            _ => None,
        };
        let not_ready = complete.is_some_and(|complete| {
            self.recorded_output(1).is_some_and(|status| status != complete)
        });
        Recorded {
            code: self.syntax.result.as_ref().map(|result| result.code),
            not_ready,
            id: None,
        }
    }

    fn bind_outputs(
        &self,
        call: &Call<'_>,
        returned: &Returned,
        surroundings: &mut Surroundings<'_>,
    ) -> Value {
        let returns_code = match self.callee {
            Callee::Vendor(function) => function.signature().returns == "aclError",
            Callee::Operator => true,
            Callee::Malloc | Callee::Free | Callee::Other => false,
        };
        if let Returned::Failed(code) = returned {
            if matches!(call, Call::Graph(GraphCall::End { .. }))
                && code.is_some_and(clears_graph_output)
                && let Some(graph) = self.syntax.arguments.get(1).and_then(receiver)
            {
                surroundings.variables.set(graph, Value::int(0));
            }
            return code
                .filter(|_| returns_code)
                .map_or(Value::UNKNOWN, |code| Value::int(code.0.into()));
        }
        let settings = surroundings.settings;
        let first = match (call, self.callee, returned) {
            (
                Call::GetDevice | Call::Graph(GraphCall::ExchangeMode(_)),
                _,
                &Returned::Known(number),
            )
            | (Call::Graph(GraphCall::GetInfo(_)), _, &Returned::Known(number @ 0)) => {
                Some(Value::int(number as i64))
            }
            (_, Callee::Vendor(Function::aclrtGetDeviceCount), _) => {
                Some(Value::int(settings.devices.into()))
            }
            (_, Callee::Vendor(Function::aclrtGetRunMode), _) => {
                Some(Value::int(settings.run_mode as i64))
            }
            (_, _, &(Returned::New(raw) | Returned::Known(raw))) if gives_handle(call) => {
                Some(Value::address(raw))
            }
            _ => None,
        };
        for (index, argument) in self.syntax.arguments.iter().enumerate() {
            let Some(name) = receiver(argument) else { continue };
            let known = first.clone().filter(|_| index == self.output_index());
            let recorded =
                self.recorded_output(index).filter(|_| !gives_handle(call)).map(Value::int);
            surroundings.variables.set(name, recorded.or(known).unwrap_or(Value::UNKNOWN));
        }
        match first {
            Some(address) if self.callee == Callee::Malloc => address,
            _ if returns_code && !matches!(call, Call::Unmodelled { .. }) => Value::int(0),
            _ => Value::UNKNOWN,
        }
    }
}

fn gives_handle(call: &Call<'_>) -> bool {
    matches!(
        call,
        Call::CreateContext(_)
            | Call::GetCurrentContext
            | Call::CreateStream { .. }
            | Call::GetDefaultStream
            | Call::CreateEvent(_)
            | Call::CreateNotify { .. }
            | Call::Allocate { .. }
            | Call::Graph(
                GraphCall::End { .. } | GraphCall::GetInfo(_) | GraphCall::EndGroup { .. }
            )
    )
}
