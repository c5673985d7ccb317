# shellcheck shell=bash disable=SC2034
# The cross-compilers, and Debian's packages for any processor. All stay in .cache.

# That of CentOS 7.
glibc=2.17
tools=$PWD/.cache/bundle
declare -A debian_name=([x86_64]=amd64 [aarch64]=arm64)

need_bundle_tools() {
  has micromamba || fail "Install micromamba, then run this again."
  need python3=python3 make=make jq=jq readelf=binutils dpkg-source=dpkg-dev
  if [ ! -x "$tools/rust/bin/cargo" ]; then
    micromamba create --yes --quiet --prefix "$tools/rust" --override-channels -c conda-forge \
      rust=1.94.0 rust-std-aarch64-unknown-linux-gnu=1.94.0
  fi
  if [ ! -x "$tools/zig/bin/cargo-zigbuild" ]; then
    python3 -c 'import ensurepip' 2>/dev/null || apt_install python3-venv
    python3 -m venv "$tools/zig"
    "$tools/zig/bin/pip" install --quiet cargo-zigbuild==0.24.1 ziglang==0.15.2
  fi
  export PATH="$tools/rust/bin:$tools/zig/bin:$PATH"
}

# apt-get with this machine's Debian mirrors, as if on another processor with nothing installed. It needs no root.
# Packages come from Debian 12, and sources from Debian 13, the first release that has Valkey.
private_apt() {
  local state=$tools/apt-$1 architecture=${debian_name[$1]}
  shift
  local options=(
    -qq -o APT::Architecture="$architecture" -o APT::Architectures="$architecture" -o APT::Sandbox::User="$(id -un)"
    -o Dir::State="$state" -o Dir::State::status=/dev/null -o Dir::Cache="$state"
    -o Dir::Etc::SourceList=/dev/null -o Dir::Etc::SourceParts="$state/sources" -o APT::Install-Recommends=false
  )
  mkdir -p "$state"/{lists/partial,archives/partial,sources}
  # shellcheck disable=SC2016
  apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE)' 'Created-By: Packages' 'Component: main' |
    grep -E ' bookworm(-security|-updates)?$' | sort -u |
    while read -r mirror release; do
      printf '%s [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] %s %s main\n' \
        deb "$mirror" "$release" deb-src "$mirror" "${release/bookworm/trixie}"
    done >"$state/sources/debian.list" || fail "Bundles are built on Debian 12: this machine has no such mirror."
  apt-get "${options[@]}" update >&2
  apt-get "${options[@]}" "$@" >&2
}

# Prints a tar of the named entries of a folder. Root owns them, and the same files give the same bytes.
archive() {
  tar --create --sort=name --owner=0 --group=0 --numeric-owner --mtime="@$(git log -1 --format=%ct)" --directory "$@"
}
