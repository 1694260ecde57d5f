//! The kinds of object that a program holds.

macro_rules! kinds {
    ($($(#[$doc:meta])* $kind:ident $noun:literal $release:ident;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum ObjectKind {
            $($(#[$doc])* $kind,)*
        }

        impl ObjectKind {
            pub const fn noun(self) -> &'static str {
                match self {
                    $(Self::$kind => $noun,)*
                }
            }

            /// The call that releases it.
            pub const fn release_call(self) -> &'static str {
                match self {
                    $(Self::$kind => stringify!($release),)*
                }
            }
        }
    };
}

kinds! {
    Context "context" aclrtDestroyContext;
    DefaultContext "default context" aclrtDestroyContext;
    Stream "stream" aclrtDestroyStream;
    DefaultStream "default stream" aclrtDestroyStream;
    UnknownStream "unknown stream" aclrtDestroyStream;
    Event "event" aclrtDestroyEvent;
    Notify "notify" aclrtDestroyNotify;
    Graph "graph" aclmdlRIDestroy;
    TaskGroup "task group" aclmdlRIDestroy;
    Host "host" aclFinalize;
    DeviceMemory "device memory" aclrtFree;
    PinnedMemory "pinned host memory" aclrtFreeHost;
    PageableMemory "pageable memory" free;
    Model "model" aclmdlUnload;
    ModelDesc "model description" aclmdlDestroyDesc;
    Dataset "dataset" aclmdlDestroyDataset;
    DataBuffer "data buffer" aclDestroyDataBuffer;
    TensorDesc "tensor description" aclDestroyTensorDesc;
    LoadConfig "load configuration" aclmdlDestroyConfigHandle;
    RunConfig "run configuration" aclmdlDestroyExecConfigHandle;
    Aipp "AIPP configuration" aclmdlDestroyAIPP;
    ProfilerConfig "profiler configuration" aclprofDestroyConfig;
    SubscribeConfig "subscription configuration" aclprofDestroySubscribeConfig;
    Stamp "stamp" aclprofDestroyStamp;
    StepInfo "step record" aclprofDestroyStepInfo;
    MediaMemory "media memory" acldvppFree;
    Picture "picture description" acldvppDestroyPicDesc;
    Packet "stream description" acldvppDestroyStreamDesc;
    PictureBatch "batch description" acldvppDestroyBatchPicDesc;
    ImageChannel "channel description" acldvppDestroyChannelDesc;
    DecoderChannel "decoder description" aclvdecDestroyChannelDesc;
    EncoderChannel "video encoder description" aclvencDestroyChannelDesc;
    Region "region" acldvppDestroyRoiConfig;
    ResizeConfig "resize configuration" acldvppDestroyResizeConfig;
    BorderConfig "border configuration" acldvppDestroyBorderConfig;
    JpegConfig "JPEG configuration" acldvppDestroyJpegeConfig;
    DecoderFrameConfig "decoder frame configuration" aclvdecDestroyFrameConfig;
    EncoderFrameConfig "video encoder frame configuration" aclvencDestroyFrameConfig;
    Tensor "tensor" aclDestroyTensor;
    TensorList "tensor list" aclDestroyTensorList;
    Scalar "scalar" aclDestroyScalar;
    ScalarList "scalar list" aclDestroyScalarList;
    IntArray "integer array" aclDestroyIntArray;
    FloatArray "float array" aclDestroyFloatArray;
    BoolArray "boolean array" aclDestroyBoolArray;
    Executor "executor" aclDestroyAclOpExecutor;
    Communicator "communicator" HcclCommDestroy;
    PhysicalMemory "physical memory" aclrtFreePhysical;
    MemoryPool "memory pool" aclrtMemPoolDestroy;
    SharedBuffer "shared buffer" aclrtFreeBuf;
    CountingNotify "counting notify" aclrtCntNotifyDestroy;
    Label "label" aclrtDestroyLabel;
    LabelList "label list" aclrtDestroyLabelList;
    StreamConfig "stream configuration" aclrtDestroyStreamConfigHandle;
    Binary "binary" aclrtBinaryUnLoad;
    /// In a row of the table, memory of any kind.
    Memory "memory" aclrtFree;
    /// In a row of the table, an object that the rules do not follow.
    Other "object" aclFinalize;
}

impl ObjectKind {
    /// Whether the program got it without asking, and so has no name of its own for it.
    pub const fn is_implicit(self) -> bool {
        matches!(
            self,
            Self::DefaultContext | Self::DefaultStream | Self::UnknownStream | Self::Host
        )
    }

    pub const fn is_memory(self) -> bool {
        use ObjectKind::*;
        matches!(self, Memory | DeviceMemory | MediaMemory | PinnedMemory | PageableMemory)
    }
}
