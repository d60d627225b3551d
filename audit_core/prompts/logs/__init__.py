"""Logs as tracing tools and providers export them. Nothing here reads one vendor: it goes by shapes and usual names."""
