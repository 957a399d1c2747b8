"""The option with which a Dockerfile's ARGs are given, as to a build."""

import os

import click


def _as_mapping(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    """A bare NAME takes its value from the environment."""
    values = {}
    for argument in given:
        name, has_value, value = argument.partition("=")
        if has_value:
            values[name] = value
        elif name in os.environ:
            values[name] = os.environ[name]
    return values


build_args_option = click.option(
    "--build-arg",
    "build_args",
    multiple=True,
    callback=_as_mapping,
    metavar="NAME=VALUE",
    help="The value that a build gives an ARG. May repeat.",
)
