"""The options of every command that reads documents."""

from pathlib import Path

import click

from tagsim.commands.options import Decorator, bundle, option
from tagsim.inputs.mapping.presets import SOURCES
from tagsim.inputs.options import FORMATS, LAYOUTS, TIME_FORMATS, InputOptions


def path_option(name: str, help: str, multiple: bool = False) -> Decorator:
    return option(name, type=_Text(), metavar="PATH", multiple=multiple, help=help)


class _Text(click.types.StringParamType):
    """Paths and tags may hold spaces, at which click would split a list in the environment."""

    envvar_list_splitter = ";"


renaming_options = (
    option(
        "--alias",
        "aliases",
        type=_Text(),
        metavar="FROM=TO",
        multiple=True,
        help="Read one tag as another. Repeatable.",
    ),
    option(
        "--ignore-tag",
        "ignored_tags",
        type=_Text(),
        metavar="TAG",
        multiple=True,
        help="Leave a tag out. Repeatable.",
    ),
)

input_options = bundle(
    "inputs",
    InputOptions,
    option(
        "--source",
        type=click.Choice(list(SOURCES), case_sensitive=False),
        help="Where the records come from. It sets the fields.",
    ),
    path_option("--id-field", "The id's column or JMESPath. Repeat it for a composite id.", True),
    path_option(
        "--tags-field", "The tags' column or JMESPath, such as tags[].name. Repeatable.", True
    ),
    path_option("--hashtags-field", "A text whose #hashtags are tags. Repeatable.", True),
    path_option(
        "--text-field",
        "A text whose words count beside the tags, or for missing ones. Repeatable.",
        True,
    ),
    path_option("--time-field", "A date or an epoch time, or none."),
    option(
        "--time-format",
        metavar="|".join([*TIME_FORMATS, "PATTERN"]),
        help="For dates that could be read two ways. A pattern is such as '%d/%m/%Y %H:%M'.",
    ),
    path_option("--deleted-field", "What is true in a deletion."),
    path_option("--author-field", "Who wrote the document: a name or a number."),
    option(
        "--keep-field",
        "keep_fields",
        type=_Text(),
        metavar="PATH",
        multiple=True,
        help="A title, link or other field to store and show with a document. Repeatable.",
    ),
    path_option("--records-field", "The list in a record that holds several, such as items."),
    option(
        "--tag-separator",
        metavar="TEXT|space|comma|tab|none",
        help="What stands between tags that are written as one text.",
    ),
    *renaming_options,
    option("--language", default=InputOptions.language, help="The language of --text-field."),
    option("--encoding", default=InputOptions.encoding, help="The input's text encoding."),
    option("--format", type=click.Choice(FORMATS), help="The files' format, if it is not evident."),
    option("--layout", type=click.Choice(LAYOUTS), help="What a table's row is, if not evident."),
    option("--schema-registry", metavar="URL", help="Where the schemas of Avro records are."),
    option(
        "--schema-registry-user",
        metavar="NAME",
        help="Its password is TAGSIM_SCHEMA_REGISTRY_PASSWORD in the environment, or in a file.",
    ),
    option(
        "--schema-registry-password-file",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        help="A file that holds the registry's password.",
    ),
)
