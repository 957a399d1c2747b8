"""Faiss, whose exact search by inner product gives a whole matrix product."""

MYPY = False
if MYPY:
    from typing import Any

    from ongpu._packages.guest.harness import Trial


def prove(trial):
    # type: (Trial) -> None
    import faiss
    import numpy

    trial.imported(faiss)
    resources = None
    if not hasattr(faiss, "StandardGpuResources"):
        trial.use_cpu("this build has no CUDA support", "cpu-only-build")
    elif not faiss.get_num_gpus():
        trial.use_cpu("faiss.get_num_gpus() is 0")
    else:
        trial.use_gpu()
        resources = faiss.StandardGpuResources()
        resources.setTempMemory(64 << 20)  # It would take over a gigabyte.

    def compute(left, right):
        # type: (Any, Any) -> tuple[Any, bool]
        queries, vectors = numpy.array(left, "float32"), numpy.array(right, "float32").T.copy()
        index = faiss.IndexFlatIP(vectors.shape[1])
        if resources is not None:
            index = faiss.index_cpu_to_gpu(resources, 0, index)
        index.add(vectors)
        products, order = index.search(queries, len(vectors))
        return numpy.take_along_axis(products, order.argsort(), 1), type(index).__name__.startswith("Gpu")

    trial.matrix_product(compute, "search")
