"""link, from CSV as people save it."""

import csv
import datetime
import io
import random
import tomllib
from pathlib import Path

import pytest

HEADER = ["id", "first name", "surname", "born", "town", "height"]
TWICE = 60


def people():
    """200 people; the first 60 are recorded again, each with one value changed."""
    rng = random.Random(1)

    def word():
        return "".join(rng.choice("bdfgklmnprst") + rng.choice("aeiouéö") for _ in range(3)).title()

    def born():
        return datetime.date(1940, 1, 1) + datetime.timedelta(rng.randrange(20000))

    rows = [
        [f"p{n}", word(), word(), born(), f"{word()}, {word()}", rng.randrange(1500, 2000) / 10]
        for n in range(200)
    ]
    for n in range(TWICE):
        again = [f"q{n}", *rows[n][1:]]
        column = [1, 2, 4][n % 3]
        again[column] = again[column][:-1] if n % 2 else ""
        rows.append(again)
    return rows


def text(rows=None, header=HEADER, date=datetime.date.isoformat, number=str, **dialect):
    out = io.StringIO()
    rows = [[*row[:3], date(row[3]), row[4], number(row[5])] for row in rows or people()]
    csv.writer(out, **{"lineterminator": "\n", **dialect}).writerows([header, *rows])
    return out.getvalue()


def read(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def link(tilewright, content, *options):
    Path("people.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    tilewright.report = tilewright.json("link", "people.csv", "--id", "id", "-o", "pairs.csv", *options)
    return read("pairs.csv")


@pytest.mark.parametrize("backend", ["auto", "wgpu"])
def test_it_needs_no_configuration(tilewright, backend):
    header, *pairs = link(tilewright, text(), "--backend", backend, "--clusters", "clusters.csv")
    assert header == ["left_id", "right_id", "weight", "probability"] + [
        f"{name}_level" for name in HEADER[1:]
    ]
    assert [pair[:2] for pair in pairs] == [[f"p{n}", f"q{n}"] for n in range(TWICE)]
    report = tilewright.report
    assert (report["compared"], report["pairs"], report["clusters"]) == (260 * 259 // 2, TWICE, 200)
    for pair in pairs:
        weights = [
            {level["level"]: level["weight"] for level in field["levels"]} for field in report["fields"]
        ]
        total = sum(field.get(int(level), 0) for field, level in zip(weights, pair[4:], strict=True))
        odds = 2**total * report["prior"] / (1 - report["prior"])
        assert [float(value) for value in pair[2:4]] == pytest.approx([total, odds / (1 + odds)], abs=1e-3)
    clusters = [[f"p{n}", str(n)] for n in range(200)] + [[f"q{n}", str(n)] for n in range(TWICE)]
    assert read("clusters.csv") == [["id", "cluster"], *clusters]


def spelled(pattern):
    return lambda: text(date=lambda date: date.strftime(pattern))


SAVED = {
    "semicolons and decimal commas": lambda: text(delimiter=";", number=lambda n: str(n).replace(".", ",")),
    "tabs": lambda: text(delimiter="\t"),
    "a byte-order mark and CRLF": lambda: "\ufeff" + text(lineterminator="\r\n"),
    "UTF-16": lambda: text(delimiter="\t").encode("utf-16"),
    "carriage returns": lambda: text(lineterminator="\r"),
    "spaces before quotes": lambda: text(quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "empty rows": lambda: text().replace("\np1", "\n\n,,,,,\n \np1") + ",,,,,\n\n",
    "a title": lambda: 'Members, by id\n"Exported 2 May";;\n\n' + text(),
    "a separator line": lambda: "sep=;\n" + text(delimiter=";"),
    "empty last columns": lambda: text().replace("\n", ",,\n"),
    "the header again": lambda: text().replace("\nq0,", "\n" + ",".join(HEADER).upper() + "\nq0,"),
    "capitals": lambda: text().upper().replace("\nP", "\np").replace("\nQ", "\nq"),
    "decomposed letters": lambda: text().replace("é", "e\u0301"),
    "NA for blanks": lambda: text().replace(",,", ",NA,"),
    "padded numbers": lambda: text(number=lambda n: f"{n:.3f}"),
    "day first": spelled("%d/%m/%Y"),
    "month first": lambda: text(date=lambda date: f"{date.month}/{date.day}/{date.year}"),
    "points": spelled("%d.%m.%Y"),
    "eight digits": spelled("%Y%m%d"),
    "eight digits, day first": spelled("%d%m%Y"),
    "SAS dates": spelled("%d%b%Y"),
    "day numbers among dates": lambda: text(
        date=lambda date: f"{(date - datetime.date(1899, 12, 30)).days}.0" if date.day % 2 else date
    ),
    "month names": spelled("%B %d, %Y"),
    "short month names": spelled("%d-%b-%Y"),
    "midnight": spelled("%Y-%m-%dT00:00:00"),
    "days since 1900": lambda: text(date=lambda date: (date - datetime.date(1899, 12, 30)).days),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tilewright, way):
    assert link(tilewright, SAVED[way]())[1:] == link(tilewright, text())[1:]


def test_two_files_may_differ_in_form(tilewright):
    rows = people()
    right = text(
        rows[200:], ["ID", "First_Name", *HEADER[2:]], lambda date: date.strftime("%d.%m.%y"), delimiter=";"
    )
    Path("right.csv").write_text(right, encoding="utf-8")
    pairs = link(tilewright, text(rows[:200]), "right.csv", "--clusters", "clusters.csv")[1:]
    assert [pair[:2] for pair in pairs] == [[f"p{n}", f"q{n}"] for n in range(TWICE)]
    assert {pair[6] for pair in pairs} == {"5"}, "the dates are equal"
    assert read("clusters.csv")[201] == ["q0", "0", "right"]


def test_a_saved_spec_gives_the_same_pairs_and_can_be_edited(tilewright):
    pairs = link(tilewright, text(), "--save-spec", "spec.toml")
    saved = Path("spec.toml").read_text()
    assert link(tilewright, text(), "--spec", "spec.toml", "--save-spec", "again.toml") == pairs
    assert Path("again.toml").read_text() == saved and tomllib.loads(saved)["version"] == 1

    Path("spec.toml").write_text(
        '[[field]]\ncolumn = "born"\nmeasure = "date"\n'
        '[[field]]\ncolumn = "surname"\nmeasure = "osa"\nthresholds = [1]\nm = [0.25, 0.75]\n'
    )
    assert link(tilewright, text(), "--spec", "spec.toml")[0][4:] == ["born_level", "surname_level"]
    assert [level["m"] for level in tilewright.report["fields"][1]["levels"]] == [0.75, 0.25]


def test_a_spec_of_version_1_keeps_its_meaning(tilewright):
    Path("spec.toml").write_text(
        'version = 1\nmatches_per_record = 0.5\n[[field]]\ncolumn = "town"\nkind = "text"\n'
        'measure = "jaro-winkler"\nthresholds = [1.0, 0.9]\nbands = [0.5]\n'
        "m = [0.1, 0.2, 0.3, 0.4]\nu = [0.8, 0.1, 0.075, 0.025]\n"
    )
    table = "id,town\na,Lima\nb,LIMA\nc,Limas\nd,Oslo\ne,Quito\n"
    pairs = link(tilewright, table, "--spec", "spec.toml", "--threshold", "0.3")[1:]
    assert [(*pair[:3], round(float(pair[3]), 4), pair[4]) for pair in pairs] == [
        ("a", "b", "4.0000", 0.8421, "4"),
        ("a", "c", "1.0000", 0.4, "2"),
        ("b", "c", "1.0000", 0.4, "2"),
    ]


def test_blocks_and_ignored_columns(tilewright):
    header, *pairs = link(tilewright, text(), "--block", "surname, born", "--ignore", "Born")
    assert "born_level" not in header and tilewright.report["compared"] == len(pairs) == 2 * TWICE // 3


def test_ids_that_look_like_formulas_stay_text(tilewright):
    ids = {
        "p0": "=1+1",
        "q0": "@SUM(A1)",
        "p1": "+44 20",
        "q1": "-x",
        "p2": "-7",
        "q2": "'=1+1",
        "p3": 'a,"b"',
    }
    rows = [[ids.get(row[0], row[0]), *row[1:]] for row in people()]
    header, *pairs = link(tilewright, text(rows, ["id", "=name", *HEADER[2:]]), "--clusters", "clusters.csv")
    written = [["'=1+1", "'@SUM(A1)"], ["'+44 20", "'-x"], ["-7", "''=1+1"], ['a,"b"', "q3"]]
    assert [pair[:2] for pair in pairs[:4]] == written and header[4] == "'=name_level"
    assert read("clusters.csv")[1] == ["'=1+1", "0"]


def test_the_summary_explains_the_levels(tilewright):
    Path("people.csv").write_text(text(), encoding="utf-8")
    printed = tilewright.run("link", "people.csv", "--id", "id", "-o", "pairs.csv").stdout
    for part in ["surname, by jaro-winkler", "similarity ≥ 0.92", "edits ≤ 1", "33,670 compared, 60 match"]:
        assert part in printed


def early_days():
    return text(date=lambda date: f"{date.day % 12 + 1:02}/{date.month:02}/{date.year}")


def test_the_order_of_dates_can_be_given(tilewright):
    assert len(link(tilewright, early_days(), "--dates", "dmy")) == 1 + TWICE


def test_the_order_given_does_not_override_a_file_that_shows_its_own(tilewright):
    rows = [[*row[:3], row[3].replace(day=row[3].day % 12 + 1), *row[4:]] for row in people()]
    rows[100][3] = datetime.date(1980, 1, 31)
    Path("right.csv").write_text(
        text(rows[200:], date=lambda date: date.strftime("%m/%d/%Y")), encoding="utf-8"
    )
    left = text(rows[:200], date=lambda date: date.strftime("%d/%m/%Y"))
    assert [pair[6] for pair in link(tilewright, left, "right.csv", "--dates", "mdy")[1:]] == ["5"] * TWICE


def test_times_of_day_tell_records_apart(tilewright):
    rng = random.Random(2)
    rows = [
        f"2024-05-01 {n // 40:02}:{n % 40:02}:{rng.randrange(60):02},{rng.randrange(10**5) / 100}"
        for n in range(400)
    ]
    table = "id,at,amount\n" + "".join(f"{n},{row}\n" for n, row in enumerate(rows + rows[:50]))
    assert [pair[:2] for pair in link(tilewright, table)[1:]] == [[str(n), str(400 + n)] for n in range(50)]


def test_a_level_that_training_never_saw_is_no_evidence(tilewright):
    link(tilewright, text(date=lambda date: date.replace(year=2024, month=3, day=date.day % 28 + 1)))
    assert tilewright.report["fields"][2]["levels"][-1]["weight"] <= 0.01


BAD = {
    "a repeated id": (
        lambda: "Title\n\n" + text().replace("\np7,", "\n\np3,"),
        [],
        "line 12: the id `p3` is already on line 7",
    ),
    "a blank id": (lambda: text(lineterminator="\r\n").replace("\np7,", "\n,"), [], "line 9: `id` is blank"),
    "no id column": (
        lambda: "Title\n" + text().replace("id,", "key,"),
        [],
        "line 2: there is no column `id` among key,",
    ),
    "a missing column": (text, ["--block", "zip"], "people.csv, line 1: there is no column `zip`"),
    "a misspelt --ignore": (text, ["--ignore", "twon"], "there is no column `twon`"),
    "two columns of one name": (lambda: text().replace("town", "Surname"), [], "two columns named `surname`"),
    "a column in one file only": (text, ["other.csv"], "other.csv, line 1: there is no column `first name`"),
    "a short row": (lambda: text() + "z,Ann\n", [], "line 262: this row has 2 cells"),
    "an open quote": (lambda: 'id,a\n1,x\n2,"y\n3,z\n', [], "line 3: a quote opens here and is not closed"),
    "stray quotes": (lambda: 'id,a,b\n1,x,"tall\n2,y,z\n3,w,5 11"\n', [], "line 2: a quote opens here"),
    "ambiguous dates": (early_days, [], "in `born` can be read in more than one order"),
    "dates in two orders": (
        lambda: text(date=lambda date: date.strftime("%d/%m/%Y" if date.year % 2 else "%m/%d/%Y")),
        [],
        "in another order than other dates",
    ),
    "Latin-1": (lambda: "id,a\n1,x\n2,é\n".encode("latin-1"), [], "line 3: this is not UTF-8"),
    "an empty file": (lambda: "", [], "people.csv: it is empty"),
    "no records": (lambda: "id,name\n", [], "no records"),
    "nothing to compare": (lambda: "id,name\n1,\n2,\n", [], "no column is left"),
    "a threshold above 1": (text, ["--threshold", "50"], "from 0 to 1"),
    "a value that the spec cannot read": (
        text,
        ["--spec", "numeric.toml"],
        "people.csv, line 2: field `town`",
    ),
    "a misspelt spec": (text, ["--spec", "misspelt.toml"], "unknown field `threshold`"),
    "a spec from a later release": (text, ["--spec", "later.toml"], "version 1, not 2"),
    "an output that is the input": (text, ["--clusters", "people.csv"], "it is one of the inputs"),
    "one file for two outputs": (text, ["--save-spec", "./pairs.csv"], "named for two outputs"),
}


@pytest.mark.parametrize("case", BAD)
def test_bad_input_is_named_and_loses_nothing(tilewright, case):
    content, options, cause = BAD[case]
    content = content()
    Path("people.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    field = '[[field]]\ncolumn = "town"\nmeasure = "numeric"\n'
    files = {
        "numeric.toml": field,
        "misspelt.toml": field + "threshold = [1]",
        "later.toml": "version = 2\n" + field,
    }
    for name, held in (files | {"other.csv": "id,surname\n1,x\n", "pairs.csv": "old"}).items():
        Path(name).write_text(held)
    done = tilewright.run("link", "people.csv", *options, "--id", "id", "-o", "pairs.csv")
    assert (done.returncode, done.stdout) == (2, "") and cause in done.stderr, done.stderr
    assert Path("pairs.csv").read_text() == "old"
