import cProfile
import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rlgg as rl
from rlgg.logs import files
from rlgg.logs.tables import delimited

CLEAN = (
    "step,algo,récompense,rate\n0,ppo,1234.5,0.25\n1000,ppo,-0.125,\n2000,ppo,3,0.5\n"
)
FORMS = {
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "declared": "sep=;\n" + CLEAN.replace(",", ";"),
    "German": "step;algo;récompense;rate\n0;ppo;1.234,5;25%\n"
    "1.000;ppo;-0,125;\n2.000;ppo;3;50 %",
    "thousands": CLEAN.replace("1234.5", '"1,234.5"').replace("1000", '"1,000"'),
    "percent": CLEAN.replace("0.25", "25%").replace(",0.5", ",50.0%"),
    "aligned": CLEAN.replace(",\n", ",-\n").replace(",", "   "),
    "padded": CLEAN.replace(",", " , "),
    "quoted": "".join('"' + x.replace(",", '","') + '"\n' for x in CLEAN.splitlines()),
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16 unmarked": CLEAN.encode("utf-16-be"),
    "Latin-1": CLEAN.encode("latin-1"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "title": "Results of May,,,\nExported,2024\n\n" + CLEAN,
    "comments": "# lr=0.1, seed=3\n" + CLEAN + "# done\n",
    "blank rows": CLEAN.replace("\n", "\n\n,,,\n"),
    "no last newline": CLEAN.rstrip(),
    "step's case": CLEAN.replace("step", " Global Step "),
    "index": ",step,algo,récompense,rate\n0,0,ppo,1234.5,0.25\n"
    "1,1000,ppo,-0.125,\n2,2000,ppo,3,0.5\n",
    "not available": CLEAN.replace(",\n", ",N/A\n"),
    "header again": CLEAN.replace(
        "2000,ppo,3,0.5", "rate,récompense,algo,step\n0.5,3,ppo,2000"
    ),
    "steps of a total": CLEAN.replace("0,ppo", "0/2000,ppo"),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("content", FORMS.values(), ids=FORMS)
def test_every_form_gives_the_clean_result(write, content):
    assert rl.read(write("a.csv", content)).to_numpy().tolist() == [
        ["a", "rate", 0, 0.25, "ppo"],
        ["a", "rate", 2000, 0.5, "ppo"],
        ["a", "récompense", 0, 1234.5, "ppo"],
        ["a", "récompense", 1000, -0.125, "ppo"],
        ["a", "récompense", 2000, 3, "ppo"],
    ]


@pytest.mark.parametrize(
    ("content", "point", "comma"),
    [('step,y\n1,"1,234"\n', 1234, 1.234), ("step;y\n1;1.234\n", 1.234, 1234)],
)
def test_an_ambiguous_number_asks_for_the_mark(write, content, point, comma):
    path = write("a.csv", content)
    with pytest.raises(rl.InputError, match=r"234' in the column 'y'.*decimal="):
        rl.read(path)
    assert rl.read(path, decimal=".")["value"].item() == point
    assert rl.read(path, decimal=",")["value"].item() == comma


def test_a_logged_nan_has_a_row_and_an_empty_cell_has_none(write):
    frame = rl.read(write("a.csv", "step,y,ok\n1,nan,True\n2,,False\n3,-inf,\n"))
    assert repr(frame["value"].tolist()) == "[1.0, 0.0, nan, -inf]"


def test_damaged_rows_are_skipped_and_placed(write):
    path = write(
        "a.csv", 'step,y,z\n1,1,1\n2,23,3,3\n4,44\n5,"5,5\n6,6,6\n7,\0\0,7\n8,8'
    )
    with pytest.warns(rl.DataWarning, match="4 damaged rows, at lines 3, 4, 5, 7"):
        assert rl.read(path)["value"].tolist() == [1, 6, 1, 6]


def test_a_number_that_was_cut_off_is_not_believed(write):
    rows = "".join(f"{step},0.{step}23456789\n" for step in range(1, 6))
    with pytest.warns(rl.DataWarning, match="line 6, the last"):
        assert len(rl.read(write("a.csv", "step,y\n" + rows[:-9]))) == 4


def test_cells_may_hold_lines_lists_and_dicts(write):
    table = pd.DataFrame({"step": [1, 2], "y": [3, 4], "text": ['a,\n"b"', "c\n\nd"]})
    path = write("a.csv", table.assign(hist="[1, 2]").to_csv(index=False) + "\n")
    assert rl.read(path).to_numpy().tolist() == [["a", "y", 1, 3], ["a", "y", 2, 4]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "No metrics"),
        ("step,y\n", "No metrics"),
        ("1,2\n3,4\n", "no header"),
        ("step,y\n1,0,5\n2,0,7\n", "header's 2 cells"),
        ("step,y\nearly,2\nlate,3\n", "step="),
        ("Name,State,Created,Runtime,loss\na,finished,2024-01-01,5,0.1\n", "no curves"),
    ],
)
def test_what_cannot_be_read_says_why(write, content, message):
    with pytest.raises(rl.InputError, match=message):
        rl.read(write("a.csv", content))


def test_spinning_up(write, points):
    path = write(
        "s0/progress.txt", "Epoch\tAverageEpRet\tTotalEnvInteracts\n0\t2.5\t4000\n"
    )
    assert points(rl.read(path)) == {
        "AverageEpRet": [(4000, 2.5)],
        "Epoch": [(4000, 0)],
    }


def test_a_wandb_chart_with_a_group_and_another_x(write):
    names = [
        f"{run} - acc{end}" for run in ("a - b", "g") for end in ("", "__MIN", "__MAX")
    ]
    header = '","'.join(["epoch", *names])
    content = f'"{header}"\n"1","5","5","5","","",""\n"2","","","","7","6","8"\n'
    frame = rl.read(write("export.csv", content))
    assert frame.attrs["step_name"] == "epoch"
    assert frame.to_numpy().tolist() == [
        ["a - b", "acc", 1, 5],
        ["g", "acc", 2, 7],
        ["g", "acc__MAX", 2, 8],
        ["g", "acc__MIN", 2, 6],
    ]


@given(
    cells=st.lists(st.tuples(st.floats(), st.none() | st.floats()), min_size=1),
    separator=st.sampled_from(",;\t"),
    ending=st.sampled_from(["\n", "\r\n"]),
    chunk=st.integers(5, 300),
)
def test_written_tables_read_back_exactly(
    write, monkeypatch, cells, separator, ending, chunk
):
    monkeypatch.setattr(files, "CHUNK", chunk)
    monkeypatch.setattr(files, "HEAD", 64)
    monkeypatch.setattr(delimited, "_BLOCK_BYTES_A_COLUMN", 40)
    cells = [*cells, (0.5, 0.5)]  # Empty cells at the end would say that b turned NaN.
    lines = [("step", "a", "b")]
    lines += [
        (str(i), repr(a), "" if b is None else repr(b))
        for i, (a, b) in enumerate(cells)
    ]
    decimal = "," if separator == ";" else "."
    content = "".join(separator.join(line) + ending for line in lines)
    path = write("a.csv", content.replace(".", decimal))
    expected = [a for a, _ in cells] + [b for _, b in cells if b is not None]
    assert repr(rl.read(path, decimal=decimal)["value"].tolist()) == repr(expected)


def test_rllib_progress(write):
    header = "r,timesteps_total,training_iteration,trial_id,pid,hist/r,config/lr\n"
    path = write("PPO/progress.csv", header + '2.5,100,1,ab_0,77,"[1, 2]",0.1\n')
    assert rl.read(path, config="lr").to_numpy().tolist() == [
        ["PPO", "r", 100, 2.5, "0.1"],
        ["PPO", "training_iteration", 100, 1, "0.1"],
    ]


def test_a_last_row_of_totals_is_no_run_but_a_run_called_total_is(tmp_path):
    path, rows = tmp_path / "sweep.csv", "job,step,score\na,10,0.1\na,20,0.3\n"
    path.write_text(rows + "Total,30,0.4\n")
    with pytest.warns(rl.DataWarning, match="last row, 'Total'"):
        assert rl.read(path)["value"].tolist() == [0.1, 0.3]
    path.write_text(rows + "Total,10,0.9\n")
    assert sorted(rl.read(path)["value"]) == [0.1, 0.3, 0.9]


ROWS = "0,1.5\n10,2.5\n"


@pytest.mark.parametrize(
    ("top", "section", "column"),
    [
        ("", "-----\nEnv: {}\nstep,y\n" + ROWS, "Env"),
        ("", "Env: {}\nSeed: 1\nstep\t\ty\n" + ROWS.replace(",", "\t"), "Env"),
        ("", "=== {} ===\nstep y\n" + ROWS.replace(",", " ") + "\n", "section"),
        ("step,y\n", "# {}\n" + ROWS, "section"),
    ],
)
def test_sections_keep_their_titles(write, top, section, column):
    frame = rl.read(write("a.txt", top + "".join(map(section.format, "ABC"))))
    assert frame[column].tolist() == list("AABBCC")
    assert (frame["run"].nunique(), frame["value"].tolist()) == (3, [1.5, 2.5] * 3)


def test_a_section_may_have_other_columns(write, points):
    path = write("a.csv", "Train\nstep,y\n" + ROWS + "\nEval\nstep,a,b\n10,3,4\n")
    assert points(rl.read(path)) == {
        "a": [(10, 3)], "b": [(10, 4)], "y": [(0, 1.5), (10, 2.5)],
    }  # fmt: skip


@pytest.mark.parametrize("cell", ["[{}]", "[[ {}]]", '"({},)"', "tensor([{}])"])
def test_a_boxed_number_is_a_point(write, cell):
    rows = "".join(f"{i},{cell.format(i / 2)}\n" for i in range(3))
    assert rl.read(write("a.csv", "step,y\n" + rows))["value"].tolist() == [0, 0.5, 1]


def test_blank_lines_are_no_rows(write, points):
    assert points(rl.read(write("loss.txt", "1\n\n2\n\n\n"))) == {
        "loss": [(0, 1), (1, 2)]
    }


@pytest.mark.parametrize(("name", "separator"), [("a.csv", ","), ("a.txt", "\t")])
def test_a_header_that_grows_keeps_the_rows_above_it(write, points, name, separator):
    later = "".join(f"{step},7,{step}\n" for step in range(3, 9))
    text = "step,y\n1,1\n2,2\nstep,z,y\n" + later
    frame = rl.read(write(name, text.replace(",", separator)))
    assert points(frame)["y"] == [(step, step) for step in range(1, 9)]


def test_rows_above_the_first_header_are_named(write):
    with pytest.warns(rl.DataWarning, match="rows, at lines 1, 2"):
        assert len(rl.read(write("a.csv", "1,1\n2,2\nstep,y\n3,3\n4,4\n"))) == 2


def test_two_runs_stacked_within_each_metric_of_a_long_table(write):
    rows = (f"{key},{i % 5},{i}\n" for key in "yz" for i in range(10))
    with pytest.warns(rl.DataWarning, match="listed 2 times over"):
        frame = rl.read(write("a.csv", "metric,step,value\n" + "".join(rows)))
    assert frame.groupby(["run", "metric"], observed=True).size().tolist() == [5] * 4


def test_an_editors_backup_is_no_run(write):
    write("runs/a.csv", CLEAN), write("runs/a.csv~", CLEAN)
    assert set(rl.read("runs")["run"]) == {"a"}


def test_a_run_on_two_axes_is_named_for_neither(write):
    write(
        "run/metrics.jsonl", '{"env_steps": 0, "y": 1}\n{"env_steps": 9000, "y": 2}\n'
    )
    write("run/progress.csv", "iteration,z\n1,1\n2,2\n")
    assert rl.read("run").attrs["step_name"] == "step or iteration"


def test_a_long_start_of_ascii_may_go_on_as_utf8(write):
    rows = "".join(f"the first of the methods,{i},1\n" for i in range(6000))
    frame = rl.read(write("a.csv", f"method,step,y\n{rows}β-PPO,0,1\n"))
    assert "β-PPO" in set(frame["method"])


@pytest.mark.parametrize("name", ["sparse.csv", "sparse.jsonl"])
def test_a_sparse_log_takes_no_python_call_for_each_number(write, name):
    numbers = np.random.default_rng(0).uniform(1, 2, (2000, 200))
    numbers[1::2, 100:] = np.nan
    table = pd.DataFrame(numbers).add_prefix("y").rename_axis("step").reset_index()
    is_csv = name.endswith(".csv")
    lines = table.to_json(orient="records", lines=True)
    path = write(name, table.to_csv(index=False) if is_csv else lines)
    rl.read(path)  # The first read also imports.
    with cProfile.Profile(builtins=False) as profile:
        points = len(rl.read(path))
    assert points == 300_000
    assert sum(entry.callcount for entry in profile.getstats()) < points / 2


def test_a_file_that_ends_within_a_character(write, points):
    content = "step,y\n1,0.5\n2,0.7\n".encode("utf-16")[:-1]
    assert points(rl.read(write("a.csv", content))) == {"y": [(1, 0.5), (2, 0.7)]}


def test_a_padded_table_that_is_cut_off_keeps_its_columns(write, points):
    content = "step\ta\tb\tc\n1\t\t2\t3\t4\n2\t5\t6\t7\n3\t8\t9\t1\n4\t"
    content = content.replace("step\t", "step\t\t")
    assert points(rl.read(write("a.tsv", content)))["a"] == [(1, 2), (2, 5), (3, 8)]


def test_levels_of_names_over_no_rows(write):
    with pytest.raises(rl.InputError, match="No metrics"):
        rl.read(write("a.csv", "algo,ppo,ppo\nseed,0,1\nstep,,\n"))


def test_an_encoding_whose_byte_order_mark_is_missing(write):
    with pytest.raises(rl.InputError, match=r"'a\.csv'.*BOM.*encoding="):
        rl.read(write("a.csv", "step,y\n1,2\n"), encoding="utf-16")
