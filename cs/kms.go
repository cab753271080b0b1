package cs

import (
	"context"
	"errors"
	"maps"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/alibaba"
	"github.com/clusterkit/clusterkit/internal/apply"
	"github.com/clusterkit/clusterkit/internal/transport"
)

type decrypted struct{ Plaintext string }

func (d *decrypted) Whole() error {
	if d.Plaintext == "" {
		return transport.Lacks("Plaintext")
	}
	return nil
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

// poolsHiding is the kind for work on spec. The engine keeps a spec's secrets
// out of a failed task's message, but does not know one that KMS holds.
func (c *Client) poolsHiding(spec NodePool) apply.Kind[NodePool, *wirePool] {
	kind, verify := c.pools(), c.verifySpec(spec)
	kind.Verify = verify
	if spec.KMSEncryptedPassword == "" {
		return kind
	}
	sealed := &NodePool{KMSEncryptedPassword: spec.KMSEncryptedPassword, KMSEncryptionContext: maps.Clone(spec.KMSEncryptionContext)}
	hide := func(ctx context.Context, err error) error {
		if failure, ok := errors.AsType[*clusterkit.OperationError](err); ok {
			password, unread := c.loginPassword(ctx, sealed)
			if failure.Message = transport.Scrub(failure.Message, []string{password}); unread != nil {
				failure.Message = "ACK's message is withheld, as KMS did not give the password that it may hold; GetTask has it"
			}
		}
		return err
	}
	kind.Task = func(ctx context.Context, run *apply.Run, id string) (apply.State, error) {
		state, err := c.followTask(ctx, run, id)
		return state, hide(ctx, err)
	}
	kind.Verify = func(ctx context.Context, run *apply.Run, w *wirePool) (apply.State, error) {
		state, err := verify(ctx, run, w)
		return state, hide(ctx, err)
	}
	return kind
}
