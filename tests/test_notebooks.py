import runpy
from pathlib import Path


def test_the_supports_notebook_shows_what_it_says(capsys):
    runpy.run_path(str(Path(__file__).parents[1] / "notebooks" / "supports.py"))
    shown = capsys.readouterr().out
    assert shown.count("content identified: yes") == 2
    assert shown.index("style identified: yes") < shown.index("style identified: no")
    assert "The rival takes s1 − c1 for style." in shown
