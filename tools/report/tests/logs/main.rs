//! Logs in the shapes that users paste. All are made up.

mod blame;
mod codes;
mod rules;
mod samples;
mod size;

use aclguard_report::explain::log::{Analysis, Role, read, read_from, text_of};

const TORCH: &str = "\
Traceback (most recent call last):
  File \"/srv/serve.py\", line 107002, in step
RuntimeError: copy_:Copy.cpp:55 NPU function error: c10_npu::acl::AclrtSynchronizeStreamWithTimeout(stream), error code is 107027
[ERROR] 2026-03-02-09:15:41 (PID:311, Device:0, RankID:-1) ERR00100 PTA call acl api failed
EE9999: Inner Error!
EE9999[PID: 311] 2026-03-02-09:15:41.120.004 (EE9999):  rtStreamSynchronize execution failed, reason=stream is captured[FUNC:Reason][FILE:a.cc][LINE:6]
        TraceBack (most recent call last):
        synchronize stream failed, runtime result = 107027[FUNC:Report][FILE:b.cpp][LINE:14]
";

/// An ignored failure heads the pile that a later fault prints.
const STALE: &str = "\
RuntimeError: NPU function error: aclrtSynchronizeEvent(done), error code is 507011
[ERROR] 2026-03-02-09:15:41 (PID:311, Device:0, RankID:-1) ERR00100 PTA call acl api failed
EE9999: [PID: 311] 2026-03-02-09:03:10.500.250 rtMemcpy execution failed, reason=the current capture mode does not support this operation[FUNC:Reason][FILE:a.cc][LINE:6]
        TraceBack (most recent call last):
        synchronized memcpy failed, kind = 1, runtime result = 107030[FUNC:Report][FILE:b.cpp][LINE:14]
        rtEventSynchronize execution failed, reason=the model stream execute failed[FUNC:Reason][FILE:a.cc][LINE:6]
        wait event to be complete failed, runtime result = 507011[FUNC:Report][FILE:b.cpp][LINE:14]
";

const NOISY: &str = "\
EE1001: [PID: 9] 2026-03-02-09:15:41.120.004 The argument is invalid.Reason: rtGetDevMsg execute failed, reason=[context pointer null]
        Solution: 1.Check the input parameter range of the function.
        TraceBack (most recent call last):
        ctx is NULL![FUNC:GetDevErrMsg][FILE:a.cc][LINE:53]
";

type Brief<'a> = (Role, i32, &'a str);

fn brief(analysis: &Analysis) -> Vec<Brief<'_>> {
    let failures = analysis.failures.iter();
    failures.map(|f| (f.role, f.code.unwrap_or(0), f.call.as_deref().unwrap_or(""))).collect()
}

#[track_caller]
fn expect(log: &str, expected: &[Brief<'_>]) {
    assert_eq!(brief(&read(log)), expected, "{log}");
}

fn rules(log: &str) -> Vec<&'static str> {
    read(log).failures[0].rules.iter().map(|rule| rule.name).collect()
}

fn plog(process: u32, time: &str, call: &str, code: i32) -> String {
    format!(
        "[ERROR] RUNTIME({process},python):2026-03-02-{time}.000.001 [api.cc:10]{process} {call}:ErrCode={code}, desc=[text], InnerCode=0x7030001\n"
    )
}

/// An error of CANN's own log, in process and thread 7.
fn cann(module: &str, function: &str, text: &str) -> String {
    format!("[ERROR] {module}(7,app):2026-03-02-09:00:00.000.002 [a.cc:10]7 {function}: {text}\n")
}

#[test]
fn each_shape_gives_its_code_and_its_call() {
    let shapes = [
        (TORCH, 107027, "aclrtSynchronizeStreamWithTimeout"),
        ("RuntimeError: Initialize:init.cpp:21 NPU error, error code is 507008", 507008, ""),
        (
            "RuntimeError: ACL stream synchronize failed, error code:507018",
            507018,
            "aclrtSynchronizeStream",
        ),
        ("NPU function error: call aclnnAdd failed, error code is 561103", 561103, "aclnnAdd"),
        (
            "EE1001: The argument is invalid.Reason: rtMalloc execute failed, reason=[context pointer null]",
            107002,
            "aclrtMalloc",
        ),
        (
            "[PID: 4] 2026-03-02-09:15:41.120.004 Invalid_Argument(EE1001): rtEventRecord execution failed, reason=the context is a null pointer",
            107002,
            "aclrtRecordEvent",
        ),
        (
            "EL0004: Failed to allocate memory.\n  Possible Cause: aclrtFree failed, ret = 107000",
            207001,
            "",
        ),
        ("[Error]: Stream resources are insufficient.", 207008, ""),
        ("load failed, retCode is 145002[FUNC:Load][FILE:m.cc][LINE:3]", 145002, ""),
        (&plog(107002, "09:00:00", "rtStreamEndCapture", 107025), 107025, "aclmdlRICaptureEnd"),
        (
            "[ERROR] ASCENDCL(8,):2026-03-02-09:00:00.000.001 [m.cpp:5]8 aclrtMemsetImpl:set failed, runtime result = 107030",
            107030,
            "aclrtMemset",
        ),
        (
            "[ERROR] RUNTIME(8,a):2026-03-02-09:00:00.000.001 [m.cc:5]8 Alloc:Too many streams are captured to the ACL Graph. ErrorCode=EE1023.",
            207008,
            "",
        ),
        (
            "CANN error: EE9999: Inner Error!\n  copy failed, runtime result = 107003[FUNC:f][FILE:x.cc][LINE:1]\n\n  current device: 0, in function set_tensor at cann.cpp:12\n  aclrtMemcpyAsync(to, n, from, n, kind, stream)",
            107003,
            "aclrtMemcpyAsync",
        ),
        (
            "[E:onnxruntime:Default, cann_call.cc:1 CannCall] CANN failure 207001: ACL_ERROR_RT_MEMORY_ALLOCATION ; NPU=0 ; hostname=box ; expr=aclrtMalloc(&p, size, policy);",
            207001,
            "aclrtMalloc",
        ),
        ("ExternalError:  ACL error, the error code is : 100000.  (at npu.cc:4)", 100000, ""),
        (
            "error: (-2:Unspecified error) CANN check failed, ret = 145003 in function 'forward'",
            145003,
            "",
        ),
        ("Exception: acl.rt.set_device failed ret=107001", 107001, "aclrtSetDevice"),
        ("aclmdlExecute gave ACL_ERROR_GE_FAILURE", 500002, "aclmdlExecute"),
        ("调用aclprofModelSubscribe失败，错误码：148046", 148046, "aclprofModelSubscribe"),
        ("I got 107002 from aclrtFree", 107002, "aclrtFree"),
    ];
    for (log, code, call) in shapes {
        expect(log, &[(Role::Cause, code, call)]);
    }
}

#[test]
fn prefixes_colours_and_wrapping_change_nothing() {
    for log in [TORCH, STALE, NOISY] {
        let clean = read(log);
        let each = |change: &dyn Fn(&str) -> String| {
            log.lines().map(|line| change(line) + "\n").collect::<String>()
        };
        let worker = "(Worker_TP1 pid=311) ERROR 03-02 09:15:41 [executor.py:88] ";
        let mut variants = vec![
            each(&|line| format!("{worker}{line}")),
            each(&|line| format!("[rank3]: {line}")),
            each(&|line| format!("debug/plog/plog-311_20260302.log:{line}")),
            each(&|line| {
                format!("\x1b[1;36m(Worker pid=311)\x1b[0;0m {}", line.replace("= ", "= \x1b[31m"))
            }),
            each(&|line| format!("{}\0\0\r", line.replace("= ", "= ^[[31m"))),
            format!("RuntimeError({log:?})"),
            log.replace('\n', " "),
        ];
        variants.extend((40..160).map(|width| {
            each(&|line| {
                let line = format!("{}{line}", if width >= 80 { worker } else { "" });
                let rows = line
                    .as_bytes()
                    .chunks(width)
                    .map(|row| str::from_utf8(row).unwrap().trim_end());
                rows.collect::<Vec<_>>().join("\n")
            })
        }));
        variants.iter().for_each(|variant| expect(variant, &brief(&clean)));
    }
}

#[test]
fn fetching_the_message_is_noise_even_as_the_headline() {
    let noise = (Role::Noise, 107002, "rtGetDevMsg");
    expect(NOISY, &[noise]);
    assert!(read(NOISY).to_string().starts_with("no cause found"));
    let failed = format!(
        "{NOISY}  open device 8 failed, runtime result = 107001[FUNC:f][FILE:x.cc][LINE:1]"
    );
    expect(&failed, &[(Role::Cause, 107001, "aclrtSetDevice"), noise]);
    let same_code = format!("NPU function error: aclrtMalloc(&p), error code is 107002\n{NOISY}");
    expect(&same_code, &[(Role::Cause, 107002, "aclrtMalloc"), noise]);
}

#[test]
fn an_old_message_is_stale_and_a_recent_one_is_the_cause() {
    let (copy, wait) = ("aclrtMemcpy", "aclrtSynchronizeEvent");
    let stale = [(Role::Cause, 507011, wait), (Role::Stale, 107030, copy)];
    expect(STALE, &stale);
    assert!(read(STALE).failures[1].notes[0].contains("12 minutes older"));
    expect(
        &STALE.replace("09:03:10", "09:15:40"),
        &[(Role::Cause, 107030, copy), (Role::Later, 507011, wait)],
    );
    expect(&STALE.replace("2026-03-02-09:03:10.500.250", ""), &stale);
    expect(&STALE.replace("2026-03-02-09:03", "2025-12-31-23:59"), &stale);
    let first = plog(7, "09:00:00", "rtMemcpy", 107030);
    expect(&(first.clone() + &plog(7, "09:30:00", "rtEventSynchronize", 507011)), &stale);
    let in_order = [(Role::Cause, 107030, copy), (Role::Later, 507011, wait)];
    expect(&(plog(8, "09:30:00", "rtEventSynchronize", 507011) + &first), &in_order);
}

#[test]
fn a_fault_is_never_stale_and_blames_an_earlier_task() {
    let log =
        plog(7, "09:00:00", "rtStreamSynchronize", 507035) + &plog(7, "09:30:00", "rtFree", 507899);
    expect(
        &log,
        &[(Role::Cause, 507035, "aclrtSynchronizeStream"), (Role::Later, 507899, "aclrtFree")],
    );
    assert!(read(&log).failures[0].notes[0].contains("only noticed"));
    assert!(rules(&log).contains(&"free-in-flight"));
}

#[test]
fn a_kernels_fault_is_known_by_its_words_and_names_the_kernel() {
    let analysis = read(
        "EZ9999: Inner Error!\n    Kernel task happen error, retCode=0x31, [vector core exception].[FUNC:f][FILE:x.cc][LINE:1]\n    Aicore kernel execute failed, fault kernel_name=Gather_7f3, hash=1[FUNC:f][FILE:x.cc][LINE:2]",
    );
    assert_eq!(brief(&analysis), [(Role::Cause, 507035, "")]);
    assert_eq!(analysis.notes, ["the log names the kernel that faulted: `Gather_7f3`"]);
}

#[test]
fn torch_npus_words_for_a_code_are_no_second_failure() {
    let log = "NPU function error: aclrtMalloc(&p), error code is 507899\n[Error]: Perhaps out of memory.";
    expect(log, &[(Role::Cause, 507899, "aclrtMalloc")]);
}

#[test]
fn the_call_narrows_the_rules() {
    let of = |call: &str, code: i32| rules(&format!("{call} failed, error code is {code}"));
    assert_eq!(rules(TORCH), ["capture-sync-stream"]);
    assert_eq!(of("aclrtDestroyStream", 107027), ["capture-destroy-stream"]);
    assert_eq!(of("aclrtMalloc", 107002)[0], "context-missing");
    assert_eq!(of("aclmdlRIExecute", 107000), ["graph-execute-sync"]);
    assert_eq!(of("aclrtMalloc", 100000), ["alloc-size", "null-argument"]);
    assert!(of("aclrtMemcpyAsync", 107000).contains(&"capture-pageable-copy"));
    assert!(of("it", 107000).is_empty());
    assert!(read("error code is 107000").to_string().contains("`aclguard explain 107000`"));
    for code in [207005, 207008] {
        assert!(of("aclmdlRICaptureBegin", code).contains(&"graph-stream-budget"));
    }
}

#[test]
fn a_deferred_error_with_no_number_names_its_operator() {
    let analysis = read(
        "RuntimeError: The Inner error is reported as above. The process exits for this inner error, and the current working operator name is aclnnGather.\nSet ASCEND_LAUNCH_BLOCKING=1.\ncheck failed, retCode=0x7110001[FUNC:f][FILE:x.cc][LINE:1]",
    );
    assert_eq!(brief(&analysis), [(Role::Cause, 0, "aclnnGather")]);
    assert!(analysis.notes[0].contains("ASCEND_LAUNCH_BLOCKING=1"));
    assert!(analysis.notes[1].starts_with("0x7110001 is internal"));
}

#[test]
fn many_ranks_tell_of_one_failure() {
    let log: String = (1..=8).map(|rank| plog(rank, "09:00:00", "rtMemcpy", 107030)).collect();
    expect(&log, &[(Role::Cause, 107030, "aclrtMemcpy")]);
    assert_eq!(read(&log).failures[0].notes, ["8 processes report it"]);
}

#[test]
fn other_numbers_are_not_codes() {
    for log in [
        "",
        "(Worker pid=107002) npu error while loading 100000 rows in 0.507011 s",
        "aclrtMalloc(&p, 207001, policy) success, ret = 0",
        "[INFO] RUNTIME(7,a):2026-03-02-09:00:00.000.001 [a.cc:1]7 rtEventQuery:ErrCode=507006",
        "request failed, reason=out of memory, status=123456, error code is 1070020",
        "uploading 107002 files",
    ] {
        expect(log, &[]);
    }
}

#[test]
fn every_way_of_saving_a_log_reads_the_same() {
    let log = format!("启动服务\n{STALE}").replace("(done)", "(完成)");
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let saved = [
        format!("\u{FEFF}{}", log.replace('\n', "\r\n")).into_bytes(),
        log.replace('\n', "\r").into_bytes(),
        utf16(&format!("\u{FEFF}{log}")),
        utf16(&format!("  {log}")),
        encoding_rs::GBK.encode(&log).0.into_owned(),
        [&vec![0; 3 << 20], log.as_bytes()].concat(),
        [b"\xFF\x02\x81 ", log.as_bytes()].concat(),
    ];
    assert_eq!(read(&log).failures[0].line, 2);
    for bytes in saved {
        assert_eq!(read_from(bytes.as_slice()).unwrap(), read(&log));
        assert_eq!(read(&text_of(&bytes).unwrap()), read(&log));
    }
}

#[test]
fn a_huge_line_is_read_to_its_end_and_quoted_in_part() {
    let log = format!(
        "{} aclrtFree failed\x07, ret = 107000 {}",
        "字 ".repeat(600_000),
        "x".repeat(9000)
    );
    let analysis = read(&log);
    assert_eq!(brief(&analysis), [(Role::Cause, 107000, "aclrtFree")]);
    let quote = &analysis.failures[0].quote;
    assert!(quote.len() < 220 && quote.contains("failed\u{FFFD}, ret = 107000"), "{quote}");
}

#[test]
fn a_huge_line_of_numbers_is_read_once() {
    expect(&"a 107002 acl ".repeat(100_000), &[]);
}

#[test]
fn no_cut_or_stray_character_panics() {
    let log = format!(
        "(W pid=1) ERROR 03-02 09:15:41 [a.py:1] {STALE}{NOISY}retCode=0x7 acl.rt.free ret=107000"
    );
    for at in 0..log.len() {
        let (head, tail) = log.split_at(at);
        let whole = read(&format!("{head}é{tail}"));
        assert!(!whole.failures.is_empty() && read(head).lines + read(tail).lines >= whole.lines);
    }
}

#[test]
fn two_codes_may_stand_before_one_quoted_call() {
    let analysis = read("acl error code is 107003, error code is 507002 expr=aclrtMalloc(&p)");
    assert_eq!(brief(&analysis)[0], (Role::Cause, 107003, "aclrtMalloc"));
}

#[test]
fn the_manual_shows_the_real_output() {
    let manual = include_str!("../../../../docs/logs.md");
    let blocks: Vec<_> =
        manual.split("```text\n").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
    assert_eq!(read(blocks[0]).to_string(), blocks[1]);
}
