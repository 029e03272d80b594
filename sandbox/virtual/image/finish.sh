#!/bin/sh
# The part of the build that runs inside the guest's file system.
set -eu
cd /tmp
mount -t proc proc /proc
trap 'umount /proc' EXIT

grub-mkimage --format=i386-pc --prefix=/ --config=grub.cfg --output=loader.img biosdisk ext2 linux

echo sandbox > /etc/hostname
: > /etc/resolv.conf
systemd-machine-id-setup
rm -rf /etc/systemd/system/*.wants
systemctl enable guest-start.service guest-shell.service containerd.service kubelet.service
systemctl mask getty.target timers.target systemd-journal-flush.service systemd-random-seed.service \
  systemd-sysusers.service systemd-update-utmp.service systemd-update-utmp-runlevel.service systemd-binfmt.service \
  systemd-pstore.service systemd-firstboot.service systemd-repart.service systemd-logind.service \
  systemd-tmpfiles-setup-dev.service kmod-static-nodes.service modprobe@.service dev-hugepages.mount dev-mqueue.mount \
  sys-kernel-debug.mount sys-kernel-tracing.mount sys-kernel-config.mount sys-fs-fuse-connections.mount \
  proc-sys-fs-binfmt_misc.automount

# The guests reach no registry. One image, of Debian's static BusyBox, serves every pod, and holds its namespaces too.
mkdir -p layer/bin layer/tmp image
cp /bin/busybox layer/bin
for applet in $(busybox --list); do [ -e "layer/bin/$applet" ] || ln -s busybox "layer/bin/$applet"; done
tar -C layer -cf image/layer.tar .
cat > image/config.json <<JSON
{"architecture": "amd64", "os": "linux",
 "config": {"Env": ["PATH=/bin:/sbin:/usr/bin:/usr/sbin"], "Cmd": ["sh", "-c", "trap exit TERM; sleep inf & wait"]},
 "rootfs": {"type": "layers", "diff_ids": ["sha256:$(sha256sum image/layer.tar | cut -d' ' -f1)"]}}
JSON
echo '[{"Config": "config.json", "RepoTags": ["sandbox.invalid/busybox:1"], "Layers": ["layer.tar"]}]' > image/manifest.json
tar -C image -cf image.tar config.json layer.tar manifest.json

containerd --log-level error &
until [ -S /run/containerd/containerd.sock ]; do kill -0 $!; sleep 0.1; done
ctr --namespace k8s.io images import --no-unpack image.tar
kill $!
wait
