"""ONNX Runtime, through its CUDA provider. The models are encoded here, so the onnx package is not needed."""

from functools import partial

MYPY = False
if MYPY:
    from typing import Any

    from ongpu._packages.guest.harness import Trial

CUDA, CPU = "CUDAExecutionProvider", "CPUExecutionProvider"
IR_VERSION, OPSET, FLOAT = 6, 11, 1

# Each node is (operator, inputs, output). A model's inputs are a and b, and its output is y.
ELEMENTWISE = [("Exp", "a", "e"), ("Mul", "eb", "m"), ("Add", "ma", "y")]
PRODUCT = [("MatMul", "ab", "y")]
CONVOLUTION = [("Conv", "ab", "y")]


def prove(trial):
    # type: (Trial) -> None
    import numpy
    import onnxruntime

    trial.imported(onnxruntime)
    provider = choose_provider(trial, onnxruntime)

    def compute(nodes, *inputs):
        # type: (Any, Any) -> tuple[Any, bool]
        a, b = [numpy.array(values, dtype="float32") for values in inputs]
        session = open_session(onnxruntime, model(nodes, a.shape, b.shape), provider)
        # A result is always copied to the host, so the session's provider is what shows the device.
        return session.run(None, {"a": a, "b": b})[0], session.get_providers()[0] == CUDA

    trial.elementwise(partial(compute, ELEMENTWISE))
    trial.matrix_product(partial(compute, PRODUCT))
    trial.convolution(partial(compute, CONVOLUTION))


def open_session(onnxruntime, encoded, provider):
    # type: (Any, bytes, str) -> Any
    options = onnxruntime.SessionOptions()
    if provider == CUDA and hasattr(options, "add_session_config_entry"):
        options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    session = onnxruntime.InferenceSession(encoded, options, providers=[provider])
    session.disable_fallback()  # Or a run that fails is repeated on the CPU.
    return session


def choose_provider(trial, onnxruntime):
    # type: (Trial, Any) -> str
    if CUDA not in onnxruntime.get_available_providers():
        trial.use_cpu("this build has no CUDA provider", "cpu-only-build")
        return CPU
    # "Available" means only that it was compiled in. A session that cannot start it drops it with a warning.
    try:
        started = onnxruntime.InferenceSession(model(ELEMENTWISE, [1], [1]), providers=[CUDA, CPU]).get_providers()
    except RuntimeError:  # Some releases raise when there is no GPU. They print why first.
        started = []
    if CUDA not in started:
        trial.use_cpu("its CUDA provider did not start")
        return CPU
    trial.use_gpu()
    return CUDA


def model(nodes, a_shape, b_shape):
    # type: (Any, Any, Any) -> bytes
    """A ModelProto. The numbers are those of the fields in onnx.proto."""
    graph = [(1, _message([(1, name) for name in inputs] + [(2, out), (4, kind)])) for kind, inputs, out in nodes]
    graph += [(11, _tensor("a", a_shape)), (11, _tensor("b", b_shape)), (12, _tensor("y", None))]
    fields = [(1, IR_VERSION), (7, _message(graph + [(2, "proof")])), (8, _message([(2, OPSET)]))]
    return bytes(_message(fields))


def _tensor(name, shape):
    # type: (str, Any) -> bytearray
    """A ValueInfoProto."""
    dimensions = [(2, _message([(1, _message([(1, size)])) for size in shape]))] if shape else []  # type: list[Any]
    return _message([(1, name), (2, _message([(1, _message([(1, FLOAT)] + dimensions))]))])


def _message(fields):
    # type: (Any) -> bytearray
    """Protocol buffers' encoding of (number, value) pairs. A value is an integer, text or a message."""
    encoded = bytearray()
    for number, value in fields:
        if isinstance(value, (str, bytearray)):
            data = value if isinstance(value, bytearray) else bytearray(value, "ascii")
            encoded += _varint(number << 3 | 2) + _varint(len(data)) + data
        else:
            encoded += _varint(number << 3) + _varint(value)
    return encoded


def _varint(number):
    # type: (int) -> bytearray
    return bytearray([number]) if number < 128 else bytearray([number & 127 | 128]) + _varint(number >> 7)
