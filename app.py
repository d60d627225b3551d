"""The Space's entry point. `sidelight serve` opens the same page."""

from audit_core.page import serve

if __name__ == "__main__":
    serve()
