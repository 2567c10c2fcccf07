"""CUDA and OpenCL kernels: candle's and darktable's, and dfdx's and silx's, which no rule was written for."""

import re
import shutil
from pathlib import Path

from elftools.elf.elffile import ELFFile

from .measure import OURS, Unit
from .packages import PROGRAMS, TOOLS, crate, debian, must, once, parallel, wheel

FLAGS = ["-O3", "-mtriple=nvptx64-nvidia-cuda", "-mcpu=sm_80", "-mattr=+ptx87"]
# Division and square root are correctly rounded, whatever error the IR allows.
ROUNDED = ["-nvptx-prec-divf32=2", "-nvptx-prec-sqrtf32=1"]
CLANG = ["clang-22", "-O3", "-S", "-emit-llvm", "-w", "-Xclang", "-target-feature", "-Xclang", "+ptx87"]
NVCC = TOOLS / "cuda/nvidia/cuda_nvcc"
CANDLE = "affine conv reduce sort ternary"
DARKTABLE = """atrous basecurve bilateral bloom bspline colorreconstruction demosaic_ppg demosaic_rcd demosaic_vng dwt
    gaussian guided_filter locallaplacian lut3d nlmeans sharpen"""
DFDX = """adam attention_reshape binary_div boolean choose cmp conv2d dropout fast_gelu gather huber_error max_to pool2d
    rmsprop roll slice sum_to upscale2d"""
SILX = """array_utils backproj backproj_helper bitonic codec/byte_offset convolution image/histogram
    image/map image/max_min linalg proj sift/convolution sift/gaussian sift/preprocess sift/reductions sift/transform"""
# The opcode in the low 12 bits of a machine instruction's 16 bytes.
NOP = 0x918
Job = tuple[list[str], Path, str]


def toolkit(folder: Path) -> None:
    """As much of CUDA as clang needs."""
    shutil.copytree(NVCC, folder, dirs_exist_ok=True)
    for part, version in ("runtime", "12.9.79"), ("cccl", "12.9.27"):
        shutil.copytree(wheel(f"nvidia-cuda-{part}-cu12", version) / f"nvidia/cuda_{part}", folder, dirs_exist_ok=True)
    (folder / "include/curand_mtgp32_kernel.h").touch()


def cuda() -> list[str]:
    flags = ["-xcuda", "-std=c++17", "--cuda-device-only", "--cuda-gpu-arch=sm_80", "-include", "assert.h"]
    return [*flags, f"--cuda-path={once('cuda', toolkit)}"]


def opencl() -> list[str]:
    flags = ["-xcl", "-cl-std=CL1.2", "--target=nvptx64-nvidia-cuda", "-march=sm_80", "-nogpulib"]
    flags += ["-include", str(PROGRAMS / "images.h")]
    for library in debian("libclc-22") / "usr/lib/clc/nvptx64--nvidiacl.bc", NVCC / "nvvm/libdevice/libdevice.10.bc":
        flags += ["-Xclang", "-mlink-builtin-bitcode", "-Xclang", str(library)]
    return flags


def familiar_jobs() -> list[Job]:
    candle, darktable = crate("candle-kernels", "0.9.1") / "src", debian("darktable") / "usr/share/darktable/kernels"
    jobs = [(cuda(), candle / f"{name}.cu", name) for name in CANDLE.split()]
    return jobs + [(opencl(), darktable / f"{name}.cl", name) for name in DARKTABLE.split()]


def unseen_jobs() -> list[Job]:
    dfdx, silx = crate("dfdx", "0.13.0") / "src/tensor_ops", wheel("silx", "2.1.2") / "silx/resources/opencl"
    jobs = [([*cuda(), f"-I{dfdx}/utilities"], next(dfdx.rglob(f"{name}.cu")), name) for name in DFDX.split()]
    return jobs + [(opencl(), silx / f"{name}.cl", name.replace("/", "-")) for name in SILX.split()]


def translate(job: Job, folder: Path) -> None:
    language, source, stem = job
    ir = folder / f"{stem}.ll"
    must(*CLANG, *language, "-Xclang", "-disable-llvm-passes", source, "-o", ir)
    kernels = re.findall(r"^define .*\bptx_kernel\b[^@]*@([\w$.]+)\(", ir.read_text(), re.MULTILINE)
    # An OpenCL kernel's body is a function of its own, which would otherwise be compiled twice.
    flags = [f"-force-remove-attribute=__clang_ocl_kern_imp_{name}:noinline" for name in kernels]
    flags += ["-passes=internalize,globaldce,default<O3>", f"-internalize-public-api-list={','.join(kernels)}"]
    must("opt-22", "-S", *FLAGS[2:], *flags, ir, "-o", ir)


def units(*flags: str, unseen: bool = False) -> list[Unit]:
    name, jobs = ("ptx-unseen", unseen_jobs) if unseen else ("ptx", familiar_jobs)
    folder = once(name, lambda folder: parallel(lambda job: translate(job, folder), jobs()))
    return [Unit(ir.stem, [ir], [*FLAGS, *flags]) for ir in sorted(folder.glob("*.ll"))]


def instructions(ptx: Path) -> int:
    return len(re.findall(r"^[\s{]*(?:@!?%?\w+\s+)?[a-z][\w.:]*(?:\s[^;]*)?;", ptx.read_text(), re.MULTILINE))


def assemble(ptx: Path) -> Path:
    cubin = ptx.with_suffix(".cubin")
    must(NVCC / "bin/ptxas", "-arch=sm_80", "-O3", ptx, "-o", cubin)
    return cubin


def rolled_kernels(ptx: Path) -> dict[str, int]:
    """The bytes of each kernel's machine code, without its padding, when `ptxas` may unroll no loop."""
    rolled = ptx.with_suffix(".rolled.ptx")
    rolled.write_text(ptx.read_text().replace(".address_size 64", '.address_size 64\n.pragma "nounroll";', 1))
    sizes = {}
    with assemble(rolled).open("rb") as file:
        for section in ELFFile(file).iter_sections():
            code = section.data() if section.name.startswith(".text.") else b""
            while code and int.from_bytes(code[-16:-14], "little") & 0xFFF == NOP:
                code = code[:-16]
            if code:
                sizes[section.name.removeprefix(".text.")] = len(code)
    return sizes


def by_kernel(unit: Unit, work: Path) -> list[tuple[float, bool]]:
    """Each kernel's ratio to the better of llc with and without strength reduction, and whether it divides 64 bits."""
    compilers = {"ours": [OURS], "llc": ["llc-22"], "unreduced": ["llc-22", "-disable-lsr"]}
    outputs = {name: work / f"unseen-{unit.name}-{name}.ptx" for name in compilers}
    for name, command in compilers.items():
        must(*command, *unit.flags, unit.files[0], "-o", outputs[name])
    ours, plain, unreduced = map(rolled_kernels, outputs.values())
    bodies = dict(re.findall(r"\.entry (\S+?)\((.*?)\n}", outputs["llc"].read_text(), re.DOTALL))
    return [
        (ours[name] / min(size, unreduced[name]), bool(re.search(r"(div|rem)\.[us]64", bodies[name])))
        for name, size in plain.items()
    ]
