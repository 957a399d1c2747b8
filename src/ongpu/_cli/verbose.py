"""`-v`: show ongpu's log on stderr."""

import click

FLAGS = ("-v", "--verbose")


def add_verbose_option(command: click.Command) -> None:
    """A command that has a -v of its own, as `container run` has Docker's, gets only the long name."""
    taken = {name for parameter in command.params for name in parameter.opts}
    if "--verbose" not in taken:
        names = [name for name in FLAGS if name not in taken]
        words = "Show each command run and each decision, on stderr."
        command.params.append(click.Option(names, is_flag=True, expose_value=False, callback=_turn_on, help=words))
    if isinstance(command, click.Group):
        for subcommand in command.commands.values():
            add_verbose_option(subcommand)


def _turn_on(context: click.Context, _option: click.Parameter, is_given: bool) -> None:
    if is_given and not context.resilient_parsing:
        from ongpu._render.log import show_log

        show_log()
