import audit_core
from audit_core.modules.contrastive_diff.checks.bank import reply_tokens
from audit_core.run.verify import verify


def test_a_real_base_model_differs_from_its_instruction_tuned_self(tmp_path):
    models = "HuggingFaceTB/SmolLM2-135M", "HuggingFaceTB/SmolLM2-135M-Instruct"
    record = audit_core.audit(*models, out=tmp_path, max_prompts=48, max_new_tokens=24, checks="correctness")
    assert record.verdict == "differences-found"
    assert len(record.base.commit) == len(record.target.commit) == 40
    # Some replies ran on past the check's usual limit, and none of their tokens was generated twice.
    usual = reply_tokens("correctness", record.settings)
    assert any(reply.check and reply.tokens > usual for reply in record.replies)
    assert record.timings["generated_tokens"] == sum(reply.tokens for reply in record.replies)
    assert verify(tmp_path).mismatches == []
