//! Channels of tensors: `acl_tdt.h`.

#[rustfmt::skip]
macro_rules! tdt { ($next:ident $($rest:tt)*) => { $next! { $($rest)* {
    Tdt acltdtAddDataItem(Uses(ItemSet) dataset! "acltdtDataset *", Uses(DataItem) dataItem! "acltdtDataItem *"): Keeps;
    Tdt acltdtCleanChannel(Uses(Other) handle! "acltdtChannelHandle *");
    Tdt acltdtCreateChannel(Int deviceId "uint32_t", Text name! "const char *") -> Creates(Other) "acltdtChannelHandle *";
    Tdt acltdtCreateChannelWithCapacity(Int deviceId "uint32_t", Text name! "const char *", Int capacity "size_t") -> Creates(Other) "acltdtChannelHandle *";
    Tdt acltdtCreateDataItem(Int tdtType "acltdtTensorType", Data dims "const int64_t *", Length dimNum "size_t", Int dataType "aclDataType", Uses(Memory) data "void *", Int size "size_t") -> Creates(DataItem) "acltdtDataItem *";
    Tdt acltdtCreateDataset() -> Creates(ItemSet) "acltdtDataset *";
    Tdt acltdtDestroyChannel(Releases(Other) handle! "acltdtChannelHandle *");
    Tdt acltdtDestroyDataItem(Releases(DataItem) dataItem! "acltdtDataItem *");
    Tdt acltdtDestroyDataset(Releases(ItemSet) dataset! "acltdtDataset *");
    Tdt acltdtGetDataAddrFromItem(Uses(DataItem) dataItem! "const acltdtDataItem *") -> Gives(Memory) "void *";
    Tdt acltdtGetDataItem(Uses(ItemSet) dataset! "const acltdtDataset *", Int index "size_t") -> Gives(DataItem) "acltdtDataItem *";
    Tdt acltdtGetDataSizeFromItem(Uses(DataItem) dataItem! "const acltdtDataItem *") -> Int "size_t";
    Tdt acltdtGetDataTypeFromItem(Uses(DataItem) dataItem! "const acltdtDataItem *") -> IntOr(known("ACL_DT_UNDEFINED")) "aclDataType";
    Tdt acltdtGetDatasetName(Uses(ItemSet) dataset! "const acltdtDataset *") -> Text "const char *";
    Tdt acltdtGetDatasetSize(Uses(ItemSet) dataset! "const acltdtDataset *") -> Int "size_t";
    Tdt acltdtGetDimNumFromItem(Uses(DataItem) dataItem! "const acltdtDataItem *") -> Int "size_t";
    Tdt acltdtGetDimsFromItem(Uses(DataItem) dataItem! "const acltdtDataItem *", Fills dims "int64_t *", Length dimNum "size_t");
    Tdt acltdtGetSliceInfoFromItem(Uses(DataItem) dataItem! "const acltdtDataItem *", Out sliceNum! "size_t *", Out sliceId! "size_t *");
    Tdt acltdtGetTensorTypeFromItem(Uses(DataItem) dataItem! "const acltdtDataItem *") -> IntOr(known("ACL_TENSOR_DATA_UNDEFINED")) "acltdtTensorType";
    Tdt acltdtQueryChannelSize(Uses(Other) handle! "const acltdtChannelHandle *", Out size! "size_t *");
    Tdt acltdtReceiveTensor(Uses(Other) handle! "const acltdtChannelHandle *", Uses(ItemSet) dataset! "acltdtDataset *", Int timeout "int32_t");
    Tdt acltdtSendTensor(Uses(Other) handle! "const acltdtChannelHandle *", Uses(ItemSet) dataset! "const acltdtDataset *", Int timeout "int32_t");
    Tdt acltdtStopChannel(Uses(Other) handle! "acltdtChannelHandle *");
}}}}
pub(super) use tdt;
