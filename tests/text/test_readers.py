import json

import pytest

from text_pipeline._data.corpus import find_domains
from text_pipeline._data.outputs import Transfer, read_outputs, write_outputs
from text_pipeline._data.sentences import read_sentences
from text_pipeline._data.tokens import normalise
from theory_checks._common.errors import InputError

ROWS = [("Good, really good; yes", 1), ('"Café" was bad', 0)]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", 'text,label\n"Good, really good; yes",1\n"""Café"" was bad",0\n'),
        ("a.CSV", '\ufeffLabel;Text\r\n1;"Good, really good; yes"\r\n;\r\n0;"""Café"" was bad"'),
        ("a.csv", 'Review\n\ntext,label\n"Good, really good; yes",pos\n"""Café"" was bad",NEG\n'),
        ("a.tsv", 'text\tscore\nGood, really good; yes\t1\n"Café" was bad\t0\n'),
        ("a.tsv", 'text\tscore\nGood, really good; yes\t1\n"""Café"" was bad"\t0\n'),
        ("a.jsonl", "\n\n".join(json.dumps({"Text": t, "label": bool(n)}) for t, n in ROWS)),
        ("a.txt", "\r\n".join(json.dumps({"score": n, "review": t}) for t, n in ROWS)),
    ],
)
def test_every_way_of_saving_gives_the_same_sentences(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    assert [(row.text, row.sentiment()) for row in read_sentences(tmp_path / name)] == ROWS


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", b"\n \n", "holds no sentences"),
        ("a.txt", "good".encode("utf-16"), "not UTF-8"),
        ("a.txt", "café".encode("latin-1"), "not UTF-8"),
        ("a.txt", b"good\t1\nbad\t0\n", "name it .tsv"),
        ("a.csv", b"good,1\nbad,0\n", "no column named"),
        ("a.csv", b"text,label\ngood, very,1\n", "line 2 has 3 fields"),
        ("a.csv", b"text,review\na,b\n", "text and review"),
        ("a.jsonl", b'{"text": "a"}\n{"text": \n', "line 2 is not a JSON object"),
        ("a.jsonl", b'{"body": "a"}\n', "--text-column"),
    ],
)
def test_unclear_files_are_refused_with_the_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_sentences(tmp_path / name)


@pytest.mark.parametrize(
    "spelling",
    [
        "I don't think it's num_num!",
        "i don t think it s num _ num !",
        "I do n ' t think it’s num_num!",
    ],
)
def test_tokenisations_of_one_sentence_agree(spelling):
    assert normalise(spelling) == "i do n't think it 's num_num !"


def test_outputs_survive_writing_and_never_start_a_formula(tmp_path):
    rows = [Transfer("=1+1", "", 1), Transfer('"quoted"', "-a", 0)]
    write_outputs(tmp_path / "o.tsv", rows)
    assert [row[:3] for row in read_outputs(tmp_path / "o.tsv")] == [row[:3] for row in rows]
    assert (tmp_path / "o.tsv").read_text().splitlines()[1] == " =1+1\t\t1"


def write_dast(folder, **splits):
    for split, texts in splits.items():
        (folder / split).mkdir(parents=True)
        lines = [json.dumps({"review": text, "score": 0}) for text in texts]
        (folder / split / f"{split}.txt").write_text("\n".join(lines))


def test_the_traps_of_the_dast_download(tmp_path):
    write_dast(tmp_path / "filter_imdb", train="xy", valid="abcd", test="abcd")
    write_dast(tmp_path / "yelp", train="xy", valid="ab", test="cdefg")
    (tmp_path / "yelp" / "online-test").mkdir()
    (tmp_path / "yelp" / "online-test" / "reference.0").write_text("bad\tGood.\n")
    (tmp_path / "yelp" / "online-test" / "reference.1").write_text("nice\tNasty.\n")
    imdb, yelp = find_domains(tmp_path).values()
    assert imdb.name == "imdb"
    assert [[row.text for row in rows] for rows in (imdb.valid(), imdb.test())] == [
        ["a", "c"],
        ["b", "d"],
    ]
    assert [(row.text, row.sentiment()) for row in yelp.test()] == [("bad", 0), ("nice", 1)]


def test_own_files_are_domains_and_hold_out_their_validation(tmp_path):
    (tmp_path / "Books.txt").write_text("\n".join(f"sentence {n}" for n in range(50)))
    (tmp_path / "books.test.csv").write_text("text,label\nkept apart,1\n")
    (tmp_path / "README.txt").write_text("not a domain")
    (books,) = find_domains(tmp_path).values()
    train, valid = ({row.text for row in rows} for rows in (books.train(), books.valid()))
    assert (books.name, len(train), len(valid), train & valid) == ("books", 45, 5, set())
    assert [row.text for row in books.test()] == ["kept apart"]
