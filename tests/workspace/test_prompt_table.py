import pytest

from nullbus_model import Prompt
from nullbus_model.errors import TableError
from nullbus_model.io.discovery import find_scans
from nullbus_model.workspace.prompt_table import read_prompt_table
from tests.workspace.studies import write_scan


@pytest.fixture
def read(tmp_path):
    for name in ("a/1.png", "b/1.png", "b/Zoë.png", "2.png", "b/2.png"):
        write_scan(tmp_path / "scans" / name)

    def read(text):
        (tmp_path / "prompts.csv").write_text(text, encoding="utf-8")
        return read_prompt_table(tmp_path / "prompts.csv", find_scans([tmp_path / "scans"]))

    return read


@pytest.mark.parametrize(
    ("cell", "scan"),
    [
        ("a/1.png", "a/1.png"),
        (r".\B\1.PNG", "b/1.png"),
        ("scans/a/1", "a/1.png"),
        ("zoe\u0308", "b/Zoë.png"),
        ("2.png", "2.png"),
        (r"D:\data\scans\b\2.png", "b/2.png"),
        ("scans/a/../2.png", "2.png"),
    ],
)
def test_a_row_finds_its_scan(read, tmp_path, cell, scan):
    assert list(read(f"file,local\n{cell},oval").by_scan) == [tmp_path / "scans" / scan]


def test_every_column_arrives_and_options_fill_the_blanks(read):
    text = "file,global,local,box,include,pixel size (mm),patient\n"
    text += 'a/1,,oval,"[1, 2, 30, 40]","5,6; 7,8",0.1 mm,007'
    (given,) = read(text).by_scan.values()
    prompt = given.prompt_over(Prompt(global_text="small", local_text="round"))
    assert (prompt.global_text, prompt.local_text, prompt.box) == ("small", "oval", (1, 2, 30, 40))
    assert (prompt.include, given.spacing_mm, given.patient) == (((5, 6), (7, 8)), (0.1, 0.1), "007")


def test_what_is_not_used_is_reported(read):
    notices = " ".join(read("file,local,globl\na/1,oval,small\nc/1.png,round,").notices)
    assert 'row 3: "c/1.png" matches no scan' in notices
    assert "not read: globl" in notices
    assert "no row for 4 of the scans" in notices


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,local\n1.png,oval", "fits both"),
        ("file,local\na/1,oval\na/1.png,round", "row 3: it disagrees with row 2"),
        ("file,local\nabsent,oval", "no row matches"),
        ("file,text\na/1,oval", "no column but file"),
        ("file,top,left,bottom,right\na/1,1,2,,4", "all four"),
        ("file;box\na/1;1,5 2,5 30,5 40,5", "four numbers"),
        ("file,box\na/1,30 2 1 40", "row 2: .*top < bottom"),
        ("file,pixel_size_mm\na/1,0", "row 2: .*positive"),
        ("file,pixel_size_mm\na/1,78", "row 2: .*micrometres"),
    ],
)
def test_ambiguous_tables_are_refused(read, text, cause):
    with pytest.raises(TableError, match=cause):
        read(text)
