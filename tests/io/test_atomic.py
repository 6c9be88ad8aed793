import errno

import pytest

from nullbus_model.io.atomic import atomic_path


def test_the_file_appears_whole_and_the_writer_sees_its_suffixes(tmp_path):
    target = tmp_path / "new" / f"{'x' * 240}.nii.gz"
    with atomic_path(target) as partial:
        partial.write_text("whole")
        assert partial.name.endswith(".nii.gz")
        assert not target.exists()
    assert [path.read_text() for path in target.parent.iterdir()] == ["whole"]


@pytest.mark.parametrize("failure", [OSError, KeyboardInterrupt])
def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path, failure):
    (tmp_path / "a.txt").write_text("old")
    with pytest.raises(failure), atomic_path(tmp_path / "a.txt") as partial:
        partial.write_text("ne")
        raise failure
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_full_disk_names_the_file(tmp_path):
    with pytest.raises(OSError, match=r"No space.*model\.bin"), atomic_path(tmp_path / "model.bin"):
        raise OSError(errno.ENOSPC, "No space left on device")
