//! As much of the CUDA driver as runs one thread and reads a variable.

use std::ffi::{CString, c_char, c_void};
use std::ptr::null_mut;

use libloading::Library;

type Handle = *mut c_void;

pub struct Gpu(Library);

pub struct Module<'g>(&'g Gpu, Handle);

/// Calls a function of the driver, which must succeed.
macro_rules! call {
    ($gpu:expr, $name:literal $(, $argument:expr => $ty:ty)*) => {
        // SAFETY: the types are those of the driver's header, and every pointer outlives the call.
        let status = unsafe { $gpu.0.get::<unsafe extern "C" fn($($ty),*) -> i32>($name.as_bytes()).unwrap()($($argument),*) };
        assert_eq!(status, 0, $name);
    };
}

impl Gpu {
    pub fn new() -> Self {
        // SAFETY: loading the driver has no requirements.
        let (gpu, mut context) = (Self(unsafe { Library::new("libcuda.so.1") }.expect("the CUDA driver")), null_mut());
        call!(gpu, "cuInit", 0 => u32);
        call!(gpu, "cuDevicePrimaryCtxRetain", &raw mut context => *mut Handle, 0 => i32);
        call!(gpu, "cuCtxSetCurrent", context => Handle);
        gpu
    }

    pub fn load(&self, text: &str) -> Module<'_> {
        let (text, mut module) = (CString::new(text).unwrap(), null_mut());
        call!(self, "cuModuleLoadData", &raw mut module => *mut Handle, text.as_ptr() => *const c_char);
        Module(self, module)
    }
}

impl Module<'_> {
    pub fn launch(&self, kernel: &str) {
        let (name, mut function) = (CString::new(kernel).unwrap(), null_mut());
        call!(self.0, "cuModuleGetFunction", &raw mut function => *mut Handle, self.1 => Handle, name.as_ptr() => *const c_char);
        call!(self.0, "cuLaunchKernel", function => Handle, 1 => u32, 1 => u32, 1 => u32, 1 => u32, 1 => u32, 1 => u32, 0 => u32,
            null_mut() => Handle, null_mut() => *mut Handle, null_mut() => *mut Handle);
        call!(self.0, "cuCtxSynchronize");
    }

    pub fn read(&self, variable: &str) -> Vec<u8> {
        let (name, mut address, mut size) = (CString::new(variable).unwrap(), 0, 0);
        call!(self.0, "cuModuleGetGlobal_v2", &raw mut address => *mut u64, &raw mut size => *mut usize, self.1 => Handle,
            name.as_ptr() => *const c_char);
        let mut bytes = vec![0; size];
        call!(self.0, "cuMemcpyDtoH_v2", bytes.as_mut_ptr() => *mut u8, address => u64, size => usize);
        bytes
    }
}
