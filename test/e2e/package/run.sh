#!/usr/bin/env bash
# Installs the last commit as docs/deploy.md says to, from a packed file and from a git URL, and uses each installation.
set -euo pipefail
cd "$(dirname "$0")/../../.."
checkout=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# A package whose `engines` leaves out this Node is only a warning for users, and an error here.
export npm_config_engine_strict=true npm_config_loglevel=error

git clone --quiet . "$work/source"
cd "$work"

echo 'Installing for the whole machine, from npm pack'
npm pack "git+file://$work/source"
npm install --global --prefix "$work/packed" --ignore-scripts  ./oz-runtime-*.tgz

echo 'Installing in a folder, from a git URL'
mkdir git
echo '{}' >git/package.json
(cd git && npm install "git+file://$work/source")
rm -rf source

TAP_TIMEOUT=900 "$checkout/scripts/with-docker.sh" node "$checkout/test/e2e/package/installed.test.js" \
  "$work/packed/bin/oz-runtime" "$work/git/node_modules/.bin/oz-runtime"
