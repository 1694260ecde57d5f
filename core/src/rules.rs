//! The registry: every rule's name, severity, codes and page.
//!
//! A rule's page, `rules/AREA/NAME.md` in this crate, has a one-sentence summary, an explanation, a wrong
//! program and its right twin. The tests run both programs.

use core::fmt;

use aclguard_hal::AclCode;

/// How bad a finding is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    /// A leak, a call with no effect, or a hazard that only a later call makes real.
    Warning,
    /// A call that the runtime refuses, or that races, hangs, uses something dead or breaks a
    /// documented rule.
    Error,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if *self == Self::Error { "error" } else { "warning" })
    }
}

macro_rules! rules {
    ($($area:literal in $folder:literal { $($rule:ident = $name:literal, $severity:ident, [$($code:literal),*];)* })*) => {
        /// A way to misuse AscendCL.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Rule {
            $($(
                #[doc = include_str!(concat!("../rules/", $folder, "/", $name, ".md"))]
                $rule,
            )*)*
        }

        impl Rule {
            /// Every rule, area by area.
            pub const ALL: &[Self] = &[$($(Self::$rule,)*)*];

            /// The name that findings and `--allow` use, such as `race-streams`.
            pub const fn name(self) -> &'static str {
                match self { $($(Self::$rule => $name,)*)* }
            }

            /// The name for defmt, which keeps it out of flash. Inlined, it links only the rule at hand.
            #[cfg(feature = "defmt")]
            #[inline(always)]
            pub(crate) fn interned_name(self) -> defmt::Str {
                match self { $($(Self::$rule => defmt::intern!($name),)*)* }
            }

            /// The severity of every finding of this rule.
            pub const fn severity(self) -> Severity {
                // A `match` takes twice the flash.
                const SEVERITIES: &[Severity] = &[$($(Severity::$severity,)*)*];
                SEVERITIES[self as usize]
            }

            /// The codes with which the vendor's runtime may answer this misuse.
            pub const fn codes(self) -> &'static [AclCode] {
                match self { $($(Self::$rule => &[$(AclCode($code)),*],)*)* }
            }

            /// The heading under which the rule is listed.
            pub const fn area(self) -> &'static str {
                match self { $($(Self::$rule => $area,)*)* }
            }

            /// The rule's explanation and examples, in Markdown.
            pub const fn page(self) -> &'static str {
                match self { $($(Self::$rule => include_str!(concat!("../rules/", $folder, "/", $name, ".md")),)*)* }
            }
        }
    };
}

rules! {
    "Initialization and arguments" in "runtime" {
        InitMissing = "init-missing", Error, [];
        InitAfterFinalize = "init-after-finalize", Error, [];
        InitRepeat = "init-repeat", Warning, [100002];
        InitConfigFile = "init-config-file", Error, [100003];
        InitConfigSyntax = "init-config-syntax", Error, [100000, 100006, 500001];
        InitConfigChanged = "init-config-changed", Error, [100000];
        FinalizeRepeat = "finalize-repeat", Error, [100037];
        FinalizeWithoutInit = "finalize-without-init", Error, [];
        FinalizeRefUnderflow = "finalize-ref-underflow", Error, [100037];
        FinalizeDeviceLive = "finalize-device-live", Warning, [];
        NullArgument = "null-argument", Error, [100000, 107000];
        HandleStale = "handle-stale", Error, [-1, 107017, 500002];
        HandleWrongType = "handle-wrong-type", Error, [107000, 107002, 107017];
        ArgumentValue = "argument-value", Error, [100000, 107000, 107016, 207000];
        TimeoutValue = "timeout-value", Error, [107000];
        ProductUnsupported = "product-unsupported", Error, [207000, 200006];
    }
    "Devices and contexts" in "runtime" {
        DeviceIdRange = "device-id-range", Error, [107001];
        DeviceResetUnbalanced = "device-reset-unbalanced", Error, [507007];
        DeviceResetLiveObjects = "device-reset-live-objects", Warning, [];
        DeviceResetLiveContext = "device-reset-live-context", Warning, [];
        DeviceResetContextUse = "device-reset-context-use", Error, [];
        PeerArgument = "peer-argument", Error, [100000, 200006];
        PeerNotEnabled = "peer-not-enabled", Error, [];
        ContextMissing = "context-missing", Error, [107000, 107002];
        ContextDestroyDefault = "context-destroy-default", Error, [107002];
        ContextStale = "context-stale", Error, [107000, 107002, 507007];
        ContextDestroyLiveStream = "context-destroy-live-stream", Warning, [];
    }
    "Streams" in "runtime" {
        StreamWrongContext = "stream-wrong-context", Error, [107003];
        StreamLimit = "stream-limit", Error, [207008];
        StreamFlagsExclusive = "stream-flags-exclusive", Error, [107000, 207000];
        StreamDeviceOnly = "stream-device-only", Error, [507000];
        StreamDestroyDefault = "stream-destroy-default", Error, [];
        StreamDestroyForcePending = "stream-destroy-force-pending", Warning, [];
        StreamSyncNoEffect = "stream-sync-no-effect", Warning, [];
        StreamAbortStrandsWaiter = "stream-abort-strands-waiter", Warning, [];
        FailureModeRevert = "failure-mode-revert", Error, [207000];
        FailureModeNullStream = "failure-mode-null-stream", Error, [107000];
        AsyncErrorOnce = "async-error-once", Warning, [507011, 507015, 507018, 507035];
        AsyncErrorSticky = "async-error-sticky", Error, [107022, 507011, 507015, 507018, 507035];
    }
    "Events and notifies" in "runtime" {
        EventFlags = "event-flags", Error, [100000, 107000];
        EventLimit = "event-limit", Error, [207007];
        NotifyLimit = "notify-limit", Error, [207009];
        EventNotWaitable = "event-not-waitable", Error, [207000];
        EventExUnsupported = "event-ex-unsupported", Error, [207000];
        EventExternalHostUse = "event-external-host-use", Error, [207000];
        EventDeviceOnly = "event-device-only", Error, [107000];
        EventWaitUnrecorded = "event-wait-unrecorded", Error, [107000];
        EventWaitNoEffect = "event-wait-no-effect", Warning, [];
        EventLatchNotReset = "event-latch-not-reset", Warning, [];
        EventResetRacesWait = "event-reset-races-wait", Warning, [];
        EventResetPlain = "event-reset-plain", Warning, [];
        EventRecordOtherDevice = "event-record-other-device", Error, [];
        EventWaitOtherDevice = "event-wait-other-device", Error, [];
        ElapsedUnrecorded = "elapsed-unrecorded", Error, [507000];
        ElapsedPending = "elapsed-pending", Error, [107006];
        ElapsedNoTimeline = "elapsed-no-timeline", Error, [];
        ElapsedOrder = "elapsed-order", Warning, [];
    }
    "Memory" in "runtime" {
        AllocSize = "alloc-size", Error, [100000];
        CacheSize = "cache-size", Error, [100000];
        AllocExhausted = "alloc-exhausted", Error, [207001];
        FreeInvalid = "free-invalid", Error, [];
        FreeWrongFamily = "free-wrong-family", Error, [107000];
        MemoryStale = "memory-stale", Error, [];
        MemoryMapping = "memory-mapping", Error, [];
        MemoryOtherDevice = "memory-other-device", Error, [];
        CpuDeviceMemory = "cpu-device-memory", Error, [];
        CopyExceedsDestMax = "copy-exceeds-dest-max", Error, [100000, 107000];
        CopyOutOfBounds = "copy-out-of-bounds", Error, [];
        DestMaxOverstated = "dest-max-overstated", Warning, [];
        CopyKindInvalid = "copy-kind-invalid", Error, [100000, 107000];
        CopyKindMismatch = "copy-kind-mismatch", Warning, [];
        CopyKindPageable = "copy-kind-pageable", Error, [107000];
        CopyAsyncHostToHost = "copy-async-host-to-host", Error, [207000];
        CopyUnaligned = "copy-unaligned", Warning, [];
        Copy2dShape = "copy-2d-shape", Error, [100000, 107000, 207000];
        MemsetPageable = "memset-pageable", Error, [];
        HostRegisterState = "host-register-state", Error, [107000, 507910, 507911];
    }
    "Ordering" in "runtime" {
        RaceStreams = "race-streams", Error, [];
        RaceHost = "race-host", Error, [];
        UploadSourceChanged = "upload-source-changed", Error, [];
        FreeInFlight = "free-in-flight", Error, [];
        WaitDeadlock = "wait-deadlock", Error, [507046, 507047];
        DeviceWaitDeadlock = "device-wait-deadlock", Error, [];
        PageableCopyAsWait = "pageable-copy-as-wait", Warning, [];
    }
    "Operators" in "operators" {
        OperatorNull = "operator-null", Error, [161001, 561103];
        OperatorArgument = "operator-argument", Error, [161001, 161002];
        TensorStale = "tensor-stale", Error, [];
        TensorDestroyedEarly = "tensor-destroyed-early", Error, [];
        TensorMovedEarly = "tensor-moved-early", Error, [];
        TensorListIndex = "tensor-list-index", Error, [161002];
        TensorLeak = "tensor-leak", Warning, [];
        ExecutorStale = "executor-stale", Error, [];
        ExecutorRepeatableLate = "executor-repeatable-late", Warning, [];
        ExecutorLeak = "executor-leak", Warning, [];
        WorkspaceMissing = "workspace-missing", Error, [161001];
        WorkspaceTooSmall = "workspace-too-small", Error, [];
        WorkspaceOverlap = "workspace-overlap", Warning, [];
    }
    "Graph capture" in "graphs" {
        CaptureUnsupported = "capture-unsupported", Error, [207000];
        CaptureNullArg = "capture-null-arg", Error, [100000];
        CaptureBadMode = "capture-bad-mode", Error, [107000];
        CaptureStreamKind = "capture-stream-kind", Error, [507000];
        CaptureWrongContext = "capture-wrong-context", Error, [107003];
        CaptureBoundStream = "capture-bound-stream", Error, [107005];
        CaptureDefaultStream = "capture-default-stream", Error, [207000];
        CaptureAlreadyActive = "capture-already-active", Error, [107027];
        CaptureEndNullOut = "capture-end-null-out", Error, [107000];
        CaptureNotActive = "capture-not-active", Error, [107029];
        CaptureEndNotOrigin = "capture-end-not-origin", Error, [107036];
        CaptureEndWrongThread = "capture-end-wrong-thread", Error, [107038];
        CaptureInvalidated = "capture-invalidated", Error, [507000, 507903];
        CaptureEndOpenSubgraph = "capture-end-open-subgraph", Error, [107045];
        CaptureEndOpenGroup = "capture-end-open-group", Error, [107033];
        CaptureUnjoined = "capture-unjoined", Error, [107025];
        CaptureNeverEnded = "capture-never-ended", Warning, [];
        CaptureUnsafeCall = "capture-unsafe-call", Error, [107030];
        CaptureUnsafeAsync = "capture-unsafe-async", Error, [107041];
        CapturePageableCopy = "capture-pageable-copy", Error, [107000];
        CaptureSyncStream = "capture-sync-stream", Error, [107027];
        CaptureSyncDevice = "capture-sync-device", Error, [107027];
        CaptureSyncEvent = "capture-sync-event", Error, [107028];
        CaptureDestroyStream = "capture-destroy-stream", Error, [107027];
        CaptureConfigCall = "capture-config-call", Error, [107027];
        CaptureDefaultStreamWork = "capture-default-stream-work", Error, [];
        CaptureOutOfResources = "capture-out-of-resources", Error, [207001, 207005, 207007, 207008];
    }
    "Events in a capture" in "graphs" {
        CaptureLegacyEvent = "capture-legacy-event", Error, [207000];
        CaptureEventDropped = "capture-event-dropped", Warning, [];
        CaptureImplicitDefault = "capture-implicit-default", Error, [107031];
        CaptureIsolation = "capture-isolation", Error, [107024];
        CaptureWaitUnrecorded = "capture-wait-unrecorded", Warning, [];
        CaptureMerge = "capture-merge", Error, [107032];
        ExternalNotCapturing = "external-not-capturing", Error, [107029];
        ExternalEventKind = "external-event-kind", Error, [207000];
        ExternalTimeout = "external-timeout", Error, [100000];
        ExternalOncePerGraph = "external-once-per-graph", Error, [107000];
        ExternalAfterPlainRecord = "external-after-plain-record", Error, [107000];
        ExternalHostWait = "external-host-wait", Error, [507000];
        ExternalFlagSticky = "external-flag-sticky", Error, [107000];
    }
    "Graphs" in "graphs" {
        GraphExecuteSync = "graph-execute-sync", Error, [107000];
        GraphExecuteNullStream = "graph-execute-null-stream", Error, [];
        GraphStillCapturing = "graph-still-capturing", Error, [107026];
        GraphExecuteInCapture = "graph-execute-in-capture", Error, [107027];
        GraphExecuteStream = "graph-execute-stream", Error, [107000];
        GraphWrongContext = "graph-wrong-context", Error, [107003, 107004];
        GraphDestroyRunning = "graph-destroy-running", Warning, [107037];
        GraphStaleHandle = "graph-stale-handle", Error, [107017];
        GraphResourceFreed = "graph-resource-freed", Error, [];
        GraphResourceFreedEarly = "graph-resource-freed-early", Warning, [];
        GraphSignalLost = "graph-signal-lost", Warning, [];
        GraphLeak = "graph-leak", Warning, [];
        GraphStreamBudget = "graph-stream-budget", Warning, [];
        GraphTooManyStreams = "graph-too-many-streams", Error, [207005];
    }
    "Graphs built by hand" in "graphs" {
        BuildStreamKind = "build-stream-kind", Error, [107000, 207000, 507000];
        BuildStreamState = "build-stream-state", Error, [107005, 507000];
        BuildStreamIdle = "build-stream-idle", Warning, [];
        BuildEventKind = "build-event-kind", Error, [207000];
        BuildIncomplete = "build-incomplete", Error, [107005, 507000, 507011];
        BuildCapturedGraph = "build-captured-graph", Error, [107000];
    }
    "Task groups and updates" in "graphs" {
        GroupOutsideCapture = "group-outside-capture", Error, [107029];
        GroupUnpaired = "group-unpaired", Error, [107033, 507000];
        GroupTaskKind = "group-task-kind", Error, [507009];
        GroupInterrupted = "group-interrupted", Error, [107034];
        GroupEndAfterError = "group-end-after-error", Error, [107034, 507009, 507903];
        UpdateCapturingStream = "update-capturing-stream", Error, [107027];
        UpdateUnpaired = "update-unpaired", Error, [107033];
        UpdateGroupBusy = "update-group-busy", Error, [107033];
        UpdateTaskKind = "update-task-kind", Error, [507009];
        UpdateTooMany = "update-too-many", Error, [507000];
        UpdateTooFew = "update-too-few", Error, [507000];
        UpdateKernelType = "update-kernel-type", Error, [507000];
        UpdateOldFirmware = "update-old-firmware", Error, [207019];
        UpdateStaleGroup = "update-stale-group", Error, [];
        UpdateRacesLaunch = "update-races-launch", Error, [];
        UpdateOvertakesReplay = "update-overtakes-replay", Warning, [];
        UpdateLimit = "update-limit", Error, [];
    }
    "Callbacks" in "runtime" {
        CallbackNotSubscribed = "callback-not-subscribed", Error, [107015];
        ReportNotSubscribed = "report-not-subscribed", Error, [107012];
        SubscribeTwice = "subscribe-twice", Error, [107011];
        SubscribeTwoDevices = "subscribe-two-devices", Error, [107012, 507000];
        UnsubscribeMismatch = "unsubscribe-mismatch", Error, [107011, 107012];
        CallbackMixed = "callback-mixed", Error, [107011];
        CallbackArgument = "callback-argument", Error, [100000, 107000];
        CallbackDeadlock = "callback-deadlock", Error, [507046, 507047];
        CallbackReentry = "callback-reentry", Error, [];
    }
    "Loading models" in "models" {
        LoadNullArgument = "load-null-argument", Error, [100000];
        LoadPath = "load-path", Error, [145002];
        LoadBeforeInit = "load-before-init", Error, [145001];
        LoadNoContext = "load-no-context", Error, [107002];
        LoadShortImage = "load-short-image", Error, [100000, 145006];
        LoadCorrupt = "load-corrupt", Error, [145000, 500002];
        LoadBadPartitions = "load-bad-partitions", Error, [145000, 145006];
        LoadWrongSoc = "load-wrong-soc", Error, [500002];
        LoadBundle = "load-bundle", Error, [100000, 200001, 500002];
        BundleIdInvalid = "bundle-id-invalid", Error, [148053];
        LoadImageSide = "load-image-side", Error, [];
        LoadConfigIncomplete = "load-config-incomplete", Error, [100000];
        LoadOutOfMemory = "load-out-of-memory", Error, [245000];
        WeightTooSmall = "weight-too-small", Error, [145000];
        WorkTooSmall = "work-too-small", Error, [145000];
        ModelMemoryInvalid = "model-memory-invalid", Error, [];
        ModelMemoryFreed = "model-memory-freed", Error, [];
        ModelMemoryFreedEarly = "model-memory-freed-early", Warning, [];
        QueryDynamic = "query-dynamic", Warning, [];
        ModelIdInvalid = "model-id-invalid", Error, [100000, 145003];
        UnloadInFlight = "unload-in-flight", Error, [];
        UnloadWrongContext = "unload-wrong-context", Warning, [];
        ModelLeak = "model-leak", Warning, [];
    }
    "Descriptions and datasets" in "models" {
        WrapperNull = "wrapper-null", Error, [100000];
        WrapperStale = "wrapper-stale", Error, [];
        WrapperLeak = "wrapper-leak", Warning, [];
        DatasetIndex = "dataset-index", Error, [100000];
        DatasetDanglingBuffer = "dataset-dangling-buffer", Error, [];
        DescIndex = "desc-index", Error, [100000];
        TensorDescIndex = "tensor-desc-index", Error, [100000];
        DescUnfilled = "desc-unfilled", Error, [100000];
        DescNameUnknown = "desc-name-unknown", Error, [100000];
        DescGearQuery = "desc-gear-query", Error, [100000];
        CurDimsDynamic = "cur-dims-dynamic", Error, [200001];
        SizeTruncated = "size-truncated", Warning, [];
    }
    "Running models" in "models" {
        ExecuteNullDataset = "execute-null-dataset", Error, [100000];
        ExecuteWrongContext = "execute-wrong-context", Error, [107002, 107004];
        ExecuteForeignStream = "execute-foreign-stream", Error, [107003];
        ExecuteInCapture = "execute-in-capture", Error, [107027];
        ExecuteCaptured = "execute-captured", Warning, [];
        ExecuteModeMixed = "execute-mode-mixed", Error, [500002];
        ExecuteConcurrent = "execute-concurrent", Error, [];
        ExecuteThreads = "execute-threads", Warning, [];
        WorkMemoryRace = "work-memory-race", Error, [];
        OutputReadEarly = "output-read-early", Error, [];
        IoCount = "io-count", Error, [100000, 145000];
        IoTooSmall = "io-too-small", Error, [500002];
        IoSlightlySmall = "io-slightly-small", Warning, [];
        IoSizeOverstated = "io-size-overstated", Error, [];
        IoNotDeviceMemory = "io-not-device-memory", Error, [];
        IoNullOutputAsync = "io-null-output-async", Error, [500002];
        IoShapeRange = "io-shape-range", Error, [100000];
        GearZero = "gear-zero", Error, [100000];
        GearIndex = "gear-index", Error, [100000];
        GearWrongIndex = "gear-wrong-index", Error, [];
        GearBufferSmall = "gear-buffer-small", Error, [145012];
        GearUnknown = "gear-unknown", Error, [145013];
        GearDimsMismatch = "gear-dims-mismatch", Error, [145012];
        GearNotSet = "gear-not-set", Warning, [];
        GearSetInFlight = "gear-set-in-flight", Error, [];
        GearKindsMixed = "gear-kinds-mixed", Error, [];
        AippValue = "aipp-value", Error, [100000];
        AippInput = "aipp-input", Error, [100000, 145012, 500000];
        AippSettings = "aipp-settings", Error, [100000];
        AippNotSet = "aipp-not-set", Warning, [];
    }
    "Profiling" in "profiling" {
        ProfInitPath = "prof-init-path", Error, [100000];
        ProfInitPathChars = "prof-init-path-chars", Error, [100003];
        ProfPathUnwritable = "prof-path-unwritable", Error, [100003];
        ProfDynamicMode = "prof-dynamic-mode", Error, [200006];
        ProfInitOrder = "prof-init-order", Error, [];
        ProfInitTwice = "prof-init-twice", Error, [100002];
        ProfConfigMode = "prof-config-mode", Error, [100042];
        ProfModeConflict = "prof-mode-conflict", Error, [148047];
        ProfStartWithoutInit = "prof-start-without-init", Warning, [];
        ProfStartTwice = "prof-start-twice", Error, [100010];
        ProfUnpaired = "prof-unpaired", Error, [];
        ProfStopMismatch = "prof-stop-mismatch", Error, [100010];
        ProfStopOtherDevices = "prof-stop-other-devices", Error, [];
        ProfFinalizeWhileCollecting = "prof-finalize-while-collecting", Error, [];
        ProfRetryAfterFailedStart = "prof-retry-after-failed-start", Error, [];
        ProfDeviceList = "prof-device-list", Error, [];
        ProfNoDevices = "prof-no-devices", Error, [100000];
        ProfEventsReserved = "prof-events-reserved", Error, [];
        ProfUnknownFlag = "prof-unknown-flag", Error, [200007];
        ProfFlagUnsupported = "prof-flag-unsupported", Error, [500005];
        ProfMetricUnsupported = "prof-metric-unsupported", Error, [100000];
        ProfNoFlags = "prof-no-flags", Warning, [];
        ProfSetconfigArgs = "prof-setconfig-args", Error, [100000, 100010];
        ProfSetconfigLate = "prof-setconfig-late", Warning, [];
        ProfDestroyNull = "prof-destroy-null", Error, [100000];
        ProfConfigStale = "prof-config-stale", Error, [];
        ProfConfigLeak = "prof-config-leak", Warning, [];
    }
    "Subscriptions" in "profiling" {
        SubConfigArgs = "sub-config-args", Error, [];
        SubUnknownModel = "sub-unknown-model", Error, [100011];
        SubConfigEmpty = "sub-config-empty", Error, [100000];
        SubRepeat = "sub-repeat", Error, [148046];
        SubConfigMismatch = "sub-config-mismatch", Error, [100010];
        SubNotSubscribed = "sub-not-subscribed", Error, [100011];
        SubUnloadFirst = "sub-unload-first", Warning, [];
        SubFdLifetime = "sub-fd-lifetime", Error, [];
        SubFdClosed = "sub-fd-closed", Warning, [];
        SubPipeNotDrained = "sub-pipe-not-drained", Warning, [];
        SubBadRecords = "sub-bad-records", Error, [100000];
        SubNameReadTwice = "sub-name-read-twice", Error, [100000];
        SubNameBuffer = "sub-name-buffer", Error, [100000];
    }
    "Markers" in "profiling" {
        TxNotEnabled = "tx-not-enabled", Error, [-1];
        TxAfterStop = "tx-after-stop", Warning, [];
        TxPoolExhausted = "tx-pool-exhausted", Error, [];
        TxNull = "tx-null", Error, [-1, 100000];
        TxMessageLength = "tx-message-length", Error, [-1];
        TxPopEmpty = "tx-pop-empty", Error, [-1, 100000];
        TxPopOtherThread = "tx-pop-other-thread", Error, [];
        TxRangeUnknown = "tx-range-unknown", Error, [-1];
        TxStampStale = "tx-stamp-stale", Error, [];
        StepTagTwice = "step-tag-twice", Error, [100000];
    }
    "Media memory and channels" in "media" {
        DvppNullArgument = "dvpp-null-argument", Error, [100000];
        DvppChannelNotOpen = "dvpp-channel-not-open", Error, [100000];
        DvppChannelShared = "dvpp-channel-shared", Error, [];
        DvppChannelLeak = "dvpp-channel-leak", Warning, [];
        DvppMemoryKind = "dvpp-memory-kind", Error, [];
        DvppMemoryAlign = "dvpp-memory-align", Error, [];
        DvppFreeMismatch = "dvpp-free-mismatch", Error, [];
        DvppDescInFlight = "dvpp-desc-in-flight", Error, [];
    }
    "Pictures" in "media" {
        PicSize = "pic-size", Error, [];
        PicDimension = "pic-dimension", Error, [100000];
        VpcStride = "vpc-stride", Error, [];
        VpcFormat = "vpc-format", Error, [100027];
        VpcInterpolation = "vpc-interpolation", Error, [100000];
        VpcScale = "vpc-scale", Error, [];
        RoiParity = "roi-parity", Error, [];
        RoiBounds = "roi-bounds", Error, [];
        RoiPasteLeft = "roi-paste-left", Error, [];
        VpcBatch = "vpc-batch", Error, [100000];
        JpegdFormat = "jpegd-format", Error, [100027];
        JpegdStream = "jpegd-stream", Error, [500001];
        JpegResolution = "jpeg-resolution", Error, [100000];
        JpegeFormat = "jpege-format", Error, [100027];
        JpegeStride = "jpege-stride", Error, [100000];
    }
    "Video" in "media" {
        VdecNoCallback = "vdec-no-callback", Error, [100000];
        VdecChannelId = "vdec-channel-id", Error, [100000];
        VideoNotOpen = "video-not-open", Error, [100000];
        VdecFrame = "vdec-frame", Error, [100000];
        VdecSkipEos = "vdec-skip-eos", Error, [200006];
        VdecReleaseEarly = "vdec-release-early", Error, [];
        VideoNoReportThread = "video-no-report-thread", Error, [];
        VencSetting = "venc-setting", Error, [];
        VencFrameSize = "venc-frame-size", Error, [100000];
    }
    "Collectives" in "collectives" {
        HcclNull = "hccl-null", Error, [2];
        HcclArgument = "hccl-argument", Error, [1, 5];
        HcclBuffer = "hccl-buffer", Error, [];
        HcclDevice = "hccl-device", Error, [1, 15];
        HcclGroup = "hccl-group", Error, [5];
        CommStale = "comm-stale", Error, [];
        CommDestroyInFlight = "comm-destroy-in-flight", Error, [];
        CommLeak = "comm-leak", Warning, [];
        RankMismatch = "rank-mismatch", Error, [];
        RankAbsent = "rank-absent", Error, [];
        RankDeadlock = "rank-deadlock", Error, [];
    }
    "Comments" in "comments" {
        AllowUnused = "allow-unused", Warning, [];
    }
}

impl Rule {
    /// The rule with this [`name`](Self::name).
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|rule| rule.name() == name)
    }

    /// One sentence on what the rule finds.
    pub fn summary(self) -> &'static str {
        self.page().lines().next().unwrap_or_default()
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Whether the rule can be judged without knowing how a call's streams, events and buffers were
/// made and set up: it rests only on the order of the calls that were seen.
pub fn holds_for_foreign_objects(rule: Rule) -> bool {
    use Rule::*;
    match rule {
        CaptureWrongContext
        | CaptureLegacyEvent
        | CaptureWaitUnrecorded
        | CaptureEventDropped
        | CaptureStreamKind
        | ExternalEventKind
        | GraphWrongContext => false,
        InitMissing
        | InitAfterFinalize
        | NullArgument
        | HandleStale
        | HandleWrongType
        | TimeoutValue
        | ContextMissing
        | MemoryStale
        | CpuDeviceMemory
        | FreeInvalid
        | CopyExceedsDestMax
        | CopyKindInvalid
        | Copy2dShape
        | RaceStreams
        | RaceHost
        | FreeInFlight
        | DeviceWaitDeadlock
        | PageableCopyAsWait
        | CallbackArgument
        | CallbackReentry
        | SubscribeTwice
        | WrapperStale
        | ModelIdInvalid
        | ExecuteNullDataset
        | ExecuteInCapture
        | ExecuteConcurrent
        | OutputReadEarly
        | WorkMemoryRace
        | DatasetDanglingBuffer
        | UnloadInFlight
        | SubRepeat
        | SubUnknownModel
        | ProfModeConflict
        | ProfStartTwice
        | ProfInitTwice
        | DvppNullArgument
        | DvppChannelNotOpen
        | DvppChannelShared
        | DvppMemoryKind
        | DvppDescInFlight
        | HcclNull
        | HcclArgument
        | CommStale
        | CommDestroyInFlight
        | OperatorNull
        | TensorStale
        | TensorDestroyedEarly
        | ExecutorStale
        | WorkspaceMissing => true,
        _ => matches!(
            rule.area(),
            "Graph capture"
                | "Events in a capture"
                | "Graphs"
                | "Task groups and updates"
                | "Pictures"
                | "Video"
        ),
    }
}
