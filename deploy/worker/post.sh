#!/bin/sh
# What dispatch.sh and cancel.sh share. It needs only busybox, which is all that the worker's image has.
# The body and the token pass through the shell's own printf and pipes, so they are in no argv and no file.
# Each process delays a run's start, so a try that succeeds uses the shell's own commands wherever it can.
set -u
LC_ALL=C
# A variable that came from the environment would be exported, secrets and all.
unset body authorization reply token line

quit() {
  printf '%s: %s\n' "${0##*/}" "$2" | tr -d '\000-\010\013-\037' >&2
  exit "$1"
}

read_authorization() {
  if [ -n "${OZ_DISPATCH_TOKEN_FILE:-}" ]; then
    [ -r "$OZ_DISPATCH_TOKEN_FILE" ] || quit 2 "cannot read OZ_DISPATCH_TOKEN_FILE, $OZ_DISPATCH_TOKEN_FILE."
    token='' line=''
    while read -r line; do token=$token$line; done <"$OZ_DISPATCH_TOKEN_FILE"
    token=$token$line
    # Tokens are printable ASCII, so this drops only line ends, spaces and a byte order mark.
    case $token in *[!A-Za-z0-9._~+/=-]*) token=$(printf %s "$token" | tr -cd '!-~') ;; esac
    authorization="Bearer $token"
  else
    authorization=${OZ_DISPATCH_AUTH_HEADER:-}
    case $authorization in *[[:cntrl:]]*) authorization=$(printf %s "$authorization" | tr -d '\r\n') ;; esac
  fi
}

# Sets now to a time in seconds.
read_clock() {
  if [ -r /proc/uptime ]; then read -r now _ </proc/uptime; else now=$(date +%s); fi
  now=${now%.*}
}

# Sets length to the size of the body in bytes. Some builds of busybox count characters in every locale.
measure_body() {
  two_bytes='é'
  if [ "${#two_bytes}" -eq 2 ]; then length=${#body}; else length=$(printf %s "$body" | wc -c); fi
}

# What nc runs once it is connected, given the seconds that it may use and this script's process id. The connection is
# its input and output, the request is on descriptor 7, and the reply goes to 8. Alpine's nc takes 3 and 4 for itself.
# A connection can be made after the worker has killed this script to cancel its task, and then nothing is sent.
# Busybox's timeout fails if it finds a child that was killed, so the sender is waited for first.
# shellcheck disable=SC2016 # the inner shell expands these
exchange='kill -0 "$1" || exit
cat <&7 8>&- 2>/dev/null &
read -r -t "$0" line || { kill $! 2>/dev/null; exit; }
kill $! 2>/dev/null
printf "%s\n" "$line" >&8
case $line in "HTTP/1."?" 2"*) exit ;; esac
wait 2>/dev/null
exec busybox timeout "$0" cat >&8 7<&- 8>&-'

# Each send_* takes the seconds that it may wait, and prints the reply or why there is none.

# wget would put the token in argv and hide the server's error. With -e, nc never half-closes the connection,
# which the server would take for a client that has left.
send_http() {
  authority=${url#http://}
  authority=${authority%%/*}
  host=$authority port=80
  case $authority in *\]) ;; *:*) host=${authority%:*} port=${authority##*:} ;; esac
  host=${host#\[}
  measure_body
  printf 'POST %s HTTP/1.0\r\nHost: %s\r\nAuthorization: %s\r\nContent-Type: application/json\r\nContent-Length: %s\r\n\r\n%s' \
    "${url#http://"$authority"}" "$authority" "$authorization" "$length" "$body" |
    busybox nc -w "$1" "${host%\]}" "$port" -e busybox sh -c "$exchange" "$1" $$ 7<&0 8>&1
}

# Only wget speaks TLS. It takes the token in argv, and shows the status of an error but not its text.
send_https() {
  printf %s "$body" | busybox timeout "$1" busybox wget -q -S -Y off -O /dev/null --post-file /dev/stdin \
    --header 'Content-Type: application/json' --header "Authorization: $authorization" "$url"
}

# post VARIABLE URL SECONDS BODY. It tries until the time is up, since the runtime takes a repeat for what it is.
post() {
  url=$2 body=$4
  case $url in *[[:space:]]*) url=$(printf %s "$url" | tr -d ' \t\r\n') ;; esac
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
  read_clock
  deadline=$((now + left))
  while [ "$left" -gt 0 ]; do
    # A connection to a container that has just been removed hangs, so one try gets only part of the time.
    reply=$("send_${url%%:*}" $((${3%.*} / 3 + 1 < left ? ${3%.*} / 3 + 1 : left)) 2>&1)
    case $reply in 'HTTP/1.'[01]' 2'[0-9][0-9]*) exit 0 ;; esac
    reply=$(printf %s "$reply" | tr -d '\r')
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
    read_clock
    left=$((deadline - now))
  done
  quit 1 "gave up after $3 s. $problem"
}
