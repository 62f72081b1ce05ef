#!/usr/bin/env bash
# Install the last commit as users do, outside the checkout, and run it: from a wheel and from a git
# URL, with pip, pipx and uv, on each Python. Needs uv and pipx, and PYTHONS on the PATH.
set -euo pipefail
repository=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
git clone --quiet "$repository" source
uv build --quiet --wheel --out-dir dist source

for python in ${PYTHONS:-python3.11 python3.12 python3.13}; do
  for source in dist/*.whl "git+file://$repository"; do
    for installer in pip pipx uv; do
      mkdir trial
      bin=$work/trial/bin
      case $installer in
        pip) "$python" -m venv trial && "$bin/pip" install --quiet "$source" ;;
        pipx) PIPX_HOME=$work/trial PIPX_BIN_DIR=$bin PIPX_MAN_DIR=$work/trial/man \
          pipx install --quiet --python "$python" "$source" ;;
        uv) UV_TOOL_DIR=$work/trial/tools UV_TOOL_BIN_DIR=$bin \
          uv tool install --quiet --python "$python" "$source" ;;
      esac
      "$bin/pathway" simulate --out trial/sim --silent
      "$bin/pathway" artp --bfile trial/sim --genes trial/sim.genes --sets trial/sim.gmt \
        --perms 1000 --max-perms 1000 --out trial/run --silent
      "$bin/pathway" report --out trial/run --silent
      top=$(sed -n 2p trial/run.pathways.tsv | cut -f 1)
      echo "$("$python" -V), $installer, ${source%%:*}: $top, $(cksum <trial/run.pathways.tsv)"
      [ "$top" = PLANTED ]
      rm -rf trial
    done
  done
done
