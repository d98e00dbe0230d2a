import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from tagsim.commands.options import config_option, model_options, option
from tagsim.inputs.options import InputOptions
from tagsim.kafka.settings import KafkaSettings
from tagsim.service import logs
from tagsim.service.settings import ServiceSettings
from tagsim_core.options import Options


@click.command()
@option("--port", type=click.IntRange(0, 65535), metavar="N", default=0, help="0 is any free one.")
@option(
    "--live/--once",
    "stay",
    default=None,
    help="Keep the page fed until Ctrl-C, or end after one pass.  [default: live on a terminal]",
)
@option("--feed", is_flag=True, help="Only write documents without end, for `tagsim send -`.")
@model_options
@config_option
def demo(port: int, stay: bool | None, feed: bool, options: Options) -> None:
    """Stream Debian's packages and their Debtags through the service, and show the clusters."""
    from tagsim.demo.show import show_clusters, write_feed

    if feed:
        return write_feed()
    from tagsim.service.process import run_service

    logs.configure("text", "warning")
    live = sys.stdout.isatty() if stay is None else stay
    with TemporaryDirectory(prefix="tagsim-demo-") as folder:
        settings = ServiceSettings(port=port, state=Path(folder))
        run_service(
            options, InputOptions(), KafkaSettings(), settings, lambda url: show_clusters(url, live)
        )
    return None
