#!/bin/sh
# Installs Debian's last kernel but one, and leaves the package of the last as an update, since the guests reach no mirror.
#
# Usage, as a hook of mmdebstrap: kernels.sh ROOT
set -eu
root=$1
export APT_CONFIG="$MMDEBSTRAP_APT_CONFIG"

set -- $(apt-cache pkgnames linux-image-6.1.0- | grep -E -- '[0-9]-cloud-amd64$' | sort -V | tail -n 2)
cd "$root/tmp"
apt-get download "$1" "$2"
mv "$1"_*.deb kernel.deb
chroot "$root" dpkg --install /tmp/kernel.deb
mv "$2"_*.deb "$root/var/cache/kernel-update.deb"
