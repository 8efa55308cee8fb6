#!/usr/bin/env bash
# Installs the last commit as docs/deploy.md says to, from a packed file and from a git URL, and uses each installation.
set -euo pipefail
cd "$(dirname "$0")/../../.."
checkout=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# better-sqlite3 takes minutes to compile where it cannot download its binary, so the checkout's stands in for that.
binary=$(node -p "'better-sqlite3-v' + require('better-sqlite3/package.json').version +
  '-node-v' + [process.versions.modules, process.platform, process.arch].join('-')")
tar -czf "$work/$binary.tar.gz" -C node_modules/better-sqlite3 build/Release/better_sqlite3.node
export npm_config_better_sqlite3_local_prebuilds=$work npm_config_loglevel=error

git clone --quiet . "$work/source"
cd "$work"

echo 'Installing for the whole machine, from npm pack'
npm pack "git+file://$work/source"
npm install --global --prefix "$work/packed" --allow-scripts=better-sqlite3 ./oz-runtime-*.tgz

echo 'Installing in a folder, from a git URL'
mkdir git
echo '{ "allowScripts": { "better-sqlite3": true } }' >git/package.json
(cd git && npm install "git+file://$work/source")
rm -rf source

TAP_TIMEOUT=900 "$checkout/scripts/with-docker.sh" node "$checkout/test/e2e/package/installed.test.js" \
  "$work/packed/bin/oz-runtime" "$work/git/node_modules/.bin/oz-runtime"
