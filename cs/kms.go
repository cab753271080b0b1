package cs

import (
	"context"
	"errors"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/engine"
	"github.com/clusterkit/clusterkit/internal/pools"
	"github.com/clusterkit/clusterkit/internal/transport"
)

type decrypted struct{ Plaintext string }

func (d *decrypted) Whole() error {
	return transport.Need("Plaintext", d.Plaintext != "")
}

// loginPassword returns the spec's password, through KMS if it is encrypted, or "".
func (c *Client) loginPassword(ctx context.Context, p *NodePool) (string, error) {
	if p.KMSEncryptedPassword == "" {
		return p.Password.Reveal(), nil
	}
	form := alibaba.Params{"CiphertextBlob": p.KMSEncryptedPassword, "EncryptionContext": "{}"}
	if len(p.KMSEncryptionContext) > 0 {
		form["EncryptionContext"] = alibaba.JSON{Value: p.KMSEncryptionContext}
	}
	// Plaintext is the password as it was encrypted, not its Base64.
	var reply decrypted
	err := c.kms.RPC(ctx, alibaba.RPC{Action: "Decrypt", Kind: transport.Read, Form: form, Secrets: []string{p.KMSEncryptedPassword}}, &reply)
	return reply.Plaintext, err
}

// poolsHiding returns the pools for work on these specs. The engine keeps a spec's
// secrets out of a failed task's message, but does not know one that KMS holds.
func (c *Client) poolsHiding(specs ...NodePool) *pools.Pools[NodePool, *wirePool] {
	var sealed []*NodePool
	for _, spec := range specs {
		if spec.KMSEncryptedPassword != "" {
			sealed = append(sealed, engine.Only(&spec, "kmsEncryptedPassword", "kmsEncryptionContext"))
		}
	}
	if sealed == nil {
		return c.pools
	}
	hide := func(ctx context.Context, failure *clusterkit.OperationError) {
		for _, spec := range sealed {
			password, unread := c.loginPassword(ctx, spec)
			scrub := func(message string) string {
				if unread != nil {
					return "ACK's message is withheld, as KMS did not give the password that it may hold; GetTask or GetNode has it"
				}
				return transport.Scrub(message, []string{password})
			}
			failure.Message = scrub(failure.Message)
			for i, n := range failure.Nodes {
				failure.Nodes[i].Message = scrub(n.Message)
			}
		}
	}
	return c.pools.With(func(d *poolDriver) {
		d.Kind.Task = func(ctx context.Context, s engine.Scope, id string) (engine.State, error) {
			state, err := c.followTask(ctx, s, id)
			if failure, ok := errors.AsType[*clusterkit.OperationError](err); ok {
				hide(ctx, failure)
			}
			return state, err
		}
		d.Explain = func(ctx context.Context, s engine.Scope, w *wirePool, nodes []pools.Node, failure *clusterkit.OperationError) {
			c.addLastTask(ctx, s, w, nodes, failure)
			hide(ctx, failure)
		}
	})
}
