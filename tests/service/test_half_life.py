import click
import pytest
from click.testing import CliRunner

from tagsim.commands.options import model_options


@pytest.mark.parametrize(
    ("flags", "env", "length"),
    [
        ([], {}, 2_000_000),
        (["--half-life", "500000"], {}, 500_000),
        ([], {"TAGSIM_HALF_LIFE": "500000"}, 500_000),
    ],
)
def test_only_the_default_half_life_is_stretched_over_a_long_file(flags, env, length):
    @click.command()
    @model_options
    def command(options):
        print(options.covering(2_000_000).half_life.length)

    assert float(CliRunner().invoke(command, flags, env=env).output) == length
