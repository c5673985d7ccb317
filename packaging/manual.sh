# shellcheck shell=bash

# Copies the manual into a folder, with every file that it links to.
add_manual() {
  mkdir -p "$1/docs/source"
  cp -r README.md README.zh.md CHANGELOG.md LICENSE docs "$1"
  install -Dm644 -t "$1/packaging" packaging/nginx.conf packaging/compose.yaml
  # It points to a few source files for its longest lists.
  grep -ohP '\]\(\.\./\K(src|static|tests)/[^)#]+' docs/*.md | xargs cp -r --parents -t "$1/docs/source"
  sed -i -E 's#\]\(\.\./(src|static|tests)/#](source/\1/#g' "$1"/docs/*.md
  chmod -R u=rwX,go=rX "$1"
}
