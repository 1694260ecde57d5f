//! The vendor's named types whose representation we rely on or declare, sorted by name.

/// How a named C type is represented.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// Another name for this C type.
    Alias(&'static str),
    /// An enumeration of four bytes, as is every enumeration that a function takes by value.
    Enum,
    /// A structure on a 64-bit target: its size, and each field's name, C type and offset.
    Struct(usize, &'static [(&'static str, &'static str, usize)]),
    /// Likewise. Some of its members may be left out.
    Union(usize, &'static [(&'static str, &'static str, usize)]),
}

/// Each type's C name and shape.
pub const TYPES: &[(&str, Shape)] = &[
    ("HcclComm", Shape::Alias("void *")),
    ("HcclConfigValue", Shape::Union(4, &[("value", "int32_t", 0)])),
    ("HcclRootInfo", Shape::Struct(4108, &[("internal", "char[4108]", 0)])),
    (
        "HcclSendRecvItem",
        Shape::Struct(
            32,
            &[
                ("sendRecvType", "HcclSendRecvType", 0),
                ("buf", "void *", 8),
                ("count", "uint64_t", 16),
                ("dataType", "HcclDataType", 24),
                ("remoteRank", "uint32_t", 28),
            ],
        ),
    ),
    (
        "aclAippDims",
        Shape::Struct(
            2336,
            &[
                ("srcDims", "aclmdlIODims", 0),
                ("srcSize", "size_t", 1160),
                ("aippOutdims", "aclmdlIODims", 1168),
                ("aippOutSize", "size_t", 2328),
            ],
        ),
    ),
    (
        "aclAippInfo",
        Shape::Struct(
            299216,
            &[
                ("inputFormat", "aclAippInputFormat", 0),
                ("srcImageSizeW", "int32_t", 4),
                ("srcImageSizeH", "int32_t", 8),
                ("cropSwitch", "int8_t", 12),
                ("loadStartPosW", "int32_t", 16),
                ("loadStartPosH", "int32_t", 20),
                ("cropSizeW", "int32_t", 24),
                ("cropSizeH", "int32_t", 28),
                ("resizeSwitch", "int8_t", 32),
                ("resizeOutputW", "int32_t", 36),
                ("resizeOutputH", "int32_t", 40),
                ("paddingSwitch", "int8_t", 44),
                ("leftPaddingSize", "int32_t", 48),
                ("rightPaddingSize", "int32_t", 52),
                ("topPaddingSize", "int32_t", 56),
                ("bottomPaddingSize", "int32_t", 60),
                ("cscSwitch", "int8_t", 64),
                ("rbuvSwapSwitch", "int8_t", 65),
                ("axSwapSwitch", "int8_t", 66),
                ("singleLineMode", "int8_t", 67),
                ("matrixR0C0", "int32_t", 68),
                ("matrixR0C1", "int32_t", 72),
                ("matrixR0C2", "int32_t", 76),
                ("matrixR1C0", "int32_t", 80),
                ("matrixR1C1", "int32_t", 84),
                ("matrixR1C2", "int32_t", 88),
                ("matrixR2C0", "int32_t", 92),
                ("matrixR2C1", "int32_t", 96),
                ("matrixR2C2", "int32_t", 100),
                ("outputBias0", "int32_t", 104),
                ("outputBias1", "int32_t", 108),
                ("outputBias2", "int32_t", 112),
                ("inputBias0", "int32_t", 116),
                ("inputBias1", "int32_t", 120),
                ("inputBias2", "int32_t", 124),
                ("meanChn0", "int32_t", 128),
                ("meanChn1", "int32_t", 132),
                ("meanChn2", "int32_t", 136),
                ("meanChn3", "int32_t", 140),
                ("minChn0", "float", 144),
                ("minChn1", "float", 148),
                ("minChn2", "float", 152),
                ("minChn3", "float", 156),
                ("varReciChn0", "float", 160),
                ("varReciChn1", "float", 164),
                ("varReciChn2", "float", 168),
                ("varReciChn3", "float", 172),
                ("srcFormat", "aclFormat", 176),
                ("srcDatatype", "aclDataType", 180),
                ("srcDimNum", "size_t", 184),
                ("shapeCount", "size_t", 192),
                ("outDims", "aclAippDims[128]", 200),
                ("aippExtend", "aclAippExtendInfo *", 299208),
            ],
        ),
    ),
    (
        "aclCANNPackageVersion",
        Shape::Struct(
            512,
            &[
                ("version", "char[128]", 0),
                ("majorVersion", "char[64]", 128),
                ("minorVersion", "char[64]", 192),
                ("releaseVersion", "char[64]", 256),
                ("patchVersion", "char[64]", 320),
                ("reserved", "char[128]", 384),
            ],
        ),
    ),
    ("aclDataDeallocator", Shape::Alias("void (*)(void *, size_t)")),
    ("aclDataType", Shape::Enum),
    ("aclError", Shape::Alias("int")),
    ("aclFinalizeCallbackFunc", Shape::Alias("aclError (*)(void *)")),
    ("aclFloat16", Shape::Alias("uint16_t")),
    ("aclFormat", Shape::Enum),
    ("aclInitCallbackFunc", Shape::Alias("aclError (*)(const char *, size_t, void *)")),
    ("acldvppPixelFormat", Shape::Enum),
    (
        "aclmdlBatch",
        Shape::Struct(1032, &[("batchCount", "size_t", 0), ("batch", "uint64_t[128]", 8)]),
    ),
    ("aclmdlHW", Shape::Struct(2056, &[("hwCount", "size_t", 0), ("hw", "uint64_t[128][2]", 8)])),
    (
        "aclmdlIODims",
        Shape::Struct(
            1160,
            &[("name", "char[128]", 0), ("dimCount", "size_t", 128), ("dims", "int64_t[128]", 136)],
        ),
    ),
    (
        "aclmdlIODimsRange",
        Shape::Struct(2056, &[("rangeCount", "size_t", 0), ("range", "int64_t[128][2]", 8)]),
    ),
    ("aclmdlModel", Shape::Alias("void *")),
    ("aclmdlRI", Shape::Alias("void *")),
    ("aclmdlRICaptureMode", Shape::Enum),
    ("aclmdlRICaptureStatus", Shape::Enum),
    ("aclmdlRICondHandle", Shape::Alias("void *")),
    ("aclmdlRICondTaskParams", Shape::Alias("struct tagAclmdlRICondTaskParams")),
    ("aclmdlRITask", Shape::Alias("void *")),
    ("aclnnStatus", Shape::Alias("int32_t")),
    (
        "aclopCompileFunc",
        Shape::Alias(
            "aclError (*)(int, const aclTensorDesc *const *, int, const aclTensorDesc *const *, const aclopAttr *, aclopKernelDesc *)",
        ),
    ),
    ("aclprofSubscribeOpFlag", Shape::Enum),
    ("aclrtAllocator", Shape::Alias("void *")),
    ("aclrtAllocatorAddr", Shape::Alias("void *")),
    (
        "aclrtAllocatorAllocAdviseFunc",
        Shape::Alias("void *(*)(aclrtAllocator, size_t, aclrtAllocatorAddr)"),
    ),
    ("aclrtAllocatorAllocFunc", Shape::Alias("void *(*)(aclrtAllocator, size_t)")),
    ("aclrtAllocatorBlock", Shape::Alias("void *")),
    ("aclrtAllocatorDesc", Shape::Alias("void *")),
    ("aclrtAllocatorFreeFunc", Shape::Alias("void (*)(aclrtAllocator, aclrtAllocatorBlock)")),
    ("aclrtAllocatorGetAddrFromBlockFunc", Shape::Alias("void *(*)(aclrtAllocatorBlock)")),
    ("aclrtArgsHandle", Shape::Alias("void *")),
    (
        "aclrtBarrierCmoInfo",
        Shape::Struct(8, &[("cmoType", "aclrtCmoType", 0), ("barrierId", "uint32_t", 4)]),
    ),
    (
        "aclrtBarrierTaskInfo",
        Shape::Struct(56, &[("barrierNum", "size_t", 0), ("cmoInfo", "aclrtBarrierCmoInfo[6]", 8)]),
    ),
    ("aclrtBinHandle", Shape::Alias("void *")),
    ("aclrtBinary", Shape::Alias("void *")),
    (
        "aclrtBinaryLoadOption",
        Shape::Struct(
            20,
            &[("type", "aclrtBinaryLoadOptionType", 0), ("value", "aclrtBinaryLoadOptionValue", 4)],
        ),
    ),
    (
        "aclrtBinaryLoadOptionValue",
        Shape::Union(
            16,
            &[
                ("isLazyLoad", "uint32_t", 0),
                ("magic", "uint32_t", 0),
                ("cpuKernelMode", "int32_t", 0),
                ("rsv", "uint32_t[4]", 0),
            ],
        ),
    ),
    (
        "aclrtBinaryLoadOptions",
        Shape::Struct(16, &[("options", "aclrtBinaryLoadOption *", 0), ("numOpt", "size_t", 8)]),
    ),
    ("aclrtCallback", Shape::Alias("void (*)(void *)")),
    ("aclrtCntNotify", Shape::Alias("void *")),
    (
        "aclrtCntNotifyRecordInfo",
        Shape::Struct(8, &[("mode", "aclrtCntNotifyRecordMode", 0), ("value", "uint32_t", 4)]),
    ),
    (
        "aclrtCntNotifyWaitInfo",
        Shape::Struct(
            16,
            &[
                ("mode", "aclrtCntNotifyWaitMode", 0),
                ("value", "uint32_t", 4),
                ("timeout", "uint32_t", 8),
                ("isClear", "uint8_t", 12),
                ("rsv", "uint8_t[3]", 13),
            ],
        ),
    ),
    ("aclrtContext", Shape::Alias("void *")),
    ("aclrtDeviceStateCallback", Shape::Alias("void (*)(int32_t, aclrtDeviceState, void *)")),
    (
        "aclrtDeviceTaskAbortCallback",
        Shape::Alias("int32_t (*)(int32_t, aclrtDeviceTaskAbortStage, uint32_t, void *)"),
    ),
    ("aclrtDropoutBitmaskInfo", Shape::Struct(16, &[("dropoutRation", "aclrtRandomParaInfo", 0)])),
    ("aclrtDrvMemHandle", Shape::Alias("void *")),
    (
        "aclrtErrorInfo",
        Shape::Struct(
            2576,
            &[
                ("tryRepair", "uint8_t", 0),
                ("hasDetail", "uint8_t", 1),
                ("reserved", "uint8_t[2]", 2),
                ("errorType", "aclrtErrorType", 4),
                ("detail", "aclrtErrorInfoDetail", 8),
            ],
        ),
    ),
    (
        "aclrtErrorInfoDetail",
        Shape::Union(
            2568,
            &[("uceInfo", "aclrtMemUceInfoArray", 0), ("aicoreErrType", "aclrtAicoreErrorType", 0)],
        ),
    ),
    ("aclrtEvent", Shape::Alias("void *")),
    ("aclrtEventRecordedStatus", Shape::Enum),
    ("aclrtExceptionInfo", Shape::Alias("struct rtExceptionInfo")),
    ("aclrtExceptionInfoCallback", Shape::Alias("void (*)(aclrtExceptionInfo *)")),
    ("aclrtFuncHandle", Shape::Alias("void *")),
    ("aclrtGroupInfo", Shape::Alias("struct tagRtGroupInfo")),
    ("aclrtHostFunc", Shape::Alias("void (*)(void *)")),
    ("aclrtIpcEventHandle", Shape::Struct(64, &[("reserved", "char[64]", 0)])),
    ("aclrtLabel", Shape::Alias("void *")),
    ("aclrtLabelList", Shape::Alias("void *")),
    (
        "aclrtLaunchKernelAttr",
        Shape::Struct(
            20,
            &[("id", "aclrtLaunchKernelAttrId", 0), ("value", "aclrtLaunchKernelAttrValue", 4)],
        ),
    ),
    (
        "aclrtLaunchKernelAttrValue",
        Shape::Union(
            16,
            &[
                ("schemMode", "uint8_t", 0),
                ("engineType", "aclrtEngineType", 0),
                ("blockDimOffset", "uint32_t", 0),
                ("isBlockTaskPrefetch", "uint8_t", 0),
                ("isDataDump", "uint8_t", 0),
                ("timeout", "uint16_t", 0),
                ("rsv", "uint32_t[4]", 0),
            ],
        ),
    ),
    (
        "aclrtLaunchKernelCfg",
        Shape::Struct(16, &[("attrs", "aclrtLaunchKernelAttr *", 0), ("numAttrs", "size_t", 8)]),
    ),
    (
        "aclrtMallocAttrValue",
        Shape::Union(
            8,
            &[("moduleId", "uint16_t", 0), ("deviceId", "uint32_t", 0), ("rsv", "uint8_t[8]", 0)],
        ),
    ),
    (
        "aclrtMallocAttribute",
        Shape::Struct(
            12,
            &[("attr", "aclrtMallocAttrType", 0), ("value", "aclrtMallocAttrValue", 4)],
        ),
    ),
    (
        "aclrtMallocConfig",
        Shape::Struct(16, &[("attrs", "aclrtMallocAttribute *", 0), ("numAttrs", "size_t", 8)]),
    ),
    ("aclrtMbuf", Shape::Alias("void *")),
    (
        "aclrtMemAccessDesc",
        Shape::Struct(
            24,
            &[
                ("flags", "aclrtMemAccessFlags", 0),
                ("location", "aclrtMemLocation", 4),
                ("rsv", "uint8_t[12]", 12),
            ],
        ),
    ),
    ("aclrtMemFabricHandle", Shape::Struct(128, &[("data", "uint8_t[128]", 0)])),
    (
        "aclrtMemLocation",
        Shape::Struct(8, &[("id", "uint32_t", 0), ("type", "aclrtMemLocationType", 4)]),
    ),
    ("aclrtMemPool", Shape::Alias("void *")),
    ("aclrtMemPoolAttr", Shape::Enum),
    (
        "aclrtMemPoolProps",
        Shape::Struct(
            56,
            &[
                ("allocType", "aclrtMemAllocationType", 0),
                ("handleType", "aclrtMemHandleType", 4),
                ("location", "aclrtMemLocation", 8),
                ("maxSize", "size_t", 16),
                ("reserved", "uint8_t[32]", 24),
            ],
        ),
    ),
    (
        "aclrtMemUceInfo",
        Shape::Struct(
            128,
            &[("addr", "void *", 0), ("len", "size_t", 8), ("reserved", "size_t[14]", 16)],
        ),
    ),
    (
        "aclrtMemUceInfoArray",
        Shape::Struct(
            2568,
            &[("arraySize", "size_t", 0), ("memUceInfoArray", "aclrtMemUceInfo[20]", 8)],
        ),
    ),
    (
        "aclrtMemUsageInfo",
        Shape::Struct(
            112,
            &[
                ("name", "char[32]", 0),
                ("curMemSize", "uint64_t", 32),
                ("memPeakSize", "uint64_t", 40),
                ("reserved", "size_t[8]", 48),
            ],
        ),
    ),
    (
        "aclrtMemcpyBatchAttr",
        Shape::Struct(
            32,
            &[
                ("dstLoc", "aclrtMemLocation", 0),
                ("srcLoc", "aclrtMemLocation", 8),
                ("rsv", "uint8_t[16]", 16),
            ],
        ),
    ),
    (
        "aclrtNormalDisInfo",
        Shape::Struct(
            32,
            &[("mean", "aclrtRandomParaInfo", 0), ("stddev", "aclrtRandomParaInfo", 16)],
        ),
    ),
    ("aclrtNotify", Shape::Alias("void *")),
    ("aclrtOpExceptionCallback", Shape::Alias("void (*)(aclrtExceptionInfo *, void *)")),
    ("aclrtParamHandle", Shape::Alias("void *")),
    (
        "aclrtPhysicalMemProp",
        Shape::Struct(
            32,
            &[
                ("handleType", "aclrtMemHandleType", 0),
                ("allocationType", "aclrtMemAllocationType", 4),
                ("memAttr", "aclrtMemAttr", 8),
                ("location", "aclrtMemLocation", 12),
                ("reserve", "uint64_t", 24),
            ],
        ),
    ),
    (
        "aclrtPlaceHolderInfo",
        Shape::Struct(8, &[("addrOffset", "uint32_t", 0), ("dataOffset", "uint32_t", 4)]),
    ),
    (
        "aclrtPtrAttributes",
        Shape::Struct(
            28,
            &[
                ("location", "aclrtMemLocation", 0),
                ("pageSize", "uint32_t", 8),
                ("rsv", "uint32_t[4]", 12),
            ],
        ),
    ),
    (
        "aclrtRandomNumFuncParaInfo",
        Shape::Struct(
            36,
            &[
                ("funcType", "aclrtRandomNumFuncType", 0),
                (
                    "paramInfo",
                    "union { aclrtDropoutBitmaskInfo dropoutBitmaskInfo; aclrtUniformDisInfo uniformDisInfo; aclrtNormalDisInfo normalDisInfo; }",
                    4,
                ),
            ],
        ),
    ),
    (
        "aclrtRandomNumTaskInfo",
        Shape::Struct(
            104,
            &[
                ("dataType", "aclDataType", 0),
                ("randomNumFuncParaInfo", "aclrtRandomNumFuncParaInfo", 4),
                ("randomParaAddr", "void *", 40),
                ("randomResultAddr", "void *", 48),
                ("randomCounterAddr", "void *", 56),
                ("randomSeed", "aclrtRandomParaInfo", 64),
                ("randomNum", "aclrtRandomParaInfo", 80),
                ("rsv", "uint8_t[8]", 96),
            ],
        ),
    ),
    (
        "aclrtRandomParaInfo",
        Shape::Struct(
            16,
            &[
                ("isAddr", "uint8_t", 0),
                ("valueOrAddr", "uint8_t[8]", 1),
                ("size", "uint8_t", 9),
                ("rsv", "uint8_t[6]", 10),
            ],
        ),
    ),
    ("aclrtRunMode", Shape::Enum),
    ("aclrtSnapShotCallBack", Shape::Alias("uint32_t (*)(int32_t, void *)")),
    ("aclrtStream", Shape::Alias("void *")),
    (
        "aclrtStreamAttrValue",
        Shape::Union(
            16,
            &[
                ("failureMode", "uint64_t", 0),
                ("overflowSwitch", "uint32_t", 0),
                ("userCustomTag", "uint32_t", 0),
                ("reserve", "uint32_t[4]", 0),
            ],
        ),
    ),
    ("aclrtStreamStateCallback", Shape::Alias("void (*)(aclrtStream, aclrtStreamState, void *)")),
    ("aclrtStreamStatus", Shape::Enum),
    ("aclrtTaskGrp", Shape::Alias("void *")),
    (
        "aclrtUniformDisInfo",
        Shape::Struct(32, &[("min", "aclrtRandomParaInfo", 0), ("max", "aclrtRandomParaInfo", 16)]),
    ),
    (
        "aclrtUtilizationInfo",
        Shape::Struct(
            24,
            &[
                ("cubeUtilization", "int32_t", 0),
                ("vectorUtilization", "int32_t", 4),
                ("aicpuUtilization", "int32_t", 8),
                ("memoryUtilization", "int32_t", 12),
                ("utilizationExtend", "aclrtUtilizationExtendInfo *", 16),
            ],
        ),
    ),
    ("aclrtUuid", Shape::Struct(16, &[("bytes", "char[16]", 0)])),
    ("aclvdecCallback", Shape::Alias("void (*)(acldvppStreamDesc *, acldvppPicDesc *, void *)")),
    ("aclvencCallback", Shape::Alias("void (*)(acldvppPicDesc *, acldvppStreamDesc *, void *)")),
];
