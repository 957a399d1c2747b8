"""Keras, which computes through a back end, and looks for TensorFlow unless it is told otherwise."""

from ongpu._packages.gpu_package import GpuPackage

PACKAGE = GpuPackage(
    name="keras",
    module="keras",
    engines=("tensorflow", "jax", "torch", "theano"),
    lacks_engine=True,
    engine_variable="KERAS_BACKEND",
)
