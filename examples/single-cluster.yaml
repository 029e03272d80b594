# yaml-language-server: $schema=../slipway.schema.json
# One EKS cluster, two nodes at a time, on weekday nights.
version: 1
name: shop
clusters:
  prod:
    context: eks-prod
    provider:
      type: aws
    windows:
      - days: [mon, tue, wed, thu]
        start: "22:00"
        end: "05:00"
        timezone: America/New_York
policy:
  maxUnavailable: 2
  drain:
    remedies: [add-replica]
