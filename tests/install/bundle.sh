#!/usr/bin/env bash
# Runs the main job from a bundle on CentOS 7's own C library, and from the unpacked image. ARM runs under qemu.
# Arguments: the processor, and the path of its files without their endings.
set -euo pipefail
processor=$1 stem=$2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Writes a program that runs its arguments inside ROOT, as the image's user. Further words go before them.
write_entrance() {
  local root=$1
  shift
  mkdir -p "$root"/{proc,dev,tmp}
  if [ "$processor" = aarch64 ]; then
    # An ARMv8.0 core, as in Phytium's. A child does not inherit the emulator, so Valkey gets a launcher.
    cp "$(command -v qemu-aarch64-static)" "$root/qemu"
    mv "$root/opt/keywall/bin/valkey-server" "$root/valkey-server"
    printf '#include <unistd.h>\nint main(int n, char **given) { char *all[64] = { "/qemu", "-cpu", "cortex-a53", "/valkey-server" };
      while (--n) all[n + 3] = given[n]; return execv(*all, all); }' | cc -static -x c -o "$root/opt/keywall/bin/valkey-server" -
    set -- /qemu -cpu cortex-a53 "$@"
  fi
  cat >"$root.run" <<RUN
#!/bin/sh
exec unshare --map-user=10001 --map-group=10001 --keep-caps --mount sh -ec '
  for folder in proc dev tmp; do mount --rbind /\$folder "$root/\$folder"; done
  exec unshare --root "$root" --wd "\$PWD" "\$@"' sh $* "\$@"
RUN
  chmod +x "$root.run"
}

sysroot=$PWD/.cache/glibc-$processor
[ -d "$sysroot" ] || micromamba create --yes --quiet --prefix "$sysroot" --override-channels -c conda-forge "sysroot_linux-${processor/x86_64/64}=2.17"
mkdir -p "$work/old/opt/keywall"
cp -a "$sysroot"/*-linux-gnu/sysroot/lib* "$work/old"
tar --extract --file "$stem.tar.gz" --strip-components 1 --directory "$work/old/opt/keywall"
tests/install/manual-links.sh "$work/old/opt/keywall"
write_entrance "$work/old" /opt/keywall/bin/keywall
echo "The main job, from the $processor bundle on glibc 2.17:"
KEYWALL_BINARY=$work/old.run tests/install/main-job.sh

# skopeo reads the image as a container engine would, and checks its digests.
gzip --decompress --stdout "$stem-image.tar.gz" >"$work/image.tar"
skopeo --insecure-policy copy --quiet "docker-archive:$work/image.tar" "dir:$work/copy"
layer=$work/copy/$(jq -r '.layers[0].digest | ltrimstr("sha256:")' "$work/copy/manifest.json")
for name in image broker; do
  mkdir "$work/$name"
  tar --extract --no-same-owner --file "$layer" --directory "$work/$name"
done
write_entrance "$work/image" /usr/bin/keywall
write_entrance "$work/broker" /usr/sbin/mosquitto
# The tests start the first mosquitto on PATH.
mkdir "$work/first"
ln -s "$work/broker.run" "$work/first/mosquitto"
echo "The main job, from the $processor image, with its own broker:"
PATH=$work/first:$PATH KEYWALL_BINARY=$work/image.run tests/install/main-job.sh
