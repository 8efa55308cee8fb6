#!/bin/sh
# What dispatch.sh and cancel.sh share. It needs only busybox, which is all that the worker's image has.
# The body and the token pass through the shell's own printf and pipes, so they are in no argv and no file.
set -u
# A variable that came from the environment would be exported, secrets and all.
unset body authorization reply

quit() {
  printf '%s: %s\n' "${0##*/}" "$2" | tr -d '\000-\010\013-\037' >&2
  exit "$1"
}

read_authorization() {
  if [ -n "${OZ_DISPATCH_TOKEN_FILE:-}" ]; then
    [ -r "$OZ_DISPATCH_TOKEN_FILE" ] || quit 2 "cannot read OZ_DISPATCH_TOKEN_FILE, $OZ_DISPATCH_TOKEN_FILE."
    # Tokens are printable ASCII, so this drops only line ends, spaces and a byte order mark.
    authorization="Bearer $(tr -cd '!-~' <"$OZ_DISPATCH_TOKEN_FILE")"
  else
    authorization=$(printf %s "${OZ_DISPATCH_AUTH_HEADER:-}" | tr -d '\r\n')
  fi
}

# Each send_* takes the seconds that it may use, and prints the reply or why there is none.

# wget would put the token in argv and hide the server's error. With -e, nc never half-closes the connection,
# which the server would take for a client that has left. A connection can be made after the worker has killed this
# script to cancel its task, and then nothing is sent.
send_http() {
  authority=${url#http://}
  authority=${authority%%/*}
  host=$authority port=80
  case $authority in *\]) ;; *:*) host=${authority%:*} port=${authority##*:} ;; esac
  host=${host#\[}
  # The descriptors are opened inside timeout, whose watcher would otherwise hold them for up to a second.
  # shellcheck disable=SC2016 # the inner shells expand these
  {
    printf 'POST %s HTTP/1.0\r\nHost: %s\r\nAuthorization: %s\r\n' "${url#http://"$authority"}" "$authority" "$authorization"
    printf 'Content-Type: application/json\r\nContent-Length: %s\r\n\r\n' "$(printf %s "$body" | wc -c)"
    printf %s "$body"
  } | busybox timeout "$1" /bin/sh -c 'exec "$@" 3<&0 4>&1' - busybox nc "${host%\]}" "$port" \
    -e /bin/sh -c 'kill -0 "$1" || exit; busybox timeout "$0" cat <&3 3<&- 4>&- 2>/dev/null; exec cat >&4' "$1" $$
}

# Only wget speaks TLS. It takes the token in argv, and shows the status of an error but not its text.
send_https() {
  printf %s "$body" | busybox timeout "$1" busybox wget -q -S -Y off -O /dev/null --post-file /dev/stdin \
    --header 'Content-Type: application/json' --header "Authorization: $authorization" "$url"
}

# post VARIABLE URL SECONDS BODY. It tries until the time is up, since the runtime takes a repeat for what it is.
post() {
  url=$(printf %s "$2" | tr -d ' \t\r\n') body=$4
  case $url in
    '') quit 2 "$1 is not set." ;;
    *://*@*) quit 2 "$1 must hold no credentials. Set OZ_DISPATCH_TOKEN_FILE or OZ_DISPATCH_AUTH_HEADER." ;;
    http://?*/* | https://?*/*) ;;
    *) quit 2 "$1 must be an http:// or https:// URL with a path." ;;
  esac
  case ${3%.*} in '' | 0* | *[!0-9]*) quit 2 'OZ_DISPATCH_TIMEOUT_SECS must be a number of seconds, 1 or more.' ;; esac
  command -v busybox >/dev/null || quit 2 'this needs busybox. Without it, use the oz-runtime command.'
  read_authorization

  left=${3%.*}
  deadline=$(($(date +%s) + left))
  while [ "$left" -gt 0 ]; do
    # A connection to a container that has just been removed hangs, so one try gets only part of the time.
    reply=$("send_${url%%:*}" $((${3%.*} / 3 + 1 < left ? ${3%.*} / 3 + 1 : left)) 2>&1 | tr -d '\r')
    status=$(printf '%s\n' "$reply" | sed -n 's|^ *HTTP/1\.[01] \([0-9][0-9][0-9]\).*|\1|p' | head -n 1)
    if [ -n "$status" ]; then
      problem="$url answered $status: $(printf '%s\n' "$reply" | sed -n '/^$/,$p; /^wget:/p' | head -c 2000 | tr -d '\n')"
    else
      problem="$url does not answer${reply:+: $reply}"
    fi
    case $status in
      2??) exit 0 ;;
      3?? | 4??) quit 1 "$problem" ;;
    esac
    sleep 0.5
    left=$((deadline - $(date +%s)))
  done
  quit 1 "gave up after $3 s. $problem"
}
