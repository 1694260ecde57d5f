//! Devices, their contexts, and each thread's current one.

use std::collections::{BTreeMap, BTreeSet};

use super::streams::Stream;
use crate::prelude::*;

#[derive(Default)]
pub(super) struct Devices {
    by_id: BTreeMap<i32, Device>,
    /// Each thread's current context.
    bindings: PerThread<Binding>,
}

#[derive(Default)]
struct Device {
    /// Sets minus resets. The default context is live while this is above 0.
    users: u64,
    /// Outlasts the last reset: the next set brings the same context back.
    default_context: Option<RawContext>,
    peers: BTreeSet<i32>,
}

pub(crate) struct Context {
    pub device: i32,
    pub default_stream: RawStream,
    pub(super) health: Health,
}

/// What a failed task does to its context.
pub(super) enum Health {
    ContinueOnFailure,
    /// Some stream of the context was set to stop.
    StopOnFailure,
    Stopped(Failure),
}

pub(crate) struct Binding {
    context: RawContext,
    by_set_device: bool,
}

impl State {
    pub fn set_device(&mut self, id: i32) -> Outcome {
        self.check_device(id)?;
        let context = match self.devices.by_id.get(&id).and_then(|device| device.default_context) {
            Some(context) => context,
            None => RawContext(self.new_handle()?),
        };
        if !self.contexts.contains_key(&context) {
            self.open_context(context, id)?;
        }
        let device = self.devices.by_id.entry(id).or_default();
        device.default_context = Some(context);
        device.users += 1;
        self.devices.bindings.replace(Some(Binding { context, by_set_device: true }));
        Ok(())
    }

    pub fn reset_device(&mut self, id: i32) -> Outcome {
        self.check_device(id)?;
        let Some(device) = self.devices.by_id.get_mut(&id).filter(|device| device.users > 0) else {
            let reason = format!("device {id} is not set");
            return self.invalid_release(Failure::new(AclCode::RT_CONTEXT_RELEASE_ERROR, reason));
        };
        device.users -= 1;
        if let (0, Some(context)) = (device.users, device.default_context) {
            self.close_context(context);
            // As in the vendor's runtime, even if the caller had set another device.
            if self.devices.bindings.get().is_some_and(|binding| binding.by_set_device) {
                self.devices.bindings.replace(None);
            }
        }
        Ok(())
    }

    pub fn reset_device_force(&mut self, id: i32) -> Outcome {
        if let Some(device) = self.devices.by_id.get_mut(&id) {
            device.users = device.users.min(1);
        }
        self.reset_device(id)
    }

    /// Binds the calling thread to a context, and returns what it was bound to.
    pub fn enter_context(&mut self, context: RawContext) -> Option<Binding> {
        let former = self.devices.bindings.replace(None);
        _ = self.set_current_context(context);
        former
    }

    /// Binds a thread that has no context to any, for a call that needs none.
    pub fn borrow_context(&mut self) -> Option<Option<Binding>> {
        let any = *self.contexts.keys().next().filter(|_| self.current_context().is_err())?;
        Some(self.enter_context(any))
    }

    pub fn leave_context(&mut self, former: Option<Binding>) {
        self.devices.bindings.replace(former);
    }

    pub fn create_context(&mut self, device: i32) -> Outcome<RawContext> {
        self.check_device(device)?;
        let context = RawContext(self.new_handle()?);
        self.open_context(context, device)?;
        self.set_current_context(context).map(|()| context)
    }

    pub fn destroy_context(&mut self, handle: RawContext) -> Outcome {
        let Some(context) = self.contexts.get(&handle) else {
            return self.invalid_release(stale_context(AclCode::RT_CONTEXT_NULL, handle));
        };
        let device = self.devices.by_id.get(&context.device);
        if device.is_some_and(|device| device.default_context == Some(handle)) {
            return fail(AclCode::RT_CONTEXT_NULL, "only a reset destroys a default context");
        }
        self.close_context(handle);
        Ok(())
    }

    pub fn set_current_context(&mut self, context: RawContext) -> Outcome {
        if !self.contexts.contains_key(&context) {
            return Err(stale_context(AclCode::RT_PARAM_INVALID, context));
        }
        self.devices.bindings.replace(Some(Binding { context, by_set_device: false }));
        Ok(())
    }

    pub fn current_context(&self) -> Outcome<(RawContext, &Context)> {
        let binding = self.devices.bindings.get();
        match binding.and_then(|binding| self.contexts.get_key_value(&binding.context)) {
            Some((handle, context)) => Ok((*handle, context)),
            None => fail(AclCode::RT_CONTEXT_NULL, "this thread has no current context"),
        }
    }

    pub fn current_device(&self) -> Outcome<i32> {
        self.current_context().map(|(_, context)| context.device)
    }

    /// The sticky error of a context that a failed task has stopped.
    pub fn check_not_stopped(&self, context: RawContext) -> Outcome {
        match self.contexts.get(&context).map(|context| &context.health) {
            Some(Health::Stopped(failure)) => Err(failure.clone()),
            Some(Health::ContinueOnFailure | Health::StopOnFailure) | None => Ok(()),
        }
    }

    pub fn check_peers(&self, device: i32, peer: i32) -> Outcome {
        let reason = format_args!("device {peer} is not its own peer");
        require(device != peer, AclCode::INVALID_PARAM, reason)?;
        self.check_device(device).and_then(|()| self.check_device(peer))
    }

    pub fn set_peer_access(&mut self, peer: i32, enabled: bool) -> Outcome {
        let device = self.current_device()?;
        self.check_peers(device, peer)?;
        let peers = &mut self.devices.by_id.entry(device).or_default().peers;
        if enabled {
            peers.insert(peer);
        } else {
            peers.remove(&peer);
        }
        Ok(())
    }

    /// Whether `device` can use the memory of `owner`.
    pub fn reaches(&self, device: i32, owner: i32) -> bool {
        device == owner
            || self.devices.by_id.get(&device).is_some_and(|it| it.peers.contains(&owner))
    }

    pub fn users_of(&self, id: i32) -> u64 {
        self.devices.by_id.get(&id).map_or(0, |device| device.users)
    }

    pub fn check_device(&self, id: i32) -> Outcome {
        let reason =
            format_args!("there is no device {id}; the device count is {}", self.device_count);
        let exists = u32::try_from(id).is_ok_and(|id| id < self.device_count);
        require(exists, AclCode::RT_INVALID_DEVICEID, reason)
    }

    fn open_context(&mut self, handle: RawContext, device: i32) -> Outcome {
        let default_stream = self.create(Stream::new(handle, device))?;
        let health = Health::ContinueOnFailure;
        self.contexts.insert(handle, Context { device, default_stream, health });
        Ok(())
    }

    fn close_context(&mut self, handle: RawContext) {
        let Some(context) = self.contexts.remove(&handle) else { return };
        for stream in self.streams_of(handle) {
            self.remove_stream(stream);
            self.reclaimed.streams += usize::from(stream != context.default_stream);
        }
        self.reclaimed.models += self.unload_models_of(handle);
        self.reclaimed.graphs += self.remove_graphs_of(handle);
        self.devices.bindings.retain(|binding| binding.context != handle);
        if self.contexts.values().all(|other| other.device != context.device) {
            self.close_device(context.device);
        }
    }

    /// Events, notifies and memory belong to the device, so they last until its last context goes.
    fn close_device(&mut self, id: i32) {
        self.reclaimed.events += self.events.extract_if(.., |_, it| it.device == id).count();
        self.reclaimed.notifies += self.notifies.extract_if(.., |_, it| it.device == id).count();
        self.sharing.withdraw_device(id, &self.heap);
        self.reclaimed.allocations += self.heap.free_all(Pool::Device(id));
        if let Some(device) = self.devices.by_id.get_mut(&id) {
            device.peers.clear();
        }
    }
}

fn stale_context(code: AclCode, context: RawContext) -> Failure {
    Failure::new(code, format!("{:#x} is not a live context", context.0))
}
