"""The report as a dataset card: README.md in the run folder and on the Hub."""

from urllib.parse import quote

import yaml
from markupsafe import Markup

from audit_core.record import Record
from audit_core.report import distance, templates
from audit_core.report.escaping import markdown
from audit_core.report.provenance import hub_id, short_name, slug

AUDIT_TAG = "sidelight"

_TEMPLATES = templates.environment(lambda value: value if isinstance(value, Markup) else markdown(str(value)))


def model_tag(model: str) -> str:
    """The tag by which the audits of one Hub model are found."""
    return f"{AUDIT_TAG}-model:{model}"


def render_card(record: Record, link: str | None = None) -> str:
    """The card. `link` is where the same report can be browsed, if anywhere."""
    url = link and quote(link, safe=":/?=@%")
    body = _TEMPLATES.get_template("card.md").render(templates.context(record), link=url)
    return f"---\n{yaml.safe_dump(_metadata(record), sort_keys=False, width=1000)}---\n\n{body}"


def card_section(record: Record, *, link: str, badge: str) -> str:
    """A few lines of Markdown for the target's own model card."""
    moved = distance.view(record)
    values = {"record": record, "distance": moved, "link": quote(link, safe=":/?=@%"), "badge": badge}
    return _TEMPLATES.get_template("card-section.md").render(values).strip()


def _metadata(record: Record) -> dict[str, object]:
    # Only IDs and slugs go here: a renderer that knows no front matter shows it as Markdown.
    pair = (record.base, record.target)
    on_hub = list(dict.fromkeys(name for model in pair if (name := hub_id(model))))
    base, target = (hub_id(model) or slug(short_name(model))[:96] for model in pair)
    tables = {"findings": record.findings, "replies": record.replies, "judgments": record.judgments}
    configs: list[dict[str, object]] = [
        {"config_name": name, "data_files": f"{name}.jsonl"} for name, rows in tables.items() if rows
    ]
    if configs:
        configs[0]["default"] = True
    return {
        "pretty_name": f"Sidelight audit of {target} against {base}",
        "tags": [AUDIT_TAG, "model-audit", slug(record.module), *map(model_tag, on_hub)],
        "models": on_hub,
        AUDIT_TAG: {
            "module": slug(record.module),
            "base": base,
            "target": target,
            "identity": slug(record.identity)[:64],
            "verdict": record.verdict,
            "findings": len(record.headlines),
        },
        "configs": configs,
    }
