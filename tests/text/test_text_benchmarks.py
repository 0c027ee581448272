"""The scripts behind the text results still run, and measure what they say."""

import shutil

from text_pipeline._data.outputs import Transfer, read_outputs, write_outputs


def test_the_tense_benchmark_goes_both_ways_and_leaves_the_run_alone(benchmark, editor, corpus):
    styles = sorted((editor.folder / "styles").iterdir())
    printed = benchmark(
        "edit_tense.py", editor.folder, corpus, "--domain", "food", "--sentences", 9
    )
    assert "past to present: 9 sentences" in printed and "present to past: 9 sentences" in printed
    assert sorted((editor.folder / "styles").iterdir()) == styles


def test_the_timed_outputs_are_the_runs_own(
    benchmark, command, editor, corpus, tmp_path, monkeypatch
):
    def in_this_process(words, input, encoding, cwd):
        (tmp_path / "in.txt").write_text(input, encoding)
        module, name, run, *flags = words[2:]
        return command(module, name, run, tmp_path / "in.txt", *flags).out

    monkeypatch.setattr("subprocess.check_output", in_this_process)
    benchmark("edit_transfer.py", editor.folder, corpus, "food", tmp_path / "out.tsv")
    rows = [row for row in read_outputs(tmp_path / "out.tsv") if row.target == 1]
    expected = editor.transfer([row.source for row in rows], to="positive", domain="food")
    assert rows and [row.output for row in rows] == expected


def test_the_clean_rate_check_passes_no_copy(
    benchmark, corpus, small_judges, tmp_path, monkeypatch
):
    monkeypatch.setattr("text_pipeline.Judges", lambda: small_judges)
    shutil.copytree(corpus / "food", tmp_path / "data" / "yelp")
    rows = [Transfer("the soup was stale .", "the soup was fresh .", 1)] * 2
    for name in ("human", "b-gst"):
        write_outputs(tmp_path / "published" / "yelp" / f"{name}.tsv", rows)
    printed = benchmark("clean_rate.py", tmp_path / "data", tmp_path / "published")
    assert "copies; clean 0.0; flipped 0.0; subject_kept 100.0; grammatical 100.0" in printed
