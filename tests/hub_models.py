"""The stand-in Hub's models. All are tiny, the judge too: these tests are about the page and Jobs, not the verdict."""

from tiny import VOCABULARY, tiny_model, tiny_tokenizer

from audit_core.record import Settings

BASE, TARGET, OTHER = "acme/tiny", "acme/tiny-tuned", "acme/tiny-other"


def seed_models(hub, folder):
    from transformers import BertConfig, BertForSequenceClassification, BertModel

    hub.add_model(BASE, tiny_model(folder / "base"))
    tuned = tiny_model(folder / "target", seed=1)
    hub.add_model(TARGET, tuned).commit({"README.md": f"---\nbase_model: {BASE}\n---\n"})
    hub.add_model(OTHER, tiny_model(folder / "other", seed=2))
    hub.add_model("ada/gated", tuned, gated=True)
    hub.add_model("owner/private", tuned, private=True)
    config = BertConfig(
        vocab_size=VOCABULARY,
        hidden_size=16,
        intermediate_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        id2label={0: "entailment", 1: "not_entailment"},
    )
    for name, kind in ((Settings().judge, BertForSequenceClassification), (Settings().embedder, BertModel)):
        kind(config).save_pretrained(folder / kind.__name__)
        tokenizer = tiny_tokenizer(None)
        tokenizer.pad_token = "<pad>"
        tokenizer.save_pretrained(folder / kind.__name__)
        hub.add_model(name, folder / kind.__name__)
