//! Which call and which code are blamed when several layers tell of a failure.

use super::*;

fn title(log: &str) -> String {
    read(log).failures.swap_remove(0).title
}

#[test]
fn the_programs_call_is_blamed_and_not_the_one_that_cann_made() {
    let wait = plog(7, "09:00:00", "rtStreamSynchronize", 507018);
    for (outer, call) in [
        (cann("ASCENDCL", "aclvencCreateChannel", "errorCode = 507018"), "aclvencCreateChannel"),
        (cann("ASCENDCL", "acldvppDestroyChannel", "the wait broke"), "acldvppDestroyChannel"),
        ("acl.mdl.execute failed, ret=507018\n".to_owned(), "aclmdlExecute"),
        ("call aclnnUnique failed, error code is 507018\n".to_owned(), "aclnnUnique"),
    ] {
        expect(&format!("{wait}{outer}"), &[(Role::Cause, 507018, call)]);
    }
}

#[test]
fn the_programs_own_earlier_call_keeps_its_blame() {
    let copy = plog(7, "09:00:00", "rtMemcpy", 107000)
        + &cann("ASCENDCL", "aclrtMemcpy", "synchronized memcpy failed, runtime result = 107000");
    let run = cann("ASCENDCL", "aclmdlExecute", "modelId[1] execute failed, result[500002]");
    let both = [(Role::Cause, 107000, "aclrtMemcpy"), (Role::Later, 500002, "aclmdlExecute")];
    expect(&format!("{copy}{run}"), &both);
    let of_other_thread = plog(7, "09:00:00", "rtMemcpy", 107000).replace("]7 ", "]8 ");
    expect(&format!("{of_other_thread}{run}"), &both);
    let old = plog(7, "08:00:00", "rtMemcpy", 107000);
    expect(
        &format!("{old}{run}"),
        &[(Role::Cause, 500002, "aclmdlExecute"), (Role::Stale, 107000, "aclrtMemcpy")],
    );
}

#[test]
fn two_operators_with_one_code_are_two_failures() {
    expect(
        "aclnnAddGetWorkspaceSize failed, ret=161002\naclnnMul failed, ret=161002",
        &[(Role::Cause, 161002, "aclnnAddGetWorkspaceSize"), (Role::Later, 161002, "aclnnMul")],
    );
}

#[test]
fn the_failed_load_is_blamed_and_not_the_id_that_it_did_not_give() {
    let bad_id = "acl.mdl.get_desc failed, ret=145003\n";
    let later = (Role::Later, 145003, "aclmdlGetDesc");
    for (load, code, call) in [
        (cann("ASCENDCL", "aclmdlLoadFromMem", "it is no model"), 0, "aclmdlLoadFromMem"),
        ("aclmdlLoadFromFile failed for /srv/models/net.om\n".to_owned(), 0, "aclmdlLoadFromFile"),
        ("load_from_file failed 500002\n".to_owned(), 500002, "aclmdlLoad*"),
        ("模型加载失败\n".to_owned(), 0, "aclmdlLoad*"),
        ("load model failed, errorCode is 145002\n".to_owned(), 145002, "aclmdlLoad*"),
    ] {
        let log = format!("{load}{bad_id}");
        expect(&log, &[(Role::Cause, code, call), later]);
        assert!(read(&log).failures[1].notes[0].contains("gave no model id"));
    }
    let load = (Role::Cause, 145002, "aclmdlLoadFromFile");
    let long_before = cann("ASCENDCL", "aclmdlLoadFromFile", "ge result[145002]")
        + &cann("ASCENDCL", "aclmdlGetDesc", "ge result[145003]").replace("09:00", "09:30");
    expect(&long_before, &[load, later]);
    let piled = "aclmdlLoadFromFile failed, ret=145002\nEH9999: get model description failed, ge result[145003]";
    expect(piled, &[load, later]);
}

#[test]
fn a_frameworks_failed_load_is_not_taken_for_a_model_call() {
    let log = "Failed to load model llama\nRuntimeError: aclrtMalloc failed, error code is 207001";
    expect(log, &[(Role::Cause, 207001, "aclrtMalloc")]);
}

#[test]
fn the_devices_fault_is_blamed_and_not_the_generic_code() {
    let generic = "aclmdlExecute failed, error code is 500002\n";
    let words = "EZ9999: there is an aicore error exception, core id is 0\n";
    for (log, code) in [
        (format!("{generic}{words}"), 507015),
        (format!("{words}{generic}"), 507015),
        (plog(7, "09:00:00", "rtStreamSynchronize", 507011) + generic, 507011),
        (format!("{generic}aclrtSynchronizeStream failed, error code is 507011"), 507011),
    ] {
        expect(&log, &[(Role::Cause, code, "aclmdlExecute")]);
        assert!(title(&log).ends_with("reported as 500002 (ACL_ERROR_GE_FAILURE)"), "{log}");
        assert_eq!(rules(&log)[0], "io-size-overstated");
    }
}

#[test]
fn a_printed_fault_wins_over_one_that_words_suggest() {
    let log =
        "aclrtSynchronizeStream failed, ret=507011\nEZ9999: there is an aivec error exception";
    expect(log, &[(Role::Cause, 507011, "aclrtSynchronizeStream")]);
    assert!(read(log).failures[0].notes[0].starts_with("line 2 says"));
}

#[test]
fn a_code_from_inside_a_call_is_not_said_to_be_its_result() {
    let log = plog(7, "09:00:00", "rtMalloc", 207001)
        + &cann("ASCENDCL", "aclmdlLoadFromFile", "the load broke");
    assert!(title(&log).starts_with("`aclmdlLoadFromFile` failed with 207001"));
    assert_eq!(rules(&log), ["load-out-of-memory"]);
}

#[test]
fn a_rank_that_does_not_come_explains_a_waits_failure() {
    let log = "aclrtSynchronizeStream failed, ret=507011\nEI0002: the wait for rank 3 timed out";
    let failures = read(log).failures;
    assert_eq!((failures.len(), failures[0].message_id.as_deref()), (1, Some("EI0002")));
    assert_eq!(failures[0].rules, []);
}
