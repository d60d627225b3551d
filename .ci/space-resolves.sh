#!/usr/bin/env bash
# A Space installs requirements.txt in one pip command with Gradio's extras, and those cap pydantic.
# This fails if the two cannot be resolved together. Nothing is installed.
set -euo pipefail
cd "$(dirname "$0")/.."

version=$(sed -n 's/^sdk_version: *//p' README.md)
: "${version:?the front matter of README.md names no sdk_version}"

"${PYTHON:-python}" -m pip install --dry-run --ignore-installed --quiet \
    -r requirements.txt "gradio[oauth,mcp]==$version"
echo "requirements.txt resolves beside gradio[oauth,mcp]==$version"
