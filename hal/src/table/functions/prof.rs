//! The profiler: `acl_prof.h`.

#[rustfmt::skip]
macro_rules! prof { ($next:ident $($rest:tt)*) => { $next! { $($rest)* {
    Prof aclprofCreateConfig(Integers deviceIdList[deviceNums] "uint32_t *", Length deviceNums "uint32_t", Int aicoreMetrics "aclprofAicoreMetrics", Data aicoreEvents "const aclprofAicoreEvents *", Int dataTypeConfig "uint64_t") -> Creates(ProfilerConfig) "aclprofConfig *" = "acl.prof.create_config";
    Prof aclprofCreateStamp() -> Creates(Stamp) "void *" = "acl.prof.create_stamp";
    Prof aclprofCreateStepInfo() -> Creates(StepInfo) "aclprofStepInfo *" = "acl.prof.create_step_info";
    Prof aclprofCreateSubscribeConfig(Int timeInfoSwitch "int8_t", Int aicoreMetrics "aclprofAicoreMetrics", Descriptor fd "void *") -> Creates(SubscribeConfig) "aclprofSubscribeConfig *" = "acl.prof.create_subscribe_config";
    Prof aclprofDestroyConfig(Releases(ProfilerConfig) profilerConfig "const aclprofConfig *") = "acl.prof.destroy_config";
    Prof aclprofDestroyStamp(Releases(Stamp) stamp "void *") -> Nothing "void" = "acl.prof.destroy_stamp";
    Prof aclprofDestroyStepInfo(Releases(StepInfo) stepinfo "aclprofStepInfo *") -> Nothing "void" = "acl.prof.destroy_step_info";
    Prof aclprofDestroySubscribeConfig(Releases(SubscribeConfig) profSubscribeConfig "const aclprofSubscribeConfig *") = "acl.prof.destroy_subscribe_config";
    Prof aclprofFinalize() = "acl.prof.finalize";
    Prof aclprofGetModelId(Reads(Memory) opInfo "const void *", Length opInfoLen "size_t", Int index "uint32_t") -> Int "size_t" = "acl.prof.get_model_id";
    Prof aclprofGetOpAttriValue(Reads(Memory) opInfo "const void *", Length opInfoLen "size_t", Int index "uint32_t", Int attri "aclprofSubscribeOpAttri") -> Text "const char *";
    Prof aclprofGetOpDescSize(Out opDescSize "size_t *") = "acl.prof.get_op_desc_size";
    Prof aclprofGetOpDuration(Reads(Memory) opInfo "const void *", Length opInfoLen "size_t", Int index "uint32_t") -> Int "uint64_t" = "acl.prof.get_op_duration";
    Prof aclprofGetOpEnd(Reads(Memory) opInfo "const void *", Length opInfoLen "size_t", Int index "uint32_t") -> Int "uint64_t" = "acl.prof.get_op_end";
    Prof aclprofGetOpFlag(Reads(Memory) opInfo "const void *", Length opInfoLen "size_t", Int index "uint32_t") -> IntOr(known("ACL_SUBSCRIBE_NONE")) "aclprofSubscribeOpFlag";
    Prof aclprofGetOpName(Reads(Memory) opInfo "const void *", Length opInfoLen "size_t", Int index "uint32_t", Fills opName "char *", Length opNameLen "size_t") = "acl.prof.get_op_name";
    Prof aclprofGetOpNameLen(Reads(Memory) opInfo "const void *", Length opInfoLen "size_t", Int index "uint32_t", Out opNameLen "size_t *") = "acl.prof.get_op_name_len";
    Prof aclprofGetOpNum(Reads(Memory) opInfo "const void *", Length opInfoLen "size_t", Out opNumber "uint32_t *") = "acl.prof.get_op_num";
    Prof aclprofGetOpStart(Reads(Memory) opInfo "const void *", Length opInfoLen "size_t", Int index "uint32_t") -> Int "uint64_t" = "acl.prof.get_op_start";
    Prof aclprofGetOpType(Reads(Memory) opInfo "const void *", Length opInfoLen "size_t", Int index "uint32_t", Fills opType "char *", Length opTypeLen "size_t") = "acl.prof.get_op_type";
    Prof aclprofGetOpTypeLen(Reads(Memory) opInfo "const void *", Length opInfoLen "size_t", Int index "uint32_t", Out opTypeLen "size_t *") = "acl.prof.get_op_type_len";
    Prof aclprofGetStepTimestamp(Uses(StepInfo) stepInfo "aclprofStepInfo *", Int tag "aclprofStepTag", Uses(Stream) stream "aclrtStream") = "acl.prof.get_step_timestamp";
    Prof aclprofInit(Text profilerResultPath "const char *", Length length "size_t") = "acl.prof.init";
    Prof aclprofMark(Uses(Stamp) stamp "void *") = "acl.prof.mark";
    Prof aclprofMarkEx(Text msg "const char *", Length msgLen "size_t", Uses(Stream) stream "aclrtStream") = "acl.prof.mark_ex";
    Prof aclprofModelSubscribe(ModelId modelId "uint32_t", Uses(SubscribeConfig) profSubscribeConfig "const aclprofSubscribeConfig *") = "acl.prof.model_subscribe";
    Prof aclprofModelUnSubscribe(ModelId modelId "uint32_t") = "acl.prof.model_unsubscribe";
    Prof aclprofPop() = "acl.prof.pop";
    Prof aclprofPush(Uses(Stamp) stamp "void *") = "acl.prof.push";
    Prof aclprofRangePop();
    Prof aclprofRangePushEx(Data attr "aclprofEventAttributes *");
    Prof aclprofRangeStart(Uses(Stamp) stamp "void *", Out rangeId "uint32_t *") = "acl.prof.range_start";
    Prof aclprofRangeStop(Int rangeId "uint32_t") = "acl.prof.range_stop";
    Prof aclprofSetConfig(Int configType "aclprofConfigType", Text config "const char *", Length configLength "size_t") = "acl.prof.set_config";
    Prof aclprofSetStampTraceMessage(Uses(Stamp) stamp "void *", Text msg "const char *", Length msgLen "uint32_t") = "acl.prof.set_stamp_trace_message";
    Prof aclprofStart(Uses(ProfilerConfig) profilerConfig "const aclprofConfig *") = "acl.prof.start";
    Prof aclprofStop(Uses(ProfilerConfig) profilerConfig "const aclprofConfig *") = "acl.prof.stop";
    Prof aclprofStr2Id(Text message "const char *") -> Int "uint64_t";
}}}}
pub(super) use prof;
