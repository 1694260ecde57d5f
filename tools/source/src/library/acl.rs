//! One AscendCL call: the program's values to the validator's arguments, and back.

use aclguard_checker::sources::{Source, Trust};
use aclguard_checker::vendor::{self, Callee, Creates, Invocation, Slot, Variables, is_input};
use aclguard_core::internal::Arg;
use aclguard_hal::table::{self, Action, Function, Header, ObjectKind, Parameter, Returns, Role};

use crate::machine::heap::{Address, Cell, Heap, Kind, Value};
use crate::machine::threads::Wait;
use crate::machine::{CallSite, Flow, Machine, Passed, Pending, Stage};
use crate::syntax::Operator;
use crate::texts::Position;

/// The longest array that any function reads.
const MOST_INTEGERS: i64 = 128;

/// The heap, as the vendor's library sees it.
struct Cells<'h, 'a> {
    heap: &'h mut Heap<'a>,
    read_only: Vec<Cell>,
    stride: Option<u8>,
}

impl Variables for Cells<'_, '_> {
    fn get(&self, slot: Slot) -> vendor::Value {
        plain(&self.heap.get(Cell(slot)))
    }

    fn set(&mut self, slot: Slot, value: vendor::Value) {
        let cell = Cell(slot);
        if !self.read_only.contains(&cell) && self.heap.get(cell).object().is_none() {
            let value = from_vendor(&value, self.stride).unwrap_or_else(|| self.heap.unknown());
            self.heap.set(cell, value);
        }
    }
}

pub(super) fn plain(value: &Value) -> vendor::Value {
    match *value {
        Value::Int(value) => vendor::Value::int(value),
        Value::Address(Address { base, offset, .. }) => {
            vendor::Value::Plain(Arg::Address { base, offset })
        }
        Value::Text(ref text) => vendor::Value::Text(text.clone()),
        _ => vendor::Value::UNKNOWN,
    }
}

fn from_vendor(value: &vendor::Value, stride: Option<u8>) -> Option<Value> {
    match value.arg() {
        Arg::Int(value) => Some(Value::Int(value)),
        Arg::Address { base, offset } => Some(Value::Address(Address { base, offset, stride })),
        Arg::Local | Arg::Unknown => None,
    }
}

/// Whether the function writes through this pointer.
fn is_written(Parameter { role, c_type, .. }: &Parameter) -> bool {
    match role {
        Role::Writes(_) | Role::Descriptor => true,
        // We know nothing else of a structure.
        Role::Data => !c_type.starts_with("const"),
        _ => role.is_output(),
    }
}

fn releases(callee: Callee) -> bool {
    callee.signature().is_some_and(|it| it.find(|role| matches!(role, Role::Releases(_))).is_some())
}

/// Whether it ends something that a handler may still need.
fn undoes(callee: Callee) -> bool {
    use Function::*;
    releases(callee)
        || callee.action() == Action::Closes
        || matches!(
            callee,
            Callee::Vendor(
                aclFinalize
                    | aclFinalizeReference
                    | aclrtResetDevice
                    | aclrtResetDeviceForce
                    | aclmdlUnload
                    | aclrtUnSubscribeReport
            )
        )
}

fn returns(name: &str) -> Returns {
    match table::Callee::named(name) {
        Some(table::Callee::OtherPreparation | table::Callee::Helper) => Returns::Code,
        named => named.and_then(table::Callee::signature).map_or(Returns::Nothing, |it| it.returns),
    }
}

impl<'a> Machine<'a> {
    pub(super) fn note_reached(&mut self, at: Position) {
        if self.world.stage == Stage::Checking {
            self.world.reached.insert(at);
        }
    }

    /// The result of a call that the path makes fail. It then has no effect.
    fn chosen_failure(&mut self, name: &str, at: Position) -> Option<Value> {
        let failure = match returns(name) {
            Returns::Code => const { table::known("ACL_ERROR_FAILURE") },
            returns => returns.kind().map(|_| 0)?,
        };
        // All calls of one macro share its position.
        let fork = self.fork(at.start as usize).within(name.len());
        (self.world.stage == Stage::Checking && self.world.chooser.fails(fork))
            .then_some(Value::Int(failure))
    }

    pub fn call_vendor<'s>(
        &'s mut self,
        name: &'s str,
        arguments: &'s [Passed],
        site: CallSite<'a>,
    ) -> Pending<'s, Value> {
        self.nested(async move |this| {
            let has_ellipsis = arguments.iter().any(|it| it.is_ellipsis);
            let callee = Callee::named(name).unwrap_or(Callee::Other);
            let callee = if has_ellipsis { callee } else { callee.taking(arguments.len()) };
            let mut arguments = this.aligned(callee, arguments);
            for argument in &mut arguments {
                argument.value = this.as_scalar(&argument.operand(), site.at).await?;
            }
            if this.world.stage == Stage::Surrounding && undoes(callee) {
                return Ok(Value::Int(0));
            }
            this.note_reached(site.at);
            if let Some(failure) = this.chosen_failure(name, site.at) {
                return Ok(failure);
            }
            if callee == Callee::Vendor(Function::aclrtProcessReport) {
                return this.process_report(&arguments, site).await;
            }
            this.before_waiting(callee, &arguments, site.at).await?;
            this.before_ending_video(callee, &arguments).await?;
            let result = this.vendor_call(name, callee, &mut arguments, site);
            this.finish_waiting().await?;
            Ok(result)
        })
    }

    /// A call that another thread must release holds this one up.
    async fn finish_waiting(&mut self) -> Flow<()> {
        let is_over = |this: &Self| !this.vendor.borrow().player.is_waiting(this.thread);
        self.wait_until(Wait::Long, is_over).await.map(drop)
    }

    /// One argument for each parameter. Those behind an ellipsis count from the end.
    fn aligned(&mut self, callee: Callee, arguments: &[Passed]) -> Vec<Passed> {
        let Some(wanted) = callee.parameters().map(<[_]>::len) else {
            return arguments.to_vec();
        };
        let first = arguments.iter().position(|it| it.is_ellipsis).unwrap_or(arguments.len());
        let last = arguments.iter().rposition(|it| it.is_ellipsis).map_or(first, |last| last + 1);
        let mut aligned = arguments[..first].to_vec();
        let missing = wanted.saturating_sub(first + arguments.len() - last);
        aligned.extend((0..missing).map(|_| Passed::from(self.heap.unknown())));
        aligned.extend_from_slice(&arguments[last..]);
        aligned
    }

    pub(super) fn vendor_call(
        &mut self,
        name: &str,
        callee: Callee,
        arguments: &mut [Passed],
        site: CallSite<'_>,
    ) -> Value {
        self.note_activity();
        if !self.assume_set_up(Some(callee), site.at) {
            return Value::Int(0);
        }
        let trust = self.follow_arguments(callee, arguments, site);
        if self.launch_foreign_task(name, callee, arguments, site.at, trust) {
            return Value::Int(0);
        }
        let signature = callee.signature();
        let parameters = signature.map_or(&[][..], |it| it.parameters);
        let mut values: Vec<_> = (arguments.iter().enumerate())
            .map(|(index, it)| self.for_vendor(&it.value, parameters.get(index).map(|it| it.role)))
            .collect();
        let unit = self.scale_sizes(callee, arguments, &mut values);
        let cell_of = |index: usize| {
            if let vendor::Value::Variable(slot) = values.get(index)? {
                Some(Cell(*slot))
            } else {
                None
            }
        };
        let is_output = |index: &usize| parameters.get(*index).is_none_or(is_written);
        let outputs: Vec<_> = (0..values.len()).filter(is_output).filter_map(cell_of).collect();
        let receivers = super::collectives::receivers(&values);
        let target = match callee.creates() {
            Creates::Through(index) => cell_of(index).zip(parameters.get(index)),
            _ => None,
        };
        // Python has no variable behind an output.
        let label = target.and_then(|(cell, _)| self.heap.label(cell));
        let keeps = callee.creates() == Creates::Result || self.program.is_python;
        let label = label.or(site.receiver.filter(|_| keeps).map(str::to_owned));
        let mut invocation = Invocation::new(name, callee, values);
        if let Action::Polls(over) = callee.action() {
            invocation.recorded_outputs = vec![None, Some(over)];
        }
        let unit_name = unit.as_ref().map(|it| self.name_of_unit(it));
        self.set_source(
            site.at,
            Source { name: label.clone(), trust, unit: unit_name, ..Source::default() },
        );
        self.note_unknown_handles(&invocation, arguments, site.at);
        let findings = self.findings();
        let mut result = self.make_call(&invocation, &outputs);
        let returns = returns(name);
        let returns_code = returns == Returns::Code;
        let has_failed = if returns_code {
            result.int().is_some_and(|code| code != 0)
        } else {
            returns.kind().is_some() && result == Value::Int(0)
        };
        if has_failed && self.findings() == findings && trust != Trust::Full {
            // We do not believe the failure, so the program goes on as after a success.
            outputs.iter().for_each(|&cell| self.overwrite(&Value::Pointer(cell)));
            return if returns_code { Value::Int(0) } else { self.heap.unknown() };
        }
        if has_failed {
            return result;
        }
        for (index, argument) in arguments.iter().enumerate().filter(|(index, _)| is_output(index))
        {
            let is_set = matches!(argument.value, Value::Pointer(cell) if self.heap.get(cell).object().is_none());
            let is_data = parameters.get(index).is_some_and(|it| {
                !matches!(it.role, Role::Data | Role::NewRootInfo) && !is_input(it.role)
            });
            if is_data
                && !is_set
                && receivers.is_empty()
                && !outputs.iter().any(|&it| self.cell_is(&argument.value, it))
            {
                self.overwrite(&argument.value);
            }
        }
        for (argument, parameter) in arguments.iter().zip(parameters) {
            if matches!(parameter.role, Role::Struct | Role::LargeStruct | Role::Data) {
                self.overwrite_pointees(&argument.value);
            }
        }
        if returns_code {
            result = Value::Int(0);
        } else if result.is_unknown() && !matches!(returns, Returns::Nothing | Returns::Creates(_))
        {
            result = self.same_answer(name, arguments);
        }
        let answers: Vec<_> = outputs.iter().map(|&cell| self.heap.get(cell)).collect();
        answers.into_iter().chain([result.clone()]).for_each(|it| self.heap.guesses.note_fact(it));
        if let (Value::Address(address), Some(kind)) = (&result, returns.kind()) {
            self.world.acl.note_made(address.base, kind);
        }
        match target.map(|(cell, parameter)| (self.heap.get(cell), parameter.role)) {
            Some((Value::Address(address), Role::Gives(kind))) => {
                self.world.acl.note_made(address.base, kind).unit = unit;
                self.note_name(address.base, label);
            }
            Some((Value::Int(id), Role::NewModelId)) => {
                _ = self.world.acl.models.insert(id, self.world.acl.last_token)
            }
            _ => {}
        }
        if let (Callee::Preparation(None), Some(&executor)) = (callee, outputs.last())
            && let Value::Address(address) = self.heap.get(executor)
        {
            self.world.acl.note_made(address.base, ObjectKind::Executor);
        }
        self.note_communicators(&receivers);
        self.note_effects(callee, arguments, &outputs);
        self.note_descriptor(callee, arguments, result)
    }

    /// A structure may point to arrays that the call fills.
    fn overwrite_pointees(&mut self, structure: &Value) {
        let structure = if let Value::Pointer(cell) = structure {
            self.heap.get(*cell)
        } else {
            structure.clone()
        };
        let Some(id) = self.heap.known_pointee(&structure).filter(|_| structure.is_unknown())
        else {
            return;
        };
        for cell in self.heap.cells(id) {
            let field = self.heap.get(cell);
            if matches!(field, Value::Pointer(_) | Value::Element(..) | Value::Object(_)) {
                self.overwrite(&field);
            }
        }
    }

    fn cell_is(&mut self, pointer: &Value, cell: Cell) -> bool {
        self.pointee_cell(pointer) == Some(cell)
    }

    fn findings(&self) -> u64 {
        let summary = &self.vendor.borrow().player.summary;
        summary.errors + summary.warnings + summary.allowed
    }

    /// `outputs` are the variables among the arguments that the call may set.
    pub(super) fn make_call(&mut self, invocation: &Invocation<'_>, outputs: &[Cell]) -> Value {
        let stride = self.program.is_python.then_some(1);
        let read_only =
            invocation.variables().map(Cell).filter(|cell| !outputs.contains(cell)).collect();
        let mut cells = Cells { heap: &mut self.heap, read_only, stride };
        let result = self.vendor.borrow_mut().call(invocation, &mut cells);
        result
            .ok()
            .and_then(|value| from_vendor(&value, stride))
            .unwrap_or_else(|| self.heap.unknown())
    }

    /// Asking again gives the same unknown, so that two loops over a model's inputs agree.
    pub fn same_answer(&mut self, name: &str, arguments: &[Passed]) -> Value {
        let guesses = &mut self.heap.guesses;
        let question = guesses.derived(Operator::Other, &Value::Text(name.into()), &Value::None);
        arguments
            .iter()
            .fold(question, |asked, it| guesses.derived(Operator::Other, &asked, &it.value))
    }

    /// Puts stand-ins in place, and says how far the call's findings can be believed.
    fn follow_arguments(
        &mut self,
        callee: Callee,
        arguments: &mut [Passed],
        site: CallSite<'_>,
    ) -> Trust {
        let parameters = callee.parameters().unwrap_or_default();
        let has = |role| parameters.iter().position(|it| it.role == role);
        let kind = has(Role::CopyKind).and_then(|index| arguments.get(index)?.value.int());
        let on_device = |names: [&str; 2]| {
            names.iter().any(|name| table::constant(name) == kind && kind.is_some())
        };
        let is_queued = has(Role::Uses(ObjectKind::Stream)).is_some()
            || has(Role::Releases(ObjectKind::Stream)).is_some();
        let is_for_operators = callee.signature().is_some_and(|it| it.header.is_for_operators());
        let mut is_foreign = false;
        for (index, argument) in arguments.iter_mut().enumerate() {
            argument.value = self.raw_pointer(&argument.value);
            let role = parameters.get(index).map_or(Role::Int, |it| it.role);
            const WITHIN: &str = "ACL_MEMCPY_DEVICE_TO_DEVICE";
            let kind = match role {
                Role::Writes(_) if on_device(["ACL_MEMCPY_HOST_TO_DEVICE", WITHIN]) => {
                    ObjectKind::DeviceMemory
                }
                Role::Reads(_) if on_device(["ACL_MEMCPY_DEVICE_TO_HOST", WITHIN]) => {
                    ObjectKind::DeviceMemory
                }
                _ if is_for_operators && role.kind() == Some(ObjectKind::Memory) => {
                    ObjectKind::DeviceMemory
                }
                Role::Jpeg if is_queued => ObjectKind::MediaMemory,
                _ => role.kind().unwrap_or(ObjectKind::Other),
            };
            if role == Role::ModelId
                && let Some(id) = self.stand_in_model(argument, site.at)
            {
                (argument.value, is_foreign) = (id, true);
            } else {
                argument.value = self.stand_in(argument, kind, site.at);
            }
            if let Value::Address(address) = argument.value
                && let Some(made) = self.world.acl.made.get_mut(&address.base)
            {
                is_foreign |= made.is_foreign;
                made.was_queued |= is_queued;
                self.rename_namesake(address.base);
            }
        }
        let Callee::Vendor(function) = callee else {
            return if is_foreign { Trust::Foreign } else { Trust::Full };
        };
        let (acl, action) = (&mut self.world.acl, callee.action());
        acl.has_begun_capture |= matches!(
            function,
            Function::aclmdlRICaptureBegin | Function::aclmdlRICaptureTaskUpdateBegin
        );
        acl.has_begun_profiling |= function == Function::aclprofInit;
        let needs_capture = action == Action::Captures;
        let undoes_set_up = matches!(
            function,
            Function::aclrtResetDevice
                | Function::aclrtResetDeviceForce
                | Function::aclrtProcessReport
        ) || (function.signature().header == Header::Prof
            && !acl.has_begun_profiling);
        let releases_null_variable = (releases(callee) || action == Action::Closes)
            && matches!(arguments, [Passed { value: Value::Int(0), cell: Some(_), .. }]);
        match () {
            // A round that we did not run may have set it.
            () if releases_null_variable && self.world.notes.guessed_rounds => Trust::Escaped,
            // Whoever made the stream may have begun one.
            () if is_foreign && needs_capture && !acl.has_begun_capture => Trust::Escaped,
            () if is_foreign
                || (undoes_set_up && (self.world.is_fragment || acl.has_assumed_device)) =>
            {
                Trust::Foreign
            }
            () => Trust::Full,
        }
    }

    fn for_vendor(&mut self, value: &Value, role: Option<Role>) -> vendor::Value {
        const LOCAL: vendor::Value = vendor::Value::Plain(Arg::Local);
        if let Some(value) = role.and_then(|role| self.for_hccl(value, role)) {
            return value;
        }
        let is_read = role.is_some_and(|role| is_input(role) || role == Role::Exchanges);
        let list = match *value {
            Value::Object(id) | Value::Element(id, 0) if self.heap.list(id).is_some() => Some(id),
            _ => None,
        };
        if let Some(list) = list.filter(|_| is_read) {
            let is_short =
                self.heap.length(&Value::Object(list)).int().is_some_and(|it| it <= MOST_INTEGERS);
            if is_short
                && matches!(role, Some(Role::Members(_) | Role::InputBuffers | Role::OutputBuffers))
            {
                let items = self.heap.values(&Value::Object(list));
                let handles = items.iter().map(|item| plain(&self.followed(item)).arg());
                return vendor::Value::Handles(handles.collect());
            }
            let integers = is_short
                .then(|| self.heap.values(&Value::Object(list)).iter().map(Value::int).collect());
            return integers.flatten().map_or(LOCAL, vendor::Value::Integers);
        }
        let Some(role) = role else {
            let variable = |cell: &Cell| vendor::Value::Variable(cell.0);
            return if let Value::Pointer(cell) = value { variable(cell) } else { plain(value) };
        };
        match *value {
            Value::Int(_) => plain(value),
            _ if role.is_integer() || role == Role::Float => vendor::Value::UNKNOWN,
            Value::Named(_) | Value::Object(_) if role == Role::Callback => LOCAL,
            _ if role.is_output()
                && let Some(cell) = self.pointee_cell(value) =>
            {
                vendor::Value::Variable(cell.0)
            }
            // The address of a handle, where the handle belongs.
            Value::Pointer(cell)
                if role.is_handle() && matches!(self.heap.get(cell), Value::Address(_)) =>
            {
                LOCAL
            }
            Value::Pointer(cell)
                if is_read
                    || role == Role::Data
                    || (role.is_memory() && self.heap.is_local(cell)) =>
            {
                vendor::Value::Variable(cell.0)
            }
            Value::Element(id, _) | Value::Object(id)
                if !role.is_handle()
                    && matches!(self.heap[id].kind, Kind::List(_))
                    && self.heap.is_local_object(id) =>
            {
                LOCAL
            }
            _ => plain(value),
        }
    }

    /// What later calls need to know of one that succeeded.
    fn note_effects(&mut self, callee: Callee, arguments: &[Passed], outputs: &[Cell]) {
        use Function::*;
        let acl = &mut self.world.acl;
        if let Some(Passed { value: Value::Address(address), .. }) = arguments.first()
            && let Some(made) = acl.made.get_mut(&address.base)
        {
            made.is_dead |= releases(callee);
            made.is_pageable &= callee.creates() != Creates::FirstArgument;
        }
        let Callee::Vendor(function) = callee else { return };
        match function {
            aclmdlRICaptureBegin => acl.open_captures += 1,
            aclmdlRICaptureEnd => acl.open_captures = acl.open_captures.saturating_sub(1),
            aclrtGetRunMode => acl.has_asked_run_mode = true,
            // Source code does not say which machine it is for.
            aclrtGetDeviceCount => {
                outputs.iter().for_each(|&cell| self.overwrite(&Value::Pointer(cell)))
            }
            _ if function.signature().header == Header::Dvpp => {
                self.note_video(function, arguments)
            }
            _ => self.note_callback(function, arguments),
        }
    }
}
