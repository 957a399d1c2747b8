"""Options that several verbs share, so that they are spelled and explained alike."""

import functools
import os
import sys
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import click

from ongpu._render.terminal import Line, progress, show

if TYPE_CHECKING:
    from ongpu._model.snapshot import Machine

Verb = TypeVar("Verb", bound=Callable[..., Any])


def bundle(*decorators: Callable[[Any], Any]) -> Callable[[Verb], Verb]:
    def apply(verb: Verb) -> Verb:
        for decorator in reversed(decorators):
            verb = decorator(verb)
        return verb

    return apply


json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")

_PYTHON_HELP = "An interpreter, an environment or a version."
python_option = click.option("--python", metavar="PYTHON", help=_PYTHON_HELP)


def _only_one(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> str | None:
    if len(set(given)) > 1:
        raise click.UsageError("--python and --env name the same thing: give one environment.")
    return given[0] if given else None


def environment_option(words: str = _PYTHON_HELP, *, with_kernel: bool = True) -> Callable[[Verb], Verb]:
    """--python and --env as one option, for a verb that makes no environment."""
    option = click.option("--python", "--env", multiple=True, callback=_only_one, metavar="PYTHON", help=words)
    return bundle(option, kernel_option("python")) if with_kernel else option


def kernel_option(parameter: str) -> Callable[[Verb], Verb]:
    """--kernel, which fills in the verb's `python` or `env`, and sets the variables that the kernel would have."""

    def with_kernel(verb: Callable[..., int]) -> Callable[..., int]:
        @functools.wraps(verb)
        def command(kernel: str | None, **given: Any) -> int:
            if kernel is not None:
                source = click.get_current_context().get_parameter_source(parameter)
                if source is click.core.ParameterSource.COMMANDLINE or given.get("image") is not None:
                    raise click.UsageError("--kernel names the environment: give no --env, --python or --image.")
                given[parameter] = _enter_kernel(kernel, as_folder=parameter == "env")
            return verb(**given)

        return command

    words = "The environment of this Jupyter kernel, with the variables that it sets."
    return bundle(click.option("--kernel", metavar="NAME", help=words), with_kernel)


def given_kernel() -> str | None:
    """What --kernel says, for a command that is to be run next."""
    return click.get_current_context().params.get("kernel")


def _enter_kernel(name: str, *, as_folder: bool) -> str:
    from ongpu._collect.kernelspecs import find_kernel

    kernel = find_kernel(name)
    if kernel.variables:
        progress(f"{kernel.file} sets {', '.join(kernel.variables)}")
    os.environ.update(kernel.variables)
    return str(kernel.interpreter.parent.parent if as_folder else kernel.interpreter)


def timeout_option(words: str, default: int | None = None) -> Callable[[Verb], Verb]:
    return click.option("--timeout", type=click.IntRange(1, 86400), default=default, metavar="SECONDS", help=words)


class Described(NamedTuple):
    """What `target_options` give a verb, in the order that `load_machines` takes it."""

    machine_files: tuple[str, ...]
    gpus: tuple[str, ...]
    driver: str | None
    os_name: str | None

    @property
    def is_here(self) -> bool:
        return self == ((), (), None, None)

    def machines(self) -> "list[Machine]":
        from ongpu._collect.machines import load_machines

        return load_machines(*self)


def _with_described(verb: Callable[..., int]) -> Callable[..., int]:
    @functools.wraps(verb)
    def command(**given: Any) -> int:
        described = Described(*map(given.pop, Described._fields))
        return verb(described=described, **given)

    return command


target_options = bundle(
    click.option(
        "--machine",
        "machine_files",
        multiple=True,
        type=click.Path(),
        metavar="FILE",
        help="Judge for the machine in this snapshot. May repeat.",
    ),
    click.option("--gpu", "gpus", multiple=True, metavar="GPU", help='Judge for this GPU: "GTX 1080", h100 or 6.1.'),
    click.option("--driver", metavar="VERSION", help="Judge for this driver: a branch or a full version."),
    click.option(
        "--os",
        "os_name",
        type=click.Choice(["linux", "wsl", "windows", "macos"], case_sensitive=False),
        help="Judge for this system.",
    ),
    _with_described,
)


def check_access_options(devices: str | None, *, cpu: bool) -> None:
    if cpu and devices is not None:
        raise click.UsageError("--cpu turns the GPUs off, so it cannot be given with --devices.")


def positions_of_arguments(command: click.Command, args: list[str]) -> list[int]:
    """Where the words before `--` stand that are neither an option nor its value."""
    with_value = set()
    for option in command.params:
        if isinstance(option, click.Option) and not option.is_flag:
            with_value.update(option.opts)
    positions = []
    for position, word in enumerate(args):
        if word == "--":
            break
        is_value = position > 0 and args[position - 1] in with_value
        if not word.startswith("-") and not is_value:
            positions.append(position)
    return positions


def emit(record: object, lines: Iterable[Line], *, as_json: bool) -> None:
    """Print a job's result one way or the other. Pass `lines` as a generator, so that it costs nothing under --json."""
    if as_json:
        from ongpu._render.json_output import show_json

        show_json(record)
    else:
        show(lines)


def agrees(question: str) -> bool:
    """Only a person at a terminal can agree. The question goes to stderr, which keeps stdout for the result."""
    if not (sys.stdin and sys.stdin.isatty()):
        progress("There is no terminal to ask in, and no --yes, so nothing is changed.")
        return False
    click.echo(f"{question} [y/N] ", nl=False, err=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
