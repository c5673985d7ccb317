#!/usr/bin/env bash
# Writes invented keys for park.toml. Its arguments go to redis-cli.
now=$(date +%s)
uses=(Cooling Lighting Cooling Computing Lifts Cooling Lighting Computing)
hosts=(Laboratories Library "Data centre" Canteen)
{
  echo "SET park:today '{\"visitors\":12846,\"cars\":1932}'"
  echo "HSET park:transformer kw 1264 volts 398"
  echo "ZADD park:energy:rank 4820 'Data centre' 3175 Laboratories 2240 Canteen 1630 Library 985 Gym 410 Studio"
  echo "HSET floor:temperature Lobby 22.4 Canteen 24.1 Library 21.8 Servers 29.6 Gym 20.2 Studio 22.9"
  echo "RPUSH park:notices 'Welcome to Riverside Park. The tour leaves the lobby at 10:30.'"
  for n in $(seq 64); do
    echo "HSET meter:$n use ${uses[n % 8]} kwh $((120 + n * 53 % 170)).$((n % 10)) online $((n != 17))"
  done
  for n in $(seq 0 48); do
    echo "XADD park:power $(((now / 900 - 48 + n) * 900000)) grid $((620 + n * 9 + n * 37 % 60)) solar $((n * (52 - n) * 6 / 10))"
  done
  for n in 3 2 1 0; do
    entry="\"plate\":\"AB$((51234 + n * 7919))\",\"host\":\"${hosts[n]}\",\"gate\":\"North $((1 + n % 2))\""
    echo "LPUSH gate:entries '{$entry,\"enterTime\":$((now - 40 - n * 173))000}'"
  done
} | redis-cli "$@" >/dev/null
