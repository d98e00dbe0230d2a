"""The options of every command that reads documents."""

from tagsim.commands.options import bundle, option
from tagsim.inputs.options import InputOptions

input_options = bundle(
    "inputs",
    InputOptions,
    option("--id-field", multiple=True, metavar="PATH", help="Where the id is."),
    option("--tags-field", multiple=True, metavar="PATH", help="Where the tags are."),
)
