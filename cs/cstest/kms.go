package cstest

import (
	"encoding/json"
	"maps"
	"net/http"

	"github.com/clusterkit/clusterkit/internal/fake"
)

type sealed struct {
	plaintext string
	context   map[string]string
}

// Encrypt returns a ciphertext that the fake's KMS decrypts to plaintext, in
// this context only. Any other ciphertext decrypts to a made-up password.
func (s *Server) Encrypt(plaintext string, context map[string]string) (ciphertext string) {
	s.world.Do(func() {
		ciphertext = s.world.Hex(96)
		s.sealed[ciphertext] = sealed{plaintext, maps.Clone(context)}
	})
	return ciphertext
}

type decryptRequest struct{ CiphertextBlob, EncryptionContext string }

func (s *Server) decrypt(_ *fake.Request, req decryptRequest) fake.Reply {
	var context map[string]string
	secret, known := s.sealed[req.CiphertextBlob]
	switch {
	case req.CiphertextBlob == "":
		return s.gateway.Refuse(http.StatusBadRequest, "InvalidParameter", "CiphertextBlob is required.")
	case req.EncryptionContext != "" && json.Unmarshal([]byte(req.EncryptionContext), &context) != nil, known && !maps.Equal(context, secret.context):
		return s.gateway.Refuse(http.StatusBadRequest, "InvalidParameter", "The EncryptionContext is not that of the ciphertext.")
	case !known:
		secret.plaintext = "Made-up-Pa55word"
	}
	const key = "00000000-0000-4000-a000-000000000001"
	return fake.JSON(http.StatusOK, map[string]string{"Plaintext": secret.plaintext, "KeyId": key, "KeyVersionId": key, "RequestId": s.world.RequestID()})
}
