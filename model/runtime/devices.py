"""Where the model runs, and on how many threads."""

import ctypes
import logging
import math
import os
import re
import sys
from importlib.util import find_spec
from pathlib import Path

from deixis._shared.errors import DeviceError

CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")
NVIDIA_DRIVER = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"
AMD_DRIVER = Path("/dev/kfd")


def require_torch(use: str, extra: str = "torch") -> None:
    if not find_spec("torch"):
        raise DeviceError(
            f"{use} needs PyTorch, which is not installed. Install Deixis with its '{extra}' extra."
        )


def resolve_device(device: str) -> str:
    """Turn auto, cpu, cuda or cuda:N into cpu or cuda:N."""
    if not may_be_gpu(device):
        return "cpu"
    if device == "auto" and not find_spec("torch"):
        logging.getLogger("deixis").warning(
            "This machine has a GPU driver, but PyTorch is not installed, so the model runs on the CPU. "
            "Install Deixis with its 'gpu' extra to use the GPU, or pass --device cpu to hide this message."
        )
        return "cpu"
    cuda = re.fullmatch(r"cuda(?::([0-9]+))?", device)
    if not cuda and device != "auto":
        raise DeviceError(f"The device must be auto, cpu, cuda or cuda:N, not {device!r}.")
    require_torch(f"--device {device}", "gpu")
    import torch

    if not cuda:
        return resolve_device("cuda" if torch.cuda.is_available() else "cpu")
    number, count = int(cuda[1] or 0), torch.cuda.device_count()
    if number >= count:
        cause = f"sees {count} CUDA devices" if torch.version.cuda else "was built without CUDA"
        raise DeviceError(
            f"Cannot run on {device}: torch {torch.__version__} {cause}. "
            "Check the driver with nvidia-smi and install a CUDA build of torch, or pass --device cpu."
        )
    try:
        torch.cuda.init()
    except RuntimeError as error:
        raise DeviceError(
            f"Cannot run on {device}: this torch needs a driver for CUDA {torch.version.cuda}. "
            f"Update the driver, install a torch for an older CUDA, or pass --device cpu. ({error})"
        ) from error
    return f"cuda:{number}"


def may_be_gpu(device: str) -> bool:
    return device != "cpu" and (device != "auto" or _has_gpu_driver())


def _has_gpu_driver() -> bool:
    """Checks without torch, whose import takes seconds and hundreds of megabytes."""
    try:
        ctypes.CDLL(NVIDIA_DRIVER)
    except OSError:
        return AMD_DRIVER.exists()
    return True


def usable_cores() -> int:
    """The cores that this process may use, within a container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quota, period = CPU_QUOTA.read_text().split() if CPU_QUOTA.exists() else ("max", "")
    return cores if quota == "max" else min(cores, math.ceil(int(quota) / int(period)))


def claim_thread() -> None:
    """Limit a worker thread to one core: that is faster in all, and keeps the order of every sum fixed."""
    if torch := sys.modules.get("torch"):
        # Torch gives a thread the latest global setting at its first call, so make that call now.
        torch.get_num_threads()
        torch.set_num_threads(1)
    if faiss := sys.modules.get("faiss"):
        faiss.omp_set_num_threads(1)
