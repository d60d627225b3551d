"""Who is at the page: a browser, and perhaps a Hub login."""

from typing import TypeAlias

import gradio as gr

from audit_core import hub
from audit_core.page.jobs.host import Host
from audit_core.page.jobs.ownership import Visitor
from audit_core.runtime import Token

# Gradio fills in parameters of these types, from the request in hand.
OAuth: TypeAlias = gr.OAuthToken | None
Profile: TypeAlias = gr.OAuthProfile | None
# The page's own events are no API; api.py has that.
QUIET: dict = {"api_visibility": "private", "show_progress": "hidden"}


def token_of(oauth: OAuth, host: Host) -> Token:
    return host.token(oauth.token if oauth else None)


def identify(host: Host, oauth: OAuth, profile: Profile, browser: str = "") -> Visitor:
    user = ""
    if profile:
        user = profile.username
    elif oauth:  # A caller of the API sends only a token.
        user = hub.user_name(oauth.token)
    return Visitor(token=token_of(oauth, host), user=user, browser=browser)
