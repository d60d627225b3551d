"""The web page: the same runner as the CLI, for a Space's visitors or the person at this machine."""

__all__ = ["serve"]


def serve(port: int | None = None) -> None:
    """Serve the page until interrupted. With no port, take the first free one from 7860."""
    import spaces  # noqa: F401  # On ZeroGPU this must come before anything that touches CUDA.

    from audit_core.page.server import launch

    launch(port).block_thread()
