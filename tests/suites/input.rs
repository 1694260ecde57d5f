//! Files as people save them, and files that are wrong.

use std::io::{self, Read};

use aclguard_checker::{NoFiles, Options, whole_text};
use aclguard_core::Rule;
use aclguard_tests::{Checked, check, programs};

const CLEAN: &str = include_str!("../../examples/pipeline.acl");

/// What a finding says, without how its lines are laid out.
fn gist(checked: &Checked) -> Vec<(Rule, String, String)> {
    assert_eq!(checked.report.input_errors, []);
    checked
        .findings
        .iter()
        .map(|finding| {
            (
                finding.rule,
                finding.message.clone(),
                finding.place.text[finding.place.span.clone()].to_owned(),
            )
        })
        .collect()
}

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

#[test]
fn encodings_and_line_endings_change_nothing() {
    // The second byte of the last character is a backslash in GBK.
    let chinese =
        CLEAN.replace(";\n", ";  // 先初始化，再释放資源診\n").replace("// Uploads", "// 上传");
    let marked = format!("\u{FEFF}{chinese}");
    let variants = [
        ("Chinese comments", chinese.clone().into_bytes()),
        ("GBK", encoding_rs::GBK.encode(&chinese).0.into_owned()),
        (
            "Windows-1252",
            encoding_rs::WINDOWS_1252.encode(&CLEAN.replace(";\n", "; // café\n")).0.into_owned(),
        ),
        ("BOM", marked.clone().into_bytes()),
        ("UTF-16LE", utf16(&marked, u16::to_le_bytes)),
        ("UTF-16BE", utf16(&marked, u16::to_be_bytes)),
        ("UTF-16LE with no mark", utf16(&chinese, u16::to_le_bytes)),
        ("UTF-16BE with no mark", utf16(&chinese, u16::to_be_bytes)),
        ("UTF-16 with CRLF", utf16(&marked.replace('\n', "\r\n"), u16::to_le_bytes)),
        ("CRLF", CLEAN.replace('\n', "\r\n").into_bytes()),
        ("CR", CLEAN.replace('\n', "\r").into_bytes()),
        ("no final newline", CLEAN.trim_end().into()),
        ("Ctrl-Z", format!("{CLEAN}\x1A").into_bytes()),
    ];
    assert_eq!(check(CLEAN).findings.len(), 1);
    for (name, bytes) in variants {
        assert_eq!(check(bytes), check(CLEAN), "{name}");
    }
}

#[test]
fn each_line_is_decoded_by_itself() {
    let saved =
        |encoding: &'static encoding_rs::Encoding, text| encoding.encode(text).0.into_owned();
    let lines = [
        (saved(encoding_rs::GBK, "// 卡"), "// 卡"),
        (saved(encoding_rs::GBK, "load(\"模型.om\");"), "load(\"模型.om\");"),
        (saved(encoding_rs::GB18030, "// 𠮷 设备"), "// 𠮷 设备"),
        (saved(encoding_rs::UTF_8, "// 设备"), "// 设备"),
        (saved(encoding_rs::WINDOWS_1252, "// un café noir"), "// un café noir"),
        ("// 设备".as_bytes()[..8].to_vec(), "// 设\u{FFFD}"),
    ];
    let (bytes, text): (Vec<_>, Vec<_>) = lines.into_iter().unzip();
    assert_eq!(whole_text(&bytes.join(&b"\r\n"[..])), Ok(text.join("\n")));
}

#[test]
fn utf32_is_refused_by_name() {
    for bytes in [u32::to_le_bytes, u32::to_be_bytes] {
        let saved: Vec<_> =
            "\u{FEFF}aclInit(NULL);\n".chars().flat_map(|c| bytes(c.into())).collect();
        assert_eq!(check(saved).report.input_errors[0].message, "the file is in UTF-32");
    }
}

#[test]
fn spellings_and_spacing_change_nothing() {
    let replacements = [
        ("NULL", "nullptr"),
        ("602112", "0x93000"),
        ("602112", "602112U"),
        ("602112", "602'112ull"),
        ("602112", "02230000"),
        ("602112", "(602000 + 112)"),
        (", ", ",\t"),
        (", ", ",\u{A0}\u{3000}"),
        ("\n", "\n\n \t\n\t"),
        ("(", " ( "),
        (";", " /* done */ ;"),
        ("\n\n", "\n/* aclFinalize();\n aclFinalize(); */\n//=======\n//@@@@\n"),
        ("\nacl", "\nret = acl"),
    ];
    for (from, to) in replacements {
        assert!(CLEAN.contains(from));
        assert_eq!(gist(&check(CLEAN.replace(from, to))), gist(&check(CLEAN)), "{to:?}");
    }
}

#[test]
fn input_that_arrives_a_byte_at_a_time_gives_the_same() {
    struct Trickle<'a>(&'a [u8]);
    impl Read for Trickle<'_> {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            let length = buffer.len().min(1);
            self.0.read(&mut buffer[..length])
        }
    }
    for bytes in [
        CLEAN.replace('\n', "\r\n").into_bytes(),
        utf16(&format!("\u{FEFF}{CLEAN}"), u16::to_le_bytes),
    ] {
        let mut findings = Vec::new();
        aclguard_checker::check(Trickle(&bytes), &Options::default(), &NoFiles, &mut |finding| {
            findings.push(finding)
        });
        assert_eq!(findings, check(CLEAN).findings);
    }
}

#[test]
fn a_mistake_gets_its_line_its_cause_and_a_suggestion() {
    let cases = [
        ("aclrtSetDevice(0)", "expected `;`, but the line ends", None),
        ("aclrtSetDevice(0;", "expected `,` or `)`, found `;`", None),
        (
            "aclrtSetDevice(0)；",
            "expected `;`, found `；`",
            Some("this is a full-width character; write `;`"),
        ),
        (
            "aclrtSetDevice(0); aclFinalize();",
            "expected the end of the line, found `aclFinalize`",
            Some("write one call per line"),
        ),
        (
            "\x1B[1maclFinalize();",
            "expected a call, found `\u{FFFD}`",
            Some("this is a terminal's colour code; save the text without colours"),
        ),
        ("aclrtMalloc(&d,", "expected a value, but the line ends", None),
        (
            "aclrtMalloc((void **)&d, 8, 0);",
            "casts are not part of the format",
            Some("remove the cast"),
        ),
        (
            "aclrtMalloc(&d, 8);",
            "`aclrtMalloc` takes 3 arguments, not 2",
            Some("the call is `aclrtMalloc(devPtr, size, policy)`"),
        ),
        (
            "aclmdlUnload();",
            "`aclmdlUnload` takes 1 argument, not 0",
            Some("the call is `aclmdlUnload(modelId)`"),
        ),
        ("aclrtMalloc(&d, \"8\", 0);", "`size` must be an integer", None),
        (
            "aclrtMalloc(&d, 8, ACL_MEM_MALLOC_HUGE_FRIST);",
            "unknown constant `ACL_MEM_MALLOC_HUGE_FRIST`",
            Some("did you mean `ACL_MEM_MALLOC_HUGE_FIRST`?"),
        ),
        (
            "aclrtMalloc(&d, 8, acl_mem_malloc_huge_first);",
            "unknown constant `acl_mem_malloc_huge_first`",
            Some("did you mean `ACL_MEM_MALLOC_HUGE_FIRST`?"),
        ),
        (
            "aclrtMalloc(&d, 99999999999999999999, 0);",
            "`99999999999999999999` does not fit in 64 bits",
            None,
        ),
        (
            "aclrtMalloc(&d, 089, 0);",
            "`089` is not a number",
            Some("a leading 0 means octal, as in C"),
        ),
        (
            "aclrtCreatStream(&s);",
            "unknown function `aclrtCreatStream`",
            Some("did you mean `aclrtCreateStream`?"),
        ),
        ("aclFinalise();", "unknown function `aclFinalise`", Some("did you mean `aclFinalize`?")),
        (
            "printf(\"x\");",
            "unknown function `printf`",
            Some("only AscendCL functions, `malloc` and `free` can be called"),
        ),
        ("aclInit(\"a.json);", "the string is not closed", Some("add `\"`")),
        ("aclFinalize(); //= ok", "expected a return code, found `ok`", None),
        ("//= 107000", "this result belongs to no call", Some("put it on the call's own line")),
        ("//@ soc Ascend910b2", "unknown chip `Ascend910b2`", Some("did you mean `Ascend910B2`?")),
        ("//@ soc 310P3", "unknown chip `310P3`", Some("did you mean `Ascend310P3`?")),
        (
            "//@ soc Ascend310P3",
            "this directive describes the machine, so it must come before the first call",
            Some("move it to the top of the file"),
        ),
        ("//@ run-mode devcie", "unknown run mode `devcie`", Some("did you mean `device`?")),
        ("//@ thraed 2", "unknown directive `thraed`", Some("did you mean `thread`?")),
        ("//@ devices 65", "the device count must be from 0 to 64", None),
        ("//@ model \"a.om\" inputs {4} work 1", "expected `outputs`, found `work`", None),
        (
            "//@ aclguard 2",
            "the file is in format version 2, and this aclguard reads version 1",
            Some("upgrade aclguard"),
        ),
        ("/* open", "the comment that starts with `/*` on this line is never closed", None),
        (
            "\x7FELF\x02\x01\x01\0",
            "this is a binary file, not text: it holds the byte 0x02",
            Some("pass source code, or an `.acl` file with one AscendCL call per line"),
        ),
    ];
    for (line, message, help) in cases {
        let errors = check(format!("aclInit(NULL);\n{line}\n")).report.input_errors;
        let told: Vec<_> = errors
            .iter()
            .map(|error| {
                (error.place.as_ref().unwrap().line, error.message.as_str(), error.help.as_deref())
            })
            .collect();
        assert_eq!(told, [(2, message, help)]);
    }
}

#[test]
fn findings_before_a_mistake_are_kept_and_later_mistakes_are_listed() {
    let checked = check("aclrtSetDevice(0);\noops\naclrtSetDevice(9);\naclInit();\n");
    assert_eq!(checked.findings.iter().map(|finding| finding.place.line).collect::<Vec<_>>(), [1]);
    assert_eq!(
        checked
            .report
            .input_errors
            .iter()
            .map(|error| error.place.as_ref().unwrap().line)
            .collect::<Vec<_>>(),
        [2, 4]
    );
}

#[test]
fn an_endless_line_and_deep_nesting_are_refused_at_once() {
    let report =
        aclguard_checker::check(io::repeat(b'a'), &Options::default(), &NoFiles, &mut |_| {});
    assert_eq!(report.input_errors[0].message, "the line is longer than the limit of 65536 bytes");
    let nested = |depth| {
        check(format!("x = {}0{};", "{".repeat(depth), "}".repeat(depth))).report.input_errors
    };
    assert_eq!(nested(16), []);
    assert_eq!(nested(30_000)[0].message, "brackets nest deeper than the limit of 16");
    assert_eq!(check(format!("x = {}1;", "1+".repeat(30_000))).report.input_errors, []);
}

#[test]
fn real_functions_that_are_not_modelled_are_counted() {
    let calls = [
        "aclRecoverAllHcclTasks(0)",
        "aclrtDestroyLabel(label)",
        "aclrtDestroyLabel(label)",
        "t = aclCreateTensor(a, b)",
        "aclrtAllocatorDestroyDesc(desc)",
    ];
    let checked = check(format!("aclInit(NULL);\naclrtFree(theirs);\n{};\n", calls.join(";\n")));
    let expected = "f: 0 errors, 0 warnings in 7 calls\n  5 calls not modelled: aclCreateTensor, aclRecoverAllHcclTasks, aclrtAllocatorDestroyDesc, aclrtDestroyLabel\n  \
        1 call with an unknown value or file, on which nothing is reported\n  unknown handle at f:2: `theirs`\n";
    assert_eq!(checked.human("f"), expected);
}

#[test]
fn a_refused_call_is_not_summarised_as_unchecked() {
    let start = "aclInit(NULL);\naclrtSetDevice(0);\naclrtCreateStream(&s);\n";
    let is_listed = |between: &str| {
        check(format!("{start}{between}aclrtSetStreamOverflowSwitch(s, 1);\n"))
            .human("f")
            .contains("not modelled")
    };
    assert!(is_listed(""));
    assert!(!is_listed("aclmdlRICaptureBegin(s, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL);\n"));
}

#[test]
fn a_file_with_no_call_does_not_look_like_a_pass() {
    assert_eq!(
        check("// nothing\n").human("f"),
        "f: no AscendCL call found, so nothing was checked\n"
    );
}

#[test]
fn users_text_cannot_drive_the_terminal() {
    let text = check("/* \x1B[2J\u{202E} */ aclrtSetDevice(0);").human("a\x1B[31m.acl");
    assert!(text.contains("aclrtSetDevice") && !text.contains(['\x1B', '\u{202E}']), "{text:?}");
}

#[test]
fn damaged_files_never_panic() {
    let mut random = fastrand::Rng::with_seed(5);
    let pieces = [
        "\"",
        "\\",
        "/*",
        "//=",
        "//@",
        "{",
        "(",
        "&",
        "-",
        "+",
        "|",
        "é",
        "\u{FEFF}",
        "0x",
        "\r",
        ";",
        "18446744073709551615",
    ];
    let (mut refused, mut read) = (0, 0);
    for (_, text) in programs("cases/edges")
        .into_iter()
        .filter(|(_, text)| !text.contains("repeat"))
        .cycle()
        .take(6000)
    {
        let mut bytes = text.into_bytes();
        for _ in 0..random.usize(1..4) {
            let start = random.usize(..bytes.len());
            let end = (start + random.usize(..6)).min(bytes.len());
            let piece = if random.bool() {
                pieces[random.usize(..pieces.len())].as_bytes().to_vec()
            } else {
                vec![random.u8(..)]
            };
            bytes.splice(start..end, piece);
        }
        let checked = check(&bytes);
        assert!(!checked.human("f").is_empty());
        checked.report.input_errors.iter().for_each(|error| {
            assert!(aclguard_report::render::input_error("f", error, false).starts_with("error: "))
        });
        *(if checked.report.input_errors.is_empty() { &mut read } else { &mut refused }) += 1;
    }
    assert!(refused > 500 && read > 500, "{refused} refused, {read} read");
}
