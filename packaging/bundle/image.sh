# shellcheck shell=bash disable=SC2154
# An image in the form that `docker save` writes: one layer, its description, and a manifest.

image_user=10001

write_image() {
  local processor=$1 bundle=$2 tag=$3 root=$work/root-$1 image=$work/image-$1
  fill_image "$processor" "$bundle" "$root"
  mkdir -p "$image" "$work/owned/data"
  archive "$root" . >"$image/layer.tar"
  # A new volume takes its owner from the image's folder.
  tar --append --file "$image/layer.tar" --owner=$image_user --group=$image_user --numeric-owner --mode=700 --mtime=@0 \
    --directory "$work/owned" ./data
  jq --null-input --arg architecture "${debian_name[$processor]}" --arg user "$image_user:$image_user" \
    --arg layer "sha256:$(sha256sum "$image/layer.tar" | cut -d ' ' -f 1)" --argjson created "$(git log -1 --format=%ct)" '{
      architecture: $architecture, os: "linux", created: ($created | todate),
      config: {
        User: $user, WorkingDir: "/data", Entrypoint: ["keywall"], Cmd: ["serve"],
        Env: ["PATH=/usr/bin:/usr/sbin:/bin", "HOME=/data", "KEYWALL_DATA_DIR=/data", "KEYWALL_LISTEN=0.0.0.0:8080"],
        ExposedPorts: {"8080/tcp": {}}, Volumes: {"/data": {}}
      },
      rootfs: {type: "layers", diff_ids: [$layer]}
    }' >"$image/config.json"
  jq --null-input --arg tag "$tag" '[{Config: "config.json", RepoTags: [$tag], Layers: ["layer.tar"]}]' >"$image/manifest.json"
  archive "$image" manifest.json config.json layer.tar
}

# The broker is in the same image, so that Compose needs no registry.
fill_image() {
  local processor=$1 bundle=$2 root=$3 packages=$tools/apt-$1/archives package program
  rm -f "$packages"/*.deb
  private_apt "$processor" install --download-only --yes mosquitto busybox ca-certificates
  mkdir -p "$root"/{opt,usr/bin,etc/ssl/certs}
  install -dm1777 "$root/tmp"
  for package in "$packages"/{mosquitto,busybox,ca-certificates,gcc-*-base}_*.deb "$packages"/lib*.deb; do
    # These serve only the package's own installation scripts.
    case ${package##*/} in libpam* | libaudit* | libse[lmp]* | libdb* | libpcre* | libcap-ng*) continue ;; esac
    dpkg-deb --extract "$package" "$root"
  done
  rm -rf "$root"/usr/share/{man,lintian,locale,initramfs-tools} "$root"/usr/lib/*/gconv
  cat "$root"/usr/share/ca-certificates/mozilla/*.crt >"$root/etc/ssl/certs/ca-certificates.crt"
  for program in sh ls cat cp rm wget; do ln -s busybox "$root/bin/$program"; done
  printf '%s\n' 'root:x:0:0::/:/bin/sh' "keywall:x:$image_user:$image_user::/data:/bin/sh" >"$root/etc/passwd"
  printf '%s\n' 'root:x:0:' "keywall:x:$image_user:" >"$root/etc/group"
  echo 'hosts: files dns' >"$root/etc/nsswitch.conf"
  install -m644 packaging/mosquitto.conf "$root/etc/mosquitto/mosquitto.conf"

  mkdir "$root/opt/keywall"
  cp -r "$bundle"/{bin,licences} "$root/opt/keywall"
  ln -s /opt/keywall/bin/keywall "$root/usr/bin/keywall"
}
