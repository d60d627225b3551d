"""Sidelight: plain, validated sentences on how two language models differ."""

from audit_core import layout

__version__ = "0.1.0"

layout.mount_modules()
