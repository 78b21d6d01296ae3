#!/bin/sh
# The first process of the example image. Its disk is read-only, so all that an app writes stays in memory.
export PATH=/usr/sbin:/usr/bin:/sbin:/bin
mountpoint -q /proc || mount -t proc proc /proc
mountpoint -q /sys || mount -t sysfs sysfs /sys
mountpoint -q /dev || mount -t devtmpfs devtmpfs /dev
mkdir -p /dev/shm
for folder in /tmp /run /dev/shm; do mount -t tmpfs tmpfs $folder; done
cp -a /home /run/home && mount --bind /run/home /home
install -d -o cell -m 700 /run/cell
install -d -m 1777 /tmp/.X11-unix
modprobe -qa virtio_console vmw_vsock_virtio_transport

helper=/run/cell/helper.sock
setpriv --reuid cell --regid cell --clear-groups \
  env HOME=/home/cell XDG_RUNTIME_DIR=/run/cell LANG=C.UTF-8 \
  dbus-run-session /opt/cell/session.sh /opt/cell/helper.cjs $helper sh /opt/cell/app &
until [ -S $helper ]; do sleep 0.2; done

# QEMU offers a serial port, which reads as ended while no host is connected. The other two offer vsock.
for port in /dev/vport*; do
  [ -c "$port" ] && exec socat "OPEN:$port,rdwr,ignoreeof" UNIX-CONNECT:$helper
done
exec socat VSOCK-LISTEN:5252,fork UNIX-CONNECT:$helper
