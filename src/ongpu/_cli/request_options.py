"""The options with which `plan` and `up` are told what is wanted. Their names are those of `build_request`."""

import click

from ongpu._cli.options import bundle

place_options = bundle(
    click.option(
        "--cuda-home",
        type=click.Path(readable=False),
        metavar="DIR",
        help="Your own CUDA toolkit, for a stack whose CUDA no registry has.",
    ),
    click.option(
        "--cudnn",
        type=click.Path(readable=False),
        metavar="ARCHIVE_OR_DIR",
        help="Your own cuDNN, likewise: a .tgz, .tar.xz, .zip or folder.",
    ),
    click.option("--offline", is_flag=True, help="Use no network."),
    click.option(
        "-f",
        "--find-links",
        multiple=True,
        type=click.Path(readable=False),
        metavar="DIR",
        help="Also look for wheels in this folder or on this page. May repeat.",
    ),
    click.option(
        "--no-vendor-index",
        "vendor_index",
        is_flag=True,
        flag_value=False,
        default=True,
        help="Do not use a framework's own index, such as PyTorch's, as on a network with only a mirror.",
    ),
)

request_options = bundle(
    click.argument("specs", nargs=-1, metavar="[SPEC]..."),
    click.option(
        "-r",
        "--requirement",
        "--requirements",
        "files",
        multiple=True,
        type=click.Path(readable=False),
        metavar="FILE",
        help="Take what this requirements.txt, pyproject.toml or environment.yml asks for. May repeat.",
    ),
    click.option("--as-of", metavar="DATE", help="Use nothing published after YYYY-MM-DD, or `git`: the last commit."),
    click.option("--or-cpu", is_flag=True, help="Settle for the CPU when no GPU is usable."),
    place_options,
)
