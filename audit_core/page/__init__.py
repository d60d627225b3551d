"""The web page: the same runner as the CLI, for a Space's visitors or the person at this machine."""

from audit_core.page.forking import leave_hub_client_to_parent
from audit_core.runtime import process


def serve(port: int | None = None) -> None:
    """Serve the page until interrupted. With no port, take the first free one from 7860."""
    process.silence_libraries()
    process.forbid_hub_kernels()
    process.tune_memory()
    leave_hub_client_to_parent()
    import spaces  # On ZeroGPU this must come before anything that touches CUDA.

    from audit_core.page.server import launch

    process.fork_one_at_a_time()
    launch(port).block_thread()
