//! The older interface to operators: attributes, the compiler's options, and runs by name.

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::NonNull;

use aclguard_hal::AclCode;
use aclguard_hal::table::{Function, Role};
use aclguard_hal_mock::MockNpu;
use aclguard_hal_mock::c_interface::Handle;
use aclguard_hal_mock::c_interface::operators::{Argument, Kernel, Unprepared};
use aclguard_hal_mock::c_interface::single_operators::{Attributes, Described};
use aclguard_layer_judge::Invocation;

use super::operators::copied;
use super::words::{FromWord, Words, store_text};
use super::{Refusal, Result, handlers};

fn set(npu: &MockNpu, attributes: Handle<Attributes>, name: String, value: Argument) -> Result {
    npu.descriptor(attributes, |it| _ = it.0.insert(name, value))
}

/// # Safety
///
/// The next words must be a count, and arrays of that many descriptions and buffers.
unsafe fn operands(words: &mut Words<'_>) -> Result<Vec<Described>> {
    // SAFETY: the caller's promise. The NPU answers a stale handle with a code.
    unsafe {
        let count = words.take()?;
        let (descriptions, buffers) =
            (copied(words.take()?, count)?, copied(words.take()?, count)?);
        let described = |(one, other)| (FromWord::from_word(one), FromWord::from_word(other));
        Ok(descriptions.into_iter().zip(buffers).map(described).collect())
    }
}

/// The type of the operator that a launch names, if it names one.
pub fn name_in(call: &Invocation) -> Option<String> {
    let first = call.plan?.signature.parameters.first()?;
    // SAFETY: the row says that it is a C string.
    (first.role == Role::Text).then(|| unsafe { String::from_word(call.words[0]) })?
}

/// The kernel of a launch that compiles its operator. `None` for any other call.
pub fn prepare(
    npu: &MockNpu,
    call: &Invocation,
) -> Option<std::result::Result<Kernel, Unprepared>> {
    use Function::{aclopCompileAndExecute, aclopCompileAndExecuteV2};
    call.function().filter(|it| matches!(it, aclopCompileAndExecute | aclopCompileAndExecuteV2))?;
    let mut words = Words(&call.words);
    // SAFETY: these are the words of that call.
    let mut read = || unsafe {
        Ok((words.take::<String>()?, operands(&mut words)?, operands(&mut words)?, words.take()?))
    };
    Some(read().map_err(Unprepared::Refused).and_then(|(name, inputs, outputs, attributes)| {
        npu.prepare_single(&name, [&inputs, &outputs], attributes)
    }))
}

handlers! {
    |npu|
    aclopCreateAttr() => npu.create_descriptor(Attributes::default())?;
    aclopDestroyAttr(attributes: Option<Handle<Attributes>>) => npu.destroy_descriptor(attributes)?;
    aclopSetAttrBool | aclopSetAttrDataType | aclopSetAttrInt(attributes: Handle<Attributes>, name: String, value: i64) =>
        set(npu, attributes, name, Argument::Integer(value))?;
    aclopSetAttrString(attributes: Handle<Attributes>, name: String, value: String) =>
        set(npu, attributes, name, Argument::Text(value))?;
    aclopSetAttrListInt(attributes: Handle<Attributes>, name: String, count: usize, values: *mut i64) =>
        set(npu, attributes, name, Argument::Integers(copied(values, count)?))?;
    aclopSetAttrFloat | aclopSetAttrListBool | aclopSetAttrListDataType | aclopSetAttrListFloat
        | aclopSetAttrListListInt | aclopSetAttrListString(attributes: Handle<Attributes>, name: String) =>
        set(npu, attributes, name, Argument::Null)?;
    aclopSetModelDir(path: &CStr) => {
        let folder = Path::new(OsStr::from_bytes(path.to_bytes()));
        let absent = || Refusal::invalid(format!("{} is no folder", folder.display()));
        folder.is_dir().then_some(()).ok_or_else(absent)?
    };

    aclSetCompileopt(option: i32, value: String) => npu.set_compiler_option(option, value)?;
    aclGetCompileoptSize(option: i32) => npu.compiler_option_size(option);
    aclGetCompileopt(option: i32, text: NonNull<u8>, room: usize) =>
        store_text(&npu.compiler_option(option)?, text, room).map_err(|it| Refusal { code: AclCode::FAILURE, ..it })?;
}
