#!/usr/bin/env bash
# Runs the main job with KEYWALL_BINARY: a publish becomes a row in a browser, with a given Redis and with the private one.
exec npx playwright test --project chromium --grep 'an MQTT publish becomes a row|with no Redis given'
