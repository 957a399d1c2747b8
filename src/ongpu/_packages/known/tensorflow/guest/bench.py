"""TensorFlow: eagerly from 2.0 and as a graph before. It has no events, so the host's clock waits for the GPU."""

MYPY = False
if MYPY:
    from typing import Any

    from ongpu._packages.guest.harness import Trial


def sides(trial, tf, base):
    # type: (Trial, Any, Any) -> tuple[Any, Any]
    proof = trial.load("tensorflow")
    runner = proof.choose_runner(trial, tf)

    class Eager(base):  # type: ignore[misc]
        device = ""

        def prepare(self, operation, arrays):
            # type: (str, Any) -> Any
            tf.config.set_soft_device_placement(False)
            with tf.device(self.device):
                function, tensors = getattr(tf, operation), [tf.identity(array) for array in arrays]
            return lambda: function(*tensors)

        def wait(self, result):
            # type: (Any) -> None
            result[(0,) * len(result.shape)].numpy()

        def seconds(self, run, repeats):
            # type: (Any, int) -> float
            with tf.device(self.device):
                return float(base.seconds(self, run, repeats))

        def fetch(self, run):
            # type: (Any) -> tuple[Any, bool]
            with tf.device(self.device):
                result = run()
            return result.numpy(), proof.is_gpu(result.backing_device)

    class Graph(base):  # type: ignore[misc]
        """A session's run returns once the device has finished."""

        device = ""

        def prepare(self, operation, arrays):
            # type: (str, Any) -> Any
            with tf.Graph().as_default(), tf.device(self.device):
                slots = [tf.placeholder(tf.float32, array.shape) for array in arrays]
                variables = [tf.Variable(slot) for slot in slots]  # Constants would be folded before the graph ran.
                output = self._output = getattr(tf, operation)(*variables)
                session = self._session = tf.Session(config=runner.config)
            feed = {slot: arrays[index] for index, slot in enumerate(slots)}
            session.run([variable.initializer for variable in variables], feed)
            return lambda: session.run(output.op)

        def fetch(self, run):
            # type: (Any) -> tuple[Any, bool]
            return self._session.run(self._output), proof.is_gpu(self._output.device)  # Soft placement is off.

    kind = Eager if isinstance(runner, proof.Eager) else Graph
    cpu, gpu = kind(), kind()
    cpu.device, gpu.device = "/cpu:0", "/gpu:0"
    return cpu, gpu if runner.has_gpu else None
