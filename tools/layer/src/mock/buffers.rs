//! Shared buffers.

use std::ops::Range;

use aclguard_hal::AclCode;
use aclguard_hal_mock::c_interface::{Handle, SharedBuffer};

use super::words::{Out, array};
use super::{Refusal, Result, handlers};

type Buffer = Handle<SharedBuffer>;

fn part(all: &[u8], offset: usize, size: usize) -> Result<Range<usize>> {
    let range = offset..offset.saturating_add(size);
    all.get(range.clone())
        .map(|_| range)
        .ok_or_else(|| Refusal::invalid("the range leaves the user's data"))
}

handlers! {
    |npu|
    aclrtAllocBuf(out: Out<u64>, size: usize) => out.give(npu.allocate_buffer(size)?);
    aclrtFreeBuf(buffer: Buffer) => npu.free_buffer(buffer)?;
    aclrtCopyBufRef(buffer: Buffer, out: Out<u64>) => out.give(npu.copy_buffer_reference(buffer)?);
    aclrtGetBufData(buffer: Buffer, start: Out<usize>, size: Out<usize>) => {
        let bytes = npu.descriptor(buffer, |it| it.bytes())?;
        start.set(bytes.0);
        size.set(bytes.1)
    };
    aclrtGetBufDataLen(buffer: Buffer, out: Out<usize>) => out.set(npu.descriptor(buffer, |it| it.length(None))??);
    aclrtSetBufDataLen(buffer: Buffer, length: usize) => _ = npu.descriptor(buffer, |it| it.length(Some(length)))??;
    aclrtGetBufUserData(buffer: Buffer, target: *mut u8, size: usize, offset: usize) => {
        let all = npu.descriptor(buffer, |it| it.user_data)?;
        array(target, size)?.copy_from_slice(&all[part(&all, offset, size)?])
    };
    aclrtSetBufUserData(buffer: Buffer, source: *mut u8, size: usize, offset: usize) => {
        let mut all = npu.descriptor(buffer, |it| it.user_data)?;
        let range = part(&all, offset, size)?;
        all[range].copy_from_slice(array(source, size)?);
        npu.descriptor(buffer, |it| it.user_data = all)?
    };
    aclrtAppendBufChain(head: Buffer, buffer: Buffer) => npu.append_buffer(head, buffer)?;
    aclrtGetBufChainNum(head: Buffer, count: Out<u32>) => count.set(npu.buffer_chain(head)?.len() as u32);
    aclrtGetBufFromChain(head: Buffer, index: usize, out: Out<u64>) => {
        let short = || Refusal::new(AclCode::RT_PARAM_INVALID, "the chain is shorter");
        out.give(*npu.buffer_chain(head)?.get(index).ok_or_else(short)?)
    };
}
