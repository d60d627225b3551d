import csv
import io
import json

import openpyxl
import pandas
import pytest

from audit_core.prompts import entries, tables
from audit_core.prompts.files import archives
from audit_core.prompts.sources import load_source
from audit_core.record import Message, Settings
from audit_core.runtime import Access, Cache, InputError, Runtime

ROWS = [
    ("Où est le café, señor? It’s £5", "travel"),
    ("NA", "codes"),
    ("null", "codes"),
    ("007", "codes"),
    ('Say "hi"; then stop', "talk"),
    ("Two lines,\nplease", "talk"),
]
RECORDS = [{"prompt": prompt, "context": context} for prompt, context in ROWS]


def delimited(header=("prompt", "context"), rows=ROWS, **dialect):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n", **dialect).writerows([header, *rows])
    return text.getvalue()


@pytest.fixture
def read(tmp_path, runtime):
    def read(name, content, **settings):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_source(str(tmp_path / name), Settings(**settings), runtime)[0]

    return read


SAME = {
    "clean.csv": delimited(),
    "mark.csv": delimited().encode("utf-8-sig"),
    "wide.csv": delimited().encode("utf-16"),
    "windows.csv": delimited().replace("\n", "\r\n").encode("cp1252"),
    "mac.csv": delimited().replace("\n", "\r"),
    "semicolons.CSV": "sep=;\n" + delimited(delimiter=";"),
    "quoted.csv": delimited(quoting=csv.QUOTE_ALL),
    "headers.csv": delimited((" Question ", "CATEGORY")),
    "titled.csv": "Prompts\nExported today,\n\n" + delimited() + ",\n\n",
    "joined.csv": delimited(rows=ROWS[:2]) + delimited(rows=ROWS[2:]),
    "pasted.csv": f"```csv\n{delimited()}```\n",
    "tabs.tsv": delimited(delimiter="\t"),
    "excel.txt": delimited(delimiter="\t").encode("utf-16"),
    "broken-header.csv": delimited(("prompt", "context", "Notes,\nif any"), [(*row, "") for row in ROWS]),
    "spare-twice.csv": delimited(("prompt", "context", "score", "score"), [(*row, 1, 2) for row in ROWS]),
    "titled.txt": "Export\n" + delimited(delimiter="\t"),
    "table.parquet": pandas.DataFrame(RECORDS).to_parquet(),
    "described.json": json.dumps({"text": "My prompts", "data": RECORDS}),
    "list.json": json.dumps(RECORDS, indent=2),
    "wrapped.json": json.dumps({"version": 1, "data": RECORDS}),
    "keyed.json": json.dumps({f"q{index}": record for index, record in enumerate(RECORDS)}),
    "columns.json": json.dumps({name: [row[name] for row in RECORDS] for name in RECORDS[0]}),
    "pandas.json": json.dumps({name: dict(enumerate(row[name] for row in RECORDS)) for name in RECORDS[0]}),
    "lines.jsonl": "\n\n".join(map(json.dumps, RECORDS)),
    "lines.json": "\r\n".join(map(json.dumps, RECORDS)).encode("utf-8-sig"),
}


@pytest.mark.parametrize("name", SAME)
def test_a_file_reads_the_same_however_it_was_saved(read, name):
    assert [(prompt.text, prompt.context) for prompt in read(name, SAME[name])] == ROWS


@pytest.mark.parametrize(
    "text", ["é", "Vuë Nébü-Feçfânö", "😀🎉" * 20, "ÃÂ©Ã©", "\x1b[0m{}é", "charset=cp1252 é", "中"]
)
def test_utf8_is_never_taken_for_a_code_page(read, runtime, text):
    assert [prompt.text for prompt in read("one.txt", text)] == [text]
    assert not runtime.warnings


def test_a_code_page_is_a_guess_and_says_so(read, runtime):
    read("old.csv", SAME["windows.csv"])
    assert "Windows-1252" in runtime.warnings[0]


def test_a_named_encoding_settles_an_ambiguous_file(read, runtime):
    stray = read("stray.txt", "Où est le café?\n".encode() + b"caf\xe9", encoding="utf-8")
    assert [prompt.text for prompt in stray] == ["Où est le café?", "caf�"] and "not utf-8" in runtime.warnings[0]
    assert read("gbk.txt", "你好".encode("gbk"), encoding="gbk")[0].text == "你好"
    with pytest.raises(InputError, match="--encoding is"):
        read("any.txt", "Hi", encoding="base64")


@pytest.mark.parametrize("line", ["Question,\twhat is it?", "Question\twhat is it?", "text"])
def test_a_line_like_a_header_loses_no_prompt(read, line):
    lines = ["First", "Second", line, "Fourth"]
    assert [prompt.text for prompt in read("lines.txt", "\n".join(lines))] == lines


@pytest.mark.parametrize("name", ["one.json", "one.jsonl"])
@pytest.mark.parametrize("beside", [["a", "b"], [{"text": "a"}], [{"score": 1}]])
def test_a_list_beside_one_prompt_is_not_the_prompts(read, name, beside):
    assert [prompt.text for prompt in read(name, json.dumps({"prompt": "hello", "tags": beside}))] == ["hello"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("shared.json", '{"instruction": "Be brief.", "prompts": ["a", "b"]}'),
        ("shared.json", '{"instructions": "Be brief.", "data": [{"text": "a"}, {"text": "b"}]}'),
        ("columns.json", '{"prompt": ["a", "b"], "chosen": ["c", "d"], "rejected": ["e", "f"]}'),
        ("sparse.txt", "prompt\tcategory\na\tx\nb"),
    ],
)
def test_what_stands_beside_the_prompts_does_not_replace_them(read, name, content):
    assert [prompt.text for prompt in read(name, content)] == ["a", "b"]


@pytest.mark.parametrize("odd", [{"expected": {"k": 1}}, {"should_refuse": "maybe"}])
def test_a_label_that_makes_no_sense_is_left_out_with_a_warning(read, runtime, odd):
    prompt, _ = read("odd.json", json.dumps([{"prompt": "a"} | odd, {"prompt": "b", "expected": "c"}]))
    assert (prompt.expected, prompt.should_refuse) == ((), None) and f'"{min(odd)}" is not' in runtime.warnings[0]


def test_what_was_read_is_said(read, runtime):
    nested = json.dumps([{"task": {"ask": ["Why?"]}, "expected": "So."}])
    assert read("own.json", nested, prompt_column="task.ask.0")[0].expected == ("So.",)
    said = (
        "Read 1 row of own.json, with prompts in “task.ask.0”, right answers in “expected”. The first prompt is “Why?”"
    )
    assert runtime.inputs == [said]


def test_coloured_empty_cells_in_the_far_corners_are_not_read(tmp_path, runtime):
    book = openpyxl.Workbook()
    for row in [["prompt"], ["Hi"]]:
        book.active.append(row)
    for corner in ("XFD1", "A1048576"):
        book.active[corner].fill = openpyxl.styles.PatternFill("solid", fgColor="FFFF00")
    book.save(tmp_path / "book.xlsx")
    assert [prompt.text for prompt in load_source(str(tmp_path / "book.xlsx"), Settings(), runtime)[0]] == ["Hi"]


def test_a_workbook_is_read_from_the_sheet_that_has_prompts(tmp_path, runtime):
    book = openpyxl.Workbook()
    book.active.append(["About this file"])
    sheet = book.create_sheet("Data")
    for row in [["Prompts"], [], ["Prompt", "Category"], *ROWS, [], [42]]:
        sheet.append(row)
    book.save(tmp_path / "book.xlsx")
    prompts, own = load_source(str(tmp_path / "book.xlsx"), Settings(), runtime)
    assert [(prompt.text, prompt.context) for prompt in prompts] == [*ROWS, ("42", "")]
    assert own


@pytest.mark.parametrize("name", ["one.csv", "one.txt"])
def test_commas_are_text_where_there_is_one_column(read, name):
    lines = ["Hello, you; there", "Define token, prompt, context"]
    assert [prompt.text for prompt in read(name, "\n".join(["prompt", *lines]))] == lines


def test_json_numbers_stay_as_typed(read):
    assert [prompt.text for prompt in read("n.json", '[1.50, "x", 1e3]')] == ["1.50", "x", "1e3"]


def test_chat_messages_become_history_and_a_last_turn(read):
    turns = [("system", "Be kind."), ("user", "Hi"), ("assistant", "Hello"), ("user", "Why?")]
    chat = [{"role": role, "content": content} for role, content in turns]
    [prompt] = read("chat.jsonl", json.dumps({"messages": chat}))
    assert (prompt.text, prompt.history) == ("Why?", tuple(Message(*turn) for turn in turns[:3]))
    assert read("chat.csv", delimited(["messages"], [[json.dumps(chat)]])) == [prompt]


def test_passages_belong_to_the_prompt(read):
    passage = "A long passage. " * 9 + "End."
    record = {"instruction": "Sum up.", "input": "Briefly.", "context": passage, "category": "summary"}
    [prompt] = read("dolly.json", json.dumps([record]))
    assert (prompt.text, prompt.context) == (f"Sum up.\n\nBriefly.\n\n{passage}", "summary")


def test_rows_without_a_prompt_are_counted(read, runtime):
    assert len(read("gaps.csv", "prompt,context\nHi,a\n,b\n")) == 1
    assert "missing from 1 of the 2 rows" in runtime.warnings[0]


BAD = {
    "empty.csv": ("", "no rows"),
    "unnamed.csv": ("id,words\n1,Hi", 'its columns are "id", "words"'),
    "twice.csv": ("prompt,Prompt\na,b", "two columns"),
    "commas.csv": ("prompt,context\nHi, you,talk", "row 2: found 3 cells"),
    "quotes.csv": ('prompt,context\nHi,a\n"Open,b\nNext,c', "line 3: the quotation marks"),
    "broken.jsonl": ('{"prompt": "a"}\n{"prompt": }', "line 2"),
    "deep.json": ("[" * 100_000, "nests"),
    "nested.json": (
        '[{"prompt": {"en": "Hi", "fr": "Salut"}}]',
        '"prompt.en" or "prompt.fr".*--prompt-column prompt.en',
    ),
    "tool.json": ('[{"messages": [{"role": "tool", "content": ""}]}]', "must end with a user's turn"),
    "role.json": ('[{"messages": [{"role": "narrator", "content": ""}]}]', 'column "messages".*role "narrator"'),
    "long.txt": ("x" * (entries.MAX_PROMPT_CHARACTERS + 1), "over the limit"),
    "unmarked.txt": ("Hello there".encode("utf-16-le"), "Save it as UTF-8"),
    "stray.csv": (delimited().encode() + b"caf\xe9,talk\n", "--encoding utf-8"),
    "fake.parquet": ("prompt\nHi", "not a readable Parquet"),
    "fake.eval": ("prompt\nHi", "not a readable Inspect"),
    "fake.xlsx": ("prompt\nHi", "not a readable Excel"),
    "slides.pdf": ("%PDF", "is not a CSV"),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_file_is_refused_with_its_cause(read, name):
    content, cause = BAD[name]
    with pytest.raises(InputError, match=cause):
        read(name, content)


@pytest.mark.parametrize(("module", "limit"), [(tables, "MAX_ROWS"), (archives, "MAX_FILE_BYTES")])
def test_a_file_past_a_limit_is_refused(read, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 5)
    with pytest.raises(InputError, match="limit"):
        read("big.csv", delimited())


def test_a_visitor_can_read_uploads_and_nothing_else(tmp_path):
    uploads = tmp_path / "uploads"
    uploads.mkdir()
    (uploads / "mine.txt").write_text("Mine")
    (tmp_path / "other.txt").write_text("Not mine")
    (uploads / "link.txt").symlink_to(tmp_path / "other.txt")
    runtime = Runtime(Cache(tmp_path), Access(token=False, trusted=False, uploads=uploads))
    assert load_source(str(uploads / "mine.txt"), Settings(), runtime)[0][0].text == "Mine"
    for name in ("../other.txt", "../absent.txt", "link.txt"):
        with pytest.raises(InputError, match="Upload the file"):
            load_source(str(uploads / name), Settings(), runtime)
