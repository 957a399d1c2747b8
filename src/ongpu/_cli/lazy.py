"""A group whose commands are modules, each imported only when it is chosen, and each given `-v`."""

import importlib
from collections.abc import Mapping
from typing import Any

import click

from ongpu._system.words import did_you_mean

VERBOSE_FLAGS = ("-v", "--verbose")


class LazyGroup(click.Group):
    """Each of `verbs` is `command` in a module of `package`. With their summaries there, `--help` imports none."""

    def __init__(self, *args: Any, package: str, verbs: Mapping[str, str], **settings: Any) -> None:
        super().__init__(*args, **settings)
        self._package, self._verbs = package, verbs
        _add_verbose_option(self)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self._verbs)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self._verbs:
            return None
        command: click.Command = importlib.import_module(f"{self._package}.{cmd_name}").command
        _add_verbose_option(command)
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in self._verbs and not args[0].startswith("-") and not ctx.resilient_parsing:
            ctx.fail(f"There is no verb {args[0]!r}.{did_you_mean(args[0], self._verbs)}")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Verbs"):
            formatter.write_dl(list(self._verbs.items()))


def _add_verbose_option(command: click.Command) -> None:
    """A command that has a -v of its own, as `container run` has Docker's, gets only the long name."""
    taken = {name for parameter in command.params for name in parameter.opts}
    if "--verbose" not in taken:
        names = [name for name in VERBOSE_FLAGS if name not in taken]
        words = "Show each command run and each decision, on stderr."
        command.params.append(click.Option(names, is_flag=True, expose_value=False, callback=_show_log, help=words))
    if isinstance(command, click.Group):
        for subcommand in command.commands.values():
            _add_verbose_option(subcommand)


def _show_log(context: click.Context, _option: click.Parameter, is_given: bool) -> None:
    if is_given and not context.resilient_parsing:
        from ongpu._render.log import show_log

        show_log()
