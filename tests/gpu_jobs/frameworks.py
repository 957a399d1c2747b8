"""Jobs that do or do not compute on the GPU. The argument names one; each fails if it did not do as its name says."""

import ctypes
import importlib
import multiprocessing
import os
import subprocess
import sys
import time
from pathlib import Path


def torch_on_cpu(torch):
    assert torch.ones(64, 64).matmul(torch.ones(64, 64))[0, 0] == 64


def torch_available(torch):
    assert torch.cuda.is_available()
    torch_on_cpu(torch)


def torch_allocated(torch):
    held = torch.empty(1 << 26, device="cuda")
    torch_on_cpu(torch)
    time.sleep(0.5)
    assert held.is_cuda


def torch_two_kernels(torch):
    assert (torch.ones(1, device="cuda") + 1).item() == 2


def torch_products(torch):
    matrix = torch.ones(4096, 4096).cuda()
    assert (matrix @ matrix)[0, 0].item() == 4096
    end = time.monotonic() + 2
    while time.monotonic() < end:
        assert (matrix @ matrix)[0, 0].item() == 4096


def _in_fork(work, *arguments):
    worker = multiprocessing.get_context("fork").Process(target=work, args=arguments)
    worker.start()
    worker.join()
    assert worker.exitcode == 0


def torch_forked_worker(torch):
    _in_fork(torch_two_kernels, torch)


def torch_forked_idler(torch):
    torch_allocated(torch)
    _in_fork(time.sleep, 1)


def torch_saving_in_background(torch):
    """The writer stops halfway until the file `go` is there."""
    weights = (torch.arange(1 << 20, device="cuda") * 2).cpu()
    torch.save(weights, "staged.pt")
    subprocess.Popen([sys.executable, __file__, "torch_writer"])


def torch_writer(torch):
    data = Path("staged.pt").read_bytes()
    with open("checkpoint.pt", "wb") as file:
        file.write(data[: len(data) // 2])
        deadline = time.monotonic() + 120
        while not Path("go").exists():
            assert time.monotonic() < deadline
            time.sleep(0.05)
        file.write(data[len(data) // 2 :])
    # It comes to the GPU only now, with the hook's variables and after `run` has gone.
    assert torch.load("checkpoint.pt").cuda().sum().item() == (1 << 20) * ((1 << 20) - 1)
    print("checkpoint saved", file=sys.stderr)


def torch_profiled_from_start(torch):
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        torch_two_kernels(torch)
        torch.cuda.synchronize()
    assert sum("kernel" in event.name and event.device_type.name == "CUDA" for event in profile.events()) == 2


def torch_profiled_after_context(torch):
    torch_allocated(torch)
    torch_profiled_from_start(torch)


def torch_profiled_after_launch(torch):
    torch_two_kernels(torch)
    torch_profiled_from_start(torch)


def torch_profiled_with_graphs(torch):
    total, graph = torch.zeros(1, device="cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        total += 1
    for _ in range(3):
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
            graph.replay()
            torch.cuda.synchronize()
        assert any(event.device_type.name == "CUDA" for event in profile.events())
    assert total.item() == 3


def jax_devices(jax):
    assert jax.devices()[0].platform == "gpu"
    with jax.default_device(jax.devices("cpu")[0]):
        assert jax.numpy.ones(64).sum() == 64


def jax_sum(jax):
    assert jax.numpy.arange(64).sum() == 2016


def jax_profiled_from_start(jax):
    with jax.profiler.trace("trace"):
        jax_sum(jax)
    assert b"/device:GPU:0" in next(Path("trace").rglob("*.xplane.pb")).read_bytes()


def cupy_sum(cupy):
    assert cupy.arange(64).sum() == 2016


def cupy_recorded(cupy):
    """A tool may record through CUPTI without subscribing, and must lose nothing when the hook leaves."""
    cupti, records, buffers = ctypes.CDLL(os.environ["ONGPU_CUPTI"].split(":")[0]), [], []
    word, words = ctypes.c_size_t, ctypes.POINTER(ctypes.c_size_t)
    driver_call, kernel, launch = 4, 10, 307

    @ctypes.CFUNCTYPE(None, words, words, words)
    def lend(buffer, size, most_records):
        buffers.append(ctypes.create_string_buffer(1 << 20))
        buffer[0], size[0], most_records[0] = ctypes.addressof(buffers[-1]), 1 << 20, 0

    @ctypes.CFUNCTYPE(None, word, ctypes.c_uint32, word, word, word)
    def read(_context, _stream, buffer, _size, filled):
        record = ctypes.POINTER(ctypes.c_uint32)()
        while not cupti.cuptiActivityGetNextRecord(word(buffer), word(filled), ctypes.byref(record)):
            records.append((record[0], record[1]))

    assert not cupti.cuptiActivityRegisterCallbacks(lend, read)
    assert not any(map(cupti.cuptiActivityEnable, (driver_call, kernel)))
    total = cupy.empty(1)
    for _ in range(5):
        total += 1
    cupy.cuda.Device().synchronize()
    assert not any(map(cupti.cuptiActivityDisable, (driver_call, kernel)))
    cupti.cuptiActivityFlushAll(1)
    assert (records.count((driver_call, launch)), sum(kind == kernel for kind, _ in records)) == (5, 5), records


if __name__ == "__main__":
    globals()[sys.argv[1]](importlib.import_module(sys.argv[1].split("_")[0]))
