//! The runtime's further headers: allocators, dumps, channels of tensors and queues of bytes.

mod allocators;
mod channels;
mod dumps;
mod queues;
mod ring;

pub use self::allocators::AllocatorDesc;
pub use self::channels::{Channel, Item, ItemSet};
pub(crate) use self::dumps::DumpConfig;
pub use self::dumps::DumpedTensor;
pub use self::queues::{QueueAttr, Route, RouteQuery};

#[derive(Default)]
pub(crate) struct Supplements {
    allocators: allocators::Allocators,
    pub dumps: dumps::Dumps,
    queues: queues::Queues,
}
