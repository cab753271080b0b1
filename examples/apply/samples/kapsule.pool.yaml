# The fake already has this pool, with two nodes.
clusterId: 11111111-1111-4111-a111-111111111111
name: web
nodeType: DEV1-M
size: 4
autohealing: true
labels:
  tier: web
  release: 1.30 # text, so it stays 1.30
upgradePolicy:
  maxSurge: 1
