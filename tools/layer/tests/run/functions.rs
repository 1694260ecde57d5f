//! Calls every function on the simulated NPU, and writes the manual's list of them.

use std::fmt::Write;
use std::fs::{self, File};

use aclguard_core::internal::is_modelled;
use aclguard_hal::table::{Function, Returns};

use crate::rig::Mode::Mock;
use crate::rig::{BUILT, Run, command, source};

/// Why a function is not both checked and simulated, with the starts of the names that it holds for.
const REASONS: &[(&str, &str)] = &[
    (
        "It launches or changes NPU code, which the simulated NPU cannot run. See [kernels](run.md#operators-and-kernels)",
        "aclrtLaunchKernel aclrtLaunchSIMTKernel aclrtTaskUpdateAsync",
    ),
    (
        "It needs the symbols that the Ascend C compiler registers",
        "aclrtGetFuncBySymbol aclrtGetSymbol aclrtMemcpyFromSymbol aclrtMemcpyToSymbol aclrtFunctionGetParam aclrtFunctionGetAvail",
    ),
    (
        "It needs a kernel's code or metadata on the device, and binaries are only searched for names",
        "aclrtBinaryGetDevAddress aclrtBinaryGetFunctionByEntry aclrtBinaryGetGlobal aclrtGetFunctionA aclrtGetFunctionSize
         aclrtRegisterCpuFunc aclrtKernelArgsGetHandleMemSize aclrtKernelArgsGetMemSize aclrtKernelArgsInitByUserMem",
    ),
    (
        "A simulated failure has no binary, arguments or launching thread",
        "aclrtBinarySetExceptionCallback aclrtGetArgsFromExceptionInfo aclrtGetFuncHandleFromExceptionInfo
         aclrtGetThreadIdFromExceptionInfo",
    ),
    (
        "Conditional tasks in a capture are not simulated, and hide the graph's order",
        "aclmdlRIAddCondTask aclmdlRICaptureToModelRIBegin aclmdlRICondHandle",
    ),
    (
        "It shows or edits the vendor's own tasks of a graph, which differ from ours",
        "aclmdlRIGetStreams aclmdlRIGetTasksByStream aclmdlRIKernelTask aclmdlRITask aclmdlRIUpdate",
    ),
    ("The driver migrates managed memory, by rules that are not public", "aclrtMemAllocManaged aclrtMemManaged"),
    ("It concerns the links between servers, and the simulated machine is one", "aclrtIpcMemImportPidInterServer
         aclrtNotifySetImportPidInterServer aclrtMemMapSe aclRecoverAllHcclTasks"),
    ("It saves or restores a process through the driver", "aclrtSnapShot"),
    (
        "Only the vendor's library for microcontrollers has it",
        "aclrtProcessHostFunc aclrtSubscribeHostFunc aclrtUnSubscribeHostFunc",
    ),
];

fn reason(function: Function) -> &'static str {
    let holds = |names: &str| names.split_whitespace().any(|it| function.name().starts_with(it));
    REASONS.iter().find(|(_, names)| holds(names)).map_or("", |(reason, _)| reason)
}

fn page(functions: &[(Function, bool)]) -> String {
    let checked = functions.iter().filter(|it| is_modelled(it.0) && it.1).count();
    let mut text = format!(
        "<!-- Written by `INSTA_UPDATE=always cargo xtask test`, from the table and the layer. -->

# Functions under `aclguard run`

The layer exports all {} functions of CANN 9.1's AscendCL headers, with those for memory pools. Of these, {checked} are checked
and also run on the simulated NPU. The table says why each other is not.
[Operators and kernel launches](run.md#operators-and-kernels) are not in these headers.

| Word | Meaning |
|---|---|
| checked | Judged by the rules, and then made |
| passed through | Made and counted as not modelled. Only its stream, event and notify handles are judged |
| missing | Fails with 200006, or NULL or 0 if it returns no code, and `aclGetRecentErrMsg` says that it is not supported |

| Function | On the installed CANN | With `--mock` | Why |
|---|---|---|---|
",
        functions.len(),
    );
    for &(function, is_simulated) in functions {
        let observed = if is_modelled(function) { "checked" } else { "passed through" };
        let mocked = if is_simulated { observed } else { "missing" };
        let why = reason(function);
        assert_eq!(why.is_empty(), mocked == "checked", "{function:?} is {mocked}: {why}");
        writeln!(text, "| `{}` | {observed} | {mocked} | {why} |", function.name()).unwrap();
    }
    text
}

#[test]
fn every_function_is_exported_and_the_manual_says_which_are_missing() {
    let mut functions = Function::ALL.to_vec();
    functions.retain(|function| !function.signature().header.is_for_operators());
    functions.sort_by_key(|function| function.name());
    let folder = tempfile::tempdir().unwrap();
    let names = functions.iter().map(|&it| format!("{} {}\n", it as usize, it.name()));
    fs::write(folder.path().join("names"), names.collect::<String>()).unwrap();
    let mut command = command(folder.path(), Mock, "");
    command.arg(BUILT.join("simulated")).arg("call_each");
    command.stdin(File::open(folder.path().join("names")).unwrap());
    let run = Run::of(folder, &mut command);
    assert_eq!(run.stdout.lines().count(), functions.len());
    assert!(!run.stderr.contains("panicked"));
    let mut rows = Vec::new();
    for (function, line) in functions.into_iter().zip(run.stdout.lines()) {
        let words: Vec<_> = line.split(' ').collect();
        let (is_refused_by_name, is_missing) = (words[2] == "1", words[3] == "0");
        let has_succeeded = function.signature().returns == Returns::Code && words[1] == "0";
        assert!(is_missing || !is_refused_by_name, "{line}");
        assert!(!is_missing || !has_succeeded, "{line}");
        // A rule may refuse the zeros first.
        let is_judged = is_modelled(function)
            || run.findings.iter().any(|it| {
                it["message"].to_string().contains(&format!("{}:", function.name()))
                    && !it["code"].is_null()
            });
        assert!(!is_missing || is_refused_by_name || is_judged, "{line}");
        rows.push((function, !is_missing));
    }
    let (path, page) = (source("../../../../docs/functions.md"), page(&rows));
    if std::env::var("INSTA_UPDATE").is_ok_and(|it| it == "always") {
        fs::write(&path, &page).unwrap();
    }
    let is_current = fs::read_to_string(path).unwrap() == page;
    assert!(is_current, "docs/functions.md is out of date; test with INSTA_UPDATE=always");
}
