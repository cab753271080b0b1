package cs

import (
	"context"

	"github.com/clusterkit/clusterkit/internal/alibaba"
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
