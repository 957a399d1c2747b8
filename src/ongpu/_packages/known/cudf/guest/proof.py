"""cuDF, whose columns can lie nowhere but on the GPU."""

MYPY = False
if MYPY:
    from typing import Any

    from ongpu._packages.guest.harness import Trial


def prove(trial):
    # type: (Trial) -> None
    import cudf

    trial.imported(cudf)
    trial.use_gpu()
    keys, values = [number * 7 % 10 for number in range(1000)], [number / 8.0 for number in range(1000)]

    def compute():
        # type: () -> tuple[Any, bool]
        sums = cudf.DataFrame({"key": keys, "value": values}).groupby("key")["value"].sum().sort_index()
        return sums.to_numpy(), bool(sums.__cuda_array_interface__["data"][0])

    expected = [sum(value for row, value in enumerate(values) if keys[row] == key) for key in range(10)]
    trial.check("grouped sum", compute, [], expected)
