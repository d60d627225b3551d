#!/usr/bin/env bash
# Makes sure that the page's tests have a browser: the system's, Debian's, or else Playwright's own.
# The headless shell is Chromium without its windows and menus, which are slow to start for each visitor.
set -euo pipefail

command -v chromium-headless-shell >/dev/null && exit
if [ -f /etc/debian_version ] && [ "$(id -u)" = 0 ]; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq chromium-headless-shell >/dev/null
else
  "${1:?usage: scripts/install-chromium.sh PLAYWRIGHT}" install --with-deps --only-shell chromium
fi
