//! A program's own allocators: `acl_rt_allocator.h`. A stream is only a key here, and need not be live.

#[rustfmt::skip]
macro_rules! allocator { ($next:ident $($rest:tt)*) => { $next! { $($rest)* {
    Allocator aclrtAllocatorCreateDesc() -> Creates(AllocatorDesc) "aclrtAllocatorDesc";
    Allocator aclrtAllocatorDestroyDesc(Releases(AllocatorDesc) allocatorDesc! "aclrtAllocatorDesc");
    Allocator aclrtAllocatorGetByStream(Uses(Other) stream! "aclrtStream", Fills allocatorDesc! "aclrtAllocatorDesc *", Fills allocator "aclrtAllocator *", Fills allocFunc "aclrtAllocatorAllocFunc *", Fills freeFunc "aclrtAllocatorFreeFunc *", Fills allocAdviseFunc "aclrtAllocatorAllocAdviseFunc *", Fills getAddrFromBlockFunc "aclrtAllocatorGetAddrFromBlockFunc *");
    Allocator aclrtAllocatorRegister(Uses(Other) stream! "aclrtStream", Uses(AllocatorDesc) allocatorDesc! "aclrtAllocatorDesc"): Keeps;
    Allocator aclrtAllocatorSetAllocAdviseFuncToDesc(Uses(AllocatorDesc) allocatorDesc! "aclrtAllocatorDesc", Callback func! "aclrtAllocatorAllocAdviseFunc");
    Allocator aclrtAllocatorSetAllocFuncToDesc(Uses(AllocatorDesc) allocatorDesc! "aclrtAllocatorDesc", Callback func! "aclrtAllocatorAllocFunc");
    Allocator aclrtAllocatorSetFreeFuncToDesc(Uses(AllocatorDesc) allocatorDesc! "aclrtAllocatorDesc", Callback func! "aclrtAllocatorFreeFunc");
    Allocator aclrtAllocatorSetGetAddrFromBlockFuncToDesc(Uses(AllocatorDesc) allocatorDesc! "aclrtAllocatorDesc", Callback func! "aclrtAllocatorGetAddrFromBlockFunc");
    Allocator aclrtAllocatorSetObjToDesc(Uses(AllocatorDesc) allocatorDesc! "aclrtAllocatorDesc", UserData allocator! "aclrtAllocator");
    Allocator aclrtAllocatorUnregister(Uses(Other) stream! "aclrtStream");
}}}}
pub(super) use allocator;
