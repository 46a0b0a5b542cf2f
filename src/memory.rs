//! Keeping the process's memory near to what it is using, and within any cap that it was given.

use nix::sys::resource::{RLIM_INFINITY, Resource, getrlimit};

/// What Rust gives a new thread, and a little for its guard pages and its signal stack.
const THREAD_ADDRESS_SPACE: u64 = (2048 + 64) * 1024;
/// Each thread takes four of the 65,530 memory mappings that Linux usually allows a process,
/// and a thread that runs out of them while starting aborts the program.
const MAX_THREADS: u64 = 12_000;

/// The lower of `ulimit -v` and `ulimit -d`. Both count memory that is set aside, touched or not.
fn cap() -> u64 {
    let soft_limit = |resource| getrlimit(resource).map_or(RLIM_INFINITY, |(soft, _)| soft);
    soft_limit(Resource::RLIMIT_AS).min(soft_limit(Resource::RLIMIT_DATA))
}

/// How many threads may be alive at once. Under a cap their stacks get a third of it: a thread
/// that cannot start is only refused, but an allocation that fails aborts the process.
pub fn max_threads() -> usize {
    (cap() / 3 / THREAD_ADDRESS_SPACE).clamp(1, MAX_THREADS) as usize
}

/// Bounds the free memory that glibc's allocator holds on to. Call it before starting any thread.
pub fn configure_allocator() {
    #[cfg(target_env = "gnu")]
    {
        use nix::libc::{M_ARENA_MAX, M_MMAP_THRESHOLD, M_TRIM_THRESHOLD, mallopt};
        // A large buffer gets a mapping of its own, which goes back to the kernel when it is
        // freed. Left alone, glibc raises this threshold to the largest buffer that it has seen.
        // SAFETY: it takes two integers, and no other thread is allocating yet.
        unsafe { mallopt(M_MMAP_THRESHOLD, 128 * 1024) };
        // A loop frees a whole turn's replies at once. Were their pages given back each time, the
        // next turn would take a page fault for every one.
        // SAFETY: as above.
        unsafe { mallopt(M_TRIM_THRESHOLD, 4 * 1024 * 1024) };
        if cap() != RLIM_INFINITY {
            // Each further arena would set aside 64 MiB, and there may be eight for each core.
            // SAFETY: as above.
            unsafe { mallopt(M_ARENA_MAX, 1) };
        }
    }
}

/// Gives the kernel the pages of small buffers that have been freed.
pub fn release_freed() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it touches only memory that is free, under the allocator's own locks.
    unsafe {
        nix::libc::malloc_trim(0);
    }
}
