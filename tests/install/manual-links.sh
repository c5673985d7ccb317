#!/usr/bin/env bash
# Fails unless the installed manual in a folder holds every file that it links to.
set -euo pipefail

for page in "$1"/{,docs/}*.md; do
  [ -f "$page" ] || { echo "There is no $page." >&2; exit 1; }
  while read -r link; do
    [ -e "${page%/*}/$link" ] || { echo "$page links to $link, which is missing." >&2; exit 1; }
  done < <(grep -oP '\]\(\K[^):#]+(?=[)#])' "$page")
done
