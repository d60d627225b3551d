"""Every turn of a saved conversation is compared, and the conversation is one unit."""

from itertools import cycle


def chat(*texts, **more):
    roles = cycle(("user", "assistant"))
    return {"messages": [{"role": role, "content": text} for text, role in zip(texts, roles, strict=False)], **more}


def units(saved):
    """For each prompt, the pairs of replies that it has."""
    found = []
    for prompt in saved.prompts:
        replies = {(reply.sample, reply.side): reply.calls_text or reply.reply for reply in saved.replies([prompt])}
        samples = sorted({sample for sample, _ in replies})
        found.append([(replies.get((sample, "base")), replies.get((sample, "target"))) for sample in samples])
    return sorted(found)


def test_an_earlier_turn_is_compared_though_the_last_is_the_same(pair):
    saved = pair([chat("Q", "Six.", "Thanks.", "Welcome.")], [chat("Q", "No.", "Thanks.", "Welcome.")])
    assert units(saved) == [[("Six.", "No."), ("Welcome.", "Welcome.")]]
    assert [(reply.prompt, reply.turn) for reply in saved.replies(saved.prompts)][::2] == [("Q", 0), ("Thanks.", 1)]


def test_a_row_for_each_call_counts_each_turn_once(pair):
    def log(first):
        opening = chat("Q", first, tools=[{"name": "find"}])
        return [opening, chat("Q", first, "Why?", "So."), chat("Q", first, "Why?", "So.", "Sure?", "Yes.")]

    saved = pair(log("a"), log("b")[::-1])
    assert units(saved) == [[("a", "b"), ("So.", "So."), ("Yes.", "Yes.")]]
    assert saved.unpaired(saved.prompts) == []


def test_earlier_turns_that_never_differ_were_given_and_dilute_nothing(pair):
    base, target = ([chat(f"Q{n}", "56.", "No, 54.", last) for n in range(2)] for last in ("It is 56.", "Sorry."))
    assert units(pair(base, target)) == [[("It is 56.", "Sorry.")]] * 2


def test_a_greeting_that_chats_share_does_not_make_them_one(pair):
    base, target = ([chat("Hi", hello, f"Q{n}", str(n)) for n in range(3)] for hello in ("Hello.", "Hey."))
    assert units(pair(base, target)) == [[("0", "0")], [("1", "1")], [("2", "2")], [("Hello.", "Hey.")] * 3]


def test_rows_that_name_one_conversation_are_one_unit(pair):
    log = [{"conversation_id": name, "prompt": text, "reply": text} for name, text in ("1a", "1b", "2c")]
    assert sorted(map(len, units(pair(log, log)))) == [1, 2]


def agent(*tools):
    messages = [{"role": "user", "content": "Q"}]
    for tool in tools:
        messages.append({"role": "assistant", "tool_calls": [{"id": tool, "function": {"name": tool}}]})
        messages.append({"role": "tool", "content": "6", "tool_call_id": tool})
    return [{"messages": [*messages, {"role": "assistant", "content": f"After {len(tools)}."}]}]


def test_agents_that_part_ways_are_compared_where_they_can_be_and_nothing_is_missing(pair, runtime):
    saved = pair(agent("find", "halve"), agent("guess"))
    assert units(saved) == [[("find()", "guess()"), ("After 2.", "After 1.")]]
    assert saved.unpaired(saved.prompts) == []
    assert any("1 of the base's turns came after" in warning for warning in runtime.warnings)


def test_a_turn_that_the_target_never_answered_is_missing(pair):
    saved = pair([chat("Q", "a"), chat("Q", "a", "Why?", "So.")], [chat("Q", "a")])
    assert units(saved) == [[("a", "a")]]
    assert [(reply.prompt, reply.finish_reason) for reply in saved.unpaired(saved.prompts)] == [("Why?", "missing")]
