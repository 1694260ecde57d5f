//! Writes the run as an `.acl` file.
//!
//! A call is in the trace before it is made, with `//= ?` for its result. If nothing else was written
//! by the time it returns, the result takes the place of the `?`.

mod arguments;
mod file;

use std::borrow::Cow;
use std::fmt::Write;
use std::io;
use std::path::Path;

use aclguard_checker::binder::Bound;
use aclguard_checker::recording::{LONGEST_LINE, Quoted, TRACE_HEADER, Variables};
use aclguard_core::Site;
use aclguard_core::internal::{
    Arg, Call, Coding, Jpeg, Operand, OperatorCall, OperatorLaunch, Preparation, Validator,
};
use aclguard_hal::AclCode;
use aclguard_hal::table::{Function, Header, ObjectKind, Returns, Role};
use rustc_hash::FxHashMap;

use self::file::TraceFile;
use crate::pointees::{Named, Seen};
use crate::report::{Channel, Reporter};
use crate::{Answer, Facts, Invocation};

const UNANSWERED: &str = "?\n";
const ROUND: [char; 2] = ['(', ')'];

pub struct Trace {
    file: TraceFile,
    /// What is about to be written.
    text: String,
    thread: u64,
    site: usize,
    /// The line that names each site.
    sites: FxHashMap<usize, String>,
    variables: Variables,
    /// Those of the line that is being written.
    outputs: Vec<String>,
}

/// A call's line.
pub struct Line {
    /// The length of the file just after it.
    end: u64,
    /// The variable that receives what it gives out.
    output: Option<String>,
    /// The same for a call that gives several handles.
    outputs: Vec<String>,
    /// Only another thread's call can end it, so the reader must be told when it does.
    pub was_blocked: bool,
}

/// What to call the variables that hold objects of a kind.
fn noun(kind: ObjectKind) -> Cow<'static, str> {
    match kind {
        ObjectKind::PinnedMemory => "pinned".into(),
        // Each operator makes several, so the name is not worked out.
        ObjectKind::Tensor => "tensor".into(),
        _ if kind.is_memory() => "memory".into(),
        _ => {
            let name = format!("{kind:?}");
            (name[..1].to_lowercase() + &name[1..]).into()
        }
    }
}

fn site_line(site: Site, reporter: &Reporter) -> String {
    let spot = reporter.spot(site);
    let mut line = format!("//@ site {} {}", Quoted(spot.file.as_bytes()), spot.line);
    if let Some(function) = spot.function {
        line += "  // in ";
        line.extend(function.chars().filter(|c| !c.is_control()).take(200));
    }
    line + "\n"
}

impl Trace {
    pub fn create(first: &Path, channel: &Channel) -> Option<Self> {
        let mut trace = Self {
            file: TraceFile::create(first, channel)?,
            text: TRACE_HEADER.to_owned(),
            thread: 1,
            site: 0,
            sites: FxHashMap::default(),
            variables: Variables::default(),
            outputs: Vec::new(),
        };
        trace.write();
        trace.flush();
        Some(trace)
    }

    fn write(&mut self) {
        self.file.append(self.text.as_bytes());
        self.text.clear();
    }

    /// For when the process may hang or end, so that whoever then reads the file finds all calls.
    pub fn flush(&mut self) {
        self.file.flush();
    }

    pub fn take_error(&mut self) -> Option<io::Error> {
        self.file.error.take()
    }

    pub fn describe(&mut self, facts: &Facts) {
        facts
            .chip()
            .into_iter()
            .for_each(|chip| _ = writeln!(self.text, "//@ soc {}", chip.name()));
        let run_mode = if facts.runs_on_device { "device" } else { "host" };
        _ = writeln!(self.text, "//@ devices {}\n//@ run-mode {run_mode}", facts.devices);
        self.write();
    }

    fn switch_to(&mut self, thread: u64) {
        if std::mem::replace(&mut self.thread, thread) != thread {
            self.text += "//@ thread ";
            self.number(thread);
            self.text.push('\n');
        }
    }

    /// Says who makes the next call, and where.
    pub fn locate(&mut self, thread: u64, site: Site, reporter: &Reporter) {
        self.switch_to(thread);
        if let Site::Token(token @ 1..) = site
            && std::mem::replace(&mut self.site, token) != token
        {
            self.text += self.sites.entry(token).or_insert_with(|| site_line(site, reporter));
        }
    }

    pub fn event(&mut self, event: &Call<'_>, argument: Option<Arg>) {
        self.text += match event {
            Call::EnterCallback(_) => "//@ callback-enter ",
            Call::SourceChanged(_) => "//@ changed ",
            Call::Visit(Operand { write: true, .. }) => "//@ cpu-writes ",
            Call::Visit(_) => "//@ cpu-reads ",
            _ => "//@ callback-exit",
        };
        argument.into_iter().for_each(|arg| self.pointer(arg));
        if let Call::Visit(Operand { size, .. }) = event {
            _ = write!(self.text, ", {}", size.unwrap_or(1).min(i64::MAX as u64));
        }
        self.text.push('\n');
        self.write();
    }

    /// The value no longer names what it did.
    pub fn forget(&mut self, raw: u64) {
        self.variables.forget(raw);
    }

    pub fn end_thread(&mut self, thread: u64) {
        _ = writeln!(self.text, "//@ thread-end {thread}");
    }

    pub fn stalled(&mut self, thread: u64) {
        self.switch_to(thread);
        self.text += "//@ stalled\n";
        self.write();
        self.flush();
    }

    pub fn call(
        &mut self,
        invocation: &Invocation,
        call: &Call<'_>,
        args: &[Arg],
        seen: Option<&Seen>,
    ) -> Line {
        let (name, mut output) = (invocation.callee.name, None);
        let stream = || invocation.launch_stream().map_or(Arg::Unknown, |index| args[index]);
        match (call, invocation.function()) {
            (Call::Launch { .. }, _) => {
                self.text.extend([
                    "//@ kernel opaque\n/* ",
                    name,
                    " */ aclnnLaunch(NULL, 0, executor, ",
                ]);
                self.pointer(stream());
                self.text.push(')');
            }
            (Call::Operator(OperatorCall::Launch(OperatorLaunch { kind, .. })), _) => {
                self.text.extend([if kind.is_some() { "//@ kernel opaque\n" } else { "" }, name]);
                let args = [args[0], args[1], args[2], stream()].into_iter().enumerate();
                self.list(ROUND, args, |it, (index, arg)| match index {
                    1 => it.value(arg),
                    _ => it.pointer(arg),
                });
            }
            (Call::Operator(OperatorCall::Prepare(call)), _) => {
                output = self.preparation(name, call)
            }
            (_, Some(function)) => {
                seen.into_iter().for_each(|seen| self.describe_pointees(function, seen));
                output = self.table_call(invocation, function, args, seen.map(|it| &it.bound));
            }
            (_, None) => self.text.extend([name, "()"]),
        }
        self.text += ";  //= ";
        self.text += UNANSWERED;
        self.write();
        let outputs = std::mem::take(&mut self.outputs);
        Line { end: self.file.length, output, outputs, was_blocked: false }
    }

    /// Returns the variable that receives the executor.
    fn preparation(&mut self, name: &str, call: &Preparation<'_>) -> Option<String> {
        if let Some((code, reason)) = call.refusal {
            _ = writeln!(self.text, "//@ refused {} {}", code.0, Quoted(reason.as_bytes()));
        }
        let parameters = call.operator.map_or(&[][..], |it| it.preparation().parameters);
        let mut output = None;
        self.text += name;
        self.list(ROUND, call.args.iter().enumerate(), |it, (index, &arg)| {
            match parameters.get(index) {
                _ if index + 1 == call.args.len() && arg == Arg::Local => {
                    output = Some(it.receiver("executor"))
                }
                Some(parameter) => it.argument(parameter, arg, None),
                None => it.value(arg),
            }
        });
        output
    }

    /// The lines that give the reader what the call finds behind its pointers.
    fn describe_pointees(&mut self, function: Function, seen: &Seen) {
        let file = seen.file.as_ref().and_then(|(name, named)| match named {
            Named::Absent => Some(format!("absent {}", Quoted(name))),
            Named::Text(text) => Some(format!("file {} {}", Quoted(name), Quoted(text))),
            Named::Model(model) => {
                Some(format!("model {} {}", Quoted(name), model.directive.as_ref()?))
            }
            Named::Unreadable => None,
        });
        if let Some(file) = file.filter(|file| file.len() + 8 < LONGEST_LINE) {
            _ = writeln!(self.text, "//@ {file}");
        }
        let seen = &seen.bound;
        _ = match seen.jpeg {
            Some(Jpeg::Frame { coding, width, height }) => {
                let coding = match coding {
                    Coding::Sequential => "sequential",
                    Coding::Progressive => "progressive",
                    Coding::Arithmetic => "arithmetic",
                };
                writeln!(self.text, "//@ jpeg {coding} {width} {height}")
            }
            Some(Jpeg::Jpeg2000) => writeln!(self.text, "//@ jpeg jpeg2000"),
            Some(Jpeg::Unreadable) => writeln!(self.text, "//@ jpeg unreadable"),
            None => Ok(()),
        };
        let holder = function
            .signature()
            .find(|it| matches!(it, Role::LoadOption | Role::Exchanges | Role::RootInfo));
        if let Some((index, value)) = holder.zip(seen.value) {
            self.text.extend([function.signature().parameters[index].name, " = "]);
            match &seen.value_text {
                Some(text) => _ = write!(self.text, "{}", Quoted(text)),
                None => self.value(value),
            }
            self.text += ";\n";
        }
        if let Some((address, number)) = seen.variable.zip(seen.descriptor) {
            _ = writeln!(self.text, "fd_{address:x} = {number};");
        }
    }

    /// Returns the variable that receives what the call gives out.
    fn table_call(
        &mut self,
        invocation: &Invocation,
        function: Function,
        args: &[Arg],
        seen: Option<&Bound>,
    ) -> Option<String> {
        let signature = function.signature();
        if let ([first, ..], [Arg::Address { base, .. }, size, ..]) = (signature.parameters, args)
            && first.role == Role::Registers
            && self.variables.get(*base).is_none()
        {
            let name = self.variables.take("pageable");
            self.text.extend([&name, " = malloc("]);
            self.value(*size);
            self.text += ");\n";
            self.variables.assign(name, *base);
        }
        let plan = invocation.plan.filter(|plan| plan.is_modelled);
        let gives = |&index: &usize| {
            matches!((signature.parameters[index].role, args[index]), (Role::Gives(_), Arg::Local))
        };
        let through = plan.and_then(|plan| plan.output).filter(gives);
        let returned = plan.and(signature.returns.kind()).filter(|_| through.is_none());
        let mut output = returned.map(|kind| self.variables.take(&noun(kind)));
        output.iter().for_each(|name| self.text.extend([name, " = "]));
        self.text += signature.name;
        let given = signature.parameters.iter().zip(args).enumerate();
        let given = given.filter(|(_, (parameter, _))| parameter.role != Role::Variadic);
        self.list(ROUND, given, |it, (index, (parameter, &arg))| match parameter.role {
            Role::Gives(kind) if through == Some(index) => output = Some(it.receiver(&noun(kind))),
            _ if signature.header == Header::Hccl => it.hccl_argument(function, (index, arg), seen),
            _ => it.argument(parameter, arg, seen),
        });
        output
    }

    /// `foreseen` is the code that the call's findings give.
    pub fn result(
        &mut self,
        thread: u64,
        call: &Invocation,
        line: Line,
        answer: Answer<'_>,
        foreseen: Option<AclCode>,
        validator: &Validator<'_>,
    ) {
        let Answer { code, output, workspace, handles } = answer;
        // A failure on the call's own line is known to the reader beforehand, as it was not to us.
        let is_plain = code == AclCode::SUCCESS || Some(code) == foreseen;
        if line.end == self.file.length && is_plain && !line.was_blocked {
            self.file.length -= UNANSWERED.len() as u64;
        } else {
            self.switch_to(thread);
            self.text += "//@ return ";
        }
        self.number(code.0);
        if let Some(size) = workspace {
            self.text += " workspaceSize=";
            self.number(size as i64);
        }
        let given = call.plan.and_then(|plan| plan.signature.parameters.get(plan.output?));
        let gives_memory = call
            .plan
            .is_some_and(|it| it.signature.returns == Returns::Gives(ObjectKind::MediaMemory));
        match (output, line.output, given) {
            // A getter's result may be unknown to the reader, who knows the memory by its first name.
            (Some(raw @ 1..), Some(name), _)
                if gives_memory && self.variables.get(raw).is_some() =>
            {
                self.variables.rest(name);
            }
            (Some(raw @ 1..), Some(name), _) => {
                self.variables.assign_followed(name, raw, |raw| validator.knows(raw));
            }
            (None | Some(0), Some(name), _) => self.variables.rest(name),
            (Some(number), _, Some(parameter)) if !matches!(parameter.role, Role::Gives(_)) => {
                if !parameter.number().is_float {
                    _ = write!(self.text, " {}={}", parameter.name, number as i64);
                }
            }
            (Some(raw), ..) => self.variables.forget(raw),
            (None, ..) => {}
        }
        let mut handles = handles.iter().copied();
        for name in line.outputs {
            match handles.next() {
                Some(raw) => self.variables.assign_followed(name, raw, |raw| validator.knows(raw)),
                None => self.variables.rest(name),
            }
        }
        if call.function() == Some(Function::aclrtHostUnregister)
            && code == AclCode::SUCCESS
            && self.variables.get(call.words[0]).is_some_and(|name| name.starts_with("pageable"))
        {
            self.variables.forget(call.words[0]);
        }
        self.text.push('\n');
        self.write();
    }
}
