"""PyTorch in container images."""

from ongpu._model.versions import version_key
from ongpu._packages.images import CondaChannel, ImageRules, LibraryArchive, OfficialImages, Variants


def _conda_cuda_package(release: str) -> tuple[str, str | None]:
    return ("pytorch-cuda", "nvidia") if version_key(release) >= (1, 13) else ("cudatoolkit", None)


RULES = ImageRules(
    is_judged=True,
    # The scheme is that of pytorch/pytorch:.github/scripts/generate_docker_release_matrix.py.
    images=OfficialImages(
        repositories=("pytorch/pytorch",),
        tag=(
            r"v?(?P<version>\d+\.\d+(?:\.\d+)?)[-_]cuda(?P<cuda>\d+(?:\.\d)?)"
            r"[-_]cudnn(?P<cudnn>\d)[\d.]*-?(?P<flavour>\w*)"
        ),
        tag_with_cuda="{version}-cuda{cuda}-cudnn{cudnn}-{flavour}",
        series_with_every_cuda=("2.1", "2.13"),  # Those seen in public Dockerfiles.
    ),
    variants=Variants(
        pattern=(
            r"(?:^|(?<=[+/])|(?<=%2[Bb]))(?:cpu(?:[.-]cxx11[.-]abi)?|cu\d{2,3}|rocm[\d.]*\d|xpu)"
            r"(?=$|[/\s;-]|\.zip|\.html)"
        ),
        index=r"^\w+$|torch|/whl/",
        unlisted_index=r"torch.{0,80}(?:nightly|\0)",  # \0 stands for a variable whose value is not known.
        named_from="1.9",
        options=("--torch-backend",),
        variables=("UV_TORCH_BACKEND",),
    ),
    archive=LibraryArchive(
        pattern=r"libtorch/(?:nightly/|test/)?(?:cpu|cu\d+)/|libtorch-[\w-]{0,40}with(?:out)?-deps-",
        build=r"(?:/|\+|%2[Bb])(cpu|cu\d+)\b",
        holds_cuda=True,
        cmake_needs_nvcc=True,
    ),
    conda=CondaChannel(
        name="pytorch",
        releases="<2.6",
        cpu_package="cpuonly",
        cuda_pin=r"(?:pytorch-cuda|cudatoolkit)==?(\d+)\.(\d)",
        cuda_package=_conda_cuda_package,
    ),
    loads_cuda=True,
    needs_cudnn=False,
    dependents=(
        *("accelerate", "bitsandbytes", "deepspeed", "easyocr", "fastai", "kornia", "lightning", "open-clip-torch"),
        *("openai-whisper", "peft", "pytorch-lightning", "sentence-transformers", "timm", "torchmetrics"),
        "ultralytics",
    ),
    pinning_dependents=("sglang", "unsloth", "vllm", "whisperx", "xformers"),
    dependents_extra="torch",
    arch_list_variable="TORCH_CUDA_ARCH_LIST",
    needs_shared_memory=True,  # Its data loaders pass their batches through it.
    images_built_on_it="torch|vllm|nvcr",
)
