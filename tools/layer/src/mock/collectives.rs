//! HCCL.

use std::ffi::{CStr, CString, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::ptr::NonNull;
use std::sync::LazyLock;
use std::{env, fs, slice};

use aclguard_checker::rank_table::RankTable;
use aclguard_hal::table::hccl::{Item, Positions, ROOT_INFO_BYTES};
use aclguard_hal::table::{CONSTANTS, Function, Role};
use aclguard_hal::{AclCode, Devices, RawStream};
use aclguard_hal_mock::MockNpu;
use aclguard_hal_mock::c_interface::Handle;
use aclguard_hal_mock::c_interface::collectives::{Communicator, Meeting, Request, Venue};

use super::words::{IntoWord, Out, Words, array, constant, store_text};
use super::{Refusal, Result, handlers};
use crate::process;

type Comm = Handle<Communicator>;

/// With the default watchdog, this many of its periods are the vendor's limit for joining.
const WATCHDOG_PERIODS: u32 = 12;
const NAME_BYTES: usize = 128;
/// Where `hcclCommName` lies in an `HcclCommConfig`, whose first word is its size.
const NAME_OFFSET: usize = 32;

fn venue() -> Result<Venue> {
    let run = process::run();
    let parent = run.folder.clone().unwrap_or_else(env::temp_dir);
    Venue::open(&parent, run.settings.watchdog.saturating_mul(WATCHDOG_PERIODS))
}

/// # Safety
///
/// `config` must be the address of an `HcclCommConfig`.
unsafe fn name_in(config: NonNull<u8>) -> Option<String> {
    // SAFETY: the caller's promise. An old release's structure may end before the name.
    let bytes = unsafe {
        let has_name = config.cast::<usize>().read_unaligned() >= NAME_OFFSET + NAME_BYTES;
        has_name.then(|| slice::from_raw_parts(config.add(NAME_OFFSET).as_ptr(), NAME_BYTES))?
    };
    let name = CStr::from_bytes_until_nul(bytes).ok()?.to_str().ok()?;
    (!name.is_empty()).then(|| name.to_owned())
}

fn join_by_root_info(
    npu: &MockNpu,
    info: &[u8],
    place: (u32, u32),
    name: Option<String>,
) -> Result<Comm> {
    npu.join_ranks(&venue()?, &Meeting::RootInfo(info), place, name)
}

fn join_by_table(npu: &MockNpu, path: &CStr, rank: u32, name: Option<String>) -> Result<Comm> {
    let path = std::path::Path::new(OsStr::from_bytes(path.to_bytes()));
    let Some(text) = path.is_file().then(|| fs::read(path).ok()).flatten() else {
        let code = AclCode(constant!(HCCL_E_OPEN_FILE_FAILURE) as i32);
        return Err(Refusal::new(code, format!("cannot read the rank table {}", path.display())));
    };
    let unusable = || {
        Refusal::invalid(format!("{} is no JSON with a `rank_id` for each rank", path.display()))
    };
    let table = RankTable::parse(&text).ok_or_else(unusable)?;
    npu.join_ranks(&venue()?, &Meeting::Table(table.id), (rank, table.size), name)
}

/// # Safety
///
/// `words` must be those of a call of `function`, which is an operation with buffers of its own.
unsafe fn operate(npu: &MockNpu, function: Function, words: &[u64]) -> Result<u64> {
    let (at, parameters) = (Positions::of(function), function.signature().parameters);
    let word = |index: Option<usize>| index.map_or(0, |index| words[index]);
    let count = word(at.counts[0]);
    if at.counts[0].is_some() && count == 0 && !at.has_lists {
        return Ok(0);
    }
    let mut last = Words(&words[parameters.len() - 2..]);
    // SAFETY: every operation ends with these two.
    let (comm, stream): (Comm, RawStream) = unsafe { (last.take()?, last.take()?) };
    let size = npu.communicator(comm)?.size() as usize;
    let list = |(parameter, &word): (&aclguard_hal::table::Parameter, &u64)| {
        let length = match parameter.role {
            Role::PerRank => size,
            Role::PerPair => size * size,
            _ => return None,
        };
        // SAFETY: the program vouches for a number for each rank, or for each pair.
        Some(unsafe { array(word as *mut u64, length) }.map(|list| &*list))
    };
    let lists = parameters.iter().zip(words).filter_map(list).collect::<Result<Vec<_>>>()?;
    let request = Request {
        function,
        buffers: at.buffers.map(|index| word(index) as usize),
        data_types: at.data_types.map(|index| word(index) as i64),
        count,
        reduction: at.reduction.map(|index| words[index] as i64),
        peer: word(at.peer) as u32,
        lists: &lists,
    };
    npu.queue_exchange(comm, &[request], stream).map(|()| 0)
}

fn transfer(item: &Item) -> Result<Request<'static>> {
    let function = match i64::from(item.direction) {
        it if it == constant!(HCCL_SEND) => Function::HcclSend,
        it if it == constant!(HCCL_RECV) => Function::HcclRecv,
        other => return Err(Refusal::invalid(format!("{other} is no `HcclSendRecvType`"))),
    };
    let (buffers, data_types) = ([item.buffer as usize; 2], [item.data_type.into(); 2]);
    Ok(Request {
        function,
        buffers,
        data_types,
        count: item.count,
        reduction: None,
        peer: item.peer,
        lists: &[],
    })
}

fn error_text(code: i64) -> &'static CStr {
    static TEXTS: LazyLock<Vec<(i64, CString)>> = LazyLock::new(|| {
        let codes =
            CONSTANTS.iter().filter(|it| it.0.starts_with("HCCL_E_") || it.0 == "HCCL_SUCCESS");
        codes.filter_map(|&(name, code)| Some((code, CString::new(name).ok()?))).collect()
    });
    TEXTS.iter().find(|it| it.0 == code).map_or(c"an unknown code", |it| &it.1)
}

fn setting(npu: &MockNpu, config: i64, new: Option<i32>) -> Result<i32> {
    match config == constant!(HCCL_DETERMINISTIC) {
        true => Ok(npu.hccl_determinism(new)),
        false => Err(Refusal::invalid(format!("{config} is no `HcclConfig`"))),
    }
}

handlers! { |npu, words|
    HcclGetRootInfo(info: *mut u8) => {
        npu.current_device()?;
        array(info, ROOT_INFO_BYTES)?.copy_from_slice(&venue()?.new_root_info()?.0)
    };
    HcclCommInitRootInfo(size: u32, info: *mut u8, rank: u32, comm: Out<u64>) =>
        comm.give(join_by_root_info(npu, array(info, ROOT_INFO_BYTES)?, (rank, size), None)?);
    HcclCommInitRootInfoConfig(size: u32, info: *mut u8, rank: u32, config: NonNull<u8>, comm: Out<u64>) =>
        comm.give(join_by_root_info(npu, array(info, ROOT_INFO_BYTES)?, (rank, size), name_in(config))?);
    HcclCommInitClusterInfo(path: &CStr, rank: u32, comm: Out<u64>) =>
        comm.give(join_by_table(npu, path, rank, None)?);
    HcclCommInitClusterInfoConfig(path: &CStr, rank: u32, config: NonNull<u8>, comm: Out<u64>) =>
        comm.give(join_by_table(npu, path, rank, name_in(config))?);
    HcclCreateSubCommConfig(
        whole: Out<u64>, size: u32, ranks: *mut u32, number: u64, rank: u32, config: NonNull<u8>, comm: Out<u64>
    ) => {
        let meeting = Meeting::Subset(Words(&[whole.get()]).take()?, array(ranks, size as usize)?, number);
        comm.give(npu.join_ranks(&venue()?, &meeting, (rank, size), name_in(config))?)
    };
    HcclCommInitAll(count: usize, devices: *mut i32, comms: *mut u64) => {
        let (devices, comms) = (array(devices, count)?, array(comms, count)?);
        comms.iter_mut().zip(npu.join_all(&venue()?, devices)?).for_each(|(it, new)| *it = new.into_word())
    };
    HcclCommDestroy(comm: Comm) => npu.leave(comm)?;

    HcclGetRankId(comm: Comm, rank: Out<u32>) => rank.set(npu.communicator(comm)?.rank());
    HcclGetRankSize(comm: Comm, size: Out<u32>) => size.set(npu.communicator(comm)?.size());
    HcclGetCommName(comm: Comm, name: NonNull<u8>) => store_text(npu.communicator(comm)?.name(), name, NAME_BYTES)?;
    HcclGetCommAsyncError(comm: Comm, error: Out<i32>) => error.set(npu.communicator(comm)?.error().0);
    HcclGetCommConfigCapability() => constant!(HCCL_COMM_CONFIG_RESERVED);
    HcclGetErrorString(code: i64) => error_text(code).as_ptr();
    HcclSetConfig(config: i64, value: i32) => setting(npu, config, Some(value)).map(drop)?;
    HcclGetConfig(config: i64, value: Out<i32>) => value.set(setting(npu, config, None)?);

    HcclGroupStart() => npu.start_hccl_group();
    HcclGroupEnd() => npu.end_hccl_group()?;
    HcclBatchSendRecv(items: *mut Item, count: usize) => if count > 0 {
        let items = array(items, count)?.iter().filter(|item| item.count > 0);
        npu.queue_exchange(words.take()?, &items.map(transfer).collect::<Result<Vec<_>>>()?, words.take()?)?
    };
    HcclAllGather() => operate(npu, Function::HcclAllGather, words.0)?;
    HcclAllGatherV() => operate(npu, Function::HcclAllGatherV, words.0)?;
    HcclAllReduce() => operate(npu, Function::HcclAllReduce, words.0)?;
    HcclAlltoAll() => operate(npu, Function::HcclAlltoAll, words.0)?;
    HcclAlltoAllV() => operate(npu, Function::HcclAlltoAllV, words.0)?;
    HcclAlltoAllVC() => operate(npu, Function::HcclAlltoAllVC, words.0)?;
    HcclBarrier() => operate(npu, Function::HcclBarrier, words.0)?;
    HcclBroadcast() => operate(npu, Function::HcclBroadcast, words.0)?;
    HcclRecv() => operate(npu, Function::HcclRecv, words.0)?;
    HcclReduce() => operate(npu, Function::HcclReduce, words.0)?;
    HcclReduceScatter() => operate(npu, Function::HcclReduceScatter, words.0)?;
    HcclReduceScatterV() => operate(npu, Function::HcclReduceScatterV, words.0)?;
    HcclScatter() => operate(npu, Function::HcclScatter, words.0)?;
    HcclSend() => operate(npu, Function::HcclSend, words.0)?;
}
