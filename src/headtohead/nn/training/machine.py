"""The device, the precision and the processes that a run uses."""

import os
import platform
import re
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import torch

from headtohead.console import warn
from headtohead.errors import UserError
from headtohead.experiment.settings.training import Device, Precision
from headtohead.nn.training.launch import RENDEZVOUS

if TYPE_CHECKING:
    from accelerate import Accelerator

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


def pick_device(asked: Device) -> str:
    """Return the kind of device to use. For `auto`, that is the first of CUDA, MPS and the CPU that works."""
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if present["cuda"] and asked in ("auto", "cuda") and (problem := _lack_of_kernels()):
        if asked == "cuda":
            raise UserError(problem)
        warn(f"{problem} Until then the CPU does the work.")
        return "cpu"
    if asked == "auto":
        return next(kind for kind, there in present.items() if there)
    if not present[asked]:
        raise UserError(f"`hardware.device` is {asked}, but PyTorch finds none here. Set it to auto.")
    return asked


def _lack_of_kernels() -> str | None:
    """Return a message if this build of PyTorch has no kernels for the GPU, and otherwise None.

    A build also sees GPUs that are older than any that it was compiled for, such as Volta.
    """
    major, minor = torch.cuda.get_device_capability()
    built = [int(found[1]) for arch in torch.cuda.get_arch_list() if (found := re.search(r"_(\d+)", arch))]
    if 10 * major + minor >= min(built, default=0):
        return None
    return (
        f"PyTorch {torch.__version__} has no kernels for the {torch.cuda.get_device_name()}. "
        f"Install a build of it for compute capability {major}.{minor}."
    )


def pick_precision(asked: Precision, device: str) -> str:
    """Return the precision to compute in.

    `auto` takes half precision only where the hardware computes in it. Emulated, it is three times slower.
    """
    if asked != "auto":
        return asked
    if device == "cuda":
        major, _ = torch.cuda.get_device_capability()
        if major >= 8:  # Ampere and later
            return "bf16"
        if major == 7:  # Volta and Turing
            return "fp16"
    if device == "cpu":
        features = torch.cpu.get_capabilities()
        if features.get("avx512_bf16") or features.get("amx_bf16"):
            return "bf16"
    return "fp32"


def _check_enough_devices(kind: str, processes: int) -> None:
    if kind == "cpu":
        return
    devices = torch.cuda.device_count() if kind == "cuda" else 1
    if processes > devices:
        raise UserError(f"{processes} processes need a {kind} device each, and there are {devices}.")


def _keep_few_kernels() -> None:
    """Limit oneDNN's cache of compiled kernels, for fp32 on a CPU.

    It keeps a kernel for each shape, and without padding nearly every batch has a new shape. The kernels lie
    between the activations on the heap, which then grows by gigabytes. In half precision every matrix
    product needs a kernel, so there the cache stays as it is.
    """
    for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(name, "16")


@dataclass(frozen=True)
class Machine:
    """Where this process computes, and its place among the processes of a run."""

    accelerator: "Accelerator"
    device: torch.device
    precision: str

    @classmethod
    def start(
        cls, device: Device = "auto", precision: Precision = "auto", *, deterministic: bool = True
    ) -> Self:
        # It is slow to import, and a saved model needs only this module's functions.
        from accelerate import Accelerator, DistributedDataParallelKwargs

        kind = pick_device(device)
        _check_enough_devices(kind, int(os.environ.get("LOCAL_WORLD_SIZE", "1")))
        if kind == "cuda" and deterministic:
            os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
            # Not `warn_only`, under which fused attention keeps its non-deterministic backward pass.
            torch.use_deterministic_algorithms(True)
            # Nothing here reads memory before writing it, and filling it costs a kernel for each tensor.
            torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
        if RENDEZVOUS in os.environ and not torch.distributed.is_initialized():
            torch.distributed.init_process_group(
                "nccl" if kind == "cuda" else "gloo",
                init_method=f"file://{os.environ[RENDEZVOUS]}",
                rank=int(os.environ["RANK"]),
                world_size=int(os.environ["WORLD_SIZE"]),
            )
        # An encoder's own pooler goes unused. Precision stays with us: Accelerate fixes it per process.
        ddp = DistributedDataParallelKwargs(find_unused_parameters=True)
        accelerator = Accelerator(cpu=kind == "cpu", mixed_precision="no", kwargs_handlers=[ddp])
        place = torch.device("cpu") if kind == "cpu" else accelerator.device
        picked = pick_precision(precision, kind)
        if (kind, picked) == ("cpu", "fp32"):
            _keep_few_kernels()
        return cls(accelerator, place, picked)

    @property
    def processes(self) -> int:
        return self.accelerator.num_processes

    @property
    def rank(self) -> int:
        return self.accelerator.process_index

    @property
    def is_main(self) -> bool:
        return self.rank == 0

    def autocast(self) -> AbstractContextManager[Any]:
        if self.precision == "fp32":
            return torch.autocast(self.device.type, enabled=False)
        return torch.autocast(self.device.type, DTYPES[self.precision])

    def total(self, value: float) -> float:
        """Return the sum of the value over the processes. All of them must call this."""
        if self.processes == 1:
            return value
        own = torch.tensor(value, dtype=torch.float32, device=self.device)
        return self.accelerator.reduce(own, "sum").item()

    def in_any_process(self, condition: bool) -> bool:
        """Say whether the condition holds in any of the processes. All of them must call this."""
        return self.total(1.0 if condition else 0.0) > 0

    def describe(self) -> str:
        """Return the hardware's name, as a run's record has it."""
        if self.device.type == "cuda":
            name = torch.cuda.get_device_name(self.device)
        elif self.device.type == "mps":
            name = "Apple MPS"
        else:
            processor = torch.cpu.get_capabilities().get("cpu_name") or platform.machine()
            threads = torch.get_num_threads()
            name = f"{processor}, 1 thread" if threads == 1 else f"{processor}, {threads} threads"
        return name if self.processes == 1 else f"{self.processes} × {name}"
