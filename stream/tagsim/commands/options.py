"""Options that several commands share, and the places that any option can come from."""

import dataclasses
import functools
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import click
from click.core import ParameterSource

from tagsim.cli import COMMANDS, main
from tagsim.terminal import printable
from tagsim_core.options import Options, cluster_count, half_life_of

Decorator: TypeAlias = Callable[[Callable[..., Any]], Callable[..., Any]]


def option(*names: str, **settings: Any) -> Decorator:
    """A `click.option` that is also `TAGSIM_<OPTION>` in the environment."""
    long_name = next(name for name in names if name.startswith("--")).split("/")[0]
    variable = "TAGSIM_" + long_name[2:].replace("-", "_").upper()
    return click.option(*names, envvar=variable, **settings)


def bundle(name: str, kind: type, *options: Decorator) -> Decorator:
    """Add `options`, and pass their values on as one dataclass in the argument `name`."""
    fields = [field.name for field in dataclasses.fields(kind)]

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(command)
        def run(**arguments: Any) -> Any:
            values = {field: arguments.pop(field) for field in fields if field in arguments}
            try:
                arguments[name] = kind(**values)
            except ValueError as error:
                raise click.UsageError(str(error)) from error
            return command(**arguments)

        decorated: Callable[..., Any] = run
        for add in reversed(options):
            decorated = add(decorated)
        return decorated

    return decorate


def _keys(ctx: click.Context, command: click.Command) -> dict[str, click.Parameter]:
    """A command's options by their keys in a configuration file."""
    keys = {
        str(parameter.envvar).removeprefix("TAGSIM_").lower(): parameter
        for parameter in command.params
        if parameter.envvar
    }
    if isinstance(command, click.Group):
        for inner in command.commands.values():
            keys |= _keys(ctx, inner)
    return keys


def _read_config(ctx: click.Context, _: click.Parameter, path: Path | None) -> None:
    if path is None:
        return
    ctx.meta["tagsim.config"] = str(path)
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"))
    except ValueError as error:
        raise click.BadParameter(f"{path} is not TOML: {error}") from error
    values = {key.replace("-", "_"): value for key, value in table.items()}
    own = _keys(ctx, ctx.command)
    # One file may serve several commands, so only a key that none of them knows is a mistake.
    unknown = values.keys() - own.keys()
    for name in COMMANDS:
        if unknown and (other := main.get_command(ctx, name)):
            unknown -= _keys(ctx, other).keys()
    if unknown:
        raise click.BadParameter(f"{path} has unknown keys: {', '.join(sorted(unknown))}")
    ctx.default_map = {
        str(own[key].name): [value] if own[key].multiple and isinstance(value, str) else value
        for key, value in values.items()
        if key in own
    }


config_option = option(
    "--config",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    callback=_read_config,
    is_eager=True,
    expose_value=False,
    help="A TOML file of options. Each option is also TAGSIM_<OPTION> in the environment.",
)


def _cluster_count(value: object) -> int | None:
    if (count := cluster_count(value)) and count > 5000:
        raise ValueError(f"k must be at most 5000, got {count}")
    return count


def _unless_default(ctx: click.Context, parameter: click.Parameter, value: Any) -> Any:
    """The default stays the very object in `Options`, which tells it from the same value typed."""
    is_default = ctx.get_parameter_source(str(parameter.name)) is ParameterSource.DEFAULT
    return getattr(Options, str(parameter.name)) if is_default else value


def _cap(name: str, default: int, most: int, help: str) -> Decorator:
    return option(name, type=click.IntRange(10, most), metavar="N", default=default, help=help)


def _loaded(_: click.Context, __: click.Parameter, model: str | None) -> str | None:
    if not model:
        return None
    from tagsim_core.encoder.loading import EncoderError, load_encoder

    try:
        return load_encoder(model, download=True).name
    except EncoderError as error:
        raise click.BadParameter(printable(str(error))) from error


def encoder_option(help: str, **settings: Any) -> Decorator:
    """The only thing that may download a model."""
    return option("--encoder", metavar="MODEL", callback=_loaded, help=help, **settings)


STORED_ENCODER_HELP = (
    "Where the encoder that --state was made with is now, if it must be fetched or has moved."
)
# A state's model finds its encoder among those that are loaded, whatever their names.
stored_encoder_option = encoder_option(STORED_ENCODER_HELP, expose_value=False)
ENCODER_HELP = "A sentence encoder's name on Hugging Face, or its folder. Needs the encoder extra."

assert Options.half_life
model_options = bundle(
    "options",
    Options,
    option("--k", type=_cluster_count, default="auto", metavar="N|auto", help="Clusters to keep."),
    option(
        "--stories/--no-stories",
        default=None,
        help="Also give each document a story.  [default: on, unless --k N is given]",
    ),
    option(
        "--smoothing",
        type=click.Choice(["implicit", "paper"]),
        default=Options.smoothing,
        help="With implicit, tags that share neighbours are similar too.",
    ),
    option(
        "--metric",
        type=click.Choice(["cosine", "euclidean"]),
        default=Options.metric,
        help="The distance between documents.",
    ),
    option(
        "--half-life",
        type=half_life_of,
        callback=_unless_default,
        default=f"{Options.half_life.length:.0f}",
        metavar="6h|50000|off",
        help="The time, or number of documents, in which a document loses half its weight.",
    ),
    encoder_option(ENCODER_HELP),
    option("--seed", type=click.IntRange(0, 2**32), metavar="N", default=0, help="Random seed."),
    _cap("--max-tags", Options.max_tags, 10**7, "Tags to count."),
    _cap("--max-pairs", Options.max_pairs, 10**8, "Tag pairs to count."),
    _cap("--max-documents", Options.max_documents, 4 * 10**7, "Documents to remember for edits."),
)

files_argument = click.argument("files", nargs=-1, required=True, metavar="FILE...")
