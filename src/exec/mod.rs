//! What an instruction does to lanes, paths, barriers and memory. Nothing here knows of time.

mod access;
mod allocator;
mod assertion;
mod barrier;
mod block;
mod bulk;
mod call;
mod cluster;
mod code;
mod collective;
mod control;
mod device;
mod effect;
mod exclusive;
mod extent;
mod failure;
mod flow;
mod geometry;
mod heap;
mod lanes;
mod livelock;
mod matrix;
mod mbarrier;
mod message;
mod modifiers;
mod output;
mod paths;
mod printf;
mod register_pool;
mod registers;
mod sanitize;
mod special;
mod stack_room;
mod stuck;
mod sync;
pub mod texture;
mod warp;

pub use access::{DeferredAccess, OrderedAccesses, Touched};
pub use allocator::Allocator;
pub use barrier::barriers_used;
pub use block::BlockState;
pub use bulk::{Tiling, Transfer};
pub use cluster::{BlockValues, ClusterValues};
pub use code::{Code, Compiled};
pub use control::{Control, Status};
pub use device::{
    BufferId, Device, DeviceView, FetchedPage, HOST_PHYSICAL, HostMemory, Mapping, PHYSICAL_ALIGN,
    PendingStores, USUAL_SLACK, range_address,
};
pub use effect::{Branching, Effect};
pub use failure::{Cause, Failure, FailureKind};
pub use geometry::Geometry;
pub use livelock::find_deadlock;
pub use message::{Message, Outgoing};
pub use paths::{DivergenceModel, Path, Pause, WarpPaths, Way};
pub use registers::{LaneMask, Registers, lanes_of};
pub use sanitize::{ClusterShadow, Hazards, Sanitizer, Search, Watch};
pub use stack_room::StackRoom;
pub use warp::{Context, Outcome, WarpState, WarpValues};
