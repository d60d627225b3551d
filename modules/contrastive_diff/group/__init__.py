"""Arranging tested claims for a reader. Nothing here can change which of them are validated."""
