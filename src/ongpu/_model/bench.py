"""What a GPU is, and what it gave when it was measured. Sizes are in bytes."""

from typing import Literal

from msgspec import Struct, field

from ongpu._model.finding import Finding

TIME_LIMIT = 120  # Seconds for each framework's import, and again for its measurements.

Slowdown = Literal["clock-setting", "power-cap", "hardware", "heat", "power-brake"]


class DeviceFacts(Struct, kw_only=True):
    """A GPU's properties. Each is None where the driver does not say."""

    capability: str | None = None
    architecture: str | None = None
    multiprocessors: int | None = None
    cores: int | None = None
    clock_khz: int | None = None
    memory: int | None = None
    memory_clock_khz: int | None = None
    memory_bus_bits: int | None = None
    l2_cache: int | None = None
    constant_memory: int | None = None
    shared_memory_per_block: int | None = None
    shared_memory_per_multiprocessor: int | None = None
    registers_per_block: int | None = None
    warp_size: int | None = None
    threads_per_block: int | None = None
    threads_per_multiprocessor: int | None = None
    largest_block: list[int] = []
    largest_grid: list[int] = []
    copy_engines: int | None = None
    compute_mode: str | None = None
    features: list[str] = []


class Transfer(Struct, kw_only=True):
    direction: Literal["to_device", "from_device", "on_device"]
    memory: Literal["pinned", "pageable", "device"]
    size: int
    samples: int
    bytes_per_second: float  # The median. On the device, bytes read plus bytes written.
    limit: float | None = None  # What the link or the memory allows.


class Others(Struct, kw_only=True):
    """Who was using the GPU before the measurement began."""

    percent: int | None = None
    pids: list[int] = []


class UnderLoad(Struct, kw_only=True):
    link_generation: int | None = None
    link_generation_max: int | None = None
    link_width: int | None = None
    link_width_max: int | None = None
    clock_mhz: int | None = None
    clock_mhz_max: int | None = None
    celsius: int | None = None
    slowdowns: list[Slowdown] | None = None  # None when they could not be read.


class GpuBench(Struct, kw_only=True):
    name: str
    index: int | None = None  # nvidia-smi's number.
    uuid: str | None = None
    address: str | None = None
    facts: DeviceFacts = field(default_factory=DeviceFacts)
    memory_free: int | None = None
    others: Others = field(default_factory=Others)
    under_load: UnderLoad = field(default_factory=UnderLoad)
    transfers: list[Transfer] = []
    error: str = ""

    @property
    def title(self) -> str:
        return self.name if self.index is None else f"{self.name} (GPU {self.index})"

    @property
    def link(self) -> Literal["pcie", "nvlink", "integrated"]:
        """What carries copies to and from the host. A GPU on NVLink reports a narrow PCIe link that carries none."""
        if "integrated" in self.facts.features:
            return "integrated"
        return "nvlink" if "coherent_host_link" in self.facts.features else "pcie"


class Timing(Struct, kw_only=True):
    seconds: float  # The median, for the comparison's `repeats`.
    repeats_timed: int  # In each sample.
    timer: str


class Comparison(Struct, kw_only=True):
    operation: Literal["exp", "matmul"]
    size: int  # The vector's length, or the matrices' side.
    repeats: int
    cpu: Timing
    gpu: Timing | None = None
    largest_difference: float | None = None
    speedup: float | None = None  # Derived.

    def __post_init__(self) -> None:
        self.speedup = self.cpu.seconds / self.gpu.seconds if self.gpu and self.gpu.seconds > 0 else None


class FrameworkBench(Struct, kw_only=True):
    name: str
    version: str | None = None
    device: str | None = None  # The GPU's name, "cpu", or None when nothing was computed.
    ok: bool
    detail: str = ""  # Why it failed, or why it stayed on the CPU.
    results: list[Comparison] = []


class Benchmark(Struct, kw_only=True):
    ok: bool
    driver: str | None = None
    driver_cuda: str | None = None
    gpus: list[GpuBench] = []
    interpreter: str | None = None
    frameworks: list[FrameworkBench] = []
    findings: list[Finding] = []
