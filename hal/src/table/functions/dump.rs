//! Dumps of operators' data: `acl_dump.h`.

#[rustfmt::skip]
macro_rules! dump { ($next:ident $($rest:tt)*) => { $next! { $($rest)* {
    Dump acldumpGetExceptionInfoPath(Fills path! "char *", Length maxLen "size_t"): Harmless;
    Dump acldumpGetPath(Int dumpType "acldumpType") -> Text "const char *": Harmless;
    Dump acldumpRegCallback(Callback messageCallback "int32_t (*)(const acldumpChunk *, int32_t)", Int flag "int32_t"): Harmless;
    Dump acldumpSaveExceptionInfo(Text fileName! "const char *", Data userTag "const char *", Data tensors! "const acldumpTensorInfo *", Length tensorCount "size_t"): Harmless;
    Dump acldumpUnregCallback() -> Nothing "void": Harmless;
    Dump aclopStartDumpArgs(Int dumpType "uint32_t", Text path "const char *"): Harmless;
    Dump aclopStopDumpArgs(Int dumpType "uint32_t"): Harmless;
}}}}
pub(super) use dump;
