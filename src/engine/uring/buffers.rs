//! Buffers that are lent to the kernel ahead of time. It uses one only when bytes arrive, so a
//! connection that is waiting for a request holds none.

use std::sync::atomic::{AtomicU16, Ordering::Release};
use std::{io, slice};

use io_uring::IoUring;
use io_uring::types::BufRingEntry;

pub const GROUP: u16 = 0;
/// A power of two, as the kernel requires.
pub const COUNT: usize = 256;
const AT_FIRST: usize = 16;
const SIZE: usize = 4096;

/// The kernel wants the list to start on a page, and the largest pages in use are this size.
#[repr(C, align(65536))]
struct List([[u8; size_of::<BufRingEntry>()]; COUNT]);

/// Neither the list nor the buffers are ever freed: the kernel may use them for as long as the
/// ring lives, and closing a ring does not wait for that.
pub struct Buffers {
    list: *mut BufRingEntry,
    memory: *mut u8,
    /// How many times a buffer has been lent, modulo 65,536.
    tail: u16,
    /// The buffers from this one on have never been lent, so they take no memory yet.
    first_unused: u16,
}

impl Buffers {
    pub fn register(uring: &IoUring) -> io::Result<Self> {
        let list = Box::into_raw(Box::new(List([[0; _]; _]))).cast();
        let memory = vec![0_u8; COUNT * SIZE].leak().as_mut_ptr();
        // SAFETY: the list is aligned to a page, has COUNT entries, and is never freed.
        unsafe {
            uring.submitter().register_buf_ring_with_flags(list as u64, COUNT as u16, GROUP, 0)?
        };
        let mut buffers = Self { list, memory, tail: 0, first_unused: 0 };
        (0..AT_FIRST).for_each(|_| buffers.lend_one_more());
        Ok(buffers)
    }

    /// For when the kernel has run out. It uses them in turn, so it would touch all that it had.
    pub fn lend_one_more(&mut self) {
        if usize::from(self.first_unused) < COUNT {
            // SAFETY: it is below `COUNT`, and has never been lent.
            unsafe { self.lend(self.first_unused) };
            self.first_unused += 1;
        }
    }

    // ANCHOR: buffers
    /// # Safety
    /// A completion must have returned buffer `id` with `length` bytes in it, and it must not
    /// have been lent since.
    pub unsafe fn filled(&self, id: u16, length: usize) -> &[u8] {
        // SAFETY: the kernel has finished with it, and `lend` needs `&mut self`, so it cannot
        // go back while this slice is alive.
        unsafe { slice::from_raw_parts(self.memory.add(usize::from(id) * SIZE), length) }
    }

    /// # Safety
    /// `id` must be below `COUNT`, and not be lent already.
    pub unsafe fn lend(&mut self, id: u16) {
        // SAFETY: there are as many entries as buffers, so while we hold a buffer the entry at
        // the tail is not the kernel's to read.
        let entry = unsafe { &mut *self.list.add(usize::from(self.tail) % COUNT) };
        entry.set_addr(self.memory.wrapping_add(usize::from(id) * SIZE) as u64);
        entry.set_len(SIZE as u32);
        entry.set_bid(id);
        self.tail = self.tail.wrapping_add(1);
        // SAFETY: the tail lies within the first entry, is aligned, and has no other writer.
        let tail = unsafe { AtomicU16::from_ptr(BufRingEntry::tail(self.list).cast_mut()) };
        // Release, so that a kernel which sees the new tail sees the entry too.
        tail.store(self.tail, Release);
    }
    // ANCHOR_END: buffers
}
