# The fake already has this pool, with two nodes.
clusterId: 22222222-2222-4222-a222-222222222222
name: web
flavorId: c7.xlarge.2
keyPair: ops
initialNodeCount: 3
rootVolume: {size: 50, volumetype: GPSSD}
dataVolumes:
  - {size: 100, volumetype: GPSSD}
labels:
  tier: web
