#!/bin/sh
# install-programs.sh [PROGRAM:]PACKAGE...
# Installs the Debian packages of the programs that are missing, where the user has the right.
# Otherwise it prints the line that would, and fails only in CI.
PATH=$PATH:/usr/sbin:/sbin
POLICY=/usr/sbin/policy-rc.d

missing() {
    for pair in "$@"; do
        case $pair in
            *:*) command -v "${pair%:*}" >/dev/null ;;
            *) dpkg-query --status "$pair" 2>/dev/null | grep -q 'ok installed' ;;
        esac || printf ' %s' "${pair#*:}"
    done
}

apt_get() {
    $sudo env DEBIAN_FRONTEND=noninteractive SYSTEMD_OFFLINE=1 \
        apt-get -qq -o DPkg::Lock::Timeout=120 "$@" </dev/null >/dev/null
}

install_packages() {
    echo "Installing$packages with ${sudo:+sudo }apt-get. No service is started or left enabled."
    # Debian's packages start their servers unless this file forbids it.
    if [ ! -e $POLICY ]; then
        trap '$sudo rm -f $POLICY' EXIT
        trap 'exit 130' HUP INT TERM
        printf '#!/bin/sh\nexit 101\n' | $sudo tee $POLICY >/dev/null
        $sudo chmod +x $POLICY
    fi
    apt_get update
    # One package that this distribution lacks must not hold back the others.
    apt_get install -y --no-install-recommends $packages ||
        for package in $packages; do apt_get install -y --no-install-recommends "$package"; done
    for package in $packages; do
        case $package in
            openssh-server) units="ssh.service ssh.socket" ;;
            slurmctld | slurmd | munge | redis-server) units=$package.service ;;
            *) units= ;;
        esac
        for unit in $units; do $sudo systemctl --quiet disable "$unit" 2>/dev/null; done
    done
}

packages=$(missing "$@")
[ -n "$packages" ] || exit 0
sudo=
[ "$(id -u)" = 0 ] || sudo="sudo -n"
if command -v apt-get >/dev/null && $sudo true 2>/dev/null; then
    install_packages
    packages=$(missing "$@")
    [ -n "$packages" ] || exit 0
fi
echo "Some programs are missing, so what needs them cannot run. On Debian or Ubuntu:"
echo "    sudo apt-get install --no-install-recommends$packages"
[ -z "$CI" ]
