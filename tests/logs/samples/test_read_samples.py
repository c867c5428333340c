import gzip
import json
import tracemalloc
import uuid

import fsspec
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rlgg as rl
from rlgg.logs.decode.json_text import stream_items

FIRST = ["run", "step", "benchmark", "problem", "score"]


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def verl(step, solved, order=(0, 1, 2)):
    """Two samples of three problems, with a shaped score beside the accuracy."""
    return [
        {
            "input": f"user\nWhat is {n} + {n}?\nassistant\n",
            "output": "Let me think. " * 20,
            "gts": str(2 * n),
            "score": 1.0 if n < solved else -1.0,
            "step": step,
            "acc": n < solved,
            "pred": "4",
        }
        for n in order
        for _ in range(2)
    ]


@pytest.fixture
def dumps(write):
    for run, solved in ("grpo", 2), ("dapo", 3):
        write(f"dumps/{run}/0.jsonl", lines(verl(0, 1)))
        write(f"dumps/{run}/10.jsonl", lines(verl(10, solved, order=(2, 0, 1))))
    return "dumps"


def means(samples, *keys):
    found = samples.groupby([*keys], observed=True)["score"].mean()
    return found.round(6).to_dict()


def test_a_folder_of_verl_dumps(dumps):
    samples = rl.read_samples(dumps)
    assert list(samples)[:5] == FIRST
    assert set(list(samples)[5:]) == {"acc", "logged_score", "characters", "answer"}
    assert samples["step"].dtype == "int64"
    assert means(samples, "run", "step") == {
        ("dapo", 0): 0.333333,
        ("dapo", 10): 1,
        ("grpo", 0): 0.333333,
        ("grpo", 10): 0.666667,
    }
    assert rl.read_samples(dumps, score="score")["score"].min() == -1


def test_problems_are_matched_by_text_and_not_by_position(dumps):
    scores = means(rl.read_samples("dumps/grpo"), "problem", "step")
    pairs = sorted((scores[p, 0], scores[p, 10]) for p, step in scores if step == 0)
    assert pairs == [(0, 0), (0, 1), (1, 1)]


def test_one_prompt_with_two_answers_is_two_problems(write):
    rows = [{"input": "<image> How many?", "gts": n, "score": 1} for n in (3, 4, 3)]
    assert rl.read_samples(write("0.jsonl", lines(rows)))["problem"].nunique() == 2


def test_a_rollout_with_several_outputs_is_one_sample(write):
    problem = uuid.UUID(int=7)
    rows = [
        verl(5, solved)[0] | {"uid": f"{problem}_{rollout}_{output}"}
        for rollout, outputs, solved in [(0, 3, 1), (1, 1, 0)]
        for output in range(outputs)
    ]
    samples = rl.read_samples(write("5.jsonl", lines(rows)))
    assert samples["score"].tolist() == [1, 0]
    assert samples["problem"].nunique() == 1


def test_a_rollouts_problem_is_that_of_its_first_output(write):
    rows = [
        {
            "input": f"q{p} {r * o}",
            "output": "xy",
            "score": r,
            "uid": f"{uuid.UUID(int=p)}_{r}_{o}",
        }
        for o in (1, 0)
        for p in range(3)
        for r in range(2)
    ]
    samples = rl.read_samples(write("0.jsonl", lines(rows)))
    assert samples["problem"].value_counts().tolist() == [2, 2, 2]
    assert set(samples["characters"]) == {4}


def test_verls_missing_accuracy_is_wrong_unless_its_source_has_none(write):
    rows = [("a", 1), ("a", None), ("b", None)]
    rows = [
        {"input": i, "gts": 1, "score": 0.5, "data_source": s, "acc": acc}
        for i, (s, acc) in enumerate(rows)
    ]
    assert rl.read_samples(write("0.jsonl", lines(rows)))["score"].tolist() == [
        1,
        0,
        0.5,
    ]


def trl(write, step, **columns):
    table = {"step": step, "prompt": list("aabb"), "completion": "x"} | columns
    write(
        f"out/completions/completions_{step}.parquet", pd.DataFrame(table).to_parquet()
    )


def test_trls_score_is_the_columns_that_explain_the_advantage(write):
    extras = {"gold": [7, 7, 9, 9], "words": [3, 8, 1, 4]}
    trl(write, 1, accuracy=[1, 0, 1, 0], check=-2.5, **extras, advantage=[1, -1, 1, -1])
    trl(
        write,
        2,
        accuracy=[1, 0, 1, 0],
        check=[0, 3, 0, 0],
        **extras,
        advantage=[-1, 1, 1, -1],
    )
    with pytest.warns(rl.DataWarning, match="sum of 'accuracy', 'check' and not"):
        assert means(rl.read_samples("out"), "step") == {1: -2, 2: 1.25}


def test_trls_weighted_rewards_need_a_name(write):
    trl(write, 1, a=[1, 0, 1, 0], b=[0, 2, 0, 0], advantage=[1, -1, -1, 1])
    with pytest.raises(rl.InputError, match=r"No sum of 'a', 'b' explains.*score="):
        rl.read_samples("out")


ROLLOUTS = [
    {"is_correct": True, "pred_value": 4, "text": "private", "reasoning": "private"},
    {"is_correct": False, "pred_value": "5", "text": "private, too"},
    {"is_correct": True, "pred_value": "4.0", "text": ""},
]
SIDE_BY_SIDE = {k: [r[k] for r in ROLLOUTS] for k in ROLLOUTS[1]}
PROBLEM = {"question": "A private question here?", "answer": "4", "n_correct": 2}
NESTINGS = {
    "records.jsonl": lines([PROBLEM | {"rollouts": ROLLOUTS, "step": 7}]),
    "lists.jsonl": lines([PROBLEM | SIDE_BY_SIDE | {"step": 7}]),
    "twice.jsonl": lines([{"step": 7, "results": [PROBLEM | {"tries": ROLLOUTS}]}]),
    "document.json": json.dumps({"rows": [PROBLEM | {"tries": ROLLOUTS}], "step": 7}),
    "flat.csv": pd.DataFrame(ROLLOUTS).assign(**PROBLEM, step=7).to_csv(index=False),
}


@pytest.mark.parametrize("name", NESTINGS)
def test_rollouts_keep_a_length_and_an_answers_hash_but_no_text(write, name):
    samples = rl.read_samples(write(name, NESTINGS[name]))
    assert samples[["step", "score"]].to_numpy().tolist() == [[7, 1], [7, 0], [7, 1]]
    assert samples["characters"].fillna(0).tolist() == [7, 12, 0]
    assert pd.factorize(samples["answer"])[0].tolist() == [0, 1, 0]
    assert "private" not in samples.to_csv()


@pytest.mark.parametrize("form", [list, pd.DataFrame])
@pytest.mark.parametrize(
    "row, metric",
    [
        ({"rollouts": ROLLOUTS}, "is_correct"),
        (SIDE_BY_SIDE, "is_correct"),
        ({"n_samples": 3}, "n_correct"),
        ({"n_samples": 3}, "score"),
    ],
)
def test_rollouts_may_be_listed_or_counted_in_memory(form, row, metric):
    table = rl.compare_checkpoints(form([PROBLEM | row]), metric, problem="question")
    assert table["estimate"].tolist() == [2 / 3]


@pytest.mark.parametrize(
    "table",
    ["item,verdict\n7,PASS\n8,FAIL", "em,f1\n1,0.9\n0,0.2", "label,ok\n0,1\n1,0"],
)
def test_the_score_among_other_numbers(write, table):
    rows = map(",".join, zip(["qid", "p", "q"], table.split(), strict=True))
    assert rl.read_samples(write("a.csv", "\n".join(rows)))["score"].tolist() == [1, 0]


@pytest.mark.parametrize("path", ["{m}/{b}", "{b}/{m}/step5", "{m}_{b}"])
def test_known_benchmarks_in_paths_are_no_runs(write, path):
    sizes = {"aime24": 2, "gsm8k": 3, "ours": 4}
    for model in "base", "grpo":
        for name, size in sizes.items():
            rows = ({"id": i, "score": 1} for i in range(size))
            write(f"e/{path.format(m=model, b=name)}.jsonl", lines(rows))
    table = rl.compare_checkpoints("e", "score", problem="problem", baseline="base")
    found = table[["benchmark", "series", "n"]].to_numpy().tolist()
    assert found == [[b, m, n] for b, n in sizes.items() for m in ("base", "grpo")]


def test_a_model_may_be_named_for_what_it_was_trained_on(write):
    for name in "sft_gsm8k", "sft_math500":
        write(f"e/{name}.jsonl", '{"qid": 1, "score": 1}\n')
    assert rl.read_samples("e")[["run", "benchmark"]].nunique().tolist() == [2, 1]


def test_a_score_keeps_the_way_of_the_column_that_it_was(write):
    samples = rl.read_samples(write("a.csv", "step,qid,loss\n1,a,3\n2,a,1\n"))
    table = rl.compare_checkpoints(samples, "score", problem="problem")
    assert table["best"].tolist() == [False, True]


def test_the_only_id_of_a_thing_is_the_problem(write):
    path = write("a.csv", "model_id,episode_id,puzzle_id,solved\nm,1,p,1\nm,2,p,0\n")
    assert rl.read_samples(path)["problem"].tolist() == ["p", "p"]


def test_the_turns_of_a_rollout_are_no_samples(write):
    row = {"task_id": 1, "reward": 1, "turns": [{"reward": 0}, {"reward": 0}]}
    assert rl.read_samples(write("a.jsonl", lines([row])))["score"].tolist() == [1]


@pytest.mark.parametrize("header", ["n_correct,n_rollouts", "correct,total", "c,n"])
def test_counts_stand_for_samples(write, header):
    samples = rl.read_samples(write("a.csv", f"qid,{header}\na,1,4\nb,2,2\n"))
    assert samples["score"].tolist() == [1, 0, 0, 0, 1, 1]
    with pytest.raises(rl.InputError, match="named like counts"):
        rl.read_samples(write("b.csv", f"qid,{header}\na,5,4\n"))


@pytest.mark.parametrize("ids", [("012", "012"), ("0123", "01"), ("25", "147", "19")])
def test_ids_may_start_again_in_each_subject(write, ids):
    rows = "".join(f"s{i},{q},1\n" for i, own in enumerate(ids) for q in own)
    samples = rl.read_samples(write("a.csv", f"subject,qid,score\n{rows}"))
    assert (samples["run"].nunique(), samples["problem"].nunique()) == (1, len(samples))


@pytest.mark.parametrize("name", ["extract_method", "category", "ending"])
def test_how_a_sample_turned_out_is_no_run_and_no_subject(write, name):
    labels = {"p": "aaab", "q": "aabb", "r": "aaaa"}
    rows = "".join(f"{q},{label},1\n" for q in labels for label in labels[q])
    samples = rl.read_samples(write("a.csv", f"qid,{name},score\n{rows}"))
    assert (samples["run"].nunique(), samples["problem"].nunique()) == (1, 3)


@pytest.mark.parametrize(
    "keys, ids, column",
    [
        ("xy", "pp", "run"),
        ("xy", "pq", "benchmark"),
        (("step_1", "step_2"), "pp", "step"),
    ],
)
def test_the_keys_above_lists_of_samples(write, keys, ids, column):
    content = {
        key: [{"qid": f"{letter}{i}", "score": 1} for i in range(2)]
        for key, letter in zip(keys, ids, strict=True)
    }
    counts = rl.read_samples(write("a.json", json.dumps(content)))[FIRST[:3]].nunique()
    assert counts[counts > 1].to_dict() == {column: 2}


def test_the_only_key_above_a_list_may_give_its_step(write):
    content = {"step_50": [{"qid": i, "score": 1} for i in range(2)]}
    samples = rl.read_samples(write("a.json", json.dumps(content)))
    assert samples[FIRST[:3]].drop_duplicates().to_numpy().tolist() == [
        ["a", 50, "all"]
    ]


def test_samples_take_reads_options(write):
    path = write("a.csv", "1;1000;é;1,234\n2;2000;é;2,500\n".encode("cp850"))
    names = ["round", "seen", "qid", "score"]
    options = {"columns": names, "encoding": "cp850", "step": "seen"}
    with pytest.raises(rl.InputError, match="decimal="):
        rl.read_samples(path, **options)
    samples = rl.read_samples(path, decimal=",", **options)[
        ["step", "problem", "score"]
    ]
    assert samples.to_numpy().tolist() == [[1000, "é", 1.234], [2000, "é", 2.5]]


def test_a_missing_score_is_not_a_zero(write):
    text = '{"qid": 1, "score": 1}\n{"qid": 2, "score": null}\n{"qid": 3}\n'
    text += '{"qid": 4, "score": NaN}\n{"qid": 5, "score": 0}\n'
    with pytest.warns(rl.DataWarning, match=r"3 of 5 .* no score, in .a\.jsonl"):
        samples = rl.read_samples(write("a.jsonl", text))
    assert means(samples, "problem") == {"1": 1, "5": 0}


def test_a_file_that_is_still_being_written(write):
    path = write("val/0.jsonl", lines(verl(0, 1))[:-40])
    write("val/10.jsonl", "")
    with pytest.warns(rl.DataWarning, match="1 damaged record, at line 6"):
        assert len(rl.read_samples(path.parent)) == 5


@pytest.mark.parametrize("as_messages", [True, False])
def test_trl_completions(write, as_messages):
    for step in 10, 20:
        texts = ["One and one?", "One and one?", "Two and two?"]
        prompts = [[{"role": "user", "content": text}] for text in texts]
        table = {
            "step": step,
            "prompt": prompts if as_messages else texts,
            "completion": ["2", "3", "4"],
            "accuracy_reward": [1, 0, None],
            "format_reward": [0.5, 0.5, 0.5],
            "advantage": [1.0, -1.0, 0.0],
        }
        name = f"out/completions/completions_{step:05d}.parquet"
        write(name, pd.DataFrame(table).to_parquet())
    with pytest.warns(rl.DataWarning, match="and 1 more: The score is the sum of"):
        samples = rl.read_samples("out")
    assert {"accuracy_reward", "format_reward", "advantage"} < set(samples)
    assert samples["score"].tolist() == [1.5, 0.5, 0.5] * 2
    assert (set(samples["run"]), samples["problem"].nunique()) == ({"out"}, 2)
    assert set(rl.read_samples("out", score="format_reward")["score"]) == {0.5}


TABLE = pd.DataFrame(
    {
        "model": ["base", "base", "ours", "ours"],
        "global_step": [0, 0, 50, 50],
        "dataset": "aime",
        "question_id": ["1.1", "1.10", "1.10", "1.1"],
        "response": ['It is "4",\nor so.\n' * 9000, "b", "c", "d"],
        "finish_reason": ["stop", "length", "stop", "stop"],
        "correct": [True, False, True, True],
        "length": [10.5, 20, 30, 40],
    }
)
WRITERS = {
    "a.csv": lambda: TABLE.to_csv(index=False),
    "b.csv": lambda: "Results\n\n" + TABLE.to_csv(sep=";", decimal=","),
    "a.tsv": lambda: TABLE.to_csv(sep="\t", index=False).encode("utf-16"),
    "a.jsonl": lambda: TABLE.to_json(orient="records", lines=True),
    "a.json": lambda: TABLE.to_json(orient="records", indent=1),
    "b.json": lambda: json.dumps({"args": {"n": 1}, "rows": TABLE.to_dict("records")}),
    "a.csv.gz": lambda: gzip.compress(TABLE.to_csv(index=False).encode()),
    "a.parquet": TABLE.to_parquet,
}


@pytest.mark.parametrize("name", WRITERS)
def test_any_table_with_a_problem_column(write, name):
    samples = rl.read_samples(write(name, WRITERS[name]()))
    assert samples[[*FIRST, "length", "finish_reason"]].to_numpy().tolist() == [
        ["base", 0, "aime", "1.1", 1, 10.5, "stop"],
        ["base", 0, "aime", "1.10", 0, 20, "length"],
        ["ours", 50, "aime", "1.10", 1, 30, "stop"],
        ["ours", 50, "aime", "1.1", 1, 40, "stop"],
    ]
    assert "response" not in samples


def test_a_spreadsheets_numbers(write):
    text = "qid;score;length\n1.0;0,5;1.200\n2.0;0,125;30\n"
    samples = rl.read_samples(write("a.csv", text))[["problem", "score", "length"]]
    assert samples.to_numpy().tolist() == [["1", 0.5, 1200], ["2", 0.125, 30]]


def test_a_workbook_and_a_markdown_table(write):
    with pd.ExcelWriter("a.xlsx") as book:
        for name, score in ("base", 0), ("ours", 1):
            pd.DataFrame({"qid": [7], "score": score}).to_excel(book, sheet_name=name)
    assert means(rl.read_samples("a.xlsx"), "run") == {"base": 0, "ours": 1}
    path = write("a.md", "| qid | score |\n|:--|--:|\n| p | 0.5 |\n")
    assert rl.read_samples(path).iloc[0].tolist() == ["a", 0, "all", "p", 0.5]


def test_a_record_that_lists_its_samples(write):
    row = {"question": "What is one and one?", "pred": ["2", "3"], "score": [1, 0]}
    samples = rl.read_samples(write("a.jsonl", lines([row | {"tokens": [5, 9]}])))
    assert samples[["score", "tokens"]].to_numpy().tolist() == [[1, 5], [0, 9]]


@pytest.mark.parametrize(
    "header, rows, runs",
    [
        ("algo,seed", ["a,0", "a,1"], ["seed=0", "seed=1"]),
        ("label,sample", ["sft,0", "rl,0"], ["sft", "rl"]),
        ("status,sample", ["ok,0", "cut,1"], ["a"]),
        ("checkpoint,x", ["base,0", "grpo/step50,0"], ["base", "grpo"]),
        ("model,x", [",0", "m,0"], ["a", "m"]),
        ("model,x", ["m/checkpoint-5,0", "m/checkpoint-9,0"], ["a"]),
    ],
)
def test_the_columns_that_tell_runs_apart(write, header, rows, runs):
    body = "".join(f"{row},{problem},1\n" for row in rows for problem in "pq")
    samples = rl.read_samples(write("a.csv", f"{header},qid,score\n{body}"))
    assert list(samples["run"].cat.categories) == runs


def test_an_outcome_that_every_problem_has_does_not_split_runs(write):
    rows = "p,yes,1\np,no,0\np,no,0\nq,yes,1\nq,yes,1\nq,no,0\n"
    assert set(rl.read_samples(write("a.csv", f"qid,judge,score\n{rows}"))["run"]) == {
        "a"
    }


def test_files_with_different_scores_are_named(write):
    write("val/1.jsonl", lines([{"input": "q", "output": "a", "score": 0.3}]))
    write("val/2.jsonl", lines(verl(2, 1)))
    with pytest.warns(rl.DataWarning, match="'score' in 'val/1.jsonl', but 'acc' in"):
        rl.read_samples("val")


def test_a_column_that_describes_problems_does_not_split_runs(write):
    samples = rl.read_samples(write("a.csv", "domain,qid,score\nsums,p,1\nsets,q,0\n"))
    assert set(samples["run"]) == {"a"}


@pytest.mark.parametrize(
    "path, source, run",
    [
        ("e/grpo/global_step_{}/samples.jsonl", "e", "grpo"),
        ("e/grpo/checkpoint-{}.jsonl", "e/*/*.jsonl", "grpo"),
        ("e/grpo_step{}.jsonl", "e", "grpo"),
        ("e/seed0/{}.jsonl", "e", "seed0"),
        ("e/grpo/{}.jsonl", {"Ours": "e"}, "Ours"),
        ("e/grpo/val/{}.jsonl", "e/{run}/val", "grpo"),
        ("e/grpo/at{}_seed0.jsonl", "e/{run}/at{step}_seed{seed}.jsonl", "grpo"),
    ],
)
def test_the_step_in_a_path_is_not_part_of_the_run(write, path, source, run):
    for step in 0, 100:
        write(path.format(step), '{"qid": 1, "score": 1}\n')
    assert list(means(rl.read_samples(source), "run", "step")) == [(run, 0), (run, 100)]


def test_a_paths_fields_become_columns(write):
    for benchmark in "aime", "math":
        write(f"e/ppo/{benchmark}/7.jsonl", '{"qid": 1, "score": 1, "length": 3}\n')
    samples = rl.read_samples("e/{algo}/{benchmark}")
    assert list(samples) == [*FIRST, "algo", "length"]
    assert list(means(samples, "run", "benchmark")) == [
        ("ppo", "aime"),
        ("ppo", "math"),
    ]


@pytest.mark.parametrize("name", ["step 1,500", "ckpt-1.5k", "grpo_step1500"])
def test_steps_as_people_write_them(write, name):
    path = write("a.csv", f'checkpoint,qid,score\n"{name}",a,1\n')
    assert rl.read_samples(path)["step"].tolist() == [1500]


def test_the_shards_of_a_named_run_are_one_run(write):
    for rank in 0, 1:
        write(f"grpo/step5/rank{rank}.jsonl", lines(verl(5, 1, order=[rank])))
    assert means(rl.read_samples("{run}/step{step}/*.jsonl"), "run") == {"grpo": 0.5}
    assert rl.read_samples("{run}/step5/rank{rank}.jsonl")["run"].nunique() == 2


@pytest.mark.parametrize(
    "start, kind",
    [
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"\x28\xb5\x2f\xfd\0\0\1\2", "Zstandard file. Unpack"),
        (b"0.jsonl".ljust(257, b"\0") + b"ustar\0" + b"text\n" * 900, "tar archive"),
    ],
    ids=["lfs", "zstd", "tar"],
)
def test_a_file_that_only_stands_for_a_dump(write, start, kind):
    with pytest.raises(rl.InputError, match=kind):
        rl.read_samples(write("0.jsonl", start))


def test_two_files_of_one_checkpoint_are_named(write):
    for name in "samples", "results":
        write(f"e/step5/{name}.jsonl", '{"qid": 1, "score": 1}\n')
    with pytest.warns(rl.DataWarning, match="score one checkpoint on the same"):
        assert len(rl.read_samples("e")) == 2


def test_urls_and_lists_of_sources(dumps):
    fsspec.filesystem("memory").pipe("/evals/far/3.jsonl", lines(verl(3, 3)).encode())
    samples = rl.read_samples(
        ["memory://evals/far", "dumps/grpo", "dumps/grpo/0.jsonl"]
    )
    assert samples["run"].value_counts().to_dict() == {"far": 6, "grpo": 12}


@pytest.mark.parametrize(
    "name, text, options, message",
    [
        ("a.csv", "step,reward\n1,2\n", {}, "'step', 'reward'.*problem="),
        ("a.csv", "qid,score\n1,2\n", {"problem": "quid"}, "Did you mean 'qid'"),
        ("a.csv", "qid,score\n1,2\n", {"score": "scores"}, "Did you mean 'score'"),
        ("a.csv", "qid,a,b\n1,2,3\n", {}, "Give one of 'a', 'b' as score="),
        ("a.csv", "qid,score\n1,good\n", {}, "holds text such as 'good'"),
        ("a.csv", "qid,score\n1,\n", {}, "no column of numbers for a score"),
        ("a.csv", "qid,my_prediction\n1,7\n", {}, "no column of numbers for a score"),
        ("a.csv", "qid,tokens\n1,7\n", {}, "Give one of 'tokens' as score="),
        ("a.json", '[{"qid": 1, "score": 1}, {"qid"', {}, "a.json.*cut off"),
        ("a.parquet", "PAR1 and no more", {}, "damaged or cut off"),
        ("a.csv", "qid,score\n1,2\n", {"problem": 3}, "must be the name of a field"),
    ],
)
def test_bad_input_names_the_cause(write, name, text, options, message):
    with pytest.raises(rl.InputError, match=message):
        rl.read_samples(write(name, text), **options)


def test_read_gives_the_mean_score_by_step(dumps, points):
    frame = rl.read("dumps/{algo}", metrics="score")
    assert list(frame) == ["run", "metric", "step", "value", "algo"]
    assert points(frame[frame["run"] == "dapo"]) == {"score": [(0, 1 / 3), (10, 1)]}


def test_read_keeps_benchmarks_apart(write, points):
    rows = [{"prompt": "p", "data_source": b, "score": s} for b, s in ["a1", "b0"]]
    write("val/5.jsonl", lines(rows))
    assert points(rl.read("val")) == {"a/score": [(5, 1)], "b/score": [(5, 0)]}


def test_dumps_beside_a_log_change_nothing(dumps, write, points):
    write("dumps/grpo/metrics.csv", "step,loss\n1,0.5\n")
    assert points(rl.read("dumps/grpo")) == {"loss": [(1, 0.5)]}


def test_the_text_is_not_held(write):
    row = {"prompt": "p" * 20, "completion": "word " * 2000, "score": 1}
    path = write("a.jsonl", lines([row]) * 3000)
    rl.read_samples(write("warm.jsonl", lines([row])))
    tracemalloc.start()
    try:
        assert len(rl.read_samples(path)) == 3000
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 2
    finally:
        tracemalloc.stop()


VALUES = st.recursive(
    st.none() | st.integers() | st.floats(-1e30, 1e30) | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("ab"), inner),
    max_leaves=5,
)


@given(st.lists(VALUES, max_size=5), st.integers(1, 9))
def test_streamed_json_is_the_same_wherever_it_is_cut(items, size):
    text = json.dumps({"n": 1.5e30, "rows": items}, ensure_ascii=False).encode()
    pieces = (text[i : i + size] for i in range(0, len(text), size))
    assert list(stream_items(pieces)) == [("n", 1.5e30), *(("rows", i) for i in items)]


def test_a_line_of_totals_does_not_make_runs_of_constant_columns(write):
    for name in "ppo_s1", "ppo_s2":
        write(
            f"evals/{name}.csv",
            "model,step,problem,correct\nm,5,a,1\nm,5,b,0\n,,,0.5\n",
        )
    with pytest.warns(rl.DataWarning, match="Left out 2 of 6"):
        samples = rl.read_samples("evals")
    assert list(samples["run"].cat.categories) == ["ppo_s1", "ppo_s2"]


def test_lines_with_no_score_do_not_hide_what_tells_runs_apart(write):
    scored = [f"{judge},p{i},1\n" for judge in "xy" for i in range(3)]
    failed = [f",q{i},\n" for i in range(9)]
    write("evals.csv", "".join(["judge,problem,correct\n", *scored, *failed]))
    with pytest.warns(rl.DataWarning, match="Left out 9 of 15"):
        assert list(rl.read_samples("evals.csv")["run"].cat.categories) == ["x", "y"]


def test_the_step_that_is_asked_for_may_be_0_and_must_be_finite(write):
    write("evals/a.json", '{"step": 0, "results": [{"qid": 1, "score": 1}]}')
    write("evals/b.csv", "step,qid,score\n5,1,0\ninf,1,1\n")
    with pytest.warns(rl.DataWarning, match="1 of 3 samples, which have no step"):
        assert rl.read_samples("evals", step="step")["step"].tolist() == [0, 5]
