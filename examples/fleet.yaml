# yaml-language-server: $schema=../slipway.schema.json
# DEV, then QA, then PROD in two regions: once a month, with soaks, an approval and health gates.
version: 1
name: acme

x-production: &production
  windows:
    - { days: [fri, sat], start: "22:00", end: "04:00", timezone: Europe/Zurich }
  freezes:
    - { from: 2027-12-20, through: 2028-01-04, timezone: Europe/Zurich, reason: year end }
  inventory: { interval: 5m }

clusters:
  dev:
    context: aks-dev
    provider: { type: azure }
    policy:
      drain: { remedies: [accept-downtime] }
  qa:
    context: aks-qa
    provider: { type: azure }
    memoryGuard: { availableBelow: 10%, observeOnly: true }
  prod-eu:
    <<: *production
    context: eks-prod-eu
    provider:
      type: aws
      terminationQueue: https://sqs.eu-west-1.amazonaws.com/111122223333/nodes
  prod-us:
    <<: *production
    context: eks-prod-us
    provider: { type: aws, roleArn: "arn:aws:iam::444455556666:role/slipway" }
    windows:
      - { days: [sat], weeks: [2, last], start: "01:00", end: "09:00", timezone: America/Chicago }

policy:
  maxUnavailable: 10%
  drain:
    remedies: [add-replica, add-node]

stages:
  - { name: dev, clusters: [dev], soak: 1h }
  - { name: qa, clusters: [qa], soak: 24h }
  - name: prod
    clusters: [prod-eu, prod-us]
    canary: 1
    approval: true
    policy:
      oneZoneAtATime: true
      health: { gates: [error-rate, storefront] }

gates:
  error-rate:
    type: prometheus
    url: https://prometheus.example.com
    tokenFromEnv: PROMETHEUS_TOKEN
    query: |
      (sum(rate(http_requests_total{code=~"5.."}[5m])) or vector(0))
        / sum(rate(http_requests_total[5m])) < bool 0.01
  storefront:
    type: http
    url: https://shop.example.com/healthz

schedules:
  - name: monthly
    cron: 0 9 1 * *
    timezone: Europe/Zurich
    select: { uptimeOver: 14d }

notifications:
  - { type: slack, urlFromEnv: SLACK_WEBHOOK }
