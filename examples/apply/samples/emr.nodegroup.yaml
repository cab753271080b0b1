clusterId: c-0123456789abcdef
nodeGroupName: nightly
nodeGroupType: TASK
nodeCount: 3
instanceTypes: [ecs.g7.xlarge]
vswitchIds: [vsw-a]
systemDisk: &disk {category: cloud_essd, size: 80}
dataDisks:
  - {<<: *disk, count: 2}
