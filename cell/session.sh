#!/bin/sh
# Runs an app on a screen of its own, with the helper: dbus-run-session session.sh HELPER SOCKET COMMAND...
set -eu
helper=$1 socket=$2
shift 2

mkfifo "$socket.display"
Xvfb -displayfd 3 -screen 0 1280x800x24 -nolisten tcp -noreset 3>"$socket.display" &
read -r display <"$socket.display"
export DISPLAY=":$display" GSETTINGS_BACKEND=memory QT_LINUX_ACCESSIBILITY_ALWAYS_ON=1

cd "$HOME"
"$@" &
exec node "$helper" "$socket"
