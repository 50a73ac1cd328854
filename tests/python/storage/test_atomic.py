import os
import stat

import pytest

from flashsom.storage.atomic import replace_whole


def write(path, text, error=None):
    with replace_whole(path) as temporary:
        temporary.write_text(text)
        if error:
            raise error


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path, error):
    write(tmp_path / "a.txt", "old")
    with pytest.raises(type(error)):
        write(tmp_path / "a.txt", "new", error)
    assert {p.name: p.read_text() for p in tmp_path.iterdir()} == {"a.txt": "old"}


@pytest.mark.skipif(os.name != "posix", reason="POSIX: modes")
def test_a_new_file_follows_the_umask_and_a_replaced_one_keeps_its_mode(tmp_path):
    path = tmp_path / "a.txt"
    earlier = os.umask(0o027)
    try:
        write(path, "1")
    finally:
        os.umask(earlier)
    assert stat.S_IMODE(path.stat().st_mode) == 0o640
    path.chmod(0o604)
    write(path, "2")
    assert stat.S_IMODE(path.stat().st_mode) == 0o604


@pytest.mark.skipif(os.name != "posix", reason="POSIX: symbolic links")
def test_a_link_is_written_through(tmp_path):
    (tmp_path / "link").symlink_to("real")
    write(tmp_path / "link", "new")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "real").read_text() == "new"


def test_errors_name_the_target_and_not_the_temporary_file(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"a\.txt"):
        write(tmp_path / "absent" / "a.txt", "")


def test_only_regular_files_are_replaced(tmp_path):
    getattr(os, "mkfifo", os.mkdir)(tmp_path / "pipe")
    with pytest.raises(OSError, match="regular file"):
        write(tmp_path / "pipe", "")
