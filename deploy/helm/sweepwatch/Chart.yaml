apiVersion: v2
name: sweepwatch
description: Tells a fleet's admins whether Claude Code's retention sweep deletes what it should.
type: application
version: 0.4.0
appVersion: 0.4.0
kubeVersion: ">=1.27.0-0"
