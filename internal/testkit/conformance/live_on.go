//go:build live

package conformance

const liveBuild = true
