#!/usr/bin/env bash
# Makes what stands in for node:*-slim where no registry can be reached: a minimal Debian with this machine's Node.
# It carries the Debian and npm packages that the Dockerfile asks for, so that the Dockerfile runs unchanged offline.
#
#   base-image.sh CACHE   prints the path of the root filesystem's tar, which is kept in the folder CACHE
set -euo pipefail
cd "$(dirname "$0")/../../.."

suite=$(sed -n 's/^ARG BASE_IMAGE=node:[0-9]*-\(.*\)-slim$/\1/p' Dockerfile)
packages=$(sed -n 's/.*--no-install-recommends \([^\\]*\).*/\1/p' Dockerfile | xargs)
key=$({ node --version && echo "$suite $packages" && cat "$0" package-lock.json; } | sha256sum | cut -c1-12)
tar=$1/base-$key.tar
[[ ! -f $tar ]] || { echo "$tar" && exit; }
exec 3>&1 >&2

if ! command -v mmdebstrap >/dev/null || ! command -v apt-ftparchive >/dev/null; then
  echo 'Installing mmdebstrap'
  apt-get update -qq
  apt-get install -qq --no-install-recommends mmdebstrap apt-utils debian-archive-keyring >/dev/null
fi

echo "Making a base image from Debian $suite and Node $(node --version)"
work=$(mktemp -d)
trap 'rm -rf --one-file-system "$work"' EXIT
chmod 755 "$work"
root=$work/root
# Its mounts stay in a namespace of their own.
unshare --mount mmdebstrap --quiet --variant=apt --include=libatomic1 \
  --customize-hook="mkdir -p \"\$1/debs/partial\" && APT_CONFIG=\$MMDEBSTRAP_APT_CONFIG apt-get install -qq \
    --download-only -o Dir::Cache::Archives=\"\$1/debs\" $packages" "$suite" "$root"
(cd "$root/debs" && apt-ftparchive packages . >Packages)
rm -f "$root"/etc/apt/sources.list.d/*
echo 'deb [trusted=yes] file:/debs ./' >"$root/etc/apt/sources.list"

node=$(node -p process.execPath)
prefix=${node%/bin/node}
mkdir -p "$root"/usr/local/{bin,include,lib/node_modules}
cp "$node" "$root/usr/local/bin/"
cp -rL "$prefix/include/node" "$root/usr/local/include/"
cp -r "$(dirname "$(readlink -f "$(command -v npm)")")/.." "$root/usr/local/lib/node_modules/npm"
ln -s ../lib/node_modules/npm/bin/npm-cli.js "$root/usr/local/bin/npm"
# Some builds of Node bring libraries of their own.
ldd "$node" | awk -v own="$prefix/bin/" 'index($3, own) == 1 { print $3 }' | xargs -r cp -L -t "$root/usr/local/lib"

cp package.json package-lock.json "$work"
(cd "$work" && npm ci --ignore-scripts --loglevel=error --cache "$root/root/.npm")
printf 'offline=true\naudit=false\nregistry=%s\n' "$(npm config get registry)" >"$root/root/.npmrc"

rm -f "$1"/base-*.tar
tar -C "$root" -cf "$tar.new" .
mv "$tar.new" "$tar"
echo "$tar" >&3
