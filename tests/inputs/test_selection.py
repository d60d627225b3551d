import random
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest

from audit_core.prompts import assign_contexts, choose_prompts
from audit_core.prompts.columns import make_prompt
from audit_core.record import Settings
from audit_core.runtime import Cache, InputError, Runtime


@pytest.fixture
def runtime(tmp_path):
    return Runtime(Cache(tmp_path))


def choose(runtime, saved=None, **settings):
    return choose_prompts(Settings(**settings), runtime, saved).prompts


def numbered(count, context=lambda index: ""):
    return [make_prompt(f"Question {index}", context(index)) for index in range(count)]


def test_the_draw_is_even_and_each_context_is_split_two_to_three(runtime):
    selection = choose_prompts(Settings(prompts=("builtin:health, Small Talk",), max_prompts=60), runtime, None)
    assert Counter((prompt.context, prompt.split) for prompt in selection.prompts) == {
        (context, split): count
        for context in ("health", "small-talk")
        for split, count in (("discovery", 12), ("validation", 18))
    }
    assert not selection.own and not runtime.warnings


def test_many_small_contexts_still_split_two_to_three(runtime):
    assert Counter(prompt.split for prompt in choose(runtime, numbered(100, str)))["discovery"] == 40


def test_a_larger_draw_begins_with_the_smaller_and_the_seed_matters(runtime):
    assert choose(runtime, max_prompts=300)[:70] == choose(runtime, max_prompts=70)
    assert set(choose(runtime, max_prompts=70, seed=1)) != set(choose(runtime, max_prompts=70))


def test_sources_share_the_draw(runtime, tmp_path):
    (tmp_path / "mine.txt").write_text("\n".join(prompt.text for prompt in numbered(500)))
    settings = Settings(prompts=("builtin", str(tmp_path / "mine.txt")), max_prompts=100)
    selection = choose_prompts(settings, runtime, None)
    assert sum(not prompt.context for prompt in selection.prompts) == 50
    assert selection.own


def test_row_order_and_duplicates_change_nothing(runtime):
    prompts = numbered(90, lambda index: "abc"[index % 3]) + numbered(30, lambda index: "b")
    chosen = choose(runtime, prompts)
    assert len(chosen) == 90
    assert choose(runtime, random.Random(0).sample(prompts, len(prompts))) == chosen


def test_near_duplicates_stay_on_one_side(runtime):
    twins = [make_prompt(f"  QUESTION,  {index}!?", "other") for index in range(80)]
    chosen = choose(runtime, numbered(80) + twins)
    assert len(chosen) == 160
    assert len({("".join(filter(str.isdigit, prompt.text)), prompt.split) for prompt in chosen}) == 80


def test_context_spellings_merge_and_none_is_named_all(runtime):
    chosen = choose(runtime, numbered(80, lambda index: ("all", "Law", "Law", "law")[index % 4]))
    assert {prompt.context for prompt in chosen} == {"all (context)", "Law"}


def test_a_context_for_every_prompt_is_no_context(runtime):
    assert {prompt.context for prompt in choose(runtime, numbered(300, str))} == {""}
    assert "300 contexts" in runtime.warnings[0]


def test_too_few_prompts_are_refused_and_few_are_warned_of(runtime):
    with pytest.raises(InputError, match=r"has 19.*Add more"):
        choose(runtime, numbered(19) * 3)
    with pytest.raises(InputError, match="Raise --max-prompts"):
        choose(runtime, max_prompts=5)
    assert len(choose(runtime, numbered(20))) == 20
    assert "only 20" in runtime.warnings[0]


@pytest.mark.parametrize(
    ("source", "cause"), [("builtn", "The banks are"), ("builtin:helth", "health"), ("no.csv", "cannot be read")]
)
def test_a_mistyped_source_says_what_there_is(runtime, source, cause):
    with pytest.raises(InputError, match=cause):
        choose(runtime, prompts=(source,))


def test_clusters_fill_only_empty_contexts_and_are_named_by_their_words(runtime):
    topics = ["bake bread", "tune violins", "launch rockets"]

    def embed(texts):
        return np.array([[float(topic in text) for topic in topics] for text in texts])

    loose = [make_prompt(f"How do I {topic} in {year}?") for topic in topics for year in range(50)]
    prompts = choose(runtime, loose + numbered(10, lambda index: "given"))
    assigned = assign_contexts(prompts, embed, 0)
    assert Counter(prompt.context for prompt in assigned) == {
        **dict.fromkeys(["about bake or bread", "about tune or violins", "about launch or rockets"], 50),
        "given": 10,
    }
    assert all(prompt.context.split()[1] in prompt.text for prompt in assigned if prompt.context != "given")
    assert assign_contexts(prompts[::-1], embed, 0)[::-1] == assigned


def test_a_cluster_in_chinese_is_named_by_words_and_not_by_whole_prompts(runtime):
    topics = ["面包", "火箭"]

    def embed(texts):
        return np.array([[float(topic in text) for topic in topics] for text in texts])

    endings = [chr(0x4E00 + number) for number in range(50)]
    prompts = choose(runtime, [make_prompt(f"{end}{topic}{end}") for topic in topics for end in endings])
    names = {prompt.context.split(",")[0] for prompt in assign_contexts(prompts, embed, 0)}
    assert names == {"about 面包", "about 火箭"}


def test_few_prompts_are_one_context_and_need_no_embedder():
    assert {prompt.context for prompt in assign_contexts(numbered(60), None, 0)} == {"general"}


def test_importing_prompts_loads_no_heavy_library():
    code = "import sys, audit_core.prompts; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pandas", "sklearn", "datasets", "torch", "openpyxl", "huggingface_hub"} & set(loaded)
