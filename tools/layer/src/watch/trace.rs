//! Writes the run as an `.acl` file.
//!
//! A call is in the file before it is made, with `//= ?` for its result. If nothing else was written
//! by the time it returns, the result takes the place of the `?`.

use std::fmt::Write;
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::FileExt;
use std::path::Path;

use aclguard_checker::binder::Bound;
use aclguard_checker::recording::{LONGEST_LINE, Quoted, TRACE_HEADER, Variables, braced};
use aclguard_core::Site;
use aclguard_core::internal::{
    Arg, Call, Coding, ITEM_FIELDS, Jpeg, Operand, OperatorCall, OperatorLaunch, Preparation,
    Validator,
};
use aclguard_hal::table::{self, Function, ObjectKind, Parameter, Returns, Role, hccl};
use aclguard_hal::{AclCode, RunMode};
use aclguard_layer_protocol::{Record, trace_file};

use super::Answer;
use super::machine::Facts;
use super::pointees::{Named, Seen};
use crate::entry::Invocation;
use crate::report::{Channel, Reporter};

const UNANSWERED: &str = "?\n";
/// Programs close low descriptors that they did not open, and then get those numbers for their own files.
const LOWEST_DESCRIPTOR: i32 = 512;

pub struct Trace {
    file: File,
    length: u64,
    /// What is about to be written.
    text: String,
    error: Option<io::Error>,
    thread: u64,
    site: Option<Site>,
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

fn moved_up(file: File) -> File {
    // SAFETY: the file is open, and nothing else owns the new descriptor.
    unsafe {
        match libc::fcntl(file.as_raw_fd(), libc::F_DUPFD_CLOEXEC, LOWEST_DESCRIPTOR) {
            ..0 => file,
            descriptor => File::from_raw_fd(descriptor),
        }
    }
}

/// What to call the variables that hold objects of a kind.
fn noun(kind: ObjectKind) -> String {
    match kind {
        ObjectKind::PinnedMemory => "pinned".to_owned(),
        _ if kind.is_memory() => "memory".to_owned(),
        _ => {
            let name = format!("{kind:?}");
            name[..1].to_lowercase() + &name[1..]
        }
    }
}

impl Trace {
    pub fn create(first: &Path, channel: &Channel) -> Option<Self> {
        let path = trace_file(first, channel.number);
        let complain = |error: &_| {
            channel.send(Record::Gap(format!("cannot write {}: {error}", path.display())))
        };
        channel.await_start();
        // The command has emptied the first file, and removed the others of an earlier run.
        let open = || File::options().write(true).create_new(channel.number > 1).open(&path);
        let file = (channel.number > 0).then(|| open().inspect_err(complain).ok())??;
        let variables = Variables::default();
        let (file, text) = (moved_up(file), TRACE_HEADER.to_owned());
        let mut trace = Self {
            file,
            length: 0,
            text,
            error: None,
            thread: 1,
            site: None,
            variables,
            outputs: Vec::new(),
        };
        trace.write();
        Some(trace)
    }

    fn write(&mut self) {
        if self.error.is_none() {
            self.error = self.file.write_all_at(self.text.as_bytes(), self.length).err();
        }
        self.length += self.text.len() as u64;
        self.text.clear();
    }

    pub fn take_error(&mut self) -> Option<io::Error> {
        self.error.take()
    }

    pub fn describe(&mut self, Facts { chip, devices, run_mode }: Facts) {
        chip.into_iter().for_each(|chip| _ = writeln!(self.text, "//@ soc {}", chip.name()));
        let run_mode = if run_mode == RunMode::Device { "device" } else { "host" };
        _ = writeln!(self.text, "//@ devices {devices}\n//@ run-mode {run_mode}");
        self.write();
    }

    fn switch_to(&mut self, thread: u64) {
        if std::mem::replace(&mut self.thread, thread) != thread {
            _ = writeln!(self.text, "//@ thread {thread}");
        }
    }

    /// Says who makes the next call, and where.
    pub fn locate(&mut self, thread: u64, site: Site, reporter: &Reporter) {
        self.switch_to(thread);
        if site != Site::Token(0) && self.site.replace(site) != Some(site) {
            let spot = reporter.spot(site);
            _ = write!(self.text, "//@ site {} {}", Quoted(spot.file.as_bytes()), spot.line);
            if let Some(function) = spot.function {
                let function: String =
                    function.chars().filter(|c| !c.is_control()).take(200).collect();
                _ = write!(self.text, "  // in {function}");
            }
            self.text.push('\n');
        }
    }

    fn value(&self, arg: Arg) -> String {
        match arg {
            Arg::Int(value) => value.to_string(),
            Arg::Local => "&pageable".to_owned(),
            Arg::Address { base, offset: Some(offset) }
                if let Some(name) = self.variables.get(base) =>
            {
                if offset == 0 {
                    name.to_owned()
                } else {
                    format!("{name} + {offset}")
                }
            }
            Arg::Address { .. } | Arg::Unknown => "unknown".to_owned(),
        }
    }

    fn pointer(&self, arg: Arg) -> String {
        if arg == Arg::Int(0) { "NULL".to_owned() } else { self.value(arg) }
    }

    pub fn event(&mut self, event: &Call<'_>, argument: Option<Arg>) {
        let argument = argument.map(|arg| self.pointer(arg)).unwrap_or_default();
        _ = match event {
            Call::EnterCallback(_) => writeln!(self.text, "//@ callback-enter {argument}"),
            Call::SourceChanged(_) => writeln!(self.text, "//@ changed {argument}"),
            Call::Visit(Operand { size, write, .. }) => {
                let size = size.unwrap_or(1).min(i64::MAX as u64);
                let verb = if *write { "writes" } else { "reads" };
                writeln!(self.text, "//@ cpu-{verb} {argument}, {size}")
            }
            _ => writeln!(self.text, "//@ callback-exit"),
        };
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
    }

    pub fn call(
        &mut self,
        invocation: &Invocation,
        call: &Call<'_>,
        args: &[Arg],
        seen: Option<&Seen>,
    ) -> Line {
        let (name, mut output) = (invocation.callee.name, None);
        let statement = match (*call, invocation.function()) {
            (Call::Launch { .. }, _) => {
                let stream = invocation.launch_stream().map_or(Arg::Unknown, |index| args[index]);
                self.text += "//@ kernel opaque\n";
                format!("/* {name} */ aclnnLaunch(NULL, 0, executor, {})", self.pointer(stream))
            }
            (Call::Operator(OperatorCall::Launch(OperatorLaunch { kind, .. })), _) => {
                self.text += if kind.is_some() { "//@ kernel opaque\n" } else { "" };
                let stream = invocation.launch_stream().map_or(Arg::Unknown, |index| args[index]);
                let [workspace, executor, stream] =
                    [args[0], args[2], stream].map(|it| self.pointer(it));
                format!("{name}({workspace}, {}, {executor}, {stream})", self.value(args[1]))
            }
            (Call::Operator(OperatorCall::Prepare(call)), _) => {
                self.preparation(name, &call, &mut output)
            }
            (_, Some(function)) => {
                seen.into_iter().for_each(|seen| self.describe_pointees(function, seen));
                self.table_call(invocation, function, args, seen.map(|it| &it.bound), &mut output)
            }
            (_, None) => format!("{name}()"),
        };
        _ = write!(self.text, "{statement};  //= {UNANSWERED}");
        self.write();
        Line {
            end: self.length,
            output,
            outputs: std::mem::take(&mut self.outputs),
            was_blocked: false,
        }
    }

    fn preparation(
        &mut self,
        name: &str,
        call: &Preparation<'_>,
        output: &mut Option<String>,
    ) -> String {
        if let Some((code, reason)) = call.refusal {
            _ = writeln!(self.text, "//@ refused {} {}", code.0, Quoted(reason.as_bytes()));
        }
        let parameters = call.operator.map_or(&[][..], |it| it.preparation().parameters);
        let text = |(index, &arg): (usize, &Arg)| match parameters.get(index) {
            Some(parameter) => self.argument(parameter, arg, None),
            None => self.value(arg),
        };
        let mut texts: Vec<_> = call.args.iter().enumerate().map(text).collect();
        if let (Some(Arg::Local), Some(executor)) = (call.args.last(), texts.last_mut()) {
            *executor = format!("&{}", output.insert(self.variables.take("executor")));
        }
        format!("{name}({})", texts.join(", "))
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
            let value = seen
                .value_text
                .as_ref()
                .map_or_else(|| self.value(value), |text| Quoted(text).to_string());
            _ = writeln!(self.text, "{} = {value};", function.signature().parameters[index].name);
        }
        if let Some((address, number)) = seen.variable.zip(seen.descriptor) {
            _ = writeln!(self.text, "fd_{address:x} = {number};");
        }
    }

    fn table_call(
        &mut self,
        invocation: &Invocation,
        function: Function,
        args: &[Arg],
        seen: Option<&Bound>,
        output: &mut Option<String>,
    ) -> String {
        let signature = function.signature();
        if let (Some(0), [Arg::Address { base, .. }, size, ..]) =
            (signature.position(Role::Registers), args)
            && self.variables.get(*base).is_none()
        {
            let name = self.variables.take("pageable");
            _ = writeln!(self.text, "{name} = malloc({});", self.value(*size));
            self.variables.assign(name, *base);
        }
        let parameters = signature.parameters.iter().zip(args);
        let mut texts: Vec<_> = parameters
            .filter(|(parameter, _)| parameter.role != Role::Variadic)
            .map(|(parameter, &arg)| self.argument(parameter, arg, seen))
            .collect();
        self.spell_for_hccl(function, args, seen, &mut texts);
        let plan = invocation.plan.filter(|plan| plan.is_modelled);
        let mut target = String::new();
        if let Some(index) = plan.and_then(|plan| plan.output)
            && let (Role::Gives(kind), Arg::Local) = (signature.parameters[index].role, args[index])
        {
            texts[index] = format!("&{}", output.insert(self.variables.take(&noun(kind))));
        } else if let Some(kind) = plan.and(signature.returns.kind()) {
            target = format!("{} = ", output.insert(self.variables.take(&noun(kind))));
        }
        format!("{target}{}({})", signature.name, texts.join(", "))
    }

    /// Writes the arguments that only HCCL has, and the names of its constants.
    fn spell_for_hccl(
        &mut self,
        function: Function,
        args: &[Arg],
        seen: Option<&Bound>,
        texts: &mut [String],
    ) {
        let parameters = function.signature().parameters;
        let is_list = |role| matches!(role, Role::PerRank | Role::PerPair);
        let all = seen.and_then(|it| it.integers.as_deref()).unwrap_or_default();
        let length = all.len().checked_div(parameters.iter().filter(|it| is_list(it.role)).count());
        let mut lists = all.chunks(length.unwrap_or(1).max(1));
        for ((parameter, &arg), text) in parameters.iter().zip(args).zip(texts) {
            let named = |prefix| hccl::name_of(prefix, arg.int()?).map(str::to_owned);
            let spelled = match (parameter.role, parameter.c_type) {
                (Role::Int, "HcclDataType") => named("HCCL_DATA_TYPE_"),
                (Role::Int, "HcclReduceOp") => named("HCCL_REDUCE_"),
                _ if arg != Arg::Local => None,
                (role, _) if is_list(role) => lists.next().map(braced),
                (Role::Transfers, _) => seen.and_then(|it| it.handles.as_deref()).map(|fields| {
                    let item =
                        |it: &[Arg]| Vec::from_iter(it.iter().map(|&it| self.value(it))).join(", ");
                    let items =
                        fields.chunks(ITEM_FIELDS.len()).map(|it| format!("{{{}}}", item(it)));
                    format!("{{{}}}", Vec::from_iter(items).join(", "))
                }),
                (Role::GivesEach(kind), _) if !all.is_empty() => {
                    self.outputs = all.iter().map(|_| self.variables.take(&noun(kind))).collect();
                    Some(format!("{{&{}}}", self.outputs.join(", &")))
                }
                _ => None,
            };
            spelled.into_iter().for_each(|spelled| *text = spelled);
        }
    }

    fn argument(&self, parameter: &Parameter, arg: Arg, seen: Option<&Bound>) -> String {
        match (arg, parameter.role, seen) {
            (Arg::Int(value), Role::CopyKind, _) => {
                let mut kinds =
                    table::CONSTANTS.iter().filter(|(name, _)| name.starts_with("ACL_MEMCPY_"));
                kinds
                    .find(|(_, kind)| *kind == value)
                    .map_or(value.to_string(), |(name, _)| (*name).to_owned())
            }
            (Arg::Int(_), role, _) if role.is_integer() => self.value(arg),
            (Arg::Local, role, Some(Bound { text: Some(text), .. })) if role.is_text() => {
                Quoted(text).to_string()
            }
            (Arg::Local, Role::Integers | Role::Dims, Some(Bound { integers: Some(list), .. })) => {
                braced(list)
            }
            (Arg::Local, Role::Strides, Some(Bound { strides: Some(list), .. })) => braced(list),
            (
                Arg::Local,
                Role::Members(_) | Role::InputBuffers,
                Some(Bound { handles: Some(list), .. }),
            )
            | (Arg::Local, Role::OutputBuffers, Some(Bound { outputs: Some(list), .. })) => {
                format!(
                    "{{{}}}",
                    list.iter().map(|&it| self.pointer(it)).collect::<Vec<_>>().join(", ")
                )
            }
            (Arg::Local, Role::Descriptor, Some(Bound { variable: Some(address), .. })) => {
                format!("&fd_{address:x}")
            }
            (Arg::Local, role, _) if !role.is_memory() => format!("&{}", parameter.name),
            _ => self.pointer(arg),
        }
    }

    /// `foreseen` is the code that the call's findings give.
    pub fn result(
        &mut self,
        thread: u64,
        call: &Invocation,
        line: Line,
        answer: Answer,
        foreseen: Option<AclCode>,
        validator: &Validator<'_>,
    ) {
        let Answer { code, output, workspace } = answer;
        // A failure on the call's own line is known to the reader beforehand, as it was not to us.
        let is_plain = code == AclCode::SUCCESS || Some(code) == foreseen;
        if line.end == self.length && is_plain && !line.was_blocked {
            self.length -= UNANSWERED.len() as u64;
        } else {
            self.switch_to(thread);
            self.text += "//@ return ";
        }
        _ = write!(self.text, "{}", code.0);
        workspace
            .into_iter()
            .for_each(|size| _ = write!(self.text, " workspaceSize={}", size as i64));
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
        let has_given = code == AclCode::SUCCESS && !line.outputs.is_empty();
        let mut handles =
            has_given.then(|| super::ranks::handles_given(call)).flatten().into_iter().flatten();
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
