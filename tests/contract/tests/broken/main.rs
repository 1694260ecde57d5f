//! Every test of the contract fails on some broken backend.

mod areas;
#[path = "../common/mod.rs"]
mod common;
mod wrapper;

use aclguard_hal::RunMode;
use aclguard_hal_contract::{Outcome, Supplies, Test, Unmet, tests};
use aclguard_hal_mock::MockNpu;
use wrapper::Broken;
use wrapper::Flaw::{self, *};

/// Each test, and a flaw that it must catch.
#[rustfmt::skip]
const CAUGHT: &[(&str, Flaw)] = &[
    ("lifecycle::a_second_init_is_refused", Idle("init")),
    ("lifecycle::a_second_finalize_is_refused", Idle("finalize")),
    ("lifecycle::the_runtime_describes_itself", Idle("soc_name")),
    ("lifecycle::the_runtime_describes_itself", Idle("version")),
    ("lifecycle::the_runtime_describes_itself", Idle("device_count")),
    ("lifecycle::in_device_mode_the_cpu_reaches_device_memory", Idle("memset")),
    ("lifecycle::a_failure_leaves_a_message_once", Idle("take_error_message")),
    ("devices::an_id_out_of_range_is_refused", WrongCode("set_device")),
    ("devices::an_id_out_of_range_is_refused", WrongCode("create_context")),
    ("devices::calls_without_a_context_are_refused", Idle("current_device")),
    ("devices::a_reset_too_many_is_refused", Idle("reset_device")),
    ("devices::only_the_last_reset_closes_a_device", Twice("reset_device")),
    ("devices::contexts_are_distinct_and_can_be_switched", Idle("create_context")),
    ("devices::contexts_are_distinct_and_can_be_switched", Idle("set_current_context")),
    ("devices::destroying_the_current_context_leaves_none", Idle("destroy_context")),
    ("devices::the_default_context_cannot_be_destroyed", Idle("destroy_context")),
    ("devices::memory_outlives_its_context", Idle("memset")),
    ("devices::an_explicit_context_keeps_the_device_open", Idle("memset")),
    ("devices::a_wait_covers_every_stream", Idle("synchronize_device")),
    ("devices::a_timed_wait_covers_every_stream", Idle("synchronize_device")),
    ("devices::the_current_context_belongs_to_the_thread", Idle("current_context")),
    ("devices::a_device_is_not_its_own_peer", Idle("can_access_peer")),
    ("devices::peers_copy_between_them", Idle("enable_peer_access")),
    ("streams::handles_are_distinct", Idle("create_stream")),
    ("streams::a_wait_covers_earlier_work", Idle("synchronize_stream")),
    ("streams::a_timed_wait_covers_earlier_work", Idle("synchronize_stream")),
    ("streams::a_query_proves_earlier_work", Idle("query_stream")),
    ("streams::destroying_waits", Idle("destroy_stream")),
    ("streams::a_configured_stream_runs_work", Idle("synchronize_stream")),
    ("streams::the_default_stream_has_a_handle", Idle("default_stream")),
    ("streams::a_held_stream_is_not_complete", Idle("query_stream")),
    ("streams::a_wait_for_a_held_stream_expires", Idle("synchronize_stream")),
    ("streams::a_timeout_of_zero_is_refused", WrongCode("synchronize_stream")),
    ("streams::a_launch_from_another_context_queues_nothing", Idle("memset_async")),
    ("streams::an_aborted_stream_stays_usable", Idle("memset_async")),
    ("streams::stop_mode_cannot_be_undone", Idle("set_failure_mode")),
    ("events::handles_are_distinct", Idle("create_event")),
    ("events::a_plain_event_orders_two_streams", Idle("stream_wait_event")),
    ("events::an_ex_event_orders_two_streams", Idle("record_event")),
    ("events::a_latch_can_be_awaited_first_and_reset", Idle("stream_wait_event")),
    ("events::a_latch_can_be_awaited_first_and_reset", Idle("reset_event")),
    ("events::a_notify_can_be_awaited_first_and_resets_itself", Idle("wait_notify")),
    ("events::a_wait_keeps_its_record", Idle("stream_wait_event")),
    ("events::a_queued_wait_outlives_its_event", Idle("stream_wait_event")),
    ("events::a_host_wait_covers_the_latest_record", Idle("synchronize_event")),
    ("events::a_timed_host_wait_covers_the_latest_record", Idle("synchronize_event")),
    ("events::a_query_proves_the_latest_record", Idle("query_event")),
    ("events::a_wait_for_a_held_record_expires", Idle("query_event")),
    ("events::a_wait_for_a_held_record_expires", WrongCode("synchronize_event")),
    ("events::an_unrecorded_plain_event_cannot_be_awaited", Idle("stream_wait_event")),
    ("events::an_unrecorded_ex_event_holds_nothing_back", Idle("memcpy_async")),
    ("events::a_marker_cannot_be_awaited_or_reset", Idle("reset_event")),
    ("events::flags_of_zero_are_refused", WrongCode("create_event")),
    ("events::time_is_measured_between_records", Idle("elapsed_time")),
    ("memory::allocations_are_aligned_and_apart", Misaligned),
    ("memory::allocations_are_aligned_and_apart", Overlapping),
    ("memory::a_size_of_zero_is_refused", WrongCode("malloc_host")),
    ("memory::the_device_reports_its_memory", Idle("memory_info")),
    ("memory::bytes_survive_a_round_trip", Idle("memcpy")),
    ("memory::a_blocking_fill_touches_only_its_range", Overrun),
    ("memory::a_queued_fill_touches_only_its_range", Overrun),
    ("memory::a_blocking_copy_touches_only_its_range", Overrun),
    ("memory::a_queued_copy_touches_only_its_range", Overrun),
    ("memory::a_queued_copy_to_pageable_memory_waits", Idle("memcpy_async")),
    ("callbacks::a_host_function_runs_once_in_stream_order", Twice("launch_host_func")),
    ("callbacks::a_host_function_runs_once_in_stream_order", Idle("launch_host_func")),
    ("callbacks::a_blocking_callback_runs_once_in_stream_order", NeverBlocks),
    ("callbacks::a_non_blocking_callback_follows_earlier_work", CallsAtOnce),
    ("callbacks::another_thread_serves_a_stream", CallsAtOnce),
    ("callbacks::another_thread_serves_a_stream", Twice("subscribe_report")),
    ("callbacks::a_refused_callback_is_never_called", CallsAtOnce),
    ("callbacks::an_unsubscribed_thread_cannot_serve", Idle("process_report")),
    ("callbacks::an_idle_server_times_out", Idle("process_report")),
    ("callbacks::a_stream_has_one_server", Idle("subscribe_report")),
    ("callbacks::threads_have_their_own_ids", Idle("thread_id")),
    ("graphs::handles_are_distinct", Idle("end_capture")),
    ("graphs::captured_work_runs_only_in_a_replay", Idle("launch_graph")),
    ("graphs::a_replay_follows_earlier_work_and_sees_its_bytes", Idle("launch_graph")),
    ("graphs::the_status_follows_the_capture", Idle("capture_status")),
    ("graphs::a_replay_keeps_the_order_of_joined_streams", Idle("stream_wait_event")),
    ("graphs::an_unjoined_capture_fails_and_is_over", WrongCode("end_capture")),
    ("graphs::unpaired_calls_are_refused", WrongCode("begin_capture")),
    ("graphs::unpaired_calls_are_refused", Idle("begin_group")),
    ("graphs::a_captured_stream_cannot_be_awaited", Idle("synchronize_stream")),
    ("graphs::the_mode_decides_on_blocking_fills", Idle("exchange_capture_mode")),
    ("graphs::a_launch_records_an_external_event", Idle("record_external")),
    ("graphs::a_replay_waits_for_an_external_event", Idle("wait_external")),
    ("graphs::a_graph_is_printed_to_a_file", Idle("print_graph_json")),
    ("graphs::an_update_replaces_a_groups_kernel", Idle("begin_update")),
    ("graphs::an_update_with_too_few_kernels_is_refused", Idle("end_update")),
    ("models::a_dataset_lists_its_buffers", Idle("add_dataset_buffer")),
    ("models::a_dataset_lists_its_buffers", Idle("update_data_buffer")),
    ("models::a_dataset_keeps_a_copy_of_a_tensor_description", Idle("dataset_tensor")),
    ("models::a_dataset_keeps_a_copy_of_a_tensor_description", Idle("tensor_size")),
    ("models::bad_sources_are_refused", WrongCode("load_model")),
    ("models::an_unknown_id_is_refused", Idle("unload_model")),
    ("models::an_unknown_id_is_refused", WrongCode("describe_model")),
    ("models::a_description_agrees_with_itself", Idle("io_data_type")),
    ("models::a_description_agrees_with_itself", Idle("io_index")),
    ("models::a_description_agrees_with_itself", Idle("io_dims")),
    ("models::a_description_outlives_its_model", Idle("unload_model")),
    ("models::a_description_outlives_its_model", Idle("describe_source")),
    ("models::a_blocking_run_writes_only_its_outputs", Idle("execute")),
    ("models::a_blocking_run_writes_only_its_outputs", Overrun),
    ("models::the_four_loads_give_the_same_results", Idle("load_model")),
    ("models::the_four_loads_give_the_same_results", Idle("model_sizes")),
    ("models::too_little_lent_memory_is_refused", WrongCode("load_model_into")),
    ("models::a_queued_run_keeps_its_place_and_its_addresses", Idle("execute_async")),
    ("models::a_missing_buffer_is_refused", Idle("execute")),
    ("models::blocking_and_queued_runs_do_not_mix", Idle("execute_async")),
    ("models::a_batch_size_shapes_the_output", Idle("set_batch_size")),
    ("models::a_batch_size_shapes_the_output", Idle("current_output_dims")),
    ("models::a_batch_size_shapes_the_output", Idle("batch_gears")),
    ("models::only_listed_resolutions_are_taken", Idle("set_resolution")),
    ("models::only_listed_resolutions_are_taken", Idle("resolution_gears")),
    ("models::only_listed_dims_are_taken", Idle("set_input_dims")),
    ("models::only_listed_dims_are_taken", Idle("dims_gears")),
    ("inputs::ranges_bound_an_input", Idle("input_ranges")),
    ("inputs::static_aipp_describes_the_input", Idle("aipp_role")),
    ("inputs::static_aipp_describes_the_input", Idle("static_aipp")),
    ("inputs::dynamic_aipp_is_checked_and_written", Idle("set_aipp")),
    ("inputs::dynamic_aipp_is_checked_and_written", Idle("set_aipp_picture")),
    ("inputs::dynamic_aipp_is_checked_and_written", Idle("set_input_aipp")),
    ("profiling::a_collection_leaves_results", Idle("start_profiling")),
    ("profiling::a_second_init_is_refused", Idle("init_profiling")),
    ("profiling::a_second_init_is_refused", Idle("finalize_profiling")),
    ("profiling::a_bad_device_list_makes_no_config", Idle("create_profiling_config")),
    ("profiling::an_unknown_option_is_refused", Idle("set_profiling_option")),
    ("profiling::a_stop_must_match_its_start", Idle("stop_profiling")),
    ("profiling::markers_need_their_flag", Idle("create_stamp")),
    ("profiling::ranges_pair_up", Idle("push_range")),
    ("profiling::ranges_pair_up", Idle("pop_range")),
    ("profiling::ranges_pair_up", Idle("start_range")),
    ("profiling::a_step_takes_each_tag_once", Idle("stamp_step")),
    ("profiling::an_unknown_model_cannot_be_subscribed", Idle("subscribe_model")),
    ("profiling::an_unknown_model_cannot_be_subscribed", WrongCode("unsubscribe_model")),
    ("profiling::damaged_records_are_refused", Idle("record_count")),
    ("profiling::a_subscription_excludes_another_and_a_collection", WrongCode("subscribe_model")),
    ("profiling::a_subscription_excludes_another_and_a_collection", Idle("init_profiling")),
    ("profiling::a_subscription_reports_operators_and_closes_its_pipe", Idle("execute")),
    ("profiling::a_subscription_reports_operators_and_closes_its_pipe", Idle("unsubscribe_model")),
    ("profiling::a_subscription_reports_operators_and_closes_its_pipe", Idle("record_model")),
    ("profiling::a_subscription_reports_operators_and_closes_its_pipe", Idle("take_record_text")),
    ("media::memory_is_aligned_and_apart", Misaligned),
    ("media::a_description_keeps_its_values", Idle("packet_desc")),
    ("media::a_description_keeps_its_values", Idle("update_picture")),
    ("media::a_description_keeps_its_values", Idle("update_packet")),
    ("media::a_batch_pastes_each_input_to_its_output", Idle("crop_and_paste_batch")),
    ("media::a_resize_follows_earlier_work_and_keeps_to_its_size", Idle("resize")),
    ("media::a_paste_takes_one_region_to_another", Idle("crop_and_paste")),
    ("media::a_picture_survives_jpeg", Idle("encode_jpeg")),
    ("media::a_picture_survives_jpeg", Idle("decode_jpeg")),
    ("media::a_video_survives_h264", Idle("encode_frame")),
    ("media::a_video_survives_h264", Twice("decode_frame")),
    ("operators::elementwise_operators_give_their_values", Twice("aclnnInplaceAdd")),
    ("operators::elementwise_operators_give_their_values", Idle("aclnnCast")),
    ("operators::a_product_reads_a_transposed_view", Idle("aclnnMatmul")),
    ("operators::softmax_and_the_norms_work_on_rows", Idle("aclnnRmsNorm")),
    ("operators::an_output_keeps_its_gaps", IgnoresStrides),
    ("operators::a_wrong_shape_is_refused", WrongCode("aclnnMul")),
    ("operators::only_a_launch_computes_and_only_once", Twice("aclnnInplaceAdd")),
    ("operators::a_captured_operator_runs_in_each_replay", Twice("launch_graph")),
    ("collectives::two_ranks_get_their_blocks_and_no_more", Idle("communicate")),
];

/// `cargo xtask test --all` runs these tests again with the codec.
fn can_run(name: &str) -> bool {
    name != common::NEEDS_H264 || cfg!(feature = "h264")
}

fn named(name: &str) -> &'static Test {
    tests().find(|test| test.name == name).unwrap_or_else(|| panic!("no test {name}"))
}

fn run(test: &Test, flaw: Flaw) -> Outcome {
    let mode = if test.name.contains("device_mode") { RunMode::Device } else { RunMode::Host };
    let npu = MockNpu::builder().run_mode(mode).build();
    let root = tempfile::tempdir().unwrap();
    let supplies = common::supplies(&npu, root.path());
    test.run(&Broken { npu, flaw, first_pinned: Default::default() }, &supplies)
}

#[test]
fn the_wrapper_passes_when_it_has_no_flaw() {
    for test in tests().filter(|test| can_run(test.name)) {
        assert_eq!(run(test, Sound), Ok(()), "{}", test.name);
    }
}

#[test]
fn each_flaw_is_caught() {
    for &(name, flaw) in CAUGHT.iter().filter(|(name, _)| can_run(name)) {
        let outcome = run(named(name), flaw);
        assert!(matches!(outcome, Err(Unmet::Failed(_))), "{name} with {flaw:?}: {outcome:?}");
    }
}

#[test]
fn each_test_has_a_flaw_to_catch() {
    for test in tests() {
        assert!(CAUGHT.iter().any(|(name, _)| *name == test.name), "{}", test.name);
    }
}

#[test]
fn a_failure_says_where_and_what() {
    let Err(Unmet::Failed(text)) = run(named("devices::peers_copy_between_them"), Twice("free"))
    else {
        panic!("the test did not fail");
    };
    assert!(text.contains("devices.rs:") && text.contains("the runtime returned"), "{text}");
}

#[test]
fn a_missing_function_skips_the_test_by_name() {
    let skipped = |method| Err(Unmet::Skipped(format!("this backend has no {method}")));
    for (name, method) in [
        ("streams::an_aborted_stream_stays_usable", "abort_stream"),
        ("streams::a_held_stream_is_not_complete", "query_stream"),
        ("memory::a_size_of_zero_is_refused", "malloc_host"),
    ] {
        assert_eq!(run(named(name), Missing(method)), skipped(method));
    }
}

#[test]
fn a_missing_supply_skips_the_test_by_name() {
    for (name, supply) in [
        ("graphs::an_update_replaces_a_groups_kernel", "kernel"),
        ("graphs::a_graph_is_printed_to_a_file", "folder"),
        ("models::a_missing_buffer_is_refused", "model"),
        ("models::a_batch_size_shapes_the_output", "model with batch sizes"),
    ] {
        let outcome = named(name).run(&MockNpu::new(), &Supplies::default());
        assert_eq!(outcome, Err(Unmet::Skipped(format!("no {supply} was supplied"))));
    }
}
