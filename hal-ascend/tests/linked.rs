//! The backend linked to a recent library.

#[macro_use]
mod common;

#[test]
fn every_argument_arrives() {
    linked_rig!("fake_recent").check_arguments(false);
}

#[test]
fn codes_statuses_nulls_and_messages_come_back() {
    linked_rig!("fake_recent").check_answers();
}

#[cfg(feature = "std")]
#[test]
fn there_is_no_folder_to_look_in() {
    let npu = linked_rig!("fake_recent").npu;
    assert!(npu.libraries().is_empty());
    assert_eq!(
        npu.symbol("aclnnAdd").unwrap_err().to_string(),
        "cannot find aclnnAdd: no library was loaded at run time"
    );
}
