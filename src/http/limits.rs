//! How much a client may ask of us.

use std::time::Duration;

// ANCHOR: limits
const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

/// The path and the query together.
pub const MAX_TARGET: usize = 8 * KIB;
/// The request line and all the fields.
pub const MAX_HEAD: usize = 64 * KIB;
/// Fields in one head.
pub const MAX_FIELDS: usize = 100;
/// One request's body.
pub const MAX_BODY: usize = 8 * MIB;
/// With this much waiting to be sent, no more requests are answered or read.
pub const MAX_UNSENT: usize = 64 * KIB;

/// What all the large bodies in memory may add up to.
pub const LARGE_BODY_BUDGET: usize = 256 * MIB;
/// What all the heads, small bodies and unsent replies in memory may add up to.
pub const BUFFER_BUDGET: usize = 128 * MIB;
/// A body up to this size is small, so a flood of uploads leaves its budget alone.
pub const SMALL_BODY: usize = 64 * KIB;
/// A buffer up to this size needs no budget, so no flood can lock out an ordinary request.
pub const UNBUDGETED: usize = 4 * KIB;
/// A large body must grow by this much to renew its deadline, or a trickle could hold its
/// share of the budget for ever.
pub const MIN_BODY_PROGRESS: usize = 4 * KIB;

/// For how many idle timeouts a client may pause in taking a reply. Clients read in bursts.
pub const SEND_TIMEOUT_FACTOR: u32 = 4;
/// How long a closing connection discards input, so that no reset wipes out the last reply.
pub const LINGER: Duration = Duration::from_secs(2);
/// Once the server is stopping, how long an idle connection has to deliver a request that may
/// already be on its way.
pub const IDLE_TIMEOUT_WHEN_STOPPING: Duration = Duration::from_millis(250);
// ANCHOR_END: limits

/// The largest file that a cache may keep in memory.
pub const MAX_CACHED_BODY: usize = 64 * KIB;
