"""Puts the page together and starts it."""

import gc
import importlib

import gradio as gr
from fastapi import Depends, HTTPException
from fastapi.requests import HTTPConnection

from audit_core.page.api import Api
from audit_core.page.jobs.host import Host
from audit_core.page.jobs.scheduler import Scheduler
from audit_core.page.ui.auditing import Auditing
from audit_core.page.ui.layout import Page
from audit_core.page.ui.navigation import Navigation
from audit_core.page.ui.reading import Reading
from audit_core.page.ui.views import PAGE_ASSETS, asset
from audit_core.report import EXPLORER_JS, REPORT_CSS
from audit_core.runtime import SidelightError

_HOUR = 3600
# Otherwise the first visitor waits for these, and each GPU worker imports them on someone's quota.
_SLOW_IMPORTS = ("audit_core.models.engine.batches", "peft", "sentence_transformers", "sklearn.cluster")
# These hand an upload, or a copy of what a tab shows, to whoever has the address. The page needs neither.
_CLOSED_ROUTES = ("/gradio_api/file", "/gradio_api/deep_link")


def launch(port: int | None) -> gr.Blocks:
    host = Host.from_environment()
    for name in _SLOW_IMPORTS:
        importlib.import_module(name)
    with gr.Blocks(title="Sidelight", analytics_enabled=False, delete_cache=(_HOUR, 6 * _HOUR)) as blocks:
        page, jobs = Page(host), Scheduler(host)
        api = Api(jobs)  # First, so that no event of the page's takes one of its names.
        Navigation(page, Auditing(page, jobs, Reading(page, host)), blocks)
    # Gradio's sign-in button adds an event of its own, which would be listed as a tool.
    for event in blocks.fns.values():
        if event.api_name not in api.names:
            event.api_visibility = "private"
    # Handlers only watch; the scheduler decides how much work runs at once.
    blocks.queue(max_size=200, default_concurrency_limit=None)
    try:
        blocks.launch(
            server_port=port,
            share=False,
            prevent_thread_lock=True,
            max_threads=100,
            theme=_theme(),
            head=f"<style>{REPORT_CSS.read_text('utf-8')}{asset('page.css')}</style><script>{EXPLORER_JS}</script>",
            favicon_path=PAGE_ASSETS / "icon.svg",
            footer_links=["api"],
            mcp_server=True,
            run_history=False,
            ssr_mode=False,
            enable_monitoring=False,
            max_file_size="50mb",
            app_kwargs={
                "dependencies": [Depends(_refuse_closed_routes)],
                "exception_handlers": _refused_sign_in() if host.sign_in else None,
            },
            blocked_paths=[str(host.runs)],
        )
    except OSError as error:
        raise SidelightError(f"The page cannot listen on port {port or 7860}. Choose another with --port.") from error
    gc.freeze()  # What exists by now lives for ever, and every slice ends with a collection.
    return blocks


async def _refuse_closed_routes(connection: HTTPConnection) -> None:
    if any(route in connection.scope["path"] for route in _CLOSED_ROUTES):
        raise HTTPException(403, "This page serves no files. Use its download buttons.")


def _refused_sign_in() -> dict:
    """Gradio lets the error of a refused consent through. This leads back to the page that asked."""
    from authlib.integrations.starlette_client import OAuthError
    from starlette.requests import Request
    from starlette.responses import RedirectResponse

    def back(request: Request, error: Exception) -> RedirectResponse:
        query = request.query_params.get("_target_url", "").partition("?")[2]
        return RedirectResponse(f"/?{query}" if query else "/")

    return {OAuthError: back}


def _theme() -> gr.Theme:
    """Fonts that the visitor already has, so that the page asks no other site for anything."""
    return gr.themes.Base(
        primary_hue="amber",
        neutral_hue="stone",
        font=["Inter", "system-ui", "sans-serif"],
        font_mono=["ui-monospace", "monospace"],
    )
