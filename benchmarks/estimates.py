"""What the page would tell a visitor to a new ZeroGPU Space about a `quick` audit. Nothing is run, or measured."""

import tempfile
from pathlib import Path

from audit_core.page.jobs.zero_gpu import planned_slices, quota_needed
from audit_core.record import ModelInfo
from audit_core.run.choices import resolve_settings
from audit_core.run.estimate import Machine, Workload, estimate
from audit_core.run.registry import find_module
from audit_core.runtime import Cache, Runtime

ZERO_GPU = Machine(gpu=True, memory_bytes=48e9)


def model(name: str, billions: float, **fields: str) -> ModelInfo:
    return ModelInfo(id=name, source="hub", commit="0", parameters=int(billions * 1e9), precision="16bit", **fields)


def row(billions: float, *, module: str, adapter: bool, full: bool, runtime: Runtime) -> str:
    """A `full` audit has the search, and the Hypothesizer if its module uses one."""
    settings = resolve_settings(module=module, search=full)
    workload = Workload(
        base=model("base", billions),
        target=model("target", billions, **({"adapter_base": "base@0"} if adapter else {})),
        helpers={"hypothesizer": model("helper", 2.5)} if full and module == "contrastive-diff" else {},
        plan=find_module(module).load().plan(settings, runtime, None),
        settings=settings,
        searching=full,
    )
    expected = estimate([workload], ZERO_GPU)
    return (
        f"{billions}B {'adapter' if adapter else 'pair'}, {module}, {'with' if full else 'without'} the search: "
        f"{expected.loads} loads, {expected.seconds:.0f} s of work, {len(planned_slices(expected))} slices, "
        f"{quota_needed(expected):.0f} s of quota, {expected.download_bytes / 1e9:.0f} GB"
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        runtime = Runtime(Cache(Path(folder)))
        for billions, adapter in ((7, False), (14, True), (14, False)):
            for module in ("contrastive-diff", "principal-differential"):
                for full in (True, False):
                    print(row(billions, module=module, adapter=adapter, full=full, runtime=runtime))


if __name__ == "__main__":
    main()
