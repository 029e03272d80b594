#!/bin/sh
# Builds a Debian guest that can be a Kubernetes node: OUT/disk.img, and OUT/loader.img to boot it with.
# It mounts things, so run it in mount and PID namespaces of its own.
#
# Usage: build.sh OUT KUBELET
set -eu
here=$(dirname "$0") out=$1 kubelet=$2
root=$out/root

# Software emulation is slow, so there is no udev, no D-Bus and no initramfs that runs a shell.
mmdebstrap --mode=root --variant=apt \
  --include=systemd-sysv,kmod,iproute2,busybox-static,containerd,runc,containernetworking-plugins \
  --include=tiny-initramfs,linux-base,grub-pc-bin,grub-common \
  --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/man/*' \
  --dpkgopt='path-exclude=/usr/share/locale/*' --dpkgopt=force-unsafe-io \
  --essential-hook="cp -r '$here/root/etc/tiny-initramfs' \"\$1/etc\"" \
  --customize-hook="sh '$here/kernels.sh' \"\$1\"" \
  bookworm "$root"

cp -r "$here/root/." "$root"
install -m 755 "$kubelet" "$root/usr/local/bin/kubelet"
cp "$here/finish.sh" "$here/grub.cfg" "$root/tmp"
chroot "$root" sh /tmp/finish.sh
mv "$root/tmp/loader.img" "$out"
rm -rf "$root"/tmp/*

mkfs.ext4 -q -E lazy_itable_init=0 -d "$root" "$out/disk.img" 4G
rm -rf --one-file-system "$root"
