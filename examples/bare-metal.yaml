# yaml-language-server: $schema=../slipway.schema.json
# Machines of your own: a hook installs patches, a script reboots, and storage must be healthy before the next node.
version: 1
name: lab
clusters:
  metal:
    kubeconfig: kubeconfigs/metal.yaml
    provider:
      type: command
      reboot: [./bin/power-cycle, "{node}"]
policy:
  drain:
    waitForPdbs: ["db/*-primary"]
  # Nothing tells Slipway when these balancers have drained a node, so it waits.
  loadBalancers:
    wait: 45s
  reboot:
    timeout: 30m
    expectKernel: ">=6.8"
  hooks:
    beforeReboot: [patch]
  health:
    gates: [storage]
    grace: 20m
hooks:
  patch:
    type: command
    command: [ssh, "{node}", sudo, unattended-upgrade]
    timeout: 30m
gates:
  storage:
    type: command
    command: [./bin/storage-healthy, "{cluster}"]
schedules:
  - name: when-asked
    cron: 0 6 * * tue
    timezone: Europe/Berlin
    select:
      needsReboot: example.com/reboot-required
