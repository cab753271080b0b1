// Package clusterkit holds what its five service packages share: kapsule
// (Scaleway), cs (Alibaba ACK), eflo (Alibaba Lingjun), emr (Alibaba
// E-MapReduce) and cce (Huawei).
//
// Each of those has a Client made from a [Config], and spec types that mirror
// the service's documented inputs. A spec is written in Go or read by [Decode].
// In a spec, what is unset means "the service's default, or leave it as it is";
// zero, false and an empty list are values.
//
// For a kind X, PlanX returns a [Plan] and only reads. CreateX, UpdateX and
// EnsureX carry it out, within the limits of [ApplyOptions]. There is no state
// file: after a crash, calling EnsureX again is the recovery.
//
// Every call that changes something returns an [Operation]. A script calls
// [Operation.Wait]. A controller stores [Status.Token] and comes back after
// [Status.RetryAfter].
//
// Errors match a class such as [ErrNotFound] with errors.Is, and give their
// detail with errors.As: [APIError], [OperationError] or [ValidationError].
package clusterkit
