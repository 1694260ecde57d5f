//! Each cell of the table that says whether a thread may make a blocking call during a capture.

use aclguard_core::Rule;
use aclguard_tests::check;

const BEGINNER: u32 = 1;
const OTHER: u32 = 2;
const REFUSED: bool = true;
const ALLOWED: bool = false;

const SET_UP: &str = "aclInit(NULL);
aclrtSetDevice(0);
aclrtCreateStream(&s);
aclrtCreateStream(&free_stream);
aclrtMalloc(&d, 64, 0);
h = malloc(64);
";

const CALLS: [(&str, Rule, i32); 4] = [
    ("aclrtMemcpy(d, 64, h, 64, ACL_MEMCPY_HOST_TO_DEVICE);", Rule::CaptureUnsafeCall, 107030),
    ("aclrtMemset(d, 64, 0, 64);", Rule::CaptureUnsafeCall, 107030),
    (
        "aclrtMemcpy2d(d, 8, h, 8, 8, 8, ACL_MEMCPY_HOST_TO_DEVICE);",
        Rule::CaptureUnsafeCall,
        107030,
    ),
    (
        "aclrtMemcpyAsync(d, 64, h, 64, ACL_MEMCPY_HOST_TO_DEVICE, free_stream);",
        Rule::CaptureUnsafeAsync,
        107041,
    ),
];

/// The call is made during the capture, if there is one, and again after it.
fn check_cell(capture: Option<&str>, thread: u32, own_mode: &str, is_refused: bool) {
    let (begin, end) = capture.map_or(Default::default(), |mode| {
        (
            format!("aclmdlRICaptureBegin(s, ACL_MODEL_RI_CAPTURE_MODE_{mode});"),
            "aclmdlRICaptureEnd(s, &graph);",
        )
    });
    let exchange = format!(
        "mode = ACL_MODEL_RI_CAPTURE_MODE_{own_mode};\naclmdlRICaptureThreadExchangeMode(&mode);"
    );
    // A thread starts in the global mode.
    let exchanges = [&*exchange, ""].into_iter().take(if own_mode == "GLOBAL" { 2 } else { 1 });
    for exchange in exchanges {
        for (call, rule, code) in CALLS {
            let during = format!(
                "{SET_UP}{begin}\n//@ thread {thread}\naclrtSetDevice(0);\n{exchange}\n{call}\n"
            );
            let program =
                format!("{during}//@ thread {BEGINNER}\n{end}\n//@ thread {thread}\n{call}\n");
            let checked = check(&program);
            assert_eq!(checked.report.input_errors, [], "{program}");
            let found = checked
                .findings
                .iter()
                .map(|it| (it.place.line, it.rule, it.code.map(|code| code.0)));
            let expected = is_refused.then_some((during.lines().count(), rule, Some(code)));
            assert_eq!(Vec::from_iter(found), Vec::from_iter(expected), "{program}");
        }
    }
}

macro_rules! table {
    ($($row:ident: $capture:expr, $threads:expr => $global:expr, $local:expr, $relaxed:expr;)*) => {$(
        mod $row {
            use super::*;

            table!(@cell global_thread: $capture, $threads, "GLOBAL", $global);
            table!(@cell local_thread: $capture, $threads, "THREAD_LOCAL", $local);
            table!(@cell relaxed_thread: $capture, $threads, "RELAXED", $relaxed);
        }
    )*};
    (@cell $column:ident: $capture:expr, $threads:expr, $own_mode:expr, $answer:expr) => {
        #[test]
        fn $column() {
            $threads.into_iter().for_each(|thread| check_cell($capture, thread, $own_mode, $answer));
        }
    };
}

table! {
    no_capture: None, [BEGINNER, OTHER] => ALLOWED, ALLOWED, ALLOWED;
    own_global_capture: Some("GLOBAL"), [BEGINNER] => REFUSED, REFUSED, ALLOWED;
    foreign_global_capture: Some("GLOBAL"), [OTHER] => REFUSED, ALLOWED, ALLOWED;
    own_local_capture: Some("THREAD_LOCAL"), [BEGINNER] => REFUSED, REFUSED, ALLOWED;
    foreign_local_capture: Some("THREAD_LOCAL"), [OTHER] => ALLOWED, ALLOWED, ALLOWED;
    relaxed_capture: Some("RELAXED"), [BEGINNER, OTHER] => ALLOWED, ALLOWED, ALLOWED;
}
