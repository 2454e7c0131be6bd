import threading

import pytest

from serrate.execution.worker.read_ahead import read_ahead


def test_one_chunk_is_read_while_the_last_is_in_use_and_no_more():
    read, second_is_read = [], threading.Event()

    def chunks():
        for number in range(5):
            read.append(number)
            if number == 1:
                second_is_read.set()
            yield number

    ahead = read_ahead(chunks())
    assert next(ahead) == 0
    assert second_is_read.wait(60)
    ahead.close()
    assert read == [0, 1]


def test_an_error_comes_after_the_chunks_before_it():
    def chunks():
        yield from range(3)
        raise OSError("truncated")

    seen = []
    with pytest.raises(OSError, match="truncated"):
        seen.extend(read_ahead(chunks()))
    assert seen == [0, 1, 2]
