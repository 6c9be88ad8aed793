"""The manual's examples run, and its links lead somewhere. The hosts' own tests run those for a console."""

import re

import pytest
from typer.main import get_command

from tests.manual.pages import PAGES, ROOT, blocks, mentions
from tests.manual.running import PROGRAMS, run_page

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@each_page
def test_examples_run(page, capsys):
    run_page(page)
    if page.name in ("README.md", "python.md"):
        assert re.search(r"(?m)^\d+\.\d+ ", capsys.readouterr().out), "No measurement was printed."


@pytest.mark.parametrize(
    ("example", "complaint"),
    [
        ("```sh\nnullbus-train download --into data\n```", "No such option"),
        ("```sh\nnullbus measure nowhere\n```", "nowhere"),
        ("<!-- not run: hours -->\n```sh\nnullbus-train fit data\n```", "[Mm]issing"),
        ("```sh\npython -m benchmarks.speed --fast\n```", "2"),
        ("```python\nfrom nullbus_model import nothing\n```", "nothing"),
    ],
)
def test_a_wrong_example_is_caught(tmp_path, example, complaint):
    (page := tmp_path / "page.md").write_text(example)
    with pytest.raises((Exception, SystemExit), match=complaint):
        run_page(page)


@each_page
def test_commands_in_the_text_exist_with_their_options(page):
    for program, name, *words in mentions(page):
        if not name.startswith("-"):
            command = get_command(PROGRAMS[program].app).commands[name]
            options = {option for each in command.params for option in (*each.opts, *each.secondary_opts)}
            assert {word for word in words if word.startswith("--")} <= {*options, "--help"}


@each_page
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_ci_calls_the_readmes_test_line():
    (line,) = [block.text.strip() for block in blocks(ROOT / "README.md") if "run_tests" in block.text]
    assert line in (ROOT / ".ci" / "run").read_text("utf-8").splitlines()
    assert "run: bash .ci/run" in (ROOT / ".github" / "workflows" / "ci.yml").read_text("utf-8")
