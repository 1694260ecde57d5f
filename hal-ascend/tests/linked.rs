//! The backend linked to a library that has every function.

#[macro_use]
mod common;

#[test]
fn every_argument_arrives() {
    linked_rig!("fake_whole").check_arguments(false);
}

#[test]
fn codes_statuses_nulls_and_messages_come_back() {
    linked_rig!("fake_whole").check_answers();
}

#[test]
fn operators_arrive_and_leave_no_object_behind() {
    #[link(name = "fake_whole")]
    unsafe extern "C" {
        safe fn fake_operator_calls() -> *const std::ffi::c_char;
        safe fn fake_restart_operators(failing_call: std::ffi::c_int);
    }
    let (calls, restart) = (fake_operator_calls, fake_restart_operators);
    common::operators::OperatorControls { calls, restart }.check(&linked_rig!("fake_whole"));
}

#[cfg(feature = "std")]
#[test]
fn there_is_no_folder_to_look_in() {
    let npu = linked_rig!("fake_whole").npu;
    assert!(npu.libraries().is_empty());
    assert_eq!(
        npu.symbol("aclnnAdd").unwrap_err().to_string(),
        "cannot find aclnnAdd: no library was loaded at run time"
    );
}
