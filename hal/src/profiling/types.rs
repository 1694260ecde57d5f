//! The plain values that the profiler's calls take and give.

use crate::handles::{enumeration, flags};
use crate::table;

flags! {
    /// The kinds of data that a collection gathers.
    ProfileData(u64), "ACL_PROF_": ACL_API TASK_TIME AICORE_METRICS AICPU L2CACHE HCCL_TRACE TRAINING_TRACE
    MSPROFTX RUNTIME_API GE_API_L0 TASK_TIME_L0 TASK_MEMORY TASK_TIME_L2 OP_ATTR TASK_TIME_L3 GE_API_L1
    API_STATS AICORE_SHAPE
}

enumeration! {
    /// The group of AI Core counters to read (`aclprofAicoreMetrics`).
    CoreMetric, "ACL_AICORE_": ARITHMETIC_UTILIZATION PIPE_UTILIZATION MEMORY_BANDWIDTH L0B_AND_WIDTH
    RESOURCE_CONFLICT_RATIO MEMORY_UB L2_CACHE PIPE_EXECUTE_UTILIZATION MEMORY_ACCESS NONE
}

enumeration! {
    /// A setting of the profiler whose value is text (`aclprofConfigType`).
    ProfilingOption, "ACL_PROF_": STORAGE_LIMIT SYS_HARDWARE_MEM_FREQ LLC_MODE SYS_IO_FREQ
    SYS_INTERCONNECTION_FREQ DVPP_FREQ HOST_SYS HOST_SYS_USAGE HOST_SYS_USAGE_FREQ LOW_POWER_FREQ
    SYS_MEM_SERVICEFLOW SYS_CPU_FREQ OPTYPE NTS_METRICS PATH
}

enumeration! {
    /// What a subscription's record describes (`aclprofSubscribeOpFlag`).
    RecordKind, "ACL_SUBSCRIBE_": OP SUBGRAPH OP_THREAD NONE
}

/// Which end of a step is stamped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
pub enum StepTag {
    /// Its start.
    Start = table::known("ACL_STEP_START") as i32,
    /// Its end.
    End = table::known("ACL_STEP_END") as i32,
}

/// One of the two strings of a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OperatorText {
    /// The operator's name in its model, such as `conv1`.
    Name,
    /// What it computes, such as `Conv2D`.
    Type,
}

/// One of the three times of a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OperatorTime {
    /// When the operator started, by the device's clock.
    Start,
    /// When it ended.
    End,
    /// The difference.
    Duration,
}
