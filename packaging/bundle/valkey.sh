# shellcheck shell=bash disable=SC2154
# Valkey from its released source, with Debian's security patches. It is under the BSD licence, which Redis left after 7.2.

add_valkey() {
  local processor=$1 bundle=$2 tree licence
  mkdir -p "$tools/valkey"
  (cd "$tools/valkey" && private_apt x86_64 source --download-only valkey)
  local description
  description=$(printf '%s\n' "$tools"/valkey/*.dsc | sort -V | tail -1)
  tree=${description%.dsc}-$processor
  [ -x "$tree/src/valkey-server" ] || build_valkey "$processor" "$description" "$tree"
  # keywall goes by this name when it records which server wrote the data, and so which may open it later.
  install -D -t "$bundle/bin" "$tree/src/valkey-server"
  {
    echo "valkey-server is built from $(basename "$description" .dsc): Valkey's released source, with Debian's patches."
    for licence in COPYING deps/lua/COPYRIGHT deps/hiredis/COPYING deps/hdr_histogram/{LICENSE,COPYING}.txt deps/fpconv/LICENSE.txt debian/copyright; do
      printf '\n==== %s\n\n' "$licence"
      cat "$tree/$licence"
    done
  } | install -Dm644 /dev/stdin "$bundle/licences/valkey.txt"
}

build_valkey() {
  local processor=$1 description=$2 tree=$3
  rm -rf "$tree"
  # apt has already checked these files against the archive's signed index.
  dpkg-source --no-check --no-copy --extract "$description" "$tree" >/dev/null
  # zig cannot link Valkey's test for AVX2. Only bit counts and HyperLogLogs would gain from it.
  sed -i '/^#define HAVE_AVX2$/d' "$tree/src/config.h"
  # Left to itself, zig would build for this machine's processor, and trap on behaviour that Valkey relies on.
  local cc="python-zig cc -target $processor-linux-gnu.$glibc -mcpu=baseline -fno-sanitize=undefined -w"
  # jemalloc fixes the page size at build time, and ARM servers have pages of 4 or 64 KiB.
  local settings=(CC="$cc" AR="python-zig ar" RANLIB="python-zig ranlib" MALLOC=libc USE_SYSTEMD=no uname_M="$processor" DEBUG=-s)
  # Or Valkey would take this repository's commit for its own.
  GIT_CEILING_DIRECTORIES=$tools make --silent --jobs "$(nproc)" --directory "$tree/src" "${settings[@]}" valkey-server >"$tree/build.log" 2>&1 ||
    fail "Valkey did not build: see $tree/build.log"
}
