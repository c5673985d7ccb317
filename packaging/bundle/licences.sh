# shellcheck shell=bash disable=SC2154
# The licences of everything that is compiled into keywall.

add_licences() {
  local triple=$1 folder=$2 used name licence manifest
  install -Dm644 LICENSE "$folder/keywall.txt"
  used=$(cargo tree --locked --target "$triple" --edges normal,no-proc-macro --prefix none --format '{p}' | cut -d ' ' -f 1,2)
  cargo metadata --locked --format-version 1 --filter-platform "$triple" |
    jq -r '.packages[] | select(.source) | ["\(.name) v\(.version)", .license // "see below", .manifest_path] | @tsv' |
    while IFS=$'\t' read -r name licence manifest; do
      grep -qxF "$name" <<<"$used" || continue
      printf '\n==== %s: %s\n\n' "$name" "$licence"
      find "${manifest%/*}" -type f -iregex '.*/\(licen[cs]e\|copying\|copyright\|notice\)[^/]*' ! -name '*.rs' -print0 |
        sort -z | xargs -0r cat
    done >"$folder/libraries.txt"
  install -m644 "$tools/rust/share/doc/rust/COPYRIGHT-library.html" "$folder/rust-standard-library.html"
}
