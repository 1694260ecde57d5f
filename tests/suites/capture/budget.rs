//! The internal streams that graphs hold, and what happens as they run out.

use aclguard_checker::Diagnostic;
use aclguard_core::Rule;
use aclguard_tests::check;

#[derive(Clone, Copy)]
struct Soc {
    name: &'static str,
    streams: usize,
    /// Those that the default context takes.
    reserved: usize,
    entries: usize,
    group_padding: usize,
}

const HARDWARE_QUEUES: Soc =
    Soc { name: "Ascend310P3", streams: 1024, reserved: 2, entries: 2016, group_padding: 10 };
const SOFTWARE_QUEUES: Soc =
    Soc { name: "Ascend910B1", streams: 1984, reserved: 1, entries: 32736, group_padding: 8 };
const SOCS: [Soc; 2] = [HARDWARE_QUEUES, SOFTWARE_QUEUES];

const BEGIN: &str = "aclmdlRICaptureBegin(s, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL);\n";
const RECORD: &str = "aclrtRecordEvent(e, s);\n";
const GROUP: &str = "aclmdlRICaptureTaskGrpBegin(s);\naclmdlRICaptureTaskGrpEnd(s, &group);\n";
const OWN_STREAMS: usize = 3;

fn kernels(count: usize, stream: &str) -> String {
    format!("//@ repeat {count}\naclnnAdd(NULL, 0, executor, {stream});\n")
}

fn graph(name: &str, tasks: &str) -> String {
    format!("{BEGIN}{tasks}aclmdlRICaptureEnd(s, &{name});\n")
}

fn empty_graphs(count: usize) -> String {
    graph("filler", "").repeat(count)
}

/// Takes two entries of `s` and a reset, and two entries of `stream` and a reset.
fn fork(stream: &str, tasks: &str) -> String {
    format!(
        "{RECORD}aclrtStreamWaitEvent({stream}, e);\n{tasks}aclrtRecordEvent(e, {stream});\naclrtStreamWaitEvent(s, e);\n"
    )
}

impl Soc {
    fn findings(self, calls: &str) -> Vec<Diagnostic> {
        let checked = check(format!(
            "//@ soc {}\naclInit(NULL);\naclrtSetDevice(0);\naclrtCreateStream(&s);\naclrtCreateStream(&t);\n\
             aclrtCreateStream(&u);\naclrtCreateEventExWithFlag(&e, ACL_EVENT_SYNC);\n{calls}",
            self.name
        ));
        assert_eq!(checked.report.input_errors, []);
        checked.findings
    }

    /// The rule, code and function of each finding.
    fn verdicts(self, calls: &str) -> Vec<(Rule, Option<i32>, String)> {
        let function =
            |finding: &Diagnostic| finding.place.text.split('(').next().unwrap().to_owned();
        self.findings(calls)
            .iter()
            .map(|it| (it.rule, it.code.map(|code| code.0), function(it)))
            .collect()
    }

    fn room(self) -> usize {
        self.streams - self.reserved - OWN_STREAMS
    }

    /// The streams that graphs may take with no warning, which comes at nine tenths of the limit.
    fn quiet_room(self) -> usize {
        self.room() - self.streams / 10
    }

    /// Shows the count by how many empty graphs fit beside this one before the warning.
    #[track_caller]
    fn assert_holds(self, tasks: &str, streams: usize) {
        let program = graph("graph", tasks) + &empty_graphs(self.quiet_room() - streams);
        assert_eq!(self.verdicts(&program), [], "more than {streams} on {}", self.name);
        assert_eq!(
            self.verdicts(&(program + BEGIN)),
            [warning("aclmdlRICaptureBegin")],
            "fewer than {streams} on {}",
            self.name
        );
    }
}

fn warning(function: &str) -> (Rule, Option<i32>, String) {
    (Rule::GraphStreamBudget, None, function.to_owned())
}

fn error(rule: Rule, code: i32, function: &str) -> (Rule, Option<i32>, String) {
    (rule, Some(code), function.to_owned())
}

#[test]
fn each_member_takes_one_stream_however_often_it_joins() {
    for soc in SOCS {
        soc.assert_holds("", 1);
        soc.assert_holds(&fork("t", "").repeat(3), 2);
        soc.assert_holds(&(fork("t", "") + &fork("u", "")), 3);
    }
}

#[test]
fn a_full_queue_chains_another_stream_on() {
    for soc in SOCS {
        soc.assert_holds(&kernels(soc.entries, "s"), 1);
        soc.assert_holds(&kernels(soc.entries + 1, "s"), 2);
        soc.assert_holds(&kernels(2 * soc.entries, "s"), 2);
        soc.assert_holds(&kernels(2 * soc.entries + 1, "s"), 3);
        soc.assert_holds(&fork("t", &kernels(soc.entries - 2, "t")), 2);
        soc.assert_holds(&fork("t", &kernels(soc.entries - 1, "t")), 3);
    }
}

#[test]
fn a_group_is_padded_with_single_entries() {
    for soc in SOCS {
        let fitting = soc.entries - soc.group_padding;
        soc.assert_holds(&(GROUP.to_owned() + &kernels(fitting, "s")), 1);
        soc.assert_holds(&(GROUP.to_owned() + &kernels(fitting + 1, "s")), 2);
        soc.assert_holds(&(kernels(fitting, "s") + GROUP), 1);
        soc.assert_holds(&(kernels(fitting + 1, "s") + GROUP), 2);
        soc.assert_holds(&(kernels(fitting + 3, "s") + GROUP + &kernels(soc.entries - 3, "s")), 2);
        soc.assert_holds(&(kernels(fitting + 3, "s") + GROUP + &kernels(soc.entries - 2, "s")), 3);
    }
}

#[test]
fn the_end_adds_a_reset_for_each_record() {
    for soc in SOCS {
        soc.assert_holds(&(RECORD.repeat(5) + &kernels(soc.entries - 10, "s")), 1);
        soc.assert_holds(&(RECORD.repeat(5) + &kernels(soc.entries - 9, "s")), 2);
        soc.assert_holds(&(fork("t", "") + &kernels(soc.entries - 4, "s")), 2);
        soc.assert_holds(&(fork("t", "") + &kernels(soc.entries - 3, "s")), 3);
    }
}

#[test]
fn an_external_wait_takes_four_entries() {
    let (soc, wait) =
        (SOFTWARE_QUEUES, "aclrtStreamWaitEventWithFlag(s, e, 0, ACL_EVENT_WAIT_EXTERNAL);\n");
    soc.assert_holds(&(wait.to_owned() + &kernels(soc.entries - 4, "s")), 1);
    soc.assert_holds(&(wait.to_owned() + &kernels(soc.entries - 3, "s")), 2);
}

#[test]
fn the_warning_comes_once_and_names_the_largest_graphs() {
    for soc in SOCS {
        let (second, first) =
            (graph("second", &fork("t", "")), graph("first", &(fork("t", "") + &fork("u", ""))));
        let findings =
            soc.findings(&(empty_graphs(9) + &second + &first + &empty_graphs(soc.room() - 14)));
        let [Diagnostic { rule: Rule::GraphStreamBudget, message, related, .. }] = &findings[..]
        else {
            panic!("{findings:#?}")
        };
        let named: Vec<_> = related.iter().map(|(place, _)| &*place.text).collect();
        assert_eq!(named, ["aclmdlRICaptureEnd(s, &first);", "aclmdlRICaptureEnd(s, &second);"]);
        let used = format!("{} of the {} streams", soc.streams - soc.streams / 10, soc.streams);
        assert!(message.starts_with(&used), "{message}");
    }
}

/// Each way to take a second stream, with the call that takes it.
fn second_streams(soc: Soc) -> [(String, &'static str); 4] {
    [
        (kernels(soc.entries + 1, "s"), "aclnnAdd"),
        (format!("{RECORD}aclrtStreamWaitEvent(t, e);\n"), "aclrtStreamWaitEvent"),
        (
            kernels(soc.entries - 1, "s") + "aclmdlRICaptureTaskGrpBegin(s);\n",
            "aclmdlRICaptureTaskGrpBegin",
        ),
        (
            kernels(soc.entries - 1, "s") + RECORD + "aclmdlRICaptureEnd(s, &graph);\n",
            "aclmdlRICaptureEnd",
        ),
    ]
}

#[test]
fn any_call_that_takes_a_stream_may_draw_the_warning() {
    for soc in SOCS {
        for (calls, function) in second_streams(soc) {
            assert_eq!(
                soc.verdicts(&(empty_graphs(soc.quiet_room() - 1) + BEGIN + &calls)),
                [warning(function)]
            );
        }
    }
}

#[test]
fn any_call_that_takes_a_stream_fails_at_the_limit() {
    let soc = HARDWARE_QUEUES;
    for (calls, function) in second_streams(soc) {
        let errors = |graphs| soc.verdicts(&(empty_graphs(graphs) + BEGIN + &calls)).split_off(1);
        assert_eq!(errors(soc.room() - 2), []);
        assert_eq!(errors(soc.room() - 1), [error(Rule::CaptureOutOfResources, 207008, function)]);
    }
}

#[test]
fn destroying_a_graph_gives_its_streams_back() {
    let soc = HARDWARE_QUEUES;
    let full = graph("wide", &fork("t", "")) + &empty_graphs(soc.room() - 2);
    let errors = |calls: &str| soc.verdicts(&(full.clone() + calls)).split_off(1);
    let no_capture = [error(Rule::CaptureOutOfResources, 207008, "aclmdlRICaptureBegin")];
    let (create, destroy) = ("aclrtCreateStream(&v);\n", "aclmdlRIDestroy(wide);\n");
    assert_eq!(errors(BEGIN), no_capture);
    assert_eq!(errors(create), [error(Rule::StreamLimit, 207008, "aclrtCreateStream")]);
    assert_eq!(errors(&format!("{destroy}{create}{BEGIN}")), []);
    assert_eq!(errors(&format!("{destroy}{create}{create}{BEGIN}")), no_capture);
}

#[test]
fn software_queues_take_no_stream_of_the_device() {
    let soc = SOFTWARE_QUEUES;
    let calls = empty_graphs(soc.streams + 10)
        + "aclrtCreateStream(&v);\naclmdlRIExecuteAsync(filler, v);\n";
    assert_eq!(soc.verdicts(&calls), [warning("aclmdlRICaptureBegin")]);
}

#[test]
fn one_launch_binds_at_most_1024_software_queues() {
    let verdicts = |streams: usize| {
        let member = "aclrtCreateStream(&v);\n".to_owned() + &fork("v", "");
        let calls =
            graph("graph", &member.repeat(streams - 1)) + "aclmdlRIExecuteAsync(graph, s);\n";
        let (warnings, errors): (Vec<_>, Vec<_>) = SOFTWARE_QUEUES
            .verdicts(&calls)
            .into_iter()
            .partition(|(rule, ..)| *rule == Rule::GraphStreamBudget);
        // One is for the device, and one for the graph.
        assert_eq!(warnings.len(), 2);
        errors
    };
    assert_eq!(verdicts(1024), []);
    assert_eq!(verdicts(1025), [error(Rule::GraphTooManyStreams, 207005, "aclmdlRIExecuteAsync")]);
}
