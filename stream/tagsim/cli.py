"""The `tagsim` command."""

import os
from importlib import import_module

import click

from tagsim.errors import TagsimError
from tagsim.processes import defer_unused_imports, keep_freed_memory, reduce_garbage_collection

# Listed here so that `--help` imports none of them.
COMMANDS = {
    "demo": "Stream a bundled sample through the service and show its clusters.",
    "serve": "Run the service, on Kafka or on HTTP alone.",
    "send": "Put files on the input topic, or post them to a service.",
    "cluster": "Cluster the documents in files.",
    "assign": "Assign the documents in files by a model, and learn nothing.",
    "clusters": "List a model's clusters.",
    "stories": "List a model's stories, rising ones first.",
    "documents": "Look documents up, or list members or similar ones.",
    "trends": "List what is rising, now or in each day, week or month.",
    "report": "Write a model's map, clusters and trends as one HTML file.",
    "related": "List the tags that are similar to a tag.",
    "suggest": "Suggest more tags for a tag set.",
    "synonyms": "Propose tags that could be each other's aliases.",
    "curate": "Name, pin or merge clusters, and ignore or alias tags.",
    "evaluate": "Measure the quality of the clusters in a file.",
    "search": "Cluster and rank the results of a query.",
    "state": "Export or import what a service has learned.",
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"tagsim.commands.{cmd_name}"), cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # Click ends quietly on a closed pipe.
        except (TagsimError, OSError) as error:
            from tagsim.terminal import printable

            lines = map(printable, str(error).splitlines())
            raise click.ClickException("\n".join(lines)) from error


SETTINGS = {"show_default": True, "max_content_width": 100, "help_option_names": ["-h", "--help"]}


@click.group(cls=Commands, context_settings=SETTINGS)
@click.version_option(package_name="tagsim")
def main() -> None:
    """Cluster tagged documents as they arrive."""
    # The products are small, so more BLAS threads only spin and take the second core.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A huge page is always a fresh one, and in a virtual machine those are slow to get.
    os.environ.setdefault("NUMPY_MADVISE_HUGEPAGE", "0")
    keep_freed_memory()
    reduce_garbage_collection()
    defer_unused_imports()
