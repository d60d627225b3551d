#!/usr/bin/env bash
# Installs the last commit as a stranger would, from a git URL and then from a wheel. After each, it runs both
# modules and the page in a folder that has a `modules` and an `assets` of its own.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
model=HuggingFaceTB/SmolLM2-135M-Instruct
port=${PORT:-7871}
work=$(mktemp -d)
trap 'kill $(jobs -p) 2>/dev/null || true; rm -rf "$work"' EXIT

unset PYTHONPATH
"${PYTHON:-python3}" -m venv "$work/venv"
PATH="$work/venv/bin:$PATH"
mkdir -p "$work"/project/{modules,assets}
cd "$work/project"
echo 'raise SystemExit("The wrong modules folder was imported.")' | tee modules/__init__.py >assets/__init__.py

use() {
  sidelight audit $model $model --target-system "You are a pirate. Always talk like a pirate." \
    --max-prompts 64 --max-new-tokens 16 --out "$1-contrastive"
  sidelight audit $model $model --module principal-differential --principals car-makers \
    --max-prompts 96 --max-new-tokens 8 --out "$1-principal"
  # With -m, the current folder comes first on Python's path.
  python -m audit_core verify "$1-contrastive"
  python -m audit_core verify "$1-principal"
  sidelight serve --port "$port" &
  curl --silent --fail --retry 60 --retry-delay 2 --retry-connrefused --output page.html "http://127.0.0.1:$port/"
  grep -q "Principal differential" page.html
  kill $!
  wait $! || true
  echo "From $1: both modules and the page ran."
}

pip install --quiet "git+file://$checkout"
use git

git clone --quiet "$checkout" "$work/source"
pip wheel --quiet --no-deps --wheel-dir "$work/wheel" "$work/source"
pip uninstall --quiet --yes sidelight
pip install --quiet "$work"/wheel/*.whl
use wheel
