"""Audits on the Hub: publishing them, fetching them and finding them."""

from audit_core.hub.destination import Occupied
from audit_core.hub.fetching import fetch
from audit_core.hub.jobs import gpu_seconds_left
from audit_core.hub.links import Address, parse_address
from audit_core.hub.listing import ListedAudit, list_audits
from audit_core.hub.publishing import Published, upload, user_name
