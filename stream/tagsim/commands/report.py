from datetime import UTC, datetime
from pathlib import Path

import click

from tagsim.commands.options import config_option, option
from tagsim.commands.reading import Where, where_options
from tagsim.files.output_files import check_outputs, open_output


@click.command()
# Never from the environment or --config, whose `output` names the assignments of `tagsim cluster`.
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, writable=True, allow_dash=True, path_type=Path),
    required=True,
    help="The HTML file to write.",
)
@option("--title", default="tagsim report", help="The heading of the page.")
@where_options
@config_option
def report(output: Path, title: str, where: Where) -> None:
    """Write the map, groups, clusters, stories and trends as one HTML file.

    The file makes no request when it is opened. It holds tags, and the ids and kept fields of
    some typical documents.
    """
    from tagsim.web.report import report_html

    if output.suffix.lower() not in ("", ".html", ".htm"):
        advice = "a report is HTML, so end its name in .html. A browser can print it to PDF."
        raise click.BadParameter(advice, param_hint="--output")
    check_outputs([output], [], where.state)
    with open_output(output) as write:
        html = report_html(where.ask, title, datetime.now(UTC))
        write(html.encode(errors="replace"))
