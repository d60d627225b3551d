"""The record of an audit: its schema, and the run folder that holds it."""

from audit_core.record.gate import Gate, GateCheck, Losses, LossTest
from audit_core.record.rules import Rules
from audit_core.record.schema import *  # noqa: F403
from audit_core.record.settings import Format, OptionValue, Precision, Preset, Settings
from audit_core.record.significance import MaxTTest, SignFlipTest, TestedPrompts
