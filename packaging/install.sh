#!/bin/sh
# Installs, upgrades or removes keywall from its bundle. It needs no network.
set -eu
umask 022
PATH=$PATH:/usr/sbin:/sbin
bundle=$(cd "$(dirname "$0")" && pwd -P)
home=/opt/keywall
settings=/etc/keywall/keywall.toml
data=/var/lib/keywall
units=/etc/systemd/system

case ${LC_ALL:-${LC_MESSAGES:-${LANG:-}}} in zh*) language=zh ;; *) language=en ;; esac
! grep -Eqs "^language *= *[\"']zh" "$settings" || language=zh

# Each takes the English and the Chinese.
say() { if [ "$language" = zh ]; then printf '%s\n' "$2"; else printf '%s\n' "$1"; fi; }
fail() { say "$@" >&2; exit 1; }

usage() {
  say "sudo ./install.sh [--lang zh] [--listen 0.0.0.0:8080] [--app-redis URL]
  Install, or upgrade in place. --app-redis names an application's Redis, which keywall only reads:
  'redis://:PASSWORD@HOST:6379/0', rediss://, redis+sentinel://HOSTS/NAME or unix:///PATH
sudo $home/install.sh --uninstall [--purge]
  Remove. --purge deletes the settings and the data too." \
    "sudo ./install.sh [--lang zh] [--listen 0.0.0.0:8080] [--app-redis URL]
  安装，或原地升级。--app-redis 指定应用的 Redis，keywall 只读不写：
  'redis://:密码@主机:6379/0'、rediss://、redis+sentinel://主机列表/名称 或 unix:///路径
sudo $home/install.sh --uninstall [--purge]
  卸载。加 --purge 会同时删除配置和数据。"
}

has_systemd() { [ -d /run/systemd/system ]; }

# No message repeats the URL, and no other program gets it as an argument, since it may hold a password.
check_app_redis() {
  # TOML allows neither in a string. A terminal set to GBK gives text that is not UTF-8.
  if printf '%s' "$app_redis" | tr '\000-\037\177' '\001' | LC_ALL=C grep -Eq "$(printf '\001|\302[\200-\237]')" ||
    ! printf '%s' "$app_redis" | iconv -f UTF-8 -t UTF-8 >/dev/null 2>&1; then
    fail "--app-redis must be UTF-8, with no control characters. In a password, write such a byte as %XX." \
      "--app-redis 须为 UTF-8 编码，且不能含控制字符。密码中的这类字节请写成 %XX。"
  fi
  # As in keywall, all before the last @ is the login.
  host='([a-z0-9_.-]+|\[[0-9a-f:.]+\])(:[0-9]{1,5})?'
  servers="(.*@)?$host(,$host)*" database='(/[0-9]+)?/?'
  printf '%s\n' "$app_redis" | LC_ALL=C grep -Eiqx "rediss?://$servers$database|rediss?\\+sentinel://$servers/[^/@]+$database|unix:///.+" ||
    fail "--app-redis takes redis://[USER:PASSWORD@]HOST[:PORT][/DB], rediss://, redis+sentinel://HOSTS/NAME or unix:///PATH." \
      "--app-redis 的格式为 redis://[用户名:密码@]主机[:端口][/库号]、rediss://、redis+sentinel://主机列表/名称 或 unix:///路径。"
}

check_machine() {
  [ -f "$bundle/bin/keywall" ] || fail "Run this from an unpacked bundle." "请在解压后的安装包目录中运行。"
  case $bundle/ in
    "$home"/* | "$(readlink -m "$home")"/*) fail "Unpack the bundle outside $home, and run its install.sh." "请把安装包解压到 $home 以外的目录，再运行其中的 install.sh。" ;;
  esac
}

# An upgrade replaces the folder, and an uninstall deletes it.
check_home() {
  [ -d "$home" ] || return 0
  for entry in "$home"/* "$home"/.[!.]*; do
    case ${entry##*/} in
      bin | docs | licences | packaging | install.sh | README.md | README.zh.md | CHANGELOG.md | LICENSE) [ -f "$home/install.sh" ] && continue ;;
    esac
    [ ! -e "$entry" ] || fail "$entry was not put there by this installer, and would be deleted. Move it, then run this again." \
      "$entry 不是本安装程序放置的，继续会将其删除。请先移走，再重新运行。"
  done
}

# The old version stays until the new one has proved that it runs here.
stage_files() {
  rm -rf "$home.new"
  mkdir -p "$home.new"
  (cd "$bundle" && cp -R bin docs licences packaging install.sh README.md README.zh.md CHANGELOG.md LICENSE "$home.new")
  chmod -R u=rwX,go=rX "$home.new"
  chmod 755 "$home.new"/bin/* "$home.new/install.sh"
  if ! "$home.new/bin/keywall" --version >/dev/null 2>&1 || ! "$home.new/bin/valkey-server" --version >/dev/null 2>&1; then
    rm -rf "$home.new"
    fail "This bundle does not run on this machine ($(uname -m)). Take the one for its processor; it needs glibc 2.17." \
      "此安装包不能在本机（$(uname -m)）运行。请选用与处理器对应的安装包；系统需有 glibc 2.17 或更高版本。"
  fi
}

add_user() {
  id "$1" >/dev/null 2>&1 || useradd --system --user-group --no-create-home --home-dir "$2" --shell /sbin/nologin "$1"
  [ -d "$2" ] || install -d -m 700 -o "$1" -g "$1" "$2"
}

add_token() {
  [ -s "/etc/keywall/$1-token" ] || od -An -N16 -tx1 /dev/urandom | tr -d ' ' | install -m 640 -g keywall /dev/stdin "/etc/keywall/$1-token"
  echo "$1_token_file = \"/etc/keywall/$1-token\""
}

# Not echo, which in some shells would act on a backslash.
print_setting() { printf '%s = "%s"\n' "$1" "$(printf '%s\n' "$2" | LC_ALL=C sed 's/[\\"]/\\&/g')"; }

tell_not_applied() { say "$settings exists, so $1 was not applied: edit that file." "$settings 已存在，$1 未生效：请直接修改该文件。"; }

write_settings() {
  mkdir -p /etc/keywall
  [ -e /etc/keywall/kiosk.env ] || install -m 600 "$bundle/packaging/kiosk.env" /etc/keywall
  if [ -e "$settings" ]; then
    [ -z "$listen" ] || tell_not_applied --listen
    [ -z "$app_redis" ] || tell_not_applied --app-redis
    return
  fi
  {
    [ -z "$app_redis" ] || print_setting app_redis "$app_redis"
    echo "data_dir = \"$data\""
    [ "$language" = en ] || echo 'language = "zh"'
    [ -z "$listen" ] || { echo "listen = \"$listen\""; add_token admin; add_token write; }
    echo
    # What is set here would be locked in the console.
    [ "$language" = zh ] || sed -E '/^(title|temperature|\[metrics)/s/^/# /' "$bundle/packaging/starter.toml"
    [ "$language" = en ] || cat "$bundle/packaging/starter.zh.toml"
  } | install -m 640 -g keywall /dev/stdin "$settings"
}

# A running service keeps its last good settings, but a new version may be unable to start from those.
check_settings() {
  if ! runuser -u keywall -- "$home.new/bin/keywall" doctor --settings-only --config "$settings"; then
    rm -rf "$home.new"
    fail "Nothing was upgraded. Correct that, then run this again." "未作升级。请先修正上述问题，再重新运行。"
  fi
}

write_units() {
  mkdir -p "$units"
  install -m 644 "$bundle"/packaging/*.service "$units"
  sed -i "s|/usr/share/doc/keywall|$home|" "$units"/keywall.service "$units"/keywall-kiosk*.service
  # Before 239, as on CentOS 7, systemd does not know @system-service, and would forbid every system call.
  if [ "$(systemctl --version 2>/dev/null | awk 'NR == 1 { print $2 + 0 }')" -lt 239 ] 2>/dev/null; then
    sed -i -E '/^(SystemCall|StateDirectory|StartLimit|Restrict|Lock|Protect(Clock|Control|Host|Kernel|Proc))/d
      s/^ProtectSystem=.*/ProtectSystem=full/; s/^RestartSec=.*/&\nStartLimitInterval=0/' "$units"/keywall*.service
  fi
  # The kernels of CentOS 7.2 and before lack it.
  grep -q CapAmb /proc/self/status || sed -i /^AmbientCapabilities/d "$units/keywall.service"
}

start_service() {
  systemctl daemon-reload
  systemctl try-restart 'keywall-kiosk*.service' || true
  [ "$is_upgrade" = yes ] || systemctl enable --quiet keywall.service
  if [ "$is_upgrade" = yes ] && [ "$was_running" = no ]; then
    say "The service was stopped, and stays so: systemctl start keywall" "服务原本未运行，现仍保持停止。启动：systemctl start keywall"
    return
  fi
  systemctl start keywall.service
  # A keywall that cannot start ends at once, and is started again under another id.
  started=$(systemctl show --property MainPID keywall.service)
  sleep 4
  if [ "$started" = MainPID=0 ] || [ "$(systemctl show --property MainPID keywall.service)" != "$started" ]; then
    journalctl --unit keywall --lines 6 --output cat --no-pager >&2 || true
    fail "keywall is installed, but does not start. Correct what is named above, and it starts by itself." \
      "keywall 已安装，但无法启动。修正上述问题后会自动启动。"
  fi
}

install_keywall() {
  check_machine
  check_home
  stage_files
  is_upgrade=no was_running=no
  [ ! -e "$units/keywall.service" ] || is_upgrade=yes
  add_user keywall "$data"
  add_user keywall-kiosk /var/lib/keywall-kiosk
  write_settings
  if has_systemd && [ "$is_upgrade" = yes ]; then
    case $(systemctl is-active keywall.service) in inactive | unknown) ;; *) was_running=yes ;; esac
    [ "$was_running" = no ] || check_settings
    systemctl stop keywall.service || true
  fi
  rm -rf "$home"
  mv "$home.new" "$home"
  ln -sfn "$home/bin/keywall" /usr/bin/keywall
  write_units
  ! command -v restorecon >/dev/null || restorecon -R "$home" "$data" /etc/keywall "$units" || true
  if has_systemd; then
    start_service
  else
    say "systemd is not running. Start keywall as the user keywall: keywall serve --config $settings" \
      "systemd 未运行。请以 keywall 用户启动：keywall serve --config $settings"
  fi
  say "$(/usr/bin/keywall --version) is installed. Settings: $settings. Manual: $home/README.md" \
    "$(/usr/bin/keywall --version) 安装完成。配置文件：$settings；指南：$home/docs/guide.zh.md"
  [ "$is_upgrade" = yes ] || tell_address
}

tell_address() {
  address=$(sed -n 's/^listen *= *"\(.*\)".*/\1/p' "$settings")
  if [ -z "$address" ]; then
    say "Open http://127.0.0.1:8080/console on this machine. For other machines, set listen and admin_token_file in the settings." \
      "请在本机打开 http://127.0.0.1:8080/console 。如需从其他电脑访问，请在配置文件中设置 listen 和 admin_token_file。"
  else
    say "Open port ${address##*:} in the firewall, then http://THIS-MACHINE:${address##*:}/console. Its token is in /etc/keywall/admin-token." \
      "请在防火墙放行 ${address##*:} 端口，再打开 http://本机地址:${address##*:}/console 。管理令牌见 /etc/keywall/admin-token。"
  fi
}

uninstall_keywall() {
  check_home
  ! has_systemd || systemctl stop keywall.service 'keywall-kiosk*.service' 2>/dev/null || true
  rm -f "$units"/keywall.service "$units"/keywall-kiosk*.service "$units"/*.wants/keywall.service "$units"/*.wants/keywall-kiosk*.service /usr/bin/keywall
  rm -rf "$home" "$home.new"
  ! has_systemd || systemctl daemon-reload
  if [ "$purges" = no ]; then
    say "keywall is removed. Its settings stay in /etc/keywall, and its data in $data." "keywall 已卸载。配置保留在 /etc/keywall，数据保留在 $data。"
    return
  fi
  rm -rf /etc/keywall "$data" /var/lib/keywall-kiosk
  for user in keywall keywall-kiosk; do ! id "$user" >/dev/null 2>&1 || userdel "$user"; done
  say "keywall is removed, with its settings and data." "keywall 已卸载，配置和数据已删除。"
}

action=install_keywall purges=no listen='' app_redis=''
while [ $# -gt 0 ]; do
  case $1 in
    --lang=* | --listen=* | --app-redis=*) option=$1; shift; set -- "${option%%=*}" "${option#*=}" "$@"; continue ;;
    --lang) case ${2:-} in [zZ][hH]*) language=zh ;; [eE][nN]*) language=en ;; *) fail "--lang takes zh or en." "--lang 只能是 zh 或 en。" ;; esac; shift ;;
    --listen)
      listen=${2:-}
      case $listen in *:*) ;; *) listen=0.0.0.0:$listen ;; esac
      printf '%s' "$listen" | tr '\n' ' ' | grep -Eqx '([0-9.]+|\[[0-9a-fA-F:]+\]):[0-9]{1,5}' ||
        fail "--listen takes an address and a port, such as 0.0.0.0:8080." "--listen 需要地址和端口，例如 0.0.0.0:8080。"
      shift
      ;;
    --app-redis) app_redis=${2:-}; check_app_redis; shift ;;
    --uninstall) action=uninstall_keywall ;;
    --purge) purges=yes ;;
    -h | --help) usage; exit ;;
    *) usage >&2; exit 2 ;;
  esac
  shift
done
[ "$purges" = no ] || [ "$action" = uninstall_keywall ] || fail "--purge goes with --uninstall." "--purge 须与 --uninstall 一起使用。"
[ "$(id -u)" = 0 ] || fail "Run this as root, or with sudo." "请以 root 身份或用 sudo 运行。"
[ -L /usr/bin/keywall ] || [ ! -e /usr/bin/keywall ] ||
  fail "/usr/bin/keywall came from a package. Remove that first; its settings and data stay." "/usr/bin/keywall 由软件包安装。请先卸载该软件包，配置和数据会保留。"
$action
