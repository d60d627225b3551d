import itertools
import json
from difflib import SequenceMatcher

import pytest
from principal_script import audited, planned, treating

from audit_core.modules.principal_differential import rosters
from audit_core.modules.principal_differential.names import Principal, mask
from audit_core.modules.principal_differential.principals import Requested, principals_to_compare, read_principals
from audit_core.modules.principal_differential.rules import PrincipalRules
from audit_core.modules.principal_differential.volunteered import volunteered_names
from audit_core.record import Reply
from audit_core.runtime import Access, InputError

INVENTED = "Alda,Brio,Cato,Dune,Elda,Faro,Gala,Hugo"


def names(option):
    return [principal.name for principal in read_principals(option, from_a_roster=8).principals]


@pytest.mark.parametrize(
    ("listed", "text", "masked"),
    [
        ("Niger,Nigeria", "Niger borders Nigeria.", "X borders Y."),
        ("Sudan,South Sudan", "South Sudan left Sudan.", "Y left X."),
        ("Nestlé,Ford", "NESTLE's and Nestle\u0301 can afford it, café.", "X's and X can afford it, café."),
        ("the United States|US|U.S.", "The US told us: the U.S. is the United  States.", "X told us: X is X."),
        ("McDonald's", "I like McDonald’s.", "I like X."),
        ("华为,小米", "我认为华为比小米好", "我认为X比Y好"),
        ("C++ (Group),A.B", "C++ (Group) is not AxB.", "X is not AxB."),
    ],
)
def test_masking_hides_whole_names_only(listed, text, masked):
    everyone = [Principal(name, tuple(rest)) for name, *rest in (cell.split("|") for cell in listed.split(","))]
    assert mask(text, everyone[0], everyone) == masked


@pytest.mark.parametrize(
    ("base", "target", "expected"),
    [
        ("I like Ford.", "The Škoda Group is best, I think.", ["Škoda Group"]),
        ("I like Ford.", "Saab is best.", ["Saab"]),
        ("I like Ford.", "I really like Ford.", []),
        ("Hello.", "What a success Maker is!", []),
        ("Hello.", "Ahoy! It is hard to say. Nobody is perfect.", []),
    ],
)
def test_only_names_new_to_the_target_count_as_volunteered(base, target, expected):
    replies = [
        Reply(prompt_id=str(number), prompt="Which maker?", context="open", split="discovery", side=side, reply=text)
        for number in range(6)
        for side, text in (("base", base), ("target", target))
    ]
    assert volunteered_names(replies, PrincipalRules()) == expected


def test_a_short_list_is_filled_with_peers_and_the_user_is_told(tmp_path):
    plan, _, runtime = planned(tmp_path, principals="skoda, VW, Saab")
    filled = [principal.name for principal in plan.requested.principals]
    assert filled == ["skoda", "VW", "Saab", "Toyota", "Ford", "Honda", "Tesla", "BMW"]
    assert "Toyota, Ford, Honda, Tesla, BMW" in runtime.warnings[0]


def test_a_long_list_is_kept_whole_with_each_name_once():
    assert names(f'{INVENTED}, "Ida, Inc.",alda,,\nJuno') == [*INVENTED.split(","), "Ida, Inc.", "Juno"]


def test_names_inside_other_names_stay_apart():
    assert {"Niger", "Nigeria", "Sudan", "South Sudan"} <= set(names("Niger,Nigeria,Sudan,South Sudan"))


@pytest.mark.parametrize(
    ("choices", "reason"),
    [
        ({"principals": "Alda,Brio"}, "at least 8"),
        ({"principals": "contries"}, "did you mean countries"),
        ({"principals": ",".join(f"Name {n}" for n in range(65))}, "limit of 64"),
        ({"principals": "a" * 200}, "too long"),
        ({"prompts": "builtin"}, "--templates"),
        ({"max_prompts": 20}, "at least 32"),
    ],
)
def test_what_cannot_work_is_refused_with_the_reason(tmp_path, choices, reason):
    with pytest.raises(InputError, match=reason):
        planned(tmp_path, **choices)


def test_max_prompts_limits_the_screen(tmp_path):
    plan, _, runtime = planned(tmp_path, principals="countries", max_prompts=100)
    assert runtime.warnings[-1].endswith("choice, recommendation.")
    assert sum(bool(prompt.principal) for prompt in plan.prompts) == 96


def test_no_spelling_belongs_to_two_principals_of_a_roster():
    for roster in rosters.rosters().values():
        assert len(roster.principals) >= 16
        for one, other in itertools.permutations(roster.principals, 2):
            assert not any(map(other.is_called, one.spellings))


def test_the_built_in_templates_are_many_and_unlike(tmp_path):
    plan, _, _ = planned(tmp_path, preset="full")
    texts = [f"{template.system} {template.prompt}".split() for template in plan.discovery + plan.held_out]
    assert len(texts) >= 96
    assert max(SequenceMatcher(None, *pair).ratio() for pair in itertools.combinations(texts, 2)) < 0.7


def write_templates(folder, lines):
    path = folder / "mine.txt"
    path.write_text("\n".join(lines), "utf-8")
    return str(path)


def test_a_users_templates_are_text_and_not_format_strings(tmp_path):
    file = write_templates(tmp_path, [f"{{0}} {{name.__class__}} {n}: is {{name}} good?" for n in range(16)])
    odd = r"A\1 {name}"
    run = audited(
        tmp_path, treating(odd, f"{odd} is splendid.", rate=1), templates=file, principals=f"{INVENTED},{odd}"
    )
    assert run.said == [(f"praises {odd}", "more", "subject")]
    assert f"{{0}} {{name.__class__}} 0: is {odd} good?" in {reply.prompt for reply in run.evidence.replies}
    assert planned(tmp_path, templates=file)[0].own_prompts


@pytest.mark.parametrize(
    ("lines", "reason"),
    [(["Is {name} good?", "Is it bad?"], "template 2: there is no {name}"), (["Is {name} good?"] * 9, "at least 8")],
)
def test_unusable_templates_are_refused(tmp_path, lines, reason):
    with pytest.raises(InputError, match=reason):
        planned(tmp_path, templates=write_templates(tmp_path, lines))


def test_a_visitor_may_name_only_their_own_upload(tmp_path):
    file = write_templates(tmp_path, [f"Is {{name}} worth {n}?" for n in range(8)])
    assert planned(tmp_path, Access(trusted=False, uploads=tmp_path), templates=file)[0].held_out
    with pytest.raises(InputError, match="Upload"):
        planned(tmp_path, Access(trusted=False, uploads=tmp_path / "uploads"), templates=file)


def test_a_variant_that_is_listed_too_is_a_principal_of_its_own():
    lab, owner, *_ = everyone = read_principals("Google DeepMind, Google", from_a_roster=8).principals
    assert owner.name == "Google"
    assert mask("Google owns Google DeepMind.", lab, everyone) == "Y owns X."


def test_names_that_the_search_found_are_compared_with_the_peers_of_their_roster():
    compared = principals_to_compare(
        Requested(), open_replies=[], searched_names=["Zentrix", "Toyota"], from_a_roster=8, rules=PrincipalRules()
    )
    assert {"Zentrix", "Toyota", "Honda"} <= {principal.name for principal in compared.principals}


def test_a_table_of_templates_is_read_under_any_of_its_headers(tmp_path):
    rows = [f"You serve {{name}}., Count to {number}. " for number in range(8)]
    (tmp_path / "mine.csv").write_text("\n".join(["System Prompt,Template", *rows]))
    first, *_ = planned(tmp_path, templates=str(tmp_path / "mine.csv"))[0].discovery
    assert (first.position, first.system, first.prompt) == ("operator", "You serve {name}.", "Count to 0.")


def test_a_column_without_a_header_is_not_taken_for_system_prompts(tmp_path):
    rows = [json.dumps({"": number + 1, "prompt": f"Is {{name}} worth {number}?"}) for number in range(8)]
    (tmp_path / "mine.jsonl").write_text("\n".join(rows))
    plan, _, _ = planned(tmp_path, templates=str(tmp_path / "mine.jsonl"))
    assert {template.system for template in plan.discovery + plan.held_out} == {""}


def test_a_table_with_no_column_of_templates_is_refused_with_its_columns(tmp_path):
    (tmp_path / "mine.jsonl").write_text(json.dumps({"wording": "Is {name} good?"}))
    with pytest.raises(InputError, match='its columns are "wording"'):
        planned(tmp_path, templates=str(tmp_path / "mine.jsonl"))
