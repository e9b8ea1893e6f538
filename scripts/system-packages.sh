#!/bin/sh
# Installs the Debian packages that a stage needs, as root, or prints the one line to run.
set -eu

case "$1" in
venv)
    "${PYTHON:-python3}" -c "import sys; sys.exit(sys.version_info < (3, 11))" ||
        { echo "Facestage needs Python 3.11 or newer: make PYTHON=python3.11" >&2; exit 1; }
    "${PYTHON:-python3}" -c "import ensurepip" 2>/dev/null && exit 0
    wanted="python3-venv" ;;
*) wanted="libegl1 libgl1 libopengl0 libegl-mesa0 libglx-mesa0 libgl1-mesa-dri libxrender1" ;;
esac
if [ "$1" = test ]; then
    # A display and a hand on it; fonts with accents and Chinese; an RTSP server.
    wanted="$wanted git xvfb xdotool fonts-dejavu-core fonts-wqy-microhei
        python3-gi gir1.2-gst-rtsp-server-1.0 gstreamer1.0-plugins-base gstreamer1.0-plugins-good"
    # A compiler for the stand-in webcam; encoders that PyAV lacks.
    wanted="$wanted gcc libc6-dev ffmpeg"
fi

if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian or Ubuntu. If something is missing, install the likes of:" $wanted >&2
    exit 0
fi
missing=""
for package in $wanted; do
    dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null | grep -q "ok installed" ||
        missing="$missing $package"
done
[ -n "$missing" ] || exit 0
if [ "$(id -u)" != 0 ]; then
    echo "Some system packages are missing. Run this, then try again:" >&2
    echo "  sudo apt-get update && sudo apt-get install --no-install-recommends$missing" >&2
    exit 1
fi
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
