#!/usr/bin/env bash
# Puts the last commit in a Space, which is created if need be. Needs `hf auth login`.
set -euo pipefail
cd "$(dirname "$0")/.."

space=${1:?usage: scripts/deploy.sh OWNER/NAME [HARDWARE]}
hardware=${2:-zero-a10g}  # The Hub's name for ZeroGPU.

files=$(mktemp -d)
trap 'rm -rf "$files"' EXIT
git archive HEAD | tar -x -C "$files" --exclude=tests --exclude=benchmarks --exclude=.ci

hf repos create "$space" --type space --sdk gradio --flavor "$hardware" --exist-ok
hf upload "$space" "$files" . --type space --commit-message "Deploy $(git rev-parse --short HEAD)" \
    --delete 'audit_core/*' --delete 'modules/*' --delete 'assets/*' --delete 'docs/*'
