#!/usr/bin/env bash
# Installs this bundle, or upgrades to it.
#
#   sudo ./install.sh      as a service that starts at boot
#   ./install.sh PREFIX    into that folder alone. Start it with PREFIX/run
#
# The new release is made beside the old one and checked there. Only then does the link `current` point to it.
set -euo pipefail
umask 022

say() { printf '\n== %s\n' "$*"; }
fail() {
    printf 'Error: %s\n' "$*" >&2
    exit 1
}

bundle=$(cd "$(dirname "$0")" && pwd)
python=${PYTHON:-python3}
unit=/etc/systemd/system/edgecaps.service
if [[ $# -gt 1 || ${1-x} == -* || -z ${1-x} ]]; then
    fail "Run: sudo ./install.sh for the service, or ./install.sh PREFIX for one folder."
elif [[ $# == 1 ]]; then
    mkdir -p "$1"
    prefix=$(cd "$1" && pwd)
    [[ $prefix/ != "$bundle"/* ]] || fail "$prefix is within the bundle. Choose another folder."
    is_service=false data=$prefix/data cache=$prefix/cache environment=$prefix/environment
else
    [[ $EUID == 0 ]] || fail "Installing the service needs root. Run: sudo $0"
    command -v systemctl > /dev/null || fail "This machine has no systemd. Install into a folder: $0 PREFIX"
    is_service=true prefix=/opt/edgecaps data=/var/lib/edgecaps cache=/var/cache/edgecaps
    environment=/etc/edgecaps/environment
fi

# Whatever writes to the service's own folders runs as the service's user, and never as root.
as_owner() {
    if $is_service; then setpriv --reuid edgecaps --regid edgecaps --init-groups "$@"; else "$@"; fi
}

check_board() {
    is_jetson=false bindings=''
    if [[ -f /etc/nv_tegra_release || $(uname -r) == *tegra* ]]; then is_jetson=true; fi
    if [[ $(cat /etc/nv_tegra_release 2> /dev/null) =~ R([0-9]+)\ \(release\),\ REVISION:\ ([0-9]+) ]]; then
        ((BASH_REMATCH[1] * 100 + BASH_REMATCH[2] >= 3604)) || fail "This JetPack is too old. Flash 6.1 or later."
        ((BASH_REMATCH[1] > 36)) || bindings='cuda-bindings<13' # JetPack 6's driver is for CUDA 12.
    fi
    if $is_jetson && $is_service; then
        local packages=(nvidia-jetpack python3-{venv,dev} build-essential gstreamer1.0-plugins-{good,bad})
        if [[ $(dpkg-query -W -f '${db:Status-Status}\n' "${packages[@]}" 2>&1 | sort -u) != installed ]]; then
            say "Installing JetPack's packages"
            # A new Jetson runs unattended upgrades, which hold the locks for minutes.
            for _ in {1..60}; do apt-get update && break || sleep 10; done
            DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=1800 install -y "${packages[@]}"
        fi
    fi
    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 10))' ||
        fail "edgecaps needs Python 3.10 or later. Name one, as in: PYTHON=python3.10 $0"
    "$python" -c 'import ensurepip' 2> /dev/null || fail "Python's venv is missing. Run: sudo apt install python3-venv"
}

make_folders() {
    mkdir -p "$prefix"/{releases,venvs} "$(dirname "$environment")"
    exec 9> "$prefix/.lock"
    flock -n 9 || fail "Another installation into $prefix is running. Wait for it."
    [[ -f $environment ]] || install -m 600 /dev/null "$environment"
    if $is_service; then
        id edgecaps &> /dev/null || useradd --system --user-group --no-create-home --shell /usr/sbin/nologin edgecaps
        for group in video render; do
            groupadd --system --force $group && usermod --append --groups $group edgecaps
        done
        install -d -m 750 -o edgecaps -g edgecaps "$data" "$cache"
        chown root:edgecaps "$environment" && chmod 640 "$environment"
    else
        mkdir -p "$data" "$cache"
    fi
}

# The bundle only names its secrets. Their values come from this script's environment, or from whoever runs it.
store_secrets() {
    local name value kept
    cp -p "$environment" "$environment.before"
    for name in $(< "$bundle/variables.txt"); do
        value=${!name-} kept=$(grep -q "^$name=." "$environment" && echo " (Enter keeps the stored one)" || true)
        if [[ -z $value && -t 0 ]]; then
            read -rsp "The value of $name$kept: " value
            echo
        fi
        [[ -n $value$kept ]] || fail "The config needs $name. Run this in a terminal, or with $name in its environment."
        if [[ -n $value ]]; then
            sed -i -e "/^$name=/d" -e '$a\' "$environment"
            printf '%s="%s"\n' "$name" "$(sed 's/[\\"$`]/\\&/g' <<< "$value")" >> "$environment"
        fi
    done
}

# Releases with the same edgecaps share one virtual environment, so an upgrade of the models alone is quick.
make_venv() {
    local has_tensorrt=$("$python" -c 'import tensorrt' 2> /dev/null && echo yes) key
    key=$({ "$python" -VV && echo "$has_tensorrt" && cat "$bundle"/*.whl "$bundle"/requirements*.txt; } | sha256sum)
    venv=$prefix/venvs/${key:0:12}
    [[ ! -f $venv/complete ]] || return 0
    say "Installing edgecaps and its requirements, which takes some minutes"
    rm -rf "$venv"
    "$python" -m venv --system-site-packages "$venv" # JetPack's tensorrt and cv2 are the system's.
    local pip=("$venv/bin/python" -m pip install --quiet --no-warn-conflicts --cache-dir "$prefix/venvs/.pip")
    "${pip[@]}" --upgrade pip # JetPack 6's own lets the system's old `packaging` into builds, which then fail.
    pip+=(--constraint "$bundle/constraints.txt")
    "${pip[@]}" --requirement "$bundle/requirements.txt"
    if ! "$venv/bin/python" -c 'import cv2' 2> /dev/null; then
        "${pip[@]}" --requirement "$bundle/requirements.txt" opencv-python-headless
    fi
    if [[ -n $has_tensorrt ]]; then
        PATH=/usr/local/cuda/bin:$PATH "${pip[@]}" --requirement "$bundle/requirements-gpu.txt" ${bindings:+"$bindings"}
    fi
    "${pip[@]}" --no-deps --ignore-installed "$bundle"/*.whl
    touch "$venv/complete"
}

# This reads NAME=VALUE lines as systemd does. A shell would take a $ or a & in a password for its own.
load_environment() {
    local line name value
    while read -r line || [[ -n $line ]]; do
        name=${line%%=*} value=${line#*=}
        [[ $name =~ ^[A-Za-z_][A-Za-z0-9_]*$ ]] || continue
        if [[ $value =~ ^\'(.*)\'$ ]]; then
            value=${BASH_REMATCH[1]}
        elif [[ $value =~ ^\"(.*)\"$ ]]; then
            IFS= read value <<< "${BASH_REMATCH[1]}"
        fi
        export "$name=$value"
    done
}

# The release's `with-environment` runs a command with the variables that the unit gives the service.
make_release() {
    release=$(mktemp -d "$prefix/releases/$(date -u +%Y%m%dT%H%M%SZ)-XXX")
    cp -r "$bundle"/{models,edgecaps.toml,edgecaps.service} "$release"
    ln -s "$venv" "$release/venv"
    {
        printf '#!/usr/bin/env bash\nexport HOME=%q EDGECAPS_CACHE=%q PYTHONNOUSERSITE=1\n' "$cache" "$cache"
        declare -f load_environment
        printf 'load_environment < %q && exec "$@"\n' "$environment"
    } > "$release/with-environment"
    chmod -R a+rX "$release" && chmod +x "$release/with-environment"
}

# A config that has been edited on the device stays. One that is as the last bundle brought it is replaced.
choose_config() {
    config=$release/edgecaps.toml
    if [[ -f $data/edgecaps.toml ]] && ! cmp -s "$data/edgecaps.toml" "$prefix/current/edgecaps.toml"; then
        config=$data/edgecaps.toml
    fi
}

# A bundle without a recognizer names its detector as the model. An edited config that still names the last bundle's
# model must name this release's.
with_model_of() {
    local line=$(grep -m1 '^model = ' "$prefix/current/edgecaps.toml" 2> /dev/null) own=$(grep -m1 '^model = ' "$1/edgecaps.toml")
    awk -v old="$line" -v new="$own" '{ print (old != "" && $0 == old ? new : $0) }' "$config"
}

switch_to() {
    if [[ $config == "$data/edgecaps.toml" ]] && ! with_model_of "$1" | cmp -s - "$config"; then
        with_model_of "$1" | as_owner tee "$config.new" > /dev/null && as_owner mv "$config.new" "$config"
    fi
    ln -sfn "$1" "$prefix/current.new" && mv -T "$prefix/current.new" "$prefix/current"
    as_owner ln -sfn "$prefix/current/models" "$data/models"
    if [[ $config != "$data/edgecaps.toml" ]]; then as_owner cp "$1/edgecaps.toml" "$data/edgecaps.toml"; fi
}

restart_service() {
    cp "$prefix/current/edgecaps.service" $unit && systemctl daemon-reload && systemctl enable --quiet edgecaps &&
        systemctl restart edgecaps
}

# A wrong camera ends the service only after a timeout, so it must keep running for longer than that.
keeps_running() {
    local first=$(systemctl show --property MainPID --value edgecaps)
    sleep 45
    [[ $first != 0 && $(systemctl show --property MainPID --value edgecaps) == "$first" ]]
}

remove_unused() {
    local path
    for path in "$prefix"/releases/*; do
        [[ $path == "$release" || $path == "$previous" ]] || rm -rf "$path"
    done
    for path in "$prefix"/venvs/*; do
        [[ $path == "$venv" || $path == "$(readlink "$previous/venv" || true)" ]] || rm -rf "$path"
    done
}

# This also runs after Ctrl-C or a dropped SSH session.
on_failure() {
    set +e
    [[ ! -f $environment.before ]] || mv "$environment.before" "$environment"
    if $is_on_trial && [[ -n $previous ]]; then
        switch_to "$previous"
        restart_service
    fi
    [[ -z $release || $release == "$(readlink "$prefix/current")" ]] || rm -rf "$release"
    echo "The installation failed.${previous:+ The release that was installed before stays in use.}" >&2
}

export PYTHONNOUSERSITE=1 # pip would count what is in ~/.local as installed, and the service cannot see that.
unset PYTHONPATH DISPLAY XAUTHORITY # The check must see what the service will see.
release='' is_on_trial=false previous=$(readlink "$prefix/current" || true)
trap 'exit 1' INT TERM HUP
trap '[[ $? == 0 ]] || on_failure' EXIT

check_board
make_folders
store_secrets
make_venv
make_release
choose_config
say "Checking this machine, compiling the kernels and building the engines"
with_model_of "$release" | as_owner tee "$cache/checked.toml" > /dev/null
(cd "$release" && as_owner ./with-environment "$venv/bin/python" -m edgecaps.deploy.install_check "$cache/checked.toml" 9>&-)
as_owner rm "$cache/checked.toml"
choose_config # Someone may have drawn a line during the check.
is_on_trial=$is_service
switch_to "$release"
printf '#!/usr/bin/env bash\nexec %q %q "$@"\n' "$prefix"/current/{with-environment,venv/bin/edgecaps} > "$prefix/edgecaps"
printf '#!/usr/bin/env bash\ncd %q && exec %q run --config edgecaps.toml "$@"\n' "$data" "$prefix/edgecaps" > "$prefix/run"
chmod +x "$prefix"/{edgecaps,run}
if $is_service; then
    say "Starting the service"
    if ! { restart_service && keeps_running; }; then
        journalctl --unit edgecaps --lines 20 --no-pager || true
        fail "The service did not keep running. Its log is above, and its config is $data/edgecaps.toml."
    fi
fi
is_on_trial=false
rm "$environment.before"
remove_unused
if [[ $config == "$data/edgecaps.toml" ]]; then
    say "$config has been edited, and is kept. The bundle's own is $prefix/current/edgecaps.toml"
fi
if $is_service; then say "edgecaps is running. Follow it with: journalctl -fu edgecaps"; else say "Start it with: $prefix/run"; fi
