"""A GPU's facts in words. What the driver did not tell is left out."""

from ongpu._model.bench import Benchmark, GpuBench

_FEATURES = {"ecc": "ECC on", "kernel_time_limit": "a time limit on kernels"}
_OTHER_LINKS = {"nvlink": "NVLink", "integrated": "none: it shares the host's memory"}


def fact_rows(gpu: GpuBench, benchmark: Benchmark) -> list[tuple[str, str]]:
    facts, state = gpu.facts, gpu.under_load
    rows: dict[str, list[str | None]] = {
        "Driver": [benchmark.driver, _say("up to CUDA {}", benchmark.driver_cuda), _say("{} mode", facts.compute_mode)],
        "Processor": [
            facts.architecture,
            _say("capability {}", facts.capability),
            _say("{} multiprocessors", facts.multiprocessors),
            _say("{:,} cores", facts.cores),
            _say("{:,} MHz", (facts.clock_khz or 0) // 1000),
        ],
        "Memory": [
            _size(facts.memory),
            _say("{} free", _size(gpu.memory_free)),
            _say("{:,} bits wide", facts.memory_bus_bits),
            _say("{:,} MHz", (facts.memory_clock_khz or 0) // 1000),
            _say("{} of L2 cache", _size(facts.l2_cache)),
        ],
        "Link": [
            _OTHER_LINKS.get(gpu.link) or _say("PCIe {}.0 x{}", state.link_generation, state.link_width),
            _say("at {}", gpu.address),
            _say("{} copy engines", facts.copy_engines),
        ],
        "A block": [
            _say("{:,} threads", facts.threads_per_block),
            _say("warps of {}", facts.warp_size),
            _say("{} shared", _size(facts.shared_memory_per_block)),
            _say("{:,} registers", facts.registers_per_block),
        ],
        "Largest": [_say("block {} x {} x {}", *facts.largest_block), _say("grid {} x {} x {}", *facts.largest_grid)],
        "Features": [_FEATURES.get(name, name.replace("_", " ")) for name in facts.features],
    }
    return [(name, ", ".join(filter(None, parts))) for name, parts in rows.items() if any(parts)]


def _say(template: str, *values: object) -> str:
    return template.format(*values) if values and all(values) else ""


def _size(size: int | None) -> str:
    for name, unit in (("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)):
        if size and size >= unit:
            return f"{round(size / unit, 1):g} {name}"
    return ""
