//! The chips, and the limits and features that differ between them.

use core::fmt;

use aclguard_hal::chips::CHIPS;
pub(crate) use aclguard_hal::chips::Product;

/// An Ascend chip, known by its SoC name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Chip {
    name: &'static str,
    product: Product,
}

/// Something that only some chips can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(not(feature = "alloc"), expect(dead_code, reason = "some calls need an allocator"))]
pub(crate) enum Feature {
    HugeStreams,
    DeviceUseOnly,
    PeerAccess,
    StreamAbort,
    HostRegister,
    EventCallFlags,
    IpcEvents,
    WaitAcrossDevices,
    DefaultStreamFailureMode,
    Capture,
    /// Queues for graphs that take no stream of the device. An older driver lacks them.
    SoftwareQueues,
    ValueTasks,
    BatchCopies,
    DeviceAbort,
    TaskClean,
    /// The scheduler that came with the 310B and Atlas A2, which the vendor calls STARS.
    Scheduler,
    /// A call that only these products have.
    CallOf(Products),
}

/// A set of products.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Products(u8);

#[cfg(feature = "alloc")]
impl Products {
    pub const A2_AND_A3: Self = Self(0).and(Product::AtlasA2).and(Product::AtlasA3);
    pub const ASCEND_950: Self = Self(0).and(Product::Ascend950Pr).and(Product::Ascend950Dt);
    pub const RECENT: Self = Self(Self::A2_AND_A3.0 | Self::ASCEND_950.0);

    pub const fn only(product: Product) -> Self {
        Self(0).and(product)
    }

    pub const fn and(self, product: Product) -> Self {
        Self(self.0 | 1 << product as u8)
    }
}

/// Something that the profiler collects on only some chips.
#[derive(Clone, Copy)]
pub(crate) enum Counters {
    /// Those that came with Atlas A2.
    Recent,
    L2Cache,
    PipeExecute,
    MemoryAccess,
    Network,
    Interconnection,
    LowPower,
    /// Those of chips that are not listed here.
    OfOtherChips,
}

/// What one device can hold.
pub(crate) struct Limits {
    pub streams: u32,
    pub events: u32,
    pub notifies: u32,
    pub streams_per_context: u32,
    /// The bytes that `aclrtMalloc` adds after rounding up.
    pub padding: u64,
}

/// The queues of a graph's internal streams.
pub(crate) struct Queues {
    /// The entries after which another stream is chained on.
    pub entries: u32,
    /// The entries that the beginning of a task group takes.
    pub group_padding: u32,
}

impl Chip {
    /// The chip that `aclrtGetSocName` calls `name`, such as `Ascend310P3`.
    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|chip| chip.name == name)
    }

    /// Every chip whose limits are known.
    pub fn all() -> impl Iterator<Item = Self> {
        CHIPS.iter().map(|&(name, product)| Self { name, product })
    }

    /// The SoC name.
    pub fn name(self) -> &'static str {
        self.name
    }

    /// The memory of one device, in GiB. Products with the same chip may have more or less.
    pub fn gibibytes(self) -> u32 {
        // These are the sizes in the vendor's platform files, or else of the usual product.
        let model = self.name.rsplit(['_', 'B']).next().unwrap_or_default();
        match (self.product, model) {
            (Product::Atlas200, _) => 8,
            (Product::Atlas200I, _) => 12,
            (Product::Inference, _) => 22,
            (Product::Training, _) | (Product::AtlasA2, "4" | "4-1") | (_, "9363") => 32,
            (Product::AtlasA2 | Product::AtlasA3, _) => 64,
            (_, "950y") => 16,
            (_, "950x" | "950z") => 24,
            (_, "9578" | "9588") => 56,
            (_, "9576" | "9586" | "9596") => 64,
            (_, "957c" | "9574" | "9577" | "9584" | "9587") => 84,
            (_, "957b" | "957bx" | "958b") => 112,
            (_, "9573" | "9583") => 126,
            (_, "9579" | "9589" | "9599") => 128,
            (_, "9571" | "9581" | "9581x" | "9591" | "95A1") => 144,
            (Product::Ascend950Pr | Product::Ascend950Dt, _) => 96,
        }
    }

    pub(crate) fn product(self) -> Product {
        self.product
    }

    #[cfg_attr(feature = "std", inline(always))]
    pub(crate) fn limits(self) -> Limits {
        let (streams, events, notifies) = match self.product {
            Product::AtlasA2 | Product::AtlasA3 => (1984, 65536, 8192),
            Product::Atlas200I => (512, 65536, 2048),
            Product::Inference => (1024, 1023, 1024),
            // We found no limits for the Ascend310, so it gets the widest of its generation.
            Product::Training | Product::Atlas200 => (2048, 65535, 1024),
            Product::Ascend950Pr | Product::Ascend950Dt => (1984, 65536, 65535),
        };
        let streams_per_context = if self.product == Product::Inference { 2 } else { 1 };
        Limits {
            streams,
            events,
            notifies,
            streams_per_context,
            padding: if self.is_950() { 0 } else { 32 },
        }
    }

    #[doc(hidden)]
    pub fn most_streams_and_events(self) -> (u32, u32) {
        (self.limits().streams, self.limits().events)
    }

    pub(crate) fn queues(self) -> Queues {
        match self.product {
            Product::Inference => Queues { entries: 2016, group_padding: 10 },
            _ => Queues { entries: if self.is_950() { 32728 } else { 32736 }, group_padding: 8 },
        }
    }

    pub(crate) fn has(self, feature: Feature) -> bool {
        let is_recent =
            matches!(self.product, Product::AtlasA2 | Product::AtlasA3) || self.is_950();
        match feature {
            Feature::HugeStreams => self.product != Product::Inference,
            Feature::DeviceUseOnly | Feature::Capture => {
                is_recent || self.product == Product::Inference
            }
            Feature::PeerAccess => self.product != Product::Atlas200I,
            Feature::IpcEvents => is_recent && self.product != Product::Ascend950Dt,
            Feature::StreamAbort
            | Feature::HostRegister
            | Feature::EventCallFlags
            | Feature::WaitAcrossDevices
            | Feature::DefaultStreamFailureMode
            | Feature::SoftwareQueues
            | Feature::ValueTasks
            | Feature::BatchCopies
            | Feature::DeviceAbort
            | Feature::TaskClean => is_recent,
            Feature::Scheduler => is_recent || self.product == Product::Atlas200I,
            Feature::CallOf(Products(bits)) => bits >> self.product as u8 & 1 == 1,
        }
    }

    pub(crate) fn counts(self, counters: Counters) -> bool {
        let is_a2_or_a3 = matches!(self.product, Product::AtlasA2 | Product::AtlasA3);
        match counters {
            Counters::Recent => is_a2_or_a3 || self.is_950(),
            Counters::L2Cache => !matches!(self.product, Product::Inference | Product::Training),
            Counters::PipeExecute => self.product == Product::Atlas200I,
            Counters::MemoryAccess => is_a2_or_a3,
            Counters::Network => self.product != Product::Inference,
            Counters::Interconnection => self.product != Product::Atlas200I,
            Counters::LowPower => self.is_950(),
            Counters::OfOtherChips => false,
        }
    }

    #[doc(hidden)]
    pub fn runs_models_of(self, other: Self) -> bool {
        self.product.runs_models_of(other.product)
    }

    pub(crate) fn copies_between_devices_freely(self) -> bool {
        self.product.copies_between_devices_freely()
    }

    pub(crate) fn has_media_memory(self) -> bool {
        !self.is_950()
    }

    pub(crate) fn is_950(self) -> bool {
        matches!(self.product, Product::Ascend950Pr | Product::Ascend950Dt)
    }
}

/// `Ascend910B1`
impl Default for Chip {
    fn default() -> Self {
        let (name, product) = CHIPS[0];
        Self { name, product }
    }
}

impl fmt::Display for Chip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl fmt::Display for Feature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::HugeStreams => "`ACL_STREAM_HUGE`",
            Self::DeviceUseOnly => "streams and events for device use only",
            Self::PeerAccess => "peer access",
            Self::StreamAbort => "`aclrtStreamAbort`",
            Self::HostRegister => "registering host memory",
            Self::EventCallFlags => "records and waits with a flag",
            Self::IpcEvents => "`ACL_EVENT_IPC`",
            Self::WaitAcrossDevices => "waits across devices",
            Self::DefaultStreamFailureMode => "a failure mode for the default stream",
            Self::Capture => "graph capture",
            Self::SoftwareQueues => "software queues",
            Self::ValueTasks => "`aclrtValueWrite` and `aclrtValueWait`",
            Self::BatchCopies => "batches of copies",
            Self::DeviceAbort => "`aclrtDeviceTaskAbort`",
            Self::TaskClean => "`aclrtPersistentTaskClean`",
            Self::Scheduler | Self::CallOf(_) => "this call",
        })
    }
}
