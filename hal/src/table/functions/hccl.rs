//! HCCL: communicators, collectives, and transfers between two ranks.

#[rustfmt::skip]
macro_rules! hccl { ($next:ident $($rest:tt)*) => { $next! { $($rest)* {
    Hccl HcclAllGather(Reads(DeviceMemory) sendBuf! "void *", Writes(DeviceMemory) recvBuf! "void *", Int sendCount "uint64_t", Int dataType "HcclDataType", Uses(Communicator) comm! "HcclComm", Uses(Stream) stream! "aclrtStream") -> Code "HcclResult": QueuesElsewhere;
    Hccl HcclAllGatherV(Reads(DeviceMemory) sendBuf "void *", Int sendCount "uint64_t", Writes(DeviceMemory) recvBuf "void *", PerRank recvCounts! "const void *", PerRank recvDispls! "const void *", Int dataType "HcclDataType", Uses(Communicator) comm! "HcclComm", Uses(Stream) stream! "aclrtStream") -> Code "HcclResult": QueuesElsewhere;
    Hccl HcclAllReduce(Reads(DeviceMemory) sendBuf! "void *", Writes(DeviceMemory) recvBuf! "void *", Int count "uint64_t", Int dataType "HcclDataType", Int op "HcclReduceOp", Uses(Communicator) comm! "HcclComm", Uses(Stream) stream! "aclrtStream") -> Code "HcclResult": QueuesElsewhere;
    Hccl HcclAlltoAll(Reads(DeviceMemory) sendBuf! "const void *", Int sendCount "uint64_t", Int sendType "HcclDataType", Writes(DeviceMemory) recvBuf! "const void *", Int recvCount "uint64_t", Int recvType "HcclDataType", Uses(Communicator) comm! "HcclComm", Uses(Stream) stream! "aclrtStream") -> Code "HcclResult": QueuesElsewhere;
    Hccl HcclAlltoAllV(Reads(DeviceMemory) sendBuf "const void *", PerRank sendCounts! "const void *", PerRank sdispls! "const void *", Int sendType "HcclDataType", Writes(DeviceMemory) recvBuf "const void *", PerRank recvCounts! "const void *", PerRank rdispls! "const void *", Int recvType "HcclDataType", Uses(Communicator) comm! "HcclComm", Uses(Stream) stream! "aclrtStream") -> Code "HcclResult": QueuesElsewhere;
    Hccl HcclAlltoAllVC(Reads(DeviceMemory) sendBuf "const void *", PerPair sendCountMatrix! "const void *", Int sendType "HcclDataType", Writes(DeviceMemory) recvBuf "const void *", Int recvType "HcclDataType", Uses(Communicator) comm! "HcclComm", Uses(Stream) stream! "aclrtStream") -> Code "HcclResult": QueuesElsewhere;
    Hccl HcclBarrier(Uses(Communicator) comm! "HcclComm", Uses(Stream) stream! "aclrtStream") -> Code "HcclResult": QueuesElsewhere;
    Hccl HcclBatchSendRecv(Transfers sendRecvInfo[itemNum]! "HcclSendRecvItem *", Length itemNum "uint32_t", Uses(Communicator) comm! "HcclComm", Uses(Stream) stream! "aclrtStream") -> Code "HcclResult": QueuesElsewhere;
    Hccl HcclBroadcast(Updates(DeviceMemory) buf! "void *", Int count "uint64_t", Int dataType "HcclDataType", Int root "uint32_t", Uses(Communicator) comm! "HcclComm", Uses(Stream) stream! "aclrtStream") -> Code "HcclResult": QueuesElsewhere;
    Hccl HcclCommActivateCommMemory(Uses(Communicator) comm "HcclComm", Uses(Memory) virPtr "void *", Int size "size_t", Int offset "size_t", Uses(Other) handle "aclrtDrvMemHandle", Int flags "uint64_t") -> Code "HcclResult";
    Hccl HcclCommDeactivateCommMemory(Uses(Communicator) comm "HcclComm", Uses(Memory) virPtr "void *") -> Code "HcclResult";
    Hccl HcclCommDestroy(Releases(Communicator) comm! "HcclComm") -> Code "HcclResult";
    Hccl HcclCommInitAll(Length ndev "uint32_t", Integers devices[ndev]! "int32_t *", GivesEach(Communicator) comms[ndev]! "HcclComm *") -> Code "HcclResult";
    Hccl HcclCommInitClusterInfo(RankTable clusterInfo! "const char *", Int rank "uint32_t", Gives(Communicator) comm! "HcclComm *") -> Code "HcclResult";
    Hccl HcclCommInitClusterInfoConfig(RankTable clusterInfo! "const char *", Int rank "uint32_t", Data config! "HcclCommConfig *", Gives(Communicator) comm! "HcclComm *") -> Code "HcclResult";
    Hccl HcclCommInitRootInfo(Int nRanks "uint32_t", RootInfo rootInfo! "const HcclRootInfo *", Int rank "uint32_t", Gives(Communicator) comm! "HcclComm *") -> Code "HcclResult";
    Hccl HcclCommInitRootInfoConfig(Int nRanks "uint32_t", RootInfo rootInfo! "const HcclRootInfo *", Int rank "uint32_t", Data config! "const HcclCommConfig *", Gives(Communicator) comm! "HcclComm *") -> Code "HcclResult";
    Hccl HcclCommResume(Uses(Communicator) comm! "HcclComm") -> Code "HcclResult";
    Hccl HcclCommSetMemoryRange(Uses(Communicator) comm "HcclComm", Uses(Memory) baseVirPtr "void *", Int size "size_t", Int alignment "size_t", Int flags "uint64_t") -> Code "HcclResult";
    Hccl HcclCommSuspend(Uses(Communicator) comm! "HcclComm") -> Code "HcclResult";
    Hccl HcclCommUnsetMemoryRange(Uses(Communicator) comm "HcclComm", Uses(Memory) baseVirPtr "void *") -> Code "HcclResult";
    Hccl HcclCreateSubCommConfig(Members(Communicator) comm! "HcclComm *", Length rankNum "uint32_t", Integers rankIds[rankNum]! "uint32_t *", Int subCommId "uint64_t", Int subCommRankId "uint32_t", Data config! "HcclCommConfig *", Gives(Communicator) subComm! "HcclComm *") -> Code "HcclResult";
    Hccl HcclGetCommAsyncError(Uses(Communicator) comm! "HcclComm", Out asyncError! "HcclResult *") -> Code "HcclResult": Inspects;
    Hccl HcclGetCommConfigCapability() -> Int "uint32_t": Harmless;
    Hccl HcclGetCommName(Uses(Communicator) comm! "HcclComm", Fills commName! "char *") -> Code "HcclResult": Inspects;
    Hccl HcclGetConfig(Int config "HcclConfig", Fills configValue! "HcclConfigValue *") -> Code "HcclResult": Harmless;
    Hccl HcclGetErrorString(Int code "HcclResult") -> Text "const char *": Harmless;
    Hccl HcclGetRankId(Uses(Communicator) comm! "HcclComm", Out rank! "uint32_t *") -> Code "HcclResult": Inspects;
    Hccl HcclGetRankSize(Uses(Communicator) comm! "HcclComm", Out rankSize! "uint32_t *") -> Code "HcclResult": Inspects;
    Hccl HcclGetRootInfo(NewRootInfo rootInfo! "HcclRootInfo *") -> Code "HcclResult";
    Hccl HcclGroupEnd() -> Code "HcclResult";
    Hccl HcclGroupStart() -> Code "HcclResult";
    Hccl HcclRecv(Writes(DeviceMemory) recvBuf! "void *", Int count "uint64_t", Int dataType "HcclDataType", Int srcRank "uint32_t", Uses(Communicator) comm! "HcclComm", Uses(Stream) stream! "aclrtStream") -> Code "HcclResult": QueuesElsewhere;
    Hccl HcclReduce(Reads(DeviceMemory) sendBuf! "void *", Writes(DeviceMemory) recvBuf! "void *", Int count "uint64_t", Int dataType "HcclDataType", Int op "HcclReduceOp", Int root "uint32_t", Uses(Communicator) comm! "HcclComm", Uses(Stream) stream! "aclrtStream") -> Code "HcclResult": QueuesElsewhere;
    Hccl HcclReduceScatter(Reads(DeviceMemory) sendBuf! "void *", Writes(DeviceMemory) recvBuf! "void *", Int recvCount "uint64_t", Int dataType "HcclDataType", Int op "HcclReduceOp", Uses(Communicator) comm! "HcclComm", Uses(Stream) stream! "aclrtStream") -> Code "HcclResult": QueuesElsewhere;
    Hccl HcclReduceScatterV(Reads(DeviceMemory) sendBuf "void *", PerRank sendCounts! "const void *", PerRank sendDispls! "const void *", Writes(DeviceMemory) recvBuf "void *", Int recvCount "uint64_t", Int dataType "HcclDataType", Int op "HcclReduceOp", Uses(Communicator) comm! "HcclComm", Uses(Stream) stream! "aclrtStream") -> Code "HcclResult": QueuesElsewhere;
    Hccl HcclScatter(Reads(DeviceMemory) sendBuf "void *", Writes(DeviceMemory) recvBuf! "void *", Int recvCount "uint64_t", Int dataType "HcclDataType", Int root "uint32_t", Uses(Communicator) comm! "HcclComm", Uses(Stream) stream! "aclrtStream") -> Code "HcclResult": QueuesElsewhere;
    Hccl HcclSend(Reads(DeviceMemory) sendBuf! "void *", Int count "uint64_t", Int dataType "HcclDataType", Int destRank "uint32_t", Uses(Communicator) comm! "HcclComm", Uses(Stream) stream! "aclrtStream") -> Code "HcclResult": QueuesElsewhere;
    Hccl HcclSetConfig(Int config "HcclConfig", Int configValue "HcclConfigValue") -> Code "HcclResult": Harmless;
}}}}
pub(super) use hccl;
