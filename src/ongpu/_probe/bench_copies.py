"""Copies of random bytes to, from and on a GPU, timed with CUDA events. This belongs in a child."""

import ctypes
import os
import statistics
import time
from typing import Any, Callable, Dict, Iterator, List

from .compute import CudaDriver, CudaError

MIB = 1 << 20
DEVICE_SIZE = 1024 * MIB  # Far more than any GPU's cache.
HOST_SIZE = 256 * MIB  # The same for a CPU's.
_FEWEST_SAMPLES, _MOST_SAMPLES = 5, 101


class Copies:
    """For the current context. `under_load` is called while copies are in flight."""

    def __init__(
        self, cuda: CudaDriver, device_free: int, host_free: int, brief: bool, under_load: Callable[[], None]
    ) -> None:
        self._cuda, self._brief, self._under_load = cuda, brief, under_load
        self._seconds = 0.04 if brief else 0.12  # For the warm-up, and again for the samples.
        self._device_size = _fitted(DEVICE_SIZE, device_free // 4, "GPU")
        self._host_size = _fitted(
            min(self._device_size, HOST_SIZE // 4 if brief else HOST_SIZE), host_free // 8, "host"
        )
        self._source, self._target = cuda.allocate(self._device_size), cuda.allocate(self._device_size)
        self._events = [cuda.get(ctypes.c_void_p, "cuEventCreate", 0) for _ in range(_MOST_SAMPLES + 1)]
        self._pattern = os.urandom(MIB)

    def transfers(self) -> Iterator[Dict[str, Any]]:
        pageable = ctypes.create_string_buffer(self._host_size)
        host = ctypes.c_void_p(ctypes.addressof(pageable))
        self._fill(host)
        for offset in range(0, self._device_size, self._host_size):
            self._cuda.call("cuMemcpyHtoD_v2", _at(self._source, offset), host, ctypes.c_size_t(self._host_size))
        yield self._transfer("on_device", "device", "cuMemcpyDtoDAsync_v2", self._target, self._source)
        yield from self._pinned()
        if not self._brief:
            yield from self._both_ways("pageable", host)

    def _pinned(self) -> Iterator[Dict[str, Any]]:
        try:
            host = self._cuda.get(ctypes.c_void_p, "cuMemAllocHost_v2", ctypes.c_size_t(self._host_size))
        except CudaError:  # WSL and some virtual machines allow little pinned memory. Pageable memory still works.
            return
        self._fill(host)
        yield from self._both_ways("pinned", host)

    def _both_ways(self, memory: str, host: ctypes.c_void_p) -> Iterator[Dict[str, Any]]:
        """What comes back is the end of the copy that was made on the device, so the check covers that too."""
        yield self._transfer("to_device", memory, "cuMemcpyHtoDAsync_v2", self._source, host)
        ctypes.memset(host, 0, self._host_size)
        copied = _at(self._target, self._device_size - self._host_size)
        transfer = self._transfer("from_device", memory, "cuMemcpyDtoHAsync_v2", host, copied)
        if any(ctypes.string_at(block, MIB) != self._pattern for block in self._blocks(host)):
            raise CudaError("the bytes that came back from the GPU differ from those that were sent")
        yield transfer

    def _blocks(self, host: ctypes.c_void_p) -> range:
        start = host.value or 0
        return range(start, start + self._host_size, MIB)

    def _fill(self, host: ctypes.c_void_p) -> None:
        for block in self._blocks(host):
            ctypes.memmove(block, self._pattern, MIB)

    def _transfer(self, direction: str, memory: str, call: str, target: Any, source: Any) -> Dict[str, Any]:
        size = self._device_size if memory == "device" else self._host_size

        def copy() -> None:
            self._cuda.call(call, target, source, ctypes.c_size_t(size), None)

        warm_at = time.monotonic() + self._seconds  # An idle GPU takes a moment to raise its clocks and its link.
        each = self._time(copy, 1)[0]
        while time.monotonic() < warm_at:
            each = self._time(copy, 1)[0]
        count = max(_FEWEST_SAMPLES, min(_MOST_SAMPLES, int(self._seconds / each)))
        # A pageable copy has ended by the time that its call returns.
        samples = self._time(copy, count, watch=memory != "pageable")
        moved = 2 * size if memory == "device" else size
        rate = moved / statistics.median(samples)
        return {"direction": direction, "memory": memory, "size": size, "samples": count, "bytes_per_second": rate}

    def _time(self, copy: Callable[[], None], count: int, watch: bool = False) -> List[float]:
        """Each copy's seconds. All are queued at once, so that the GPU never waits for Python."""
        events = self._events[: count + 1]
        self._cuda.call("cuEventRecord", events[0], None)
        for event in events[1:]:
            copy()
            self._cuda.call("cuEventRecord", event, None)
        if watch:
            self._under_load()
        self._cuda.call("cuEventSynchronize", events[-1])
        spans = [self._cuda.get(ctypes.c_float, "cuEventElapsedTime", *events[at : at + 2]) for at in range(count)]
        if not all(span.value > 0 for span in spans):
            raise CudaError("the GPU's timer gave no time for a copy")
        return [span.value / 1000 for span in spans]


def _fitted(size: int, room: int, where: str) -> int:
    """`size`, halved until it fits."""
    while size > room:
        size //= 2
    if size < MIB:
        raise CudaError(f"too little {where} memory is free")
    return size


def _at(address: Any, offset: int) -> ctypes.c_uint64:
    return ctypes.c_uint64(address.value + offset)
