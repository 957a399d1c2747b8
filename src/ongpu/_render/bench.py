"""A benchmark: each GPU's facts and bandwidth, then each framework's times. Bars are drawn only for a terminal."""

from collections.abc import Iterator, Sequence

from ongpu._model.bench import Benchmark, Comparison, FrameworkBench, GpuBench, Transfer
from ongpu._model.proof import CPU
from ongpu._render.device_facts import fact_rows
from ongpu._render.findings import finding_lines
from ongpu._render.terminal import BAD, GOOD, NOTE, Line, styled, table
from ongpu._system.words import with_version

_BAR_WIDTH = 20
_EIGHTHS = " ▏▎▍▌▋▊▉"
_DIRECTIONS = {"to_device": "To the GPU", "from_device": "From the GPU", "on_device": "On the GPU"}


def benchmark_lines(benchmark: Benchmark, *, bars: bool) -> Iterator[Line]:
    sections = [list(_gpu_lines(gpu, benchmark, bars)) for gpu in benchmark.gpus]
    sections += [list(_framework_lines(framework, bars)) for framework in benchmark.frameworks]
    if benchmark.interpreter and not benchmark.frameworks:
        sections.append([[NOTE, f"No framework is installed for {benchmark.interpreter}."]])
    sections.append(list(finding_lines(benchmark.findings)))
    for number, section in enumerate(filter(None, sections)):
        if number:
            yield ""
        yield from section


def _gpu_lines(gpu: GpuBench, benchmark: Benchmark, bars: bool) -> Iterator[Line]:
    yield [BAD if gpu.error else GOOD, styled(gpu.title, "bold"), f": {gpu.error}" if gpu.error else ""]
    yield from table([[styled(name, "dim"), text] for name, text in fact_rows(gpu, benchmark)])
    if not gpu.transfers:
        return
    yield ""
    yield from _table([_transfer_row(transfer, gpu.transfers) for transfer in gpu.transfers], bars)
    if not gpu.error and all(transfer.memory != "pinned" for transfer in gpu.transfers):
        yield ["  ", NOTE, "The driver gave no pinned memory."]
    if gpu.under_load.slowdowns is None:
        yield ["  ", NOTE, "Throttling could not be checked: NVML does not tell it here."]


def _transfer_row(transfer: Transfer, every: Sequence[Transfer]) -> list[str]:
    """Without a limit, a bar is drawn against the best copy of its kind."""
    rate, limit, on_device = transfer.bytes_per_second, transfer.limit, transfer.memory == "device"
    best = max(copy.bytes_per_second for copy in every if (copy.memory == "device") == on_device)
    label = f"{_DIRECTIONS[transfer.direction]}, {'read plus written' if on_device else transfer.memory}"
    share = f"{rate / limit:.0%} of {limit / 1e9:,.1f}" if limit else ""
    return [label, f"{rate / 1e9:7,.1f} GB/s", _bar(rate / (limit or best)), styled(share, "dim")]


def _framework_lines(framework: FrameworkBench, bars: bool) -> Iterator[Line]:
    subject = styled(with_version(framework.name, framework.version), "bold")
    if framework.ok:
        yield [GOOD, subject, f" on the {framework.device}"]
    else:
        yield [BAD, subject, " is not on the GPU: " if framework.device == CPU else " failed: ", framework.detail]
    for result in framework.results:
        yield from _comparison_lines(result, bars)


def _comparison_lines(result: Comparison, bars: bool) -> Iterator[Line]:
    is_exp = result.operation == "exp"
    title = f"exp of {result.size:,} values, {result.repeats:,} times"
    verdict = ""
    if result.speedup is not None:
        speed = f"{result.speedup:,.1f}x faster" if result.speedup >= 1 else f"{1 / result.speedup:,.1f}x slower"
        verdict = f": {speed} on the GPU, largest difference {result.largest_difference:.1e}"
    yield ["  ", title if is_exp else f"product of {result.size} x {result.size} matrices", verdict]
    times = {name: timing.seconds for name, timing in (("CPU", result.cpu), ("GPU", result.gpu)) if timing}
    rows = []
    for name, seconds in times.items():
        rate = "" if is_exp else f"{2 * result.size**3 / seconds / 1e9:,.0f} GFLOP/s"
        rows.append([name, f"{seconds * 1000:9,.2f} ms", _bar(seconds / max(times.values())), styled(rate, "dim")])
    yield from _table(rows, bars and len(rows) > 1, indent="    ")


def _table(rows: Sequence[Sequence[str]], bars: bool, indent: str = "  ") -> list[Line]:
    """Each row is a label, a figure, a bar and a remark."""
    return table([row if bars else [*row[:2], row[3]] for row in rows], indent)


def _bar(share: float) -> str:
    whole, part = divmod(max(1, round(min(share, 1) * _BAR_WIDTH * 8)), 8)
    return styled(("█" * whole + _EIGHTHS[part].strip()).ljust(_BAR_WIDTH, "·"), "command")
