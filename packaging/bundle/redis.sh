# shellcheck shell=bash disable=SC2154
# Redis 7.0 from its released source, with Debian's security patches. Later ones are not under the BSD licence.

add_redis() {
  local processor=$1 bundle=$2 tree
  mkdir -p "$tools/redis"
  (cd "$tools/redis" && private_apt x86_64 source --download-only redis)
  local description
  description=$(printf '%s\n' "$tools"/redis/*.dsc | sort -V | tail -1)
  tree=${description%.dsc}-$processor
  [ -x "$tree/src/redis-server" ] || build_redis "$processor" "$description" "$tree"
  install -D -t "$bundle/bin" "$tree/src/redis-server"
  {
    echo "redis-server is built from $(basename "$description" .dsc): Redis's released source, with Debian's patches."
    for licence in COPYING deps/lua/COPYRIGHT deps/hiredis/COPYING deps/hdr_histogram/{LICENSE,COPYING}.txt debian/copyright; do
      printf '\n==== %s\n\n' "$licence"
      cat "$tree/$licence"
    done
  } | install -Dm644 /dev/stdin "$bundle/licences/redis.txt"
}

build_redis() {
  local processor=$1 description=$2 tree=$3
  rm -rf "$tree"
  dpkg-source --no-check --no-copy --extract "$description" "$tree" >/dev/null
  # Left to itself, zig would build for this machine's processor, and trap on behaviour that Redis relies on.
  local cc="python-zig cc -target $processor-linux-gnu.$glibc -mcpu=baseline -fno-sanitize=undefined -w"
  # jemalloc fixes the page size at build time, and ARM servers have pages of 4 or 64 KiB.
  local settings=(CC="$cc" AR="python-zig ar" RANLIB="python-zig ranlib" MALLOC=libc USE_SYSTEMD=no uname_M="$processor" DEBUG=-s)
  # Or Redis would take this repository's commit for its own.
  GIT_CEILING_DIRECTORIES=$tools make --silent --jobs "$(nproc)" --directory "$tree/src" "${settings[@]}" redis-server >"$tree/build.log" 2>&1 ||
    fail "Redis did not build: see $tree/build.log"
}
