//! Queues of bytes and their routes: `acl_tdt_queue.h`.

#[rustfmt::skip]
macro_rules! tdt_queue { ($next:ident $($rest:tt)*) => { $next! { $($rest)* {
    TdtQueue acltdtAddQueueRoute(Uses(RouteList) routeList! "acltdtQueueRouteList *", Uses(Route) route! "const acltdtQueueRoute *");
    TdtQueue acltdtAllocBuf(Int size "size_t", Int type "uint32_t", Gives(Other) buf! "acltdtBuf *");
    TdtQueue acltdtAppendBufChain(Uses(Other) headBuf "acltdtBuf", Uses(Other) buf "acltdtBuf");
    TdtQueue acltdtAttachQueue(Int qid "uint32_t", Int timeout "int32_t", Out permission "uint32_t *");
    TdtQueue acltdtBindQueueRoutes(Uses(RouteList) qRouteList! "acltdtQueueRouteList *");
    TdtQueue acltdtCopyBufRef(Uses(Other) buf "const acltdtBuf", Gives(Other) newBuf "acltdtBuf *");
    TdtQueue acltdtCreateQueue(Uses(QueueAttr) attr "const acltdtQueueAttr *", Out qid! "uint32_t *");
    TdtQueue acltdtCreateQueueAttr() -> Creates(QueueAttr) "acltdtQueueAttr *";
    TdtQueue acltdtCreateQueueRoute(Int srcId "uint32_t", Int dstId "uint32_t") -> Creates(Route) "acltdtQueueRoute *";
    TdtQueue acltdtCreateQueueRouteList() -> Creates(RouteList) "acltdtQueueRouteList *";
    TdtQueue acltdtCreateQueueRouteQueryInfo() -> Creates(RouteQuery) "acltdtQueueRouteQueryInfo *";
    TdtQueue acltdtDequeue(Int qid "uint32_t", Gives(Other) buf "acltdtBuf *", Int timeout "int32_t");
    TdtQueue acltdtDequeueData(Int qid "uint32_t", Writes(Memory) data! "void *", Int dataSize "size_t", Out retDataSize! "size_t *", Fills userData "void *", Int userDataSize "size_t", Int timeout "int32_t");
    TdtQueue acltdtDestroyQueue(Int qid "uint32_t");
    TdtQueue acltdtDestroyQueueAttr(Releases(QueueAttr) attr! "const acltdtQueueAttr *");
    TdtQueue acltdtDestroyQueueRoute(Releases(Route) route! "const acltdtQueueRoute *");
    TdtQueue acltdtDestroyQueueRouteList(Releases(RouteList) routeList! "const acltdtQueueRouteList *");
    TdtQueue acltdtDestroyQueueRouteQueryInfo(Releases(RouteQuery) info! "const acltdtQueueRouteQueryInfo *");
    TdtQueue acltdtEnqueue(Int qid "uint32_t", Uses(Other) buf "acltdtBuf", Int timeout "int32_t");
    TdtQueue acltdtEnqueueData(Int qid "uint32_t", Reads(Memory) data! "const void *", Int dataSize "size_t", Data userData "const void *", Int userDataSize "size_t", Int timeout "int32_t", Int rsv "uint32_t");
    TdtQueue acltdtFreeBuf(Releases(Other) buf "acltdtBuf");
    TdtQueue acltdtGetBufChainNum(Uses(Other) headBuf "acltdtBuf", Out num "uint32_t *");
    TdtQueue acltdtGetBufData(Uses(Other) buf "const acltdtBuf", Gives(Memory) dataPtr "void **", Out size "size_t *");
    TdtQueue acltdtGetBufDataLen(Uses(Other) buf "acltdtBuf", Out len "size_t *");
    TdtQueue acltdtGetBufFromChain(Uses(Other) headBuf "acltdtBuf", Int index "uint32_t", Gives(Other) buf "acltdtBuf *");
    TdtQueue acltdtGetBufUserData(Uses(Other) buf "const acltdtBuf", Writes(Memory) dataPtr "void *", Int size "size_t", Int offset "size_t");
    TdtQueue acltdtGetQueueAttr(Uses(QueueAttr) attr! "const acltdtQueueAttr *", Int type "acltdtQueueAttrType", Length len "size_t", Out paramRetSize! "size_t *", Fills param! "void *");
    TdtQueue acltdtGetQueueRoute(Uses(RouteList) routeList! "const acltdtQueueRouteList *", Int index "size_t", Uses(Route) route! "acltdtQueueRoute *");
    TdtQueue acltdtGetQueueRouteNum(Uses(RouteList) routeList! "const acltdtQueueRouteList *") -> Int "size_t";
    TdtQueue acltdtGetQueueRouteParam(Uses(Route) route! "const acltdtQueueRoute *", Int type "acltdtQueueRouteParamType", Length len "size_t", Out paramRetSize! "size_t *", Fills param! "void *");
    TdtQueue acltdtGrantQueue(Int qid "uint32_t", Int pid "int32_t", Int permission "uint32_t", Int timeout "int32_t");
    TdtQueue acltdtQueryQueueRoutes(Uses(RouteQuery) queryInfo! "const acltdtQueueRouteQueryInfo *", Uses(RouteList) qRouteList! "acltdtQueueRouteList *");
    TdtQueue acltdtSetBufDataLen(Uses(Other) buf "acltdtBuf", Int len "size_t");
    TdtQueue acltdtSetBufUserData(Uses(Other) buf "acltdtBuf", Uses(Memory) dataPtr "const void *", Int size "size_t", Int offset "size_t"): Changes;
    TdtQueue acltdtSetQueueAttr(Uses(QueueAttr) attr! "acltdtQueueAttr *", Int type "acltdtQueueAttrType", Length len "size_t", Data param! "const void *");
    TdtQueue acltdtSetQueueRouteQueryInfo(Uses(RouteQuery) param! "acltdtQueueRouteQueryInfo *", Int type "acltdtQueueRouteQueryInfoParamType", Length len "size_t", Data value! "const void *");
    TdtQueue acltdtUnbindQueueRoutes(Uses(RouteList) qRouteList! "acltdtQueueRouteList *");
}}}}
pub(super) use tdt_queue;
