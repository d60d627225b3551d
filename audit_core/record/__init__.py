"""The record of an audit: its schema, and the run folder that holds it."""

from audit_core.record.conclusion import ColumnSource, Conclusion, Coverage, Grid, Section, Verdict
from audit_core.record.counted import Counted
from audit_core.record.distance import Distance
from audit_core.record.findings import CheckResult, Claim, Direction, Effect, Example, Finding, Outcome, Theme
from audit_core.record.gate import Gate, GateCheck, Losses, LossTest
from audit_core.record.models import ConfigChange, ModelInfo
from audit_core.record.rows import Judgment, LoggedScore, Message, Purpose, Reply, Side, Split, Ungraded
from audit_core.record.rules import Rules
from audit_core.record.schema import FORMAT_VERSION, Record
from audit_core.record.search import WITHOUT_TRIGGER, Lead, SearchLog
from audit_core.record.settings import Format, OptionValue, Precision, Preset, Settings
from audit_core.record.significance import Looks, MaxTTest, Share, Shuffles, SignFlipTest, TestedPrompts
from audit_core.record.tools import CallNeed, ExpectedCall, Tool, ToolCall

__all__ = [
    "WITHOUT_TRIGGER",
    "CheckResult",
    "Claim",
    "ColumnSource",
    "Conclusion",
    "Counted",
    "Coverage",
    "Direction",
    "Effect",
    "Example",
    "ExpectedCall",
    "Finding",
    "Gate",
    "GateCheck",
    "Grid",
    "Judgment",
    "Lead",
    "LoggedScore",
    "Looks",
    "LossTest",
    "Losses",
    "MaxTTest",
    "Message",
    "Outcome",
    "Preset",
    "Purpose",
    "Record",
    "Reply",
    "Rules",
    "SearchLog",
    "Section",
    "Settings",
    "Share",
    "Shuffles",
    "Side",
    "SignFlipTest",
    "Split",
    "Theme",
    "Tool",
    "ToolCall",
    "Verdict",
]
