//! Queues of bytes, and the routes that move messages from one to others.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{CStr, c_char};

use aclguard_hal::table::known;

use super::ring::{self, NAME_BYTES, Ring};
use crate::c_interface::{Handle, bad_argument};
use crate::prelude::*;

const MOST_USER_BYTES: usize = 96;
const BOUND: i32 = known("ACL_TDT_QUEUE_ROUTE_BIND") as i32;
const UNBOUND: i32 = known("ACL_TDT_QUEUE_ROUTE_UNBIND") as i32;

/// An `acltdtQueueAttr`.
#[derive(Debug)]
pub struct QueueAttr {
    name: [u8; NAME_BYTES],
    /// The queue holds one message less.
    pub depth: u32,
}

impl Default for QueueAttr {
    fn default() -> Self {
        Self { name: [0; _], depth: 8 }
    }
}

#[doc(hidden)]
impl QueueAttr {
    pub fn set_name(&mut self, name: &CStr) -> Outcome {
        ring::check_name(name.to_bytes())?;
        self.name[..=name.count_bytes()].copy_from_slice(name.to_bytes_with_nul());
        Ok(())
    }

    pub fn name(&self) -> *const c_char {
        self.name.as_ptr().cast()
    }
}

/// An `acltdtQueueRoute`.
#[derive(Clone, Copy, Debug, Default)]
#[allow(missing_docs, reason = "the names are the vendor's")]
pub struct Route {
    pub source: u32,
    pub destination: u32,
    pub status: i32,
}

/// An `acltdtQueueRouteQueryInfo`. What was never set is `None`.
#[derive(Clone, Copy, Debug, Default)]
#[allow(missing_docs, reason = "the names are the vendor's")]
pub struct RouteQuery {
    pub mode: Option<u32>,
    pub source: Option<u32>,
    pub destination: Option<u32>,
}

#[derive(Clone)]
struct Message {
    data: Vec<u8>,
    user: [u8; MOST_USER_BYTES],
}

struct Queue {
    device: i32,
    ring: Ring<Message>,
    /// At most one of these has members, since routes cannot be chained.
    sources: BTreeSet<u32>,
    destinations: BTreeSet<u32>,
}

/// No id is given out twice, so a stale one is refused.
#[derive(Default)]
pub(super) struct Queues {
    by_id: BTreeMap<u32, Queue>,
    next_id: u32,
}

impl Queues {
    fn get(&mut self, device: i32, id: u32) -> Outcome<&mut Queue> {
        let queue = self.by_id.get_mut(&id).filter(|queue| queue.device == device);
        let reason = || format!("device {device} has no queue {id}");
        queue.ok_or_else(|| Failure::new(AclCode::RT_DRV_INTERNAL_ERROR, reason()))
    }

    /// Gives each message of a source to all of its destinations, while all have room.
    fn forward(&mut self, source: u32) {
        let ids = self.by_id.get(&source).map(|it| it.destinations.clone()).unwrap_or_default();
        while !ids.is_empty()
            && ids.iter().all(|id| self.by_id.get(id).is_some_and(|it| !it.ring.is_full()))
            && let Some(message) =
                self.by_id.get_mut(&source).and_then(|it| it.ring.messages.pop_front())
        {
            for &id in &ids {
                self.by_id.entry(id).and_modify(|it| it.ring.messages.push_back(message.clone()));
            }
        }
    }

    fn bind(&mut self, device: i32, Route { source, destination, .. }: Route) -> Outcome {
        let is_single = source != destination
            && self.get(device, source)?.sources.is_empty()
            && self.get(device, destination)?.destinations.is_empty();
        let reason = format_args!("a route from {source} to {destination} would make a chain");
        require(is_single, AclCode::FAILURE, reason)?;
        self.get(device, source)?.destinations.insert(destination);
        self.get(device, destination)?.sources.insert(source);
        self.forward(source);
        Ok(())
    }

    fn unbind(&mut self, device: i32, Route { source, destination, .. }: Route) {
        _ = self.get(device, source).map(|it| it.destinations.remove(&destination));
        _ = self.get(device, destination).map(|it| it.sources.remove(&source));
        self.forward(source);
    }
}

fn check_sizes(data: usize, user: usize) -> Outcome {
    require(data > 0, AclCode::INVALID_PARAM, "the size of the data is 0")?;
    let reason = format_args!("{user} bytes of user data are more than {MOST_USER_BYTES}");
    require(user <= MOST_USER_BYTES, AclCode::RT_PARAM_INVALID, reason)
}

#[doc(hidden)]
impl MockNpu {
    /// A program on the chip needs no context.
    fn device_of_queues(&self) -> Outcome<i32> {
        match self.shared.settings.run_mode {
            RunMode::Device => Ok(0),
            RunMode::Host => self.shared.with(|state| state.current_device()),
        }
    }

    pub fn create_queue(&self, attr: Option<Handle<QueueAttr>>) -> Outcome<u32> {
        let device = self.device_of_queues()?;
        let depth = attr.map(|attr| self.descriptor(attr, |it| it.depth)).transpose()?;
        let ring = Ring::new(depth.unwrap_or(QueueAttr::default().depth))?;
        self.shared.with(|state| {
            let queues = &mut state.supplements.queues;
            let (id, sources, destinations) = (queues.next_id, BTreeSet::new(), BTreeSet::new());
            queues.next_id =
                id.checked_add(1).ok_or_else(|| bad_argument("every id has been used"))?;
            queues.by_id.insert(id, Queue { device, ring, sources, destinations });
            Ok(id)
        })
    }

    pub fn destroy_queue(&self, id: u32) -> Outcome {
        let device = self.device_of_queues()?;
        self.shared.with(|state| {
            let queue = state.supplements.queues.get(device, id)?;
            let is_free = queue.sources.is_empty() && queue.destinations.is_empty();
            require(is_free, AclCode::FAILURE, format_args!("queue {id} still has a bound route"))?;
            state.supplements.queues.by_id.remove(&id);
            state.note_progress();
            Ok(())
        })
    }

    /// # Safety
    ///
    /// `data` must be valid for `size` bytes, where the NPU does not know it.
    pub unsafe fn enqueue(
        &self,
        id: u32,
        data: *mut u8,
        size: usize,
        user: &[u8],
        timeout: i32,
    ) -> Outcome {
        check_sizes(size, user.len())?;
        let device = self.device_of_queues()?;
        let user = std::array::from_fn(|index| user.get(index).copied().unwrap_or(0));
        // SAFETY: the caller's promise.
        let mut data = self.shared.with(|state| unsafe { ring::read(state, data, size) })?;
        self.shared.retry(timeout, |state| {
            let ring = &mut state.supplements.queues.get(device, id)?.ring;
            ring.require_room()?;
            ring.messages.push_back(Message { data: std::mem::take(&mut data), user });
            state.supplements.queues.forward(id);
            Ok(())
        })
    }

    /// `size` is told the size of the next message, even if that does not fit and so stays.
    ///
    /// # Safety
    ///
    /// `data` must be valid for `room` bytes, where the NPU does not know it.
    pub unsafe fn dequeue(
        &self,
        id: u32,
        (data, room): (*mut u8, usize),
        size: &mut usize,
        user: &mut [u8],
        timeout: i32,
    ) -> Outcome {
        check_sizes(room, user.len())?;
        let (device, mut carried) = (self.device_of_queues()?, [0; MOST_USER_BYTES]);
        self.shared.retry(timeout, |state| {
            let next = state.supplements.queues.get(device, id)?.ring.messages.front();
            *size = next.ok_or_else(ring::empty)?.data.len();
            let reason = format_args!("{size} bytes do not fit in {room}");
            require(*size <= room, AclCode::RT_PARAM_INVALID, reason)?;
            let target = ring::reach(state, data, *size)?;
            let queue = state.supplements.queues.get(device, id)?;
            let message = queue.ring.messages.pop_front().ok_or_else(ring::empty)?;
            // SAFETY: the caller's promise, or else the bytes lie in a live allocation.
            unsafe { target.as_ptr().copy_from(message.data.as_ptr(), *size) };
            carried = message.user;
            for source in queue.sources.clone() {
                state.supplements.queues.forward(source);
            }
            Ok(())
        })?;
        user.copy_from_slice(&carried[..user.len()]);
        Ok(())
    }

    /// Binds or unbinds each route that can be. The list's statuses change only if all can.
    pub fn bind_routes(&self, list: Handle<Vec<Route>>, binds: bool) -> Outcome {
        let device = self.device_of_queues()?;
        self.shared.with(|state| {
            state.note_progress();
            let (routes, queues) = (state.descriptors.get(list)?, &mut state.supplements.queues);
            let mut outcome =
                require(!routes.is_empty(), AclCode::FAILURE, "the list has no routes");
            for &route in routes.iter() {
                match binds {
                    true => outcome = outcome.and(queues.bind(device, route)),
                    false => queues.unbind(device, route),
                }
            }
            outcome.map_err(|failure| Failure::new(AclCode::FAILURE, failure.reason))?;
            routes.iter_mut().for_each(|route| route.status = if binds { BOUND } else { UNBOUND });
            Ok(())
        })
    }

    pub fn query_routes(&self, query: Handle<RouteQuery>, list: Handle<Vec<Route>>) -> Outcome {
        const SOURCE: u32 = known("ACL_TDT_QUEUE_ROUTE_QUERY_SRC") as u32;
        const DESTINATION: u32 = known("ACL_TDT_QUEUE_ROUTE_QUERY_DST") as u32;
        const BOTH: u32 = known("ACL_TDT_QUEUE_ROUTE_QUERY_SRC_AND_DST") as u32;
        const ABNORMAL: u32 = known("ACL_TDT_QUEUE_ROUTE_QUERY_ABNORMAL") as u32;
        self.descriptor(list, Vec::clear)?;
        let query = self.descriptor(query, |it| *it)?;
        let (source, destination) = match (query.mode, query.source, query.destination) {
            (Some(SOURCE), source @ Some(_), _) => (source, None),
            (Some(DESTINATION), _, destination @ Some(_)) => (None, destination),
            (Some(BOTH), source @ Some(_), destination @ Some(_)) => (source, destination),
            // No route breaks here.
            (Some(ABNORMAL), ..) => return self.device_of_queues().map(drop),
            _ => {
                return Err(Failure::invalid("the query lacks its mode, or an id that this needs"));
            }
        };
        let device = self.device_of_queues()?;
        self.shared.with(|state| {
            let routes = state.descriptors.get(list)?;
            for (&from, queue) in &state.supplements.queues.by_id {
                if queue.device == device && source.is_none_or(|it| it == from) {
                    let ends = queue
                        .destinations
                        .iter()
                        .filter(|&&to| destination.is_none_or(|it| it == to));
                    routes.extend(ends.map(|&to| Route {
                        source: from,
                        destination: to,
                        status: BOUND,
                    }));
                }
            }
            Ok(())
        })
    }
}
