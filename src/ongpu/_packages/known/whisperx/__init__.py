"""WhisperX. It transcribes with faster-whisper, and finds speech and aligns words with PyTorch."""

from ongpu._packages.gpu_package import GpuPackage

PACKAGE = GpuPackage(name="whisperx", module="whisperx", engines=("faster-whisper", "torch"))
