"""What a GPU's cores, link and memory allow."""

from ongpu._model.bench import DeviceFacts, GpuBench

# Bytes a second on one lane, each way, after line coding. From the PCI Express base specifications.
_LANE = {1: 0.25e9, 2: 0.5e9, 3: 8e9 / 8.125, 4: 16e9 / 8.125, 5: 32e9 / 8.125, 6: 8e9 * 242 / 256}
# float32 lanes in a multiprocessor. From the CUDA programming guide's table of arithmetic throughput.
_CORES = {
    32: "2.0",
    48: "2.1",
    64: "6.0 7.0 7.2 7.5 8.0",
    128: "5.0 5.2 5.3 6.1 6.2 8.6 8.7 8.9 9.0 10.0 10.1 10.3 11.0 12.0 12.1",
    192: "3.0 3.2 3.5 3.7",
}


def core_count(facts: DeviceFacts) -> int | None:
    each = next((cores for cores, capabilities in _CORES.items() if facts.capability in capabilities.split()), None)
    return each * facts.multiprocessors if each and facts.multiprocessors else None


def link_limit(gpu: GpuBench) -> float | None:
    lane, width = _LANE.get(gpu.under_load.link_generation or 0), gpu.under_load.link_width
    return lane * width if lane and width and gpu.link == "pcie" else None


def memory_limit(gpu: GpuBench) -> float | None:
    """The bytes a second that the memory bus allows: it moves data twice a cycle. None for an integrated GPU."""
    clock, bits = gpu.facts.memory_clock_khz, gpu.facts.memory_bus_bits
    return 2e3 * clock * bits / 8 if clock and bits and gpu.link != "integrated" else None
