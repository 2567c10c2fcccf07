//! The commands' memory allocator.
//!
//! `mimalloc` is quicker for small blocks. For large ones it keeps pages of each size that a growing vector has passed
//! through, where the system's allocator joins them and uses them again, with a third less memory at the peak.

use std::alloc::{GlobalAlloc, Layout, System};

use mimalloc::MiMalloc;

const LARGEST_SMALL: usize = 1024;
const SMALLEST_HUGE: usize = 4 << 20;

pub struct BySize;

/// Left to itself, glibc soon keeps even huge blocks in the heap of one thread, where no other can use them again.
/// Once that is set, it gives back even a little free memory, which the next function would have to fault in again.
pub fn set_thresholds() {
    // SAFETY: it only sets two numbers.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 1 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 4 << 20);
    }
}

/// The tables of a very large function outgrow the TLB, which would make its cost grow faster than its size.
///
/// # Safety
/// `block` is null, or the allocator has just returned it for this size.
unsafe fn with_huge_pages(block: *mut u8, size: usize) -> *mut u8 {
    if size >= SMALLEST_HUGE && !block.is_null() {
        // Advice for a part of a mapping would split it, and it could then no longer grow in place.
        #[cfg(target_env = "gnu")]
        unsafe {
            let before = block.addr() % libc::sysconf(libc::_SC_PAGESIZE) as usize;
            let length = before + libc::malloc_usable_size(block.cast());
            libc::madvise(block.wrapping_sub(before).cast(), length, libc::MADV_HUGEPAGE);
        }
    }
    block
}

fn owner(size: usize) -> &'static dyn GlobalAlloc {
    if size <= LARGEST_SMALL { &MiMalloc } else { &System }
}

// SAFETY: a block's size, which every call is given, decides which of the two allocators it belongs to.
unsafe impl GlobalAlloc for BySize {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        unsafe { with_huge_pages(owner(layout.size()).alloc(layout), layout.size()) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        unsafe { with_huge_pages(owner(layout.size()).alloc_zeroed(layout), layout.size()) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { owner(layout.size()).dealloc(block, layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        unsafe {
            if (layout.size() <= LARGEST_SMALL) == (size <= LARGEST_SMALL) {
                return with_huge_pages(owner(size).realloc(block, layout, size), size);
            }
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                std::ptr::copy_nonoverlapping(block, moved, size.min(layout.size()));
                self.dealloc(block, layout);
            }
            moved
        }
    }
}
