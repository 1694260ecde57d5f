//! The backend linked to a library that lacks the recent functions.

#[macro_use]
mod common;

#[test]
fn a_missing_function_fails_only_the_calls_that_need_it() {
    linked_rig!("fake_old").check_arguments(true);
}

#[test]
fn an_operator_is_refused_by_name() {
    let result = common::operators::run(&linked_rig!("fake_old").npu, &common::operators::SUM);
    assert_eq!(result, Err(aclguard_hal::HalError::Unsupported("aclnnAdd")));
}
