//! Allocators, dumps, channels of tensors and queues of bytes.

use std::ffi::CStr;
use std::num::NonZeroUsize;
use std::ptr::NonNull;

use aclguard_hal::table::Function;
use aclguard_hal::{DataType, RawStream};
use aclguard_hal_mock::c_interface::Handle;
use aclguard_hal_mock::c_interface::supplements::{
    AllocatorDesc, Channel, DumpedTensor, Item, ItemSet, QueueAttr, Route, RouteQuery,
};

use super::words::{FromWord, Out, array, constant, give, store_text};
use super::{Refusal, Result, handlers};

type Allocator = Handle<AllocatorDesc>;
type Routes = Handle<Vec<Route>>;
type Wanted = Option<Out<usize>>;

/// Whether a program that calls this will look for a dump.
pub fn expects_dump(function: Function) -> bool {
    use Function::*;
    matches!(
        function,
        aclmdlSetDump | aclopStartDumpArgs | acldumpRegCallback | acldumpSaveExceptionInfo
    )
}

fn no_such_parameter(kind: i64) -> Refusal {
    Refusal::invalid(format!("{kind} is no parameter of this object"))
}

/// An array that is `None` for NULL with a length of 0.
///
/// # Safety
///
/// As for [`array`].
unsafe fn optional<'a, T>(start: *mut T, count: usize) -> Result<Option<&'a mut [T]>> {
    // SAFETY: the caller's promise.
    Ok(Some(unsafe { array(start, count) }?).filter(|_| !start.is_null()))
}

/// A setter's value, of which the program may give fewer bytes than there are.
///
/// # Safety
///
/// `value` must point to `size` bytes.
unsafe fn number(value: NonNull<u8>, size: usize) -> Result<u32> {
    let mut bytes = [0; 4];
    let too_long = || Refusal::invalid(format!("the value has 4 bytes, and not {size}"));
    // SAFETY: the caller's promise.
    bytes
        .get_mut(..size)
        .ok_or_else(too_long)?
        .copy_from_slice(unsafe { array(value.as_ptr(), size) }?);
    Ok(u32::from_le_bytes(bytes))
}

/// Stores a getter's value and its size.
///
/// # Safety
///
/// `target` must have room for `room` bytes.
unsafe fn answer<T>(value: T, room: usize, size: Out<usize>, target: NonNull<u8>) -> Result {
    if room < size_of::<T>() {
        return Err(Refusal::invalid(format!("{room} bytes are too few for the value")));
    }
    // SAFETY: the caller's promise.
    unsafe { target.cast().write_unaligned(value) };
    size.set(size_of::<T>());
    Ok(())
}

handlers! {
    |npu|
    aclrtAllocatorCreateDesc() => npu.create_descriptor(AllocatorDesc::default())?;
    aclrtAllocatorDestroyDesc(desc: Allocator) => npu.destroy_descriptor(Some(desc))?;
    aclrtAllocatorSetObjToDesc(desc: Allocator, new: NonZeroUsize) => npu.descriptor(desc, |it| it.object = new.get())?;
    aclrtAllocatorSetAllocFuncToDesc(desc: Allocator, new: NonZeroUsize) => npu.descriptor(desc, |it| it.alloc = new.get())?;
    aclrtAllocatorSetFreeFuncToDesc(desc: Allocator, new: NonZeroUsize) => npu.descriptor(desc, |it| it.free = new.get())?;
    aclrtAllocatorSetAllocAdviseFuncToDesc(desc: Allocator, new: NonZeroUsize) =>
        npu.descriptor(desc, |it| it.alloc_advise = new.get())?;
    aclrtAllocatorSetGetAddrFromBlockFuncToDesc(desc: Allocator, new: NonZeroUsize) =>
        npu.descriptor(desc, |it| it.address_of_block = new.get())?;
    aclrtAllocatorRegister(stream: RawStream, desc: Allocator) => npu.register_allocator(stream, desc)?;
    aclrtAllocatorUnregister(stream: RawStream) => npu.unregister_allocator(stream);
    aclrtAllocatorGetByStream(
        stream: RawStream, out: Out<u64>, object: Wanted, alloc: Wanted, free: Wanted, advise: Wanted, address: Wanted
    ) => {
        let (handle, desc) = npu.allocator_of(stream)?;
        out.give(handle);
        give(object, desc.object);
        give(alloc, desc.alloc);
        give(free, desc.free);
        give(advise, desc.alloc_advise);
        give(address, desc.address_of_block)
    };

    aclmdlInitDump() => npu.open_dump()?;
    aclmdlSetDump(path: &CStr) => npu.set_dump(path)?;
    aclmdlFinalizeDump() => npu.close_dump()?;
    aclopStartDumpArgs(kinds: u32, folder: Option<&CStr>) => npu.start_dumping_arguments(kinds, folder)?;
    aclopStopDumpArgs(kinds: u32) => npu.stop_dumping_arguments(kinds);
    acldumpRegCallback(callback: usize, flag: i32) => npu.register_dump_callback(callback, flag)?;
    acldumpUnregCallback() => ();
    acldumpGetPath(kind: i64) => npu.dump_path(kind);
    acldumpGetExceptionInfoPath(path: NonNull<u8>, room: usize) => store_text(&npu.exception_dump_path(room)?, path, room)?;
    acldumpSaveExceptionInfo(name: &CStr, _: u64, tensors: *mut DumpedTensor, count: usize) =>
        npu.check_saved_tensors(name, array(tensors, count)?)?;

    acltdtCreateDataItem(kind: i32, dims: *mut i64, rank: usize, data_type: i32, data: *mut u8, size: usize) =>
        npu.create_descriptor(Item::new(kind, optional(dims, rank)?.as_deref(), DataType(data_type), data, size)?)?;
    acltdtDestroyDataItem(item: Handle<Item>) => npu.destroy_descriptor(Some(item))?;
    acltdtGetTensorTypeFromItem(item: Handle<Item>) => i64::from(npu.descriptor(item, |it| it.kind)?);
    acltdtGetDataTypeFromItem(item: Handle<Item>) => npu.descriptor(item, |it| it.data_type)?;
    acltdtGetDataAddrFromItem(item: Handle<Item>) => npu.descriptor(item, Item::data)?.0;
    acltdtGetDataSizeFromItem(item: Handle<Item>) => npu.descriptor(item, Item::data)?.1;
    acltdtGetDimNumFromItem(item: Handle<Item>) => npu.descriptor(item, |it| it.dims.len())?;
    acltdtGetDimsFromItem(item: Handle<Item>, dims: *mut i64, rank: usize) => {
        let room = optional(dims, rank)?;
        npu.descriptor(item, |it| it.copy_dims(room))??
    };
    // Only a device slices items or names datasets.
    acltdtGetSliceInfoFromItem(item: Handle<Item>, count: Out<usize>, index: Out<usize>) => {
        npu.descriptor(item, |_| ())?;
        count.set(0);
        index.set(0)
    };
    acltdtGetDatasetName(set: Handle<ItemSet>) => npu.descriptor(set, |_| c"".as_ptr())?;
    acltdtCreateDataset() => npu.create_descriptor(ItemSet::default())?;
    acltdtDestroyDataset(set: Handle<ItemSet>) => npu.destroy_item_set(set)?;
    acltdtAddDataItem(set: Handle<ItemSet>, item: Handle<Item>) => npu.add_item(set, item)?;
    acltdtGetDatasetSize(set: Handle<ItemSet>) => npu.descriptor(set, |it| it.items.len())?;
    acltdtGetDataItem(set: Handle<ItemSet>, index: usize) => npu
        .descriptor(set, |it| it.items.get(index).copied())?
        .ok_or_else(|| Refusal::invalid(format!("the dataset has no item {index}")))?;
    acltdtCreateChannelWithCapacity(device: i32, name: &CStr, capacity: u32) => npu.create_tensor_channel(device, name, capacity)?;
    acltdtDestroyChannel(channel: Handle<Channel>) => npu.destroy_tensor_channel(channel)?;
    acltdtCleanChannel(channel: Handle<Channel>) => npu.clean_tensor_channel(channel)?;
    // The vendor stops only a channel that has no capacity.
    acltdtStopChannel(channel: Handle<Channel>) => npu.descriptor(channel, |_| ())?;
    acltdtQueryChannelSize(channel: Handle<Channel>, out: Out<usize>) => out.set(npu.datasets_in(channel)?);
    acltdtSendTensor(channel: Handle<Channel>, set: Handle<ItemSet>, timeout: i32) => npu.send_items(channel, set, timeout)?;
    acltdtReceiveTensor(channel: Handle<Channel>, set: Handle<ItemSet>, timeout: i32) => npu.receive_items(channel, set, timeout)?;

    acltdtCreateQueueAttr() => npu.create_descriptor(QueueAttr::default())?;
    acltdtDestroyQueueAttr(attr: Handle<QueueAttr>) => npu.destroy_descriptor(Some(attr))?;
    acltdtSetQueueAttr(attr: Handle<QueueAttr>, kind: i64, size: usize, value: NonNull<u8>) => match kind {
        _ if kind == constant!(ACL_TDT_QUEUE_NAME_PTR) => {
            let address = (size == size_of::<u64>()).then(|| value.cast::<u64>().read_unaligned());
            let name = address.and_then(|it| <&CStr>::from_word(it));
            let name = name.ok_or_else(|| Refusal::invalid("the value must be a pointer to the name"))?.to_owned();
            npu.descriptor(attr, |it| it.set_name(&name))??
        }
        _ if kind == constant!(ACL_TDT_QUEUE_DEPTH_UINT32) => {
            let depth = number(value, size)?;
            npu.descriptor(attr, |it| it.depth = depth)?
        }
        _ => Err(no_such_parameter(kind))?,
    };
    acltdtGetQueueAttr(attr: Handle<QueueAttr>, kind: i64, room: usize, size: Out<usize>, out: NonNull<u8>) => {
        let (name, depth) = npu.descriptor(attr, |it| (it.name(), it.depth))?;
        match kind {
            _ if kind == constant!(ACL_TDT_QUEUE_NAME_PTR) => answer(name, room, size, out),
            _ if kind == constant!(ACL_TDT_QUEUE_DEPTH_UINT32) => answer(depth, room, size, out),
            _ => Err(no_such_parameter(kind)),
        }?
    };
    acltdtCreateQueue(attr: Option<Handle<QueueAttr>>, out: Out<u32>) => out.set(npu.create_queue(attr)?);
    acltdtDestroyQueue(id: u32) => npu.destroy_queue(id)?;
    acltdtEnqueueData(id: u32, data: NonNull<u8>, size: usize, user: *mut u8, user_size: usize, timeout: i32) =>
        npu.enqueue(id, data.as_ptr(), size, array(user, user_size)?, timeout)?;
    acltdtDequeueData(id: u32, data: NonNull<u8>, room: usize, out: Out<usize>, user: *mut u8, user_size: usize, timeout: i32) => {
        let mut size = 0;
        let outcome = npu.dequeue(id, (data.as_ptr(), room), &mut size, array(user, user_size)?, timeout);
        give(Some(out).filter(|_| size > 0), size);
        outcome?
    };

    acltdtCreateQueueRoute(source: u32, destination: u32) => npu.create_descriptor(Route { source, destination, ..Route::default() })?;
    acltdtDestroyQueueRoute(route: Handle<Route>) => npu.destroy_descriptor(Some(route))?;
    acltdtGetQueueRouteParam(route: Handle<Route>, kind: i64, room: usize, size: Out<usize>, out: NonNull<u8>) => {
        let route = npu.descriptor(route, |it| *it)?;
        match kind {
            _ if kind == constant!(ACL_TDT_QUEUE_ROUTE_SRC_UINT32) => answer(route.source, room, size, out),
            _ if kind == constant!(ACL_TDT_QUEUE_ROUTE_DST_UINT32) => answer(route.destination, room, size, out),
            _ if kind == constant!(ACL_TDT_QUEUE_ROUTE_STATUS_INT32) => answer(route.status, room, size, out),
            _ => Err(no_such_parameter(kind)),
        }?
    };
    acltdtCreateQueueRouteList() => npu.create_descriptor(Vec::<Route>::new())?;
    acltdtDestroyQueueRouteList(list: Routes) => npu.destroy_descriptor(Some(list))?;
    acltdtAddQueueRoute(list: Routes, route: Handle<Route>) => {
        let route = npu.descriptor(route, |it| *it)?;
        npu.descriptor(list, |it| it.push(route))?
    };
    acltdtGetQueueRouteNum(list: Routes) => npu.descriptor(list, |it| it.len())?;
    acltdtGetQueueRoute(list: Routes, index: usize, route: Handle<Route>) => {
        let listed = npu.descriptor(list, |it| it.get(index).copied())?;
        let listed = listed.ok_or_else(|| Refusal::invalid(format!("the list has no route {index}")))?;
        npu.descriptor(route, |it| *it = listed)?
    };
    acltdtBindQueueRoutes(list: Routes) => npu.bind_routes(list, true)?;
    acltdtUnbindQueueRoutes(list: Routes) => npu.bind_routes(list, false)?;
    acltdtCreateQueueRouteQueryInfo() => npu.create_descriptor(RouteQuery::default())?;
    acltdtDestroyQueueRouteQueryInfo(query: Handle<RouteQuery>) => npu.destroy_descriptor(Some(query))?;
    acltdtSetQueueRouteQueryInfo(query: Handle<RouteQuery>, kind: i64, size: usize, value: NonNull<u8>) => {
        let value = Some(number(value, size)?);
        match kind {
            _ if kind == constant!(ACL_TDT_QUEUE_ROUTE_QUERY_MODE_ENUM) => npu.descriptor(query, |it| it.mode = value),
            _ if kind == constant!(ACL_TDT_QUEUE_ROUTE_QUERY_SRC_ID_UINT32) => npu.descriptor(query, |it| it.source = value),
            _ if kind == constant!(ACL_TDT_QUEUE_ROUTE_QUERY_DST_ID_UINT32) => npu.descriptor(query, |it| it.destination = value),
            _ => Err(no_such_parameter(kind)),
        }?
    };
    acltdtQueryQueueRoutes(query: Handle<RouteQuery>, list: Routes) => npu.query_routes(query, list)?;
}
