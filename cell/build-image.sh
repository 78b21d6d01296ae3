#!/usr/bin/env bash
# Builds an example image for a desktop cell, and a warm QEMU snapshot of it. See cell/README.md.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
PATH=$PATH:/usr/sbin:/sbin

usage="usage: build-image.sh [--packages A,B] [--app COMMAND] [--mirror URL] [--suite NAME] [--memory MIB] FOLDER"
fail() { printf 'error: %s\nhint: %s\n' "$1" "$2" >&2; exit 2; }

packages=mousepad app=mousepad mirror= suite=bookworm memory=768 folder=
while [ $# -gt 0 ]; do
  case $1 in
    --help) echo "$usage"; exit ;;
    --packages | --app | --mirror | --suite | --memory)
      [ $# -gt 1 ] || fail "$1 needs a value" "$usage"
      printf -v "${1#--}" %s "$2"; shift 2 ;;
    -*) fail "there is no option $1" "$usage" ;;
    *) [ -z "$folder" ] || fail "there is more than one folder" "$usage"; folder=$1; shift ;;
  esac
done
[ -n "$folder" ] || fail "no folder was given" "$usage"
[[ $memory =~ ^[1-9][0-9]*$ ]] || fail "$memory is not a number of MiB" "Write --memory 768."
[ "$(id -u)" -eq 0 ] || fail "installing Debian needs root" "Run this with sudo."
for program in mmdebstrap mkfs.ext4 qemu-system-x86_64 node; do
  command -v "$program" >/dev/null || fail "$program is not installed" "Install mmdebstrap, e2fsprogs, qemu-system-x86 and Node."
done

mkdir -p "$folder"
folder=$(realpath "$folder")
root=$folder/rootfs

# The tree is kept, so that you can add files to it and run this again.
if [ ! -d "$root" ]; then
  [ -n "$mirror" ] || mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p) || true
  [ -n "$mirror" ] || fail "apt knows no Debian mirror" "Give one with --mirror."
  rm -rf --one-file-system "$root.partial"
  # Not debootstrap, which cannot follow a dependency on a virtual package, as GTK has.
  mmdebstrap --architectures=amd64 --variant=apt \
    --include="linux-image-amd64,xvfb,xdotool,dbus,at-spi2-core,nodejs,socat,fonts-dejavu-core,$packages" \
    "$suite" "$root.partial" "$mirror"
  mv "$root.partial" "$root"
fi
for package in ${packages//,/ }; do
  chroot "$root" dpkg -s "$package" >/dev/null 2>&1 || fail "$root was built without $package" "Remove that folder, or use another."
done

rm -f "$root"/var/cache/apt/archives/*.deb "$folder/state" "$folder/root.img"
chroot "$root" sh -c 'id cell >/dev/null 2>&1 || useradd --create-home cell'
install -D -m 644 -t "$root/opt/cell" "$here/../dist/cell/helper.cjs" "$here/../dist/bundled-licences.txt"
install -m 755 "$here/session.sh" "$root/opt/cell/session.sh"
install -m 755 "$here/init.sh" "$root/sbin/cell-init"
printf '%s\n' "$app" | install -m 644 /dev/stdin "$root/opt/cell/app"

install -m 644 "$root"/boot/vmlinuz-* "$folder/kernel"
install -m 644 "$root"/boot/initrd.img-* "$folder/initrd"
mkfs.ext4 -q -O ^has_journal -d "$root" "$folder/root.img" "$(($(du -sm "$root" | cut -f1) * 5 / 4 + 64))M"
node "$here/snapshot.js" "$folder" "$memory"

printf 'Add this to mastbound.yaml:\n\ncell:\n  backend: qemu\n  snapshot: %s\n  memory: %sM\n' "$folder" "$memory"
