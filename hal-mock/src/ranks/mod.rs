//! HCCL between the ranks of one machine, whether they are threads or processes.
//!
//! A communicator is a folder, and each rank's share of an operation is a file there. That needs no
//! thread of ours, and nothing is lost or left hanging when a process is killed.

mod plan;
mod reduce;
mod seat;
mod venue;

use aclguard_hal::AclCode;
use aclguard_hal::table::known;

pub use self::plan::Request;
pub(crate) use self::plan::{Leg, Part};
pub(crate) use self::seat::{Presence, Seat};
pub use self::venue::Venue;

/// Another rank has failed or ended.
pub(crate) const REMOTE: AclCode = AclCode(known("HCCL_E_REMOTE") as i32);
const SYSTEM_CALL: AclCode = AclCode(known("HCCL_E_SYSCALL") as i32);
