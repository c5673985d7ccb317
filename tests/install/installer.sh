#!/usr/bin/env bash
# Installs, upgrades and removes a bundle under a real systemd, in a container with no network. Needs root.
# Argument: the bundle.
set -euo pipefail
base=$PWD/.cache/debian
work=$(mktemp -d)
container=
trap '[ -z "$container" ] || { kill "$container"; wait; }; rm -rf "$work"' EXIT

if [ ! -d "$base" ]; then
  # shellcheck disable=SC2016
  mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' 'Release: bookworm' 'Component: main' | head -1)
  debootstrap --variant=minbase --include=systemd,curl bookworm "$base.new" "$mirror" >/dev/null
  mv "$base.new" "$base"
fi
cp -a "$base" "$work/root"
mkdir "$work/root/root/安装 包"
tar --extract --file "$1" --strip-components 1 --directory "$work/root/root/安装 包"
systemd-nspawn --quiet --directory "$work/root" --private-network --register=no --keep-unit --console=pipe --boot </dev/null >"$work/log" 2>&1 &
container=$!

inside() { nsenter --all --target "$(pgrep --parent "$container" --exact systemd)" env -i PATH=/usr/bin:/usr/sbin sh -ec "$1"; }
soon() {
  for _ in $(seq 200); do
    if inside "$1" >/dev/null 2>&1; then return; fi
    sleep 0.2
  done
  cat "$work/log"
  inside "$1"
}
install='"/root/安装 包/install.sh"'
post() { soon "curl -fsS -H \"Authorization: Bearer \$(cat /etc/keywall/write-token)\" http://127.0.0.1:8080/api/v1/readings -d '{\"deviceId\":\"$1\",\"t\":1}'"; }
shows() { soon "curl -fsS http://127.0.0.1:8080/api/v1/panels/readings | grep '\"state\":\"live\"' | grep $1"; }

soon 'systemctl is-active multi-user.target'
inside "$install --lang zh --listen 0.0.0.0:8080" | grep 安装完成
inside 'systemctl is-enabled keywall; systemd-analyze verify keywall.service'
post first
shows first
inside 'keywall backup --config /etc/keywall/keywall.toml /root/backup'

echo "Upgrading:"
inside "echo '# mine' >>/etc/keywall/keywall.toml; $install; grep -q '# mine' /etc/keywall/keywall.toml"
shows first

echo "A bundle that cannot run leaves the old one running:"
inside 'cp -a /opt/keywall /root/broken; truncate -s 100 /root/broken/bin/keywall; if /root/broken/install.sh; then exit 1; fi'
shows first

echo "So do bad settings:"
inside "echo 'a = b' >>/etc/keywall/keywall.toml; if $install; then exit 1; fi; sed -i /^a.=/d /etc/keywall/keywall.toml"
shows first

echo "A user's file among the programs is not deleted:"
inside "touch /opt/keywall/mine.toml; if $install; then exit 1; fi; rm /opt/keywall/mine.toml"

echo "Removing, and installing again:"
inside '/opt/keywall/install.sh --uninstall; ! ls /opt/keywall /usr/bin/keywall /etc/systemd/system/keywall* 2>/dev/null | grep .'
inside "$install"
shows first

echo "The units for an old systemd:"
inside "mkdir /root/old; printf '#!/bin/sh\n[ \$1 != --version ] || exec echo systemd 219\nexec /bin/systemctl \"\$@\"' >/root/old/systemctl; chmod +x /root/old/*
  PATH=/root/old:\$PATH $install; ! grep SystemCall /etc/systemd/system/keywall.service"
shows first

echo "Purging, and restoring a backup:"
inside '/opt/keywall/install.sh --uninstall --purge; test ! -e /var/lib/keywall; ! id keywall'
inside "$install --listen 8080"
inside 'keywall restore --config /etc/keywall/keywall.toml /root/backup'
shows first
post second
shows second

echo "Naming an application's Redis:"
inside '/opt/keywall/install.sh --uninstall --purge'
# In a file, so that no quoting here can change it. It has what TOML, a shell, sed or a URL would act on.
cat >"$work/root/root/password" <<'PASSWORD'
secret"\n'$x &@#/:密码\
PASSWORD
url="\"redis://:\$(cat /root/password)@127.0.0.1:16379/0\""
for bad in '' secret "'http://:secret@127.0.0.1'" "'redis://:secret@'" "'redis+sentinel://:secret@127.0.0.1'" \
  "'redis://:secret"$'\n'"@127.0.0.1'" "'redis://:secret"$'\xC3\xDC'"@127.0.0.1'"; do
  inside "if $install --app-redis $bad 2>/root/said; then exit 1; fi
    grep -q -e --app-redis /root/said; test ! -e /etc/keywall; ! grep secret /root/said"
done
inside "cd /root; printf '*3\r\n\$3\r\nSET\r\n\$6\r\norders\r\n\$6\r\n424217\r\n' >appendonly.aof
  echo \"user default on #\$(head -c -1 password | sha256sum | cut -c -64) ~* &* +@all\" |
    安装*/bin/valkey-server - --bind 127.0.0.1 --port 16379 --appendonly yes --daemonize yes >/dev/null"
inside "$install --app-redis=$url >/root/said 2>&1; ! grep secret /root/said"
inside "printf '[panels.orders]\nkind = \"stat\"\nkey = \"orders\"\n' >>/etc/keywall/keywall.toml"
soon 'curl -fsS http://127.0.0.1:8080/api/v1/panels/orders | grep 424217'
inside "$install --app-redis unix:///run/other.sock" | grep -e '--app-redis was not applied'
inside '! grep other.sock /etc/keywall/keywall.toml'
