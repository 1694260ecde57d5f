//! Spells a call's arguments.

use std::fmt::Write;

use aclguard_checker::binder::Bound;
use aclguard_checker::recording::{Quoted, braced};
use aclguard_core::internal::{Arg, ITEM_FIELDS};
use aclguard_hal::table::{self, Function, Parameter, Role, hccl};

use super::{Trace, noun};

/// The names of the kinds of copy, by their values.
fn copy_kind(value: i64) -> Option<&'static str> {
    static NAMES: std::sync::LazyLock<Vec<(&str, i64)>> = std::sync::LazyLock::new(|| {
        table::CONSTANTS.iter().copied().filter(|it| it.0.starts_with("ACL_MEMCPY_")).collect()
    });
    NAMES.iter().find(|it| it.1 == value).map(|it| it.0)
}

impl Trace {
    #[inline]
    pub(super) fn number(&mut self, number: impl itoa::Integer + TryInto<u8>) {
        // Most are this short, and a copy of unknown length costs a call.
        match number.try_into() {
            Ok(digit @ ..10) => self.text.push((b'0' + digit).into()),
            Ok(two @ ..100) => {
                self.text.extend([two / 10, two % 10].map(|it| char::from(b'0' + it)))
            }
            _ => self.text += itoa::Buffer::new().format(number),
        }
    }

    pub(super) fn value(&mut self, arg: Arg) {
        match arg {
            Arg::Int(value) => self.number(value),
            Arg::Local => self.text += "&pageable",
            Arg::Address { base, offset: Some(offset) }
                if let Some(name) = self.variables.get(base) =>
            {
                self.text += name;
                if offset != 0 {
                    self.text += " + ";
                    self.number(offset);
                }
            }
            Arg::Address { .. } | Arg::Unknown => self.text += "unknown",
        }
    }

    pub(super) fn pointer(&mut self, arg: Arg) {
        if arg == Arg::Int(0) { self.text += "NULL" } else { self.value(arg) }
    }

    /// Writes the items with commas between them, in these brackets.
    pub(super) fn list<T>(
        &mut self,
        [open, close]: [char; 2],
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T),
    ) {
        self.text.push(open);
        for (index, item) in items.into_iter().enumerate() {
            if index > 0 {
                self.text += ", ";
            }
            write(self, item);
        }
        self.text.push(close);
    }

    /// Writes the address of a new variable, and returns its name.
    pub(super) fn receiver(&mut self, noun: &str) -> String {
        let name = self.variables.take(noun);
        self.text.extend(["&", &name]);
        name
    }

    pub(super) fn argument(&mut self, parameter: &Parameter, arg: Arg, seen: Option<&Bound>) {
        match (arg, parameter.role, seen) {
            (Arg::Int(value), Role::CopyKind, _) if let Some(name) = copy_kind(value) => {
                self.text += name
            }
            (Arg::Int(_), role, _) if role.is_integer() => self.value(arg),
            (Arg::Local, role, Some(Bound { text: Some(text), .. })) if role.is_text() => {
                _ = write!(self.text, "{}", Quoted(text))
            }
            (Arg::Local, Role::Integers | Role::Dims, Some(Bound { integers: Some(list), .. }))
            | (Arg::Local, Role::Strides, Some(Bound { strides: Some(list), .. })) => {
                self.list(['{', '}'], list, |it, &number| it.number(number))
            }
            (
                Arg::Local,
                Role::Members(_) | Role::InputBuffers,
                Some(Bound { handles: Some(list), .. }),
            )
            | (Arg::Local, Role::OutputBuffers, Some(Bound { outputs: Some(list), .. })) => {
                self.list(['{', '}'], list.iter().copied(), Self::pointer)
            }
            (Arg::Local, Role::Descriptor, Some(Bound { variable: Some(address), .. })) => {
                _ = write!(self.text, "&fd_{address:x}")
            }
            (Arg::Local, role, _) if !role.is_memory() => self.text.extend(["&", parameter.name]),
            _ => self.pointer(arg),
        }
    }

    /// As [`argument`](Self::argument), with what only HCCL has, and the names of its constants.
    pub(super) fn hccl_argument(
        &mut self,
        function: Function,
        (index, arg): (usize, Arg),
        seen: Option<&Bound>,
    ) {
        let parameters = function.signature().parameters;
        let is_list = |it: &&Parameter| matches!(it.role, Role::PerRank | Role::PerPair);
        let lists = |parameters: &[Parameter]| parameters.iter().filter(is_list).count();
        let all = seen.and_then(|it| it.integers.as_deref()).unwrap_or_default();
        let length = all.len().checked_div(lists(parameters)).unwrap_or(1).max(1);
        let named = |prefix| hccl::name_of(prefix, arg.int()?);
        match (arg, parameters[index].role, parameters[index].c_type) {
            (_, Role::Int, "HcclDataType") if let Some(name) = named("HCCL_DATA_TYPE_") => {
                self.text += name
            }
            (_, Role::Int, "HcclReduceOp") if let Some(name) = named("HCCL_REDUCE_") => {
                self.text += name
            }
            (Arg::Local, Role::PerRank | Role::PerPair, _)
                if let Some(list) = all.chunks(length).nth(lists(&parameters[..index])) =>
            {
                self.text += &braced(list)
            }
            (Arg::Local, Role::Transfers, _)
                if let Some(fields) = seen.and_then(|it| it.handles.as_deref()) =>
            {
                self.list(['{', '}'], fields.chunks(ITEM_FIELDS.len()), |it, item| {
                    it.list(['{', '}'], item.iter().copied(), Self::value)
                })
            }
            (Arg::Local, Role::GivesEach(kind), _) if !all.is_empty() => {
                self.list(['{', '}'], all, |it, _| {
                    let name = it.receiver(&noun(kind));
                    it.outputs.push(name);
                })
            }
            _ => self.argument(&parameters[index], arg, seen),
        }
    }
}
