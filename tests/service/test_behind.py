import pytest

from tagsim.files.behind import BATCHES_BEHIND, behind


def test_all_is_written_in_order_when_the_block_ends():
    written = []
    with behind(written.append) as write:
        for number in range(100):
            write(number)
    assert written == list(range(100))


@pytest.mark.parametrize("count", [4, 4 + 3 * BATCHES_BEHIND])
def test_a_failure_is_raised_and_nothing_is_written_after_it(count):
    written = []

    def write_until_full(number):
        if number == 2:
            raise OSError("No space left on device")
        written.append(number)

    with pytest.raises(OSError, match="No space"), behind(write_until_full) as write:
        for number in range(count):
            write(number)
    assert written == [0, 1]
