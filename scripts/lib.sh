# shellcheck shell=bash
# What the scripts share: the project's root, and installing what is missing.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
# Debian puts mosquitto and nginx in sbin, and rustup puts cargo under the home folder.
export PATH="$PATH:/usr/sbin:/usr/local/sbin:$HOME/.cargo/bin"
target=${CARGO_TARGET_DIR:-$PWD/target}

has() { command -v "$1" >/dev/null; }

fail() {
  echo "$*" >&2
  exit 1
}

as_root() {
  if [ "$(id -u)" = 0 ]; then
    "$@"
    return
  fi
  if [ -z "${CI:-}${sudo_allowed:-}" ]; then
    read -r -p "Run \"sudo $*\"? [y/N] " answer || true
    [[ ${answer:-} =~ ^[Yy] ]] || fail "Nothing was installed. Run that command yourself, then this script again."
    sudo_allowed=1
  fi
  sudo "$@"
}

# Installs those of the named Debian packages that are missing.
apt_install() {
  has apt-get || fail "Install these with your package manager, then run this again: $*"
  local missing=() package
  for package in "$@"; do
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  as_root sh -c "apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends ${missing[*]}"
}

# Takes PROGRAM=PACKAGE pairs, and installs the package of each program that is not on PATH.
need() {
  local packages=() pair
  for pair in "$@"; do
    has "${pair%%=*}" || packages+=("${pair#*=}")
  done
  [ ${#packages[@]} = 0 ] || apt_install "${packages[@]}"
}

need_rust() {
  has cargo || fail "Rust is not installed. Get it from https://rustup.rs, then run this again."
  need cc=build-essential
}

need_redis() {
  if has redis-server || has valkey-server; then
    return
  elif has apt-get; then
    apt_install redis-server
  elif has dnf; then
    as_root sh -c 'dnf install -y valkey || dnf install -y redis'
  elif has pacman; then
    as_root pacman -S --noconfirm valkey
  elif has brew; then
    brew install redis
  else
    fail "Install Redis or Valkey with your package manager, then run this again."
  fi
}

# Runs `npm ci` in a folder, unless its lock file is unchanged since the last time.
need_npm_packages() {
  need node=nodejs npm=npm
  [ "$1/node_modules/.package-lock.json" -nt "$1/package-lock.json" ] || (cd "$1" && npm ci --loglevel=error)
}

need_test_tools() {
  need_rust
  need redis-server=redis-server redis-cli=redis-tools mosquitto=mosquitto mosquitto_pub=mosquitto-clients \
    chromium=chromium nginx=nginx-light openssl=openssl curl=curl python3=python3 fc-list=fontconfig \
    cage=cage sway=sway grim=grim Xvfb=xvfb xrandr=x11-xserver-utils xwininfo=x11-utils openbox=openbox ps=procps \
    xdotool=xdotool
  need_databases
  has firefox || need firefox-esr=firefox-esr
  [ -n "$(fc-list :lang=zh)" ] || apt_install fonts-noto-cjk
  [ -n "$(fc-list Inter)" ] || ! has apt-get || apt_install fonts-inter
  need_npm_packages .
  if ! .cache/python/bin/python -c 'import rq' 2>/dev/null; then
    python3 -c 'import ensurepip' 2>/dev/null || apt_install python3-venv
    python3 -m venv .cache/python
    .cache/python/bin/pip install --quiet 'rq==3.1.0'
  fi
  need_old_browser
}

# The tests start servers of their own. Debian keeps PostgreSQL's programs off PATH.
need_databases() {
  need mariadbd=mariadb-server-core mariadb=mariadb-client-core
  has initdb || compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || apt_install postgresql
}

# Qt 5.12's web engine is Chromium 69. Its makers built it for x86-64 alone.
need_old_browser() {
  ! has apt-get || apt_install libgl1 libnss3 libxcomposite1 libxcursor1 libxi6 libxtst6 libxkbcommon-x11-0 libdbus-1-3 \
    libx11-xcb1 libxdamage1 libxrender1
  [ ! -e .cache/old-browser/installed ] || return 0
  python3 -c 'import ensurepip' 2>/dev/null || apt_install python3-venv
  python3 -m venv .cache/old-browser
  .cache/old-browser/bin/pip install --quiet 'PyQt5==5.12.3' 'PyQtWebEngine==5.12.1'
  touch .cache/old-browser/installed
}

# Builds the binary with the given cargo profile, and names it for the Node harness.
build() {
  cargo build --locked --profile "$1"
  export KEYWALL_BINARY="$target/${1/dev/debug}/keywall"
}
