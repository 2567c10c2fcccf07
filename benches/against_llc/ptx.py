"""candle's CUDA kernels and darktable's OpenCL ones."""

import re
import shutil
from pathlib import Path

from .measure import Unit
from .packages import PROGRAMS, TOOLS, crate, debian, must, once, parallel, wheel

FLAGS = ["-O3", "-mtriple=nvptx64-nvidia-cuda", "-mcpu=sm_80", "-mattr=+ptx87"]
# Division and square root are correctly rounded, whatever error the IR allows.
ROUNDED = ["-nvptx-prec-divf32=2", "-nvptx-prec-sqrtf32=1"]
CLANG = ["clang-22", "-O3", "-S", "-emit-llvm", "-w", "-Xclang", "-target-feature", "-Xclang", "+ptx87"]
NVCC = TOOLS / "cuda/nvidia/cuda_nvcc"
CANDLE = "affine conv reduce sort ternary"
DARKTABLE = """atrous basecurve bilateral bloom bspline colorreconstruction demosaic_ppg demosaic_rcd demosaic_vng dwt
    gaussian guided_filter locallaplacian lut3d nlmeans sharpen"""


def toolkit(folder: Path) -> None:
    """As much of CUDA as clang needs."""
    shutil.copytree(NVCC, folder, dirs_exist_ok=True)
    for part, version in ("runtime", "12.9.79"), ("cccl", "12.9.27"):
        shutil.copytree(wheel(f"nvidia-cuda-{part}-cu12", version) / f"nvidia/cuda_{part}", folder, dirs_exist_ok=True)
    (folder / "include/curand_mtgp32_kernel.h").touch()


def fill(folder: Path) -> None:
    cuda = ["-xcuda", "-std=c++17", "--cuda-device-only", "--cuda-gpu-arch=sm_80", "-include", "assert.h"]
    cuda += [f"--cuda-path={once('cuda', toolkit)}"]
    opencl = ["-xcl", "-cl-std=CL1.2", "--target=nvptx64-nvidia-cuda", "-march=sm_80", "-nogpulib"]
    opencl += ["-include", str(PROGRAMS / "images.h")]
    for library in debian("libclc-22") / "usr/lib/clc/nvptx64--nvidiacl.bc", NVCC / "nvvm/libdevice/libdevice.10.bc":
        opencl += ["-Xclang", "-mlink-builtin-bitcode", "-Xclang", str(library)]
    candle, darktable = crate("candle-kernels", "0.9.1") / "src", debian("darktable") / "usr/share/darktable/kernels"
    jobs = [(cuda, candle / f"{name}.cu") for name in CANDLE.split()]
    jobs += [(opencl, darktable / f"{name}.cl") for name in DARKTABLE.split()]

    def translate(job: tuple[list[str], Path]) -> None:
        ir = folder / f"{job[1].stem}.ll"
        must(*CLANG, *job[0], "-Xclang", "-disable-llvm-passes", job[1], "-o", ir)
        kernels = re.findall(r"^define .*\bptx_kernel\b[^@]*@([\w$.]+)\(", ir.read_text(), re.MULTILINE)
        # An OpenCL kernel's body is a function of its own, which would otherwise be compiled twice.
        flags = [f"-force-remove-attribute=__clang_ocl_kern_imp_{name}:noinline" for name in kernels]
        flags += ["-passes=internalize,globaldce,default<O3>", f"-internalize-public-api-list={','.join(kernels)}"]
        must("opt-22", "-S", *FLAGS[2:], *flags, ir, "-o", ir)

    parallel(translate, jobs)


def units(*flags: str) -> list[Unit]:
    return [Unit(ir.stem, [ir], [*FLAGS, *flags]) for ir in sorted(once("ptx", fill).glob("*.ll"))]


def instructions(ptx: Path) -> int:
    return len(re.findall(r"^[\s{]*(?:@!?%?\w+\s+)?[a-z][\w.:]*(?:\s[^;]*)?;", ptx.read_text(), re.MULTILINE))


def assemble(ptx: Path) -> Path:
    cubin = ptx.with_suffix(".cubin")
    must(NVCC / "bin/ptxas", "-arch=sm_80", "-O3", ptx, "-o", cubin)
    return cubin
