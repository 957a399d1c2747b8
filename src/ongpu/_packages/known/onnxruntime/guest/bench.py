"""ONNX Runtime, with inputs and output bound to the device. A run returns once the device has finished."""

MYPY = False
if MYPY:
    from typing import Any

    from ongpu._packages.guest.harness import Trial

NODES = {"exp": [("Exp", "a", "y")], "matmul": [("MatMul", "ab", "y")]}


def sides(trial, onnxruntime, base):
    # type: (Trial, Any, Any) -> tuple[Any, Any]
    proof = trial.load("onnxruntime")

    class Cpu(base):  # type: ignore[misc]
        provider, device = proof.CPU, "cpu"

        def prepare(self, operation, arrays):
            # type: (str, Any) -> Any
            a, b = arrays[0], arrays[-1]
            model = proof.model(NODES[operation], a.shape, b.shape)
            session = self._session = proof.open_session(onnxruntime, model, self.provider)
            binding = self._binding = session.io_binding()
            self._inputs = [onnxruntime.OrtValue.ortvalue_from_numpy(array, self.device, 0) for array in (a, b)]
            binding.bind_ortvalue_input("a", self._inputs[0])
            binding.bind_ortvalue_input("b", self._inputs[1])
            binding.bind_output("y", self.device)
            return lambda: session.run_with_iobinding(binding)

        def fetch(self, run):
            # type: (Any) -> tuple[Any, bool]
            run()
            return self._binding.copy_outputs_to_cpu()[0].copy(), self._session.get_providers()[0] == proof.CUDA

    class Gpu(Cpu):
        provider, device = proof.CUDA, "cuda"

    return Cpu(), Gpu() if proof.choose_provider(trial, onnxruntime) == proof.CUDA else None
