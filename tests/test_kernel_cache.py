import os
import tempfile

import numba
import pytest

from foldwise.kernel_cache import cached_jit


def double(x):
    return 2 * x


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    """The temporary folder of a machine on which numba finds no other."""
    monkeypatch.setattr(numba.config, "CACHE_LOCATOR_CLASSES", "UserProvidedCacheLocator")
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return tmp_path


def test_with_nowhere_else_to_write_a_kernel_is_still_compiled_only_once(temporary):
    first, second = cached_jit(double), cached_jit(double)
    assert first(2) == second(2) == 4
    assert first.stats.cache_misses and second.stats.cache_hits and not second.stats.cache_misses
    assert list(temporary.rglob("*.nbi")) and numba.config.CACHE_DIR == ""


@pytest.mark.skipif(os.name != "posix", reason="it needs modes and owners")
@pytest.mark.parametrize("linked", [False, True])
def test_a_folder_that_others_could_have_filled_is_not_used(temporary, linked):
    folder = temporary / f"foldwise-kernels-{os.getuid()}"
    if linked:
        (temporary / "elsewhere").mkdir(0o700)
        folder.symlink_to(temporary / "elsewhere")
    else:
        folder.mkdir()
        folder.chmod(0o777)
    assert cached_jit(double)(2) == 4
    assert not list(folder.iterdir())
