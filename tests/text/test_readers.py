import json

import pyarrow.parquet
import pytest

from text_pipeline import Columns
from text_pipeline._data.corpus import find_domains
from text_pipeline._data.outputs import MAX_ROWS, Transfer, read_outputs, write_outputs
from text_pipeline._data.sentences import read_references, read_sentences
from text_pipeline._data.words import normalise
from theory_checks._common.errors import InputError
from theory_checks._common.tables import rows as reader

ROWS = [("Good, really good; yes", 1), ('"Café" was bad', 0)]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", 'text,label\n"Good, really good; yes",1\n"""Café"" was bad",0\n'),
        ("a.CSV", '\ufeffLabel;Text\r\n1;"Good, really good; yes"\r\n;\r\n0;"""Café"" was bad"'),
        ("a.csv", 'Review\n\ntext,label\n"Good, really good; yes",pos\n"""Café"" was bad",NEG\n'),
        ("a.tsv", 'text\tscore\nGood, really good; yes\t1\n"Café" was bad\t0\n'),
        ("a.tsv", 'text\tscore\nGood, really good; yes\t1\n"""Café"" was bad"\t0\n'),
        ("a.tsv", 'text\tscore\nGood, really good; yes\t1.0E+00\n"Café" was bad\t0,0\n'),
        ("a.txt", 'Text\tLabel\r\nGood, really good; yes\t1\r\n"""Café"" was bad"\t0\r\n'),
        ("a.txt", 'text,label\n"Good, really good; yes",1\n"""Café"" was bad",0\n'),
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
        ("a.txt", b"good\nbad\0\0\n", "line 2 has a NUL byte"),
        ("a.json", b'```json\n["good"]\n```', "line 1 is not a JSON .* in '```json'"),
        ("a.txt", b"good\t1\nbad\t0\n", "name it .tsv"),
        ("a.csv", b"good,1\nbad,0\n", "no column named"),
        (
            "a.csv",
            b"text,label\ngood, very,1\n",
            "line 2 has 3 values where 2 are expected; put quotes",
        ),
        ("a.csv", b"text,label\ngood,1\nbad,0\ntext\n", "line 4 has 1 values where 2 are"),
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


@pytest.mark.parametrize(
    ("spelling", "wanted"),
    [("don't", "do n't"), ("cat ' s", "cat 's"), ("we ll", "we 'll"), ("_ num _", "_num_")],
)
def test_each_repair_is_made_alone(spelling, wanted):
    assert normalise(spelling) == wanted


def test_outputs_survive_writing_and_never_start_a_formula(tmp_path):
    rows = [Transfer("=1+1", "", 1), Transfer('"quoted"', "-a", 0)]
    write_outputs(tmp_path / "o.tsv", rows)
    assert [row[:3] for row in read_outputs(tmp_path / "o.tsv")] == [row[:3] for row in rows]
    assert (tmp_path / "o.tsv").read_text().splitlines()[1] == " =1+1\t\t1"


@pytest.mark.parametrize(
    "text",
    [
        "so cold\tso warm\twarm, even\nslow\tquick\n",
        '"so\tcold"\t"so\nwarm"\twarm, even\nslow\tquick\t\n',
        "Source\tAnn\tBob\nso cold\tso warm\twarm, even\nslow\tquick\n",
        'Our rewrites\n\nsource,ref 1,ref 2\nso cold,so warm,"warm, even"\nslow,quick,\n',
        "id;Rewrite;Text;Rewrite;Note\n1;so warm;so cold;warm, even;checked\n2;;slow;quick;\n",
        "\tsrc\tref0\tref b\tlabel\n0\tso cold\tso warm\twarm, even\t1\n1\tslow\tquick\t\t1\n",
    ],
)
def test_every_way_of_saving_gives_the_same_references(tmp_path, text):
    (tmp_path / "reference.0").write_text(text)
    found = [(row.source, row.rewrites) for row in read_references(tmp_path / "reference.0")]
    assert found == [("so cold", ["so warm", "warm, even"]), ("slow", ["quick"])]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("cold\twarm\t1\nslow\tquick\t1\n", "a number in every line"),
        ("7\tcold\twarm\n8\tslow\tquick\n", "a number in every line"),
        ("before\tref 1\ncold\twarm\n", "no column named source"),
        ("cold,warm\n", "line 1 is not source<TAB>rewrite; a header"),
    ],
)
def test_references_whose_columns_are_unclear_are_refused(tmp_path, text, cause):
    (tmp_path / "reference.0").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_references(tmp_path / "reference.0")


def test_stray_quotes_in_references_swallow_no_lines(tmp_path):
    (tmp_path / "reference.0").write_text('" so cold\twarm\nslow\tquick "\tfast\ndull\tfun\tfine\n')
    found = [row.source for row in read_references(tmp_path / "reference.0")]
    assert found == ['" so cold', "slow", "dull"]


def write_dast(folder, **splits):
    for split, texts in splits.items():
        (folder / split).mkdir(parents=True)
        rows = [json.dumps({"review": text, "score": 0}) for text in texts]
        (folder / split / f"{split}.txt").write_text("\n".join(rows))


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


def sentences_of(path, **columns):
    return [(row.text, row.sentiment()) for row in read_sentences(path, Columns(**columns))]


TEXTS, LABELS = map(list, zip(*ROWS, strict=True))
RECORDS = [{"text": text, "label": label} for text, label in ROWS]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    "document",
    [
        RECORDS,
        {"data": RECORDS},
        {"text": TEXTS, "label": LABELS},
        {"text": dict(enumerate(TEXTS)), "label": dict(enumerate(LABELS))},
        {"columns": ["text", "label"], "index": [0, 1], "data": ROWS},
        dict(enumerate(RECORDS)),
    ],
)
def test_json_documents_in_the_shapes_that_programs_write(tmp_path, document, indent):
    (tmp_path / "a.json").write_text(json.dumps(document, indent=indent))
    assert sentences_of(tmp_path / "a.json") == ROWS


def test_rows_with_no_text_are_left_out_and_counted(tmp_path, capsys):
    records = [RECORDS[0], {"text": None, "label": 1}, RECORDS[1]]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, records)))
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), tmp_path / "a.parquet")
    for name, place in (("a.jsonl", "line 2"), ("a.parquet", "row 2")):
        assert sentences_of(tmp_path / name) == ROWS
        assert f"1 row(s) with no text, the first at {place}" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["o.jsonl", "o.json", "o.parquet"])
def test_a_missing_output_keeps_its_row(tmp_path, name):
    records = [
        {"source": source, "output": output, "target_label": 1}
        for source, output in (("cold", "warm"), ("dull", None), ("slow", "quick"))
    ]
    (tmp_path / "o.jsonl").write_text("\n".join(map(json.dumps, records)))
    (tmp_path / "o.json").write_text(json.dumps(records))
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), tmp_path / "o.parquet")
    found = [(row.source, row.output, row.line) for row in read_outputs(tmp_path / name)]
    assert found == [("cold", "warm", 1), ("dull", "", 2), ("slow", "quick", 3)]


def test_outputs_under_other_keys_are_told_the_flag(tmp_path):
    (tmp_path / "o.jsonl").write_text('{"src": "cold", "output": "warm", "target_label": 1}\n' * 2)
    with pytest.raises(InputError, match=r"no column named source.*--output-columns"):
        read_outputs(tmp_path / "o.jsonl")


def test_a_sentence_that_holds_a_columns_name_is_not_the_header(tmp_path):
    (tmp_path / "a.csv").write_text('text,label\nfine,1\n"we mail, text, and ring",0\nreview,1\n')
    expected = [("fine", 1), ("we mail, text, and ring", 0), ("review", 1)]
    assert sentences_of(tmp_path / "a.csv") == expected


def test_flags_settle_the_header_and_the_labels(tmp_path):
    (tmp_path / "bare.csv").write_text("5,fine\n1,poor\n")
    (tmp_path / "titled.csv").write_text("body,stars\nstars,body\n5,fine\n1.0,poor\n")
    columns, expected = (
        {"text": "body", "label": "stars", "labels": (1, 5)},
        [("fine", 1), ("poor", 0)],
    )
    assert sentences_of(tmp_path / "bare.csv", names=("stars", "body"), **columns) == expected
    assert sentences_of(tmp_path / "titled.csv", header_line=2, **columns) == expected
    with pytest.raises(InputError, match=r"line 1: the label is '5'.*--labels"):
        sentences_of(tmp_path / "bare.csv", names=("label", "text"))


@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r"])
def test_a_bad_byte_is_reported_with_its_line(tmp_path, end):
    rows = [b"source\toutput\ttarget_label", b"a\tb\t1", b"", b"c\tna\xefve\t0"]
    (tmp_path / "o.tsv").write_bytes(end.join(rows))
    with pytest.raises(InputError, match=r"o.tsv, line 4 is not UTF-8.*0xef"):
        read_outputs(tmp_path / "o.tsv")


def test_files_past_a_limit_are_refused_before_they_are_parsed(tmp_path, monkeypatch):
    (tmp_path / "long.tsv").write_bytes(b"\xff\n" * (2 * MAX_ROWS + 1))
    with pytest.raises(InputError, match="limit of 400,000 lines"):
        read_outputs(tmp_path / "long.tsv")
    (tmp_path / "flat.json").write_text('"a":' * (10 * MAX_ROWS + 1))
    with pytest.raises(InputError, match="limit of 2,000,000 fields"):
        read_outputs(tmp_path / "flat.json")
    monkeypatch.setattr(reader, "MAX_MEGABYTES", 1)
    (tmp_path / "big.txt").write_bytes(b"\xff" * (10**6 + 1))
    packed = pyarrow.table({"text": ["word " * 200] * 2000})
    pyarrow.parquet.write_table(packed, tmp_path / "packed.parquet")
    for name in ("big.txt", "packed.parquet"):
        with pytest.raises(InputError, match=f"{name}.* larger than the limit of 1 MB"):
            read_sentences(tmp_path / name)


@pytest.mark.parametrize(
    "names",
    [
        ("pubs_train", "pubs_dev", "pubs_test"),
        ("pubs", "pubs-val", "Test-Pubs"),
        ("PubsTrain", "PubsDev", "PubsTestSet"),
        ("train", "validation", "test"),
        ("train-00000-of-00001", "validation-00000-of-00001", "test-00000-of-00001"),
    ],
)
def test_files_named_as_splits_are_held_out(tmp_path, names):
    (tmp_path / "pubs").mkdir()
    for name in names:
        (tmp_path / "pubs" / f"{name}.csv").write_text(f"text\n{name}\n")
    (pubs,) = find_domains(tmp_path / "pubs").values()
    splits = pubs.train(), pubs.valid(), pubs.test()
    assert (pubs.name, *(row.text for (row,) in splits)) == ("pubs", *names)


def test_every_file_of_a_folder_is_read_or_named(tmp_path, capsys):
    (tmp_path / "bars.csv").write_text("text\nfine\n")
    (tmp_path / "inns.xlsx").write_bytes(b"PK")
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(RECORDS), tmp_path / "pubs.parquet")
    assert list(find_domains(tmp_path)) == ["bars", "pubs"]
    assert f"not read as data: {tmp_path / 'inns.xlsx'}" in capsys.readouterr().err
