package cce

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"unicode"
	"unicode/utf8"

	"github.com/GehirnInc/crypt/sha512_crypt"

	"github.com/clusterkit/clusterkit"
	"github.com/clusterkit/clusterkit/internal/check"
	"github.com/clusterkit/clusterkit/internal/shape"
)

type wireLogin struct {
	SSHKey       string `json:"sshKey,omitzero"`
	UserPassword struct {
		Username string `json:"username,omitzero"`
		Password string `json:"password,omitzero"`
	} `json:"userPassword,omitzero"`
	RemoveUserPassword bool `json:"removeUserPassword,omitzero"`
	RemoveSSHKey       bool `json:"removeSSHKey,omitzero"`
}

// login gives a password as CCE wants it: a salted SHA-512-crypt hash, in Base64.
func login(keyPair string, password clusterkit.Secret) (wireLogin, error) {
	w := wireLogin{SSHKey: keyPair}
	if password.IsZero() {
		return w, nil
	}
	if w.UserPassword.Username, w.UserPassword.Password = loginName, password.Reveal(); isHashed(password.Reveal()) {
		return w, nil
	}
	const saltLength = 16
	hash, err := sha512_crypt.New().Generate([]byte(password.Reveal()), []byte(sha512_crypt.MagicPrefix+rand.Text()[:saltLength]))
	if err != nil {
		return wireLogin{}, check.Invalid("password", "cannot be hashed: %v", err)
	}
	w.UserPassword.Password = base64.StdEncoding.EncodeToString([]byte(hash))
	return w, nil
}

// isHashed reports whether a password is in CCE's form already. No plain one is that long.
func isHashed(password string) bool {
	const hashLength = 86
	hash, err := base64.StdEncoding.DecodeString(password)
	return err == nil && len(hash) > hashLength && bytes.HasPrefix(hash, []byte(sha512_crypt.MagicPrefix))
}

// encodeText puts a script or a PEM block in Base64. The documented types take
// either form, so text that is in Base64 already is not encoded twice.
func encodeText(text string) string {
	if plain, encoded := decodeText(text); encoded {
		text = plain
	}
	return base64.StdEncoding.EncodeToString([]byte(text))
}

// decodeText takes text for Base64 only if it holds words or lines. A one-word
// script such as "sync" is valid Base64 too, but of binary.
func decodeText(text string) (plain string, encoded bool) {
	raw, err := base64.StdEncoding.DecodeString(text)
	binary := func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) }
	if err != nil || !utf8.Valid(raw) || bytes.ContainsFunc(raw, binary) || !bytes.ContainsAny(raw, " \n") {
		return "", false
	}
	return string(raw), true
}

func wireScript(script *string) *string {
	if script == nil {
		return nil
	}
	return new(encodeText(*script))
}

// scriptOf keeps a script in Base64 where it is no text.
func scriptOf(encoded *string) *string {
	if shape.Value(encoded) == "" {
		return nil
	}
	if raw, err := base64.StdEncoding.DecodeString(*encoded); err == nil && utf8.Valid(raw) {
		return new(string(raw))
	}
	return new(*encoded)
}
