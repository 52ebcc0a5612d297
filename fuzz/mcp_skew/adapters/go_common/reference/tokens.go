package reference

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"strings"
)

// Claims are those of one of the harness's made-up tokens.
type Claims struct {
	Subject string `json:"sub"`
	Scope   string `json:"scope"`
	Expiry  int64  `json:"exp"`
}

// ClaimsOf reads a JSON Web Token that was signed with the reference's key, and is false for any other text.
// Only the signature is checked, so that all else is left to the SDK.
func ClaimsOf(token string) (claims Claims, isSigned bool) {
	parts := strings.Split(token, ".")
	if len(parts) != 3 {
		return claims, false
	}
	digest := hmac.New(sha256.New, []byte(Authorization.Text("key")))
	digest.Write([]byte(parts[0] + "." + parts[1]))
	if base64.RawURLEncoding.EncodeToString(digest.Sum(nil)) != parts[2] {
		return claims, false
	}
	text, err := base64.RawURLEncoding.DecodeString(parts[1])
	if err == nil {
		err = json.Unmarshal(text, &claims)
	}
	return claims, err == nil
}
