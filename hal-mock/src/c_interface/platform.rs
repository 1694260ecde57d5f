//! What the simulated chip says of itself, and the limits that a program puts on its cores.

use aclguard_hal::chips::Product;
use aclguard_hal::table::known;

use super::{Setting, bad_argument};
use crate::prelude::*;

/// The figures of the vendor's platform files.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the names are the vendor's")]
pub struct Cores {
    pub cube: u32,
    pub vector: u32,
    pub cpu: u32,
    pub l2_bytes: i64,
}

impl Cores {
    /// A chip whose name is not known gets the default chip's. So does a 950 its series' usual cache.
    fn of(chip: &str) -> Self {
        let name = chip.trim_start_matches("Ascend");
        let (cube, cpu, mebibytes) = match name.split_once('_').map_or(name, |it| it.1) {
            "310" => (2, 4, 8),
            "310B1" | "310B2" | "310B3" | "310B4" => (1, 4, 4),
            "310P1" => (10, 8, 16),
            "310P3" => (8, 7, 16),
            "310P5" | "310P7" => (8, 8, 16),
            "910A" | "910ProA" | "910PremiumA" => (32, 4, 32),
            "910B" => (30, 6, 32),
            "910ProB" => (30, 4, 32),
            "910B3" | "9372" => (20, 6, 192),
            "910B4-1" | "9362" | "9363" => (20, 6, 168),
            "910B4" => (20, 6, 96),
            "950x" | "950y" => (8, 5, 32),
            "950z" => (4, 5, 16),
            series if series.starts_with("957") => (28, 7, 128),
            series if series.starts_with("958") => (32, 6, 128),
            series if series.starts_with("95") => (36, 6, 128),
            _ => (24, 6, 192),
        };
        let vector = match Product::of(chip) {
            Some(Product::Atlas200 | Product::Training) => 0,
            Some(Product::Atlas200I) => 1,
            Some(Product::Inference) => (cube - 1).min(8),
            _ => 2 * cube,
        };
        Self { cube, vector, cpu, l2_bytes: mebibytes << 20 }
    }
}

#[doc(hidden)]
impl MockNpu {
    /// `None` for a chip whose name is not known.
    pub fn product(&self) -> Option<Product> {
        Product::of(&self.shared.settings.soc_name)
    }

    pub fn cores(&self) -> Cores {
        Cores::of(&self.shared.settings.soc_name)
    }

    /// The value of an `aclrtDevAttr`. The machine is one server, with no virtual devices.
    pub fn device_attribute(&self, device: i32, attribute: i64) -> Outcome<i64> {
        self.check_device(device)?;
        let (cores, is) = (self.cores(), |name| attribute == known(name));
        Ok(match () {
            () if is("ACL_DEV_ATTR_AICPU_CORE_NUM") => cores.cpu.into(),
            () if is("ACL_DEV_ATTR_AICORE_CORE_NUM") || is("ACL_DEV_ATTR_CUBE_CORE_NUM") => {
                cores.cube.into()
            }
            () if is("ACL_DEV_ATTR_VECTOR_CORE_NUM") => cores.vector.into(),
            () if is("ACL_DEV_ATTR_NPU_ARCH") => match self.product() {
                Some(Product::Atlas200 | Product::Training) => 1001,
                Some(Product::Inference) => 2002,
                Some(Product::Atlas200I) => 3002,
                Some(Product::Ascend950Pr | Product::Ascend950Dt) => 3510,
                Some(Product::AtlasA2 | Product::AtlasA3) | None => 2201,
            },
            () if is("ACL_DEV_ATTR_L2_CACHE_SIZE") => cores.l2_bytes,
            () if is("ACL_DEV_ATTR_TOTAL_GLOBAL_MEM_SIZE") => {
                self.shared.with(|state| state.heap.info(Pool::Device(device)).total as i64)
            }
            () if is("ACL_DEV_ATTR_PHY_CHIP_ID") || is("ACL_DEV_ATTR_SUPER_POD_DEVICE_ID") => {
                device.into()
            }
            () if is("ACL_DEV_ATTR_SUPER_POD_SERVER_ID") || is("ACL_DEV_ATTR_SUPER_POD_ID") => 0,
            () if is("ACL_DEV_ATTR_IS_VIRTUAL") || is("ACL_DEV_ATTR_SMP_ID") => 0,
            () => {
                let reason = format!("the simulated NPU has no attribute {attribute}");
                return fail(AclCode::RT_FEATURE_NOT_SUPPORT, reason);
            }
        })
    }

    /// The bytes in use now, and the most that ever were.
    pub fn memory_use(&self, device: i32) -> [usize; 2] {
        self.shared.with(|State { heap, .. }| {
            let MemoryInfo { free, total } = heap.info(Pool::Device(device));
            [total - free, heap.peaks.get(&Pool::Device(device)).copied().unwrap_or(0)]
        })
    }

    /// How many streams and events there are, of all devices, and whether any stream has work.
    pub fn occupancy(&self) -> (usize, usize, bool) {
        self.shared.with(|state| {
            let is_busy = state.streams.values().any(|stream| stream.pending_tasks() > 0);
            (state.streams.len(), state.events.len(), is_busy)
        })
    }

    /// `kind` is an `aclrtDevResLimitType`.
    fn all_cores(&self, kind: usize) -> Outcome<u32> {
        let Cores { cube, vector, .. } = self.cores();
        [cube, vector]
            .get(kind)
            .copied()
            .ok_or_else(|| bad_argument("there is no such type of core"))
    }

    fn check_core_limit(&self, kind: usize, limit: u32) -> Outcome {
        let most = self.all_cores(kind)?;
        require(
            limit <= most,
            AclCode::RT_PARAM_INVALID,
            format_args!("the chip has {most} such cores"),
        )
    }

    /// With no limit, all cores may be taken again.
    pub fn limit_device(&self, device: i32, kind: usize, limit: Option<u32>) -> Outcome {
        let limit = limit.map_or(self.all_cores(kind), Ok)?;
        self.check_core_limit(kind, limit)?;
        self.keep(Setting::CoreLimit(device, kind), limit.into());
        Ok(())
    }

    pub fn device_limit(&self, device: i32, kind: usize) -> Outcome<u32> {
        self.kept(Setting::CoreLimit(device, kind)).map_or(self.all_cores(kind), |it| Ok(it as u32))
    }

    pub fn limit_stream(&self, stream: Option<RawStream>, kind: usize, limit: u32) -> Outcome {
        self.check_core_limit(kind, limit)?;
        self.stream_settings(stream, |it, _| it.core_limits[kind] = Some(limit))
    }

    pub fn stream_limit(&self, stream: Option<RawStream>, kind: usize) -> Outcome<u32> {
        let device = self.shared.with(|state| state.device_of(stream))?;
        let general = self.device_limit(device, kind)?;
        self.stream_settings(stream, |it, _| it.core_limits[kind].unwrap_or(general))
    }

    /// Has the calling thread work within the stream's limits, or no longer.
    pub fn use_limits_of(&self, stream: Option<RawStream>, uses: bool) -> Outcome {
        self.shared.with(|state| {
            let (stream, chosen) =
                (state.live_stream(stream)?, &mut state.options.limiting_streams);
            if uses || chosen.get() == Some(&stream) {
                chosen.replace(uses.then_some(stream));
            }
            Ok(())
        })
    }

    pub fn thread_limit(&self, kind: usize) -> Outcome<u32> {
        let chosen = self.shared.with(|state| {
            state
                .options
                .limiting_streams
                .get()
                .copied()
                .filter(|it| state.streams.contains_key(it))
        });
        match chosen {
            Some(_) => self.stream_limit(chosen, kind),
            None => self.device_limit(self.current_device()?, kind),
        }
    }

    /// A few bytes of device memory that the current context keeps for this purpose.
    pub fn scratch(&self, purpose: &'static str) -> Outcome<usize> {
        let setting = Setting::Scratch(self.current_context()?, purpose);
        let kept = self.kept(setting).filter(|&it| self.live_allocation(it as usize).is_ok());
        let address = match kept {
            Some(address) => address as usize,
            None => self.malloc(512, AllocPolicy::default())?.addr().get(),
        };
        self.keep(setting, address as i64);
        Ok(address)
    }
}
