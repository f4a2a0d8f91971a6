import pytest

import foldwise as fw
from foldwise.data import room
from foldwise.data.room import Room


@pytest.mark.parametrize(
    ("given", "size"),
    [("8GB", 8e9), ("8g", 8e9), (" 1500 MB", 1.5e9), ("2GiB", 2**31), (8, 8e9), (1.5, 1.5e9), ("1TB", 1e12)],
)
def test_sizes_as_people_write_them(given, size):
    assert Room.of(given).cap == size


@pytest.mark.parametrize("given", ["lots", "-2", "8 pages", "", 8_000_000_000, float("nan"), True])
def test_what_is_no_size_is_refused(given):
    with pytest.raises(fw.FoldwiseError, match="a size such as 8GB"):
        Room.of(given)


def test_less_than_the_libraries_need_is_refused():
    with pytest.raises(fw.FoldwiseError, match="at least 1GB"):
        Room.of("300MB")


def test_a_container_limit_counts_as_the_machines_memory(tmp_path, monkeypatch):
    (tmp_path / "none").write_text("max\n")
    (tmp_path / "limit").write_text("2000000000\n")
    monkeypatch.setattr(room, "_CONTAINER_LIMITS", [tmp_path / name for name in ("none", "absent", "limit")])
    assert Room.of(None).cap == 1.2e9


def test_ten_million_rows_of_twenty_numbers_fit_in_eight_gigabytes():
    assert Room.of("8GB").most_rows(as_read=21 * 16, slots=21) >= 10_000_000
