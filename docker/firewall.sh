#!/bin/sh
# Keeps what runs on one bridge away from some IPv4 ranges, or from all but a proxy.
# It needs root or CAP_NET_ADMIN.
#
#   firewall.sh apply DEVICE RANGE...       put the rules in place, if they are not
#   firewall.sh check DEVICE RANGE...       only read them
#   firewall.sh fence DEVICE ADDRESS PORT   as apply, but shut out all except that one TCP port
#   firewall.sh remove DEVICE
#
# Prints "present", "added", "missing" (exit 1) or "removed". After the first three comes "no-device" if this network
# namespace has no such bridge. Any other failure exits 2, with its cause on stderr.
set -euf
PATH=$PATH:/usr/sbin:/sbin

fail() {
  echo "$*" >&2
  exit 2
}

[ $# -ge 2 ] || fail 'usage: firewall.sh apply|check DEVICE RANGE..., firewall.sh fence DEVICE ADDRESS PORT, or firewall.sh remove DEVICE'
action=$1 device=$2
shift 2
case $device in '' | -* | *[!A-Za-z0-9_.-]* | ????????????????*) fail 'DEVICE must be the name of a bridge.' ;; esac
if [ "$action" = fence ]; then
  [ $# -eq 2 ] || fail 'Give one ADDRESS and one PORT.'
  case $1 in '' | *[!0-9.]*) fail 'ADDRESS must be IPv4, such as 172.18.0.2.' ;; esac
  case $2 in '' | *[!0-9]*) fail 'PORT must be a number.' ;; esac
  proxy=$1 port=$2
fi
for range; do
  case $range in '' | *[!0-9./]*) fail 'Each RANGE must be IPv4, such as 169.254.0.0/16.' ;; esac
done
ranges=$*
[ "$action" = remove ] || [ -n "$ranges" ] || fail 'Give at least one RANGE.'

# Each bridge has a chain of its own, so runtimes with different ranges leave each other alone.
chain=OZ-$device
jump="-i $device -j $chain"
# Docker keeps DOCKER-USER ahead of its own forwarding rules, and never empties it. INPUT sees this host's addresses.
hooks='DOCKER-USER INPUT'

command -v iptables >/dev/null || fail 'iptables is not installed.'
listing=$(iptables -w 5 -S) || exit 2

listed() {
  case "
$listing
" in *"
$1
"*) ;; *) return 1 ;; esac
}

rules() {
  if [ "$action" = fence ]; then
    # Docker drops what passes between this bridge's containers, unless it is accepted here first.
    echo "-d $proxy -o $device -p tcp --dport $port -j ACCEPT"
    echo "-s $proxy -o $device -p tcp --sport $port -m conntrack --ctdir REPLY -j ACCEPT"
    echo "-p tcp -j REJECT --reject-with tcp-reset"
    echo "-j REJECT"
    return
  fi
  # Some clouds serve DNS from the metadata address.
  echo "-p udp --dport 53 -j RETURN"
  echo "-p tcp --dport 53 -j RETURN"
  for range in $ranges; do
    # A reset fails at once every time, whereas the kernel rations ICMP errors. But only those get back through NAT.
    echo "-d $range -p tcp -m conntrack ! --ctstate DNAT -j REJECT --reject-with tcp-reset"
    echo "-d $range -j REJECT"
    # Hosts with a metadata proxy rewrite the address before it gets here.
    echo "-m conntrack --ctdir ORIGINAL --ctorigdst $range -j REJECT"
  done
}

present() {
  listed '-A FORWARD -j DOCKER-USER' || return 1
  for hook in $hooks; do listed "-A $hook $jump" || return 1; done
  [ "$(echo "$listing" | grep -c "^-A $chain ")" -eq "$(rules | wc -l)" ] || return 1
  rules | while read -r rule; do
    # shellcheck disable=SC2086 # a rule is several words
    iptables -w 5 -C "$chain" $rule 2>/dev/null || exit 1
  done
}

# Makes the changes on stdin in one step, so that no packet meets half of them.
commit() {
  { echo '*filter' && cat && echo COMMIT; } | iptables-restore -w 5 --noflush || exit 2
}

add() {
  # Docker may not have started yet. If it or another runtime makes the chain first, that is as good.
  listed '-N DOCKER-USER' || iptables -w 5 -N DOCKER-USER 2>/dev/null || :
  {
    echo ":$chain - [0:0]"
    rules | sed "s/^/-A $chain /"
    for hook in $hooks; do listed "-A $hook $jump" || echo "-I $hook $jump"; done
    listed '-A FORWARD -j DOCKER-USER' || echo '-I FORWARD -j DOCKER-USER'
  } | commit
}

remove() {
  listed "-N $chain" || return 0
  {
    echo "$listing" | sed -n "s/^-A \(.* -j $chain\)\$/-D \1/p"
    echo "-F $chain"
    echo "-X $chain"
  } | commit
}

report() {
  if grep -q "^ *$device:" /proc/net/dev; then echo "$1"; else echo "$1 no-device"; fi
}

case $action in
  apply | fence) if present; then report present; else add && report added; fi ;;
  check) if present; then report present; else report missing && exit 1; fi ;;
  remove) remove && echo removed ;;
  *) fail 'The action must be apply, check, fence or remove.' ;;
esac
