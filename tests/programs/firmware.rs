//! A program with only `core` and `alloc`.
#![no_std]
#![no_main]

extern crate alloc;

use alloc::collections::BTreeMap;
use alloc::{format, string::String, vec::Vec};
use core::alloc::{GlobalAlloc, Layout};
use core::sync::atomic::{AtomicUsize, Ordering};

unsafe extern "C" {
    fn write(file: i32, bytes: *const u8, length: usize) -> isize;
    fn _exit(status: i32) -> !;
}

struct Bump(AtomicUsize);

static mut HEAP: [u128; 4096] = [0; 4096];

unsafe impl GlobalAlloc for Bump {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        unsafe { (&raw mut HEAP).cast::<u128>().add(self.0.fetch_add(layout.size().div_ceil(16), Ordering::Relaxed)).cast() }
    }

    unsafe fn dealloc(&self, _: *mut u8, _: Layout) {}
}

#[global_allocator]
static ALLOCATOR: Bump = Bump(AtomicUsize::new(0));

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    unsafe { _exit(101) }
}

#[unsafe(no_mangle)]
extern "C" fn main() -> i32 {
    let mut counts = BTreeMap::<String, u64>::new();
    for word in core::hint::black_box("b a c a b a").split(' ') {
        *counts.entry(word.to_uppercase()).or_default() += 1;
    }
    let mut roots: Vec<f64> = ["2.5", "-1e3", "0.1"].iter().map(|text| text.parse().unwrap()).collect();
    roots.sort_by(f64::total_cmp);
    let text = format!("{counts:?} {roots:?} {}\n", core::hint::black_box(u128::MAX) / 7);
    unsafe { write(1, text.as_ptr(), text.len()) };
    0
}
