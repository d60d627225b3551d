"""The `sidelight` command."""

from audit_core.runtime import process


def main(arguments: list[str] | None = None) -> None:
    process.silence_libraries()
    process.forbid_hub_kernels()
    process.tune_memory()
    # Building the flags imports every installed module, and with it libraries that read those settings only once.
    from audit_core.cli.commands import run_command

    run_command(arguments)
