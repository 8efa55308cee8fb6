#!/bin/sh
# Work for the stand-in agent: a long, coloured log that goes on growing.

step() { printf '\n\033[1;36m==> %s\033[0m\n' "$1"; }

check() {
  case $(($1 % 4)) in
    0) name='orders/totals rounds each line before adding tax' ;;
    1) name='orders/refunds never exceeds the amount captured' ;;
    2) name='cart/merge keeps the newer quantity' ;;
    *) name='invoices/export writes one row for each item' ;;
  esac
  if [ $(($1 % 97)) = 0 ]; then
    printf '  \033[31mFAIL\033[0m %s \033[2m(case %d)\033[0m\n' "$name" "$1"
    printf '       \033[31m- expected 1999\033[0m\n       \033[32m+ received 1998\033[0m\n'
  elif [ $(($1 % 13)) = 0 ]; then
    printf '  \033[33mSLOW\033[0m %s \033[2m(case %d, %d ms)\033[0m\n' "$name" "$1" $(($1 % 700 + 300))
  else
    printf '  \033[32mPASS\033[0m %s \033[2m(case %d, %d ms)\033[0m\n' "$name" "$1" $(($1 * 7 % 40 + 1))
  fi
}

step 'Running the suite against the new schema'
count=0
while :; do
  count=$((count + 1))
  check "$count"
  [ $((count % 500)) != 0 ] || step "Shard $((count / 500 + 1))"
  [ "$count" -lt 5000 ] || sleep 1
done
